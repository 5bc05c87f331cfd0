package projectfiles

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

const syncedFolder = ".synced"

// synced is what the files and one project last had in common.
type synced struct {
	Version int `json:"version"`
	// Origin is a hash, so that the folder names no address.
	Origin string `json:"origin"`
	// Applied holds the times of the latest applies, by which History shows if one was undone.
	Applied []time.Time       `json:"applied,omitempty"`
	Files   map[string]*entry `json:"files"`
	// FormerIDs are those of deleted records that files still hold, each with the key of the record's file.
	FormerIDs map[string]string `json:"formerIds,omitempty"`

	file *file
}

// An entry is the base of one file. It holds views, and so no secret.
type entry struct {
	ID string `json:"id,omitzero"`
	// Creating is set from before a record is sent until its id is known.
	Creating bool           `json:"creating,omitzero"`
	Base     jsontext.Value `json:"base,omitzero"`
	// Stored is what the service made of Base, where that differs: it fills in defaults.
	Stored jsontext.Value `json:"stored,omitzero"`
}

func newEntry(id string, base, stored jsontext.Value) *entry {
	if rawjson.Equal(base, stored) {
		stored = nil
	}
	return &entry{ID: id, Base: base, Stored: stored}
}

// readSynced returns the project's own state, and those of the others by file name. Where two
// services have a project with one id, the second has its origin in the name of its file.
func readSynced(root *os.Root, origin string, project mcpclient.ProjectID) (own *synced, others []*synced, _ error) {
	tag := fmt.Sprintf("%.6x", sha256.Sum256([]byte(origin)))
	plain, tagged := path.Join(syncedFolder, project.String()+extension), path.Join(syncedFolder, project.String()+"."+tag+extension)
	free := plain
	var found problems
	for _, name := range listFiles(root, syncedFolder, &found) {
		s, err := parseSynced(root, name)
		switch found.add(err); {
		case err != nil:
		case own == nil && s.Origin == tag && (name == plain || name == tagged):
			own = s
		default:
			if others = append(others, s); name == plain {
				free = tagged
			}
		}
	}
	if own == nil {
		own = &synced{Version: formatVersion, Origin: tag, file: &file{name: free}}
	}
	return own, others, found.err()
}

func parseSynced(root *os.Root, name string) (*synced, error) {
	read, err := readFile(root, name)
	if err == nil {
		err = checkVersion(read)
	}
	if err != nil {
		return nil, err
	}
	s := &synced{file: read}
	if json.Unmarshal(read.value, s, rawjson.Verbatim) != nil {
		return nil, read.problem(nil, "It is not as pull and apply write it. Restore it, or delete it to start with no base.")
	}
	for key, e := range s.Files {
		if e == nil || e.Base == nil {
			return nil, read.problem(rawjson.Path{"files", key}, "%s has no base. Restore the file, or delete it to start with no base.", show(key))
		}
	}
	return s, nil
}

// documents returns the ids of the files that pass a test, as documents with nothing else in them.
func (s *synced) documents(pass func(key string) bool) (documents []*document) {
	for key, e := range s.Files {
		if pass(key) {
			documents = append(documents, &document{key: key, ref: resource.Ref{ID: e.ID}})
		}
	}
	return documents
}

// ids yields each id that files may hold, with the key and the base of its record's file.
func (s *synced) ids(yield func(key string, e *entry) bool) {
	for key, e := range s.Files {
		if e.ID != "" && !yield(key, e) {
			return
		}
	}
	for id, key := range s.FormerIDs {
		if !yield(key, &entry{ID: id}) {
			return
		}
	}
}

// setFiles replaces the entries. An id that drops out is remembered while a base or one of
// values holds it, since another project would otherwise be sent it as it is.
func (s *synced) setFiles(files map[string]*entry, values []jsontext.Value) {
	gone := map[string]string{}
	for key, e := range s.ids {
		gone[e.ID] = key
	}
	for _, e := range files {
		delete(gone, e.ID)
		values = append(values, e.Base)
	}
	if s.Files, s.FormerIDs = files, map[string]string{}; len(gone) == 0 {
		return
	}
	for _, value := range values {
		replaceIDs(value, func(id string, _ spot) string {
			if gone[id] != "" {
				s.FormerIDs[id] = gone[id]
			}
			return id
		})
	}
}

// project returns the id in the file's name.
func (s *synced) project() string {
	id, _, _ := strings.Cut(path.Base(s.file.name), ".")
	return id
}

func (s *synced) save(root *os.Root) error {
	value, err := json.Marshal(s, rawjson.Verbatim, json.Deterministic(true))
	if err != nil || !s.file.differs(value) {
		return s.file.failure(err)
	} else if err := s.file.checkUnchanged(root); err != nil {
		return err
	}
	return s.file.write(root, rawjson.Format(value))
}
