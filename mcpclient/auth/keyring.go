package auth

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/godbus/dbus/v5"
	"github.com/zalando/go-keyring"
)

const (
	keyringService = "agentstack-sidecar"

	// macOS's security command exits with the low byte of the keychain's status.
	exitNoInteraction, exitAuthFailed, exitCancelled = 36, 51, 128
	// errNoLogonSession is Credential Manager's answer to a network logon, as over SSH.
	errNoLogonSession = syscall.Errno(1312)
)

var errLocked = errors.New("it is locked")

// keyringStore is the operating system's keyring. Its calls can block forever and its values must be small, so it is
// used only inside a deadlineStore and a splitStore.
type keyringStore struct{}

func (keyringStore) Get(_ context.Context, key string) (value string, err error) {
	err = callKeyring(func() error {
		value, err = keyring.Get(keyringService, key)
		return err
	})
	return value, err
}

func (keyringStore) Set(_ context.Context, key, value string) error {
	return callKeyring(func() error { return keyring.Set(keyringService, key, value) })
}

func (keyringStore) Delete(_ context.Context, key string) error {
	return callKeyring(func() error { return keyring.Delete(keyringService, key) })
}

func callKeyring(call func() error) error {
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" && !hasSessionBus() {
		return errAbsent
	}
	return keyringError(call())
}

func keyringError(err error) error {
	busError, _ := errors.AsType[dbus.Error](err)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, keyring.ErrNotFound):
		return nil
	case errors.Is(err, keyring.ErrUnsupportedPlatform), busError.Name == "org.freedesktop.DBus.Error.ServiceUnknown":
		return errAbsent
	case runtime.GOOS == "windows" && errors.Is(err, errNoLogonSession):
		return errAbsent
	case exited && slices.Contains([]int{exitNoInteraction, exitAuthFailed, exitCancelled}, exit.ExitCode()):
		return errLocked
	case strings.HasPrefix(err.Error(), "failed to unlock"): // go-keyring has no error value for this
		return errLocked
	}
	return err
}

// hasSessionBus looks for a running bus. Without one, go-keyring would launch a dbus-daemon that nothing ever stops.
func hasSessionBus() bool {
	conn, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return false
	}
	_ = conn.Close() // nothing was sent
	return true
}
