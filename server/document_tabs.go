package server

import (
	"time"

	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/wire"
)

const (
	// A buffer up to this size is checked at each keystroke, in a few milliseconds.
	// A larger one is checked when the typing pauses.
	checkedAtOnce = 128 << 10
	typingPause   = 400 * time.Millisecond
)

// A tab is what the editor has been told of an open document.
type tab struct {
	shown wire.Buffer // empty unless the editor sends the text
	uri   string      // as the editor spells it
	// keptRevision is that of the state which the editor has.
	keptRevision int
	// checks counts the checks begun. Only the last is published.
	checks int
	timer  *time.Timer
}

func (s *server) tabEdited(shown wire.Buffer) {
	if b := s.runner.Buffers.Of(string(shown.URI)); b != nil {
		b.Edited(shown.Text)
		s.changeTab(b, func(t *tab) { t.shown = shown })
	}
}

// changeTab opens a buffer's tab if need be, calls change under the lock, and updates the editor.
func (s *server) changeTab(b *documents.Buffer, change func(*tab)) {
	s.tabsMu.Lock()
	if s.tabs[b] == nil {
		s.tabs[b] = &tab{uri: b.URI}
	}
	change(s.tabs[b])
	s.tabsMu.Unlock()
	s.updateTab(b)
}

func (s *server) closeTab(document uri.URI) {
	if b := s.runner.Buffers.Of(string(document)); b != nil {
		b.Closed()
		s.tabsMu.Lock()
		defer s.tabsMu.Unlock()
		if t := s.tabs[b]; t != nil && t.timer != nil {
			t.timer.Stop()
		}
		delete(s.tabs, b)
	}
}

// updateTab sends the editor what is new about a buffer: its state at once, and its diagnostics as soon as is cheap.
func (s *server) updateTab(b *documents.Buffer) { s.checkTab(b, true) }

func (s *server) checkTab(b *documents.Buffer, mayReload bool) {
	s.tabsMu.Lock()
	t := s.tabs[b]
	if t == nil {
		s.tabsMu.Unlock()
		return
	}
	s.sendState(b, t)
	if t.checks++; t.timer != nil {
		t.timer.Stop()
	}
	number := t.checks
	check := func() {
		view := b.Check()
		diagnostics := view.Diagnostics()
		s.tabsMu.Lock()
		defer s.tabsMu.Unlock()
		if s.tabs[b] != t || t.checks != number {
			return
		}
		if s.sendState(b, t); t.shown.URI != "" {
			s.editor.Publish(t.shown, diagnostics)
		}
		// To undo a merge can bring a buffer back to what the editor takes for the saved text.
		if mayReload && (view.Behind || view.Rewound && s.editor.features.Buffers) {
			s.announceDocument(t.uri)
		}
	}
	isLarge := len(t.shown.Text) > checkedAtOnce
	if isLarge {
		t.timer = time.AfterFunc(typingPause, check)
	}
	s.tabsMu.Unlock()
	if !isLarge {
		check()
	}
}

// sendState is called with s.tabsMu held, which keeps the states in order.
func (s *server) sendState(b *documents.Buffer, t *tab) {
	revision := b.Revision()
	if !s.editor.features.Buffers || revision == t.keptRevision {
		return
	}
	t.keptRevision = revision
	s.conn.Notify(wire.MethodKeep, wire.BufferState{URI: t.uri, State: string(rawjson.Marshal(keptState{stateFormat, b.State()}))})
}
