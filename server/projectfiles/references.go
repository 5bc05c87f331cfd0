package projectfiles

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

// A foreignID is the id that a file's record has in another project. Files may hold
// it, as a rule holds an asset's, and it then stands for this project's record.
type foreignID struct {
	id, key, project string
	target           *document // nil if this project has no such file
	// here takes its place, unless it is "". For a record that is yet to be created it is a placeholder.
	here string
	// fault says why it may not be sent, or is "".
	fault string
	// isDoubtful is set if the text may mean something else. An override then has the last word.
	isDoubtful bool
}

// A reference is a place at which a file holds a foreign id.
type reference struct {
	*foreignID
	path rawjson.Path
	// isWaived is set if an override takes its place, or vouches for an id that is in doubt.
	isWaived bool
}

// foreignIDs returns the ids in the other projects' .synced files. isNew picks the documents that get a placeholder.
func foreignIDs(others []*synced, documents []*document, isNew func(*document) bool) map[string]*foreignID {
	byKey, byName, byID := map[string]*document{}, map[string]*document{}, map[string]*document{}
	for _, d := range documents {
		byKey[d.key], byID[d.ref.ID] = d, d
		if d.source != nil && !d.ref.IsData() && d.source.recordName() != "" {
			byName[path.Dir(d.key)+"/"+d.source.recordName()] = d // which finds a file that was renamed
		}
	}
	ids := map[string]*foreignID{}
	for _, other := range others {
		for key, e := range other.ids {
			f := &foreignID{id: e.ID, key: key, project: other.project(), target: cmp.Or(byKey[key], byName[path.Dir(key)+"/"+nameOf(e.Base)])}
			own, earlier := byID[e.ID], ids[e.ID]
			switch d := f.target; {
			case own != nil && (d == own || d == nil) || earlier != nil && earlier.target == d:
				continue
			case own != nil || earlier != nil:
				f.isDoubtful, f.fault = true, "Another record has that id too, in this project or a third."
			case !isDistinct(e.ID):
				f.isDoubtful, f.fault = true, "It is too plain an id to be told from other values."
			case d != nil && d.ref.ID != "" && !isDistinct(d.ref.ID):
				f.isDoubtful, f.fault = true, "Its id in this project is too plain to be told from other values."
			case d != nil && d.ref.ID != "":
				f.here = d.ref.ID
			case d != nil && isNew(d):
				f.here = d.placeholder()
			default:
				if f.fault = "This project does not have that record."; d != nil && d.entry != nil && isDistinct(d.entry.ID) {
					f.here = d.entry.ID // so that what the service holds already is no change
				}
			}
			ids[e.ID] = f
		}
	}
	return ids
}

// placeholder stands for the id of a new record until the service has given one.
func (d *document) placeholder() string {
	name := d.key
	if strings.ContainsAny(string(rawjson.Quote(name)), `\)`) {
		name = resource.Escape(name)
	}
	return "(id of the new " + name + ")"
}

// translateIDs makes the files, and an earlier revision of them, hold this project's ids.
func (p *Plan) translateIDs(undone map[string][]*changes.Change) error {
	documents := slices.Concat(p.documents, p.synced.documents(func(key string) bool { return !p.folder.manages(key) }))
	ids := foreignIDs(p.others, documents, func(d *document) bool { return !p.Pulling && d.isNew(&p.Options, undone) })
	var found problems
	for _, s := range p.folder.sources {
		found.add(s.translate(ids))
	}
	if p.earlier != nil {
		ids = foreignIDs(p.others, documents, func(*document) bool { return false })
		for _, s := range p.earlier {
			found.add(s.translate(ids))
			*p.entries[s.key] = *p.earlierEntry(s)
		}
	}
	return found.err()
}

// isNew reports whether an apply would create the record. It works on a copy, since the views are made again.
func (d document) isNew(o *Options, undone map[string][]*changes.Change) bool {
	if d.source == nil {
		return false
	}
	d.makeViews(o)
	d.rewind(undone)
	return d.base == nil
}

// translate puts this project's ids in the place of foreign ones, in the file and in its overrides.
func (s *source) translate(ids map[string]*foreignID) error {
	if len(ids) == 0 {
		return nil
	}
	in := func(value jsontext.Value, isOverride bool) jsontext.Value {
		return replaceIDs(value, func(id string, at spot) string {
			f := ids[id]
			if f == nil || s.isName(at) || len(id) < minIDLength && !idKey().MatchString(at.key) {
				return id
			}
			r, here := reference{foreignID: f, path: slices.Clone(at.path)}, cmp.Or(f.here, id)
			isKey := at.key == id && !at.inArray
			if isKey {
				r.path[len(r.path)-1] = here
			}
			if isOverride {
				r.isWaived = f.isDoubtful
			} else if rawjson.Get(s.override, r.path) != nil {
				r.isWaived = f.isDoubtful || !isKey // an override leaves a key in place
			}
			s.references = append(s.references, r)
			return here
		})
	}
	s.override = in(s.override, true)
	s.shared = in(s.value, false)
	if len(s.references) == 0 {
		return nil
	} else if !s.shared.IsValid() || s.override != nil && !s.override.IsValid() {
		return s.problem(nil, "Two keys of one object are ids of the same record, in different projects. Take one out.")
	}
	return s.prepare()
}

// untranslate gives a value the ids as the file has them, so that a pull does not swap them for this project's.
func (s *source) untranslate(value jsontext.Value) jsontext.Value {
	if len(s.references) == 0 {
		return value
	}
	written := map[string]string{}
	for _, r := range s.references {
		if r.here != "" {
			written[r.here] = r.id
		}
	}
	return replaceIDs(value, func(id string, at spot) string {
		if s.isName(at) {
			return id
		}
		return cmp.Or(written[id], id)
	})
}

// isName reports whether a record's name is at the spot. That is the same in every project, whatever it holds.
func (s *source) isName(at spot) bool { return !s.ref.IsData() && slices.Equal(at.path, namePath) }

// checkReferences stops an id that would be wrong where it is sent, and gives each new record that is named its placeholder.
func (p *Plan) checkReferences(found *problems) {
	isDone := map[*document]bool{} // false while what it names is visited
	var visit func(d *document)
	visit = func(d *document) {
		if _, isSeen := isDone[d]; isSeen || len(d.sent) == 0 || d.source == nil {
			return
		}
		isDone[d] = false
		edited := rawjson.NewPathSet(d.paths[yours])
		for _, r := range d.source.references {
			if r.isWaived {
				continue
			}
			fault := r.fault
			if target := r.target; fault == "" && target.creates() {
				target.sent[0].Placeholder = r.here
				if visit(target); !isDone[target] {
					fault = "That record is new here, and cannot be created before this one."
				}
			}
			if fault != "" && edited.Touches(r.path) {
				found.add(d.source.blame(r.path, "%s holds %q, the id of %s in project %s. %s Give the value to send in %s.",
					show(r.path.String()), show(r.id), show(r.key), show(r.project), fault, p.folder.overrides.name))
			}
		}
		isDone[d] = true
	}
	for _, d := range p.documents {
		visit(d)
	}
}

// fillPlaceholders gives the file's view the ids of the records that an apply has created.
func (d *document) fillPlaceholders(newIDs *strings.Replacer) {
	if d.source == nil || len(d.source.references) == 0 {
		return
	}
	d.mine = jsontext.Value(newIDs.Replace(string(d.mine)))
	for _, at := range d.paths[yours] {
		for i, key := range at {
			at[i] = newIDs.Replace(key)
		}
	}
}
