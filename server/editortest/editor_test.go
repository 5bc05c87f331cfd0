package editortest_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"agentstack-sidecar/server/editortest"
	"agentstack-sidecar/server/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type relayed struct {
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
}

// relay is a server that asks the editor whatever the test tells it to.
func relay(ctx context.Context, in io.Reader, out io.Writer) error {
	conn := rpc.NewConn(in, out, zap.NewNop())
	return conn.Serve(ctx, map[string]rpc.Route{
		"initialize": rpc.Request(func(_ context.Context, p jsontext.Value) (jsontext.Value, error) { return p, nil }),
		"shutdown":   rpc.Request(func(context.Context, jsontext.Value) (any, error) { return nil, nil }),
		"relay": rpc.Request(func(ctx context.Context, p relayed) (answer jsontext.Value, err error) {
			err = conn.Call(ctx, p.Method, p.Params, &answer)
			return answer, err
		}),
	})
}

func TestAnswers(t *testing.T) {
	e := editortest.Start(t, relay, editortest.Without("clipboard"), editortest.Settings{"demo": true})
	if got := e.Initialized.Get("initializationOptions.[settings.demo,client.prompts,client.clipboard]").Raw; got != "[true,true]" {
		t.Errorf("initialized with %s", e.Initialized)
	}
	e.OpenBuffer("a:b", "😀 one two")
	e.Answer(editortest.Type("x"), editortest.Pick("Two"), editortest.Confirm(), editortest.Dismiss())
	const edit = `"edits":[{"range":{"start":{"line":0,"character":3},"end":{"line":0,"character":6}},"newText":"1"}]`
	for _, step := range [][3]string{
		{"agentstack/prompt/input", `{"title":"T","prompt":"P"}`, `{"value":"x"}`},
		{"agentstack/prompt/pick", `{"items":[{"id":"1","label":"One"},{"id":"2","label":"Two"}]}`, `{"id":"2"}`},
		{"window/showMessageRequest", `{"actions":[{"title":"Go"},{"title":"Stop"}]}`, `{"title":"Go"}`},
		{"window/showMessageRequest", `{"message":"M"}`, `null`},
		{"agentstack/secretStorage/get", `{"key":"k"}`, `null`},
		{"agentstack/secretStorage/store", `{"key":"k","value":"v"}`, `null`},
		{"agentstack/secretStorage/get", `{"key":"k"}`, `"v"`},
		{"workspace/applyEdit", `{"edit":{"documentChanges":[{"textDocument":{"uri":"a:b","version":1},` + edit + `}]}}`, `{"applied":true}`},
		{"workspace/applyEdit", `{"edit":{"documentChanges":[{"textDocument":{"uri":"a:b","version":1},` + edit + `}]}}`, `{"applied":false}`},
	} {
		if got := e.Call("relay", relayed{step[0], jsontext.Value(step[1])}).Raw; got != step[2] {
			t.Errorf("%s was answered %s, want %s", step[0], got, step[2])
		}
	}
	if got := e.Buffer("a:b"); got != "😀 1 two" {
		t.Errorf("the buffer holds %q", got)
	}
	if got := e.Questions(); !slices.Equal(got, []string{"T\nP", "", "", "M"}) {
		t.Errorf("the questions were %q", got)
	}
}

func TestFailingAndHanging(t *testing.T) {
	e := editortest.Start(t, relay, editortest.NoDialogs())
	show := relayed{"window/showDocument", jsontext.Value(`{"uri":"a:b"}`)}
	if err := e.CallErr("relay", show); !strings.Contains(err.Message, "method not found") {
		t.Errorf("got %v", err)
	}
	e.Handle(show.Method, editortest.Hang)
	pending := e.Send("relay", show)
	e.Await("the second request", func() bool { return len(e.Shown()) == 2 })
	pending.Cancel()
	if _, err := pending.Wait(); err == nil || err.Code != -32800 {
		t.Errorf("got %v", err)
	}
}
