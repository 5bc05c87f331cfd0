package projectfiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/go-json-experiment/json/jsontext"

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
	marks := map[byte]color.Attribute{'+': color.FgGreen, '~': color.FgYellow, '-': color.FgRed, '!': color.FgHiRed}
	paragraphs := []string{paint(color.Bold, p.Title())}
	for l := range labelCount {
		lines := p.lines(l, 0)
		for i, line := range lines {
			attribute := color.Bold
			if change, isChange := strings.CutPrefix(line, indent); isChange && l > yours {
				attribute = color.FgCyan // apply does not do these
			} else if isChange {
				attribute = marks[change[0]]
			}
			lines[i] = indent + paint(attribute, line)
		}
		if len(lines) > 0 {
			paragraphs = append(paragraphs, paint(color.Underline, l.heading())+"\n"+strings.Join(lines, "\n"))
		}
	}
	if note := paint(color.FgYellow, "Note: "); len(p.notes) > 0 {
		paragraphs = append(paragraphs, note+strings.Join(p.notes, "\n"+note))
	}
	return strings.Join(append(paragraphs, paint(color.Bold, p.Counts().String())), "\n\n") + "\n"
}

// Markdown shows the plan for a pull request. All text from the files or the service is inside a fence.
func (p *Plan) Markdown() string {
	var text strings.Builder
	block := func(heading, language string, lines []string) {
		if len(lines) == 0 {
			return
		}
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
	for l := range labelCount {
		lines := p.lines(l, 0)
		for i, line := range lines {
			if lines[i] = strings.TrimPrefix(line, indent); lines[i] == line {
				lines[i] = "@@ " + line + " @@"
			}
		}
		block("**"+l.heading()+"**", "diff", lines)
	}
	block("**Notes**", "text", slices.Clone(p.notes))
	return text.String() + "**" + p.Counts().String() + "**\n"
}

// JSON shows the plan for a program, with whole values.
func (p *Plan) JSON() jsontext.Value {
	type row struct {
		File string `json:"file"`
		changes.Row
	}
	rows := func(l label) (all []row) {
		for _, d := range p.section(l) {
			for _, r := range changes.Rows(d.shownChanges(l)) {
				if r.Status = ""; l == drift {
					r.Mine, r.Theirs = nil, r.Mine
				}
				all = append(all, row{show(d.fileName()), r})
			}
		}
		return all
	}
	return rawjson.Marshal(struct {
		Project   string   `json:"projectId"`
		Counts    Counts   `json:"counts"`
		Conflicts []row    `json:"conflicts"`
		Changes   []row    `json:"changes"`
		Waiting   []row    `json:"waiting,omitzero"`
		Unpruned  []row    `json:"unpruned"`
		Drift     []row    `json:"drift"`
		Notes     []string `json:"notes"`
	}{p.Project.String(), p.Counts(), rows(conflict), rows(yours), rows(waiting), rows(unpruned), rows(drift), p.notes})
}
