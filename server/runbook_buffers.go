package server

import (
	"slices"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// openRunbooks keeps the diagnostics of the open runbooks up to date: at once
// after an edit, and again when the catalog, a schema or the project changes.
type openRunbooks struct {
	server *server

	mu         sync.Mutex
	open       map[uri.URI]*openRunbook
	running    map[runningStep]bool
	lastStatus wire.Status
	exited     bool
	work       sync.WaitGroup
}

type runningStep struct {
	document uri.URI
	step     string
}

type openRunbook struct {
	buffer
	file     func() *runbook.File // parses when first called
	failures runbook.Failures
	// One goroutine checks while stale is set, so a burst of edits costs one check.
	stale, checking bool
}

func newOpenRunbooks(s *server) *openRunbooks {
	o := &openRunbooks{server: s, open: map[uri.URI]*openRunbook{}, running: map[runningStep]bool{}}
	s.session.Listen(session.Listener{TreeChanged: o.treeChanged, StatusChanged: o.statusChanged})
	return o
}

// spawn runs work in the background, unless the server has ended. o.mu is held.
func (o *openRunbooks) spawn(work func()) {
	if !o.exited {
		o.work.Go(work)
	}
}

func (o *openRunbooks) exit() {
	o.mu.Lock()
	o.exited = true
	o.mu.Unlock()
	o.work.Wait()
}

func (o *openRunbooks) changed(b buffer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.open[b.URI]
	if r == nil {
		r = &openRunbook{}
		o.open[b.URI] = r
	}
	r.buffer, r.file = b, sync.OnceValue(func() *runbook.File { return runbook.Parse(b.Text) })
	o.recheck(r)
}

func (o *openRunbooks) closed(b buffer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.open, b.URI)
}

func (o *openRunbooks) File(document uri.URI) *runbook.File {
	if b, isOpen := o.server.buffers.get(document); isOpen {
		return o.parsed(b)
	}
	return nil
}

// parsed shares one parse among the requests about one text.
func (o *openRunbooks) parsed(b buffer) *runbook.File {
	parse := func() *runbook.File { return runbook.Parse(b.Text) }
	o.mu.Lock()
	if r := o.open[b.URI]; r != nil && r.buffer == b {
		parse = r.file
	}
	o.mu.Unlock()
	return parse()
}

func (o *openRunbooks) Begin(document uri.URI, step string) (end func(), ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := runningStep{document, step}
	if o.running[key] {
		return nil, false
	}
	o.running[key] = true
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.running, key)
	}, true
}

func (o *openRunbooks) Ran(document uri.URI, failures runbook.Failures) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if r := o.open[document]; r != nil {
		r.failures = failures
		o.recheck(r)
	}
}

func (o *openRunbooks) treeChanged(ids []string) {
	if slices.Contains(ids, "") || slices.Contains(ids, treeview.ActionsID) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.recheckAll()
	}
}

func (o *openRunbooks) statusChanged(status wire.Status) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if status.State != o.lastStatus.State || status.Text != o.lastStatus.Text {
		o.recheckAll()
	}
	o.lastStatus = status
}

// recheckAll follows a change in what runbooks are read against. o.mu is held.
func (o *openRunbooks) recheckAll() {
	for _, r := range o.open {
		o.recheck(r)
	}
	if s := o.server; len(o.open) > 0 && s.editor.capabilities.Get("workspace.codeLens.refreshSupport").Bool() {
		o.spawn(func() { _ = s.editor.callBriefly(s.ctx, protocol.MethodWorkspaceCodeLensRefresh, nil, nil) })
	}
}

// recheck publishes a runbook's diagnostics soon. o.mu is held.
func (o *openRunbooks) recheck(r *openRunbook) {
	if r.stale = true; r.checking {
		return
	}
	r.checking = true
	o.spawn(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		for r.stale {
			r.stale = false
			snapshot := *r
			o.mu.Unlock()
			diagnostics := o.check(snapshot)
			o.mu.Lock()
			if o.open[r.URI] == r && r.buffer == snapshot.buffer {
				o.server.publishDiagnostics(r.buffer, diagnostics)
			}
		}
		r.checking = false
	})
}

// check uses what is at hand, and starts fetching what is not.
func (o *openRunbooks) check(r openRunbook) []protocol.Diagnostic {
	conn, file := o.server.session.Connection(), r.file()
	env := runbookEnv(conn)
	if conn.SignedIn() {
		conn.Catalog.Load()
		o.work.Go(func() {
			if conn.Catalog.WithSchemas(o.server.ctx, file.Actions()...) != env.Catalog {
				o.mu.Lock()
				defer o.mu.Unlock()
				if current := o.open[r.URI]; current != nil {
					o.recheck(current)
				}
			}
		})
	}
	return append(r.failures.Mark(file), file.Diagnostics(env)...)
}
