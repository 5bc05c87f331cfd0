package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/editortest"
)

const createAsset = `{"action":"assets.create","params":{"project_id":4107,"name":"Rope","type":"item"}}`

// An agentSetup is how a person connects a coding agent.
type agentSetup struct {
	flags, env []string
	service    emulator.Options
	protocol   string
	// elicits is set if the client can ask its user.
	elicits bool
	// byHand leaves the rounds of a call to the test.
	byHand bool
}

type codingAgent struct {
	*testing.T
	session   *mcp.ClientSession
	service   *emulator.Server
	env       []string
	answer    string // accept, decline, cancel, or "" to fail
	questions []string
}

func mcpProgram(t *testing.T, url string, env []string, flags ...string) *exec.Cmd {
	program := exec.Command("agentstack-sidecar", append([]string{"mcp"}, flags...)...)
	program.Env = slices.Concat(editortest.Environment(t),
		[]string{"AGENTSTACK_BASE_URL=" + url, "AGENTSTACK_API_KEY=" + emulator.Key, "GORACE=atexit_sleep_ms=0"}, env)
	program.Stderr = t.Output()
	return program
}

func connectAgent(t *testing.T, setup agentSetup) *codingAgent {
	service, url := emulatortest.Start(t, setup.service)
	a := &codingAgent{T: t, service: service}
	options := &mcp.ClientOptions{MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: setup.byHand}}
	if setup.elicits {
		options.ElicitationHandler = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			if a.questions = append(a.questions, request.Params.Message); a.answer == "" {
				return nil, errors.New("no dialog can be shown")
			}
			return &mcp.ElicitResult{Action: a.answer}, nil
		}
	}
	var err error
	transport := &mcp.CommandTransport{Command: mcpProgram(t, url, setup.env, setup.flags...), TerminateDuration: time.Minute}
	a.env = transport.Command.Env
	a.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: setup.protocol})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.session.Close(); err != nil {
			t.Errorf("the program did not end cleanly: %v", err)
		}
	})
	return a
}

func (a *codingAgent) send(params *mcp.CallToolParams) *mcp.CallToolResult {
	a.Helper()
	result, err := a.session.CallTool(a.Context(), params)
	if err != nil {
		a.Fatalf("%s %s: %v", params.Name, params.Arguments, err)
	}
	return result
}

func (a *codingAgent) expect(fails bool, tool, input string, parts ...string) string {
	a.Helper()
	result := a.send(&mcp.CallToolParams{Name: "agentstack_" + tool, Arguments: jsontext.Value(input)})
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		a.Errorf("%s %s\ngave isError %t, want %t and %q in: %s", tool, input, result.IsError, fails, parts, text)
	}
	return text
}

func (a *codingAgent) call(tool, input string, parts ...string) string {
	a.Helper()
	return a.expect(false, tool, input, parts...)
}

func (a *codingAgent) refused(tool, input string, parts ...string) string {
	a.Helper()
	return a.expect(true, tool, input, parts...)
}

// edit reads a document, and returns the input that saves it with one replacement.
func (a *codingAgent) edit(uri, old, replacement string) string {
	header, text, _ := strings.Cut(a.call("read_document", fmt.Sprintf(`{"uri":%q}`, uri), old), "\n\n")
	_, version, _ := strings.Cut(header, "version: ")
	return fmt.Sprintf(`{"uri":%q,"text":%q,"version":%q}`, uri, strings.Replace(text, old, replacement, 1), version)
}

func (a *codingAgent) want(writes, questions int) {
	a.Helper()
	if a.service.WriteCount() != writes || len(a.questions) != questions {
		a.Fatalf("the writes are %v and the questions %q; want %d and %d", a.service.Writes(), a.questions, writes, questions)
	}
}

func TestMCPUsesTheSharedCredential(t *testing.T) {
	a := connectAgent(t, agentSetup{flags: []string{"--project", "4107"}, env: []string{"AGENTSTACK_API_KEY=", "AGENTSTACK_SECRET_STORE=file"}})
	a.refused("get_projects", "{}", "Unauthorized.", "agentstack-sidecar login")
	login := exec.Command("agentstack-sidecar", "login", "--with-key")
	login.Env, login.Stdin = a.env, strings.NewReader(emulator.ProjectKey)
	if output, err := login.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	a.call("get_projects", "{}", "Harbor")
	a.call("execute", `{"action":"projects.get_stats"}`, "users")
}

