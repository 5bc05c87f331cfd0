package server_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

// shell returns a way to run the built program in Harbor, with one state folder.
func shell(t *testing.T, url string) func(arguments ...string) *exec.Cmd {
	program, environment := editortest.Binary(t), editortest.Environment(t)
	return func(arguments ...string) *exec.Cmd {
		command := exec.Command(program, append([]string{"--project", "4107"}, arguments...)...)
		command.Env = slices.Concat(environment, []string{"AGENTSTACK_BASE_URL=" + url, "AGENTSTACK_API_KEY=" + emulator.Key})
		return command
	}
}

func TestSixProcessesAddingKeysToOneRecordLoseNone(t *testing.T) {
	for _, c := range []struct {
		form           emulator.Options
		document, path string
	}{{emulator.Options{}, "assets/asset_storm_sail", "components"}, {emulator.Options{Classic: true, UpdateReplacesData: true}, "data", "config"}} {
		service, url := emulatortest.Start(t, c.form)
		service.SetLatency(15*time.Millisecond, 0)
		run, base := shell(t, url), filepath.Join(t.TempDir(), "base.json")
		text, err := run("get", c.document).Output()
		if err != nil || os.WriteFile(base, text, 0o600) != nil {
			t.Fatal(err)
		}
		var group sync.WaitGroup
		for i := range 6 {
			group.Go(func() {
				put := run("put", c.document, "-", "--base", base)
				put.Stdin = strings.NewReader(strings.Replace(string(text), `"`+c.path+`": {`, fmt.Sprintf(`"%s": {"added%d": 1,`, c.path, i), 1))
				if output, err := put.CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, output)
				}
			})
		}
		group.Wait()
		text, _ = run("get", c.document).Output()
		wantEqual(t, "keys in "+c.document, strings.Count(gjson.GetBytes(text, c.path).Raw, "added"), 6)
		history, _ := run("history", "--json").Output()
		wantEqual(t, "entries", gjson.GetBytes(history, "#.id").Raw, `["6","5","4","3","2","1"]`)
	}
}

func TestUndoAfterAKilledSaveNeverRevertsAnother(t *testing.T) {
	for killedAt, isLast := 1, false; !isLast; killedAt++ {
		service, url := emulatortest.Start(t, emulator.Options{})
		service.SetData(emulator.Harbor, "", `{"good":1,"killed":1}`)
		run := shell(t, url)
		if output, err := run("set", "good", "2").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		// Steps count from the dry run, when the save has begun.
		held, release, landed := make(chan struct{}), make(chan struct{}), false
		var mu sync.Mutex
		steps := 0
		service.BeforeStep(func(step emulator.Step) {
			mu.Lock()
			if steps > 0 || step.Action == "projects.patch_data" {
				steps++
			}
			isHeld := steps == killedAt
			mu.Unlock()
			if isHeld {
				landed = isCommit(step)
				close(held)
				<-release
			}
		})
		save := run("set", "killed", "2")
		if err := save.Start(); err != nil {
			t.Fatal(err)
		}
		<-held
		for history := []byte(nil); gjson.GetBytes(history, "#").Int() < 2; {
			history, _ = run("history", "--json").Output()
		}
		_ = save.Process.Kill()
		_ = save.Wait()

		output, err := run("undo", "--yes").CombinedOutput()
		wantText(t, string(output), "entry 2")
		wantEqual(t, "the undo failed", err != nil, landed)
		wantData(t, service, `{"good":2,"killed":1}`)
		if close(release); landed {
			for service.Data(emulator.Harbor, "killed") != "2" {
				time.Sleep(time.Millisecond)
			}
			output, _ = run("undo", "--yes").CombinedOutput()
			wantText(t, string(output), "Undid entry 2")
			wantData(t, service, `{"good":2,"killed":1}`)
		}
		isLast = landed
	}
}
