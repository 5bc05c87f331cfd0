package rawjson

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/pretty"
)

// Format lays value out for a buffer: a line for each member and item, and a
// final newline. Keys, strings and numbers keep their order and text.
//
// Indenting costs lines times depth, which could turn megabytes into gigabytes.
// So a value that it would swell out of proportion stays on one line.
func Format(value jsontext.Value) string {
	const indent = "  "
	if indents(value)*len(indent) > min(8*len(value)+2<<20, 48<<20) {
		return string(pretty.Ugly(value)) + "\n"
	}
	return string(pretty.PrettyOptions(value, &pretty.Options{Indent: indent}))
}

// indents is about the sum of the depths of value's lines.
func indents(value jsontext.Value) (sum int) {
	x, _ := newIndex(value)
	var open []container
	for i, c := range x.containers {
		for len(open) > 0 && int(open[len(open)-1].next) <= i {
			open = open[:len(open)-1]
		}
		open = append(open, c)
		sum += len(open) * (int(c.commas) + 2)
	}
	return sum
}

// Compact removes the whitespace from value, in place.
func Compact(value jsontext.Value) jsontext.Value { return pretty.UglyInPlace(value) }
