package redact

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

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

// InPair reports whether path is the value of a pair that names a secret, so that whatever stands there must
// be hidden. Where the pair's name lies outside the document, values, which have stood there, may tell.
func (d *Document) InPair(path []string, values ...jsontext.Value) bool {
	isValue := func(name string) bool { return IsPairValue(name) || IsPairText(name) }
	isHidden := func(value jsontext.Value) bool { return value.Kind() == '"' && d.hidesWhole(path, value) }
	return slices.ContainsFunc(slices.Concat(d.root, path), isValue) && (isHidden(jsontext.Value(`"x"`)) || slices.ContainsFunc(values, isHidden))
}

// mayBeSecret judges a text under a name of [IsPairText] whose neighbours are unknown. Any
// content but prose may be one. Under the other names it must also look like a password.
func mayBeSecret(name, text string) bool {
	if isProse(text) || strings.Contains(text, "://") {
		return false
	}
	return strings.EqualFold(name, "content") && len(text) >= minPINLength || len(text) >= minSecretLength && (hasLetterAndDigit(text) || looksRandom(text))
}

func (d *Document) hidesWhole(path []string, value jsontext.Value) bool {
	last := leaf{kind: value.Kind()}
	if last.kind == '"' || last.kind == '0' {
		last = leafOf(gjson.ParseBytes(value))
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
		case !IsPairValue(name) && (here.kind != '"' || !IsPairText(name)), here.kind == 'n' || here.kind == 't' || here.kind == 'f':
		case i < len(d.root):
			// The pair's name lies outside the document.
			if i > 0 && (here.kind != '0' && isPlainPairValue(name) || IsPairText(name) && mayBeSecret(name, here.text)) {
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
