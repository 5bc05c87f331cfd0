//go:build editors && linux

package server_test

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/editortest"
)

func (m machine) command(t *testing.T, input, program string, arguments ...string) *exec.Cmd {
	if _, err := exec.LookPath(program); err != nil {
		editortest.SkipUnlessCI(t, program+" is not installed")
	}
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Env, command.Stdin = []string{"PATH=" + os.Getenv("PATH")}, strings.NewReader(input)
	for name, value := range m {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// shell runs the program as a script would, and returns its output and exit code.
func (m machine) shell(t *testing.T, input string, arguments ...string) string {
	command := m.command(t, input, editortest.Binary(t), arguments...)
	output, _ := command.CombinedOutput()
	return fmt.Sprintf("%sexit %d", output, command.ProcessState.ExitCode())
}

// serve starts a server that ends with the test, and returns its first line that holds marker.
func serve(t *testing.T, command *exec.Cmd, marker string) string {
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(output); marker != "" && lines.Scan(); {
		if strings.Contains(lines.Text(), marker) {
			return lines.Text()
		}
	}
	if marker != "" {
		t.Fatalf("%s ended before it printed %q", command.Path, marker)
	}
	return ""
}

// desktop is a machine with a session bus of its own, which can start no service by itself.
func desktop(t *testing.T) (machine, *emulator.Server) {
	m, service := signedOutMachine(t, "auto", emulator.Options{})
	dir, err := os.MkdirTemp("", "bus") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	m["HOME"], m["XDG_RUNTIME_DIR"] = dir, dir
	m["DBUS_SESSION_BUS_ADDRESS"] = serve(t, m.command(t, "", "dbus-daemon", "--nofork", "--print-address",
		"--config-file=testdata/session-bus.conf", "--address=unix:path="+filepath.Join(dir, "bus")), "unix:")
	return m, service
}

func (m machine) startKeyring(t *testing.T) *os.Process {
	keyring := m.command(t, "test-password", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	serve(t, keyring, "")
	editortest.Connect(t, m.daemon).Await("the keyring", func() bool {
		return m.command(t, "up", "secret-tool", "store", "--label=probe", "service", "probe").Run() == nil
	})
	return keyring.Process
}

func (m machine) keyringEntries(t *testing.T) int {
	found, _ := m.command(t, "", "secret-tool", "search", "--all", "service", "agentstack-sidecar").Output()
	return strings.Count(string(found), "\nsecret = ")
}

func TestKeyringServesEveryLaterDaemon(t *testing.T) {
	t.Parallel()
	m, service := desktop(t)
	m.startKeyring(t)
	long := "ask_" + strings.Repeat("0123456789abcdef", 384)
	service.AddKey(long, 0, emulator.AllPermissions)

	for _, c := range []struct {
		key     string
		entries int
	}{{emulator.Key, 1}, {long, 5}, {emulator.ReadOnlyKey, 1}} {
		wantText(t, m.shell(t, c.key+"\r\n", "login", "--with-key"), "system keyring", "exit 0")
		wantEqual(t, "entries in the keyring", m.keyringEntries(t), c.entries)
		e := editortest.Start(t, m.program(t, t.Output()))
		wantEqual(t, "the key", keyFor(t, e, service, emulator.Harbor), c.key)
		wantEqual(t, "the store", e.Call(secretsStatus, nil).Get("store").Str, "keyring")
		wantEqual(t, "plain text", m.filesHolding(t, c.key), nil)
		e.Quit()
	}
	wantText(t, m.shell(t, "", "logout"), "exit 0")
	wantEqual(t, "entries in the keyring", m.keyringEntries(t), 0)
}

func TestLockedKeyringIsNotSignedOut(t *testing.T) {
	t.Parallel()
	m, _ := desktop(t)
	m.startKeyring(t)
	wantText(t, m.shell(t, emulator.Key, "login", "--with-key"), "exit 0")
	running := editortest.Start(t, m.program(t, t.Output()))
	wantAccess(t, running, emulator.Harbor)
	if output, err := m.command(t, "", "dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets",
		"org.freedesktop.Secret.Service.Lock", "array:objpath:/org/freedesktop/secrets/collection/login").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	wantAccess(t, running, emulator.Lantern)
	wantText(t, m.shell(t, "", "status"), "storeUnavailable", "locked", "exit 2")
	wantText(t, m.shell(t, "", "doctor"), "Unlock", "exit 2")
	wantText(t, m.shell(t, "", "logout"), "locked", "exit 2")
	wantText(t, m.shell(t, emulator.ReadOnlyKey, "login", "--with-key", "--yes"), "AGENTSTACK_SECRET_STORE", "exit 2")
	e := editortest.Start(t, m.program(t, t.Output()))
	wantState(t, e, "storeUnavailable", "signIn")
	e.Answer(editortest.Dismiss())
	e.Click(e.Status().Command)
	wantText(t, e.Questions()[0], "locked")
	wantEqual(t, "plain text", m.filesHolding(t, "ask_"), nil)
}

func TestFrozenKeyringIsNoticedAgainWhenItWakes(t *testing.T) {
	t.Parallel()
	m, _ := desktop(t)
	keyring := m.startKeyring(t)
	wantText(t, m.shell(t, emulator.Key, "login", "--with-key"), "exit 0")
	wantEqual(t, "freezing it", keyring.Signal(syscall.SIGSTOP), nil)
	e := editortest.Start(t, m.program(t, t.Output()))
	wantState(t, e, "storeUnavailable", "signIn")
	wantEqual(t, "waking it", keyring.Signal(syscall.SIGCONT), nil)
	wantState(t, e, "ready", "")
	wantAccess(t, e, emulator.Harbor)
}

func TestBusWithoutAKeyringIsNoKeyring(t *testing.T) {
	t.Parallel()
	m, _ := desktop(t)
	e := editortest.Start(t, m.program(t, t.Output()))
	wantState(t, e, "signedOut", "signIn")
	wantEqual(t, "the store", e.Call(secretsSet, args{"value": emulator.Key}).Get("store").Str, "editor")
}

func TestNoBusIsEverLaunched(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(fmt.Sprint("/run/user/", os.Getuid())); err == nil {
		t.Skip("the program would find this user's own session bus")
	}
	m, _ := signedOutMachine(t, "auto", emulator.Options{})
	m["PATH"] = t.TempDir()
	launcher := filepath.Join(m["PATH"], "dbus-launch")
	if err := os.WriteFile(launcher, []byte("#!/bin/sh\n: > \"$0.ran\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, m["DBUS_SESSION_BUS_ADDRESS"] = range []string{"", "autolaunch:"} {
		wantText(t, m.shell(t, "", "status"), "signedOut", "exit 2")
		wantText(t, m.shell(t, emulator.Key, "login", "--with-key"), "no keyring", "exit 2")
	}
	if _, err := os.Stat(launcher + ".ran"); err == nil {
		t.Error("dbus-launch was run")
	}
	wantEqual(t, "plain text", m.filesHolding(t, emulator.Key), nil)
}

func TestOverSSHTheKeyringIsNeitherHiddenNorForgotten(t *testing.T) {
	t.Parallel()
	m, _ := desktop(t)
	m.startKeyring(t)
	ssh := maps.Clone(m)
	ssh["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=" + filepath.Join(m["HOME"], "no-bus")
	wantText(t, m.shell(t, "", "do", "createProjectAndGetKey", "name=Pier"), "system keyring", "exit 0")

	output := ssh.shell(t, "", "logout")
	wantText(t, output, "keyring", "could not be reached", "exit 2")
	wantEqual(t, "claims to be signed out", strings.Contains(output, "Signed out"), false)

	e := editortest.Start(t, ssh.program(t, t.Output()), editortest.Without("secretStorage"))
	e.Answer(editortest.Pick("file"))
	e.Run("setApiKey", args{"value": emulator.Key})
	wantText(t, m.shell(t, "", "get", "summary", "--project", "pier"), "exit 0")
	wantText(t, m.shell(t, "", "get", "summary", "--project", "harbor"), "exit 0")
}
