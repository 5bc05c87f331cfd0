package projectfiles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

const maxLinesInMessage = 16

// A label says whose a difference is, and what an apply does with it. A plan has a section for each.
type label int

const (
	conflict label = iota
	yours
	waiting  // yours, but sent already or naming a record that was
	unpruned // a deletion that was not asked for
	drift
	labelCount
)

func (l label) heading() string {
	return [...]string{
		conflict: "Conflicts: changed both in the files and on the service",
		yours:    "Your changes",
		waiting:  "Waiting for a sandbox to be promoted",
		unpruned: "Gone from the files, and deleted only with --prune",
		drift:    "Drift: changed on the service, and left alone",
	}[l]
}

// section returns the documents that are shown under a label.
func (p *Plan) section(l label) []*document {
	return p.documentsThat(func(d *document) bool { return len(d.paths[l]) > 0 && p.shows(d) })
}

// shownChanges returns the differences of one label, as changes that are only for showing.
func (d *document) shownChanges(l label) []*changes.Change {
	before, after := d.held, d.mine
	switch {
	case l == drift:
		before, after = d.stored, d.theirs
	case l == conflict:
		before = d.base
	case d.isPausedInstead():
		return []*changes.Change{changes.Remove(d.ref, d.record)}
	}
	var name string
	if !d.ref.IsData() {
		name = cmp.Or(nameOf(d.mine), nameOf(d.theirs), nameOf(d.base))
	}
	paths := d.paths[l]
	if l == drift || l == conflict {
		before = parseTemplate(before).view() // a base may be older than the rule that makes a value a secret
	}
	old, now := rawjson.GetAll(before, paths), rawjson.GetAll(after, paths)
	shown := make([]*changes.Change, len(paths))
	for i, path := range paths {
		shown[i] = &changes.Change{Ref: d.ref, Name: name, Path: path, Base: readable(old[i]), Mine: readable(now[i])}
	}
	if l == conflict {
		for i, theirs := range rawjson.GetAll(d.held, paths) {
			shown[i].State, shown[i].Theirs = changes.Conflict, readable(theirs)
		}
	}
	return shown
}

// isPausedInstead reports whether the file is gone, of a record that the service cannot delete.
func (d *document) isPausedInstead() bool { return d.mine == nil && d.ref.Kind.Delete == "" }

// heading names the file, and says what a difference of all of it means.
func (d *document) heading(l label) string {
	switch name := show(d.fileName()); {
	case l == waiting:
		return name + " (" + d.sandbox + ")"
	case len(d.paths[l][0]) > 0:
		return name
	case l == drift && d.mine == nil:
		return name + " (only on the service)"
	case d.record == nil && d.base != nil:
		return name + " (deleted on the service)"
	case d.isPausedInstead():
		return name + " (a " + d.ref.Kind.Noun + " can only be paused)"
	case d.record == nil:
		return name + " (" + strings.TrimSpace("new "+d.ref.Kind.Noun) + ")"
	default:
		return name
	}
}

// indent sets a change's line apart from a file's.
const indent = "  "

// lines shows a section in about limit lines, or with 0 in all that it needs. They are safe to show.
func (p *Plan) lines(l label, limit int) (lines []string) {
	documents := p.section(l)
	if limit > 0 { // no other change may crowd out a deletion
		var deleting, others []*document
		for _, d := range documents {
			if slices.ContainsFunc(d.shownChanges(l), func(c *changes.Change) bool { return c.Op() == changes.Delete }) {
				deleting = append(deleting, d)
			} else {
				others = append(others, d)
			}
		}
		documents = append(deleting, others...)
	}
	for i, d := range documents {
		if limit > 0 && len(lines) >= limit {
			return append(lines, "… and "+resource.Count(len(documents)-i, "more file")+".")
		}
		lines = append(lines, d.heading(l))
		for _, c := range d.shownChanges(l) {
			// A new file of yours is there to be reviewed, so each of its fields gets a line.
			if l == yours && limit == 0 && len(c.Path) == 0 && c.Base == nil && c.Mine.Kind() == '{' {
				c.Base = emptyObject
			}
			for _, line := range c.Lines() {
				lines = append(lines, indent+line.String())
			}
		}
		if limit > 0 && len(lines) > limit+1 {
			lines = append(lines[:limit+1], indent+"… and more.")
		}
	}
	return lines
}

// list shows a section briefly, for a question or a message.
func (p *Plan) list(l label) string { return strings.Join(p.lines(l, maxLinesInMessage), "\n") }

// ListConflicts shows the conflicts briefly, or is "" if there are none.
func (p *Plan) ListConflicts() string { return p.list(conflict) }

// ListUnpruned does the same for the deletions that were not asked for.
func (p *Plan) ListUnpruned() string { return p.list(unpruned) }

// IsBlank reports whether the plan has nothing to show, not even a note.
func (p *Plan) IsBlank() bool { return p.Counts() == Counts{} && len(p.notes) == 0 }

// Counts are how many values or whole records a plan has of each sort.
type Counts struct {
	Add       int `json:"add"`
	Change    int `json:"change"`
	Delete    int `json:"delete"`
	Conflicts int `json:"conflicts"`
	Waiting   int `json:"waiting,omitzero"`
	Unpruned  int `json:"unpruned"`
	Drift     int `json:"drift"`
}

// Counts is zero if the files and the project agree.
func (p *Plan) Counts() Counts {
	ops := map[changes.Op]int{}
	for _, d := range p.section(yours) {
		for _, c := range d.shownChanges(yours) {
			ops[c.Op()]++
		}
	}
	count := func(l label) (n int) {
		for _, d := range p.section(l) {
			n += len(d.paths[l])
		}
		return n
	}
	return Counts{ops[changes.Add], ops[changes.Modify], ops[changes.Delete], count(conflict), count(waiting), count(unpruned), count(drift)}
}

// rest words what an apply does not send.
func (c Counts) rest() string {
	var parts []string
	add := func(n int, noun, suffix string) {
		if n > 0 {
			parts = append(parts, resource.Count(n, noun)+suffix)
		}
	}
	add(c.Conflicts, "conflict", "")
	add(c.Waiting, "change", " waiting for a sandbox")
	add(c.Unpruned, "deletion", " waiting for --prune")
	add(c.Drift, "change", " on the service")
	return strings.Join(parts, ", ")
}

// String is the closing count of a plan.
func (c Counts) String() string {
	if c == (Counts{}) {
		return "No changes: the files and the project agree."
	}
	return strings.TrimSuffix(fmt.Sprintf("%d to add, %d to change, %d to delete; %s", c.Add, c.Change, c.Delete, c.rest()), "; ") + "."
}
