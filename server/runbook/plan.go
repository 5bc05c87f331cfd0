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
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/jsonc"
)

const paramsInQuestion = 1000

// A Plan is steps that have passed the checks. The batch that it sends is cut
// from the text that was checked, so the two cannot differ.
type Plan struct {
	// Project is the project that the text names, or 0.
	Project mcpclient.ProjectID
	// Writes names each action, and each member that is not understood, that may change something.
	Writes []string

	// Warnings are the problems that do not stop a run, but that its user should hear of.
	Warnings []string
	// PathChecked is set by a caller that knows an action's path to lead into no secret.
	PathChecked bool

	file    *File
	catalog *catalog.Catalog
	steps   []*step
	partial bool // not every step was asked for
}

// Plan checks the runbook for a run of all its steps, or of the one named only.
// It refuses exactly what [File.Diagnostics] calls an error.
func (f *File) Plan(env Env, only string) (*Plan, error) {
	problems := f.check(env)
	if i := slices.IndexFunc(problems, func(p *problem) bool { return p.fatal }); i >= 0 {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s", f.describe(problems[i]))
	}
	plan, err := f.choose(env, only)
	if err != nil {
		return nil, err
	}
	var reasons []string
	var needsRows error
	for _, p := range problems {
		switch {
		case !slices.Contains(plan.steps, f.stepAt(p.Start)) || p.code == "secret" || p.code == "project":
		case p.code == "rows":
			needsRows = mcpclient.Errorf(mcpclient.Invalid, "%s", p.message)
		case p.severity == protocol.DiagnosticSeverityError && !env.Unchecked:
			reasons = append(reasons, f.describe(p))
		default:
			plan.Warnings = append(plan.Warnings, f.describe(p))
		}
	}
	if len(reasons) > 0 {
		return nil, &SchemaError{mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent. %s", Summarize(reasons))}
	} else if needsRows != nil {
		return nil, needsRows
	}
	return plan, nil
}

// A SchemaError refuses a run on the catalog's word alone, which [Env.Unchecked] overrules.
type SchemaError struct{ reason *mcpclient.Error }

func (e *SchemaError) Error() string { return e.reason.Error() }
func (e *SchemaError) Unwrap() error { return e.reason }

// Summarize joins the first few of some problems, and counts the rest.
func Summarize(problems []string) string {
	const shown = 4
	if more := len(problems) - shown; more > 0 {
		return strings.Join(problems[:shown], " ") + " And " + resource.Count(more, "more problem") + "."
	}
	return strings.Join(problems, " ")
}

func (f *File) describe(p *problem) string {
	if f.single {
		return p.message
	}
	at := f.mapper.Position(p.Start)
	return fmt.Sprintf("Line %d, column %d: %s", at.Line+1, at.Character+1, p.message)
}

// ParseAction returns one action as a runbook of one step, so that it passes the
// same checks. params is a JSON object as people type it, or blank.
func ParseAction(action, params string) (*File, error) {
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
	f := Parse(fmt.Sprintf(`{"steps":[{"action":%s,"params":%s}]}`, quote(strings.TrimSpace(action)), strict))
	f.single = true
	return f, nil
}

// ActionParams returns the params of a file from [ParseAction], as strict JSON.
func (f *File) ActionParams() jsontext.Value { return f.raw(f.steps[0].params) }

// NeedsCatalog reports whether the service's catalog could change the verdict on
// the runbook. It cannot for reads that the built-in catalog knows all about.
func (f *File) NeedsCatalog() bool {
	builtin := catalog.Builtin()
	if slices.ContainsFunc(f.Actions(), func(name string) bool {
		return builtin.Lookup(name) == nil || !builtin.IsRead(name) || builtin.Resolve(name) != name
	}) {
		return true
	}
	c := &checker{File: f, Env: Env{Catalog: builtin}}
	for _, s := range f.checkedSteps() {
		if s.action.Str() != "" {
			c.checkParams(s)
		}
	}
	return len(c.problems) > 0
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

// Len returns the number of steps.
func (p *Plan) Len() int { return len(p.steps) }

// NeedsProject reports whether the plan cannot run without a project.
func (p *Plan) NeedsProject() bool {
	return len(p.steps) == 0 || slices.ContainsFunc(p.steps, func(s *step) bool {
		return p.catalog.NeedsProject(s.action.Str()) || strings.Contains(p.file.text[s.Start:s.End], projectToken)
	})
}

// Summary says what would run, as the object of the verb "run".
func (p *Plan) Summary() string {
	switch {
	case p.file.single:
		return show(p.catalog.Resolve(p.steps[0].action.Str()))
	case !p.partial:
		return "all"
	}
	summary := fmt.Sprintf("step %q", show(p.steps[len(p.steps)-1].name()))
	if inputs := len(p.steps) - 1; inputs > 0 {
		summary += " and the " + resource.Count(inputs, "read") + " it needs"
	}
	return summary
}

// Detail says what else a person should know before agreeing to a plan that writes.
func (p *Plan) Detail() string {
	detail := "It may write, with " + p.writeList() + "."
	if s := p.steps; p.file.single {
		detail = "It " + p.catalog.Risk(s[0].action.Text) + ". Params: " + Preview(p.shownParams(), paramsInQuestion) + "."
	}
	return strings.TrimSpace(detail + " " + Summarize(p.Warnings))
}

// shownParams hides a value that its path may show to be a secret, as env.db.value may.
func (p *Plan) shownParams() jsontext.Value {
	path, value := p.steps[0].params.Get("path").Str(), p.steps[0].params.Get("value")
	if p.PathChecked || value == nil {
		return p.file.ActionParams()
	}
	hidden := redact.At(strings.Split(path, "."), p.file.raw(value))
	return jsontext.Value(p.file.object(p.steps[0].params, override{"value", string(hidden)}))
}

// Preview writes JSON for a question, without its secrets, and says how much of it is not shown.
func Preview(value jsontext.Value, limit int) string {
	shown := redact.JSON(value)
	_ = shown.Compact() // what redact.JSON returns is valid
	text := []rune(mcpclient.Line(string(shown), len(shown)))
	if len(text) <= limit {
		return string(text)
	}
	return fmt.Sprintf("%s… (%s)", string(text[:limit]), resource.Count(len(text)-limit, "more character"))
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
