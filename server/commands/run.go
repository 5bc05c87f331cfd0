package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
)

// A run goes on without the catalog after this long. What is not built in then counts as a write.
const catalogTimeout = 10 * time.Second

// CatalogWithSchemas returns all that the service will say about these actions.
func CatalogWithSchemas(ctx context.Context, r *session.Request, names ...string) *catalog.Catalog {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	r.Catalog.Fresh(ctx)
	return r.Catalog.WithSchemas(ctx, names...)
}

// RunOptions say how to run an action or a runbook.
type RunOptions struct {
	// Name is what a question calls a runbook. A single action has none.
	Name string
	// Step is the only step to run, or "".
	Step string
	// Project is the one that the caller names, or 0.
	Project mcpclient.ProjectID
	// Unchecked sends what the catalog contradicts. Only a person may set it.
	Unchecked bool
}

// Env returns what file is checked against, with the schemas of its actions.
func (o RunOptions) Env(ctx context.Context, r *session.Request, file *runbook.File) runbook.Env {
	env := runbook.Env{
		Catalog: r.Catalog.Current(), Project: o.Project, Unchecked: o.Unchecked,
		Label: func(id mcpclient.ProjectID) string { return r.KnownProject(id).String() },
	}
	if file.NeedsCatalog() {
		env.Catalog = CatalogWithSchemas(ctx, r, file.Actions()...)
	}
	if r.IsCLI {
		// A script has no selection to change, so the flag or the environment is its word.
		env.Project = cmp.Or(o.Project, r.ConfiguredProject())
	}
	env.Explicit = env.Project != 0 && !r.IsAgent // an agent has a default project, and perhaps a boundary of its own
	return env
}

// A Run is an action or a runbook that has passed its checks. Every face plans,
// approves and sends raw actions through one.
type Run struct {
	Plan *runbook.Plan
	// Project is where it runs, or 0 if it needs none.
	Project mcpclient.ProjectID

	runner  *Runner
	request *session.Request
	summary string
}

// PlanRun checks a file and settles its project. It sends none of its steps.
func (r *Runner) PlanRun(ctx context.Context, request *session.Request, file *runbook.File, o RunOptions) (*Run, error) {
	env := o.Env(ctx, request, file)
	if ctx.Err() != nil { // the catalog was given up on, and its absence is no problem to report
		return nil, mcpclient.Interrupted(ctx)
	}
	plan, err := file.Plan(env, o.Step)
	if _, mayOverrule := errors.AsType[*runbook.SchemaError](err); mayOverrule && !request.IsAgent {
		err = invalid("%w If the catalog is wrong, call and run take --no-check.", err)
	}
	if err != nil {
		return nil, err
	}
	run := &Run{Plan: plan, Project: cmp.Or(plan.Project, env.Project), runner: r, request: request, summary: plan.Summary()}
	if o.Name != "" {
		run.summary += " of " + mcpclient.Line(o.Name, 80)
	}
	if run.Writes() {
		err = request.Session.CheckWritable()
	}
	if err == nil && plan.NeedsProject() {
		run.Project, err = request.Project(ctx, run.Project, session.Access(run.Writes()))
	}
	return run, err
}

// Writes reports whether the run may change something, and so needs approval.
func (run *Run) Writes() bool { return len(run.Plan.Writes) > 0 }

// Change returns the question about a run that writes.
func (run *Run) Change() session.Change {
	return session.Change{Project: run.Project, Summary: "Run " + run.summary, Detail: run.Plan.Detail(), Verb: "Run", Ask: true}
}

// Send sends the run, and waits for its end if the service queues it. For a write,
// ctx must come from [session.Request.Approve]. A step's failure is in the outcome.
func (run *Run) Send(ctx context.Context) (*runbook.Outcome, error) {
	recorded := func(error, ...changes.InverseStep) {}
	if run.Writes() {
		recorded = run.runner.Changes.Record(run.request, changes.Action{Project: run.Project, Title: "Run " + run.summary, Summary: run.Plan.Detail()})
	}
	batch := run.Plan.Batch(run.Project)
	results, err := run.request.Client.Run(ctx, batch)
	if err == nil && results[0].Job != "" {
		results, err = run.follow(ctx, batch, results[0].Job)
	}
	if err != nil {
		recorded(err)
		return nil, err
	}
	outcome := run.Plan.Outcome(run.Project, results)
	recorded(outcome.WriteErr())
	return outcome, nil
}

func (run *Run) follow(ctx context.Context, batch mcpclient.Batch, job string) ([]mcpclient.Result, error) {
	ctx, progress := run.request.UI.Progress(ctx, "Running "+run.summary)
	defer progress.End()
	return run.request.Client.Follow(ctx, batch, job, func(status string, done int) {
		if done > 0 && len(batch.Steps) > 0 {
			status += fmt.Sprintf(", step %d of %d", done, len(batch.Steps))
		}
		progress.Report(status)
	})
}

// Execute plans a file, asks if it writes, and sends it.
func (r *Runner) Execute(ctx context.Context, request *session.Request, file *runbook.File, o RunOptions) (*runbook.Outcome, error) {
	run, err := r.PlanRun(ctx, request, file, o)
	if err != nil {
		return nil, err
	}
	// A question shows the warnings. Without one they are told, before anything is sent.
	if warnings := run.Plan.Warnings; len(warnings) > 0 && (!run.Writes() || request.Confirmed) {
		request.UI.Tell(runbook.Summarize(warnings))
	}
	if run.Writes() {
		if ctx, err = request.Approve(ctx, run.Change()); err != nil {
			return nil, err
		}
	}
	return run.Send(ctx)
}
