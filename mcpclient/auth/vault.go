package auth

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
)

const (
	keyringDeadline = 3 * time.Second
	editorDeadline  = 5 * time.Second // an editor that is still starting is slow to answer
	renewDeadline   = 20 * time.Second
	lockDeadline    = renewDeadline + 10*time.Second
)

// A Vault keeps the credentials of one origin and profile. Every change reads the store again under a lock that all
// processes share.
type Vault struct {
	key            string
	kind           Kind
	dir            string
	files, indexes fileStore
	stores         map[Kind]Store

	snapshot atomic.Pointer[Snapshot]
	// receiving is read-locked while a secret that the service sends only once is on its way to a store.
	receiving sync.RWMutex

	turn     chan struct{} // a mutex that a context can stop waiting for; guards the fields below
	stored   Record        // as last read or written
	holdings []holding     // where its parts came from
	revision string        // of the index at that time
	unsaved  []Change      // what no store has taken yet
}

// A Change makes the next record from the present one. It may be applied more than once.
type Change func(Record) Record

// A Snapshot is what a vault held when it last looked.
type Snapshot struct {
	Record
	// Store is where the record is or, if it is empty, would go. It is "" if the machine has no place for it.
	Store Kind
	// Unsaved is set while some of the record is in memory only because a store failed.
	Unsaved bool
	// Err says why the store could not be read. The record is then the last one known.
	Err error

	holdings []holding
	revision string
}

// StoreOf returns the store that has one of the snapshot's credentials.
func (s Snapshot) StoreOf(credential Credential) Kind {
	for _, held := range s.holdings {
		for _, stored := range held.record.all {
			if stored.SameAs(credential) {
				return held.kind
			}
		}
	}
	return s.Store
}

// VaultKey names the vault of an origin and a profile, which is "" for the default one.
func VaultKey(origin, profile string) string {
	if profile == "" {
		return origin
	}
	return origin + "/profiles/" + profile
}

// NewVault returns the vault with a [VaultKey], and reads nothing yet. dir is a private folder for the lock, the index
// and the File store. editor is the editor's secret storage, or nil.
func NewVault(key string, kind Kind, dir string, editor Store) *Vault {
	v := &Vault{
		key: key, kind: kind, dir: dir, turn: make(chan struct{}, 1),
		files: fileStore{filepath.Join(dir, "credentials")}, indexes: fileStore{filepath.Join(dir, "sign-ins")},
	}
	v.stores = map[Kind]Store{
		Keyring: splitStore{&deadlineStore{inner: keyringStore{}, deadline: keyringDeadline}},
		File:    v.files,
		Memory:  &memoryStore{},
	}
	if editor != nil {
		v.stores[Editor] = &deadlineStore{inner: editor, deadline: editorDeadline}
	}
	return v
}

// Kind returns the store that the vault was told to use, which may be Auto.
func (v *Vault) Kind() Kind { return v.kind }

// Current returns what the vault last saw, without waiting for anything. loaded is false until it has looked.
func (v *Vault) Current() (snapshot Snapshot, loaded bool) {
	if current := v.snapshot.Load(); current != nil {
		return *current, true
	}
	return Snapshot{}, false
}

// Load reads the store again, and gives it another chance to take what is unsaved. It fails only if ctx ends; trouble
// with the store is in [Snapshot.Err].
func (v *Vault) Load(ctx context.Context) (Snapshot, error) {
	before := v.snapshot.Load()
	if before != nil && before.Unsaved {
		_, _ = v.Update(ctx, Unchanged, false) // the snapshot tells whether it worked
	} else {
		_ = v.inTurn(ctx, func() error { // fails only with ctx
			// Those who waited for a read that failed share its failure, and raise no unlock dialog of their own.
			if now := v.snapshot.Load(); now == before || now.Err == nil || v.Outdated() {
				v.reload(ctx)
			}
			return nil
		})
	}
	current, _ := v.Current()
	return current, ctx.Err()
}

// Put returns the change that stores a project's key, or with project 0 the account's credential.
func Put(project mcpclient.ProjectID, credential Credential) Change {
	return func(record Record) Record { return record.With(project, credential) }
}

