package server_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

func openTab(t *testing.T, name string) (*editortest.Tab, *emulator.Server) {
	t.Helper()
	e, service := start(t, emulator.Options{SilentFeed: true}, editortest.WithBuffers())
	return e.OpenTab(harborURI(name)), service
}

func awaitText(tab *editortest.Tab, part string) {
	tab.Follow(part, func() bool { return strings.Contains(tab.Text(), part) })
}

func mustSave(t *testing.T, tab *editortest.Tab) {
	t.Helper()
	if err := tab.Save(); err != nil {
		t.Fatal(err)
	}
}

func lastQuestion(e *editortest.Editor) string { return e.Questions()[len(e.Questions())-1] }

func TestUndoingAReloadSendsOnlyMine(t *testing.T) {
	tab, service := openTab(t, "settings")
	tab.Replace(tab.URI, "dark", "light")
	mine := tab.Text()
	service.SetData(emulator.Harbor, "config.theme", `"sepia"`)
	service.SetData(emulator.Harbor, "config.max_players", `99`)
	service.SetData(emulator.Harbor, "config.support_email", `"help@example.com"`)
	tab.Answer(editortest.Pick("Reload"))
	wantEqual(t, "choice", tab.Save().Data.Choice, "reload")
	tab.Reload()
	tab.ChangeBuffer(tab.URI, mine)

	tab.Answer(editortest.Dismiss())
	wantEqual(t, "choice", tab.Save().Data.Choice, "cancel")
	wantText(t, lastQuestion(tab.Editor), "config.max_players: 99 → 64", "- config.support_email")
	tab.Answer(editortest.Pick("Keep Theirs"))
	mustSave(t, tab)
	wantText(t, service.Data(emulator.Harbor, "config"), `"light"`, "99", "help@example.com")
	awaitText(tab, "help@example.com")

	tab.Replace(tab.URI, "99", "64")
	tab.Answer(editortest.Pick("Take Them Back"))
	mustSave(t, tab)
	wantEqual(t, "max_players", service.Data(emulator.Harbor, "config.max_players"), "64")
}

func TestRetypingWhatYouUndidIsNoQuestion(t *testing.T) {
	tab, service := openTab(t, "settings")
	tab.Replace(tab.URI, "dark", "light")
	mustSave(t, tab)
	tab.Run("undoSave", yes)
	awaitText(tab, "dark")
	tab.Replace(tab.URI, "dark", "light")
	mustSave(t, tab)
	wantEqual(t, "questions", len(tab.Questions()), 0)

	service.SetData(emulator.Harbor, "config.theme", `"dark"`)
	tab.Reload()
	tab.Replace(tab.URI, "dark", "light")
	tab.Answer(editortest.Pick("Keep Theirs"))
	mustSave(t, tab)
	wantEqual(t, "the same change by a colleague", service.Data(emulator.Harbor, "config.theme"), `"dark"`)
}

// This plugin sends versions, and never the buffer's text until it saves.
func TestAPluginWithoutBuffersIsAskedToo(t *testing.T) {
	e, service := start(t, emulator.Options{})
	old := e.ReadDocument(harborURI("settings"))
	service.SetData(emulator.Harbor, "config.max_players", `99`)
	reloaded := e.ReadDocument(old.URI)
	e.Answer(editortest.Pick("Keep Theirs"))
	saved, result := e.WriteDocument(reloaded, strings.Replace(old.Text, "dark", "light", 1))
	wantText(t, result.Message, "Kept 1 change made elsewhere")
	wantText(t, service.Data(emulator.Harbor, "config"), `"light"`, "99")

	service.SetData(emulator.Harbor, "config.theme", `"sepia"`)
	for range 2 {
		wantFailure(t, e.WriteDocumentErr(saved, strings.Replace(saved.Text, "light", "blue", 1)), "conflict")
	}
	e.WriteDocument(saved, strings.Replace(saved.Text, "light", "green", 1))
	wantText(t, service.Data(emulator.Harbor, "config"), `"green"`, "99")

	e.Run("refreshEcosystem", nil)
	wantEqual(t, "reloads", len(e.Received("agentstack/document/didChange")), 1)
}

