package server_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/editortest"
)

const taskNode = "project/4107/scheduler/" + emulator.TaskID

func TestEveryPublishedCommandExists(t *testing.T) {
	e, _ := start(t, emulator.Options{})
	listed := e.Call("agentstack/commands/list", nil)
	for name := range strings.FieldsSeq(`signIn signOut setApiKey createProjectAndGetKey showApiKeyAndProjectInfo
		selectProject switchProject unselectProject copyProjectId renameProject refreshEcosystem loadMore find
		showProjectDataInEditor editProjectDataInEditor openProjectSettingsInEditor saveProjectDataFromEditor
		saveProjectSettingsFromEditor showChanges undoSave showUserInEditor copyUserId
		listAssets listCurrencies listActiveBuffs listRules listTransactions showWalletBalance
		listSchedulerTasks createSchedulerTask executeSchedulerTask cancelSchedulerTask createAsset applyBuff toggleRule
		grantBuff extendBuff revertBuff addUser setUserRole removeUser refundPayment resumeSchedulerTask
		createRule testRule deleteRule deleteAsset showSandboxChanges promoteSandbox
		runAction runRunbook openDocumentation openLink copyDiagnosticsBundle`) {
		command := listed.Get(`commands.#(id=="agentstack-mcp.` + name + `")`)
		if !command.Exists() || !strings.Contains(e.Initialized.Get("capabilities.executeCommandProvider").Raw, "."+name+`"`) {
			t.Errorf("%s is not offered", name)
		}
	}
}

func TestRunningATaskAsksAndReadsItAgain(t *testing.T) {
	e, service := start(t, emulator.Options{})
	task := e.Children("project/4107/scheduler").Find(taskNode)
	wantEqual(t, "a click", e.Click(task.Open).URI, "agentstack:/"+taskNode+".json")

	run := task.Actions[slices.IndexFunc(task.Actions, func(c editortest.Command) bool { return c.Title == "Run Task Now" })]
	e.Answer(editortest.Confirm())
	wantText(t, e.Click(&run).Message, `Started the task "Nightly report" in Harbor (4107).`, "active")
	wantEqual(t, "question", e.Questions(), []string{`Run the task "Nightly report" in Harbor (4107)?`})
	var actions []string
	for _, r := range service.Requests() {
		actions = append(actions, r.Actions()...)
	}
	if at := slices.Index(actions, "scheduler.execute_task"); !slices.Contains(actions[at+1:], "scheduler.get_task") {
		t.Errorf("the task was not read again: %q", actions)
	}
}

