package auth

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"agentstack-sidecar/mcpclient"
)

// ProviderOptions configure a [Provider].
type ProviderOptions struct {
	// Vault is nil if the settings allow no client.
	Vault *Vault
	// Key is sent in place of the vault's credentials if KeyName, the setting or variable that gives it, is set.
	Key     Credential
	KeyName string
	// SignedOut is the sentence that says why there is no credential.
	SignedOut string

	OAuth func() OAuth
	// Selected returns the project whose key speaks for a user who has no account.
	Selected func() mcpclient.ProjectID
	// Reloaded is called after the store has been read again. The owner then checks [Provider.Superseded].
	Reloaded func()
	// RenewalFailed is told whether the token has run out too.
	RenewalFailed func(err error, expired bool)
}

// A Provider gives one client its credentials. It keeps to those that it first saw, and to their renewals, so that
// work begun for one account never goes on as another. It is safe for concurrent use.
type Provider struct {
	ProviderOptions

	mu     sync.Mutex
	record *Record // nil until the store has been read
	// rejected is the last token that the service turned down before its time. unproven replaced such a token and
	// has not worked yet: if it is rejected too, another renewal will not help.
	rejected, unproven string
}

// NewProvider reads no store.
func NewProvider(o ProviderOptions) *Provider {
	p := &Provider{ProviderOptions: o}
	if !p.UsesStore() {
		p.record = &Record{Account: o.Key}
	}
	return p
}

// UsesStore reports whether the credentials come from the vault.
func (p *Provider) UsesStore() bool { return p.Vault != nil && p.KeyName == "" }

// Record returns the provider's credentials. known is false until the store has been read.
func (p *Provider) Record() (record Record, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.record == nil {
		snapshot, loaded := p.Vault.Current()
		if !loaded {
			return Record{}, false
		}
		p.record = &snapshot.Record
	}
	return *p.record, true
}

// Stored returns what the vault last saw, if the credentials come from there.
func (p *Provider) Stored() (snapshot Snapshot) {
	if p.UsesStore() {
		snapshot, _ = p.Vault.Current()
	}
	return snapshot
}

// SignedIn reports whether there is a credential to send.
func (p *Provider) SignedIn() bool {
	record, _ := p.Record()
	return !record.Empty()
}

// StoreError is why the store cannot say whether the user is signed in, or nil.
func (p *Provider) StoreError() error {
	if p.SignedIn() {
		return nil
	}
	return p.Stored().Err
}

// Superseded reports whether the vault has other credentials by now.
func (p *Provider) Superseded() bool {
	record, known := p.Record()
	return known && p.UsesStore() && !record.SameAs(p.Stored().Record)
}

// For returns the project's own key, or else the account's credential as last renewed.
func (p *Provider) For(project mcpclient.ProjectID) Credential {
	record, _ := p.Record()
	if project == 0 && record.Account.Secret == "" {
		if project = p.Selected(); project == 0 && len(record.Projects) == 1 {
			project = record.ProjectIDs()[0]
		}
	}
	if key, own := record.Projects[project]; own {
		return key
	}
	if latest := p.Stored().Account; latest.SameAs(record.Account) {
		return latest
	}
	return record.Account
}

func withdrawn() error {
	return mcpclient.Errorf(mcpclient.Unauthorized, "Stopped, since you have signed out or in again meanwhile.")
}

// Check fails once any of the provider's credentials has been removed or replaced, by whichever process.
// It is for [mcpclient.Options.BeforeSend].
func (p *Provider) Check(ctx context.Context) error {
	if !p.UsesStore() {
		return nil
	}
	if p.Vault.Outdated() {
		if _, err := p.Vault.Load(ctx); err != nil {
			return mcpclient.Interrupted(ctx)
		}
		p.Reloaded()
	}
	record, _ := p.Record()
	stored := p.Stored()
	for project, credential := range record.all {
		if !stored.Get(project).SameAs(credential) {
			return cmp.Or(stored.Err, withdrawn())
		}
	}
	return nil
}

// Require is [Provider.For], but fails if there is no credential.
func (p *Provider) Require(ctx context.Context, project mcpclient.ProjectID) (Credential, error) {
	if err := p.Check(ctx); err != nil {
		return Credential{}, err
	}
	credential, reason := p.For(project), p.SignedOut
	switch {
	case credential.Secret != "":
		return credential, nil
	case p.SignedIn() && project != 0:
		reason = fmt.Sprintf("You have keys for other projects, but none for project %s.", project)
	case p.SignedIn():
		reason = "You have only projects' own keys, so select or name one of those projects."
	}
	return credential, cmp.Or[error](p.StoreError(), mcpclient.Errorf(mcpclient.Unauthorized, "%s %s", mcpclient.MessageUnauthorized, reason))
}

// An Info describes what is sent for a project, and holds no secret.
type Info struct {
	// Preview is the end of the secret.
	Preview   string
	ExpiresAt time.Time
	// Token is set if it came from a sign-in, and is no API key.
	Token, Renews, Anonymous bool

	SignedIn bool
	// OwnKey is set if it is the project's key, and not the account's credential.
	OwnKey bool
	// ProjectKeys counts the projects that have a key of their own.
	ProjectKeys int

	// KeyName is the setting or variable that gives the key. The fields after it are then empty.
	KeyName string
	// Store is where a credential is or would be kept, or "" if the machine has no place for one.
	Store Kind
	// Path is that of the File store.
	Path string
	// StoreError is why the store could not be read.
	StoreError error
	Unsaved    bool
}

// Describe says what is sent for a project, and where that comes from.
func (p *Provider) Describe(project mcpclient.ProjectID) Info {
	record, _ := p.Record()
	credential, stored := p.For(project), p.Stored()
	info := Info{
		Preview: credential.preview(), ExpiresAt: credential.ExpiresAt, Anonymous: credential.Anonymous,
		Token: strings.HasPrefix(credential.Secret, bearerPrefix), Renews: credential.RefreshToken != "",
		SignedIn: !record.Empty(), ProjectKeys: len(record.Projects),
		OwnKey:  credential.Secret != "" && !credential.SameAs(record.Account),
		KeyName: p.KeyName, Store: stored.StoreOf(credential), StoreError: stored.Err, Unsaved: stored.Unsaved,
	}
	if info.Store == File {
		info.Path = p.Vault.FilePath()
	}
	if info.Unsaved {
		info.Store = Memory
	}
	return info
}

// Noun says what sort of credential it is.
func (i Info) Noun() string {
	switch {
	case i.Anonymous:
		return "the anonymous project's only key"
	case i.OwnKey:
		return "the project's own key"
	case i.Token:
		return "the sign-in token"
	}
	return "the API key"
}

// From finishes the sentence "The credential comes from".
func (i Info) From() string { return cmp.Or(i.KeyName, i.Store.Place()) }
