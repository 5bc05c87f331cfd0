package emulator

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// node is an immutable JSON value that keeps key order and number text. Parsed
// text is split only as deep as it is walked, and a change shares all that it
// does not touch, so a small write to a large document is cheap. A nil node is
// a missing value: it has no children, and is written as null.
type node struct {
	kind     jsontext.Kind
	raw      string // compact text; empty for a container built from children
	split    sync.Once
	children []child
	length   atomic.Int64 // the result of chars, once it is known
	python   atomic.Pointer[pythonText]
}

// child is an object's member, or an array's item, which has no name.
type child struct {
	name   string
	quoted string // the name as it was written
	value  *node
}

// parse checks and compacts text, which it may overwrite.
func parse(text []byte) (*node, error) {
	value := jsontext.Value(text)
	if err := value.Compact(jsontext.AllowDuplicateNames(false)); err != nil {
		return nil, err
	}
	return rawNode(string(value)), nil
}

func mustParse(text string) *node {
	n, err := parse([]byte(text))
	if err != nil {
		panic(fmt.Sprintf("emulator: invalid JSON: %v", err))
	}
	return n
}

func rawNode(compact string) *node {
	return &node{kind: jsontext.Value(compact[:1]).Kind(), raw: compact}
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // fails only on invalid UTF-8, which it replaces
	return string(quoted)
}

func toNode(value any) *node {
	switch v := value.(type) {
	case nil:
		return rawNode("null")
	case *node:
		return v
	case string:
		return rawNode(quote(v))
	case time.Time:
		return toNode(v.Format(time.RFC3339))
	case bool, int, int64:
		return rawNode(fmt.Sprint(v))
	case []*node:
		return arrayOf(v)
	case []string:
		return arrayOf(v)
	}
	panic(fmt.Sprintf("emulator: no JSON form for %T", value))
}

func arrayOf[T any](items []T) *node {
	children := make([]child, len(items))
	for i, item := range items {
		children[i].value = toNode(item)
	}
	return container('[', children)
}

func container(kind jsontext.Kind, children []child) *node {
	return &node{kind: kind, children: children}
}

// object builds an object from alternating names and values.
func object(pairs ...any) *node { return (*node)(nil).with(pairs...) }

func (n *node) is(kind jsontext.Kind) bool { return n != nil && n.kind == kind }

// given reports whether the value is there and not null.
func (n *node) given() bool { return n != nil && n.kind != 'n' }

func (n *node) entries() []child {
	if !n.is('{') && !n.is('[') {
		return nil
	}
	n.split.Do(func() {
		if n.raw != "" {
			n.children = split(n.raw)
		}
	})
	return n.children
}

func split(compact string) (children []child) {
	for name, value := range gjson.Parse(compact).ForEach {
		children = append(children, child{name.Str, name.Raw, rawNode(value.Raw)})
	}
	return children
}

func (n *node) members() []child {
	if !n.is('{') {
		return nil
	}
	return n.entries()
}

func indexOf(members []child, name string) int {
	return slices.IndexFunc(members, func(c child) bool { return c.name == name })
}

// byName is for many look-ups in one object, each of which get would make a search.
func (n *node) byName() map[string]*node {
	values := make(map[string]*node, len(n.members()))
	for _, member := range n.members() {
		values[member.name] = member.value
	}
	return values
}

// get follows names through objects.
func (n *node) get(path ...string) *node {
	for _, name := range path {
		members := n.members()
		i := indexOf(members, name)
		if i < 0 {
			return nil
		}
		n = members[i].value
	}
	return n
}

// with returns the object with those members set. A nil *node removes its member.
func (n *node) with(pairs ...any) *node {
	members := append(make([]child, 0, len(n.members())+len(pairs)/2), n.members()...)
	for pair := range slices.Chunk(pairs, 2) {
		name, value := pair[0].(string), toNode(pair[1])
		switch i := indexOf(members, name); {
		case i >= 0 && value == nil:
			members = slices.Delete(members, i, i+1)
		case i >= 0:
			members[i].value = value
		case value != nil:
			members = append(members, child{name, quote(name), value})
		}
	}
	return container('{', members)
}