// Unchanged is the [Change] that changes nothing. An update with it proves that the store can be written.
func Unchanged(record Record) Record { return record }

// Update stores the changed record and says where. Unless discard is set, it fails with a [*DiscardError] rather than
// drop an anonymous project's key.
func (v *Vault) Update(ctx context.Context, change Change, discard bool) (kind Kind, err error) {
	err = v.locked(ctx, func(ctx context.Context) error {
		kind, err = v.commit(ctx, v.reload(ctx), change, discard)
		return err
	})
	return kind, err
}

// Hold applies a change that [Vault.Update] could not store. It lives in memory until a later call can.
func (v *Vault) Hold(change Change) {
	v.turn <- struct{}{}
	defer func() { <-v.turn }()
	v.hold(change)
}

// Remove applies a change that takes credentials out. It goes through every store, so that an older record does not
// come to light in place of the one removed, and fails if one that may hold a credential cannot be reached. discard is
// as for [Vault.Update], and also lets a damaged record be erased.
func (v *Vault) Remove(ctx context.Context, change Change, discard bool) error {
	return v.locked(ctx, func(ctx context.Context) error {
		found := v.reload(ctx)
		var holdings []holding
		var failure error
		for _, kind := range v.searchOrder(ctx) {
			switch held := v.read(ctx, kind); {
			case errors.Is(held.err, errDamaged) && !discard:
				return &DiscardError{}
			case held.err == nil, errors.Is(held.err, errDamaged):
				holdings = append(holdings, held)
			case kind == found.kind, kind == Keyring && !errors.Is(held.err, errAbsent), slices.Contains(v.Holders(), kind):
				failure = cmp.Or(failure, v.notRemoved(held))
			}
		}
		if !discard {
			for _, held := range append(holdings, holding{record: v.record()}) {
				if err := checkNothingLost(held.record, change(held.record)); err != nil {
					return err
				}
			}
		}

		if len(v.unsaved) > 0 {
			v.unsaved = append(v.unsaved, change)
			if v.record().Empty() {
				v.unsaved = nil
			}
		}
		v.stored = change(v.stored)
		defer v.reload(ctx)
		holds := map[Kind]bool{}
		for _, held := range holdings {
			left := change(held.record)
			if err := v.rewrite(ctx, held.kind, left); err == nil {
				holds[held.kind] = !left.Empty()
			} else if held.err != nil || !held.record.Empty() { // a store that held nothing was only being tidied
				failure = cmp.Or(failure, v.notRemoved(holding{kind: held.kind, err: err}))
			}
		}
		if err := v.writeIndex(ctx, holds); err != nil {
			failure = cmp.Or(failure, storeError("Running editors and agents could not be told, so restart them: %v.", err))
		}
		return failure
	})
}

func (v *Vault) notRemoved(held holding) error {
	if !errors.Is(held.err, errAbsent) {
		return storeError("%w Any credential there stays.", v.unavailable(held.kind, held.err))
	}
	where := "from your desktop session"
	if held.kind == Editor {
		where = "in that editor"
	}
	return storeError("A credential stays in %s, which could not be reached from here. Sign out %s.", held.kind.Place(), where)
}

// Renew returns the account credential that follows stale. It spends the refresh token only if no other process has
// renewed it yet, since a server that sees a refresh token twice may revoke the sign-in.
func (v *Vault) Renew(ctx context.Context, stale Credential, oauth OAuth) (renewed Credential, err error) {
	v.receiving.RLock()
	defer v.receiving.RUnlock()
	err = v.locked(ctx, func(ctx context.Context) error {
		found := v.reload(ctx)
		if found.err != nil && len(v.unsaved) == 0 {
			return v.unavailable(found.kind, found.err)
		}
		spent := v.record().Account
		if renewed = spent; spent.RefreshToken == "" || spent.Secret != stale.Secret && !spent.Expired() {
			return nil
		}

		request, cancel := context.WithTimeout(ctx, renewDeadline)
		defer cancel()
		next, err := oauth.refresh(request, spent)
		if errors.Is(err, errRevoked) {
			next = Credential{Secret: spent.Secret, ExpiresAt: spent.ExpiresAt} // so that no process tries again
		} else if err != nil {
			return err
		}
		next.Ancestor = spent.Lineage()
		renewed = next
		replace := func(record Record) Record {
			if record.Account.RefreshToken == spent.RefreshToken {
				record.Account = next
			}
			return record
		}
		if _, err := v.commit(ctx, found, replace, false); err != nil {
			v.hold(replace)
		}
		return nil
	})
	return renewed, err
}

