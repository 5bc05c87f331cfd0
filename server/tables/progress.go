package tables

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
)

// A progress record is JSON Lines: its version, and then entries, of which the last one
// about a row counts. Lines are only ever added, so a kill can cut off no more than the last.
const (
	progressVersion = 1
	progressSuffix  = ".jsonl"
)

type progressEntry struct {
	// Version is all that the first line has.
	Version int `json:"version,omitzero"`

	State State     `json:"state,omitzero"`
	At    time.Time `json:"at,omitzero"`
	Rows  []string  `json:"rows,omitzero"`
	// An entry with a Runbook is about a whole run, which has begun or is Finished.
	Runbook  string `json:"runbook,omitzero"`
	Source   string `json:"source,omitzero"`
	Finished bool   `json:"finished,omitzero"`
}

// A State is how far a row has come.
type State string

// The states.
const (
	// Unsent is a row that has changed nothing, or whose past is forgotten.
	Unsent State = ""
	// Sent is noted before the row leaves. If nothing follows, its outcome is unknown.
	Sent State = "sent"
	Done State = "done"
	// Refused has changed nothing, and Partial has failed after a step that wrote.
	Refused State = "refused"
	Partial State = "partial"
)

// A Mark is a row's state, and when it came to it.
type Mark struct {
	State State
	At    time.Time
}

// HasRun reports whether the row has changed something, or may have.
func (m Mark) HasRun() bool { return m.State != Unsent && m.State != Refused }

// Progress is how far each row has come with one runbook in one project. It holds
// digests of the rows, and none of their values. The zero value keeps nothing.
type Progress struct {
	Rows map[string]Mark
	// Runbook and Source are the files of the latest run, and Finished is set if that left nothing to do.
	Runbook, Source string
	Finished        bool

	path   string
	length int64  // of the whole lines
	unlock func() // nil if it is only read
	file   *os.File
}

// ReadProgress reads a record, and does not lock it. A missing one is empty.
func ReadProgress(folder, name string) (*Progress, error) {
	p := &Progress{path: filepath.Join(folder, name+progressSuffix), Rows: map[string]Mark{}}
	content, err := privatefile.Read(p.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, invalid("Cannot read which rows have run before: %w.", err)
	}
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	for line := range bytes.Lines(content) {
		var entry progressEntry
		err := json.Unmarshal(line, &entry)
		if entry.Version > progressVersion {
			return nil, invalid("%s was written by a newer release. Use that one to go on with these rows.", p.path)
		} else if err != nil || (p.length == 0 && entry.Version != progressVersion) || !slices.Contains([]State{Unsent, Sent, Done, Refused, Partial}, entry.State) {
			return nil, invalid("%s is damaged, so it is not known which rows have run before. To run them all, remove it.", p.path)
		}
		p.apply(entry)
		p.length += int64(len(line))
	}
	return p, nil
}

// OpenProgress reads a record, and keeps other runs from it until [Progress.Close].
func OpenProgress(folder, name string) (*Progress, error) {
	unlock, err := privatefile.TryLock(filepath.Join(folder, name+".lock"))
	if errors.Is(err, privatefile.ErrLocked) {
		return nil, mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: another window or shell is running this runbook on rows in this project.")
	} else if err != nil {
		return nil, errCannotRecord(err)
	}
	p, err := ReadProgress(folder, name)
	if err != nil {
		unlock()
		return nil, err
	}
	p.unlock = unlock
	return p, nil
}

// Others returns the records of other runbooks in the same folder. It passes over those that cannot be read.
func (p *Progress) Others() (others []*Progress) {
	files, _ := os.ReadDir(filepath.Dir(p.path))
	for _, file := range files {
		if name, isRecord := strings.CutSuffix(file.Name(), progressSuffix); isRecord && p.path != "" && file.Name() != filepath.Base(p.path) {
			if other, err := ReadProgress(filepath.Dir(p.path), name); err == nil {
				others = append(others, other)
			}
		}
	}
	return others
}

func (p *Progress) apply(entry progressEntry) {
	if p.Rows == nil {
		p.Rows = map[string]Mark{}
	}
	for _, row := range entry.Rows {
		p.Rows[row] = Mark{entry.State, entry.At}
	}
	if entry.Runbook != "" {
		p.Runbook, p.Source, p.Finished = entry.Runbook, entry.Source, entry.Finished
	}
}

// Note records the state of rows. It is on the disk when Note returns.
func (p *Progress) Note(state State, rows ...string) error {
	if len(rows) == 0 {
		return nil
	}
	return p.add(progressEntry{State: state, Rows: rows})
}

// NoteRun records that a run of a runbook on a file of rows has begun, or has finished.
func (p *Progress) NoteRun(runbook, source string, finished bool) error {
	return p.add(progressEntry{Runbook: runbook, Source: source, Finished: finished})
}

func (p *Progress) add(entry progressEntry) error {
	entry.At = time.Now().UTC()
	if p.unlock != nil {
		if err := p.write(entry); err != nil {
			return errCannotRecord(err)
		}
	}
	p.apply(entry)
	return nil
}

func (p *Progress) write(entry progressEntry) (err error) {
	if p.file == nil {
		if p.file, err = os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	text := append(rawjson.Marshal(entry), '\n')
	if p.length == 0 {
		text = fmt.Appendf(nil, "%s\n%s", rawjson.Marshal(progressEntry{Version: progressVersion}), text)
	}
	// The truncation drops a line that was cut off.
	if err := p.file.Truncate(p.length); err != nil {
		return err
	}
	if _, err := p.file.WriteAt(text, p.length); err != nil {
		return err
	}
	p.length += int64(len(text))
	return p.file.Sync()
}

// Close lets other runs have the record.
func (p *Progress) Close() {
	if p.file != nil {
		_ = p.file.Close() // every line has been synced
	}
	if p.unlock != nil {
		p.unlock()
	}
}

func errCannotRecord(err error) error {
	return invalid("Cannot record which rows have run: %w.", err)
}
