// Package server is the program's LSP face: the lifecycle, one routing table,
// thin handlers, and the editor's way of asking and showing.
package server

import (
	"context"
	"errors"
	"io"
	"maps"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/commands"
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
	editor    *editor
	runner    *commands.Runner
	session   *session.Session
	languages []language

	buffers buffers
	documentFeatures
	runbookFeatures
	explorerFeatures
	projectFiles openProjectFiles
	agentFeatures
}

// Serve speaks LSP on in and out until the editor exits or goes away, or ctx ends.
// Of the options it takes Version, Flags, Getenv and Log; the editor supplies the rest.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options session.Options) error {
	s := &server{options: options, conn: rpc.NewConn(in, out, options.Log)}
	s.ctx, s.stop = context.WithCancel(ctx)
	err := s.conn.Serve(s.ctx, s.routes())
	s.stop()
	s.background.Wait()
	for _, l := range s.languages {
		if l.exit != nil {
			l.exit()
		}
	}
	if s.session != nil {
		s.session.Close()
	}
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

type routes = map[string]rpc.Route

func (s *server) routes() routes {
	all := routes{
		protocol.MethodInitialize:                      rpc.Request(s.initialize),
		protocol.MethodInitialized:                     rpc.Notification(s.initialized),
		protocol.MethodShutdown:                        rpc.Request(s.shutdown),
		protocol.MethodWorkspaceDidChangeConfiguration: rpc.Notification(s.didChangeConfiguration),
		protocol.MethodWorkspaceDidChangeWatchedFiles:  rpc.Notification(s.didChangeWatchedFiles),
		protocol.MethodWindowWorkDoneProgressCancel:    rpc.Notification(s.cancelProgress),
		protocol.MethodWorkspaceExecuteCommand:         rpc.Request(s.executeCommand),

		wire.MethodChildren:     rpc.Request(s.children),
		wire.MethodStatus:       rpc.Request(s.status),
		wire.MethodComplete:     handle(s.completeArgument),
		wire.MethodListCommands: rpc.Request(s.listCommands),
	}
	for _, more := range []routes{s.languageRoutes(), s.secretRoutes(), s.documentRoutes(), s.agentRoutes()} {
		maps.Copy(all, more)
	}
	return all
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

func (s *server) children(ctx context.Context, params wire.ChildrenParams) (wire.ChildrenResult, error) {
	nodes := s.session.Connect(ctx).Tree.Children(ctx, string(params.ID))
	return wire.ChildrenResult{Nodes: nodes}, ctx.Err()
}

func (s *server) status(ctx context.Context, _ none) (wire.Status, error) {
	s.session.Connect(ctx).Tree.LoadAccount()
	return s.session.Status(), nil
}
