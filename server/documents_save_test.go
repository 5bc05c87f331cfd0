package server_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

var yes = args{"confirm": true}

func isCommit(step emulator.Step) bool {
	return step.Action == "projects.patch_data" && !gjson.Get(step.Params, "dry_run").Bool() || strings.Contains(step.Action, ".update")
}

func commitRequest(r emulator.Request) bool { return len(r.Steps) > 0 && isCommit(r.Steps[0]) }

// commits lists each path that was committed, and fails for one without a digest.
func commits(t testing.TB, service *emulator.Server) (sent []string) {
	for _, request := range service.Requests() {
		for _, step := range request.Steps {
			if params := gjson.Parse(step.Params); isCommit(step) {
				sent = append(sent, cmp.Or(params.Get("write_mode").Str, params.Get("ops.#.path").Raw)+" "+params.Get("path").Str)
				wantEqual(t, "a digest was sent", params.Get("expected_sha256").Str != "", true)
			}
		}
	}
	return sent
}

// interject runs act once, just before the first step that matches.
func interject(service *emulator.Server, matches func(emulator.Step) bool, act func()) {
	var once sync.Once
	service.BeforeStep(func(step emulator.Step) {
		if matches(step) {
			once.Do(act)
		}
	})
}

func commitOf(path string) func(emulator.Step) bool {
	return func(step emulator.Step) bool { return isCommit(step) && gjson.Get(step.Params, "path").Str == path }
}

func overwrite(editor *editortest.Editor, document editortest.Document, text string) {
	editor.Call("agentstack/document/write", args{"uri": document.URI, "version": document.Version, "text": text, "overwrite": true})
}

