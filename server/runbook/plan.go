package runbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/treeview"
)

// A Plan is steps that have passed the checks. The batch that it sends is cut
// from the text that was checked, so the two cannot differ.
type Plan struct {
	// Project is the project that the text names, or 0.
	Project mcpclient.ProjectID
	// Writes names each action, and each member that is not understood, that may change something.
	Writes []string

	// warnings are the errors that the catalog finds. They do not stop a run.
	warnings []string
	file     *File
	catalog  *catalog.Catalog
	steps    []*step
	partial  bool // not every step was asked for
	single   bool // an action given by itself, with no file
}

// Plan checks the runbook for a run of all its steps, or of the one named only.
func (f *File) Plan(env Env, only string) (*Plan, error) {
	return f.plan(env, only, func(p *problem) string {
		at := f.mapper.Position(p.Start)
		return fmt.Sprintf("Line %d, column %d: %s", at.Line+1, at.Character+1, p.message)
	})
}

// PlanAction puts one action through the checks of a runbook. params is a JSON
// object as people type it, or blank.
func PlanAction(env Env, action, params string) (*Plan, error) {
	strict := jsontext.Value("{}")
	if strings.TrimSpace(params) != "" {
		var err error
		if strict, err = jsonc.Parse(params); err != nil {
			return nil, mcpclient.Errorf(mcpclient.Invalid, "The params are not valid JSON: %w.", err)
		}
	}
	if strict.Kind() != '{' {
		return nil, mcpclient.Errorf(mcpclient.Invalid, `The params must be a JSON object, such as {"limit": 10}.`)
	}
	f := Parse(fmt.Sprintf(`{"steps":[{"action":%s,"params":%s}]}`, jsonc.Quote(strings.TrimSpace(action)), strict))
	plan, err := f.plan(env, "", func(p *problem) string { return p.message })
	if err != nil {
		return nil, err
	}
	plan.single = true
	return plan, nil
}

func (f *File) plan(env Env, only string, word func(*problem) string) (*Plan, error) {
	problems := f.check(env)
	if i := slices.IndexFunc(problems, func(p *problem) bool { return p.fatal }); i >= 0 {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s", word(problems[i]))
	}
	plan, err := f.choose(env, only)
	if err != nil {
		return nil, err
	}
	for _, p := range problems {
		if p.severity == protocol.DiagnosticSeverityError && slices.Contains(plan.steps, f.stepAt(p.Start)) {
			plan.warnings = append(plan.warnings, word(p))
		}
	}
	return plan, nil
}

// choose picks the steps to run and finds the writes among them.
func (f *File) choose(env Env, only string) (*Plan, error) {
	plan := &Plan{file: f, catalog: env.Catalog, steps: f.checkedSteps(), partial: only != ""}
	plan.Project, _ = f.project()
	if plan.partial {
		var err error
		if plan.steps, err = f.stepWithInputs(env, only); err != nil {
			return nil, err
		}
	}
	unknownMembers := func(object *jsonc.Node, schema *catalog.Schema) {
		for _, m := range object.Fields() {
			if schema.Param(m.Key.Text) == nil || m.Key.Text == "execution_intent" && m.Value.Str() == "workflow" {
				plan.Writes = append(plan.Writes, fmt.Sprintf("%q", show(m.Key.Text)))
			}
		}
	}
	for _, s := range plan.steps {
		if !env.Catalog.IsRead(s.action.Str()) {
			plan.Writes = append(plan.Writes, show(env.Catalog.Resolve(s.action.Str())))
		}
		unknownMembers(s.Node, words().step)
	}
	unknownMembers(f.root.Get("context"), words().context)
	unknownMembers(f.root.Get("options"), words().options)
	return plan, nil
}

// stepWithInputs returns a step after the earlier ones that it refers to. The
// service keeps no results between batches, so those run again, and must be reads.
func (f *File) stepWithInputs(env Env, name string) ([]*step, error) {
	last := f.stepNamed(name)
	if last == nil {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "The runbook has no step %q.", show(name))
	}
	needed := map[*step]bool{last: true}
	var steps []*step
	for _, s := range slices.Backward(f.steps[:last.index+1]) {
		if !needed[s] {
			continue
		}
		if s != last && !env.Catalog.IsRead(s.action.Str()) {
			return nil, mcpclient.Errorf(mcpclient.Invalid, "Step %q needs step %q, whose %s may write and would run again. Use Run all, or put the value in place of the reference.",
				show(name), show(s.name()), show(s.action.Str()))
		}
		steps = append(steps, s)
		for _, r := range s.references {
			needed[f.stepWithID(r.target)] = true
		}
	}
	slices.Reverse(steps)
	return steps, nil
}

