package changes

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
)

// A Plan is changes to one project. Making one sends nothing.
type Plan struct {
	Project mcpclient.ProjectID
	// Title names the plan in questions and in History, such as `Delete the rule "Restock"`.
	Title   string
	Changes []*Change

	// document and base are set if the plan is an edit of one document. The base
	// saves reads: where a digest shows that it still holds, it need not be fetched.
	document resource.Ref
	base     jsontext.Value
}

// A Change is one value that is added, changed or deleted.
type Change struct {
	// Ref is a record, or the project's data as a whole. A new record has no id until it is saved.
	Ref resource.Ref
	// Name is what a person calls the record.
	Name string
	// Path leads into the data or the record. It is empty for creating or deleting a record.
	Path rawjson.Path
	// Each of these is nil where there is no value. Theirs is set by the check.
	Base, Mine, Theirs jsontext.Value
	State              State
	// Stored is what was read back, for an altered value and for a new record.
	Stored jsontext.Value
	// Reply is the service's answer to the write of a record.
	Reply mcpclient.Record
	// Secret is set if only its surroundings show that the value is a secret.
	Secret bool
	// Placeholder is text that stands for a new record's id in the values and paths of other changes. It needs no escaping in JSON.
	Placeholder string

	// document is the base of the whole record or document, if the change comes from an edit of one.
	document jsontext.Value

	masked      bool   // Theirs is not the true value, and so must never be put back
	readsDiffer bool   // reads showed another value than the check found, so they cannot confirm it
	overwrites  bool   // it goes over someone else's change
	obstructed  bool   // what held it is gone, or is a value that the write would destroy
	newParent   bool   // its parent need not exist yet
	unsure      bool   // no answer said that it was saved, whatever reads show
	formerID    string // of a record that is brought back
	write       int    // changes with the same number are saved all together or not at all
}

// A State is how far a change has come.
type State int

// The states. The package comment says how they follow each other.
const (
	Ready State = iota
	Conflict
	Unneeded
	Saved
	Unknown
	Ignored
	Altered
	TakenBack
)

func (s State) String() string {
	return [...]string{"ready", "conflict", "already there", "saved", "unknown", "ignored", "altered", "taken back"}[s]
}

// An Op is what a change does to its path.
type Op string

// The operations.
const (
	Add    Op = "add"
	Modify Op = "change"
	Delete Op = "delete"
)

// Op compares the change with its base.
func (c *Change) Op() Op {
	switch {
	case c.Mine == nil:
		return Delete
	case c.Base == nil:
		return Add
	}
	return Modify
}

// Diff plans the smallest changes that turn base into mine in the document at
// ref, or says why that cannot be saved.
func Diff(ref resource.Ref, base, mine jsontext.Value) (*Plan, error) {
	isSettings := slices.Equal(ref.Root(), resource.Settings.Root)
	if (len(ref.Root()) == 0 || isSettings) && mine.Kind() != '{' {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "This document must stay a JSON object, between { and }.")
	}
	var name string
	if !ref.IsData() {
		name = mcpclient.Record{JSON: string(base)}.Name()
	}
	// A project without settings shows them as {}.
	mayBeNew := isSettings && (base == nil || rawjson.Equal(base, jsontext.Value("{}")))
	changes := Describe(ref, rawjson.Diff(base, mine, nil), base, mine)
	for _, c := range changes {
		c.Name, c.document, c.newParent = name, base, mayBeNew
		if err := c.validate(); err != nil {
			return nil, err
		}
	}
	return &Plan{Project: ref.Project, Title: "Save " + describe(ref, name), Changes: changes, document: ref, base: base}, nil
}

// Describe turns differences between versions of the document at ref into changes, which are not checked.
func Describe(ref resource.Ref, differences []rawjson.Change, versions ...jsontext.Value) (changes []*Change) {
	root, secrets := ref.Root(), redact.NewDocument(ref.Root(), versions...)
	if ref.IsData() {
		ref = resource.Data.Of(ref.Project)
	}
	for _, d := range differences {
		c := &Change{Ref: ref, Path: slices.Concat(root, d.Path), Base: d.Before, Mine: d.After}
		c.Secret = secrets.InPair(d.Path, d.Before, d.After)
		changes = append(changes, c)
	}
	return changes
}

// Create plans a new record.
func Create(kind *resource.Kind, project mcpclient.ProjectID, record jsontext.Value) *Change {
	return &Change{Ref: kind.Of(project), Name: mcpclient.Record{JSON: string(record)}.Name(), Mine: kind.OwnFields(record)}
}

// Remove plans the deletion of a record, provided that it is still as given. One
// that the service cannot delete is switched off. It returns nil if there is nothing to do.
func Remove(ref resource.Ref, record jsontext.Value) *Change {
	if ref.Kind.Delete == "" {
		return Switch(ref, record, false)
	}
	return &Change{Ref: ref, Name: mcpclient.Record{JSON: string(record)}.Name(), Base: ref.Kind.OwnFields(record)}
}

// Switch plans turning a record on or off. It returns nil if the record is so already, or has no switch.
func Switch(ref resource.Ref, record jsontext.Value, on bool) *Change {
	fields := mcpclient.Record{JSON: string(record)}
	path, isOn := ref.Kind.SwitchOf(fields)
	if path == nil || isOn == on {
		return nil
	}
	return &Change{Ref: ref, Name: fields.Name(), Path: path, Base: rawjson.Marshal(isOn), Mine: rawjson.Marshal(on)}
}

