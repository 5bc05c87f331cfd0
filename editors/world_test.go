//go:build editors

// Package editors_test drives real editors that have no plugin, with only the shipped configuration.
package editors_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

// unfinishedRunbook lacks the end of its action, which completion supplies.
const unfinishedRunbook = `{"steps": [{"id": "money", "action": "payments.get_bal"}]}` + "\n"

// A world is a signed-in user's machine, with the program on its PATH, and the service.
type world struct {
	*testing.T
	service         *emulator.Server
	env             []string
	home, workspace string
}

func newWorld(t *testing.T, programs ...string) *world {
	t.Parallel()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			editortest.SkipUnlessCI(t, program+" is not installed")
		}
	}
	service, url := emulatortest.Start(t, emulator.Options{SilentFeed: true})
	w := &world{T: t, service: service, home: t.TempDir(), workspace: t.TempDir()}
	w.env = append(editortest.Environment(t),
		"PATH="+filepath.Dir(editortest.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"),
		"HOME="+w.home, "XDG_CONFIG_HOME="+w.home+"/.config", "XDG_CACHE_HOME="+w.home+"/.cache", "LC_ALL=C.UTF-8",
		"AGENTSTACK_SIDECAR_HOME="+w.home, "AGENTSTACK_BASE_URL="+url, "AGENTSTACK_API_KEY="+emulator.Key, "AGENTSTACK_PROJECT_ID=4107")
	w.must(os.WriteFile(filepath.Join(w.workspace, "balance.agentstack.json"), []byte(unfinishedRunbook), 0o600))
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env, command.Dir = w.env, w.workspace
	return command
}

func (w *world) wantSetting(key, want string) {
	w.Helper()
	if got := w.service.Data(emulator.Harbor, "config."+key); got != want {
		w.Fatalf("the service has %s for %s, want %s", got, key, want)
	}
}

// wantKept checks that the explorer has left one file behind, which holds text.
func (w *world) wantKept(text string) {
	w.Helper()
	var left []string
	kept := eventually(func() bool {
		if left, _ = filepath.Glob(filepath.Join(w.home, "state", "explorer", "*", "[^.#]*")); len(left) != 1 {
			return false
		}
		content, _ := os.ReadFile(left[0])
		return strings.Contains(string(content), text)
	})
	if !kept {
		w.Fatalf("want one file that holds %s, but found %q", text, left)
	}
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}

// A terminal is an editor in a tmux of its own.
type terminal struct {
	*world
	socket string
}

func (w *world) terminal(commandLine string) *terminal {
	w.Helper()
	term := &terminal{w, filepath.Join(w.TempDir(), "s")}
	_, err := term.tmux("new-session", "-d", "-x", "160", "-y", "50", commandLine)
	w.must(err)
	w.Cleanup(func() {
		_, _ = term.tmux("kill-server")
		// The server tidies its folder as it ends, which must not race the removal of the test's.
		locks, _ := filepath.Glob(filepath.Join(w.home, "state", "explorer", "*", ".state", "lock"))
		for _, path := range locks {
			lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
			eventually(func() bool { free, err := lock.TryLock(); return free || err != nil })
			_ = lock.Unlock()
		}
	})
	return term
}

func (term *terminal) tmux(args ...string) (string, error) {
	output, err := term.command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", term.socket}, args...)...).Output()
	return string(output), err
}

// press sends keys by their tmux names. Any other word is typed as it is.
func (term *terminal) press(keys ...string) {
	term.Helper()
	_, err := term.tmux(append([]string{"send-keys", "--"}, keys...)...)
	term.must(err)
}

func (term *terminal) see(text string) {
	term.Helper()
	term.await(text, true)
}

func (term *terminal) seeNo(text string) {
	term.Helper()
	term.await(text, false)
}

func (term *terminal) await(text string, shown bool) {
	term.Helper()
	var screen string
	if !eventually(func() bool {
		screen, _ = term.tmux("capture-pane", "-p", "-J")
		return strings.Contains(screen, text) == shown
	}) {
		term.Fatalf("waited for %q to be shown: %v\n%s", text, shown, screen)
	}
}

func (term *terminal) awaitExit() {
	term.Helper()
	if !eventually(func() bool { _, err := term.tmux("has-session"); return err != nil }) {
		screen, _ := term.tmux("capture-pane", "-p")
		term.Fatalf("the editor did not exit:\n%s", screen)
	}
}
