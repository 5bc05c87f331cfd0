package privatefile

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockRetry = 5 * time.Millisecond

// ErrLocked is the failure of [TryLock] while someone else has the lock.
var ErrLocked = errors.New("it is locked")

// Lock waits for the lock at path until ctx ends, and makes its folder if need be. The lock keeps
// out other goroutines as well as other processes, and lasts until unlock or the end of the process.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	return take(path, func(lock *flock.Flock) (bool, error) { return lock.TryLockContext(ctx, lockRetry) })
}

// LockShared is [Lock] for holders that need not keep each other out.
func LockShared(ctx context.Context, path string) (unlock func(), err error) {
	return take(path, func(lock *flock.Flock) (bool, error) { return lock.TryRLockContext(ctx, lockRetry) })
}

// TryLock is [Lock] without waiting.
func TryLock(path string) (unlock func(), err error) { return take(path, (*flock.Flock).TryLock) }

func take(path string, try func(*flock.Flock) (bool, error)) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if taken, err := try(lock); !taken {
		return nil, cmp.Or(err, ErrLocked)
	}
	return func() { _ = lock.Unlock() }, nil // at worst it ends with the process
}
