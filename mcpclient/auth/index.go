package auth

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/go-json-experiment/json"
)

// An index is a small file, with no secret in it, that is rewritten whenever a vault's credentials change. Reading it
// costs far less than asking a keyring, so every process does that before each request.
type index struct {
	Version  int    `json:"version"`
	Revision string `json:"revision"`
	// Holders are the stores with a credential. Not every process can reach them all.
	Holders []Kind `json:"holders"`
}

// readIndex returns the zero index if there is none that can be read.
func (v *Vault) readIndex() (stored index) {
	if v.kind == Memory {
		return index{}
	}
	text, err := v.indexes.Get(context.Background(), v.key)
	if err != nil || text == "" || decodeVersioned(text, &stored) != nil {
		return index{}
	}
	return stored
}

// writeIndex tells other processes of a change. holds says of some stores whether they now have a credential.
func (v *Vault) writeIndex(ctx context.Context, holds map[Kind]bool) error {
	if v.kind == Memory {
		return nil
	}
	old, next := v.readIndex(), index{Version: formatVersion, Revision: rand.Text()}
	for _, kind := range []Kind{Keyring, Editor, File} {
		if has, known := holds[kind]; has || !known && slices.Contains(old.Holders, kind) {
			next.Holders = append(next.Holders, kind)
		}
	}
	text, err := json.Marshal(next)
	if err == nil {
		err = v.indexes.Set(ctx, v.key, string(text))
	}
	if err == nil {
		v.revision = next.Revision
	}
	return err
}

// Outdated reports whether another process has changed the credentials since the vault last looked.
func (v *Vault) Outdated() bool {
	current, loaded := v.Current()
	return !loaded || current.revision != v.readIndex().Revision
}

// Holders lists the stores to which any process has written a credential that is still there.
func (v *Vault) Holders() []Kind { return v.readIndex().Holders }
