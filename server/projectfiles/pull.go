package projectfiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

// Pulled is what a pull did to the folder.
type Pulled struct {
	Message string   `json:"message"`
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	Removed []string `json:"removed"`
	Notes   []string `json:"notes"`
}

// String is the message and its notes, a line each.
func (p Pulled) String() string { return strings.Join(append([]string{p.Message}, p.Notes...), "\n") }

// Pull writes the drift into the files, and leaves every edit that has not been applied.
// A conflict is an error, which comes after all else has been pulled.
func (p *Plan) Pull() (Pulled, error) {
	type write struct {
		*file
		next jsontext.Value
	}
	var writes []write
	var overridden []rawjson.Change
	var secrets []string
	for _, d := range p.documents {
		if len(d.paths[drift]) == 0 {
			continue
		}
		theirs := writable(d.theirs)
		d.rebase(theirs, d.paths[drift])
		if d.source == nil {
			writes, secrets = append(writes, write{&file{name: d.fileName()}, theirs}), append(secrets, d.leftOut()...)
			continue
		}
		d.rebase(nil, parseTemplate(d.base).paths((*slot).isLeftOut))
		shared, override := d.source.take(theirs, d.paths[drift])
		writes = append(writes, write{d.source.file, shared})
		if !rawjson.Equal(override, d.source.untranslate(d.source.override)) {
			overridden = append(overridden, rawjson.Change{Path: rawjson.Path{d.source.overrideKey}, After: override})
		}
	}
	// Overrides go first: one whose file is gone would stop the next run, if this one were killed.
	if o := p.folder.overrides; len(overridden) > 0 {
		writes = slices.Insert(writes, 0, write{o, rawjson.Apply(o.value, overridden)})
	}
	writes = slices.DeleteFunc(writes, func(w write) bool { return !w.differs(w.next) })

	root := p.folder.root
	for _, w := range append(writes, write{file: p.synced.file}) {
		if err := w.checkUnchanged(root); err != nil {
			return Pulled{}, err
		}
	}
	if p.folder.manifest.value == nil {
		if err := p.folder.manifest.write(root, newManifest(p.folder.managed)); err != nil {
			return Pulled{}, err
		}
	}
	var pulled Pulled
	for _, w := range writes {
		list := &pulled.Changed
		if w.value == nil {
			list = &pulled.Added
		} else if w.next == nil {
			list = &pulled.Removed
		}
		if err := w.store(root, w.next); err != nil {
			return Pulled{}, err
		}
		*list = append(*list, w.name)
	}
	// The bases go last. Until then, a file that was pulled is one that agrees with the service.
	if err := p.save((*document).currentEntry); err != nil {
		return Pulled{}, err
	}
	p.describePull(&pulled, secrets)
	if conflicts := p.ListConflicts(); conflicts != "" {
		return Pulled{}, mcpclient.Errorf(mcpclient.Conflict, "%s These are in conflict, and keep your values:\n%s\n%s", pulled.Message, conflicts, conflictAdvice)
	}
	return pulled, nil
}

func (d *document) leftOut() (names []string) {
	for _, path := range d.withheld {
		names = append(names, show(path.String()+" of "+d.key))
	}
	return names
}

func (p *Plan) describePull(pulled *Pulled, secrets []string) {
	var counts []string
	for i, names := range [][]string{pulled.Added, pulled.Changed, pulled.Removed} {
		if len(names) > 0 {
			counts = append(counts, resource.Count(len(names), "file")+" "+[]string{"added", "changed", "removed"}[i])
		}
	}
	pulled.Message = fmt.Sprintf("Pulled %s into %s: %s.", p.project, show(p.Folder), strings.Join(counts, ", "))
	if len(counts) == 0 {
		pulled.Message = fmt.Sprintf("Nothing to pull from %s into %s.", p.project, show(p.Folder))
	}
	pulled.Notes = p.notes
	if len(secrets) > 0 {
		pulled.Notes = append(pulled.Notes, "Left out as secret or masked: "+some(secrets)+".")
	}
	var edited []string
	for _, d := range p.documents {
		if len(d.paths[yours])+len(d.paths[unpruned]) > 0 {
			edited = append(edited, show(d.fileName()))
		} else if d.ref.IsData() && d.source == nil && d.theirs == nil {
			pulled.Notes = append(pulled.Notes, fmt.Sprintf("The project has nothing to pull at %s.", d.key))
		}
	}
	if len(edited) > 0 {
		pulled.Notes = append(pulled.Notes, "Kept, and not applied to this project yet: your edits of "+some(edited)+".")
	}
}

// some names the first few.
func some(names []string) string {
	const few = 8
	if len(names) > few {
		names = append(names[:few:few], fmt.Sprintf("%d more", len(names)-few))
	}
	return english.WordSeries(names, "and")
}
