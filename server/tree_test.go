package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

var sectionNames = []string{"summary", "data", "settings", "users", "scheduler", "assets", "buffs", "rules", "wallet", "transactions", "history"}

// everyRow clicks "more" until a list ends.
func everyRow(e *editortest.Editor, id string) editortest.Nodes {
	for {
		nodes := e.Children(id)
		more := nodes.Find("more")
		if more.ID == "" {
			return nodes
		}
		e.Click(more.Open)
	}
}

// announced lists the parents of every change notification so far.
func announced(e *editortest.Editor) (ids []string) {
	for _, change := range e.Received("agentstack/tree/didChange") {
		for _, id := range change.Get("ids").Array() {
			ids = append(ids, id.Str)
		}
	}
	return ids
}

func TestTreeInEveryFormOfTheService(t *testing.T) {
	for _, form := range emulatortest.Forms() {
		t.Run(form.Name, func(t *testing.T) {
			t.Parallel()
			e, service := start(t, form.Options)
			wantEqual(t, "root", e.Children("").IDs(), []string{"account", "project/4107", "projects", "actions", "docs"})
			wantEqual(t, "projects", e.Children("projects").Labels(), []string{"Harbor", "Lantern", "Quarry"})
			for section, want := range map[string][]string{
				"scheduler": slices.Repeat([]string{"task"}, 4), "assets": slices.Repeat([]string{"asset"}, 5),
				"buffs": {"buff", "buff"}, "rules": {"rule", "rule", "rule"}, "transactions": slices.Repeat([]string{"transaction"}, 12),
			} {
				wantEqual(t, section, everyRow(e, "project/4107/"+section).Kinds(), want)
			}
			wantEqual(t, "an asset", e.Children("project/4107/assets").Find("project/4107/assets/"+emulator.AssetID).Kind, "asset")
			task := e.Children("project/4107/scheduler").Find("project/4107/scheduler/" + emulator.TaskID)
			wantText(t, task.Label+" "+task.Description, "Nightly report", "active", "0 0 * * *", " 00:00 UTC · active")

			users := everyRow(e, "project/4107/users").IDs()
			wantEqual(t, "distinct users", len(slices.Compact(slices.Sorted(slices.Values(users)))), 250)
			wantEqual(t, "first and last", []string{users[0], users[len(users)-1]}, []string{"project/4107/users/9012", "project/4107/users/9261"})

			sections := e.Children("project/4107")
			wantEqual(t, "sections", sections.Kinds(), sectionNames)
			wantText(t, sections.Find("summary").Description, "250 ")
			wantEqual(t, "balance", sections.Find("wallet").Description, "354.97 USD")
			wantEqual(t, "number of users", sections.Find("users").Description, "250")
			economy := e.Children("project/4107/data/economy")
			wantEqual(t, "numbers", []string{economy.Find("tax_rate").Description, economy.Find("ledger_id").Description}, []string{"1.10", "9007199254740993"})
			wantEqual(t, "account", e.Children("").Find("account").Label, "demo@example.com")

			denied := e.Children("project/4109/scheduler")
			if len(denied) != 1 || denied[0].Kind != "error" || !strings.HasPrefix(denied[0].Label, "Insufficient permissions for scheduler in this project.") {
				t.Errorf("a closed scheduler shows %+v", denied)
			}
			wantEqual(t, "an empty list", e.Children("project/4109/assets").Kinds(), []string{"empty"})
			wantEqual(t, "writes", service.WriteCount(), 0)
		})
	}
}

func TestStructureNeedsNoNetwork(t *testing.T) {
	e, service := start(t, emulator.Options{})
	release := make(chan struct{})
	service.BeforeStep(func(emulator.Step) { <-release })
	wantEqual(t, "label before any answer", e.Children("").Find("project/4107").Label, "Project 4107")
	wantEqual(t, "sections", e.Children("project/4107").Kinds(), sectionNames)

	close(release)
	e.Await("the figures", func() bool { return slices.Contains(announced(e), "") && slices.Contains(announced(e), "project/4107") })
	e.Await("the name", func() bool { return e.Children("").Find("project/4107").Label == "Harbor" })
}