func TestASaveSendsTheSmallestPathsInTwoRequests(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"old":1,"a":{"n":1,"same":1.10,"list":[1,2],"hosts":{"x.y":1,"z":1}}}`)
	const text = `{"a":{"n":9007199254740993,"same":1.10,"list":[1,3],"hosts":{"x.y":2,"z":1},"new":null}}`
	_, result := editor.WriteDocument(document, text)
	wantData(t, service, text)
	wantText(t, result.Message, `Saved 5 changes to Harbor (4107): added a.new, changed 3 (a.n, a.list and a.hosts."x.y"), deleted old.`)
	wantEqual(t, "commits", commits(t, service), []string{"merge a", "delete old"})
	wantEqual(t, "requests", service.RequestCount(), 2)
}

func TestASaveOfAHundredPathsUnderOneKeyIsOneWriteInTwoRequests(t *testing.T) {
	var members []string
	for i := range 100 {
		members = append(members, fmt.Sprintf(`"k%d":"old"`, i))
	}
	for last, commit := range map[string]string{`,"last":1`: "merge d", "": "replace d"} {
		editor, service, document := openData(t, emulator.Options{}, `{"d":{`+strings.Join(members, ",")+`,"last":1}}`)
		text := `{"d":{` + strings.ReplaceAll(strings.Join(members, ","), "old", "new") + last + `}}`
		editor.WriteDocument(document, text)
		wantData(t, service, text)
		wantEqual(t, "commits", commits(t, service), []string{commit})
		wantEqual(t, "requests", service.RequestCount(), 2)
	}
}

func TestAColleaguesWorkIsSparedInEveryForm(t *testing.T) {
	for _, form := range emulatortest.Forms() {
		t.Run(form.Name, func(t *testing.T) {
			editor, service, document := openData(t, form.Options, `{"d":{"a":1,"b":1,"c":1,"gone":null}}`)
			service.SetData(emulator.Harbor, "d.b", "2")
			document, _ = editor.WriteDocument(document, `{"d":{"a":2,"b":1,"c":1,"new":null}}`)
			document, _ = editor.WriteDocument(document, `{"d":{"a":3,"b":1,"c":1,"new":null}}`)
			wantData(t, service, `{"d":{"a":3,"b":2,"c":1,"new":null}}`)

			service.SetData(emulator.Harbor, "d.c", "7")
			const clash = `{"d":{"a":4,"b":5,"c":1,"new":null}}`
			failure := editor.WriteDocumentErr(document, clash)
			wantFailure(t, failure, "conflict", "d.b", "Nothing was saved")
			wantEqual(t, "paths", failure.Data.Paths, []string{"d.b"})
			wantData(t, service, `{"d":{"a":3,"b":2,"c":7,"new":null}}`)

			overwrite(editor, document, clash)
			wantData(t, service, `{"d":{"a":4,"b":5,"c":7,"new":null}}`)
			editor.Run("undoSave", yes)
			wantData(t, service, `{"d":{"a":3,"b":2,"c":7,"new":null}}`)
		})
	}
}

func TestWhatCountsAsAConflict(t *testing.T) {
	for _, form := range []emulator.Options{{}, {MissingIsError: true}, {Classic: true, UpdateReplacesData: true}} {
		for _, c := range []struct{ base, mine, theirs, conflict string }{
			{`{"a":1}`, `{"a":2}`, `{"a":2}`, ""},
			{`{"a":1}`, `{}`, `{}`, ""},
			{`{"a":1}`, `{}`, `{"a":null}`, "a"},
			{`{"a":1}`, `{"a":null}`, `{}`, "a"},
			{`{"a":null}`, `{"a":1}`, `{}`, "a"},
			{`{}`, `{"a":1}`, `{"a":null}`, "a"},
			{`{"a":{}}`, `{"a":{"b":1}}`, `{}`, "a.b"},
			{`{"a":{}}`, `{"a":{"b":1}}`, `{"a":[1]}`, "a.b"},
			{`{"a":{"b":1}}`, `{}`, `{"a":{"b":1,"c":1}}`, "a"},
			{`{"a":[1]}`, `{"a":[1,2]}`, `{"a":[0,1]}`, "a"},
			{`{"a":9007199254740992}`, `{"a":1}`, `{"a":9007199254740993}`, "a"},
		} {
			editor, service, document := openData(t, form, c.base)
			service.SetData(emulator.Harbor, "", c.theirs)
			if c.mine == "{}" && strings.Contains(c.base, `"b"`) {
				editor.Answer(editortest.Confirm()) // it deletes a top-level object
			}
			if c.conflict == "" {
				_, result := editor.WriteDocument(document, c.mine)
				wantText(t, result.Message, "already has")
			} else {
				wantEqual(t, fmt.Sprint(c), editor.WriteDocumentErr(document, c.mine).Data.Paths, []string{c.conflict})
			}
			wantEqual(t, "writes", service.WriteCount(), 0)
		}
	}
}

func TestAKeyWithADotGoesThroughItsParent(t *testing.T) {
	editor, service, whole := openData(t, emulator.Options{}, `{"hosts":{"a.com":{"port":1},"b.com":1}}`)
	host := editor.ReadDocument(harborURI("data/hosts.a~2Ecom"))
	service.SetData(emulator.Harbor, "hosts", `{"a.com":{"port":1},"b.com":2}`)
	editor.WriteDocument(host, `{"port":2}`)
	wantData(t, service, `{"hosts":{"a.com":{"port":2},"b.com":2}}`)

	const mine = `{"hosts":{"a.com":{"port":3},"b.com":1}}`
	wantFailure(t, editor.WriteDocumentErr(whole, mine), "conflict", `! hosts."a.com".port: base 1, mine 3, theirs 2`)
	overwrite(editor, whole, mine)
	wantData(t, service, `{"hosts":{"a.com":{"port":3},"b.com":2}}`)
}

func TestAChangeBetweenTheDryRunAndTheReadWritesNothing(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":1,"b":1}`)
	interject(service, func(step emulator.Step) bool {
		return step.Action == "projects.get_data" && gjson.Get(step.Params, "path").Str == "b"
	}, func() { service.SetData(emulator.Harbor, "b", "9") })
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":2,"b":2}`), "conflict")
	wantData(t, service, `{"a":1,"b":9}`)
}

func TestAFailureAcrossKeysTakesBackWhatLanded(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"gone":1,"a":1,"b":1}`)
	interject(service, commitOf("b"), func() { service.SetData(emulator.Harbor, "b", "9") })
	failure := editor.WriteDocumentErr(document, `{"a":2,"b":2}`)
	wantFailure(t, failure, "conflict", "Nothing was saved.", "a was taken back")
	wantEqual(t, "applied and in conflict", [][]string{failure.Data.Applied, failure.Data.Paths}, [][]string{nil, {"b"}})
	wantData(t, service, `{"gone":1,"a":1,"b":9}`)
	wantFailure(t, editor.RunErr("undoSave", yes), "notFound")
}

func TestWhatCannotBeTakenBackIsNamedAndCanBeFinished(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"gone":1,"a":1,"b":1}`)
	interject(service, commitOf("b"), func() { service.SetData(emulator.Harbor, "", `{"gone":1,"a":3,"b":9}`) })
	failure := editor.WriteDocumentErr(document, `{"a":2,"b":2}`)
	wantFailure(t, failure, "conflict", "Saved: a.", "Not saved: b and gone.")
	wantEqual(t, "applied and in conflict", [][]string{failure.Data.Applied, failure.Data.Paths}, [][]string{{"a"}, {"b"}})

	document.Version = failure.Data.Version
	editor.WriteDocument(document, `{"a":2,"b":1}`)
	wantData(t, service, `{"a":3,"b":9}`)
}

