package rawjson

import (
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// GetAll returns the value at each path, or nil, in one pass over document.
func GetAll(document jsontext.Value, paths []Path) []jsontext.Value {
	values := make([]jsontext.Value, len(paths))
	for i, reach := range Follow(document, paths) {
		if reach.Depth == len(paths[i]) {
			values[i] = reach.Value
		}
	}
	return values
}

// A Reach is how far a path leads into a document.
type Reach struct {
	Depth  int            // how many of its keys are there
	Value  jsontext.Value // at the last of those, or the whole document
	Offset int            // of that key in the document, or 0
}

// Follow returns the reach of each path, in one pass over document.
func Follow(document jsontext.Value, paths []Path) []Reach {
	var wanted branch
	for i, path := range paths {
		wanted.add(path, i)
	}
	reaches := make([]Reach, len(paths))
	x, root := newIndex(document)
	x.follow(member{value: root}, 0, &wanted, reaches)
	return reaches
}

func (x *index) follow(m member, depth int, wanted *branch, reaches []Reach) {
	if wanted.children != nil {
		for inner := range x.members(m.value) {
			if key := x.key(inner); wanted.children[string(key)] != nil {
				x.follow(inner, depth+1, wanted.children[string(key)], reaches)
				delete(wanted.children, string(key))
			}
		}
	}
	wanted.each(func(i int) { reaches[i] = Reach{depth, x.raw(m.value), int(m.keyStart)} })
}

// Apply returns a copy of document with each change's After at its path. Other
// values keep their text and order, and new keys go last. An object is made
// where a path needs one. No path may lie inside another.
func Apply(document jsontext.Value, changes []Change) jsontext.Value {
	var changed branch
	size := len(document)
	for i, change := range changes {
		changed.add(change.Path, i)
		size += len(change.After)
	}
	x, root := newIndex(document)
	a := applier{x, changes, make([]byte, 0, size)}
	if a.write(root, &changed); len(a.out) == 0 {
		return nil
	}
	return a.out
}

type applier struct {
	*index
	changes []Change
	out     []byte
}

// write appends n with its changes, and nothing if it ends up absent.
func (a *applier) write(n node, changed *branch) {
	if len(changed.ends) > 0 {
		a.out = append(a.out, a.changes[changed.ends[0]].After...)
		return
	}
	start := len(a.out)
	a.out = append(a.out, '{')
	for m := range a.members(n) {
		key := a.key(m)
		a.writeMember(start, a.quotedKey(m), m.value, changed.children[string(key)])
		delete(changed.children, string(key))
	}
	for _, key := range changed.order {
		if child := changed.children[key]; child != nil {
			a.writeMember(start, quote(key), node{}, child)
		}
	}
	if len(a.out) == start+1 && a.first(n) != '{' {
		a.out = append(a.out[:start], a.raw(n)...) // there was nothing to delete from
		return
	}
	a.out = append(a.out, '}')
}

func (a *applier) writeMember(objectStart int, quotedKey []byte, value node, changed *branch) {
	start := len(a.out)
	if start > objectStart+1 {
		a.out = append(a.out, ',')
	}
	a.out = append(append(a.out, quotedKey...), ':')
	valueStart := len(a.out)
	if changed == nil {
		a.out = append(a.out, a.raw(value)...)
	} else if a.write(value, changed); len(a.out) == valueStart {
		a.out = a.out[:start]
	}
}

func quote(key string) []byte {
	if !utf8.ValidString(key) {
		return appendASCII(nil, []byte(key))
	}
	quoted, _ := jsontext.AppendQuote(nil, key)
	return quoted
}

// branch is a set of numbered paths, as a tree.
type branch struct {
	ends     []int // the paths that end here
	children map[string]*branch
	order    []string
}

func (b *branch) add(path Path, number int) {
	for _, key := range path {
		if b.children == nil {
			b.children = map[string]*branch{}
		}
		if b.children[key] == nil {
			b.children[key] = new(branch)
			b.order = append(b.order, key)
		}
		b = b.children[key]
	}
	b.ends = append(b.ends, number)
}

// each visits the number of every path.
func (b *branch) each(visit func(number int)) {
	for _, number := range b.ends {
		visit(number)
	}
	for _, child := range b.children {
		child.each(visit)
	}
}

// Strings yields every string value in document, with the key that it is the
// value of; that is nil inside an array and at the root.
func Strings(document jsontext.Value) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key []byte
		for i := 0; i < len(document); i++ {
			switch document[i] {
			case ',', '[':
				key = nil
			case '"':
				end := stringEnd(document, i)
				text := unquote(document[i:end])
				next := slices.IndexFunc(document[end:], func(c byte) bool { return !isSpace(c) })
				if next >= 0 && document[end+next] == ':' {
					key = text
				} else if !yield(key, text) {
					return
				}
				i = end - 1
			}
		}
	}
}
