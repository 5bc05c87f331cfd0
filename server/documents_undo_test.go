package server_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

func (m machine) historyFiles() []string {
	files, _ := filepath.Glob(filepath.Join(m["AGENTSTACK_SIDECAR_HOME"], "state", "history", "*", "*", "*.json"))
	return files
}

const historyNode = "project/4107/history"

func TestOneValueOfFiveMegabytesSendsLittleAndIsUndoneAfterARestart(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	data := `{"price":1.10,"notes":"` + strings.Repeat("x", 5e6) + `"}`
	service.SetData(emulator.Harbor, "", data)
	computer := newMachine(t)
	editor := editortest.Start(t, computer.daemon, signedIn(url))
	document := editor.ReadDocument(harborURI("data"))
	service.ResetLog()
	editor.WriteDocument(document, strings.Replace(document.Text, "1.10", "2", 1))
	sent := 0
	for _, request := range service.Requests() {
		sent += request.BodySize
	}
	if sent >= 4000 || service.Data(emulator.Harbor, "price") != "2" {
		t.Errorf("sent %d bytes, and the price is %s", sent, service.Data(emulator.Harbor, "price"))
	}
	if info, err := os.Stat(computer.historyFiles()[0]); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the entry's file: %v, %v", info.Mode(), err)
	}

	editor.Quit()
	editor = editortest.Start(t, computer.daemon, signedIn(url))
	wantText(t, editor.Run("undoSave", yes).Message, "Undid entry 1 (Save Data, editor", "price")
	wantEqual(t, "the data is as it was", service.Data(emulator.Harbor, "") == data, true)
	wantFailure(t, editor.RunErr("undoSave", yes), "notFound", "no save to undo")
}

func TestUndoGoesBackSaveBySaveAndSparesAColleague(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"config":{"a":1},"b":null,"c":1}`)
	editor.ReadDocument(harborURI("settings"))
	editor.ReadDocument(harborURI("data/c"))
	document, _ = editor.WriteDocument(document, `{"config":{"a":2},"b":null,"c":1}`)
	editor.WriteDocument(document, `{"config":{"a":2},"c":1,"d":1}`)
	editor.Run("undoSave", yes)
	wantData(t, service, `{"config":{"a":2},"c":1,"b":null}`)

	var told []string
	for _, params := range editor.Received("agentstack/document/didChange") {
		told = append(told, params.Get("uri").Str)
	}
	wantEqual(t, "documents to reload", told, []string{harborURI("settings"), harborURI("data")})

	service.SetData(emulator.Harbor, "config.a", "3")
	wantEqual(t, "paths", editor.RunErr("undoSave", yes).Data.Paths, []string{"config.a"})
	wantFailure(t, editor.RunErr("undoSave", args{"projectId": 4108}), "notFound")
	editor.Run("undoSave", args{"overwrite": true, "confirm": true})
	wantData(t, service, `{"config":{"a":1},"c":1,"b":null}`)
}

func TestUndoActsOnWhatIsPointedAtAndNamesIt(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	config := editor.ReadDocument(harborURI("settings"))
	editor.WriteDocument(config, retyped(t, config.Text, "dark", "light"))
	asset := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
	editor.WriteDocument(asset, retyped(t, asset.Text, "epic", "mythic"))
	other := editor.ReadDocument("agentstack:/project/4108/settings.json")
	editor.WriteDocument(other, retyped(t, other.Text, "{", `{"first":1,`))

	wantText(t, editor.Run("undoSave", args{"activeUri": other.URI}).Message, "(4108)", "deleted config.first")
	wantEqual(t, "questions about this window's own save", len(editor.Questions()), 0)

	editor.Answer(editortest.Confirm(), editortest.Dismiss())
	editor.Run("undoSave", args{"node": "project/4107/settings"})
	editor.Run("undoSave", nil)
	wantText(t, editor.Questions()[0], "Save Settings", " UTC) in Harbor", `~ config.theme: "light" → "dark"`)
	wantText(t, editor.Questions()[1], `the asset "Storm Sail"`, `"mythic" → "epic"`)
	wantText(t, service.Row(emulator.Harbor, emulator.Assets, "asset_storm_sail"), "mythic")

	rows := editor.Children(historyNode)
	wantEqual(t, "kinds", rows.Kinds(), []string{"entry", "entry", "finalEntry"})
	wantText(t, editor.ReadDocument(editor.Click(rows[1].Open).URI).Text, `"base": "epic"`, `"mine": "mythic"`, `"by": "editor"`)
	editor.Answer(editortest.Dismiss())
	editor.Run("undoSave", args{"activeUri": editor.Click(rows[0].Open).URI})
	wantText(t, lastQuestion(editor), `~ config.theme: "dark" → "light"`)
	editor.Run("undoSave", args{"node": rows[0].ID, "confirm": true})
	wantEqual(t, "the theme once the undo is undone", service.Data(emulator.Harbor, "config.theme"), `"light"`)
}

func TestAnEntryThatCannotBeUndoneBarsNoOther(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":1,"b":1,"c":{"k":{"from":"x.result.y"}}}`)
	for _, text := range []string{`{"a":2,"b":1,"c":{"k":{"from":"x.result.y"}}}`, `{"a":2,"b":1,"c":{}}`, `{"a":2,"b":2,"c":{}}`} {
		document, _ = editor.WriteDocument(document, text)
	}
	service.SetData(emulator.Harbor, "b", "3")
	for range 2 { // Skip passes over the first
		editor.Run("runAction", args{"action": "projects.patch_data", "params": `{"path":"d","value":1}`, "confirm": true})
	}
	wantText(t, editor.Children(historyNode)[0].Description, "not reversible")
	wantFailure(t, editor.RunErr("undoSave", yes), "invalid", "projects.patch_data", "not reversible")

	editor.Answer(editortest.Pick("Skip"), editortest.Pick("Skip"), editortest.Pick("Skip"), editortest.Confirm())
	editor.Run("undoSave", nil)
	wantData(t, service, `{"a":1,"b":3,"c":{},"d":1}`)
	editor.Answer(editortest.Pick("Overwrite"), editortest.Confirm())
	editor.Run("undoSave", args{"entryId": 3})
	wantData(t, service, `{"a":1,"b":1,"c":{},"d":1}`)
}

