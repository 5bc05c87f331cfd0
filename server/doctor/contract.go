package doctor

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// An assumption is something that the program relies on, and that a read or a
// dry run can test. docs/service.md explains each under its name.
type assumption struct {
	name  string
	needs need
	check func(*probe, context.Context) Check
}

// A need is a set of things without which a check is skipped.
type need int

const (
	aProject need = 1 << iota
	batches
	pathReads
	dryRuns
	workingOps
)

// assumptions are in an order in which each check follows those that show what it needs.
func assumptions() []assumption {
	all := []assumption{
		{"batch", 0, (*probe).batch},
		{"batch-size", batches, (*probe).batchSize},
		{"failed-step", aProject | batches, (*probe).failedStep},
		{"credential-required", 0, (*probe).credentialRequired},
		{"project-ids", 0, (*probe).projectIDs},
		{"project-context", aProject, (*probe).projectContext},
		{"paging", aProject, (*probe).paging},
		{"data-read", aProject, (*probe).dataRead},
		{"data-pages", aProject | pathReads, (*probe).dataPages},
		{"data-missing", aProject | pathReads, (*probe).dataMissing},
		{"dry-run", aProject | dryRuns, (*probe).dryRunWritesNothing},
		{"digests", aProject | dryRuns, (*probe).digests},
		{"stale-digest", aProject | dryRuns, (*probe).staleDigest},
		{"values", aProject | dryRuns, (*probe).values},
		{"ops", aProject | dryRuns, (*probe).ops},
		{"paths", aProject | dryRuns | workingOps, (*probe).paths},
		{"sandbox", aProject, (*probe).sandbox},
		{"catalog", 0, (*probe).catalog},
	}
	for _, section := range resource.Branches() {
		if section.Query(1).Action != "" && !section.Optional {
			all = append(all, assumption{"section/" + section.Name, aProject, func(p *probe, ctx context.Context) Check { return p.section(ctx, section) }})
		}
	}
	return all
}

// CheckAssumptions adds what reads, dry runs and the service's schemas tell about the program's assumptions.
func (r *Report) CheckAssumptions(ctx context.Context, request *session.Request) {
	if r.Err() != nil {
		r.Assumptions = []Check{skipped("Mend what failed above first.").named("all")}
		return
	}
	p := &probe{options: request.ClientOptions()}
	p.project, _ = someProject(ctx, request) // the project check has told why there is none
	p.recorder.inner, p.options.Transport = p.options.Transport, &p.recorder
	var err error
	if p.client, err = mcpclient.New(p.options); err != nil {
		r.Assumptions = []Check{failed(err, "").named("all")}
		return
	}
	defer p.client.Close()
	p.actions = fetchSchemas(ctx, request.Catalog)
	p.lacks = map[need]string{workingOps: "Only a dry run of ops shows where a path leads."}
	if p.project == 0 {
		p.lacks[aProject] = "There is no project to ask about."
	}
	if request.Client.UsesToolsRoute() {
		p.lacks[batches] = noBatches
	}
	if request.Client.APIVersion() == mcpclient.Classic {
		p.lacks[dryRuns] = "The service is classic, and has no dry runs."
	} else if request.Session.CheckWritable() != nil {
		p.lacks[dryRuns] = "Writes are turned off, so no dry run is sent."
	}
	for _, a := range assumptions() {
		r.Assumptions = append(r.Assumptions, p.try(ctx, a).named(a.name))
	}
	r.Assumptions = append(r.Assumptions, compareSchemas(p.actions, mcpclient.Declared())...)
}

// A probe's client has no approval to write, so the session would refuse one.
type probe struct {
	options  mcpclient.Options
	client   *mcpclient.Client
	recorder recorder
	project  mcpclient.ProjectID
	actions  *catalog.Catalog
	lacks    map[need]string // the reason for each single need that is not met
}

func (p *probe) try(ctx context.Context, a assumption) Check {
	if ctx.Err() != nil {
		return skipped("Interrupted.")
	}
	for _, lack := range slices.Sorted(maps.Keys(p.lacks)) {
		if a.needs&lack != 0 {
			return skipped(p.lacks[lack])
		}
	}
	return a.check(p, ctx)
}

