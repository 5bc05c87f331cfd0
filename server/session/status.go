package session

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"

	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// observe follows the client's calls, which are the only evidence for the status.
func (c *Connection) observe(project mcpclient.ProjectID) func(error) {
	started := time.Now()
	c.calls.Add(1)
	c.session.publishStatus()
	return func(err error) {
		c.session.Log.Debug("call", zap.Stringer("project", project), zap.Duration("took", time.Since(started)), zap.Error(err))
		c.calls.Add(-1)
		c.Credentials.Observe(project, err)
		c.noteOutcome(err)
	}
}

func (c *Connection) noteOutcome(err error) {
	c.mu.Lock()
	recovered := err == nil && stateAfter(c.trouble) == wire.Offline
	if !errors.Is(err, context.Canceled) {
		c.trouble, c.tried = nil, true
		if stateAfter(err) != wire.Ready {
			c.trouble = err
		}
	}
	c.mu.Unlock()
	if recovered {
		c.Client.Cache().RetryFaults() // or the tree would go on showing the outage
	}
	c.session.publishStatus()
}

func stateAfter(err error) wire.State {
	switch kind := mcpclient.KindOf(err); {
	case kind == mcpclient.Unauthorized:
		return wire.Unauthorized
	case kind == mcpclient.StoreUnavailable:
		return wire.StoreUnavailable
	case outage(err) != "":
		return wire.Offline
	}
	return wire.Ready
}

// outage says in a word or two why the service does no work, or returns "" for any other failure.
func outage(err error) string {
	switch e := mcpclient.ErrorOf(err); {
	case e.Unreachable():
		return "offline"
	case e.Status >= http.StatusInternalServerError:
		return "service error"
	case e.Kind == mcpclient.RateLimited:
		return "rate limited"
	}
	return ""
}

// Trouble returns why the status is not ready, if a failure is the reason.
func (c *Connection) Trouble() error {
	c.mu.Lock()
	trouble, tried := c.trouble, c.tried
	c.mu.Unlock()
	// The service has the last word, since this machine's clock may be wrong.
	if credential := c.Credentials.For(c.selected().ID); !tried && credential.Expired() && credential.RefreshToken == "" {
		trouble = mcpclient.Errorf(mcpclient.Unauthorized, "%s The credential has expired.", mcpclient.MessageUnauthorized)
	}
	return cmp.Or(c.Problem, c.Credentials.StoreError(), trouble)
}

// Status returns the present status without waiting for anything.
func (s *Session) Status() wire.Status {
	c := s.Connection()
	trouble, signIn := c.Trouble(), c.signIn.Load()
	status := wire.Status{State: stateAfter(trouble), Demo: c.Demo, ReadOnly: s.Current().ReadOnly, Busy: c.calls.Load() > 0 || signIn != nil}
	switch {
	case c.Problem != nil:
		if status.Text = mcpclient.Line(c.Problem.Error(), 200); status.State == wire.Ready {
			status.State = wire.Offline
		}
		status.Command = treeview.NewCommand("copyDiagnosticsBundle", "Copy Diagnostics")
	case signIn != nil:
		status.State, status.Text = wire.SigningIn, signIn.instruction
		status.Command = treeview.NewCommand("openLink", "Open the Sign-In Page", "url", signIn.url)
	case status.State == wire.StoreUnavailable:
		status.Text, status.Command = "Cannot use "+c.Credentials.Stored().Store.Place(), treeview.NewCommand("signIn", "Unlock or Choose a Store")
	case !c.SignedIn():
		status.State, status.Text, status.Command = wire.SignedOut, "Signed out", treeview.NewCommand("signIn", "Sign In")
	default:
		c.describeSignedIn(&status, trouble)
	}
	if c.Profile != "" && c.Problem == nil {
		status.Text += " · profile " + c.Profile
	}
	return status
}

func (c *Connection) describeSignedIn(status *wire.Status, trouble error) {
	status.Account, status.Text = c.AccountName(), "No project"
	status.Command = treeview.NewCommand("switchProject", "Switch Project")
	project := c.Selected()
	if project.ID != 0 {
		status.Project = &wire.StatusProject{ID: project.ID.String(), Name: cmp.Or(mcpclient.Line(project.Name, 120), "Project "+project.ID.String())}
		status.Text = project.String()
	}
	switch info := c.Credentials.Describe(project.ID); {
	case status.State == wire.Unauthorized:
		status.Text, status.Command = remedy(info, project.ID)
	case status.State == wire.Offline:
		status.Text, status.Command = status.Text+" · "+outage(trouble), treeview.NewCommand("refreshEcosystem", "Try Again")
	case info.Unsaved && info.Anonymous:
		status.Text, status.Command = status.Text+" · key not saved", treeview.NewCommand("copyApiKey", "Copy API Key")
	}
	if status.Demo {
		status.Text += " · demo"
	}
	if status.ReadOnly {
		status.Text += " · read-only"
	} else if problem := c.session.Current().WriteProblem; problem != nil {
		status.Text += " · writes stopped. " + mcpclient.Line(problem.Error(), 200)
	}
}

// remedy says which credential was turned down, and what replaces it.
func remedy(i auth.Info, project mcpclient.ProjectID) (string, *wire.Command) {
	switch {
	case i.KeyName != "":
		return "Key in " + i.From() + " not accepted", treeview.NewCommand("setApiKey", "Set API Key")
	case i.OwnKey && project != 0:
		return "Project's key not accepted", treeview.NewCommand("setApiKey", "Set API Key", "projectId", project.String())
	case i.Token:
		return "Sign-in has ended", treeview.NewCommand("signIn", "Sign In")
	}
	return "Key not accepted", treeview.NewCommand("setApiKey", "Set API Key")
}

// A pendingSignIn waits for approval in the browser.
type pendingSignIn struct {
	instruction, url string
	stop             context.CancelCauseFunc
}

// ShowSignIn puts a sign-in in the status until end is called. Its context is cancelled
// if another one takes its place, or the connection is replaced.
func (c *Connection) ShowSignIn(ctx context.Context, instruction, url string) (_ context.Context, end func()) {
	ctx, stop := context.WithCancelCause(ctx)
	pending := &pendingSignIn{instruction, url, stop}
	if earlier := c.signIn.Swap(pending); earlier != nil {
		earlier.stop(ErrBackedOut)
	}
	if !c.isCurrent() {
		c.stopSignIn()
	}
	c.session.publishStatus()
	return ctx, func() {
		stop(nil)
		c.signIn.CompareAndSwap(pending, nil)
		c.session.publishStatus()
	}
}

func (c *Connection) stopSignIn() {
	if pending := c.signIn.Load(); pending != nil {
		pending.stop(mcpclient.Errorf(mcpclient.Conflict, "The sign-in was stopped: the server or the credential changed meanwhile."))
	}
}

func (s *Session) publishStatus() {
	listeners := s.audience()
	// Until the store has been read, "signed out" would be a guess.
	if len(listeners) == 0 || !s.Connection().isLoaded() {
		return
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	if status := s.Status(); !reflect.DeepEqual(status, s.published) {
		s.published = status
		for _, l := range listeners {
			l.StatusChanged(status)
		}
	}
}

// Wake loads the credential and tells the listeners the first status. It sends
// nothing to the service.
func (s *Session) Wake(ctx context.Context) {
	s.Connect(ctx)
	s.publishStatus()
}
