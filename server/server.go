// Package server is the program's LSP face: the lifecycle, one routing table,
// thin handlers, and the editor's way of asking and showing.
package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/server/agent"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/rpc"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// A server serves one editor.
type server struct {
	options session.Options
	conn    *rpc.Conn
	// ctx ends with the connection; stop ends both.
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	// Set by initialize, which comes before every other handler.
	editor   *editor
	runner   *commands.Runner
	session  *session.Session
	explorer *explorer.Explorer
	toolbox  func() *agent.Toolbox

	mu         sync.Mutex
	open       map[uri.URI]*openBuffer
	lastStatus wire.Status
	// registered are the projects' folders whose files the editor has been asked to send.
	registered map[uri.URI]bool

	tabsMu sync.Mutex
	tabs   map[*documents.Buffer]*tab
	// service is what the tabs came from, or "" before the first.
	service          string
	inDemo, signedIn bool
}

// Serve speaks LSP on in and out until the editor exits or goes away, or ctx ends.
// Of the options it takes Version, Flags, Getenv and Log; the editor supplies the rest.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options session.Options) error {
	s := &server{
		options: options, conn: rpc.NewConn(in, out, options.Log),
		open: map[uri.URI]*openBuffer{}, registered: map[uri.URI]bool{}, tabs: map[*documents.Buffer]*tab{},
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	err := s.conn.Serve(s.ctx, s.routes())
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.background.Wait()
	if s.session != nil {
		s.runner.Buffers.Close()
		s.explorer.Close()
		s.session.Close()
	}
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// spawn runs work in the background, unless the server has ended. s.mu is held.
func (s *server) spawn(work func()) {
	if s.ctx.Err() == nil {
		s.background.Go(work)
	}
}

func (s *server) routes() map[string]rpc.Route {
	return map[string]rpc.Route{
		protocol.MethodInitialize:                      rpc.Request(s.initialize),
		protocol.MethodInitialized:                     rpc.Notification(s.initialized),
		protocol.MethodShutdown:                        rpc.Request(s.shutdown),
		protocol.MethodWorkspaceDidChangeConfiguration: rpc.Notification(s.didChangeConfiguration),
		protocol.MethodWorkspaceDidChangeWatchedFiles:  rpc.Notification(s.didChangeWatchedFiles),
		protocol.MethodWindowWorkDoneProgressCancel:    rpc.Notification(s.cancelProgress),
		protocol.MethodWorkspaceExecuteCommand:         handle(s.executeCommand),

		protocol.MethodTextDocumentDidOpen:        rpc.Notification(s.didOpen),
		protocol.MethodTextDocumentDidChange:      rpc.Notification(s.didChange),
		protocol.MethodTextDocumentDidClose:       rpc.Notification(s.didClose),
		protocol.MethodTextDocumentHover:          feature(s, s.hover),
		protocol.MethodTextDocumentCompletion:     feature(s, s.completion),
		protocol.MethodTextDocumentDefinition:     feature(s, s.definition),
		protocol.MethodTextDocumentCodeAction:     feature(s, s.codeActions),
		protocol.MethodTextDocumentCodeLens:       feature(s, s.codeLenses),
		protocol.MethodTextDocumentDocumentSymbol: feature(s, s.symbols),
		protocol.MethodTextDocumentFoldingRange:   feature(s, folds),
		protocol.MethodTextDocumentFormatting:     feature(s, format),

		wire.MethodChildren:      rpc.Request(s.children),
		wire.MethodStatus:        rpc.Request(s.status),
		wire.MethodComplete:      handle(s.completeArgument),
		wire.MethodListCommands:  rpc.Request(listCommands),
		wire.MethodSetSecret:     handle(s.setSecret),
		wire.MethodDeleteSecret:  handle(s.deleteSecret),
		wire.MethodSecretStatus:  handle(s.secretStatus),
		wire.MethodReadDocument:  handle(s.readDocument),
		wire.MethodWriteDocument: handle(s.writeDocument),
		wire.MethodDidLoad:       rpc.Notification(s.didLoad),
		wire.MethodRestore:       rpc.Notification(s.restore),
		wire.MethodDidFocus:      rpc.Notification(s.didFocus),
		wire.MethodChat:          handle(s.chat),
		wire.MethodListTools:     rpc.Request(listTools),
		wire.MethodCallTool:      rpc.Request(s.callTool),
	}
}

// none is the params of a method that takes none.
type none = jsontext.Value

// handle makes a route whose failures reach the editor as error -32803.
func handle[P, R any](handler func(context.Context, P) (R, error)) rpc.Route {
	return rpc.Request(func(ctx context.Context, params P) (R, error) {
		result, err := handler(ctx, params)
		return result, wireError(err)
	})
}

// caller is the editor's user, as the start of a request.
func (s *server) caller() session.Caller { return session.Caller{UI: s.editor} }

func (s *server) children(ctx context.Context, params wire.ChildrenParams) (childrenReply, error) {
	nodes := s.session.Connect(ctx).Tree.Children(ctx, string(params.ID))
	return childrenReply{Nodes: nodes}, ctx.Err()
}

// childrenReply encodes its nodes in one allocation. A page of rows is otherwise most of what browsing allocates.
type childrenReply wire.ChildrenResult

func (c childrenReply) AppendJSON(response []byte) []byte {
	const roomForNode = 2048
	encoded := bytes.NewBuffer(make([]byte, 0, roomForNode*(len(c.Nodes)+1)))
	encoded.Write(response)
	_ = json.MarshalWrite(encoded, c, jsontext.AllowInvalidUTF8(true)) // strings always encode
	return encoded.Bytes()
}

func (s *server) status(ctx context.Context, _ none) (wire.Status, error) {
	s.session.Connect(ctx).Tree.LoadAccount()
	return s.session.Status(), nil
}

func (s *server) chat(ctx context.Context, params wire.ChatParams) (wire.ChatResult, error) {
	return agent.Chat(ctx, s.session, s.caller(), params)
}

func listTools(context.Context, none) (wire.ToolList, error) {
	return wire.ToolList{Tools: agent.Tools()}, nil
}

func (s *server) callTool(ctx context.Context, params wire.ToolParams) (wire.ToolResult, error) {
	return s.toolbox().Call(ctx, s.editor.Confirm, params.Name, params.Input), nil
}