// NeedsProject reports whether the plan cannot run without a project.
func (p *Plan) NeedsProject() bool {
	return len(p.steps) == 0 || slices.ContainsFunc(p.steps, func(s *step) bool { return p.catalog.NeedsProject(s.action.Str()) })
}

// Summary says what would run, as the object of the verb "run".
func (p *Plan) Summary() string {
	switch {
	case p.single:
		return show(p.catalog.Resolve(p.steps[0].action.Str()))
	case !p.partial:
		return "all"
	}
	summary := fmt.Sprintf("step %q", show(p.steps[len(p.steps)-1].name()))
	if inputs := len(p.steps) - 1; inputs > 0 {
		summary += " and the " + treeview.Count(inputs, "read") + " it needs"
	}
	return summary
}

// Detail says what else a person should know before agreeing to a plan that writes.
func (p *Plan) Detail() string {
	detail := "It may write, with " + p.writeList() + "."
	if p.single {
		params := redact.JSON(p.singleParams())
		_ = params.Compact() // it has been parsed
		detail = "It " + p.catalog.Risk(p.steps[0].action.Text) + ". Params: " + mcpclient.Line(string(params), 300) + "."
	}
	if len(p.warnings) > 0 {
		detail += " It is likely to fail. " + p.warnings[0]
	}
	return detail
}

func (p *Plan) singleParams() jsontext.Value {
	return p.file.strict[p.steps[0].params.Start:p.steps[0].params.End]
}

// writeList names every write, with a count for one that is repeated.
func (p *Plan) writeList() string {
	counts := map[string]int{}
	var names []string
	for _, name := range p.Writes {
		if counts[name]++; counts[name] == 1 {
			names = append(names, name)
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, counts[name])
		}
	}
	return strings.Join(names, ", ")
}

// Batch returns what to send to run the plan in project. To the text it adds
// only what the service needs: the project, ids for steps that have none, and
// the intent without which a write is refused.
func (p *Plan) Batch(project mcpclient.ProjectID) mcpclient.Batch {
	f := p.file
	batch := mcpclient.Batch{Project: project, ReadOnly: len(p.Writes) == 0}
	if p.single {
		batch.Steps = []mcpclient.Step{{Action: p.steps[0].action.Text, Params: p.singleParams()}}
		return batch
	}
	steps := make([]string, len(p.steps))
	for i, s := range p.steps {
		id := s.id.Str()
		if id == "" {
			id = f.unusedID(fmt.Sprint("step", s.index+1))
		}
		batch.Steps = append(batch.Steps, mcpclient.Step{ID: id, Action: s.action.Text})
		var params []override
		if project != 0 && p.catalog.NeedsProject(s.action.Text) && s.params.Get("project_id") == nil && !isComputed(s.params) {
			params = append(params, override{"project_id", project.String()})
		}
		steps[i] = f.object(s.Node, override{"id", jsonc.Quote(id)}, override{"params", f.object(s.params, params...)})
	}
	var context, options []override
	if project != 0 {
		context = append(context, override{"project_id", project.String()})
	}
	given := f.root.Get("options")
	anchors := []string{"execution_intent", "goal", "focus_node_id", "plan_execute_mode", "routed_goal"}
	onlyKnownReads := batch.ReadOnly && !slices.ContainsFunc(batch.Steps, func(s mcpclient.Step) bool { return !mcpclient.IsKnownRead(s.Action) })
	if !onlyKnownReads && !slices.ContainsFunc(anchors, func(name string) bool { return given.Get(name) != nil }) {
		options = append(options, override{"execution_intent", `"direct"`})
	}
	if p.partial {
		// The key stands for the whole runbook, whose next run must not pass for a repeat.
		options = append(options, override{"idempotency_key", ""})
	}
	batch.Body = fmt.Appendf(nil, `{"steps":[%s],"context":%s,"options":%s}`,
		strings.Join(steps, ","), f.object(f.root.Get("context"), context...), f.object(given, options...))
	_ = batch.Body.Compact() // it was cut from valid JSON
	return batch
}

// An override sets a member to some JSON text, or with "" removes it.
type override struct{ name, value string }

// object returns the strict text of an object, which may be nil, with overrides.
func (f *File) object(n *jsonc.Node, overrides ...override) string {
	var members []string
	for _, o := range overrides {
		if o.value != "" && n.Get(o.name) == nil {
			members = append(members, jsonc.Quote(o.name)+":"+o.value)
		}
	}
	for _, m := range n.Fields() {
		value := string(f.strict[m.Value.Start:m.Value.End])
		if i := slices.IndexFunc(overrides, func(o override) bool { return o.name == m.Key.Text }); i >= 0 {
			value = overrides[i].value
		}
		if value != "" {
			members = append(members, jsonc.Quote(m.Key.Text)+":"+value)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
