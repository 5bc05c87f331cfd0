package changes

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"agentstack-sidecar/mcpclient"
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
	const (
		retry       = 5 * time.Millisecond
		recordLocks = 64 // records share them, since a lock's file can never be removed safely
	)
	folder := filepath.Join(conn.Dirs.State, "locks")
	if conn.Dirs.State != "" && os.MkdirAll(folder, 0o700) == nil {
		project := flock.New(filepath.Join(folder, tag(conn.Client.Origin())+"-"+scope.Project.String()))
		record := flock.New(fmt.Sprintf("%s-%d", project.Path(), crc32.ChecksumIEEE([]byte(scope.ID))%recordLocks))
		unlock = func() { _, _ = record.Unlock(), project.Unlock() } // closing a file releases it in any case
		if scope.Kind == nil {
			_, err = project.TryLockContext(ctx, retry)
		} else if _, err = project.TryRLockContext(ctx, retry); err == nil && scope.ID != "" {
			_, err = record.TryLockContext(ctx, retry)
		}
		if err == nil {
			return unlock, nil
		}
		unlock()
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

// An Event says that something may have changed on the service through this engine.
type Event struct {
	// Ref is a record or the data. With no Kind, anything in its project may have changed.
	Ref   resource.Ref
	Paths []rawjson.Path
	// Source is that of the [Options].
	Source any
	// Restored are the changes by which the user, and no agent, has undone an entry.
	Restored []*Change
}

// OnChange adds a function that is told of each event. It must not block.
func (e *Engine) OnChange(listen func(Event)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listeners = append(e.listeners, listen)
}

func (e *Engine) announce(conn *session.Connection, plan *Plan, source any, isOwnUndo bool) {
	var events []Event
	for _, rec := range byRecord(plan.In(Saved, Unknown, Ignored, Altered)) {
		event := Event{Ref: rec.ref, Paths: pathsBelow(rec.changes, 0), Source: source}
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