// CallParameters cannot be fields of a record: those travel as the parameters of its update, whose meaning these would change.
var CallParameters = []string{"_project_id", "dry_run", "env_uuid"}

// validate refuses what the service has no way to store.
func (c *Change) validate() error {
	refuse := func(format string, args ...any) error { return mcpclient.Errorf(mcpclient.Invalid, format, args...) }
	key := mcpclient.Line(c.Path[0], 120)
	switch {
	case mcpclient.DeeperThan(c.Mine, mcpclient.MaxDepth-len(c.Path)):
		return refuse("%s would be nested deeper than the limit of %d levels.", c.label(), mcpclient.MaxDepth)
	case c.Ref.IsData():
		if len(mcpclient.AddressablePrefix(c.Path[:1])) == 0 {
			return refuse("The top-level key %q cannot be saved, because the service has no path to it. Such a key cannot be empty or over 512 characters, "+
				"have outer spaces, hold a dot, a bracket, a brace, $project_id or $user_id, or be constructor, prototype or __proto__. Rename it, or put it inside another key.", key)
		}
	case c.Ref.Kind.IsServerField(c.Path[0]) || slices.Contains(CallParameters, c.Path[0]):
		return refuse("The field %q cannot be changed.", key)
	case len(c.Path) == 1 && c.Mine == nil:
		return refuse("The field %q cannot be removed, because the service keeps a field that is left out. Give it an empty value.", key)
	case c.Ref.Kind.Fields[c.Path[0]].Check != nil && len(c.Path) == 1:
		return c.Ref.Kind.Fields[c.Path[0]].Check(c.Mine)
	}
	return nil
}

// In returns the plan's changes that are in one of the states.
func (p *Plan) In(states ...State) []*Change { return inState(p.Changes, states...) }

func inState(changes []*Change, states ...State) []*Change {
	return matching(changes, func(c *Change) bool { return slices.Contains(states, c.State) })
}

func matching[T any](all []T, matches func(T) bool) (some []T) {
	for _, one := range all {
		if matches(one) {
			some = append(some, one)
		}
	}
	return some
}

// groupBy keeps the order in which the groups first occur.
func groupBy[T any, K comparable](all []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, one := range all {
		k := key(one)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], one)
	}
	return groups
}

// pathsBelow returns the changes' paths without their first depth keys.
func pathsBelow(changes []*Change, depth int) []rawjson.Path {
	paths := make([]rawjson.Path, len(changes))
	for i, c := range changes {
		paths[i] = c.Path[depth:]
	}
	return paths
}

// WithMine returns value, which lies depth keys down, with the changes made in it.
func WithMine(value jsontext.Value, depth int, changes []*Change) jsontext.Value {
	edits := make([]rawjson.Change, len(changes))
	for i, c := range changes {
		if edits[i] = (rawjson.Change{Path: c.Path[depth:], After: c.Mine}); len(edits[i].Path) == 0 {
			return c.Mine
		}
	}
	return rawjson.Apply(value, edits)
}

// judge compares the base and mine with what a read showed.
func (c *Change) judge(seen remoteValue, overwrite bool) {
	c.State, c.Theirs, c.overwrites, c.obstructed = Ready, seen.value, false, seen.obstructed
	if seen.maybeMissing {
		// Null and absent cannot be told apart here, so assume what never drops the user's change.
		if isNothing(c.Base) {
			c.Theirs = c.Base
		} else if c.Mine.Kind() == 'n' {
			c.Theirs = nil
		}
	}
	orphan := seen.gap > 0 && (!c.newParent || len(c.Path) != 2 || seen.obstructed)
	switch {
	case !seen.cutShort && !orphan && rawjson.StoredAs(c.Base, c.Theirs) && !rawjson.Equal(c.Mine, c.Theirs):
	case !seen.cutShort && rawjson.StoredAs(c.Mine, c.Theirs):
		c.State = Unneeded
	default:
		c.clash(overwrite && !seen.obstructed)
	}
}

func (c *Change) clash(overwrite bool) {
	if c.State, c.overwrites = Conflict, overwrite; overwrite {
		c.State = Ready
	}
}

// isNothing reports whether value is absent or null, which the service's digests and reads may not tell apart.
func isNothing(value jsontext.Value) bool { return value == nil || value.Kind() == 'n' }

// inverse returns the change that puts back what c replaced.
func (c *Change) inverse() (back *Change) {
	switch now := c.result(); {
	case len(c.Path) > 0:
		back = &Change{Ref: c.Ref, Name: c.Name, Path: c.Path, Base: now, Mine: c.Theirs}
	case c.Mine == nil:
		back = Create(c.Ref.Kind, c.Ref.Project, c.Theirs)
		back.formerID = c.Ref.ID
	default:
		back = Remove(c.Ref, now)
	}
	if back != nil {
		back.Secret = c.Secret && len(back.Path) == len(c.Path) // a switch is no secret
	}
	return back
}

// result returns what the change has left at its path.
func (c *Change) result() jsontext.Value {
	if c.Stored != nil || c.State == Altered {
		return c.Stored
	}
	return c.Mine
}
