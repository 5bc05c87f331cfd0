package runbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
)

// Batch returns what to send to run the plan in project. To the text it adds
// only what the service needs: the project, ids for steps that have none, and
// the intent without which a write is refused.
func (p *Plan) Batch(project mcpclient.ProjectID) mcpclient.Batch {
	batch := mcpclient.Batch{Project: project, ReadOnly: len(p.Writes) == 0}
	if s := p.steps; p.file.single {
		params := p.file.object(s[0].params, p.projectParams(s[0], project)...)
		batch.Steps = []mcpclient.Step{{Action: s[0].action.Text, Params: jsontext.Value(params)}}
		return batch
	}
	var options []override
	if p.partial {
		// The key stands for the whole runbook, whose next run must not pass for a repeat.
		options = append(options, override{"idempotency_key", ""})
	}
	steps := p.appendSteps(&batch, nil, "")
	batch.Body = p.body(batch, steps, options...)
	return batch
}

// appendSteps adds the plan's steps to batch, and their JSON to texts. prefix goes
// before each id, and before each reference to one.
func (p *Plan) appendSteps(batch *mcpclient.Batch, texts []string, prefix string) []string {
	batch.ReadOnly = batch.ReadOnly && len(p.Writes) == 0
	f := p.file.withPrefixedReferences(prefix)
	for _, planned := range p.steps {
		s := f.steps[planned.index]
		id := s.id.Str()
		if id == "" {
			id = f.unusedID(fmt.Sprint("step", s.index+1))
		}
		batch.Steps = append(batch.Steps, mcpclient.Step{ID: prefix + id, Action: s.action.Text})
		params := p.projectParams(s, batch.Project)
		if batch.Project != 0 && p.catalog.NeedsProject(s.action.Text) && s.params.Get("project_id") == nil && !f.isComputed(s.params) {
			params = append(params, override{"project_id", batch.Project.String()})
		}
		texts = append(texts, f.object(s.Node, override{"id", quote(prefix + id)}, override{"params", f.object(s.params, params...)}))
	}
	return texts
}

func (f *File) withPrefixedReferences(prefix string) *File {
	var edits []jsonc.Edit
	for _, s := range f.steps {
		for _, r := range s.references {
			if prefix != "" && !r.doubtful {
				edits = append(edits, jsonc.Edit{Span: r.Span, Text: quote(prefix + r.Text)})
			}
		}
	}
	if len(edits) == 0 {
		return f
	}
	slices.SortFunc(edits, func(a, b jsonc.Edit) int { return a.Start - b.Start })
	return Parse(jsonc.Splice(f.text, edits))
}

// projectParams writes the project out where a step refers to it, so that what
// the question names does not rest on the service filling it in.
func (p *Plan) projectParams(s *step, project mcpclient.ProjectID) (params []override) {
	for _, m := range s.params.Fields() {
		if project != 0 && isContextProject(m.Value) && slices.Contains(projectValues(s.params), m.Value) {
			params = append(params, override{m.Key.Text, project.String()})
		}
	}
	return params
}

func (p *Plan) body(batch mcpclient.Batch, steps []string, options ...override) jsontext.Value {
	f := p.file
	var context []override
	if batch.Project != 0 {
		context = append(context, override{"project_id", batch.Project.String()})
	}
	given := f.root.Get("options")
	anchors := []string{"execution_intent", "goal", "focus_node_id", "plan_execute_mode", "routed_goal"}
	onlyKnownReads := batch.ReadOnly && !slices.ContainsFunc(batch.Steps, func(s mcpclient.Step) bool { return !mcpclient.IsKnownRead(s.Action) })
	if !onlyKnownReads && !slices.ContainsFunc(anchors, func(name string) bool { return given.Get(name) != nil }) {
		options = append(options, override{"execution_intent", `"direct"`})
	}
	return rawjson.Compact(fmt.Appendf(nil, `{"steps":%s,"context":%s,"options":%s}`,
		rawjson.Array(steps), f.object(f.root.Get("context"), context...), f.object(given, options...)))
}

// An override sets a member to some JSON text, or with "" removes it.
type override struct{ name, value string }

// object returns the strict text of an object, which may be nil, with overrides.
func (f *File) object(n *jsonc.Node, overrides ...override) string {
	var members []string
	for _, o := range overrides {
		if o.value != "" && n.Get(o.name) == nil {
			members = append(members, quote(o.name)+":"+o.value)
		}
	}
	for _, m := range n.Fields() {
		value := string(f.raw(m.Value))
		if i := slices.IndexFunc(overrides, func(o override) bool { return o.name == m.Key.Text }); i >= 0 {
			value = overrides[i].value
		}
		if value != "" {
			members = append(members, quote(m.Key.Text)+":"+value)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
