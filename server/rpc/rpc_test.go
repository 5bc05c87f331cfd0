package rpc_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"agentstack-sidecar/server/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type none struct{}

type text struct {
	Text string `json:"text"`
}

func (t text) AppendJSON(response []byte) []byte { return fmt.Appendf(response, `{"text":%q}`, t.Text) }

// A peer is the editor's end of a connection, byte by byte.
type peer struct {
	*testing.T
	in      *io.PipeWriter
	out     *io.PipeReader
	frames  *bufio.Reader
	logs    *observer.ObservedLogs
	cancel  context.CancelFunc
	served  chan error
	release chan struct{}
}

func routes(conn *rpc.Conn, release chan struct{}) map[string]rpc.Route {
	var notes []string
	return map[string]rpc.Route{
		"initialize": rpc.Request(func(_ context.Context, p text) (text, error) { return p, nil }),
		"shutdown":   rpc.Request(func(context.Context, none) (any, error) { return nil, nil }),
		"echo":       rpc.Request(func(_ context.Context, p text) (text, error) { return p, nil }),
		"raw":        rpc.Request(func(_ context.Context, p jsontext.Value) (jsontext.Value, error) { return p, nil }),
		"broken":     rpc.Request(func(context.Context, none) (jsontext.Value, error) { return jsontext.Value("{oops"), nil }),
		"fail":       rpc.Request(func(context.Context, none) (any, error) { return nil, errors.New("plain") }),
		"panic":      rpc.Request(func(_ context.Context, p text) (any, error) { panic(p.Text) }),
		"panicEarly": rpc.Ordered(func(p text) func(context.Context) (any, error) { panic(p.Text) }),
		"panicNote":  rpc.Notification(func(p text) { panic(p.Text) }),
		"note":       rpc.Notification(func(p text) { notes = append(notes, p.Text) }),
		"notes": rpc.Ordered(func(none) func(context.Context) (string, error) {
			snapshot := strings.Join(notes, ",")
			return func(context.Context) (string, error) { return snapshot, nil }
		}),
		"slow": rpc.Request(func(ctx context.Context, _ none) (string, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			time.Sleep(100 * time.Millisecond)
			return "done", ctx.Err()
		}),
		"wait": rpc.Request(func(ctx context.Context, _ none) (any, error) { <-ctx.Done(); return nil, ctx.Err() }),
		"deaf": rpc.Request(func(context.Context, none) (any, error) { <-release; return nil, nil }),
		"write": rpc.Request(func(ctx context.Context, _ none) (any, error) {
			<-ctx.Done()
			return nil, &jsonrpc2.Error{Code: -32803, Message: "Unknown.", Data: []byte(`{"kind":"outcomeUnknown"}`)}
		}),
		"ask": rpc.Request(func(ctx context.Context, _ none) (answer text, err error) {
			err = conn.Call(ctx, "question", protocol.ShowDocumentParams{URI: "https://example.com/a%2Fb?x=1&y=2"}, &answer)
			return answer, err
		}),
	}
}

// connect runs a test on a fake clock, so that a deadlock fails at once and graces take no time.
func connect(t *testing.T, test func(*peer)) {
	synctest.Test(t, func(t *testing.T) {
		serverIn, in := io.Pipe()
		out, serverOut := io.Pipe()
		core, logs := observer.New(zap.DebugLevel)
		ctx, cancel := context.WithCancel(t.Context())
		p := &peer{t, in, out, bufio.NewReader(out), logs, cancel, make(chan error, 1), make(chan struct{})}
		conn := rpc.NewConn(serverIn, serverOut, zap.New(core))
		go func() {
			p.served <- conn.Serve(ctx, routes(conn, p.release))
			close(p.served)
		}()
		defer func() {
			close(p.release)
			_, _ = in.Close(), out.Close()
			<-p.served
		}()
		test(p)
	})
}

func initialized(t *testing.T, test func(*peer)) {
	connect(t, func(p *peer) {
		p.send(request(0, "initialize", `{}`))
		p.expect("id", "0")
		test(p)
	})
}

func frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

