package runbook

import (
	"strings"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
)

// checkParams places the catalog's problems in the text, and gives them fixes.
func (c *checker) checkParams(s *step) {
	if c.isComputed(s.params) || s.params != nil && !s.params.Is(jsonc.KindObject) {
		return
	}
	var given []catalog.Argument
	members := map[string]jsonc.Member{}
	for _, m := range s.params.Fields() {
		if m.Key.Closed {
			given, members[m.Key.Text] = append(given, c.argument(m)), m
		}
	}
	schema := c.Catalog.Schema(s.action.Text)
	for _, found := range c.Catalog.Check(s.action.Text, given) {
		m := members[found.Param]
		switch found.Code {
		case catalog.WrongProject:
			c.refuse(m.Key.Span, string(found.Code), "%s", found.Message).suggest(found.Suggestion)
		case catalog.UnknownParam:
			c.place(found, m.Key.Span)
		case catalog.MissingParam:
			if s.Closed {
				c.offerParam(c.place(found, s.action.Span), s, schema.Param(found.Param))
			}
		default:
			c.offerQuotes(c.place(found, m.Value.Span), m.Value, schema.Param(found.Param))
		}
	}
}

func (f *File) argument(m jsonc.Member) catalog.Argument {
	arg := catalog.Argument{Name: m.Key.Text, Text: m.Value.Str()}
	if !f.isComputed(m.Value) && arg.Text != projectToken && arg.Text != userToken {
		arg.Type = jsonlang.TypeOf(m.Value)
	}
	if arg.Type == "integer" {
		arg.Text = m.Value.Text
	}
	return arg
}

func (c *checker) place(found catalog.Problem, at jsonc.Span) *problem {
	report := c.warn
	if found.Stops {
		report = c.stop
	}
	p := report(at, string(found.Code), "%s", found.Message)
	p.suggest(found.Suggestion)
	return p
}

// checkValue reports and returns what is wrong with a member of one of the runbook's own objects, if anything.
func (c *checker) checkValue(m jsonc.Member, param *catalog.Param) *problem {
	found, isWrong := param.Check(c.argument(m))
	if !isWrong {
		return nil
	}
	found.Stops = true
	p := c.place(found, m.Value.Span)
	c.offerQuotes(p, m.Value, param)
	return p
}

func (c *checker) offerQuotes(p *problem, value *jsonc.Node, param *catalog.Param) {
	if p.code != string(catalog.WrongType) {
		return
	}
	switch unquoted := catalog.TypeOf(value.Text); {
	case value.Is(jsonc.KindString) && (unquoted == "integer" || unquoted == "number" || unquoted == "boolean") && param.Allows(unquoted):
		p.offer("Remove the quotes", value.Span, value.Text)
	case value.Is(jsonc.KindWord) && unquoted != "null" && param.Allows("string"):
		p.offer("Add quotes", value.Span, quote(value.Text))
	}
}

func (c *checker) offerParam(p *problem, s *step, param *catalog.Param) {
	object, text := s.params, quote(param.Name)+": "+placeholder(*param, 0)
	if object == nil {
		object, text = s.Node, `"params": {`+text+`}`
	}
	at, text := c.appendMember(object, text)
	p.offer("Add "+show(param.Name), at, text)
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
