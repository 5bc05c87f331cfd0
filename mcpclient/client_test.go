package mcpclient_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/resource"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const harbor = emulator.Harbor

func newClient(t testing.TB, o mcpclient.Options) *mcpclient.Client {
	t.Helper()
	if o.Credential == nil {
		o.Credential = mcpclient.Key(emulator.Key)
	}
	client, err := mcpclient.New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// inProcess needs no socket, so it works under synctest's clock.
func inProcess(t testing.TB, form emulator.Options) (*mcpclient.Client, *emulator.Server) {
	service := emulator.New(form)
	return newClient(t, mcpclient.Options{BaseURL: emulator.TransportURL, Transport: service.Transport()}), service
}

type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	return recorder.Result(), nil
}

// answering returns a client of a service that always gives one answer.
func answering(t testing.TB, status int, body string) *mcpclient.Client {
	return newClient(t, mcpclient.Options{BaseURL: emulator.TransportURL, Transport: handlerTransport(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})})
}

func wantError(t *testing.T, err error, kind mcpclient.Kind, start string) {
	t.Helper()
	if mcpclient.KindOf(err) != kind || !strings.HasPrefix(err.Error(), start) {
		t.Errorf("got %q error %v, want %q starting %q", mcpclient.KindOf(err), err, kind, start)
	}
}

func TestWhatGoesOnTheWire(t *testing.T) {
	var got []string
	client := newClient(t, mcpclient.Options{BaseURL: "https://Example.invalid:443", Transport: handlerTransport(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = append(got, fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("X-API-Key") == emulator.Key, " ", string(body)))
		_, _ = io.WriteString(w, `{"steps":[{"id":"s1","result":{}}]}`)
	})})
	_, _ = client.Profile(t.Context())
	_, _ = client.Call(t.Context(), harbor, mcpclient.Tasks.Action, nil)
	_, _ = client.Call(t.Context(), harbor, "x.y", jsontext.Value(`{"z":9007199254740993, "a":1.10,"s":"<\ud83d"}`))
	for _, params := range []string{`{"project_id":4108}`, `{"a":{"b":[]},"project_id":"4107","project\u005fid":4108}`} {
		_, err := client.Call(t.Context(), harbor, "x.y", jsontext.Value(params))
		wantError(t, err, mcpclient.Invalid, "The parameters of x.y name project 4108")
	}

	const post = "POST https://example.invalid/mcp/ true "
	want := post + `{"steps":[{"id":"s1","action":"auth.get_profile","params":{}}],"options":{"stopOnError":true}}` + "\n" +
		post + `{"steps":[{"id":"s1","action":"scheduler.list_tasks","params":{"project_id":4107}}],"context":{"project_id":4107},"options":{"stopOnError":true}}` + "\n" +
		post + `{"steps":[{"id":"s1","action":"x.y","params":{"z":9007199254740993,"a":1.10,"s":"<\ud83d","project_id":4107}}],"context":{"project_id":4107},"options":{"stopOnError":true,"execution_intent":"direct"}}`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func TestPayloadIsFoundAndLeftRaw(t *testing.T) {
	const payload = `{"z":1.10,"a":9007199254740993}`
	for step, want := range map[string]string{
		`"result":` + payload:                                                payload,
		`"result":{"success":true,"data":` + payload + `}`:                   payload,
		`"status":"success","data":` + payload:                               payload,
		`"result":{},"capability_result":{"ok":true,"data":` + payload + `}`: payload,
		`"result":{"id":1,"data":{"a":1},"success":false,"error":"mine"}`:    `{"id":1,"data":{"a":1},"success":false,"error":"mine"}`,
		`"result":{"user_id":1,"data":{"a":1}}`:                              `{"user_id":1,"data":{"a":1}}`,
		`"result":{"value":{"success":false,"data":1},"path":"x"}`:           `{"value":{"success":false,"data":1},"path":"x"}`,
		`"result":{"success":true,"task_id":"t"},"error":null`:               `{"success":true,"task_id":"t"}`,
		`"result":{"content":[{"text":"{\"data\":[1.10]}"}]}`:                `[1.10]`,
		`"result":{"content":[{"text":"words"}]}`:                            `{"content":[{"text":"words"}]}`,
		`"status":"success"`:                                                 `null`,
	} {
		got, err := answering(t, 200, `{"steps":[{"id":"s1",`+step+`}]}`).Call(t.Context(), harbor, "projects.get_project", nil)
		if string(got) != want || err != nil {
			t.Errorf("%s gives %s, %v", step, got, err)
		}
	}
}

