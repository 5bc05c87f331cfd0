package server_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

// planted is in every secret below. The tokens are put together so that no scanner takes them for a leak.
const planted = "q7Zr2LmX9vTb4KcW"

// A plantedSecret is an object that holds one, and the path to it.
type plantedSecret struct{ object, path string }

func plantedSecrets() (secrets []plantedSecret) {
	for _, name := range strings.Fields("password db_pass smtpPw api_key client_secret access_token maps_key mnemonic") {
		secrets = append(secrets,
			plantedSecret{fmt.Sprintf(`{%q:"%s","other":1}`, name, planted), name},
			plantedSecret{fmt.Sprintf(`{"name":%q,"value":"%s","other":1}`, strings.ToUpper(name[:1])+name[1:], planted), "value"})
	}
	secrets = append(secrets,
		plantedSecret{`{"secrets":{"main":"` + planted + `"},"other":1}`, "secrets.main"},
		plantedSecret{`{"Key":"DB_PASSWORD","Value":{"main":"` + planted + `"},"other":1}`, "Value.main"})
	for _, start := range []string{"ghp_", "AKIA", "xoxb-1234567890-", "whsec_", "sk_live_", "Authorization: Basic ", "postgres://me:", "https://a.example/?token="} {
		secrets = append(secrets, plantedSecret{`{"note":"` + start + planted + `@db","other":1}`, "note"})
	}
	return append(secrets,
		plantedSecret{`{"setting":"db_password","value":"` + planted + `"}`, "value"},
		plantedSecret{`{"ParameterKey":"DBPassword","ParameterValue":"` + planted + `"}`, "ParameterValue"},
		plantedSecret{`{"name":"DB_PASSWORD","content":"` + planted + `"}`, "content"},
		plantedSecret{`{"admin_pin":"` + planted + `","other":1}`, "admin_pin"})
}

func TestAPlantedSecretShowsByNoPath(t *testing.T) {
	for name, form := range map[string]emulator.Options{"current": {}, "classic": {Classic: true}} {
		t.Run(name, func(t *testing.T) {
			editor, service := start(t, form)
			m := model{t, editor}
			secrets := plantedSecrets()
			for i, secret := range secrets {
				service.SetData(emulator.Harbor, fmt.Sprint("top", i), secret.object)
				service.SetData(emulator.Harbor, fmt.Sprint("deep", i), `{"in":`+secret.object+`,"list":[`+secret.object+`]}`)
			}
			check := func(what, text string) {
				if strings.Contains(text, planted[4:]) {
					t.Errorf("%s shows the secret: %.300s", what, text)
				}
			}
			try := func(tool, input string) {
				text, _ := m.try(tool, input) // a refusal will do, and is searched too
				check(input, text)
			}
			for i, secret := range secrets {
				for _, start := range []string{"top%d", "deep%d.in", "deep%d.list.0", "deep%d.list[0]"} {
					keys := strings.Split(fmt.Sprintf(start, i)+"."+secret.path, ".")
					for n := 1; n <= len(keys); n++ {
						path := strings.Join(keys[:n], ".")
						try("read_document", `{"uri":"agentstack:/project/4107/data/`+path+`.json"}`)
						for _, more := range []string{``, `,"key_after":"name"`, `,"key_after":"Key"`, `,"offset":4`, `,"exclude_paths":["name"]`} {
							if !form.Classic { // which has no such action
								try("execute", `{"action":"projects.get_data","params":{"path":"`+path+`"`+more+`}}`)
							}
						}
						if !strings.Contains(path, "[") {
							check("the tree at "+path, fmt.Sprint(editor.Children("project/4107/data/"+strings.Join(keys[:n], "/"))))
						}
					}
				}
			}
			wantText(t, m.call("read_document", `{"uri":"agentstack:/project/4107/data.json"}`), "[redacted]")
			check("the project", m.call("execute", `{"action":"projects.get_project"}`))
		})
	}
}

