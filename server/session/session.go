// Package session holds what every face of the program shares: the settings, the
// client, the selected project and the status. It is also the one place where a write
// is allowed or refused. Signing in and out is the job of package account.
package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// Options configure a [Session].
type Options struct {
	Version string
	Flags   Layer
	Getenv  func(string) string
	// Environ, if set, lists the environment, in which misspelt guards are then noticed.
	Environ func() []string
	Log     *zap.Logger

	// Workspace is the folder for which the selected project is remembered.
	Workspace string
	// Settings are the editor's, at start.
	Settings Layer
	// SecretStorage is the editor's, if it has one.
	SecretStorage auth.Store
	// NodeActions returns the commands that belong on a node.
	NodeActions func(treeview.Node) []treeview.Command
	// History returns the rows of a project's history branch.
	History func(*Connection, mcpclient.ProjectID) (treeview.History, error)
	// SignedOut is called when the last credential of a connection has been removed.
	SignedOut func(*Connection)
}

// A Listener hears of changes. Its functions must not block.
type Listener struct {
	TreeChanged   func(ids []string)
	StatusChanged func(wire.Status)
}

// A Session is one editor's or one command's view of AgentStack. It is safe for
// concurrent use.
type Session struct {
	Options
	// startURL is the base URL to which a key from the environment belongs.
	startURL string
	// ctx ends at Close, which waits for background.
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mu        sync.Mutex
	file      settingsFile
	editor    Layer
	settings  Settings
	demo      *bool // the user's own switch, which beats the setting
	conn      *Connection
	vaults    map[vaultKey]*auth.Vault // they outlive connections, since some hold secrets in memory
	listeners []Listener
	closed    bool

	// publishing keeps the notifications of the status in order. published is the last, so that none is sent twice.
	publishing sync.Mutex
	published  wire.Status
}

// New returns a session. It reads only the settings file, and sends nothing until it is used.
func New(o Options) *Session {
	s := &Session{Options: o, editor: o.Settings, vaults: map[vaultKey]*auth.Vault{}}
	s.file = readSettingsFile(s.SettingsPath())
	s.settings = s.resolve()
	s.startURL = s.settings.BaseURL
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// receivingGrace is how long the end of the process is put off for a secret on its way.
const receivingGrace = 5 * time.Second

// Close ends background work.
func (s *Session) Close() {
	s.mu.Lock()
	conn, vaults := s.conn, slices.Collect(maps.Values(s.vaults))
	s.closed, s.listeners = true, nil
	s.mu.Unlock()
	s.stop()
	s.background.Wait()
	if conn != nil {
		conn.close()
	}
	stored := make(chan struct{})
	go func() {
		for _, vault := range vaults {
			vault.Wait()
		}
		close(stored)
	}()
	select {
	case <-stored:
	case <-time.After(receivingGrace):
	}
}

// inBackground runs work that Close waits for, unless the session is closed.
func (s *Session) inBackground(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.background.Go(work)
	}
}

// Listen adds a listener.
func (s *Session) Listen(l Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, l)
}

func (s *Session) audience() []Listener {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listeners
}

func (s *Session) announceTree(ids []string) {
	for _, l := range s.audience() {
		l.TreeChanged(ids)
	}
	s.publishStatus() // a name that it shows may have arrived
}

// Current returns the settings in force.
func (s *Session) Current() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// Configure replaces the editor's settings.
func (s *Session) Configure(editor Layer) {
	s.update(func() {
		if editor["demo"] != s.editor["demo"] {
			s.demo = nil
		}
		s.editor = editor
	})
}

// AddFlags applies flags that the user gave to another run of the program for this one, as with
// the explorer subcommand.
func (s *Session) AddFlags(more Layer) {
	s.update(func() {
		flags := Layer{}
		maps.Copy(flags, s.Flags)
		maps.Copy(flags, more)
		if s.Flags = flags; more["demo"] != "" {
			s.demo = nil
		}
	})
}

// SetDemo switches to or from the built-in emulator.
func (s *Session) SetDemo(on bool) { s.update(func() { s.demo = &on }) }

func (s *Session) update(change func()) {
	s.mu.Lock()
	old, conn := s.settings, s.conn
	change()
	s.settings = s.resolve()
	now := s.settings
	reconnect := now.Endpoint != old.Endpoint || now.Sources["apiKey"] != old.Sources["apiKey"] || fmt.Sprint(now.Problem) != fmt.Sprint(old.Problem)
	if conn != nil && !reconnect {
		conn.settings.Project = now.Project // or the next connection would take it for news, and select it again
	}
	s.mu.Unlock()

	switch {
	case conn == nil:
	case reconnect:
		s.Reconnect()
	case now.Project != old.Project && now.Project != 0:
		conn.setSelection(selection{Project: conn.KnownProject(now.Project), configured: true})
	}
	s.publishStatus()
}

// Connection returns the present connection, making it if need be.
func (s *Session) Connection() *Connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		s.conn = s.connect(nil)
	}
	return s.conn
}

// Reconnect replaces the connection after the origin or the credential has
// changed. That drops the cache, and stops requests that wait for the user.
func (s *Session) Reconnect() { s.replace(nil) }

// replace is Reconnect, but does nothing if stale is given and has been replaced already.
func (s *Session) replace(stale *Connection) {
	s.mu.Lock()
	old := s.conn
	if old == nil || s.closed || (stale != nil && stale != old) {
		s.mu.Unlock()
		return
	}
	s.conn = s.connect(old)
	if !s.conn.isLoaded() {
		s.background.Go(func() { s.Wake(s.ctx) })
	}
	// Closing waits for the connection's fetches, and the caller may be one of them.
	s.background.Go(old.close)
	s.mu.Unlock()
	s.announceTree(old.Tree.Served())
}
