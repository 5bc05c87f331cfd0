// Package jsonc reads JSON as people type it: with a byte order mark, any line
// ending, comments and trailing commas.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxDepth is how deep objects and arrays may nest.
const MaxDepth = 512

const (
	byteOrderMark = "\uFEFF"
	whitespace    = " \t\r\n"
)

// Error says where and why a text is not JSON.
type Error struct {
	Offset int // in bytes from the start of the text
	Line   int // from 1
	Column int // from 1, in characters
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// Decode turns the bytes of a file into text. It honours a byte order mark,
// since Windows PowerShell redirects output as UTF-16.
func Decode(file []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(file))
	return text, err
}

// Parse returns text as strict JSON, or an *Error. What strict JSON forbids is
// replaced by spaces and nothing else changes, so key order and number text
// are intact, and an offset into the result is an offset into text.
func Parse(text string) (jsontext.Value, error) {
	strict := []byte(text)
	keys := keyWatch{seed: maphash.MakeSeed()}
	if err := blankExtras(text, strict, &keys); err != nil {
		return nil, err.locate(text)
	}
	if err := validate(strict, keys.mayRepeat); err != nil {
		return nil, err.locate(text)
	}
	return strict, nil
}

// blankExtras overwrites the byte order mark, comments and trailing commas in b, which is a copy of
// text. It builds no tree, which for a large document would cost many times its size.
func blankExtras(text string, b []byte, keys *keyWatch) *Error {
	blank(b[:start(text)])
	var lastString []byte
	afterValue := false
	comma := -1 // the last comma, if it followed a value and nothing has followed it
	for i := start(text); i < len(b); i++ {
		switch b[i] {
		case ' ', '\t', '\r', '\n':
			continue
		case '/':
			comment := tokenAfter(text, i)
			if comment.Kind != KindComment {
				return &Error{Offset: i, Reason: "invalid character '/' outside a string or comment"}
			} else if !comment.Closed {
				return &Error{Offset: i, Reason: "the comment is not closed"}
			}
			blank(b[i:comment.End])
			i = comment.End - 1
			continue
		case '"':
			length, closed := stringLength(text[i:])
			if !closed && i+length < len(b) {
				return &Error{Offset: i + length, Reason: "the string is not closed before the end of the line"}
			}
			lastString, i = b[i:i+length], i+length-1
		case ',':
			if comma = -1; afterValue {
				comma = i
			}
			afterValue = false
			continue
		case ':':
			keys.add(lastString)
			lastString = nil
		case '{', '[':
			if keys.open(); len(keys.starts) > MaxDepth {
				return &Error{Offset: i, Reason: fmt.Sprintf("the JSON is nested deeper than the limit of %d levels", MaxDepth)}
			}
		case '}', ']':
			if keys.close(); comma >= 0 {
				b[comma] = ' '
			}
		}
		comma, afterValue = -1, b[i] != '{' && b[i] != '[' && b[i] != ':'
	}
	return nil
}

// keyWatch tells from hashes whether an object may repeat a key. The decoder's
// own check is kept for saying where, since on a wide object it takes twelve
// times the text's size in memory.
type keyWatch struct {
	seed      maphash.Seed
	hashes    []uint64
	starts    []int // where in hashes each open container's keys start
	unquoted  []byte
	mayRepeat bool
}

func (w *keyWatch) open() { w.starts = append(w.starts, len(w.hashes)) }

func (w *keyWatch) add(quotedKey []byte) {
	w.unquoted, _ = jsontext.AppendUnquote(w.unquoted[:0], quotedKey) // a bad string is the decoder's to report
	if len(w.hashes) == cap(w.hashes) {
		w.hashes = slices.Grow(w.hashes, len(w.hashes)+16) // append grows large slices in small steps
	}
	w.hashes = append(w.hashes, maphash.Bytes(w.seed, w.unquoted))
}

func (w *keyWatch) close() {
	if len(w.starts) == 0 {
		return
	}
	start := w.starts[len(w.starts)-1]
	own := w.hashes[start:]
	slices.Sort(own)
	w.mayRepeat = w.mayRepeat || len(slices.Compact(own)) < len(own)
	w.hashes, w.starts = w.hashes[:start], w.starts[:len(w.starts)-1]
}

func blank(b []byte) {
	for i, c := range b {
		if c != '\n' && c != '\r' {
			b[i] = ' '
		}
	}
}

func validate(b []byte, keysMayRepeat bool) *Error {
	if !utf8.Valid(b) {
		return &Error{Offset: firstInvalidByte(b), Reason: "the text is not UTF-8"}
	}
	// The bytes are valid, so AllowInvalidUTF8 admits only an escape of half a
	// surrogate pair, which JavaScript and Python both write and keep.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(b), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(!keysMayRepeat))
	_, err := decoder.ReadValue()
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &Error{Offset: len(bytes.TrimRight(b, whitespace)), Reason: "the text ends before the JSON does"}
	case errors.As(err, &syntax) && errors.Is(err, jsontext.ErrDuplicateName):
		return &Error{Offset: int(syntax.ByteOffset), Reason: fmt.Sprintf("the key %q is repeated", syntax.JSONPointer.LastToken())}
	case errors.As(err, &syntax):
		return &Error{Offset: int(syntax.ByteOffset), Reason: syntax.Err.Error()}
	case err != nil:
		return &Error{Reason: "the text is empty"}
	}
	if rest := bytes.TrimLeft(b[decoder.InputOffset():], whitespace); len(rest) > 0 {
		return &Error{Offset: len(b) - len(rest), Reason: "more text follows the end of the JSON"}
	}
	return nil
}

func firstInvalidByte(b []byte) int {
	for offset := 0; ; {
		r, size := utf8.DecodeRune(b[offset:])
		if r == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}

// locate fills in the line and column of e's offset.
func (e *Error) locate(text string) *Error {
	before := strings.TrimPrefix(text[:e.Offset], byteOrderMark)
	e.Line = 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	e.Column = 1 + utf8.RuneCountInString(before[strings.LastIndexAny(before, "\r\n")+1:])
	return e
}