func TestAConflictMergesWhatDoesNotClash(t *testing.T) {
	tab, service := openTab(t, "settings")
	tab.Replace(tab.URI, `"dark",`, `"light", // mine`+"\n")
	service.SetData(emulator.Harbor, "config.theme", `"sepia"`)
	service.SetData(emulator.Harbor, "config.max_players", `99`)
	tab.Run("refreshEcosystem", nil)
	wantEqual(t, "line", tab.AwaitDiagnostic(tab.URI, "Someone else has changed config.max_players to 99").Range.Start.Line, tab.Find(tab.URI, "max_players").Start.Line)
	tab.AwaitDiagnostic(tab.URI, `Conflict: someone else has changed config.theme to "sepia"`)

	tab.Answer(editortest.Pick("Compare"))
	failure := tab.RunErr("saveProjectSettingsFromEditor", args{"uri": tab.URI, "text": tab.Text()})
	wantEqual(t, "choice", failure.Data.Choice, "compare")
	wantText(t, tab.Text(), `"light", // mine`, `"max_players": 99`)

	// Their value moves on while the question is open, so Keep Mine asks again.
	service.SetData(emulator.Harbor, "config.theme", `"slate"`)
	tab.Replace(tab.URI, "light", "ocean")
	tab.Answer(editortest.Pick("Keep Mine"))
	service.SetData(emulator.Harbor, "config.max_players", `64`)
	mustSave(t, tab)
	wantText(t, service.Data(emulator.Harbor, "config"), `"ocean"`, `"max_players":64`)
}

func TestUndoingAMergeBackToTheSavedTextReloads(t *testing.T) {
	tab, service := openTab(t, "settings")
	saved := tab.Text()
	tab.Replace(tab.URI, "dark", "light")
	service.SetData(emulator.Harbor, "config.theme", `"sepia"`)
	service.SetData(emulator.Harbor, "config.max_players", `99`)
	tab.Answer(editortest.Dismiss())
	wantEqual(t, "choice", tab.Save().Data.Choice, "cancel")
	wantText(t, tab.Text(), "99")
	tab.ChangeBuffer(tab.URI, saved)
	awaitText(tab, "sepia")
}

func TestAnOpenBufferKeepsItsBaseHoweverMuchIsRead(t *testing.T) {
	tab, service := openTab(t, "settings")
	tab.Replace(tab.URI, "dark", "light")
	for i := range 520 {
		service.SetData(emulator.Harbor, "config.max_players", strconv.Itoa(i))
		tab.ReadDocument(tab.URI)
	}
	mustSave(t, tab)
	wantText(t, service.Data(emulator.Harbor, "config"), `"light"`, "519")
}

func TestAStateOfFormat1IsRestored(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{SilentFeed: true})
	service.SetData(emulator.Harbor, "config", `{"a":2,"b":1}`)
	uri := harborURI("settings")
	version := editortest.Start(t, newMachine(t).daemon, signedIn(url)).ReadDocument(uri).Version
	service.SetData(emulator.Harbor, "config.c", "1")

	e := editortest.Start(t, newMachine(t).daemon, signedIn(url), editortest.WithBuffers())
	e.Notify("agentstack/document/restore", args{
		"uri": uri, "state": `{"format":1,"version":"` + version + `","base":{"a":2,"b":1},"incoming":[{"path":["a"],"earlier":[""],"rewound":true}]}`,
	})
	e.Answer(editortest.Pick("Keep Theirs"))
	e.Call("agentstack/document/write", args{"uri": uri, "text": `{"a":1,"b":2}`})
	wantEqual(t, "settings", service.Data(emulator.Harbor, "config"), `{"a":2,"b":2,"c":1}`)
}

