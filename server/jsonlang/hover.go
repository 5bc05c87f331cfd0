package jsonlang

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
)

// Hover returns plain text about the member at a position, or "": what the schema says of it, and
// its saved value and the service's where those differ.
func (f *File) Hover(env Env, p protocol.Position) string {
	root, _ := f.tree()
	at := jsonc.Locate(root, f.mapper().Offset(p))
	if at.Token == nil {
		return ""
	}
	path := pathTo(at.Token)
	var paragraphs []string
	if len(path) == 1 && at.Container == root {
		if param := env.Schema.Param(path[0]); param != nil && !at.InValue {
			paragraphs = append(paragraphs, DescribeParam(param))
		}
		if hover := env.Fields[path[0]].Hover; hover != nil && f.Syntax == nil {
			paragraphs = append(paragraphs, hover(rawjson.Get(f.Value, path)))
		}
	}
	if env.Base != nil && f.Syntax == nil {
		if saved := rawjson.Get(env.Base, path); !rawjson.Equal(saved, rawjson.Get(f.Value, path)) {
			paragraphs = append(paragraphs, "Saved value: "+excerpt(saved))
		}
	}
	if i := slices.IndexFunc(env.Theirs, func(c rawjson.Change) bool { return slices.Equal(c.Path, path) }); i >= 0 {
		paragraphs = append(paragraphs, "On the service now: "+excerpt(env.Theirs[i].After))
	}
	return strings.Join(slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" }), "\n\n")
}

// pathTo returns the keys that lead to n, up to the first array on the way.
func pathTo(n *jsonc.Node) (path rawjson.Path) {
	for ; n.Parent != nil; n = n.Parent {
		if i := slices.IndexFunc(n.Parent.Members, func(m jsonc.Member) bool { return m.Key == n || m.Value == n }); i >= 0 {
			path = append(path, n.Parent.Members[i].Key.Text)
		} else {
			path = nil
		}
	}
	slices.Reverse(path)
	return path
}

func excerpt(value jsontext.Value) string {
	const maxLines = 20
	if value == nil {
		return "none"
	}
	lines := strings.SplitN(strings.TrimSuffix(rawjson.Format(value), "\n"), "\n", maxLines+1)
	if len(lines) > maxLines {
		lines[maxLines] = "…"
	}
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		lines[i] = line[:len(line)-len(content)] + mcpclient.Line(content, 400)
	}
	return strings.Join(lines, "\n")
}