func TestEverySectionLoadsInThreeRequests(t *testing.T) {
	for name, form := range map[string]emulator.Options{"current": {Projects: 50}, "classic": {Projects: 50, Classic: true}} {
		t.Run(name, func(t *testing.T) {
			e, service := start(t, form)
			tour := func(project string) {
				e.Children("")
				e.Children("projects")
				for _, section := range e.Children("project/" + project) {
					e.Children(section.ID)
				}
			}
			tour("4107")
			e.Await("the next pages", func() bool {
				return e.Children("projects").Find("more").ID == "" && !e.Status().Busy
			})
			if n := service.RequestCount(); n > 3 {
				t.Errorf("took %d requests: %+v", n, service.Requests())
			}

			e.Run("selectProject", args{"projectId": "4108"})
			tour("4108")
			e.Await("the next pages", func() bool { return !strings.HasSuffix(e.Children("project/4108").Find("users").Description, "+") })
			service.ResetLog()
			e.Run("selectProject", args{"projectId": 4107})
			tour("4107")
			wantEqual(t, "requests to come back", service.RequestCount(), 0)
		})
	}
}

func TestSignedOutSendsNothing(t *testing.T) {
	e, service := start(t, emulator.Options{}, settings{"apiKey": ""})
	wantEqual(t, "root", e.Children("").IDs(), []string{"start/signIn", "start/setApiKey", "start/createProjectAndGetKey", "start/startDemo", "docs"})
	wantEqual(t, "state", e.Status().State, "signedOut")
	wantText(t, e.Children("projects").Find("error").Label, "Unauthorized. Set or check your API key (AgentStack: Set API Key).")

	e.Click(e.Children("").Find("start/startDemo").Open)
	wantEqual(t, "the demo's tasks", len(e.Children("project/4107/scheduler")), 4)
	wantEqual(t, "demo", e.Status().Demo, true)
	e.Run("stopDemo", nil)
	wantEqual(t, "state", e.Status().State, "signedOut")
	wantEqual(t, "requests", service.RequestCount(), 0)
}

func TestOneClosedSectionSparesTheOthers(t *testing.T) {
	t.Run("as a step", func(t *testing.T) {
		e, _ := start(t, emulator.Options{}, settings{"apiKey": emulator.NoSchedulerKey})
		wantText(t, e.Children("project/4107/scheduler").Find("error").Label, "Insufficient permissions for scheduler in this project.")
		wantEqual(t, "assets", len(e.Children("project/4107/assets")), 5)
		wantEqual(t, "description", e.Children("project/4107").Find("scheduler").Description, "no access")
		wantEqual(t, "state", e.Status().State, "ready")
	})
	t.Run("as the whole batch", func(t *testing.T) {
		e, service := start(t, emulator.Options{})
		service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 403}, 100, emulator.Calls("scheduler.list_tasks"))
		wantText(t, e.Children("project/4107/scheduler").Find("error").Label, "Insufficient permissions for scheduler in this project.")
		wantEqual(t, "assets", len(e.Children("project/4107/assets")), 5)
	})
	t.Run("as a slow step", func(t *testing.T) {
		e, service := start(t, emulator.Options{})
		release := make(chan struct{})
		defer close(release)
		service.BeforeStep(func(step emulator.Step) {
			if step.Action == "projects.get_users" {
				<-release
			}
		})
		wantEqual(t, "assets", len(e.Children("project/4107/assets")), 5)
	})
}

func TestFailedRefreshKeepsTheRows(t *testing.T) {
	e, service := start(t, emulator.Options{})
	wantEqual(t, "before", e.Children("project/4107/rules").Kinds(), []string{"rule", "rule", "rule"})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 500}, 100, nil)
	e.Run("refreshEcosystem", nil)
	failed := e.Children("project/4107/rules")
	wantEqual(t, "after", failed.Kinds(), []string{"rule", "rule", "rule", "error"})

	service.ClearFaults()
	service.SetRows(emulator.Harbor, emulator.Rules)
	e.Click(failed.Find("error").Open)
	wantEqual(t, "mended", e.Children("project/4107/rules").Kinds(), []string{"empty"})
}

