package catalog

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"sync"
	"time"

	"agentstack-sidecar/mcpclient"
)

const (
	// How long a catalog is used before the next need revalidates it.
	freshFor = 15 * time.Minute
	// How long typing leaves the service alone after a failure.
	retryAfter = 30 * time.Second
)

// SourceOptions configure a [Source].
type SourceOptions struct {
	Client *mcpclient.Client
	// Project returns at once the project whose credential is to be used. A narrow
	// key may be shown fewer actions, so each credential has its own catalog.
	Project func() mcpclient.ProjectID
	// Identity tells a project's credential from others, and fails if it has none.
	Identity func(context.Context, mcpclient.ProjectID) (string, error)
	// Folder holds the copies on disk. If it is "", none is kept.
	Folder string
	// Changed is called when another catalog has arrived, but not for schemas.
	Changed func()
}

// A Source fetches the catalog when it is first needed, and keeps it. It sends
// nothing unless a method is called. It is safe for concurrent use.
type Source struct {
	options SourceOptions
	ctx     context.Context // of the fetches, which outlive a caller that stops waiting
	cancel  context.CancelFunc
	fetches sync.WaitGroup

	mu      sync.Mutex
	held    held
	update  *update             // the last or the running one
	project mcpclient.ProjectID // of that update
	schemas map[string]*update

	savingMu sync.Mutex
}

// held is a catalog and where it came from.
type held struct {
	catalog *Catalog
	etag    string
	file    string    // stands for the service and the credential
	checked time.Time // when the service last vouched for it
}

// An update is one fetch.
type update struct {
	started time.Time
	// usable is closed once there is a catalog to use, and at the latest with done.
	usable, done chan struct{}
	setUsable    func()
	// Set before done is closed.
	ended time.Time
	err   error
}

func newUpdate() *update {
	u := &update{started: time.Now(), usable: make(chan struct{}), done: make(chan struct{})}
	u.setUsable = sync.OnceFunc(func() { close(u.usable) })
	return u
}

// awaitBriefly counts timeout from the start of the fetch, so that a slow
// one holds up the first keystroke and not every one.
func (u *update) awaitBriefly(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithDeadline(ctx, u.started.Add(timeout))
	defer cancel()
	await(ctx, u.usable)
}

func await(ctx context.Context, signal <-chan struct{}) {
	select {
	case <-signal:
	case <-ctx.Done():
	}
}

func (u *update) end(err error) {
	u.ended, u.err = time.Now(), err
	close(u.done)
	u.setUsable()
}

func (u *update) finished() bool {
	select {
	case <-u.done:
		return true
	default:
		return false
	}
}

// due reports whether it is time for another fetch. After a failure, that is once retryDelay has passed.
func (u *update) due(retryDelay time.Duration) bool {
	switch {
	case u == nil:
		return true
	case !u.finished():
		return false
	case u.err != nil:
		return time.Since(u.ended) >= retryDelay
	}
	return time.Since(u.ended) >= freshFor
}

// NewSource returns a source that holds the built-in actions.
func NewSource(o SourceOptions) *Source {
	ctx, cancel := context.WithCancel(context.Background())
	return &Source{options: o, ctx: ctx, cancel: cancel, schemas: map[string]*update{}}
}

// Close ends the fetches under way.
func (s *Source) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.fetches.Wait()
}

// Current returns at once the best catalog at hand.
func (s *Source) Current() *Catalog { return cmp.Or(s.have().catalog, Builtin()) }

func (s *Source) have() held {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held
}

// Outdate makes the next need revalidate the catalog.
func (s *Source) Outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update, s.held.checked = nil, time.Time{}
}

// Forget closes the source and deletes every copy on disk.
func (s *Source) Forget() error {
	s.Close()
	return os.RemoveAll(s.options.Folder)
}

// Load starts fetching or revalidating the catalog, if that is due.
func (s *Source) Load() { s.start(retryAfter) }

// Await is Load, and waits for some catalog until timeout after the start of the fetch.
func (s *Source) Await(ctx context.Context, timeout time.Duration) {
	s.start(retryAfter).awaitBriefly(ctx, timeout)
}

// Available waits only until there is some catalog, such as the copy on disk,
// and leaves its revalidation running. The catalog is never nil; the error says
// why it is the built-in one. A service that has no catalog is no error.
func (s *Source) Available(ctx context.Context) (*Catalog, error) {
	u := s.start(retryAfter)
	await(ctx, u.usable)
	if c := s.Current(); !c.Complete() && u.finished() {
		return c, u.err
	}
	return s.Current(), nil
}

// Fresh waits for the revalidation too, for a caller about to act on the catalog.
// If that fails, it returns the best at hand.
func (s *Source) Fresh(ctx context.Context) *Catalog {
	await(ctx, s.start(0).done)
	return s.Current()
}

func (s *Source) start(retryDelay time.Duration) *update {
	project := s.options.Project()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.update.due(retryDelay) || project != s.project && s.update.finished() {
		u := newUpdate()
		s.update, s.project = u, project
		if err := s.ctx.Err(); err != nil {
			u.end(err)
		} else {
			s.fetches.Go(func() { u.end(s.revalidate(u, project)) })
		}
	}
	return s.update
}

func (s *Source) revalidate(u *update, project mcpclient.ProjectID) error {
	identity, err := s.options.Identity(s.ctx, project)
	if err != nil {
		return err
	}
	file := fileName(s.options.Client.BaseURL(), identity)
	have := s.have()
	if have.file != file {
		have = readCopy(s.options.Folder, file)
		s.replace(have)
	} else if time.Since(have.checked) < freshFor {
		return nil // another project, but the same credential
	}

	header := http.Header{}
	if have.catalog != nil {
		u.setUsable()
		if have.etag != "" {
			header.Set("If-None-Match", have.etag)
		}
	}
	response, err := s.options.Client.Get(s.ctx, project, "/actions", header)
	have.checked = time.Now()
	switch classic := mcpclient.KindOf(err) == mcpclient.NotFound; {
	case err != nil && !classic:
		return err
	case classic || response.Status == http.StatusNotModified:
		s.mu.Lock()
		s.held.checked = have.checked
		s.mu.Unlock()
		return nil
	}
	if have.catalog, err = Parse(response.Body); err != nil {
		return mcpclient.Errorf(mcpclient.Service, "Cannot read the service's actions: %w.", err)
	}
	have.etag = response.Header.Get("ETag")
	s.replace(have)
	s.save()
	return nil
}

func (s *Source) replace(next held) {
	s.mu.Lock()
	changed := s.held.catalog != next.catalog
	s.held = next
	clear(s.schemas)
	s.mu.Unlock()
	if next.catalog != nil {
		s.options.Client.SetBudget(next.catalog.budget)
	}
	if changed {
		s.options.Changed()
	}
}

func (s *Source) save() {
	s.savingMu.Lock()
	defer s.savingMu.Unlock()
	if have := s.have(); s.options.Folder != "" && have.catalog != nil {
		_ = writeCopy(s.options.Folder, have) // without a copy, the next start only fetches again
	}
}
