package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"agentstack-sidecar/mcpclient"
)

const (
	// vendorKey is where the vendor's VS Code plugin keeps its key, which belongs to the default origin.
	vendorKey = "agentstack.apiKey"
	// fallbackKey names the file that remembers the answer to [Vault.AllowFallback].
	fallbackKey = "secret-store"
)

// A holding is what one store has for the vault.
type holding struct {
	kind      Kind
	record    Record
	inherited bool // from the vendor's plugin
	err       error
}

type storedFallback struct {
	Version  int  `json:"version"`
	Fallback Kind `json:"fallback"`
}

// Fallback returns where the user lets credentials go when no secure store works: File, Memory, or "" if never asked.
func (v *Vault) Fallback(ctx context.Context) Kind {
	fallback, _ := v.readFallback(ctx) // an answer that cannot be read is no consent
	return fallback
}

func (v *Vault) readFallback(ctx context.Context) (Kind, error) {
	if v.kind != Auto {
		return "", nil
	}
	text, err := fileStore{v.dir}.Get(ctx, fallbackKey)
	if err != nil || text == "" {
		return "", err
	}
	var stored storedFallback
	if err := decodeVersioned(text, &stored); err != nil {
		return "", err
	}
	if stored.Fallback != File && stored.Fallback != Memory {
		return "", errDamaged
	}
	return stored.Fallback, nil
}

// AllowFallback records, for every process on the machine, that Auto may use File or Memory when no secure store works.
func (v *Vault) AllowFallback(ctx context.Context, fallback Kind) error {
	return v.locked(ctx, func(ctx context.Context) error {
		_, err := v.readFallback(ctx)
		if !errors.Is(err, errNewer) {
			err = fileStore{v.dir}.Set(ctx, fallbackKey, fmt.Sprintf(`{"version":%d,"fallback":%q}`, formatVersion, fallback))
		}
		if err != nil {
			return storeError("Cannot record your choice in %s: %v.", fileStore{v.dir}.path(fallbackKey), err)
		}
		return nil
	})
}

// searchOrder lists the stores in which the record may be. What went to a fallback is newer than what the store that
// failed may still hold, so it comes first. A file that only the secretStore setting asked for comes last.
func (v *Vault) searchOrder(ctx context.Context) []Kind {
	switch {
	case v.kind != Auto:
		return []Kind{v.kind}
	case v.Fallback(ctx) == File:
		return []Kind{Memory, File, Keyring, Editor}
	default:
		return []Kind{Memory, Keyring, Editor, File}
	}
}

// A survey is what the stores hold.
type survey struct {
	// holding is that of the first store that is not empty, or that cannot be read.
	holding
	// behind are the later stores that hold something too. They supply what the first one lacks.
	behind []holding
	// home is the store for new credentials, or "" if the machine has none.
	home Kind
}

func (s survey) merged() Record {
	record := s.record
	for _, held := range s.behind {
		record = record.filledFrom(held.record)
	}
	return record
}

func (v *Vault) find(ctx context.Context) (found survey) {
	order := v.searchOrder(ctx)
	for i, kind := range order {
		held := v.read(ctx, kind)
		switch {
		case v.kind != Auto:
			return survey{holding: held, home: kind}
		case errors.Is(held.err, errAbsent), held.err != nil && found.home != "":
			// An empty keyring that works is the store, whatever is wrong with those after it.
		case held.inherited && found.home != "":
			return survey{holding: held, home: found.home}
		case held.err != nil:
			return survey{holding: held, home: kind}
		case !held.record.Empty():
			return survey{held, v.findBehind(ctx, kind, order[i+1:]), kind}
		case found.home == "" && (kind == Keyring || kind == Editor):
			found.kind, found.home = kind, kind
		}
	}
	return found
}

func (v *Vault) findBehind(ctx context.Context, first Kind, rest []Kind) (behind []holding) {
	for _, kind := range rest {
		if kind == Editor && first == Keyring {
			continue // nothing goes there while there is a keyring
		}
		if held := v.read(ctx, kind); held.err == nil && !held.inherited && !held.record.Empty() {
			behind = append(behind, held)
		}
	}
	return behind
}

