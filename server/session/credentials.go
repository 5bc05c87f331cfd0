package session

import (
	"cmp"
	"context"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/resource"
)

type vaultKey struct {
	name string
	kind auth.Kind
}

// newCredentials decides where the connection's credentials come from. It reads no store. s.mu is held.
func (c *Connection) newCredentials(previous *Connection) (*auth.Provider, error) {
	o := auth.ProviderOptions{
		SignedOut: "You are not signed in to " + c.Service() + ".",
		OAuth:     c.OAuth, Reloaded: c.followStore, RenewalFailed: c.renewalFailed,
		Selected: func() mcpclient.ProjectID { return c.selected().ID },
	}
	err := c.Problem
	switch {
	case err != nil:
	case c.Demo && previous != nil && previous.Demo && previous.Problem == nil:
		o.Vault = previous.Credentials.Vault
	case c.Demo:
		o.Vault = auth.NewVault(c.Origin(), auth.Memory, "", nil)
		_, err = o.Vault.Update(c.session.ctx, auth.Put(0, auth.Credential{Secret: emulator.Key}), false)
	case c.settings.APIKey == "":
		o.Vault = c.vault()
	case !c.keyIsForOrigin():
		o.Vault = c.vault()
		o.SignedOut += " The key in " + c.settings.keyName() + " is for another origin, so it is not sent."
	default:
		o.Vault, o.KeyName = c.vault(), c.settings.keyName()
		if o.Key, err = auth.ParseKey(c.settings.APIKey); err != nil {
			err = mcpclient.Errorf(mcpclient.Unauthorized, "%s Check %s: %w", mcpclient.MessageUnauthorized, o.KeyName, err)
		}
	}
	return auth.NewProvider(o), err
}

func (c *Connection) vault() *auth.Vault {
	s, key := c.session, vaultKey{auth.VaultKey(c.Origin(), c.Profile), auth.Kind(c.settings.SecretStore)}
	if c.Dirs.Config == "" {
		key.kind = auth.Memory // with nowhere to put the lock, no store is safe to share
	}
	if s.vaults[key] == nil {
		s.vaults[key] = auth.NewVault(key.name, key.kind, c.Dirs.Config, s.SecretStorage)
	}
	return s.vaults[key]
}

// keyIsForOrigin reports whether the key in the settings may be sent here. An editor's goes to any origin,
// the file's to the file's base URL, and otherwise a key goes to the one that the process started with.
func (c *Connection) keyIsForOrigin() bool {
	parsed, err := mcpclient.ParseBaseURL(cmp.Or(c.settings.keyBaseURL, c.session.startURL), true)
	return c.settings.Sources["apiKey"] == FromSetting || err == nil && mcpclient.Origin(parsed) == c.Origin()
}

// ProfileFlag is for a command that the user is told to run: " --profile NAME", or "".
func (c *Connection) ProfileFlag() string {
	if c.Profile == "" {
		return ""
	}
	return " --profile " + c.Profile
}

// OAuth returns the way to sign in to the connection's origin.
func (c *Connection) OAuth() auth.OAuth {
	return auth.OAuth{Origin: c.Origin(), ClientID: c.settings.OAuthClientID, HTTP: c.Client.HTTPClient()}
}

func (c *Connection) renewalFailed(err error, expired bool) {
	c.session.Log.Warn("The sign-in could not be renewed: " + err.Error())
	if expired {
		c.noteOutcome(err)
	}
}

// Connect returns the connection for a user's action, with its credential loaded. It first takes up
// what has changed in the settings file, and any sign-in or sign-out in another process.
func (s *Session) Connect(ctx context.Context) *Connection {
	s.reloadFile()
	for {
		c := s.Connection()
		if c.needsStore() {
			c.ReadStore(ctx)
		} else {
			c.followStore()
		}
		if now := s.Connection(); now == c || now.isLoaded() || ctx.Err() != nil {
			return now
		}
	}
}

// ReadStore reads the credentials again, and replaces the connection if they have changed.
func (c *Connection) ReadStore(ctx context.Context) {
	if c.Credentials.UsesStore() {
		_, _ = c.Credentials.Vault.Load(ctx) // the caller will meet the end of ctx too
		c.followStore()
	}
}

func (c *Connection) isLoaded() bool {
	_, known := c.Credentials.Record()
	return known
}

func (c *Connection) needsStore() bool {
	stored := c.Credentials.Stored()
	// An unsaved key is offered to the store again, unless that would raise an
	// unlock dialog at every click for a key that can be had again.
	retry := stored.Unsaved && (stored.Err == nil || stored.HasAnonymousKey())
	return c.Credentials.UsesStore() &&
		(retry || !c.SignedIn() || mcpclient.KindOf(c.Trouble()) == mcpclient.Unauthorized || c.Credentials.Vault.Outdated())
}

// followStore brings the session into line with what the vault last saw.
func (c *Connection) followStore() {
	if c.Credentials.Superseded() {
		c.session.replace(c)
		return
	}
	trouble := ""
	if err := c.Credentials.StoreError(); err != nil {
		trouble = err.Error()
	}
	c.mu.Lock()
	changed := trouble != c.shownStoreError
	c.shownStoreError = trouble
	c.mu.Unlock()
	if changed {
		c.Tree.Announce("")
		c.session.publishStatus()
	}
}

// SignedIn reports whether there is a credential to send.
func (c *Connection) SignedIn() bool { return c.Credentials.SignedIn() }

func (c *Connection) account() resource.Account {
	record, _ := c.Credentials.Record()
	account := resource.Account{
		SignedIn: !record.Empty(), KeysOnly: !record.Empty() && record.Account.Secret == "",
		Problem: cmp.Or(c.Problem, c.Credentials.StoreError()), Demo: c.Demo, Selected: c.selected().Project,
	}
	for _, id := range record.ProjectIDs() {
		account.KeyedProjects = append(account.KeyedProjects, resource.Project{ID: id, Name: c.Credentials.Stored().Get(id).ProjectName})
	}
	return account
}
