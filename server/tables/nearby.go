package tables

import (
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxNearbyFiles = 8
	headerBytes    = 64 << 10
)

// FilesNear returns the files of rows in a runbook's folder, with those that share its name first.
func FilesNear(runbook string) []string {
	stem, _, _ := strings.Cut(filepath.Base(runbook), ".")
	var named, others []string
	entries, _ := os.ReadDir(filepath.Dir(runbook)) // an unsaved runbook has none
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(runbook), entry.Name())
		switch {
		case !entry.Type().IsRegular() || !slices.Contains([]string{".csv", ".tsv", ".jsonl"}, strings.ToLower(filepath.Ext(path))):
		case strings.HasPrefix(entry.Name(), stem):
			named = append(named, path)
		default:
			others = append(others, path)
		}
	}
	return append(named, others...)[:min(len(named)+len(others), maxNearbyFiles)]
}

// ColumnsNear yields each column of the files near a runbook once, with the name of its file.
// Where there are emails it adds user_id, which a run looks up.
func ColumnsNear(runbook string) iter.Seq2[string, string] {
	return func(yield func(column, file string) bool) {
		seen := map[string]bool{}
		for _, path := range FilesNear(runbook) {
			names := Columns(startOf(path))
			if slices.ContainsFunc(names, func(name string) bool { return Fold(name) == "email" }) {
				names = append(names, "user_id")
			}
			for _, name := range names {
				if !seen[Fold(name)] && !yield(name, filepath.Base(path)) {
					return
				}
				seen[Fold(name)] = true
			}
		}
	}
}

func startOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, headerBytes)) // what was read will do
	return start
}