func (v *Vault) read(ctx context.Context, kind Kind) holding {
	held := holding{kind: kind}
	store, present := v.stores[kind]
	if !present {
		held.err = errAbsent
		return held
	}
	var text string
	if text, held.err = store.Get(ctx, v.key); text != "" {
		held.record, held.err = decodeRecord(text)
	} else if held.err == nil && v.inherits(kind) {
		text, held.err = store.Get(ctx, vendorKey)
		if key, err := ParseKey(text); err == nil {
			held.record.Account, held.inherited = key, true
		}
	}
	return held
}

func (v *Vault) inherits(kind Kind) bool {
	return kind == Editor && v.key == mcpclient.DefaultOrigin
}

// save makes the stores hold record. A credential is replaced in the store that has it, so that none is copied from a
// keyring to a file, and a new one goes home. It never writes over what it could not read.
func (v *Vault) save(ctx context.Context, found survey, record Record) error {
	if found.err != nil {
		return found.err
	}
	own, supplied := record, found.record
	var changed []holding
	for _, held := range found.behind {
		if held.kind == found.home {
			supplied = supplied.filledFrom(held.record)
			continue
		}
		next := held.record
		for project := range held.record.all {
			if supplied.Get(project).Secret == "" {
				own, next = own.With(project, Credential{}), next.With(project, record.Get(project))
			}
		}
		if supplied = supplied.filledFrom(held.record); !next.changedSince(held.record).Empty() {
			changed = append(changed, holding{kind: held.kind, record: next})
		}
	}
	err := v.write(ctx, found.home, own)
	for _, held := range changed {
		if err == nil {
			err = v.write(ctx, held.kind, held.record)
		}
	}
	return err
}

// saveOrFallBack is save. If that fails, what is new goes to the fallback that the user allowed.
func (v *Vault) saveOrFallBack(ctx context.Context, found survey, record, news Record) (Kind, error) {
	fallback := v.Fallback(ctx)
	if found.home == Memory && fallback == File {
		found.home = File
	}
	home, err := found.home, error(nil)
	if home != "" {
		err = v.save(ctx, found, record)
	}
	if fallback != "" && fallback != home && (home == "" || err != nil) {
		home, err = fallback, v.write(ctx, fallback, news)
	}
	switch {
	case home == "":
		return "", storeError("This machine has no keyring to keep the credential in.")
	case err != nil:
		return "", v.unavailable(home, err)
	case home != Memory:
		return home, v.stores[Memory].Delete(ctx, v.key)
	}
	return home, nil
}

func (v *Vault) write(ctx context.Context, kind Kind, record Record) error {
	text, err := json.Marshal(storedRecord{formatVersion, record}, json.Deterministic(true))
	if err != nil {
		return err
	}
	return v.stores[kind].Set(ctx, v.key, string(text))
}

// rewrite is write, but for an empty record it leaves nothing of the vault in the store.
func (v *Vault) rewrite(ctx context.Context, kind Kind, record Record) error {
	if !record.Empty() {
		return v.write(ctx, kind, record)
	}
	if v.inherits(kind) {
		if err := v.stores[kind].Delete(ctx, vendorKey); err != nil {
			return err
		}
	}
	return v.stores[kind].Delete(ctx, v.key)
}

// LacksKeyring reports whether the vault would use a keyring, but finds none. Over SSH there may be one all the same.
func (v *Vault) LacksKeyring(ctx context.Context) bool {
	return v.kind == Auto && errors.Is(v.read(ctx, Keyring).err, errAbsent)
}

// FilePath is where the File store keeps the vault's record.
func (v *Vault) FilePath() string { return v.files.path(v.key) }

func (v *Vault) unavailable(kind Kind, err error) error {
	if err == nil || slices.Contains([]error{context.Canceled, context.DeadlineExceeded}, err) {
		return err
	}
	place := kind.Place()
	if kind == File {
		place = v.FilePath()
	}
	return storeError("Cannot use %s: %v.", place, err)
}
