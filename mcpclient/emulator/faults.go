package emulator

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// FaultKind is a way for a request to go wrong.
type FaultKind string

// The kinds of fault, with the fields of [Fault] that each one reads.
const (
	// FaultStatus answers Status (503) with Message and RetryAfter.
	FaultStatus FaultKind = "status"
	// FaultQuota answers the 429 of a spent quota, which no wait mends.
	FaultQuota FaultKind = "quota"
	// FaultProxyPage answers Status (502) with an HTML page.
	FaultProxyPage FaultKind = "proxyPage"
	// FaultCut runs the request, sends half of the reply and drops the connection.
	FaultCut FaultKind = "cut"
	// FaultEndless sends a reply that goes on until the client leaves.
	FaultEndless FaultKind = "endless"
	// FaultStall says nothing for Delay and then answers as usual. With no Delay
	// it says nothing until the client leaves.
	FaultStall FaultKind = "stall"
	// FaultDrop drops the connection without a reply.
	FaultDrop FaultKind = "drop"
	// FaultWrongShape answers Status (200) with Body, which may be any text.
	FaultWrongShape FaultKind = "wrongShape"
	// FaultStepError fails the steps of Action (all) with Code (server_busy),
	// Message and, in the forms that show one, Status (that of the code, or 503).
	FaultStepError FaultKind = "stepError"
	// FaultRedirect answers Status (307) with Location (/mcp).
	FaultRedirect FaultKind = "redirect"
)

func faultKinds() []FaultKind {
	return []FaultKind{
		FaultStatus, FaultQuota, FaultProxyPage, FaultCut, FaultEndless,
		FaultStall, FaultDrop, FaultWrongShape, FaultStepError, FaultRedirect,
	}
}

// Fault is what goes wrong with one request.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Applied runs the request before the fault strikes, so that its writes land
	// though the client is not told. Otherwise nothing runs.
	Applied    bool          `json:"applied"`
	Status     int           `json:"status"`
	RetryAfter string        `json:"retryAfter"` // the header's text
	Message    string        `json:"message"`
	Code       string        `json:"code"`
	Action     string        `json:"action"`
	Body       string        `json:"body"`
	Location   string        `json:"location"`
	Delay      time.Duration `json:"-"`
}

type queuedFault struct {
	fault Fault
	left  int
	match func(Request) bool
}

type faultPlan struct {
	mu       sync.Mutex
	queue    []*queuedFault
	chooser  func(Request) *Fault
	injected map[FaultKind]int
}

// QueueFault injects a fault into the next count requests that match. A nil
// match takes any request, and [Calls] makes one for an action.
func (s *Server) QueueFault(fault Fault, count int, match func(Request) bool) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	if count > 0 {
		s.faults.queue = append(s.faults.queue, &queuedFault{fault, count, match})
	}
}

// SetFaults has choose pick the fault, or nil, for each request that meets no
// queued one. Calls of choose, and of matchers, come one at a time, and must
// not call the server's fault methods.
func (s *Server) SetFaults(choose func(Request) *Fault) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.chooser = choose
}

// ClearFaults removes the queued faults and the function of [Server.SetFaults].
func (s *Server) ClearFaults() {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.queue, s.faults.chooser = nil, nil
}

// Faults counts the faults that were injected, by kind.
func (s *Server) Faults() map[FaultKind]int {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return maps.Clone(s.faults.injected)
}

// RandomFaults returns a function for [Server.SetFaults] that spoils a share of
// the requests, from 0 to 1, with the given kinds or else with all. The same
// seed gives the same sequence. Stalls last up to 200 ms, and redirects stay
// within the origin. A fault that says "not run" (429, a busy step, a redirect)
// is truthful; each of the others strikes after the request ran half of the time.
func RandomFaults(seed uint64, share float64, kinds ...FaultKind) func(Request) *Fault {
	if len(kinds) == 0 {
		kinds = faultKinds()
	}
	random := rand.New(rand.NewPCG(seed, 0))
	statuses := []int{429, 500, 502, 503, 504}
	shapes := []string{``, `null`, `[]`, `{}`, `"ok"`, `{"steps":7}`, `{"steps":[null,3]}`, `{"ok":true,"steps":[]}`, `{"steps":[{"id":{}}]}`, "\xff\x00"}
	return func(r Request) *Fault {
		if random.Float64() >= share {
			return nil
		}
		fault := &Fault{Kind: kinds[random.IntN(len(kinds))], Applied: random.IntN(2) == 0}
		switch fault.Kind {
		case FaultStatus:
			if fault.Status = statuses[random.IntN(len(statuses))]; fault.Status == http.StatusTooManyRequests {
				fault.RetryAfter, fault.Applied = "0", false
			}
		case FaultWrongShape:
			fault.Body = shapes[random.IntN(len(shapes))]
		case FaultStall:
			fault.Delay = time.Duration(1+random.IntN(200)) * time.Millisecond
		case FaultStepError:
			if fault.Applied {
				fault.Code, fault.Message = "dna_timeout", "The step took too long."
			}
			if len(r.Steps) > 0 {
				fault.Action = r.Steps[random.IntN(len(r.Steps))].Action
			}
		case FaultQuota, FaultRedirect:
			fault.Applied, fault.Location = false, r.Path
		default:
		}
		return fault
	}
}