func TestAMoveUnderOneKeyIsAllOrNothing(t *testing.T) {
	const before, moved = `{"shop":{"queue":["x"],"done":[],"visits":1}}`, `{"shop":{"queue":[],"done":["x"],"visits":1}}`
	for _, form := range []emulator.Options{{}, {Ops: emulator.OpsRefused}, {Ops: emulator.OpsIgnored}} {
		editor, service, document := openData(t, form, before)
		interject(service, isCommit, func() { service.SetData(emulator.Harbor, "shop.done", `["y"]`) })
		wantFailure(t, editor.WriteDocumentErr(document, moved), "conflict", "shop.done", "Nothing was saved")
		wantData(t, service, retyped(t, before, `"done":[]`, `"done":["y"]`))

		service.SetData(emulator.Harbor, "", before)
		interject(service, isCommit, func() { service.SetData(emulator.Harbor, "shop.visits", "2") })
		editor.WriteDocument(document, moved)
		wantData(t, service, retyped(t, moved, ":1", ":2"))
	}
}

func TestASaveNamesWhatSomeoneElseHadAlreadySet(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":100,"b":0,"c":0}`)
	service.SetData(emulator.Harbor, "", `{"a":90,"b":10,"c":0}`)
	_, result := editor.WriteDocument(document, `{"a":90,"b":0,"c":10}`)
	wantText(t, result.Message, "changed c.", "Someone else had already set a")
}

func TestMassDeletionAsksFirst(t *testing.T) {
	const data = `{"shop":{"a":1,"b":2,"c":[1,2,3,4,5,6,7]},"n":1}`
	for text, question := range map[string]string{
		`{}`: "delete 10 of", `{"n":1}`: "delete 9 of", `{"shop":{"a":1,"b":2,"c":[]},"n":1}`: "delete 6 of the document's 10 values, in shop.c",
		`{"shop":{"a":1,"b":2,"c":[1,2]},"n":1}`: "", `{"shop":{"c":[1,2,3,4,5,6,7]}}`: "",
	} {
		editor, service, document := openData(t, emulator.Options{}, data)
		if question == "" {
			editor.WriteDocument(document, text)
			wantData(t, service, text)
			continue
		}
		editor.Answer(editortest.Dismiss())
		wantFailure(t, editor.WriteDocumentErr(document, text), "confirmationRequired")
		wantText(t, editor.Questions()[0], question, "shop")
		wantData(t, service, data)
	}
	editor, _, document := openData(t, emulator.Options{}, `{"shop":[],"n":1}`, editortest.NoDialogs())
	wantFailure(t, editor.WriteDocumentErr(document, `{"shop":null,"n":1}`), "confirmationRequired", "delete all of shop")
}

func TestASaveThatTimedOutStaysInDoubtUntilAReadSettlesIt(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":"good"}`)
	service.QueueFault(emulator.Fault{Kind: emulator.FaultDrop}, 1, commitRequest)
	document.Version = editor.WriteDocumentErr(document, `{"a":"bad"}`).Data.Version
	document, result := editor.WriteDocument(document, `{"a":"good"}`)
	wantText(t, result.Message, "may still be on its way")

	service.SetData(emulator.Harbor, "a", `"bad"`)
	editor.WriteDocument(document, `{"a":"good"}`)
	wantData(t, service, `{"a":"good"}`)
}

func TestALostAnswerIsNeverSentTwice(t *testing.T) {
	for _, form := range []emulator.Options{{}, {Classic: true}} {
		for applied, want := range map[bool][]string{true: {"a"}, false: nil} {
			editor, service, document := openData(t, form, `{"a":1}`)
			service.QueueFault(emulator.Fault{Kind: emulator.FaultDrop, Applied: applied}, 1, commitRequest)
			if applied {
				_, result := editor.WriteDocument(document, `{"a":2}`)
				wantText(t, result.Message, "Saved 1 change", "answer was lost")
			} else {
				wantFailure(t, editor.WriteDocumentErr(document, `{"a":2}`), "outcomeUnknown", "Perhaps saved: a.")
			}
			wantEqual(t, "writes", service.WriteCount(), len(want))

			editor.WriteDocument(document, `{"a":2}`)
			wantEqual(t, "writes", service.WriteCount(), 1)
			editor.Run("undoSave", yes)
			wantData(t, service, `{"a":1}`)
		}
	}
}

