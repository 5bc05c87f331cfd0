package changes

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// A document with no more values than this may lose most of them unasked.
const fewValues = 5

// risks returns why the plan's records must be asked about.
func (p *Plan) risks() (risks []string) {
	for _, rec := range byRecord(matching(p.Changes, func(c *Change) bool { return !c.Ref.IsData() })) {
		var risk string
		if kind := rec.ref.Kind; rec.isDeletion() {
			risk = "Undo can bring a deleted " + kind.Noun + " back, but with a new id."
		} else if before := rec.base(); kind.Risk != nil {
			risk = kind.Risk(mcpclient.Record{JSON: string(before)}, mcpclient.Record{JSON: string(WithMine(before, 0, rec.changes))})
		}
		if risk != "" && !slices.Contains(risks, risk) {
			risks = append(risks, risk)
		}
	}
	return risks
}

// base returns as much of a record's base as the plan knows.
func (rec *record) base() jsontext.Value {
	if document := rec.changes[0].document; document != nil || rec.isNew() {
		return document
	}
	var known []rawjson.Change
	for _, c := range rec.changes {
		known = append(known, rawjson.Change{Path: c.Path, After: c.Base})
	}
	return rawjson.Apply(jsontext.Value("{}"), known)
}

// massDeletion says why an edit of a document looks like a slip, or returns "". An empty
// buffer, or a text that a model has shortened, is otherwise saved like any other.
func (p *Plan) massDeletion() string {
	if p.base == nil {
		return ""
	}
	var branches, losing []*Change
	lost := 0
	for _, c := range p.Changes {
		if kind := c.Base.Kind(); (kind == '{' || kind == '[') && c.Mine.Kind() != kind && len(c.Path) == 1 && c.Ref.IsData() {
			branches = append(branches, c)
		}
		if fewer := rawjson.Leaves(c.Base) - rawjson.Leaves(c.Mine); fewer > 0 {
			lost, losing = lost+fewer, append(losing, c)
		}
	}
	if lost > fewValues {
		if all := rawjson.Leaves(p.base); 2*lost > all {
			return fmt.Sprintf("This would delete %d of the document's %d values, in %s.", lost, all, pathList(losing))
		}
	}
	return about(branches, "This would delete all of %s.")
}
