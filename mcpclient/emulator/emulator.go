// Package emulator is a stateful, local stand-in for the AgentStack service,
// for the demo, tests and benchmarks. It is built from the vendor's public
// documents and clients, and has never been compared with the live service.
// Where those sources disagree or are silent, [Options] has a switch.
//
// It is strict where the service is: a write without an anchor is refused, and
// a batch without a context lands in the platform's own project. It shares no
// code with the client, so that one mistake cannot hide in both.
//
// JSON crosses the Go API as text, with key order and numbers intact. A method
// that is given an unknown project or broken JSON panics, since that is a
// mistake in the calling test. All methods are safe for concurrent use.
package emulator

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// The keys that every emulator accepts.
const (
	// Key is the account's key, with every permission.
	Key = "ask_demo_account_7c1e94b05d3a"
	// NoSchedulerKey is the account's too, but lacks the scheduler permissions.
	NoSchedulerKey = "ask_demo_noscheduler_52f8a6c1"
	// ReadOnlyKey is the account's too, but cannot write.
	ReadOnlyKey = "ask_demo_readonly_9b40d7e2aa15"
	// ProjectKey is bound to Harbor, and is forbidden in any other project.
	ProjectKey = "ask_demo_harbor_e3d96f18b7c402"
)

// The demo's projects and a few of Harbor's rows. The ids are untyped, so they
// fit any integer type.
const (
	// Harbor has 250 users and rows in every list.
	Harbor = 4107
	// Lantern is a smaller project.
	Lantern = 4108
	// Quarry has empty lists, and the account may not use its scheduler.
	Quarry = 4109
	// Platform is the service's own project, where a call with no context lands.
	// It is not in the project list.
	Platform = 1

	// UserID is the account's id, and the first user of every project. The
	// other users' ids count up from it.
	UserID = 9012

	TaskID        = "task_nightly_report"
	AssetID       = "asset_gold"
	RuleID        = "rule_welcome_bonus"
	ActiveBuffID  = "6f1c2a9e-3b47-4d10-9a55-0c8e7d21b301"
	PendingBuffID = "6f1c2a9e-3b47-4d10-9a55-0c8e7d21b304"
)

// Server is one emulated service, with its own state.
type Server struct {
	options atomic.Pointer[Options]
	routes  http.Handler
	actions map[string]*action // by id and by alias
	catalog func() *catalog
	log     requestLog
	faults  faultPlan

	mu         sync.Mutex // guards all below, and is held while a step runs
	projects   map[int64]*projectState
	listed     []*projectState // the account's, in order
	grants     map[string]*grant
	feeds      map[string]*feed // by connection id
	devices    []*device
	refreshes  map[string]*refreshToken
	writes     map[string]int
	jobs       map[string]*job
	refreshed  int
	serial     int
	beforeStep func(Step)
	decoded    struct { // the last text that was read in windows
		from  *node
		runes []rune
	}
}

// New returns a service that holds the demo data.
func New(options Options) *Server {
	s := &Server{
		actions:   map[string]*action{},
		projects:  map[int64]*projectState{},
		feeds:     map[string]*feed{},
		refreshes: map[string]*refreshToken{},
		writes:    map[string]int{},
		jobs:      map[string]*job{},
		grants: map[string]*grant{
			Key:            {permissions: AllPermissions},
			NoSchedulerKey: {permissions: AllPermissions &^ SchedulerAll},
			ReadOnlyKey:    {permissions: Read | Payments | SchedulerRead},
			ProjectKey:     {permissions: AllPermissions, project: Harbor},
		},
	}
	s.options.Store(&options)
	s.routes = s.newRoutes()
	implemented := implementedActions()
	for _, a := range implemented {
		s.actions[a.id] = a
		for _, alias := range a.aliases {
			s.actions[alias] = a
		}
	}
	s.catalog = sync.OnceValue(func() *catalog { return newCatalog(implemented, s.options.Load()) })
	s.seed(&options)
	return s
}

// ServeHTTP serves the MCP routes under /mcp, OAuth under /api/oauth2, the
// /activate page, and the control routes under /_emulator.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Configure changes the options of a running server. Those that size the demo
// data are read only by [New], and the catalog is fixed when it is first used.
func (s *Server) Configure(change func(*Options)) {
	for {
		current := s.options.Load()
		next := *current
		change(&next)
		if s.options.CompareAndSwap(current, &next) {
			return
		}
	}
}

// SetLatency changes the delay of each request, and of each step in it.
func (s *Server) SetLatency(request, step time.Duration) {
	s.Configure(func(o *Options) { o.RequestLatency, o.StepLatency = request, step })
}

// BeforeStep sets a function to call just before each step runs; nil removes
// it. The step's references are resolved by then. No lock is held, so the hook
// may change the server's state, as a colleague would, or block to hold the step.
func (s *Server) BeforeStep(hook func(Step)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beforeStep = hook
}

func (s *Server) now() time.Time {
	if clock := s.options.Load().Now; clock != nil {
		return clock().UTC()
	}
	return time.Now().UTC()
}

// nextSerial numbers new records. The caller holds the lock.
func (s *Server) nextSerial() int {
	s.serial++
	return s.serial
}
