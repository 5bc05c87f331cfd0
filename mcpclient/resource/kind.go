// Package resource says what exists on the service. A [Kind] is declared once, in
// a file of its own, and a [Ref] names one place of a kind. The tree, documents,
// saves, history, guards and the reference all follow from these declarations.
package resource

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// A Kind is one branch of a project: a list of records, a single record, or a
// part of the project's data.
type Kind struct {
	Name  string // in node ids, URIs and on the command line
	Label string
	Icon  string // the id of a codicon
	// Order places the branch in the tree. A kind with 0 has documents and no branch.
	Order int
	// Optional is set for a list that many projects lack. Its branch shows only where it has rows.
	Optional bool

	// IsData is set for a part of the project's data, which starts at Root.
	IsData bool
	Root   rawjson.Path

	// List is nil for a single record.
	List    *mcpclient.List
	Noun    string // what a row is called, which is also its node's kind
	RowIcon string
	// RowDocuments is set if each row opens as a document.
	RowDocuments bool
	// ChangesCommand is run by a click on a row that stands for changes, and so has no document.
	ChangesCommand string
	// WhyReadOnly says why such a document cannot be saved, where users would expect to.
	WhyReadOnly string
	// Parts are what a row expands to.
	Parts []*Part

	// Describe puts a record in words.
	Describe func(mcpclient.Record) Row

	// ReadDocument is set where a document is more than its record.
	ReadDocument func(context.Context, *mcpclient.Client, Ref) (jsontext.Value, error)

	// The actions on one record, each "" where the service has none. All but Create
	// take the record's id as IDParam. A row with no Get is looked up in its list.
	Get, Create, Update, Delete string
	IDParam                     string
	// Shape finds the record in the answer to Get. A list has that of its rows.
	Shape mcpclient.Shape

	// ServerFields are set by the service, besides the ids and timestamps of every record.
	ServerFields []string
	// Switch lists the paths that a record's on/off field may have.
	Switch []string
	// Synonyms are other sets of names that one field may be sent or read under. Create takes the first.
	Synonyms [][]string
	// Params turns top-level fields into the parameters of a create or an update, where they differ.
	Params func(fields mcpclient.Params) mcpclient.Params
	// UpdateCall returns the action and parameters that store top-level fields. The
	// default is Update with those fields. The record's id is added.
	UpdateCall func(fields mcpclient.Params) (action string, params mcpclient.Params)
	// UpdateWrapper is the parameter in which UpdateCall puts the fields. They go flat where the service's schema lacks it.
	UpdateWrapper string
	// Risk says why going from one record to another must be asked about, or "".
	// Before is empty for a new record.
	Risk func(before, after mcpclient.Record) string
	// Fields tell an editor more of some top-level fields than a schema can.
	Fields map[string]Field
	// Caveat says what the answer to a write at a path warns of, or "". The path is empty for a new record.
	Caveat func(path rawjson.Path, reply mcpclient.Record) string
	// Lags is set if reads may show a write only a moment after it was acknowledged.
	Lags bool
}

// A Field checks and explains one field's value as it is typed. Either function may be nil.
type Field struct {
	// Check returns what is wrong with a value. It runs at each keystroke.
	Check func(value jsontext.Value) error
	// Hover returns plain text about a value, or "".
	Hover func(value jsontext.Value) string
}

// A Row is a record in words. Its text is as the service sent it: pass it
// through [mcpclient.Line] before showing it.
type Row struct {
	Label, Description string
	Off                bool // disabled, paused or inactive
}

var kinds []*Kind

func register(k Kind) *Kind {
	if k.List != nil {
		k.Shape, k.List.Get, k.List.IDParam = k.List.Shape, k.Get, k.IDParam
		mcpclient.Declare(k.List.Action, mcpclient.Reads, "limit", "offset") // any list may be asked for a further page
	}
	kinds = append(kinds, &k)
	slices.SortStableFunc(kinds, func(a, b *Kind) int { return cmp.Compare(a.Order, b.Order) })
	return &k
}

// Kinds returns every kind of a project. The caller must not change them.
func Kinds() []*Kind { return kinds }

