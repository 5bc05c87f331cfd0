package mcpclient

import (
	"bytes"
	"slices"

	"agentstack-sidecar/mcpclient/rawjson"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

func encode(value any) ([]byte, error) { return encodeSized(value, rawSize(value)) }

// encodeSized makes room first for size bytes of raw JSON. Growing token by token
// would take five times as much.
func encodeSized(value any, size int) ([]byte, error) {
	// The encoder enlarges a buffer that is over three quarters full.
	encoded := bytes.NewBuffer(make([]byte, 0, size+size/2+512))
	if err := json.MarshalWrite(encoded, value, rawjson.Verbatim, json.Deterministic(true)); err != nil {
		return nil, Errorf(Invalid, "The parameters are not valid JSON: %w.", err)
	}
	return encoded.Bytes(), nil
}

func rawSize(value any) (size int) {
	switch value := value.(type) {
	case jsontext.Value:
		return len(value)
	case Params:
		for _, member := range value {
			size += rawSize(member)
		}
	}
	return size
}

// An object is one level of a JSON object, read in a single pass. Its values
// point into the text, so large ones are skipped over, not copied.
type object map[string]gjson.Result

// members returns nil for anything but an object.
func members(value gjson.Result) object {
	if !value.IsObject() {
		return nil
	}
	return value.Map()
}

// first returns the first of the named members that is neither null nor "".
func (o object) first(names ...string) gjson.Result {
	for _, name := range names {
		if value := o[name]; value.Type != gjson.Null && value.Raw != `""` {
			return value
		}
	}
	return gjson.Result{}
}

func (o object) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o[name].Exists() })
}

func (o object) hasOnly(names []string) bool {
	for name := range o {
		if !slices.Contains(names, name) {
			return false
		}
	}
	return true
}

// saysNo reports whether either spelling of the success flag is false.
func (o object) saysNo() bool {
	return o["ok"].Type == gjson.False || o["success"].Type == gjson.False
}

func (o object) hasError() bool {
	said := o["error"]
	return said.Str != "" || len(members(said)) > 0
}

// DeeperThan reports whether JSON text nests more than limit deep. It is safe on
// any input, so it can guard a parser that recurses.
func DeeperThan[Text ~string | ~[]byte](text Text, limit int) bool {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > limit {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}
