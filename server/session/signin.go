package session

import (
	"context"
	"errors"
	"net/http"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/treeview"
)

// A pendingSignIn waits for approval in the browser.
type pendingSignIn struct {
	instruction, url string
	stop             context.CancelCauseFunc
}

// SignIn runs the device flow and keeps its token. A second sign-in ends the first.
func (r *Request) SignIn(ctx context.Context) (Kept, error) {
	if r.Demo {
		return Kept{}, mcpclient.Errorf(mcpclient.Invalid, "The demo needs no sign-in. Leave it to sign in to the service.")
	}
	// An approval is not asked for if the token could not be kept.
	if locked := r.storeTrouble() != nil; locked || r.IsCLI {
		kind, err := r.update(ctx, auth.Unchanged, r.IsCLI)
		if locked && err == nil && !r.credentials.stored().Empty() {
			r.followStore()
			return r.kept(kind, nil), nil // unlocking was all that it took
		}
		if err != nil && (r.IsCLI || errors.Is(err, ErrBackedOut)) {
			return Kept{}, err
		}
	}
	credential, err := r.awaitApproval(ctx)
	if err != nil {
		return Kept{}, err
	}
	return r.keep(ctx, 0, credential, true)
}

func (r *Request) awaitApproval(ctx context.Context) (auth.Credential, error) {
	code, err := r.oauth().Begin(ctx)
	if err != nil {
		return auth.Credential{}, err
	}
	instruction := "Enter the code " + code.UserCode + " at " + mcpclient.Line(code.URL, 500)
	waiting, progress := r.UI.Progress(ctx, "Signing in to AgentStack")
	defer progress.End()
	waiting, stop := context.WithCancelCause(waiting)
	defer stop(nil)
	defer r.showSignIn(&pendingSignIn{instruction, code.URL, stop})()
	if err := r.checkUnchanged(); err != nil {
		return auth.Credential{}, err
	}

	// Many editors draw no progress, and the browser may be on another machine.
	r.UI.Tell(instruction)
	if !r.IsCLI {
		progress.Report(instruction)
	}
	// An editor may ask before it opens a link, and a browser may not return, so polling does not wait.
	go func() { _ = r.UI.OpenLink(waiting, code.URL) }()
	credential, err := r.oauth().Await(waiting, code)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = ErrBackedOut
	}
	return credential, err
}

// showSignIn puts a sign-in in the status until end is called.
func (c *Connection) showSignIn(pending *pendingSignIn) (end func()) {
	c.mu.Lock()
	if c.signIn != nil {
		c.signIn.stop(ErrBackedOut)
	}
	c.signIn = pending
	c.mu.Unlock()
	c.session.publishStatus()
	return func() {
		c.mu.Lock()
		if c.signIn == pending {
			c.signIn = nil
		}
		c.mu.Unlock()
		c.session.publishStatus()
	}
}

func (c *Connection) stopSignIn() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.signIn != nil {
		c.signIn.stop(mcpclient.Errorf(mcpclient.Conflict, "The sign-in was stopped: the server or the credential changed meanwhile."))
	}
}

// A KeyCheck is what the service made of a key.
type KeyCheck struct {
	Account  string
	Projects []treeview.Project // the first page
	// Err is nil if the service took the key. Unless its kind is Unauthorized, the key may still be good.
	Err error
}

func (k KeyCheck) soleProject() treeview.Project {
	if len(k.Projects) != 1 {
		return treeview.Project{}
	}
	return k.Projects[0]
}

// CheckKey tries a key, in one request. A project's key may have no profile and a
// narrow one may list no projects, so it is rejected only if it can do neither.
func (c *Connection) CheckKey(ctx context.Context, project mcpclient.ProjectID, key auth.Credential) KeyCheck {
	client, err := c.clientWith(key.Secret)
	if err != nil {
		return KeyCheck{Err: err}
	}
	defer client.Close()
	return CheckAccess(ctx, client, project)
}

// CheckAccess is [Connection.CheckKey] for the credential that a client sends.
func CheckAccess(ctx context.Context, client *mcpclient.Client, project mcpclient.ProjectID) (check KeyCheck) {
	pager := mcpclient.Projects.Pager(0)
	list := pager.Next()
	list.Project = project
	answers := client.Read(ctx, mcpclient.Query{Project: project, Action: mcpclient.ActionGetProfile}, list)
	profile, projects := answers[0], answers[1]
	if account, err := mcpclient.ProfileShape.Parse(profile.Value); err == nil {
		check.Account = mcpclient.Line(account.Text("email", "display_name", "username"), 120)
	}
	if projects.Err == nil && pager.Add(projects.Value) == nil {
		for _, row := range pager.Rows {
			if listed := asProject(row); listed.ID != 0 {
				check.Projects = append(check.Projects, listed)
			}
		}
	}
	if profile.Err != nil && projects.Err != nil {
		if check.Err = profile.Err; mcpclient.KindOf(profile.Err) == mcpclient.Unauthorized {
			check.Err = projects.Err
		}
	}
	return check
}

// IsForbidden reports whether the service keeps a key out of a project.
func (c *Connection) IsForbidden(ctx context.Context, project mcpclient.ProjectID, key auth.Credential) bool {
	client, err := c.clientWith(key.Secret)
	if err == nil {
		defer client.Close()
		_, err = client.Call(ctx, project, mcpclient.ActionGetStats, nil)
	}
	return mcpclient.KindOf(err) == mcpclient.Forbidden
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

// clientWith returns a client that sends this secret and no other.
func (c *Connection) clientWith(secret string) (*mcpclient.Client, error) {
	options := c.ClientOptions()
	options.Credential, options.Renew = mcpclient.Key(secret), nil
	return mcpclient.New(options)
}
