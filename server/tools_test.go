package server_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

// A model calls tools through an editor.
type model struct {
	*testing.T
	editor *editortest.Editor
}

func (m model) try(tool, input string) (text string, failed bool) {
	result := m.editor.Call("agentstack/tools/call", args{"name": "agentstack_" + tool, "input": input})
	return result.Get("text").Str, result.Get("isError").Bool()
}

func (m model) call(tool, input string) string {
	m.Helper()
	text, failed := m.try(tool, input)
	if failed {
		m.Fatalf("%s %.200s failed: %s", tool, input, text)
	}
	return text
}

func (m model) wantRefusal(tool, input string, parts ...string) {
	m.Helper()
	text, failed := m.try(tool, input)
	if !failed {
		m.Errorf("%s %.200s was not refused: %s", tool, input, text)
	}
	wantText(m, text, parts...)
}

func (m model) read(uri string) (text, version string) {
	m.Helper()
	header, text, _ := strings.Cut(m.call("read_document", fmt.Sprintf(`{"uri":%q}`, uri)), "\n\n")
	return text, versionIn(header)
}

func versionIn(text string) string {
	_, version, _ := strings.Cut(text, "\nversion: ")
	return version
}

func saveInput(uri, text, version string) string {
	return fmt.Sprintf(`{"uri":%q,"text":%q,"version":%q}`, uri, text, version)
}

func wantHidden(t testing.TB, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows in %.500s", secret, text)
		}
	}
}

func TestToolsFindAndDescribeActions(t *testing.T) {
	editor, _ := start(t, emulator.Options{CatalogActions: 100})
	m := model{t, editor}
	wantEqual(t, "tools that only read", editor.Call("agentstack/tools/list", nil).Get("tools.#(readOnly==true)#.name").Raw,
		`["agentstack_search_actions","agentstack_describe_action","agentstack_get_projects","agentstack_find","agentstack_read_document"]`)
	wantText(t, m.call("search_actions", `{"query":"assets"}`), "assets.list (reads)", "assets.delete (deletes or destroys)")
	wantText(t, m.call("search_actions", `{"query":"fund"}`), "finance.project.fund (may write)")
	wantText(t, m.call("search_actions", `{"query":""}`), "[Cut: the best 30 of")
	wantText(t, m.call("describe_action", `{"action":"rules.delete_rules"}`), "logic.delete", "logic_id")
	m.wantRefusal("describe_action", `{"action":"assets.lsit"}`, "Did you mean assets.list?")
	projects := m.call("get_projects", "")
	wantEqual(t, "projects", gjson.Get(projects, "projects.#.id").Raw, "[4107,4108,4109]")
	wantEqual(t, "selected", gjson.Get(projects, "projects.#(selected==true)#.name").Raw, `["Harbor"]`)
}

