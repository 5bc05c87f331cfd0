package projectfiles

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
)

// makeChanges turns yours into changes of the real values, or says why it cannot be applied.
func (d *document) makeChanges() error {
	if len(d.paths[yours]) == 0 {
		return nil
	}
	// A plan must not show what a variable holds, or once held.
	isSet := func(s *slot) bool { return !s.isLeftOut() }
	secret := rawjson.NewPathSet(d.template().paths(isSet), parseTemplate(d.base).paths(isSet))
	if d.mine == nil {
		d.sent = []*changes.Change{changes.Remove(d.ref, d.record)}
		d.sent[0].Secret = secret.Touches(d.sent[0].Path)
		return nil
	}
	next, err := d.nextValue()
	if err != nil {
		return err
	}
	if err := d.checkFields(next); err != nil {
		return err
	}
	if d.record == nil && !d.ref.IsData() {
		d.sent = []*changes.Change{changes.Create(d.ref.Kind, d.ref.Project, next)}
		d.sent[0].Secret = secret.Touches(nil)
		return nil
	}
	before := without(d.record, platformPathsIn(d.ref))
	if !d.ref.IsData() {
		before = d.ref.Kind.OwnFields(d.record)
		var back []renaming
		for _, r := range renamings(d.ref.Kind, before, d.mine) {
			back = append(back, renaming{r.to, r.from})
		}
		next = rename(next, back)
	}
	plan, err := changes.Diff(d.ref, before, next)
	if err != nil {
		return d.source.blame(d.paths[yours][0], "%s", err)
	}
	d.sent = plan.Changes
	for _, c := range d.sent {
		c.Secret = c.Secret || secret.Touches(c.Path[len(d.ref.Root()):])
	}
	return nil
}

// checkFields passes over a field that stays as it is, which the service has accepted.
func (d *document) checkFields(next jsontext.Value) error {
	edited, variables := rawjson.NewPathSet(d.paths[yours]), rawjson.NewPathSet(d.source.mine.paths(func(s *slot) bool { return !s.keep }))
	for name, value := range rawjson.Members(next) {
		at, check := rawjson.Path{name}, d.ref.Kind.Fields[name].Check
		switch {
		case d.ref.IsData() || !edited.Touches(at):
		case slices.Contains(changes.CallParameters, name):
			return d.source.blame(at, "The field %q cannot be sent: the service would take it for an option of the call.", name)
		case check != nil:
			if err := check(value); err != nil && variables.Touches(at) {
				return d.source.blame(at, "The variable does not hold a valid %s.", name)
			} else if err != nil {
				return d.source.blame(at, "%s", err)
			}
		}
	}
	return nil
}

// nextValue returns what the service holds with yours made in it, and all that files leave out still there.
func (d *document) nextValue() (jsontext.Value, error) {
	edited := rawjson.NewPathSet(d.paths[yours])
	var problem *Problem
	filled := d.source.mine.fill(func(s *slot) jsontext.Value {
		switch {
		case !s.keep:
			return s.value
		case !s.inArray:
			return nil
		case !edited.Covers(s.path):
		case s.theirs == nil:
			problem = d.source.blame(s.path, `{"$keep": true} in %s matches no value in project %s. Give the value as {"$env": "NAME"}, or edit the list in smaller steps.`, show(s.path.String()), d.ref.Project)
		case changes.LooksMasked(s.theirs):
			problem = d.source.blame(s.path, `%s is sent whole, and the service masks a value in it. Give that value as {"$env": "NAME"}.`, show(s.path.String()))
		default:
			return s.theirs
		}
		return keepMarker
	})
	if problem != nil {
		return nil, problem
	}
	next := copyAt(d.real, filled, d.paths[yours])
	untouchable := slices.DeleteFunc(slices.Clone(d.withheld), func(path rawjson.Path) bool { return !edited.Covers(path) })
	for i, reach := range rawjson.Follow(next, untouchable) {
		if reach.Value.Kind() != '{' {
			return nil, d.source.blame(untouchable[i], "This would destroy %s, a value that the files leave out.", show(untouchable[i].String()))
		}
	}
	if len(platformPathsIn(d.ref)) > 0 && d.record.Kind() == '{' && next.Kind() != '{' {
		return nil, d.source.problem(nil, "It must hold a JSON object, since the platform keeps its own state in it.")
	}
	return copyAt(next, d.real, untouchable), nil
}
