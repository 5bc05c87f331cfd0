package server_test

import (
	"context"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/editortest"
)

func TestExplorerPushesOnlyTheTextThatWasOffered(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	wantEqual(t, "actions with no change", e.CodeActions(doc, "{"), []string{"Reload"})

	e.ChangeBuffer(doc, "\uFEFF// 😀\r\n"+strings.ReplaceAll(e.Buffer(doc), "\n", "\r\n"))
	wantEqual(t, "actions after formatting", e.CodeActions(doc, "{"), []string{"Reload"})
	e.Replace(doc, `"dark"`, `dark`)
	wantEqual(t, "the line of the error", e.AwaitDiagnostic(doc, "not valid JSON").Range.Start.Line, 3)
	wantEqual(t, "actions with an error", e.CodeActions(doc, "{"), []string{"Discard all edits and reload"})

	e.Replace(doc, `dark`, `"light"`)
	stale := e.push(doc)
	e.Replace(doc, `"guilds": true,`, ``)
	e.SaveBuffer(doc)
	wantEqual(t, "where the change is marked", e.AwaitDiagnostic(doc, "config.theme is changed").Range.Start, e.Find(doc, `"theme"`).Start)
	wantEqual(t, "where the removal is marked", e.AwaitDiagnostic(doc, "config.features.guilds is removed").Range.Start, e.Find(doc, `"features"`).Start)
	wantFailure(t, e.ClickErr(stale), "conflict", "changed since")
	wantEqual(t, "writes before the push", e.service.WriteCount(), 0)

	e.service.SetData(emulator.Harbor, "config.banner", `"theirs"`)
	push := e.push(doc)
	wantEqual(t, "the title", push.Title, "Push 2 changes to Harbor (4107)")
	e.Click(push)
	wantEqual(t, "the settings", e.setting("theme")+e.setting("banner"), `"light""theirs"`)
	wantFailure(t, e.ClickErr(push), "conflict")
	e.Await("the marks to go", func() bool { return len(e.Diagnostics(doc)) == 0 })

	e.Run("undoSave", args{"confirm": true})
	e.see(doc, `"theme": "dark"`)

	if runtime.GOOS != "windows" {
		_ = filepath.Walk(e.machine.state(), func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
			return nil
		})
	}
	e.Quit()
	wantEqual(t, "files left", e.leftBehind(), nil)
}

func TestExplorerConflicts(t *testing.T) {
	e := explore(t, editortest.Handle("window/showDocument", nil))
	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "mine")
	e.service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	wantFailure(t, e.ClickErr(e.push(doc)), "conflict")
	conflict := e.AwaitDiagnostic(doc, "Conflict")
	wantEqual(t, "the mark", []any{conflict.Severity, conflict.Range.Start}, []any{1, e.Find(doc, `"theme"`).Start})
	wantText(t, e.OpenFile(e.Click(e.CodeAction(doc, "{", "Show their text")).URI), `"theirs"`)
	wantEqual(t, "the file with the work", e.goTo("Settings"), doc)

	e.Click(e.CodeAction(doc, "{", "Overwrite their config.theme, and push 1 change to Harbor (4107)"))
	wantEqual(t, "the theme", e.setting("theme"), `"mine"`)

	e.Replace(doc, "mine", "regretted")
	e.service.SetData(emulator.Harbor, "config.theme", `"latest"`)
	e.Click(e.CodeAction(doc, "{", "Discard 1 change and reload"))
	e.see(doc, "latest")
	wantEqual(t, "actions after the reload", e.CodeActions(doc, "{"), []string{"Reload"})
}

func TestExplorerOverwritesOnlyWhatTheActionNames(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "mine")
	e.Replace(doc, "Welcome aboard", "mine")
	e.service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	wantFailure(t, e.ClickErr(e.push(doc)), "conflict")
	overwrite := e.CodeAction(doc, "{", "Overwrite their config.theme, and")
	e.service.SetData(emulator.Harbor, "config.banner", `"theirs"`)
	wantFailure(t, e.ClickErr(overwrite), "conflict", "config.banner")
	wantFailure(t, e.ClickErr(overwrite), "conflict", "Choose the action again")
	wantEqual(t, "writes", e.service.WriteCount(), 0)

	e.Click(e.CodeAction(doc, "{", "Overwrite their config.banner and config.theme, and"))
	wantEqual(t, "the settings", e.setting("theme")+e.setting("banner"), `"mine""mine"`)
}

func TestExplorerPushesAReturnToTheTextOfAReloadThatFailed(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "light")
	e.Handle("workspace/applyEdit", editortest.Fail)
	e.Click(e.CodeAction(doc, "{", "Discard"))
	e.Click(e.push(doc))
	e.Replace(doc, "light", "dark")
	e.Click(e.push(doc))
	wantEqual(t, "the theme", e.setting("theme"), `"dark"`)
}

func TestExplorerRemembersAPushWhoseAnswerWasLost(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "light")
	loseAnswerAndReads(e.service, true)
	wantFailure(t, e.ClickErr(e.push(doc)), "outcomeUnknown")
	e.service.ClearFaults()
	e.Replace(doc, "light", "dark")
	e.AwaitDiagnostic(doc, "may have landed")
	e.Replace(doc, "dark", "grey")
	e.Click(e.push(doc))
	wantEqual(t, "the theme", e.setting("theme"), `"grey"`)
}

