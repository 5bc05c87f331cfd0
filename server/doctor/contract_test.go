package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

func TestVerdictsUnderEveryReading(t *testing.T) {
	// Whatever is not named here is ok or skipped, as is all that only a real write would show.
	complaints := map[string]string{
		"tools-only": "warning batch", "classic-tools-only": "warning batch",
		"pages-without-values": "warning data-pages",
		"ops-refused":          "warning ops, warning schemas/projects.patch_data",
		"ops-ignored":          "warning ops, warning schemas/projects.patch_data",
		"digests-unknown":      "warning digests",
		"rewrites-text":        "warning values, warning paths",
		"flat-task-update":     "FAILED schemas/scheduler.update_task",
		"ignores-offset":       "warning paging",
	}
	details := map[string][2]string{
		"current": {"digests", "own bytes"}, "digests-quoted": {"digests", "other known"}, "digests-unescaped": {"digests", "other known"},
		"digests-unknown": {"paths", "Dots lead"}, "pagination-total": {"paging", "the total is given"}, "tools-only": {"ops", "one write"},
		"owner-writes-production": {"sandbox", "some roles"}, "writes-diverted": {"sandbox", "whatever the role"},
	}
	for _, form := range emulatortest.Readings() {
		t.Run(form.Name, func(t *testing.T) {
			form.Options.LeakProtected = true
			service, url := emulatortest.Start(t, form.Options)
			report := examineAll(t, session.Layer{"baseUrl": url})
			var got []string
			for _, check := range report.Assumptions {
				if check.Verdict == Warning || check.Verdict == Failed || check.Verdict == Skipped && form.Name == "current" {
					got = append(got, string(check.Verdict)+" "+check.Name)
				}
			}
			if got := strings.Join(got, ", "); got != complaints[form.Name] || len(report.Assumptions) <= len(assumptions()) {
				t.Errorf("the complaints are %q, want %q", got, complaints[form.Name])
			}
			if detail, given := details[form.Name]; given {
				wantCheck(t, report, detail[0], OK, detail[1])
			}
			if service.WriteCount() > 0 {
				t.Errorf("wrote %v", service.Writes())
			}
			for _, private := range []string{emulator.Key, emulator.ProtectedSecret, "Harbor", "example.com", "economy"} {
				if strings.Contains(report.String(), private) {
					t.Errorf("%s is in\n%s", private, report)
				}
			}
		})
	}
}

func TestNoDryRunWhereNoneIsSafe(t *testing.T) {
	noDryRun := `{"domains":{"projects":[{"action":"projects.patch_data","inputSchema":{"properties":{"path":{}}}}]}}`
	for readOnly, verdict := range map[string]Verdict{"true": Skipped, "false": Failed} {
		service, url := emulatortest.Start(t, emulator.Options{})
		service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: noDryRun}, 100, func(r emulator.Request) bool {
			return verdict == Failed && strings.HasSuffix(r.Path, "/actions")
		})
		report := examineAll(t, session.Layer{"baseUrl": url, "readOnly": readOnly})
		wantCheck(t, report, "dry-run", verdict, "sent")
		wantCheck(t, report, "ops", Skipped, "")
		for _, request := range service.Requests() {
			if slices.ContainsFunc(request.Actions(), func(action string) bool { return !mcpclient.IsKnownRead(action) }) {
				t.Errorf("sent %v", request.Actions())
			}
		}
	}

	_, url := emulatortest.Start(t, emulator.Options{})
	wantCheck(t, examineAll(t, session.Layer{"baseUrl": url, "apiKey": emulator.ReadOnlyKey}), "dry-run", Skipped, "forbidden")
}

func TestSchemaVerdicts(t *testing.T) {
	sent := mcpclient.Action{ID: "notes.update", Params: []string{"note_id", "text", "title"}}
	for row, want := range map[string]Verdict{
		`"action":"notes.update","inputSchema":{"properties":{"note_id":{},"text":{},"title":{}},"required":["text","project_id"]}`:      OK,
		`"action":"notes.edit","aliases":["notes.update"],"inputSchema":{"properties":{"note_id":{},"text":{},"title":{}}}`:              OK,
		`"action":"notes.update","inputSchema":{"properties":{"note_id":{},"text":{},"title":{},"revision":{}},"required":["revision"]}`: Failed,
		`"action":"notes.update","inputSchema":{"properties":{"note_id":{},"text":{}}}`:                                                  Warning,
		`"action":"notes.update","inputSchema":{"properties":{"note_id":{},"text":{}},"additionalProperties":false}`:                     Failed,
		`"action":"notes.update","inputSchema":{"properties":{"note_id":{},"fields":{}}}`:                                                Failed,
		`"action":"notes.update"`: Skipped,
		`"action":"notes.list"`:   Warning,
	} {
		actions, err := catalog.Parse(`{"domains":{"notes":[{` + row + `}]}}`)
		if err != nil {
			t.Fatal(err)
		}
		if got := compareSchema(actions, sent); got.Verdict != want {
			t.Errorf("%s gives %+v, want %s", row, got, want)
		}
	}
}

