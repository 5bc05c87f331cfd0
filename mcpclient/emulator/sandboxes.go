package emulator

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

// sandbox is a copy of a project's data, rules and assets.
type sandbox struct {
	id, name string
	created  time.Time
	state    *projectState
	base     *node // production's contents at the fork
}

func sandboxActions() []*action {
	const env = inProject + "env_uuid:string! "
	actions := []*action{
		{id: "generation.settings.get", summary: "Show whether writes are diverted into a sandbox.",
			params: inProject, effect: effectRead, run: getGenerationSettings},
		{id: "generation.status", summary: "Show the sandbox that holds diverted writes.",
			params: inProject, effect: effectRead, run: getGenerationStatus},
		{id: "generation.list", summary: "List a project's sandboxes.",
			params: inProject, effect: effectRead, run: listSandboxes},
		{id: "generation.fork", summary: "Copy production into a new sandbox.",
			params: inProject + "source_project_id:integer env_name:string env_type:string", effect: effectMutate, run: forkSandbox},
		{id: "generation.diff_vs_prod", summary: "Show how a sandbox differs from production.",
			params: env, effect: effectRead, run: on(findSandbox, diffAgainstProduction)},
		{id: "generation.diff", summary: "Show how two sandboxes differ.",
			params: inProject + "env_uuid_a:string! env_uuid_b:string!", effect: effectRead, run: diffSandboxes},
		{id: "generation.gates", summary: "Run the checks that a sandbox must pass before it is promoted.",
			params: env, effect: effectRead, run: on(findSandbox, runGates)},
		{id: "generation.promote", summary: "Make a sandbox's contents those of production.",
			params: env + "strategy:string=immediate|canary|blue_green require_gates_passed:boolean", effect: effectMutate, run: on(findSandbox, promoteSandbox)},
	}
	for _, a := range actions {
		a.recent = true
	}
	return actions
}

// contents is what a sandbox has its own copy of, laid out as the service stores it.
func (p *projectState) contents() *node {
	keyed := func(list List) *node {
		members := make([]child, len(p.lists[list]))
		for i, row := range p.lists[list] {
			members[i] = child{row.get("id").text(), row.get("id").String(), row}
		}
		return container('{', members)
	}
	return p.data.with("logic", keyed(Rules), "assets", object("items", keyed(Assets)))
}

func (p *projectState) fork(name string, now time.Time) *sandbox {
	state := *p
	state.lists = maps.Clone(p.lists)
	state.take(p)
	return &sandbox{
		id: fmt.Sprintf("0b7d5c3e-91a4-4f62-8d0e-5a1c9e47f2%02x", p.forks), name: name, created: now, state: &state, base: p.contents(),
	}
}

func (p *projectState) take(from *projectState) {
	p.data, p.lists[Rules], p.lists[Assets] = from.data, slices.Clone(from.lists[Rules]), slices.Clone(from.lists[Assets])
}

func (p *projectState) open(s *sandbox) {
	p.sandboxes = append(p.sandboxes, s)
	p.forks++
}

// activeSandbox is the newest open one, or nil.
func (p *projectState) activeSandbox() *sandbox {
	if len(p.sandboxes) == 0 {
		return nil
	}
	return p.sandboxes[len(p.sandboxes)-1]
}

func (p *projectState) sandbox(id string) (*sandbox, *failure) {
	for _, s := range p.sandboxes {
		if s.id == id {
			return s, nil
		}
	}
	return nil, fail(http.StatusConflict, "generation_preferred_env_blocked", "Project %d has no open sandbox %q.", p.id, id)
}

func findSandbox(c *call) (*sandbox, *failure) { return c.project.sandbox(c.text("env_uuid")) }

func (o *Options) directProdRoles() []string {
	if o.DirectProdRoles == nil {
		return []string{"owner"}
	}
	return o.DirectProdRoles
}

// runInEnvironment runs the action in production, or in the sandbox that the call names or is diverted to.
func (c *call) runInEnvironment() (*node, *failure) {
	if !c.action.forked || c.options.Classic {
		return c.action.run(c)
	}
	production, named := c.project, c.text("env_uuid")
	if c.batch != nil {
		named = cmp.Or(named, c.batch.context.get("generation_env_uuid").text())
	}
	var target *sandbox
	var err *failure
	switch {
	case named != "":
		if target, err = production.sandbox(named); err != nil {
			return nil, err
		}
	case c.action.effect == effectRead, !c.options.AutoGeneration, slices.Contains(c.options.directProdRoles(), "owner"):
		return c.action.run(c)
	default:
		if target = production.activeSandbox(); target == nil {
			target = production.fork("auto", c.now)
		}
	}
	c.project = target.state
	payload, err := c.action.run(c)
	if err != nil || c.unchanged {
		return payload, err
	}
	if !slices.Contains(production.sandboxes, target) {
		production.open(target)
	}
	if c.action.effect == effectRead || c.options.SilentDiversion {
		return payload, nil
	}
	return payload.with("env_uuid", target.id), nil
}