func TestExplorerMarksChangesInUTF16Columns(t *testing.T) {
	e := explore(t)
	doc := e.Run("openDocument", args{"uri": harborURI("settings/features")}).Message
	doc = editortest.FileURI(strings.TrimPrefix(doc, "Open "))
	e.OpenFile(doc)
	e.Replace(doc, `"guilds": true`, `/* é😀 */ "guilds": 7`)
	wantEqual(t, "where the change is marked", e.AwaitDiagnostic(doc, "guilds is changed").Range.Start, e.Find(doc, `"guilds"`).Start)
	e.Replace(doc, `: 7`, `: ?`)
	wantEqual(t, "where the error is marked", e.AwaitDiagnostic(doc, "not valid JSON").Range.Start, e.Find(doc, `?`).Start)
}

func TestExplorerKeepsItsBaseIfAReloadNeverShows(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	e.Handle("workspace/applyEdit", func(context.Context, gjson.Result) (any, error) { return args{"applied": true}, nil })
	e.service.SetData(emulator.Harbor, "config.banner", `"theirs"`)
	e.Click(e.CodeAction(doc, "{", "Reload"))
	e.Replace(doc, "dark", "light")
	e.Click(e.push(doc))
	wantEqual(t, "the settings", e.setting("theme")+e.setting("banner"), `"light""theirs"`)
}

func TestExplorerTakesAnOldTextOnDiskForNoEdit(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "light")
	e.Click(e.push(doc))
	e.CloseBuffer(doc)
	wantText(t, e.OpenFile(doc), "dark")
	e.see(doc, "light")

	e.Replace(doc, "light", "dark")
	e.Click(e.push(doc))
	wantEqual(t, "the theme, changed back on purpose", e.setting("theme"), `"dark"`)
}

func TestExplorerKeepsAllOfAPushThatMeetsAConflictAtItsCommit(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	e.Replace(doc, "Welcome aboard", "Hello")
	e.Replace(doc, "dark", "light")
	e.service.BeforeStep(func(step emulator.Step) {
		if step.Action == "projects.patch_data" && strings.Contains(step.Params, "expected_sha256") {
			e.service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
		}
	})
	wantEqual(t, "paths", e.ClickErr(e.push(doc)).Data.Paths, []string{"config.theme"})
	wantEqual(t, "the banner", e.service.Data(emulator.Harbor, "config.banner"), `"Welcome aboard"`)
	wantEqual(t, "the title", e.push(doc).Title, "Push 2 changes to Harbor (4107)")
}

func TestExplorerFollowsMergesAndRemembersAcrossARestart(t *testing.T) {
	e := explore(t)
	e.service.Configure(func(o *emulator.Options) { o.SilentFeed = true })
	doc := e.goTo("Settings")
	old := e.Buffer(doc)
	e.Run("runAction", args{"action": "projects.patch_data", "params": `{"path":"config.banner","value":"Ahoy"}`, "confirm": true})
	e.see(doc, "Ahoy")

	e.Replace(doc, "dark", "mine")
	wantText(t, e.Hover(doc, "mine"), `Saved value: "dark"`)
	e.service.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	e.service.SetData(emulator.Harbor, "config.max_players", "99")
	wantFailure(t, e.ClickErr(e.push(doc)), "conflict")
	e.see(doc, "99")
	e.Click(e.CodeAction(doc, "{", "Overwrite their config.theme, and push 1 change"))

	e.Replace(doc, "mine", "kept")
	e.AwaitDiagnostic(doc, "Not pushed")
	e.Quit()
	e = e.another(nil)
	doc = e.goTo("Settings · Harbor")
	e.ChangeBuffer(doc, strings.Replace(old, "dark", "undone", 1))
	e.Click(e.push(doc))
	wantText(t, e.AwaitDiagnostic(doc, "would take back").Message, "config.banner", "config.max_players")
	e.Click(e.CodeAction(doc, "{", "Keep Theirs"))
	wantEqual(t, "the settings", e.setting("theme")+e.setting("banner")+e.setting("max_players"), `"undone""Ahoy"99`)
}

func TestExplorerAsksAboutAnEditOfTheirChangeThatNoServerSaw(t *testing.T) {
	e := explore(t)
	e.service.SetData(emulator.Harbor, "config.crew", `["ann","bob"]`)
	doc := e.goTo("Settings")
	old := e.Buffer(doc)
	e.service.SetData(emulator.Harbor, "config.crew", `["ann","bob","colleague"]`)
	e.Run("refreshEcosystem", args{})
	e.see(doc, "colleague")
	e.Replace(doc, "dark", "light")
	e.AwaitDiagnostic(doc, "Not pushed")
	e.Quit()

	// With no server, the user undoes the reload and edits the list.
	e = e.another(nil)
	e.OpenBuffer(doc, strings.NewReplacer("bob", "rob", "dark", "light").Replace(old))
	e.Click(e.push(doc))
	wantEqual(t, "the list before any answer", e.setting("crew"), `["ann","bob","colleague"]`)
	wantText(t, e.AwaitDiagnostic(doc, "would take back").Message, "config.crew")
	e.Click(e.CodeAction(doc, "{", "Keep Theirs"))
	wantEqual(t, "the settings", e.setting("theme")+e.setting("crew"), `"light"["ann","bob","colleague"]`)
}
