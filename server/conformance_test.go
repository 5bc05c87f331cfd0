package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/editortest"
)

// These tests follow from the declarations, so a new kind is covered with no edit here.

func TestEveryKindHasItsBranchAndItsDocuments(t *testing.T) {
	editor, _ := start(t, emulator.Options{})
	branches := editor.Children("project/4107")
	for _, kind := range resource.Kinds() {
		ref := kind.Of(emulator.Harbor)
		if ref.HasDocument() {
			wantEqual(t, ref.Name()+" is read-only", editor.ReadDocument(ref.URI()).ReadOnly, !kind.IsData)
		}
		if !slices.Contains(branches.IDs(), ref.NodeID()) {
			continue
		}
		for _, node := range editor.Children(ref.NodeID()) {
			if node.Kind == "error" {
				t.Errorf("%s: %s", node.ID, node.Label)
			}
		}
		if kind.RowDocuments {
			row := editor.Children(ref.NodeID())[0]
			wantEqual(t, row.ID+" is read-only", editor.ReadDocument(editor.Click(row.Open).URI).ReadOnly, kind.Update == "")
		}
	}
}

// anEdit returns a document of the kind, and its text with one value changed.
func anEdit(t *testing.T, editor *editortest.Editor, kind *resource.Kind) (editortest.Document, string) {
	uri := kind.Of(emulator.Harbor).URI()
	if !kind.IsData {
		uri = editor.Click(editor.Children(kind.Of(emulator.Harbor).NodeID())[0].Open).URI
	}
	document := editor.ReadDocument(uri)
	return document, renamed(document.Text)
}

func renamed(text string) string {
	if name := gjson.Get(text, "name"); name.Exists() {
		return text[:name.Index] + `"Renamed"` + text[name.Index+len(name.Raw):]
	}
	return strings.Replace(text, "{", `{"name": "Renamed",`, 1)
}

func editableKinds() []*resource.Kind {
	return slices.DeleteFunc(slices.Clone(resource.Kinds()), func(k *resource.Kind) bool { return k.SavingAction() == "" })
}

func TestEveryEditableKindIsSavedAnnouncedAndUndone(t *testing.T) {
	for _, kind := range editableKinds() {
		for _, form := range []emulator.Options{{}, {Classic: true, UpdateReplacesData: true}, {UpdateClearsUnsent: true}, {RuleLag: 2}, {RESTRules: true}, {FlatTaskUpdate: true}} {
			editor, _ := start(t, form)
			document, text := anEdit(t, editor, kind)
			editor.WriteDocument(document, text)
			own := func(text string) tree {
				if kind.IsData {
					return decodeTree(text)
				}
				return decodeTree(string(kind.OwnFields([]byte(text))))
			}
			wantEqual(t, kind.Name, own(editor.ReadDocument(document.URI).Text), own(text))
			if !kind.IsData {
				wantEqual(t, "the row", editor.Children(kind.Of(emulator.Harbor).NodeID())[0].Label, "Renamed")
			}

			entry := editor.Children(historyNode)[0]
			wantText(t, entry.Description, "name")
			editor.Run("undoSave", args{"node": entry.ID, "confirm": true})
			wantEqual(t, kind.Name, own(editor.ReadDocument(document.URI).Text), own(document.Text))
			if !slices.ContainsFunc(editor.Received("agentstack/document/didChange"), func(p gjson.Result) bool { return p.Get("uri").Str == document.URI }) {
				t.Errorf("the undo of %s was not announced", document.URI)
			}
		}
	}
}

func TestEveryEditableKindIsGuarded(t *testing.T) {
	for _, kind := range editableKinds() {
		for refusal, guard := range map[string]settings{"readOnly": {"readOnly": true}, "confirmationRequired": {"protectedProjects": []int{4107}}} {
			editor, service := start(t, emulator.Options{}, guard, editortest.NoDialogs())
			wantFailure(t, editor.WriteDocumentErr(anEdit(t, editor, kind)), refusal)
			wantEqual(t, "writes", service.WriteCount(), 0)
		}
	}
}

func TestAllowingOneKindAllowsNoOther(t *testing.T) {
	for _, allowed := range editableKinds() {
		service, url := emulatortest.Start(t, emulator.Options{})
		editor := editortest.Start(t, newMachine(t).daemon, signedIn(url))
		transport := &mcp.CommandTransport{Command: shell(t, url)("mcp", "--allow", allowed.SavingAction())}
		agent, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		call := func(tool string, arguments args) (string, bool) {
			result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "agentstack_" + tool, Arguments: arguments})
			if err != nil {
				t.Fatal(err)
			}
			return result.Content[0].(*mcp.TextContent).Text, result.IsError
		}
		for _, kind := range editableKinds() {
			document, _ := anEdit(t, editor, kind)
			answer, _ := call("read_document", args{"uri": document.URI})
			header, text, _ := strings.Cut(answer, "\n\n")
			service.ResetLog()
			answer, refused := call("save_document", args{"uri": document.URI, "version": versionIn(header), "text": renamed(text)})
			if mayWrite := kind.SavingAction() == allowed.SavingAction(); refused == mayWrite || mayWrite != (service.WriteCount() > 0) {
				t.Errorf("with --allow %s, saving %s gives: %s", allowed.SavingAction(), kind.Name, answer)
			}
		}
		_ = agent.Close()
	}
}
