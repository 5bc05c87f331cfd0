package server

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/wire"
)

// stateFormat is the version of the state that editors keep with a buffer.
const stateFormat = 1

type keptState struct {
	Format          int `json:"format"`
	documents.State `json:",inline"`
}

func (s *server) announceDocument(document string) {
	s.conn.Notify(wire.MethodDocumentChanged, wire.DocumentParams{URI: document})
}

// checkService closes the documents of an account or a server that is no longer in use.
func (s *server) checkService(status *wire.Status) {
	conn := s.session.Connection()
	s.tabsMu.Lock()
	moved := s.service != "" && s.service != conn.Service()
	ended := s.inDemo && !conn.Demo || !moved && s.signedIn && status != nil && status.State == wire.SignedOut
	s.service, s.inDemo = conn.Service(), conn.Demo
	if status != nil || moved {
		s.signedIn = status != nil && status.State != wire.SignedOut && status.State != wire.SigningIn
	}
	s.tabsMu.Unlock()
	if (moved || ended) && s.editor.features.Buffers {
		s.conn.Notify(wire.MethodCloseAll, wire.CloseParams{Edited: ended})
	}
	s.runner.Buffers.Reconnected()
}

func (s *server) readDocument(ctx context.Context, params wire.DocumentParams) (documentReply, error) {
	request, b := s.session.BeginOffline(ctx, s.caller()), s.runner.Buffers.Of(params.URI)
	if b == nil {
		document, err := s.runner.Documents.Read(ctx, request, params.URI)
		return documentReply(document.Document), err
	}
	document, err := b.Read(ctx, request)
	s.checkTab(b, false) // the editor has the text, and knows whether to load it
	return documentReply(document.Document), err
}

// documentReply encodes its text in one allocation.
type documentReply wire.Document

func (d documentReply) AppendJSON(response []byte) []byte {
	text := d.Text
	d.Text = ""
	return rawjson.AppendFilled(response, rawjson.Marshal(d), "text", text)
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
		s.changeTab(b, func(t *tab) { t.uri, t.keptRevision = params.URI, 0 })
	}
}

// restore passes over a state that it cannot read. The buffer's next save then asks about every difference.
func (s *server) restore(params wire.BufferState) {
	var kept keptState
	err := json.Unmarshal([]byte(params.State), &kept, jsontext.AllowInvalidUTF8(true))
	if b := s.runner.Buffers.Of(params.URI); b != nil && err == nil && kept.Format == stateFormat {
		b.Restore(kept.State, time.Time{})
		s.changeTab(b, func(t *tab) { t.uri, t.keptRevision = params.URI, b.Revision() })
	}
}

func (s *server) didFocus(params wire.DocumentParams) {
	if b := s.runner.Buffers.Of(params.URI); b != nil {
		b.Focused()
		s.updateTab(b)
	}
}

func (s *server) editTab(ctx context.Context, b *documents.Buffer, text string, edits []protocol.TextEdit) {
	var shown wire.Buffer
	s.tabsMu.Lock()
	if t := s.tabs[b]; t != nil {
		shown = t.shown
	}
	s.tabsMu.Unlock()
	if shown.Text == text {
		_ = s.editor.Edit(ctx, shown, edits) // without them the diagnostics still show the changes
	}
}
