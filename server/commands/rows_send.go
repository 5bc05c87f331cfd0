package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/tables"
)

// A run stops when this many rows fail one after another, since the rest would most likely fail too.
const maxFailuresInARow = 10

// A sender sends rows in batches, one batch after another.
type sender struct {
	*rowRun
	queue    []*row
	perBatch int
	// unanswered counts the batches in a row that got no clear answer, and failures the rows that failed.
	unanswered, failures int
}

// sendAll runs rows, and returns why it stopped early, if it did.
func (run *rowRun) sendAll(ctx context.Context, todo []*row) error {
	if len(todo) == 0 {
		return nil
	}
	if err := run.progress.NoteRun(run.Runbook, run.Source, false); err != nil {
		return err
	}
	if run.Again {
		if err := run.progress.Note(tables.Unsent, keysOf(todo)...); err != nil {
			return err
		}
	}
	running, progress := run.request.UI.Progress(ctx, "Running "+run.title(len(todo)))
	defer progress.End()
	s := &sender{rowRun: run, queue: slices.Clone(todo), perBatch: mcpclient.MaxSteps / run.first.Len()}
	for len(s.queue) > 0 {
		if running.Err() != nil {
			return mcpclient.Errorf(mcpclient.Network, "The run was cancelled.")
		}
		// A batch that has left is waited for, or a cancellation would leave its rows unknown.
		if err := s.sendBatch(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		progress.Report(fmt.Sprintf("%d of %d", len(todo)-len(s.queue), len(todo)))
	}
	isOpen := func(r *row) bool { return r.Status == RowFailed || r.Status == RowUnknown }
	return run.progress.NoteRun(run.Runbook, run.Source, !slices.ContainsFunc(run.rows, isOpen))
}

func keysOf(rows []*row) []string {
	keys := make([]string, len(rows))
	for i, r := range rows {
		keys[i] = r.key
	}
	return keys
}

func (s *sender) sendBatch(ctx context.Context) error {
	rows := s.queue[:min(s.perBatch, len(s.queue))]
	if s.unanswered > 0 {
		rows = rows[:1] // so that an outage leaves as few in doubt as can be
	}
	plans := make([]*runbook.Plan, len(rows))
	for i, r := range rows {
		plans[i], _ = s.plan(r) // it has passed the same check
	}
	if err := s.progress.Note(tables.Sent, keysOf(rows)...); err != nil {
		return err
	}
	batch := runbook.Join(s.project, plans...)
	results, err := s.request.Client.Run(ctx, batch)
	if err == nil && len(results) != len(batch.Steps) {
		err = mcpclient.Errorf(mcpclient.OutcomeUnknown, "The outcome is unknown: the service took the batch, and did not say how each step fared.")
	}
	if mcpclient.KindOf(err) == mcpclient.OutcomeUnknown {
		results = slices.Repeat([]mcpclient.Result{{Err: err}}, len(batch.Steps))
	} else if err != nil {
		// The service ran none of it. It takes some actions only one at a time.
		if mcpclient.KindOf(err) == mcpclient.Invalid && len(rows) > 1 {
			s.perBatch, err = 1, nil
		}
		return cmp.Or(s.progress.Note(tables.Unsent, keysOf(rows)...), err)
	}

	states := map[tables.State][]*row{}
	var unreached []*row
	var stop, worst error
	for i, r := range rows {
		steps := s.first.Len()
		own := results[i*steps : (i+1)*steps]
		if worst != nil && !slices.ContainsFunc(own, hasRun) {
			unreached = append(unreached, r)
			continue
		}
		state, err := s.settle(r, plans[i], batch.Steps[i*steps:], own)
		states[state] = append(states[state], r)
		if err != nil && mcpclient.KindOf(worst) != mcpclient.OutcomeUnknown {
			worst = err
		}
		stop = cmp.Or(stop, s.count(r, err))
	}
	s.queue = s.queue[len(rows)-len(unreached):]
	copy(s.queue, unreached)
	if s.unanswered++; mcpclient.KindOf(worst) != mcpclient.OutcomeUnknown {
		s.unanswered = 0
	} else if s.unanswered > 1 {
		stop = cmp.Or(stop, worst)
	}
	return cmp.Or(
		s.progress.Note(tables.Done, keysOf(states[tables.Done])...), s.progress.Note(tables.Partial, keysOf(states[tables.Partial])...),
		s.progress.Note(tables.Refused, keysOf(states[tables.Refused])...),
		s.progress.Note(tables.Unsent, keysOf(slices.Concat(states[tables.Unsent], unreached))...), stop)
}

func hasRun(result mcpclient.Result) bool {
	e, _ := errors.AsType[*mcpclient.Error](result.Err)
	return e == nil || e.Code != mcpclient.CodeNotRun
}

// settle reads what became of a row's steps, and returns its state and its failure.
func (s *sender) settle(r *row, plan *runbook.Plan, steps []mcpclient.Step, results []mcpclient.Result) (tables.State, error) {
	outcome := plan.Outcome(s.project, results)
	if report, err := outcome.JSON(); err == nil {
		r.Steps = jsontext.Value(gjson.GetBytes(report, "steps").Raw)
	}
	hasWrites := false
	for i, result := range results {
		isWrite := !s.env.Catalog.IsRead(steps[i].Action)
		r.wrote, hasWrites = r.wrote || (isWrite && result.Err == nil), hasWrites || isWrite
		r.sandboxed = r.sandboxed || (isWrite && mcpclient.ParsePatched(result.Value).Sandboxed)
	}
	if r.err = outcome.Err(); r.err != nil {
		r.Status, r.Reason = RowFailed, r.err.Error()
		if len(results) == 1 {
			r.Reason = results[0].Err.Error()
		}
	}
	switch {
	case mcpclient.KindOf(r.err) == mcpclient.OutcomeUnknown:
		r.Status, r.Steps = RowUnknown, nil
		return tables.Sent, r.err
	case r.err != nil && r.wrote:
		r.Reason += " A step of it has written, so it will not be sent again."
		return tables.Partial, r.err
	case r.err != nil:
		return tables.Refused, r.err
	case hasWrites && !r.wrote:
		r.Status, r.Reason = RowSkipped, `The runbook's "if" ruled it out.`
		return tables.Unsent, nil
	}
	r.Status = RowDone
	return tables.Done, nil
}

// count notes a row's failure, or nil, and returns it if the run should stop there.
func (s *sender) count(r *row, err error) error {
	switch kind := mcpclient.KindOf(err); {
	case err == nil:
		s.failures = 0
	case kind == mcpclient.Unauthorized || kind == mcpclient.RateLimited:
		return err
	case kind != mcpclient.OutcomeUnknown && !r.hadFailed: // rows that fail again must not keep each rerun from the rest
		if s.failures++; s.failures >= maxFailuresInARow {
			return mcpclient.Errorf(kind, "%d rows failed one after another.", s.failures)
		}
	}
	return nil
}
