// Package position converts between byte offsets in a text and LSP positions,
// whose columns count UTF-16 code units and whose lines end in LF, CRLF or CR.
package position

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"
)

// A Mapper converts positions in one text. It is safe for concurrent use.
type Mapper struct {
	text string
	// marks holds the start of every line, and a point every markSpacing bytes
	// within a long one, so that a minified file costs no more than any other.
	marks []mark
}

const markSpacing = 512

type mark struct {
	offset int
	at     protocol.Position
}

// NewMapper indexes text.
func NewMapper(text string) *Mapper {
	marks := make([]mark, 1, 1+strings.Count(text, "\n"))
	var at protocol.Position
	var size int
	for offset := 0; offset < len(text); offset += size {
		if at.Character == 0 {
			// A short line needs no mark within it, and so no counting.
			line := text[offset:min(offset+markSpacing, len(text))]
			if size = strings.IndexByte(line, '\n') + 1; size > 0 && strings.IndexByte(line[:max(size-2, 0)], '\r') < 0 {
				at.Line++
				marks = append(marks, mark{offset + size, at})
				continue
			}
		}
		var r rune
		switch r, size = utf8.DecodeRuneInString(text[offset:]); {
		case r == '\r' && offset+1 < len(text) && text[offset+1] == '\n':
		case r == '\n' || r == '\r':
			at = protocol.Position{Line: at.Line + 1}
			marks = append(marks, mark{offset + 1, at})
		default:
			if offset-marks[len(marks)-1].offset >= markSpacing {
				marks = append(marks, mark{offset, at})
			}
			at.Character += uint32(utf16.RuneLen(r))
		}
	}
	return &Mapper{text, marks}
}

// Position returns the position of a byte offset. An offset outside the text
// means its nearest end, and one inside a character or a line break its end or
// the line's.
func (m *Mapper) Position(offset int) protocol.Position {
	offset = max(offset, 0)
	i, exact := slices.BinarySearchFunc(m.marks, offset, func(k mark, offset int) int { return k.offset - offset })
	if !exact {
		i--
	}
	return m.advance(m.marks[i], func(k mark) bool { return k.offset >= offset }).at
}

// Range returns the range of the bytes from start up to end.
func (m *Mapper) Range(start, end int) protocol.Range {
	return protocol.Range{Start: m.Position(start), End: m.Position(end)}
}

// Offset returns the byte offset of a position. As LSP asks, a column past the
// end of its line means that end, and a line past the last the end of the text.
func (m *Mapper) Offset(at protocol.Position) int {
	if at.Line > m.marks[len(m.marks)-1].at.Line {
		return len(m.text)
	}
	i, exact := slices.BinarySearchFunc(m.marks, at, func(k mark, at protocol.Position) int { return Compare(k.at, at) })
	if !exact {
		i--
	}
	return m.advance(m.marks[i], func(k mark) bool { return k.at.Character >= at.Character }).offset
}

// advance walks along a line until arrived holds or the line ends.
func (m *Mapper) advance(from mark, arrived func(mark) bool) mark {
	at := from.at
	for i, r := range m.text[from.offset:] {
		if here := (mark{from.offset + i, at}); r == '\n' || r == '\r' || arrived(here) {
			return here
		}
		at.Character += uint32(utf16.RuneLen(r))
	}
	return mark{len(m.text), at}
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
	const worthIndexing = 8
	if len(changes) < worthIndexing || slices.ContainsFunc(changes, func(c Change) bool { return c.Range == nil }) {
		return "", false
	}
	m := NewMapper(text)
	var edited strings.Builder
	edited.Grow(len(text))
	copied := 0
	for i, change := range slices.Backward(changes) {
		start, end := m.Offset(change.Range.Start), m.Offset(change.Range.End)
		if end < start || start <= copied && i < len(changes)-1 {
			return "", false
		}
		edited.WriteString(text[copied:start])
		edited.WriteString(change.Text)
		copied = end
	}
	edited.WriteString(text[copied:])
	return edited.String(), true
}

// Replace returns text with a range of it replaced.
func Replace(text string, span protocol.Range, replacement string) string {
	start, end := offsetIn(text, span.Start), offsetIn(text, span.End)
	return text[:min(start, end)] + replacement + text[max(start, end):]
}

// offsetIn maps only the block of lines that holds a position. Counting the
// lines before it is many times faster, which a keystroke in megabytes needs.
func offsetIn(text string, at protocol.Position) int {
	const blockSize = 16 << 10
	for start := 0; ; {
		block := text[start:]
		if len(block) > blockSize {
			if more := strings.IndexByte(block[blockSize:], '\n'); more >= 0 {
				block = block[:blockSize+more+1]
			}
		}
		lines := uint32(strings.Count(block, "\n") + strings.Count(block, "\r") - strings.Count(block, "\r\n"))
		if at.Line < lines || start+len(block) == len(text) {
			return start + NewMapper(block).Offset(at)
		}
		start, at.Line = start+len(block), at.Line-lines
	}
}

// ApplyEdits returns text after edits that are in order, do not overlap, and all refer to text as it is.
func ApplyEdits(text string, edits []protocol.TextEdit) string {
	var out strings.Builder
	mapper, done := NewMapper(text), 0
	for _, edit := range edits {
		out.WriteString(text[done:mapper.Offset(edit.Range.Start)])
		out.WriteString(edit.NewText)
		done = mapper.Offset(edit.Range.End)
	}
	return out.String() + text[done:]
}
