package server_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

const (
	grantAction = "buffs.apply_temporary_effect"
	giftRunbook = `{"steps": [{"action": "` + grantAction + `", "params": {
	"entity_kind": "user", "entity_id": {"from": "row.user_id"}, "name": "Gift", "duration_days": {"from": "row.days"}, "effects": {"gems": 5}}}]}`
)

// giftFolder holds the runbook, and rows for some users after the first.
func giftFolder(t *testing.T, users int) string {
	folder, rows := t.TempDir(), "Spring gifts;\r\nE-Mail;Days\r\n"
	for i := range users {
		rows += fmt.Sprintf(" Player%d@Example.com;7\r\n", emulator.UserID+1+i)
	}
	for name, text := range map[string]string{"gift.agentstack.json": giftRunbook, "gift.csv": rows} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// gifts returns how many users have each number of gifts.
func gifts(service *emulator.Server) map[int]int {
	byUser, users := map[string]int{}, map[int]int{}
	for _, buff := range service.Rows(emulator.Harbor, emulator.Buffs) {
		if gjson.Get(buff, "name").Str == "Gift" {
			byUser[gjson.Get(buff, "entity_id").Raw]++
		}
	}
	for _, count := range byUser {
		users[count]++
	}
	return users
}

func TestEachUserGetsOneGiftThroughKillsAndLostAnswers(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	folder, home := giftFolder(t, 200), t.TempDir()
	env := append(editortest.Environment(t), "AGENTSTACK_BASE_URL="+url, "AGENTSTACK_API_KEY="+emulator.Key, "AGENTSTACK_SIDECAR_HOME="+home)
	// run gives each batch of grants the next of faults. At a stall it kills the program.
	run := func(faults ...*emulator.Fault) gjson.Result {
		command := exec.Command(editortest.Binary(t), "run", "gift.agentstack.json", "--each", "gift.csv", "--project", "4107", "--yes", "--json")
		var output strings.Builder
		command.Dir, command.Env, command.Stdout = folder, env, &output
		var batches atomic.Int32
		started := make(chan struct{})
		service.SetFaults(func(r emulator.Request) *emulator.Fault {
			if !strings.Contains(strings.Join(r.Actions(), " "), grantAction) {
				return nil
			}
			fault := append(faults, make([]*emulator.Fault, 200)...)[batches.Add(1)-1]
			if <-started; fault != nil && fault.Kind == emulator.FaultStall {
				_ = command.Process.Kill()
			}
			return fault
		})
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		close(started)
		_ = command.Wait() // the report tells
		return gjson.Get(output.String(), "[done,skipped,failed,unknown]")
	}

	run(&emulator.Fault{Kind: emulator.FaultStall})
	run(&emulator.Fault{Kind: emulator.FaultStall, Applied: true})
	for waited := time.Now(); gifts(service)[1] < 50 && time.Since(waited) < time.Minute; {
		time.Sleep(time.Millisecond) // the batch outlives the program
	}
	wantEqual(t, "after a lost answer", run(&emulator.Fault{Kind: emulator.FaultCut}).Raw, "[50,50,0,100]")
	wantEqual(t, "while the first batch may still arrive", run().Raw, "[0,150,0,50]")
	wantEqual(t, "gifts so far", gifts(service), map[int]int{1: 150})

	records, _ := filepath.Glob(filepath.Join(home, "state", "rows", "*", "*.jsonl"))
	record, _ := os.ReadFile(records[0])
	hourAgo := `"at":"` + time.Now().Add(-time.Hour).Format(time.RFC3339) + `"`
	if err := os.WriteFile(records[0], regexp.MustCompile(`"at":"[^"]+"`).ReplaceAll(record, []byte(hourAgo)), 0o600); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "an hour later", run().Raw, "[50,150,0,0]")
	wantEqual(t, "once more", run().Raw, "[0,200,0,0]")
	wantEqual(t, "gifts", gifts(service), map[int]int{1: 200})
	// Released records are found and read by these digests.
	wantText(t, records[0]+string(record), "9b136f6af58c69a51c541d3f.jsonl", `"13dd0bf437b1cca4e8acf264-1"`)
}