func TestListThatTheServiceCutsShortSaysSo(t *testing.T) {
	e, _ := start(t, emulator.Options{IgnoreOffset: true, PageCap: 50, CountIsTotal: true})
	users := everyRow(e, "project/4107/users")
	wantEqual(t, "nodes", len(users), 51)
	wantEqual(t, "note", users.Find("error").Label, "The service reports 250 rows but sends only 50.")
}

func TestWriteAnnouncesOnlyWhatItTouched(t *testing.T) {
	e, service := start(t, emulator.Options{})
	e.Await("the tree to fill", func() bool {
		e.Children("project/4107")
		return service.RequestCount() == 3 && !e.Status().Busy
	})
	for _, id := range []string{"", "projects", "project/4107", "project/4107/users", "project/4107/assets", "project/4107/scheduler"} {
		e.Children(id)
	}
	e.Run("describeAction", args{"action": "scheduler.create_task"}) // or the write fetches the catalog
	before := len(announced(e))
	e.Run("createSchedulerTask", args{"name": "Digest", "cron": "0 9 * * *", "action": "storage.cleanup_temp", "confirm": true})
	wantEqual(t, "announced", slices.Compact(slices.Sorted(slices.Values(announced(e)[before:]))), []string{"project/4107", "project/4107/scheduler"})
	wantEqual(t, "the new row", e.Children("project/4107/scheduler").Find("Digest").Kind, "task")
}

func TestServiceTextStaysOneLineOfText(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.SetRows(emulator.Harbor, emulator.Tasks,
		`{"id":"a/b c.é","name":"two\r\nlines \u001b[31m\u202e`+strings.Repeat("x", 5000)+`","status":"\u0000ok","api_key":"hunter2-hunter2"}`,
		`{"id":"~more","name":"`+emulator.Key+`"}`)
	service.SetData(emulator.Harbor, "", `{"a.b":{"":{"x y":1}},"protected":{"k":"hunter2-hunter2"},"db_password":"hunter2-hunter2"}`)

	tasks := e.Children("project/4107/scheduler")
	wantEqual(t, "ids", tasks.IDs(), []string{"project/4107/scheduler/a~2Fb~20c~2E~C3~A9", "project/4107/scheduler/~7Emore"})
	wantEqual(t, "odd keys", e.Children("project/4107/data/a~2Eb/~").IDs(), []string{"project/4107/data/a~2Eb/~/x~20y"})
	for _, n := range slices.Concat(tasks, e.Children("project/4107/data"), e.Children("project/4107/data/protected")) {
		if line := n.Label + n.Description; len(line) > 300 || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%s shows %q", n.ID, line)
		}
		if all := fmt.Sprint(n.Label, n.Description, n.Tooltip); strings.Contains(all, "hunter2") || strings.Contains(all, emulator.Key) {
			t.Errorf("%s shows a secret: %s", n.ID, all)
		}
	}
}

func TestHugeSetsOfSiblingsComeInPages(t *testing.T) {
	e, service := start(t, emulator.Options{IgnoreLimit: true, Users: 5000})
	var members []string
	for i := range 250 {
		members = append(members, fmt.Sprintf(`"k%d":%d`, i, i))
	}
	service.SetData(emulator.Harbor, "wide", "{"+strings.Join(members, ",")+"}")
	wantEqual(t, "users at first", len(e.Children("project/4107/users")), 101)
	wantEqual(t, "keys at first", len(e.Children("project/4107/data/wide")), 101)
	wantEqual(t, "all keys", len(everyRow(e, "project/4107/data/wide")), 250)
}

func TestNoClickWrites(t *testing.T) {
	e, service := start(t, emulator.Options{Users: 3})
	ids := map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		for _, n := range e.Children(id) {
			if ids[n.ID] {
				t.Errorf("the id %s stands twice", n.ID)
			}
			ids[n.ID] = true
			if n.Open != nil && n.Kind != "project" {
				e.Click(n.Open)
			}
			if n.State != "leaf" {
				visit(n.ID)
			}
		}
	}
	visit("")
	if len(ids) < 60 {
		t.Errorf("only %d nodes were visited", len(ids))
	}
	wantEqual(t, "writes", service.WriteCount(), 0)
	wantEqual(t, "an unknown id", e.Children("project/x/users").Kinds(), []string{"error"})
}

