package server

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/wire"
)

const (
	// A buffer up to this size is checked at each keystroke, in a few milliseconds.
	// A larger one is checked when the typing pauses.
	checkedAtOnce = 128 << 10
	typingPause   = 400 * time.Millisecond
)

// A tab is what the editor has been told of an open document.
type tab struct {
	buffer        // empty unless the editor sends the text
	uri    string // as the editor spells it
	// keptRevision is that of the state which the editor has.
	keptRevision int
	// checks counts the checks begun. Only the last is published.
	checks int
	timer  *time.Timer
}

func (s *server) documentLanguage() language {
	s.followDocuments()
	return language{
		claims: func(document uri.URI) bool { return strings.HasPrefix(string(document), resource.Scheme) },
		changed: func(shown buffer) {
			if b := s.runner.Buffers.Of(string(shown.URI)); b != nil {
				b.Edited(shown.Text)
				s.openTab(b, func(t *tab) { t.buffer = shown })
				s.updateTab(b)
			}
		},
		closed: s.closeTab,
		hover: func(ctx context.Context, b buffer, at protocol.Position) *protocol.Hover {
			return s.hoverDocument(ctx, s.runner.Buffers.Of(string(b.URI)), b, at)
		},
		completion: func(ctx context.Context, b buffer, at protocol.Position) *protocol.CompletionList {
			return s.completeDocument(ctx, s.runner.Buffers.Of(string(b.URI)), b, at)
		},
		codeActions: func(_ context.Context, b buffer, within protocol.Range) []protocol.CodeAction {
			return documentFixes(s.runner.Buffers.Of(string(b.URI)), b, within)
		},
		exit: s.runner.Buffers.Close,
	}
}

// openTab calls use with a buffer's tab, under the lock.
func (s *server) openTab(b *documents.Buffer, use func(*tab)) {
	s.documentsMu.Lock()
	defer s.documentsMu.Unlock()
	if s.tabs[b] == nil {
		s.tabs[b] = &tab{uri: b.URI}
	}
	use(s.tabs[b])
}

func (s *server) closeTab(shown buffer) {
	if b := s.runner.Buffers.Of(string(shown.URI)); b != nil {
		b.Closed()
		s.documentsMu.Lock()
		defer s.documentsMu.Unlock()
		if t := s.tabs[b]; t != nil && t.timer != nil {
			t.timer.Stop()
		}
		delete(s.tabs, b)
	}
}

// updateTab sends the editor what is new about a buffer: its state at once, and its diagnostics as soon as is cheap.
func (s *server) updateTab(b *documents.Buffer) { s.checkTab(b, true) }

func (s *server) checkTab(b *documents.Buffer, mayReload bool) {
	s.documentsMu.Lock()
	t := s.tabs[b]
	if t == nil {
		s.documentsMu.Unlock()
		return
	}
	s.sendState(b, t)
	if t.checks++; t.timer != nil {
		t.timer.Stop()
	}
	number := t.checks
	check := func() {
		view := b.Check()
		diagnostics := view.Diagnostics()
		s.documentsMu.Lock()
		defer s.documentsMu.Unlock()
		if s.tabs[b] != t || t.checks != number {
			return
		}
		if s.sendState(b, t); t.URI != "" {
			s.publishDiagnostics(t.buffer, diagnostics)
		}
		// To undo a merge can bring a buffer back to what the editor takes for the saved text.
		if mayReload && (view.Behind || view.Rewound && s.editor.features.Buffers) {
			s.announceDocument(t.uri)
		}
	}
	isLarge := len(t.Text) > checkedAtOnce
	if isLarge {
		t.timer = time.AfterFunc(typingPause, check)
	}
	s.documentsMu.Unlock()
	if !isLarge {
		check()
	}
}

// sendState is called with s.documentsMu held, which keeps the states in order.
func (s *server) sendState(b *documents.Buffer, t *tab) {
	revision := b.Revision()
	if !s.editor.features.Buffers || revision == t.keptRevision {
		return
	}
	encoded, _ := json.Marshal(keptState{stateFormat, b.State()}, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // the base is valid JSON
	t.keptRevision = revision
	s.conn.Notify(wire.MethodKeep, wire.BufferState{URI: t.uri, State: string(encoded)})
}

// viewOf returns a view with no file unless the buffer still holds the text that a request was about. b may be nil.
func viewOf(b *documents.Buffer, shown buffer) (view documents.View) {
	if b != nil {
		if view = b.Check(); view.File != nil && view.File.Text != shown.Text {
			view.File = nil
		}
	}
	return view
}

// awaitSchema waits briefly for the service's description of a record's fields.
func (s *server) awaitSchema(ctx context.Context, b *documents.Buffer) {
	if b != nil && len(documents.SchemaActions(b.Ref)) > 0 {
		s.withCatalog(ctx).Catalog.AwaitSchemas(ctx, schemaTimeout, documents.SchemaActions(b.Ref)...)
	}
}

func (s *server) hoverDocument(ctx context.Context, b *documents.Buffer, shown buffer, at protocol.Position) *protocol.Hover {
	s.awaitSchema(ctx, b)
	if view := viewOf(b, shown); view.File != nil {
		return s.plainHover(view.File.Hover(view.Env, at))
	}
	return nil
}

func (s *server) completeDocument(ctx context.Context, b *documents.Buffer, shown buffer, at protocol.Position) *protocol.CompletionList {
	s.awaitSchema(ctx, b)
	if view := viewOf(b, shown); view.File != nil {
		return view.File.Complete(view.Env, at, s.editor.capabilities.Get("textDocument.completion.completionItem.snippetSupport").Bool())
	}
	return nil
}

func documentFixes(b *documents.Buffer, shown buffer, within protocol.Range) (actions []protocol.CodeAction) {
	if !hasJSONFeatures(shown) {
		return nil
	}
	if view := viewOf(b, shown); view.File != nil {
		actions = quickFixes(shown, view.File.Fixes(view.Env, within))
	}
	return actions
}

func quickFixes(shown buffer, fixes []jsonlang.Fix) (actions []protocol.CodeAction) {
	for _, fix := range fixes {
		edit := &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{shown.URI: fix.Edits}}
		actions = append(actions, protocol.CodeAction{Title: fix.Title, Kind: new(protocol.CodeActionKindQuickFix), Edit: edit})
	}
	return actions
}
