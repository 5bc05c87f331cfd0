package server_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/session"
)

// A plainEditor has no plugin and no dialogs, and the explorer's tree open.
type plainEditor struct {
	*editortest.Editor
	t       *testing.T
	machine machine
	service *emulator.Server
	url     string
	tree    string
}

func (m machine) state() string { return filepath.Join(m["AGENTSTACK_SIDECAR_HOME"], "state") }

func explore(t *testing.T, options ...editortest.Option) *plainEditor {
	t.Helper()
	service, url := emulatortest.Start(t, emulator.Options{})
	return (&plainEditor{t: t, machine: newMachine(t), service: service, url: url}).another(nil, options...)
}

// another opens a new editor on the same machine, as the explorer subcommand would with flags.
func (e *plainEditor) another(flags session.Layer, options ...editortest.Option) *plainEditor {
	e.t.Helper()
	path, err := explorer.Prepare(e.machine.state(), flags)
	if err != nil {
		e.t.Fatal(err)
	}
	next := *e
	next.Editor = editortest.Start(e.t, e.machine.daemon, append([]editortest.Option{signedIn(e.url), editortest.NoDialogs()}, options...)...)
	next.tree = editortest.FileURI(path)
	next.OpenFile(next.tree)
	next.see(next.tree, "Scheduler · ")
	return &next
}

func (e *plainEditor) see(uri, text string) {
	e.t.Helper()
	e.Await(text, func() bool { return strings.Contains(e.Buffer(uri), text) })
}

// onRow makes a request at a row's first column. Should the tree be redrawn under it, it is made again.
func (e *plainEditor) onRow(label string, request func() bool) {
	e.t.Helper()
	e.see(e.tree, label)
	e.Await("an answer about "+label, func() bool {
		before := e.Buffer(e.tree)
		return request() && e.Buffer(e.tree) == before
	})
}

func (e *plainEditor) rowAction(label, title string) (command *editortest.Command) {
	e.t.Helper()
	e.onRow(label, func() bool {
		at := e.Find(e.tree, label)
		actions := e.Call("textDocument/codeAction", args{"textDocument": args{"uri": e.tree}, "range": at}).Array()
		i := slices.IndexFunc(actions, func(action gjson.Result) bool { return strings.HasPrefix(action.Get("title").Str, title) })
		if i >= 0 {
			command = &editortest.Command{Command: actions[i].Get("command.command").Str}
			for _, argument := range actions[i].Get("command.arguments").Array() {
				command.Arguments = append(command.Arguments, []byte(argument.Raw))
			}
		}
		return i >= 0
	})
	return command
}

func (e *plainEditor) goTo(label string) (uri string) {
	e.t.Helper()
	e.onRow(label, func() bool { uri = e.Definition(e.tree, label); return uri != "" })
	if e.Buffer(uri) == "" {
		e.OpenFile(uri)
	}
	return uri
}

func (e *plainEditor) push(uri string) *editortest.Command { return e.CodeAction(uri, "{", "Push") }

func (e *plainEditor) setting(key string) string {
	return e.service.Data(emulator.Harbor, "config."+key)
}

