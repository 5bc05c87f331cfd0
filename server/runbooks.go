package server

import (
	"context"
	"sync"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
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

// openRunbooks implements [commands.OpenRunbooks].
type openRunbooks struct {
	*server
	running sync.Map
}

func (o *openRunbooks) File(document uri.URI) *runbook.File {
	if b := o.buffer(document); b != nil {
		return b.runbook()
	}
	return nil
}

func (o *openRunbooks) Begin(document uri.URI, step string) (end func(), ok bool) {
	key := [2]string{string(document), step}
	_, isRunning := o.running.LoadOrStore(key, true)
	return func() { o.running.Delete(key) }, !isRunning
}

func (o *openRunbooks) Ran(document uri.URI, failures runbook.Failures) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if open := o.open[document]; open != nil && open.kind == runbookFile {
		open.failures = failures
		o.recheck(open)
	}
}

// checkRunbook uses what is at hand, and starts fetching what is not.
func (s *server) checkRunbook(b *buffer, failures runbook.Failures) []protocol.Diagnostic {
	conn, file := s.session.Connection(), b.runbook()
	env := runbookEnv(conn)
	if conn.SignedIn() {
		conn.Catalog.Load()
		s.background.Go(func() {
			catalog := conn.Catalog.WithSchemas(s.ctx, file.Actions()...)
			s.mu.Lock()
			defer s.mu.Unlock()
			if open := s.open[b.URI]; open != nil && catalog != env.Catalog {
				s.recheck(open)
			}
		})
	}
	return append(failures.Mark(file), file.Diagnostics(env)...)
}

func runbookEnv(conn *session.Connection) runbook.Env {
	return runbook.Env{
		Catalog: conn.Catalog.Current(), Project: conn.Selected().ID,
		Label: func(id mcpclient.ProjectID) string { return conn.KnownProject(id).String() },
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

func (s *server) completeRunbook(ctx context.Context, b *buffer, at protocol.Position, snippets bool) *protocol.CompletionList {
	file, conn := b.runbook(), s.withCatalog(ctx)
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
	return file.Complete(env, at, snippets)
}

func (s *server) hoverRunbook(ctx context.Context, b *buffer, at protocol.Position) *protocol.Hover {
	file, conn := b.runbook(), s.withCatalog(ctx)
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

func (s *server) runbookLenses(ctx context.Context, b *buffer) (lenses []protocol.CodeLens) {
	file := b.runbook()
	_, env := s.titleEnv(ctx, file)
	for _, option := range file.RunOptions(env) {
		lenses = append(lenses, protocol.CodeLens{Range: option.Range, Command: runCommand(b, option, runArguments{})})
	}
	return lenses
}

func (s *server) runbookActions(ctx context.Context, b *buffer, within protocol.Range) []protocol.CodeAction {
	file := b.runbook()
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
			// That is where the explorer offers the answers to its questions.
			command.Arguments = append(command.Arguments, rawjson.Marshal(object{"place": b.URI}))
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
func runCommand(b *buffer, option runbook.RunOption, arguments runArguments) protocol.Command {
	arguments.URI, arguments.Step, arguments.Project = b.URI, option.Step, option.Project
	return lspCommand(treeview.CommandPrefix+"runRunbook", option.Title, arguments)
}
