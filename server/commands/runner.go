package commands

import (
	"context"
	"errors"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// A Runner runs commands in one session, and holds the services that they share
// with the faces.
type Runner struct {
	Session *session.Session
	Changes *changes.Engine
	// Documents holds the bases and results.
	Documents *documents.Store
	// Buffers are the documents that the editor holds.
	Buffers *documents.Buffers
	// Runbooks is nil on the command line.
	Runbooks OpenRunbooks
	// FolderUsed, if set, is told each project's folder that a command has read or changed.
	FolderUsed func(folder string)
}

// NewRunner returns a runner with a new session.
func NewRunner(o session.Options) *Runner {
	o.NodeActions = nodeActions
	engine := changes.NewEngine()
	o.History = func(conn *session.Connection, project mcpclient.ProjectID) (treeview.History, error) {
		return engine.History(conn, project).Rows()
	}
	r := &Runner{Session: session.New(o), Changes: engine, Documents: documents.NewStore(engine)}
	r.Buffers = documents.NewBuffers(r.Documents, r.Session)
	r.Session.Listen(session.Listener{SignedOut: func(conn *session.Connection) {
		r.Documents.Forget()
		if err := engine.Forget(conn); err != nil {
			r.Session.Log.Warn("The history cannot be cleared: " + err.Error())
		}
	}})
	return r
}

// A Call is one run of a command.
type Call struct {
	*session.Request
	Runner  *Runner
	Command *Command
	// Node is the id of the node that it was run on, and At that node's place.
	Node string
	At   resource.Ref
	// ActiveURI is the document in the editor's active tab, unless the command was run on a node.
	ActiveURI string
	// Explicit is the project that the arguments name, or 0.
	Explicit mcpclient.ProjectID
}

// Run runs a command. The error is [session.ErrBackedOut] if the user backed out.
func (r *Runner) Run(ctx context.Context, caller session.Caller, command *Command, arguments Arguments) (Result, error) {
	shared, own, err := command.decode(arguments)
	if err != nil {
		return Result{}, err
	}
	c := &Call{Runner: r, Command: command, Node: shared.Node}
	if shared.Node == "" {
		c.ActiveURI = shared.ActiveURI
	}
	if c.Explicit, err = shared.ProjectID.Project(); err != nil {
		return Result{}, err
	}
	at, inProject := treeview.ParseID(shared.Node)
	switch {
	case inProject && c.Explicit != 0 && c.Explicit != at.Project:
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "The node is in project %s, but projectId is %s.", at.Project, c.Explicit)
	case inProject:
		c.At, c.Explicit = at, at.Project
	case !treeview.IsOutsideProjects(shared.Node): // or a mistyped one would mean the selected project
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "There is no node %q.", mcpclient.Line(shared.Node, 100))
	}
	if command.Writes && !command.MayOnlyRead {
		if err := r.Session.CheckWritable(); err != nil {
			return Result{}, err
		}
	}
	caller.Confirmed = caller.Confirmed || shared.Confirm
	if c.Request = r.Session.BeginOffline(ctx, caller); c.Problem != nil && !command.Offline {
		return Result{}, c.Problem
	}
	return command.run.call(ctx, c, own)
}

// project returns the project that the command is about.
func (c *Call) project(ctx context.Context) (mcpclient.ProjectID, error) {
	return c.Project(ctx, c.Explicit, session.Access(c.Command.Writes))
}

// text returns an argument that was given, or asks for it. check may be nil.
func (c *Call) text(ctx context.Context, name, given string, question wire.InputParams, check func(string) error) (string, error) {
	if given = strings.TrimSpace(given); given == "" {
		question.Title = c.Command.Title
		return c.Ask(ctx, name, question, check)
	}
	if check != nil {
		return given, check(given)
	}
	return given, nil
}

// copy puts text on the clipboard, or shows it where there is none.
func (c *Call) copy(ctx context.Context, what, text string) (Result, error) {
	shown := mcpclient.Line(text, 200)
	if err := c.UI.Copy(ctx, text); errors.Is(err, session.ErrCannotAsk) {
		return Result{Message: "The " + what + " is " + shown + "."}, nil
	} else if err != nil {
		return Result{}, err
	}
	return Result{Message: "Copied the " + what + " " + shown + "."}, nil
}

// quote makes text from a user or the service part of a sentence.
func quote(text string) string { return `"` + mcpclient.Line(text, 80) + `"` }