func TestACleanBufferFollowsEveryWrite(t *testing.T) {
	tab, service := openTab(t, "settings")
	rule := tab.OpenTab(harborURI("rules/rule_welcome_bonus"))
	wantText(t, rule.Title, "Welcome bonus · Harbor (4107) · 127.0.0.1:")

	tab.Run("runAction", args{"action": "projects.patch_data", "params": `{"path":"config.theme","value":"raw"}`, "confirm": true})
	awaitText(tab, `"raw"`)
	tab.Run("toggleRule", args{"ruleId": "rule_welcome_bonus", "confirm": true})
	awaitText(rule, `"enabled": false`)

	tab.Replace(tab.URI, "raw", "mine")
	service.SetData(emulator.Harbor, "config.banner", `"Ahoy"`)
	mustSave(t, tab)
	awaitText(tab, "Ahoy")
	tab.Run("undoSave", args{"confirm": true})
	awaitText(tab, `"raw"`)
}

func TestTheFeedIsAHintToReadAgain(t *testing.T) {
	e, service := start(t, emulator.Options{}, editortest.WithBuffers())
	tab := e.OpenTab(harborURI("settings"))
	e.Await("a subscription", func() bool { return service.Subscribers(emulator.Harbor) == 1 })
	service.SetData(emulator.Harbor, "config.banner", `"Ahoy"`)
	awaitText(tab, "Ahoy")
	tab.Replace(tab.URI, "dark", "light")
	service.SetData(emulator.Harbor, "config.theme", `"sepia"`)
	e.AwaitDiagnostic(tab.URI, "Conflict")
}

func TestTypingAndLookingSendNothing(t *testing.T) {
	tab, service := openTab(t, "settings")
	tab.Await("a subscription", func() bool { return service.Subscribers(emulator.Harbor) == 1 })
	before := service.RequestCount()
	tab.Replace(tab.URI, "dark", "light")
	tab.Notify("agentstack/document/didFocus", args{"uri": tab.URI})
	wantText(t, tab.Hover(tab.URI, "light"), "dark")
	tab.Quit()
	wantEqual(t, "requests", service.RequestCount(), before)
}

func TestDocumentsFeelLikeCode(t *testing.T) {
	tab, _ := openTab(t, "rules/rule_welcome_bonus")
	saved := tab.Text()
	tab.Replace(tab.URI, `"enabled": true`, `"enabled": "yes"`)
	wantEqual(t, "severity", tab.AwaitDiagnostic(tab.URI, "enabled was a boolean, and is now a string").Severity, 2)
	wantText(t, tab.Hover(tab.URI, "yes"), "Saved value: true")
	tab.CodeAction(tab.URI, "yes", "Revert this value")
	wantEqual(t, "text", tab.Text(), saved)

	tab.Replace(tab.URI, `"enabled": true`, `"enab`)
	labels := tab.Call("textDocument/completion", tab.At(tab.URI, "enab")).Get("items.#.label").Raw
	if !strings.Contains(labels, `"enabled"`) || strings.Contains(labels, "logic_id") || strings.Contains(labels, `"name"`) {
		t.Errorf("offered %s", labels)
	}
	wantText(t, tab.Call("textDocument/documentSymbol", tab.At(tab.URI, "{")).Get("#.name").Raw, `"name"`)
}

func TestArgumentsAreCompleted(t *testing.T) {
	e, _ := start(t, emulator.Options{})
	for typed, want := range map[string]string{
		"toggleRule ruleId welc": "rule_welcome_bonus", "runAction action get_sta": "projects.get_stats",
		"selectProject projectId lant": "4108", "undoSave confirm t": "true", "find section sched": "scheduler",
	} {
		words := strings.Fields(typed)
		wantEqual(t, typed, e.Call("agentstack/commands/complete", args{"command": words[0], "argument": words[1], "typed": words[2]}).Get("0").Str, want)
	}
}

func TestDocumentsCloseWithTheirAccount(t *testing.T) {
	tab, _ := openTab(t, "settings")
	tab.Run("startDemo", nil)
	tab.Run("stopDemo", nil)
	var edited []bool
	for _, params := range tab.Received("agentstack/document/closeAll") {
		edited = append(edited, params.Get("edited").Bool())
	}
	wantEqual(t, "whether edited buffers close too", slices.Compact(edited), []bool{false, true})
}
