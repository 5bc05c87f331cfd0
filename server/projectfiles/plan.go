package projectfiles

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"unicode/utf8"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
)

// Options say what is compared.
type Options struct {
	Folder  string
	Project mcpclient.ProjectID
	// Base is an earlier revision of the folder, to use in place of the bases in .synced.
	Base string
	// Prune deletes what the base had and the files lack.
	Prune bool
	// Overwrite settles each conflict in favour of the files.
	Overwrite bool
	// Only is the one file to show, by its name from the folder. It is not for an apply.
	Only string
	// Pulling is set for [Plan.Pull]. The folder may then be new, and no variable is read.
	Pulling bool
}

// A Plan is how a folder and a project differ. Close it after use.
type Plan struct {
	Options
	engine  *changes.Engine
	request *session.Request
	project resource.Project
	// diverts is set if the project's settings send writes into a sandbox.
	diverts bool

	folder    *folder
	synced    *synced
	others    []*synced // of other projects
	earlier   []*source // the files of Options.Base
	entries   map[string]*entry
	documents []*document
	unsettled []*document // whose bases an apply has not moved on
	notes     []string
}

// Compare checks every file, reads the project and labels what differs. It sends no write.
func Compare(ctx context.Context, engine *changes.Engine, r *session.Request, o Options) (_ *Plan, err error) {
	p := &Plan{Options: o, engine: engine, request: r}
	if p.folder, err = openFolder(o.Folder, o.Project, o.Pulling); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if p.synced, p.others, err = readSynced(p.folder.root, r.Origin(), o.Project); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.readBase(), p.readVariables()); err != nil {
		return nil, err
	}
	readings, err := p.read(ctx)
	if err != nil {
		return nil, err
	}

	var found problems
	for _, read := range readings {
		if !read.ref.IsData() {
			p.documents = append(p.documents, p.matchRecords(read, &found)...)
			continue
		}
		// A missing file is one that has not been pulled. It never deletes a whole part of the data.
		d := &document{key: read.ref.Name(), ref: read.ref, record: read.value}
		if d.source = p.folder.byKey[d.key]; d.source != nil {
			d.entry = p.entries[d.key]
		}
		p.documents = append(p.documents, d)
	}
	if len(found) > 0 {
		return nil, found.err()
	}
	undone := p.synced.takeUndone(engine.History(r.Connection, o.Project))
	if err := p.translateIDs(undone); err != nil {
		return nil, err
	}
	for _, d := range p.documents {
		d.makeViews(&o)
		d.rewind(undone)
	}
	if p.Only != "" && !slices.ContainsFunc(p.documents, p.shows) {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s is not a managed file of %s.", show(p.Only), show(p.Folder))
	}
	if err := p.findInSandboxes(ctx, p.documentsThat((*document).mayBeInSandbox)); err != nil {
		return nil, err
	}
	p.holdBack()
	if err := p.relabel(); err != nil {
		return nil, err
	}
	unknown, err := p.checkSchemas(ctx)
	p.notes = slices.Concat(p.folder.notes, p.notes, unknown, p.remarks())
	return p, err
}

func (p *Plan) relabel() error {
	var found problems
	for _, d := range p.documents {
		if d.label(&p.Options); !p.Pulling {
			found.add(d.makeChanges())
		}
	}
	p.checkReferences(&found)
	return found.err()
}

func (p *Plan) documentsThat(pass func(*document) bool) []*document {
	return slices.DeleteFunc(slices.Clone(p.documents), func(d *document) bool { return !pass(d) })
}

func (p *Plan) shows(d *document) bool { return p.Only == "" || d.key == keyOf(p.Only) }

// Close lets go of the folder.
func (p *Plan) Close() { p.folder.close() }

// readBase takes the bases from .synced, or from an earlier revision. The ids are those of .synced either way.
func (p *Plan) readBase() error {
	if p.entries = p.synced.Files; p.Base == "" {
		return nil
	}
	earlier, err := openFolder(p.Base, p.Project, false)
	if err != nil {
		return mcpclient.Errorf(mcpclient.Invalid, "The base %s cannot be used. %w", show(p.Base), err)
	}
	defer earlier.close()
	_, others, _ := readSynced(earlier.root, p.request.Origin(), p.Project) // they only add ids that are gone since
	p.others, p.earlier, p.entries = append(p.others, others...), earlier.sources, map[string]*entry{}
	for _, s := range p.earlier {
		p.entries[s.key] = p.earlierEntry(s)
	}
	for key, known := range p.synced.Files {
		if p.entries[key] == nil && p.folder.byKey[key] != nil {
			p.entries[key] = &entry{ID: known.ID}
		}
	}
	return nil
}

