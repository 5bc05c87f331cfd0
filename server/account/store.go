package account

import (
	"context"
	"errors"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const (
	tryAgain = "retry"
	// An editor that answers by itself must not keep the daemon asking for ever.
	maxStoreTries = 5
)

// A StoreResult says what became of a new credential.
type StoreResult struct {
	Store auth.Kind
	// Trouble is why it is in memory only, if the user did not choose that.
	Trouble error
	// Overruled names the setting or variable whose key is sent in its place, or is "".
	Overruled string
	// Replaced is set if it took the place of another credential for the account.
	Replaced bool
}

func (s StoreResult) String() string {
	text := "It is kept in " + s.Store.Place() + "."
	if s.Store == auth.Memory {
		text = "It is kept only until this editor or command ends."
	}
	if s.Trouble != nil {
		text += " " + s.Trouble.Error()
	}
	if s.Replaced {
		text += " It replaces the credential that was stored. To keep two accounts, give one a profile (--profile, or the profile setting)."
	}
	if s.Overruled != "" {
		text += " The key in " + s.Overruled + " is sent instead for as long as that is set."
	}
	return text
}

// StoreKey stores a project's key, or with project 0 the account's credential.
// Where no store works and nobody can be asked, an editor keeps it in memory.
func StoreKey(ctx context.Context, r *session.Request, project mcpclient.ProjectID, key auth.Credential) (StoreResult, error) {
	return store(ctx, r, project, key, false)
}

// store is StoreKey. A credential that is costly to get again stays in memory even
// if the user backs out of choosing a store.
func store(ctx context.Context, r *session.Request, project mcpclient.ProjectID, credential auth.Credential, costly bool) (StoreResult, error) {
	vault, change := r.Credentials.Vault, auth.Put(project, credential)
	if project == 0 {
		change = sparingAnonymousKey(ctx, r, change)
	}
	old := r.Credentials.Stored().Account
	_, err := update(ctx, r, change, r.IsCLI)
	unstored := mcpclient.KindOf(err) == mcpclient.StoreUnavailable
	if err != nil && (!unstored || r.IsCLI || errors.Is(err, session.ErrBackedOut) && !costly) {
		r.Credentials.Reloaded()
		return StoreResult{}, err
	}
	now, _ := vault.Current()
	result := StoreResult{Store: now.StoreOf(credential), Trouble: err, Overruled: r.Credentials.KeyName}
	if unstored {
		result.Store = auth.Memory
		// By the time that a store takes it, the user may have signed in elsewhere.
		vault.Hold(func(record auth.Record) auth.Record {
			if !record.Get(project).SameAs(now.Get(project)) {
				return record
			}
			return change(record)
		})
	}
	result.Replaced = project == 0 && old.Secret != "" && !old.Anonymous && !old.SameAs(credential) &&
		mcpclient.KindOf(r.Trouble()) != mcpclient.Unauthorized
	r.Session.Reconnect()
	return result, nil
}

// sparingAnonymousKey extends a change of the account's credential. If that is an
// anonymous project's key, it stays as that project's own.
func sparingAnonymousKey(ctx context.Context, r *session.Request, change auth.Change) auth.Change {
	stored, _ := r.Credentials.Vault.Current()
	old := stored.Account
	if !old.Anonymous {
		return change
	}
	project := CheckKey(ctx, r, 0, old).soleProject()
	old.ProjectName = project.Name
	return func(record auth.Record) auth.Record {
		if project.ID != 0 && record.Account.SameAs(old) && record.Get(project.ID).Secret == "" {
			record = record.With(project.ID, old)
		}
		return change(record)
	}
}

// update stores a change, and asks what the vault needs to know: whether a key may
// be discarded, and where things go when no secure store works. If lasting is set,
// memory is not on offer.
func update(ctx context.Context, r *session.Request, change auth.Change, lasting bool) (kind auth.Kind, err error) {
	vault, discard, isAuto := r.Credentials.Vault, false, r.Credentials.Vault.Kind() == auth.Auto
	for range maxStoreTries {
		kind, err = vault.Update(ctx, change, discard)
		if kind == auth.Memory && lasting && isAuto {
			kind, err = "", mcpclient.Errorf(mcpclient.StoreUnavailable, "Credentials on this machine are kept in memory only, which will not do here.")
		}
		if refused, ok := errors.AsType[*auth.DiscardError](err); ok {
			if err := confirmDiscard(ctx, r, refused); err != nil {
				return "", err
			}
			discard = true
			continue
		}
		if mcpclient.KindOf(err) != mcpclient.StoreUnavailable || !isAuto {
			return kind, err
		}
		if err := chooseFallback(ctx, r, err, lasting); err != nil {
			return "", err
		}
	}
	return "", err
}

// chooseFallback is a choice and no confirmation, so that neither confirm: true nor
// --yes can lead to plain text. Unless the user chooses, it returns trouble.
func chooseFallback(ctx context.Context, r *session.Request, trouble error, lasting bool) error {
	items := []wire.PickItem{{ID: string(auth.File), Label: "Keep it in a file that only you can read", Description: "not encrypted; remembered for this machine"}}
	if !lasting {
		items = append(items, wire.PickItem{ID: string(auth.Memory), Label: "Keep it for this process only", Description: "in memory; remembered for this machine"})
	}
	if stored, _ := r.Credentials.Vault.Current(); stored.Store != "" && stored.Store != auth.Memory {
		// First, so that a hasty Enter does not choose plain text over a keyring that is only locked.
		items = append([]wire.PickItem{{ID: tryAgain, Label: "Try again", Description: "after unlocking it"}}, items...)
	}
	choice, err := r.UI.Pick(ctx, wire.PickParams{Title: trouble.Error() + " Where should the credential go?", Items: items})
	switch kind := auth.Kind(choice); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil && choice == tryAgain:
		return nil
	case err == nil && (kind == auth.File || kind == auth.Memory && !lasting):
		return r.Credentials.Vault.AllowFallback(ctx, kind)
	}
	advice := mcpclient.Errorf(mcpclient.StoreUnavailable,
		"%s To use a private file, set secretStore or AGENTSTACK_SECRET_STORE to file. Or give a key in AGENTSTACK_API_KEY.", trouble)
	if errors.Is(err, session.ErrBackedOut) {
		return declined{advice}
	}
	return advice
}

// declined is a failure whose remedy the user declined.
type declined struct{ error }

func (e declined) Unwrap() []error { return []error{e.error, session.ErrBackedOut} }

func confirmDiscard(ctx context.Context, r *session.Request, refused *auth.DiscardError) error {
	if refused.Lost.Empty() {
		return r.Confirm(ctx, "The stored credentials are damaged and cannot be read. Erase them, with any project keys among them?", "Erase")
	}
	var names []string
	for _, id := range refused.Lost.ProjectIDs() {
		names = append(names, resource.Project{ID: id, Name: refused.Lost.Get(id).ProjectName}.String())
	}
	if len(names) == 0 {
		names = []string{"an anonymous project"}
	}
	return r.Confirm(ctx, "Discard the only key to "+strings.Join(names, " and ")+
		"? The service cannot show it again, so without a copy the project is lost for good. Copy API Key makes one.", "Discard Key")
}
