package changes

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// commitRecords sends the records' writes in order, deletions last, and reads them back.
func (a *applier) commitRecords(ctx context.Context, records []*record) (err error) {
	records = append(matching(records, func(rec *record) bool { return !rec.isDeletion() }), matching(records, (*record).isDeletion)...)
	var unread []*record
	for batch := range slices.Chunk(records, mcpclient.MaxSteps) {
		var steps []mcpclient.Step
		for _, rec := range batch {
			steps = append(steps, rec.step)
		}
		first := batch[0]
		readsAlong := len(records) == 1 && !first.isNew() && !first.isDeletion() && first.readStep().Action != ""
		if readsAlong {
			steps = append(steps, first.readStep())
		}
		var results []mcpclient.Result
		if results, err = a.send(ctx, steps); err != nil {
			break
		}
		for i, rec := range batch {
			if err = worse(err, results[i].Err); a.acknowledge(rec, results[i]) {
				unread = append(unread, rec)
			}
		}
		if readsAlong && len(unread) > 0 && a.takeResult(ctx, first, results[1]) == nil && first.verify() && !first.lostFields() {
			unread = nil
		}
		if a.report(); err != nil {
			break
		}
	}
	// The read-back outlasts a cancellation by a moment, so that the message can say what stands.
	reading, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(reconcileTimeout, stop) })()
	return worse(err, a.verifyRecords(reading, unread))
}

// acknowledge records the answer to a record's write, and reports whether it is to be read back.
func (a *applier) acknowledge(rec *record, result mcpclient.Result) bool {
	if setState(rec.changes, result.Err); result.Err != nil {
		return false
	}
	reply, _ := rec.ref.Kind.Shape.Parse(result.Value) // a write has succeeded whatever its answer looks like
	if rec.isNew() {
		rec.ref.ID = reply.ID
	}
	for _, c := range rec.changes {
		if !rec.ref.IsData() {
			c.Ref, c.Reply = rec.ref, mcpclient.Record{ID: reply.ID, JSON: string(result.Value)}
		}
		if caveat := rec.ref.Kind.Caveat; caveat != nil && c.Mine != nil {
			a.note(caveat(c.Path, c.Reply))
		}
	}
	if mcpclient.ParsePatched(result.Value).Sandboxed {
		a.sandbox = inSandbox
		return false
	}
	return !rec.isNew()
}

// verify compares the changes with what was last read of the record, and reports whether all are there.
func (rec *record) verify() bool {
	for i, seen := range rec.atChanges() {
		switch c := rec.changes[i]; {
		case len(c.Path) == 0 && c.Mine != nil: // the service fills in and renames the fields of a new record
			if c.State, c.Stored = Saved, seen.value; seen.value == nil {
				c.State = Ignored
			}
		case len(c.Path) == 1 && c.Mine == nil && !rec.ref.IsData() && isNothing(seen.value):
			c.State = Saved
		default:
			c.verify(seen.comparable(c))
		}
	}
	return len(inState(rec.changes, Saved)) == len(rec.changes)
}

// lostFields reports whether an update has emptied most of the fields that it did not carry.
func (rec *record) lostFields() bool {
	if rec.ref.IsData() || len(rec.changes[0].Path) == 0 || rec.seen.value == nil {
		return false
	}
	isEmpty := func(value jsontext.Value) bool {
		return isNothing(value) || len(rawjson.Compact(value.Clone())) == 2 && value.Kind() != '0'
	}
	filled, emptied := 0, 0
	for name, was := range rawjson.Members(rec.ref.Kind.OwnFields(rec.before)) {
		if isEmpty(was) || slices.ContainsFunc(rec.changes, func(c *Change) bool { return c.Path[0] == name }) {
			continue
		}
		if isEmpty(rawjson.Get(rec.seen.value, rawjson.Path{name})) {
			emptied++
		} else if kind := was.Kind(); kind == '{' || kind == '[' {
			filled++ // a name, a flag or a number may outlast a clearing, but hardly a whole structure
		}
	}
	return emptied > 0 && filled == 0
}

