// Package documents shows what is on the service as text, and saves edits of
// that text without losing anyone's work.
//
// A document's version stands for its base: the value that was read or last
// saved. A save sends only the difference between the base and the new text, and
// only where nobody else has changed the same path. docs/editing.md has the rules.
package documents

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// A Store reads and saves documents. It is safe for concurrent use.
type Store struct {
	bases   bases
	results results
	// unkept is the journal where nothing may be written to disk, as in the demo.
	unkept memoryShelf
	// rewriting is held from the read to the write of a save that has no
	// compare-and-swap, so that this process at least never races itself.
	rewriting chan struct{}

	mu        sync.Mutex
	listeners []func(uri string)
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{bases: bases{held: map[string]string{}, seed: maphash.MakeSeed()}, rewriting: make(chan struct{}, 1)}
}

// An Edit is new text for a document.
type Edit struct {
	URI, Text string
	// Version came with the text that was edited.
	Version string
	// Base is the text that was edited, for a caller that kept it. With a
	// Version, it is used only if it fits that.
	Base string
	// Overwrite sends the changed paths over a conflict.
	Overwrite bool
	// Conflicts, if set, are the only paths that Overwrite was agreed to for.
	Conflicts []string
	// DryRun makes every check and writes nothing.
	DryRun bool
	// FromBuffer is set if the editor's own buffer is saving, and so need not be told to reload.
	FromBuffer bool
}

// BufferEdit is the edit that an editor sends.
func BufferEdit(params wire.WriteParams) Edit {
	edit := Edit{URI: params.URI, Text: params.Text, Version: params.Version, Overwrite: params.Overwrite, Conflicts: params.Conflicts, FromBuffer: true}
	if params.Version != "" { // only a version binds the base to this origin
		edit.Base = params.Base
	}
	return edit
}

// Saved is the outcome of a save.
type Saved struct {
	Version string   `json:"version"` // of the text that was sent
	Message string   `json:"message"`
	Paths   []string `json:"paths"` // that were written, or in a dry run would be
}

// A SaveError is a save that met a conflict, or failed after its checks.
type SaveError struct {
	Err     *mcpclient.Error
	Paths   []string // in conflict, or that did not take
	Applied []string // that landed all the same
	// Base is the old base with what landed, and Version its version. They are set if anything may have landed.
	Base    jsontext.Value
	Version string
}

func (e *SaveError) Error() string { return e.Err.Error() }
func (e *SaveError) Unwrap() error { return e.Err }

// Detail implements [wire.DetailedError].
func (e *SaveError) Detail(data *wire.ErrorData) {
	data.Paths, data.Applied, data.Version = e.Paths, e.Applied, e.Version
}

// Save writes the difference between an edit and its base. If it fails with a
// *SaveError, that says which paths are in conflict and which landed.
func (st *Store) Save(ctx context.Context, r *session.Request, edit Edit) (Saved, error) {
	at, err := writableAddress(edit.URI)
	if err != nil {
		return Saved{}, err
	}
	if err := r.Session.CheckWritable(); err != nil {
		return Saved{}, err
	}
	mine, err := parse("Nothing was saved, because the text", edit.Text)
	if err != nil {
		return Saved{}, err
	}
	// Without its layout the text is smaller to keep, and mostly the very bytes of its base.
	mine = bytes.Clone(rawjson.Compact(mine))
	document := remote{at, r.Client}
	version := make(chan string, 1)
	go func() { version <- versionOf(document.place(), mine) }()
	opened, err := st.baseOf(ctx, document, edit)
	if err != nil {
		return Saved{}, err
	}
	changes, err := at.changes(opened, mine)
	if err != nil {
		return Saved{}, err
	}
	s := &save{
		remote: document, store: st, request: r, writes: newWrites(changes),
		overwrite: edit.Overwrite, agreed: setOf(edit.Conflicts), dryRun: edit.DryRun, fromBuffer: edit.FromBuffer,
		newSettings: at.startsSettings(opened),
	}
	if len(changes) > 0 {
		err = s.run(ctx, session.Change{Summary: "Save " + countOf(s.writes) + " to " + at.Title(), Detail: about(s.writes, "That is: %s."), Verb: "Save"})
	}
	if failed, ok := errors.AsType[*SaveError](err); ok && len(inState(s.writes, landed, unknown)) > 0 {
		failed.Base = at.withWrites(opened, inState(s.writes, landed, needless))
		failed.Version = st.bases.put(document.place(), failed.Base, edit.Version, inState(s.writes, unknown)...)
	}
	if err != nil {
		return Saved{}, err
	}
	saved := Saved{Version: edit.Version, Message: "No changes to save.", Paths: dottedPaths(inState(s.writes, landed, unsent))}
	if len(changes) > 0 || strings.Contains(edit.Version, doubtMark) {
		saved.Message = s.summary()
	}
	if !edit.DryRun {
		saved.Version = st.bases.keep(&base{place: document.place(), version: <-version, value: mine}, edit.Version)
	}
	return saved, nil
}

