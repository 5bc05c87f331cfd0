package emulator

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const maxBodyBytes = 128 << 20

// exchange is one request to the service, from arrival to reply.
type exchange struct {
	Request
	http    *http.Request
	options *Options
	text    []byte // the body
	body    *node  // nil unless the body is JSON
	steps   []*node
	traceID string
	fault   *Fault
}

// reply is an answer that is not yet sent, so that a fault can spoil it.
type reply struct {
	status int
	header http.Header
	body   *node
	page   string // HTML, in place of body
}

func ok(body *node) reply { return reply{status: http.StatusOK, body: body} }

// problem is an HTTP error as the service's web framework writes it.
func problem(status int, detail any) reply {
	return reply{status: status, body: object("detail", detail)}
}

func notFound() reply { return problem(http.StatusNotFound, "Not Found") }

func (s *Server) newRoutes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, steps func(*exchange) []*node, answer func(*exchange) reply) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, steps, answer) })
	}
	route("POST /mcp", batchSteps, s.answerPost)
	route("POST /mcp/{$}", batchSteps, s.answerPost)
	mux.HandleFunc("GET /mcp/resources/notifications", s.serveFeed)
	route("POST /mcp/tools", toolCallStep, s.answerToolCall)
	route("POST /mcp/tools/{action}", namedToolStep, s.answerNamedTool)
	route("GET /mcp/tools/{action}", nil, s.answerToolSchema)
	route("GET /mcp/actions", nil, s.answerCatalog)
	route("GET /mcp/health", nil, s.answerHealth)
	route("POST /api/oauth2/device/authorize", nil, s.answerAuthorize)
	route("POST /api/oauth2/token", nil, s.answerToken)
	route("GET /activate", nil, activationForm)
	route("POST /activate", nil, s.answerActivation)
	route("/", nil, func(*exchange) reply { return notFound() })
	s.addControlRoutes(mux)
	return mux
}

// serve gives every route the same log, latency and faults.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, steps func(*exchange) []*node, answer func(*exchange) reply) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		problem(http.StatusRequestEntityTooLarge, "The body is cut short, or over 128 MiB.").send(w)
		return
	}
	x := &exchange{http: r, options: s.options.Load(), text: text}
	x.Request = Request{
		Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery,
		Header: r.Header.Clone(), Key: credential(r), BodySize: len(text),
	}
	if steps != nil {
		x.body, _ = parse(bytes.Clone(text)) // the route refuses a body that is not JSON
		x.steps = steps(x)
		x.Context, x.Options = x.body.get("context").source(), x.body.get("options").source()
		for _, step := range x.steps {
			x.Steps = append(x.Steps, describeStep(step))
		}
	}
	if x.fault = s.faults.choose(x.Request); x.fault != nil {
		x.Fault = x.fault.Kind
	}
	x.traceID = fmt.Sprintf("tr-%06d", s.log.add(x.Request, x.options.LogLimit))
	w.Header().Set("X-Trace-Id", x.traceID)

	pause(r.Context(), x.options.RequestLatency)
	if x.fault != nil {
		x.fault.inject(r.Context(), w, func() reply { return answer(x) })
		return
	}
	answer(x).send(w)
}

func credential(r *http.Request) string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return r.Header.Get("X-API-Key")
}

func (x *exchange) origin() string {
	if x.http.TLS != nil || x.http.Host == transportHost {
		return "https://" + x.http.Host
	}
	return "http://" + x.http.Host
}

// pause ends early when the client leaves. The work goes on, as on a real server.
func pause(ctx context.Context, duration time.Duration) {
	if duration <= 0 {
		return
	}
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

// send ignores write errors: they only mean that the client has left.
func (r reply) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	switch {
	case r.body != nil:
		w.Header().Set("Content-Type", "application/json")
		size := r.body.size()
		w.Header().Set("Content-Length", strconv.Itoa(size))
		w.WriteHeader(r.status)
		buffer := bufio.NewWriterSize(w, min(size, 64<<10))
		r.body.emit(func(piece string) { _, _ = buffer.WriteString(piece) })
		_ = buffer.Flush()
	case r.page != "":
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(r.status)
		_, _ = io.WriteString(w, r.page)
	default:
		w.WriteHeader(r.status)
	}
}

func (s *Server) answerHealth(x *exchange) reply {
	health := object("status", "healthy", "module", "mcp", "version", "0.4.24", "tools_count", 1, "actions_url", "/mcp/actions")
	if x.options.Classic {
		health = health.with("version", "0.3.0", "actions_url", (*node)(nil))
	}
	return ok(health)
}
