package documents

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
)

// A write is one change on its way to the service. Before is the base's value
// and After the user's.
type write struct {
	rawjson.Change
	state state
	// theirs is what the service had at the path when it was checked.
	theirs jsontext.Value
	// value is what the path is to hold. It is After, unless an overwrite must
	// keep someone else's changes inside it.
	value jsontext.Value
	// masked is set if theirs is not the true value, and so must never be put back.
	masked bool
	// overwrites is set if it goes over someone else's change, and obstructed if it cannot.
	overwrites, obstructed bool
	// stored is what was read back, if that is not value.
	stored jsontext.Value
}

type state int

const (
	unsent     state = iota // checked or not, it has changed nothing
	conflicted              // someone else changed the path to something else
	needless                // the path already holds the user's value
	landed
	unknown // it was sent, and may have landed
	ignored // the service accepted it and kept what it had
	altered // the service accepted it and stored something else
)

func newWrites(changes []rawjson.Change) []*write {
	writes := make([]*write, len(changes))
	for i, change := range changes {
		writes[i] = &write{Change: change}
	}
	return writes
}

func matching(writes []*write, matches func(*write) bool) []*write {
	return slices.DeleteFunc(slices.Clone(writes), func(w *write) bool { return !matches(w) })
}

func inState(writes []*write, states ...state) []*write {
	return matching(writes, func(w *write) bool { return slices.Contains(states, w.state) })
}

func pathsOf(writes []*write) []rawjson.Path {
	paths := make([]rawjson.Path, len(writes))
	for i, w := range writes {
		paths[i] = w.Path
	}
	return paths
}

// judge compares the base, the user's value and what was seen on the service.
func (w *write) judge(seen sighting, overwrite bool) {
	w.state, w.theirs, w.value, w.overwrites, w.obstructed = unsent, seen.value, w.After, false, seen.obstructed
	if seen.maybeMissing {
		// Null and absent cannot be told apart here, so assume what never drops the user's change.
		if w.Before == nil || w.Before.Kind() == 'n' {
			w.theirs = w.Before
		} else if w.After.Kind() == 'n' {
			w.theirs = nil
		}
	}
	switch {
	case !seen.cutShort && !seen.orphan && rawjson.StoredAs(w.Before, w.theirs) && !rawjson.Equal(w.After, w.theirs):
	case !seen.cutShort && rawjson.StoredAs(w.After, w.theirs):
		w.state = needless
	default:
		w.clash(overwrite && !seen.obstructed, seen.cutShort)
	}
}

// clash settles a write to a path that someone else has changed.
func (w *write) clash(overwrite, cutShort bool) {
	// Such an object is only the way to a key that has no path; the rest of it is not the user's to overwrite.
	isParent := w.Before.Kind() == '{' && w.After.Kind() == '{'
	if !overwrite || isParent && cutShort {
		w.state = conflicted
		return
	}
	if w.state, w.overwrites = unsent, true; isParent {
		if w.value = rawjson.Apply(w.theirs, rawjson.Diff(w.Before, w.After, nil)); rawjson.Equal(w.value, w.theirs) {
			w.state, w.overwrites = needless, false
		}
	}
}

// shows reports whether a read proves that the write's value is there.
func (s sighting) shows(w *write) bool {
	return !s.cutShort && !s.maybeMissing && rawjson.StoredAs(w.value, s.value)
}

// withWrites returns a base of the document with the user's values of writes in it.
func (a address) withWrites(base jsontext.Value, writes []*write) jsontext.Value {
	depth := len(a.Root())
	changes := make([]rawjson.Change, len(writes))
	for i, w := range writes {
		changes[i] = rawjson.Change{Path: w.Path[depth:], After: w.After}
	}
	return rawjson.Apply(base, changes)
}
