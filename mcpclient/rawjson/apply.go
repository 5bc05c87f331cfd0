package rawjson

import (
	"iter"
	"slices"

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

// At returns the value at the path that was followed, or nil. The path is reachable if an object is there to hold it.
func (r Reach) At(path Path) (value jsontext.Value, reachable bool) {
	if r.Depth == len(path) {
		return r.Value, true
	}
	return nil, r.Depth == len(path)-1 && r.Value.Kind() == '{'
}

// Follow returns the reach of each path, in one pass over document.
func Follow(document jsontext.Value, paths []Path) []Reach {
	reaches := make([]Reach, len(paths))
	x, root := newIndex(document)
	x.follow(member{value: root}, 0, NewPathSet(paths), reaches)
	return reaches
}

func (x *index) follow(m member, depth int, wanted *PathSet, reaches []Reach) {
	if wanted.below != nil {
		for inner := range x.members(m.value) {
			if key := x.key(inner); wanted.below[string(key)] != nil {
				x.follow(inner, depth+1, wanted.below[string(key)], reaches)
				delete(wanted.below, string(key))
			}
		}
	}
	wanted.each(func(i int) { reaches[i] = Reach{depth, x.raw(m.value), int(m.keyStart)} })
}

// Apply returns a copy of document with each change's After at its path. Other
// values keep their text and order, and new keys go last. An object is made
// where a path needs one. No path may lie inside another.
func Apply(document jsontext.Value, changes []Change) jsontext.Value {
	size := len(document)
	for _, change := range changes {
		size += len(change.After)
	}
	x, root := newIndex(document)
	a := applier{x, changes, make([]byte, 0, size)}
	if a.write(root, NewPathSet(Paths(changes))); len(a.out) == 0 {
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
func (a *applier) write(n node, changed *PathSet) {
	if changed.IsWhole() {
		a.out = append(a.out, a.changes[changed.numbers[0]].After...)
		return
	}
	start := len(a.out)
	a.out = append(a.out, '{')
	for m := range a.members(n) {
		key := a.key(m)
		a.writeMember(start, a.quotedKey(m), m.value, changed.below[string(key)])
		delete(changed.below, string(key))
	}
	for _, key := range changed.keys {
		if child := changed.below[key]; child != nil {
			a.writeMember(start, Quote(key), node{}, child)
		}
	}
	if len(a.out) == start+1 && a.first(n) != '{' {
		a.out = append(a.out[:start], a.raw(n)...) // there was nothing to delete from
		return
	}
	a.out = append(a.out, '}')
}

func (a *applier) writeMember(objectStart int, quotedKey []byte, value node, changed *PathSet) {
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
