package account

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// DeleteKey forgets a project's key, or with project 0 the account's credential.
// That is a sign-out only if it leaves a user of the store without any credential.
func DeleteKey(ctx context.Context, r *session.Request, project mcpclient.ProjectID) error {
	return remove(ctx, r, auth.Put(project, auth.Credential{}), r.Credentials.UsesStore() && r.SignedIn())
}

// SignOut forgets every credential for the origin and profile. Its message names what stays.
func SignOut(ctx context.Context, r *session.Request) (message string, err error) {
	vault := r.Credentials.Vault
	before, loaded := vault.Current()
	if !loaded {
		before, _ = vault.Load(ctx) // remove will meet the end of ctx too
	}
	if err := remove(ctx, r, func(auth.Record) auth.Record { return auth.Record{} }, true); err != nil {
		return "", err
	}
	sentences := []string{"Signed out of " + r.Service() + "."}
	switch {
	case r.Credentials.KeyName != "":
		sentences[0] = "Nothing is stored for " + r.Service() + " now, but the key in " + r.Credentials.KeyName + " still applies."
	case before.Empty():
		sentences[0] = "No credential for " + r.Service() + " was found."
	}
	if vault.LacksKeyring(ctx) {
		sentences = append(sentences, "No keyring could be reached from here, so any credential in one stays.")
	}
	for _, kind := range vault.Holders() {
		sentences = append(sentences, "A credential stays in "+kind.Place()+", which the secretStore setting leaves out.")
	}
	if folders := unsentWork(r.Dirs); len(folders) > 0 {
		sentences = append(sentences, "Drafts and explorer copies may hold your data, passwords included, and stay in "+strings.Join(folders, " and ")+".")
	}
	return strings.Join(sentences, " "), nil
}

// unsentWork lists the folders in which there are drafts or explorer copies. The first release kept them in the cache.
func unsentWork(dirs session.Dirs) (folders []string) {
	for _, dir := range []string{dirs.State, dirs.Cache} {
		for _, name := range []string{"drafts", "explorer"} {
			if files, _ := fs.Glob(os.DirFS(dir), name+"/*/*.json"); len(files) > 0 {
				folders = append(folders, filepath.Join(dir, name))
			}
		}
	}
	return folders
}

// remove takes credentials out of every store. If none is left and signsOut is set, the history and the catalog go too.
func remove(ctx context.Context, r *session.Request, change auth.Change, signsOut bool) error {
	vault := r.Credentials.Vault
	err := vault.Remove(ctx, change, false)
	if refused, ok := errors.AsType[*auth.DiscardError](err); ok {
		if err := confirmDiscard(ctx, r, refused); err != nil {
			return err
		}
		err = vault.Remove(ctx, change, true)
	}
	left, _ := vault.Current()
	// After a failure the user may well be signed in still, in a store that cannot be seen from here.
	if selected := r.Selected().ID; err == nil && r.Credentials.UsesStore() && selected != 0 && r.ConfiguredProject() == 0 &&
		left.Account.Secret == "" && left.Get(selected).Secret == "" {
		r.Select(resource.Project{})
	}
	r.Session.Reconnect()
	if err == nil && left.Empty() && signsOut {
		r.Session.SignedOut(r.Connection)
		return r.Catalog.Forget()
	}
	return err
}