func (p *faultPlan) choose(request Request) *Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	var fault *Fault
	if i := slices.IndexFunc(p.queue, func(q *queuedFault) bool { return q.match == nil || q.match(request) }); i >= 0 {
		fault = &p.queue[i].fault
		if p.queue[i].left--; p.queue[i].left == 0 {
			p.queue = slices.Delete(p.queue, i, i+1)
		}
	} else if p.chooser != nil {
		fault = p.chooser(request)
	}
	if fault != nil {
		if p.injected == nil {
			p.injected = map[FaultKind]int{}
		}
		p.injected[fault.Kind]++
	}
	return fault
}

func (f *Fault) stepFailure(action string) *failure {
	if f == nil || f.Kind != FaultStepError || f.Action != "" && f.Action != action {
		return nil
	}
	status := http.StatusServiceUnavailable
	switch f.Code {
	case "relogin_required", "session_not_found":
		status = http.StatusUnauthorized
	case "membership_required":
		status = http.StatusForbidden
	case "dna_timeout", "batch_sub_timeout":
		status = http.StatusGatewayTimeout
	}
	return &failure{cmp.Or(f.Status, status), cmp.Or(f.Code, "server_busy"), cmp.Or(f.Message, "The service is busy.")}
}

// inject answers in place of run, which it calls at most once.
func (f *Fault) inject(ctx context.Context, w http.ResponseWriter, run func() reply) {
	run = sync.OnceValue(run)
	if f.Applied {
		run()
	}
	if f.RetryAfter != "" {
		w.Header().Set("Retry-After", f.RetryAfter)
	}
	switch f.Kind {
	case FaultStatus:
		status := cmp.Or(f.Status, http.StatusServiceUnavailable)
		problem(status, cmp.Or(f.Message, http.StatusText(status))).send(w)
	case FaultQuota:
		reply{status: http.StatusTooManyRequests, body: object(
			"error", "quota_exceeded", "reason", cmp.Or(f.Message, "This month's calls are used up."),
			"limit", 1000, "current", 1000, "requires_conversion", true, "conversion_url", "/convert")}.send(w)
	case FaultProxyPage:
		status := cmp.Or(f.Status, http.StatusBadGateway)
		reply{status: status, page: "<!doctype html>\n<html><head><title>Proxy</title></head>\n<body><h1>" +
			http.StatusText(status) + "</h1><p>The proxy answered in place of the server.</p></body></html>\n"}.send(w)
	case FaultWrongShape:
		startJSON(w, cmp.Or(f.Status, http.StatusOK), f.Body)
	case FaultRedirect:
		reply{status: cmp.Or(f.Status, http.StatusTemporaryRedirect), header: http.Header{"Location": {cmp.Or(f.Location, "/mcp")}}}.send(w)
	case FaultCut:
		text := run().body.String()
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		startJSON(w, run().status, text[:len(text)/2])
		_ = http.NewResponseController(w).Flush() // an error only means that the client has left
		panic(http.ErrAbortHandler)
	case FaultEndless:
		startJSON(w, http.StatusOK, `{"steps":[{"id":"s1","status":"success","result":"`)
		for chunk := []byte(strings.Repeat("a", 64<<10)); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	case FaultStall:
		pause(ctx, cmp.Or(f.Delay, day))
		if ctx.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		run().send(w)
	case FaultDrop:
		panic(http.ErrAbortHandler)
	case FaultStepError:
		run().send(w)
	default:
		problem(http.StatusInternalServerError, "The emulator knows no fault of kind "+quote(string(f.Kind))+".").send(w)
	}
}

func startJSON(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // an error only means that the client has left
}
