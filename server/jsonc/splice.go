package jsonc

import "strings"

// An Edit puts text in place of a span.
type Edit struct {
	Span
	Text string
}

// Splice returns text after edits, which are in its order and do not overlap.
func Splice(text string, edits []Edit) string {
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for _, e := range edits {
		out.WriteString(text[copied:e.Start])
		out.WriteString(e.Text)
		copied = e.End
	}
	out.WriteString(text[copied:])
	return out.String()
}
