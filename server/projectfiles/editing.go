package projectfiles

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

// Find returns the project folders at or near the top of a workspace.
func Find(workspace string) (folders []string) {
	// A workspace may be a whole home folder.
	const maxDepth, maxFolders = 3, 1000
	level, seen := []string{workspace}, 0
	for depth := 0; depth <= maxDepth && workspace != ""; depth++ {
		var next []string
		for _, directory := range level {
			if seen++; seen > maxFolders {
				return folders
			}
			entries, _ := os.ReadDir(directory) // one that cannot be listed holds none
			for _, entry := range entries {
				if name := entry.Name(); name == ManifestName {
					folders = append(folders, directory)
				} else if entry.IsDir() && name != "node_modules" && !strings.HasPrefix(name, ".") {
					next = append(next, filepath.Join(directory, name))
				}
			}
		}
		level = next
	}
	return folders
}

// Glob matches the files that people edit, from their folder.
func Glob() string {
	patterns := []string{ManifestName, resource.Settings.Name + extension}
	for _, kind := range append(recordKinds(), resource.Data) {
		patterns = append(patterns, kind.Name+"/*"+extension)
	}
	return "{" + strings.Join(append(patterns, overridesFolder+"/*"+extension), ",") + "}"
}

// A Location is one of the files that people edit in a project's folder.
type Location struct {
	Folder string
	// Key is its name from the folder, without ".json".
	Key string
	// Ref is what it holds. It has no Kind for the manifest and for overrides.
	Ref resource.Ref
}

// Locate reports whether the file at a path belongs to a project's folder.
func Locate(file string) (Location, bool) {
	directory, name := filepath.Dir(file), filepath.Base(file)
	if name == ManifestName {
		return Location{Folder: directory, Key: keyOf(name)}, true
	} else if filepath.Ext(name) != extension || strings.HasPrefix(name, ".") {
		return Location{}, false
	}
	for _, at := range []Location{{Folder: directory, Key: keyOf(name)}, {Folder: filepath.Dir(directory), Key: keyOf(path.Join(filepath.Base(directory), name))}} {
		if managed, isProject := readManaged(at.Folder); isProject {
			ref, isManaged := refOf(managed, at.Key)
			if at.Ref = ref; isManaged && !ref.IsData() {
				at.Ref.ID = path.Base(at.Key) // any id makes it a record
			}
			if isManaged || path.Dir(at.Key) == overridesFolder {
				return at, true
			}
		}
	}
	return Location{}, false
}

// readManaged falls back on the defaults while the manifest is half typed.
func readManaged(directory string) (managed []resource.Ref, isProject bool) {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return nil, false
	}
	defer root.Close()
	manifest, err := readFile(root, ManifestName)
	if err == nil && manifest.value == nil {
		return nil, false
	} else if err == nil {
		managed, err = parseManifest(manifest)
	}
	if err != nil {
		managed = defaultManaged()
	}
	return managed, true
}

// Inspect returns what plan would refuse in a text of the file, or else the file as it would be
// with no edit left to apply to the project. That is nil if it is not known. It sends nothing.
func (at Location) Inspect(text, origin string, project mcpclient.ProjectID) (applied jsontext.Value, fault *Problem) {
	edited := &file{name: at.Key + extension, text: text}
	err := edited.parse()
	switch {
	case err != nil:
	case edited.name == ManifestName:
		_, err = parseManifest(edited)
	case mustBeObject(at.Ref):
		err = edited.needObject()
	}
	if err == nil && at.Ref.Kind != nil {
		applied, err = at.inspectSource(edited, origin, project)
	}
	if fault, _ = errors.AsType[*Problem](err); fault != nil && fault.File != edited.name {
		fault = nil // it shows in its own file
	}
	return applied, fault
}

func (at Location) inspectSource(edited *file, origin string, project mcpclient.ProjectID) (jsontext.Value, error) {
	root, err := os.OpenRoot(at.Folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	s := &source{file: edited, key: at.Key, ref: at.Ref, shared: edited.value}
	f := &folder{root: root, byKey: map[string]*source{s.key: s}}
	f.readOverrides(project, new(problems)) // those are about other files
	if err := s.prepare(); err != nil {
		return nil, err
	}
	state, others, err := readSynced(root, origin, project)
	if err != nil || state.Files[s.key] == nil {
		return nil, err
	}
	documents := state.documents(func(string) bool { return true })
	if err := s.translate(foreignIDs(others, documents, func(*document) bool { return false })); err != nil {
		return nil, err
	}
	base := state.Files[s.key].Base
	edits := rawjson.Paths(diff(base, s.mine.view()))
	isOverridden := func(path rawjson.Path) bool { return rawjson.Get(s.override, path) != nil }
	return s.untranslate(copyAt(s.shared, writable(base), slices.DeleteFunc(edits, isOverridden))), nil
}
