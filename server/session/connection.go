package session

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/treeview"
)

// A Connection is one origin with one credential. When either changes the
// session makes a new one, so whoever holds it cannot be redirected.
type Connection struct {
	// Client is nil if Problem is set.
	Client      *mcpclient.Client
	Tree        *treeview.Tree
	Catalog     *catalog.Source
	Credentials *auth.Provider
	Problem     error
	// Profile is "" for the default one.
	Profile string
	Demo    bool
	// Dirs are empty in the demo, which keeps nothing.
	Dirs Dirs

	session  *Session
	settings Settings
	options  mcpclient.Options
	demo     *emulator.Server

	calls  atomic.Int32 // under way
	signIn atomic.Pointer[pendingSignIn]

	mu        sync.Mutex
	selection selection
	trouble   error // why the last call failed, if that says something about the status
	tried     bool  // a call has ended
	// shownStoreError is the one that the tree last showed.
	shownStoreError string
}

// connect makes a connection from the settings. s.mu is held.
func (s *Session) connect(previous *Connection) *Connection {
	settings := s.settings
	c := &Connection{session: s, settings: settings, Demo: settings.Demo, Problem: settings.Problem}
	options := mcpclient.Options{
		BaseURL: settings.BaseURL, Timeout: settings.Timeout, UserAgent: "agentstack-sidecar/" + cmp.Or(s.Version, "dev"),
		Proxy: settings.Proxy, CAFile: settings.CAFile, AllowInsecureHTTP: settings.AllowInsecureHTTP,
		BeforeWrite: c.beforeWrite, Observe: c.observe,
		// The credentials depend on the client's origin, so they are made after it.
		Credential: func(ctx context.Context, project mcpclient.ProjectID) (string, error) {
			return c.Credentials.Secret(ctx, project)
		},
		Renew: func(ctx context.Context, project mcpclient.ProjectID, rejected string) string {
			return c.Credentials.Replace(ctx, project, rejected)
		},
		BeforeSend: func(ctx context.Context) error { return c.Credentials.Check(ctx) },
	}
	if c.Demo {
		if previous != nil && previous.Demo {
			c.demo = previous.demo
		} else {
			c.demo = emulator.New(emulator.Options{LogLimit: -1})
		}
		options.BaseURL, options.Transport = emulator.TransportURL, c.demo.Transport()
	} else {
		c.Dirs, c.Profile = s.Dirs(), settings.Profile
	}
	if c.Problem == nil {
		c.Client, c.Problem = mcpclient.New(options)
	}
	c.options = options
	if c.Credentials, c.Problem = c.newCredentials(previous); c.Problem != nil && c.Client != nil {
		c.Client.Close()
		c.Client = nil
	}
	c.selection = c.firstSelection(previous)
	c.Catalog = c.newCatalog()
	c.Tree = treeview.New(treeview.Options{
		Client: c.Client, Account: c.account, Actions: s.NodeActions, Changed: c.treeChanged, Catalog: c.Catalog,
		AccountChanged: c.accountChanged,
		History:        func(project mcpclient.ProjectID) (treeview.History, error) { return s.History(c, project) },
	})
	if c.Problem != nil {
		s.Log.Info(c.Problem.Error()) // the user is told by the status, or by the error
	}
	return c
}

func (c *Connection) close() {
	c.stopSignIn()
	c.Catalog.Close()
	if c.Client != nil {
		c.Client.Close()
	}
}

// Origin returns the service's scheme, host and port, or "" if there is a Problem.
func (c *Connection) Origin() string {
	if c.Client == nil {
		return ""
	}
	return c.Client.Origin()
}

// Service names the origin and the profile in a sentence.
func (c *Connection) Service() string {
	switch {
	case c.Demo:
		return "the demo"
	case c.Profile != "":
		return c.Origin() + " (profile " + c.Profile + ")"
	}
	return c.Origin()
}

// ClientOptions are those of the connection's client, for making one like it whose
// calls do not count towards the status.
func (c *Connection) ClientOptions() mcpclient.Options {
	options := c.options
	options.Transport, options.Observe = sharedTransport{c.Client.HTTPClient().Transport}, nil
	return options
}

// sharedTransport hides CloseIdleConnections, so that closing the borrower leaves the connections open.
type sharedTransport struct{ http.RoundTripper }

func (c *Connection) isCurrent() bool {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	return c.session.conn == c
}

func (c *Connection) treeChanged(ids []string) {
	if c.isCurrent() {
		c.session.announceTree(ids)
	}
}
