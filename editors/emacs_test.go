//go:build editors

package editors_test

import (
	"path/filepath"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

type emacs struct{ *terminal }

// find leaves point after text.
func (e emacs) find(text string) { e.press("M-<", "C-s", text, "Enter") }

// choose runs the code action whose title starts with prefix.
func (e emacs) choose(prefix string, keys ...string) {
	e.Helper()
	e.press(keys...)
	e.see("Pick an action")
	e.press(prefix, "Tab", "Enter")
}

// told looks in the log of messages, since a hover may already have taken the echo area.
func (e emacs) told(text string) {
	e.Helper()
	e.press("C-x", "1", "C-h", "e")
	e.see(text)
	e.press("C-x", "1")
}

func (e emacs) replaceWord(old, text string) {
	e.find(old)
	e.press("M-BSpace", text)
}

func TestEmacs(t *testing.T) {
	w := newWorld(t, "emacs", "tmux")
	shipped, err := filepath.Abs("emacs/agentstack.el")
	w.must(err)
	// Compiling Emacs's own libraries in the background would only slow the test.
	start := `emacs -Q -nw --eval '(setq native-comp-jit-compilation nil)' -l '` + shipped + `' -f agentstack`
	e := emacs{w.terminal(start)}

	e.see("Scheduler · 4")
	e.find("Scheduler")
	e.press("Enter")
	e.see("Nightly report")
	e.press("n")
	e.see("id: " + emulator.TaskID)

	e.choose("Run", "a")
	e.see(`Run the task "Nightly report" in Harbor (4107)?`)
	e.press("Enter")
	e.told(`Started the task "Nightly report"`)

	e.find("Settings")
	e.press("o")
	e.see(`"theme": "dark"`)
	e.replaceWord("dark", "light")
	e.see("Flymake[0 0 1]")
	e.press("C-b")
	e.see("Not pushed: config.theme is changed.")
	e.press("C-x", "C-s")
	e.told("Wrote")
	w.wantSetting("theme", `"dark"`)
	e.choose("Push", "C-c", "C-c")
	e.told("Saved 1 change")
	w.wantSetting("theme", `"light"`)

	w.service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	e.replaceWord("light", "mine")
	e.choose("Push", "C-c", "C-c")
	e.told("Someone else has changed config.theme")
	e.press("M-x", "flymake-show-buffer-diagnostics", "Enter")
	e.see("Conflict: someone else has changed config.theme to")
	w.wantSetting("theme", `"theirs"`)

	e.press("C-x", "1", "C-x", "C-f", "C-a", "C-k", filepath.Join(w.workspace, "balance.agentstack.json"), "Enter")
	e.see("payments.get_bal")
	e.find("get_bal")
	e.press("C-M-i")
	e.see("payments.get_balance")
	e.press("M-Down", "M-Enter")
	e.see(`"action": "payments.get_balance"`)
	e.press("C-c", "C-c")
	e.see("default Run all")
	e.press("Enter")
	e.see("354.97")

	// The last edit was never saved to its file.
	e.press("M-x", "kill-emacs", "Enter")
	e.awaitExit()
	w.wantKept(`"mine"`)

	e = emacs{w.terminal(start)}
	e.see("Changes not pushed")
	e.find("Settings")
	e.press("Enter")
	e.see(`"theme": "mine"`)
}
