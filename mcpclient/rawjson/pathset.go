package rawjson

import "slices"

// A PathSet is a tree of keys, so that looking a path up takes no longer in a large set. Nil is empty.
type PathSet struct {
	numbers []int    // the places, among all that were added, of the paths that end here
	keys    []string // in the order of their adding
	below   map[string]*PathSet
}

// NewPathSet returns the set of the paths in all the lists.
func NewPathSet(lists ...[]Path) *PathSet {
	set := &PathSet{}
	for i, path := range slices.Concat(lists...) {
		at := set
		for _, key := range path {
			if at.below == nil {
				at.below = map[string]*PathSet{}
			}
			if at.below[key] == nil {
				at.keys, at.below[key] = append(at.keys, key), &PathSet{}
			}
			at = at.below[key]
		}
		at.numbers = append(at.numbers, i)
	}
	return set
}

// Child returns the members below a key. All that lies below a member counts as one.
func (s *PathSet) Child(key string) *PathSet {
	if s == nil || s.IsWhole() {
		return s
	}
	return s.below[key]
}

func (s *PathSet) at(path Path) *PathSet {
	for _, key := range path {
		s = s.Child(key)
	}
	return s
}

// IsWhole reports whether the empty path is a member, and so everything.
func (s *PathSet) IsWhole() bool { return s != nil && len(s.numbers) > 0 }

// Covers reports whether path is a member, or lies below one.
func (s *PathSet) Covers(path Path) bool { return s.at(path).IsWhole() }

// Touches reports whether a member lies at, above or below path.
func (s *PathSet) Touches(path Path) bool {
	at := s.at(path)
	return at != nil && (at.IsWhole() || len(at.keys) > 0)
}

// Outermost appends the members that lie below no other.
func (s *PathSet) Outermost(found []Path, prefix Path) []Path {
	if s.IsWhole() {
		return append(found, slices.Clone(prefix))
	}
	for _, key := range s.keys {
		found = s.below[key].Outermost(found, append(prefix, key))
	}
	return found
}

// each visits the number of every member.
func (s *PathSet) each(visit func(number int)) {
	for _, number := range s.numbers {
		visit(number)
	}
	for _, child := range s.below {
		child.each(visit)
	}
}

// Split returns the changes that touch the set, and the others.
func (s *PathSet) Split(changes []Change) (touching, others []Change) {
	for _, c := range changes {
		if s.Touches(c.Path) {
			touching = append(touching, c)
		} else {
			others = append(others, c)
		}
	}
	return touching, others
}
