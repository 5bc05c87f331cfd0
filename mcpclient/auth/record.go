// Package auth gets, keeps and renews AgentStack credentials.
//
// A [Vault] holds the [Record] of one origin and profile in whichever [Store] the machine has, and is safe to share
// with other processes. A [Provider] hands its credentials to a client, and [OAuth] runs the device flow. Nothing here
// asks the user anything: a call that needs a decision fails with an error that says so, and is made again once the
// caller has the answer.
package auth

import (
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
)

const (
	formatVersion = 1
	bearerPrefix  = "Bearer "
)

// MaxKeyBytes is the longest key that [ParseKey] takes.
const MaxKeyBytes = 64 << 10

var (
	errDamaged = errors.New("what it holds is damaged")
	errNewer   = errors.New("it was written by a newer agentstack-sidecar, so update this one")
)

// A Credential is an API key or an OAuth token. The zero value is none.
type Credential struct {
	// Secret is the key, or "Bearer " and the access token.
	Secret    string    `json:"secret"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`

	RefreshToken string    `json:"refreshToken,omitzero"`
	ClientID     string    `json:"clientId,omitzero"` // only the client that was given a refresh token may use it
	RenewAt      time.Time `json:"renewAt,omitzero"`
	// Ancestor is the digest of the first token in a line of renewals.
	Ancestor string `json:"ancestor,omitzero"`

	// Anonymous marks the only way into an anonymous project. The service never shows it again.
	Anonymous bool `json:"anonymous,omitzero"`
	// ProjectName names the project of a project key without a request.
	ProjectName string `json:"projectName,omitzero"`
}

// ParseKey reads a key as people paste it. Keys are opaque, so it refuses only what no HTTP header could carry.
func ParseKey(text string) (Credential, error) {
	key := strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || unicode.Is(unicode.Quotation_Mark, r)
	})
	token := strings.TrimPrefix(key, bearerPrefix)
	switch {
	case token == "", key+" " == bearerPrefix:
		return Credential{}, mcpclient.Errorf(mcpclient.Invalid, "The key is empty.")
	case len(token) > MaxKeyBytes:
		return Credential{}, mcpclient.Errorf(mcpclient.Invalid, "The key is longer than the limit of %d KiB.", MaxKeyBytes>>10)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return Credential{}, mcpclient.Errorf(mcpclient.Invalid,
			"The key has a space, a line break or a character outside ASCII in it. Copy the key alone, and try again.")
	}
	credential := Credential{Secret: key, ExpiresAt: expiryClaim(token), Anonymous: strings.HasPrefix(token, "anon_")}
	credential.remember()
	return credential, nil
}

// expiryClaim returns the expiry of a token that is a JWT, and otherwise the zero time.
func expiryClaim(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	claims, err := base64.RawURLEncoding.DecodeString(parts[1])
	seconds := gjson.GetBytes(claims, "exp").Int()
	expiry := time.Unix(seconds, 0).UTC()
	if err != nil || seconds <= 0 || expiry.Year() > 9999 { // RFC 3339, the stored form, has four digits for the year
		return time.Time{}
	}
	return expiry
}

// preview is enough of the secret to tell two apart, and too little to use. It is "" for no credential.
func (c Credential) preview() string {
	const shown, hiddenAtLeast = 4, 12
	switch secret := strings.TrimPrefix(c.Secret, bearerPrefix); {
	case len(secret) >= shown+hiddenAtLeast:
		return "…" + secret[len(secret)-shown:]
	case secret != "":
		return "…"
	}
	return ""
}

// SameAs reports whether the two are one credential, or renewals of one sign-in.
func (c Credential) SameAs(other Credential) bool {
	return c.Secret == other.Secret || c.Lineage() == other.Lineage()
}

// Lineage is a digest that stays the same when the credential is renewed.
func (c Credential) Lineage() string { return cmp.Or(c.Ancestor, digest([]byte(c.Secret))) }

// Expired reports whether the credential is known to have run out.
func (c Credential) Expired() bool {
	return !c.ExpiresAt.IsZero() && !time.Now().Before(c.ExpiresAt)
}

// NeedsRenewal reports whether the credential can be renewed and is near its end, or past it.
func (c Credential) NeedsRenewal() bool {
	return c.RefreshToken != "" && (c.Expired() || !c.RenewAt.IsZero() && !time.Now().Before(c.RenewAt))
}

