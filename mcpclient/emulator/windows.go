package emulator

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"
)

// The service's windows, in characters: for a JSON value, and for a whole reply.
const (
	jsonWindow     = 48000
	envelopeWindow = 64000
)

// view returns the members of a reply that show the value, or as much of it as fits the window.
func (c *call) view(value *node) (*node, *failure) {
	window := cmp.Or(c.options.DataBudget, jsonWindow)
	if c.text("detail") == "full" {
		window = cmp.Or(c.options.FullDataBudget, window)
	}
	asks := func(names ...string) bool { return len(c.params.pick(names...).members()) > 0 }
	large := value.chars() > window
	switch {
	case value.is('{') && asks("key_after", "key_limit"):
		return c.keyPage(value, window)
	case value.is('{') && large:
		return c.outline(value.members(), math.MaxInt, window), nil
	case value.is('[') && (large || asks("item_offset", "item_limit")):
		return c.itemPage(value, window), nil
	case value.is('"') && (large || asks("offset", "max_chars")):
		return c.textWindow(value, window), nil
	}
	return object("value", cmp.Or(value, toNode(nil))), nil
}

// count reads a parameter that cannot be negative, with a default in place of 0.
func (c *call) count(name string, otherwise int) int {
	return cmp.Or(max(int(c.params.get(name).integer()), 0), otherwise)
}

// stub stands for a value that is left out.
func stub(value *node) *node {
	kind := value.typeName()
	if kind == "integer" {
		kind = "number"
	}
	return object("t", kind, "chars", value.chars())
}

// fill takes children until the limit or the window is reached, and at least
// one. Those over largest characters become stubs, and their positions are returned.
func fill(children []child, limit, window, largest int) (page []child, omitted []int) {
	for i, c := range children[:min(limit, len(children))] {
		tooLarge := c.value.chars() > largest
		if tooLarge {
			c.value = stub(c.value)
		}
		if window -= utf8.RuneCountInString(c.quoted) + c.value.chars() + len(":,"); window < 0 && i > 0 {
			break
		}
		if page = append(page, c); tooLarge {
			omitted = append(omitted, i)
		}
	}
	return page, omitted
}

func keyCursor(page, rest []child) *node {
	if len(page) == len(rest) {
		return object("more", false, "next_key", nil)
	}
	return object("more", true, "next_key", page[len(page)-1].name)
}

func offsetCursor(start, end, total int) *node {
	cursor := object("total", total, "offset", start, "more", end < total, "next_offset", nil)
	if end < total {
		return cursor.with("next_offset", end)
	}
	return cursor
}

func (c *call) outline(members []child, limit, window int) *node {
	page, _ := fill(members, limit, window, 0)
	outline := object("t", "object", "keys", container('{', page)).merge(keyCursor(page, members))
	switch c.options.Outline {
	case OutlineBesideValue:
		return object("outline", outline, "truncated", true)
	case OutlineUnmarked:
		return object("value", outline)
	default:
		return object("value", outline, "truncated", true)
	}
}

func (c *call) keyPage(value *node, window int) (*node, *failure) {
	all := value.members()
	rest, limit := all, c.count("key_limit", math.MaxInt)
	if after := c.params.get("key_after"); after.given() {
		at := indexOf(all, after.text())
		if at < 0 && after.text() != "" {
			return nil, invalid("key_after names no key of the value.")
		}
		rest = all[at+1:]
	}
	if c.options.PagesWithoutValues {
		return c.outline(rest, limit, window), nil
	}
	page, positions := fill(rest, limit, window, window)
	var omitted []string
	for _, i := range positions {
		omitted = append(omitted, page[i].name)
	}
	shape := object("mode", "keys", "total", len(all)).merge(keyCursor(page, rest)).with("omitted", omitted)
	return object("value", container('{', page), "truncated", len(page)-len(omitted) < len(all), "shape", shape), nil
}

func (c *call) itemPage(value *node, window int) *node {
	all, largest := value.entries(), window
	if c.options.PagesWithoutValues {
		largest = 0
	}
	start := min(c.count("item_offset", 0), len(all))
	page, omitted := fill(all[start:], c.count("item_limit", math.MaxInt), window, largest)
	for i := range omitted {
		omitted[i] += start
	}
	shape := object("mode", "items").merge(offsetCursor(start, start+len(page), len(all))).with("omitted", arrayOf(omitted))
	return object("value", container('[', page), "truncated", len(page)-len(omitted) < len(all), "shape", shape)
}

func (c *call) textWindow(value *node, window int) *node {
	// Decoding a long text anew for each window would take quadratic time.
	if c.server.decoded.from != value {
		c.server.decoded.from, c.server.decoded.runes = value, []rune(value.text())
	}
	runes := c.server.decoded.runes
	start := min(c.count("offset", 0), len(runes))
	end := start + slices.Min([]int{c.count("max_chars", window), window, len(runes) - start})
	return object("value", string(runes[start:end]), "truncated", end-start < len(runes),
		"shape", object("mode", "text").merge(offsetCursor(start, end, len(runes))))
}
