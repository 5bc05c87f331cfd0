// Package runbook gives language features to runbooks, the *.agentstack.json
// files that hold a batch of steps, and turns one into the batch to send.
//
// Every feature works in a half-typed file. Nothing here touches the network.
package runbook

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/position"
)

// Suffix ends the name of every runbook.
const Suffix = ".agentstack.json"

// An Env is what a runbook is read against.
type Env struct {
	Catalog *catalog.Catalog
	// Project is where a runbook that names no project runs. It may be 0.
	Project mcpclient.ProjectID
	// Explicit means that Project was asked for, so the runbook must not contradict it.
	Explicit bool
	// Unchecked lets a run go ahead against the catalog, for when that is wrong.
	Unchecked bool
	// Label names a project for people, as in "Harbor (4107)".
	Label func(mcpclient.ProjectID) string
	// Columns yields the columns that rows may have, each with its file. It may be nil.
	Columns iter.Seq2[string, string]
}

// A File is one text of a runbook. It never changes, so it is safe to share.
type File struct {
	text     string
	mapper   *position.Mapper
	root     *jsonc.Node
	comments []jsonc.Span
	steps    []*step
	cells    []Cell // with no Param
	// Either strict is the text as strict JSON, with the same offsets, or syntax says why not.
	strict jsontext.Value
	syntax *jsonc.Error
	single bool // an action given by itself, with no file
}

type step struct {
	*jsonc.Node
	index              int
	id, action, params *jsonc.Node // nil where missing
	references         []reference
}

// name is how people and the runRunbook command refer to a step.
func (s *step) name() string {
	if s.id.Str() != "" {
		return s.id.Text
	}
	return "#" + strconv.Itoa(s.index+1)
}

// anchor is where a message about the whole step goes.
func (s *step) anchor() jsonc.Span {
	if s.action != nil {
		return s.action.Span
	}
	return jsonc.Span{Start: s.Start, End: s.Start + 1}
}

// A reference is a string that names an earlier step, in "from" or "dependsOn".
type reference struct {
	*jsonc.Node
	target string
	// doubtful marks a "from" that is not shaped like a reference, and may be plain data.
	doubtful bool
}

// Parse reads a runbook, whatever state it is in.
func Parse(text string) *File {
	f := &File{text: text, mapper: position.NewMapper(text)}
	var err error
	f.strict, err = jsonc.Parse(text)
	f.syntax, _ = errors.AsType[*jsonc.Error](err)
	f.root, f.comments = jsonc.Scan(text)
	for i, item := range f.root.Get("steps").Elements() {
		f.steps = append(f.steps, &step{Node: item, index: i, id: item.Get("id"), action: item.Get("action"), params: item.Get("params")})
	}
	for _, s := range f.steps {
		for _, m := range s.Fields() {
			switch m.Key.Text {
			case "params", "if":
				f.findReferences(s, m.Value)
			case "dependsOn", "depends_on":
				for _, name := range m.Value.Elements() {
					s.references = append(s.references, reference{Node: name, target: name.Str()})
				}
			}
		}
	}
	f.findCells()
	return f
}

func (f *File) findReferences(s *step, within *jsonc.Node) {
	for n := range values(within) {
		from := n.Get("from")
		if _, isCell := f.column(n); isCell || !from.Is(jsonc.KindString) || strings.HasPrefix(from.Text, "context.") {
			continue
		}
		if target, ok := referenceTarget(from.Text); ok {
			s.references = append(s.references, reference{Node: from, target: target})
		} else if (len(n.Members) == 1 && n != s.params || n == s.Get("if")) && !f.namesRow(from.Text) {
			target, _, _ = strings.Cut(from.Text, ".")
			s.references = append(s.references, reference{Node: from, target: target, doubtful: true})
		}
	}
}

// referenceTarget returns the step in "STEP.result", which a path may follow.
func referenceTarget(from string) (string, bool) {
	target, path, ok := strings.Cut(from, ".result")
	return target, ok && (path == "" || path[0] == '.' || path[0] == '[')
}

// isComputed reports whether n's value is known only when the step runs.
func (f *File) isComputed(n *jsonc.Node) bool {
	from := n.Get("from").Str()
	_, isResult := referenceTarget(from)
	_, isCell := f.column(n)
	return isResult || isCell || strings.HasPrefix(from, "context.")
}

// raw returns a value as strict JSON.
func (f *File) raw(n *jsonc.Node) jsontext.Value { return f.strict[n.Start:n.End] }

// checkedSteps leaves out the steps over the limit, for which the runbook is refused anyway.
func (f *File) checkedSteps() []*step { return f.steps[:min(len(f.steps), mcpclient.MaxSteps)] }

// stepNamed returns the first step of this name, or nil.
func (f *File) stepNamed(name string) *step {
	if i := slices.IndexFunc(f.checkedSteps(), func(s *step) bool { return s.name() == name }); i >= 0 {
		return f.steps[i]
	}
	return nil
}

// stepWithID is stepNamed for the service, which knows no step by its number.
func (f *File) stepWithID(id string) *step {
	if s := f.stepNamed(id); s != nil && s.id.Str() != "" {
		return s
	}
	return nil
}

// stepAt returns the step that holds offset, or nil.
func (f *File) stepAt(offset int) *step {
	for _, s := range slices.Backward(f.steps) {
		if s.Touches(offset) {
			return s
		}
	}
	return nil
}

// idsBefore returns the ids to which s may refer.
func (f *File) idsBefore(s *step) (ids []string) {
	for _, earlier := range f.steps[:min(s.index, mcpclient.MaxSteps)] {
		if id := earlier.id.Str(); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// Digest binds a command to the text, and the service, that it was offered for.
func (f *File) Digest(origin string) string {
	sum := sha256.Sum256([]byte(origin + "\n" + f.text))
	return hex.EncodeToString(sum[:16])
}

// Actions returns the names of the actions that the steps run.
func (f *File) Actions() (names []string) {
	for _, s := range f.checkedSteps() {
		if name := s.action.Str(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// ActionAt returns the action of the step at a position, or "".
func (f *File) ActionAt(at protocol.Position) string {
	if s := f.stepAt(f.mapper.Offset(at)); s != nil {
		return s.action.Str()
	}
	return ""
}

// values yields n, which may be nil, and every value inside it, in the order of the text.
func values(n *jsonc.Node) iter.Seq[*jsonc.Node] {
	return func(yield func(*jsonc.Node) bool) { walk(n, yield) }
}

func walk(n *jsonc.Node, yield func(*jsonc.Node) bool) bool {
	return n == nil || yield(n) &&
		!slices.ContainsFunc(n.Members, func(m jsonc.Member) bool { return !walk(m.Value, yield) }) &&
		!slices.ContainsFunc(n.Items, func(item *jsonc.Node) bool { return !walk(item, yield) })
}

func quote(text string) string { return string(rawjson.Quote(text)) }

// show returns text from the file or the service, fit to go in a message.
func show(text string) string { return mcpclient.Line(text, 80) }
