package projectfiles

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
)

// maxItemPairs bounds the search for items that have moved.
const maxItemPairs = 100_000

// pairItems finds, for each item of the service's array, the item of the template's that
// stands for it. Going by position alone would hand a secret to another item after a move.
// It reports whether an item with a variable or a secret of its own is left over.
func (t *template) pairItems(own, theirs *jsonc.Node, text string) (pairs []*jsonc.Node, doubtful bool) {
	pairs = make([]*jsonc.Node, len(theirs.Items))
	if !own.Is(jsonc.KindArray) || !t.holds(own) {
		return pairs, false
	}
	plain := map[string][]*jsonc.Node{}
	for _, item := range own.Items {
		if !t.holds(item) {
			hash := rawjson.Fingerprint(t.raw(item))
			plain[hash] = append(plain[hash], item)
		}
	}
	isPaired := map[*jsonc.Node]bool{}
	pair := func(i int, item *jsonc.Node) { pairs[i], isPaired[item] = item, true }
	var items []*jsonc.Node
	var open []int
	gatherRest := func() {
		items, open = slices.DeleteFunc(slices.Clone(own.Items), func(item *jsonc.Node) bool { return isPaired[item] }), nil
		for i := range pairs {
			if pairs[i] == nil {
				open = append(open, i)
			}
		}
	}

	for i, item := range theirs.Items {
		if hash := rawjson.Fingerprint(jsontext.Value(text[item.Start:item.End])); len(plain[hash]) > 0 {
			pair(i, plain[hash][0])
			plain[hash] = plain[hash][1:]
		}
	}
	gatherRest()
	inOrder := func() bool {
		return slices.EqualFunc(items, open, func(item *jsonc.Node, i int) bool { return t.fits(item, theirs.Items[i], text) })
	}
	if !inOrder() {
		if len(items)*len(open) > maxItemPairs {
			return pairs, true
		}
		for _, item := range items {
			fitting := slices.DeleteFunc(slices.Clone(open), func(i int) bool { return pairs[i] != nil || !t.fits(item, theirs.Items[i], text) })
			if len(fitting) == 1 {
				pair(fitting[0], item)
			}
		}
		gatherRest()
	}
	// What is left has been edited in place, if the numbers agree.
	if len(items) != len(open) {
		items = slices.DeleteFunc(items, func(item *jsonc.Node) bool { return !t.holds(item) })
	}
	if len(items) == len(open) {
		for n, i := range open {
			pair(i, items[n])
		}
		return pairs, false
	}
	return pairs, slices.ContainsFunc(items, t.setsValue)
}

// fits reports whether the service's value equals the template's, whatever it has in the slots.
func (t *template) fits(own, theirs *jsonc.Node, text string) bool {
	switch {
	case theirs == nil:
		return false
	case t.holders[own] != nil:
		return true
	case !t.holds(own):
		return rawjson.Equal(t.raw(own), jsontext.Value(text[theirs.Start:theirs.End]))
	case own.Kind != theirs.Kind || len(own.Members) != len(theirs.Members):
		return false
	}
	members := membersOf(theirs)
	return !slices.ContainsFunc(own.Members, func(m jsonc.Member) bool { return !t.fits(m.Value, members[m.Key.Text], text) }) &&
		slices.EqualFunc(own.Items, theirs.Items, func(a, b *jsonc.Node) bool { return t.fits(a, b, text) })
}

// setsValue reports whether a slot at or below n does more than keep a value.
func (t *template) setsValue(n *jsonc.Node) bool {
	if s := t.holders[n]; s != nil || !t.holds(n) {
		return s != nil && !s.keep
	}
	return slices.ContainsFunc(n.Items, t.setsValue) || slices.ContainsFunc(n.Members, func(m jsonc.Member) bool { return t.setsValue(m.Value) })
}
