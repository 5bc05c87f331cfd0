package account

import (
	"cmp"
	"context"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

const actionCreateAnonymous = "projects.create_project_anonymous"

// CreateAnonymousProject creates a project that has no account, keeps its key and
// selects it. It returns a message that says so. The service shows that key once, so a lasting place is found first.
func CreateAnonymousProject(ctx context.Context, r *session.Request, name string) (message string, _ error) {
	kind, err := update(ctx, r, auth.Unchanged, true)
	if err != nil {
		return "", err
	}
	approved, err := r.Approve(ctx, session.Change{
		Ask: kind == auth.Memory && !r.Demo, Summary: "Create a project whose only key is kept in memory", Verb: "Create",
		Detail: "Unless you copy the key, the project is lost when this editor or command ends.",
	})
	if err != nil {
		return "", err
	}

	project, key, err := createAndStore(approved, r, name)
	if err != nil {
		return "", err
	}
	stored, _ := r.Credentials.Vault.Current()
	if kind = stored.Store; stored.Unsaved || kind == auth.Memory {
		kind, err = update(ctx, r, auth.Unchanged, true)
	}
	r.Session.Reconnect()
	if now := r.Session.Connection(); now.Service() == r.Service() && now.Credentials.UsesStore() {
		now.Select(project)
	}
	if !r.Demo && (err != nil || kind == auth.Memory && r.IsCLI) {
		handOver(ctx, r, project, key)
	}
	if err != nil && r.IsCLI { // an editor goes on with the key in memory
		return "", err
	}
	result := StoreResult{Store: cmp.Or(kind, auth.Memory), Trouble: err, Overruled: r.Credentials.KeyName}
	return "Created " + project.String() + ". Its key is the only way in, and Copy API Key makes a spare. " + result.String(), nil
}

// createAndStore cannot be cancelled, since that would lose the key. If the store
// fails, the vault holds the key.
func createAndStore(ctx context.Context, r *session.Request, name string) (project resource.Project, key auth.Credential, err error) {
	ctx, vault := context.WithoutCancel(ctx), r.Credentials.Vault
	vault.Receive(func() {
		if project, key, err = requestProject(ctx, r, name); err != nil {
			return
		}
		if _, err := vault.Update(ctx, auth.Put(project.ID, key), false); err != nil {
			vault.Hold(auth.Put(project.ID, key))
		}
	})
	return project, key, err
}

func requestProject(ctx context.Context, r *session.Request, name string) (resource.Project, auth.Credential, error) {
	client, params := clientWith(r, ""), mcpclient.Params{"name": name}
	defer client.Close()
	payload, err := client.CallTool(ctx, actionCreateAnonymous, params)
	if mcpclient.KindOf(err) == mcpclient.NotFound { // no such route, so nothing ran
		payload, err = client.Call(ctx, 0, actionCreateAnonymous, params)
	}
	if err != nil {
		return resource.Project{}, auth.Credential{}, err
	}
	field := func(paths ...string) string {
		reply := mcpclient.Record{JSON: string(payload)}
		return cmp.Or(reply.Text(paths...), mcpclient.Record{JSON: reply.Field("data").Raw}.Text(paths...))
	}
	redact.Remember(field("project_api_key"))
	redact.Remember(field("session_token"))
	key, err := auth.ParseKey(field("user_api_key", "project_api_key", "api_key"))
	if err != nil {
		return resource.Project{}, key, mcpclient.Errorf(mcpclient.OutcomeUnknown, "The project may have been created, but the service's reply holds no key to it.")
	}
	id, err := mcpclient.ParseProjectID(field("project_id", "project.id"))
	if err != nil {
		id = CheckKey(ctx, r, 0, key).soleProject().ID // failing that, the key is kept as the account's
	}
	key.Anonymous, key.ProjectName = true, mcpclient.Line(name, 200)
	return resource.Project{ID: id, Name: key.ProjectName}, key, nil
}

// handOver gives the user a key that no store has.
func handOver(ctx context.Context, r *session.Request, project resource.Project, key auth.Credential) {
	warning := "The only key to " + project.String() + " is not stored anywhere."
	if r.IsCLI {
		r.UI.Tell(warning + " Keep it safe: " + key.Secret) // the process is about to end, and take the key with it
	} else if r.UI.Confirm(ctx, warning+" Copy it now, and keep it safe.", "Copy Key") == nil {
		_ = r.UI.Copy(ctx, key.Secret) // the status goes on warning, and offers to copy it
	}
}
