package rawjson

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Path leads through object keys to a value. It never enters an array.
type Path []string

// String joins the keys with dots.
func (p Path) String() string { return strings.Join(p, ".") }

// HasPrefix reports whether p is prefix, or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// Overlaps reports whether p lies at, above or below other.
func (p Path) Overlaps(other Path) bool { return p.HasPrefix(other) || other.HasPrefix(p) }

// Change is one value that differs. Before is nil for a new key, and After for
// a deleted one. Both point into the documents that were compared.
type Change struct {
	Path          Path
	Before, After jsontext.Value
}

// Paths returns the path of each change.
func Paths(changes []Change) []Path {
	paths := make([]Path, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// Equal reports whether a and b differ in nothing but formatting, key order and
// the spelling of strings and numbers.
func Equal(a, b jsontext.Value) bool { return same(a, b, false) }

// StoredAs reports whether stored is sent, or is what becomes of sent in a
// service that keeps fractions as float64, as Python does.
func StoredAs(sent, stored jsontext.Value) bool { return same(sent, stored, true) }

func same(a, b jsontext.Value, rounding bool) bool {
	if bytes.Equal(a, b) {
		return true
	}
	d, before, after := newDiffer(a, b)
	d.rounding = rounding
	return d.equal(before, after)
}

// Diff returns the smallest changes that turn before into after. An array is
// one value. So is an object in which a key has changed that addressable
// refuses; depth is 0 for the keys of the root. A nil addressable takes all keys.
func Diff(before, after jsontext.Value, addressable func(depth int, key string) bool) []Change {
	d, a, b := newDiffer(before, after)
	d.addressable = addressable
	d.diff(a, b)
	return d.changes
}

type differ struct {
	before, after *index
	addressable   func(depth int, key string) bool
	rounding      bool // a number also equals the float64 that is nearest to it
	path          [][]byte
	changes       []Change
}

func newDiffer(before, after []byte) (d *differ, a, b node) {
	d = new(differ)
	d.before, a = newIndex(before)
	d.after, b = newIndex(after)
	return d, a, b
}

func (d *differ) diff(a, b node) {
	// Most of a document is untouched, byte for byte. To ask at every level would cost depth times size.
	const levelsWorthAsking = 8
	if len(d.path) < levelsWorthAsking && bytes.Equal(d.before.raw(a), d.after.raw(b)) {
		return
	}
	if d.before.first(a) != '{' || d.after.first(b) != '{' {
		if !d.equal(a, b) {
			d.record(a, b)
		}
		return
	}
	start := len(d.changes)
	inParts := d.pairMembers(a, b, func(key []byte, a, b node) bool {
		count := len(d.changes)
		d.path = append(d.path, key)
		d.diff(a, b)
		d.path = d.path[:len(d.path)-1]
		return len(d.changes) == count || d.addressable == nil || d.addressable(len(d.path), string(key))
	})
	if !inParts {
		d.changes = d.changes[:start]
		d.record(a, b)
	}
}

func (d *differ) record(a, b node) {
	path := make(Path, len(d.path))
	var previous Path
	if len(d.changes) > 0 {
		previous = d.changes[len(d.changes)-1].Path
	}
	for i, key := range d.path {
		if i < len(previous) && previous[i] == string(key) {
			path[i] = previous[i] // shared, or a long key would be copied for every change below it
		} else {
			path[i] = string(key)
		}
	}
	d.changes = append(d.changes, Change{path, d.before.raw(a), d.after.raw(b)})
}

func (d *differ) equal(a, b node) bool {
	switch first, second := d.before.first(a), d.after.first(b); {
	case first == 0 || second == 0:
		return first == second
	case first == '{' && second == '{':
		return d.pairMembers(a, b, func(_ []byte, a, b node) bool { return d.equal(a, b) })
	case first == '[' && second == '[':
		for before, after := d.before.enter(a), d.after.enter(b); ; {
			a, more := before.next()
			b, _ := after.next()
			if same := d.equal(a, b); !same || !more {
				return same
			}
		}
	}
	old, current := d.before.raw(a), d.after.raw(b)
	return scalarsEqual(old, current) || d.rounding && isNumber(old[0]) && scalarsEqual(appendPythonNumber(nil, old), current)
}

// pairMembers visits each key of the objects a and b with its two values, the
// zero node where it has none. It stops, and returns false, when visit does.
func (d *differ) pairMembers(a, b node, visit func(key []byte, a, b node) bool) bool {
	before, after := d.before.enter(a), d.after.enter(b)
	// Keys are nearly always in the same order, and then need no table.
	old, hasOld := before.nextMember()
	current, hasCurrent := after.nextMember()
	for hasOld && hasCurrent && bytes.Equal(d.before.quotedKey(old), d.after.quotedKey(current)) {
		if !visit(d.after.key(current), old.value, current.value) {
			return false
		}
		old, hasOld = before.nextMember()
		current, hasCurrent = after.nextMember()
	}
	if !hasOld && !hasCurrent {
		return true
	}

	unpaired := make(map[string]node, d.before.size(a))
	for m, more, rest := old, hasOld, before; more; m, more = rest.nextMember() {
		unpaired[string(d.before.key(m))] = m.value
	}
	for ; hasCurrent; current, hasCurrent = after.nextMember() {
		key := d.after.key(current)
		if !visit(key, unpaired[string(key)], current.value) {
			return false
		}
		delete(unpaired, string(key))
	}
	for ; hasOld && len(unpaired) > 0; old, hasOld = before.nextMember() {
		key := d.before.key(old)
		if _, isDeleted := unpaired[string(key)]; isDeleted && !visit(key, old.value, node{}) {
			return false
		}
		delete(unpaired, string(key))
	}
	return true
}
