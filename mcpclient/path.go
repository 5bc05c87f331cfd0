package mcpclient

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// The service's limits on a path.
const (
	maxPathLength   = 512
	maxPathSegments = 64
)

// AddressableKey reports whether a path can name key. The service's paths have
// no escape: dots part the keys, brackets and braces pick an element of a list,
// outer spaces are trimmed, three names are refused, and $project_id and
// $user_id are filled in.
func AddressableKey(key string) bool {
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF' }
	return key != "" && utf8.ValidString(key) && !strings.ContainsAny(key, ".[]{}") &&
		strings.TrimFunc(key, isBlank) == key && ContextToken(key) == "" &&
		!slices.Contains([]string{"constructor", "prototype", "__proto__"}, key)
}

// AddressablePrefix returns the longest start of path that the service can be asked about.
func AddressablePrefix(path []string) []string {
	length := -1
	for depth, key := range path {
		length++
		for _, r := range key {
			length += utf16.RuneLen(r) // the larger of the ways to count
		}
		if depth == maxPathSegments || length > maxPathLength || !AddressableKey(key) {
			return path[:depth]
		}
	}
	return path
}

// ContextToken returns the first token in text that the service replaces with a
// value from the batch's context, or "". No way to escape one is known.
func ContextToken(text string) string {
	for _, token := range []string{"$project_id", "$user_id"} {
		if strings.Contains(text, token) {
			return token
		}
	}
	return ""
}
