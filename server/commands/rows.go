package commands

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/tables"
)

// previewedRows is how many rows a dry run shows filled in.
const previewedRows = 3

// RowOptions say how to run a runbook once for each row of a file.
type RowOptions struct {
	RunOptions
	// Runbook and Source are the paths of the runbook and of the rows. Input, if set, is read in place of Source.
	Runbook, Source string
	Input           io.Reader
	DryRun          bool
	// Again forgets how far these rows have come.
	Again bool
}

// A rowRun is one run of a runbook over rows.
type rowRun struct {
	RowOptions
	request *session.Request
	file    *runbook.File

	env      runbook.Env
	project  mcpclient.ProjectID
	cells    []runbook.Cell
	userIDs  map[string][]string // by email in lower case
	rows     []*row
	first    *runbook.Plan
	progress *tables.Progress
	notes    []string // what the question points out
}

// RunRows checks every row, asks once, and runs those that earlier runs have left.
// Once something has been sent there is a report, whose Err says if any row is not done.
func (r *Runner) RunRows(ctx context.Context, request *session.Request, file *runbook.File, o RowOptions) (*RowsReport, error) {
	if o.Step != "" {
		return nil, invalid("A runbook runs whole for each row, not one step of it.")
	}
	content, err := readUpTo(tables.MaxFileBytes, o.Source, o.Input)
	if err != nil {
		return nil, invalid("Cannot read the rows: %w.", err)
	}
	run := &rowRun{RowOptions: o, request: request, file: file}
	if err := run.check(ctx, content); err != nil {
		return nil, err
	}
	if err := run.openProgress(); err != nil {
		return nil, err
	}
	defer run.progress.Close()
	todo, err := run.leftToDo(ctx)
	switch {
	case err != nil:
		return nil, err
	case run.DryRun:
		return run.preview(todo), nil
	case len(todo) == 0:
		return run.report(nil), nil
	case !run.writes():
		return run.report(run.sendAll(ctx, todo)), nil
	}
	if ctx, err = run.approve(ctx, todo); err != nil {
		return nil, err
	}
	recorded := r.Changes.Record(request, changes.Action{Project: run.project, Title: "Run " + run.title(len(todo)), Summary: run.first.Detail()})
	report := run.report(run.sendAll(ctx, todo))
	recorded(run.writeErr(todo))
	return report, nil
}

// writeErr is nil if any of the rows has changed something.
func (run *rowRun) writeErr(rows []*row) error {
	kind := mcpclient.Service
	for _, r := range rows {
		if r.wrote {
			return nil
		} else if r.Status == RowUnknown {
			kind = mcpclient.OutcomeUnknown
		}
	}
	return mcpclient.Errorf(kind, "No row is known to have changed anything.")
}

func (run *rowRun) writes() bool { return len(run.first.Writes) > 0 }

// mark is how far a row has come.
func (run *rowRun) mark(r *row) tables.Mark { return run.progress.Rows[r.key] }

func (run *rowRun) sourceName() string { return mcpclient.Line(filepath.Base(run.Source), 80) }

// openProgress finds the record by what the runbook does, and not by the names of
// the files: a copy of the rows with one line mended must not start from the top.
func (run *rowRun) openProgress() (err error) {
	state := run.request.Dirs.State
	place := sha256.Sum256([]byte(run.request.Origin() + "\n" + run.project.String()))
	folder := filepath.Join(state, "rows", fmt.Sprintf("%x", place[:12]))
	switch {
	case !run.writes() || run.request.Demo:
		run.progress = &tables.Progress{}
	case state == "":
		err = invalid("Nothing was sent: there is no home folder in which to record which rows have run. Set AGENTSTACK_SIDECAR_HOME.")
	case run.DryRun:
		run.progress, err = tables.ReadProgress(folder, run.file.StepsDigest())
	default:
		run.progress, err = tables.OpenProgress(folder, run.file.StepsDigest())
	}
	return err
}

// leftToDo settles the rows that earlier runs have dealt with, and returns the others.
func (run *rowRun) leftToDo(ctx context.Context) (todo []*row, err error) {
	if run.Again {
		return run.rows, nil
	}
	if err := cmp.Or(run.checkOtherVersions(), run.lookForGrants(ctx)); err != nil {
		return nil, err
	}
	for _, r := range run.rows {
		mark := run.mark(r)
		switch day := mark.At.Local().Format(time.DateOnly); mark.State {
		case tables.Done:
			r.Status, r.Reason = RowSkipped, "It was done on "+day+"."
		case tables.Sent:
			r.Status, r.Reason = RowUnknown, cmp.Or(r.Reason, "It was sent on "+day+" and got no clear answer, so it is not sent again. Look it up on the service.")
		case tables.Partial:
			r.Status, r.Reason = RowFailed, "It failed on "+day+" after one of its steps had written, so it is not sent again."
		default:
			todo, r.hadFailed = append(todo, r), mark.State == tables.Refused
		}
	}
	return todo, nil
}

