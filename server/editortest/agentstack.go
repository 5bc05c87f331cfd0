package editortest

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Command is something that the user can click or choose.
type Command struct {
	Command   string           `json:"command"`
	Title     string           `json:"title"`
	Arguments []jsontext.Value `json:"arguments"`
}

// A Node is a row of the tree.
type Node struct {
	ID          string    `json:"id"`
	Kind        string    `json:"kind"`
	Label       string    `json:"label"`
	Description string    `json:"description"`
	Tooltip     string    `json:"tooltip"`
	Icon        string    `json:"icon"`
	State       string    `json:"state"`
	Open        *Command  `json:"open"`
	Actions     []Command `json:"actions"`
}

// Nodes are the children of one node.
type Nodes []Node

// IDs returns the id of each node.
func (nodes Nodes) IDs() []string { return nodes.each(func(n Node) string { return n.ID }) }

// Labels returns the label of each node.
func (nodes Nodes) Labels() []string { return nodes.each(func(n Node) string { return n.Label }) }

// Kinds returns the kind of each node.
func (nodes Nodes) Kinds() []string { return nodes.each(func(n Node) string { return n.Kind }) }

func (nodes Nodes) each(field func(Node) string) []string {
	values := make([]string, len(nodes))
	for i, node := range nodes {
		values[i] = field(node)
	}
	return values
}

// Find returns the first node whose id, kind or label is name, or the zero Node.
func (nodes Nodes) Find(name string) Node {
	if i := slices.IndexFunc(nodes, func(n Node) bool { return n.ID == name || n.Kind == name || n.Label == name }); i >= 0 {
		return nodes[i]
	}
	return Node{}
}

// Status is what the status bar shows.
type Status struct {
	State   string `json:"state"`
	Busy    bool   `json:"busy"`
	Text    string `json:"text"`
	Account string `json:"account"`
	Project struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	} `json:"project"`
	Demo     bool     `json:"demo"`
	ReadOnly bool     `json:"readOnly"`
	Command  *Command `json:"command"`
}

// A Result is how a command or a save ended.
type Result struct {
	Message string `json:"message"`
	URI     string `json:"uri"`
	Version string `json:"version"`
	Reveal  string `json:"reveal"`
	// BackedOut is set if the result was null.
	BackedOut bool `json:"-"`
}

// A Document is remote JSON as it was read.
type Document struct {
	URI      string `json:"-"`
	Text     string `json:"text"`
	Version  string `json:"version"`
	ReadOnly bool   `json:"readOnly"`
	Title    string `json:"title"`
}

// Children expands a node. The root's id is "".
func (e *Editor) Children(id string) Nodes {
	e.t.Helper()
	params := Args{}
	if id != "" {
		params["id"] = id
	}
	return decode[Nodes](e, e.Call("agentstack/tree/children", params).Get("nodes"))
}

// Status asks for the status.
func (e *Editor) Status() Status {
	e.t.Helper()
	return decode[Status](e, e.Call("agentstack/status", nil))
}

// Run runs a command from the palette. The name needs no "agentstack-mcp." before it.
func (e *Editor) Run(name string, args Args) Result {
	e.t.Helper()
	return e.outcome(e.Begin(name, args))
}

// RunErr runs a command that must fail.
func (e *Editor) RunErr(name string, args Args) *Error {
	e.t.Helper()
	return e.Begin(name, args).failure()
}

// Begin starts a command without waiting for it.
func (e *Editor) Begin(name string, args Args) *Pending {
	command := Command{Command: "agentstack-mcp." + strings.TrimPrefix(name, "agentstack-mcp.")}
	if args != nil {
		command.Arguments = []jsontext.Value{e.encode(args)}
	}
	return e.execute(&command)
}

// Click runs a command that the server offered, such as a node's Open.
func (e *Editor) Click(command *Command) Result {
	e.t.Helper()
	if command == nil {
		e.t.Fatal("there is nothing to click")
	}
	return e.outcome(e.execute(command))
}

// ClickErr runs an offered command that must fail.
func (e *Editor) ClickErr(command *Command) *Error {
	e.t.Helper()
	return e.execute(command).failure()
}

func (e *Editor) execute(command *Command) *Pending {
	p := e.Send("workspace/executeCommand", Args{"command": command.Command, "arguments": command.Arguments})
	p.method = command.Command
	return p
}

func (e *Editor) outcome(p *Pending) Result {
	e.t.Helper()
	raw := p.result()
	result := decode[Result](e, raw)
	result.BackedOut = raw.Raw == "null"
	return result
}

// ReadDocument opens an agentstack: document.
func (e *Editor) ReadDocument(uri string) Document {
	e.t.Helper()
	document := decode[Document](e, e.Call("agentstack/document/read", Args{"uri": uri}))
	document.URI = uri
	return document
}

// WriteDocument saves new text over a document, and returns the document as the buffer then holds it.
func (e *Editor) WriteDocument(document Document, text string) (Document, Result) {
	e.t.Helper()
	result := e.outcome(e.save(document, text))
	document.Text, document.Version = text, result.Version
	return document, result
}

// WriteDocumentErr makes a save that must fail.
func (e *Editor) WriteDocumentErr(document Document, text string) *Error {
	e.t.Helper()
	return e.save(document, text).failure()
}

func (e *Editor) save(document Document, text string) *Pending {
	return e.Send("agentstack/document/write", Args{"uri": document.URI, "text": text, "version": document.Version})
}