func TestMCPProjectFromTheEnvironmentIsOnlyADefault(t *testing.T) {
	a := connectAgent(t, agentSetup{env: []string{"AGENTSTACK_PROJECT_ID=4108"}})
	a.call("execute", `{"action":"projects.get_project"}`, "Lantern")
	a.call("execute", `{"action":"projects.get_project","params":{"project_id":4107}}`, "Harbor")
}

func TestMCPAllowHoldsForAnActionOutsideAnyProject(t *testing.T) {
	a := connectAgent(t, agentSetup{flags: []string{"--allow", "auth.*"}, env: []string{"AGENTSTACK_PROJECT_ID=4107"}, service: emulator.Options{CatalogActions: 100}})
	a.send(&mcp.CallToolParams{Name: "agentstack_execute", Arguments: jsontext.Value(`{"action":"auth.update_profile"}`)})
	if !slices.ContainsFunc(a.service.Requests(), emulator.Calls("auth.update_profile")) {
		t.Error("the write that was allowed was not sent")
	}
}

func TestMCPFindsProjectsThatWereCreatedSinceItStarted(t *testing.T) {
	a := connectAgent(t, agentSetup{env: []string{"AGENTSTACK_API_KEY=", "AGENTSTACK_SECRET_STORE=file"}})
	for _, name := range []string{"Pier", "Jetty"} {
		create := exec.Command("agentstack-sidecar", "do", "createProjectAndGetKey", "name="+name)
		create.Env, create.Dir = a.env, t.TempDir() // the selection stays in that folder
		if out, err := create.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		a.call("get_projects", "{}", name)
	}
	// With no account and nothing selected, one of the keys fetches the catalog.
	a.call("describe_action", `{"action":"assets.delete"}`, "asset_id")
	a.refused("execute", `{"action":"auth.get_profile"}`, "name one of those projects")
}

func TestMCPAsksOnEveryProtocolVersion(t *testing.T) {
	for _, protocol := range mcp.SupportedProtocolVersions() {
		t.Run(protocol, func(t *testing.T) {
			a := connectAgent(t, agentSetup{protocol: protocol, elicits: true})
			if got := a.session.InitializeResult().ProtocolVersion; got != protocol {
				t.Fatalf("agreed on protocol %s", got)
			}
			for _, a.answer = range []string{"decline", "cancel"} {
				a.refused("execute", createAsset, "did not approve")
			}
			a.answer = ""
			// In the newest protocol the client's own failure ends the call, with no word to the server.
			if result, err := a.session.CallTool(t.Context(), &mcp.CallToolParams{Name: "agentstack_execute", Arguments: jsontext.Value(createAsset)}); err == nil && !result.IsError {
				t.Error("a question that could not be shown counted as yes")
			} else if err != nil && protocol < "2026" {
				t.Errorf("the model was not told why: %v", err)
			}
			a.want(0, 3)

			a.answer = "accept"
			a.call("execute", `{"action":"projects.patch_data","params":{"project_id":4107,"path":"n","value":[9007199254740993,1.10],"write_mode":"replace"}}`)
			a.call("execute", `{"action":"projects.get_data","params":{"project_id":4107,"path":"n"}}`, "[9007199254740993,1.10]")
			a.want(1, 4)
			if !strings.Contains(a.questions[0], `run assets.create in Harbor (4107)? It writes. Params: {"project_id":4107,"name":"Rope"`) {
				t.Errorf("the question was %q", a.questions[0])
			}
		})
	}
}

func TestMCPApprovalCountsOnceAndForOneCall(t *testing.T) {
	a := connectAgent(t, agentSetup{elicits: true, byHand: true})
	round := func(input, state string) *mcp.CallToolResult {
		return a.send(&mcp.CallToolParams{
			Name: "agentstack_execute", Arguments: jsontext.Value(input), RequestState: state,
			InputResponses: mcp.InputResponseMap{"approval": &mcp.ElicitResult{Action: "accept"}},
		})
	}
	// The two differ only beyond what a question shows.
	long := strings.Replace(createAsset, `"item"`, `"item","components":{"note":"`+strings.Repeat("x", 2000)+`1"}`, 1)
	other := strings.Replace(long, "x1", "x2", 1)
	if !round(long, "").NeedsInput() || !round(long, "made-up").NeedsInput() || !round(other, round(long, "").RequestState).NeedsInput() {
		t.Error("an answer to no question, or to another, was taken")
	}
	a.want(0, 0)
	state := round(long, "").RequestState
	if round(long, state).NeedsInput() || !round(long, state).NeedsInput() {
		t.Error("an answer must count exactly once")
	}
	a.want(1, 0)
}

