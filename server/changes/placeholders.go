package changes

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// createNamed sends the new records that have a [Change.Placeholder], each after those that it
// names, and puts their ids into the other changes. Those are then to be checked again.
func (a *applier) createNamed(ctx context.Context, named []*record) error {
	for len(named) > 0 {
		var pairs []string
		for _, rec := range named {
			pairs = append(pairs, rec.changes[0].Placeholder, "")
		}
		unknown := strings.NewReplacer(pairs...)
		first := matching(named, func(rec *record) bool {
			mine := string(rec.changes[0].Mine)
			return unknown.Replace(mine) == mine
		})
		if len(first) == 0 {
			return mcpclient.Errorf(mcpclient.Invalid, "New records cannot name each other, as %s does.", pathList(named[0].changes))
		}
		for _, rec := range first {
			rec.step = rec.ref.Kind.CreateStep(rec.changes[0].Mine)
		}
		if err := a.commitRecords(ctx, first); err != nil {
			return err
		}
		if at := slices.IndexFunc(first, func(rec *record) bool { return !isPlainID(rec.ref.ID) }); at >= 0 {
			return mcpclient.Errorf(mcpclient.Service, "The service gave no usable id for %s, which other changes name.", pathList(first[at].changes))
		}
		ids := a.plan.NewIDs()
		for _, c := range a.plan.In(Ready) {
			if c.Path = slices.Clone(c.Path); c.Mine != nil {
				c.Mine = jsontext.Value(ids.Replace(string(c.Mine)))
			}
			for i, key := range c.Path {
				c.Path[i] = ids.Replace(key)
			}
		}
		named = matching(named, func(rec *record) bool { return rec.changes[0].State == Ready })
	}
	return errStale
}

// isPlainID reports whether id can go into JSON text as it is.
func isPlainID(id string) bool { return id != "" && string(rawjson.Quote(id)) == `"`+id+`"` }

// NewIDs replaces the placeholder of each record that has been created with its id.
func (p *Plan) NewIDs() *strings.Replacer {
	var pairs []string
	for _, c := range p.Changes {
		if c.Placeholder != "" && isPlainID(c.Ref.ID) {
			pairs = append(pairs, c.Placeholder, c.Ref.ID)
		}
	}
	return strings.NewReplacer(pairs...)
}
