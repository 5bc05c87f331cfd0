package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

func harborURI(name string) string { return "agentstack:/project/4107/" + name + ".json" }

// openData gives Harbor this data, and opens it.
func openData(t testing.TB, form emulator.Options, data string, options ...editortest.Option) (*editortest.Editor, *emulator.Server, editortest.Document) {
	t.Helper()
	editor, service := start(t, form, options...)
	service.SetData(emulator.Harbor, "", data)
	document := editor.ReadDocument(harborURI("data"))
	service.ResetLog()
	return editor, service, document
}

func wantData(t testing.TB, service *emulator.Server, want string) {
	t.Helper()
	wantEqual(t, "the data", service.Data(emulator.Harbor, ""), want)
}

// retyped returns text with one part of it replaced.
func retyped(t testing.TB, text, old, replacement string) string {
	t.Helper()
	wantText(t, text, old)
	return strings.Replace(text, old, replacement, 1)
}

func TestEveryDocumentOpensInEveryForm(t *testing.T) {
	for _, form := range emulatortest.Forms() {
		t.Run(form.Name, func(t *testing.T) {
			editor, _ := start(t, form.Options)
			for _, c := range []struct {
				name, holds string
				writable    bool
			}{
				{"data", `"ledger_id": 9007199254740993`, true},
				{"data/economy.tax_rate", "1.10\n", true},
				{"settings", "{\n  \"banner\": \"Welcome aboard\",\n  \"theme\"", true},
				{"rules/rule_restock", `"factor": 1.50`, true},
				{"assets/asset_storm_sail", `"rarity": "epic"`, true},
				{"summary", "128430", false},
				{"users/9012", "9012", false},
				{"scheduler/task_restock_market", "0 * * * *", true},
				{"transactions/pay_1002", "12.50", false},
				{"scheduler", "Restock market", false},
				{"assets", "Brass Compass", false},
				{"currencies", "Pearl", false},
				{"buffs", "buff_id", false},
				{"rules", "Fraud hold", false},
				{"wallet", "balance", false},
				{"transactions", "payment_id", false},
			} {
				document := editor.ReadDocument(harborURI(c.name))
				wantText(t, document.Text, c.holds)
				wantText(t, document.Title, "Harbor (4107)")
				wantEqual(t, c.name+" is read-only", document.ReadOnly, !c.writable)
				if !c.writable {
					wantFailure(t, editor.WriteDocumentErr(document, "{}"), "readOnly")
				}
			}
			wantEqual(t, "users", gjson.Get(editor.ReadDocument(harborURI("users")).Text, "#").Int(), 250)
			wantFailure(t, editor.CallErr("agentstack/document/read", args{"uri": harborURI("data/economy.nothing")}), "notFound", "economy.nothing")
		})
	}
}

func TestURIsThatNameNoDocument(t *testing.T) {
	editor, _ := start(t, emulator.Options{})
	for _, uri := range []string{"", "file:///data.json", "agentstack:/project/x/data.json", harborURI("nothing"), harborURI("wallet/1"), harborURI("rules/a.b"), harborURI("data/a..b"), harborURI("data/a/b")} {
		wantFailure(t, editor.CallErr("agentstack/document/read", args{"uri": uri}), "invalid", "names no document")
	}
	wantFailure(t, editor.CallErr("agentstack/document/read", args{"uri": "agentstack:/result/old.json"}), "notFound")
}

func TestASummaryHoldsNoSecret(t *testing.T) {
	editor, _ := start(t, emulator.Options{LeakProtected: true})
	if text := editor.ReadDocument(harborURI("summary")).Text; strings.Contains(text, emulator.ProtectedSecret) {
		t.Error(text)
	}
}

func TestAListThatIsCutShortSaysSo(t *testing.T) {
	editor, _ := start(t, emulator.Options{IgnoreOffset: true, HasMore: true, PageCap: 100})
	document := editor.ReadDocument(harborURI("users"))
	wantText(t, document.Title, "incomplete")
	wantText(t, gjson.Get(document.Text, "incomplete").Str, "sends only 100")
}

func TestAReadThatWasCutShortIsReadOnlyAndLeadsToWholeParts(t *testing.T) {
	long := strings.Repeat("x", 600)
	editor, service, outline := openData(t, emulator.Options{DataBudget: 100}, fmt.Sprintf(`{"a":{"text":%q},"b":{"no.path":%q}}`, long, long))
	wantEqual(t, "read-only", outline.ReadOnly, true)
	wantFailure(t, editor.WriteDocumentErr(outline, `{"a":1}`), "readOnly", "only a part")

	part := editor.ReadDocument(editor.Click(editor.Children("project/4107/data").Find("a").Open).URI)
	wantEqual(t, "read-only", part.ReadOnly, false)
	editor.WriteDocument(part, retyped(t, part.Text, "{", `{"new":null,`))
	wantData(t, service, fmt.Sprintf(`{"a":{"text":%q,"new":null},"b":{"no.path":%q}}`, long, long))
}

