package editortest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The build needs the folder and environment from before any test changed them.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// build puts the program beside the test binary, in a folder that go test removes.
var build = sync.OnceValues(func() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(self), "agentstack-sidecar")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	command := exec.Command("go", "build", "-buildvcs=false", "-o", path, "agentstack-sidecar/cmd/agentstack-sidecar")
	command.Dir, command.Env = startDir, startEnv
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of the program, which is built once for each test binary.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatalf("building the program: %v", err)
	}
	return path
}

// SkipUnlessCI skips a test that lacks something, and fails it where nothing may be lacking.
func SkipUnlessCI(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Environment returns an environment in which the program cannot reach the user's state, keyring or
// service: until a base URL is set, a request fails the test. Append to it to override a variable.
func Environment(t testing.TB) []string {
	tripwire := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the program sent %s %s, but the test set no base URL", r.Method, r.URL.Path)
		w.WriteHeader(http.StatusBadRequest)
	}))
	t.Cleanup(tripwire.Close)
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "AGENTSTACK_") })
	return append(env, "AGENTSTACK_SIDECAR_HOME="+t.TempDir(), "AGENTSTACK_SECRET_STORE=memory", "AGENTSTACK_BASE_URL="+tripwire.URL)
}

// Program returns a [Server] that runs the built program in an [Environment] plus variables.
func Program(t testing.TB, variables map[string]string, log io.Writer) Server {
	t.Helper()
	path, env := Binary(t), Environment(t)
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return func(ctx context.Context, in io.Reader, out io.Writer) error {
		command := exec.CommandContext(ctx, path)
		command.Env, command.Stderr = env, log
		return Run(command, in, out)
	}
}

// Run runs a server's process on in and out.
func Run(command *exec.Cmd, in io.Reader, out io.Writer) error {
	command.Stdout = out
	// With in as its Stdin, Run would wait for more input after the program had ended.
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, in)
		_ = stdin.Close()
	}()
	return command.Run()
}
