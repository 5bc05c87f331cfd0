package session

import (
	"context"
	"slices"

	"agentstack-sidecar/mcpclient"
)

// A Change is a write that a request is about to make.
type Change struct {
	Project mcpclient.ProjectID // 0 if it is about none
	// Summary starts the question, which ends in the project: `Run the task "Backup" now`.
	Summary string
	// Detail follows the question. Its further lines may show a plan.
	Detail string
	// Verb is the answer that goes ahead.
	Verb string
	// Ask is set for what always asks first: running a task, deleting, moving money
	// and any unknown action. In a protected project everything asks.
	Ask bool
}

type approvalKey struct{}

type approval struct {
	conn    *Connection
	project mcpclient.ProjectID
}

// CheckWritable fails in read-only mode, and while a guard cannot be read. Call it early, to
// spare the user questions that lead nowhere; the client checks again as each write is sent.
func (s *Session) CheckWritable() error {
	s.reloadFile()
	settings := s.Current()
	switch {
	case settings.ReadOnly:
		return mcpclient.Errorf(mcpclient.ReadOnly, "Read-only mode is on, so nothing was sent.")
	case settings.Problem == nil && settings.WriteProblem != nil:
		return invalid("Nothing was sent, since a guard may be missing. %w", settings.WriteProblem)
	}
	return settings.Problem
}

// IsProtected reports whether every write in the project asks first.
func (s *Session) IsProtected(project mcpclient.ProjectID) bool {
	return slices.Contains(s.Current().Protected, project)
}

// Approve passes a change through the guards, asking the user if need be. The
// client sends a write only under the context that this returns. Under that
// context the same project is not asked about again.
func (r *Request) Approve(ctx context.Context, change Change) (context.Context, error) {
	if err := r.Session.CheckWritable(); err != nil {
		return nil, err
	}
	approved := approval{r.Connection, change.Project}
	answered := r.Confirmed || ctx.Value(approvalKey{}) == approved
	if protected := r.Session.IsProtected(change.Project); (change.Ask || protected) && !answered {
		question := change.Summary
		if change.Project != 0 {
			question += " in " + r.Named(ctx, change.Project).String()
		}
		if question += "?"; protected {
			question += " This project is protected."
		}
		if change.Detail != "" && change.Detail[0] != '\n' {
			question += " "
		}
		question += change.Detail
		if err := r.Confirm(ctx, question, change.Verb); err != nil {
			return nil, err
		}
	}
	if !r.isCurrent() {
		return nil, r.checkUnchanged()
	}
	return context.WithValue(ctx, approvalKey{}, approved), nil
}

// beforeWrite runs inside the client, so no face can go round the guards.
func (c *Connection) beforeWrite(ctx context.Context, project mcpclient.ProjectID) error {
	if err := c.session.CheckWritable(); err != nil {
		return err
	}
	if ctx.Value(approvalKey{}) != (approval{c, project}) {
		return mcpclient.Errorf(mcpclient.ConfirmationRequired, "Nothing was sent: this write was not approved for project %s.", project)
	}
	return nil
}
