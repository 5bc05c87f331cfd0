// Package wire declares the daemon's own methods and their types. The protocol
// reference and the TypeScript types are generated from it, so the doc tags are
// written for plugin authors.
package wire

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/treeview"
)

// ProtocolVersion changes only when a plugin written for the last one would break.
const ProtocolVersion = 1

// SettingsSection holds the settings in workspace/didChangeConfiguration.
const SettingsSection = "agentstack-mcp"

// CodeRequestFailed is the JSON-RPC code of every failure that has [ErrorData].
const CodeRequestFailed = -32803

// Node and Command are the tree's.
type (
	Node    = treeview.Node
	Command = treeview.Command
)

// An ID goes out as a string, and comes in as a string or a number.
type ID string

// UnmarshalJSON keeps a number's digits.
func (id *ID) UnmarshalJSON(raw []byte) error {
	if jsontext.Value(raw).Kind() == '0' {
		*id = ID(raw)
		return nil
	}
	return json.Unmarshal(raw, (*string)(id))
}

// Project reads the id as a project's. The empty id is no project.
func (id ID) Project() (mcpclient.ProjectID, error) {
	if strings.TrimSpace(string(id)) == "" {
		return 0, nil
	}
	return mcpclient.ParseProjectID(string(id))
}

// InitializationOptions are those of LSP's initialize.
type InitializationOptions struct {
	Settings jsontext.Value `json:"settings,omitzero" doc:"The settings that the user has set."`
	Client   ClientFeatures `json:"client,omitzero"`
}

// ClientFeatures say which of the daemon's own requests a plugin answers.
type ClientFeatures struct {
	Prompts          bool `json:"prompts,omitzero" doc:"Answers agentstack/prompt/*, and shows the results and errors of commands."`
	MaskedInput      bool `json:"maskedInput,omitzero" doc:"Hides what is typed when a prompt is secret."`
	Documents        bool `json:"documents,omitzero" doc:"Opens agentstack: URIs. Without it, documents are mirrored as files."`
	Buffers          bool `json:"buffers,omitzero" doc:"Sends agentstack/document/didLoad and keeps each buffer's state, and leaves bases and conflicts to the daemon."`
	Clipboard        bool `json:"clipboard,omitzero" doc:"Answers agentstack/clipboard/write."`
	SecretStorage    bool `json:"secretStorage,omitzero" doc:"Answers agentstack/secretStorage/*."`
	ProgressMessages bool `json:"progressMessages,omitzero" doc:"Shows the message of a progress as plainly as any other, so a sign-in code is not also sent as one that would stay."`
}

// ChildrenParams name a parent.
type ChildrenParams struct {
	ID ID `json:"id,omitzero" doc:"None is the root."`
}

// ChildrenResult lists a parent's children.
type ChildrenResult struct {
	Nodes []Node `json:"nodes"`
}

// TreeChange names the parents whose children changed.
type TreeChange struct {
	IDs []string `json:"ids" doc:"The empty string is the root."`
}

// State is the daemon's standing with the service.
type State string

// The states.
const (
	SignedOut        State = "signedOut"
	SigningIn        State = "signingIn"
	Ready            State = "ready"
	Offline          State = "offline"
	Unauthorized     State = "unauthorized"
	StoreUnavailable State = "storeUnavailable"
)

// Status is what a status line shows. It is always sent whole.
type Status struct {
	State    State          `json:"state"`
	Busy     bool           `json:"busy" doc:"A request to the service is under way."`
	Text     string         `json:"text" doc:"One line of plain text."`
	Account  string         `json:"account,omitzero"`
	Project  *StatusProject `json:"project,omitzero"`
	Demo     bool           `json:"demo"`
	ReadOnly bool           `json:"readOnly"`
	Command  *Command       `json:"command,omitzero" doc:"What a click does: the remedy, if something is wrong."`
}

// StatusProject is the selected project.
type StatusProject struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// CommandList lists every command.
type CommandList struct {
	Commands []CommandInfo `json:"commands"`
}

// Subject is what a plugin must fill in from the active buffer.
type Subject string

// The subjects.
const (
	SubjectDocument Subject = "document" // uri and text
	SubjectRunbook  Subject = "runbook"  // uri
)

// CommandInfo describes a command.
type CommandInfo struct {
	ID          string      `json:"id"`
	Title       string      `json:"title"`
	Description string      `json:"description"`
	Params      []ParamInfo `json:"params" doc:"Besides node, activeUri, projectId and confirm, which every command takes."`
	Writes      bool        `json:"writes" doc:"It may change something on the service."`
	Icon        string      `json:"icon,omitzero" doc:"The id of a VS Code codicon."`
	Hidden      bool        `json:"hidden,omitzero" doc:"Not for a palette."`
	Inline      bool        `json:"inline,omitzero" doc:"Shown as an icon on the rows that have it."`
	Subject     Subject     `json:"subject,omitzero" doc:"document: fill in the active buffer, as for a write. runbook: fill uri."`
}

