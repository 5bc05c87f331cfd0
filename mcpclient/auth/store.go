package auth

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"agentstack-sidecar/mcpclient/privatefile"
)

// A Store keeps secret text by key. Set replaces a value whole or not at all.
type Store interface {
	// Get returns "" for a key that holds nothing.
	Get(ctx context.Context, key string) (string, error)
	Set(ctx context.Context, key, value string) error
	// Delete succeeds for a key that holds nothing.
	Delete(ctx context.Context, key string) error
}

// A Kind names a store, as the secretStore setting does.
type Kind string

// The kinds of store. Auto stands for the best one that the machine has.
const (
	Auto    Kind = "auto"
	Keyring Kind = "keyring"
	Editor  Kind = "editor"
	File    Kind = "file"
	Memory  Kind = "memory"
)

// Place names the store in a sentence.
func (k Kind) Place() string {
	switch k {
	case Keyring:
		return "the system keyring"
	case Editor:
		return "the editor's secret storage"
	case File:
		return "a file that only you can read"
	default:
		return "this process's memory"
	}
}

var (
	errAbsent = errors.New("there is none here")
	errSilent = errors.New("it did not answer in time, and may be waiting to be unlocked")
)

type memoryStore struct{ values sync.Map }

func (s *memoryStore) Get(_ context.Context, key string) (string, error) {
	value, _ := s.values.Load(key)
	text, _ := value.(string)
	return text, nil
}

func (s *memoryStore) Set(_ context.Context, key, value string) error {
	s.values.Store(key, value)
	return nil
}

func (s *memoryStore) Delete(_ context.Context, key string) error {
	s.values.Delete(key)
	return nil
}

// fileStore keeps each value in a private file. Its writers must hold the vault's lock.
type fileStore struct{ dir string }

func (s fileStore) path(key string) string { return filepath.Join(s.dir, url.QueryEscape(key)+".json") }

func (s fileStore) Get(_ context.Context, key string) (string, error) {
	text, err := privatefile.Read(s.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

func (s fileStore) Set(_ context.Context, key, value string) error {
	if err := s.removeLeftovers(key); err != nil {
		return err
	}
	return privatefile.Write(s.path(key), []byte(value))
}

func (s fileStore) Delete(_ context.Context, key string) error {
	return errors.Join(privatefile.Remove(s.path(key)), s.removeLeftovers(key))
}

// removeLeftovers deletes the temporary copies of a writer that was killed, since they hold secrets too.
func (s fileStore) removeLeftovers(key string) error {
	names, err := fs.Glob(os.DirFS(s.dir), filepath.Base(s.path(key))+"[0-9]*")
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(s.dir, name)))
	}
	return err
}

// abandonAfter is how long an unanswered call keeps later ones from being tried.
const abandonAfter = 30 * time.Second

// deadlineStore stops waiting for a store that does not answer, such as a keyring behind an unlock dialog that nobody
// sees. While that call hangs the next ones fail at once, so that neither delays nor dialogs pile up.
type deadlineStore struct {
	inner    Store
	deadline time.Duration
	overdue  atomic.Int32
}

func (s *deadlineStore) Get(ctx context.Context, key string) (string, error) {
	return s.call(ctx, func(ctx context.Context) (string, error) { return s.inner.Get(ctx, key) })
}

func (s *deadlineStore) Set(ctx context.Context, key, value string) error {
	_, err := s.call(ctx, func(ctx context.Context) (string, error) { return "", s.inner.Set(ctx, key, value) })
	return err
}

func (s *deadlineStore) Delete(ctx context.Context, key string) error {
	_, err := s.call(ctx, func(ctx context.Context) (string, error) { return "", s.inner.Delete(ctx, key) })
	return err
}

func (s *deadlineStore) call(ctx context.Context, operation func(context.Context) (string, error)) (string, error) {
	if s.overdue.Load() > 0 {
		return "", errSilent
	}
	type answer struct {
		value string
		err   error
	}
	answered := make(chan answer, 1)
	running, finish := context.WithTimeout(context.WithoutCancel(ctx), abandonAfter)
	go func() {
		defer finish()
		value, err := operation(running)
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(s.deadline):
		s.overdue.Add(1)
		context.AfterFunc(running, func() { s.overdue.Add(-1) })
		return "", errSilent
	}
}
