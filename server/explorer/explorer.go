// Package explorer shows the tree and documents as plain files, for editors with no plugin.
//
// It rests on what all of them have: hover, definition, code actions, applyEdit and diagnostics.
// The tree is a text file that is drawn by editing its buffer. A document is a private copy that
// reaches the service only through a code action, never through a save.
package explorer

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// Editors attach to files by these endings.
const (
	treeName   = "explorer.agentstack.txt"
	copySuffix = ".agentstack-doc.json"
)

const (
	// settleDelay lets cached rows arrive before a draw, so that they never show as loading.
	settleDelay = 15 * time.Millisecond
	// retryDelay is how often a folder is tried while another server holds it, as during a restart.
	retryDelay = time.Second
)

// An Editor asks and shows, and holds the explorer's files.
type Editor interface {
	session.UI
	// Edit changes a buffer, if that is still at this version.
	Edit(ctx context.Context, b wire.Buffer, edits []protocol.TextEdit) error
	// Select moves the cursor in a file.
	Select(ctx context.Context, file uri.URI, at protocol.Position)
	Publish(wire.Buffer, []protocol.Diagnostic)
}

// An Explorer serves the files of one editor. It is safe for concurrent use.
type Explorer struct {
	runner  *commands.Runner
	session *session.Session
	editor  Editor
	// root holds the folders. The first release kept them in cacheRoot.
	root, cacheRoot string

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	wake  chan struct{}
	start sync.Once

	// reviewing is taken before mu, so that a text is reviewed once however many wait for that.
	reviewing sync.Mutex

	mu      sync.Mutex
	folders []*folder // new files go in the first
	views   map[uri.URI]*view
	tree    tree
	asker   *asker // whose question is on show
	swept   bool
	// flagsUsed holds the paths of the folders whose flags have been applied.
	flagsUsed map[string]bool
}

// A view is an open buffer, and what it turned out to be.
type view struct {
	wire.Buffer
	file    *file   // if it is a copy or a draft
	screen  *screen // if it is a tree
	problem error   // if it is neither
	inDemo  *bool   // what the tree last showed

	// editedAt is the version that an edit was last sent for. No other is sent until the buffer moves on.
	editedAt  *int32
	published string
}

// New returns an explorer whose folders lie in the state folder. It does nothing until one of its files is used.
func New(runner *commands.Runner, editor Editor) *Explorer {
	dirs := runner.Session.Dirs()
	x := &Explorer{
		runner: runner, session: runner.Session, editor: editor, root: rootIn(dirs.State), cacheRoot: rootIn(dirs.Cache),
		wake: make(chan struct{}, 1), views: map[uri.URI]*view{}, flagsUsed: map[string]bool{},
		tree: tree{branches: map[string]*branch{}, expanded: map[string]bool{}},
	}
	x.session.Listen(session.Listener{TreeChanged: x.treeChanged, StatusChanged: func(wire.Status) { x.redraw() }})
	x.ctx, x.stop = context.WithCancel(context.Background())
	return x
}

// service names where requests go now.
func (x *Explorer) service() string { return x.session.Connection().Service() }

func (x *Explorer) projectName(id mcpclient.ProjectID) string {
	return x.session.Connection().KnownProject(id).String()
}

// Claims reports whether a file may be one of the explorer's.
func Claims(document uri.URI) bool {
	name := string(document)
	return document.IsFile() && (strings.HasSuffix(name, "/"+treeName) || strings.HasSuffix(name, copySuffix) || isRunbook(name))
}

func isRunbook(name string) bool { return strings.HasSuffix(name, runbook.Suffix) }

// Changed takes note of a buffer that was opened or edited.
func (x *Explorer) Changed(b wire.Buffer) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ctx.Err() != nil {
		return
	}
	v, wasOpen := x.views[b.URI]
	if !wasOpen {
		v = &view{Buffer: b}
		if x.attach(v); v.problem != nil && isRunbook(string(b.URI)) {
			return // the user's own
		}
		x.views[b.URI] = v
		x.start.Do(func() { x.tasks.Go(x.work) })
	}
	v.Buffer = b
	switch {
	case v.screen != nil:
		v.screen.changed(b.Text)
	case v.file != nil && wasOpen:
		x.edited(v.file)
	}
	x.redraw()
}

// attach finds out what a buffer is, and takes over its folder if nobody has it.
func (x *Explorer) attach(v *view) {
	dir, name := filepath.Split(v.URI.FsPath())
	x.useFlags(filepath.Clean(dir), name)
	f, err := x.folderAt(filepath.Clean(dir))
	switch v.problem = err; {
	case err != nil:
	case name == treeName:
		v.screen, f.abandoned = &screen{}, false
	case f.files[name] != nil:
		v.file = f.files[name]
		x.opened(v.file, v)
	default:
		v.problem = errUnlinked
	}
}

var errUnlinked = mcpclient.Errorf(mcpclient.Invalid, "This file is no longer linked to AgentStack. Open the document again from the explorer.")

// Closed takes note of a buffer that was closed.
func (x *Explorer) Closed(document uri.URI) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if v := x.views[document]; v != nil && v.file != nil {
		v.file.closed()
	}
	delete(x.views, document)
	x.redraw()
}

// Close removes the explorer's files, but for those that hold work.
func (x *Explorer) Close() {
	x.mu.Lock()
	x.stop()
	x.mu.Unlock()
	x.tasks.Wait()

	x.mu.Lock()
	defer x.mu.Unlock()
	for _, f := range x.folders {
		if err := x.release(f); err != nil {
			x.session.Log.Warn("cannot tidy the explorer's folder", zap.Error(err))
		}
	}
	x.folders = nil
	clear(x.views)
}

// redraw asks for every buffer to be brought up to date. It needs no lock.
func (x *Explorer) redraw() {
	select {
	case x.wake <- struct{}{}:
	default:
	}
}

// work is the only goroutine that edits buffers and publishes diagnostics, which keeps both in order.
func (x *Explorer) work() {
	for {
		select {
		case <-x.ctx.Done():
			return
		case <-x.wake:
		}
		if x.load() {
			time.Sleep(settleDelay)
		}
		x.reviewFiles()
		for _, send := range x.updates(x.session.Status()) {
			send()
		}
	}
}

// updates returns the edits that buffers need, to be sent without the lock.
func (x *Explorer) updates(status wire.Status) (sends []func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for document, v := range x.views {
		if errors.Is(v.problem, errHeld) {
			x.attach(v)
			time.AfterFunc(retryDelay, x.redraw)
		}
		x.publish(v)
		if v.editedAt != nil && *v.editedAt == v.Version {
			continue
		}
		var edits []protocol.TextEdit
		if v.screen != nil {
			x.sweep()
			x.rememberDemo(v, status.Demo)
			edits = v.screen.draw(v.Text, x.page(status))
			if at, found := v.screen.find(x.tree.wanted); found && len(edits) == 0 {
				x.tree.wanted = ""
				sends = append(sends, func() { x.editor.Select(x.ctx, document, at) })
			}
		} else if v.file != nil && v.file.reloading != nil && v.file.reloading.over == v.Version {
			edits = replaceAll(v.Text, v.file.reloading.Text)
		}
		if len(edits) > 0 {
			b := v.Buffer
			v.editedAt = &b.Version
			sends = append(sends, func() { x.edit(v, b, edits) })
		}
	}
	return sends
}

func (x *Explorer) edit(v *view, b wire.Buffer, edits []protocol.TextEdit) {
	if x.editor.Edit(x.ctx, b, edits) != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		v.editedAt = nil
	}
}