// Receive runs work that fetches and stores a secret which the service sends only once.
func (v *Vault) Receive(work func()) {
	v.receiving.RLock()
	defer v.receiving.RUnlock()
	work()
}

// Wait returns when no secret is on its way to a store. A process that ended before that would lose it.
func (v *Vault) Wait() {
	v.receiving.Lock()
	defer v.receiving.Unlock()
}

func (v *Vault) reload(ctx context.Context) survey {
	revision := v.readIndex().Revision // first, since a writer changes it last
	found := v.find(ctx)
	if ctx.Err() != nil {
		return found
	}
	// What was last read outlasts the locking of a keyring, unless the user may have signed out since.
	if found.err == nil || revision != v.revision {
		v.stored, v.holdings = found.merged(), append([]holding{found.holding}, found.behind...)
	}
	v.revision = revision
	v.publish(found.kind, v.unavailable(found.kind, found.err))
	return found
}

func (v *Vault) commit(ctx context.Context, found survey, change Change, discard bool) (Kind, error) {
	before := v.record()
	after := change(before)
	if !discard {
		// What is stored is checked too, as an unsaved change may have been made while it could not be read.
		if err := errors.Join(checkNothingLost(before, after), checkNothingLost(v.stored, after)); err != nil {
			return "", err
		}
	}
	kind, err := v.saveOrFallBack(ctx, found, after, after.changedSince(v.stored).filledFrom(change(Record{})))
	if err != nil {
		return "", err
	}
	if !after.Empty() && kind != Memory && (!after.SameAs(v.stored) || !slices.Contains(v.Holders(), kind)) {
		_ = v.writeIndex(ctx, map[Kind]bool{kind: true}) // the credential is stored, and others find it at their next start
	}
	v.stored, v.holdings, v.unsaved = after, nil, nil
	if v.publish(kind, nil); len(found.behind) > 0 {
		v.reload(ctx) // to learn which store has what
	}
	return kind, nil
}

func (v *Vault) hold(change Change) {
	v.unsaved = append(v.unsaved, change)
	current, _ := v.Current()
	v.publish(current.Store, current.Err)
}

func (v *Vault) record() Record {
	record := v.stored
	for _, change := range v.unsaved {
		record = change(record)
	}
	return record
}

func (v *Vault) publish(kind Kind, err error) {
	v.snapshot.Store(&Snapshot{Record: v.record(), Store: kind, Unsaved: len(v.unsaved) > 0, Err: err, holdings: v.holdings, revision: v.revision})
}

func (v *Vault) inTurn(ctx context.Context, work func() error) error {
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// locked runs work while no other goroutine or process changes credentials. Once begun, work is not cancelled: a
// rotated token that was received but not stored would sign the user out.
func (v *Vault) locked(ctx context.Context, work func(context.Context) error) error {
	return v.inTurn(ctx, func() error {
		if v.kind != Memory {
			unlock, err := acquire(ctx, filepath.Join(v.dir, "credentials.lock"))
			if err != nil {
				return err
			}
			defer unlock()
		}
		return work(context.WithoutCancel(ctx))
	})
}

func acquire(ctx context.Context, path string) (unlock func(), err error) {
	waiting, cancel := context.WithTimeout(ctx, lockDeadline)
	defer cancel()
	switch unlock, err = privatefile.Lock(waiting, path); {
	case err == nil:
		return unlock, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case waiting.Err() != nil:
		return nil, storeError("Another agentstack-sidecar has held %s for over %v.", path, lockDeadline)
	}
	return nil, storeError("Cannot lock the credential store: %v. Set AGENTSTACK_SIDECAR_HOME to a folder that you can write to.", err)
}

func storeError(format string, args ...any) error {
	return mcpclient.Errorf(mcpclient.StoreUnavailable, format, args...)
}
