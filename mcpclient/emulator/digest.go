package emulator

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// of returns the value's digest: the SHA-256 of a string's own bytes, or else of
// what Python's json.dumps(value, sort_keys=True) writes. A missing value counts as None.
func (form DigestForm) of(value *node) string {
	var text []byte
	switch {
	case form == DigestUnknown:
		text = form.appendPython([]byte("leaf:"), gjson.Parse(value.String()))
	case form != DigestQuoted && value.is('"'):
		text = []byte(value.text())
	default:
		text = form.appendPython(make([]byte, 0, value.size()*5/4), gjson.Parse(value.String()))
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func (form DigestForm) appendPython(out []byte, value gjson.Result) []byte {
	switch value.Type {
	case gjson.String:
		return form.appendPythonString(out, value.Raw)
	case gjson.Number:
		return append(out, pythonNumber(value.Raw)...)
	case gjson.Null, gjson.True, gjson.False:
		return append(out, value.Raw...)
	case gjson.JSON:
	}
	type entry struct{ name, quoted, value string }
	var entries []entry
	value.ForEach(func(name, value gjson.Result) bool {
		entries = append(entries, entry{name.Str, name.Raw, value.Raw})
		return true
	})
	if value.IsObject() {
		// The order of UTF-8 bytes is that of code points, by which Python sorts.
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	}
	out = append(out, value.Raw[0])
	for i, e := range entries {
		if i > 0 {
			out = append(out, ", "...)
		}
		if value.IsObject() {
			out = append(form.appendPythonString(out, e.quoted), ": "...)
		}
		out = form.appendPython(out, gjson.Parse(e.value))
	}
	return append(out, value.Raw[len(value.Raw)-1])
}

// appendPythonString works on the quoted text, since decoding would lose the
// lone surrogates that Python keeps.
func (form DigestForm) appendPythonString(out []byte, quoted string) []byte {
	const escaped, letters = "\"\\\b\f\n\r\t/", `"\bfnrt/`
	out = append(out, '"')
	for rest := quoted[1 : len(quoted)-1]; rest != ""; {
		r, width := utf8.DecodeRuneInString(rest)
		switch {
		case r == '\\' && rest[1] == 'u':
			unit, _ := strconv.ParseUint(rest[2:6], 16, 16) // the text is valid JSON
			r, width = rune(unit), 6
		case r == '\\':
			r, width = rune(escaped[strings.IndexByte(letters, rest[1])]), 2
		}
		rest = rest[width:]
		if utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) {
			low, _ := strconv.ParseUint(rest[2:6], 16, 16)
			if pair := utf16.DecodeRune(r, rune(low)); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		switch {
		case r >= ' ' && r <= '~' && r != '"' && r != '\\':
			out = append(out, byte(r))
		case strings.ContainsRune(escaped, r):
			out = append(out, '\\', letters[strings.IndexRune(escaped, r)])
		case form == DigestUnescaped && r > '~' && !utf16.IsSurrogate(r):
			out = utf8.AppendRune(out, r)
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			out = fmt.Appendf(out, `\u%04x\u%04x`, high, low)
		default:
			out = fmt.Appendf(out, `\u%04x`, r)
		}
	}
	return append(out, '"')
}

// pythonNumber keeps an integer exact, and writes any other number as repr(float) does.
func pythonNumber(text string) string {
	if text == "-0" {
		return "0"
	}
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	value, _ := strconv.ParseFloat(text, 64) // out of range is infinite, as in Python
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return "Infinity"
	case math.IsInf(value, -1):
		return "-Infinity"
	case size != 0 && size < 1e-4, size >= 1e16:
		return strconv.FormatFloat(value, 'e', -1, 64)
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
