package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/server/position"
)

// An explorer is an editor with no plugin that has the tree file open.
type explorer struct {
	*process
	tree, text string
}

func (s *service) explorer() *explorer {
	p := s.spawn(s.command()).initialize(nil)
	prepare := exec.Command(*program, "explorer")
	prepare.Env = p.command.Env
	path := strings.TrimSpace(string(must(prepare.Output())))
	e := &explorer{process: p, tree: string(uri.File(path)), text: string(must(os.ReadFile(path)))}
	p.onEdit = e.apply
	p.open(e.tree, e.text)
	return e
}

func (e *explorer) apply(edit gjson.Result) {
	var edits []protocol.TextEdit
	check(protocol.Unmarshal([]byte(edit.Get("changes").Map()[e.tree].Raw), &edits))
	for _, edit := range slices.Backward(edits) {
		e.text = position.Replace(e.text, edit.Range, edit.NewText)
	}
	e.change(e.tree, object{"text": e.text})
}

// see waits for a row, and returns its place.
func (e *explorer) see(label string) object {
	for !strings.Contains(e.text, label) {
		e.receive()
	}
	return object{"line": strings.Count(e.text[:strings.Index(e.text, label)], "\n"), "character": 0}
}

// act runs the code action whose title starts so.
func (p *process) act(uri string, at object, title string) {
	actions := p.call("textDocument/codeAction", object{"textDocument": object{"uri": uri}, "range": object{"start": at, "end": at}})
	command := actions.Get(`result.#(title%"` + title + `*")`)
	expect(command.Exists(), "no action %q: %s", title, actions.Raw)
	p.call("workspace/executeCommand", object{"command": command.Get("command").Str, "arguments": command.Get("arguments").Value()})
}

// goTo opens the file behind a row.
func (e *explorer) goTo(label string) (file, text string) {
	file = e.call("textDocument/definition", object{"textDocument": object{"uri": e.tree}, "position": e.see(label)}).Get("result.0.uri").Str
	return file, readFile(file)
}

// pushOneChange edits the file of the data, and times its push.
func (e *explorer) pushOneChange() cost {
	file, text := e.goTo("Data")
	e.open(file, text)
	e.change(file, object{"text": withOneChange(text)})
	return timed(func() { e.act(file, object{"line": 0, "character": 0}, "Push") })
}

func readFile(file string) string { return string(must(os.ReadFile(must(uri.Parse(file)).FsPath()))) }