func TestNoFailureLeadsToAWholeDocumentWrite(t *testing.T) {
	for _, action := range []string{"projects.get_data", "projects.patch_data"} {
		editor, service, document := openData(t, emulator.Options{}, `{"a":1}`)
		service.QueueFault(emulator.Fault{Kind: emulator.FaultStepError, Action: action, Code: "not_found", Status: 404, Message: "Project not found"}, 9, emulator.Calls(action))
		wantFailure(t, editor.WriteDocumentErr(document, `{}`), "notFound", "Project not found")
		wantEqual(t, "writes", service.WriteCount(), 0)
	}
}

func TestMaskedAndHiddenValuesAreNeverWrittenUnasked(t *testing.T) {
	const data = `{"smtp":{"port":25,"password":"real","pin":7},"hooks":[{"url":"a","secret":"real"}]}`
	form := emulator.Options{MaskedPaths: []string{"smtp.password", "hooks.*.secret"}, HiddenPaths: []string{"smtp.pin"}}
	for _, edit := range [][2]string{
		{`"url": "a"`, `"url": "b"`},
		{`"port": 25`, `"port": 25, "pin": 1`},
		{`"port": 25`, `"port": 25, "x.y": 1`},
		{`"password"`, `"renamed"`},
	} {
		editor, service, document := openData(t, form, data)
		editor.Answer(editortest.Dismiss())
		wantFailure(t, editor.WriteDocumentErr(document, retyped(t, document.Text, edit[0], edit[1])), "confirmationRequired")
		wantText(t, editor.Questions()[0], "masking", "Harbor (4107)")
		wantData(t, service, data)
	}

	editor, service, document := openData(t, form, data)
	document, _ = editor.WriteDocument(document, retyped(t, document.Text, "25", "587"))
	wantData(t, service, retyped(t, data, "25", "587"))
	document, _ = editor.WriteDocument(document, retyped(t, document.Text, `"password": "***"`, `"password": "first"`))
	editor.WriteDocument(document, retyped(t, document.Text, "first", "second"))
	editor.Run("undoSave", yes)
	editor.Answer(editortest.Dismiss())
	wantFailure(t, editor.WriteDocumentErr(document, retyped(t, document.Text, "first", emulator.Mask)), "confirmationRequired")
	wantFailure(t, editor.RunErr("undoSave", yes), "invalid", "smtp.password cannot be restored")
	wantEqual(t, "the password", service.Data(emulator.Harbor, "smtp.password"), `"first"`)
}

func TestAClassicSaveAsksBeforeItSendsAMask(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{Classic: true, MaskedPaths: []string{"password"}}, `{"a":1,"password":"real"}`, editortest.NoDialogs())
	wantFailure(t, editor.WriteDocumentErr(document, retyped(t, document.Text, "1", "2")), "confirmationRequired", "masked")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestASaveSaysSandboxOnlyWhereItSawOne(t *testing.T) {
	for _, silent := range []bool{false, true} {
		editor, service, document := openData(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}, SilentDiversion: silent}, `{"a":[1]}`)
		for _, text := range []string{`{"a":[2]}`, `{"a":[3]}`, `{"a":[1]}`} {
			var result editortest.Result
			document, result = editor.WriteDocument(document, text)
			wantText(t, result.Message, "sandbox")
			wantEqual(t, "the sandbox", service.SandboxData(emulator.Harbor, ""), text)
		}
	}
	editor, service, document := openData(t, emulator.Options{AutoGeneration: true}, `{"a":1}`)
	_, result := editor.WriteDocument(document, `{"a":2}`)
	wantEqual(t, "the owner's message", result.Message, "Saved 1 change to Harbor (4107): changed a.")
	wantData(t, service, `{"a":2}`)
}

func TestSettingsThatDoNotExistYet(t *testing.T) {
	for _, form := range []emulator.Options{{}, {MissingIsError: true}, {Classic: true}} {
		editor, service, _ := openData(t, form, `{"other":1}`)
		document := editor.ReadDocument(harborURI("settings"))
		wantEqual(t, "the text", document.Text, "{}\n")
		editor.WriteDocument(document, `{"banner":"Hello"}`)
		wantData(t, service, `{"other":1,"config":{"banner":"Hello"}}`)
	}
}

