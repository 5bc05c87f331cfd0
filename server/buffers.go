package server

import (
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	segmentio "github.com/segmentio/encoding/json"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/position"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/wire"
)

// A kind decides which features a buffer gets.
type kind int

const (
	otherFile    kind = iota
	documentTab       // a document of the service, in a plugin
	runbookFile       // the user's own, or a draft of the explorer's
	explorerFile      // its tree, or a copy of a document
	projectFile       // in a folder that pull has made
)

func kindOf(document uri.URI) kind {
	switch name := string(document); {
	case strings.HasPrefix(name, resource.Scheme):
		return documentTab
	case strings.HasSuffix(strings.ToLower(name), runbook.Suffix):
		return runbookFile
	case explorer.Claims(document):
		return explorerFile
	}
	if _, ok := locateProjectFile(document); ok {
		return projectFile
	}
	return otherFile
}

// A buffer is an open text at one moment. It never changes, so it is safe to share.
type buffer struct {
	wire.Buffer
	kind kind
	// runbook parses the text when it is first called.
	runbook func() *runbook.File
}

// An openBuffer is the latest text at a URI, and the state of its diagnostics.
type openBuffer struct {
	*buffer
	failures runbook.Failures // of the last run
	// One goroutine checks while stale is set, so a burst of edits costs one check.
	stale, checking bool
}

// buffer returns nil unless the document is open.
func (s *server) buffer(document uri.URI) *buffer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open := s.open[document]; open != nil {
		return open.buffer
	}
	return nil
}

// syncParams serve didOpen and didChange. The protocol package's own types take
// eight times the size of a text to decode it.
type syncParams struct {
	TextDocument   wire.Buffer       `json:"textDocument"`
	ContentChanges []position.Change `json:"contentChanges"`
}

// UnmarshalJSONFrom has another library decode the texts, since that copies each once and not twice.
func (p *syncParams) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	type plain syncParams
	texts := json.UnmarshalFunc(func(raw []byte, text *string) error { return segmentio.Unmarshal(raw, text) })
	return json.UnmarshalDecode(in, (*plain)(p), json.WithUnmarshalers(texts))
}

func (s *server) didOpen(params syncParams) {
	if kind := kindOf(params.TextDocument.URI); kind != otherFile {
		s.changed(params.TextDocument, kind)
	}
}

func (s *server) didChange(params syncParams) {
	if old := s.buffer(params.TextDocument.URI); old != nil {
		params.TextDocument.Text = position.Apply(old.Text, params.ContentChanges)
		s.changed(params.TextDocument, old.kind)
	}
}

func (s *server) changed(shown wire.Buffer, kind kind) {
	s.mu.Lock()
	open := s.open[shown.URI]
	if open == nil {
		open = &openBuffer{}
		s.open[shown.URI] = open
	}
	open.buffer = &buffer{shown, kind, sync.OnceValue(func() *runbook.File { return runbook.Parse(shown.Text) })}
	if kind == runbookFile || kind == projectFile {
		s.recheck(open)
	}
	s.mu.Unlock()

	if kind == documentTab {
		s.tabEdited(shown)
	} else if explorer.Claims(shown.URI) {
		s.explorer.Changed(shown)
	}
}

func (s *server) didClose(params protocol.DidCloseTextDocumentParams) {
	document := params.TextDocument.URI
	b := s.buffer(document)
	s.mu.Lock()
	delete(s.open, document)
	s.mu.Unlock()
	s.closeTab(document) // a plugin may hold a document without sending its text
	if b != nil {
		s.explorer.Closed(document)
		s.editor.Publish(b.Buffer, nil)
	}
}
