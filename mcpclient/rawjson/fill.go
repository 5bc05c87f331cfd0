package rawjson

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendFilled appends a compact object, with text in place of the empty string at a key. It
// allocates once, where marshalling a text of megabytes would copy it several times.
func AppendFilled(dst []byte, object jsontext.Value, key, text string) []byte {
	name := append(Quote(key), ':')
	before, after, _ := bytes.Cut(object, append(name, `""`...))
	escapes := strings.Count(text, "\n") + strings.Count(text, `"`) + strings.Count(text, `\`)
	dst = slices.Grow(dst, len(object)+len(text)+escapes+len("}"))               // the caller may have an object to close
	dst, _ = jsontext.AppendQuote(append(append(dst, before...), name...), text) // invalid UTF-8 is replaced
	return append(dst, after...)
}
