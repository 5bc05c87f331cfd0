package projectfiles

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
)

func hasPrefix(path, prefix rawjson.Path) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func overlap(a, b rawjson.Path) bool { return hasPrefix(a, b) || hasPrefix(b, a) }

// A pathSet is a tree of keys, so that looking a path up takes no longer in a large set. Nil is empty.
type pathSet struct {
	isMember bool
	keys     []string // in the order of their adding
	below    map[string]*pathSet
}

func newPathSet(lists ...[]rawjson.Path) *pathSet {
	set := &pathSet{}
	for _, path := range slices.Concat(lists...) {
		at := set
		for _, key := range path {
			if at.below == nil {
				at.below = map[string]*pathSet{}
			}
			if at.below[key] == nil {
				at.keys, at.below[key] = append(at.keys, key), &pathSet{}
			}
			at = at.below[key]
		}
		at.isMember = true
	}
	return set
}

// child returns the members below a key. All that lies below a member counts as one.
func (s *pathSet) child(key string) *pathSet {
	if s == nil || s.isMember {
		return s
	}
	return s.below[key]
}

func (s *pathSet) at(path rawjson.Path) *pathSet {
	for _, key := range path {
		s = s.child(key)
	}
	return s
}

func (s *pathSet) isWhole() bool { return s != nil && s.isMember }

// covers reports whether path is a member, or lies below one.
func (s *pathSet) covers(path rawjson.Path) bool { return s.at(path).isWhole() }

// touches reports whether a member lies at, above or below path.
func (s *pathSet) touches(path rawjson.Path) bool {
	at := s.at(path)
	return at != nil && (at.isMember || len(at.keys) > 0)
}

// outermost appends the members that lie below no other.
func (s *pathSet) outermost(found []rawjson.Path, prefix rawjson.Path) []rawjson.Path {
	if s.isMember {
		return append(found, slices.Clone(prefix))
	}
	for _, key := range s.keys {
		found = s.below[key].outermost(found, append(prefix, key))
	}
	return found
}

// diff compares two views, in which a marker is one value.
func diff(before, after jsontext.Value) []rawjson.Change {
	return rawjson.Diff(before, after, func(_ int, key string) bool { return key != envKey && key != keepKey })
}

// copyAt returns document with the values that source has, or lacks, at paths.
func copyAt(document, source jsontext.Value, paths []rawjson.Path) jsontext.Value {
	if len(paths) == 0 {
		return document
	}
	edits := make([]rawjson.Change, len(paths))
	for i, value := range rawjson.GetAll(source, paths) {
		edits[i] = rawjson.Change{Path: paths[i], After: value}
	}
	return rawjson.Apply(document, edits)
}

func without(document jsontext.Value, paths []rawjson.Path) jsontext.Value {
	return copyAt(document, nil, paths)
}

// overlay returns under with the values of over, object by object.
func overlay(under, over jsontext.Value) jsontext.Value {
	if over == nil {
		return under
	}
	return rawjson.Apply(under, slices.DeleteFunc(diff(under, over), func(c rawjson.Change) bool { return c.After == nil }))
}
