package projectfiles

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/position"
)

const (
	extension    = ".json"
	maxFileBytes = 64 << 20
	maxProblems  = 20
)

// A file is one JSON file of a folder, as it was read. Its value is nil if there is none.
type file struct {
	name  string // from the folder, with slashes
	text  string
	value jsontext.Value // with the offsets of text
}

// A Problem is a fault in one of the folder's files.
type Problem struct {
	File   string
	Line   int // from 1, or 0 if it is about the file as a whole
	Reason string
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", show(p.File), p.Reason)
	}
	return fmt.Sprintf("%s:%d: %s", show(p.File), p.Line, p.Reason)
}

// problems gathers faults, so that one run names them all.
type problems []error

func (all *problems) add(err error) {
	if err != nil {
		*all = append(*all, err)
	}
}

func (all problems) err() error {
	if len(all) == 0 {
		return nil
	}
	lines := []string{"Nothing was changed."}
	for _, err := range all[:min(len(all), maxProblems)] {
		lines = append(lines, err.Error())
	}
	if len(all) > maxProblems {
		lines = append(lines, "… and more.")
	}
	return mcpclient.Errorf(mcpclient.Invalid, "%s", strings.Join(lines, "\n"))
}

// problem points at the line of a path, or of as much of it as the file has.
func (f *file) problem(at rawjson.Path, format string, args ...any) *Problem {
	p := &Problem{File: f.name, Reason: fmt.Sprintf(format, args...)}
	if f.value != nil {
		p.Line = 1 + int(position.NewMapper(f.text).Position(rawjson.Follow(f.value, []rawjson.Path{at})[0].Offset).Line)
	}
	return p
}

// show makes text from a file or the service fit for a sentence.
func show(text string) string { return mcpclient.Line(text, 200) }

// readFile fails with a [*Problem]. The root keeps a link from leading out of the folder.
func readFile(root *os.Root, name string) (*file, error) {
	f := &file{name: name}
	info, err := root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := root.Lstat(name); err == nil {
			return f, f.problem(nil, "It is a link that leads nowhere.")
		}
		return f, nil
	case err != nil:
	case !info.Mode().IsRegular():
		return f, f.problem(nil, "It is not a plain file.")
	case info.Size() > maxFileBytes:
		return f, f.problem(nil, "It is over the limit of %d MiB.", maxFileBytes>>20)
	default:
		var content []byte
		if content, err = root.ReadFile(name); err == nil {
			f.text, err = jsonc.Decode(content)
		}
	}
	if err != nil {
		return f, f.problem(nil, "It cannot be read: %s.", show(strings.TrimSuffix(err.Error(), ".")))
	}
	return f, f.parse()
}

func (f *file) parse() error {
	value, err := jsonc.Parse(f.text)
	if syntax, ok := errors.AsType[*jsonc.Error](err); ok {
		if at := strings.Index("\n"+f.text, "\n<<<<<<<"); at >= 0 {
			return &Problem{f.name, 1 + strings.Count(f.text[:at], "\n"), "It holds a merge marker. Finish the merge first."}
		}
		return &Problem{f.name, syntax.Line, "It is not valid JSON: " + show(syntax.Reason) + "."}
	}
	f.value = value
	return err
}

func (f *file) needObject() error {
	if f.value != nil && f.value.Kind() != '{' {
		return f.problem(nil, "It must hold a JSON object, between { and }.")
	}
	return nil
}

// checkUnchanged keeps a write from going over what someone has saved since the file was read.
func (f *file) checkUnchanged(root *os.Root) error {
	if now, err := readFile(root, f.name); err != nil || now.text != f.text {
		return mcpclient.Errorf(mcpclient.Conflict, "Stopped, because %s changed meanwhile. Try again.", show(f.name))
	}
	return nil
}

// differs reports whether [file.store] would touch the file.
func (f *file) differs(value jsontext.Value) bool { return !rawjson.Equal(f.value, value) }

// store makes the file hold value, or removes it for nil. What has not changed keeps its text and comments.
func (f *file) store(root *os.Root, value jsontext.Value) error {
	switch {
	case !f.differs(value):
		return nil
	case value == nil:
		f.text, f.value = "", nil
		return f.failure(root.Remove(f.name))
	case f.value != nil:
		edits := jsonlang.Parse(f.text).Edits(rawjson.Diff(f.value, value, nil))
		// A file that is too large for a syntax tree gets no edits, and is laid out afresh.
		if edited := (&file{text: position.ApplyEdits(f.text, edits)}); edited.parse() == nil && !edited.differs(value) {
			return f.write(root, edited.text)
		}
	}
	return f.write(root, rawjson.Format(value))
}

// write replaces the file whole or not at all.
func (f *file) write(root *os.Root, text string) error {
	folder := path.Dir(f.name)
	temporary := path.Join(folder, "."+rand.Text()+".tmp")
	mode := fs.FileMode(0o666)
	if info, err := root.Stat(f.name); err == nil {
		mode = info.Mode().Perm()
	} else if err := root.MkdirAll(folder, 0o777); err != nil {
		return f.failure(err)
	}
	err := root.WriteFile(temporary, []byte(text), mode)
	if err == nil {
		err = root.Rename(temporary, f.name)
	}
	if err != nil {
		_ = root.Remove(temporary) // the first error says more
		return f.failure(err)
	}
	f.text = text
	return f.parse()
}

func (f *file) failure(err error) error {
	if err == nil {
		return nil
	}
	return mcpclient.Errorf(mcpclient.Invalid, "Cannot write %s: %w.", show(f.name), err)
}
