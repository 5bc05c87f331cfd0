package server

import (
	"context"
	"strings"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/tables"
	"agentstack-sidecar/treeview"
)

const (
	// How long a request waits for the network before it answers from what is at
	// hand. The catalog is waited for once; a schema, once for each action.
	catalogTimeout = time.Second
	schemaTimeout  = 300 * time.Millisecond
	// How many of the best completions get their schemas fetched, for their snippets.
	likelyActions = 5
)

type runbookFeatures struct{ runbooks *openRunbooks }

func (s *server) runbookLanguage() language {
	s.runbooks = newOpenRunbooks(s)
	s.runner.Runbooks = s.runbooks
	return language{
		claims: func(document uri.URI) bool {
			return strings.HasSuffix(strings.ToLower(string(document)), runbook.Suffix)
		},
		changed: s.runbooks.changed,
		closed:  s.runbooks.closed,
		exit:    s.runbooks.exit,

		completion:  s.completeRunbook,
		hover:       s.hoverRunbook,
		codeActions: s.runbookActions,
		codeLenses:  s.runbookLenses,
		definition: func(_ context.Context, b buffer, at protocol.Position) ([]protocol.Location, error) {
			if step, ok := s.runbooks.parsed(b).Definition(at); ok {
				return []protocol.Location{{URI: b.URI, Range: step}}, nil
			}
			return nil, nil
		},
		symbols: func(_ context.Context, b buffer) []protocol.DocumentSymbol { return s.runbooks.parsed(b).Symbols() },
	}
}

func runbookEnv(conn *session.Connection) runbook.Env {
	return runbook.Env{
		Catalog: conn.Catalog.Current(), Project: conn.Selected().ID,
		Label: func(id mcpclient.ProjectID) string { return conn.Tree.KnownProject(id).String() },
	}
}

// withCatalog returns the connection once its catalog is at hand, or patience has run out.
func (s *server) withCatalog(ctx context.Context) *session.Connection {
	conn := s.session.Connection()
	if conn.SignedIn() {
		conn.Catalog.Await(ctx, catalogTimeout)
	}
	return conn
}

func (s *server) completeRunbook(ctx context.Context, b buffer, at protocol.Position) *protocol.CompletionList {
	file, conn := s.runbooks.parsed(b), s.withCatalog(ctx)
	wanted := []string{file.ActionAt(at)}
	if typed, inAction := file.ActionPrefix(at); inAction && typed != "" {
		for _, action := range conn.Catalog.Current().Search(typed, likelyActions) {
			wanted = append(wanted, action.ID)
		}
	}
	conn.Catalog.AwaitSchemas(ctx, schemaTimeout, wanted...)
	env := runbookEnv(conn)
	if b.URI.IsFile() {
		env.Columns = tables.ColumnsNear(b.URI.FsPath())
	}
	return file.Complete(env, at, s.editor.capabilities.Get("textDocument.completion.completionItem.snippetSupport").Bool())
}

func (s *server) hoverRunbook(ctx context.Context, b buffer, at protocol.Position) *protocol.Hover {
	file, conn := s.runbooks.parsed(b), s.withCatalog(ctx)
	conn.Catalog.AwaitSchemas(ctx, schemaTimeout, file.ActionAt(at))
	return file.Hover(runbookEnv(conn), at)
}

// titleEnv is runbookEnv for titles, which name the project and say what writes.
func (s *server) titleEnv(ctx context.Context, file *runbook.File) (*session.Connection, runbook.Env) {
	conn := s.withCatalog(ctx)
	if project := file.Target(runbookEnv(conn)); project != 0 && conn.SignedIn() {
		brief, cancel := context.WithTimeout(ctx, schemaTimeout)
		defer cancel()
		conn.Named(brief, project)
	}
	return conn, runbookEnv(conn)
}

func (s *server) runbookLenses(ctx context.Context, b buffer) (lenses []protocol.CodeLens) {
	file := s.runbooks.parsed(b)
	_, env := s.titleEnv(ctx, file)
	for _, option := range file.RunOptions(env) {
		lenses = append(lenses, protocol.CodeLens{Range: option.Range, Command: runCommand(b, option, runArguments{})})
	}
	return lenses
}

func (s *server) runbookActions(ctx context.Context, b buffer, within protocol.Range) []protocol.CodeAction {
	file := s.runbooks.parsed(b)
	conn, env := s.titleEnv(ctx, file)
	actions := file.QuickFixes(env, b.URI, within)
	hasDialogs := s.editor.features.Prompts || s.editor.capabilities.Get("window.showMessage").Exists()
	for _, option := range file.RunOptionsAt(env, within.Start) {
		var arguments runArguments
		if !hasDialogs && (option.Confirms || file.UsesRows()) {
			// Choosing a title that names the project and every write is the confirmation.
			arguments = runArguments{Confirm: option.Confirms, Digest: file.Digest(conn.Origin())}
		}
		command := runCommand(b, option, arguments)
		if !hasDialogs && file.UsesRows() {
			place, _ := protocol.Marshal(object{"place": b.URI}) // where the explorer offers the answers to its questions
			command.Arguments = append(command.Arguments, place)
		}
		actions = append(actions, protocol.CodeAction{Title: option.Title, Command: command})
	}
	return actions
}

type runArguments struct {
	URI     uri.URI             `json:"uri"`
	Step    string              `json:"step,omitzero"`
	Project mcpclient.ProjectID `json:"projectId,omitzero,string"`
	Digest  string              `json:"digest,omitzero"`
	Confirm bool                `json:"confirm,omitzero"`
}

// runCommand carries the project in its title, so that it runs there or not at all.
func runCommand(b buffer, option runbook.RunOption, arguments runArguments) protocol.Command {
	arguments.URI, arguments.Step, arguments.Project = b.URI, option.Step, option.Project
	encoded, _ := protocol.Marshal(arguments) // strings and a flag cannot fail
	return protocol.Command{Title: option.Title, Command: treeview.CommandPrefix + "runRunbook", Arguments: []protocol.LSPAny{encoded}}
}