func getGenerationSettings(c *call) (*node, *failure) {
	settings := object("auto_generation_mode", c.options.AutoGeneration, "direct_prod_roles", c.options.directProdRoles(), "auto_promote_on_all_pass", false)
	return object("project_id", c.project.id, "settings", settings), nil
}

func getGenerationStatus(c *call) (*node, *failure) {
	status, err := getGenerationSettings(c)
	status = status.with("auto_generation_mode", c.options.AutoGeneration, "active_env_uuid", nil, "pending_count", len(c.project.sandboxes))
	if active := c.project.activeSandbox(); active != nil {
		status = status.with("active_env_uuid", active.id)
	}
	return status, err
}

func (s *sandbox) row() *node {
	return object("env_uuid", s.id, "env_name", s.name, "env_type", "sandbox", "status", "draft", "created_at", s.created)
}

func listSandboxes(c *call) (*node, *failure) {
	var rows []*node
	for _, s := range c.project.sandboxes {
		rows = append(rows, s.row())
	}
	return object("project_id", c.project.id, "environments", rows, "count", len(rows)), nil
}

func forkSandbox(c *call) (*node, *failure) {
	if c.project.anonymous {
		return nil, fail(http.StatusForbidden, "sandbox_not_available", "The free plan has no sandboxes.")
	}
	s := c.project.fork(cmp.Or(c.text("env_name"), "sandbox"), c.now)
	c.project.open(s)
	return s.row(), nil
}

// difference lists what is added, removed and modified, by dotted path.
type difference struct{ added, removed, modified []child }

func diff(before, after *node) *node {
	var d difference
	d.walk("", before, after)
	return object("added", container('{', d.added), "removed", container('{', d.removed), "modified", container('{', d.modified))
}

func (d *difference) walk(path string, before, after *node) {
	switch {
	case before == after:
	case before == nil:
		d.added = append(d.added, child{path, quote(path), after})
	case after == nil:
		d.removed = append(d.removed, child{path, quote(path), before})
	case before.is('{') && after.is('{'):
		if path != "" {
			path += "."
		}
		was, is := before.byName(), after.byName()
		for _, member := range before.merge(after).members() {
			d.walk(path+member.name, was[member.name], is[member.name])
		}
	case !same(before, after):
		d.modified = append(d.modified, child{path, quote(path), object("old", before, "new", after)})
	}
}

func diffAgainstProduction(c *call, s *sandbox) (*node, *failure) {
	return object("env_uuid", s.id).merge(diff(c.project.contents(), s.state.contents())), nil
}

func diffSandboxes(c *call) (*node, *failure) {
	a, noA := c.project.sandbox(c.text("env_uuid_a"))
	b, noB := c.project.sandbox(c.text("env_uuid_b"))
	if err := cmp.Or(noA, noB); err != nil {
		return nil, err
	}
	return diff(a.state.contents(), b.state.contents()), nil
}

// runGates has one check: a promotion must not take back what production has gained since the fork.
func runGates(c *call, s *sandbox) (*node, *failure) {
	passed := same(s.base, c.project.contents())
	gate := object("name", "production_unchanged", "passed", passed)
	if !passed {
		gate = gate.with("message", "Production has changed since the sandbox was made.")
	}
	return object("env_uuid", s.id, "all_passed", passed, "gates", []*node{gate}), nil
}

func promoteSandbox(c *call, s *sandbox) (*node, *failure) {
	p := c.project
	if c.params.get("require_gates_passed").is('t') && !same(s.base, p.contents()) {
		return nil, fail(http.StatusConflict, "gates_not_passed", "The sandbox has not passed its gates.")
	}
	p.take(s.state)
	p.sandboxes = slices.DeleteFunc(p.sandboxes, func(other *sandbox) bool { return other == s })
	return s.row().with("status", "promoted"), nil
}

// SandboxData is [Server.Data] for the newest open sandbox, and "" if there is none.
func (s *Server) SandboxData(project int64, path string) (text string) {
	s.withProject(project, func(p *projectState) {
		if active := p.activeSandbox(); active != nil {
			text = active.state.data.get(splitPath(path)...).source()
		}
	})
	return text
}