func TestRowThatWasFoundOpensWithOneFreshPage(t *testing.T) {
	e, service := start(t, emulator.Options{Users: 3000})
	found := e.Run("find", args{"section": "users", "query": "11900"})
	service.ResetLog()
	wantText(t, e.ReadDocument(found.URI).Text, "11900")
	pages := 0
	for _, request := range service.Requests() {
		pages += strings.Count(fmt.Sprint(request.Actions()), "projects.get_users")
	}
	wantEqual(t, "pages", pages, 1)

	service.Configure(func(o *emulator.Options) { o.PageCap = 50 })
	wantText(t, e.ReadDocument(found.URI).Text, "11900")
	service.SetUsers(emulator.Harbor, 10)
	wantFailure(t, e.CallErr("agentstack/document/read", args{"uri": found.URI}), "notFound", "11900")
}

func TestDeepDataOpensToTheLimitAndSparesTheOtherSectionsBeyondIt(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	e, service := start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "", nested(512))
	wantEqual(t, "the last key", e.Children("project/4107/data" + strings.Repeat("/a", 511))[0].Description, "1")
	wantText(t, e.Children("project/4107/data"+strings.Repeat("/a", 100_000)).Find("error").Label, "There is no node")

	e, service = start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "", nested(600))
	wantText(t, e.Children("project/4107/data").Find("error").Label, "512")
	wantEqual(t, "assets", len(e.Children("project/4107/assets")), 5)
}

func TestLargeIDsStayExact(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.SetRows(emulator.Harbor, emulator.Tasks, `{"id":9007199254740993,"name":"a"}`, `{"id":9007199254740992,"name":"b"}`)
	wantEqual(t, "rows", e.Children("project/4107/scheduler").IDs(), []string{"project/4107/scheduler/9007199254740993", "project/4107/scheduler/9007199254740992"})

	e.Configure(settings{"demo": true, "projectId": 9007199254740993})
	wantEqual(t, "project", e.Status().Project.ID, "9007199254740993")
	wantText(t, e.Children("project/9007199254740993/rules").Find("error").Label, "9007199254740993")
}

// Announcing a parent for being forgotten would have the editor ask for it, and push out the next, for ever.
func TestManyOpenNodesAreAnnouncedOnlyAfterAChange(t *testing.T) {
	e, service := start(t, emulator.Options{}, settings{"projectId": ""})
	var members []string
	for i := range 600 {
		members = append(members, fmt.Sprintf(`"k%d":{"n":1}`, i))
	}
	service.SetData(emulator.Harbor, "", "{"+strings.Join(members, ",")+"}")
	for i := range members {
		e.Children(fmt.Sprint("project/4107/data/k", i))
	}
	wantEqual(t, "announced while nothing changed", slices.Contains(announced(e), "project/4107/data/k0"), false)

	document := e.ReadDocument("agentstack:/project/4107/data/k0.json")
	e.WriteDocument(document, `{"n":2}`)
	wantEqual(t, "announced after a save", slices.Contains(announced(e), "project/4107/data/k0"), true)
}

// A figure that is read again and has not changed is not announced, so it must not go missing meanwhile.
func TestAListKeepsItsCountWhileTheSummaryIsReadAgain(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	editor.Children("project/4107/summary")
	editor.Children("project/4107/users")
	document := editor.ReadDocument("agentstack:/project/4107/settings.json")
	held := make(chan struct{})
	defer close(held)
	service.BeforeStep(func(step emulator.Step) {
		if step.Action == "projects.get_stats" {
			<-held
		}
	})
	editor.WriteDocument(document, strings.Replace(document.Text, "dark", "light", 1))
	wantEqual(t, "number of users", editor.Children("project/4107").Find("users").Description, "250")
}
