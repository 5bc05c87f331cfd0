package emulator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// addControlRoutes lets tests in other languages steer the emulator. The routes
// sit at the origin, not under /mcp, and need [Key] in X-API-Key. They are never
// logged, delayed or faulted. Success is 200 with JSON, which is null where there
// is nothing to tell; a mistake is 400 with {"detail": "…"}.
//
//	GET    /_emulator/requests          {"count": 2, "requests": [Request…]}; params, context and options are JSON text
//	GET    /_emulator/writes            {"total": 1, "actions": {"projects.patch_data": 1}}
//	POST   /_emulator/reset             empties the log, and zeroes both counts
//	GET    /_emulator/data/4107?path=   the true data at a dotted path, or all of it
//	PUT    /_emulator/data/4107?path=   replaces it with the body
//	DELETE /_emulator/data/4107?path=   deletes it
//	GET    /_emulator/rows/4107/rules   the stored rows: assets, rules, tasks, buffs or transactions
//	PUT    /_emulator/rows/4107/rules   replaces the row that has the body's id, or adds it
//	POST   /_emulator/faults            queues a Fault: {"kind": "status", "status": 503, "count": 2, "action": "assets.list"}
//	GET    /_emulator/faults            the counts of injected faults, by kind
//	DELETE /_emulator/faults            removes the faults that are still to come
//	POST   /_emulator/latency           {"requestMs": 80, "stepMs": 5}
//	POST   /_emulator/approve           approves every pending device code
//	POST   /_emulator/deny              denies them
//	POST   /_emulator/revoke            {"key": "…"}
//
// A fault's count is 1 unless given, its action limits it to requests with such
// a step, and a stall takes "delayMs".
func (s *Server) addControlRoutes(mux *http.ServeMux) {
	route := func(pattern string, handle func(*controlRequest) (*node, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.answerControl(w, r, handle).send(w) })
	}
	command := func(pattern string, do func()) {
		route(pattern, func(*controlRequest) (*node, error) { do(); return nil, nil })
	}
	route("GET /_emulator/requests", func(*controlRequest) (*node, error) {
		requests, err := marshal(s.Requests())
		return object("count", s.RequestCount(), "requests", requests), err
	})
	route("GET /_emulator/writes", func(*controlRequest) (*node, error) {
		actions, err := marshal(s.Writes())
		return object("total", s.WriteCount(), "actions", actions), err
	})
	command("POST /_emulator/reset", s.ResetLog)
	route("/_emulator/data/{project}", s.controlData)
	route("/_emulator/rows/{project}/{list}", s.controlRows)
	route("POST /_emulator/faults", s.controlFault)
	route("GET /_emulator/faults", func(*controlRequest) (*node, error) { return marshal(s.Faults()) })
	command("DELETE /_emulator/faults", s.ClearFaults)
	route("POST /_emulator/latency", func(r *controlRequest) (*node, error) {
		s.SetLatency(milliseconds(r.body.get("requestMs").integer()), milliseconds(r.body.get("stepMs").integer()))
		return nil, nil
	})
	route("POST /_emulator/approve", func(*controlRequest) (*node, error) { return toNode(s.Approve("")), nil })
	route("POST /_emulator/deny", func(*controlRequest) (*node, error) { return toNode(s.Deny("")), nil })
	route("POST /_emulator/revoke", func(r *controlRequest) (*node, error) {
		s.RevokeKey(r.body.get("key").text())
		return nil, nil
	})
}

type controlRequest struct {
	*http.Request
	project int64 // one that exists, if the route has one
	body    *node
}

func (s *Server) answerControl(w http.ResponseWriter, r *http.Request, handle func(*controlRequest) (*node, error)) reply {
	if credential(r) != Key {
		return problem(http.StatusUnauthorized, "The control routes need the account's key.")
	}
	request := &controlRequest{Request: r}
	if id := r.PathValue("project"); id != "" {
		if request.project, _ = strconv.ParseInt(id, 10, 64); s.project(request.project) == nil {
			return problem(http.StatusBadRequest, "there is no project "+id)
		}
	}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err == nil && len(bytes.TrimSpace(text)) > 0 {
		request.body, err = parse(text)
	}
	var result *node
	if err == nil {
		result, err = handle(request)
	}
	if err != nil {
		return problem(http.StatusBadRequest, err.Error())
	}
	return ok(cmp.Or(result, toNode(nil)))
}

func marshal(value any) (*node, error) {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return rawNode(string(text)), nil
}

func milliseconds(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

func (s *Server) controlData(r *controlRequest) (*node, error) {
	switch path := r.URL.Query().Get("path"); {
	case r.Method == http.MethodGet:
		return rawNode(cmp.Or(s.Data(r.project, path), "null")), nil
	case r.Method == http.MethodPut && r.body != nil, r.Method == http.MethodDelete && r.body == nil:
		s.SetData(r.project, path, r.body.source())
		return nil, nil
	}
	return nil, errors.New("use GET, DELETE, or PUT with a JSON body")
}

func (s *Server) controlRows(r *controlRequest) (*node, error) {
	switch list := List(r.PathValue("list")); {
	case !slices.Contains([]List{Assets, Rules, Tasks, Buffs, Transactions}, list):
		return nil, fmt.Errorf("there is no list %q", list)
	case r.Method == http.MethodGet:
		return rawNode("[" + strings.Join(s.Rows(r.project, list), ",") + "]"), nil
	case r.Method == http.MethodPut && r.body.get(list.idKey()).is('"'):
		s.SetRow(r.project, list, r.body.String())
		return r.body, nil
	default:
		return nil, fmt.Errorf("use GET, or PUT with a row that has %q", list.idKey())
	}
}

func (s *Server) controlFault(r *controlRequest) (*node, error) {
	var order struct {
		Fault
		Count   int   `json:"count"`
		DelayMs int64 `json:"delayMs"`
	}
	if err := json.Unmarshal([]byte(r.body.String()), &order, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	if !slices.Contains(faultKinds(), order.Kind) {
		return nil, fmt.Errorf("kind must be one of %v", faultKinds())
	}
	if order.Status != 0 && (order.Status < 200 || order.Status > 599) {
		return nil, errors.New("status must be from 200 to 599")
	}
	var match func(Request) bool
	if order.Action != "" {
		match = Calls(order.Action)
	}
	order.Delay = milliseconds(order.DelayMs)
	s.QueueFault(order.Fault, cmp.Or(order.Count, 1), match)
	return nil, nil
}
