package account

import (
	"context"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/treeview"
)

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
func CheckKey(ctx context.Context, r *session.Request, project mcpclient.ProjectID, key auth.Credential) KeyCheck {
	client, err := clientWith(r, key.Secret)
	if err != nil {
		return KeyCheck{Err: err}
	}
	defer client.Close()
	return CheckAccess(ctx, client, project)
}

// CheckAccess is [CheckKey] for the credential that a client sends.
func CheckAccess(ctx context.Context, client *mcpclient.Client, project mcpclient.ProjectID) (check KeyCheck) {
	pager := mcpclient.Projects.Pager(0)
	list := pager.Next()
	list.Project = project
	answers := client.Read(ctx, mcpclient.Query{Project: project, Action: mcpclient.ActionGetProfile}, list)
	profile, projects := answers[0], answers[1]
	if account, err := mcpclient.ProfileShape.Parse(profile.Value); err == nil {
		check.Account = treeview.ProfileName(account)
	}
	if projects.Err == nil && pager.Add(projects.Value) == nil {
		for _, row := range pager.Rows {
			if id, err := mcpclient.ParseProjectID(row.ID); err == nil {
				check.Projects = append(check.Projects, treeview.Project{ID: id, Name: row.Name()})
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
func IsForbidden(ctx context.Context, r *session.Request, project mcpclient.ProjectID, key auth.Credential) bool {
	client, err := clientWith(r, key.Secret)
	if err == nil {
		defer client.Close()
		_, err = client.Call(ctx, project, mcpclient.ActionGetStats, nil)
	}
	return mcpclient.KindOf(err) == mcpclient.Forbidden
}

// clientWith returns a client that sends this secret and no other.
func clientWith(r *session.Request, secret string) (*mcpclient.Client, error) {
	options := r.ClientOptions()
	options.Credential, options.Renew, options.BeforeSend = mcpclient.Key(secret), nil, nil
	return mcpclient.New(options)
}
