package documents

import (
	"context"
	"maps"
	"slices"
	"sync"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// An Editor is what buffers need of the editor that holds them.
type Editor struct {
	// Explicit is set if it says which read each buffer holds, and leaves conflicts to the daemon.
	Explicit bool
	// Changed is told that [Buffer.Check] or [Buffer.State] may give something new.
	Changed func(*Buffer)
	// Outdated is told of a document that the editor has read without opening it, and should read again if it still shows it.
	Outdated func(uri string)
	// Edit changes a buffer, if that still holds text.
	Edit func(ctx context.Context, b *Buffer, text string, edits []protocol.TextEdit)
}

// Buffers are those of one session. They keep up with the service for as long as they are open.
type Buffers struct {
	store   *Store
	session *session.Session
	editor  Editor

	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	// mu is never held while a buffer's is taken.
	mu    sync.Mutex
	byURI map[string]*Buffer // the editor's own
	all   map[*Buffer]bool
	watching
}

// NewBuffers returns a set with no buffers, which starts no work until one is open.
func NewBuffers(store *Store, s *session.Session) *Buffers {
	set := &Buffers{store: store, session: s, editor: Editor{Changed: func(*Buffer) {}, Outdated: func(string) {}}, byURI: map[string]*Buffer{}, all: map[*Buffer]bool{}}
	set.feeds = map[mcpclient.ProjectID]*feed{}
	set.ctx, set.stop = context.WithCancel(context.Background())
	store.engine.OnChange(set.noteChange)
	return set
}

// Serve sets the editor, before any buffer is used.
func (s *Buffers) Serve(editor Editor) { s.editor = editor }

// Close ends background work.
func (s *Buffers) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.work.Wait()
}

// spawn runs work in the background, unless the set is closed.
func (s *Buffers) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.work.Go(work)
	}
}

// Of returns the editor's buffer of a project's document, or nil for any other URI.
func (s *Buffers) Of(uri string) *Buffer {
	ref, err := resource.ParseURI(uri)
	if err != nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.byURI[ref.URI()]
	if b == nil {
		b = &Buffer{URI: ref.URI(), set: s, Ref: ref, explicit: s.editor.Explicit, changed: s.editor.Changed}
		s.byURI[b.URI], s.all[b] = b, true
	}
	return b
}

// New returns a further buffer of a project's document, such as a copy in a file, or nil for any other URI.
// It is of no use once it has been closed. changed is as in [Editor], and must not block.
func (s *Buffers) New(uri string, changed func(*Buffer)) *Buffer {
	ref, err := resource.ParseURI(uri)
	if err != nil {
		return nil
	}
	b := &Buffer{URI: ref.URI(), set: s, Ref: ref, explicit: true, changed: changed}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all[b] = true
	return b
}

func (s *Buffers) closed(b *Buffer) {
	s.mu.Lock()
	if s.byURI[b.URI] != b {
		delete(s.all, b)
	}
	s.mu.Unlock()
	s.watch()
}

func (s *Buffers) list() []*Buffer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.all))
}
