package catalog

import (
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/sahilm/fuzzy"
)

// Search returns up to limit actions that match a query, best first. Words are
// ranked by meaning. A piece of an id finds the ids that hold it, and then those
// that hold its letters in order. An empty query matches all.
func (c *Catalog) Search(query string, limit int) []*Action {
	query = strings.ToLower(strings.TrimSpace(query))
	var found []*Action
	var scores map[*Action]float64
	if strings.Contains(query, " ") || query != "" && !strings.ContainsAny(query, "._") {
		found, scores = c.rank(query)
	}
	words := strings.Fields(query)
	var byID, rest []*Action
	for _, action := range c.runnable {
		switch {
		case scores[action] > 0:
		case !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(action.ID, word) }):
			byID = append(byID, action)
		default:
			rest = append(rest, action)
		}
	}
	if len(words) > 0 {
		slices.SortStableFunc(byID, func(a, b *Action) int { return strings.Index(a.ID, words[0]) - strings.Index(b.ID, words[0]) })
	}
	if found = append(found, byID...); len(found) < limit && len(scores) == 0 {
		for _, match := range fuzzy.FindFrom(strings.Join(words, ""), ids(rest)) {
			found = append(found, rest[match.Index])
		}
	}
	return found[:min(len(found), limit)]
}

type ids []*Action

func (a ids) Len() int            { return len(a) }
func (a ids) String(i int) string { return a[i].ID }

// Nearest returns the id that name is most likely a slip for, or "".
func (c *Catalog) Nearest(name string) string {
	return Closest(name, func(yield func(string) bool) {
		for _, action := range c.runnable {
			if !yield(action.ID) {
				return
			}
		}
	})
}

// IsSlip reports whether typed is so near to meant that it can hardly be another word, as create is beside update.
func IsSlip(typed, meant string) bool {
	return meant != "" && levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(meant)) <= 2
}

// Closest returns the candidate that is the fewest edits from name, or "" if
// none is close enough to have been meant.
func Closest(name string, candidates iter.Seq[string]) string {
	name = strings.ToLower(name)
	var letters [256]int16
	for i := range len(name) {
		letters[name[i]]++
	}
	best, limit := "", min(len(name)/2, max(2, len(name)/5), 5)
	for candidate := range candidates {
		if max(len(candidate)-len(name), len(name)-len(candidate)) > limit {
			continue
		}
		lower := strings.ToLower(candidate)
		if missingLetters(letters, lower) > limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(name, lower); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// missingLetters is a cheap lower bound of the edit distance, which spares
// computing it for nearly all of a large catalog.
func missingLetters(have [256]int16, want string) (missing int) {
	for i := range len(want) {
		if have[want[i]]--; have[want[i]] < 0 {
			missing++
		}
	}
	return missing
}
