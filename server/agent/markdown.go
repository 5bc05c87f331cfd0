package agent

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"agentstack-sidecar/mcpclient"
)

const maxCellLength = 200

// markup matches what could start a link, a tag, an entity, emphasis, code,
// mathematics, an icon or a table cell. Its first choice is a word such as
// user_id, whose underscores mean nothing.
var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\\pL\\pN]_[\\pL\\pN]|[]$]\\(|://|(?i:www)\\.|[][\\\\`*_~|$&<>]")
})

// asText writes text from users or the service so that Markdown shows it as it
// is. The result belongs after the start of a line, where # and - mean nothing.
func asText(text string, limit int) string {
	return markup().ReplaceAllStringFunc(mcpclient.Line(text, limit), func(found string) string {
		switch last := len(found) - 1; {
		case found == "<":
			return "&lt;"
		case last > 0 && strings.Contains(found, "_"):
			return found
		case found[last] == '(':
			return `\` + found[:last] + `\(`
		case found[last] == '.':
			return found[:last] + `\.`
		}
		return `\` + found
	})
}

// A table is an answer: a heading, two columns and a closing sentence. All of
// it is plain text.
type table struct {
	heading string
	columns [2]string
	rows    [][2]string
	footer  string
}

func (t table) markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### %s\n", asText(t.heading, 2*maxCellLength))
	if len(t.rows) > 0 {
		fmt.Fprintf(&out, "\n| %s | %s |\n| --- | --- |\n", t.columns[0], t.columns[1])
	}
	for _, row := range t.rows {
		fmt.Fprintf(&out, "| %s | %s |\n", asText(row[0], maxCellLength), asText(row[1], maxCellLength))
	}
	if t.footer != "" {
		fmt.Fprintf(&out, "\n%s\n", asText(t.footer, 2*maxCellLength))
	}
	return out.String()
}