func (s *save) summary() string {
	written, verb := inState(s.writes, landed, unsent), "Saved"
	switch {
	case len(written) == 0:
		return fmt.Sprintf("Nothing to write: %s already has your changes.", s.project())
	case s.dryRun:
		verb = "Would save"
	}
	return sentences(append([]string{fmt.Sprintf("%s %s to %s: %s", verb, countOf(written), s.project(), pathList(written))}, s.notes...)...)
}

// Base returns the value that a version of a document stands for. It fails with
// a conflict if that is lost.
func (st *Store) Base(ctx context.Context, r *session.Request, uri, version string) (jsontext.Value, error) {
	at, err := writableAddress(uri)
	if err != nil {
		return nil, err
	}
	return st.baseOf(ctx, remote{at, r.Client}, Edit{Version: version})
}

func (st *Store) baseOf(ctx context.Context, document remote, edit Edit) (jsontext.Value, error) {
	if base, doubts := st.bases.get(document.place(), edit.Version); base != nil {
		return document.settle(ctx, base, doubts)
	}
	hash, _, _ := strings.Cut(edit.Version, doubtMark)
	if edit.Base != "" {
		base, err := parse("Nothing was saved, because the base", edit.Base)
		if err != nil || edit.Version == "" || st.bases.put(document.place(), base, "") == hash {
			return base, err
		}
	}
	if edit.Version == "" {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "Nothing was saved: the version that came with the text is missing.")
	}
	seen, err := document.read(ctx)
	switch {
	case err != nil:
		return nil, err
	case seen.cutShort:
		return nil, errCutShort()
	case seen.value == nil || st.bases.put(document.place(), seen.value, "") != hash:
		return nil, mcpclient.Errorf(mcpclient.Conflict, "Nothing was saved, because your changes can no longer be told from anyone else's: "+
			"the text was read from another server, or the document has changed and the daemon has lost the version that you opened. "+
			"Copy your text, reload the document and make the changes again.")
	}
	return seen.value, nil
}

// settle adds to a base those of the writes in doubt that have landed. Without
// them, a user who took such a change back would be told that there is nothing to save.
func (r remote) settle(ctx context.Context, base jsontext.Value, doubts []*write) (jsontext.Value, error) {
	if len(doubts) == 0 {
		return base, nil
	}
	seen, err := r.look(ctx, pathsOf(doubts)...)
	if err != nil {
		return nil, err
	}
	var arrived []*write
	for i, w := range doubts {
		if seen[i].shows(w) {
			arrived = append(arrived, w)
		}
	}
	return r.withWrites(base, arrived), nil
}

func errCutShort() error {
	return mcpclient.Errorf(mcpclient.ReadOnly, "The service sends only a part of this document, so it is read-only. Open one of its keys under Data.")
}

// Showing tells the store the text in an editor's buffer, whose base it then keeps longest.
func (st *Store) Showing(uri, text string) {
	if at, err := parseAddress(uri); err == nil {
		st.bases.showing(at.URI(), text)
	}
}

// Closed undoes [Store.Showing].
func (st *Store) Closed(uri string) {
	if at, err := parseAddress(uri); err == nil {
		st.bases.closed(at.URI())
	}
}

// OnChange adds a function that is told which documents this store has changed
// on the service, but for a buffer's own save. It must not block.
func (st *Store) OnChange(notify func(uri string)) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.listeners = append(st.listeners, notify)
}

// Changed tells the listeners of a write to a document that was made outside the store.
func (st *Store) Changed(uri string) {
	if at, err := parseAddress(uri); err == nil {
		st.announce(at, []rawjson.Path{at.Root()}, false)
	}
}

// announce names each known document that shows one of the paths of saved.
func (st *Store) announce(saved address, paths []rawjson.Path, butItself bool) {
	st.mu.Lock()
	listeners := st.listeners
	st.mu.Unlock()
	for _, uri := range st.bases.uris() {
		at, _ := parseAddress(uri)
		related := uri == saved.URI() && !butItself || uri != saved.URI() && at.Project == saved.Project && at.IsData() && saved.IsData()
		if related && slices.ContainsFunc(paths, func(path rawjson.Path) bool { return overlap(path, at.Root()) }) {
			for _, notify := range listeners {
				notify(uri)
			}
		}
	}
}
