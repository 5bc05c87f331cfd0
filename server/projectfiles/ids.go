package projectfiles

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
)

// A shorter id could be any word or number.
const minIDLength = 6

// isDistinct reports whether id can hardly be an ordinary word or number.
func isDistinct(id string) bool {
	return len(id) >= minIDLength && strings.TrimFunc(id, unicode.IsLetter) != "" && strings.TrimFunc(id, unicode.IsDigit) != ""
}

var (
	idKey    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)ids?$`) })
	idInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w-]{6,}`) })
)

// A spot is where a string is: under the nearest key, and at a path that ends at the first array on the way.
type spot struct {
	key     string
	path    rawjson.Path
	inArray bool
}

func (at spot) below(key string) spot { return spot{key, extend(at.path, key, at.inArray), at.inArray} }

// replaceIDs passes each string and key of value through replace, or else each part of one that may be an id.
func replaceIDs(value jsontext.Value, replace func(id string, at spot) string) jsontext.Value {
	if value == nil {
		return nil
	}
	var edits []jsonc.Edit
	replaceIn := func(n *jsonc.Node, at spot) string {
		text := replace(n.Text, at)
		if text == n.Text {
			text = idInText().ReplaceAllStringFunc(text, func(part string) string {
				if part == n.Text || !isDistinct(part) {
					return part
				}
				return replace(part, at)
			})
		}
		if text != n.Text {
			edits = append(edits, jsonc.Edit{Span: n.Span, Text: string(rawjson.Quote(text))})
		}
		return text
	}
	var visit func(n *jsonc.Node, at spot)
	visit = func(n *jsonc.Node, at spot) {
		if n.Is(jsonc.KindString) {
			replaceIn(n, at)
		} else if n.Is(jsonc.KindWord) && idKey().MatchString(at.key) {
			replace(n.Text, at) // a number is too plain to be replaced, but may have to be refused
		}
		for _, item := range n.Elements() {
			visit(item, spot{at.key, at.path, true})
		}
		for _, m := range n.Fields() {
			visit(m.Value, at.below(replaceIn(m.Key, at.below(m.Key.Text))))
		}
	}
	root, _ := jsonc.Scan(string(value))
	if visit(root, spot{}); len(edits) == 0 {
		return value
	}
	return jsontext.Value(jsonc.Splice(string(value), edits))
}
