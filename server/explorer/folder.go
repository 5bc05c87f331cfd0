package explorer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/session"
)

const (
	// stateDir holds a folder's lock, its flags, and a record for each of its files.
	stateDir  = ".state"
	lockName  = "lock"
	flagsName = "flags"

	// format is the version of what is stored in stateDir.
	format = 1

	// unclaimedLife is how long a prepared folder waits for an editor.
	unclaimedLife = 24 * time.Hour
)

const placeholder = "# AgentStack\n\n" +
	"Waiting for agentstack-sidecar. If this stays, the editor has not started it for this file.\n"

var (
	errForeign = mcpclient.Errorf(mcpclient.Invalid, "This is not one of the explorer's files. To get one, run: agentstack-sidecar explorer")
	errHeld    = mcpclient.Errorf(mcpclient.Invalid, "Another editor is using this file. To get an explorer of your own, run: agentstack-sidecar explorer")
	errNoHome  = mcpclient.Errorf(mcpclient.Invalid, "The explorer needs a private folder, and this user has no home. Set AGENTSTACK_SIDECAR_HOME.")
)

// A folder is a private directory that one server holds at a time.
type folder struct {
	path   string
	unlock func()
	files  map[string]*file
	// abandoned is set if the editor that it was made for has gone.
	abandoned bool
}

func rootIn(dir string) string {
	if dir == "" {
		return ""
	}
	root, _ := filepath.Abs(filepath.Join(dir, "explorer"))
	return root
}

// Prepare makes a folder in the state folder and returns its tree file. The server of
// whichever editor opens that file takes the folder over, and applies flags.
func Prepare(state string, flags session.Layer) (string, error) {
	f, err := newFolder(rootIn(state))
	if err != nil {
		return "", err
	}
	tree := filepath.Join(f.path, treeName)
	return tree, errors.Join(f.storeFlags(flags), privatefile.Write(tree, []byte(placeholder)))
}

func newFolder(root string) (*folder, error) {
	if root == "" {
		return nil, errNoHome
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(root, "")
	return &folder{path: path}, err
}

func (f *folder) state(name string) string { return filepath.Join(f.path, stateDir, name) }

func (f *folder) fetch(name string, value any) bool {
	encoded, err := privatefile.Read(f.state(name))
	return err == nil && json.Unmarshal(encoded, value) == nil
}

// ownPath returns a folder's path as the explorer spells it, or "" if it is not in the user's own
// state or cache: a repository must not be able to supply flags, or copies that claim to be edits.
func (x *Explorer) ownPath(path string) string {
	for _, root := range []string{x.root, x.cacheRoot} {
		parent, err1 := os.Stat(filepath.Dir(path))
		own, err2 := os.Stat(root)
		if err1 == nil && err2 == nil && os.SameFile(parent, own) {
			return filepath.Join(root, filepath.Base(path))
		}
	}
	return ""
}

// folderAt returns the folder at a path, taking it over if need be.
func (x *Explorer) folderAt(path string) (*folder, error) {
	if path = x.ownPath(path); path == "" {
		return nil, errForeign
	}
	if held := slices.IndexFunc(x.folders, func(f *folder) bool { return f.path == path }); held >= 0 {
		return x.folders[held], nil
	}

	f := &folder{path: path, files: map[string]*file{}}
	var err error
	if f.unlock, err = privatefile.TryLock(f.state(lockName)); errors.Is(err, privatefile.ErrLocked) {
		return nil, errHeld
	} else if err != nil {
		return nil, err
	}
	for _, name := range f.recorded() {
		// A record of a newer format is not listed, so neither it nor its file is ever touched.
		if found := (&file{folder: f, name: name}); f.fetch(name, &found.record) && found.Format == format {
			f.files[name] = found
		}
	}
	x.folders = append(x.folders, f)
	return f, nil
}

func (f *folder) recorded() (names []string) {
	entries, _ := os.ReadDir(f.state(""))
	for _, entry := range entries {
		if suffix := filepath.Ext(entry.Name()); suffix == ".json" || suffix == documents.TextSuffix {
			names = append(names, entry.Name())
		}
	}
	return names
}

// home returns the folder for new files.
func (x *Explorer) home() (*folder, error) {
	if err := x.ctx.Err(); err != nil {
		return nil, err
	}
	if len(x.folders) > 0 {
		return x.folders[0], nil
	}
	f, err := newFolder(x.root)
	if err != nil {
		return nil, err
	}
	return x.folderAt(f.path)
}

// sweep takes over the folders that earlier servers left, so that their work is listed and the rest removed.
func (x *Explorer) sweep() {
	if x.swept {
		return
	}
	x.swept = true
	for _, root := range []string{x.root, x.cacheRoot} {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			left := folder{path: filepath.Join(root, entry.Name())}
			if info, err := entry.Info(); err == nil && info.IsDir() && (len(left.recorded()) > 0 || time.Since(info.ModTime()) > unclaimedLife) {
				if f, err := x.folderAt(left.path); err == nil { // otherwise it is in use
					f.abandoned = !x.flagsUsed[f.path]
				}
			}
		}
	}
	x.redraw()
}