func TestRowsFromAnEditor(t *testing.T) {
	folder := giftFolder(t, 3)
	e, service := start(t, emulator.Options{}, editortest.Workspace(folder))
	runbook := editortest.FileURI(filepath.Join(folder, "gift.agentstack.json"))
	e.OpenFile(runbook)
	wantText(t, e.Call("textDocument/completion", e.At(runbook, "row.days")).Get("items.#.label").Raw, "row.E-Mail", "row.Days", "row.user_id")

	e.Answer(editortest.Type("gift.csv"), editortest.Confirm())
	result := e.Click(e.CodeAction(runbook, "steps", "Run for each row of a file"))
	wantText(t, e.Questions()[1], "for 3 rows of gift.csv in Harbor (4107)", grantAction, `"entity_id":9013`)
	wantText(t, result.Message, "3 rows: 3 done, 0 skipped")
	wantEqual(t, "the report", gjson.Get(e.ReadDocument(result.URI).Text, "rows.#.line").Raw, "[3,4,5]")

	wantText(t, e.Run("runRunbook", args{"uri": runbook, "rows": "gift.csv"}).Message, "0 done, 3 skipped")
	wantEqual(t, "gifts", gifts(service), map[int]int{1: 3})
	wantEqual(t, "History", e.Children("project/4107/history").Labels(), []string{"Run gift.agentstack.json for 3 rows of gift.csv"})

	e.Answer(editortest.Type("gift.csv"), editortest.Pick("Run them all again"), editortest.Confirm())
	e.Click(e.CodeAction(runbook, "steps", "Run for each row of a file"))
	wantEqual(t, "gifts after a second run", gifts(service), map[int]int{2: 3})
}

func TestExportFromAnEditor(t *testing.T) {
	folder := t.TempDir()
	e, service := start(t, emulator.Options{}, editortest.Workspace(folder))
	content := func(uri string) string { text, _ := os.ReadFile(editortest.FilePath(uri)); return string(text) }
	e.Answer(editortest.Pick("CSV for Excel"), editortest.Type("out/users.csv"))
	result := e.Run("exportList", args{"node": "project/4107/users"})
	wantEqual(t, "shown", e.Shown(), []string{editortest.FileURI(filepath.Join(folder, "out", "users.csv"))})
	wantText(t, content(result.URI), "\uFEFFuser_id,", "player9261@example.com")

	first, second := e.Run("exportList", args{"section": "rules", "format": "jsonl"}), e.Run("exportList", args{"section": "rules", "format": "jsonl"})
	wantText(t, content(first.URI), `"triggers"`)
	wantText(t, second.URI, "-2.jsonl")

	e.Answer(editortest.Confirm())
	service.Configure(func(o *emulator.Options) { o.PageCap, o.IgnoreOffset = 10, true })
	wantFailure(t, e.RunErr("exportList", args{"section": "users", "file": "out/users.csv"}), "service", "sends only 10")
	wantText(t, content(result.URI), "player9261@example.com")
}

func TestRowsInAnEditorWithNoPlugin(t *testing.T) {
	folder := giftFolder(t, 2)
	e, service := start(t, emulator.Options{}, editortest.NoPlugin(), editortest.Workspace(folder))
	runbook := editortest.FileURI(filepath.Join(folder, "gift.agentstack.json"))
	e.OpenFile(runbook)
	e.Answer(editortest.Pick("gift.csv"), editortest.Confirm())
	e.Click(e.CodeAction(runbook, "steps", "Run for each row of a file"))
	wantEqual(t, "gifts", gifts(service), map[int]int{1: 2})
}

func TestRowsInAnEditorWithNoDialogs(t *testing.T) {
	folder := giftFolder(t, 2)
	e, service := start(t, emulator.Options{}, editortest.NoDialogs(), editortest.Workspace(folder))
	runbook := editortest.FileURI(filepath.Join(folder, "gift.agentstack.json"))
	e.OpenFile(runbook)
	e.Click(e.CodeAction(runbook, "steps", "Run for each row of a file"))
	wantText(t, e.Click(e.CodeAction(runbook, "steps", "gift.csv")).Message, "for 2 rows of gift.csv in Harbor (4107)?", "Answer with a code action")
	wantEqual(t, "writes before the answer", service.WriteCount(), 0)
	wantText(t, e.Click(e.CodeAction(runbook, "steps", "Yes: Run")).Message, "2 done")
	wantEqual(t, "gifts", gifts(service), map[int]int{1: 2})
}

