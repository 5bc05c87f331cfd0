package runbook

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
)

// An editor draws no more than this usefully.
const maxDiagnostics = 200

type problem struct {
	jsonc.Span
	severity      protocol.DiagnosticSeverity
	code, message string
	// Every error stops a run. One that is not fatal rests on the catalog, which may
	// be wrong, so a person can overrule it.
	fatal    bool
	fixTitle string // "" if there is no fix
	fix      jsonc.Edit
}

func (p *problem) offer(title string, at jsonc.Span, text string) {
	p.fixTitle, p.fix = title, jsonc.Edit{Span: at, Text: text}
}

// suggest offers a string in place of the one at fault, unless it is "".
func (p *problem) suggest(nearest string) {
	if nearest != "" {
		p.message += fmt.Sprintf(" Did you mean %s?", show(nearest))
		p.offer("Change to "+show(nearest), p.Span, quote(nearest))
	}
}

type checker struct {
	*File
	Env
	problems []*problem
}

func (c *checker) warn(at jsonc.Span, code, format string, args ...any) *problem {
	p := &problem{Span: at, severity: protocol.DiagnosticSeverityWarning, code: code, message: fmt.Sprintf(format, args...)}
	c.problems = append(c.problems, p)
	return p
}

// stop reports an error that a person can overrule.
func (c *checker) stop(at jsonc.Span, code, format string, args ...any) *problem {
	p := c.warn(at, code, format, args...)
	p.severity = protocol.DiagnosticSeverityError
	return p
}

// refuse reports a fatal error.
func (c *checker) refuse(at jsonc.Span, code, format string, args ...any) *problem {
	p := c.stop(at, code, format, args...)
	p.fatal = true
	return p
}

// Diagnostics returns what is wrong with the runbook, in the order of the text.
func (f *File) Diagnostics(env Env) []protocol.Diagnostic {
	problems := f.check(env)
	if len(problems) > maxDiagnostics {
		slices.SortStableFunc(problems, func(a, b *problem) int { return int(a.severity) - int(b.severity) })
		problems = problems[:maxDiagnostics]
	}
	slices.SortStableFunc(problems, func(a, b *problem) int { return a.Start - b.Start })
	diagnostics := make([]protocol.Diagnostic, len(problems))
	for i, p := range problems {
		diagnostics[i] = f.diagnostic(p)
	}
	return diagnostics
}

func (f *File) diagnostic(p *problem) protocol.Diagnostic {
	diagnostic := jsonlang.Diagnostic(f.mapper.Range(p.Start, p.End), p.severity, p.message)
	diagnostic.Code = protocol.String(p.code)
	return diagnostic
}

func (f *File) check(env Env) []*problem {
	c := &checker{File: f, Env: env}
	if f.syntax != nil {
		at := min(f.syntax.Offset, len(f.text))
		c.refuse(jsonc.Span{Start: at, End: min(at+1, len(f.text))}, "syntax", "This is not valid JSON: %s.", mcpclient.Line(f.syntax.Reason, 200))
	} else {
		c.checkRoot()
	}
	for _, s := range f.checkedSteps() {
		c.checkStep(s)
	}
	c.checkProject()
	if f.UsesRows() {
		c.warn(f.cells[0].node.Span, "rows", "This runbook runs once for each row of a file. Give the file with run --each.").severity = protocol.DiagnosticSeverityHint
	}
	for _, found := range redact.Find(f.text) {
		key := jsonc.Span{Start: found[0], End: found[1]}
		if exampleToken().MatchString(f.text[key.Start:key.End]) {
			continue
		}
		c.warn(key, "secret",
			"This looks like a key or another secret, and anyone who gets this file gets it too. Your own credential is sent without being written here.").
			offer("Remove the secret", key, "")
	}
	return c.problems
}

func (c *checker) checkRoot() {
	opening := jsonc.Span{Start: c.root.Start, End: c.root.Start + 1}
	if !c.root.Is(jsonc.KindObject) {
		c.refuse(opening, "shape", `A runbook is an object: {"steps": [...]}.`)
		return
	}
	c.checkShape(c.root, words().root)
	c.checkShape(c.root.Get("context"), words().context)
	c.checkShape(c.root.Get("options"), words().options)
	switch {
	case len(c.steps) > mcpclient.MaxSteps:
		c.refuse(c.steps[mcpclient.MaxSteps].anchor(), "too-many-steps",
			"The service runs at most %d steps in a batch, and this runbook has %d. Split it here.", mcpclient.MaxSteps, len(c.steps))
	case len(c.steps) == 0 && c.root.Get("options").Get("recipe_id") == nil:
		c.refuse(opening, "shape", `This runbook has no steps. They go in a list: {"steps": [{"action": "..."}]}.`)
	}
}

// checkShape checks one of the runbook's own objects, as opposed to an action's params.
func (c *checker) checkShape(object *jsonc.Node, schema *catalog.Schema) {
	for _, m := range object.Fields() {
		name := m.Key.Text
		switch param := schema.Param(name); {
		case param != nil && name == "project_id": // checkProject is in charge of it
		case param != nil && schema != words().context && c.isComputed(m.Value) && name != "params" && name != "if":
			c.refuse(m.Value.Span, "wrong-type", "%q cannot be a reference.", name)
		case param != nil:
			if p := c.checkValue(m, param); p != nil {
				p.fatal = true
			}
		case schema == words().context && catalog.MisnamesProject(name):
			c.refuse(m.Key.Span, "project", "The service would ignore %q and use another project than it names.", show(name)).suggest("project_id")
		case object == c.root && name == "$schema":
		case object == c.root:
			c.refuse(m.Key.Span, "unknown-member", "A runbook holds steps, context and options, but not %q.", show(name)).suggest(schema.Nearest(name))
		case schema != words().context && (name == "project_id" || catalog.MisnamesProject(name) || name == "context" || name == "tool"):
			c.refuse(m.Key.Span, "unknown-member", "%q does not belong here. Name the project in the runbook's context, and the action in a step's action.", show(name))
		default:
			c.warn(m.Key.Span, "unknown-member",
				"What %q does is unknown, so the runbook counts as a write.", show(name)).suggest(schema.Nearest(name))
		}
	}
}

