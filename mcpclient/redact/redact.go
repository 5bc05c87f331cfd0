// Package redact keeps secrets out of text that leaves the process: logs,
// errors, labels, reports and anything shown to a model.
package redact

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

const (
	// A shorter secret would match ordinary words.
	minSecretLength = 6
	minPINLength    = 4
	// As ask_ and six more characters.
	minShapeLength = 9
	// Rotating tokens must not grow the list for ever.
	maxRemembered = 256
)

var remembered struct {
	sync.RWMutex
	secrets []string // least recently remembered first
}

// Remember makes every later redaction in this process hide secret, whatever
// its shape.
func Remember(secret string) {
	secret = strings.TrimSpace(strings.TrimPrefix(secret, "Bearer "))
	if len(secret) < minSecretLength {
		return
	}
	remembered.Lock()
	defer remembered.Unlock()
	others := slices.DeleteFunc(remembered.secrets, func(s string) bool { return s == secret })
	remembered.secrets = append(others[max(0, len(others)-maxRemembered):], secret)
}

// Find returns the byte ranges of text that hold a remembered secret, look like a
// key or follow a secret's name, in order and without overlaps.
func Find(text string) [][2]int {
	if len(text) < minSecretLength {
		return nil
	}
	found := findNamed(text)
	if len(text) >= minShapeLength {
		found = append(found, findShaped(text)...)
	}
	remembered.RLock()
	for _, secret := range remembered.secrets {
		for from := 0; ; {
			at := strings.Index(text[from:], secret)
			if at < 0 {
				break
			}
			found = append(found, [2]int{from + at, from + at + len(secret)})
			from += at + len(secret)
		}
	}
	remembered.RUnlock()
	slices.SortFunc(found, func(a, b [2]int) int { return a[0] - b[0] })
	merged := found[:0]
	for _, span := range found {
		if last := len(merged) - 1; last >= 0 && span[0] <= merged[last][1] {
			merged[last][1] = max(merged[last][1], span[1])
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// Text masks what [Find] finds.
func Text(text string) string {
	spans := Find(text)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	from := 0
	for _, span := range spans {
		out.WriteString(text[from:span[0]])
		out.WriteString(Mask)
		from = span[1]
	}
	out.WriteString(text[from:])
	return out.String()
}

// Writer returns a writer that redacts each write to w. A secret split between
// two writes is missed, so write whole lines.
func Writer(w io.Writer) io.Writer { return writer{w} }

type writer struct{ to io.Writer }

func (w writer) Write(line []byte) (int, error) {
	if _, err := io.WriteString(w.to, Text(string(line))); err != nil {
		return 0, err
	}
	return len(line), nil
}