// recorder keeps the first reply of a call, since the client hides the very
// differences that the report is about.
type recorder struct {
	inner http.RoundTripper

	mu    sync.Mutex
	first *bytes.Buffer
}

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.inner.RoundTrip(request)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && r.first == nil && response.StatusCode/100 == 2 {
		r.first = &bytes.Buffer{}
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, r.first), response.Body}
	}
	return response, err
}

// run sends steps as one batch, and returns the raw steps of the first reply too.
func (p *probe) run(ctx context.Context, steps ...mcpclient.Step) ([]mcpclient.Result, []gjson.Result, error) {
	p.recorder.first = nil
	results, err := p.client.Run(ctx, mcpclient.Batch{Project: p.project, Steps: steps, KeepGoing: true})
	if p.recorder.first == nil {
		return results, nil, err
	}
	reply := mcpclient.Record{JSON: p.recorder.first.String()}
	return results, reply.Field("steps", "results", "data.steps", "data.results").Array(), err
}

func (p *probe) read(ctx context.Context, query mcpclient.Query) (jsontext.Value, error) {
	answer := p.client.Read(ctx, query)[0]
	return answer.Value, answer.Err
}

var listProjects = mcpclient.Step{Action: mcpclient.ActionListProjects, Params: mcpclient.Params{"limit": 1}}

const noBatches = "The service has only the /tools route, which takes one action a request."

func (p *probe) batch(ctx context.Context) Check {
	results, raw, err := p.run(ctx, listProjects, mcpclient.Step{Action: mcpclient.ActionGetProfile})
	switch {
	case err != nil:
		return unanswered(err)
	case results[0].Err != nil:
		return unanswered(results[0].Err)
	case p.client.UsesToolsRoute():
		return warning(noBatches, "Everything but runbooks works, more slowly.")
	case len(raw) != 2:
		return broken("Two steps got %d answers.", len(raw))
	}
	homes := []string{"capability_result.data", "result.data", "result", "data"}
	home := homes[max(0, slices.IndexFunc(homes, func(path string) bool { return raw[0].Get(path).IsObject() }))]
	return ok("Two steps run in one request, with the payload in %s.", home)
}

func (p *probe) batchSize(ctx context.Context) Check {
	results, raw, err := p.run(ctx, slices.Repeat([]mcpclient.Step{{Action: "system.ping"}}, mcpclient.MaxSteps)...)
	switch {
	case err != nil:
		return unanswered(err)
	case len(raw) == 0 && results[0].Err != nil:
		return unanswered(results[0].Err)
	case len(raw) != mcpclient.MaxSteps:
		return broken("%d steps got %d answers.", mcpclient.MaxSteps, len(raw))
	case raw[0].Get("status").Str != raw[len(raw)-1].Get("status").Str:
		return broken("Of %d steps that are the same, the last did not end as the first did.", len(raw))
	}
	return ok("%d steps are accepted.", len(raw))
}

func (p *probe) failedStep(ctx context.Context) Check {
	results, raw, err := p.run(ctx, mcpclient.Step{Action: resource.Assets.Get, Params: mcpclient.Params{"asset_id": absentName}}, listProjects)
	switch {
	case err != nil:
		return unanswered(err)
	case results[0].Err == nil:
		return broken("Reading an asset that does not exist was not seen to fail.")
	case len(raw) != 2 || raw[1].Get("status").Str == "skipped":
		return warning("A failed step stops the others, despite stopOnError: false.", "They are sent again one by one, which is slower.")
	}
	return ok("A failed step (%s) lets the next one run.", classify(results[0].Err))
}

