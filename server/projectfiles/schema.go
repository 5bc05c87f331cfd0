package projectfiles

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/documents"
)

// prefetchSchemas fetches those of the kinds whose files differ from their bases, which spares the checks a round trip.
func (p *Plan) prefetchSchemas(ctx context.Context) {
	var actions []string
	for _, s := range p.folder.sources {
		if e := p.entries[s.key]; !s.ref.IsData() && (e == nil || !rawjson.Equal(e.Base, s.mine.view())) {
			actions = append(actions, s.ref.Kind.Create, s.ref.Kind.Update)
		}
	}
	for key := range p.entries {
		if ref, isManaged := refOf(p.folder.managed, key); isManaged && p.Prune && p.folder.byKey[key] == nil && ref.Kind.Delete != "" {
			actions = append(actions, ref.Kind.Delete)
		}
	}
	if slices.Sort(actions); len(actions) > 0 {
		p.request.Catalog.Prefetch(ctx, slices.Compact(actions)...)
	}
}

// checkSchemas fails a plan that the service's schemas would stop, and notes each new field that they do not know.
// The engine checks too, but only in an apply, and it knows no file's name.
func (p *Plan) checkSchemas(ctx context.Context) (notes []string, _ error) {
	var written []*document
	var actions []string
	for _, d := range p.documents {
		if len(d.sent) > 0 && d.source != nil && !d.ref.IsData() && p.shows(d) {
			written, actions = append(written, d), append(actions, d.ref.Kind.Create, d.ref.Kind.Update)
		}
	}
	if len(written) == 0 {
		return nil, nil
	}
	slices.Sort(actions)
	known := p.request.Catalog.ForWrites(ctx, slices.Compact(actions)...)
	for _, d := range written {
		kind, fields := d.ref.Kind, d.sentFields()
		var err error
		if d.creates() {
			err = p.request.Catalog.CheckWrite(ctx, kind.CreateStep(fields))
		} else if kind.UpdateWrapper == "" { // a schema does not describe what a wrapper holds
			err = p.request.Catalog.CheckWrite(ctx, kind.UpdateStep(d.ref.ID, fields))
		}
		if err != nil {
			return nil, problems{d.source.problem(nil, "%s", err)}.err()
		}
		schema := documents.KindEnv(kind.Row(p.Project, "new"), known).Schema
		for name := range rawjson.Members(fields) {
			isKnown := schema.Param(name) != nil || rawjson.Get(d.record, rawjson.Path{name}) != nil ||
				slices.Contains(slices.Concat(kind.Switch, slices.Concat(kind.Synonyms...)), name)
			if !isKnown && schema != nil && len(schema.Params) > 0 {
				notes = append(notes, d.source.blame(rawjson.Path{name}, "The service lists no field %q for this %s, and may drop it.", show(name), kind.Noun).Error())
			}
		}
	}
	return notes, nil
}

// sentFields returns the top-level fields that a record's changes touch, as they will be.
func (d *document) sentFields() jsontext.Value {
	if d.creates() {
		return d.sent[0].Mine
	}
	var paths []rawjson.Path
	for _, c := range d.sent {
		paths = append(paths, c.Path[:1])
	}
	return copyAt(emptyObject, changes.WithMine(d.record, 0, d.sent), paths)
}
