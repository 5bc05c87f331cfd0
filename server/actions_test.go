package server_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

func gets(service *emulator.Server, path string) []emulator.Request {
	return slices.DeleteFunc(service.Requests(), func(r emulator.Request) bool { return r.Method != http.MethodGet || r.Path != path })
}

func TestAReadRunsUnaskedOnEveryFormOfTheService(t *testing.T) {
	for _, form := range emulatortest.Forms() {
		t.Run(form.Name, func(t *testing.T) {
			e, service := start(t, form.Options, settings{"readOnly": true})
			result := e.Run("runAction", args{"action": "projects.get_project"})
			wantText(t, e.ReadDocument(result.URI).Text, `"Harbor"`)
			wantEqual(t, "fetches of the catalog", len(gets(service, "/mcp/actions")), 0)
		})
	}
}

func TestAnActionThatMayWriteAsksFirst(t *testing.T) {
	e, service := start(t, emulator.Options{})
	for _, c := range []struct{ action, params, says string }{
		{"scheduler.run_now", `{"task_id": "t"}`, "Run scheduler.execute_task in Harbor (4107)?"},
		{"crm.get_nothing", `{"password": "hunter2"}`, `{"password":"[redacted]"}. Unknown action`},
		{"finance.project.fund", `{"amount": 5}`, "Run finance.project.fund"},
	} {
		e.Answer(editortest.Dismiss())
		e.Run("runAction", args{"action": c.action, "params": c.params})
		wantText(t, e.Questions()[len(e.Questions())-1], c.says)
		wantEqual(t, "sent", len(sentWith(service, c.action)), 0)
	}
	e.Run("runAction", args{"action": "projects.patch_data", "confirm": true, "params": `{"path": "n", "write_mode": "replace", "value": [9007199254740993, 1.10,]}`})
	wantEqual(t, "the data", service.Data(emulator.Harbor, "n"), "[9007199254740993,1.10]")
	wantFailure(t, e.RunErr("runAction", args{"action": "logic.list", "projectId": 4107, "params": `{"project_id": 4108}`}), "invalid", "contradicts")
}

func TestEveryFaceChecksParametersAlike(t *testing.T) {
	for _, form := range []emulator.Options{{}, {Classic: true}} {
		e, service := start(t, form)
		m := model{t, e}
		for _, c := range []struct{ action, params, says string }{
			{"projects.get_project", `{"projectId":4108}`, "project_id"},
			{"projects.get_project", `{"id":4108}`, "project_id"},
			{"assets.create", `{"name":"a","type":"item","Project-ID":4108}`, "project_id"},
			{"buffs.apply_buff", `{"buff_id":"b","user_id":9012}`, "entity_id"},
			{"buffs.apply_buff", `{"buff_id":"b","entity_kind":"user","entity_id":null}`, "entity_id"},
			{"assets.create", `{"name":"a","type":"item","price_usd":"1"}`, "Did you mean price_usdt?"},
		} {
			wantFailure(t, e.RunErr("runAction", args{"action": c.action, "params": c.params, "confirm": true}), "invalid", c.says)
			m.wantRefusal("execute", fmt.Sprintf(`{"action":%q,"params":%s}`, c.action, c.params), c.says)
			e.OpenBuffer(runbookURI, fmt.Sprintf(`{"steps":[{"action":%q,"params":%s}]}`, c.action, c.params))
			wantFailure(t, e.RunErr("runRunbook", args{"uri": runbookURI, "confirm": true}), "invalid", c.says)
			e.AwaitDiagnostic(runbookURI, c.says)
			wantEqual(t, "sent", len(sentWith(service, c.action)), 0)
		}
		wantText(t, m.call("execute", `{"action":"assets.list","params":{"limt":1}}`), "asset_gold", "Did you mean limit?")
		e.Run("runAction", args{"action": "assets.list", "params": `{"limt":1}`})
		wantText(t, strings.Join(e.Messages(), "\n"), "Did you mean limit?")
	}
}

func TestARawWriteIsInHistoryAndUndoDoesNotReachPastIt(t *testing.T) {
	e, service := start(t, emulator.Options{})
	settings := e.ReadDocument("agentstack:/project/4107/settings.json")
	e.WriteDocument(settings, strings.Replace(settings.Text, "dark", "light", 1))
	e.Run("runAction", args{"action": "projects.patch_data", "params": `{"path":"db.password","value":"hunter2-pw"}`, "confirm": true})
	e.Answer(editortest.Confirm())
	model{t, e}.call("execute", `{"action":"assets.create","params":{"name":"Rope","type":"item"}}`)
	// Neither of these has written.
	e.Run("runAction", args{"action": "assets.list"})
	e.OpenBuffer(runbookURI, `{"steps":[{"action":"assets.list"},{"action":"assets.delete","params":{"asset_id":"missing"}}]}`)
	wantFailure(t, e.RunErr("runRunbook", args{"uri": runbookURI, "confirm": true}), "notFound")

	history := e.Children("project/4107/history")
	wantEqual(t, "entries", len(history), 3)
	wantText(t, fmt.Sprint(history[0]), "Run assets.create", "agent", "not reversible")
	wantText(t, fmt.Sprint(history[1]), "Run projects.patch_data", "not reversible")
	wantHidden(t, fmt.Sprint(history), "hunter2")
	wantText(t, e.RunErr("undoSave", args{"confirm": true}).Message, "assets.create")
	wantEqual(t, "the earlier save", service.Data(emulator.Harbor, "config.theme"), `"light"`)
}

