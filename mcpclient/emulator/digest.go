package emulator

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// of returns the value's digest: the SHA-256 of a string's own bytes, or else of
// what Python's json.dumps(value, sort_keys=True) writes. A missing value counts as None.
func (form DigestForm) of(value *node) string {
	value = cmp.Or(value, toNode(nil))
	var text []byte
	switch {
	case form == DigestUnknown:
		text = append([]byte("leaf:"), form.python(value)...)
	case form != DigestQuoted && value.is('"'):
		text = []byte(value.text())
	default:
		text = form.python(value)
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// pythonText stays with a value that was hashed, and with the small parts of a large one.
// So the four digests of a save, before and after in its dry run and its commit, share their work.
type pythonText struct {
	form DigestForm
	text []byte
}

func (form DigestForm) python(value *node) []byte {
	known := value.python.Load()
	if known == nil || known.form != form {
		known = &pythonText{form, form.appendPython(make([]byte, 0, value.size()*5/4), value)}
		value.python.Store(known)
	}
	return known.text
}

func (n *node) isSmall() bool { return n.raw != "" && len(n.raw) < 4096 }

func (form DigestForm) appendPython(out []byte, value *node) []byte {
	var children []child
	switch {
	case value.is('"'):
		return form.appendPythonString(out, value.raw)
	case value.is('0'):
		return append(out, pythonNumber(value.raw)...)
	case !value.is('{') && !value.is('['):
		return append(out, value.raw...)
	case value.isSmall():
		children = split(value.raw) // entries would keep a node for every value inside
	default:
		children = slices.Clone(value.entries())
	}
	brackets := "[]"
	if value.is('{') {
		brackets = "{}"
		// The order of UTF-8 bytes is that of code points, by which Python sorts.
		slices.SortFunc(children, func(a, b child) int { return strings.Compare(a.name, b.name) })
	}
	out = append(out, brackets[0])
	for i, c := range children {
		if i > 0 {
			out = append(out, ", "...)
		}
		if value.is('{') {
			out = append(form.appendPythonString(out, c.quoted), ": "...)
		}
		if c.value.isSmall() && !value.isSmall() {
			out = append(out, form.python(c.value)...)
		} else {
			out = form.appendPython(out, c.value)
		}
	}
	return append(out, brackets[1])
}

// appendPythonString works on the quoted text, since decoding would lose the
// lone surrogates that Python keeps.
func (form DigestForm) appendPythonString(out []byte, quoted string) []byte {
	const escaped, letters = "\"\\\b\f\n\r\t/", `"\bfnrt/`
	if !strings.ContainsFunc(quoted, func(r rune) bool { return r > '~' || r == '\\' }) {
		return append(out, quoted...)
	}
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
