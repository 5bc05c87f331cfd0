package session

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/treeview"
)

const actionCreateAnonymous = "projects.create_project_anonymous"

// CreateAnonymousProject creates a project that has no account, keeps its key and
// selects it. The service shows that key once, so a lasting place is found first.
func (r *Request) CreateAnonymousProject(ctx context.Context, name string) (treeview.Project, Kept, error) {
	kind, err := r.update(ctx, auth.Unchanged, true)
	if err != nil {
		return treeview.Project{}, Kept{}, err
	}
	approved, err := r.Approve(ctx, Change{
		Ask: kind == auth.Memory && !r.Demo, Summary: "Create a project whose only key is kept in memory", Verb: "Create",
		Detail: "Unless you copy the key, the project is lost when this editor or command ends.",
	})
	if err != nil {
		return treeview.Project{}, Kept{}, err
	}

	project, key, err := r.createAndStore(approved, name)
	if err != nil {
		return treeview.Project{}, Kept{}, err
	}
	stored, _ := r.credentials.vault.Current()
	if kind = stored.Store; stored.Unsaved || kind == auth.Memory {
		kind, err = r.update(ctx, auth.Unchanged, true)
	}
	r.Session.Reconnect()
	if now := r.Session.Connection(); now.Origin() == r.Origin() && now.credentials.source == FromStore {
		now.Select(project)
	}
	if !r.Demo && (err != nil || kind == auth.Memory && r.IsCLI) {
		r.handOver(ctx, project, key)
	}
	if r.IsCLI {
		return project, r.kept(kind, nil), err
	}
	return project, r.kept(kind, err), nil
}

// createAndStore cannot be cancelled, since that would lose the key. If the store
// fails, the vault holds the key.
func (r *Request) createAndStore(ctx context.Context, name string) (treeview.Project, auth.Credential, error) {
	r.session.receiving.RLock()
	defer r.session.receiving.RUnlock()
	ctx = context.WithoutCancel(ctx)
	project, key, err := r.requestProject(ctx, name)
	if err == nil {
		if _, err := r.credentials.vault.Update(ctx, put(project.ID, key), false); err != nil {
			r.credentials.vault.Hold(put(project.ID, key))
		}
	}
	return project, key, err
}

func (r *Request) requestProject(ctx context.Context, name string) (treeview.Project, auth.Credential, error) {
	payload, err := r.callAnonymously(ctx, mcpclient.Params{"name": name})
	if err != nil {
		return treeview.Project{}, auth.Credential{}, err
	}
	field := func(paths ...string) string {
		reply := mcpclient.Record{JSON: string(payload)}
		return cmp.Or(reply.Text(paths...), mcpclient.Record{JSON: reply.Field("data").Raw}.Text(paths...))
	}
	redact.Remember(field("project_api_key"))
	redact.Remember(field("session_token"))
	key, err := auth.ParseKey(field("user_api_key", "project_api_key", "api_key"))
	if err != nil {
		return treeview.Project{}, key, mcpclient.Errorf(mcpclient.OutcomeUnknown, "The project may have been created, but the service's reply holds no key to it.")
	}
	id, err := mcpclient.ParseProjectID(field("project_id", "project.id"))
	if err != nil {
		id = r.CheckKey(ctx, 0, key).soleProject().ID // failing that, the key is kept as the account's
	}
	key.Anonymous, key.ProjectName = true, mcpclient.Line(name, 200)
	return treeview.Project{ID: id, Name: key.ProjectName}, key, nil
}

func (r *Request) callAnonymously(ctx context.Context, params mcpclient.Params) (jsontext.Value, error) {
	client, err := r.clientWith("")
	if err != nil {
		return nil, err
	}
	defer client.Close()
	payload, err := client.CallTool(ctx, actionCreateAnonymous, params)
	if mcpclient.KindOf(err) == mcpclient.NotFound { // no such route, so nothing ran
		return client.Call(ctx, 0, actionCreateAnonymous, params)
	}
	return payload, err
}

// handOver gives the user a key that no store has.
func (r *Request) handOver(ctx context.Context, project treeview.Project, key auth.Credential) {
	warning := "The only key to " + project.String() + " is not stored anywhere."
	if r.IsCLI {
		r.UI.Tell(warning + " Keep it safe: " + key.Secret) // the process is about to end, and take the key with it
	} else if r.UI.Confirm(ctx, warning+" Copy it now, and keep it safe.", "Copy Key") == nil {
		_ = r.UI.Copy(ctx, key.Secret) // the status goes on warning, and offers to copy it
	}
}
