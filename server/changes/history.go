package changes

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// A project's history is a folder. Entry 12 is 12.json, an [Entry], and 12.changes, its
// changes, which a listing need not read. The file "dropped" counts the entries that were evicted.
const (
	historyFormat = 2
	droppedFile   = "dropped"

	// MaxEntries and maxHistoryBytes bound each project's history. The newest entry is kept whatever its size.
	MaxEntries      = 200
	maxHistoryBytes = 64 << 20
)

// An Entry is one plan or action in a project's history.
type Entry struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	// By is editor, shell or agent, or unknown for a save of format 1, which did not say.
	By      string `json:"by"`
	Title   string `json:"title"`
	Summary string `json:"summary,omitzero"`
	Status  Status `json:"status"`
	// NotReversible says why it cannot be undone.
	NotReversible string `json:"notReversible,omitzero"`
	// Sandboxed is set if it went into a sandbox, or seemed to.
	Sandboxed bool `json:"sandboxed,omitzero"`
	// Undoes is the entry that this one reverses.
	Undoes string `json:"undoes,omitzero"`
	// Inverse reverses an action that has no changes.
	Inverse []InverseStep `json:"inverse,omitzero"`
	// NewIDs maps the node id of each record that it brought back to the record's new id.
	NewIDs map[string]string `json:"newIds,omitzero"`
	// Migrated is the file of format 1 that it was made from.
	Migrated string `json:"migrated,omitzero"`

	Project mcpclient.ProjectID `json:"-"`
}

// A Status says what is known to have become of an entry.
type Status string

// The statuses.
const (
	Landed  Status = "landed"
	Unsure  Status = "unsure" // it is under way, its process was killed, or its answer was lost
	NotSent Status = "notSent"
	Undone  Status = "undone"
)

