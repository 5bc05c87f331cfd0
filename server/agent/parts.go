package agent

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/session"
)

const (
	// About 8,000 tokens of JSON, which leaves a small model room to work.
	maxResultLength = 24_000
	// How far a cut moves back to fall between two values.
	cutSlack = 500

	maxLongResults = 4
	// How long the later parts of a result come from the read that gave the first.
	keepLongResult = 10 * time.Minute
)

// paging is the argument of the tools whose results may be cut.
type paging struct {
	Offset int `json:"offset,omitempty" jsonschema:"Where to go on in a result that was cut. The note at the cut gives the number."`
}

// A callKey is the same for calls that differ only in their offset.
type callKey struct {
	conn      *session.Connection
	selected  mcpclient.ProjectID
	tool      string
	arguments string
}

// A longResult is kept while a model reads it, so that its parts fit together and cost one read.
type longResult struct {
	header string // goes before every part
	text   string // redacted already, since half a key is not recognised
	advice string // on asking for less
	read   time.Time
}

// part returns what the call's offset asks for of a result, and a note if that is not all of it.
func (c *call) part(result longResult) (string, error) {
	text := result.text
	if c.offset < 0 || c.offset > len(text) {
		return "", refuse("The offset must be from 0 to %d, the length of the result.", len(text))
	}
	start := runeStart(text, c.offset)
	end := start + fittingLength(text[start:])
	if end < len(text) {
		result.read = cmp.Or(result.read, time.Now())
		c.longResults.Add(c.key, result)
		return result.header + cut(text, start, end, fmt.Sprintf("For the next part, repeat the call with offset %d. %s", end, result.advice)), nil
	}
	c.longResults.Remove(c.key)
	return result.header + cut(text, start, end, "This is the last part."), nil
}

// cut returns text[start:end], with a note unless that is all of it.
func cut(text string, start, end int, advice string) string {
	if end-start == len(text) {
		return text
	}
	return fmt.Sprintf("%s\n\n[Cut: bytes %d to %d of %d. %s]", text[start:end], start, end, len(text), advice)
}

// onlyStart cuts a text that cannot be asked for again.
func onlyStart(text, advice string) string { return cut(text, 0, fittingLength(text), advice) }

// fittingLength avoids cutting a number, which would look whole and be wrong.
func fittingLength(text string) int {
	if len(text) <= maxResultLength {
		return len(text)
	}
	if i := strings.LastIndexAny(text[maxResultLength-cutSlack:maxResultLength], ",\n"); i >= 0 {
		return maxResultLength - cutSlack + i + 1
	}
	return runeStart(text, maxResultLength)
}

func runeStart(text string, i int) int {
	for 0 < i && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
