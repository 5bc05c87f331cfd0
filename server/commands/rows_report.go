package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/tables"
)

// The statuses of a row.
const (
	RowDone = "done"
	// RowSkipped was not sent by this run, or was ruled out by a condition.
	RowSkipped = "skipped"
	RowFailed  = "failed"
	RowUnknown = "unknown"
	// RowPlanned is what a dry run would send.
	RowPlanned = "planned"
)

// A RowReport is what became of one row.
type RowReport struct {
	Line   int    `json:"line"`
	Status string `json:"status"`
	Reason string `json:"reason,omitzero"`
	// Steps has the result of each step, or in a dry run what each would send.
	Steps jsontext.Value `json:"steps,omitzero"`
}

// A RowsReport is what became of a run over rows. Its counts add up to Total.
type RowsReport struct {
	Project mcpclient.ProjectID `json:"project_id,omitzero"`
	Message string              `json:"message"`
	Error   string              `json:"error,omitzero"`
	DryRun  bool                `json:"dry_run,omitzero"`
	Total   int                 `json:"total"`
	Planned int                 `json:"planned,omitzero"`
	Done    int                 `json:"done"`
	Skipped int                 `json:"skipped"`
	Failed  int                 `json:"failed"`
	Unknown int                 `json:"unknown"`
	Rows    []RowReport         `json:"rows"`
	// Writes is unset if the runbook only reads, so that its results are what was wanted.
	Writes bool `json:"-"`

	err       error
	ranBefore bool // earlier runs have done every row
}

// Err is nil if nothing is left to do.
func (r *RowsReport) Err() error { return r.err }

// Reasons has a line of text for each reason why rows are not done.
func (r *RowsReport) Reasons() []string {
	notDone := slices.DeleteFunc(slices.Clone(r.Rows), func(row RowReport) bool { return row.Reason == "" })
	return byReason(notDone, len(notDone))
}

// report counts the rows. stop is why the run ended early, or nil.
func (run *rowRun) report(stop error) *RowsReport {
	report := &RowsReport{Project: run.project, Total: len(run.rows), Writes: run.writes()}
	counts, kind := map[string]int{}, mcpclient.KindOf(stop)
	for _, r := range run.rows {
		if r.Status == "" {
			r.Status, r.Reason = RowSkipped, "The run stopped before it."
		}
		report.Rows, kind = append(report.Rows, r.RowReport), cmp.Or(kind, mcpclient.KindOf(r.err))
		counts[r.Status]++
	}
	report.Done, report.Skipped, report.Failed, report.Unknown = counts[RowDone], counts[RowSkipped], counts[RowFailed], counts[RowUnknown]
	report.Message = fmt.Sprintf("%s: %d done, %d skipped, %d failed, %d unknown.",
		resource.Count(report.Total, "row"), report.Done, report.Skipped, report.Failed, report.Unknown)
	if slices.ContainsFunc(run.rows, func(r *row) bool { return r.sandboxed }) {
		report.Message += " The service put changes in a sandbox, where they stay until it is promoted."
	}
	if report.Unknown > 0 {
		kind = mcpclient.OutcomeUnknown
	} else if kind == "" || kind == mcpclient.Invalid {
		kind = mcpclient.Service // rows have been sent, so this is no mistake of usage
	}
	switch {
	case stop != nil:
		report.Message += " Stopped early. " + stop.Error() + " Run it again for the rest."
	case report.Failed+report.Unknown > 0:
	case report.Done == 0 && run.writes() && !slices.ContainsFunc(run.rows, func(r *row) bool { return run.mark(r).State != tables.Done }):
		report.ranBefore = !run.DryRun
		report.Message += " To repeat rows that are done, give " + run.againName() + "."
		return report
	default:
		return report
	}
	report.err = mcpclient.Errorf(kind, "%s", report.Message)
	report.Error = report.Message
	return report
}

// byReason gathers the rows that have the same status and reason, and words up to limit such groups.
func byReason(rows []RowReport, limit int) (texts []string) {
	type group struct{ status, reason string }
	var groups []group
	lines := map[group][]int{}
	for _, r := range rows {
		g := group{r.Status, r.Reason}
		if lines[g] == nil {
			groups = append(groups, g)
		}
		lines[g] = append(lines[g], r.Line)
	}
	for _, g := range groups[:min(limit, len(groups))] {
		which := strings.TrimSuffix("L"+lineRanges(lines[g], limit)[1:]+", "+g.status, ", ")
		texts = append(texts, which+": "+g.reason)
	}
	if len(groups) > limit {
		texts = append(texts, "And "+resource.Count(len(groups)-limit, "more problem")+".")
	}
	return texts
}

// lineList words some lines for a question: "lines 2-9, 14".
func lineList(lines []int) string { return lineRanges(lines, 8) }

func lineRanges(lines []int, limit int) string {
	if len(lines) == 1 {
		return fmt.Sprint("line ", lines[0])
	}
	var ranges []string
	for start, end := 0, 1; start < len(lines); start, end = end, end+1 {
		if len(ranges) == limit {
			return fmt.Sprintf("lines %s and %d more", strings.Join(ranges, ", "), len(lines)-start)
		}
		for end < len(lines) && lines[end] == lines[end-1]+1 {
			end++
		}
		if ranges = append(ranges, fmt.Sprint(lines[start])); end-start > 1 {
			ranges[len(ranges)-1] += fmt.Sprint("-", lines[end-1])
		}
	}
	return "lines " + strings.Join(ranges, ", ")
}
