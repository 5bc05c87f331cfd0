package projectfiles

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/fatih/color"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
)

const (
	maxLinesInMessage = 16
	// maxMarkdown keeps a plan under the 65,536 characters of a comment on GitHub.
	maxMarkdown = 60_000
)

// A section is the changes of one label, by file.
type section struct {
	name, heading string
	files         []fileChanges
}

type fileChanges struct {
	name, remark string
	changes      []*changes.Change
}

// A line is text that is safe to show. Its mark is that of the change, or 0 for a heading and ' ' for a file.
type line struct {
	mark byte
	text string
}

// sections returns the conflicts, yours, the deletions that wait for --prune, and the drift.
func (p *Plan) sections() [4]section {
	sections := [4]section{
		{name: "conflicts", heading: "Conflicts: changed both in the files and on the service"},
		{name: "changes", heading: "Your changes"},
		{name: "unpruned", heading: "Gone from the files, and deleted only with --prune"},
		{name: "drift", heading: "Drift: changed on the service, and left alone"},
	}
	for _, d := range p.documents {
		if p.Only != "" && d.key != p.Only {
			continue
		}
		for i, paths := range [4][]rawjson.Path{d.conflicts, d.yours, d.unpruned, d.drift} {
			if len(paths) == 0 {
				continue
			}
			before, after := [4]jsontext.Value{d.base, d.held, d.held, d.stored}[i], [4]jsontext.Value{d.mine, d.mine, d.mine, d.theirs}[i]
			shown := fileChanges{show(d.fileName()), d.remark(paths, i == 3), d.describe(paths, before, after)}
			if i == 0 {
				for n, theirs := range rawjson.GetAll(d.held, paths) {
					shown.changes[n].State, shown.changes[n].Theirs = changes.Conflict, readable(theirs)
				}
			} else if i != 3 && d.mine == nil && d.ref.Kind.Delete == "" {
				shown.changes = []*changes.Change{changes.Remove(d.ref, d.record)}
			}
			sections[i].files = append(sections[i].files, shown)
		}
	}
	return sections
}

// describe returns changes that are only for showing.
func (d *document) describe(paths []rawjson.Path, before, after jsontext.Value) []*changes.Change {
	name := ""
	if !d.ref.IsData() {
		name = cmp.Or(nameOf(d.mine), nameOf(d.theirs), nameOf(d.base))
	}
	old, now := rawjson.GetAll(before, paths), rawjson.GetAll(after, paths)
	described := make([]*changes.Change, len(paths))
	for i, path := range paths {
		described[i] = &changes.Change{Ref: d.ref, Name: name, Path: path, Base: readable(old[i]), Mine: readable(now[i])}
	}
	return described
}

// remark says what a difference of the whole file means.
func (d *document) remark(paths []rawjson.Path, isDrift bool) string {
	switch {
	case len(paths[0]) > 0:
		return ""
	case isDrift && d.mine == nil:
		return "only on the service"
	case d.record == nil && d.base != nil:
		return "deleted on the service"
	case d.mine == nil && d.ref.Kind.Delete == "":
		return "a " + d.ref.Kind.Noun + " can only be paused"
	case d.record == nil:
		return strings.TrimSpace("new " + d.ref.Kind.Noun)
	}
	return ""
}

// lines shows the section in about limit lines, or with 0 in all that it needs.
func (s section) lines(limit int) []line {
	files := s.files
	if limit > 0 { // no other change may crowd out a deletion
		keeps := func(f fileChanges) int {
			return min(slices.IndexFunc(f.changes, func(c *changes.Change) bool { return c.Op() == changes.Delete }), 0)
		}
		files = slices.SortedStableFunc(slices.Values(files), func(a, b fileChanges) int { return keeps(b) - keeps(a) })
	}
	var lines []line
	for i, f := range files {
		if limit > 0 && len(lines) >= limit {
			return append(lines, line{' ', "… and " + count(len(files)-i, "more file") + "."})
		}
		heading := f.name
		if f.remark != "" {
			heading += " (" + f.remark + ")"
		}
		lines = append(lines, line{' ', heading})
		for _, c := range f.changes {
			// A new file of yours is there to be reviewed, so each of its fields gets a line.
			if s.name == "changes" && limit == 0 && len(c.Path) == 0 && c.Base == nil && c.Mine.Kind() == '{' {
				c = &changes.Change{Ref: c.Ref, Name: c.Name, Base: emptyObject, Mine: c.Mine}
			}
			for _, l := range c.Lines() {
				text := l.String()
				lines = append(lines, line{text[0], text})
			}
		}
		if limit > 0 && len(lines) > limit+1 {
			lines = append(lines[:limit+1], line{'.', "… and more."})
		}
	}
	return lines
}

func plain(lines []line) []string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		if texts[i] = l.text; l.mark != ' ' {
			texts[i] = "  " + l.text
		}
	}
	return texts
}

// Counts are how many values or whole records a plan has of each sort.
type Counts struct {
	Add       int `json:"add"`
	Change    int `json:"change"`
	Delete    int `json:"delete"`
	Conflicts int `json:"conflicts"`
	Unpruned  int `json:"unpruned"`
	Drift     int `json:"drift"`
}

