package commands

import (
	"regexp"
	"strings"

	"agentstack-sidecar/mcpclient/rawjson"
)

// AddTyped adds arguments as they are typed on an editor's command line. A value runs up
// to the next ` name=` outside quotes, so JSON and cron expressions need no quoting.
func (a Arguments) AddTyped(line string) error {
	line = strings.TrimSpace(line)
	var starts []int
	for _, match := range regexp.MustCompile(`"(?:\\.|[^"\\])*"|(?:^|\s+)([A-Za-z]+=)`).FindAllStringSubmatchIndex(line, -1) {
		if match[2] >= 0 {
			starts = append(starts, match[2])
		}
	}
	// The line may hold a key, so it is not repeated.
	malformed, typed := invalid("Write each argument once, as name=value."), map[string]bool{}
	if line != "" && (len(starts) == 0 || starts[0] > 0) {
		return malformed
	}
	for i, start := range starts {
		name, value, _ := strings.Cut(strings.TrimSpace(line[start:append(starts, len(line))[i+1]]), "=")
		if typed[name] {
			return malformed
		}
		for _, quote := range []string{`"`, `'`} {
			if len(value) > 1 && strings.HasPrefix(value, quote) && strings.Index(value[1:], quote) == len(value)-2 {
				value = value[1 : len(value)-1]
				break
			}
		}
		typed[name], a[name] = true, rawjson.Quote(value)
	}
	return nil
}
