package projectfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

// A folder is the files of a project, read and checked. A file's key is its name without ".json".
type folder struct {
	root      *os.Root
	made      []string // the directories that were made for it, innermost first
	manifest  *file
	managed   []resource.Ref
	sources   []*source
	byKey     map[string]*source
	overrides *file // of this project
	// otherOverrides are the values in the overrides of other projects.
	otherOverrides []jsontext.Value
	notes          []string
}

// A source is a managed file, with the project's overrides laid over it.
type source struct {
	*file
	key string
	ref resource.Ref // a part of the data, or a kind of record
	// shared is the file's value with this project's ids at the references, and mine is that with the overrides.
	shared     jsontext.Value
	references []reference
	mine       *template

	// override is the values that the project has in place of the file's, or nil.
	// They are in the file overrides under overrideKey, which may end in ".json".
	override    jsontext.Value
	overrides   *file
	overrideKey string
}

// openFolder reads what a project is to hold. A new folder has no manifest yet, and manages the defaults.
func openFolder(directory string, project mcpclient.ProjectID, mayBeNew bool) (_ *folder, err error) {
	f := &folder{managed: defaultManaged(), byKey: map[string]*source{}}
	if mayBeNew {
		for dir := directory; isMissing(dir) && !slices.Contains(f.made, dir); dir = filepath.Dir(dir) {
			f.made = append(f.made, dir)
		}
		err = os.MkdirAll(directory, 0o777)
	}
	if err == nil {
		f.root, err = os.OpenRoot(directory)
	}
	switch {
	case !mayBeNew && isMissing(filepath.Join(directory, ManifestName)):
		err = mcpclient.Errorf(mcpclient.Invalid, "%s has no %s, so it is not a project's folder. Pull makes one.", show(directory), ManifestName)
	case err != nil:
		err = mcpclient.Errorf(mcpclient.Invalid, "Cannot open the folder: %w.", err)
	default:
		err = f.read(project)
	}
	if err != nil {
		f.close()
	}
	return f, err
}

func isMissing(name string) bool {
	_, err := os.Lstat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// close leaves no empty directory behind a first pull that failed.
func (f *folder) close() {
	if f.root != nil {
		_ = f.root.Close() // it was only a handle
	}
	for _, dir := range f.made {
		_ = os.Remove(dir) // which fails once there is a file in it
	}
}

func (f *folder) read(project mcpclient.ProjectID) error {
	var found problems
	var err error
	if f.manifest, err = readFile(f.root, ManifestName); err == nil && f.manifest.value != nil {
		f.managed, err = parseManifest(f.manifest)
	}
	if err != nil {
		return problems{err}.err()
	}
	for i := range f.managed {
		f.managed[i].Project = project
		names := []string{f.managed[i].Name() + extension}
		if !f.managed[i].IsData() {
			names = listFiles(f.root, f.managed[i].Name(), &found)
		}
		for _, name := range names {
			found.add(f.readSource(name, f.managed[i]))
		}
	}
	if len(found) == 0 {
		f.readOverrides(project, &found)
	}
	if len(found) == 0 {
		for _, s := range f.sources {
			found.add(s.prepare())
		}
	}
	if len(found) == 0 {
		f.checkNames(&found)
	}
	f.noteUnmanaged()
	return found.err()
}

// keyOf spells a name in one way, since macOS may hand it back with its accents apart.
func keyOf(name string) string { return norm.NFC.String(strings.TrimSuffix(name, extension)) }

// listFiles refuses what looks like a record's file and would be passed over, since --prune would then delete the record.
func listFiles(root *os.Root, directory string, found *problems) (names []string) {
	entries, err := fs.ReadDir(root.FS(), directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		found.add(&Problem{File: directory, Reason: "It cannot be listed: " + show(err.Error()) + "."})
	}
	taken := map[string]string{}
	for _, entry := range entries {
		name := path.Join(directory, entry.Name())
		folded, suffix := strings.ToLower(keyOf(name)), path.Ext(name)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			found.add(&Problem{File: name, Reason: "Files cannot be kept in a folder here. Move them up into " + directory + "."})
		case suffix != extension && strings.HasPrefix(strings.ToLower(suffix), extension) && !strings.HasSuffix(suffix, "~"):
			found.add(&Problem{File: name, Reason: "Its name must end in .json."})
		case suffix != extension:
		case taken[folded] != "":
			found.add(&Problem{name, 1, "Its name differs only in case or accents from " + show(taken[folded]) + ". On Windows and macOS they would be one file."})
		default:
			taken[folded], names = name, append(names, name)
		}
	}
	return names
}