// verifyRecords reads records back until they show their changes, or have had time to.
func (a *applier) verifyRecords(ctx context.Context, records []*record) error {
	var sent []*Change
	for _, rec := range records {
		sent = append(sent, rec.changes...)
	}
	waits := []time.Duration{0, 100 * time.Millisecond, 300 * time.Millisecond, 800 * time.Millisecond, 1800 * time.Millisecond}
	for round := 0; len(records) > 0 && round < len(waits); round++ {
		time.Sleep(waits[round])
		mode, err := a.readRecords(ctx, records, a.sandboxSteps()...)
		if err != nil {
			for _, rec := range records {
				setUnknown(rec.changes)
			}
			return mcpclient.Errorf(mcpclient.OutcomeUnknown, "The service accepted the save, but reading it back failed. %w", err)
		}
		a.divertsWrites = len(mode) > 0 && mcpclient.Sandboxed(mode[0].Value)
		var waiting []*record
		for _, rec := range records {
			if rec.verify(); rec.lostFields() {
				if err := a.restoreFields(ctx, rec); err != nil {
					return err
				}
				waiting = append(waiting, rec)
			} else if rec.ref.Kind.Lags && len(inState(rec.changes, Ignored)) == len(rec.changes) {
				waiting = append(waiting, rec)
			}
		}
		records = waiting
	}
	for _, rec := range matching(records, (*record).lostFields) {
		a.note("Other fields of " + describe(rec.ref, rec.changes[0].Name) + " now read as empty, although they were sent again")
	}
	missed := inState(sent, Ignored, Altered)
	if len(missed) == 0 {
		return nil
	}
	// A sandbox may take some kinds of record, and leave the others to production.
	isPartlyMissed := func(kind []*Change) bool {
		return len(inState(kind, Ignored, Altered)) > 0 && len(inState(kind, Ignored)) < len(kind)
	}
	if a.divertsWrites && !slices.ContainsFunc(groupBy(sent, func(c *Change) string { return c.Ref.Kind.Name }), isPartlyMissed) {
		a.sandbox = inSandbox
		setState(sent, nil)
		return nil
	}
	for _, rec := range records {
		setUnknown(rec.changes)
	}
	if len(records) > 0 {
		return mcpclient.Errorf(mcpclient.OutcomeUnknown, "The service accepted the save, but does not show it yet.")
	}
	return errDidNotTake(missed)
}

func (a *applier) sandboxSteps() []mcpclient.Step {
	if a.client.APIVersion() == mcpclient.Classic {
		return nil
	}
	return []mcpclient.Step{mcpclient.SandboxStep()}
}

// restoreFields sends a record whole, after an update has cleared the fields that it left out.
func (a *applier) restoreFields(ctx context.Context, rec *record) error {
	lost := mcpclient.Errorf(mcpclient.Service, "The service cleared other fields of %s, and they could not be put back. Undo tries again.", describe(rec.ref, rec.changes[0].Name))
	whole := rec.ref.Kind.OwnFields(WithMine(rec.before, 0, rec.changes))
	a.service.clearsUnsent.Store(true)
	if rec.restored {
		return nil // reads may lag behind the first attempt
	}
	rec.restored = true
	results, err := a.send(ctx, []mcpclient.Step{a.fitToSchema(ctx, rec.ref.Kind, rec.ref.Kind.UpdateStep(rec.ref.ID, whole))})
	if err == nil {
		err = results[0].Err
	}
	if err == nil {
		return nil
	}
	// As changes of their own, the cleared fields can be put back by an undo.
	for _, d := range rawjson.Diff(whole, rec.ref.Kind.OwnFields(rec.seen.value), nil) {
		a.plan.Changes = append(a.plan.Changes, &Change{Ref: rec.ref, Name: rec.changes[0].Name, Path: d.Path, Base: d.Before, Theirs: d.Before, Mine: d.After, State: Saved})
	}
	return restate(lost, err.Error())
}