func TestAPlantedSecretShowsInNoPlanOrHistory(t *testing.T) {
	editor, service := start(t, emulator.Options{}, settings{"protectedProjects": []int{4107}})
	for i, secret := range plantedSecrets() {
		key := fmt.Sprint("top", i)
		service.SetData(emulator.Harbor, key, secret.object)
		for _, name := range []string{key, key + "." + secret.path} {
			document := editor.ReadDocument("agentstack:/project/4107/data/" + name + ".json")
			editor.Answer(editortest.Confirm())
			editor.WriteDocument(document, strings.Replace(document.Text, planted, planted+"X", 1))
		}
		for path, value := range map[string]string{key: secret.object, key + "." + secret.path: gjson.Get(secret.object, secret.path).Raw} {
			editor.Answer(editortest.Confirm())
			editor.Run("runAction", args{"action": "projects.patch_data", "params": `{"path":"` + path + `","value":` + value + `}`})
		}
		shown := editor.Questions()[4*i:]
		for _, entry := range editor.Children("project/4107/history")[:4] {
			shown = append(shown, fmt.Sprint(entry), editor.ReadDocument(editor.Click(entry.Open).URI).Text)
		}
		wantText(t, strings.Join(shown, "\n"), "[redacted]")
		wantHidden(t, strings.Join(shown, "\n"), planted)
	}
}

func TestAModelCannotUncoverOrChangeThePairOfASecret(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "env", `{"db":{"name":"DB_PASSWORD","value":"`+planted+`"},"motd":{"name":"MOTD","value":"hello"}}`)
	m := model{t, editor}
	const env = "agentstack:/project/4107/data/env"
	text, version := m.read(env + ".json")
	m.wantRefusal("save_document", saveInput(env+".json", strings.Replace(text, "DB_PASSWORD", "DB", 1), version), "would then show")
	text, version = m.read(env + ".db.name.json")
	m.wantRefusal("save_document", saveInput(env+".db.name.json", `"DB"`, version), "names a secret")
	for _, params := range []string{
		`{"path":"env.db.value","value":"x"}`, `{"path":"env.db.name","value":"DB"}`, `{"path":"env.db","write_mode":"merge","value":{"name":"DB"}}`,
		`{"path":"env","ops":[{"op":"set","path":"db.value","value":"x"}]}`,
	} {
		m.wantRefusal("execute", `{"action":"projects.patch_data","params":`+params+`}`, "names a secret")
	}
	wantEqual(t, "writes", service.WriteCount(), 0)
	wantText(t, text+m.call("read_document", `{"uri":"`+env+`.motd.value.json"}`), "DB_PASSWORD", "hello")
	wantText(t, m.call("execute", `{"action":"projects.get_data","params":{"path":"env.motd.value"}}`), "hello")
}

func TestAModelCannotPartAnItemFromItsName(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "env", `{"pair":["DB_PASSWORD","`+planted+`"],"all":[["host","db"],["password","`+planted+`"]],"required":["password","email"]}`)
	m := model{t, editor}
	for _, params := range []string{`"path":"env.pair[1]"`, `"path":"env.pair","item_offset":1`, `"path":"env.all[1]"`, `"path":"env.all[1][1]"`} {
		m.wantRefusal("execute", `{"action":"projects.get_data","params":{`+params+`}}`, "names a secret")
	}
	m.wantRefusal("execute", `{"action":"projects.patch_data","params":{"path":"env.pair[0]","value":"DB"}}`, "names a secret")
	wantEqual(t, "writes", service.WriteCount(), 0)
	for _, path := range []string{"env", "env.pair", "env.all", "env.pair.1", "env.all.1.1"} {
		document, _ := m.try("read_document", `{"uri":"agentstack:/project/4107/data/`+path+`.json"}`) // a refusal will do
		raw, _ := m.try("execute", `{"action":"projects.get_data","params":{"path":"`+path+`"}}`)
		wantHidden(t, document+raw, planted)
	}
	wantText(t, m.call("execute", `{"action":"projects.get_data","params":{"path":"env.required[1]"}}`), "email")
}

