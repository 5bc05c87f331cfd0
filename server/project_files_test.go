package server_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

// pullInEditor returns an editor whose workspace has Harbor's files, and the folder of those.
func pullInEditor(t *testing.T, options ...editortest.Option) (*editortest.Editor, *emulator.Server, string) {
	workspace := t.TempDir()
	e, service := start(t, emulator.Options{}, append(options, editortest.Workspace(workspace))...)
	e.Answer(editortest.Type("ops/harbor"))
	wantText(t, e.Run("pullProject", args{"node": "project/4107"}).Message, "13 files added")
	return e, service, filepath.Join(workspace, "ops", "harbor")
}

func addRuleFiles(t *testing.T, folder string, count int) {
	for i := range count {
		if err := os.WriteFile(filepath.Join(folder, "rules", fmt.Sprintf("new-%d.json", i)), fmt.Appendf(nil, `{"name": "New %d"}`, i), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestProjectFilesFromAnEditor(t *testing.T) {
	e, service, folder := pullInEditor(t)
	rule := editortest.FileURI(filepath.Join(folder, "rules", "restock.json"))
	e.OpenFile(rule)

	e.Replace(rule, `"priority": 20`, `"priority": 21, "": 1`)
	e.Await("the rule's fields to be offered", func() bool {
		at := e.At(rule, `": 1`)
		return strings.Contains(e.Call("textDocument/completion", at).Raw, "editor_metadata")
	})
	e.Replace(rule, `"": 1`, `"x": {"$env": 1}`)
	wantEqual(t, "the line of the fault", e.AwaitDiagnostic(rule, `Write {"$env": "NAME"}`).Range.Start.Line, 4)
	e.Replace(rule, `, "x": {"$env": 1}`, "")
	e.AwaitDiagnostic(rule, "Not applied to Harbor (4107): priority is changed")
	wantText(t, strings.Join(e.CodeActions(rule, `"priority"`), "\n"), "Revert this value: priority", "Plan this file, as last saved, for Harbor (4107)")

	e.SaveBuffer(rule)
	service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	plan := e.ReadDocument(e.Click(e.CodeAction(rule, `"priority"`, "Plan this file for Harbor (4107)")).URI)
	wantEqual(t, "the file's plan", plan.Text,
		"Plan of rules/restock.json for Harbor (4107)\n\nYour changes\n  rules/restock.json\n    ~ priority: 20 → 21\n\n0 to add, 1 to change, 0 to delete.\n")
	wantText(t, e.ReadDocument(e.Run("planProject", nil).URI).Text, "1 to change", "1 change on the service")

	service.SetRow(emulator.Harbor, emulator.Rules, strings.Replace(service.Row(emulator.Harbor, emulator.Rules, "rule_restock"), ":20", ":5", 1))
	if err := os.Remove(filepath.Join(folder, "assets", "pearl.json")); err != nil {
		t.Fatal(err)
	}
	e.Answer(editortest.Pick("Stop"))
	wantFailure(t, e.RunErr("applyProject", nil), "conflict", "base 20, mine 21, theirs 5")
	wantFailure(t, e.RunErr("applyProject", args{"confirm": true}), "conflict")
	e.Answer(editortest.Pick("Overwrite"), editortest.Pick("Delete Them"), editortest.Dismiss())
	wantEqual(t, "backed out", e.Run("applyProject", nil).BackedOut, true)
	wantEqual(t, "writes", service.WriteCount(), 0)

	e.Answer(editortest.Pick("Overwrite"), editortest.Pick("Keep Them"), editortest.Confirm())
	wantText(t, e.Run("applyProject", nil).Message, "0 added, 1 changed, 0 deleted")
	wantText(t, e.Questions()[len(e.Questions())-1], `Apply the files of "harbor" in Harbor (4107)?`, "rules/restock.json\n  ~ priority: 5 → 21")
	e.Await("the mark to go", func() bool { return len(e.Diagnostics(rule)) == 0 })
	wantEqual(t, "entries of History", len(e.Children("project/4107/history")), 1)
}

func TestAnEditorIsAskedOnlyForAFoldersFiles(t *testing.T) {
	e, _, folder := pullInEditor(t, editortest.Capabilities(`{"textDocument":{"synchronization":{"dynamicRegistration":true}}}`))
	e.Await("the registration", func() bool { return len(e.Received("client/registerCapability")) > 0 })
	wantText(t, e.Received("client/registerCapability")[0].Raw, "textDocument/didOpen", editortest.FileURI(folder), "rules/*.json")

	other := editortest.FileURI(filepath.Join(folder, "package.json"))
	e.OpenBuffer(other, `{"a": 1}`)
	wantEqual(t, "actions in another file", len(e.CodeActions(other, `"a"`)), 0)
}

func TestAnApplyIsCancelledBetweenBatches(t *testing.T) {
	e, service, folder := pullInEditor(t)
	addRuleFiles(t, folder, 120)
	sending, cancelled := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(sending)
		<-cancelled
	})
	service.BeforeStep(func(step emulator.Step) {
		if step.Action == "logic.create" {
			hold()
		}
	})
	applying := e.Begin("applyProject", args{"confirm": true})
	<-sending
	e.CancelProgress("Applying")
	e.Status() // which is answered after the cancel has been read
	close(cancelled)
	_, err := applying.Wait()
	wantText(t, fmt.Sprint(err), "Applying again does what is left")
	wantEqual(t, "writes", service.WriteCount(), 50)
	wantText(t, e.Run("applyProject", args{"confirm": true}).Message, "70 added")
}

func TestAKilledApplyMakesNoDuplicate(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	folder := t.TempDir()
	env := append(editortest.Environment(t), "AGENTSTACK_BASE_URL="+url, "AGENTSTACK_API_KEY="+emulator.Key, "AGENTSTACK_PROJECT_ID=4107")
	program := func(args ...string) *exec.Cmd {
		command := exec.Command(editortest.Binary(t), append(args, folder)...)
		command.Env = env
		return command
	}
	run := func(args ...string) {
		if output, err := program(args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	run("pull")
	addRuleFiles(t, folder, 60)

	killed, started := program("apply", "--yes"), make(chan struct{})
	service.BeforeStep(func(step emulator.Step) {
		if <-started; step.Action == "logic.create" && service.WriteCount() == 49 {
			_ = killed.Process.Kill()
		}
	})
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	if killed.Wait() == nil {
		t.Fatal("the apply was not killed")
	}
	run("apply", "--yes")
	run("plan", "--exit-code")
	var names []string
	for _, row := range service.Rows(emulator.Harbor, emulator.Rules) {
		names = append(names, gjson.Get(row, "name").Str)
	}
	wantEqual(t, "rules, and their names", []int{len(names), len(slices.Compact(slices.Sorted(slices.Values(names))))}, []int{63, 63})
}

func TestTheExplorerShowsAPlanAsText(t *testing.T) {
	e, folder := explore(t), t.TempDir()
	e.Run("pullProject", args{"folder": folder, "projectId": "4107"})
	addRuleFiles(t, folder, 1)
	e.Run("planProject", args{"folder": folder, "projectId": "4107"})
	shown := e.Shown()[0]
	wantEqual(t, "the file's type", filepath.Ext(shown), ".txt")
	e.OpenFile(shown)
	wantText(t, e.Buffer(shown), "  rules/new-0.json (new rule)\n")
}
