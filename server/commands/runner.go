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
	r := &Runner{Changes: changes.NewEngine()}
	o.NodeActions, o.SignedOut = nodeActions, r.forget
	o.History = func(conn *session.Connection, project mcpclient.ProjectID) (treeview.History, error) {
		return r.Changes.History(conn, project).Rows()
	}
	r.Session, r.Documents = session.New(o), documents.NewStore(r.Changes)
	r.Buffers = documents.NewBuffers(r.Documents, r.Session)
	return r
}

// forget drops what was kept of an account's data, at its sign-out.
func (r *Runner) forget(conn *session.Connection) {
	r.Documents.Forget()
	if err := r.Changes.Forget(conn); err != nil {
		r.Session.Log.Warn("The history cannot be cleared: " + err.Error())
	}
}

// A Call is one run of a command.
type Call struct {
	*session.Request
	Runner  *Runner
	Command *Command

	// args are the arguments as they were given. See [Call.arg].
	args map[string]string
	// node is the id of the node that it was run on, and at that node's place.
	node string
	at   resource.Ref
	// tab is what the editor's active tab shows, unless a node or another project was named.
	tab resource.Ref

	// project is the one that the arguments name, or 0, until findProject has settled it.
	project mcpclient.ProjectID
	// row is the one that findRow has settled on. Its record is empty unless it was picked from a list, or read.
	row    resource.Ref
	record mcpclient.Record
}

// Run runs a command. The error is [session.ErrBackedOut] if the user backed out.
func (r *Runner) Run(ctx context.Context, caller session.Caller, command *Command, arguments Arguments) (Result, error) {
	c, err := r.newCall(command, arguments)
	if err == nil && command.Writes && !command.MayOnlyRead {
		err = r.Session.CheckWritable()
	}
	if err != nil {
		return Result{}, err
	}
	caller.Confirmed = caller.Confirmed || c.flag("confirm")
	if c.Request = r.Session.BeginOffline(ctx, caller); c.Problem != nil && !command.Offline {
		return Result{}, c.Problem
	}
	if err := c.findTarget(ctx); err != nil {
		return Result{}, err
	}
	return command.run(ctx, c)
}

// newCall reads the arguments, and what they point at.
func (r *Runner) newCall(command *Command, arguments Arguments) (*Call, error) {
	args, err := command.decode(arguments)
	if err != nil {
		return nil, err
	}
	c := &Call{Runner: r, Command: command, args: args, node: args["node"]}
	if c.project, err = wire.ID(args["projectId"]).Project(); err != nil {
		return nil, err
	}
	switch at, inProject := treeview.ParseID(c.node); {
	case c.node == "":
		document, _ := resource.ParseURI(args["activeUri"])
		if document.Kind == nil {
			document = r.Documents.Subject(args["activeUri"])
		}
		if c.project == 0 || c.project == document.Project {
			c.tab = document
		}
	case inProject && c.project != 0 && c.project != at.Project:
		return nil, invalid("The node is in project %s, but projectId is %s.", at.Project, c.project)
	case inProject:
		c.at, c.project = at, at.Project
	case !treeview.IsOutsideProjects(c.node): // or a mistyped one would mean the selected project
		return nil, invalid("There is no node %q.", mcpclient.Line(c.node, 100))
	}
	return c, nil
}

// arg returns an argument without the space around it, or "" if it was left out.
func (c *Call) arg(name string) string {
	text, isDeclared := c.args[name]
	if !isDeclared { // it must not pass for one that was left out
		panic(c.Command.Name + " does not declare the argument " + name)
	}
	return strings.TrimSpace(text)
}

func (c *Call) flag(name string) bool { return c.arg(name) == "true" }

// call runs an action in the command's project.
func (c *Call) call(ctx context.Context, action string, params mcpclient.Params) (reply mcpclient.Record, _ error) {
	payload, err := c.Client.Call(ctx, c.project, action, params)
	return mcpclient.Record{JSON: string(payload)}, err
}

// projectName returns the command's project as a sentence names it.
func (c *Call) projectName(ctx context.Context) string { return c.Named(ctx, c.project).String() }

// in ends a sentence with the project.
func (c *Call) in(ctx context.Context) string { return " in " + c.projectName(ctx) + "." }

// copy puts text on the clipboard, or shows it where there is none.
func (c *Call) copy(ctx context.Context, what, text string) (Result, error) {
	shown := mcpclient.Line(text, 200)
	return doneOrShown(c.UI.Copy(ctx, text), "Copied the "+what+" "+shown+".", "The "+what+" is "+shown+".")
}

// doneOrShown reports the use of a clipboard or a browser. A face that has none gets the other message.
func doneOrShown(err error, done, instead string) (Result, error) {
	if errors.Is(err, session.ErrCannotAsk) {
		return Result{Message: instead}, nil
	} else if err != nil {
		return Result{}, err
	}
	return Result{Message: done}, nil
}

// quote makes text from a user or the service part of a sentence.
func quote(text string) string { return `"` + mcpclient.Line(text, 80) + `"` }

func invalid(format string, args ...any) error {
	return mcpclient.Errorf(mcpclient.Invalid, format, args...)
}
