package runbook

import (
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
)

// How many actions are offered before anything is typed, and after. The editor
// is told to ask again at each letter.
const (
	maxCompletions = 1000
	maxMatches     = 150
)

type completer struct {
	*File
	Env
	*jsonlang.Completer
}

// Complete returns what can be typed at a position. snippets says whether the editor takes them.
func (f *File) Complete(env Env, at protocol.Position, snippets bool) *protocol.CompletionList {
	c := f.newCompleter(env, at)
	c.Snippets = snippets
	if c.CanType() {
		c.complete()
	}
	return &c.List
}

// ActionPrefix returns what has been typed of an action's name, if the position is in one.
func (f *File) ActionPrefix(at protocol.Position) (string, bool) {
	c := f.newCompleter(Env{}, at)
	return c.Typed, c.CanType() && c.inAction()
}

func (f *File) newCompleter(env Env, at protocol.Position) *completer {
	c := &completer{f, env, jsonlang.NewCompleter(f.text, f.root, f.comments, f.mapper, at)}
	c.Placeholder = func(param catalog.Param) string { return placeholder(param, c.Project) }
	return c
}

func (c *completer) inAction() bool {
	return c.InValue && c.Member != nil && c.Member.Key.Text == "action" && c.Container.Parent.Is(jsonc.KindArray) && c.Container.Parent == c.root.Get("steps")
}

func (c *completer) complete() {
	const newStep = `{"id": "${1:first}", "action": "$2"}`
	var s *step
	if c.Container != nil {
		s = c.stepAt(c.Container.Start)
	}
	switch {
	case c.root == nil:
		c.AddValue("runbook", "A runbook with one step.", "{\n  \"steps\": [\n    "+newStep+"\n  ]\n}")
	case c.Container == nil:
	case c.Container == c.root.Get("steps"):
		c.AddValue("step", "A new step.", strings.Replace(newStep, "first", c.unusedID(fmt.Sprint("step", len(c.checkedSteps())+1)), 1))
	case !c.InValue:
		c.AddKeys(c.schemaOf(c.Env, c.Container))
	case s != nil && c.inAction():
		c.completeAction(s)
	case s != nil && (c.Container == s.Get("dependsOn") || c.Container == s.Get("depends_on")):
		for _, id := range c.idsBefore(s) {
			c.AddString(id, protocol.CompletionItemKindReference, show(c.stepNamed(id).action.Str()), "")
		}
	case c.Member == nil:
	case s != nil && c.Member.Key.Text == "from" && c.Container != s.params:
		for _, id := range c.idsBefore(s) {
			c.AddString(id+".result", protocol.CompletionItemKindReference, show(c.stepNamed(id).action.Str()), "")
		}
		c.AddString("context.project_id", protocol.CompletionItemKindReference, "The runbook's project.", "")
		if c.Columns != nil {
			for column, file := range c.Columns {
				c.AddString(rowPrefix+column, protocol.CompletionItemKindField, "Each row of "+show(file)+".", "")
			}
		}
	default:
		c.completeValue(s != nil && c.Container != s.Node)
	}
}

func (c *completer) completeAction(s *step) {
	limit := maxMatches
	if c.Typed == "" {
		limit = maxCompletions
	}
	found := c.Catalog.Search(c.Typed, limit)
	c.List.IsIncomplete = true
	c.List.Items = make([]protocol.CompletionItem, 0, len(found))
	for _, action := range found {
		var tail string
		if required := c.Catalog.Schema(action.ID).Required(); s.params == nil && len(required) > 0 {
			members := make([]string, len(required))
			for i, param := range required {
				members[i] = c.Escape(quote(param.Name)) + ": " + c.TabStop(i+1, param)
			}
			tail = `, "params": {` + strings.Join(members, ", ") + "}"
		}
		item := c.AddString(action.ID, protocol.CompletionItemKindFunction, c.Catalog.Risk(action.ID), tail)
		item.Documentation = protocol.String(action.Summary)
	}
}

func (c *completer) completeValue(mayRefer bool) {
	if param := c.schemaOf(c.Env, c.Container).Param(c.Member.Key.Text); param != nil {
		c.AddChoices(param)
		if project := c.Target(c.Env); param.Name == "project_id" && project != 0 {
			c.AddValue(project.String(), c.Label(project), project.String())
		}
	}
	if mayRefer {
		c.AddValueOverQuotes("from", "A value from an earlier step.", `{"from": "$1"}`)
	}
}
