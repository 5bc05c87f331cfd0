package documents

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/session"
)

// A Buffer is one editor's text of a document, with the base that its edits start from. It is safe for concurrent use.
//
// The base moves in three ways: the editor loads a read, a save succeeds, or the text comes
// to hold a value that the service has. Each move that the service caused is kept as an [Incoming].
type Buffer struct {
	URI string
	Ref resource.Ref

	set *Buffers
	// explicit is set if the editor says which read it has loaded. Any other sends a version with each save.
	explicit bool
	changed  func(*Buffer)

	mu sync.Mutex
	// file is the text, and replaced what it was at the last read. Each is nil if unknown.
	file, replaced func() *jsonlang.File
	// version stands for the base, and latest for what the service was last seen to hold. Each is "" if unknown.
	version, latest string
	theirs          []rawjson.Change // from the one to the other
	gone            error            // why the document is no longer there
	incoming        []Incoming
	undone          map[string]undoneValue // by pathKey
	shown           []clash
	revision        int // of the state

	// clock orders reads, loads, edits and saves, so that a slow one cannot undo a later one.
	clock, latestAt, loadedAt, editedAt int
	readAt                              time.Time
	saves                               int
	isOpen, unchecked                   bool
	outdated, following                 bool
}

// A State is all that a later daemon needs to go on with a buffer.
type State struct {
	Version  string         `json:"version"`
	Base     jsontext.Value `json:"base,omitzero"`
	Incoming []Incoming     `json:"incoming,omitzero"`
}

// Revision changes whenever the state does.
func (b *Buffer) Revision() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.revision
}

// State returns the buffer's state.
func (b *Buffer) State() State {
	b.mu.Lock()
	defer b.mu.Unlock()
	return State{b.version, b.base().value, slices.Clone(b.incoming)}
}

func (b *Buffer) base() base { return b.set.store.bases.lookup(b.version) }

func (b *Buffer) tick() int {
	b.clock++
	return b.clock
}

// move sets the base and the latest read, and keeps both in memory while the buffer is open.
func (b *Buffer) move(version, latest string) {
	if version != b.version {
		b.revision++
	}
	b.version, b.latest, b.theirs = version, latest, nil
	bases := &b.set.store.bases
	if !b.isOpen {
		bases.hold(b)
		return
	}
	bases.hold(b, version, latest)
	b.theirs = b.theirChanges()
}

func (b *Buffer) theirChanges() []rawjson.Change {
	bases := &b.set.store.bases
	now := bases.lookup(b.latest)
	if old := bases.bind(b.version, now.place); now.value != nil && old.place == now.place && old.value != nil && b.version != b.latest {
		return rawjson.Diff(old.value, now.value, nil)
	}
	return nil
}

// Read reads the document for the editor, which may go on to load it.
func (b *Buffer) Read(ctx context.Context, r *session.Request) (Document, error) {
	b.set.watch()
	document, err := b.read(ctx, r, rawjson.Format)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file != nil {
		b.replaced = b.file
	}
	if err == nil && !b.explicit && (b.file == nil || b.base().value == nil) {
		b.load(document.Version)
	}
	return document, err
}

// noText is the format of a read that only updates the buffer.
func noText(jsontext.Value) string { return "" }

func (b *Buffer) read(ctx context.Context, r *session.Request, format func(jsontext.Value) string) (Document, error) {
	b.mu.Lock()
	started := b.tick()
	b.readAt, b.outdated = time.Now(), false
	b.mu.Unlock()

	document, err := b.set.store.read(ctx, r, b.URI, format)

	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case started < b.latestAt:
	case err == nil:
		b.latestAt, b.gone = started, nil
		b.move(b.version, document.Version)
	case mcpclient.KindOf(err) == mcpclient.NotFound:
		b.latestAt, b.gone = started, err
	}
	return document, err
}

// Loaded takes note that the buffer holds the text of a read. A new buffer has no earlier text to undo to.
func (b *Buffer) Loaded(version string, isNew bool) {
	b.mu.Lock()
	if isNew {
		b.version, b.incoming, b.undone, b.shown, b.replaced = "", nil, nil, nil, nil
	}
	b.isOpen = true
	b.load(version)
	b.mu.Unlock()
	if isNew {
		b.set.attend() // a reload is no sign of the user
	}
}

func (b *Buffer) load(version string) {
	old := b.base().value
	if old == nil && b.replaced != nil {
		old = b.replaced().Value // its base was lost, so any difference may be someone else's
	}
	if loaded := b.set.store.bases.lookup(version).value; old != nil && loaded != nil && version != b.version {
		b.remember(rawjson.Diff(old, loaded, nil))
	}
	b.loadedAt, b.replaced, b.shown = b.tick(), nil, nil
	b.move(version, b.latest)
}

