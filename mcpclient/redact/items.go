package redact

import (
	"slices"
	"strings"
	"unicode"
)

// In an array, a name may be followed by its value: ["DB_PASSWORD", "x"], ["mysql", "--password", "x"] or
// [["password", "x"], …]. But ["password", "email"] is a list of names, which are told by being spelled alike.

// A spelling is a way to write names.
type spelling int

const (
	notAName    spelling = iota
	small                // db_password, dbPassword
	capitalised          // X-Api-Key, Password
	capitals             // DB_PASSWORD, S3_BUCKET
)

func isNotInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-. ", r)
}

func spellingOf(text string) spelling {
	hasDigit := strings.ContainsAny(text, "0123456789")
	switch {
	case text == "" || strings.ContainsFunc(text, isNotInName):
		return notAName
	case text == strings.ToUpper(text) && text != strings.ToLower(text) && (!hasDigit || strings.Contains(text, "_")):
		return capitals
	case hasDigit || looksRandom(text) && !isCamelCase(text):
		return notAName
	case 'A' <= text[0] && text[0] <= 'Z':
		return capitalised
	}
	return small
}

// isCamelCase tells words that are run together from random letters, which have many more capitals.
func isCamelCase(text string) bool {
	upper := 0
	for _, r := range text {
		if unicode.IsUpper(r) {
			upper++
		}
	}
	return upper > 0 && 4*upper <= len(text)
}

// An arrayPlace says where two neighbouring items stand.
type arrayPlace struct {
	holder string // the name of the member that holds their array, if one does
	// isPair is set if the array has no other items, and isEntry if it is also an item of another array.
	isPair, isEntry bool
}

// hidesItem reports whether an item is a secret because the item before it is the text name.
func hidesItem(name string, value leaf, at arrayPlace) bool {
	option, isOption := strings.CutPrefix(name, "--")
	if isOption && (option == "token" || option == "secret" || option == "pass") {
		name = "--password" // an option means none of them in its everyday sense
	}
	switch {
	case !at.isPair && !isOption && name != strings.ToUpper(name), !namesValue(name, value):
		return false
	case value.kind == '0':
		return len(value.text) >= minPINLength && !strings.ContainsAny(value.text, ".-") // any other counts or weighs something
	case value.kind != '"':
		return at.isEntry
	case isOption:
		return !strings.HasPrefix(value.text, "-") && !strings.HasPrefix(option, "no-")
	case listsNames(at.holder), spellingOf(name) != capitals && spellingOf(value.text) != notAName && isFieldWord(value.text):
		return false
	}
	return spellingOf(name) != spellingOf(value.text) || at.isEntry && !isFieldWord(value.text)
}

// listsNames knows the members whose arrays hold names alone, however those are spelled.
func listsNames(holder string) bool {
	_, last := lastWord(holder)
	return slices.Contains([]string{
		"required", "enum", "fields", "columns", "names", "scopes", "permissions", "tags", "keywords", "include", "exclude", "methods", "providers", "events",
	}, last)
}

// isFieldWord knows what stands beside a secret's name in a form, a schema, an order of sorting or a list of headers.
func isFieldWord(text string) bool {
	before, last := lastWord(text)
	return strings.HasPrefix(before, "confirm") || slices.Contains([]string{
		"email", "username", "user", "name", "id", "login", "phone", "confirm", "confirmation", "string", "text", "required", "asc", "desc",
		"type", "accept", "origin",
	}, last)
}
