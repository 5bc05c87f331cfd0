package runbook

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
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
	place
	offset   int
	snippets bool

	typed    string         // the part of the token before the cursor
	replaced protocol.Range // the token, without its quotes
	quoted   bool           // the opening quote is there
	sealed   bool           // the closing quote is there too
	list     protocol.CompletionList
}

// Complete returns what can be typed at a position. snippets says whether the editor takes them.
func (f *File) Complete(env Env, at protocol.Position, snippets bool) *protocol.CompletionList {
	c := f.newCompleter(env, at)
	c.snippets = snippets
	if c.canType() {
		c.complete()
	}
	return &c.list
}

// ActionPrefix returns what has been typed of an action's name, if the position is in one.
func (f *File) ActionPrefix(at protocol.Position) (string, bool) {
	c := f.newCompleter(Env{}, at)
	return c.typed, c.canType() && c.inAction()
}

func (f *File) newCompleter(env Env, at protocol.Position) *completer {
	offset := f.mapper.Offset(at)
	c := &completer{File: f, Env: env, place: locate(f.root, offset), offset: offset}
	replaced := span{offset, offset}
	if token := c.token; token.is(kindWord) {
		replaced = token.span
	} else if token != nil && offset > token.start {
		c.quoted, replaced.start = true, token.start+1
		// An open quote pairs up with the next string's, and takes in the punctuation between.
		if c.sealed = token.closed && offset < token.end && !strings.ContainsAny(f.text[offset:token.end], ",:{}"); c.sealed {
			replaced.end = token.end - 1
		}
	}
	c.typed, c.replaced = f.text[replaced.start:offset], f.mapper.Range(replaced.start, replaced.end)
	return c
}

func (c *completer) canType() bool {
	besideString := c.token.is(kindString) && (c.offset == c.token.start || c.offset == c.token.end && c.token.closed)
	return !besideString && !slices.ContainsFunc(c.comments, func(comment span) bool {
		return comment.start < c.offset && (c.offset < comment.end || c.offset == comment.end && c.text[comment.start+1] == '/')
	})
}

func (c *completer) inAction() bool {
	return c.inValue && c.member != nil && c.member.key.text == "action" && c.container.parent.is(kindArray) && c.container.parent == c.root.get("steps")
}

func (c *completer) complete() {
	const newStep = `{"id": "${1:first}", "action": "$2"}`
	var s *step
	if c.container != nil {
		s = c.stepAt(c.container.start)
	}
	switch {
	case c.root == nil:
		c.addValue("runbook", "A runbook with one step.", "{\n  \"steps\": [\n    "+newStep+"\n  ]\n}")
	case c.container == nil:
	case c.container == c.root.get("steps"):
		c.addValue("step", "A new step.", strings.Replace(newStep, "first", c.unusedID(fmt.Sprint("step", len(c.checkedSteps())+1)), 1))
	case !c.inValue:
		c.completeKey()
	case s != nil && c.inAction():
		c.completeAction(s)
	case s != nil && (c.container == s.get("dependsOn") || c.container == s.get("depends_on")):
		for _, id := range c.idsBefore(s) {
			c.addString(id, protocol.CompletionItemKindReference, show(c.stepNamed(id).action.str()), "")
		}
	case c.member == nil:
	case s != nil && c.member.key.text == "from" && c.container != s.params:
		for _, id := range c.idsBefore(s) {
			c.addString(id+".result", protocol.CompletionItemKindReference, show(c.stepNamed(id).action.str()), "")
		}
		c.addString("context.project_id", protocol.CompletionItemKindReference, "The runbook's project.", "")
	default:
		c.completeValue(s != nil && c.container != s.node)
	}
}

func (c *completer) completeKey() {
	schema := c.schemaOf(c.Env, c.container)
	if schema == nil {
		return
	}
	for _, required := range []bool{true, false} {
		for _, param := range schema.Params {
			present := slices.ContainsFunc(c.container.members, func(m member) bool { return m.key != c.token && m.key.text == param.Name })
			if param.Required != required || present {
				continue
			}
			var tail string
			if c.member == nil || c.member.colon == 0 {
				tail = ": " + c.tabStop(1, param)
			}
			c.addString(param.Name, protocol.CompletionItemKindProperty, describeType(&param), tail).Documentation = protocol.String(param.Description)
		}
	}
}