// Restore goes on from a state that was kept. Its base may have comments. readAt is when it was read, if that is known.
func (b *Buffer) Restore(state State, readAt time.Time) {
	b.mu.Lock()
	if b.readAt = readAt; b.set.store.bases.lookup(state.Version).value == nil {
		if value, err := jsonc.Parse(string(state.Base)); err == nil {
			// Which service it came from is found out by [bases.bind].
			b.set.store.bases.keep(&base{place: place{uri: b.URI}, version: state.Version, value: value}, "")
		}
	}
	b.incoming, b.shown, b.loadedAt, b.isOpen = slices.Clone(state.Incoming), nil, b.tick(), true
	b.move(state.Version, b.latest)
	b.mu.Unlock()
	b.Focused()
}

// Edited takes note of the buffer's text. Call [Buffer.Check] when there is time.
func (b *Buffer) Edited(text string) {
	b.mu.Lock()
	const maxKept = 16 << 20 // a parse is a second copy of the text
	if b.file = func() *jsonlang.File { return jsonlang.Parse(text) }; len(text) <= maxKept {
		b.file = sync.OnceValue(b.file)
	}
	opened := !b.isOpen
	b.unchecked, b.editedAt = true, b.tick()
	if b.isOpen = true; opened {
		b.move(b.version, b.latest)
	}
	b.mu.Unlock()
	if opened {
		b.set.attend()
	}
}

// Closed takes note that the editor has let the buffer go. Its state stays, since VS Code closes a buffer to change its language.
func (b *Buffer) Closed() {
	b.mu.Lock()
	b.file, b.replaced, b.shown, b.isOpen = nil, nil, nil, false
	b.move(b.version, b.latest)
	b.mu.Unlock()
	b.set.closed(b)
}

// A View is a buffer at one moment.
type View struct {
	// File is nil if the editor has not sent the text, or the document cannot be saved.
	File *jsonlang.File
	Env  jsonlang.Env
	// Behind is set if the buffer has no edits and the service holds something else.
	Behind bool
	// Rewound is set if the last edit has left the text as it was before a change that came from the service.
	Rewound bool
	// Gone says why the document is no longer on the service, or is nil.
	Gone error
}

// Diagnostics returns the marks on the text.
func (v View) Diagnostics() (diagnostics []protocol.Diagnostic) {
	if v.Gone != nil {
		diagnostics = append(diagnostics, protocol.Diagnostic{
			Range: protocol.Range{End: protocol.Position{Character: 1}}, Severity: protocol.DiagnosticSeverityWarning,
			Source: protocol.NewOptional("agentstack"), Message: protocol.String("This is no longer on the service. " + redact.Text(v.Gone.Error())),
		})
	}
	if v.File != nil {
		diagnostics = append(diagnostics, v.File.Diagnostics(v.Env)...)
	}
	return diagnostics
}

// Check looks at the text, and lets the base follow it where it now holds what the service does.
func (b *Buffer) Check() View {
	b.mu.Lock()
	parse, started, isNew := b.file, b.tick(), b.unchecked
	b.unchecked = false
	b.mu.Unlock()
	var view View
	if parse != nil && b.Ref.Writable() {
		view.File, view.Env = parse(), KindEnv(b.Ref, b.set.session.Connection().Catalog.Current())
	}

	b.mu.Lock()
	if view.File != nil && view.File.Syntax == nil && max(b.loadedAt, b.editedAt) < started {
		b.converge(b.theirs, view.File.Value)
		view.Rewound = len(b.takenBack(view.File.Value)) > 0 && isNew
	}
	view.Env.Base, view.Gone, view.Behind = b.base().value, b.gone, b.latest != "" && b.latest != b.version && b.version != "" && b.saves == 0
	view.Env.Theirs = slices.DeleteFunc(slices.Clone(b.theirs), func(c rawjson.Change) bool { return b.isServerField(c.Path) })
	b.mu.Unlock()

	if view.File != nil && view.Env.Base != nil && (view.File.Syntax != nil || len(view.File.Changes(view.Env.Base)) > 0) {
		view.Behind = false
		if isNew {
			b.Focused()
		}
	}
	return view
}

// converge moves the base to the service's value wherever mine has that already.
func (b *Buffer) converge(theirs []rawjson.Change, mine jsontext.Value) {
	if len(theirs) == 0 {
		return
	}
	var agreed []rawjson.Change
	for i, reach := range rawjson.Follow(mine, rawjson.Paths(theirs)) {
		if value, reachable := reach.At(theirs[i].Path); reachable && rawjson.Equal(value, theirs[i].After) {
			agreed = append(agreed, theirs[i])
		}
	}
	b.remember(agreed)
	b.rebase(agreed)
}

// rebase puts each change's After into the base.
func (b *Buffer) rebase(changes []rawjson.Change) {
	if old := b.base(); len(changes) > 0 && old.value != nil {
		b.move(b.set.store.bases.derive(old, rawjson.Apply(old.value, changes)), b.latest)
	}
}

func (b *Buffer) isServerField(path rawjson.Path) bool {
	return !b.Ref.IsData() && len(path) > 0 && b.Ref.Kind.IsServerField(path[0])
}