func (c *checker) checkStep(s *step) {
	if c.syntax == nil {
		if !s.Is(jsonc.KindObject) || s.action.Str() == "" {
			c.refuse(s.anchor(), "shape", `A step is an object that names an action: {"action": "projects.get_stats"}.`)
		}
		c.checkShape(s.Node, words().step)
		c.checkCondition(s.Get("if"))
		c.checkCells(s)
	}
	if id := s.id.Str(); id != "" && c.stepNamed(id) != s {
		unused := c.unusedID(id)
		c.refuse(s.id.Span, "repeated-id", "Duplicate step id %q: an earlier step already has it.", show(id)).
			offer("Rename to "+show(unused), s.id.Span, quote(unused))
	}
	for _, r := range s.references {
		c.checkReference(s, r)
	}
	if s.action.Str() != "" && s.action.Closed {
		c.checkAction(s.action)
		c.checkParams(s)
		c.checkTokens(s)
	}
}

// checkCondition is strict, since a condition that the service misreads may let a write through.
func (c *checker) checkCondition(condition *jsonc.Node) {
	schema := words().condition
	for _, m := range condition.Fields() {
		if param := schema.Param(m.Key.Text); param != nil {
			c.checkValue(m, param)
		} else {
			c.stop(m.Key.Span, "unknown-member",
				`A condition is {"from": …, "op": …, "value": …} or {"equals": [A, B]}, with no %q.`, show(m.Key.Text)).suggest(schema.Nearest(m.Key.Text))
		}
	}
	op, value := condition.Get("op").Str(), condition.Get("value")
	wanted := map[string]string{"in": "array", "not_in": "array", "gt": "number", "gte": "number", "lt": "number", "lte": "number"}[op]
	switch {
	case op == "" && value != nil:
		c.warn(value.Span, "missing-param", "The condition has no op to say how to compare.")
	case op != "" && op != "exists" && value == nil && len(condition.Members) == 2:
		c.stop(condition.Get("op").Span, "missing-param", "The condition has no value to compare with.")
	case wanted != "" && value != nil:
		if p := c.checkValue(jsonc.Member{Key: condition.Get("op"), Value: value}, &catalog.Param{Name: "value", Types: []string{wanted}, Required: true}); p != nil && wanted == "number" {
			p.severity = protocol.DiagnosticSeverityWarning // the service may put dates in order too
		}
	}
}

func (f *File) unusedID(base string) string {
	id := base
	for n := 2; f.stepNamed(id) != nil; n++ {
		id = base + "_" + strconv.Itoa(n)
	}
	return id
}

func (c *checker) checkReference(s *step, r reference) {
	switch target := c.stepWithID(r.target); {
	case !r.Closed:
	case r.doubtful && target != nil:
		c.warn(r.Span, "reference", "A reference goes through the step's result.").
			suggest(r.target + ".result" + strings.TrimPrefix(r.Text, r.target))
	case r.doubtful:
		c.warn(r.Span, "reference", "%q refers to no earlier step. A reference is written ID.result.PATH.", show(r.Text))
	case target == nil:
		p := c.refuse(r.Span, "reference", "No earlier step has the id %q.", show(r.target))
		if nearest := catalog.Closest(r.target, slices.Values(c.idsBefore(s))); nearest != "" {
			p.suggest(nearest + strings.TrimPrefix(r.Text, r.target))
		}
	case target.index >= s.index:
		c.refuse(r.Span, "reference", "%q is not an earlier step, so it has not run by now.", show(r.target))
	}
}

func (c *checker) checkAction(name *jsonc.Node) {
	switch action := c.Catalog.Lookup(name.Text); {
	case !catalog.ValidID(name.Text):
		c.refuse(name.Span, "unknown-action", "%q is not spelled like an action, such as projects.get_stats.", show(name.Text)).
			suggest(c.Catalog.Nearest(name.Text))
	case c.Catalog.Resolve(name.Text) == "projects.create_project_anonymous":
		c.refuse(name.Span, "key-shown-once", "The new project's key would be shown once and not stored. Use the command Create Project and Get Key.")
	case action == nil && c.Catalog.Complete():
		// A narrow key is shown only some actions, so only a likely slip is an error.
		p := c.warn(name.Span, "unknown-action", "Unknown action %s.", show(name.Text))
		if nearest := c.Catalog.Nearest(name.Text); catalog.IsSlip(name.Text, nearest) {
			p.severity = protocol.DiagnosticSeverityError
			p.suggest(nearest)
		}
	case action == nil:
		c.warn(name.Span, "unknown-action",
			"Unknown action %s: without the service's catalog, only the built-in actions can be checked.", show(name.Text)).
			suggest(c.Catalog.Nearest(name.Text))
	case action.Unavailable != "":
		c.stop(name.Span, "unknown-action", "%s %s.", action.ID, action.Unavailable)
	}
}
