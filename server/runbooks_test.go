package server_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

const (
	runbookURI = "file:///notes/daily.agentstack.json"
	// The emoji and the CRLF shift every position after them.
	readThenWrite = "// 🚀\r\n" + `{"steps": [
		{"id": "🚀", "action": "projects.get_project"},
		{"id": "note", "action": "projects.patch_data", "params": {"path": "note", "value": {"from": "🚀.result.name"}, "write_mode": "replace"}},
	], "context": {"project_id": 4107}}`
)

// sentWith returns the requests that ran an action.
func sentWith(service *emulator.Server, action string) []emulator.Request {
	return slices.DeleteFunc(service.Requests(), func(r emulator.Request) bool { return !slices.Contains(r.Actions(), action) })
}

func TestARunbookAsksThenRunsWhatItsBufferHolds(t *testing.T) {
	e, service := start(t, emulator.Options{})
	e.OpenBuffer(runbookURI, readThenWrite)
	e.Replace(runbookURI, `"path": "note"`, `"path": "typed"`)
	runAll := e.CodeAction(runbookURI, "steps", "Run all in Harbor (4107), writing with projects.patch_data")

	e.Answer(editortest.Dismiss())
	wantEqual(t, "backed out", e.Click(runAll).BackedOut, true)
	wantEqual(t, "writes", service.WriteCount(), 0)

	e.Answer(editortest.Confirm())
	result := e.Click(runAll)
	wantText(t, e.Questions()[1], "daily.agentstack.json", "Harbor (4107)", "projects.patch_data")
	wantEqual(t, "the data", service.Data(emulator.Harbor, "typed"), `"Harbor"`)
	wantText(t, result.Message, "2 steps succeeded")
	wantEqual(t, "shown", e.Shown(), []string{result.URI})
	wantEqual(t, "the result", gjson.Get(e.ReadDocument(result.URI).Text, "steps.0.result.name").Str, "Harbor")
}

func TestADoubleClickRunsOnce(t *testing.T) {
	e, service := start(t, emulator.Options{})
	e.OpenBuffer(runbookURI, readThenWrite)
	asked, answer := make(chan struct{}), make(chan struct{})
	e.Handle("window/showMessageRequest", func(_ context.Context, question gjson.Result) (any, error) {
		close(asked)
		<-answer
		return question.Get("actions.0").Value(), nil
	})
	first := e.Begin("runRunbook", args{"uri": runbookURI})
	<-asked
	wantText(t, e.Run("runRunbook", args{"uri": runbookURI}).Message, "already running")
	close(answer)
	if _, err := first.Wait(); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "writes", service.WriteCount(), 1)
}

func TestALensRunsItsStepInTheProjectThatItNames(t *testing.T) {
	e, service := start(t, emulator.Options{})
	e.OpenBuffer(runbookURI, `{"steps": [{"action": "scheduler.execute_task"}, {"action": "logic.list"}]}`)
	var lens gjson.Result
	e.Await("the lens to name the project", func() bool {
		lens = e.Call("textDocument/codeLens", args{"textDocument": args{"uri": runbookURI}}).Get("2.command")
		return lens.Get("title").Str == `Run step "#2" in Harbor (4107)`
	})
	e.Run("selectProject", args{"projectId": "4108"})
	wantText(t, e.Run("runRunbook", lens.Get("arguments.0").Value().(args)).Message, "Harbor (4107)", "1 step succeeded")
	wantEqual(t, "tasks run", len(sentWith(service, "scheduler.execute_task")), 0)
}

func TestWithNoDialogsATitleConfirmsOnlyTheTextItWasOfferedFor(t *testing.T) {
	e, service := start(t, emulator.Options{}, editortest.NoDialogs())
	e.OpenBuffer(runbookURI, readThenWrite)
	wantFailure(t, e.RunErr("runRunbook", args{"uri": runbookURI}), "confirmationRequired")
	stale := e.CodeAction(runbookURI, `"note"`, "Run step")
	e.Replace(runbookURI, `"path": "note"`, `"path": "config"`)
	wantFailure(t, e.ClickErr(stale), "conflict", "changed since")
	wantEqual(t, "writes", service.WriteCount(), 0)

	e.Replace(runbookURI, `"path": "config"`, `"path": "other"`)
	e.Click(e.CodeAction(runbookURI, `"note"`, `Run step "note" and the 1 read it needs`))
	wantEqual(t, "the data", service.Data(emulator.Harbor, "other"), `"Harbor"`)
}