func TestATopLevelKeyIsReadWithoutTheRestOfTheData(t *testing.T) {
	editor, service := start(t, emulator.Options{})
	service.SetData(emulator.Harbor, "content", `{"title":"Hello"}`)
	text, _ := model{t, editor}.try("read_document", `{"uri":"agentstack:/project/4107/data/content.json"}`)
	wantText(t, text, "Hello")
	for _, request := range service.Requests() {
		for _, step := range request.Steps {
			if step.Action == "projects.get_data" {
				wantEqual(t, "the path that was read", gjson.Get(step.Params, "path").Str, "content")
			}
		}
	}
}

// A shell prints the documents that it is asked for. All else that it prints may end up in a CI log.
func TestAPlantedSecretShowsInNoPlanErrorOrLogOfTheShell(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	env := append(editortest.Environment(t), "AGENTSTACK_BASE_URL="+url, "AGENTSTACK_API_KEY="+emulator.Key, "AGENTSTACK_PROJECT_ID=4107", "AGENTSTACK_LOG_LEVEL=debug")
	base := filepath.Join(t.TempDir(), "base.json")
	shell := func(input, want string, args ...string) {
		for _, form := range []string{"--json=false", "--json"} {
			command := exec.Command(editortest.Binary(t), append(args, form)...)
			command.Env, command.Stdin = env, strings.NewReader(input)
			output, _ := command.CombinedOutput() // many are meant to fail
			if at := strings.Index(string(output), planted[4:]); at >= 0 {
				t.Errorf("%s %s shows the secret: %.400s", args, form, output[max(at-200, 0):])
			} else if form != "--json" {
				wantText(t, string(output), want)
			}
		}
	}
	var members []string
	for i, secret := range plantedSecrets() {
		members = append(members, fmt.Sprintf(`"s%d":%s`, i, secret.object))
	}
	all := `{` + strings.Join(members, ",") + `,"list":[{` + strings.Join(members, ",") + `}]}`
	// s1 and s27 are pairs, and s17 is one whose value is an object.
	for i, path := range []string{"", "s0.password", "s1", "s1.value", "s17.Value.main", "s18.note", "s27.ParameterValue"} {
		name, old := strings.TrimSuffix("data/env."+path, "."), gjson.Get(all, cmp.Or(path, "@this")).Raw
		mine := strings.ReplaceAll(old, planted, planted+"M")
		if err := os.WriteFile(base, []byte(old), 0o600); err != nil {
			t.Fatal(err)
		}
		service.SetData(emulator.Harbor, "env", strings.ReplaceAll(all, planted, planted+"T"))
		shell(mine, "[redacted]", "put", name, "-", "--base", base) // a conflict
		shell(mine+"x", "JSON", "put", name, "-", "--base", base)
		service.SetData(emulator.Harbor, "env", all)
		shell(mine, "[redacted]", "put", name, "-", "--base", base, "--dry-run")
		shell(mine, "Saved", "put", name, "-", "--base", base, "--yes")
		shell("", "[redacted]", "history", fmt.Sprint(i+1))
		shell("", "[redacted]", "undo") // it cannot ask, and shows the question
	}

	const patch = `{"steps": [{"action": "projects.patch_data", "params": {"path": {"from": "row.path"}, "value": {"from": "row.password:%s"}}}]}`
	for jsonType, want := range map[string]string{"string": "[redacted]", "integer": "is not a number"} {
		if err := os.WriteFile(base, fmt.Appendf(nil, patch, jsonType), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, form := range []string{"--check", "--dry-run=false"} {
			shell("path,password\nenv.s1.value,"+planted, want, "run", base, "--each", "-", form)
		}
	}
}
