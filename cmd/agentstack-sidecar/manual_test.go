package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// fence matches a block's language and text, and the file that the sentence before it says to save it as.
	fence = regexp.MustCompile("(?s)(?:as `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```")
)

// readPage returns a file by its path in the repository. Git may check text out with CRLF.
func readPage(name string) (string, error) {
	content, err := os.ReadFile(filepath.Join("../..", name))
	return strings.ReplaceAll(string(content), "\r\n", "\n"), err
}

// sections returns the text under each heading of a page, and the page's title.
func sections(page string) (texts map[string]string, title string) {
	texts = map[string]string{}
	parts, headings := heading.Split(page, -1), heading.FindAllStringSubmatch(page, -1)
	for i, match := range headings {
		texts[match[1]] = parts[i+1]
	}
	return texts, headings[0][1]
}

// follow does what a section of the manual says, in a shell: it saves the blocks that name
// a file, and runs those marked sh. The page's opening runs first, since it may set variables.
func follow(ts *testscript.TestScript, _ bool, args []string) {
	page, err := readPage(args[0])
	ts.Check(err)
	texts, title := sections(page)
	text := texts[args[1]]
	if !strings.Contains(text, "```sh\n") {
		ts.Fatalf("%s has no commands under %q", args[0], args[1])
	}
	if args[1] != title {
		text = texts[title] + text
	}
	var script strings.Builder
	for _, block := range fence.FindAllStringSubmatch(text, -1) {
		if file, language, body := block[1], block[2], block[3]; file != "" {
			fmt.Fprintf(&script, "mkdir -p %s\ncat > %s <<'END'\n%sEND\n", filepath.Dir(file), file, body)
		} else if language == "sh" {
			script.WriteString(body)
		}
	}
	// The manual's port may be taken.
	service, err := url.Parse(ts.Getenv("AGENTSTACK_BASE_URL"))
	ts.Check(err)
	ts.Check(ts.Exec("sh", "-euc", strings.ReplaceAll(script.String(), "127.0.0.1:8000", service.Host)))
}

// shown requires that a page shows all that the last command printed, as a block of its own.
func shown(ts *testscript.TestScript, _ bool, args []string) {
	page, err := readPage(args[0])
	ts.Check(err)
	if printed := ts.ReadFile("stdout"); !strings.Contains(page, "```text\n"+printed+"```") {
		ts.Fatalf("%s does not show:\n%s", args[0], printed)
	}
}

func TestEveryRecipeIsFollowed(t *testing.T) {
	page, err := readPage("docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	script, err := readPage("cmd/agentstack-sidecar/testdata/recipes.txtar")
	if err != nil {
		t.Fatal(err)
	}
	texts, title := sections(page)
	for name := range texts {
		if name != title && !strings.Contains(script, "follow docs/recipes.md '"+name+"'\n") {
			t.Errorf("recipes.txtar does not follow %q", name)
		}
	}
}
