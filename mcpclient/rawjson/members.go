package rawjson

import (
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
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

// Items returns the items of an array, and nothing for another value.
func Items(array jsontext.Value) (items []jsontext.Value) {
	if array.Kind() == '[' {
		for _, item := range gjson.ParseBytes(array).Array() {
			items = append(items, jsontext.Value(item.Raw))
		}
	}
	return items
}

// Leaves counts the values in value that hold no other.
func Leaves(value jsontext.Value) int {
	x, _ := newIndex(value)
	count := min(len(value), 1)
	for _, c := range x.containers {
		count += int(c.commas)
	}
	return count
}

// Verbatim are the options under which users' JSON passes through encoding and decoding as it is.
var Verbatim = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))

// Marshal encodes a value of the program's own, which may hold users' JSON. Only a bug can make that fail.
func Marshal(value any) jsontext.Value {
	encoded, err := json.Marshal(value, Verbatim)
	if err != nil {
		panic(err)
	}
	return encoded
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
func Quote(text string) jsontext.Value {
	if !utf8.ValidString(text) {
		return appendASCII(nil, []byte(text))
	}
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}

// Get returns the value at path, or nil.
func Get(document jsontext.Value, path Path) jsontext.Value {
	if len(path) == 0 || document == nil {
		return document
	}
	return GetAll(document, []Path{path})[0]
}