// ParamInfo describes an argument of a command.
type ParamInfo struct {
	Name        string `json:"name"`
	Type        string `json:"type" doc:"string, id, boolean or json (JSON as text)."`
	Description string `json:"description"`
}

// CommandResult is the result of workspace/executeCommand, unless the user backed out.
type CommandResult struct {
	Message string `json:"message,omitzero" doc:"Plain text to show."`
	URI     string `json:"uri,omitzero" doc:"A document, which the daemon has asked the editor to show."`
	Version string `json:"version,omitzero" doc:"After a save, the version of the text that was sent."`
	Reveal  string `json:"reveal,omitzero" doc:"The id of a node to select in the tree. It starts with the id of each ancestor, and a slash."`
}

// CompleteParams name an argument whose value is being typed.
type CompleteParams struct {
	Command  string `json:"command"`
	Argument string `json:"argument"`
	Typed    string `json:"typed"`
}

// InputParams ask for a line of text.
type InputParams struct {
	Title   string `json:"title"`
	Prompt  string `json:"prompt"`
	Value   string `json:"value,omitzero" doc:"What the field holds at first."`
	Secret  bool   `json:"secret,omitzero"`
	Problem string `json:"problem,omitzero" doc:"Why the last answer was refused."`
}

// InputResult is what was typed.
type InputResult struct {
	Value string `json:"value"`
}

// PickParams ask for one of several items.
type PickParams struct {
	Title string     `json:"title"`
	Items []PickItem `json:"items"`
}

// A PickItem is one choice.
type PickItem struct {
	ID          string `json:"id"`
	Label       string `json:"label"`
	Description string `json:"description,omitzero"`
}

// PickResult is what was chosen.
type PickResult struct {
	ID ID `json:"id"`
}

// ClipboardParams hold text to copy.
type ClipboardParams struct {
	Text string `json:"text"`
}

// ErrorData is the data of error -32803.
type ErrorData struct {
	Kind    mcpclient.Kind `json:"kind"`
	TraceID string         `json:"traceId,omitzero"`
	Command *Command       `json:"command,omitzero" doc:"The remedy to offer."`
	Paths   []string       `json:"paths,omitzero" doc:"Of a failed save: the paths in conflict."`
	Applied []string       `json:"applied,omitzero" doc:"Of a failed save: the paths that landed."`
	Version string         `json:"version,omitzero" doc:"Of a failed save: the version of a base that includes what landed."`
	Choice  Choice         `json:"choice,omitzero" doc:"With buffers: what the user chose in place of saving. Do it, leave the buffer unsaved, and show no error."`
}

// A Choice is an answer to a save's question that the editor carries out.
type Choice string

// The choices.
const (
	ChoiceCompare Choice = "compare" // the buffer with a fresh read
	ChoiceReload  Choice = "reload"
	ChoiceCancel  Choice = "cancel"
)

// A DetailedError adds to the [ErrorData] that describes it.
type DetailedError interface {
	error
	Detail(data *ErrorData)
}

// SecretParams set or delete a credential.
type SecretParams struct {
	Value     string `json:"value,omitzero"`
	ProjectID ID     `json:"projectId,omitzero" doc:"Makes it that project's key."`
}

// SecretStored says where a credential went.
type SecretStored struct {
	Store string `json:"store"`
}

// SecretStatus describes the credential in use, and never holds it.
type SecretStatus struct {
	Source    string `json:"source" doc:"setting, environment, store or none."`
	Store     string `json:"store"`
	Preview   string `json:"preview,omitzero"`
	ExpiresAt string `json:"expiresAt,omitzero" doc:"RFC 3339."`
}

// SecretStorageParams name an entry of the editor's secret storage.
type SecretStorageParams struct {
	Key   string `json:"key"`
	Value string `json:"value,omitzero"`
}

// ChatParams hold a request in plain words.
type ChatParams struct {
	Prompt  string `json:"prompt"`
	Command string `json:"command,omitzero" doc:"A slash command, without the slash."`
}

// ChatResult is the answer, if the daemon has one.
type ChatResult struct {
	Handled  bool     `json:"handled"`
	Markdown string   `json:"markdown,omitzero"`
	Command  *Command `json:"command,omitzero" doc:"A command to offer as a button."`
}

// ToolList lists the tools for a language model.
type ToolList struct {
	Tools []ToolInfo `json:"tools"`
}

// ToolInfo describes a tool.
type ToolInfo struct {
	Name        string         `json:"name"`
	Title       string         `json:"title"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
	ReadOnly    bool           `json:"readOnly"`
}

// ToolParams call a tool.
type ToolParams struct {
	Name  string `json:"name"`
	Input string `json:"input" doc:"A JSON object, as text."`
}

// ToolResult is what the model gets back.
type ToolResult struct {
	Text    string `json:"text"`
	IsError bool   `json:"isError"`
}
