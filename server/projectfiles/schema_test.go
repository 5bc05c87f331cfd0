package projectfiles_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/projectfiles"
)

func TestAPlanFailsWhereTheSchemaWouldStopTheApply(t *testing.T) {
	w := pulled(t)
	files := w.snapshot()
	for name, test := range map[string]struct{ text, want string }{
		"assets/new.json":    {`{"name": "New"}`, `required parameter "type"`},
		"rules/restock.json": {with(w.read("rules/restock.json"), "enabled", `"false"`), "must be of type boolean"},
	} {
		w.write(name, test.text)
		_, err := w.compare(options{})
		if err == nil {
			t.Fatalf("the plan passed %s", name)
		}
		w.wantText(err.Error(), name, test.want)
		w.restore(files)
	}
}

func TestAPlanNamesAFieldThatTheServiceDoesNotList(t *testing.T) {
	w := pulled(t)
	w.edit("rules/restock.json", "enabeld", "false")
	w.write("scheduler/new.json", `{"name": "New", "schedule": "0 3 * * *", "action": "storage.cleanup_temp"}`)
	w.wantPlan(options{}, counts{Add: 2}, `no field "enabeld"`, `no field "action"`)
}

func TestTheSchemasAreFetchedBesideTheFirstRead(t *testing.T) {
	w := pulled(t)
	w.service.ResetLog()
	w.plan(options{})
	for _, r := range w.service.Requests() {
		if r.Method == http.MethodGet {
			t.Errorf("a plan with no edit asked for %s", r.Path)
		}
	}

	// The catalog never comes, and the plan is given up once the schema has been asked for.
	w.edit("rules/restock.json", "priority", "1")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.service.SetFaults(func(r emulator.Request) *emulator.Fault {
		if strings.HasSuffix(r.Path, "/tools/logic.update") {
			cancel()
		}
		return &emulator.Fault{Kind: emulator.FaultStall}
	})
	if _, err := projectfiles.Compare(ctx, w.runner.Changes, w.request(), options{Folder: w.folder, Project: w.project}); ctx.Err() == nil {
		t.Errorf("the schema was not asked for: %v", err)
	}
}
