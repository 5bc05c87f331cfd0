package resource

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// A Part is a short list that belongs to one row, such as a user's buffs. Its place
// is the row's with the path [Name], and that of one of its own rows [Name, id].
type Part struct {
	// Kind has its names and icons, and describes its rows.
	Kind
	NodeKind string
	// ShowsAtFirst is set if its rows show as soon as their owner is expanded.
	ShowsAtFirst bool

	Action string
	// Params returns the members of the read for an owner, whose id is given as JSON.
	Params func(owner string) string
	Rows   func(payload jsontext.Value, owner string) ([]mcpclient.Record, error)
}

// Query returns the read of the part for one row.
func (p *Part) Query(owner Ref) mcpclient.Query {
	return mcpclient.Query{Project: owner.Project, Action: p.Action, Params: "{" + p.Params(string(IDValue(owner.ID))) + "}"}
}

// Part returns the part that r is or lies in, or nil.
func (r Ref) Part() *Part {
	if r.ID == "" || len(r.Path) == 0 {
		return nil
	}
	if i := slices.IndexFunc(r.Kind.Parts, func(p *Part) bool { return p.Name == r.Path[0] }); i >= 0 {
		return r.Kind.Parts[i]
	}
	return nil
}

// IDValue spells an id as the service takes it: a number with every digit, or else a string.
func IDValue(id string) jsontext.Value {
	if value := jsontext.Value(id); value.Kind() == '0' && value.IsValid() {
		return value
	}
	return rawjson.Quote(id)
}