type storedChange struct {
	Kind   string         `json:"kind"`
	ID     string         `json:"id,omitzero"`
	Name   string         `json:"name,omitzero"`
	Path   rawjson.Path   `json:"path,omitzero"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
	Write  int            `json:"write,omitzero"`
	Masked bool           `json:"masked,omitzero"` // Before is not the true value
	Secret bool           `json:"secret,omitzero"`
	Unsure bool           `json:"unsure,omitzero"`
}

// isValid reports whether a plan could have made the change. The file may have been damaged.
func (s storedChange) isValid(kind *resource.Kind) bool {
	switch {
	case kind == nil || !kind.IsData && kind.Update == "":
		return false
	case kind.IsData:
		return len(mcpclient.AddressablePrefix(s.Path)) > 0
	}
	return len(s.Path) > 0 || s.Before == nil && s.After.Kind() == '{' || s.Before.Kind() == '{' && s.After == nil
}

// A History is the entries of one project on one origin.
type History struct {
	folder
	project mcpclient.ProjectID
}

// tag names a service in a file's name.
func tag(service string) string {
	sum := sha256.Sum256([]byte(service))
	return fmt.Sprintf("%x", sum[:6])
}

func originFolder(conn *session.Connection) string {
	return filepath.Join(conn.Dirs.State, "history", tag(conn.Service()))
}

// History opens a project's history. It is in memory where nothing may be written to disk, as in the demo.
func (e *Engine) History(conn *session.Connection, project mcpclient.ProjectID) History {
	if conn.Dirs.State != "" {
		h := History{diskFolder(filepath.Join(originFolder(conn), project.String())), project}
		h.migrate(conn)
		return h
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	key := unsavedKey{conn.Service(), project}
	if e.unsaved[key] == nil {
		e.unsaved[key] = &memoryFolder{}
	}
	return History{e.unsaved[key], project}
}

// Forget erases the history of a connection's origin and profile, as at sign-out.
func (e *Engine) Forget(conn *session.Connection) error {
	e.mu.Lock()
	maps.DeleteFunc(e.unsaved, func(key unsavedKey, _ *memoryFolder) bool { return key.origin == conn.Service() })
	e.mu.Unlock()
	if conn.Dirs.State == "" {
		return nil
	}
	err := privatefile.Remove(originFolder(conn))
	for _, file := range journalFiles(conn, "*") {
		err = errors.Join(err, privatefile.Remove(file))
	}
	return err
}

// numbers returns the entries' numbers, newest first, and the size of each on disk.
func (h History) numbers() ([]int, map[int]int64, error) {
	files, err := h.list()
	var numbers []int
	sizes := map[int]int64{}
	for name, size := range files {
		digits, suffix, _ := strings.Cut(name, ".")
		if number, err := strconv.Atoi(digits); err == nil {
			if sizes[number] += size; suffix == "json" {
				numbers = append(numbers, number)
			}
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers, sizes, err
}

// Entries returns the entries, newest first.
func (h History) Entries() ([]Entry, error) {
	numbers, _, err := h.numbers()
	if err != nil {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "The history cannot be read: %w.", err)
	}
	entries := []Entry{}
	for _, number := range numbers {
		if entry, err := h.Entry(strconv.Itoa(number)); err == nil { // otherwise another process has just removed it
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Dropped returns how many entries were evicted to keep the history within its bounds.
func (h History) Dropped() int {
	content, _ := h.read(droppedFile) // none were, if there is no file
	count, _ := strconv.Atoi(string(content))
	return count
}

// Entry reads one entry. One that cannot be understood is returned as not reversible, so that it hides no other.
func (h History) Entry(id string) (Entry, error) {
	number, _ := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(id), "#"))
	content, err := h.read(strconv.Itoa(number) + ".json")
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return Entry{}, mcpclient.Errorf(mcpclient.NotFound, "The history of project %s has no entry %q.", h.project, mcpclient.Line(id, 40))
	}
	var entry Entry
	if err == nil {
		err = json.Unmarshal(content, &entry, rawjson.Verbatim)
	}
	switch {
	case entry.Version > historyFormat:
		entry = Entry{Title: "An entry of a newer release", Status: Landed, NotReversible: "a newer release made it, and is needed to undo it"}
	case err != nil:
		entry = Entry{Title: "A damaged entry", Status: Landed, NotReversible: "its file is damaged"}
	}
	entry.ID, entry.Project = strconv.Itoa(number), h.project
	return entry, nil
}

// Changes returns what an entry changed. It is empty for an action, and for a save that sent nothing.
func (h History) Changes(entry Entry) ([]*Change, error) {
	content, err := h.read(entry.ID + ".changes")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stored []storedChange
	if err == nil {
		err = json.Unmarshal(content, &stored, rawjson.Verbatim)
	}
	changes := make([]*Change, len(stored))
	for i, s := range stored {
		kind := resource.Named(s.Kind)
		if !s.isValid(kind) {
			err = errors.New("it names a place that cannot be written")
			break
		}
		changes[i] = &Change{
			Ref: kind.Row(h.project, s.ID), Name: s.Name, Path: s.Path, Base: s.Before, Theirs: s.Before, Mine: s.After,
			State: Saved, Secret: s.Secret, masked: s.Masked, unsure: s.Unsure, write: s.Write,
		}
	}
	if err != nil {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "The changes of entry %s cannot be read: %w.", entry.ID, err)
	}
	// A process that was killed has marked none, and any may be missing.
	if marked := matching(changes, func(c *Change) bool { return c.unsure }); len(marked) > 0 {
		setUnknown(marked)
	} else if entry.Status == Unsure {
		setUnknown(changes)
	}
	return changes, nil
}

// add gives the entry the next number, and stores it.
func (h History) add(entry *Entry) error {
	numbers, _, err := h.numbers()
	if err != nil {
		return err
	}
	for number := append(numbers, 0)[0] + 1; ; number++ {
		if err := h.claim(strconv.Itoa(number) + ".json"); err == nil {
			entry.ID = strconv.Itoa(number)
			return h.put(*entry)
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

func (h History) put(entry Entry) error {
	entry.Version = historyFormat
	return h.putJSON(entry.ID+".json", entry)
}

func (h History) putJSON(name string, value any) error {
	content, err := json.Marshal(value, rawjson.Verbatim)
	if err != nil {
		return err
	}
	return h.write(name, content)
}

func (h History) drop(id string) error {
	return errors.Join(h.remove(id+".changes"), h.remove(id+".json"))
}

// prune evicts the oldest entries. What fails now is tried again after a later save.
func (h History) prune() {
	numbers, sizes, _ := h.numbers()
	var total int64
	dropped := 0
	for i, number := range numbers {
		if total += sizes[number]; i > 0 && (i >= MaxEntries || total > maxHistoryBytes) && h.drop(strconv.Itoa(number)) == nil {
			dropped++
		}
	}
	if dropped > 0 {
		_ = h.write(droppedFile, []byte(strconv.Itoa(h.Dropped()+dropped)))
	}
}
