package server_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

func TestAWriteThatCouldNotBeProvedForAnOutageIsNotSent(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{Rewrite: emulator.Rewrite{From: "~", To: "-"}}, `{"a":"x"}`)
	asset := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
	// The second step of such a request tells how the service computes digests.
	service.QueueFault(emulator.Fault{Kind: emulator.FaultDrop}, 100, func(r emulator.Request) bool {
		return len(r.Steps) == 2 && strings.Contains(r.Steps[1].Params, `"a":true`)
	})
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":"~"}`), "network", "Nothing was saved")
	wantFailure(t, editor.WriteDocumentErr(asset, retyped(t, asset.Text, "epic", "~")), "network", "Nothing was saved")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestAPathThatOnlyWritesMisreadIsNotTakenForAMask(t *testing.T) {
	elsewhere := replacing(`(patch_data","params":\{[^}]*"path":")a\.`, "${1}data.a.")
	editor, service, document := openThrough(t, emulator.Options{}, `{"a":{"b":1}}`, elsewhere, unchanged)
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":{"b":2}}`), "invalid", "would not store a.b")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestATextThatSpellsANumberIsNotStoredAsOne(t *testing.T) {
	editor, service, document := openThrough(t, emulator.Options{}, `{"a":{"zip":"x"},"b":"x"}`, replacing(`"value":"(\d+)"`, `"value":$1`), unchanged)
	document, _ = editor.WriteDocument(document, `{"a":{"zip":"12345"},"b":"x"}`)
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":{"zip":"12345"},"b":"7"}`), "service", "b did not take", "taken back")
	wantData(t, service, `{"a":{"zip":"12345"},"b":"x"}`)
}

func wideObject(keys int) string {
	members := make([]string, keys)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":100`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestABusyLargeKeyIsNotReadOverAndOver(t *testing.T) {
	for _, paths := range []int{2, 20} {
		editor, service, document := openData(t, emulator.Options{DataBudget: 300}, `{"w":`+wideObject(300)+`}`)
		// A colleague writes before each page is read, and before the first two commits.
		var writes, commits, pages atomic.Int32
		service.BeforeStep(func(step emulator.Step) {
			if strings.Contains(step.Params, "key_limit") && pages.Add(1) > 0 || isCommit(step) && commits.Add(1) <= 2 {
				service.SetData(emulator.Harbor, "w.k299", fmt.Sprint(100+writes.Add(1)))
			}
		})
		editor.WriteDocument(document, strings.Replace(document.Text, ": 100", ": 999", paths))
		wantEqual(t, "values saved", strings.Count(service.Data(emulator.Harbor, "w"), ":999"), paths)
		if pages.Load() > 150 || paths == 2 && commits.Load() != 3 {
			t.Errorf("%d paths took %d pages and %d commits", paths, pages.Load(), commits.Load())
		}
	}
}

func TestNewKeysInLargeDataAreReadBackTogether(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{DataBudget: 300}, wideObject(100))
	editor.WriteDocument(document, wideObject(140))
	if wantData(t, service, wideObject(140)); service.RequestCount() > 10 {
		t.Errorf("40 keys took %d requests", service.RequestCount())
	}
}

func TestAColleaguesLaterWriteIsNotTakenForASandbox(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{AutoGeneration: true}, `{"a":1}`)
	interject(service, func(emulator.Step) bool { return service.WriteCount() > 0 }, func() { service.SetData(emulator.Harbor, "a", "3") })
	if _, result := editor.WriteDocument(document, `{"a":2}`); strings.Contains(result.Message, "sandbox") {
		t.Error(result.Message)
	}
	wantData(t, service, `{"a":3}`)
}

func TestUndoDoesNotCallASandboxedSaveUndone(t *testing.T) {
	editor, _ := start(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}})
	asset := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
	editor.WriteDocument(asset, retyped(t, asset.Text, "epic", "mythic"))
	wantFailure(t, editor.RunErr("undoSave", yes), "invalid", "sandbox")
	wantText(t, editor.Children(historyNode)[0].Description, "may be in a sandbox")
}

func TestAfterASaveThatLeftNoEntryUndoAsks(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	computer := newMachine(t)
	editor := editortest.Start(t, computer.daemon, signedIn(url))
	document := editor.ReadDocument(harborURI("settings"))
	document, _ = editor.WriteDocument(document, retyped(t, document.Text, "dark", "light"))

	folder := filepath.Dir(computer.historyFiles()[0])
	wantEqual(t, "blocking the folder", []error{os.Rename(folder, folder+"~"), os.WriteFile(folder, nil, 0o600)}, []error{nil, nil})
	editor.WriteDocument(document, retyped(t, document.Text, "64", "65"))
	wantEqual(t, "restoring it", []error{os.Remove(folder), os.Rename(folder+"~", folder)}, []error{nil, nil})

	editor.Answer(editortest.Dismiss())
	editor.Run("undoSave", args{"activeUri": document.URI})
	wantEqual(t, "the theme", service.Data(emulator.Harbor, "config.theme"), `"light"`)
}

// whileAsking has the editor run act before it answers a question with yes.
func whileAsking(editor *editortest.Editor, act func()) {
	editor.Handle("window/showMessageRequest", func(_ context.Context, question gjson.Result) (any, error) {
		act()
		return args{"title": question.Get("actions.0.title").Str}, nil
	})
}