// leftBehind returns the names of the files that users can see in all folders.
func (e *plainEditor) leftBehind() (names []string) {
	paths, _ := filepath.Glob(filepath.Join(e.machine.state(), "explorer", "*", "[^.]*"))
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

const settingsCopy = "4107-settings.agentstack-doc.json"

func TestExplorerBrowses(t *testing.T) {
	e := explore(t)
	e.service.SetRow(emulator.Harbor, emulator.Tasks, "{\"id\":\"odd\",\"name\":\"😀 a\\nb ``` [x](command:y)\"}")
	e.Click(e.rowAction("Scheduler", "Refresh"))
	e.Click(e.rowAction("Scheduler", "Expand"))
	e.onRow("😀 a b", func() bool { return strings.HasPrefix(e.Hover(e.tree, "😀"), "``````text\nid: odd") })
	e.see(e.tree, "\n  ▾ Scheduler · 5\n      Nightly report · ")
	wantText(t, e.Buffer(e.goTo("Nightly report")), emulator.TaskID)

	e.Click(e.rowAction("Scheduler", "Collapse"))
	e.see(e.tree, "▸ Scheduler · 5\n  ▸ Assets")
	e.ChangeBuffer(e.tree, "typed by mistake")
	e.Click(e.rowAction("Projects", "Expand"))
	e.Click(e.rowAction("Lantern", "Select Project"))
	e.see(e.tree, "# AgentStack · Lantern (4108)")
	wantEqual(t, "writes", e.service.WriteCount(), 0)

	e.Quit()
	folders, _ := os.ReadDir(filepath.Join(e.machine.state(), "explorer"))
	wantEqual(t, "folders left", len(folders), 0)
}

func TestExplorerNoticesASignInElsewhere(t *testing.T) {
	_, url := emulatortest.Start(t, emulator.Options{})
	m, signedOut := newMachine(t), settings{"baseUrl": url, "secretStore": "file"}
	path, err := explorer.Prepare(m.state(), nil)
	if err != nil {
		t.Fatal(err)
	}
	e := &plainEditor{Editor: editortest.Start(t, m.daemon, signedOut, editortest.NoDialogs()), t: t, tree: editortest.FileURI(path)}
	e.OpenFile(e.tree)
	wantFailure(t, e.ClickErr(e.rowAction("Set API key", "Set API key")), "invalid", "login --with-key")

	editortest.Start(t, m.daemon, signedOut).Call("agentstack/secrets/set", args{"value": emulator.Key})
	e.Click(e.rowAction("# AgentStack", "Refresh"))
	e.see(e.tree, "Lantern")
	e.Click(e.rowAction("# AgentStack", "Try the Demo"))
	e.see(e.tree, "# AgentStack · Harbor (4107) · demo")
	e.Click(e.rowAction("# AgentStack", "Leave the Demo"))
	e.see(e.tree, "# AgentStack · No project\n")
}

func TestExplorerKeepsWorkThatWasNotPushed(t *testing.T) {
	for name, test := range map[string]struct {
		leave func(e *plainEditor, doc string)
		left  []string
	}{
		"saved":            {func(e *plainEditor, doc string) { e.SaveBuffer(doc); e.Quit() }, []string{settingsCopy}},
		"saved and closed": {func(e *plainEditor, doc string) { e.SaveBuffer(doc); e.CloseBuffer(doc); e.Quit() }, []string{settingsCopy}},
		"crashed unsaved":  {func(e *plainEditor, _ string) { _ = e.Crash() }, []string{settingsCopy}},
		"saved, then spoiled": {
			func(e *plainEditor, doc string) { e.SaveBuffer(doc); e.Replace(doc, "{", "oops"); e.Quit() },
			[]string{"4107-settings-unsaved.agentstack-doc.json", settingsCopy},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := explore(t)
			e.goTo("Wallet")
			doc := e.goTo("Settings")
			e.Replace(doc, "dark", "light")
			test.leave(e, doc)
			wantEqual(t, "files left", e.leftBehind(), test.left)
			wantEqual(t, "writes", e.service.WriteCount(), 0)

			e.service.SetData(emulator.Harbor, "config.banner", `"theirs"`)
			e = e.another(nil)
			e.see(e.tree, "! Changes not pushed\n    Settings · Harbor (4107) · 127.0.0.1:")
			if len(test.left) > 1 {
				e.Click(e.rowAction("Settings · Harbor", "Discard"))
				e.see(e.tree, "pushed\n    Settings · Harbor (4107) · "+strings.TrimSuffix(strings.TrimPrefix(e.url, "http://"), "/mcp")+"\n  demo")
			}
			e.Click(e.push(e.goTo("Settings · Harbor")))
			wantEqual(t, "the settings", e.setting("theme")+e.setting("banner"), `"light""theirs"`)
			e.Quit()
			wantEqual(t, "files left after the push", e.leftBehind(), nil)
		})
	}
}

func TestExplorerNeverPushesToAnotherService(t *testing.T) {
	e := explore(t)
	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "light")
	push := e.push(doc)
	other, url := emulatortest.Start(t, emulator.Options{})
	e.Configure(signedIn(url))
	wantFailure(t, e.ClickErr(push), "conflict", "This is a copy from http://127.0.0.1")
	e.AwaitDiagnostic(doc, "only while that server is in use")
	wantEqual(t, "writes", other.WriteCount()+e.service.WriteCount(), 0)
}