func request(id any, method, params string) string {
	return frame(fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":%s}`, id, method, params))
}

func notification(method, params string) string {
	return frame(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

func (p *peer) send(frames ...string) {
	if _, err := io.WriteString(p.in, strings.Join(frames, "")); err != nil {
		p.Fatal(err)
	}
}

func readFrame(in *bufio.Reader) ([]byte, error) {
	var length int
	if _, err := fmt.Fscanf(in, "Content-Length: %d\r\n\r\n", &length); err != nil {
		return nil, err
	}
	body := make([]byte, length)
	_, err := io.ReadFull(in, body)
	return body, err
}

// expect reads a message, and checks pairs of a path and its raw value.
func (p *peer) expect(pairs ...string) gjson.Result {
	p.Helper()
	body, err := readFrame(p.frames)
	if err != nil {
		p.Fatal(err)
	}
	message := gjson.ParseBytes(body)
	for pair := range slices.Chunk(pairs, 2) {
		if got := message.Get(pair[0]).Raw; got != pair[1] {
			p.Fatalf("%s is %.80s, want %.80s, in %.300s", pair[0], got, pair[1], body)
		}
	}
	return message
}

func (p *peer) expectAlive() {
	p.Helper()
	p.send(request(`"alive"`, "echo", `{"text":"yes"}`))
	p.expect("id", `"alive"`, "result.text", `"yes"`)
}

func (p *peer) expectEnd(want error) {
	p.Helper()
	select {
	case err := <-p.served:
		if !errors.Is(err, want) {
			p.Fatalf("Serve returned %v, want %v", err, want)
		}
	case <-time.After(1500 * time.Millisecond):
		p.Fatal("Serve did not return")
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }

func TestBadMessagesAreAnsweredAndTheConnectionReadsOn(t *testing.T) {
	for _, test := range []struct{ name, input, id, code, says string }{
		{"malformed", frame(`{oops`), "null", "-32700", "JSON"},
		{"cut short", frame(`{"jsonrpc":"2.0","id":7,"method":"echo"`), "7", "-32700", "JSON"},
		{"bad JSON in params", request(7, "echo", `{"text":oops}`), "7", "-32700", "JSON"},
		{"no version", frame(`{"id":7,"method":"echo"}`), "7", "-32600", "2.0"},
		{"fractional id", request(1.5, "echo", `{}`), "null", "-32600", "integer"},
		{"id of 2^63", request("9223372036854775808", "echo", `{}`), "null", "-32600", "integer"},
		{"null id", request("null", "echo", `{}`), "null", "-32600", "integer"},
		{"neither request nor response", frame(`{"jsonrpc":"2.0","id":7}`), "7", "-32600", "method"},
		{"batch", frame(`[{"jsonrpc":"2.0","id":7,"method":"echo"}]`), "null", "-32600", "one JSON-RPC object"},
		{"empty batch", frame(`[]`), "null", "-32600", "one JSON-RPC object"},
		{"length 0", frame(""), "null", "-32700", "JSON"},
		{"negative length", "Content-Length: -2\r\n\r\n{}", "null", "-32700", "Content-Length"},
		{"length in words", "Content-Length: two\r\n\r\n{}", "null", "-32700", "Content-Length"},
		{"no length", "Content-Type: x\r\n\r\n{}", "null", "-32700", "Content-Length"},
		{"no header", "{\"id\":1}\n", "null", "-32700", "Content-Length"},
		{"endless header", strings.Repeat("x", 1<<20-9), "null", "-32700", "Content-Length"},
		{"too long, header alone", "Content-Length: 134217729\r\n\r\n", "null", "-32600", "128 MiB"},
		{"longer than any integer", "Content-Length: 99999999999999999999999\r\n\r\n", "null", "-32600", "128 MiB"},
		{"too long", "Content-Length: 134217729\r\n\r\n" + `{"id":7,"method":"echo","params":"Content-Length: 1` + strings.Repeat("x", 1<<20), "7", "-32600", "128 MiB"},
		{"too deep", request(7, "raw", nested(512)), "7", "-32600", "512"},
		{"far too deep", request(7, "raw", nested(1_000_000)), "7", "-32600", "512"},
		{"unknown request", request(7, "$/nothing", `{}`), "7", "-32601", "$/nothing"},
		{"params of the wrong type", request(7, "echo", `"x"`), "7", "-32602", "shape"},
		{"member of the wrong type", request(7, "echo", `{"text":5}`), "7", "-32602", "/text"},
		{"plain error", request(7, "fail", `{}`), "7", "-32603", "plain"},
		{"result that is not JSON", request(7, "broken", `{}`), "7", "-32603", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			initialized(t, func(p *peer) {
				p.send(test.input)
				if got := p.expect("id", test.id, "error.code", test.code).Get("error.message").Str; !strings.Contains(got, test.says) {
					p.Errorf("%q does not mention %q", got, test.says)
				}
				p.expectAlive()
			})
		})
	}
}

func TestGoodMessagesInEverySpelling(t *testing.T) {
	const body = `{"jsonrpc":"2.0","id":9007199254740993,"method":"echo"}`
	const exact = `{"z":9007199254740993,"a":1.10,"s":"<&>[[\"["}`
	big := `{"text":"` + strings.Repeat(`[`, 2<<20) + `"}`
	initialized(t, func(p *peer) {
		for _, header := range []string{"content-LENGTH:%d\n\n", "\r\nContent-Length: %d\r\nContent-Type: a/b\r\n\r\n", "X-Content-Length: 1\r\nContent-Length: %d\r\n\r\n"} {
			p.send(fmt.Sprintf(header, len(body)), body)
			p.expect("id", "9007199254740993", "result", `{"text":""}`)
		}
		for _, empty := range []string{"null", "[]", "[ ]", "{}"} {
			p.send(request(1, "echo", empty))
			p.expect("result", `{"text":""}`)
		}
		for _, params := range []string{exact, nested(511), big} {
			p.send(request(1, "raw", params))
			p.expect("result", params)
		}
	})
}

func TestAHeaderAloneTakesNoMemory(t *testing.T) {
	initialized(t, func(p *peer) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		p.send("Content-Length: 134217728\r\n\r\n")
		synctest.Wait()
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; taken > 1<<20 {
			p.Errorf("took %d bytes", taken)
		}
	})
}

func TestNoNotificationOrPanicEndsTheConnectionOrLeaks(t *testing.T) {
	initialized(t, func(p *peer) {
		p.send(notification("unknown", `{}`), notification("$/unknown", `{}`), notification("echo", `{}`),
			notification("note", `"hunter2"`), notification("note", `{"text":["hunter2"]}`), notification("panicNote", `{"text":"hunter2"}`),
			notification("$/cancelRequest", `{"id":null}`), notification("$/cancelRequest", `{"id":1e99}`), notification("$/cancelRequest", `null`),
			frame(`{"jsonrpc":"2.0","id":99,"result":null}`))
		for _, method := range []string{"panic", "panicEarly"} {
			p.send(request(1, method, `{"text":"hunter2"}`))
			if reply := p.expect("error.code", "-32603"); strings.Contains(reply.Raw, "hunter2") {
				p.Errorf("the reply shows the panic's value: %s", reply)
			}
		}
		p.expectAlive()
		if n := p.logs.FilterMessage("dropped a notification").Len(); n != 3 {
			p.Errorf("%d notifications were logged as dropped, want 3", n)
		}
		for _, entry := range p.logs.All() {
			if line := fmt.Sprint(entry.Message, entry.ContextMap()); strings.Contains(line, "hunter2") {
				p.Errorf("the log shows params: %s", line)
			}
		}
	})
}

func TestNotificationsAndSnapshotsKeepWireOrder(t *testing.T) {
	initialized(t, func(p *peer) {
		var frames, want []string
		for i := range 2000 {
			want = append(want, fmt.Sprint(i))
			frames = append(frames, notification("note", fmt.Sprintf(`{"text":"%d"}`, i)))
		}
		p.send(append(frames, request(1, "notes", `{}`), notification("note", `{"text":"late"}`))...)
		p.expect("result", `"`+strings.Join(want, ",")+`"`)
	})
}

func TestCancellation(t *testing.T) {
	initialized(t, func(p *peer) {
		for _, id := range []string{"1", `"a"`, "9007199254740993"} {
			p.send(request(id, "wait", `{}`), request(id, "wait", `{}`))
			p.expect("id", id, "error.code", "-32600")
			p.expectAlive()
			p.send(notification("$/cancelRequest", `{"id":`+id+`}`))
			p.expect("id", id, "error.code", "-32800")
		}

		p.send(request(1, "write", `{}`))
		synctest.Wait()
		p.send(notification("$/cancelRequest", `{"id":1}`))
		p.expect("error.code", "-32803", "error.data.kind", `"outcomeUnknown"`)

		p.send(request(2, "ask", `{}`))
		question := p.expect("params.uri", `"https://example.com/a%2Fb?x=1&y=2"`)
		p.send(notification("$/cancelRequest", `{"id":2}`))
		p.expect("method", `"$/cancelRequest"`, "params.id", question.Get("id").Raw)
		p.expect("id", "2", "error.code", "-32800")
	})
}

func TestAnyAnswerEndsACall(t *testing.T) {
	initialized(t, func(p *peer) {
		for _, rest := range []string{`,"error":{"code":-32601,"message":"no"}`, ``, `,"result":5`, `,"result":` + nested(600)} {
			p.send(request(`"q"`, "ask", `{}`))
			p.send(frame(`{"jsonrpc":"2.0","id":` + p.expect().Get("id").Raw + rest + `}`))
			p.expect("id", `"q"`, "error.code", "-32603")
		}
	})
}

func TestRequestsWaitTheirTurnButNotBehindQuestions(t *testing.T) {
	const many = 600
	initialized(t, func(p *peer) {
		var questions []string
		for i := range many {
			p.send(request(i, "ask", `{}`))
			questions = append(questions, p.expect("method", `"question"`).Get("id").Raw)
		}
		p.expectAlive()
		for _, id := range questions {
			p.send(frame(`{"jsonrpc":"2.0","id":` + id + `,"result":{"text":"yes"}}`))
			p.expect("result.text", `"yes"`)
		}

		start := time.Now()
		for i := range many {
			p.send(request(i, "slow", `{}`))
		}
		for range many {
			p.expect("result", `"done"`)
		}
		if took := time.Since(start); took != 300*time.Millisecond {
			p.Errorf("took %v on the fake clock, want three rounds of 100ms", took)
		}
	})
}

func TestLifecycle(t *testing.T) {
	connect(t, func(p *peer) {
		p.send(notification("note", `{"text":"early"}`), request(1, "echo", `{}`), request(2, "initialize", `5`), request(3, "shutdown", `null`))
		p.expect("id", "1", "error.code", "-32002")
		p.expect("id", "2", "error.code", "-32602")
		p.expect("id", "3", "error.code", "-32002")
		p.send(request(4, "initialize", `{}`), notification("note", `{"text":"piped"}`), request(5, "notes", `{}`))
		p.expect("id", "4")
		p.expect("result", `"piped"`)
		p.send(request(6, "initialize", `{}`), request(7, "shutdown", `null`))
		p.expect("id", "6", "error.code", "-32600")
		p.expect("id", "7", "result", "null")
		p.send(request(8, "echo", `{}`), notification("exit", `null`))
		p.expect("id", "8", "error.code", "-32600")
		p.expectEnd(nil)
	})
}

func TestEveryRequestIsAnsweredAtTheEndOfInput(t *testing.T) {
	initialized(t, func(p *peer) {
		p.send(request(1, "ask", `{}`))
		p.expect("method", `"question"`)
		p.send(request(2, "slow", `{}`), request(3, "wait", `{}`), request(4, "deaf", `{}`), "Content-Length: 9\r\n\r\n{")
		_ = p.in.Close()
		p.expect("id", "1", "error.code", "-32603")
		p.expect("id", "2", "result", `"done"`)
		p.expect("id", "3", "error.code", "-32800")
		p.expect("id", "4", "error.code", "-32800")
		p.expectEnd(nil)
	})
}

func TestServeEndsWhileBusyAndUnread(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(*peer)
		want error
	}{
		"bare exit":     {func(p *peer) { p.send(notification("exit", `null`)) }, rpc.ErrExitWithoutShutdown},
		"exit":          {func(p *peer) { p.send(request(9, "shutdown", `null`), notification("exit", `null`)) }, nil},
		"end of input":  {func(p *peer) { _ = p.in.Close() }, nil},
		"broken output": {func(p *peer) { _ = p.out.Close() }, io.ErrClosedPipe},
		"context":       {func(p *peer) { p.cancel() }, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			initialized(t, func(p *peer) {
				p.send(request(1, "ask", `{}`), request(2, "deaf", `{}`), request(3, "unknown", `{}`))
				synctest.Wait()
				test.end(p)
				p.expectEnd(test.want)
			})
		})
	}
}

