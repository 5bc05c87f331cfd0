package changes

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

// checkRecords judges changes to what has no digest, and returns the records that need a write.
func (a *applier) checkRecords(ctx context.Context, changes []*Change) ([]*record, error) {
	records := byRecord(changes)
	if len(records) == 0 {
		return nil, nil
	}
	// What would be sent if the base still held is proved in the same round trip as the read.
	var expected jsontext.Value
	var echo []mcpclient.Step
	isForeseen := func(rec *record) bool { return rec.isNew() || rec.changes[0].document != nil }
	if slices.ContainsFunc(records, isForeseen) && a.client.APIVersion() != mcpclient.Classic {
		var fields []jsontext.Value
		for _, rec := range records {
			fields = append(fields, a.fieldsToSend(rec, rec.changes[0].document, rec.changes)...)
		}
		expected = rawjson.Array(fields)
		echo = append(echo, echoStep(expected))
	}
	echoed, err := a.readRecords(ctx, records, echo...)
	if err != nil {
		return nil, err
	}

	var needed []*record
	var sent []jsontext.Value
	for _, rec := range records {
		if rec.seen.cutShort {
			return nil, ErrCutShort()
		}
		for i, seen := range rec.atChanges() {
			c := rec.changes[i]
			c.judge(seen.comparable(c), a.Overwrite)
			c.Theirs = bytes.Clone(c.Theirs) // or it would keep the whole record in memory
			c.masked = LooksMasked(c.Theirs)
		}
		if rec.changes = inState(rec.changes, Ready); len(rec.changes) == 0 {
			continue
		}
		rec.before = rec.seen.value
		fields := a.fieldsToSend(rec, rec.before, rec.changes)
		if rec.step = rec.writeStep(fields); rec.step.Action == "" {
			return nil, mcpclient.Errorf(mcpclient.Invalid, "The service has no way to %s %s.", rec.changes[0].Op(), describe(rec.ref, rec.changes[0].Name))
		}
		if err := refuseReferences(rec.changes, fields...); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(fields, LooksMasked) {
			rec.risk = "This also sends values that look masked. If they are, the mask replaces the real value, and that cannot be undone."
		}
		needed, sent = append(needed, rec), append(sent, fields...)
	}
	if len(needed) == 0 || len(inState(changes, Conflict)) > 0 {
		return needed, nil
	}
	var steps []mcpclient.Step
	for _, rec := range needed {
		rec.step = a.fitToSchema(ctx, rec.ref.Kind, rec.step)
		steps = append(steps, rec.step)
	}
	if err := a.request.Catalog.CheckWrite(ctx, steps...); err != nil || len(sent) == 0 {
		return needed, err
	}
	return needed, a.proveRecords(ctx, needed, rawjson.Array(sent), expected, echoed)
}

// fitToSchema takes an update's fields out of their wrapper if the service's schema has none.
func (a *applier) fitToSchema(ctx context.Context, kind *resource.Kind, step mcpclient.Step) mcpclient.Step {
	params, _ := step.Params.(mcpclient.Params)
	fields, isWrapped := params[kind.UpdateWrapper].(mcpclient.Params)
	if !isWrapped {
		return step
	}
	schema := a.request.Catalog.ForWrites(ctx, step.Action).Schema(step.Action)
	if schema != nil && !schema.Partial && schema.Param(kind.IDParam) != nil && schema.Param(kind.UpdateWrapper) == nil {
		fields[kind.IDParam] = params[kind.IDParam]
		step.Params = fields
	}
	return step
}

// proveRecords checks that the service leaves sent as it is. A record's write has no
// dry run, but what rewrites parameters does so for every action.
func (a *applier) proveRecords(ctx context.Context, records []*record, sent, expected jsontext.Value, echoed []mcpclient.Result) error {
	var digest string
	if a.client.APIVersion() != mcpclient.Classic {
		var err error
		if !bytes.Equal(sent, expected) {
			echoed, err = a.probe(ctx, []mcpclient.Step{echoStep(sent)})
		}
		if err = outage(cmp.Or(err, echoed[0].Err)); err != nil {
			return err
		}
		digest = mcpclient.ParsePatched(echoed[0].Value).After
	}
	if rawjson.HasDigest(sent, digest) {
		return nil
	}
	var changes []*Change
	for _, rec := range records {
		changes = append(changes, rec.changes...)
	}
	if err := refuseTokens(changes, sent); err != nil || digest == "" || !a.digests(ctx).areKnown {
		return err
	}
	return errMisread(changes)
}

// fieldsToSend returns an object of what must travel to make changes in current, or
// nothing for a deletion. Of a record that is only the top-level fields that they touch.
func (a *applier) fieldsToSend(rec *record, current jsontext.Value, changes []*Change) []jsontext.Value {
	next := WithMine(current, 0, changes)
	if next == nil {
		return nil
	} else if rec.ref.IsData() || rec.isNew() {
		return []jsontext.Value{next}
	}
	var fields []rawjson.Member
	for _, group := range groupBy(changes, func(c *Change) string { return c.Path[0] }) {
		// Undoing a new field can only empty it.
		name := group[0].Path[0]
		value := rawjson.Get(next, rawjson.Path{name})
		if value == nil {
			value = jsontext.Value("null")
		}
		fields = append(fields, rawjson.Member{Key: name, Value: value})
	}
	touched := []jsontext.Value{rawjson.Object(fields...)}
	if a.service.clearsUnsent.Load() && rec.writeStep(touched).Action == rec.ref.Kind.Update {
		return []jsontext.Value{rec.ref.Kind.OwnFields(next)}
	}
	return touched
}

func (rec *record) writeStep(fields []jsontext.Value) mcpclient.Step {
	switch kind := rec.ref.Kind; {
	case rec.ref.IsData():
		return mcpclient.Step{Action: mcpclient.ActionUpdateProject, Params: mcpclient.Params{"data": fields[0]}}
	case rec.isNew():
		return kind.CreateStep(fields[0])
	case len(fields) == 0:
		return kind.DeleteStep(rec.ref.ID)
	default:
		return kind.UpdateStep(rec.ref.ID, fields[0])
	}
}

func (rec *record) isDeletion() bool {
	return len(rec.changes[0].Path) == 0 && rec.changes[0].Mine == nil
}