func TestASlipInARowOrItsRunbookSendsNothing(t *testing.T) {
	folder := t.TempDir()
	e, service := start(t, emulator.Options{}, editortest.Workspace(folder))
	for _, c := range []struct{ old, new, rows, want string }{
		{"", "", "user_id,days\n9013,7\n9014,\n", `Line 3: The cell "days" is blank.`},
		{`"user"`, `{"from": "row.kind"}`, "kind,user_id,days\n,9013,7\n", `Line 2: The cell "kind" is blank.`},
		{`"entity_kind": "user",`, "", "user_id,days\n9013,7\n", `"entity_id" needs "entity_kind"`},
		{"", "", "user_id,days\n0,7\n", `"entity_id" is empty.`},
		{`"Gift"`, `"Gift of {{row.days}} days"`, "user_id,days\n9013,7\n", "cannot be part of a longer text"},
		{"5", `{"from": "row.gems"}`, "user_id,days,gems\n9013,7,5\n", `"row.gems:number"`},
		{"5", `{"from": "row.gems:int"}`, "user_id,days,gems\n9013,7,5\n", "A type after a colon is"},
		{`{"gems": 5}`, `{"from": "row.effects"}`, "user_id,days,effects.gems\n9013,7,5\n", "export it with --fields"},
	} {
		for name, text := range map[string]string{"a.agentstack.json": strings.Replace(giftRunbook, c.old, c.new, 1), "a.csv": c.rows} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		wantFailure(t, e.RunErr("runRunbook", args{"uri": filepath.Join(folder, "a.agentstack.json"), "rows": "a.csv", "confirm": true}), "invalid", c.want)
	}
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestRowsThatLandInASandboxSaySo(t *testing.T) {
	folder := giftFolder(t, 1)
	e, _ := start(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}}, editortest.Workspace(folder))
	path := filepath.Join(folder, "a.agentstack.json")
	if err := os.WriteFile(path, []byte(`{"steps": [{"action": "logic.create", "params": {"name": {"from": "row.email"}}}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, e.Run("runRunbook", args{"uri": path, "rows": "gift.csv", "confirm": true}).Message, "1 done", "in a sandbox")
}

// Under each reading of the service, one request of a run fails in some way, and the run is repeated.
// The requests and the faults take turns.
func TestNoFaultGivesAGiftTwiceOrMiscountsIt(t *testing.T) {
	faults := []emulator.Fault{
		{Kind: emulator.FaultDrop}, {Kind: emulator.FaultDrop, Applied: true}, {Kind: emulator.FaultCut},
		{Kind: emulator.FaultStatus, Status: 500, Applied: true}, {Kind: emulator.FaultStatus, Status: 429, RetryAfter: "0"},
		{Kind: emulator.FaultProxyPage, Applied: true}, {Kind: emulator.FaultWrongShape, Body: `{"ok":true,"steps":[]}`, Applied: true},
		{Kind: emulator.FaultStepError}, {Kind: emulator.FaultStepError, Code: "dna_timeout", Applied: true}, {Kind: emulator.FaultQuota},
		{Kind: emulator.FaultWrongShape, Body: `{}`},
	}
	const users = 52 // two batches
	folder := giftFolder(t, users)
	gift := args{"uri": filepath.Join(folder, "gift.agentstack.json"), "rows": "gift.csv", "confirm": true}
	counts := regexp.MustCompile(`(\d+) done, (\d+) skipped, (\d+) failed, (\d+) unknown`)
	for i, reading := range emulatortest.Readings() {
		t.Run(reading.Name, func(t *testing.T) {
			t.Parallel()
			reading.Options.Users = users + 1
			e, service := start(t, reading.Options, editortest.Workspace(folder))
			// The turns are the look-up of the emails, the first batch, the second, and the catalog.
			fault, turn, batches := faults[i%len(faults)], i%4, 0
			service.QueueFault(fault, 1, func(r emulator.Request) bool {
				if emulator.Calls(grantAction)(r) {
					batches++
					return batches == turn
				}
				return turn == 0 && emulator.Calls("projects.get_users")(r) || turn == 3 && strings.Contains(r.Path, "/actions")
			})
			var message string
			var done, skipped, failed, unknown, everDone int
			for run := range 3 {
				if run == 1 { // which looks for the buffs of unknown rows
					service.QueueFault(fault, 1, emulator.Calls("buffs.list_active_buffs"))
				}
				result, err := e.Begin("runRunbook", gift).Wait()
				message = fmt.Sprint(result.Get("message").Str, err)
				_, _ = fmt.Sscanf(counts.FindString(message), "%d done, %d skipped, %d failed, %d unknown", &done, &skipped, &failed, &unknown)
				everDone += done
			}
			given := gifts(service)
			if reading.Options.ToolsOnly { // which runs no runbook
				wantEqual(t, message, len(given), 0)
			} else if len(given) > 1 || given[1] < max(everDone, users-unknown) || done+skipped+unknown != users || service.Faults()[fault.Kind] == 0 {
				t.Errorf("after %+v in turn %d, users by gifts are %v: %s", fault, turn, given, message)
			}
		})
	}
}

func TestExportFromTheExplorer(t *testing.T) {
	folder := t.TempDir()
	e := explore(t, editortest.Workspace(folder))
	e.Click(e.rowAction("Transactions", "Export"))
	e.Click(e.rowAction("Transactions", "TSV"))
	if files, _ := filepath.Glob(filepath.Join(folder, "transactions-4107-*.tsv")); len(files) != 1 {
		t.Errorf("exported %v", files)
	}
}
