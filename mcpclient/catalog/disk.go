package catalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
)

// The format's version is in the file's name, so that releases which share a
// folder never read or overwrite each other's copies.
const filePrefix = "catalog-v1-"

// Each new sign-in or key leaves a copy behind, so the oldest are removed.
const maxCopies = 8

type savedCopy struct {
	ETag    string           `json:"etag"`
	Actions []*Action        `json:"actions"`
	Budget  mcpclient.Budget `json:"budget,omitzero"`
}

// fileName tells credentials apart without giving one away.
func fileName(baseURL, identity string) string {
	sum := sha256.Sum256([]byte(filePrefix + baseURL + "\n" + identity))
	return fmt.Sprintf("%s%x.json", filePrefix, sum[:12])
}

// readCopy gives no catalog for a copy that is missing or damaged.
func readCopy(folder, name string) held {
	if folder == "" {
		return held{file: name}
	}
	var saved savedCopy
	content, err := privatefile.Read(filepath.Join(folder, name))
	if err != nil || json.Unmarshal(content, &saved) != nil || len(saved.Actions) == 0 || slices.Contains(saved.Actions, nil) {
		return held{file: name}
	}
	c := newCatalog(saved.Actions)
	c.budget = saved.Budget
	return held{catalog: c, etag: saved.ETag, file: name}
}

func writeCopy(folder string, have held) error {
	content, err := json.Marshal(savedCopy{have.etag, have.catalog.rows, have.catalog.budget})
	if err != nil {
		return err
	}
	if err := privatefile.Write(filepath.Join(folder, have.file), content); err != nil {
		return err
	}
	return removeOldCopies(folder)
}

func removeOldCopies(folder string) error {
	entries, err := os.ReadDir(folder)
	var copies []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), filePrefix) {
			copies = append(copies, info)
		}
	}
	slices.SortFunc(copies, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range copies[min(len(copies), maxCopies):] {
		err = errors.Join(err, os.Remove(filepath.Join(folder, old.Name())))
	}
	return err
}