func TestExplorerReadsVersion1AndLeavesNewerFilesAlone(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	e := &plainEditor{t: t, machine: newMachine(t), service: service, url: url}
	cached := filepath.Join(e.machine["AGENTSTACK_SIDECAR_HOME"], "cache", "explorer", "1")
	if err := os.CopyFS(cached, os.DirFS("explorer/testdata/v1")); err != nil {
		t.Fatal(err)
	}
	e = e.another(session.Layer{"demo": "true"})
	wantText(t, e.Click(e.push(e.goTo("Settings · Harbor"))).Message, "config.theme")
	e.Quit()
	wantEqual(t, "files left", e.leftBehind(), []string{"newer.agentstack-doc.json"})
	if _, err := os.Stat(cached); err == nil {
		t.Error("work was left in the cache")
	}
}

func TestExplorerKeepsItsModeWhenTheServerRestarts(t *testing.T) {
	e := explore(t).another(session.Layer{"readOnly": "true"})
	doc := e.goTo("Settings")
	restart := func(file string) editortest.Status {
		e.Quit()
		e.Editor = editortest.Start(t, e.machine.daemon, signedIn(e.url), editortest.NoDialogs())
		e.OpenBuffer(file, "")
		return e.Status()
	}
	wantEqual(t, "read-only with only a copy open", restart(doc).ReadOnly, true)
	wantEqual(t, "read-only", restart(e.tree).ReadOnly, true)
	e.Click(e.rowAction("# AgentStack", "Try the Demo"))
	e.see(e.tree, "· demo")
	wantEqual(t, "demo", restart(e.tree).Demo, true)
	e.Click(e.rowAction("# AgentStack", "Leave the Demo"))
	e.see(e.tree, "(4107) · read-only")
	wantEqual(t, "demo after leaving it", restart(e.tree).Demo, false)
}

func TestExplorerTakesOverOnlyItsOwnFreeFolders(t *testing.T) {
	e := explore(t)
	second := e.another(session.Layer{"projectId": "4108", "readOnly": "true"})
	second.see(second.tree, "# AgentStack · Lantern (4108) · read-only")

	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "light")
	e.SaveBuffer(doc)
	second.OpenFile(doc)
	second.AwaitDiagnostic(doc, "Another editor is using this file")
	e.Quit()
	second.AwaitDiagnostic(doc, "Not pushed")
	wantFailure(t, second.ClickErr(second.push(doc)), "readOnly")

	planted, err := explorer.Prepare(t.TempDir(), session.Layer{"demo": "true"})
	if err != nil {
		t.Fatal(err)
	}
	second.OpenFile(editortest.FileURI(planted))
	second.AwaitDiagnostic(editortest.FileURI(planted), "not one of the explorer's files")
	wantEqual(t, "demo", second.Status().Demo, false)
	second.Quit()
	if _, err := os.Stat(planted); err != nil {
		t.Error(err)
	}
}

func TestExplorerAsksThroughCodeActions(t *testing.T) {
	e := explore(t, settings{"protectedProjects": []int{emulator.Harbor}})
	e.Click(e.rowAction("Scheduler", "Expand"))
	const question = `Run the task "Nightly report" in Harbor (4107)?`
	ask := func() *editortest.Command {
		wantText(t, e.Click(e.rowAction("Nightly", "Run Task Now")).Message, question)
		return e.rowAction("Nightly", "Yes: "+question)
	}
	yes := ask()
	wantEqual(t, "where it is asked", e.AwaitDiagnostic(e.tree, question).Range.Start, e.Find(e.tree, "Nightly").Start)
	wantEqual(t, "backed out", e.Click(e.rowAction("Nightly", "Cancel")).BackedOut, true)
	wantFailure(t, e.ClickErr(yes), "conflict", "no longer open")
	wantFailure(t, e.RunErr("executeSchedulerTask", args{"taskId": emulator.TaskID}), "confirmationRequired")

	// An answer does not carry over to a question that has come to say something else.
	yes = ask()
	e.service.SetProjectName(emulator.Harbor, "Port")
	e.Run("refreshEcosystem", nil)
	e.see(e.tree, "▾ Port")
	wantText(t, e.Click(yes).Message, "in Port (4107)?")
	wantEqual(t, "writes", e.service.WriteCount(), 0)
	yes = e.rowAction("Nightly", "Yes")
	wantText(t, e.Click(yes).Message, "Started")
	wantFailure(t, e.ClickErr(yes), "conflict")
	wantEqual(t, "writes", e.service.WriteCount(), 1)

	doc := e.goTo("Settings")
	e.Replace(doc, "dark", "light")
	e.Click(e.push(doc))
	e.AwaitDiagnostic(doc, "This project is protected")
	wantEqual(t, "the theme", e.setting("theme"), `"dark"`)
	e.Click(e.CodeAction(doc, "{", "Yes: Save Settings"))
	wantEqual(t, "the theme", e.setting("theme"), `"light"`)

	e.Click(e.rowAction("▾ Port", "Switch Project"))
	e.Click(e.rowAction("▾ Port", "Lantern"))
	e.see(e.tree, "▾ Lantern")
}

