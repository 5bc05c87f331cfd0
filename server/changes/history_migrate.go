package changes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// A journalEntry is a save in format 1, which kept those of all services and projects
// in the cache's folder "journal", each as SEQUENCE-RANDOM-SERVICE-PROJECT.json.
type journalEntry struct {
	Version int            `json:"version"`
	URI     string         `json:"uri"`
	Time    time.Time      `json:"time"`
	Changes []storedChange `json:"changes"`
}

// journalFiles returns the files of format 1 for a project, or with "*" for all, oldest first.
// They belong to the default profile.
func journalFiles(conn *session.Connection, project string) (paths []string) {
	folder := filepath.Join(conn.Dirs.Cache, "journal")
	files, _ := os.ReadDir(folder) // mostly there is none
	for _, file := range files {
		if matches, _ := filepath.Match("*-"+tag(conn.Client.BaseURL())+"-"+project+".json", file.Name()); matches && conn.Dirs.Cache != "" && conn.Profile == "" {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	return paths
}

// migrate moves a project's saves of format 1 into its history. A file that cannot be moved stays for the next time.
func (h History) migrate(conn *session.Connection) {
	files := journalFiles(conn, h.project.String())
	if len(files) == 0 {
		return
	}
	unlock, err := privatefile.Lock(context.Background(), filepath.Join(filepath.Dir(files[0]), "lock"))
	if err != nil {
		return
	}
	defer unlock()
	entries, _ := h.Entries() // an unreadable folder fails the writes below
	for _, file := range files {
		var old journalEntry
		content, err := privatefile.Read(file)
		if err != nil || json.Unmarshal(content, &old, rawjson.Verbatim) != nil || old.Version != 1 {
			continue
		}
		ref, err := resource.ParseURI(old.URI)
		if err != nil {
			continue
		}
		entry := Entry{Time: old.Time, By: "unknown", Title: "Save " + ref.Title(), Status: Landed, Migrated: filepath.Base(file)}
		var changes []*Change
		for i, c := range old.Changes {
			if old.Changes[i].Kind, old.Changes[i].ID = ref.Kind.Name, ref.ID; ref.IsData() {
				old.Changes[i].Kind = resource.Data.Name
			}
			// Format 1 did not note which values belong to a pair that names a secret.
			old.Changes[i].Secret = redact.NewDocument(c.Path).InPair(nil, c.Before, c.After)
			changes = append(changes, &Change{Ref: ref, Path: c.Path, Base: c.Before, Mine: c.After})
		}
		entry.Summary = Summary(changes)
		// An earlier process may have been killed halfway.
		if at := slices.IndexFunc(entries, func(other Entry) bool { return other.Migrated == entry.Migrated }); at >= 0 {
			entry = entries[at]
		} else if h.add(&entry) != nil {
			return
		}
		if h.putJSON(entry.ID+".changes", old.Changes) != nil || privatefile.Remove(file) != nil {
			return
		}
	}
}
