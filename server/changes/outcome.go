package changes

import (
	"errors"
	"fmt"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// A Result is a plan that was applied, or in a dry run could be.
type Result struct {
	// Message says what was saved. Notes are the sentences that end it, for a caller that says the first itself.
	Message, Notes string
	// EntryID is the history's entry, or "" if nothing was written.
	EntryID string
	// EntryTime is that entry's time. It is set after a failure too.
	EntryTime time.Time
	// Sandboxed is set if the service was seen to put the changes into a sandbox.
	Sandboxed bool
	// MayBeSandboxed is set unless production was seen to take what was saved. It is set after a failure too.
	MayBeSandboxed bool
}

// A Failure is a plan that met a conflict, or failed. Its message says what stands.
type Failure struct {
	Err  *mcpclient.Error
	Plan *Plan
	// Paths are in conflict, or did not take. Applied have landed all the same.
	Paths, Applied []string
}

func (e *Failure) Error() string { return e.Err.Error() }
func (e *Failure) Unwrap() error { return e.Err }

// Detail implements [wire.DetailedError].
func (e *Failure) Detail(data *wire.ErrorData) { data.Paths, data.Applied = e.Paths, e.Applied }

// ErrCutShort is the refusal to save what cannot be read whole.
func ErrCutShort() error {
	return mcpclient.Errorf(mcpclient.ReadOnly, "The service sends only a part of this document, so it is read-only. Open one of its keys under Data.")
}

// ConflictError names the changes that are in conflict, or returns nil.
func (p *Plan) ConflictError() error {
	clashing := p.In(Conflict)
	if len(clashing) == 0 {
		return nil
	}
	return mcpclient.Errorf(mcpclient.Conflict, "%s", resource.Sentences(
		about(clashing, "Someone else has changed %s meanwhile"),
		about(matching(clashing, func(c *Change) bool { return c.obstructed }), "What held %s is gone or is now another kind of value, which Overwrite leaves alone"),
	))
}

// outcome gives the one verdict on a plan.
func (a *applier) outcome(err error) (Result, error) {
	switch a.sandbox {
	case inSandbox:
		a.note("The service put this into a sandbox: production stays as it is until the sandbox is promoted")
		a.leadToSandboxes()
	case perhapsInSandbox:
		a.note("Reads do not confirm it, so it may have gone into a sandbox")
		a.leadToSandboxes()
	}
	saved := a.plan.In(Saved)
	if len(saved) > 0 || a.DryRun {
		a.note(about(a.plan.In(Unneeded), "Someone else had already set %s to the same value"))
	}
	a.note(about(matching(saved, func(c *Change) bool { return c.masked }), "Undo cannot restore %s, whose old value was masked"))
	result := Result{Sandboxed: a.sandbox == inSandbox, MayBeSandboxed: a.sandbox != inProduction}
	if a.entry.id() != "" {
		result.EntryTime = a.entry.entry.Time
	}
	if err != nil {
		return result, a.failure(err)
	}

	result.Notes, result.EntryID = resource.Sentences(a.notes...), a.entry.id()
	written, verb := a.plan.In(Saved, Ready), "Saved"
	if a.DryRun {
		verb = "Would save"
	}
	if project := a.request.KnownProject(a.project).String(); len(written) == 0 {
		result.Message = resource.Sentences(fmt.Sprintf("Nothing to write: %s already has your changes to %s", project, pathList(a.plan.Changes)), result.Notes)
	} else {
		if records := byRecord(written); len(records) == 1 && !records[0].ref.IsData() && len(written[0].Path) > 0 {
			project = describe(written[0].Ref, written[0].Name) + " in " + project
		}
		result.Message = resource.Sentences(fmt.Sprintf("%s %s to %s: %s", verb, countOf(written), project, Summary(written)), result.Notes)
	}
	return result, nil
}

// leadToSandboxes makes the tree show a sandbox that the write may have started, and says where.
func (a *applier) leadToSandboxes() {
	a.request.Tree.Refresh(resource.Sandboxes.Of(a.project).NodeID())
	if a.request.IsCLI {
		a.note(fmt.Sprintf("To review it: agentstack-sidecar do showSandboxChanges --project %s%s", a.project, a.request.ProfileFlag()))
	} else {
		a.note("Review and promote it under Sandboxes in the tree")
	}
}

func (a *applier) failure(err error) error {
	p := a.plan
	touched := len(p.In(Saved, Unknown, Altered, TakenBack)) > 0
	if kind := mcpclient.KindOf(err); !touched && (errors.Is(err, session.ErrBackedOut) || kind == mcpclient.ConfirmationRequired) {
		return err
	}
	verdict := []string{"Nothing was saved", about(p.In(TakenBack), "What had been written to %s was taken back")}
	if len(p.In(Saved, Unknown, Altered)) > 0 {
		verdict = append([]string{
			about(p.In(Saved), "Saved: %s"),
			about(p.In(Unknown), "Perhaps saved: %s"),
			about(p.In(Altered), "Saved as something else, which a reload shows: %s"),
			about(p.In(Ready, Conflict, Ignored, TakenBack), "Not saved: %s"),
		}, a.notes...)
	}
	failed := restate(err, verdict...)
	if len(p.In(Unknown)) > 0 {
		failed.Kind = mcpclient.OutcomeUnknown
	}
	if clashing := p.In(Conflict); len(clashing) > 0 {
		failed.Message += "\n" + Text(clashing, linesInMessage)
	}
	return &Failure{failed, p, Paths(p.In(Conflict, Ignored, Altered)), Paths(p.In(Saved))}
}

// restate adds sentences to the message of an error, and keeps its kind and trace id.
func restate(err error, more ...string) *mcpclient.Error {
	cause, ok := errors.AsType[*mcpclient.Error](err)
	if !ok {
		cause = mcpclient.Errorf(mcpclient.Network, "The save was interrupted: %w", err)
	}
	restated := *cause
	restated.Message = resource.Sentences(append([]string{cause.Message}, more...)...)
	return &restated
}