func TestChangeWhileAskingStopsTheWrite(t *testing.T) {
	other, otherURL := emulatortest.Start(t, emulator.Options{})
	for name, change := range map[string]func(e *editortest.Editor, url string){
		"origin": func(e *editortest.Editor, _ string) { e.Configure(signedIn(otherURL)) },
		"credential": func(e *editortest.Editor, url string) {
			e.Configure(settings{"baseUrl": url, "apiKey": emulator.ProjectKey, "projectId": 4107})
		},
		"project": func(e *editortest.Editor, _ string) { e.Run("selectProject", args{"projectId": 4108}) },
		"readOnly": func(e *editortest.Editor, url string) {
			e.Configure(settings{"baseUrl": url, "apiKey": emulator.Key, "projectId": 4107, "readOnly": true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			service, url := emulatortest.Start(t, emulator.Options{})
			asked, changed := make(chan struct{}), make(chan struct{})
			e := editortest.Start(t, newMachine(t).daemon, signedIn(url), editortest.Handle("window/showMessageRequest", func(context.Context, gjson.Result) (any, error) {
				close(asked)
				<-changed
				return args{"title": "Run"}, nil
			}))
			running := e.Begin("executeSchedulerTask", args{"taskId": emulator.TaskID})
			<-asked
			change(e, url)
			close(changed)
			if _, err := running.Wait(); err == nil || !strings.Contains(err.Message, "nothing was sent") {
				t.Errorf("got %v", err)
			}
			wantEqual(t, "writes", service.WriteCount()+other.WriteCount(), 0)
		})
	}
}

func TestCancelledWriteSaysThatItsOutcomeIsUnknown(t *testing.T) {
	e, service := start(t, emulator.Options{})
	isWrite := emulator.Calls("scheduler.execute_task")
	service.QueueFault(emulator.Fault{Kind: emulator.FaultStall}, 1, isWrite)
	running := e.Begin("executeSchedulerTask", args{"taskId": emulator.TaskID, "confirm": true})
	e.Await("the write to leave", func() bool { return slices.ContainsFunc(service.Requests(), isWrite) })
	running.Cancel()
	_, err := running.Wait()
	wantFailure(t, err, "outcomeUnknown")
}

func TestNothingGuessesAProject(t *testing.T) {
	e, service := start(t, emulator.Options{}, settings{"projectId": ""})
	e.Answer(editortest.Dismiss(), editortest.Pick("Lantern"))
	wantEqual(t, "backed out", e.Run("createAsset", args{"name": "Rope", "type": "item"}).BackedOut, true)
	wantText(t, e.Run("createAsset", args{"name": "Rope", "type": "item"}).Message, "Lantern (4108)")
	wantEqual(t, "selected", e.Status().Project.ID, "4108")

	wantFailure(t, e.RunErr("executeSchedulerTask", args{"node": taskNode, "projectId": 4108, "confirm": true}), "invalid", "4107", "4108")
	wantFailure(t, e.RunErr("executeSchedulerTask", args{"node": taskNode, "taskId": "other", "confirm": true}), "invalid", "other")
	wantFailure(t, e.RunErr("renameProject", args{"project_id": 4107, "name": "x"}), "invalid", "project_id")
	for _, node := range []string{"project/41o7", "4107", "Project/4107", "/project/4107", "projects/x"} {
		wantFailure(t, e.RunErr("renameProject", args{"node": node, "name": "x"}), "invalid", node)
	}
	wantEqual(t, "writes", service.WriteCount(), 1)

	sole, _ := start(t, emulator.Options{}, settings{"projectId": "", "apiKey": emulator.ProjectKey})
	wantText(t, sole.Run("showWalletBalance", nil).Message, "Harbor (4107)", "354.97 USD")
}

func TestVendorsPositionalArguments(t *testing.T) {
	e, service := start(t, emulator.Options{}, settings{"projectId": 4108})
	e.Answer(editortest.Confirm())
	e.Call("workspace/executeCommand", args{"command": "agentstack-mcp.executeSchedulerTask", "arguments": []any{4107, emulator.TaskID}})
	wantEqual(t, "writes", service.Writes(), map[string]int{"scheduler.execute_task": 1})
}

func TestOneUserAmongEightThousand(t *testing.T) {
	e, service := start(t, emulator.Options{Users: 8000, PageCap: 100})
	wantEqual(t, "found", e.Run("find", args{"section": "users", "query": "PLAYER16990@example.com"}).URI, "agentstack:/project/4107/users/16990.json")
	if n := service.RequestCount(); n > 4 {
		t.Errorf("took %d requests", n)
	}
	wantFailure(t, e.RunErr("find", args{"node": "project/4107/users", "query": "nobody"}), "notFound", "8,000 users")

	e.Answer(editortest.Type("player1699"), editortest.Pick("player16995"))
	e.Run("copyUserId", nil)
	wantEqual(t, "clipboard", e.Clipboard(), "16995")
}

func TestFindMatchesANumberAsItIsSpelled(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.SetRow(emulator.Harbor, emulator.Tasks, `{"id":"odd","name":"Odd","rate":77.10,"ledger":9007199254740993}`)
	for _, query := range []string{"77.10", "9007199254740993"} {
		wantEqual(t, query, e.Run("find", args{"section": "scheduler", "query": query}).URI, harborURI("scheduler/odd"))
	}
}

func TestFindCanBeCancelled(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultStall}, 1, nil)
	finding := e.Begin("find", args{"section": "users", "query": "x"})
	e.CancelProgress("Searching users")
	if result, err := finding.Wait(); err != nil || result.Raw != "null" {
		t.Errorf("got %s, %v", result.Raw, err)
	}
}

