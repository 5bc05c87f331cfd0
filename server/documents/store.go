// Package documents shows what is on the service as text, and saves edits of
// that text without losing anyone's work.
//
// It keeps each document's base, names it by a version, and turns an edit into
// a plan. Package changes defines those words, and applies the plan. A [Buffer]
// ties a base to one editor's text, and keeps that up with the service.
package documents

import (
	"slices"
	"sync"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/wire"
)

// A Store reads and saves documents. It is safe for concurrent use.
type Store struct {
	engine  *changes.Engine
	bases   bases
	results results

	mu        sync.Mutex
	listeners []func(uri string)
}

// NewStore returns an empty store that saves through engine.
func NewStore(engine *changes.Engine) *Store {
	st := &Store{engine: engine, bases: bases{held: map[*Buffer][]string{}}}
	engine.OnChange(st.announce)
	return st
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
	// DryRun makes every check and writes nothing.
	DryRun bool
	// FromBuffer is set if the editor's own buffer is saving, and so need not be told to reload.
	FromBuffer bool
}

// BufferEdit is the edit that an editor sends.
func BufferEdit(params wire.WriteParams) Edit {
	edit := Edit{URI: params.URI, Text: params.Text, Version: params.Version, Overwrite: params.Overwrite, Conflicts: params.Conflicts, FromBuffer: true}
	if params.Version != "" { // only a version binds the base to this origin
		edit.Base = params.Base
	}
	return edit
}

// OnChange adds a function that is told which documents this store has changed
// on the service, but for a buffer's own save. It must not block.
func (st *Store) OnChange(notify func(uri string)) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.listeners = append(st.listeners, notify)
}

// announce names each known document that shows something of an event.
func (st *Store) announce(event changes.Event) {
	st.mu.Lock()
	listeners := st.listeners
	st.mu.Unlock()
	for _, uri := range st.bases.uris() {
		ref, _ := resource.ParseURI(uri)
		touched := slices.ContainsFunc(event.Paths, func(path rawjson.Path) bool { return changes.Touches(event.Ref, path, ref) })
		if event.Source != savingBuffer(uri) && (touched || event.Ref.Kind == nil && event.Ref.Project == ref.Project) {
			for _, notify := range listeners {
				notify(uri)
			}
		}
	}
}