func (c *completer) completeAction(s *step) {
	limit := maxMatches
	if c.typed == "" {
		limit = maxCompletions
	}
	found := c.Catalog.Search(c.typed, limit)
	c.list.IsIncomplete = true
	c.list.Items = make([]protocol.CompletionItem, 0, len(found))
	c.Project = c.Target(c.Env)
	for _, action := range found {
		var tail string
		if required := c.Catalog.Schema(action.ID).Required(); s.params == nil && len(required) > 0 {
			members := make([]string, len(required))
			for i, param := range required {
				members[i] = c.escape(quote(param.Name)) + ": " + c.tabStop(i+1, param)
			}
			tail = `, "params": {` + strings.Join(members, ", ") + "}"
		}
		item := c.addString(action.ID, protocol.CompletionItemKindFunction, c.Catalog.Risk(action.ID), tail)
		item.Documentation = protocol.String(action.Summary)
	}
}

func (c *completer) completeValue(mayRefer bool) {
	if param := c.schemaOf(c.Env, c.container).Param(c.member.key.text); param != nil {
		for _, choice := range stringChoices(param) {
			c.addString(choice, protocol.CompletionItemKindEnumMember, "", "")
		}
		if slices.Contains(param.Types, "boolean") {
			c.addValue("true", "", "true")
			c.addValue("false", "", "false")
		}
		if project := c.Target(c.Env); param.Name == "project_id" && project != 0 {
			c.addValue(project.String(), c.Label(project), project.String())
		}
	}
	if mayRefer {
		c.addValue("from", "A value from an earlier step.", `{"from": "$1"}`)
	}
}

// tabStop returns the value of a parameter, as a snippet if the editor takes them.
func (c *completer) tabStop(n int, param catalog.Param) string {
	value := placeholder(param, c.Project)
	switch {
	case !c.snippets:
		return value
	case value == `""` || value == "{}" || value == "[]":
		return fmt.Sprintf("%c$%d%c", value[0], n, value[1])
	}
	return fmt.Sprintf("${%d:%s}", n, c.escape(value))
}

// escape keeps text from being taken for a snippet's syntax.
func (c *completer) escape(text string) string {
	if !c.snippets || !strings.ContainsAny(text, `\$}`) {
		return text
	}
	return strings.NewReplacer(`\`, `\\`, `$`, `\$`, `}`, `\}`).Replace(text)
}

// addString offers a string, with whichever quotes are missing, and then tail.
func (c *completer) addString(text string, kind protocol.CompletionItemKind, detail, tail string) *protocol.CompletionItem {
	insert, replaced := quote(text), c.replaced
	if c.quoted {
		insert = insert[1:]
	}
	switch {
	case tail != "":
		insert = c.escape(insert) + tail
		if c.sealed {
			replaced.End.Character++
		}
	case c.sealed:
		insert = insert[:len(insert)-1]
	}
	if !catalog.ValidID(text) {
		text = mcpclient.Line(text, 200)
	}
	return c.add(text, kind, detail, replaced, insert, tail != "")
}

// addValue offers a value that is not a string. Its only snippet syntax is $N and ${1:word}.
func (c *completer) addValue(label, detail, snippet string) {
	if c.quoted {
		return
	}
	if !c.snippets {
		if before, rest, ok := strings.Cut(snippet, "${1:"); ok {
			snippet = before + strings.Replace(rest, "}", "", 1)
		}
		snippet = strings.NewReplacer("$1", "", "$2", "").Replace(snippet)
	}
	c.add(label, protocol.CompletionItemKindValue, detail, c.replaced, snippet, true)
}

func (c *completer) add(label string, kind protocol.CompletionItemKind, detail string, replaced protocol.Range, insert string, isSnippet bool) *protocol.CompletionItem {
	item := protocol.CompletionItem{
		Label: label, Kind: kind, Detail: protocol.NewOptional(detail),
		SortText: protocol.NewOptional(strconv.Itoa(10*maxCompletions + len(c.list.Items))),
		TextEdit: &protocol.TextEdit{Range: replaced, NewText: insert},
	}
	if isSnippet && c.snippets {
		item.InsertTextFormat = protocol.InsertTextFormatSnippet
	}
	c.list.Items = append(c.list.Items, item)
	return &c.list.Items[len(c.list.Items)-1]
}

func describeType(param *catalog.Param) string {
	description := cmp.Or(strings.Join(param.Types, " or "), "any type")
	if param.Required {
		description += ", required"
	}
	return description
}
