package projectfiles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

const maxLinesInMessage = 16

// A label says whose a difference is, and what an apply does with it.
type label int

const (
	conflict label = iota
	yours
	unpruned
	drift
)

// A section is the changes of one label, by file.
type section struct {
	label
	name, heading string
	files         []fileChanges
}

type fileChanges struct {
	name, remark string
	changes      []*changes.Change
}

func (f fileChanges) heading() string {
	if f.remark == "" {
		return f.name
	}
	return f.name + " (" + f.remark + ")"
}

// A line is text that is safe to show. Its mark is that of the change, or 0 for a heading and ' ' for a file.
type line struct {
	mark byte
	text string
}

// sections returns one for each label.
func (p *Plan) sections() []section {
	sections := []section{
		{label: conflict, name: "conflicts", heading: "Conflicts: changed both in the files and on the service"},
		{label: yours, name: "changes", heading: "Your changes"},
		{label: unpruned, name: "unpruned", heading: "Gone from the files, and deleted only with --prune"},
		{label: drift, name: "drift", heading: "Drift: changed on the service, and left alone"},
	}
	for _, d := range p.documents {
		for l, paths := range [][]rawjson.Path{conflict: d.conflicts, yours: d.yours, unpruned: d.unpruned, drift: d.drift} {
			if len(paths) > 0 && p.shows(d) {
				sections[l].files = append(sections[l].files, fileChanges{show(d.fileName()), d.remark(paths, label(l)), d.shownChanges(paths, label(l))})
			}
		}
	}
	return sections
}

func (d *document) shownChanges(paths []rawjson.Path, l label) []*changes.Change {
	switch {
	case l == drift:
		return d.describe(paths, d.stored, d.theirs)
	case l == conflict:
		clashing := d.describe(paths, d.base, d.mine)
		for i, theirs := range rawjson.GetAll(d.held, paths) {
			clashing[i].State, clashing[i].Theirs = changes.Conflict, readable(theirs)
		}
		return clashing
	case d.mine == nil && d.ref.Kind.Delete == "":
		return []*changes.Change{changes.Remove(d.ref, d.record)}
	}
	return d.describe(paths, d.held, d.mine)
}

// list shows one label's changes briefly, for a question or a message.
func (p *Plan) list(l label) string {
	return strings.Join(plain(p.sections()[l].lines(maxLinesInMessage)), "\n")
}

// ListConflicts shows the conflicts briefly, or is "" if there are none.
func (p *Plan) ListConflicts() string { return p.list(conflict) }

// ListUnpruned does the same for the deletions that were not asked for.
func (p *Plan) ListUnpruned() string { return p.list(unpruned) }

// IsBlank reports whether the plan has nothing to show, not even a note.
func (p *Plan) IsBlank() bool { return p.Counts() == Counts{} && len(p.notes) == 0 }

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
func (d *document) remark(paths []rawjson.Path, l label) string {
	switch {
	case len(paths[0]) > 0:
		return ""
	case l == drift && d.mine == nil:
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
			return append(lines, line{' ', "… and " + resource.Count(len(files)-i, "more file") + "."})
		}
		lines = append(lines, line{' ', f.heading()})
		for _, c := range f.changes {
			// A new file of yours is there to be reviewed, so each of its fields gets a line.
			if s.label == yours && limit == 0 && len(c.Path) == 0 && c.Base == nil && c.Mine.Kind() == '{' {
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
	byOp := map[changes.Op]*int{changes.Add: &counts.Add, changes.Modify: &counts.Change, changes.Delete: &counts.Delete}
	for _, s := range p.sections() {
		for _, f := range s.files {
			for _, c := range f.changes {
				*[]*int{conflict: &counts.Conflicts, yours: byOp[c.Op()], unpruned: &counts.Unpruned, drift: &counts.Drift}[s.label]++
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
			parts = append(parts, resource.Count(n, []string{"conflict", "deletion", "change"}[i])+[]string{"", " waiting for --prune", " on the service"}[i])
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