func (f *folder) readSource(name string, ref resource.Ref) error {
	read, err := readFile(f.root, name)
	if err == nil && mustBeObject(ref) {
		err = read.needObject()
	}
	if err == nil && read.value != nil {
		s := &source{file: read, key: keyOf(name), ref: ref, shared: read.value}
		f.sources, f.byKey[s.key] = append(f.sources, s), s
	}
	return err
}

// prepare lays the overrides over the file, and checks what comes of it.
func (s *source) prepare() error {
	value := overlay(s.shared, s.override)
	if !s.ref.IsData() {
		value = s.ref.Kind.OwnFields(value)
	}
	for _, at := range platformPathsIn(s.ref) {
		if rawjson.Get(value, at) != nil {
			return s.blame(at, "%s is the platform's own state, which files never change. Take it out.", at)
		}
	}
	s.mine = s.mine.withText(value)
	for _, slot := range s.mine.slots {
		if slot.fault != "" {
			return s.blame(slot.path, "%s", slot.fault)
		}
	}
	return nil
}

// blame points at the file that gives the value at a path.
func (s *source) blame(at rawjson.Path, format string, args ...any) *Problem {
	if len(at) > 0 && rawjson.Get(s.override, at) != nil {
		return s.overrides.problem(append(rawjson.Path{s.overrideKey}, at...), format, args...)
	}
	return s.problem(at, format, args...)
}

func (s *source) recordName() string { return nameOf(s.mine.view()) }

// nameOf returns "" for a name that is missing or stands behind a marker.
func nameOf(record []byte) string { return mcpclient.Record{JSON: string(record)}.Name() }

var namePath = rawjson.Path{"name"}

func (f *folder) checkNames(found *problems) {
	first := map[string]*source{}
	for _, s := range f.sources {
		if s.ref.IsData() {
			continue
		}
		name := s.recordName()
		key := nameKey(s.ref.Kind, name)
		if other := first[key]; other != nil && name != "" {
			found.add(s.blame(namePath, "%s has the name %q too. A %s is found by its name, so each needs its own.", show(other.name), show(name), s.ref.Kind.Noun))
		}
		first[key] = s
	}
}

// nameKey stands for a record where its id cannot.
func nameKey(kind *resource.Kind, name string) string { return kind.Name + " " + name }

// noteUnmanaged names the files that someone may believe to be applied.
func (f *folder) noteUnmanaged() {
	candidates, _ := fs.Glob(f.root.FS(), resource.Data.Name+"/[^.]*"+extension) // the pattern is valid
	for _, ref := range defaultManaged() {
		candidates = append(candidates, ref.Name(), ref.Name()+extension)
	}
	managed := namesOf(f.managed)
	for _, name := range candidates {
		if _, err := f.root.Stat(name); err == nil && !slices.Contains(managed, keyOf(name)) {
			f.notes = append(f.notes, fmt.Sprintf(`%s is passed over, since "manage" in %s does not list %q.`, show(name), ManifestName, show(keyOf(name))))
		}
	}
}

// values returns what the managed files and all overrides hold now.
func (f *folder) values() []jsontext.Value {
	values := append(slices.Clone(f.otherOverrides), f.overrides.value)
	for _, s := range f.sources {
		values = append(values, s.value)
	}
	return values
}

func (f *folder) manages(key string) bool {
	_, isManaged := refOf(f.managed, key)
	return isManaged
}

// refOf returns the managed part that a file's key belongs to.
func refOf(managed []resource.Ref, key string) (resource.Ref, bool) {
	for _, ref := range managed {
		if ref.IsData() && key == ref.Name() || !ref.IsData() && path.Dir(key) == ref.Name() {
			return ref, true
		}
	}
	return resource.Ref{}, false
}