func TestToolsRefuseBadArguments(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	m := model{t, editor}
	for input, want := range map[string]string{
		`{"action":`:    "not valid JSON",
		`"x"`:           "must be a JSON object",
		`{}`:            "action is missing",
		`{"action":[]}`: "must be of type string",
		`{"action":"assets.list","action":"assets.delete"}`:           "not valid JSON",
		`{"action":"assets.list","project_id":4108}`:                  `no argument "project_id"`,
		`{"action":"assets.delete","dry_run":true}`:                   `no argument "dry_run"`,
		`{"action":"assets.list","parms":{"limit":1}}`:                `no argument "parms"`,
		`{"action":"assets.list","limit":1}`:                          "belongs in params",
		`{"action":"assets.list","params":"[1]"}`:                     "must be a JSON object",
		`{"action":"assets.list","params":{"a":1},"paramsText":"{}"}`: "not both",
		`{"action":"assets.list","offset":1000000000}`:                "The offset must be",
		`{"action":"assets.create","offset":10}`:                      "would write again",
		`{"action":"projects.create_project_anonymous"}`:              "shown once",
		`{"action":"user.apikeys.rotate"}`:                            "could then be lost",
		`{"action":"` + strings.Repeat("x", 1<<20) + `"}`:             "over the limit of 1.0 MiB",
	} {
		m.wantRefusal("execute", input, want)
	}
	m.wantRefusal("nothing", "{}", "There is no tool")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestToolsTakeWhatClientsSend(t *testing.T) {
	editor, _ := start(t, emulator.Options{})
	m := model{t, editor}
	wantText(t, m.call("execute", `{"action":"projects.get_users","params":"{\"limit\":1}","offset":"0","wait_for_previous":true}`), "users", "Ignored, since this tool does not take it: wait_for_previous")
	wantText(t, m.call("get_projects", `{"offset":"2"}`), "bytes 2 to")
	wantText(t, m.call("find", `{"section":"projects","query":4108,"project_id":"4107"}`), "Lantern")
	for _, tool := range editor.Call("agentstack/tools/list", nil).Get("tools").Array() {
		schema := tool.Get("inputSchema")
		wantEqual(t, "additionalProperties", schema.Get("additionalProperties").Exists(), false)
		if len(schema.Get("properties").Map()) == 0 {
			t.Errorf("%s is an object with no properties", schema)
		}
		for name, property := range schema.Get("properties").Map() {
			if kind := property.Get("type").Str; kind != "string" && kind != "integer" || property.Get("description").Str == "" {
				t.Errorf("%s of %s is %s", name, tool.Get("name"), property)
			}
		}
	}
}

func TestAModelFindsARowOnAnyPage(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	m := model{t, editor}
	service.SetRow(emulator.Harbor, emulator.Rules, `{"id":"rule_99001","name":"Last@example.com","description":"db_pass=hunter2-pw"}`)
	found := m.call("find", `{"section":"rules","query":"LAST@example"}`)
	wantText(t, found, "Found 1 rule.", "rule_99001", "[redacted]")
	// Matching a secret would give it away letter by letter.
	m.wantRefusal("find", `{"section":"rules","query":"hunter2"}`, "Nothing matches")
	m.wantRefusal("find", `{"section":"players","query":"a"}`, "Choose from")
	m.wantRefusal("find", `{"section":"users","query":" "}`, "Give both")
}

func TestAModelCanSearchEveryListThatItIsToldOf(t *testing.T) {
	editor, _ := start(t, emulator.Options{})
	description := editor.Call("agentstack/tools/list", nil).Get(`tools.#(name=="agentstack_find").description`).Str
	_, lists, _ := strings.Cut(strings.TrimSuffix(description, "."), "The lists are ")
	for list := range strings.SplitSeq(lists, ", ") {
		model{t, editor}.wantRefusal("find", `{"section":"`+list+`","query":"no-such-word","project_id":4107}`, "Nothing matches")
	}
}

func TestAModelsWriteAsksTheUser(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	m := model{t, editor}
	const write = `{"action":"dna.data.set","params":{"path":"n","value":9007199254740993,"write_mode":"replace"}}`
	editor.Answer(editortest.Dismiss(), editortest.Pick("Cancel"))
	m.wantRefusal("execute", write, "did not approve")
	m.wantRefusal("execute", `{"action":"finance.project.fund","params":{"amount":5}}`, "did not approve")
	editor.Handle("window/showMessageRequest", editortest.Fail)
	m.wantRefusal("execute", write, "cannot ask")
	wantEqual(t, "writes", service.WriteCount(), 0)

	editor.Handle("window/showMessageRequest", nil)
	editor.Answer(editortest.Confirm())
	m.call("execute", write)
	wantText(t, editor.Questions()[0], "run projects.patch_data in Harbor (4107)?", `"value":9007199254740993`)
	wantEqual(t, "stored", service.Data(emulator.Harbor, "n"), "9007199254740993")
	wantText(t, m.call("execute", `{"action":"projects.get_data","paramsText":"{\"path\":\"n\"}"}`), "9007199254740993")
}

func TestToolsUnderReadOnlyAndWithNoProject(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	m := model{t, editortest.Start(t, newMachine(t).daemon, settings{"baseUrl": url, "apiKey": emulator.Key, "readOnly": true})}
	m.wantRefusal("execute", `{"action":"assets.list"}`, "Give project_id", "Lantern (4108)")
	m.call("execute", `{"action":"assets.list","params":{"project_id":4108}}`)
	m.wantRefusal("execute", `{"action":"assets.create","params":{"project_id":4108,"name":"a","type":"item"}}`, "Read-only mode")
	m.wantRefusal("save_document", saveInput("agentstack:/project/4108/data.json", "{}", "x"), "Read-only mode")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

const (
	mailURI  = "agentstack:/project/4107/data/mail.json"
	mailData = `{"host":"a.example.com","id":9007199254740993,"rate":1.10,"password":"hunter2-pw","api_keys":{"main":"plain-value"},` +
		`"hooks":[{"name":"one","token":"hook-value"}],"url":"smtp://user:url-value@example.com"}`
)

var mailSecrets = []string{"hunter2-pw", "plain-value", "hook-value", "url-value", emulator.ProtectedSecret}

func TestAModelCannotReadASecret(t *testing.T) {
	editor, service := start(t, emulator.Options{LeakProtected: true})
	service.SetData(emulator.Harbor, "mail", mailData)
	m := model{t, editor}
	for tool, inputs := range map[string][]string{
		"execute":       {`{"action":"projects.get_project"}`, `{"action":"projects.get_data","params":{"path":"mail"}}`},
		"read_document": {`{"uri":"agentstack:/project/4107/data.json"}`, `{"uri":"` + mailURI + `"}`},
	} {
		for _, input := range inputs {
			text := m.call(tool, input)
			wantText(t, text, "a.example.com", "[redacted]")
			wantHidden(t, text, mailSecrets...)
		}
	}
	for _, path := range []string{"mail.password", "mail.api_keys.main", "mail.hooks.0.token", "protected", "mail.API-Keys"} {
		for _, action := range []string{"projects.get_data", "projects.get_settings"} {
			m.wantRefusal("execute", fmt.Sprintf(`{"action":%q,"params":{"path":%q}}`, action, path), "names a secret")
		}
		m.wantRefusal("read_document", `{"uri":"agentstack:/project/4107/data/`+path+`.json"}`, "names a secret")
	}
	m.wantRefusal("read_document", `{"uri":"agentstack:///project/4107/data/mail.pass%7E77ord.json"}`, "names a secret")
	m.wantRefusal("execute", `{"action":"projects.get_data","params":{"p\u0061th":"mail.pass\u0077ord"}}`, "names a secret")

	// What a person has run is theirs alone.
	result := editor.Run("runAction", args{"action": "projects.get_data", "params": `{"path":"mail.password"}`})
	m.wantRefusal("read_document", fmt.Sprintf(`{"uri":%q}`, result.URI), "names no document")

	m.wantRefusal("execute", `{"action":"projects.patch_data","params":{"path":"mail.password","value":"x","dry_run":true}}`, "names a secret")
	m.wantRefusal("execute", `{"action":"dna.data.set","params":{"path":"mail","ops":[{"op":"move","path":"password"}]}}`, "names a secret")
}

func TestASecretInsideTextShowsNowhere(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "jobs", `{"hook":"https://a.example/x?access_token=in-a-query","payload":"{\"password\":\"in-a-payload\"}"}`)
	m := model{t, editor}
	shown := m.call("execute", `{"action":"projects.get_data","params":{"path":"jobs"}}`) + fmt.Sprint(editor.Children("project/4107/data/jobs"))
	wantText(t, shown, "a.example")

	service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 422, Message: "bad input {'token': 'in-an-error'}"}, 1, emulator.Calls("logic.get"))
	failure, failed := m.try("execute", `{"action":"logic.get","params":{"logic_id":"rule_restock"}}`)
	wantEqual(t, "failed", failed, true)
	wantText(t, failure, "bad input")

	editor.Answer(editortest.Dismiss())
	editor.Run("runAction", args{"action": "projects.patch_data", "params": `{"path":"mail.password","value":"in-a-question"}`})
	wantHidden(t, shown+failure+editor.Questions()[0], "in-a-query", "in-a-payload", "in-an-error", "in-a-question")
}

