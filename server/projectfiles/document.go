package projectfiles

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

// A document is one file and its record, or its part of the data. Either may be missing.
type document struct {
	key    string
	ref    resource.Ref // with no id if the service has no such record
	source *source
	entry  *entry
	record jsontext.Value // as it was read

	// real is what the service holds, in the file's spelling and without what it sets itself.
	real     jsontext.Value
	withheld []rawjson.Path

	// These are views. Yours is what leads from base to mine, and drift from stored to theirs.
	base, stored, mine, theirs jsontext.Value
	// held is theirs as far as it can be compared with mine.
	held jsontext.Value

	// paths are those that differ, by label.
	paths [labelCount][]rawjson.Path
	// dropped are the fields of a record that its file no longer has.
	dropped []rawjson.Path
	// sandbox names the one in which the record, or one that the file names, has been created or deleted.
	sandbox string
	// sent are the changes that carry yours.
	sent []*changes.Change
}

func (d *document) fileName() string { return d.key + extension }

func (d *document) template() *template {
	if d.source == nil {
		return parseTemplate(nil)
	}
	return d.source.mine
}

// ownValue is what files may say of a record or a part of the data.
func (d *document) ownValue(record jsontext.Value) jsontext.Value {
	if record == nil || d.ref.IsData() {
		return without(record, platformPathsIn(d.ref))
	}
	like := d.mine
	if like == nil && d.entry != nil {
		like = d.entry.Base
	}
	return respell(d.ref.Kind, d.ref.Kind.OwnFields(record), like)
}

// makeViews also settles the base of a document that has none.
func (d *document) makeViews(o *Options) {
	d.assumeOn()
	mine := d.template()
	d.mine = mine.view()
	d.real = d.ownValue(d.record)
	if e := d.entry; e != nil && (!e.Creating || d.record != nil) {
		d.base, d.stored = respell(d.ref.Kind, e.Base, d.mine), respell(d.ref.Kind, e.Stored, d.mine)
		d.rebase(nil, mine.paths((*slot).isLeftOut))
	}
	hasStored := d.stored != nil
	if !hasStored {
		d.stored = d.base
	}
	base := parseTemplate(d.stored)
	asMine := viewer{mine: mine, base: base, asMine: true}
	d.held, d.withheld = asMine.view(d.real), asMine.withheld
	if d.theirs = d.held; len(mine.slots)+len(base.slots) > 0 && d.base != nil {
		d.theirs = (&viewer{mine: mine, base: base}).view(d.real)
	}

	isGuess := d.base == nil || d.entry.Creating || o.Base != ""
	if d.base == nil && d.mine != nil {
		// With no base, every difference is a change and nothing is deleted.
		d.base = without(d.held, missingFrom(d.mine, d.held))
		d.stored = d.base
	}
	if isGuess && !hasStored && !o.Pulling && !d.ref.IsData() && d.base != nil && d.theirs != nil {
		// A field that no file ever had is taken for a default of the service.
		d.stored = copyAt(d.stored, d.theirs, slices.DeleteFunc(missingFrom(d.stored, d.theirs), func(path rawjson.Path) bool { return len(path) > 1 }))
	}
}

// switchIn returns the path and the state of the on/off field in a version of the record.
func (d *document) switchIn(record jsontext.Value) (path rawjson.Path, on bool) {
	return d.ref.Kind.SwitchOf(mcpclient.Record{JSON: string(record)})
}

// assumeOn reads a task's file that has no switch as saying "on", once the task has been paused.
// A pause stands for a deletion, so otherwise putting the file back would not bring the task back.
func (d *document) assumeOn() {
	if d.source == nil || d.record == nil || d.ref.IsData() || d.ref.Kind.Delete != "" {
		return
	}
	var known entry
	if d.entry != nil {
		known = *d.entry
	}
	path, isOn := d.switchIn(d.record)
	inBase, _ := d.switchIn(known.Base)
	written := d.source.mine
	isWritten := func(name string) bool { return written.root.Get(name) != nil }
	if path == nil || isOn && inBase == nil || slices.ContainsFunc(d.ref.Kind.Switch, isWritten) {
		return
	}
	on := []rawjson.Change{{Path: path, After: jsontext.Value("true")}}
	d.source.mine = written.withText(rawjson.Apply(jsontext.Value(written.text), on))
	if known.Base != nil && inBase == nil {
		known.Base = rawjson.Apply(known.Base, on)
		d.entry = &known
	}
}

// missingFrom returns the paths that only full has.
func missingFrom(part, full jsontext.Value) []rawjson.Path {
	return rawjson.Paths(slices.DeleteFunc(diff(full, part), func(c rawjson.Change) bool { return c.After != nil }))
}

