package jsonlang

import (
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/jsonc"
)

// Format returns the edits that give each member and item a line. They touch only the space between
// tokens, so numbers, strings and comments stay as typed. A text with a syntax error gets none.
func (f *File) Format(indent string) (edits []protocol.TextEdit) {
	if f.Syntax != nil || len(f.Text) > MaxTreeBytes {
		return nil
	}
	newline, depth, size := f.newline(), 0, 0
	end := len(f.Text) - len(strings.TrimPrefix(f.Text, "\uFEFF"))
	setGap := func(upTo int, space string) {
		if size += len(space); f.Text[end:upTo] != space {
			edits = append(edits, protocol.TextEdit{Range: f.mapper().Range(end, upTo), NewText: space})
		}
	}
	var previous string
	var lastCode byte // the kind of the last token that is no comment
	for span := range jsonc.Tokens(f.Text) {
		token := f.Text[span.Start:span.End]
		isComment, closes, opened := span.Kind == jsonc.KindComment, token == "}" || token == "]", lastCode == '{' || lastCode == '['
		if closes {
			depth--
		}
		startsLine := strings.ContainsAny(f.Text[end:span.Start], "\r\n")
		switch {
		case previous == "", closes && (previous == "{" || previous == "["):
			setGap(span.Start, "")
		case isComment && startsLine, strings.HasPrefix(previous, "//"), !isComment && (closes || opened || lastCode == ',' || lastCode == 0):
			setGap(span.Start, newline+strings.Repeat(indent, depth))
		case token == "," || token == ":":
			setGap(span.Start, "")
		default:
			setGap(span.Start, " ")
		}
		if size > 4*MaxTreeBytes {
			return nil // indenting costs lines times depth
		}
		if token == "{" || token == "[" {
			depth++
		}
		if previous, end = token, span.End; !isComment {
			lastCode = span.Kind
		}
	}
	setGap(len(f.Text), newline)
	return edits
}

func (f *File) newline() string {
	if i := strings.IndexByte(f.Text, '\n'); i > 0 && f.Text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