func (c Credential) remember() {
	redact.Remember(c.Secret)
	redact.Remember(c.RefreshToken)
}

// A Record is everything that is stored for one origin and profile.
type Record struct {
	Account  Credential                         `json:"account,omitzero"`
	Projects map[mcpclient.ProjectID]Credential `json:"projects,omitempty"`
}

// Empty reports whether the record holds no credential.
func (r Record) Empty() bool { return r.Account.Secret == "" && len(r.Projects) == 0 }

// SameAs reports whether the two differ by no more than renewals.
func (r Record) SameAs(other Record) bool {
	return r.Account.SameAs(other.Account) && maps.EqualFunc(r.Projects, other.Projects, Credential.SameAs)
}

// Get returns the key of a project, or for project 0 the account's credential.
func (r Record) Get(project mcpclient.ProjectID) Credential {
	if project == 0 {
		return r.Account
	}
	return r.Projects[project]
}

// With returns a copy in which [Record.Get] gives credential. The zero credential removes the entry.
func (r Record) With(project mcpclient.ProjectID, credential Credential) Record {
	// A key that is pasted again must not lose its protection.
	credential.Anonymous = credential.Anonymous || r.holdsAnonymous(credential.Secret)
	if project == 0 {
		r.Account = credential
		return r
	}
	projects := map[mcpclient.ProjectID]Credential{}
	maps.Copy(projects, r.Projects)
	projects[project] = credential
	if credential.Secret == "" {
		delete(projects, project)
	}
	r.Projects = projects
	return r
}

// filledFrom adds the credentials of other for which r has none.
func (r Record) filledFrom(other Record) Record {
	for project, credential := range other.all {
		if r.Get(project).Secret == "" {
			r = r.With(project, credential)
		}
	}
	return r
}

// changedSince returns the credentials that old does not hold in just that form.
func (r Record) changedSince(old Record) (changed Record) {
	for project, credential := range r.all {
		if credential != old.Get(project) {
			changed = changed.With(project, credential)
		}
	}
	return changed
}

// ProjectIDs lists the projects that have a key of their own, in order.
func (r Record) ProjectIDs() []mcpclient.ProjectID { return slices.Sorted(maps.Keys(r.Projects)) }

// all yields each credential with its project, the account's first.
func (r Record) all(yield func(mcpclient.ProjectID, Credential) bool) {
	for _, project := range slices.Insert(r.ProjectIDs(), 0, 0) {
		if credential := r.Get(project); credential.Secret != "" && !yield(project, credential) {
			return
		}
	}
}

// HasAnonymousKey reports whether the record holds a key that cannot be had again.
func (r Record) HasAnonymousKey() bool { return checkNothingLost(r, Record{}) != nil }

func (r Record) holdsAnonymous(secret string) bool {
	for _, credential := range r.all {
		if credential.Anonymous && credential.Secret == secret {
			return true
		}
	}
	return false
}

// A DiscardError refuses a change that would drop the last stored copy of an anonymous project's key.
type DiscardError struct {
	// Lost holds the keys that would be gone. It is empty if they are in a record too damaged to read.
	Lost Record
}

func (*DiscardError) Error() string {
	return "This would discard the only key to an anonymous project."
}

func checkNothingLost(before, after Record) error {
	var lost Record
	for project, credential := range before.all {
		if credential.Anonymous && !after.holdsAnonymous(credential.Secret) {
			lost = lost.With(project, credential)
		}
	}
	if lost.Empty() {
		return nil
	}
	return &DiscardError{Lost: lost}
}

type storedRecord struct {
	Version int `json:"version"`
	Record
}

func decodeRecord(text string) (Record, error) {
	var stored storedRecord
	if err := decodeVersioned(text, &stored); err != nil {
		return Record{}, err
	}
	for _, credential := range stored.all {
		credential.remember()
	}
	return stored.Record, nil
}

// decodeVersioned drops the decoder's own error, which may quote a secret.
func decodeVersioned(text string, into any) error {
	switch version := gjson.Get(text, "version").Int(); {
	case version > formatVersion:
		return errNewer
	case version < 1, json.Unmarshal([]byte(text), into) != nil:
		return errDamaged
	}
	return nil
}
