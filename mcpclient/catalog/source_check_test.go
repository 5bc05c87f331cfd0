package catalog_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
)

func TestAWriteThatTheSchemaContradictsIsStopped(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	client, err := mcpclient.New(mcpclient.Options{BaseURL: url, Credential: mcpclient.Key(emulator.Key)})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	folder := t.TempDir()
	// Each check has a source of its own, as each run of the program does.
	check := func(params mcpclient.Params) error {
		source := catalog.NewSource(catalog.SourceOptions{
			Client: client, Folder: folder, Changed: func() {},
			Project:  func() mcpclient.ProjectID { return emulator.Harbor },
			Identity: func(context.Context, mcpclient.ProjectID) (string, error) { return "key", nil },
		})
		defer source.Close()
		return source.CheckWrite(t.Context(), mcpclient.Step{Action: "assets.update", Params: params})
	}
	for want, params := range map[string]mcpclient.Params{
		`missing the required parameter "asset_id"`: {"id": "a"},
		`"name" must be of type string`:             {"asset_id": "a", "name": 7},
	} {
		if err := check(params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", params, err)
		}
	}
	service.ResetLog()
	if err := check(mcpclient.Params{"asset_id": "a", "other_spelling": 1}); err != nil || service.RequestCount() != 0 {
		t.Errorf("a sound write gave %v after %d requests", err, service.RequestCount())
	}
}

func TestTheBudgetOnDiskHoldsForAWrite(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"actions":[{"action":"a.b"}],"execute_budget":{"timeout_ms":600000}}`)
	}))
	defer service.Close()
	folder := t.TempDir()
	for _, from := range []string{"the service", "disk"} {
		client, err := mcpclient.New(mcpclient.Options{BaseURL: service.URL})
		if err != nil {
			t.Fatal(err)
		}
		source := catalog.NewSource(catalog.SourceOptions{
			Client: client, Folder: folder, Changed: func() {},
			Project:  func() mcpclient.ProjectID { return emulator.Harbor },
			Identity: func(context.Context, mcpclient.ProjectID) (string, error) { return "key", nil },
		})
		if source.ForWrites(t.Context()); client.LongestWork() < 10*time.Minute {
			t.Errorf("with the catalog from %s, a write may take %v", from, client.LongestWork())
		}
		source.Close()
		client.Close()
	}
}
