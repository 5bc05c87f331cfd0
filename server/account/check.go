package account

import (
	"context"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// A KeyCheck is what the service made of a key.
type KeyCheck struct {
	Account  string
	Projects []resource.Project // the first page
	// Err is nil if the service took the key. Unless its kind is Unauthorized, the key may still be good.
	Err error
}

func (k KeyCheck) soleProject() resource.Project {
	if len(k.Projects) != 1 {
		return resource.Project{}
	}
	return k.Projects[0]
}

// CheckKey tries a key, in one request. A project's key may have no profile and a
// narrow one may list no projects, so it is rejected only if it can do neither.
func CheckKey(ctx context.Context, r *session.Request, project mcpclient.ProjectID, key auth.Credential) KeyCheck {
	client := clientWith(r, key.Secret)
	defer client.Close()
	return CheckAccess(ctx, client, project)
}

// CheckAccess is [CheckKey] for the credential that a client sends.
func CheckAccess(ctx context.Context, client *mcpclient.Client, project mcpclient.ProjectID) (check KeyCheck) {
	list := mcpclient.Projects.Pager(0).Next()
	list.Project = project
	answers := client.Read(ctx, mcpclient.Query{Project: project, Action: mcpclient.ActionGetProfile}, list)
	profile, projects := answers[0], answers[1]
	if account, err := mcpclient.ProfileShape.Parse(profile.Value); err == nil {
		check.Account = resource.ProfileName(account)
	}
	rows, _ := resource.PageRows(mcpclient.Projects, projects.Value) // a failure leaves none
	for _, row := range rows {
		if listed := resource.ProjectOf(row); listed.ID != 0 {
			check.Projects = append(check.Projects, listed)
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
	client := clientWith(r, key.Secret)
	defer client.Close()
	_, err := client.Call(ctx, project, mcpclient.ActionGetStats, nil)
	return mcpclient.KindOf(err) == mcpclient.Forbidden
}

// clientWith returns a client that sends this secret and no other.
func clientWith(r *session.Request, secret string) *mcpclient.Client {
	options := r.ClientOptions()
	options.Credential, options.Renew, options.BeforeSend = mcpclient.Key(secret), nil, nil
	client, _ := mcpclient.New(options) // the connection's own client shows that they are valid
	return client
}