func TestAModelReachesWhatOnlySoundsSecret(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "game", `{"max_tokens":500,"tokenomics":{"token_symbol":"GLD"},"ask_before_deleting_items":true}`)
	m := model{t, editor}
	text, _ := m.read("agentstack:/project/4107/data/game.json")
	wantHidden(t, text, "[redacted]")
	wantText(t, m.call("execute", `{"action":"projects.get_data","params":{"path":"game.tokenomics"}}`), "GLD")
	editor.Answer(editortest.Confirm())
	m.call("execute", `{"action":"projects.patch_data","params":{"path":"game.max_tokens","value":900,"write_mode":"replace"}}`)
	wantText(t, editor.Questions()[0], `"value":900`)
	wantText(t, m.call("execute", `{"action":"assets.list","params":{"path":"reset-password.html"}}`), "asset_gold")
}

func TestAModelSavesAroundSecrets(t *testing.T) {
	for name, form := range map[string]emulator.Options{"current": {}, "classic": {Classic: true}} {
		t.Run(name, func(t *testing.T) {
			editor, service := start(t, form)
			service.SetData(emulator.Harbor, "mail", mailData)
			m := model{t, editor}
			text, version := m.read(mailURI)
			for _, edit := range [][2]string{
				{`"a.example.com"`, `"[redacted]"`},
				{`"a.example.com"`, `"\u005bredacted]"`},
				{`"one"`, `"two"`},
				{`"password": "[redacted]",`, ``},
				{`"password": "[redacted]"`, `"password": "hunter2-pw"`},
				{`"password"`, `"visible"`},
				{`smtp://`, `smtps://`},
			} {
				m.wantRefusal("save_document", saveInput(mailURI, strings.Replace(text, edit[0], edit[1], 1), version), "overwrite a secret")
			}
			m.wantRefusal("execute", `{"action":"projects.patch_data","params":{"path":"mail","value":`+text+`}}`, "in place of a secret")
			m.wantRefusal("save_document", saveInput("agentstack:/project/4108/data/mail.json", text, version), "not a version of this document")
			wantText(t, m.call("save_document", saveInput(mailURI, text, version)), "no changes")

			edited := strings.NewReplacer("a.example", "b.example", "0993", "0995").Replace(text)
			editor.Answer(editortest.Dismiss())
			m.wantRefusal("save_document", saveInput(mailURI, edited, version), "did not approve")
			wantEqual(t, "writes", service.WriteCount(), 0)

			editor.Answer(editortest.Confirm(), editortest.Confirm())
			version = versionIn(m.call("save_document", saveInput(mailURI, edited, version)))
			wantText(t, editor.Questions()[1], "save data/mail.json in Harbor (4107)?", `host: "a.example.com" → "b.example.com"`)
			wantEqual(t, "stored", service.Data(emulator.Harbor, "mail"), strings.NewReplacer("a.example", "b.example", "0993", "0995").Replace(mailData))

			service.SetData(emulator.Harbor, "mail.host", `"colleague.example.com"`)
			m.wantRefusal("save_document", saveInput(mailURI, strings.Replace(edited, "b.example", "c.example", 1), version), "Someone else has changed", "Read the document again")
		})
	}
}