func TestAClassicSaveReportsWhatDidNotTake(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{Classic: true}, `{"a":1,"b":1}`)
	failure := editor.WriteDocumentErr(document, `{"a":2}`)
	wantFailure(t, failure, "service", "b did not take")
	wantEqual(t, "applied", failure.Data.Applied, []string{"a"})
	wantData(t, service, `{"a":2,"b":1}`)
}

func TestRulesAndAssets(t *testing.T) {
	for _, form := range []emulator.Options{{}, {RESTNames: true}, {Classic: true, ToolsOnly: true}} {
		editor, service := start(t, form)
		stored := func(field string) string {
			return gjson.Get(service.Row(emulator.Harbor, emulator.Assets, "asset_storm_sail"), field).Raw
		}
		mine := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
		editor.WriteDocument(mine, retyped(t, mine.Text, "epic", "mythic"))
		mine, _ = editor.WriteDocument(mine, retyped(t, mine.Text, "1.10", "2.50"))
		wantEqual(t, "components", stored("components"), `{"rarity":"mythic","stats":{"speed":2.50}}`)
		wantEqual(t, "paths", editor.WriteDocumentErr(mine, retyped(t, mine.Text, "epic", "rare")).Data.Paths, []string{"components.rarity"})
		wantFailure(t, editor.WriteDocumentErr(mine, retyped(t, mine.Text, `"item"`, `"hat"`)), "service", "type did not take")
		wantFailure(t, editor.WriteDocumentErr(mine, retyped(t, mine.Text, "asset_storm_sail", "asset_pearl")), "invalid", `"id" cannot be changed`)
		wantFailure(t, editor.WriteDocumentErr(mine, retyped(t, mine.Text, `"name": "Storm Sail",`, "")), "invalid", `"name" cannot be removed`)
		editor.Run("undoSave", yes)
		wantEqual(t, "components", stored("components"), `{"rarity":"mythic","stats":{"speed":1.10}}`)

		rule := editor.ReadDocument(harborURI("rules/rule_restock"))
		editor.WriteDocument(rule, retyped(t, rule.Text, `"priority": 20`, `"priority": 21`))
		wantText(t, service.Row(emulator.Harbor, emulator.Rules, "rule_restock"), `"priority":21`)
		for _, request := range service.Requests() {
			for _, step := range request.Steps {
				if step.Action != "projects.patch_data" && strings.Contains(step.Params, "dry_run") || step.Action == "logic.update" && strings.Contains(step.Params, "name") {
					t.Errorf("%s was sent %s", step.Action, step.Params)
				}
			}
		}
	}
}

func TestGuardsHoldForSaves(t *testing.T) {
	editor, service, document := openData(t, emulator.Options{}, `{"a":1}`, settings{"readOnly": true})
	wantEqual(t, "read-only", document.ReadOnly, true)
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":2}`), "readOnly")
	wantEqual(t, "requests", service.RequestCount(), 0)

	editor, service, document = openData(t, emulator.Options{}, `{"a":1}`, settings{"protectedProjects": []int{4107}})
	editor.Answer(editortest.Dismiss(), editortest.Confirm(), editortest.Dismiss())
	wantFailure(t, editor.WriteDocumentErr(document, `{"a":2}`), "confirmationRequired")
	wantText(t, editor.Questions()[0], "Save Data in Harbor (4107)? This project is protected.\n~ a: 1 → 2")
	editor.WriteDocument(document, `{"a":2}`)
	wantEqual(t, "backed out", editor.Run("undoSave", nil).BackedOut, true)
	wantData(t, service, `{"a":2}`)
}

