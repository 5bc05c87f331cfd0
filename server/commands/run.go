package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
)

// A run goes on without the catalog after this long. What is not built in then counts as a write.
const catalogTimeout = 10 * time.Second

// CatalogFor returns a catalog by which to judge these actions. It asks the
// service only if one of them is not built in.
func CatalogFor(ctx context.Context, r *session.Request, names ...string) *catalog.Catalog {
	if !slices.ContainsFunc(names, func(name string) bool {
		action := catalog.Builtin().Lookup(name)
		return !mcpclient.IsKnownRead(name) && (action == nil || action.ID != name)
	}) {
		return r.Catalog.Current()
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	return r.Catalog.Fresh(ctx)
}

// RunbookEnv returns what a request reads a runbook against. explicit is the
// project that its arguments name, or 0.
func RunbookEnv(r *session.Request, known *catalog.Catalog, explicit mcpclient.ProjectID) runbook.Env {
	if r.IsCLI {
		// A script has no selection to change, so the flag or the environment is its word.
		explicit = cmp.Or(explicit, r.ConfiguredProject())
	}
	return runbook.Env{
		Catalog: known, Project: explicit, Explicit: explicit != 0,
		Label: func(id mcpclient.ProjectID) string { return r.Tree.KnownProject(id).String() },
	}
}

// RunAction runs any one action under the guards, and returns its payload as
// the service wrote it, secrets and all. params is JSON text, or blank.
func RunAction(ctx context.Context, r *session.Request, explicit mcpclient.ProjectID, action, params string) (jsontext.Value, error) {
	outcome, err := runOne(ctx, r, explicit, action, params)
	if err != nil {
		return nil, err
	}
	return outcome.JSON()
}

func runOne(ctx context.Context, r *session.Request, explicit mcpclient.ProjectID, action, params string) (*runbook.Outcome, error) {
	env := RunbookEnv(r, CatalogFor(ctx, r, strings.TrimSpace(action)), explicit)
	plan, err := runbook.PlanAction(env, action, params)
	if err != nil {
		return nil, err
	}
	outcome, err := execute(ctx, r, env, plan, "Run "+plan.Summary())
	if err != nil {
		return nil, err
	}
	return outcome, outcome.Err()
}

// RunRunbook runs a runbook, or only one of its steps, under the guards. name is
// what a question calls it. A step's failure is in the outcome, not the error.
func RunRunbook(ctx context.Context, r *session.Request, explicit mcpclient.ProjectID, name string, file *runbook.File, step string) (*runbook.Outcome, error) {
	env := RunbookEnv(r, CatalogFor(ctx, r, file.Actions()...), explicit)
	plan, err := file.Plan(env, step)
	if err != nil {
		return nil, err
	}
	return execute(ctx, r, env, plan, "Run "+plan.Summary()+" of "+mcpclient.Line(name, 80))
}

// execute settles the project, asks before any write, and sends the plan.
func execute(ctx context.Context, r *session.Request, env runbook.Env, plan *runbook.Plan, summary string) (*runbook.Outcome, error) {
	writes := len(plan.Writes) > 0
	var err error
	if writes {
		if err := r.Session.CheckWritable(); err != nil {
			return nil, err
		}
	}
	project := cmp.Or(plan.Project, env.Project)
	if plan.NeedsProject() {
		if project, err = r.Project(ctx, project, session.Access(writes)); err != nil {
			return nil, err
		}
	}
	if writes {
		change := session.Change{Project: project, Summary: summary, Detail: plan.Detail(), Verb: "Run", Ask: true}
		if ctx, err = r.Approve(ctx, change); err != nil {
			return nil, err
		}
	}
	results, err := r.Client.Run(ctx, plan.Batch(project))
	if err != nil {
		return nil, err
	}
	return plan.Outcome(project, results), nil
}
