// Package documents shows what is on the service as text, and saves edits of
// that text without losing anyone's work.
//
// It keeps each document's base, names it by a version, and turns an edit into
// a plan. Package changes defines those words, and applies the plan. A [Buffer]
// ties a base to one editor's text, and keeps that up with the service.
package documents

import (
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/wire"
)

// A Store reads and saves documents. It is safe for concurrent use.
type Store struct {
	engine  *changes.Engine
	bases   bases
	results results
}

// NewStore returns an empty store that saves through engine.
func NewStore(engine *changes.Engine) *Store {
	return &Store{engine: engine, bases: bases{held: map[*Buffer][]string{}}}
}

// Forget drops the results, as at sign-out.
func (st *Store) Forget() { st.results.clear() }

// An Edit is new text for a document.
type Edit struct {
	URI, Text string
	// Version came with the text that was edited.
	Version string
	// Base is the text that was edited, for a caller that kept it. With a
	// Version, it is used only if it fits that.
	Base string
	// Overwrite sends the changed paths over a conflict.
	Overwrite bool
	// Conflicts, if set, are the only paths that Overwrite was agreed to for.
	Conflicts []string
	// KeepMine goes over the values that a buffer's last conflict showed, and over no newer ones.
	KeepMine bool
	// Undone is set if the editor's undo has gone back past an incoming change.
	Undone bool
	// DryRun makes every check and writes nothing.
	DryRun bool
}

// BufferEdit is the edit that an editor sends.
func BufferEdit(params wire.WriteParams) Edit {
	edit := Edit{URI: params.URI, Text: params.Text, Version: params.Version, Overwrite: params.Overwrite, Conflicts: params.Conflicts, Undone: params.Undone}
	if params.Version != "" { // only a version binds the base to this origin
		edit.Base = params.Base
	}
	return edit
}