func (p *probe) credentialRequired(ctx context.Context) Check {
	options := p.options
	options.Credential, options.Renew = nil, nil
	stranger, err := mcpclient.New(options)
	if err != nil {
		return unanswered(err)
	}
	defer stranger.Close()
	switch _, err = stranger.Profile(ctx); mcpclient.KindOf(err) {
	case mcpclient.Unauthorized:
		return ok("A call with no credential is turned down (%s).", classify(err))
	case "", mcpclient.Forbidden:
		return warning("A call with no credential is not reported as unauthorized.", "A mistyped key may be stored as if it worked.")
	default:
		return unanswered(err)
	}
}

// page reads one page of a list into its pager.
func (p *probe) page(ctx context.Context, pager *mcpclient.Pager, query mcpclient.Query) error {
	payload, err := p.read(ctx, query)
	if err != nil {
		return err
	}
	return pager.Add(payload)
}

func (p *probe) projectIDs(ctx context.Context) Check {
	pager := mcpclient.Projects.Pager(0)
	err := p.page(ctx, pager, pager.Next())
	others := slices.DeleteFunc(slices.Clone(pager.Rows), func(row mcpclient.Record) bool {
		_, err := mcpclient.ParseProjectID(row.ID)
		return err == nil
	})
	switch {
	case err != nil:
		return unanswered(err)
	case len(pager.Rows) == 0:
		return skipped("The list of projects is empty.")
	case len(others) == len(pager.Rows):
		return broken("No listed project has a whole number for its id.")
	case len(others) > 0:
		return warning("Some listed projects have no whole number for an id.", "They are taken for placeholders, and left out of the tree.")
	}
	return ok("Every listed project has a whole number for its id.")
}

func (p *probe) projectContext(ctx context.Context) Check {
	project, err := p.client.Project(ctx, p.project)
	switch {
	case err != nil:
		return unanswered(err)
	case project.ID != p.project.String():
		return broken("Asked for one project, the service answered with another, or with no id.")
	case project.Field("protected").Exists():
		return ok("The project asked for is the one returned. Its record holds a protected section, which is redacted.")
	}
	return ok("The project asked for is the one returned.")
}

func (p *probe) section(ctx context.Context, section *resource.Kind) Check {
	if section.List == nil {
		payload, err := p.read(ctx, section.Query(p.project))
		if err != nil {
			return unanswered(err)
		}
		if record, err := section.Shape.Parse(payload); err != nil || section.Describe(record).Description == "" {
			return broken("%s gives none of the figures that the tree shows.", section.Get)
		}
		return ok("%s gives figures.", section.Get)
	}
	pager := section.List.Pager(p.project)
	switch err := p.page(ctx, pager, pager.Next()); {
	case err != nil:
		return unanswered(err)
	case slices.ContainsFunc(pager.Rows, func(row mcpclient.Record) bool { return row.ID == "" }):
		return broken("%s gives rows whose id is not found.", section.List.Action)
	case len(pager.Rows) == 0:
		return ok("%s gives a list, which is empty here.", section.List.Action)
	}
	return ok("%s gives rows with ids.", section.List.Action)
}

func (p *probe) paging(ctx context.Context) Check {
	var pages [2]*mcpclient.Pager
	for offset := range pages {
		pages[offset] = resource.Users.List.Pager(p.project)
		query := mcpclient.NewQuery(p.project, resource.Users.List.Action, mcpclient.Params{"limit": 1, "offset": offset})
		if err := p.page(ctx, pages[offset], query); err != nil {
			return unanswered(err)
		}
	}
	first, second := pages[0].Rows, pages[1].Rows
	switch {
	case len(first) > 1 && len(second) > 0 && first[0].ID == second[0].ID:
		return ok("limit and offset are ignored, so a list of users is what one reply holds.")
	case len(first) > 1:
		return ok("limit is ignored, and offset is obeyed.")
	case len(first) == 0 || len(second) == 0:
		return skipped("The project has too few users to tell.")
	case first[0].ID == second[0].ID:
		return warning("limit is obeyed, but offset is ignored.", "Long lists are read with a growing limit, and say so if they are cut short.")
	case pages[0].Total > 1:
		return ok("limit and offset are obeyed, and the total is given.")
	}
	return ok("limit and offset are obeyed, and no total is given.")
}