// What is not declared is not compared with the service's schemas.
func TestPagedReadsSendOnlyWhatIsDeclared(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{PageCap: 2, DataBudget: 300})
	service.SetData(emulator.Harbor, "long", `["`+strings.Repeat("x", 700)+`"`+strings.Repeat(",1", 200)+`]`)
	client := begin(t, session.Layer{"baseUrl": url}).Client
	for _, kind := range resource.Branches() {
		if kind.List == nil {
			continue
		}
		if _, err := client.Records(t.Context(), *kind.List, emulator.Harbor); err != nil {
			t.Errorf("reading %s: %v", kind.Name, err)
		}
	}
	if _, err := client.CompleteData(t.Context(), emulator.Harbor, []string{"long"}, mcpclient.Data{CutShort: true}); err != nil {
		t.Error(err)
	}
	client.Read(t.Context(), mcpclient.KeysQuery(emulator.Harbor, nil, "config"))
	declared := map[string][]string{}
	for _, action := range mcpclient.Declared() {
		declared[action.ID] = action.Params
	}
	sent := map[string]bool{}
	for _, request := range service.Requests() {
		for _, step := range request.Steps {
			for name := range gjson.Parse(step.Params).Map() {
				if sent[name] = true; name != "project_id" && !slices.Contains(declared[step.Action], name) {
					t.Errorf("%s is sent %s, which is not declared", step.Action, name)
				}
			}
		}
	}
	if !sent["key_after"] || !sent["item_offset"] || !sent["max_chars"] || !sent["projection"] {
		t.Errorf("some kind of page was not read: %v", sent)
	}
}

func TestBrokenAssumptionIsNamed(t *testing.T) {
	for _, c := range []struct{ name, action, payload string }{
		{"project-ids", "projects.get_projects", `{"projects":[{"id":"proj_1"}]}`},
		{"project-context", "projects.get_project", `{"id":1,"name":"Private name"}`},
		{"data-read", "projects.get_data", `{"Private name":1}`},
		{"data-missing", "projects.get_data", `{"value":{"Private name":1}}`},
		{"data-pages", "projects.get_data", `{"value":{"Private name":1},"truncated":true,"more":true}`},
		{"dry-run", "projects.get_data", `{"value":1}`},
		{"section/rules", "logic.list", `{"logic":[{"key":"Private name"}]}`},
		{"section/scheduler", "scheduler.list_tasks", `{"jobs":"Private name"}`},
		{"section/wallet", "payments.get_balance", `{}`},
		{"batch-size", "system.ping", `{}`},
		{"failed-step", "assets.get", `{}`},
	} {
		service, url := emulatortest.Start(t, emulator.Options{})
		body := `{"steps":[{"id":"s1","status":"success","result":` + c.payload + `}]}`
		service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: body}, 100, emulator.Calls(c.action))
		report := examineAll(t, session.Layer{"baseUrl": url, "projectId": "4107"})
		wantCheck(t, report, c.name, Failed, "")
		if report.Err() == nil || strings.Contains(report.String(), "Private name") {
			t.Error(report)
		}
	}

	_, url := emulatortest.Start(t, emulator.Options{IgnoreOffset: true})
	report := examineAll(t, session.Layer{"baseUrl": url, "apiKey": emulator.NoSchedulerKey})
	wantCheck(t, report, "paging", Warning, "offset is ignored")
	wantCheck(t, report, "section/scheduler", Skipped, "forbidden")
}

func TestEveryAssumptionIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/service.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range assumptions() {
		if name, _, _ := strings.Cut(a.name, "/"); !strings.Contains(string(page), " `"+name) {
			t.Errorf("docs/service.md lacks %s", a.name)
		}
	}
}
