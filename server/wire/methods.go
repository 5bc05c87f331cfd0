package wire

// The daemon's own methods.
const (
	MethodChildren      = "agentstack/tree/children"
	MethodStatus        = "agentstack/status"
	MethodListCommands  = "agentstack/commands/list"
	MethodSetSecret     = "agentstack/secrets/set"
	MethodDeleteSecret  = "agentstack/secrets/delete"
	MethodSecretStatus  = "agentstack/secrets/status"
	MethodReadDocument  = "agentstack/document/read"
	MethodWriteDocument = "agentstack/document/write"
	MethodDidLoad       = "agentstack/document/didLoad"
	MethodDidFocus      = "agentstack/document/didFocus"
	MethodRestore       = "agentstack/document/restore"
	MethodComplete      = "agentstack/commands/complete"
	MethodChat          = "agentstack/chat"
	MethodListTools     = "agentstack/tools/list"
	MethodCallTool      = "agentstack/tools/call"

	MethodTreeChanged     = "agentstack/tree/didChange"
	MethodStatusChanged   = "agentstack/didChangeStatus"
	MethodDocumentChanged = "agentstack/document/didChange"
	MethodKeep            = "agentstack/document/keep"
	MethodCloseAll        = "agentstack/document/closeAll"
	MethodInput           = "agentstack/prompt/input"
	MethodPick            = "agentstack/prompt/pick"
	MethodCopy            = "agentstack/clipboard/write"
	MethodStorageGet      = "agentstack/secretStorage/get"
	MethodStorageStore    = "agentstack/secretStorage/store"
	MethodStorageDelete   = "agentstack/secretStorage/delete"
)

// A Method describes one method for the generated reference.
type Method struct {
	Name string
	// Params and Result are values of their types. Nil is none, and a pointer may be null.
	Params, Result any
	Notification   bool
	Needs          string // the client feature without which it is not sent
	Doc            string
}

// ToDaemon lists the methods that an editor calls.
func ToDaemon() []Method {
	return []Method{
		{Name: MethodChildren, Params: ChildrenParams{}, Result: ChildrenResult{}, Doc: "The children of a node. A failure is a child of kind error."},
		{Name: MethodStatus, Result: Status{}, Doc: "The present status."},
		{Name: MethodListCommands, Result: CommandList{}, Doc: "Every command of workspace/executeCommand."},
		{Name: MethodComplete, Params: CompleteParams{}, Result: []string{}, Doc: "The values of an argument that fit what has been typed, such as the ids of rules."},
		{Name: MethodSetSecret, Params: SecretParams{}, Result: SecretStored{}, Doc: "Stores a key for the present origin."},
		{Name: MethodDeleteSecret, Params: SecretParams{}, Doc: "Deletes a stored key."},
		{Name: MethodSecretStatus, Result: SecretStatus{}, Doc: "Where the credential comes from."},
		{Name: MethodReadDocument, Params: DocumentParams{}, Result: Document{}, Doc: "Reads a document afresh."},
		{Name: MethodWriteDocument, Params: WriteParams{}, Result: WriteResult{}, Doc: "Saves what differs from the buffer's base."},
		{Name: MethodDidLoad, Params: LoadParams{}, Notification: true, Doc: "A buffer has taken the text of a read."},
		{Name: MethodDidFocus, Params: DocumentParams{}, Notification: true, Doc: "The user has turned to a buffer, or its save has ended."},
		{Name: MethodRestore, Params: BufferState{}, Notification: true, Doc: "Gives a new daemon the state of a buffer that is older than it."},
		{Name: MethodChat, Params: ChatParams{}, Result: ChatResult{}, Doc: "Answers a plain request from the service, with no model. It never writes."},
		{Name: MethodListTools, Result: ToolList{}, Doc: "The tools for the editor's language model."},
		{Name: MethodCallTool, Params: ToolParams{}, Result: ToolResult{}, Doc: "Calls a tool. The daemon asks the user before each write."},
	}
}

// ToEditor lists the methods that the daemon calls.
func ToEditor() []Method {
	return []Method{
		{Name: MethodTreeChanged, Params: TreeChange{}, Notification: true, Doc: "Ask again for the children of these parents."},
		{Name: MethodStatusChanged, Params: Status{}, Notification: true, Doc: "The status has changed."},
		{Name: MethodDocumentChanged, Params: DocumentParams{}, Notification: true, Doc: "The service holds something else now. Reload the buffer if it has no edits."},
		{Name: MethodKeep, Params: BufferState{}, Notification: true, Needs: "buffers", Doc: "Keep this state with the buffer, in place of the last."},
		{Name: MethodCloseAll, Params: CloseParams{}, Notification: true, Needs: "buffers", Doc: "The user has signed out or changed servers. Close the documents."},
		{Name: MethodInput, Params: InputParams{}, Result: (*InputResult)(nil), Needs: "prompts", Doc: "Asks for a line of text. An empty one may mean a default; null backs out. A secret also needs maskedInput."},
		{Name: MethodPick, Params: PickParams{}, Result: (*PickResult)(nil), Needs: "prompts", Doc: "Asks for a choice; null backs out."},
		{Name: MethodCopy, Params: ClipboardParams{}, Needs: "clipboard", Doc: "Copies text."},
		{Name: MethodStorageGet, Params: SecretStorageParams{}, Result: (*string)(nil), Needs: "secretStorage", Doc: "Reads from the editor's secret storage."},
		{Name: MethodStorageStore, Params: SecretStorageParams{}, Needs: "secretStorage", Doc: "Writes to the editor's secret storage."},
		{Name: MethodStorageDelete, Params: SecretStorageParams{}, Needs: "secretStorage", Doc: "Deletes from the editor's secret storage."},
	}
}
