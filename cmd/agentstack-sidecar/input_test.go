//go:build !windows

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"agentstack-sidecar/server/editortest"
)

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	for _, line := range []string{"set a -", "put data - --base x", "call assets.list -", "run -"} {
		program := exec.Command("agentstack-sidecar", strings.Fields(line+" --demo")...)
		program.Env = append(editortest.Environment(t), "GORACE=atexit_sleep_ms=0")
		in, _ := program.StdinPipe()
		if err := program.Start(); err != nil {
			t.Fatal(err)
		}
		late := time.AfterFunc(time.Minute, func() { _ = program.Process.Kill() })
		_, _ = in.Write(make([]byte, 1<<20)) // more than a pipe holds, so the program is reading by now
		_ = program.Process.Signal(os.Interrupt)
		if err := program.Wait(); !late.Stop() || program.ProcessState.ExitCode() != 1 {
			t.Errorf("%s ended with %v", line, err)
		}
	}
}
