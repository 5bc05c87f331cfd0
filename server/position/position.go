// Package position converts between byte offsets in a text and LSP positions,
// whose columns count UTF-16 code units and whose lines end in LF, CRLF or CR.
package position

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"agentstack-sidecar/server/jsonc"

	"go.lsp.dev/protocol"
)

// A Mapper converts positions in one text. It is safe for concurrent use.
type Mapper struct {
	text string
	// marks are about markSpacing bytes apart, however long or short the lines are.
	marks []mark
}

const markSpacing = 512

type mark struct {
	offset int
	at     protocol.Position
}

// NewMapper indexes text.
func NewMapper(text string) *Mapper {
	m := &Mapper{text, make([]mark, 1, 2+len(text)/markSpacing)}
	for last := m.marks[0]; last.offset+markSpacing < len(text); {
		last = m.advance(last, last.offset+markSpacing)
		m.marks = append(m.marks, last)
	}
	return m
}

// advance returns the mark at a later offset. One inside a character means its end, and one inside a line break the line's.
func (m *Mapper) advance(from mark, offset int) mark {
	for offset < len(m.text) && !utf8.RuneStart(m.text[offset]) {
		offset++
	}
	if offset > 0 && strings.HasPrefix(m.text[offset-1:], "\r\n") {
		offset--
	}
	passed, at := m.text[from.offset:offset], from.at
	if breaks := strings.Count(passed, "\n") + strings.Count(passed, "\r") - strings.Count(passed, "\r\n"); breaks > 0 {
		passed, at = passed[strings.LastIndexAny(passed, "\r\n")+1:], protocol.Position{Line: at.Line + uint32(breaks)}
	}
	for _, r := range passed {
		at.Character += uint32(utf16.RuneLen(r))
	}
	return mark{offset, at}
}

// markBefore returns the last mark that is not past the place sought.
func (m *Mapper) markBefore(isPast func(mark) bool) mark {
	return m.marks[sort.Search(len(m.marks), func(i int) bool { return isPast(m.marks[i]) })-1]
}

// Position returns the position of a byte offset. An offset outside the text means its nearest end.
func (m *Mapper) Position(offset int) protocol.Position {
	offset = min(max(offset, 0), len(m.text))
	return m.advance(m.markBefore(func(k mark) bool { return k.offset > offset }), offset).at
}

// Range returns the range of the bytes from start up to end.
func (m *Mapper) Range(start, end int) protocol.Range {
	return protocol.Range{Start: m.Position(start), End: m.Position(end)}
}

// Offset returns the byte offset of a position. As LSP asks, a column past the
// end of its line means that end, and a line past the last the end of the text.
func (m *Mapper) Offset(at protocol.Position) int {
	from := m.markBefore(func(k mark) bool { return Compare(k.at, at) > 0 })
	here, rest := from.at, m.text[from.offset:]
	for i, r := range rest {
		switch isBreak := r == '\n' || r == '\r'; {
		case here.Line == at.Line && (isBreak || here.Character >= at.Character):
			return from.offset + i
		case !isBreak:
			here.Character += uint32(utf16.RuneLen(r))
		case !strings.HasPrefix(rest[i:], "\r\n"):
			here = protocol.Position{Line: here.Line + 1}
		}
	}
	return len(m.text)
}

// Compare orders two positions as they come in a text.
func Compare(a, b protocol.Position) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Character, b.Character))
}

// A Change is one edit of a didChange notification. With no range, it is the whole text.
type Change struct {
	Range *protocol.Range `json:"range"`
	Text  string          `json:"text"`
}

// Apply returns text after changes, each of which is relative to the result of the one before.
func Apply(text string, changes []Change) string {
	if edited, ok := applyBackward(text, changes); ok {
		return edited
	}
	for _, change := range changes {
		if change.Range == nil {
			text = change.Text
		} else {
			text = Replace(text, *change.Range, change.Text)
		}
	}
	return text
}

// applyBackward makes many changes in one pass, if each lies before the last, as those of
// a Replace All do. None then moves another, and one by one each would copy the whole text.
func applyBackward(text string, changes []Change) (string, bool) {
	if len(changes) < 2 || slices.ContainsFunc(changes, func(c Change) bool { return c.Range == nil }) {
		return "", false
	}
	m := NewMapper(text)
	var edits []jsonc.Edit
	for _, change := range slices.Backward(changes) {
		span := m.span(*change.Range)
		if span.End < span.Start || len(edits) > 0 && span.Start <= edits[len(edits)-1].End {
			return "", false
		}
		edits = append(edits, jsonc.Edit{Span: span, Text: change.Text})
	}
	return jsonc.Splice(text, edits), true
}

// Replace returns text with a range of it replaced.
func Replace(text string, span protocol.Range, replacement string) string {
	m := NewMapper(text)
	start, end := m.Offset(span.Start), m.Offset(span.End)
	return text[:min(start, end)] + replacement + text[max(start, end):]
}

// ApplyEdits returns text after edits that are in order, do not overlap, and all refer to text as it is.
func ApplyEdits(text string, edits []protocol.TextEdit) string {
	m, spliced := NewMapper(text), make([]jsonc.Edit, len(edits))
	for i, edit := range edits {
		spliced[i] = jsonc.Edit{Span: m.span(edit.Range), Text: edit.NewText}
	}
	return jsonc.Splice(text, spliced)
}

func (m *Mapper) span(r protocol.Range) jsonc.Span {
	return jsonc.Span{Start: m.Offset(r.Start), End: m.Offset(r.End)}
}
