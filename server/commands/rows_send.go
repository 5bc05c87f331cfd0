package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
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

	keys := map[tables.State][]string{}
	var unreached []*row
	var stop, worst error
	for i, own := range slices.Collect(slices.Chunk(results, s.first.Len())) {
		r, outcome := rows[i], plans[i].Outcome(s.project, own)
		state := tables.Unsent
		if worst != nil && !outcome.HasBegun() {
			unreached = append(unreached, r)
		} else {
			if state = r.settle(outcome); r.err != nil && mcpclient.KindOf(worst) != mcpclient.OutcomeUnknown {
				worst = r.err
			}
			stop = cmp.Or(stop, s.count(r))
		}
		keys[state] = append(keys[state], r.key)
	}
	s.queue = s.queue[len(rows)-len(unreached):]
	copy(s.queue, unreached)
	if s.unanswered++; mcpclient.KindOf(worst) != mcpclient.OutcomeUnknown {
		s.unanswered = 0
	} else if s.unanswered > 1 {
		stop = cmp.Or(stop, worst)
	}
	var noteErr error
	for _, state := range []tables.State{tables.Done, tables.Partial, tables.Refused, tables.Unsent} {
		noteErr = cmp.Or(noteErr, s.progress.Note(state, keys[state]...))
	}
	return cmp.Or(noteErr, stop)
}

// settle takes in what became of the row's steps, and returns its state.
func (r *row) settle(outcome *runbook.Outcome) tables.State {
	steps, writes := outcome.Steps(), outcome.Writes()
	for _, result := range writes {
		r.wrote = r.wrote || result.Err == nil
		r.sandboxed = r.sandboxed || mcpclient.ParsePatched(result.Value).Sandboxed
	}
	if r.Steps, r.err = rawjson.Marshal(steps), outcome.Err(); r.err != nil {
		r.Status, r.Reason = RowFailed, r.err.Error()
		if len(steps) == 1 {
			r.Reason = steps[0].Error
		}
	}
	switch {
	case mcpclient.KindOf(r.err) == mcpclient.OutcomeUnknown:
		r.Status, r.Steps = RowUnknown, nil
		return tables.Sent
	case r.err != nil && r.wrote:
		r.Reason += " A step of it has written, so it will not be sent again."
		return tables.Partial
	case r.err != nil:
		return tables.Refused
	case len(writes) > 0 && !r.wrote:
		r.Status, r.Reason = RowSkipped, `The runbook's "if" ruled it out.`
		return tables.Unsent
	}
	r.Status = RowDone
	return tables.Done
}

// count notes how a row has fared, and returns why the run should stop there, if it should.
func (s *sender) count(r *row) error {
	switch kind := mcpclient.KindOf(r.err); {
	case r.err == nil:
		s.failures = 0
	case kind == mcpclient.Unauthorized || kind == mcpclient.RateLimited:
		return r.err
	case kind != mcpclient.OutcomeUnknown && !r.hadFailed: // rows that fail again must not keep each rerun from the rest
		if s.failures++; s.failures >= maxFailuresInARow {
			return mcpclient.Errorf(kind, "%d rows failed one after another.", s.failures)
		}
	}
	return nil
}