// Counts is zero if the files and the project agree.
func (p *Plan) Counts() (counts Counts) {
	for i, s := range p.sections() {
		for _, f := range s.files {
			for _, c := range f.changes {
				yours := map[changes.Op]*int{changes.Add: &counts.Add, changes.Modify: &counts.Change, changes.Delete: &counts.Delete}[c.Op()]
				*[4]*int{&counts.Conflicts, yours, &counts.Unpruned, &counts.Drift}[i]++
			}
		}
	}
	return counts
}

func (c Counts) changes(add, change, remove string) string {
	return fmt.Sprintf("%d %s, %d %s, %d %s", c.Add, add, c.Change, change, c.Delete, remove)
}

func (c Counts) rest() string {
	var parts []string
	for i, n := range []int{c.Conflicts, c.Unpruned, c.Drift} {
		if n > 0 {
			parts = append(parts, count(n, []string{"conflict", "deletion", "change"}[i])+[]string{"", " without --prune", " on the service"}[i])
		}
	}
	return strings.Join(parts, ", ")
}

// String is the closing count of a plan.
func (c Counts) String() string {
	if c == (Counts{}) {
		return "No changes: the files and the project agree."
	}
	return strings.TrimSuffix(c.changes("to add", "to change", "to delete")+"; "+c.rest(), "; ") + "."
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// Title names the project that the plan is for.
func (p *Plan) Title() string {
	if p.Only != "" {
		return "Plan of " + show(p.Only+extension) + " for " + p.project.String()
	}
	return "Plan for " + p.project.String()
}

// Text shows the plan whole. With colours set it is for a terminal, unless NO_COLOR says otherwise.
func (p *Plan) Text(colours bool) string {
	paint := func(attribute color.Attribute, text string) string {
		if colours {
			return color.New(attribute).Sprint(text)
		}
		return text
	}
	marks := map[byte]color.Attribute{' ': color.Bold, '+': color.FgGreen, '~': color.FgYellow, '-': color.FgRed, '!': color.FgHiRed}
	var text strings.Builder
	text.WriteString(paint(color.Bold, p.Title()) + "\n\n")
	for _, s := range p.sections() {
		if len(s.files) == 0 {
			continue
		}
		text.WriteString(paint(color.Underline, s.heading) + "\n")
		lines := s.lines(0)
		for i, indented := range plain(lines) {
			attribute := marks[lines[i].mark]
			if lines[i].mark != ' ' && (s.name == "drift" || s.name == "unpruned") {
				attribute = color.FgCyan // apply does not do these
			}
			text.WriteString("  " + paint(attribute, indented) + "\n")
		}
		text.WriteString("\n")
	}
	for _, note := range p.notes {
		text.WriteString(paint(color.FgYellow, "Note: ") + note + "\n")
	}
	if len(p.notes) > 0 {
		text.WriteString("\n")
	}
	return text.String() + paint(color.Bold, p.Counts().String()) + "\n"
}

// Markdown shows the plan for a pull request. All text from the files or the service is inside a fence.
func (p *Plan) Markdown() string {
	var text strings.Builder
	block := func(heading, language string, lines []string) {
		size, longest := text.Len(), 2
		for i, l := range lines {
			if size += len(l) + 1; size > maxMarkdown {
				lines = append(lines[:i], "… and "+count(len(lines)-i, "more line")+". Run plan to see them all.")
				break
			}
			longest = max(longest, strings.Count(l, "`"))
		}
		fence := strings.Repeat("`", longest+1)
		fmt.Fprintf(&text, "%s\n\n%s%s\n%s\n%s\n\n", heading, fence, language, strings.Join(lines, "\n"), fence)
	}
	block("### AgentStack plan", "text", []string{p.Title()})
	for _, s := range p.sections() {
		var lines []string
		for _, l := range s.lines(0) {
			if l.mark == ' ' {
				l.text = "@@ " + l.text + " @@"
			}
			lines = append(lines, l.text)
		}
		if len(lines) > 0 {
			block("**"+s.heading+"**", "diff", lines)
		}
	}
	if len(p.notes) > 0 {
		block("**Notes**", "text", slices.Clone(p.notes))
	}
	return text.String() + "**" + p.Counts().String() + "**\n"
}

// JSON shows the plan for a program, with whole values.
func (p *Plan) JSON() jsontext.Value {
	counts, _ := json.Marshal(p.Counts())       // numbers always encode
	notes, _ := json.Marshal(p.notes, verbatim) // and so do strings
	members := []rawjson.Member{{Key: "projectId", Value: rawjson.Quote(p.Project.String())}, {Key: "counts", Value: counts}}
	for _, s := range p.sections() {
		var rows [][]byte
		for _, f := range s.files {
			for _, row := range gjson.ParseBytes(changes.JSON(f.changes)).Array() {
				fields := []rawjson.Member{{Key: "file", Value: rawjson.Quote(f.name)}}
				for key, value := range rawjson.Members(jsontext.Value(row.Raw)) {
					if key == "mine" && s.name == "drift" {
						key = "theirs"
					}
					if key != "status" {
						fields = append(fields, rawjson.Member{Key: key, Value: value})
					}
				}
				rows = append(rows, rawjson.Object(fields...))
			}
		}
		members = append(members, rawjson.Member{Key: s.name, Value: fmt.Appendf(nil, "[%s]", bytes.Join(rows, []byte(",")))})
	}
	return rawjson.Object(append(members, rawjson.Member{Key: "notes", Value: notes})...)
}