func TestASaveLandsWhereItCameFromOrNowhere(t *testing.T) {
	home, homeURL := emulatortest.Start(t, emulator.Options{})
	twin, twinURL := emulatortest.Start(t, emulator.Options{})
	editor := editortest.Start(t, newMachine(t).daemon, signedIn(homeURL))
	document := editor.ReadDocument(harborURI("settings"))

	editor.Run("selectProject", args{"projectId": 4108})
	document, _ = editor.WriteDocument(document, "// mine\n"+retyped(t, document.Text, "{", `{"first":1,`))
	wantEqual(t, "Harbor's new key", home.Data(emulator.Harbor, "config.first"), "1")
	next := retyped(t, document.Text, "dark", "light")

	// The same data on another server, or in another project, is still not this document.
	twin.SetData(emulator.Harbor, "", home.Data(emulator.Harbor, ""))
	home.SetData(4108, "", home.Data(emulator.Harbor, ""))
	moved := document
	moved.URI = "agentstack:/project/4108/settings.json"
	wantFailure(t, editor.WriteDocumentErr(moved, next), "conflict")
	editor.Configure(signedIn(twinURL))
	wantFailure(t, editor.WriteDocumentErr(document, next), "conflict")
	wantEqual(t, "writes", home.WriteCount()+twin.WriteCount(), 1)

	restart := func() *editortest.Editor { return editortest.Start(t, newMachine(t).daemon, signedIn(homeURL)) }
	document, _ = restart().WriteDocument(document, next)
	wantEqual(t, "the theme", home.Data(emulator.Harbor, "config.theme"), `"light"`)

	home.SetData(emulator.Harbor, "config.max_players", "65")
	editor = restart()
	lost := args{"uri": document.URI, "version": document.Version, "text": retyped(t, next, "light", "grey"), "overwrite": true}
	wantFailure(t, editor.CallErr("agentstack/document/write", lost), "conflict", "lost the version")
	wantEqual(t, "writes", home.WriteCount(), 2)

	// An editor that kept the base can supply it, but no other text in its place.
	lost["base"] = retyped(t, next, "64", "65 , \"more\": 1")
	wantFailure(t, editor.CallErr("agentstack/document/write", lost), "conflict")
	lost["base"], lost["overwrite"] = next, false
	home.SetData(emulator.Harbor, "config.theme", `"theirs"`)
	wantEqual(t, "paths", editor.CallErr("agentstack/document/write", lost).Data.Paths, []string{"config.theme"})
	wantText(t, editor.Run("showChanges", args{"uri": document.URI, "version": document.Version, "text": lost["text"]}).Message, "also changed config.theme")
	lost["overwrite"] = true
	editor.Call("agentstack/document/write", lost)
	wantText(t, home.Data(emulator.Harbor, "config"), `"theme":"grey"`, `"max_players":65`)
}

func TestAChangeWhoseAnswerWasLostCanBeTakenBackOrChangedAgain(t *testing.T) {
	for _, form := range []emulator.Options{{}, {Classic: true}} {
		for _, next := range []string{`{"a":1}`, `{"a":2}`, `{"a":3}`} {
			for _, applied := range []bool{true, false} {
				editor, service, document := openData(t, form, `{"a":1}`)
				loseAnswerAndReads(service, applied)
				failure := editor.WriteDocumentErr(document, `{"a":2}`)
				wantFailure(t, failure, "outcomeUnknown", "Perhaps saved: a")
				service.ClearFaults()

				// Whoever else holds the old version has not seen that write, and must not undo it.
				_, result := editor.WriteDocument(document, `{"a":1}`)
				wantEqual(t, "the message", result.Message, "No changes to save.")
				document.Version = failure.Data.Version
				editor.WriteDocument(document, next)
				wantData(t, service, next)
			}
		}
	}
}

// loseAnswerAndReads drops the answer to the next commit, and refuses every request after it.
func loseAnswerAndReads(service *emulator.Server, applied bool) {
	var lost atomic.Bool
	service.SetFaults(func(r emulator.Request) *emulator.Fault {
		if lost.Load() {
			return &emulator.Fault{Kind: emulator.FaultQuota}
		} else if lost.Store(commitRequest(r)); lost.Load() {
			return &emulator.Fault{Kind: emulator.FaultDrop, Applied: applied}
		}
		return nil
	})
}

func TestOverwriteNeverDestroysWhatTookAParentsPlace(t *testing.T) {
	for _, form := range []emulator.Options{{}, {MissingIsError: true}, {Classic: true}} {
		for _, theirs := range []string{`{"a":[1]}`, `{"a":"text"}`, `{"a":{"b":false}}`} {
			editor, service, document := openData(t, form, `{"a":{"b":{}}}`)
			service.SetData(emulator.Harbor, "", theirs)
			failure := editor.CallErr("agentstack/document/write", args{"uri": document.URI, "version": document.Version, "text": `{"a":{"b":{"c":1}}}`, "overwrite": true})
			wantFailure(t, failure, "conflict", "another kind of value")
			wantData(t, service, theirs)
		}
	}
}