func TestAFailedStepIsMarkedUntilItIsEdited(t *testing.T) {
	for _, form := range []emulator.Options{{}, {Classic: true, OmitHalted: true}} {
		e, _ := start(t, form)
		e.OpenBuffer(runbookURI, `{"context": {"project_id": 4107}, "steps": [{"action": "projects.get_stats"},
			{"id": "one", "action": "assets.get", "params": {"asset_id": "missing"}}, {"action": "logic.list"}]}`)
		wantFailure(t, e.RunErr("runRunbook", args{"uri": runbookURI}), "notFound", "1 step succeeded, 1 failed, 1 did not run")
		wantEqual(t, "statuses", gjson.Get(e.ReadDocument(e.Shown()[0]).Text, "steps.#.status").Raw, `["success","error","skipped"]`)
		wantEqual(t, "the mark", e.AwaitDiagnostic(runbookURI, `Step "one" failed`).Range, e.Find(runbookURI, `"assets.get"`))
		e.Replace(runbookURI, "missing", "other")
		e.Await("the mark to go", func() bool { return len(e.Diagnostics(runbookURI)) == 0 })
	}
}

func TestAQueuedRunbookIsFollowedToItsEnd(t *testing.T) {
	const done = `"steps":[{"id":"ping","status":"success","result":{"pong":7}}]`
	for _, c := range []struct{ queued, job, kind, says string }{
		{`{"job_id":"j1"}`, `{"status":"completed",` + done + `}`, "", "1 step succeeded"},
		{`{"data":{"job_id":"j1"}}`, `{"status":"ok","name":"poll","data":{"job_id":"j1","status":"completed","result":{` + done + `}}}`, "", "1 step succeeded"},
		{`{"task":{"taskId":"j1"}}`, `{"job_id":"j1","status":"failed","error":"A step failed","steps":[{"id":"ping","status":"error","error":"No echo"}]}`, "service", "No echo"},
		{`{"poll":{"params":{"job_id":"j1"}}}`, `{"job_id":"j1","status":"cancelled","error":"Lease expired"}`, "outcomeUnknown", "Lease expired"},
	} {
		t.Run(c.queued, func(t *testing.T) {
			t.Parallel()
			e, service := start(t, emulator.Options{})
			reply := func(action, body string) {
				service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: body}, 1, emulator.Calls(action))
			}
			reply("system.ping", c.queued)
			reply("discovery.job_status", `{"steps":[{"id":"s1","status":"success","result":`+c.job+`}]}`)
			e.OpenBuffer(runbookURI, `{"steps": [{"id": "ping", "action": "system.ping"}], "options": {"async": true}}`)
			if c.kind != "" {
				wantFailure(t, e.RunErr("runRunbook", args{"uri": runbookURI}), c.kind, c.says)
				return
			}
			result := e.Run("runRunbook", args{"uri": runbookURI})
			wantText(t, result.Message, c.says)
			wantEqual(t, "the result", gjson.Get(e.ReadDocument(result.URI).Text, "steps.0.result.pong").Raw, "7")
			wantEqual(t, "batches sent", len(sentWith(service, "system.ping")), 1)
		})
	}
}

func TestAQueuedWriteShowsProgressAndAsksOnce(t *testing.T) {
	t.Parallel()
	e, service := start(t, emulator.Options{})
	e.OpenBuffer(runbookURI, strings.Replace(readThenWrite, `"context"`, `"options": {"async": true}, "context"`, 1))
	e.Answer(editortest.Confirm())
	wantText(t, e.Run("runRunbook", args{"uri": runbookURI}).Message, "2 steps succeeded")
	wantText(t, fmt.Sprint(e.Received("$/progress")), "Running all of daily.agentstack.json", "working, step 1 of 2")
	wantEqual(t, "writes", service.WriteCount(), 1)
}