// checkOtherVersions notices a runbook that was edited since it ran for these rows, which makes them all new.
func (run *rowRun) checkOtherVersions() error {
	if slices.ContainsFunc(run.rows, func(r *row) bool { return !run.mark(r).At.IsZero() }) {
		return nil
	}
	for _, other := range run.progress.Others() {
		lines := linesOf(run.rows, func(r *row) bool { return other.Rows[r.key].HasRun() })
		which := "some of them"
		if len(lines) > 0 {
			which = lineList(lines)
		}
		switch isSameSource := other.Source == run.Source && slices.ContainsFunc(slices.Collect(maps.Values(other.Rows)), tables.Mark.HasRun); {
		case other.Runbook != run.Runbook || (len(lines) == 0 && !isSameSource):
		case !other.Finished:
			return mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: the runbook has changed since a run that left these rows unfinished, and that run sent %s. "+
				"To finish it, undo the change. To run the new runbook for every row of the file, give %s.", which, run.againName())
		case len(lines) > 0:
			run.notes = append(run.notes, "An earlier version of the runbook has run for "+which+".")
		}
	}
	return nil
}

func (run *rowRun) againName() string {
	if run.request.IsCLI {
		return "--again"
	}
	return "again: true"
}

// remarks are what a person should know about the rows before they run.
func (run *rowRun) remarks(todo []*row) []string {
	notes := slices.Clone(run.notes)
	isRepeat := func(r *row) bool { return r.repeats != 0 }
	if at := slices.IndexFunc(todo, isRepeat); at >= 0 {
		notes = append(notes, fmt.Sprintf("Repeated rows run again: %s (line %d repeats line %d).", lineList(linesOf(todo, isRepeat)), todo[at].Line, todo[at].repeats))
	}
	if lines := linesOf(todo, (*row).hasBlank); lines != nil {
		notes = append(notes, "Blank cells leave their parameters out: "+lineList(lines)+".")
	}
	if lines := linesOf(todo, func(r *row) bool { return run.Again && run.mark(r).HasRun() }); lines != nil {
		notes = append(notes, "Rows that were sent before run again: "+lineList(lines)+".")
	}
	return notes
}

func (r *row) hasBlank() bool {
	return slices.ContainsFunc(r.values, func(value jsontext.Value) bool { return value == nil })
}

func linesOf(rows []*row, pass func(*row) bool) (lines []int) {
	for _, r := range rows {
		if pass(r) {
			lines = append(lines, r.Line)
		}
	}
	return lines
}

func (run *rowRun) approve(ctx context.Context, todo []*row) (context.Context, error) {
	remarks := run.remarks(todo)
	if told := slices.Concat(remarks, run.first.Warnings); run.request.Confirmed && len(told) > 0 {
		run.request.UI.Tell(strings.Join(told, " "))
	}
	detail := []string{run.first.Detail(), fmt.Sprintf("Line %d sends %s.", todo[0].Line, runbook.Preview(jsontext.Value(run.shownSteps(todo[0]).Get("#.params").Raw), 400))}
	if earlier := len(run.rows) - len(todo); earlier > 0 {
		detail = append(detail, "It leaves out "+resource.Count(earlier, "row")+" that earlier runs have sent.")
	}
	return run.request.Approve(ctx, session.Change{
		Project: run.project, Summary: "Run " + run.title(len(todo)), Detail: strings.Join(append(detail, remarks...), " "), Verb: "Run", Ask: true,
	})
}

func (run *rowRun) title(rows int) string {
	return fmt.Sprintf("%s for %s of %s", mcpclient.Line(run.Name, 80), resource.Count(rows, "row"), run.sourceName())
}

// steps returns the steps that a row sends.
func (run *rowRun) steps(r *row) gjson.Result {
	plan, _ := run.plan(r) // it has passed the same check
	return gjson.GetBytes(plan.Batch(run.project).Body, "steps")
}

// shownSteps is steps without secrets, which include a value that only its path marks, such as env.db.value.
func (run *rowRun) shownSteps(r *row) gjson.Result {
	steps := run.steps(r)
	text := steps.Raw
	for _, params := range steps.Get("#.params").Array() {
		if value := params.Get("value"); value.Exists() {
			hidden := redact.At(strings.Split(params.Get("path").Str, "."), jsontext.Value(value.Raw))
			text = strings.ReplaceAll(text, `"value":`+value.Raw, `"value":`+string(hidden))
		}
	}
	return gjson.ParseBytes(redact.JSON(jsontext.Value(text)))
}

func (run *rowRun) preview(todo []*row) *RowsReport {
	for i, r := range todo {
		if r.Status = RowPlanned; i < previewedRows {
			r.Steps = jsontext.Value(run.shownSteps(r).Raw)
		}
	}
	report := run.report(nil)
	report.Rows = slices.DeleteFunc(report.Rows, func(r RowReport) bool { return r.Status == RowPlanned && r.Steps == nil })
	report.DryRun, report.Planned, report.Error, report.err = true, len(todo), "", nil
	report.Message = strings.Join(slices.Concat([]string{"Nothing was sent. It would run " + run.title(len(todo)) + "."}, run.remarks(todo), run.first.Warnings), " ")
	return report
}
