package mcpclient_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/resource"
)

// scripted returns a client of a service that is no more than one function.
func scripted(t testing.TB, answer func(path string, body gjson.Result) (status int, reply string)) *mcpclient.Client {
	return newClient(t, mcpclient.Options{BaseURL: emulator.TransportURL, Transport: handlerTransport(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, reply := answer(r.URL.Path, gjson.ParseBytes(body))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	})})
}

// eachStep makes a reply out of the members that answer gives for each step.
func eachStep(body gjson.Result, answer func(step gjson.Result) string) string {
	var answers []string
	for _, step := range body.Get("steps").Array() {
		answers = append(answers, "{"+answer(step)+"}")
	}
	return `{"steps":[` + strings.Join(answers, ",") + `]}`
}

func TestARecipeThatFailsIsAnError(t *testing.T) {
	for reply, want := range map[string]struct {
		kind mcpclient.Kind
		text string
	}{
		`{"ok":false,"steps":[{"id":"a","status":"success"},{"id":"b","status":"error","error":"No such plan"}]}`: {mcpclient.OutcomeUnknown, "step 2 of 2. No such plan"},
		`{"error":"Out of time","data":{"results":[{"id":"a","status":"success"}]}}`:                              {mcpclient.OutcomeUnknown, "Out of time"},
		`{"error":"No such recipe","error_code":"not_found","steps":[]}`:                                          {mcpclient.NotFound, "No such recipe"},
	} {
		client := scripted(t, func(string, gjson.Result) (int, string) { return 200, reply })
		_, err := client.Run(t.Context(), mcpclient.Batch{Project: harbor, Body: []byte(`{"recipe_id":"r"}`)})
		if mcpclient.KindOf(err) != want.kind || !strings.Contains(err.Error(), want.text) {
			t.Errorf("%s: got %v", reply, err)
		}
	}
}

func echoAction(step gjson.Result) string { return `"result":` + step.Get("action").Raw }

var mixedReads = []mcpclient.Query{
	{Action: mcpclient.ActionListProjects},
	{Project: harbor, Action: mcpclient.Tasks.Action},
	{Project: harbor, Action: mcpclient.ActionGetData},
	{Project: harbor, Action: resource.Assets.List.Action},
}

// wantReads requires each of mixedReads to get its own answer, but for those that fail.
func wantReads(t *testing.T, client *mcpclient.Client, failing ...string) {
	t.Helper()
	var failed []string
	for i, result := range client.Read(t.Context(), mixedReads...) {
		if action := mixedReads[i].Action; result.Err != nil {
			failed = append(failed, action)
		} else if string(result.Value) != `"`+action+`"` {
			t.Errorf("%s got the answer %s", action, result.Value)
		}
	}
	if fmt.Sprint(failed) != fmt.Sprint(failing) {
		t.Errorf("%v failed, want %v", failed, failing)
	}
}

func TestEachReadGetsItsOwnAnswer(t *testing.T) {
	withID := func(id func(step gjson.Result) string) func(gjson.Result) string {
		return func(body gjson.Result) string {
			return eachStep(body, func(step gjson.Result) string { return `"id":` + id(step) + "," + echoAction(step) })
		}
	}
	echoing := withID(func(step gjson.Result) string { return step.Get("id").Raw })
	for name, reply := range map[string]func(body gjson.Result) string{
		"no ids":         func(body gjson.Result) string { return eachStep(body, echoAction) },
		"ids of its own": withID(func(step gjson.Result) string { return step.Get("action").Raw }),
		"always s1":      withID(func(gjson.Result) string { return `"s1"` }),
		"in reverse":     func(body gjson.Result) string { return gjson.Get(echoing(body), `{"steps":steps.@reverse}`).Raw },
		"the first step": func(body gjson.Result) string { return `{"steps":[{` + echoAction(body.Get("steps.0")) + `}]}` },
		"as a tool call": func(body gjson.Result) string {
			return fmt.Sprintf(`{"result":{"content":[{"text":%q}]}}`, body.Get(`{"data":steps.0.action}`).Raw)
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantReads(t, scripted(t, func(_ string, body gjson.Result) (int, string) { return 200, reply(body) }))
		})
	}
}

func TestOneStepThatFailsItsBatchSparesTheOthers(t *testing.T) {
	for status, reply := range map[int]string{400: ``, 403: ``, 404: ``, 500: ``, 200: strings.Repeat("[", 600)} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			client := scripted(t, func(path string, body gjson.Result) (int, string) {
				if path != "/mcp/" {
					t.Errorf("a service that has the steps route was asked at %s", path)
				}
				if strings.Contains(body.Raw, mcpclient.ActionGetData) {
					return status, reply
				}
				return 200, eachStep(body, echoAction)
			})
			_, _ = client.Profile(t.Context())
			wantReads(t, client, mcpclient.ActionGetData)
		})
	}
}

func TestClosedProjectSparesTheAccountsReads(t *testing.T) {
	wantReads(t, scripted(t, func(_ string, body gjson.Result) (int, string) {
		if body.Get("context").Exists() {
			return 200, eachStep(body, func(gjson.Result) string { return `"error":"not_a_member"` })
		}
		return 200, eachStep(body, echoAction)
	}), mcpclient.Tasks.Action, mcpclient.ActionGetData, resource.Assets.List.Action)
}

func TestWrongAddressIsNotAskedStepByStep(t *testing.T) {
	for status, want := range map[int]int{200: 1, 404: 1 + len(mixedReads)} {
		var requests atomic.Int32
		client := scripted(t, func(string, gjson.Result) (int, string) { requests.Add(1); return status, "<html>" })
		failure, _ := errors.AsType[*mcpclient.Error](client.Read(t.Context(), mixedReads...)[1].Err)
		if failure == nil || !failure.Unreachable() || int(requests.Load()) != want {
			t.Errorf("%d took %d requests: %v", status, requests.Load(), failure)
		}
	}
}
