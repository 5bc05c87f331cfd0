package projectfiles

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

// maxApplied is how many applies a base can be wound back through.
const maxApplied = 10

// takeUndone returns the changes of the folder's applies that have since been undone
// on this machine, by record, and forgets those applies. A deleted record is under its [nameKey],
// since it comes back with a new id.
func (s *synced) takeUndone(history changes.History) map[string][]*changes.Change {
	if len(s.Applied) == 0 {
		return nil
	}
	undone := map[string][]*changes.Change{}
	entries, _ := history.Entries() // without them, an undo shows as drift
	for _, entry := range entries {
		if at := slices.IndexFunc(s.Applied, entry.Time.Equal); at >= 0 && entry.Status == changes.Undone {
			s.Applied = slices.Delete(s.Applied, at, at+1)
			reversed, _ := history.Changes(entry)
			for _, c := range reversed {
				key := c.Ref.Name()
				if len(c.Path) == 0 && c.Op() == changes.Delete {
					key = nameKey(c.Ref.Kind, c.Name)
				}
				undone[key] = append(undone[key], c)
			}
		}
	}
	return undone
}

// rewind takes the base back with what an undo has restored. The files' values then count
// as not applied again. As drift, apply would pass over them and pull would discard them.
func (d *document) rewind(undone map[string][]*changes.Change) {
	if d.source == nil && d.entry == nil && !d.ref.IsData() {
		// One that has been edited since it came back is someone else's.
		isBack := func(c *changes.Change) bool {
			return rawjson.Equal(d.ref.Kind.OwnFields(c.Theirs), d.ref.Kind.OwnFields(d.record))
		}
		if slices.ContainsFunc(undone[nameKey(d.ref.Kind, nameOf(d.record))], isBack) {
			d.base, d.stored = d.theirs, d.theirs
		}
	}
	if d.entry == nil || d.base == nil {
		return
	}
	owner, root := d.ref.Kind.Row(d.ref.Project, d.entry.ID).Name(), d.ref.Root()
	if d.ref.IsData() {
		owner = resource.Data.Name
	}
	var paths []rawjson.Path
	var replaced []jsontext.Value
	for _, c := range undone[owner] {
		path, before := c.Path, c.Theirs
		if len(path) == 0 && d.record != nil { // a new record that could only be switched off
			path, _ = d.switchIn(d.record)
			before = jsontext.Value("false")
		}
		if path.HasPrefix(root) {
			paths, replaced = append(paths, path[len(root):]), append(replaced, before)
		}
	}
	var restored []rawjson.Path
	renamed := renamings(d.ref.Kind, d.record, d.base)
	for i, now := range rawjson.GetAll(d.record, paths) {
		if rawjson.Equal(now, replaced[i]) || replaced[i] == nil && now.Kind() == 'n' {
			if at := slices.IndexFunc(renamed, func(r renaming) bool { return slices.Equal(r.from, paths[i]) }); at >= 0 {
				paths[i] = renamed[at].to
			}
			restored = append(restored, paths[i])
		}
	}
	d.rebase(d.theirs, rawjson.NewPathSet(restored).Outermost(nil, nil))
}
