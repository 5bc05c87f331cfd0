package documents

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/session"
)

const (
	journalFormat = 1
	// The newest save is kept whatever its size, or an undo would skip to an older one.
	maxEntries      = 50
	maxJournalBytes = 16 << 20
)

// An entry is one save, as it is stored.
type entry struct {
	Version int           `json:"version"`
	Service string        `json:"service"`
	URI     string        `json:"uri"`
	Time    time.Time     `json:"time"`
	Changes []entryChange `json:"changes"`
}

type entryChange struct {
	Path   rawjson.Path   `json:"path"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
	Masked bool           `json:"masked,omitzero"` // Before is not the true value
}

var verbatim = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))

// A journal holds the latest saves. An entry is named SEQUENCE-RANDOM-SERVICE-PROJECT.json,
// so that one can be found without reading the others.
type journal struct{ shelf }

func (st *Store) journal(conn *session.Connection) journal {
	if conn.Dirs.Cache == "" {
		return journal{&st.unkept}
	}
	return journal{folderShelf(filepath.Join(conn.Dirs.Cache, "journal"))}
}

// Forget empties the journal and drops the results, as at sign-out.
func (st *Store) Forget(conn *session.Connection) error {
	st.results.clear()
	j := st.journal(conn)
	all, err := j.list()
	for _, file := range all {
		err = errors.Join(err, j.remove(file.name))
	}
	return err
}

func serviceTag(service string) string {
	sum := sha256.Sum256([]byte(service))
	return fmt.Sprintf("-%x-", sum[:6])
}

// entries lists the entries, oldest first, without files that are still being written.
func (j journal) entries() ([]shelved, error) {
	all, err := j.list()
	return slices.DeleteFunc(all, func(file shelved) bool { return !strings.HasSuffix(file.name, ".json") }), err
}

// newName sorts after every entry, whatever the clock does.
func (j journal) newName(service string, project mcpclient.ProjectID) string {
	var last uint64
	all, _ := j.entries() // the write that follows reports a broken folder
	for _, file := range all {
		digits, _, _ := strings.Cut(file.name, "-")
		sequence, _ := strconv.ParseUint(digits, 10, 63)
		last = max(last, sequence)
	}
	return fmt.Sprintf("%012d-%s%s%s.json", last+1, rand.Text()[:6], serviceTag(service), project)
}

func (j journal) put(name string, e entry) error {
	if len(e.Changes) == 0 {
		return j.remove(name)
	}
	content, err := json.Marshal(e, verbatim)
	if err != nil {
		return err
	}
	return j.write(name, content)
}

func (j journal) prune() {
	all, _ := j.entries() // what cannot be pruned now is pruned after a later save
	var total int64
	for i, file := range slices.Backward(all) {
		if total += file.size; i < len(all)-1 && (len(all)-i > maxEntries || total > maxJournalBytes) {
			_ = j.remove(file.name)
		}
	}
}

// latest returns the name of a project's last save, or "", and whether no other
// project on that service was saved since.
func (j journal) latest(service string, project mcpclient.ProjectID) (name string, isLast bool, err error) {
	all, err := j.entries()
	isLast = true
	for _, file := range slices.Backward(all) {
		if strings.HasSuffix(file.name, serviceTag(service)+project.String()+".json") {
			return file.name, isLast, nil
		}
		isLast = isLast && !strings.Contains(file.name, serviceTag(service))
	}
	return "", false, err
}

// get reads an entry. One that is damaged is removed, so that it hides no others.
func (j journal) get(name string) (entry, error) {
	content, err := j.read(name)
	if err != nil {
		return entry{}, mcpclient.Errorf(mcpclient.Invalid, "The record of the last save cannot be read: %w.", err)
	}
	var e entry
	err = json.Unmarshal(content, &e, verbatim)
	switch {
	case e.Version > journalFormat:
		return entry{}, mcpclient.Errorf(mcpclient.Invalid, "The last save was made by a newer release, which is needed to undo it.")
	case err != nil, slices.ContainsFunc(e.Changes, func(c entryChange) bool { return len(addressablePart(c.Path)) == 0 }):
		return entry{}, errors.Join(mcpclient.Errorf(mcpclient.Invalid, "The record of the last save is damaged, so it cannot be undone."), j.remove(name))
	}
	return e, nil
}

// enterInJournal records the writes that are about to be sent. The function
// that it returns cuts the record down to those that may have landed.
func (s *save) enterInJournal() (amend func()) {
	j, service := s.store.journal(s.request.Connection), s.client.BaseURL()
	name := j.newName(service, s.Project)
	put := func(writes []*write) error {
		e := entry{Version: journalFormat, Service: service, URI: s.URI(), Time: time.Now().UTC()}
		for _, w := range writes {
			change := entryChange{w.Path, w.theirs, w.value, w.masked}
			if w.state == altered {
				change.After = w.stored
			}
			e.Changes = append(e.Changes, change)
		}
		return j.put(name, e)
	}
	planned := inState(s.writes, unsent)
	if err := put(planned); err != nil {
		s.note("It cannot be undone, because the journal cannot be written: " + mcpclient.Line(err.Error(), 200))
		return func() {}
	}
	return func() {
		if len(inState(planned, landed, unknown)) < len(planned) {
			_ = put(inState(planned, landed, unknown, altered)) // to undo a write that never landed changes nothing
		}
		j.prune()
		if masked := matching(inState(planned, landed), func(w *write) bool { return w.masked }); len(masked) > 0 {
			s.note(about(masked, "Undo cannot restore %s, whose old value was masked"))
		}
	}
}