// label sorts the paths that differ. Where both sides have come to the same, the base follows them.
func (d *document) label(o *Options) {
	edited, drifted, paths := d.differences()
	mine, held := rawjson.GetAll(d.mine, paths), rawjson.GetAll(d.held, paths)
	isPaused := d.mine == nil && !d.ref.IsData() && changes.Remove(d.ref, d.record) == nil
	disputed := d.disputedSecrets(o)
	var agreed []rawjson.Path
	clear(d.paths[:])
	for i, path := range paths {
		l := yours
		switch isEdited := edited.Touches(path); {
		case rawjson.StoredAs(mine[i], held[i]):
			agreed = append(agreed, path)
			continue
		case isPaused && (o.Base != "" || isEdited && len(path) == 0):
			continue // a paused task is as deleted as it can be, and no later revision remembers its file
		case !isEdited:
			l = drift
		case mine[i] == nil && len(path) == 1 && !d.ref.IsData():
			d.dropped = append(d.dropped, path)
			continue
		case (drifted.Touches(path) || disputed.Touches(path)) && !o.Overwrite:
			l = conflict
		case mine[i] == nil && !o.Prune:
			l = unpruned
		case d.sandbox != "":
			l = waiting
		}
		d.paths[l] = append(d.paths[l], path)
	}
	d.rebase(d.mine, agreed)
	d.base, d.stored = without(d.base, d.dropped), copyAt(d.stored, d.theirs, d.dropped)
}

// differences returns where each side has left the base, and the outermost of those paths.
func (d *document) differences() (inFiles, onService *rawjson.PathSet, paths []rawjson.Path) {
	stale := d.staleSlots()
	for {
		edited := rawjson.Paths(diff(d.base, d.mine))
		var drifted []rawjson.Path
		for _, c := range diff(d.stored, d.theirs) {
			// Reads may never show a secret, so its absence is no news.
			if isUnseen := c.After == nil && c.Before.Kind() == '{' && !isObject(c.Before); !isUnseen && !rawjson.StoredAs(c.Before, c.After) {
				drifted = append(drifted, c.Path)
			}
		}
		// An object that is new on both sides is compared key by key.
		var opened []rawjson.Change
		base, mine, theirs := rawjson.GetAll(d.base, edited), rawjson.GetAll(d.mine, edited), rawjson.GetAll(d.held, edited)
		for i, path := range edited {
			if !isObject(base[i]) && isObject(mine[i]) && isObject(theirs[i]) {
				opened = append(opened, rawjson.Change{Path: path, After: emptyObject})
			}
		}
		if len(opened) == 0 {
			return rawjson.NewPathSet(edited, stale), rawjson.NewPathSet(drifted), rawjson.NewPathSet(edited, stale, drifted).Outermost(nil, nil)
		}
		d.base, d.stored = rawjson.Apply(d.base, opened), overlay(d.stored, rawjson.Apply(nil, opened))
	}
}

// staleSlots returns where the service lacks the value of a variable. No base holds that value, so there the files win.
func (d *document) staleSlots() (stale []rawjson.Path) {
	mine := d.template()
	isSet := func(s *slot) bool { return s.value != nil }
	paths := mine.paths(isSet)
	reaches, wanted := rawjson.Follow(d.held, paths), rawjson.GetAll(d.mine, paths)
	for i, s := range slices.DeleteFunc(slices.Clone(mine.slots), func(s *slot) bool { return !isSet(s) }) {
		isMissing := !s.inArray && reaches[i].Depth == len(s.path)-1 && isObject(reaches[i].Value)
		if isMissing || s.theirs != nil && !rawjson.Equal(s.value, s.theirs) && (!changes.LooksMasked(s.theirs) || !rawjson.Equal(reaches[i].Value, wanted[i])) {
			stale = append(stale, s.path)
		}
	}
	return stale
}

// disputedSecrets returns where the service differs from a secret that both the file and its base spell out.
// No base holds the value, so either side may have changed it. Only with --base do the files win.
func (d *document) disputedSecrets(o *Options) *rawjson.PathSet {
	differing := d.template().paths(func(s *slot) bool {
		return s.isSpelledOut() && s.theirs != nil && !changes.LooksMasked(s.theirs) && !rawjson.Equal(s.value, s.theirs)
	})
	if len(differing) == 0 || o.Base != "" {
		return rawjson.NewPathSet()
	}
	synced := rawjson.NewPathSet(parseTemplate(d.base).paths((*slot).isSpelledOut))
	return rawjson.NewPathSet(slices.DeleteFunc(differing, func(path rawjson.Path) bool { return !synced.Touches(path) }))
}

// rebase gives the base, and what the service made of it, the values that a view has at paths.
func (d *document) rebase(view jsontext.Value, paths []rawjson.Path) {
	d.base, d.stored = copyAt(d.base, view, paths), copyAt(d.stored, view, paths)
}