func (p *Plan) earlierEntry(s *source) *entry {
	e := &entry{Base: s.mine.view()}
	if known := p.synced.Files[s.key]; known != nil {
		if e.ID = known.ID; rawjson.Equal(known.Base, e.Base) {
			e.Stored = known.Stored
		}
	}
	return e
}

// readVariables counts an empty variable as unset, since that is how CI hands over a secret that it lacks.
func (p *Plan) readVariables() error {
	var found problems
	for _, s := range p.folder.sources {
		for _, slot := range s.mine.slots {
			if slot.variable == "" || p.Pulling || len(found) > maxProblems {
				continue
			}
			switch value := p.request.Session.Getenv(slot.variable); {
			case value == "":
				found.add(s.blame(slot.path, "The variable %s is not set, or is empty.", slot.variable))
			case !utf8.ValidString(value):
				found.add(s.blame(slot.path, "The variable %s is not UTF-8 text.", slot.variable))
			default:
				slot.value = rawjson.Quote(value)
			}
		}
	}
	return found.err()
}

// read fetches all that is managed, in one round trip where it is small.
func (p *Plan) read(ctx context.Context) ([]*reading, error) {
	reading, progress := p.request.UI.Progress(ctx, "Reading the project")
	defer progress.End()
	var beside sync.WaitGroup
	beside.Go(func() { p.project = p.request.Named(reading, p.Project) })
	if !p.Pulling {
		beside.Go(func() {
			mode, _ := p.request.Client.Call(reading, p.Project, mcpclient.SandboxStep().Action, nil) // a service that cannot say has no sandboxes
			p.diverts = mcpclient.Sandboxed(mode)
		})
		beside.Go(func() { p.prefetchSchemas(reading) })
	}
	readings := readService(reading, p.request.Client, p.folder.managed)
	for _, read := range readings {
		read.awaitCreates(reading, p.request.Client, p.unanswered(read.ref))
	}
	if beside.Wait(); reading.Err() != nil && ctx.Err() == nil {
		return nil, session.ErrBackedOut
	} else if p.diverts {
		p.notes = append(p.notes, "This project has auto_generation_mode on, so an apply may land in a sandbox and not in production.")
	}
	if p.folder.manifest.value == nil {
		readings = p.skipForbidden(readings)
	}
	for _, read := range readings {
		if err := read.failure(); err != nil {
			return nil, err
		}
	}
	return readings, nil
}

// unanswered returns the names of the records that an earlier apply may have created.
func (p *Plan) unanswered(kind resource.Ref) (names []string) {
	for key, e := range p.synced.Files {
		if e.Creating && path.Dir(key) == kind.Name() {
			names = append(names, nameOf(e.Base))
		}
	}
	return names
}

// skipForbidden starts a new folder with what the credential may read.
func (p *Plan) skipForbidden(readings []*reading) []*reading {
	allowed := slices.DeleteFunc(slices.Clone(readings), func(read *reading) bool { return mcpclient.KindOf(read.err) == mcpclient.Forbidden })
	if len(allowed) == 0 {
		return readings
	}
	p.folder.managed = nil
	for _, read := range readings {
		if slices.Contains(allowed, read) {
			p.folder.managed = append(p.folder.managed, read.ref)
		} else {
			p.notes = append(p.notes, fmt.Sprintf("%q is not managed, since this credential may not read it.", read.ref.Name()))
		}
	}
	return allowed
}

// save writes each document's base. Those of what is no longer managed are kept.
func (p *Plan) save(entryOf func(*document) *entry) error {
	files := map[string]*entry{}
	for key, e := range p.synced.Files {
		if !p.folder.manages(key) {
			files[key] = e
		}
	}
	for _, d := range p.documents {
		if e := entryOf(d); e != nil {
			files[d.key] = e
		}
	}
	p.synced.setFiles(files, p.folder.values())
	return p.synced.save(p.folder.root)
}

// currentEntry returns what .synced is to hold of the document, or nil.
func (d *document) currentEntry() *entry {
	isMissing := d.ref.ID == "" && d.entry != nil
	switch {
	case isMissing && d.wasSent() && d.source != nil: // the create is still in doubt
		return d.entry
	case d.base == nil:
		return nil
	case isMissing: // someone else has deleted the record, and its id stays until a pull removes the file
		return newEntry(d.entry.ID, d.base, d.stored)
	}
	return newEntry(d.ref.ID, d.base, d.stored)
}
