package jsonlang

import (
	"cmp"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/position"
)

// Edits returns the edits that put each change's After at its path, and leave all other text and
// comments alone. A change whose parent is not an object in the text is left out. No path may lie inside another.
func (f *File) Edits(changes []rawjson.Change) []protocol.TextEdit {
	root, _ := f.tree()
	if f.Syntax != nil || root == nil {
		return nil
	}
	e := editor{File: f}
	e.edit(root, 0, changes)
	slices.SortStableFunc(e.edits, func(a, b protocol.TextEdit) int {
		return cmp.Or(position.Compare(a.Range.Start, b.Range.Start), position.Compare(a.Range.End, b.Range.End))
	})
	return e.edits
}

type editor struct {
	*File
	edits []protocol.TextEdit
}

func (e *editor) replace(start, end int, text string) {
	e.edits = append(e.edits, protocol.TextEdit{Range: e.mapper().Range(start, end), NewText: text})
}

// edit makes the changes at or below n, whose path is depth keys long.
func (e *editor) edit(n *jsonc.Node, depth int, changes []rawjson.Change) {
	if len(changes) > 0 && len(changes[0].Path) == depth {
		e.replace(n.Start, n.End, e.layOut(changes[0], e.indentAt(n.Start)))
		return
	} else if len(changes) == 0 || !n.Is(jsonc.KindObject) {
		return
	}
	byKey := map[string][]rawjson.Change{}
	for _, change := range changes {
		byKey[change.Path[depth]] = append(byKey[change.Path[depth]], change)
	}
	var last *jsonc.Member // of those that stay
	for i, m := range n.Members {
		own := byKey[m.Key.Text]
		delete(byKey, m.Key.Text)
		if len(own) > 0 && len(own[0].Path) == depth+1 && own[0].After == nil {
			e.remove(m)
		} else {
			e.edit(m.Value, depth+1, own)
			last = &n.Members[i]
		}
	}
	added := slices.DeleteFunc(slices.Clone(changes), func(c rawjson.Change) bool {
		return len(c.Path) > depth+1 || c.After == nil || byKey[c.Path[depth]] == nil
	})
	switch {
	case last == nil:
	case len(added) > 0 && last.Comma == 0:
		e.replace(last.Value.End, last.Value.End, ",")
	case len(added) == 0 && last.Comma != 0 && n.Members[len(n.Members)-1].Comma == 0:
		e.replace(last.Comma, last.Comma+1, "")
	}
	if len(added) > 0 {
		e.add(n, depth, added)
	}
}

// remove takes a member's line with it, unless something else is on that.
func (e *editor) remove(m jsonc.Member) {
	start, end := m.Key.Start, max(m.Value.End, m.Comma+1)
	before, after := strings.TrimRight(e.Text[:start], " \t"), strings.TrimLeft(e.Text[end:], " \t")
	if strings.HasSuffix(before, e.newline()) && strings.HasPrefix(after, e.newline()) {
		start = len(before) - len(e.newline())
	}
	e.replace(start, end, "")
}

// add puts new members at the end of an object, each on a line of its own.
func (e *editor) add(object *jsonc.Node, depth int, added []rawjson.Change) {
	outer := e.indentAt(object.Start)
	indent := outer + "  "
	if len(object.Members) > 0 && e.indentAt(object.Members[0].Key.Start) != outer {
		indent = e.indentAt(object.Members[0].Key.Start)
	}
	members := make([]string, len(added))
	for i, change := range added {
		members[i] = e.newline() + indent + string(rawjson.Quote(change.Path[depth])) + ": " + e.layOut(change, indent)
	}
	text, at := strings.Join(members, ","), len(strings.TrimRight(e.Text[:object.End-1], " \t\r\n"))
	if !strings.ContainsAny(e.Text[at:object.End], "\r\n") {
		text += e.newline() + outer
	}
	e.replace(at, at, text)
}

func (e *editor) layOut(change rawjson.Change, indent string) string {
	return strings.ReplaceAll(strings.TrimSuffix(rawjson.Format(change.After), "\n"), "\n", e.newline()+indent)
}

// indentAt returns the indentation of the line that holds offset.
func (e *editor) indentAt(offset int) string {
	line := e.Text[e.mapper().Offset(protocol.Position{Line: e.mapper().Position(offset).Line}):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