// Branches returns the kinds that have a branch in the tree, in its order.
func Branches() []*Kind {
	return kinds[slices.IndexFunc(kinds, func(k *Kind) bool { return k.Order > 0 }):]
}

// Lists returns the branches that hold rows, in the tree's order.
func Lists() []*Kind {
	return slices.DeleteFunc(slices.Clone(Branches()), func(k *Kind) bool { return k.List == nil })
}

// Named returns one of [Kinds], or nil.
func Named(name string) *Kind {
	if i := slices.IndexFunc(kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return kinds[i]
	}
	return nil
}

// Plural is the kind's noun for several rows.
func (k *Kind) Plural() string { return english.PluralWord(2, k.Noun, "") }

// RowTitle is the kind's noun at the start of a sentence.
func (k *Kind) RowTitle() string { return strings.ToUpper(k.Noun[:1]) + k.Noun[1:] }

// Of returns the kind's branch in a project.
func (k *Kind) Of(project mcpclient.ProjectID) Ref { return Ref{Project: project, Kind: k} }

// Row returns one of the kind's records.
func (k *Kind) Row(project mcpclient.ProjectID, id string) Ref {
	return Ref{Project: project, Kind: k, ID: id}
}

// SavingAction returns the action whose permission saving one of the kind's documents needs, or "".
func (k *Kind) SavingAction() string {
	if k.IsData {
		return mcpclient.ActionPatchData
	}
	return k.Update
}

// IsServerField reports whether the service sets a top-level field of the kind's records.
func (k *Kind) IsServerField(field string) bool {
	return field == k.IDParam || slices.Contains(k.Shape.IDs, field) || slices.Contains(k.ServerFields, field) ||
		slices.Contains([]string{"project_id", "created_at", "updated_at", "created_by", "updated_by"}, field)
}

// OwnFields returns a record without the fields that the service sets.
func (k *Kind) OwnFields(record jsontext.Value) jsontext.Value {
	var removals []rawjson.Change
	for field := range rawjson.Members(record) {
		if k.IsServerField(field) {
			removals = append(removals, rawjson.Change{Path: rawjson.Path{field}})
		}
	}
	return rawjson.Apply(record, removals)
}

// SwitchOf returns the path of a record's on/off field and its state. The path is nil if it has none.
func (k *Kind) SwitchOf(record mcpclient.Record) (path rawjson.Path, on bool) {
	for _, dotted := range k.Switch {
		if field := record.Field(dotted); field.IsBool() {
			return strings.Split(dotted, "."), field.Bool()
		}
	}
	return nil, false
}

// GetStep reads one record whole.
func (k *Kind) GetStep(id string) mcpclient.Step { return k.step(k.Get, id, mcpclient.Params{}) }

// DeleteStep deletes a record.
func (k *Kind) DeleteStep(id string) mcpclient.Step { return k.step(k.Delete, id, mcpclient.Params{}) }

// UpdateStep stores an object's members as top-level fields of a record.
func (k *Kind) UpdateStep(id string, object jsontext.Value) mcpclient.Step {
	action, fields := k.Update, k.params(object)
	if k.UpdateCall != nil {
		action, fields = k.UpdateCall(fields)
	}
	return k.step(action, id, fields)
}

// CreateStep makes a record of the fields that the service does not set itself.
func (k *Kind) CreateStep(record jsontext.Value) mcpclient.Step {
	params := k.params(k.OwnFields(record))
	for _, names := range k.Synonyms {
		for _, name := range names[1:] {
			if value, isSent := params[name]; isSent && params[names[0]] == nil {
				params[names[0]] = value
				delete(params, name)
			}
		}
	}
	return mcpclient.Step{Action: k.Create, Params: params}
}

func (k *Kind) params(object jsontext.Value) mcpclient.Params {
	fields := mcpclient.Params{}
	for name, value := range rawjson.Members(object) {
		fields[name] = value
	}
	if k.Params == nil {
		return fields
	}
	return k.Params(fields)
}

func (k *Kind) step(action, id string, params mcpclient.Params) mcpclient.Step {
	if k.IDParam != "" {
		params[k.IDParam] = id
	}
	return mcpclient.Step{Action: action, Params: params}
}