func TestRunActionAsksForWhatIsMissing(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.SetRow(emulator.Harbor, emulator.Assets, `{"id": "rope", "name": "Rope"}`)
	e.Answer(editortest.Pick("assets.get"), editortest.Type(`{"asset_id": `), editortest.Type(`{"asset_id": "rope"}`))
	wantText(t, e.ReadDocument(e.Run("runAction", nil).URI).Text, `"Rope"`)
	prompts := e.Received("agentstack/prompt/input")
	wantEqual(t, "the suggestion", prompts[0].Get("value").Str, `{"asset_id": ""}`)
	wantText(t, prompts[1].Get("problem").Str, "not valid JSON")

	e.Answer(editortest.Pick("Another action"), editortest.Type("system.ping"))
	wantText(t, e.Run("runAction", args{"node": "actions/assets"}).Message, "Ran system.ping")
}

func TestTheActionsBranchIsPagedAndAClickOnlyDescribes(t *testing.T) {
	e, service := start(t, emulator.Options{CatalogActions: 950})
	e.Children("")
	wantEqual(t, "fetches before it is needed", len(gets(service, "/mcp/actions")), 0)
	wantEqual(t, "the kind", e.Children("actions").Find("assets").Kind, "domain")
	node := e.Children("actions/assets").Find("assets.delete")
	wantText(t, e.ReadDocument(e.Click(node.Open).URI).Text, "asset_id (string, required)", "deletes or destroys")
	wantEqual(t, "sent", len(sentWith(service, "assets.delete")), 0)
	e.Run("selectProject", args{"projectId": 4108})
	e.Click(node.Open)
	wantEqual(t, "fetches with one key for both projects", len(gets(service, "/mcp/actions")), 1)

	rows := make([]string, 120)
	for i := range rows {
		rows[i] = `{"action": "many.get_` + strings.Repeat("x", i) + `"}`
	}
	service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: `{"actions": [` + strings.Join(rows, ",") + `]}`}, 1,
		func(r emulator.Request) bool { return r.Path == "/mcp/actions" })
	e.Run("refreshEcosystem", args{"node": "actions"})
	e.Await("the new catalog", func() bool { return e.Children("actions").Find("many").ID != "" })
	e.Click(e.Children("actions/many").Find("more").Open)
	wantEqual(t, "rows", len(e.Children("actions/many")), 120)
}

func TestWithoutACatalogTheWrappedActionsAreListed(t *testing.T) {
	e, _ := start(t, emulator.Options{Classic: true})
	wantEqual(t, "the error", e.Children("actions").Find("error").Label, "")
	wantText(t, e.Children("actions/assets").Find("assets.list").Description, "reads")

	e, service := start(t, emulator.Options{})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: "<html>"}, 1, nil)
	failure := e.Children("actions").Find("error")
	wantText(t, failure.Label, "not valid JSON")
	e.Click(failure.Open)
	wantEqual(t, "the action", e.Children("actions/assets").Find("assets.delete").Kind, "action")
}

func TestTheCatalogIsKeptForEachCredentialAndRevalidated(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	home := newMachine(t)
	tagSentWith := func(key string) string {
		service.ResetLog()
		e := editortest.Start(t, home.daemon, signedIn(url), settings{"apiKey": key})
		defer e.Quit()
		wantText(t, e.ReadDocument(e.Run("describeAction", args{"action": "assets.delete"}).URI).Text, "asset_id")
		return gets(service, "/mcp/actions")[0].Header.Get("If-None-Match")
	}
	wantEqual(t, "the first tag", tagSentWith(emulator.Key), "")
	wantEqual(t, "the second is sent", tagSentWith(emulator.Key) != "", true)
	wantEqual(t, "requests with the schema on disk", service.RequestCount(), 1)
	wantEqual(t, "another key's tag", tagSentWith(emulator.NoSchedulerKey), "")

	service.SetFaults(func(emulator.Request) *emulator.Fault { return &emulator.Fault{Kind: emulator.FaultStall} })
	e := editortest.Start(t, home.daemon, signedIn(url))
	wantEqual(t, "the action while the service is silent", e.Children("actions/assets").Find("assets.delete").Kind, "action")

	err := filepath.WalkDir(home["AGENTSTACK_SIDECAR_HOME"], func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(path+string(content), emulator.Key) {
			t.Errorf("%s gives the key away", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
