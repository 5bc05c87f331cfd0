//go:build editors

package editors_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

type helix struct{ *terminal }

func (hx helix) find(text string) { hx.press("g", "g", "/"+text, "Enter") }

// choose runs the code action that is nth in the menu.
func (hx helix) choose(nth int, title string) {
	hx.Helper()
	hx.press("Space", "a")
	hx.see(title)
	hx.press(append(slices.Repeat([]string{"Down"}, nth-1), "Enter")...)
}

func (hx helix) replace(old, text string) {
	hx.Helper()
	hx.find(old)
	hx.press("c", text)
	hx.see("INS")
	hx.leaveInsertMode()
}

// leaveInsertMode waits, since a key right after Escape would be read as Alt and that key.
func (hx helix) leaveInsertMode() {
	hx.Helper()
	hx.press("Escape")
	hx.see("NOR")
}

func TestHelix(t *testing.T) {
	w := newWorld(t, "hx", "tmux")
	w.must(os.CopyFS(filepath.Join(w.home, ".config", "helix"), os.DirFS("helix")))
	const start = `hx "$(agentstack-sidecar explorer)"`
	hx := helix{w.terminal(start)}

	hx.see("Scheduler · 4")
	hx.find("Scheduler")
	hx.choose(1, "Expand")
	hx.see("Nightly report")
	hx.press("j", "Space", "k")
	hx.see("id: " + emulator.TaskID)

	hx.find("Nightly")
	hx.choose(3, "Run Task Now")
	hx.see(`Run the task "Nightly report" in Harbor (4107)? Answer with a code action.`)
	if w.service.WriteCount() != 0 {
		t.Fatal("the task ran before the question was answered")
	}
	hx.choose(1, "Yes: Run the task")
	hx.see(`Started the task "Nightly report"`)

	hx.find("Settings")
	hx.press("g", "d")
	hx.see(`"theme": "dark"`)
	hx.replace("dark", "light")
	hx.see("Not pushed: config.theme is changed.")
	hx.press(":w", "Enter")
	hx.see("written")
	w.wantSetting("theme", `"dark"`)
	hx.choose(1, "Push 1 change to Harbor (4107)")
	hx.see("Saved 1 change")
	w.wantSetting("theme", `"light"`)

	// Undoing a reload takes nothing back unasked.
	w.service.SetData(emulator.Harbor, "config.max_players", "99")
	hx.replace("Welcome", "Ahoy")
	hx.choose(2, "Discard 1 change and reload")
	hx.see(`"max_players": 99`)
	hx.press("u")
	hx.see("Ahoy")
	hx.choose(1, "Push 2 changes")
	hx.see("This save would take back changes that were made elsewhere.")
	hx.choose(1, "Keep Theirs")
	hx.see(`"max_players": 99`)
	w.wantSetting("max_players", "99")
	w.wantSetting("banner", `"Ahoy aboard"`)

	w.service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	hx.replace("light", "mine")
	hx.choose(1, "Push 1 change to Harbor (4107)")
	hx.see("Conflict: someone else has changed config.theme to")
	w.wantSetting("theme", `"theirs"`)
	hx.press(":w", "Enter")
	hx.see("written")

	hx.press(":open balance.agentstack.json", "Enter")
	hx.see("payments.get_bal")
	hx.find("get_bal")
	hx.press("a", "C-x")
	hx.see("payments.get_balance")
	hx.press("Tab", "Enter")
	hx.see(`"action": "payments.get_balance"`)
	hx.leaveInsertMode()
	hx.choose(1, "Run all")
	hx.see("354.97")

	hx.press(":qa!", "Enter")
	hx.awaitExit()
	w.wantKept(`"mine"`)

	hx = helix{w.terminal(start)}
	hx.see("Changes not pushed")
	hx.find("Settings . Harbor")
	hx.press("g", "d")
	hx.see(`"theme": "mine"`)
	hx.find("mine")
	hx.choose(1, "Push 1 change")
	hx.see("Conflict: someone else")
	hx.choose(3, "Overwrite their config.theme")
	hx.seeNo("Conflict: someone else")
	w.wantSetting("theme", `"mine"`)
}

func TestHelixKeepsTheModeAcrossARestart(t *testing.T) {
	w := newWorld(t, "hx", "tmux")
	w.must(os.CopyFS(filepath.Join(w.home, ".config", "helix"), os.DirFS("helix")))
	hx := helix{w.terminal(`hx "$(agentstack-sidecar explorer --demo --read-only)"`)}
	hx.see("Scheduler · 4")
	hx.find("Scheduler")
	hx.choose(1, "Expand")
	hx.see("Nightly report")

	hx.press(":lsp-restart", "Enter")
	hx.seeNo("Nightly report") // the new server knows of no expanded row
	hx.see("Scheduler · 4")
	hx.see("· demo · read-only")
	if sent := w.service.RequestCount(); sent != 0 {
		t.Errorf("%d requests left the demo", sent)
	}
}