func TestFailuresHaveTheirKindAndSentence(t *testing.T) {
	step := func(members string) string { return `{"steps":[{"id":"s1",` + members + `}]}` }
	for _, c := range []struct {
		status       int
		body, action string
		kind         mcpclient.Kind
		start        string
	}{
		{401, `{"detail":"bad key"}`, "assets.list", mcpclient.Unauthorized, mcpclient.MessageUnauthorized + " bad key"},
		{200, step(`"error":"unauthorized"`), "assets.list", mcpclient.Unauthorized, mcpclient.MessageUnauthorized},
		{403, ``, "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden},
		{403, ``, "scheduler.list_tasks", mcpclient.Forbidden, mcpclient.MessageSchedulerForbidden},
		{200, step(`"error":"HTTP 403: no bit"`), "scheduler.list_tasks", mcpclient.Forbidden, mcpclient.MessageSchedulerForbidden + " no bit"},
		{200, step(`"error":{"code":"service_cap_denied","message":"no cap"}`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden + " no cap"},
		{200, step(`"result":{"error":"HTTP 403: x"}`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden},
		{200, step(`"error":"403: no bit"`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden + " no bit"},
		{200, step(`"error":"403 Forbidden"`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden},
		{200, step(`"error":{"code":403,"message":"no"}`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden + " no"},
		{200, step(`"error":{"status_code":401,"detail":"no"}`), "assets.list", mcpclient.Unauthorized, mcpclient.MessageUnauthorized + " no"},
		{200, step(`"error":{"code":"FORBIDDEN"}`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden},
		{200, step(`"result":{"content":[{"text":"{\"error\":\"HTTP 403: x\"}"}]}`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden},
		{200, step(`"result":{"content":[{"text":"broke"}],"isError":true}`), "assets.create", mcpclient.Service, "broke"},
		{200, step(`"error":"500 rows are too many"`), "assets.create", mcpclient.Service, "500 rows are too many"},
		{200, step(`"error":"no","error_code":"relogin_required"`), "assets.list", mcpclient.Unauthorized, mcpclient.MessageUnauthorized},
		{200, step(`"error":"session_not_found"`), "assets.list", mcpclient.Unauthorized, mcpclient.MessageUnauthorized},
		{200, step(`"error":{"code":"membership_required"}`), "assets.list", mcpclient.Forbidden, mcpclient.MessageForbidden},
		{200, step(`"error":"dna_timeout"`), "assets.create", mcpclient.OutcomeUnknown, "The outcome is unknown"},
		{200, step(`"error":{"code":"batch_sub_timeout"}`), "assets.create", mcpclient.OutcomeUnknown, "The outcome is unknown"},
		{404, `<html>`, "assets.list", mcpclient.NotFound, mcpclient.MessageEndpointNotFound},
		{422, `{"detail":[{"msg":"field required"}]}`, "assets.list", mcpclient.Invalid, "field required"},
		{429, `{"error":"limit","limit":1,"current":1}`, "assets.list", mcpclient.RateLimited, "The plan's quota is spent"},
		{200, `<html>`, "assets.list", mcpclient.Service, "The service's reply is not JSON"},
		{200, `{"steps":[{"id":"other","result":1},{"result":2}]}`, "assets.list", mcpclient.Service, "The service's reply holds no result"},
		{200, step(`"result":` + strings.Repeat("[", 1e6)), "assets.list", mcpclient.Service, "The service's reply is nested more than 512 deep"},
		{400, `{"detail":"bad key ` + emulator.Key + `\n\u001b"}`, "assets.list", mcpclient.Invalid, "bad key [redacted]"},

		{200, `<html>`, "assets.create", mcpclient.OutcomeUnknown, "The outcome is unknown"},
		{200, step(`"status":"running"`), "assets.create", mcpclient.OutcomeUnknown, "The outcome is unknown"},
		{200, step(`"error":"HTTP 504: upstream"`), "assets.create", mcpclient.OutcomeUnknown, "The outcome is unknown"},
		{200, step(`"result":{"success":false}`), "assets.create", mcpclient.Service, "The service refused"},
	} {
		t.Run(c.start, func(t *testing.T) {
			_, err := answering(t, c.status, c.body).Call(t.Context(), harbor, c.action, nil)
			wantError(t, err, c.kind, c.start)
		})
	}
}

func TestOnlyAnUnknownActionMakesTheServiceClassic(t *testing.T) {
	for said, want := range map[string]mcpclient.APIVersion{
		`"error":"Unknown action: projects.get_data"`:                    mcpclient.Classic,
		`"error":"HTTP 404: Tool 'projects.get_data' not found"`:         mcpclient.Classic,
		`"error":"no","error_code":"action_not_found"`:                   mcpclient.Classic,
		`"error":"no","error_code":"unknown_action"`:                     mcpclient.Classic,
		`"error":"Unsupported action projects.get_data"`:                 mcpclient.Classic,
		`"error":"HTTP 404: Project not found"`:                          mcpclient.UnknownAPI,
		`"error":"Action projects.get_data failed: path not found"`:      mcpclient.UnknownAPI,
		`"error":"unknown error in action projects.get_data"`:            mcpclient.UnknownAPI,
		`"error":"HTTP 500: unknown action"`:                             mcpclient.UnknownAPI,
		`"error":"unknown action for this key","error_code":"forbidden"`: mcpclient.UnknownAPI,
		`"result":{"value":1}`:                                           mcpclient.Current,
	} {
		client := answering(t, 200, `{"steps":[{"id":"s1",`+said+`}]}`)
		_, _ = client.Call(t.Context(), harbor, mcpclient.ActionGetData, nil)
		if got := client.APIVersion(); got != want {
			t.Errorf("%s makes it %s, want %s", said, got, want)
		}
	}
}

func TestReadsRetryAndWritesDoNot(t *testing.T) {
	for _, c := range []struct {
		fault     emulator.Fault
		readWait  time.Duration // at least; negative if a read is not retried
		writeKind mcpclient.Kind
	}{
		{emulator.Fault{Kind: emulator.FaultStatus, Status: 429, RetryAfter: "7"}, 7 * time.Second, mcpclient.RateLimited},
		{emulator.Fault{Kind: emulator.FaultStatus, Status: 429, RetryAfter: "600"}, -1, mcpclient.RateLimited},
		{emulator.Fault{Kind: emulator.FaultQuota}, -1, mcpclient.RateLimited},
		{emulator.Fault{Kind: emulator.FaultStatus, Status: 500}, -1, mcpclient.OutcomeUnknown},
		{emulator.Fault{Kind: emulator.FaultStatus, Status: 503}, 0, mcpclient.OutcomeUnknown},
		{emulator.Fault{Kind: emulator.FaultProxyPage}, 0, mcpclient.OutcomeUnknown},
		{emulator.Fault{Kind: emulator.FaultDrop}, 0, mcpclient.OutcomeUnknown},
		{emulator.Fault{Kind: emulator.FaultCut}, 0, mcpclient.OutcomeUnknown},
		{emulator.Fault{Kind: emulator.FaultStepError}, 0, mcpclient.Service},
		{emulator.Fault{Kind: emulator.FaultStall}, -1, mcpclient.OutcomeUnknown},
	} {
		t.Run(fmt.Sprint(c.fault.Kind, c.fault.Status), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, service := inProcess(t, emulator.Options{})
				service.QueueFault(c.fault, 1, nil)
				started := time.Now()
				_, err := resource.Wallet.Of(harbor).Read(t.Context(), client)
				if retried := service.RequestCount() == 2; retried != (c.readWait >= 0) || retried != (err == nil) || time.Since(started) < c.readWait {
					t.Errorf("the read took %d requests and %s: %v", service.RequestCount(), time.Since(started), err)
				}
				if c.fault.Kind == emulator.FaultStall {
					wantError(t, err, mcpclient.Timeout, mcpclient.MessageTimeout)
				}

				service.ResetLog()
				service.QueueFault(c.fault, 1, nil)
				_, err = client.Call(t.Context(), harbor, resource.ActionExecuteTask, mcpclient.Params{"task_id": emulator.TaskID})
				if mcpclient.KindOf(err) != c.writeKind || service.RequestCount() != 1 {
					t.Errorf("the write took %d requests: %v", service.RequestCount(), err)
				}
			})
		})
	}
}

func TestWriteThatNeverLeftIsAPlainFailure(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	_, err := newClient(t, mcpclient.Options{BaseURL: closed.URL}).Call(t.Context(), harbor, resource.ActionExecuteTask, mcpclient.Params{"task_id": "t"})
	wantError(t, err, mcpclient.Network, "Cannot reach 127.0.0.1")

	client, service := inProcess(t, emulator.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := client.Call(ctx, harbor, resource.ActionExecuteTask, mcpclient.Params{"task_id": "t"}); !errors.Is(err, context.Canceled) || mcpclient.KindOf(err) == mcpclient.OutcomeUnknown || service.RequestCount() > 0 {
		t.Errorf("got %v", err)
	}
}

func TestEndlessReplyIsRefusedAtTheLimit(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultEndless}, 1, nil)
	_, err := newClient(t, mcpclient.Options{BaseURL: url}).Profile(t.Context())
	wantError(t, err, mcpclient.Service, "The service's reply is over the limit of 64 MiB.")
}

func TestToolsRoute(t *testing.T) {
	client, service := inProcess(t, emulator.Options{ToolsOnly: true})
	for range 2 {
		if rules, err := client.Call(t.Context(), harbor, resource.Rules.List.Action, nil); gjson.GetBytes(rules, "count").Int() != 3 {
			t.Fatal(rules, err)
		}
	}
	_, err := client.Call(t.Context(), harbor, "crm.erase_contact", nil)
	wantError(t, err, mcpclient.Invalid, "crm.erase_contact was not sent")

	var paths []string
	for _, r := range service.Requests() {
		paths = append(paths, r.Path)
	}
	if got := strings.Join(paths, " "); got != "/mcp/ /mcp/tools /mcp/tools" {
		t.Errorf("asked %s", got)
	}
	if params := service.Requests()[2].Steps[0].Params; gjson.Get(params, "_project_id").Int() != harbor {
		t.Errorf("rules were asked for with %s", params)
	}
}

func TestRecordsInEveryForm(t *testing.T) {
	for _, form := range emulatortest.Forms() {
		t.Run(form.Name, func(t *testing.T) {
			client, _ := inProcess(t, form.Options)
			ctx := t.Context()
			check := func(path, want string) func(mcpclient.Record, error) {
				return func(r mcpclient.Record, err error) {
					t.Helper()
					if got := r.Text(strings.Fields(path)...); got != want || err != nil {
						t.Errorf("%s is %q, want %q: %v", path, got, want, err)
					}
				}
			}
			check("email", "demo@example.com")(client.Profile(ctx))
			check("data.economy.ledger_id", "9007199254740993")(client.Project(ctx, harbor))
			check("users total_users", "250")(resource.Summary.Of(harbor).Read(ctx, client))
			check("balance", "354.97")(resource.Wallet.Of(harbor).Read(ctx, client))
			check("name", "Nightly report")(resource.Tasks.Row(harbor, emulator.TaskID).Read(ctx, client))
			check("enabled config.enabled", "true")(resource.Rules.Row(harbor, emulator.RuleID).Read(ctx, client))
			check("name", "Ore")(resource.Assets.Shape.Of(client.Call(ctx, harbor, resource.Assets.Update, mcpclient.Params{"asset_id": emulator.AssetID, "name": "Ore"})))
			check("name", "Ore")(resource.Assets.Row(harbor, emulator.AssetID).Read(ctx, client))
			for want, list := range map[int]*resource.Kind{
				250: resource.Users, 5: resource.Assets, 2: resource.Buffs, 12: resource.Transactions,
			} {
				if rows, err := client.All(ctx, *list.List, harbor); len(rows) != want || rows[0].ID == "" {
					t.Errorf("got %d rows, want %d: %v", len(rows), want, err)
				}
			}
			if projects, err := client.All(ctx, mcpclient.Projects, 0); len(projects) != 3 || projects[0].ID != "4107" {
				t.Error(projects, err)
			}
		})
	}
}

func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		`{"steps":[{"id":"s1","result":{"users":[{"user_id":1}],"total":9}}]}`,
		`{"data":{"results":[{"capability_result":{"ok":false,"error":{"code":"x","detail":{"error":"HTTP 403: {}"}}}}]}}`,
		`{"result":{"content":[{"text":"{\"data\":{\"items\":[1,[]],\"has_more\":true}}"}]}}`,
		`{"steps":[{"result":{"data":{"data":[]},"count":-1e99}}]}`, `[]`, `{"steps":{}}`,
		`{"steps":[{"id":"s2","result":{"content":[{"text":"{\"data\":{\"value\":{\"keys\":[]},\"truncated\":true}}"}]}},{"error":{"status":403}}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		synctest.Test(t, func(t *testing.T) {
			client := answering(t, 200, body)
			value, err := client.Call(t.Context(), harbor, "assets.create", nil)
			if err == nil && !value.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
				t.Errorf("the value %q is not JSON", value)
			}
			_, listErr := client.All(t.Context(), *resource.Users.List, harbor)
			errs := []error{err, listErr}
			for _, result := range client.Read(t.Context(), mixedReads...) {
				_, dataErr := mcpclient.ParseData(result.Value)
				errs = append(errs, result.Err, dataErr)
			}
			for _, err := range errs {
				if err != nil && (mcpclient.KindOf(err) == "" || err.Error() == "" || strings.ContainsAny(err.Error(), "\n\x1b")) {
					t.Errorf("the error is %q", err)
				}
			}
		})
	})
}
