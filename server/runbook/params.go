package runbook

import (
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
)

func (c *checker) checkParams(s *step) {
	schema := c.Catalog.Schema(s.action.Text)
	if schema == nil || isComputed(s.params) || s.params != nil && !s.params.Is(jsonc.KindObject) {
		return
	}
	misspelled := map[string]bool{}
	for _, m := range s.params.Fields() {
		name := m.Key.Text
		if param := schema.Param(name); param != nil {
			if !isComputed(m.Value) && (param.Required || jsonlang.TypeOf(m.Value) != "null") {
				c.checkValue(m.Value, param)
			}
			continue
		}
		if name == "project_id" || name == "_project_id" || !m.Key.Closed {
			continue
		}
		nearest := nearestParam(name, schema)
		if nearest != "" && s.params.Get(nearest) != nil {
			nearest = ""
		}
		misspelled[nearest] = true
		severity := protocol.DiagnosticSeverityWarning
		if schema.Closed {
			severity = protocol.DiagnosticSeverityError
		}
		if schema.Closed || nearest != "" || !schema.Partial && len(schema.Params) > 0 {
			c.report(severity, m.Key.Span, "unknown-param", "%s has no parameter %q.", show(s.action.Text), show(name)).suggest(nearest)
		}
	}
	if !s.Closed {
		return
	}
	named, _ := c.project()
	for _, param := range schema.Required() {
		var p *problem
		switch {
		case s.params.Get(param.Name) != nil || misspelled[param.Name]:
			continue
		case param.Name != "project_id":
			p = c.report(protocol.DiagnosticSeverityError, s.action.Span, "missing-param", "%s is missing the required parameter %q.", show(s.action.Text), show(param.Name))
		case named == 0 && !c.Explicit:
			p = c.report(protocol.DiagnosticSeverityInformation, s.action.Span, "missing-param", "The required project_id is missing, so the selected project is used.")
		default:
			continue // it is filled in when the runbook is sent
		}
		object, text := s.params, jsonc.Quote(param.Name)+": "+placeholder(param, c.Target(c.Env))
		if object == nil {
			object, text = s.Node, `"params": {`+text+`}`
		}
		at, text := c.appendMember(object, text)
		p.offer("Add "+show(param.Name), at, text)
	}
}

func nearestParam(name string, schema *catalog.Schema) string {
	return catalog.Closest(name, func(yield func(string) bool) {
		for _, param := range schema.Params {
			if !yield(param.Name) {
				return
			}
		}
	})
}

// appendMember returns the edit that adds a member to object, laid out as its last one is.
func (f *File) appendMember(object *jsonc.Node, text string) (jsonc.Span, string) {
	if len(object.Members) == 0 {
		return jsonc.Span{Start: object.Start + 1, End: object.Start + 1}, text
	}
	last := object.Members[len(object.Members)-1]
	end := last.Key.End
	if last.Value != nil {
		end = last.Value.End
	}
	before := f.text[:last.Key.Start]
	unindented := strings.TrimRight(before, " \t")
	separator := " "
	for _, lineBreak := range []string{"\n", "\r\n"} {
		if strings.HasSuffix(unindented, lineBreak) {
			separator = lineBreak + before[len(unindented):]
		}
	}
	return jsonc.Span{Start: end, End: end}, "," + separator + text
}

// checkValue reports and returns what is wrong with the value of a parameter, if anything.
func (c *checker) checkValue(value *jsonc.Node, param *catalog.Param) *problem {
	actual := jsonlang.TypeOf(value)
	if actual == "" {
		return nil
	}
	if !jsonlang.Allows(param, actual) {
		p := c.report(protocol.DiagnosticSeverityError, value.Span, "wrong-type", "%q must be of type %s, not %s.", show(param.Name), strings.Join(param.Types, " or "), actual)
		if unquoted := jsonlang.WordType(value.Text); actual == "string" && unquoted != "" && jsonlang.Allows(param, unquoted) {
			p.offer("Remove the quotes", value.Span, value.Text)
		} else if value.Is(jsonc.KindWord) && actual != "null" && jsonlang.Allows(param, "string") {
			p.offer("Add quotes", value.Span, jsonc.Quote(value.Text))
		}
		return p
	}
	if choices := jsonlang.StringChoices(param); actual == "string" && len(choices) > 0 && !slices.Contains(choices, value.Text) {
		p := c.report(protocol.DiagnosticSeverityError, value.Span, "wrong-value", "%q must be one of: %s.", show(param.Name), show(strings.Join(choices, ", ")))
		p.suggest(catalog.Closest(value.Text, slices.Values(choices)))
		return p
	}
	return nil
}