// add makes a file whose text is its base, in the folder for new files.
func (x *Explorer) add(stem, suffix string, r record) (uri.URI, error) {
	home, err := x.home()
	if err != nil {
		return "", err
	}
	f, err := home.add(stem, suffix, r, r.Base)
	if err != nil {
		return "", err
	}
	f.readAt = time.Now()
	return f.uri(), nil
}

// add makes a file named after stem. It never takes a name that is in use, in any case of its letters.
func (f *folder) add(stem, suffix string, r record, text string) (*file, error) {
	r.Format = format
	added := &file{folder: f, name: stem + suffix, record: r}
	for n := 2; exists(added.path()) || f.files[added.name] != nil; n++ {
		added.name = fmt.Sprintf("%s-%d%s", stem, n, suffix)
	}
	if err := added.write(text); err != nil {
		return nil, err
	}
	f.files[added.name] = added
	return added, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// remove deletes a file, its record, and what editors leave beside it, such as name~ and #name#.
func (f *folder) remove(name string) error {
	delete(f.files, name)
	failures := []error{os.Remove(f.state(name))}
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		if strings.Trim(entry.Name(), ".#~") == name {
			failures = append(failures, os.Remove(filepath.Join(f.path, entry.Name())))
		}
	}
	return errors.Join(slices.DeleteFunc(failures, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })...)
}

// release keeps the files that hold work, removes the others, and lets the folder go. The flags stay
// for the next server, since an editor that restarts its server looks just like one that exits.
func (x *Explorer) release(f *folder) error {
	failures := []error{f.remove(treeName)}
	if f.abandoned || len(f.flags()) == 0 {
		failures = append(failures, f.remove(flagsName))
	}
	for _, file := range f.sorted() {
		failures = append(failures, file.keepOrRemove())
	}
	f.unlock()
	if len(f.recorded()) > 0 && filepath.Dir(f.path) == x.cacheRoot {
		failures = append(failures, x.moveOutOfCache(f))
	} else if len(f.recorded()) == 0 && !exists(f.state(flagsName)) {
		failures = append(failures, os.RemoveAll(f.state("")))
		_ = os.Remove(f.path) // it stays if the user has put something of their own in it
	}
	return errors.Join(failures...)
}

// moveOutOfCache copies rather than renames, since the cache may be on another disk.
func (x *Explorer) moveOutOfCache(f *folder) error {
	moved, err := newFolder(x.root)
	if err != nil {
		return err
	}
	old := os.DirFS(f.path)
	err = fs.WalkDir(old, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(old, name)
		return errors.Join(err, privatefile.Write(filepath.Join(moved.path, name), content))
	})
	if err != nil {
		return errors.Join(err, os.RemoveAll(moved.path))
	}
	return os.RemoveAll(f.path)
}

// treeFile returns a tree file to show: the one that is open, or else one for the editor's server
// to take over. That need not be this server, as some editors start one for each folder.
func (x *Explorer) treeFile() (uri.URI, error) {
	for _, v := range x.views {
		if v.screen != nil {
			return v.URI, nil
		}
	}
	path, err := Prepare(x.session.Dirs().State, nil)
	return uri.File(path), err
}