func TestMCPAllow(t *testing.T) {
	a := connectAgent(t, agentSetup{flags: []string{"--yes", "--allow", "assets.c*,rules.*", "scheduler.run_now", "--allow", "agentstack_save_document"}})
	a.call("execute", createAsset)
	a.call("execute", `{"action":"scheduler.execute_task","params":{"project_id":4107,"task_id":"`+emulator.TaskID+`"}}`)
	a.service.SetData(emulator.Harbor, "note", `"old"`)
	a.call("save_document", a.edit("agentstack:/project/4107/data/note.json", "old", "new"))
	a.want(3, 0)

	a.service.ResetLog()
	a.refused("execute", `{"action":"assets.delete","params":{"project_id":4107,"asset_id":"asset_gold"}}`, "--allow assets.delete.")
	a.refused("execute", `{"action":"rules.delete_rules","params":{"project_id":4107,"logic_id":"x"}}`, "--allow logic.delete.")
	a.refused("execute", `{"action":"projects.patch_data","params":{"project_id":4107,"path":"note","value":1}}`, "cannot ask")
	a.refused("execute", `{"action":"assets.create","params":{"name":"Rope","type":"item"}}`, "none is guessed")
	for _, request := range a.service.Requests() {
		if strings.Contains(request.Options, "execution_intent") {
			t.Errorf("a write was sent: %v", request.Actions())
		}
	}
}

func TestMCPAllowsASaveByItsAction(t *testing.T) {
	a := connectAgent(t, agentSetup{flags: []string{"--allow", "agents*", "logic.update"}})
	a.call("save_document", a.edit("agentstack:/project/4107/rules/"+emulator.RuleID+".json", `"name": "`, `"name": "New `))
	a.refused("save_document", a.edit("agentstack:/project/4107/settings.json", "dark", "light"), "--allow agentstack_save_document.")
	a.want(1, 0)
}

func TestMCPAllowsASaveOfOneKindByThatKindsActionAlone(t *testing.T) {
	for _, allowed := range resource.Kinds() {
		if allowed.Update == "" || !allowed.RowDocuments {
			continue
		}
		a := connectAgent(t, agentSetup{flags: []string{"--allow", allowed.SavingAction()}})
		a.refused("save_document", a.edit("agentstack:/project/4107/settings.json", "dark", "light"), "cannot ask")
		for _, kind := range resource.Kinds() {
			if kind.Update == "" || !kind.RowDocuments {
				continue
			}
			_, rows, _ := strings.Cut(a.call("read_document", fmt.Sprintf(`{"uri":%q}`, kind.Of(emulator.Harbor).URI())), "\n\n")
			row, err := kind.Shape.Parse(jsontext.Value(gjson.Get(rows, "0").Raw))
			if err != nil {
				t.Fatal(err)
			}
			a.expect(kind != allowed, "save_document", a.edit(kind.Row(emulator.Harbor, row.ID).URI(), `"name": "`, `"name": "New `))
		}
		a.want(1, 0)
	}
}

func TestMCPAllowNeverAnswersForAMassDeletion(t *testing.T) {
	for _, elicits := range []bool{false, true} {
		a := connectAgent(t, agentSetup{flags: []string{"--allow", "*", "agentstack_save_document"}, elicits: elicits})
		a.service.SetData(emulator.Harbor, "shop", `{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8}`)
		save := a.edit("agentstack:/project/4107/data/shop.json", `"a": 1,`, `"a": 2}/*`)
		save = strings.Replace(save, `","version"`, `*/ // rest unchanged","version"`, 1)
		a.answer = "decline"
		if !elicits {
			a.refused("save_document", save, "would delete 7", "cannot ask")
			a.want(0, 0)
			continue
		}
		a.refused("save_document", save, "did not approve")
		a.want(0, 1)
		a.answer = "accept"
		a.call("save_document", save)
		a.want(1, 2)
	}
}

