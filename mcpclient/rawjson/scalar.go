package rawjson

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The characters that have a short escape, and the letters that stand for them.
const (
	escapedCharacters = "\"\\\b\f\n\r\t/"
	escapeLetters     = `"\bfnrt/`
)

// unquote returns the characters of a JSON string. Unlike jsontext it keeps
// half a surrogate pair (as WTF-8), so different strings stay different.
func unquote(quoted []byte) []byte {
	s := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(s, '\\') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for len(s) > 0 {
		switch {
		case s[0] != '\\':
			out, s = append(out, s[0]), s[1:]
		case s[1] != 'u':
			out, s = append(out, escapedCharacters[strings.IndexByte(escapeLetters, s[1])]), s[2:]
		default:
			r := codeUnit(s)
			s = s[6:]
			if !utf16.IsSurrogate(r) {
				out = utf8.AppendRune(out, r)
			} else if pair := utf16.DecodeRune(r, codeUnit(s)); pair != utf8.RuneError {
				out, s = utf8.AppendRune(out, pair), s[6:]
			} else {
				out = append(out, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
			}
		}
	}
	return out
}

// codeUnit returns the value of the \u escape that s starts with, or 0.
func codeUnit(s []byte) rune {
	if !bytes.HasPrefix(s, []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(s[2:6]), 16, 16)
	return rune(unit)
}

// appendASCII quotes the result of unquote as Python does with ensure_ascii.
func appendASCII(out, s []byte) []byte {
	out = append(out, '"')
	for len(s) > 0 {
		if c := s[0]; c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			out, s = append(out, c), s[1:]
			continue
		}
		r, size := utf8.DecodeRune(s)
		if size == 1 && s[0] == 0xED && len(s) >= 3 {
			r, size = 0xD000|rune(s[1]&0x3F)<<6|rune(s[2]&0x3F), 3
		}
		s = s[size:]
		if short := strings.IndexRune(escapedCharacters, r); short >= 0 {
			out = append(out, '\\', escapeLetters[short])
		} else if r > 0xFFFF {
			high, low := utf16.EncodeRune(r)
			out = appendEscape(appendEscape(out, high), low)
		} else {
			out = appendEscape(out, r)
		}
	}
	return append(out, '"')
}

func appendEscape(out []byte, unit rune) []byte {
	const digits = "0123456789abcdef"
	return append(out, '\\', 'u', digits[unit>>12], digits[unit>>8&15], digits[unit>>4&15], digits[unit&15])
}

func isNumber(first byte) bool { return first == '-' || first >= '0' && first <= '9' }

func isInteger(number []byte) bool {
	for _, c := range number {
		if c == '.' || c == 'e' || c == 'E' {
			return false
		}
	}
	return true
}

func appendInteger(out, number []byte) []byte {
	if string(number) == "-0" {
		return append(out, '0')
	}
	return append(out, number...)
}

// appendExactNumber writes one spelling for each decimal value, with no
// rounding: 1.10, 1.1 and 11e-1 come out alike. An integer stays apart from a
// fraction of the same value, as 1 and 1.0 do in the service.
func appendExactNumber(out, number []byte) []byte {
	if isInteger(number) {
		return appendInteger(out, number)
	}
	mantissa, exponent := number, int64(0)
	if e := max(bytes.IndexByte(number, 'e'), bytes.IndexByte(number, 'E')); e >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(string(number[e+1:]), 10, 62); err != nil {
			return append(out, number...)
		}
		mantissa = number[:e]
	}
	if mantissa[0] == '-' {
		out, mantissa = append(out, '-'), mantissa[1:]
	}
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	start := len(out)
	out = append(append(out, whole...), fraction...)
	digits := bytes.TrimLeft(out[start:], "0")
	significant := bytes.TrimRight(digits, "0")
	if len(significant) == 0 {
		return append(out[:start], "0e0"...)
	}
	exponent += int64(len(digits) - len(significant) - len(fraction))
	return strconv.AppendInt(append(append(out[:start], significant...), 'e'), exponent, 10)
}

// appendPythonNumber writes number as Python does after reading it.
func appendPythonNumber(out, number []byte) []byte {
	if isInteger(number) {
		return appendInteger(out, number)
	}
	f, _ := strconv.ParseFloat(string(number), 64) // out of range gives an infinity, as in Python
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(out, f, 'f', -1, 64), ".0"...)
	}
	return strconv.AppendFloat(out, f, 'f', -1, 64)
}

func scalarsEqual(a, b []byte) bool {
	switch {
	case bytes.Equal(a, b):
		return true
	case a[0] == '"' && b[0] == '"':
		return bytes.Equal(unquote(a), unquote(b))
	case isNumber(a[0]) && isNumber(b[0]):
		var first, second [32]byte
		return bytes.Equal(appendExactNumber(first[:0], a), appendExactNumber(second[:0], b))
	}
	return false
}