func TestLargeResultsComeInParts(t *testing.T) {
	editor, service := start(t, emulator.Options{DataBudget: 1 << 20})
	m := model{t, editor}
	numbers := "[" + strings.Repeat(`9007199254740993,"ж",`, 3000) + "1]"
	service.SetData(emulator.Harbor, "big.numbers", numbers)
	next := regexp.MustCompile(`with offset (\d+)`)
	var whole strings.Builder
	for offset := "0"; ; {
		part, note, _ := strings.Cut(m.call("execute", `{"action":"projects.get_data","params":{"path":"big.numbers"},"offset":`+offset+`}`), "\n\n[Cut: ")
		whole.WriteString(part)
		match := next.FindStringSubmatch(note)
		if match == nil {
			wantText(t, note, "last part")
			break
		}
		if offset = match[1]; len(part) > 24_000 || !strings.HasSuffix(part, ",") {
			t.Fatalf("a part of %d bytes ends in %q", len(part), part[len(part)-20:])
		}
	}
	wantEqual(t, "reads", len(sentWith(service, "projects.get_data")), 1)
	wantEqual(t, "the parts together", gjson.Get(whole.String(), "value").Raw, numbers)

	text, version := m.read("agentstack:/project/4107/data/big.json")
	wantText(t, text, "agentstack:/project/4107/data/big.KEY.json", "Keys here include: numbers.")
	wantEqual(t, "the version of a part", version, "")

	service.Configure(func(o *emulator.Options) { o.DataBudget, o.PagesWithoutValues = 1000, true })
	outline := m.call("read_document", `{"uri":"agentstack:/project/4107/data/big.json"}`)
	wantText(t, outline, "read-only: ", "data/big.KEY.json", "numbers")
	wantEqual(t, "the version of an outline", versionIn(outline), "")
}