func TestMCPGuardsHoldOverAllow(t *testing.T) {
	a := connectAgent(t, agentSetup{flags: []string{"--allow", "*", "--read-only"}, elicits: true})
	a.refused("execute", createAsset, "Read-only mode")
	a.want(0, 0)

	a = connectAgent(t, agentSetup{
		flags: []string{"--allow", "*"}, env: []string{"AGENTSTACK_PROTECTED_PROJECTS=4107"}, elicits: true,
		service: emulator.Options{HiddenPaths: []string{"list.*.hidden"}},
	})
	a.service.SetData(emulator.Harbor, "note", `"old"`)
	a.service.SetData(emulator.Lantern, "list", `[{"name":"old","hidden":1}]`)
	a.answer = "decline"
	a.refused("execute", createAsset, "did not approve")
	a.refused("execute", `{"action":"assets.create","params":{"project_id":4108,"name":"a","type":"item","components":{"project_id":4107}}}`, "did not approve")
	a.refused("save_document", a.edit("agentstack:/project/4107/data/note.json", "old", "new"), "did not approve")
	// This save would drop a value that reads do not show.
	a.refused("save_document", a.edit("agentstack:/project/4108/data/list.json", "old", "new"), "did not approve")
	a.want(0, 4)
	a.call("execute", strings.Replace(createAsset, "4107", "4108", 1))
	a.want(1, 4)
	a.answer = "accept"
	a.call("execute", createAsset)
	a.call("save_document", a.edit("agentstack:/project/4107/data/note.json", "old", "new"))
	a.call("save_document", a.edit("agentstack:/project/4108/data/list.json", "old", "new"))
	a.want(4, 7)
}

func TestMCPAsksBeforeMailIsRead(t *testing.T) {
	const inbox = `{"action":"messaging.inbox.list"}`
	connect := func(flags ...string) *codingAgent {
		a := connectAgent(t, agentSetup{flags: flags, env: []string{"AGENTSTACK_PROJECT_ID=4107"}, elicits: true})
		a.service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: `{"actions":[{"action":"messaging.inbox.list","effect":{"kind":"read"}}]}`}, 1,
			func(r emulator.Request) bool { return r.Path == "/mcp/actions" })
		a.service.QueueFault(emulator.Fault{Kind: emulator.FaultWrongShape, Body: `{"steps":[{"status":"success","result":{"threads":["a letter"]}}]}`}, 1,
			emulator.Calls("messaging.inbox.list"))
		return a
	}
	a := connect("--allow", "*", "--read-only")
	a.answer = "decline"
	a.refused("execute", inbox, "did not approve")
	a.answer = "accept"
	a.call("execute", inbox, "a letter")
	a.want(0, 2)

	a = connect("--allow", "messaging.inbox.*")
	a.call("execute", inbox, "a letter")
	a.want(0, 0)
}

func TestMCPProjectIsAHardBoundary(t *testing.T) {
	for name, form := range map[string]emulator.Options{"current": {}, "classic": {Classic: true}} {
		t.Run(name, func(t *testing.T) {
			a := connectAgent(t, agentSetup{flags: []string{"--project", "4107", "--allow", "*"}, elicits: true, service: form})
			a.answer = "accept"
			for _, list := range []string{a.call("get_projects", "{}"), a.call("execute", `{"action":"projects.list"}`), a.call("find", `{"section":"Projects","query":"Lantern"}`)} {
				if ids := gjson.Get(list, "projects.#.id").Raw; ids != "[4107]" {
					t.Errorf("the projects are %s", ids)
				}
			}
			a.call("execute", `{"action":"assets.create","params":{"name":"Rope","type":"item"}}`)
			a.call("execute", `{"action":"buffs.list_active_buffs","params":{"project_id":4107,"entity_kind":"project","entity_id":4107}}`)
			rule := a.edit("agentstack:/project/4107/rules/"+emulator.RuleID+".json", "{", `{"extra":{"params":{"project_id":4108}},`)
			a.service.ResetLog()

			for _, params := range []string{
				`{"project_id":4108}`, `{"project_id":"4108"}`, `{"project_id":4108.0}`, `{"project_id":1}`, `{"project_id":0}`,
				`{"_project_id":4108}`, `{"projectId":4108}`, `{"project":"Lantern"}`, `{"pid":4108}`, `{"proj\u0065ct_id":4108}`,
				`{"project_id":4107,"target_project_id":4108}`, `{"project_ids":[4107,4108]}`, `{"project":{"id":4108}}`,
				`{"context":{"project_id":4108}}`, `{"steps":[{"params":{"project_id":4108}}]}`, `{"headers":{"X-Project-ID":"4108"}}`,
				`{"payload":"{\"project_id\":4108}"}`, `{"entity_kind":"project","entity_id":4108}`, `{"owner_type":"Project","owner_id":4108}`,
				`{"project_id":{"from":"context.user_id"}}`, `{"endpoint":"/api/projects/4108/data"}`, `{"action":"auth.switch_project"}`,
				`"{\"project_id\":4108}"`,
			} {
				for _, action := range []string{"assets.list", "scheduler.create_task"} {
					a.refused("execute", fmt.Sprintf(`{"action":%q,"params":%s}`, action, params), "confined to project 4107")
				}
			}
			a.refused("execute", `{"action":"projects.get","params":{"id":4108}}`, "confined")
			for _, action := range []string{
				"auth.switch_project", " Auth.Switch_Project", "auth_switch_project", "auth.me", "user.apikeys.list", "projects.create_project",
				"projects.switch", "finance.portfolio", "business.list_children", "commands.execute", "scheduler.get_all_db_tasks",
				"apikeys.list", "messaging.inbox.get", "messaging.mailbox.get", "channels.list_identities", "notifications.list_prefs", "web_push.get_health",
			} {
				a.refused("execute", fmt.Sprintf(`{"action":%q}`, action), "confined")
			}
			for _, uri := range []string{"agentstack:/project/4108/data.json", "agentstack:///project/4108/users.json"} {
				a.refused("read_document", fmt.Sprintf(`{"uri":%q}`, uri), "confined")
				a.refused("save_document", fmt.Sprintf(`{"uri":%q,"text":"{}","version":"x"}`, uri), "confined")
			}
			a.refused("find", `{"section":"users","query":"a","project_id":4108}`, "confined")
			a.refused("read_document", `{"uri":"agentstack:/project/4107/../4108/data.json"}`, "names no document")
			a.refused("save_document", rule, "confined")
			for _, request := range a.service.Requests() {
				if len(request.Steps) > 0 {
					t.Errorf("%v was sent", request.Steps)
				}
			}
			a.want(0, 0)
		})
	}
}

