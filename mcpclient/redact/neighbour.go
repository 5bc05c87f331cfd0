package redact

import (
	"slices"
	"strings"
	"unicode"
)

// namesValue is a stricter [hides], for a text beside a value that may be no name at all:
// an item in a shop, a player in a chat or the key of a translation.
func namesValue(text string, value leaf) bool {
	const maxNameLength = 80
	if len(text) > maxNameLength || strings.ContainsFunc(text, isNotInName) || !hides(text, value) || squash(text) == squash(value.text) {
		return false
	}
	before, last := lastWord(text)
	endsInSecretWord := last == "key" || IsSecretName(last) || !IsSecretName(before) // secret_door and cookie.png do not
	isVariable := spellingOf(text) == capitals && strings.Contains(text, "_")
	switch {
	case last == "password" && slices.Contains([]string{"forgot", "reset", "change", "enter", "show", "hide", "invalid", "wrong"}, before):
		return false // a message or a page
	case isVariable && endsInSecretWord && value.kind == '"':
		return true
	case !endsInSecretWord && spellingOf(text) != capitals, isTranslation(value.text):
		return false
	case last == "key" || strings.Contains(squash(text), "secretkey"):
		return true
	case hidesOnlyFor(text, value, "token", "cookie"):
		return looksGenerated(value.text)
	case hidesOnlyFor(text, value, "secret", "token", "cookie"), last == "pass" && before == "":
		return value.kind == '{' || value.kind == '[' || len(value.text) >= minSecretLength && !isProse(value.text)
	}
	return true
}

// hidesOnlyFor reports whether a secret's name would be none without some words, which have an everyday meaning too.
func hidesOnlyFor(name string, value leaf, words ...string) bool {
	rest := squash(name)
	for _, word := range words {
		rest = strings.ReplaceAll(rest, word, "")
	}
	return rest != squash(name) && !hides(rest, value)
}

// looksGenerated tells a token or a cookie that a server has issued from a word, a name or an amount.
func looksGenerated(text string) bool {
	const minLength = 8
	return strings.Contains(text, "=") || !isProse(text) && (looksRandom(text) || len(text) >= minLength && hasLetterAndDigit(text))
}

func hasLetterAndDigit(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, unicode.IsDigit)
}

func isProse(text string) bool { return strings.Contains(text, " ") && text != strings.ToLower(text) }

// isTranslation knows words with letters that passwords seldom have.
func isTranslation(text string) bool {
	return !strings.ContainsFunc(text, unicode.IsDigit) && strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) })
}