func TestListCommandReportsARefusal(t *testing.T) {
	e, _ := start(t, emulator.Options{}, settings{"apiKey": emulator.NoSchedulerKey})
	err := e.RunErr("listSchedulerTasks", nil)
	wantFailure(t, err, "forbidden", "Insufficient permissions for scheduler in this project.")
	if err.Data.TraceID == "" {
		t.Error("no trace id")
	}
	wantEqual(t, "assets", e.Run("listCurrencies", nil).URI, "agentstack:/project/4107/currencies.json")
}

func TestOnlyWebLinksOpen(t *testing.T) {
	e, _ := start(t, emulator.Options{})
	for _, url := range []string{"command:workbench.action.quit", "file:///etc/passwd", "javascript:alert(1)", "--help", "https:"} {
		wantFailure(t, e.RunErr("openLink", args{"url": url}), "invalid")
	}
	e.Run("openLink", args{"url": "https://example.com/A%2Fb?x=1&y=2"})
	wantEqual(t, "opened", e.Shown(), []string{"https://example.com/A%2Fb?x=1&y=2"})
}

const editorRequests = "window/showMessageRequest window/showDocument window/workDoneProgress/create agentstack/prompt/input agentstack/prompt/pick agentstack/clipboard/write"

func TestEditorThatFailsEveryRequest(t *testing.T) {
	var options []editortest.Option
	for method := range strings.FieldsSeq(editorRequests) {
		options = append(options, editortest.Handle(method, editortest.Fail))
	}
	e, service := start(t, emulator.Options{}, options...)
	wantFailure(t, e.RunErr("executeSchedulerTask", args{"taskId": emulator.TaskID}), "confirmationRequired", "confirm: true")
	wantFailure(t, e.RunErr("createAsset", nil), "invalid", "name")
	wantText(t, e.Run("copyProjectId", nil).Message, "4107")
	wantEqual(t, "find", e.Run("find", args{"section": "users", "query": "9013"}).URI, "agentstack:/project/4107/users/9013.json")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestNoCommandWritesWithoutArgumentsOrAnswers(t *testing.T) {
	for name, handler := range map[string]editortest.Handler{
		"fails":    editortest.Fail,
		"declines": func(context.Context, gjson.Result) (any, error) { return nil, nil },
	} {
		t.Run(name, func(t *testing.T) {
			e, service := start(t, emulator.Options{})
			for method := range strings.FieldsSeq(editorRequests) {
				e.Handle(method, handler)
			}
			for _, command := range commands.All() {
				// These change what the others would run against, or open a browser.
				if command.Group == "Account" || command.Group == "Help" || command.Name == "unselectProject" {
					continue
				}
				if _, failure := e.Begin(command.Name, nil).Wait(); failure != nil && failure.Code != -32803 {
					t.Errorf("%s: %v", command.Name, failure)
				}
			}
			wantEqual(t, "writes", service.WriteCount(), 0)
		})
	}
}

func TestALargeIDKeepsEveryDigitAsANumberOrAString(t *testing.T) {
	const id = "9007199254740993"
	for _, given := range []any{id, jsontext.Value(id)} {
		e, service := start(t, emulator.Options{})
		e.Run("copyUserId", args{"userId": given})
		wantEqual(t, "clipboard", e.Clipboard(), id)
		wantEqual(t, "the document", e.Run("showUserInEditor", args{"userId": given}).URI, harborURI("users/"+id))
		_, _ = e.Begin("applyBuff", args{"buffId": emulator.PendingBuffID, "userId": given}).Wait() // there is no such user
		sent := service.Requests()
		wantText(t, sent[slices.IndexFunc(sent, emulator.Calls("buffs.apply_buff"))].Steps[0].Params, `"entity_id":`+id)
	}
}

func TestNameCannotMakeALinkInAQuestion(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.SetProjectName(emulator.Harbor, "[ok](command:evil) <a href=x>")
	e.Answer(editortest.Dismiss())
	e.Run("executeSchedulerTask", args{"taskId": emulator.TaskID})
	if question := e.Questions()[0]; strings.Contains(question, "](") || strings.Contains(question, "<a") {
		t.Errorf("the question is %q", question)
	}
}
