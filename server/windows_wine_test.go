//go:build wine

package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

// A windowsMachine runs the Windows build under wine, in a folder of its own.
type windowsMachine struct {
	t            *testing.T
	program, dir string
	env          []string
}

func goForWindows(t *testing.T, arguments ...string) {
	command := exec.Command("go", arguments...)
	command.Env = append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func windowsPath(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

func newWindowsMachine(t *testing.T) (*windowsMachine, *emulator.Server) {
	if os.Getenv("WINEPREFIX") == "" {
		t.Fatal("run this through make test-windows, which keeps it out of your own wine prefix")
	}
	service, url := emulatortest.Start(t, emulator.Options{})
	m := &windowsMachine{t: t, program: filepath.Join(t.TempDir(), "agentstack-sidecar.exe"), dir: filepath.Join(t.TempDir(), "Mein Spiel ü")}
	m.env = append(editortest.Environment(t), "AGENTSTACK_BASE_URL="+url, "AGENTSTACK_SECRET_STORE=auto", "AGENTSTACK_SIDECAR_HOME="+windowsPath(t.TempDir()))
	goForWindows(t, "build", "-buildvcs=false", "-o", m.program, "agentstack-sidecar/cmd/agentstack-sidecar")
	if err := os.Mkdir(m.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	// Wine's own services would inherit the first command's pipes, and hold them open.
	if err := exec.Command("wineserver", "--persistent=10").Run(); err != nil {
		t.Log("wineserver was running already")
	}
	if err := exec.Command("wine", "wineboot").Run(); err != nil {
		t.Fatal(err)
	}
	return m, service
}

func (m *windowsMachine) command(arguments ...string) *exec.Cmd {
	command := exec.Command("wine", append([]string{m.program}, arguments...)...)
	command.Dir, command.Env = m.dir, m.env
	return command
}

// run returns the output and the exit code.
func (m *windowsMachine) run(input string, arguments ...string) string {
	command := m.command(arguments...)
	command.Stdin = strings.NewReader(input)
	output, _ := command.CombinedOutput()
	return fmt.Sprintf("%sexit %d", output, command.ProcessState.ExitCode())
}

func (m *windowsMachine) daemon(_ context.Context, in io.Reader, out io.Writer) error {
	return editortest.Run(m.command(), in, out)
}

// editor opens the folder as VS Code names it, with the drive's letter in lower case.
func (m *windowsMachine) editor() *editortest.Editor {
	e := editortest.Connect(m.t, m.daemon)
	root := strings.Replace(editortest.FileURI(m.dir), "file://", "file:///z%3A", 1)
	e.Initialized = e.Call("initialize", args{"rootUri": root, "capabilities": args{}, "initializationOptions": args{"client": args{"prompts": true, "documents": true}}})
	e.Notify("initialized", args{})
	return e
}

// asPowerShell is what its > makes of a text.
func asPowerShell(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	return encoded
}

func (m *windowsMachine) write(name, text string) {
	if err := os.WriteFile(filepath.Join(m.dir, name), []byte(asPowerShell(text)), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

func TestWindows(t *testing.T) {
	m, service := newWindowsMachine(t)
	theme := func() string { return service.Data(emulator.Harbor, "config.theme") }

	// Credential Manager.
	wantText(t, m.run("", "status"), "signedOut", "exit 2")
	wantText(t, m.run(asPowerShell(emulator.Key+"\n"), "login", "--with-key"), "demo@example.com", "system keyring", "exit 0")
	t.Cleanup(func() { m.run("", "logout") })

	// One selection for editor and shell, both ways.
	e := m.editor()
	e.Run("selectProject", args{"projectId": emulator.Lantern})
	e.Quit()
	wantText(t, m.run("", "status"), "Lantern (4108)", "exit 0")
	wantText(t, m.run("", "do", "selectProject", "--project", "harbor"), "Selected Harbor", "exit 0")
	e = m.editor()
	wantEqual(t, "the editor's project", e.Status().Project.ID, "4107")

	// A save, undo and a conflict.
	base := strings.TrimSuffix(m.run("", "get", "settings"), "exit 0")
	m.write("base.json", base)
	m.write("mine.json", strings.Replace(base, `"dark"`, `"light"`, 1))
	put := []string{"put", "--project", "4107", "settings", windowsPath(filepath.Join(m.dir, "mine.json")), "--base", "base.json"}
	wantText(t, m.run("", put...), "theme", "exit 0")
	wantEqual(t, "after the save", theme(), `"light"`)
	wantText(t, m.run("", "do", "undoSave", "--project", "4107", "--yes"), "exit 0")
	wantEqual(t, "after undo", theme(), `"dark"`)
	service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	wantText(t, m.run("", put...), "theme", "exit 3")
	wantEqual(t, "after the conflict", theme(), `"theirs"`)

	// A sign-out reaches the running editor.
	wantAccess(t, e, emulator.Harbor)
	wantText(t, m.run("", "logout"), "Signed out", "exit 0")
	wantFailure(t, e.RunErr("listRules", args{"projectId": emulator.Harbor}), "unauthorized")
	wantText(t, m.run("", "status"), "signedOut", "exit 2")
	e.Quit()

	t.Run("the daemon ends with the editor's process", func(t *testing.T) {
		standIn := m.editor()
		list := exec.Command("wine", "wmic", "process", "get", "Name,ProcessId")
		list.WaitDelay = time.Second // it starts a service, which keeps its output open
		processes, _ := list.Output()
		listed := regexp.MustCompile(`agentstack-sidecar\.exe\s+(\d+)`).FindAllSubmatch(bytes.ReplaceAll(processes, []byte{0}, nil), -1)
		if len(listed) != 1 {
			t.Fatalf("the processes are %q", processes)
		}
		ended := make(chan struct{})
		watcher := editortest.Connect(t, func(ctx context.Context, in io.Reader, out io.Writer) error {
			defer close(ended)
			return m.daemon(ctx, in, out)
		})
		watcher.Call("initialize", args{"processId": jsontext.Value(listed[0][1])})
		standIn.Quit()
		select {
		case <-ended:
		case <-time.After(time.Minute):
			t.Error("it is still running")
		}
	})

	t.Run("a write waits for a reader", func(t *testing.T) {
		goForWindows(t, "test", "-count=1", "-exec", "wine", "agentstack-sidecar/mcpclient/privatefile")
	})
}