func TestASaveThatWasLostIsNeverUndoneUnasked(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"d":{"a":1,"b":1}}`)
	service.QueueFault(emulator.Fault{Kind: emulator.FaultDrop}, 1, commitRequest)
	wantFailure(t, editor.WriteDocumentErr(document, `{"d":{"a":2,"b":2}}`), "outcomeUnknown")

	// Half of one write can only be someone else's.
	service.SetData(emulator.Harbor, "d.a", "2")
	wantFailure(t, editor.RunErr("undoSave", yes), "outcomeUnknown", "may still be on its way")
	service.SetData(emulator.Harbor, "d.b", "2")
	editor.Answer(editortest.Dismiss())
	editor.Run("undoSave", args{"activeUri": document.URI})
	wantText(t, editor.Questions()[0], "never confirmed")
	wantData(t, service, `{"d":{"a":2,"b":2}}`)
}

func TestHistoryIsBoundedForEachProjectAndClearedForOneOrigin(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	_, otherURL := emulatortest.Start(t, emulator.Options{})
	computer := newMachine(t)
	save := func(editor *editortest.Editor, uri string) {
		document := editor.ReadDocument(uri)
		editor.WriteDocument(document, retyped(t, document.Text, "{", fmt.Sprintf(`{"k%d":1,`, service.WriteCount())))
	}
	save(editortest.Start(t, computer.daemon, signedIn(otherURL)), harborURI("settings"))
	editor := editortest.Start(t, computer.daemon, signedIn(url))
	save(editor, "agentstack:/project/4108/settings.json")
	save(editor, harborURI("settings"))
	first := slices.DeleteFunc(computer.historyFiles(), func(file string) bool {
		content, _ := os.ReadFile(file)
		return !strings.Contains(string(content), "config.k1")
	})[0]
	if err := os.Truncate(strings.TrimSuffix(first, ".json")+".changes", 65<<20); err != nil {
		t.Fatal(err)
	}
	save(editor, harborURI("settings"))
	wantEqual(t, "rows", editor.Children(historyNode).Labels(), []string{"Save Settings", "1 older entry dropped: a project keeps 200, within 64 MiB"})
	wantEqual(t, "entries", len(computer.historyFiles()), 3)
	editor.Run("signOut", args{"confirm": true})
	wantEqual(t, "entries", len(computer.historyFiles()), 1)
}

func TestASaveWithNowhereToKeepItsEntrySaysSo(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	computer := newMachine(t)
	if err := os.WriteFile(filepath.Join(computer["AGENTSTACK_SIDECAR_HOME"], "state"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	editor := editortest.Start(t, computer.daemon, signedIn(url))
	asset := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
	_, result := editor.WriteDocument(asset, retyped(t, asset.Text, "epic", "mythic"))
	wantText(t, result.Message, "cannot be undone")
	wantText(t, service.Row(emulator.Harbor, emulator.Assets, "asset_storm_sail"), "mythic")
}

func TestTheDemoUndoesWithoutTheDisk(t *testing.T) {
	computer := newMachine(t)
	editor := editortest.Start(t, computer.daemon, settings{"demo": true})
	document := editor.ReadDocument(harborURI("settings"))
	editor.WriteDocument(document, retyped(t, document.Text, "dark", "light"))
	wantEqual(t, "entries", len(computer.historyFiles()), 0)
	editor.Run("undoSave", yes)
	wantEqual(t, "the text", editor.ReadDocument(document.URI).Text, document.Text)
}

func TestAJournalOfFormatOneIsMigrated(t *testing.T) {
	sample, err := os.ReadFile("testdata/journal-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	service, url := emulatortest.Start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "config", `{"rate":2,"added":true}`)
	computer := newMachine(t)
	journal, tag := filepath.Join(computer["AGENTSTACK_SIDECAR_HOME"], "cache", "journal"), sha256.Sum256([]byte(url))
	_ = os.MkdirAll(journal, 0o700)
	for i, content := range []string{
		`{"version":1,"uri":"agentstack:/project/4107/assets/asset_storm_sail.json","time":"2020-01-01T00:00:00Z","changes":[{"path":["name"],"before":"Sail","after":"Storm Sail"}]}`,
		string(sample[:40]), string(sample),
	} {
		if err := os.WriteFile(filepath.Join(journal, fmt.Sprintf("%012d-SAMPLE-%x-4107.json", i+1, tag[:6])), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	editor := editortest.Start(t, computer.daemon, signedIn(url))
	wantEqual(t, "rows", editor.Children(historyNode).Labels(), []string{"Save Settings", "Save Asset asset_storm_sail"})

	editor.Answer(editortest.Confirm(), editortest.Confirm())
	editor.Run("undoSave", nil)
	wantText(t, editor.Questions()[0], "Save Settings", "2020-01-02", "~ config.rate: 2 → 1.10")
	wantEqual(t, "the settings", service.Data(emulator.Harbor, "config"), `{"rate":1.10,"removed":null}`)
	editor.Run("undoSave", nil)
	wantText(t, service.Row(emulator.Harbor, emulator.Assets, "asset_storm_sail"), `"name":"Sail"`)
}

func TestAnEntryOfAnotherFormatIsKeptAndNamed(t *testing.T) {
	_, url := emulatortest.Start(t, emulator.Options{})
	computer := newMachine(t)
	editor := editortest.Start(t, computer.daemon, signedIn(url))
	editor.WriteDocument(editor.ReadDocument(harborURI("data/season.number")), "99")
	for content, reason := range map[string]string{`{"version":3,"time":"of another kind"}`: "newer release", `{"vers`: "damaged"} {
		if err := os.WriteFile(computer.historyFiles()[0], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		wantFailure(t, editor.RunErr("undoSave", yes), "invalid", reason)
	}
}

func TestAKeyThatCannotBeDeletedDoesNotBarEarlierUndos(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{Classic: true}, `{"a":1}`)
	document, _ = editor.WriteDocument(document, `{"a":2}`)
	editor.WriteDocument(document, `{"a":3,"new":1}`)
	wantFailure(t, editor.RunErr("undoSave", yes), "service", "new did not take", "counts as undone")
	editor.Run("undoSave", yes)
	wantData(t, service, `{"a":1,"new":1}`)
}
