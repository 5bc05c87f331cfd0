package redact

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A pair is an object such as {"name": "DB_PASSWORD", "value": …} or
// {"path": "db.password", "old": …, "new": …}, in which one member names the others.

const maxPairMemberLength = len("parameter_value")

// IsPairValue reports whether a member of this name would hold the value of a pair.
func IsPairValue(name string) bool {
	return len(name) <= maxPairMemberLength && (isPlainPairValue(name) || slices.Contains(
		[]string{"val", "values", "default", "defaultvalue", "old", "new", "oldvalue", "newvalue", "before", "after"}, squash(name)))
}

// IsPairText is [IsPairValue] for the names that mostly hold ordinary things. Only a text under one can be a secret.
func IsPairText(name string) bool {
	return len(name) <= maxPairMemberLength && slices.Contains([]string{"content", "contents", "text", "plaintext", "string", "data", "body"}, strings.ToLower(name))
}

// isPlainPairValue is [IsPairValue] for the names that seldom stand outside a pair.
func isPlainPairValue(name string) bool {
	const value = "value"
	at := len(name) - len(value)
	return at >= 0 && strings.EqualFold(name[at:], value) && (at == 0 || isEntryWord(squash(name[:at])))
}

// IsPairName reports whether a member of this name would say what the value of a pair is.
func IsPairName(name string) bool {
	if len(name) > maxPairMemberLength {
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
	text string // of a string or a number; "" if it is not known
}

func leafOf(value gjson.Result) leaf {
	if value.Type == gjson.Number {
		return leaf{'0', value.Raw}
	}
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
	case IsPairText(value.name) && (value.kind != '"' || isProse(value.text)):
		return false
	case m.kind == 't':
		return value.kind == '"' && (strings.HasSuffix(name, "secret") || name == "sensitive" || name == "masked")
	case IsPairText(value.name):
		return name != "type" && name != "path" && namesValue(m.text, value.leaf)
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
	if (IsPairValue(name) || IsPairText(name)) && object.IsObject() {
		for key, sibling := range object.ForEach {
			if IsPairName(key.Str) && (member{key.Str, leafOf(sibling)}).marks(m) {
				return true
			}
		}
	}
	return false
}