func TestReadsWithOtherNamesWorkInReadOnlyMode(t *testing.T) {
	e, service := start(t, emulator.Options{}, settings{"readOnly": true})
	for _, action := range []string{"logic.dry_run", "wallets.balance", "assets.export", "generation.diff", "discovery.job_status"} {
		params := map[string]string{"discovery.job_status": `{"job_id":"j"}`, "logic.dry_run": `{"logic_id":"r"}`, "generation.diff": `{"env_uuid_a":"a","env_uuid_b":"b"}`}[action]
		service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: `{"steps":[{"status":"success","result":{}}]}`}, 1, emulator.Calls(action))
		wantText(t, e.Run("runAction", args{"action": action, "params": cmp.Or(params, "{}")}).Message, "Ran "+action)
	}
}

func TestARunbookThatBreaksAGuardSendsNothing(t *testing.T) {
	e, service := start(t, emulator.Options{})
	path := filepath.Join(t.TempDir(), "a b.agentstack.json")
	if err := os.WriteFile(path, []byte(readThenWrite), 0o600); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, e.RunErr("runRunbook", args{"uri": editortest.FileURI(path), "projectId": 4108, "confirm": true}), "invalid", "Line 5", "contradicts")
	wantFailure(t, e.RunErr("runRunbook", args{"uri": path + "x"}), "invalid", "Cannot read the runbook")
	wantEqual(t, "batches", len(sentWith(service, "projects.get_project")), 0)

	e, service = start(t, emulator.Options{}, settings{"readOnly": true})
	wantFailure(t, e.RunErr("runRunbook", args{"uri": path, "confirm": true}), "readOnly")
	e.OpenBuffer(runbookURI, `{"steps": [{"action": "logic.list"}], "options": {"recipe_id": "x"}}`)
	wantFailure(t, e.RunErr("runRunbook", args{"uri": runbookURI, "confirm": true}), "readOnly")
	e.Run("runRunbook", args{"uri": path, "step": "🚀"})
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestLanguageFeaturesFollowTheCatalogAsItArrives(t *testing.T) {
	e, service := start(t, emulator.Options{})
	e.OpenBuffer(runbookURI, `{"context": {"project_id": 4107}, "steps": [/* 🚀 */ {"id": "a", "action": "assets.delet"}, {"action": "logic.list", "dependsOn": ["a"]}]}`)
	wantEqual(t, "the mark", e.AwaitDiagnostic(runbookURI, "Unknown action assets.delet. Did you mean assets.delete?").Range, e.Find(runbookURI, `"assets.delet"`))
	e.Await("a completion with its parameters", func() bool {
		item := e.Call("textDocument/completion", e.At(runbookURI, `"}, {`)).Get("items.0")
		return strings.Contains(item.Get("textEdit.newText").Str, `"asset_id"`)
	})
	e.CodeAction(runbookURI, "assets.delet", "Change to assets.delete")
	e.AwaitDiagnostic(runbookURI, `missing the required parameter "asset_id"`)
	wantText(t, e.Hover(runbookURI, "assets.delete"), "deletes or destroys", "assets_write")
	wantEqual(t, "the definition", e.Definition(runbookURI, `"a"]`), runbookURI)
	wantEqual(t, "symbols", e.Call("textDocument/documentSymbol", e.At(runbookURI, "{")).Get("#.name").Raw, `["a","#2"]`)
	wantEqual(t, "fetches of the schema", len(gets(service, "/mcp/tools/assets.delete")) <= 1, true)
}

func TestTypingGoesOnWhileTheServiceIsSilent(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.SetFaults(func(emulator.Request) *emulator.Fault { return &emulator.Fault{Kind: emulator.FaultStall} })
	e.OpenBuffer(runbookURI, `{"steps": [{"action": "assets.lsit"}]}`)
	e.AwaitDiagnostic(runbookURI, "Did you mean assets.list?")
	wantText(t, e.Call("textDocument/completion", e.At(runbookURI, "sit")).Raw, "assets.list")
}

func TestSignedOutARunbookSendsNothing(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	e := editortest.Start(t, newMachine(t).daemon, settings{"baseUrl": url})
	e.OpenBuffer(runbookURI, `{"steps": [{"action": "assets.get"}]}`)
	e.AwaitDiagnostic(runbookURI, "asset_id")
	wantText(t, e.Hover(runbookURI, "assets.get"), "Shows one asset")
	wantText(t, strings.Join(e.CodeActions(runbookURI, "assets.get"), "\n"), "Run all")
	e.Quit()
	wantEqual(t, "requests", service.RequestCount(), 0)
}
