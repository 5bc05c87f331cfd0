package documents

import (
	"context"
	"slices"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
)

const (
	// freshFor is how long a read is trusted when the user turns to its buffer.
	freshFor = 30 * time.Second
	// attentionSpan is how long after the user's last action the feed still causes reads.
	attentionSpan = 5 * time.Minute
	// A feed that has ended is opened again at the user's first action after feedRetry.
	feedRetry = time.Minute
)

// watching is how a set of buffers learns of changes.
type watching struct {
	conn     *session.Connection
	feeds    map[mcpclient.ProjectID]*feed
	activeAt time.Time
}

type feed struct {
	stop    context.CancelFunc
	endedAt time.Time
	// isAbsent is set if the service has refused it.
	isAbsent bool
}

// Focused takes note that the user has turned to the buffer, and reads it again if it is old.
func (b *Buffer) Focused() {
	b.set.attend()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outdated = b.outdated || time.Since(b.readAt) > freshFor
	b.follow()
}

func (b *Buffer) outdate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outdated = true
	b.follow()
}

// follow reads an open buffer's document in the background, for as long as it keeps being outdated. b.mu is held.
func (b *Buffer) follow() {
	isDue := func() bool { return b.outdated && b.isOpen && b.saves == 0 }
	if b.following || !isDue() {
		return
	}
	b.following = true
	b.set.spawn(func() {
		for ctx := b.set.ctx; ; {
			b.mu.Lock()
			if b.following = isDue() && ctx.Err() == nil; !b.following {
				b.mu.Unlock()
				return
			}
			b.mu.Unlock()
			started := time.Now()
			_, _ = b.read(ctx, b.set.session.BeginOffline(ctx, session.Caller{}), noText) // the status shows a failure
			b.changed(b)
			mcpclient.Sleep(ctx, min(3*time.Since(started), time.Second)) // a long run of writes costs few reads
		}
	})
}

// invalidated hears of each write and each Refresh, as the reads that it outdates.
func (s *Buffers) invalidated(matches func(mcpclient.Query) bool) {
	for _, b := range s.list() {
		q := b.Ref.Kind.Query(b.Ref.Project)
		if q.Action == "" {
			q.Action = mcpclient.ActionGetData
		}
		if matches(q) {
			b.outdate()
		}
	}
}

// noteChange hears of each write that this process makes.
func (s *Buffers) noteChange(event changes.Event) {
	for _, b := range s.list() {
		b.noteUndo(event)
		touches := func(path rawjson.Path) bool { return changes.Touches(event.Ref, path, b.Ref) }
		if b.Ref.Writable() && (slices.ContainsFunc(event.Paths, touches) || event.Ref.Kind == nil && touches(nil)) {
			b.tellIfUnopened()
		}
	}
}

// Refreshed takes note that the user has asked for everything to be read again.
func (s *Buffers) Refreshed() {
	for _, b := range s.list() {
		b.tellIfUnopened()
	}
}

// tellIfUnopened leaves reading again to the editor, since only that knows whether it still shows
// a document which it has not opened. Its own save needs no telling.
func (b *Buffer) tellIfUnopened() {
	b.mu.Lock()
	isUnopened := !b.isOpen && !b.explicit && b.saves == 0
	b.mu.Unlock()
	if isUnopened {
		b.set.editor.Outdated(b.URI)
	}
}

// attend takes note that the user is there.
func (s *Buffers) attend() {
	s.mu.Lock()
	s.activeAt = time.Now()
	s.mu.Unlock()
	s.watch()
}

// watch listens to the present connection, and keeps a feed open for each project with an open buffer.
func (s *Buffers) watch() {
	wanted := map[mcpclient.ProjectID]bool{}
	conn := s.session.Connection()
	for _, b := range s.list() {
		b.mu.Lock()
		if b.isOpen && conn.Client != nil && !conn.Demo {
			wanted[b.Ref.Project] = true
		}
		b.mu.Unlock()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for project, f := range s.feeds {
		if s.conn != conn || !f.isAbsent && (!wanted[project] || !f.endedAt.IsZero() && time.Since(f.endedAt) > feedRetry) {
			f.stop()
			delete(s.feeds, project)
		}
	}
	if s.conn != conn && conn.Client != nil {
		conn.Client.Cache().OnInvalidate(s.invalidated)
	}
	s.conn = conn
	for project := range wanted {
		if s.feeds[project] == nil && s.ctx.Err() == nil {
			s.feeds[project] = s.openFeed(conn.Client, project)
		}
	}
}

// Reconnected moves the feeds to the session's new connection, if it has one.
func (s *Buffers) Reconnected() {
	s.mu.Lock()
	watched := s.conn
	s.mu.Unlock()
	if watched != nil && watched != s.session.Connection() {
		s.watch()
	}
}

func (s *Buffers) openFeed(client *mcpclient.Client, project mcpclient.ProjectID) *feed {
	ctx, stop := context.WithCancel(s.ctx)
	f, hints := &feed{stop: stop}, make(chan struct{}, 1)
	s.work.Go(func() {
		defer close(hints)
		err := client.Watch(ctx, project, func() {
			select {
			case hints <- struct{}{}:
			default:
			}
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		f.endedAt, f.isAbsent = time.Now(), mcpclient.KindOf(err) == mcpclient.NotFound || mcpclient.KindOf(err) == mcpclient.Forbidden
	})
	s.work.Go(func() {
		// Reads count against a quota, so they grow rarer while a project keeps changing.
		const minPause = 250 * time.Millisecond
		pause, last := minPause, time.Time{}
		for range hints {
			if pause = min(2*pause, freshFor); time.Since(last) > 2*pause {
				pause = minPause
			}
			last = time.Now()
			s.hint(project)
			mcpclient.Sleep(ctx, pause)
		}
	})
	return f
}

// hint reads a project's open documents again. A list, and anything while the user is away, waits until they turn to it.
func (s *Buffers) hint(project mcpclient.ProjectID) {
	s.mu.Lock()
	isAttended := time.Since(s.activeAt) < attentionSpan
	s.mu.Unlock()
	for _, b := range s.list() {
		b.mu.Lock()
		if b.Ref.Project == project {
			if b.outdated = true; isAttended && (b.Ref.Kind.List == nil || b.Ref.ID != "") {
				b.follow()
			}
		}
		b.mu.Unlock()
	}
}
