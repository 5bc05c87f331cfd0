package changes

import (
	"cmp"
	"slices"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// A draft is the entry of a plan that is being applied. It exists from before the
// first check, so that an undo after a kill finds it and not the save before.
// A nil draft records nothing.
type draft struct {
	history History
	entry   Entry
	begun   chan struct{} // closed once the entry is stored
	err     error
	// recorded is how many changes were stored before the last commit.
	recorded int
}

func (e *Engine) begin(r *session.Request, project mcpclient.ProjectID, entry Entry) *draft {
	entry.Time, entry.Status, entry.By = time.Now().UTC(), Unsure, "editor"
	if entry.Title = mcpclient.Line(entry.Title, 200); r.IsAgent {
		entry.By = "agent"
	} else if r.IsCLI {
		entry.By = "shell"
	}
	d := &draft{entry: entry, begun: make(chan struct{})}
	conn := r.Connection
	// The disk works while the first check is on its way.
	go func() {
		defer close(d.begun)
		d.history = e.History(conn, project)
		d.err = d.history.add(&d.entry)
	}()
	return d
}

func (d *draft) id() string {
	if d == nil || d.entry.Status == NotSent {
		return ""
	}
	return d.entry.ID
}

// sending records the changes that are about to be sent.
func (d *draft) sending(plan *Plan) {
	if d == nil {
		return
	}
	if <-d.begun; d.err == nil {
		sent := plan.In(Ready, Saved)
		d.recorded, d.err = len(sent), d.putChanges(sent)
	}
}

func (d *draft) putChanges(changes []*Change) error {
	stored := make([]storedChange, len(changes))
	for i, c := range changes {
		stored[i] = storedChange{c.Ref.Kind.Name, c.Ref.ID, c.Name, c.Path, c.Theirs, c.result(), c.write, c.masked, c.Secret, c.unsure}
	}
	return d.history.putJSON(d.entry.ID+".changes", stored)
}

// finish cuts the entry down to what may have landed. It returns a sentence if that cannot be undone.
func (d *draft) finish(plan *Plan, sandboxed bool) (warning string) {
	<-d.begun
	d.entry.Sandboxed = sandboxed
	standing := plan.In(Saved, Unknown, Altered)
	if len(standing) == 0 {
		if d.entry.Status = NotSent; d.entry.ID != "" {
			_ = d.history.drop(d.entry.ID) // if it stays, Undo finds that it changed nothing
		}
		return ""
	}
	if d.entry.Summary = Summary(standing); !slices.ContainsFunc(standing, func(c *Change) bool { return c.unsure }) {
		d.entry.Status = Landed
	}
	// Mostly the changes landed as they were recorded, and a large file need not be written again.
	asPlanned := d.entry.Status == Landed && len(plan.In(Ready, Conflict, Ignored, Altered, TakenBack)) == 0 && d.recorded == len(standing) &&
		!slices.ContainsFunc(standing, func(c *Change) bool { return len(c.Path) == 0 })
	if d.err == nil && !asPlanned {
		d.err = d.putChanges(standing)
	}
	if d.err == nil {
		d.err = d.history.put(d.entry)
	}
	if d.err != nil {
		if d.entry.NotReversible = "the history could not be written"; d.entry.ID != "" {
			_ = d.history.put(d.entry) // it is small, and may fit where the changes did not
		}
		return "It cannot be undone, because the history cannot be written: " + mcpclient.Line(d.err.Error(), 200)
	}
	d.history.prune()
	return ""
}

// An Action is a write that is not made of changes, such as a raw call, a runbook or a refund.
type Action struct {
	Project mcpclient.ProjectID
	// Title names it in History. Summary may say more. Neither may hold a secret.
	Title, Summary string
	// NotReversible says why it cannot be undone, to follow "because". The default fits a raw call.
	NotReversible string
}

// Record enters an action in the history before it is sent. Call done with the error of
// sending it: nil if any of it landed. Steps that would reverse it make it reversible.
func (e *Engine) Record(r *session.Request, action Action) (done func(err error, inverse ...InverseStep)) {
	return e.record(r, action.Project, Entry{
		Title: action.Title, Summary: mcpclient.Line(action.Summary, 500),
		NotReversible: cmp.Or(action.NotReversible, "what it changed is not known"),
	})
}

func (e *Engine) record(r *session.Request, project mcpclient.ProjectID, entry Entry) (done func(err error, inverse ...InverseStep)) {
	if project == 0 {
		return func(error, ...InverseStep) {}
	}
	d := e.begin(r, project, entry)
	<-d.begun
	return func(err error, inverse ...InverseStep) {
		if d.entry.Inverse = inverse; len(inverse) > 0 {
			d.entry.NotReversible = ""
		}
		switch {
		case d.err != nil:
			r.Session.Log.Warn("The history cannot be written: " + d.err.Error())
		case err == nil:
			d.entry.Status = Landed
			_ = d.history.put(d.entry) // or it stays unsure
			d.history.prune()
		case mcpclient.KindOf(err) != mcpclient.OutcomeUnknown:
			_ = d.history.drop(d.entry.ID)
		}
		e.emit(r.Connection, project, Event{Ref: resource.Ref{Project: project}})
	}
}
