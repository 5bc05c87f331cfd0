package main

import (
	"bufio"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
)

type object = map[string]any

// A process is a JSON-RPC server on stdio. This client keeps no transcript and
// decodes next to nothing, so that the time is the server's.
type process struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	lines   bool // messages are lines, as in MCP, not LSP frames
	lastID  int
	version int // of the latest change to any buffer
	// heard holds the params of the latest message of each method.
	heard  map[string]gjson.Result
	onEdit func(edit gjson.Result)
}

func (s *service) spawn(command *exec.Cmd) *process {
	command.Stderr = os.Stderr
	p := &process{command: command, in: must(command.StdinPipe()), version: 1, heard: map[string]gjson.Result{}}
	p.out = bufio.NewReaderSize(must(command.StdoutPipe()), 1<<16)
	check(command.Start())
	s.processes = append(s.processes, p)
	return p
}

// daemon starts the program as a plugin would.
func (s *service) daemon() *process {
	return s.spawn(s.command()).initialize(object{"prompts": true, "documents": true})
}

func (p *process) initialize(features object) *process {
	p.call("initialize", object{
		"capabilities":          object{"workspace": object{"applyEdit": true}},
		"initializationOptions": object{"client": features},
	})
	p.notify("initialized", object{})
	return p
}

// agent starts the MCP bridge.
func (s *service) agent(args ...string) *process {
	p := s.spawn(s.command(append([]string{"mcp"}, args...)...))
	p.lines = true
	p.call("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "0"}})
	p.notify("notifications/initialized", object{})
	return p
}

func (p *process) frame(message object) []byte {
	message["jsonrpc"] = "2.0"
	body := must(json.Marshal(message))
	if p.lines {
		return append(body, '\n')
	}
	return fmt.Appendf(nil, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

func (p *process) send(message object) { must(p.in.Write(p.frame(message))) }

// receive reads one message. It agrees to whatever the server asks.
func (p *process) receive() gjson.Result {
	var body strings.Builder
	if p.lines {
		body.WriteString(must(p.out.ReadString('\n')))
	} else {
		length := must(strconv.Atoi(must(textproto.NewReader(p.out).ReadMIMEHeader()).Get("Content-Length")))
		body.Grow(length)
		must(io.CopyN(&body, p.out, int64(length)))
	}
	message := gjson.Parse(body.String())
	// Only a request or notification has a method, and it comes before any large member.
	if method := gjson.Get(message.Raw[:min(len(message.Raw), 200)], "method").Str; method != "" {
		p.heard[method] = message.Get("params")
		if id := message.Get("id"); id.Exists() {
			params := p.heard[method]
			if edit := params.Get("edit"); edit.Exists() {
				p.onEdit(edit)
			}
			p.send(object{"id": id.Value(), "result": object{
				"success": true, "applied": true, "title": params.Get("actions.0.title").Str, "id": params.Get("items.0.id").Str,
			}})
		}
		return gjson.Result{}
	}
	return message
}

func (p *process) notify(method string, params object) {
	p.send(object{"method": method, "params": params})
}

// call returns the whole reply, whose result is under "result".
func (p *process) call(method string, params object) gjson.Result {
	reply, _ := p.timedCall(method, params)
	return reply
}

// timedCall starts the clock once the request is encoded.
func (p *process) timedCall(method string, params object) (gjson.Result, cost) {
	p.lastID++
	request := p.frame(object{"id": p.lastID, "method": method, "params": params})
	started := time.Now()
	must(p.in.Write(request))
	for {
		if reply := p.receive(); reply.Exists() {
			expect(!strings.Contains(reply.Raw[:min(len(reply.Raw), 60)], `"error"`), "%s: %s", method, reply.Raw)
			return reply, since(started)
		}
	}
}

// await reads on until the server sends method with params that are wanted.
func (p *process) await(method string, wanted func(params gjson.Result) bool) gjson.Result {
	for params, heard := p.heard[method]; !heard || !wanted(params); params, heard = p.heard[method] {
		p.receive()
	}
	defer delete(p.heard, method)
	return p.heard[method]
}

func (p *process) children(id string) gjson.Result {
	return p.call("agentstack/tree/children", object{"id": id}).Get("result.nodes")
}

func (p *process) run(command string, arguments object) gjson.Result {
	return p.call("workspace/executeCommand", object{"command": "agentstack-mcp." + command, "arguments": []object{arguments}}).Get("result")
}

// A document is as a daemon read it.
type document struct {
	p                  *process
	uri, text, version string
	readOnly           bool
	read               cost
}

func (p *process) read(uri string) document {
	reply, took := p.timedCall("agentstack/document/read", object{"uri": uri})
	result := reply.Get("result").Map()
	return document{p, uri, result["text"].Str, result["version"].Str, result["readOnly"].Bool(), took}
}

func (d document) save(text string) cost {
	_, took := d.p.timedCall("agentstack/document/write", object{"uri": d.uri, "text": text, "version": d.version})
	return took
}

func (p *process) open(uri, text string) {
	p.notify("textDocument/didOpen", object{"textDocument": object{"uri": uri, "languageId": "json", "version": 1, "text": text}})
}

func (p *process) change(uri string, change object) {
	p.version++
	p.notify("textDocument/didChange", object{"textDocument": object{"uri": uri, "version": p.version}, "contentChanges": []object{change}})
}

// typeOver replaces some columns of a buffer's second line, and counts the diagnostics that follow.
func (p *process) typeOver(uri string, from, to int, text string) int {
	p.change(uri, object{"range": object{"start": object{"line": 1, "character": from}, "end": object{"line": 1, "character": to}}, "text": text})
	isCurrent := func(params gjson.Result) bool { return int(params.Get("version").Int()) == p.version }
	return int(p.await("textDocument/publishDiagnostics", isCurrent).Get("diagnostics.#").Int())
}

func (p *process) tool(name string, input object) string {
	result := p.call("tools/call", object{"name": name, "arguments": input}).Get("result")
	expect(!result.Get("isError").Bool(), "%s: %s", name, result.Raw)
	return result.Get("content.0.text").Str
}

// memory returns a field of Linux's /proc/PID/status in MiB, or 0 once the process has exited.
func memory(command *exec.Cmd, field string) float64 {
	var kib float64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
	_, figure, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(figure, &kib)
	return kib / 1024
}

func (p *process) memory(field string) float64 {
	size := memory(p.command, field)
	expect(size > 0, "the process has no %s", field)
	return size
}

// withPeak adds the process's peak memory so far.
func (p *process) withPeak(c cost) cost {
	c.peak = p.memory("VmHWM")
	return c
}

// cpu returns the processor time used so far, in clock ticks of 10 ms.
func (p *process) cpu() time.Duration {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.command.Process.Pid)))), ") ")
	fields := strings.Fields(rest)
	return time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * 10 * time.Millisecond
}
