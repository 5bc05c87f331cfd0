package agent

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// About 8,000 tokens of JSON, which leaves a small model room to work.
	maxResultLength = 24_000
	// How far a cut moves back to fall between two values.
	cutSlack = 500
)

// window returns the part of text that the call's offset asks for. If that is
// not all of it, a note follows, with advice on asking for less. text must be
// redacted already, since half a key is not recognised.
func (c *call) window(text, advice string) (string, error) {
	offset := c.arguments["offset"].Int()
	if offset < 0 || offset > int64(len(text)) {
		return "", refuse("The offset must be from 0 to %d, the length of the result.", len(text))
	}
	start := runeStart(text, int(offset))
	end := start + fittingLength(text[start:])
	note := fmt.Sprintf("\n\n[Cut: bytes %d to %d of %d.", start, end, len(text))
	switch {
	case end < len(text):
		return text[start:end] + note + fmt.Sprintf(" For the next part, repeat the call with offset %d. %s]", end, advice), nil
	case start > 0:
		return text[start:] + note + " This is the last part.]", nil
	}
	return text, nil
}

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

// onlyStart cuts a text that cannot be asked for again.
func onlyStart(text, advice string) string {
	if end := fittingLength(text); end < len(text) {
		return fmt.Sprintf("%s\n\n[Cut: bytes 0 to %d of %d. %s]", text[:end], end, len(text), advice)
	}
	return text
}
