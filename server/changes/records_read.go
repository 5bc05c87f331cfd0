package changes

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// manyRecords of one kind are read sooner from its list than each by itself.
const manyRecords = 16

// A record is the changes to something that is read and written whole: a record, or the classic service's data.
type record struct {
	ref     resource.Ref
	changes []*Change
	seen    remoteValue // as last read

	before jsontext.Value // as checked
	step   mcpclient.Step
	// risk is what must be asked before the step is sent.
	risk string
	// restored is set once the fields that an update cleared have been sent again.
	restored bool
}

func byRecord(changes []*Change) (records []*record) {
	for _, group := range groupBy(changes, func(c *Change) any {
		if c.Ref.IsData() {
			return nil
		} else if c.Ref.ID == "" {
			return c
		}
		return c.Ref.NodeID()
	}) {
		records = append(records, &record{ref: group[0].Ref, changes: group})
	}
	return records
}

func (rec *record) isNew() bool { return !rec.ref.IsData() && rec.ref.ID == "" }

func (rec *record) atChanges() []remoteValue {
	return rec.seen.within(pathsBelow(rec.changes, 0))
}

func (rec *record) readStep() mcpclient.Step {
	if rec.ref.IsData() {
		return mcpclient.Step{Action: mcpclient.ActionGetProject}
	}
	return rec.ref.Kind.GetStep(rec.ref.ID)
}

// readRecords sets what is seen of each record. It returns the results of the further steps, which travel along.
func (r remote) readRecords(ctx context.Context, records []*record, more ...mcpclient.Step) ([]mcpclient.Result, error) {
	byKind := map[*resource.Kind][]*record{}
	for _, rec := range matching(records, func(rec *record) bool { return !rec.isNew() }) {
		byKind[rec.ref.Kind] = append(byKind[rec.ref.Kind], rec)
	}
	var group errgroup.Group
	var singly []*record
	var results []mcpclient.Result
	for kind, some := range byKind {
		if kind.List == nil || len(some) < manyRecords {
			singly = append(singly, some...)
		} else {
			group.Go(func() error { return r.readFromList(ctx, some) })
		}
	}
	group.Go(func() (err error) {
		results, err = r.readSingly(ctx, singly, more)
		return err
	})
	err := group.Wait()
	return results, err
}

// readFromList reads records of one kind. Only its own read can show that one is gone.
func (r remote) readFromList(ctx context.Context, records []*record) error {
	listed := map[string]mcpclient.Record{}
	rows, _ := r.client.Records(ctx, *records[0].ref.Kind.List, r.project) // what is missing is read below
	for _, row := range rows {
		listed[row.ID] = row
	}
	unlisted := matching(records, func(rec *record) bool {
		row, isListed := listed[rec.ref.ID]
		return !isListed || rec.take(row, nil) != nil
	})
	_, err := r.readSingly(ctx, unlisted, nil)
	return err
}

func (r remote) readSingly(ctx context.Context, records []*record, more []mcpclient.Step) ([]mcpclient.Result, error) {
	var steps []mcpclient.Step
	for _, rec := range records {
		if step := rec.readStep(); step.Action != "" {
			steps = append(steps, step)
		}
	}
	results, err := r.probe(ctx, append(steps, more...))
	for _, rec := range records {
		if err == nil && rec.readStep().Action == "" {
			err = rec.take(rec.ref.Read(ctx, r.client))
		} else if err == nil {
			err, results = r.takeResult(ctx, rec, results[0]), results[1:]
		}
	}
	return results, err
}

func (r remote) takeResult(ctx context.Context, rec *record, result mcpclient.Result) error {
	switch {
	case rec.ref.IsData():
		return rec.take(mcpclient.ProjectShape.Of(result.Value, result.Err))
	case mcpclient.IsUnknownAction(result.Err):
		return rec.take(r.client.Row(ctx, *rec.ref.Kind.List, r.project, rec.ref.ID))
	}
	return rec.take(rec.ref.Kind.Shape.Of(result.Value, result.Err))
}

func (rec *record) take(read mcpclient.Record, err error) error {
	if mcpclient.KindOf(err) == mcpclient.NotFound && !rec.ref.IsData() {
		rec.seen = remoteValue{obstructed: true}
		return nil
	} else if err != nil {
		return err
	}
	fields, value := gjson.Parse(read.JSON).Map(), read.JSON
	switch data := fields["data"]; {
	case !rec.ref.IsData():
	case data.Raw == "null":
		value = "{}"
	case data.IsObject():
		value = data.Raw
	default: // to take this for empty data could erase it at the next save
		return mcpclient.Errorf(mcpclient.Service, "The service sent project %s without its data.", rec.ref.Project)
	}
	cutShort := slices.ContainsFunc([]string{"truncated", "_truncated", "data_truncated"}, func(name string) bool { return fields[name].Type == gjson.True })
	rec.seen = remoteValue{value: jsontext.Value(value), cutShort: cutShort}
	return nil
}
