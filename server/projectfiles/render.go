package projectfiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

// maxMarkdown keeps a plan under the 65,536 characters of a comment on GitHub.
const maxMarkdown = 60_000

// Title names the project that the plan is for.
func (p *Plan) Title() string {
	if p.Only != "" {
		return "Plan of " + show(keyOf(p.Only)+extension) + " for " + p.project.String()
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
			if lines[i].mark != ' ' && (s.label == drift || s.label == unpruned) {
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
				lines = append(lines[:i], "… and "+resource.Count(len(lines)-i, "more line")+". Run plan to see them all.")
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
					if key == "mine" && s.label == drift {
						key = "theirs"
					}
					if key != "status" {
						fields = append(fields, rawjson.Member{Key: key, Value: value})
					}
				}
				rows = append(rows, rawjson.Object(fields...))
			}
		}
		members = append(members, rawjson.Member{Key: s.name, Value: rawjson.Array(rows)})
	}
	return rawjson.Object(append(members, rawjson.Member{Key: "notes", Value: notes})...)
}

// Review shows the plan as a document for an editor, where each file folds and values are whole.
func (p *Plan) Review() jsontext.Value {
	members := []rawjson.Member{{Key: "Summary", Value: rawjson.Quote(p.Counts().String())}}
	for _, s := range p.sections() {
		var files []rawjson.Member
		for _, f := range s.files {
			var values []rawjson.Member
			for i, row := range gjson.ParseBytes(changes.JSON(f.changes)).Array() {
				field := func(name string) jsontext.Value { return rawjson.Get(jsontext.Value(row.Raw), rawjson.Path{name}) }
				base, mine := field("base"), field("mine")
				mark, value := "~ ", rawjson.Object(rawjson.Member{Key: "from", Value: base}, rawjson.Member{Key: "to", Value: mine})
				switch c := f.changes[i]; {
				case c.State == changes.Conflict:
					mark, value = "! ", rawjson.Object(rawjson.Member{Key: "base", Value: base}, rawjson.Member{Key: "mine", Value: mine}, rawjson.Member{Key: "theirs", Value: field("theirs")})
				case c.Op() == changes.Add:
					mark, value = "+ ", mine
				case c.Op() == changes.Delete:
					mark, value = "- ", base
				}
				values = append(values, rawjson.Member{Key: strings.TrimSpace(mark + row.Get("path").Str), Value: value})
			}
			files = append(files, rawjson.Member{Key: f.heading(), Value: rawjson.Object(values...)})
		}
		if len(files) > 0 {
			members = append(members, rawjson.Member{Key: s.heading, Value: rawjson.Object(files...)})
		}
	}
	if notes, _ := json.Marshal(p.notes, verbatim); len(p.notes) > 0 { // strings always encode
		members = append(members, rawjson.Member{Key: "Notes", Value: notes})
	}
	return rawjson.Object(members...)
}
