package runbook

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
)

const rowPrefix = "row."

// A Cell is a place where {"from": "row.COLUMN"} stands for a value of each row.
type Cell struct {
	Column string
	// Param is the parameter that takes the value. It is nil where no schema gives its type.
	Param *catalog.Param

	node *jsonc.Node
	step *step
	// member is the parameter whose whole value the cell is, or nil.
	member *jsonc.Member
}

// column returns the column that n stands for, if it does. A step with the id "row" comes first.
func (f *File) column(n *jsonc.Node) (string, bool) {
	from := n.Get("from").Str()
	if target, ok := referenceTarget(from); ok && f.stepWithID(target) != nil || !n.Is(jsonc.KindObject) || len(n.Members) != 1 {
		return "", false
	}
	return strings.CutPrefix(from, rowPrefix)
}

func (f *File) findCells() {
	for _, s := range f.checkedSteps() {
		for n := range values(s.Node) {
			if column, isCell := f.column(n); isCell {
				cell := Cell{Column: column, node: n, step: s}
				if at := slices.IndexFunc(s.params.Fields(), func(m jsonc.Member) bool { return m.Value == n }); at >= 0 {
					cell.member = &s.params.Members[at]
				}
				f.cells = append(f.cells, cell)
			}
		}
	}
}

// Cells returns the places that take their values from rows, in the order of the text.
func (f *File) Cells(known *catalog.Catalog) []Cell {
	cells := slices.Clone(f.cells)
	for i, cell := range cells {
		if cell.member != nil {
			cells[i].Param = known.Schema(cell.step.action.Str()).Param(cell.member.Key.Text)
		}
	}
	return cells
}

var cellInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)[{$] *row\.\pL`) })

// namesRow reports whether a reference starts like a cell's, as "Rows.days" does.
func (f *File) namesRow(from string) bool {
	target, _, hasPath := strings.Cut(from, ".")
	return hasPath && (strings.EqualFold(target, "row") || strings.EqualFold(target, "rows")) && f.stepWithID(target) == nil
}

// checkCells finds what was meant as a cell and would be sent as it is written.
func (c *checker) checkCells(s *step) {
	const form = `A cell is written {"from": "row.COLUMN"}, with nothing beside it`
	for n := range values(s.Node) {
		from := n.Get("from")
		_, isCell := c.column(n)
		switch namesRow := !isCell && c.namesRow(from.Str()); {
		case namesRow && n == s.Get("if"):
			c.stop(from.Span, "cell", `A condition on a cell is written {"equals": [{"from": "row.COLUMN"}, VALUE]}.`)
		case namesRow:
			c.stop(from.Span, "cell", form+".")
		case strings.Contains(n.Str(), ".") && cellInText().MatchString(n.Str()) && c.UsesRows():
			c.stop(n.Span, "cell", form+", and cannot be part of a longer text. Put the whole text in a column.")
		}
	}
}

// UsesRows reports whether the runbook refers to a row.
func (f *File) UsesRows() bool { return len(f.cells) > 0 }

// StepsDigest stands for the steps, whatever their layout, comments and order of
// keys. Progress records are found by it, so it must never change.
func (f *File) StepsDigest() string {
	var steps jsontext.Value
	if n := f.root.Get("steps"); n != nil {
		steps = f.raw(n).Clone()
	}
	_ = steps.Format(jsontext.ReorderRawObjects(true)) // a runbook that is not valid never runs
	digest := sha256.Sum256(steps)
	return hex.EncodeToString(digest[:12])
}

// WithRow returns the runbook with each of cells replaced by its value in row.
// For a cell with a Param, nil leaves the parameter out.
// A value that the service would not take as plain data is refused.
func (f *File) WithRow(cells []Cell, row []jsontext.Value) (*File, error) {
	var edits []jsonc.Edit
	for i, cell := range cells {
		given := row[i]
		if given == nil {
			edits = append(edits, jsonc.Edit{Span: jsonc.Span{Start: cell.member.Key.Start, End: max(cell.node.End, cell.member.Comma+1)}})
			continue
		}
		root, _ := jsonc.Scan(string(given))
		for n := range values(root) {
			if text := n.Str(); f.isComputed(n) || strings.Contains(text, projectToken) || strings.Contains(text, userToken) {
				return nil, mcpclient.Errorf(mcpclient.Invalid, "The column %q holds %s, which the service would replace with another value.", show(cell.Column), show(string(given[n.Start:n.End])))
			}
		}
		edits = append(edits, jsonc.Edit{Span: cell.node.Span, Text: string(given)})
	}
	return Parse(jsonc.Splice(f.text, edits)), nil
}

// Join returns one batch that runs plans of the same runbook one after another.
// They may have [mcpclient.MaxSteps] steps in all. Each plan has [Plan.Len] of
// the results. Unless the runbook says to go on, a failure skips the later plans.
func Join(project mcpclient.ProjectID, plans ...*Plan) mcpclient.Batch {
	batch := mcpclient.Batch{Project: project, ReadOnly: true}
	var steps []string
	for i, plan := range plans {
		steps = plan.appendSteps(&batch, steps, fmt.Sprintf("r%d_", i+1))
	}
	// The key stands for one run of the runbook, and a queued batch would not say how each row fared.
	batch.Body = plans[0].body(batch, steps, override{"idempotency_key", ""}, override{"async", ""})
	return batch
}
