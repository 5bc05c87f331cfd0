package redact

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A pair is an object such as {"name": "DB_PASSWORD", "value": …} or
// {"path": "db.password", "old": …, "new": …}, in which one member names the others.

const longestPairMember = len("parameter_value")

// IsPairValue reports whether a member of this name would hold the value of a pair.
func IsPairValue(name string) bool {
	return len(name) <= longestPairMember && (isPlainPairValue(name) || slices.Contains(
		[]string{"val", "values", "default", "defaultvalue", "old", "new", "oldvalue", "newvalue", "before", "after"}, squash(name)))
}

// isPlainPairValue is [IsPairValue] for the names that seldom stand outside a pair.
func isPlainPairValue(name string) bool {
	const value = "value"
	at := len(name) - len(value)
	return at >= 0 && strings.EqualFold(name[at:], value) && (at == 0 || isEntryWord(squash(name[:at])))
}

// IsPairName reports whether a member of this name would say what the value of a pair is.
func IsPairName(name string) bool {
	if len(name) > longestPairMember {
		return false
	}
	name = squash(name)
	return slices.Contains([]string{"name", "key", "keyname", "path", "id", "uid", "label", "type", "secret", "issecret", "sensitive", "masked"}, name) ||
		isEntryWord(strings.TrimSuffix(strings.TrimSuffix(name, "name"), "key"))
}

// isEntryWord knows what a pair may call itself, as in ParameterKey and ParameterValue.
func isEntryWord(word string) bool {
	return slices.Contains([]string{"field", "header", "variable", "var", "env", "setting", "option", "param", "parameter", "property"}, word)
}

// A leaf is as much of a value as the rules look at.
type leaf struct {
	kind jsontext.Kind
	text string // of a string
}

func leafOf(value gjson.Result) leaf {
	return leaf{jsontext.Value(value.Raw[:min(len(value.Raw), 1)]).Kind(), value.Str}
}

type member struct {
	name string
	leaf
}

// marks reports whether m, a name of a pair, makes a secret of the pair's value.
func (m member) marks(value member) bool {
	name := squash(m.name)
	switch {
	case value.kind == 'n' || value.kind == 't' || value.kind == 'f':
		return false
	case m.kind == 't':
		return value.kind == '"' && (strings.HasSuffix(name, "secret") || name == "sensitive" || name == "masked")
	case name == "type":
		return slices.Contains([]string{"password", "secret", "securestring"}, squash(m.text))
	case strings.Contains(m.text, " "):
		// "API key" names a secret, and "Secret door" does not.
		words := strings.Fields(m.text)
		last := words[max(len(words)-2, 0):]
		return value.kind == '"' && len(last) > 0 &&
			(hides(last[len(last)-1], value.leaf) || !IsSecretName(last[0]) && hides(strings.Join(last, "_"), value.leaf))
	}
	// A comparison shows a pair's value with nothing but its path.
	return hidesAt(m.text, value.leaf) || name == "path" && squash(value.name) != "value" && endsInPairValue(m.text, value.leaf)
}

func endsInPairValue(path string, value leaf) bool {
	at := strings.LastIndexAny(path, "./")
	return at > 0 && value.kind != '0' && isPlainPairValue(path[at+1:])
}

// HidesMember reports whether [JSON] masks the whole of a member of object.
func HidesMember(object gjson.Result, name string, value gjson.Result) bool {
	m := member{name, leafOf(value)}
	if hides(name, m.leaf) {
		return true
	}
	if IsPairValue(name) && object.IsObject() {
		for key, sibling := range object.ForEach {
			if IsPairName(key.Str) && (member{key.Str, leafOf(sibling)}).marks(m) {
				return true
			}
		}
	}
	return false
}

// A Document judges values by their place in a JSON document, which shows the pairs that they belong to.
type Document struct {
	root    []string
	secrets func() map[string]bool
}

// NewDocument takes one or more versions of the document at root, which is its path
// in the data or the record. A value is hidden if any version makes it a secret.
func NewDocument(root []string, versions ...jsontext.Value) *Document {
	return &Document{root, sync.OnceValue(func() map[string]bool {
		secrets := map[string]bool{}
		for _, version := range versions {
			edits, _ := findEdits(version) // what is not JSON has no pairs
			for _, e := range edits {
				if e.text == Mask {
					secrets[strings.Join(e.path, "\x00")] = true
				}
			}
		}
		return secrets
	})}
}

// Hide returns value as it may be shown, given its path below the document's root.
func (d *Document) Hide(path []string, value jsontext.Value) jsontext.Value {
	if len(value) == 0 {
		return value
	} else if d.hidesWhole(path, value) {
		return jsontext.Value(`"` + Mask + `"`)
	}
	return JSON(value)
}

// HasSecret reports whether [Document.Hide] would hide all or some of value.
func (d *Document) HasSecret(path []string, value jsontext.Value) bool {
	return string(d.Hide(path, value)) != string(value)
}

func (d *Document) hidesWhole(path []string, value jsontext.Value) bool {
	last := leaf{kind: value.Kind()}
	if last.kind == '"' {
		last.text = gjson.ParseBytes(value).Str
	}
	whole := slices.Concat(d.root, path)
	for i, name := range whole {
		here := leaf{kind: '{'}
		if i == len(whole)-1 {
			here = last
		}
		switch {
		case hides(name, here):
			return true
		case !IsPairValue(name) || here.kind == 'n' || here.kind == 't' || here.kind == 'f':
		case i < len(d.root):
			// The pair's name lies outside the document.
			if i > 0 && here.kind != '0' && isPlainPairValue(name) {
				return true
			}
		case d.secrets()[strings.Join(path[:i+1-len(d.root)], "\x00")]:
			return true
		}
	}
	return false
}

// At is [Document.Hide] for a value that comes with nothing but its path. Since the
// name of its pair is then unknown, text under the key "value" is hidden too.
func At(path []string, value jsontext.Value) jsontext.Value {
	return NewDocument(path).Hide(nil, value)
}

// Paths returns the places in value at which [JSON] hides something. An item of an
// array has its index as its key. No path leads into another.
func Paths(value jsontext.Value) [][]string {
	edits, ok := findEdits(value)
	if !ok {
		return [][]string{nil}
	}
	var paths [][]string
	for _, e := range edits {
		// A key that is a secret comes before the edits below it.
		if n := len(paths); n == 0 || len(e.path) < len(paths[n-1]) || !slices.Equal(paths[n-1], e.path[:len(paths[n-1])]) {
			paths = append(paths, e.path)
		}
	}
	return paths
}
