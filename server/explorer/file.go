package explorer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/position"
	"agentstack-sidecar/server/wire"
)

// A record is what a file's text is measured against. It is kept on disk, so that
// work can be pushed by a later server without taking today's data for its base.
type record struct {
	Format int    `json:"format"`
	Title  string `json:"title"`
	// Document is the URI of what the file is a copy of. It is "" for a draft, which is a runbook to fill in.
	Document string `json:"document,omitzero"`
	Service  string `json:"service,omitzero"`
	Version  string `json:"version,omitzero"`
	ReadOnly bool   `json:"readOnly,omitzero"`
	Base     string `json:"base"`
	// Outdated is the digest of a text from before Base, which the disk or the editor's cache may still
	// hold: editors object if a file is rewritten while it is open. That text is no edit.
	Outdated string `json:"outdated,omitzero"`
	// Incoming outlasts the server because the editor's undo history does.
	Incoming []documents.Incoming `json:"incoming,omitzero"`
}

// A file is a copy of a document, or a draft.
type file struct {
	record
	folder *folder
	name   string

	view                  *view             // nil unless it is open
	buffer                *documents.Buffer // nil unless it is an open copy of a project's document
	revision              int               // of the buffer's state that the record holds
	readAt                time.Time
	review                *review     // nil until the present text has been looked at
	isStale               atomic.Bool // the buffer has news since the last review
	listed                bool        // the last review found work
	reloading             *pendingReload
	pushing, isCatchingUp bool
	failure               *failure // of the last push
}

// digest starts with the length, which spares most comparisons the hashing.
func digest(text string) string {
	hash := sha256.New()
	_, _ = io.CopyN(hash, strings.NewReader(text), int64(len(text))) // in pieces, since the text may be large
	return fmt.Sprintf("%d:%x", len(text), hash.Sum(nil))
}

func (r record) isOutdated(text string) bool {
	return strings.HasPrefix(r.Outdated, fmt.Sprintf("%d:", len(text))) && r.Outdated == digest(text)
}

func (f *file) path() string { return filepath.Join(f.folder.path, f.name) }

func (f *file) uri() uri.URI {
	if f.view != nil {
		return f.view.URI
	}
	return uri.File(f.path())
}

func (f *folder) sorted() []*file {
	return slices.SortedFunc(maps.Values(f.files), func(a, b *file) int { return strings.Compare(a.name, b.name) })
}

func (x *Explorer) files() (all []*file) {
	for _, f := range x.folders {
		all = append(all, f.sorted()...)
	}
	return all
}

// onDisk returns the file's text. One that the user has deleted holds no edits.
func (f *file) onDisk() string {
	content, err := os.ReadFile(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return f.Base
	} else if err == nil && string(content) == f.Base && !strings.HasPrefix(f.Base, "\uFEFF") {
		return f.Base // it needs no decoding, which would copy it
	}
	// One that cannot be read is empty here, which counts as work and so is kept.
	text, _ := jsonc.Decode(content)
	return text
}

func (f *file) text() string {
	if f.view != nil {
		return f.view.Text
	}
	return f.onDisk()
}

func (f *file) store() error {
	rest := f.record
	rest.Base = ""
	return privatefile.Write(f.folder.state(f.name), rawjson.AppendFilled(nil, rawjson.Marshal(rest), "base", f.Base))
}

// write stores the record first: after a crash between the two, the old text is known as outdated.
func (f *file) write(text string) error {
	if err := f.store(); err != nil {
		return err
	}
	return privatefile.Write(f.path(), []byte(text))
}

// outdatedBy returns the digest of the text on disk, which base takes in or replaces, or "" if that is base.
func (f *file) outdatedBy(base string) string {
	if saved := f.onDisk(); saved != base {
		return digest(saved)
	}
	return ""
}

