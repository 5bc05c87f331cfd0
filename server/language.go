package server

import (
	"context"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/server/position"
	"agentstack-sidecar/server/rpc"
	"agentstack-sidecar/server/wire"
)

// A buffer is the text of an open document at one moment.
type buffer struct {
	URI     uri.URI `json:"uri"`
	Text    string  `json:"text"`
	Version int32   `json:"version"`
}

type buffers struct {
	mu   sync.Mutex
	open map[uri.URI]buffer
}

func (b *buffers) get(document uri.URI) (buffer, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	found, isOpen := b.open[document]
	return found, isOpen
}

func (b *buffers) put(changed buffer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = map[uri.URI]buffer{}
	}
	b.open[changed.URI] = changed
}

func (b *buffers) remove(document uri.URI) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.open, document)
}

// A language gives standard LSP features to one sort of buffer. Every function
// may be nil. changed and closed run in wire order, and must not block.
type language struct {
	claims func(uri.URI) bool

	changed func(buffer) // opened or edited
	closed  func(buffer)

	hover       func(context.Context, buffer, protocol.Position) *protocol.Hover
	definition  func(context.Context, buffer, protocol.Position) ([]protocol.Location, error)
	completion  func(context.Context, buffer, protocol.Position) *protocol.CompletionList
	codeActions func(context.Context, buffer, protocol.Range) []protocol.CodeAction
	codeLenses  func(context.Context, buffer) []protocol.CodeLens
	symbols     func(context.Context, buffer) []protocol.DocumentSymbol

	// commands are those that only its own code actions run, by id.
	commands map[string]func(context.Context, []jsontext.Value) (wire.CommandResult, error)
	// exit runs after the last handler has returned.
	exit func()
}

func languageCapabilities() protocol.ServerCapabilities {
	return protocol.ServerCapabilities{
		TextDocumentSync:       &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindIncremental)},
		CompletionProvider:     &protocol.CompletionOptions{TriggerCharacters: []string{`"`, "."}},
		HoverProvider:          protocol.Boolean(true),
		DefinitionProvider:     protocol.Boolean(true),
		DocumentSymbolProvider: protocol.Boolean(true),
		CodeActionProvider:     protocol.Boolean(true),
		CodeLensProvider:       &protocol.CodeLensOptions{},

		FoldingRangeProvider:       protocol.Boolean(true),
		DocumentFormattingProvider: protocol.Boolean(true),
	}
}

// featureParams hold what the features need of any textDocument request.
type featureParams struct {
	TextDocument protocol.TextDocumentIdentifier `json:"textDocument"`
	Position     protocol.Position               `json:"position"`
	Range        protocol.Range                  `json:"range"`
	Options      protocol.FormattingOptions      `json:"options"`
}

func (s *server) languageRoutes() routes {
	return routes{
		protocol.MethodTextDocumentDidOpen:   rpc.Notification(s.didOpen),
		protocol.MethodTextDocumentDidChange: rpc.Notification(s.didChange),
		protocol.MethodTextDocumentDidClose:  rpc.Notification(s.didClose),

		protocol.MethodTextDocumentHover:          feature(s, s.hover),
		protocol.MethodTextDocumentCompletion:     feature(s, s.completion),
		protocol.MethodTextDocumentDefinition:     feature(s, s.definition),
		protocol.MethodTextDocumentCodeAction:     feature(s, s.codeActions),
		protocol.MethodTextDocumentCodeLens:       feature(s, s.codeLenses),
		protocol.MethodTextDocumentDocumentSymbol: feature(s, s.symbols),
		protocol.MethodTextDocumentFoldingRange:   feature(s, s.folds),
		protocol.MethodTextDocumentFormatting:     feature(s, s.format),
	}
}

// feature answers a request from the buffer as it was when the request arrived.
func feature[R any](s *server, answer func(context.Context, buffer, featureParams) (R, error)) rpc.Route {
	return rpc.Ordered(func(params featureParams) func(context.Context) (R, error) {
		b, isOpen := s.buffers.get(params.TextDocument.URI)
		return func(ctx context.Context) (result R, err error) {
			if isOpen {
				result, err = answer(ctx, b, params)
			}
			return result, wireError(err)
		}
	})
}

func (s *server) claimants(document uri.URI) (found []language) {
	for _, l := range s.languages {
		if l.claims != nil && l.claims(document) {
			found = append(found, l)
		}
	}
	return found
}

// syncParams serve didOpen and didChange. The protocol package's own types take
// eight times the size of a text to decode it.
type syncParams struct {
	TextDocument   buffer            `json:"textDocument"`
	ContentChanges []position.Change `json:"contentChanges"`
}

func (s *server) didOpen(params syncParams) {
	s.changed(params.TextDocument)
}

func (s *server) didChange(params syncParams) {
	if b, isOpen := s.buffers.get(params.TextDocument.URI); isOpen {
		s.changed(buffer{b.URI, position.Apply(b.Text, params.ContentChanges), params.TextDocument.Version})
	}
}

// changed keeps only buffers that some language claims.
func (s *server) changed(b buffer) {
	for _, l := range s.claimants(b.URI) {
		s.buffers.put(b)
		if l.changed != nil {
			l.changed(b)
		}
	}
}

func (s *server) didClose(params protocol.DidCloseTextDocumentParams) {
	b, isOpen := s.buffers.get(params.TextDocument.URI)
	b.URI = params.TextDocument.URI // a plugin may hold a document without sending its text
	s.buffers.remove(b.URI)
	for _, l := range s.claimants(b.URI) {
		if l.closed != nil {
			l.closed(b)
		}
	}
	if isOpen {
		s.publishDiagnostics(b, nil)
	}
}

func (s *server) publishDiagnostics(b buffer, diagnostics []protocol.Diagnostic) {
	s.conn.Notify(protocol.MethodTextDocumentPublishDiagnostics, protocol.PublishDiagnosticsParams{
		URI: b.URI, Version: protocol.NewOptional(b.Version), Diagnostics: diagnostics,
	})
}
