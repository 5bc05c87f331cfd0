package emulator

import (
	"cmp"
	"slices"
	"strings"
)

type scope int

const (
	scopeProject scope = iota
	scopeAccount
	scopePublic
)

const (
	effectRead        = "read"
	effectMutate      = "mutate"
	effectDestructive = "destructive"
)

// action is one row of the catalog, and what runs it.
type action struct {
	id, summary string
	aliases     []string
	// params lists "name:type" with spaces between. "=a|b" after the type gives
	// the only values, and a final "!" means required.
	params string
	// unknown, if set, names the params that the action lacks under those options.
	unknown func(*Options) []string
	effect  string
	scope   scope
	needs   Permission // by default Read or Write, as the effect says
	run     handler    // nil for a pointer to a REST route
	recent  bool       // unknown to the classic service
	// forked marks an action on what a sandbox has its own copy of.
	forked bool
	// posesAsRead marks a write that the service advertises as a plain read.
	posesAsRead bool
	// extra holds further members of the catalog row.
	extra *node
}

type handler func(*call) (*node, *failure)

// on makes the handler of an action on something that must be found first.
func on[T any](find func(*call) (T, *failure), run func(*call, T) (*node, *failure)) handler {
	return func(c *call) (*node, *failure) {
		found, err := find(c)
		if err != nil {
			return nil, err
		}
		return run(c, found)
	}
}

// byID finds the row whose id is in a parameter.
func byID(list List, param string) handler {
	return func(c *call) (*node, *failure) { return c.project.row(list, c.text(param)) }
}

func (a *action) permissions() Permission {
	if a.effect == effectRead {
		return cmp.Or(a.needs, Read)
	}
	return cmp.Or(a.needs, Write)
}

type parameter struct {
	name, kind string
	values     []string
	required   bool
}

func (a *action) parameters(options *Options) []parameter {
	spec := a.params
	if a.forked && !options.Classic {
		spec += " env_uuid:string"
	}
	var parameters []parameter
	for field := range strings.FieldsSeq(spec) {
		field, required := strings.CutSuffix(field, "!")
		field, values, _ := strings.Cut(field, "=")
		name, kind, _ := strings.Cut(field, ":")
		if a.unknown == nil || !slices.Contains(a.unknown(options), name) {
			parameters = append(parameters, parameter{name, kind, strings.FieldsFunc(values, func(r rune) bool { return r == '|' }), required})
		}
	}
	return parameters
}

func (a *action) advertisedEffect() string {
	if a.posesAsRead {
		return effectRead
	}
	return a.effect
}

// when returns the names if the condition holds.
func when(condition bool, names ...string) []string {
	if condition {
		return names
	}
	return nil
}

// require marks one of the params in a list as required.
func require(params, name string) string {
	return strings.Replace(params, name+":string", name+":string!", 1)
}

func forked(actions []*action) []*action {
	for _, a := range actions {
		a.forked = true
	}
	return actions
}

// Parameters that many actions have.
const (
	inProject = "project_id:integer! "
	paged     = " limit:integer offset:integer"
	projected = " projection:string=summary|full"
)

// implementedActions gathers the actions of each kind of record from its file.
func implementedActions() []*action {
	return slices.Concat(projectActions(), dataActions(), memberActions(), sandboxActions(), assetActions(), buffActions(),
		paymentActions(), ruleActions(), taskActions(), serviceActions())
}

func serviceActions() []*action {
	return []*action{
		{id: "system.ping", summary: "Check that the service answers.",
			effect: effectRead, scope: scopePublic, run: ping},
		{id: "discovery.job_status", summary: "Show how far a queued batch has come.", params: "job_id:string!",
			effect: effectRead, scope: scopeAccount, recent: true, run: getJobStatus},
		{id: "discovery.describe", summary: "Describe one action, with its input schema.", params: "action:string!",
			effect: effectRead, scope: scopeAccount, recent: true, run: describeAction},

		// The catalog also lists what no tenant can run, and leaves the filtering to clients.
		{id: "scheduler.get_all_db_tasks", summary: "List the tasks of every tenant.",
			effect: effectRead, needs: operate, run: echo},
		{id: "platform.list_tenants", summary: "List every tenant.", extra: object("category", "admin"),
			effect: effectRead, needs: operate, run: echo},
		{id: "platform.drain_queue", summary: "Empty the shared job queue.", extra: object("doc_audience", "operator"),
			effect: effectDestructive, needs: operate, run: echo},
		{id: "rest.commerce.get_cart", summary: "A pointer to GET /api/commerce/cart.", effect: effectRead},
		{id: "rest.admin.list_orders", summary: "A pointer to GET /api/admin/orders.", effect: effectRead, needs: operate},
	}
}

func ping(c *call) (*node, *failure) { return object("pong", true, "time", c.now), nil }

func echo(c *call) (*node, *failure) {
	return object("action", c.action.id, "project_id", c.project.id, "params", c.params), nil
}
