package emulator

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxPathChars    = 512
	maxPathSegments = 64
	maxListIndex    = 1 << 20 // setting an index pads the list up to it
)

// segment is one part of a data path: "name", "name[3]", "name{x}" or "name[@uid=x]".
type segment struct {
	name  string
	index int    // -1 unless it picks by position
	uid   string // empty unless it picks by id
}

// parsePath reads the service's path grammar, which has no escapes.
func parsePath(path string) ([]segment, *failure) {
	path = strings.TrimSpace(path)
	var brackets, braces int
	var parts []string
	start := 0
	for i, r := range path {
		switch {
		case r == '[':
			brackets++
		case r == '{':
			braces++
		case r == ']' && brackets > 0:
			brackets--
		case r == '}' && braces > 0:
			braces--
		case r == '.' && brackets+braces == 0:
			parts, start = append(parts, path[start:i]), i+1
		}
	}
	parts = slices.DeleteFunc(append(parts, path[start:]), func(part string) bool { return part == "" })
	if len(parts) == 0 || len(parts) > maxPathSegments || utf8.RuneCountInString(path) > maxPathChars {
		return nil, fail(http.StatusBadRequest, "invalid_path", "A path has 1 to %d segments, and at most %d characters.", maxPathSegments, maxPathChars)
	}
	segments := make([]segment, len(parts))
	for i, part := range parts {
		s := parseSegment(part)
		if slices.Contains([]string{"__proto__", "prototype", "constructor"}, s.name) || s.index > maxListIndex {
			return nil, fail(http.StatusBadRequest, "invalid_path_segment", "A path cannot hold the segment %q.", part)
		}
		segments[i] = s
	}
	return segments, nil
}

// selectors match "name{x}" or "name[@uid=x]", and "name[3]".
var selectors = sync.OnceValues(func() (byID, byIndex *regexp.Regexp) {
	return regexp.MustCompile(`(?s)^(.+)(?:\{([^}]+)\}|\[@uid=([^\]]+)\])$`), regexp.MustCompile(`(?s)^(.+)\[(\d+)\]$`)
})

func parseSegment(part string) segment {
	byID, byIndex := selectors()
	if match := byID.FindStringSubmatch(part); match != nil {
		return segment{match[1], -1, match[2] + match[3]}
	}
	if match := byIndex.FindStringSubmatch(part); match != nil {
		index, _ := strconv.Atoi(match[2]) // too many digits give the largest int
		return segment{name: match[1], index: index}
	}
	return segment{name: part, index: -1}
}

// elementID is what a path calls an element by.
func elementID(element *node) string {
	for _, name := range []string{"uid", "id", "key"} {
		if id := element.get(name); id.given() && id.raw != `""` {
			return cmp.Or(id.text(), id.String())
		}
	}
	return ""
}

// position is where the segment's element is in holder, or -1.
func (s segment) position(holder *node) int {
	if s.uid == "" {
		if holder.is('[') && s.index < len(holder.entries()) {
			return s.index
		}
		return -1
	}
	if i := indexOf(holder.members(), s.uid); i >= 0 {
		return i
	}
	return slices.IndexFunc(holder.entries(), func(c child) bool { return elementID(c.value) == s.uid })
}

func (s segment) plain() bool { return s.index < 0 && s.uid == "" }

// lookUp reads the value at a path. A member that is named as the whole path
// comes first, though a write to that path would go elsewhere.
func (n *node) lookUp(path string) *node {
	if path == "" {
		return n
	}
	if member := n.get(path); member != nil {
		return member
	}
	segments, err := parsePath(path)
	if err != nil {
		return nil
	}
	for _, s := range segments {
		if n = n.get(s.name); s.plain() {
			continue
		}
		i := s.position(n)
		if i < 0 {
			return nil
		}
		n = n.entries()[i].value
	}
	return n
}

// store sets the value at a path. It makes the parents that are missing, and
// replaces those of the wrong type.
func (n *node) store(path []segment, value *node) *node {
	if len(path) == 0 {
		return value
	}
	s, rest := path[0], path[1:]
	holder := n.get(s.name)
	if s.plain() {
		return n.with(s.name, holder.store(rest, value))
	}
	var fresh *node
	if s.uid != "" {
		fresh = object("uid", s.uid)
		if len(rest) == 0 && value.is('{') && value.get("uid") == nil {
			value = value.merge(fresh)
		}
		if holder.is('{') {
			return n.with(s.name, holder.with(s.uid, cmp.Or(holder.get(s.uid), fresh).store(rest, value)))
		}
	}
	var items []child
	if holder.is('[') {
		items = slices.Clone(holder.entries())
	}
	at := s.index
	if s.uid != "" {
		if at = s.position(holder); at < 0 {
			at, items = len(items), append(items, child{value: fresh})
		}
	}
	padding := toNode(nil)
	if len(rest) > 0 {
		padding = object()
	}
	for len(items) <= at {
		items = append(items, child{value: padding})
	}
	items[at].value = items[at].value.store(rest, value)
	return n.with(s.name, container('[', items))
}

// remove deletes the value at a path, which it reads as plain dotted keys.
func (n *node) remove(path string) *node {
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '.' })
	if len(names) == 0 || n.get(names...) == nil {
		return n
	}
	return n.withPath(names, nil)
}
