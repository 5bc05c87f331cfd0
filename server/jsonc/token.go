package jsonc

import (
	"iter"
	"strings"
)

// A Span is the bytes of a text from start up to end.
type Span struct{ Start, End int }

// Touches reports whether offset is in s or at either end.
func (s Span) Touches(offset int) bool { return s.Start <= offset && offset <= s.End }

// The kinds of node and token. Punctuation is its own kind.
const (
	KindObject  = '{'
	KindArray   = '['
	KindString  = '"'
	KindWord    = 'w' // a number, true, false, null, or a slip
	KindComment = '/'
	kindEnd     = 0
)

// A Token is a string, a word, a comment or a punctuation mark.
type Token struct {
	Span
	Kind   byte
	Closed bool // it has its final quote or bracket, or the end of its comment
}

// Tokens yields the tokens of a text, whatever state it is in.
func Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for t := tokenAfter(text, start(text)); t.Kind != kindEnd && yield(t); {
			t = tokenAfter(text, t.End)
		}
	}
}

// start returns the offset after any byte order mark.
func start(text string) int { return len(text) - len(strings.TrimPrefix(text, byteOrderMark)) }

// tokenAfter returns the first token from an offset on.
func tokenAfter(text string, offset int) Token {
	for offset < len(text) && isSpace(text[offset]) {
		offset++
	}
	rest, kind, length, closed := text[offset:], byte(KindWord), 1, true
	switch {
	case rest == "":
		kind, length = kindEnd, 0
	case isPunctuation(rest[0]):
		kind = rest[0]
	case rest[0] == '"':
		kind = KindString
		length, closed = stringLength(rest)
	case strings.HasPrefix(rest, "//"):
		if kind, length = KindComment, strings.IndexAny(rest, "\r\n"); length < 0 {
			length = len(rest)
		}
	case strings.HasPrefix(rest, "/*"):
		_, after, found := strings.Cut(rest[2:], "*/")
		kind, length, closed = KindComment, len(rest)-len(after), found
	default:
		for length < len(rest) && !endsWord(rest[length]) {
			length++
		}
	}
	return Token{Span{offset, offset + length}, kind, closed}
}

// stringLength stops at the end of the line, so that an open quote spoils no more.
func stringLength(text string) (length int, closed bool) {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1, true
		case '\n', '\r':
			return i, false
		case '\\':
			if i+1 < len(text) && !isSpace(text[i+1]) {
				i++
			}
		}
	}
	return len(text), false
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func isPunctuation(c byte) bool {
	return c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']'
}

func endsWord(c byte) bool { return isPunctuation(c) || isSpace(c) || c == '"' || c == '/' }