func TestTypedInputGoesThroughARunbook(t *testing.T) {
	e := explore(t)
	created := e.Click(e.rowAction("Scheduler", "Create Scheduler Task"))
	wantText(t, created.Message, "Open "+editortest.FilePath(created.URI))
	wantText(t, e.OpenFile(created.URI), `"project_id": 4107`, `"action": "scheduler.create_task"`)
	e.Replace(created.URI, `"name": ""`, `"name": "Typed"`)
	e.see(e.tree, "Runbook for scheduler.create_task · Harbor (4107)")
	e.Replace(created.URI, `"action": ""`, `"action": "storage.cleanup_temp"`)
	e.Click(e.CodeAction(created.URI, "steps", "Run all"))
	e.see(e.tree, "Scheduler · 5")

	for command, want := range map[string]string{
		"renameProject": "projects.update_project", "createAsset": `"type": "item"`, "applyBuff": `"entity_id": 9013`, "runAction": `"action": ""`,
	} {
		wantText(t, e.OpenFile(e.Run(command, args{"node": "project/4107/users/9013"}).URI), want)
	}
	wantText(t, e.OpenFile(e.Run("runAction", args{"action": "assets.get"}).URI), `"asset_id": ""`)
	wantText(t, e.Run("find", args{"section": "users"}).Message, "every user", "Open ")
	wantFailure(t, e.RunErr("find", args{"section": "projects"}), "invalid", "agentstack-sidecar do find")
	wantEqual(t, "writes", e.service.WriteCount(), 1)
	e.Quit()
	wantEqual(t, "files left", e.leftBehind(), nil)
}

func TestARunbookOffersTheExplorerWhereItCanBeShown(t *testing.T) {
	const book, title = "file:///notes/a.agentstack.json", "Open AgentStack explorer"
	for name, options := range map[string][]editortest.Option{"plugin": nil, "no showDocument": {editortest.NoDialogs()}} {
		e, _ := start(t, emulator.Options{}, options...)
		e.OpenBuffer(book, "{}")
		wantEqual(t, "offered with "+name, slices.Contains(e.CodeActions(book, "{"), title), false)
	}
	e, _ := start(t, emulator.Options{}, editortest.NoPlugin())
	e.OpenBuffer(book, "{}")
	e.Click(e.CodeAction(book, "{", title))
	tree := e.Shown()[0]
	e.OpenFile(tree)
	e.Await("the tree", func() bool { return strings.Contains(e.Buffer(tree), "▾ Harbor") })
	wantEqual(t, "the tree, asked for again", e.Click(e.CodeAction(book, "{", title)).URI, tree)
}

func TestExplorerRevealsARow(t *testing.T) {
	e := explore(t, editortest.Handle("window/showDocument", nil))
	e.Run("find", args{"section": "users", "query": "9250"})
	e.Await("the row to be selected", func() bool {
		return slices.ContainsFunc(e.Received("window/showDocument"), func(shown gjson.Result) bool {
			return shown.Get("uri").Str == e.tree && strings.Contains(strings.Split(e.Buffer(e.tree), "\n")[shown.Get("selection.start.line").Int()], "9250")
		})
	})
}
