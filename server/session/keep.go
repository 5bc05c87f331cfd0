package session

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

const (
	tryAgain = "retry"
	// An editor that answers by itself must not keep the daemon asking for ever.
	maxStoreTries = 5
)

// Kept says what became of a new credential.
type Kept struct {
	Store auth.Kind
	// Trouble is why it is in memory only, if the user did not choose that.
	Trouble error
	// Overruled names the setting or variable whose key is sent in its place, or is "".
	Overruled string
}

func (k Kept) String() string {
	text := "It is kept in " + k.Store.Place() + "."
	if k.Store == auth.Memory {
		text = "It is kept only until this editor or command ends."
	}
	if k.Trouble != nil {
		text += " " + k.Trouble.Error()
	}
	if k.Overruled != "" {
		text += " The key in " + k.Overruled + " is sent instead for as long as that is set."
	}
	return text
}

// StoreKey keeps a project's key, or with project 0 the account's credential.
// Where no store works and nobody can be asked, an editor keeps it in memory.
func (r *Request) StoreKey(ctx context.Context, project mcpclient.ProjectID, credential auth.Credential) (Kept, error) {
	return r.keep(ctx, project, credential, false)
}

// keep is StoreKey. A credential that is costly to get again stays in memory even
// if the user backs out of choosing a store.
func (r *Request) keep(ctx context.Context, project mcpclient.ProjectID, credential auth.Credential, costly bool) (Kept, error) {
	change := put(project, credential)
	if project == 0 {
		change = r.sparingAnonymousKey(ctx, change)
	}
	kind, err := r.update(ctx, change, r.IsCLI)
	unstored := mcpclient.KindOf(err) == mcpclient.StoreUnavailable
	if err != nil && (!unstored || r.IsCLI || errors.Is(err, ErrBackedOut) && !costly) {
		r.followStore()
		return Kept{}, err
	}
	if unstored {
		// By the time that a store takes it, the user may have signed in elsewhere.
		now, _ := r.credentials.vault.Current()
		r.credentials.vault.Hold(func(record auth.Record) auth.Record {
			if !record.Get(project).SameAs(now.Get(project)) {
				return record
			}
			return change(record)
		})
	}
	r.Session.Reconnect()
	return r.kept(kind, err), nil
}

func (r *Request) kept(kind auth.Kind, trouble error) Kept {
	kept := Kept{Store: cmp.Or(kind, auth.Memory), Trouble: trouble}
	if source := r.credentials.source; source != FromStore {
		kept.Overruled = source.keyName()
	}
	return kept
}

// sparingAnonymousKey extends a change of the account's credential. If that is an
// anonymous project's key, it stays as that project's own.
func (r *Request) sparingAnonymousKey(ctx context.Context, change auth.Change) auth.Change {
	stored, _ := r.credentials.vault.Current()
	old := stored.Account
	if !old.Anonymous {
		return change
	}
	project := r.CheckKey(ctx, 0, old).soleProject()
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
func (r *Request) update(ctx context.Context, change auth.Change, lasting bool) (kind auth.Kind, err error) {
	vault, discard, isAuto := r.credentials.vault, false, r.credentials.kind == auth.Auto
	for range maxStoreTries {
		kind, err = vault.Update(ctx, change, discard)
		if kind == auth.Memory && lasting && isAuto {
			kind, err = "", mcpclient.Errorf(mcpclient.StoreUnavailable, "Credentials on this machine are kept in memory only, which will not do here.")
		}
		if refused, ok := errors.AsType[*auth.DiscardError](err); ok {
			if err := r.confirmDiscard(ctx, refused); err != nil {
				return "", err
			}
			discard = true
			continue
		}
		if mcpclient.KindOf(err) != mcpclient.StoreUnavailable || !isAuto {
			return kind, err
		}
		if err := r.chooseFallback(ctx, err, lasting); err != nil {
			return "", err
		}
	}
	return "", err
}

// chooseFallback is a choice and no confirmation, so that neither confirm: true nor
// --yes can lead to plain text. Unless the user chooses, it returns trouble.
func (r *Request) chooseFallback(ctx context.Context, trouble error, lasting bool) error {
	items := []wire.PickItem{{ID: string(auth.File), Label: "Keep it in a file that only you can read", Description: "not encrypted; remembered for this machine"}}
	if !lasting {
		items = append(items, wire.PickItem{ID: string(auth.Memory), Label: "Keep it for this process only", Description: "in memory; remembered for this machine"})
	}
	if stored, _ := r.credentials.vault.Current(); stored.Store != "" && stored.Store != auth.Memory {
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
		return r.credentials.vault.AllowFallback(ctx, kind)
	}
	advice := mcpclient.Errorf(mcpclient.StoreUnavailable,
		"%s To use a private file, set secretStore or AGENTSTACK_SECRET_STORE to file. Or give a key in AGENTSTACK_API_KEY.", trouble)
	if errors.Is(err, ErrBackedOut) {
		return backedOutOf{advice}
	}
	return advice
}

// backedOutOf is a failure whose remedy the user declined.
type backedOutOf struct{ error }

func (e backedOutOf) Unwrap() []error { return []error{e.error, ErrBackedOut} }

func (r *Request) confirmDiscard(ctx context.Context, refused *auth.DiscardError) error {
	if refused.Lost.Empty() {
		return r.Confirm(ctx, "The stored credentials are damaged and cannot be read. Erase them, with any project keys among them?", "Erase")
	}
	var names []string
	for _, id := range refused.Lost.ProjectIDs() {
		names = append(names, treeview.Project{ID: id, Name: refused.Lost.Get(id).ProjectName}.String())
	}
	if len(names) == 0 {
		names = []string{"an anonymous project"}
	}
	return r.Confirm(ctx, "Discard the only key to "+strings.Join(names, " and ")+
		"? The service cannot show it again, so without a copy the project is lost for good. Copy API Key makes one.", "Discard Key")
}

// DeleteKey forgets a project's key, or with project 0 the account's credential.
func (r *Request) DeleteKey(ctx context.Context, project mcpclient.ProjectID) error {
	return r.remove(ctx, put(project, auth.Credential{}))
}

// SignOut forgets every credential for the origin.
func (r *Request) SignOut(ctx context.Context) error {
	return r.remove(ctx, func(auth.Record) auth.Record { return auth.Record{} })
}

func (r *Request) remove(ctx context.Context, change auth.Change) error {
	vault := r.credentials.vault
	err := vault.Remove(ctx, change, false)
	if refused, ok := errors.AsType[*auth.DiscardError](err); ok {
		if err := r.confirmDiscard(ctx, refused); err != nil {
			return err
		}
		err = vault.Remove(ctx, change, true)
	}
	left, _ := vault.Current()
	selected := r.selected()
	if unreachable := left.Account.Secret == "" && left.Get(selected.ID).Secret == ""; unreachable &&
		selected.ID != 0 && !selected.configured && r.credentials.source == FromStore {
		r.Select(treeview.Project{})
	}
	r.Session.Reconnect()
	if left.Empty() {
		err = errors.Join(err, r.Catalog.Forget())
		for _, l := range r.Session.audience() {
			if l.SignedOut != nil {
				l.SignedOut(r.Connection)
			}
		}
	}
	return err
}
