package editortest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Args is a JSON object: the arguments of a command, or the params of a method.
type Args = map[string]any

// An Error is a failed request.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    struct {
		Kind    string   `json:"kind"`
		TraceID string   `json:"traceId"`
		Command *Command `json:"command"`
		Paths   []string `json:"paths"`
		Applied []string `json:"applied"`
		Choice  string   `json:"choice"`
		Version string   `json:"version"`
	} `json:"data"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%d %s)", e.Message, e.Code, e.Data.Kind) }

// A Message is a request or notification that the server sent.
type Message struct {
	Method string
	Params gjson.Result
}

// Pending is a request that has been sent.
type Pending struct {
	e      *Editor
	id     int
	method string
	done   chan struct{}
	reply  gjson.Result
}

// Call sends a request and returns its result.
func (e *Editor) Call(method string, params any) gjson.Result {
	e.t.Helper()
	return e.Send(method, params).result()
}

// CallErr sends a request that must fail.
func (e *Editor) CallErr(method string, params any) *Error {
	e.t.Helper()
	return e.Send(method, params).failure()
}

// Send sends a request without waiting for its answer.
func (e *Editor) Send(method string, params any) *Pending {
	e.mu.Lock()
	e.lastID++
	p := &Pending{e: e, id: e.lastID, method: method, done: make(chan struct{})}
	e.pending[p.id] = p
	e.mu.Unlock()
	e.write(envelope{ID: p.id, Method: method, Params: params})
	return p
}

// Notify sends a notification.
func (e *Editor) Notify(method string, params any) { e.write(envelope{Method: method, Params: params}) }

// Cancel tells the server that the answer is no longer wanted.
func (p *Pending) Cancel() { p.e.Notify("$/cancelRequest", Args{"id": p.id}) }

// Wait returns the answer, of either kind. Any goroutine may call it.
func (p *Pending) Wait() (gjson.Result, *Error) {
	select {
	case <-p.done:
	case <-p.e.ended:
	case <-time.After(patience):
	}
	select {
	case <-p.done:
	default:
		p.e.t.Errorf("%s got no answer; the server's last messages:\n%s", p.method, p.e.lastMessages())
		return gjson.Result{}, &Error{Message: "no answer"}
	}
	if failure := p.reply.Get("error"); failure.Exists() {
		return gjson.Result{}, decode[*Error](p.e, failure)
	}
	return p.reply.Get("result"), nil
}

func (p *Pending) result() gjson.Result {
	p.e.t.Helper()
	result, err := p.Wait()
	if err != nil {
		p.e.t.Fatalf("%s: %v", p.method, err)
	}
	return result
}

func (p *Pending) failure() *Error {
	p.e.t.Helper()
	result, err := p.Wait()
	if err == nil {
		p.e.t.Fatalf("%s should have failed, but returned %.300s", p.method, result.Raw)
	}
	return err
}

// Received returns the params of each request or notification of a method that the server has sent.
func (e *Editor) Received(method string) []gjson.Result {
	var params []gjson.Result
	for _, message := range e.Transcript() {
		if message.Method == method {
			params = append(params, message.Params)
		}
	}
	return params
}

// Transcript returns every request and notification that the server has sent, in order.
func (e *Editor) Transcript() []Message {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.received[:len(e.received):len(e.received)]
}

func (e *Editor) lastMessages() string {
	var text strings.Builder
	all := e.Transcript()
	for _, message := range all[max(0, len(all)-10):] {
		fmt.Fprintf(&text, "  %s %.400s\n", message.Method, message.Params.Raw)
	}
	return text.String()
}

type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      any            `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  any            `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   Args           `json:"error,omitzero"`
}

// write ignores a closed pipe: a request to a server that has ended fails when it is waited for.
func (e *Editor) write(message envelope) {
	message.JSONRPC = "2.0"
	body := e.encode(message)
	e.writing.Lock()
	defer e.writing.Unlock()
	_, _ = fmt.Fprintf(e.toServer, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

// read is strict, so that a stray byte on the server's output fails the test.
func (e *Editor) read(fromServer io.Reader) {
	ctx, cancel := context.WithCancel(context.Background())
	defer e.handling.Wait()
	defer cancel()
	for in := bufio.NewReader(fromServer); ; {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return
		}
		var length int
		_, err := fmt.Fscanf(in, "Content-Length: %d\r\n\r\n", &length)
		body := make([]byte, length)
		if err == nil {
			_, err = io.ReadFull(in, body)
		}
		if err != nil || !gjson.ValidBytes(body) {
			rest, _ := in.Peek(in.Buffered())
			e.t.Errorf("the server wrote something that is not a frame (%v): %.200q", err, append(body, rest...))
			_, _ = io.Copy(io.Discard, in)
			return
		}
		e.receive(ctx, gjson.ParseBytes(body))
	}
}

func (e *Editor) receive(ctx context.Context, message gjson.Result) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.announce()

	id, method, params := message.Get("id"), message.Get("method").Str, message.Get("params")
	if method == "" {
		p := e.pending[int(id.Int())]
		if p == nil {
			e.t.Errorf("the server answered a request that is not open: %.300s", message.Raw)
			return
		}
		delete(e.pending, p.id)
		p.reply = message
		close(p.done)
		return
	}

	e.received = append(e.received, Message{method, params})
	if cancel := e.answering[params.Get("id").Raw]; method == "$/cancelRequest" && cancel != nil {
		cancel()
	}
	if id.Exists() {
		ctx, e.answering[id.Raw] = context.WithCancel(ctx)
		handler := e.handlerFor(method)
		e.handling.Go(func() { e.reply(ctx, id, handler, params) })
	}
}

// announce wakes [Editor.Await]. The caller holds the lock.
func (e *Editor) announce() {
	close(e.changed)
	e.changed = make(chan struct{})
}

func (e *Editor) reply(ctx context.Context, id gjson.Result, handler Handler, params gjson.Result) {
	response := envelope{ID: jsontext.Value(id.Raw)}
	if result, err := handler(ctx, params); err != nil {
		response.Error = Args{"code": -32601, "message": err.Error()}
	} else {
		response.Result = e.encode(result)
	}
	e.write(response)
}

func (e *Editor) encode(value any) []byte {
	raw, err := json.Marshal(value)
	if err != nil {
		e.t.Errorf("cannot send %T: %v", value, err)
	}
	return raw
}

func decode[T any](e *Editor, from gjson.Result) T {
	e.t.Helper()
	var value T
	if !from.Exists() {
		return value
	}
	if err := json.Unmarshal([]byte(from.Raw), &value); err != nil {
		e.t.Errorf("the server sent %.300s: %v", from.Raw, err)
	}
	return value
}