// rebase moves a file on to a later base. That ends a reload which never showed, since its text would bring an older one back.
func (x *Explorer) rebase(f *file, version, base, outdated string) {
	f.Version, f.Base, f.Outdated = version, base, outdated
	f.review, f.reloading, f.failure = nil, nil, nil
	if f.buffer != nil {
		if f.buffer.State().Version != version {
			f.buffer.Loaded(version, false)
		}
		f.revision, f.Incoming = f.buffer.Revision(), f.buffer.State().Incoming
	}
	x.storeOrWarn(f)
}

// storeOrWarn stores a record. Should that fail, a later server has an older base, which can only cause a conflict.
func (x *Explorer) storeOrWarn(f *file) {
	if x.ctx.Err() != nil {
		return // the folder has been let go
	}
	if err := f.store(); err != nil {
		x.session.Log.Warn("cannot store the base of a file", zap.Error(err))
	}
}

// A pendingReload is a document on its way into a buffer. It becomes the base only once the buffer shows it,
// since some editors report an edit as applied when it was not, and the old text would then undo it.
type pendingReload struct {
	wire.Document
	// over is the version of the buffer that it may replace.
	over int32
}

func replaceAll(old, text string) []protocol.TextEdit {
	return []protocol.TextEdit{{Range: position.NewMapper(old).Range(0, len(old)), NewText: text}}
}

// BufferOf returns the buffer of an open copy, or nil.
func (x *Explorer) BufferOf(document uri.URI) *documents.Buffer {
	x.mu.Lock()
	defer x.mu.Unlock()
	if v := x.views[document]; v != nil && v.file != nil {
		return v.file.buffer
	}
	return nil
}

func (x *Explorer) opened(f *file, v *view) {
	if f.view, f.review = v, nil; v.Text == f.Base {
		f.Base = v.Text // one copy in memory, not two
	}
	f.buffer = x.runner.Buffers.New(f.Document, func(*documents.Buffer) {
		f.isStale.Store(true)
		x.redraw()
	})
	if f.buffer != nil {
		if len(v.Text) <= jsonlang.MaxTreeBytes || v.Text != f.Base { // a large one has no use for a parse until it is edited
			f.buffer.Edited(v.Text)
		}
		state := documents.State{Version: f.Version, Base: jsontext.Value(f.Base), Incoming: slices.Clone(f.Incoming)}
		if v.Text != f.Base {
			// No server may have seen these edits made, and an undo may be among them.
			for i := range state.Incoming {
				state.Incoming[i].Rewound = true
			}
		}
		f.buffer.Restore(state, f.readAt)
		f.revision = f.buffer.Revision()
	}
	if f.isOutdated(v.Text) {
		f.reloading = &pendingReload{wire.Document{Text: f.Base, Version: f.Version, ReadOnly: f.ReadOnly}, v.Version}
	}
}

func (f *file) closed() {
	if f.buffer != nil {
		f.buffer.Closed()
	}
	f.view, f.review, f.reloading, f.buffer = nil, nil, nil, nil
}

func (x *Explorer) edited(f *file) {
	if f.review = nil; f.buffer != nil {
		f.buffer.Edited(f.view.Text)
	}
	switch text := f.view.Text; {
	case f.reloading != nil && text == f.reloading.Text:
		f.ReadOnly = f.reloading.ReadOnly
		x.rebase(f, f.reloading.Version, text, f.outdatedBy(text))
	case f.isOutdated(text):
		f.Outdated = "" // the user has gone back to it on purpose
		x.storeOrWarn(f)
	}
}

// keepOrRemove keeps work on disk and in the buffer, since the editor may have crashed. If they differ it keeps both.
func (f *file) keepOrRemove() error {
	saved := f.onDisk()
	savedIsWork := f.isWork(saved)
	unsavedIsWork := f.view != nil && f.view.Text != saved && f.isWork(f.view.Text)
	switch {
	case unsavedIsWork && savedIsWork:
		stem, suffix, _ := strings.Cut(f.name, ".agentstack")
		_, err := f.folder.add(stem+"-unsaved", ".agentstack"+suffix, f.record, f.view.Text)
		return err
	case unsavedIsWork:
		return f.write(f.view.Text)
	case savedIsWork:
		return nil
	}
	return f.folder.remove(f.name)
}