func TestUndoHeedsWhatHappenedWhileItAsked(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	computer := newMachine(t)
	editor, second := editortest.Start(t, computer.daemon, signedIn(url)), editortest.Start(t, computer.daemon, signedIn(url))

	assets := len(service.Rows(emulator.Harbor, emulator.Assets))
	editor.Run("deleteAsset", args{"assetId": "asset_storm_sail", "confirm": true})
	whileAsking(editor, func() { second.Run("undoSave", yes) })
	wantFailure(t, editor.RunErr("undoSave", nil), "notFound", "is left to undo")
	wantEqual(t, "assets", len(service.Rows(emulator.Harbor, emulator.Assets)), assets)

	service.SetData(emulator.Harbor, "", `{"a":1,"b":1}`)
	editor.WriteDocument(editor.ReadDocument(harborURI("data")), `{"a":2,"b":2}`)
	service.SetData(emulator.Harbor, "a", "3")
	whileAsking(editor, func() { service.SetData(emulator.Harbor, "b", "3") })
	wantFailure(t, editor.RunErr("undoSave", args{"overwrite": true}), "conflict", "a and b")
	wantData(t, service, `{"a":3,"b":3}`)
}

func TestUndoingUndosKeepsEachEntrysStatusTrue(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":1}`)
	editor.WriteDocument(document, `{"a":2}`)
	for id := 1; id <= 3; id++ {
		editor.Run("undoSave", args{"entryId": id, "confirm": true})
	}
	wantData(t, service, `{"a":1}`)
	rows := editor.Children(historyNode)
	wantEqual(t, "kinds", rows.Kinds(), []string{"entry", "finalEntry", "entry", "finalEntry"})
	wantEqual(t, "a title", rows[2].Label, "Undo entry 1 (Save Data)")
}

func FuzzHistoryFiles(f *testing.F) {
	const entry = `{"version":2,"time":"2027-01-02T03:04:05Z","by":"shell","title":"Save","status":"landed"}`
	f.Add(entry, `[{"kind":"data","path":["config","theme"],"before":"x","after":"dark"}]`)
	f.Add(entry, `[{"kind":"data","path":["config"],"before":{}},{"kind":"data","path":["config","a"],"after":1,"unsure":true}]`)
	f.Add(entry, `[{"kind":"rules","id":"r","before":{"name":"n"}},{"kind":"assets","id":"asset_storm_sail","path":["name"],"before":"a","after":"Storm Sail"}]`)
	f.Add(entry, `[{"kind":"rules","id":"r"},{"kind":"users","id":"1","after":5}]`)
	f.Add(`{"version":2,"status":"unsure","undoes":"1","newIds":{"a":"b"},"inverse":[{"action":"x","params":1}]}`, `[`)
	f.Fuzz(func(t *testing.T, entry, changes string) {
		_, url := emulatortest.Start(t, emulator.Options{})
		computer := newMachine(t)
		editor := editortest.Start(t, computer.daemon, signedIn(url))
		editor.WriteDocument(editor.ReadDocument(harborURI("data/config.theme")), `"light"`)
		name := strings.TrimSuffix(computer.historyFiles()[0], "1.json")
		wantEqual(t, "writing", []error{os.WriteFile(name+"2.json", []byte(entry), 0o600), os.WriteFile(name+"2.changes", []byte(changes), 0o600)}, []error{nil, nil})

		rows := editor.Children(historyNode)
		wantEqual(t, "the sound entry", rows[len(rows)-1].ID, historyNode+"/1")
		for _, command := range []string{"showHistoryEntry", "undoSave"} {
			if _, err := editor.Begin(command, args{"entryId": 2, "confirm": true}).Wait(); err != nil && err.Data.Kind == "" {
				t.Errorf("%s failed with %v", command, err)
			}
		}
	})
}

func TestADocumentThatStaysCutShortSaysWhy(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{DataBudget: 100, PagesWithoutValues: true})
	service.SetData(emulator.Harbor, "w", wideObject(600))
	var output strings.Builder
	set := exec.CommandContext(t.Context(), editortest.Binary(t), "set", "w", "1", "--project", "4107", "--base-url", url)
	set.Env, set.Stderr = append(editortest.Environment(t), "AGENTSTACK_API_KEY="+emulator.Key), &output
	wantEqual(t, "it failed", set.Run() != nil, true)
	wantText(t, output.String(), "too large")
}

func TestANewTopLevelKeyThatWentElsewhereIsTakenBack(t *testing.T) {
	lowered := replacing(`(patch_data","params":\{[^}]*"path":")Key`, "${1}key")
	editor, service, document := openThrough(t, emulator.Options{}, `{"a":1}`, lowered, replacing(`"path":"key",`, ""))
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":1,"Key":2}`), "invalid", "somewhere else", "taken back")
	wantData(t, service, `{"a":1}`)
}

func TestProductionDoesNotConfirmALostWriteToASandbox(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}}, `{"a":1}`)
	document, _ = editor.WriteDocument(document, `{"a":2}`)
	service.QueueFault(emulator.Fault{Kind: emulator.FaultDrop}, 1, commitRequest)
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":1}`), "outcomeUnknown")
}