func TestWaysOfSavingJSONWriteNothing(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"b":{"n":1.10,"big":9007199254740993},"a":["é","\ud83d"]}`)
	for _, text := range []string{
		"\uFEFF" + document.Text,
		strings.ReplaceAll(document.Text, "\n", "\r\n"),
		strings.ReplaceAll(document.Text, "  ", "\t"),
		"// notes\n" + retyped(t, document.Text, `"n"`, `/* rate */ "n"`) + "// end",
		`{"a":["\u00e9","\uD83D",],"b":{"big":9007199254740993,"n":1.1,},}`,
	} {
		saved, result := editor.WriteDocument(document, text)
		wantEqual(t, "the message", result.Message, "No changes to save.")
		wantEqual(t, "the version", saved.Version, document.Version)
	}
	wantEqual(t, "requests", service.RequestCount(), 0)
}

func TestTextsThatAreRefused(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":1,"x.y":1}`)
	for text, why := range map[string]string{
		" \n":                  "empty",
		"{\n  \"a\": 1 2\n}":   "line 2, column 10",
		"{\"a\":1,\n\"a\":2}":  `line 2, column 1: the key "a" is repeated`,
		`[]`:                   "must stay a JSON object",
		`{"a":2,"x.y":2}`:      `key "x.y" cannot be saved`,
		`{"a":2,"x.y":1,"":0}`: `key "" cannot be saved`,
		`{"a":[{"from":"context.project_id"}],"x.y":1}`: "reference to another step",
	} {
		wantFailure(t, editor.WriteDocumentErr(document, text), "invalid", why)
	}
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestSyntaxErrorsShowWhileTyping(t *testing.T) {
	editor, _ := start(t, emulator.Options{})
	for name, padding := range map[string]string{"data": "", "settings": strings.Repeat("x", 200<<10)} {
		uri := harborURI(name)
		editor.OpenBuffer(uri, "{\"pad\": \""+padding+"\",\r\n\"😀\": 1, \"b\": 2}")
		editor.Replace(uri, `"b"`, `"😀"`)
		at := editor.AwaitDiagnostic(uri, "is repeated").Range.Start
		wantEqual(t, "the position", [2]uint32{at.Line, at.Character}, [2]uint32{1, 9})
		editor.Replace(uri, `"😀": 2`, `"c": 2`)
		editor.Await("no diagnostics", func() bool { return len(editor.Diagnostics(uri)) == 0 })
	}
}

func TestALargeBufferIsCheckedOnlyWhenTypingPauses(t *testing.T) {
	editor, _ := start(t, emulator.Options{})
	const keystrokes = 40
	uri := harborURI("data")
	editor.OpenBuffer(uri, `{"n": 1, "pad": "`+strings.Repeat("x", 200<<10)+`"}`)
	for range keystrokes {
		editor.Replace(uri, `"n": 1`, `"n": 11`)
	}
	editor.Replace(uri, `"n"`, `"pad"`)
	editor.AwaitDiagnostic(uri, "is repeated")
	if checks := len(editor.Received("textDocument/publishDiagnostics")); checks >= keystrokes {
		t.Errorf("%d keystrokes led to %d checks", keystrokes, checks)
	}
}

func TestShowChanges(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":1,"b":1.10,"c":1,"d":1}`)
	service.SetData(emulator.Harbor, "", `{"a":1,"b":3,"c":2,"d":9}`)
	show := func(version string) string {
		result := editor.Run("showChanges", args{"uri": document.URI, "version": version, "text": `{"b":2,"c":2,"d":1,"e":null}`})
		report := editor.ReadDocument(result.URI)
		wantEqual(t, "read-only", report.ReadOnly, true)
		return gjson.Get(report.Text, "changes.#.{path,status,base,mine,theirs}|@ugly").Raw
	}
	wantEqual(t, "the changes", show(document.Version), `[{"path":"b","status":"conflict","base":1.10,"mine":2,"theirs":3},`+
		`{"path":"c","status":"already there","base":1,"mine":2,"theirs":2},{"path":"e","status":"ready","mine":null},`+
		`{"path":"a","status":"ready","base":1,"theirs":1}]`)
	wantText(t, show("lost"), `{"path":"d","status":"ready","base":9,"mine":1,"theirs":9}`)
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestDocumentCommands(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	for command, name := range map[string]string{"showProjectDataInEditor": "data", "editProjectDataInEditor": "data", "openProjectSettingsInEditor": "settings"} {
		wantEqual(t, command, editor.Run(command, nil).URI, harborURI(name))
	}
	document := editor.ReadDocument(harborURI("settings"))
	buffer := args{"uri": document.URI, "version": document.Version, "text": retyped(t, document.Text, "dark", "light"), "projectId": 4108}
	wantFailure(t, editor.RunErr("saveProjectSettingsFromEditor", buffer), "invalid", "4107", "4108")
	wantFailure(t, editor.RunErr("saveProjectDataFromEditor", nil), "invalid", "uri is missing")
	delete(buffer, "projectId")
	result := editor.Run("saveProjectSettingsFromEditor", buffer)
	wantEqual(t, "the theme", service.Data(emulator.Harbor, "config.theme"), `"light"`)
	wantEqual(t, "the version", result.Version, editor.ReadDocument(document.URI).Version)
}
