package server

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/rpc"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// stateFormat is the version of the state that editors keep with a buffer.
const stateFormat = 1

type keptState struct {
	Format          int `json:"format"`
	documents.State `json:",inline"`
}

type documentFeatures struct {
	documentsMu sync.Mutex
	tabs        map[*documents.Buffer]*tab
	// service is what the editor's documents came from, or "" before the first.
	service          string
	inDemo, signedIn bool
}

func (s *server) documentRoutes() routes {
	return routes{
		wire.MethodReadDocument:  handle(s.readDocument),
		wire.MethodWriteDocument: handle(s.writeDocument),
		wire.MethodDidLoad:       rpc.Notification(s.didLoad),
		wire.MethodRestore:       rpc.Notification(s.restore),
		wire.MethodDidFocus:      rpc.Notification(s.didFocus),
	}
}

// followDocuments has the editor told of what happens to its documents.
func (s *server) followDocuments() {
	s.tabs = map[*documents.Buffer]*tab{}
	s.runner.Buffers.Serve(documents.Editor{Explicit: s.editor.features.Buffers, Changed: s.updateTab, Outdated: s.announceDocument, Edit: s.editTab})
	s.session.Listen(session.Listener{
		TreeChanged:   func([]string) { s.checkService(nil) },
		StatusChanged: func(status wire.Status) { s.checkService(&status) },
	})
}

func (s *server) announceDocument(document string) {
	s.conn.Notify(wire.MethodDocumentChanged, wire.DocumentParams{URI: document})
}

// checkService closes the documents of an account or a server that is no longer in use.
func (s *server) checkService(status *wire.Status) {
	conn := s.session.Connection()
	s.documentsMu.Lock()
	moved := s.service != "" && s.service != conn.Service()
	ended := s.inDemo && !conn.Demo || !moved && s.signedIn && status != nil && status.State == wire.SignedOut
	s.service, s.inDemo = conn.Service(), conn.Demo
	if status != nil || moved {
		s.signedIn = status != nil && status.State != wire.SignedOut && status.State != wire.SigningIn
	}
	s.documentsMu.Unlock()
	if (moved || ended) && s.editor.features.Buffers {
		s.conn.Notify(wire.MethodCloseAll, wire.CloseParams{Edited: ended})
	}
	s.runner.Buffers.Reconnected()
}

func (s *server) readDocument(ctx context.Context, params wire.DocumentParams) (documentReply, error) {
	b := s.runner.Buffers.Of(params.URI)
	document, err := s.read(ctx, params.URI, b)
	s.checkTab(b, false) // the editor has the text, and knows whether to load it
	return documentReply(document.Document), err
}

// read reads a document, for a buffer unless that is nil.
func (s *server) read(ctx context.Context, document string, b *documents.Buffer) (documents.Document, error) {
	request := s.session.BeginOffline(ctx, s.caller())
	if b == nil {
		return s.runner.Documents.Read(ctx, request, document)
	}
	return b.Read(ctx, request)
}

// documentReply encodes its text in one allocation.
type documentReply wire.Document

func (d documentReply) AppendJSON(response []byte) []byte {
	text := d.Text
	d.Text = ""
	rest, _ := json.Marshal(d, jsontext.AllowInvalidUTF8(true)) // strings and a flag always encode
	before, after, _ := bytes.Cut(rest, []byte(`""`))
	escapes := strings.Count(text, "\n") + strings.Count(text, `"`) + strings.Count(text, `\`)
	response = append(slices.Grow(response, len(rest)+len(text)+escapes+len("}")), before...)
	response, _ = jsontext.AppendQuote(response, text) // invalid UTF-8 is replaced
	return append(response, after...)
}

func (s *server) writeDocument(ctx context.Context, params wire.WriteParams) (wire.WriteResult, error) {
	request, err := s.session.Begin(ctx, s.caller())
	if err != nil {
		return wire.WriteResult{}, err
	}
	edit := documents.BufferEdit(params)
	if s.editor.features.Buffers && edit.Overwrite && len(edit.Conflicts) == 0 {
		edit.Overwrite, edit.KeepMine = false, true // many people type :write! from habit
	}
	saved, err := s.runner.Buffers.Save(ctx, request, edit)
	return wire.WriteResult{Version: saved.Version, Message: saved.Message, Reveal: saved.Reveal()}, err
}

func (s *server) didLoad(params wire.LoadParams) {
	if b := s.runner.Buffers.Of(params.URI); b != nil {
		b.Loaded(params.Version, params.IsNew)
		s.openTab(b, func(t *tab) { t.uri, t.keptRevision = params.URI, 0 })
		s.updateTab(b)
	}
}

// restore passes over a state that it cannot read. The buffer's next save then asks about every difference.
func (s *server) restore(params wire.BufferState) {
	var kept keptState
	err := json.Unmarshal([]byte(params.State), &kept, jsontext.AllowInvalidUTF8(true))
	if b := s.runner.Buffers.Of(params.URI); b != nil && err == nil && kept.Format == stateFormat {
		b.Restore(kept.State, time.Time{})
		s.openTab(b, func(t *tab) { t.uri, t.keptRevision = params.URI, b.Revision() })
		s.updateTab(b)
	}
}

func (s *server) didFocus(params wire.DocumentParams) {
	if b := s.runner.Buffers.Of(params.URI); b != nil {
		b.Focused()
		s.updateTab(b)
	}
}

func (s *server) editTab(ctx context.Context, b *documents.Buffer, text string, edits []protocol.TextEdit) {
	var shown buffer
	s.openTab(b, func(t *tab) { shown = t.buffer })
	if shown.Text == text {
		_ = s.editor.edit(ctx, shown, edits) // without them the diagnostics still show the changes
	}
}
