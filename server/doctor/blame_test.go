package doctor

import (
	"fmt"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/session"
)

func TestAccessRemedyFitsTheFailure(t *testing.T) {
	for remedy, fault := range map[string]emulator.Fault{
		"Try again later": {Kind: emulator.FaultStatus, Status: 500},
		"plan's limits":   {Kind: emulator.FaultQuota},
		"proxy's user":    {Kind: emulator.FaultProxyPage, Status: 407},
		"MCP endpoint":    {Kind: emulator.FaultRedirect, Status: 302},
		"base URL is":     {Kind: emulator.FaultProxyPage, Status: 200},
	} {
		service, url := emulatortest.Start(t, emulator.Options{})
		service.QueueFault(fault, 100, nil)
		wantCheck(t, Examine(t.Context(), begin(t, session.Layer{"baseUrl": url})), "access", Failed, remedy)
	}
}

func TestProjectIsBlamedOnce(t *testing.T) {
	for _, classic := range []bool{false, true} {
		_, url := emulatortest.Start(t, emulator.Options{Classic: classic})
		report := examineAll(t, session.Layer{"baseUrl": url, "projectId": "77"})
		wantCheck(t, report, "project", Failed, "no project 77")
		wantCheck(t, report, "all", Skipped, "")
	}

	service, url := emulatortest.Start(t, emulator.Options{})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultStepError, Action: "projects.get_projects", Code: "odd", Status: 500}, 100, nil)
	wantCheck(t, Examine(t.Context(), begin(t, session.Layer{"baseUrl": url})), "project", Warning, "list of projects cannot be read")
}

func TestOutageFailsAndBlamesNoAssumption(t *testing.T) {
	for name, text := range map[string]string{"ops": `"ops"`, "stale-digest": "expected_sha256", "section/wallet": "payments.get_balance", "catalog": "If-None-Match"} {
		service, url := emulatortest.Start(t, emulator.Options{})
		// A wait of an hour is not taken, so nothing is tried again.
		service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, RetryAfter: "3600"}, 100, func(r emulator.Request) bool {
			return strings.Contains(fmt.Sprint(r.Header), text) || len(r.Steps) > 0 && len(r.Steps) < 3 && strings.Contains(fmt.Sprint(r.Steps), text)
		})
		report := examineAll(t, session.Layer{"baseUrl": url})
		wantCheck(t, report, name, Failed, "Try again later")
		if strings.Contains(report.String(), "to a bug") {
			t.Error(report)
		}
	}
}

func TestEmptyDataBreaksNoAssumption(t *testing.T) {
	for _, form := range []emulator.Options{{}, {PagesWithoutValues: true}, {PagesWithoutValues: true, Outline: emulator.OutlineBesideValue}} {
		service, url := emulatortest.Start(t, form)
		service.SetData(emulator.Harbor, "", "{}")
		wantCheck(t, examineAll(t, session.Layer{"baseUrl": url}), "data-pages", Skipped, "")
	}
}

func TestDryRunThatIsStoredOutOfSight(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{HiddenPaths: []string{absentName}})
	service.BeforeStep(func(step emulator.Step) {
		if step.Action == "projects.patch_data" {
			service.SetData(emulator.Harbor, absentName, "1")
		}
	})
	wantCheck(t, examineAll(t, session.Layer{"baseUrl": url}), "dry-run", Failed, "was stored")
}

func TestBatchThatIsCutShort(t *testing.T) {
	steps := make([]string, 50)
	for i := range steps {
		steps[i] = fmt.Sprintf(`{"id":"s%d","status":%q,"result":{}}`, i+1, map[bool]string{true: "success", false: "skipped"}[i < 20])
	}
	service, url := emulatortest.Start(t, emulator.Options{})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: `{"steps":[` + strings.Join(steps, ",") + `]}`}, 1, emulator.Calls("system.ping"))
	wantCheck(t, examineAll(t, session.Layer{"baseUrl": url}), "batch-size", Failed, "the last")
}
