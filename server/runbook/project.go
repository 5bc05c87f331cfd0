package runbook

import (
	"cmp"
	"fmt"
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/jsonc"
)

// projectValues returns the values in params, or in the context, that say which project is meant.
func projectValues(object *jsonc.Node) []*jsonc.Node {
	values := []*jsonc.Node{object.Get("project_id"), object.Get("_project_id")}
	if object.Get("entity_kind").Str() == "project" {
		values = append(values, object.Get("entity_id"))
	}
	return slices.DeleteFunc(values, func(n *jsonc.Node) bool { return n == nil })
}

// batchProjectValues returns the values outside the steps that name a project.
func (f *File) batchProjectValues() []*jsonc.Node {
	return append(projectValues(f.root.Get("context")), projectValues(f.root.Get("options").Get("recipe_params"))...)
}

func literalProject(n *jsonc.Node) mcpclient.ProjectID {
	id, _ := mcpclient.ParseProjectID(n.Text) // 0 for what is not one
	return id
}

// project returns the first project that the text names, and where, or 0 and nil.
func (f *File) project() (mcpclient.ProjectID, *jsonc.Node) {
	values := f.batchProjectValues()
	for _, s := range f.checkedSteps() {
		values = append(values, projectValues(s.params)...)
	}
	for _, value := range values {
		if id := literalProject(value); id != 0 {
			return id, value
		}
	}
	return 0, nil
}

// Target returns the project in which the runbook would run now, or 0.
func (f *File) Target(env Env) mcpclient.ProjectID {
	named, _ := f.project()
	return cmp.Or(named, env.Project)
}

// checkProject makes sure that the one project which a question names is the only one written to.
func (c *checker) checkProject() {
	named, where := c.project()
	switch {
	case named == 0 || c.Project == 0 || named == c.Project:
	case c.Explicit:
		c.refuse(where.Span, "project", "This names project %s, which contradicts the project asked for, %s.", named, c.Label(c.Project))
	default:
		c.warn(where.Span, "project",
			"This runbook runs in %s, not in the selected project, %s.", c.Label(named), c.Label(c.Project))
	}

	check := func(value *jsonc.Node) {
		id := literalProject(value)
		switch {
		case id == 0:
			c.refuse(value.Span, "project", "A project's id is a positive whole number, in digits alone. Leave it out to use the selected project.")
		case id != named:
			c.refuse(value.Span, "project", "Project %s contradicts project %s, which is named above. A runbook works in one project.", id, named).
				offer(fmt.Sprintf("Use project %s", named), value.Span, named.String())
		}
	}
	for _, value := range c.batchProjectValues() {
		if value.Str() != projectToken {
			check(value)
		}
	}
	for _, s := range c.checkedSteps() {
		if c.Catalog.Resolve(s.action.Str()) == "auth.switch_project" {
			c.refuse(s.action.Span, "project", "%s would switch projects behind the question that names one. Select the project instead, or set context.project_id.", show(s.action.Text))
		}
		var computed []*jsonc.Node
		if c.isComputed(s.params) {
			computed = append(computed, s.params)
		}
		for _, value := range projectValues(s.params) {
			switch {
			case isContextProject(value):
			case c.isComputed(value):
				computed = append(computed, value)
			default:
				check(value)
			}
		}
		if len(computed) > 0 && !c.Catalog.IsRead(s.action.Str()) {
			c.refuse(computed[0].Span, "project", "This step may write, so its project must be known before it runs. Name the project in context.project_id.")
		}
	}
}
