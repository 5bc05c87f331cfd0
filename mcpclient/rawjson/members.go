package rawjson

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Members yields the keys and values of an object, and nothing for another value.
func Members(object jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		if object.Kind() == '{' {
			gjson.ParseBytes(object).ForEach(func(key, value gjson.Result) bool { return yield(key.Str, jsontext.Value(value.Raw)) })
		}
	}
}

// A Member is a key and its value.
type Member struct {
	Key   string
	Value jsontext.Value
}

// Object builds an object, leaving out the members whose value is nil.
func Object(members ...Member) jsontext.Value {
	changes := make([]Change, len(members))
	for i, m := range members {
		changes[i] = Change{Path: Path{m.Key}, After: m.Value}
	}
	return Apply(jsontext.Value("{}"), changes)
}

// Array builds an array of items, each of which is JSON.
func Array[Item ~string | ~[]byte](items []Item) jsontext.Value {
	size := len("[]")
	for _, item := range items {
		size += len(item) + len(",")
	}
	array := append(make(jsontext.Value, 0, size), '[')
	for i, item := range items {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, item...)
	}
	return append(array, ']')
}

// Quote returns text as a JSON string.
func Quote(text string) jsontext.Value { return quote(text) }

// Get returns the value at path, or nil.
func Get(document jsontext.Value, path Path) jsontext.Value {
	if len(path) == 0 || document == nil {
		return document
	}
	return GetAll(document, []Path{path})[0]
}
