package runbook

import (
	"cmp"
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
)

// Hover explains the action, parameter, option or reference at a position, or
// returns nil. It is plain text, so nothing from the service can pass for markup.
func (f *File) Hover(env Env, p protocol.Position) *protocol.Hover {
	offset := f.mapper.Offset(p)
	at, s := jsonc.Locate(f.root, offset), f.stepAt(offset)
	var text string
	switch target := f.referredTo(offset); {
	case at.Token == nil:
	case s != nil && at.Token == s.action:
		text = Describe(env.Catalog, s.action.Text)
	case target != nil:
		text = fmt.Sprintf("Step %d, %s, runs %s.", target.index+1, show(target.name()), show(target.action.Str()))
	case !at.InValue:
		if param := f.schemaOf(env, at.Container).Param(at.Token.Text); param != nil {
			text = jsonlang.DescribeParam(param)
		}
	}
	if text == "" {
		return nil
	}
	return &protocol.Hover{
		Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: text},
		Range:    new(f.mapper.Range(at.Token.Start, at.Token.End)),
	}
}

// Describe returns all that is known of an action, as plain text.
func Describe(known *catalog.Catalog, name string) string {
	action := known.Lookup(name)
	if action == nil {
		return show(name) + " is not a known action, so it counts as a write."
	}
	paragraphs := []string{fmt.Sprintf("%s (%s)", action.ID, known.Risk(name))}
	add := func(holds bool, paragraph string) {
		if holds {
			paragraphs = append(paragraphs, paragraph)
		}
	}
	add(name != action.ID, show(name)+" is another name for it.")
	add(action.Unavailable != "", "It "+action.Unavailable+".")
	add(action.Summary != "", action.Summary)
	add(action.Capability != "", "Needs the capability "+strings.ReplaceAll(action.Capability, "|", " or ")+".")
	params := DescribeParams(known.Schema(name))
	add(len(params) > 0, "- "+strings.Join(params, "\n- "))
	return strings.Join(paragraphs, "\n\n")
}

// DescribeParams returns a line for each parameter of a schema, which may be nil.
func DescribeParams(schema *catalog.Schema) (lines []string) {
	if schema != nil {
		for i := range schema.Params {
			lines = append(lines, jsonlang.DescribeParam(&schema.Params[i]))
		}
	}
	return lines
}

// Definition returns the id of the step to which the reference at a position leads.
func (f *File) Definition(p protocol.Position) (protocol.Range, bool) {
	target := f.referredTo(f.mapper.Offset(p))
	if target == nil {
		return protocol.Range{}, false
	}
	return f.mapper.Range(target.id.Start, target.id.End), true
}

func (f *File) referredTo(offset int) *step {
	if s := f.stepAt(offset); s != nil {
		for _, r := range s.references {
			if r.Touches(offset) {
				return f.stepWithID(r.target)
			}
		}
	}
	return nil
}

// Symbols returns the steps, for an outline.
func (f *File) Symbols() []protocol.DocumentSymbol {
	symbols := make([]protocol.DocumentSymbol, len(f.steps))
	for i, s := range f.steps {
		selection := s.anchor()
		if s.id != nil {
			selection = s.id.Span
		}
		symbols[i] = protocol.DocumentSymbol{
			// Editors refuse a blank name.
			Name: cmp.Or(show(s.name()), "step"), Detail: new(show(s.action.Str())), Kind: protocol.SymbolKindFunction,
			Range: f.mapper.Range(s.Start, s.End), SelectionRange: f.mapper.Range(selection.Start, selection.End),
		}
	}
	return symbols
}