// withPath sets the value at a path, making the objects on the way. Nil removes it.
func (n *node) withPath(path []string, value *node) *node {
	if len(path) == 0 {
		return value
	}
	return n.with(path[0], n.get(path[0]).withPath(path[1:], value))
}

// merge lays the top-level members of overlay over those of n.
func (n *node) merge(overlay *node) *node {
	members := slices.Clone(n.members())
	positions := make(map[string]int, len(members))
	for i, member := range members {
		positions[member.name] = i
	}
	for _, member := range overlay.members() {
		if i, ok := positions[member.name]; ok {
			members[i] = member
		} else {
			members = append(members, member)
		}
	}
	return container('{', members)
}

// pick returns the object with only the named members.
func (n *node) pick(names ...string) *node {
	return container('{', slices.DeleteFunc(slices.Clone(n.members()), func(c child) bool {
		return !slices.Contains(names, c.name)
	}))
}

// holds reports whether an array has an item with the same text.
func (n *node) holds(item *node) bool {
	return slices.ContainsFunc(n.entries(), func(c child) bool { return c.value.String() == item.String() })
}

func (n *node) rename(from, to string) *node {
	members := slices.Clone(n.members())
	if i := indexOf(members, from); i >= 0 {
		members[i].name, members[i].quoted = to, quote(to)
	}
	return container('{', members)
}

// text is a string's content, and empty for any other value.
func (n *node) text() string {
	if !n.is('"') {
		return ""
	}
	return gjson.Parse(n.raw).Str
}

// integer is an integer's value, and 0 for any other.
func (n *node) integer() int64 {
	if !n.is('0') {
		return 0
	}
	value, _ := strconv.ParseInt(n.raw, 10, 64)
	return value
}

// typeName is the value's type in JSON Schema.
func (n *node) typeName() string {
	switch {
	case !n.given():
		return "null"
	case n.is('{'):
		return "object"
	case n.is('['):
		return "array"
	case n.is('"'):
		return "string"
	case !n.is('0'):
		return "boolean"
	case strings.ContainsAny(n.raw, ".eE"):
		return "number"
	}
	return "integer"
}

// emit passes the compact text to write, in pieces.
func (n *node) emit(write func(string)) {
	switch {
	case n == nil:
		write("null")
		return
	case n.raw != "":
		write(n.raw)
		return
	}
	brackets := "[]"
	if n.kind == '{' {
		brackets = "{}"
	}
	write(brackets[:1])
	for i, c := range n.children {
		if i > 0 {
			write(",")
		}
		if n.kind == '{' {
			write(c.quoted)
			write(":")
		}
		c.value.emit(write)
	}
	write(brackets[1:])
}

func (n *node) size() int {
	size := 0
	n.emit(func(piece string) { size += len(piece) })
	return size
}

// chars is the length of the compact text in code points.
func (n *node) chars() int {
	if n == nil {
		return len("null")
	}
	if n.length.Load() == 0 {
		count := 0
		n.emit(func(piece string) { count += utf8.RuneCountInString(piece) })
		n.length.Store(int64(count))
	}
	return int(n.length.Load())
}

// mapStrings replaces each string inside the value, but for members' names. It
// walks only into what has the marker in its text.
func (n *node) mapStrings(marker string, replace func(*node) *node) *node {
	switch {
	case n == nil, n.raw != "" && !strings.Contains(n.raw, marker) && !strings.Contains(n.raw, `\`):
		return n
	case n.is('"') && strings.Contains(n.text(), marker):
		return replace(n)
	case len(n.entries()) == 0:
		return n
	}
	children := slices.Clone(n.entries())
	for i := range children {
		children[i].value = children[i].value.mapStrings(marker, replace)
	}
	return container(n.kind, children)
}

// String returns the compact text.
func (n *node) String() string {
	if n != nil && n.raw != "" {
		return n.raw
	}
	var text strings.Builder
	text.Grow(n.size())
	n.emit(func(piece string) { text.WriteString(piece) })
	return text.String()
}

// source is the compact text, and empty for a missing value.
func (n *node) source() string {
	if n == nil {
		return ""
	}
	return n.String()
}
