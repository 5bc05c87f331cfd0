package emulator

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// call is one step as it runs, under the server's lock.
type call struct {
	server  *Server
	options *Options
	batch   *batch // nil on the tools routes
	action  *action
	params  *node
	grant   *grant
	project *projectState
	now     time.Time
	// unchanged is set by a write that turned out to change nothing.
	unchanged bool
}

// findAction resolves an id or an alias, and returns nil for what cannot be run.
func (s *Server) findAction(id string, options *Options) *action {
	a := s.actions[id]
	if a == nil && options.CatalogActions > 0 {
		a = s.catalog().filler[id]
	}
	if a == nil || a.run == nil || a.recent && options.Classic {
		return nil
	}
	return a
}

func (s *Server) runStep(x *exchange, b *batch, step *node) (*node, *failure) {
	pause(x.http.Context(), x.options.StepLatency)
	s.mu.Lock()
	hook := s.beforeStep
	s.mu.Unlock()
	if hook != nil {
		hook(describeStep(step))
	}

	id := step.get("action").text()
	injected := x.fault.stepFailure(id)
	if injected != nil && !x.fault.Applied {
		return nil, injected
	}
	c := &call{server: s, options: s.options.Load(), batch: b, params: step.get("params"), now: s.now()}
	if c.action = s.findAction(id, c.options); c.action == nil {
		return nil, fail(http.StatusNotFound, codeUnknownAction, "Unknown action: %s", id)
	}
	if rule := c.options.Rewrite; rule.From != "" {
		c.params = c.params.mapStrings(rule.From, func(text *node) *node { return toNode(strings.ReplaceAll(text.text(), rule.From, rule.To)) })
	}
	payload, err := c.run(x.Key)
	if injected != nil {
		return nil, injected
	}
	return payload, err
}

func (c *call) run(key string) (*node, *failure) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.grant = c.server.grantFor(key)
	if err := c.authorize(); err != nil {
		return nil, err
	}
	if err := c.checkParams(); err != nil {
		return nil, err
	}
	payload, err := c.runInEnvironment()
	if err == nil && c.action.effect != effectRead && !c.unchanged {
		if c.server.writes[c.action.id]++; c.project != nil {
			c.server.notify(c.project.id)
		}
	}
	return payload, err
}

// checkParams lets unknown params through, as the service does. So dry_run does
// not stop an action that has no such param.
func (c *call) checkParams() *failure {
	if c.params.given() && !c.params.is('{') {
		return invalid("params must be an object.")
	}
	for _, p := range c.action.parameters(c.options) {
		value := c.params.get(p.name)
		switch actual := value.typeName(); {
		case !value.given() && p.required && p.name != "project_id": // the context may stand in for it
			return invalid("%s needs the parameter %s.", c.action.id, p.name)
		case value.given() && len(p.values) > 0 && !slices.Contains(p.values, value.text()):
			return invalid("The parameter %s must be one of %s.", p.name, strings.Join(p.values, ", "))
		case !value.given(), p.kind == "any", p.kind == actual, p.kind == "number" && actual == "integer":
		default:
			return invalid("The parameter %s must be of type %s, not %s.", p.name, p.kind, actual)
		}
	}
	return nil
}

func (c *call) text(name string) string { return c.params.get(name).text() }

// matches reports whether a row passes the filters that the call gives: the
// named fields exactly, and "search" anywhere in its name or description.
func (c *call) matches(row *node, fields ...string) bool {
	for _, field := range fields {
		if wanted := c.params.get(field); wanted.given() && wanted.String() != row.get(field).String() {
			return false
		}
	}
	search := strings.ToLower(c.text("search"))
	return search == "" || strings.Contains(strings.ToLower(row.get("name").text()+"\n"+row.get("description").text()), search)
}

// fields returns those of the named params that were sent.
func (c *call) fields(names string) *node { return c.params.pick(paramNames(names)...) }

func paramNames(spec string) []string {
	names := strings.Fields(spec)
	for i, field := range names {
		names[i], _, _ = strings.Cut(field, ":")
	}
	return names
}

// updated lays the fields that an update sends over a row. Under
// [Options.UpdateClearsUnsent] the fields that it could have sent become null.
func (c *call) updated(row, sent *node, fields string) *node {
	names := paramNames(fields)
	for _, name := range when(c.options.UpdateClearsUnsent, names...) {
		if name != "name" && row.get(name) != nil {
			row = row.with(name, nil)
		}
	}
	return row.merge(sent.pick(names...))
}

// restWrapped puts a record under its name, if the REST routes' names are in use.
func (c *call) restWrapped(name string, record *node) *node {
	if c.options.RESTNames {
		return object(name, record)
	}
	return record
}

func (c *call) dataWrapped(payload *node) *node {
	if c.options.WrapInData {
		return object("data", payload)
	}
	return payload
}