const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func TestMCPAnswersEveryRequestThatIsPipedIn(t *testing.T) {
	_, url := emulatortest.Start(t, emulator.Options{RequestLatency: 100 * time.Millisecond})
	program := mcpProgram(t, url, nil, "--allow", "assets.create")
	program.Stdin = strings.NewReader(handshake + `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"agentstack_get_projects"}}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"agentstack_execute","arguments":` + createAsset + "}}")
	out, err := program.Output()
	replies := gjson.GetBytes(out, "..#.result.content.0.text").Raw
	if err != nil || !strings.Contains(replies, "Harbor") || !strings.Contains(replies, "Rope") {
		t.Errorf("it ended with %v and printed %s", err, out)
	}
}

func TestMCPSurvivesBatchesThatItCannotServe(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":5,"method":"ping"}`
	for version, refusals := range map[string]int{"2025-03-26": 3, "2025-06-18": 4} {
		program := mcpProgram(t, "", nil, "--demo")
		program.Stdin = strings.NewReader(strings.Replace(handshake, "2025-06-18", version, 1) +
			"[]\n[1]\n[" + ping + "," + ping + "]\n[" + ping + "]\n" + `{"jsonrpc":"2.0","id":6,"method":"ping"}`)
		out, err := program.Output()
		if err != nil || strings.Count(string(out), "-32700") != refusals || !strings.Contains(string(out), `"id":6,"result"`) {
			t.Errorf("under %s it ended with %v and printed %s", version, err, out)
		}
	}
}

func TestMCPSurvivesBadLinesAndEndsInTheMiddleOfACall(t *testing.T) {
	const opening = handshake + `{"cut short

{"not":"a message"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"agentstack_execute","arguments":` + createAsset + "}}\n"
	for _, how := range []string{"end of input", "interrupt"} {
		t.Run(how, func(t *testing.T) {
			service, url := emulatortest.Start(t, emulator.Options{})
			program := mcpProgram(t, url, nil)
			in, _ := program.StdinPipe()
			out, _ := program.StdoutPipe()
			if err := program.Start(); err != nil {
				t.Fatal(err)
			}
			defer time.AfterFunc(time.Minute, func() { _ = program.Process.Kill() }).Stop()
			fmt.Fprint(in, opening)
			parseErrors := 0
			for lines := bufio.NewScanner(out); gjson.Get(lines.Text(), "method").Str != "elicitation/create"; {
				if !lines.Scan() || !gjson.Valid(lines.Text()) {
					t.Fatalf("got %q in place of a question", lines.Text())
				}
				parseErrors += strings.Count(lines.Text(), "-32700")
			}
			if parseErrors != 2 {
				t.Errorf("got %d errors for 2 bad lines", parseErrors)
			}
			if how == "end of input" || program.Process.Signal(os.Interrupt) != nil {
				in.Close()
			}
			if err := program.Wait(); err != nil || service.WriteCount() != 0 {
				t.Errorf("it ended with %v and the writes %v", err, service.Writes())
			}
		})
	}
}
