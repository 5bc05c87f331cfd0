package changes

import (
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"sync"
	"sync/atomic"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// An Engine applies plans and keeps their history. It is safe for concurrent use.
type Engine struct {
	// writing is the lock where there is no folder for one, as in the demo.
	writing chan struct{}

	mu        sync.Mutex
	services  map[string]*serviceFacts // by base URL
	unsaved   map[unsavedKey]*memoryFolder
	listeners []func(Event)
	lastSave  lastSave
}

type unsavedKey struct {
	origin  string
	project mcpclient.ProjectID
}

// serviceFacts are what earlier plans have shown of a service.
type serviceFacts struct {
	lacksOps     atomic.Bool
	clearsUnsent atomic.Bool // an update empties the fields that it does not carry
}

// NewEngine returns an engine. It touches no file until it is used.
func NewEngine() *Engine {
	return &Engine{writing: make(chan struct{}, 1), services: map[string]*serviceFacts{}, unsaved: map[unsavedKey]*memoryFolder{}}
}

func (e *Engine) factsOf(client *mcpclient.Client) *serviceFacts {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.services[client.BaseURL()] == nil {
		e.services[client.BaseURL()] = &serviceFacts{}
	}
	return e.services[client.BaseURL()]
}

// lock keeps this machine's other processes from writing one record, or with no Kind any of
// a project's, until it is undone. So a slow write of one record does not hold up the others.
func (e *Engine) lock(ctx context.Context, conn *session.Connection, scope resource.Ref) (unlock func(), err error) {
	if conn.Dirs.State != "" {
		project := filepath.Join(conn.Dirs.State, "locks", tag(conn.Client.Origin())+"-"+scope.Project.String())
		if unlock, err := lockFiles(ctx, project, scope); err == nil {
			return unlock, nil
		}
	}
	if ctx.Err() == nil {
		select {
		case e.writing <- struct{}{}:
			return func() { <-e.writing }, nil
		case <-ctx.Done():
		}
	}
	return nil, mcpclient.Interrupted(ctx)
}

// lockFiles takes a project's lock, or shares it and takes that of a record.
func lockFiles(ctx context.Context, project string, scope resource.Ref) (unlock func(), err error) {
	const recordLocks = 64 // records share them, since a lock's file can never be removed safely
	if scope.Kind == nil {
		return privatefile.Lock(ctx, project)
	}
	unlockProject, err := privatefile.LockShared(ctx, project)
	if err != nil || scope.ID == "" {
		return unlockProject, err
	}
	unlockRecord, err := privatefile.Lock(ctx, fmt.Sprintf("%s-%d", project, crc32.ChecksumIEEE([]byte(scope.ID))%recordLocks))
	if err != nil {
		unlockProject()
		return nil, err
	}
	return func() { unlockRecord(); unlockProject() }, nil
}

// An Event says that something may have changed on the service through this engine.
type Event struct {
	// Ref is a record or the data. With no Kind, anything in its project may have changed.
	Ref   resource.Ref
	Paths []rawjson.Path
	// Restored are the changes by which the user, and no agent, has undone an entry.
	Restored []*Change
}

// OnChange adds a function that is told of each event. It must not block.
func (e *Engine) OnChange(listen func(Event)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listeners = append(e.listeners, listen)
}

func (e *Engine) announce(conn *session.Connection, plan *Plan, isOwnUndo bool) {
	var events []Event
	for _, rec := range byRecord(plan.In(Saved, Unknown, Ignored, Altered)) {
		event := Event{Ref: rec.ref, Paths: pathsBelow(rec.changes, 0)}
		if isOwnUndo {
			event.Restored = matching(rec.changes, func(c *Change) bool { return c.State == Saved && !c.overwrites })
		}
		events = append(events, event)
	}
	e.emit(conn, plan.Project, events...)
}

func (e *Engine) emit(conn *session.Connection, project mcpclient.ProjectID, events ...Event) {
	e.mu.Lock()
	listeners := e.listeners
	e.mu.Unlock()
	for _, event := range events {
		for _, listen := range listeners {
			listen(event)
		}
	}
	if len(events) > 0 {
		conn.Tree.AnnounceHistory(project)
	}
}