func serve(input string, out io.Writer) error {
	conn := rpc.NewConn(strings.NewReader(input), out, zap.NewNop())
	all := routes(conn, nil)
	return conn.Serve(context.Background(), map[string]rpc.Route{"initialize": all["initialize"], "echo": all["echo"], "raw": all["raw"], "note": all["note"]})
}

func FuzzFrames(f *testing.F) {
	for _, seed := range []string{request(1, "raw", `[1]`), notification("note", `{}`), frame(`{"id":"\ud800"`), frame("{\"id\":\"\xff\"}"), "Content-Length: -1\n\n{}", "a:\r\n\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		if err := serve(request(0, "initialize", `{}`)+input, &out); err != nil && !errors.Is(err, rpc.ErrExitWithoutShutdown) {
			t.Fatal(err)
		}
		for frames := bufio.NewReader(&out); out.Len()+frames.Buffered() > 0; {
			if body, err := readFrame(frames); err != nil || !gjson.ValidBytes(body) || gjson.GetBytes(body, "jsonrpc").Str != "2.0" {
				t.Fatalf("wrote %q: %v", body, err)
			}
		}
	})
}

func BenchmarkLargeMessage(b *testing.B) {
	input := request(0, "initialize", `{}`) + notification("note", `{"text":"`+strings.Repeat(`{\"key\": \"value\"},\n`, 20<<20/23)+`"}`)
	b.SetBytes(int64(len(input)))
	b.ReportAllocs()
	for b.Loop() {
		if err := serve(input, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
