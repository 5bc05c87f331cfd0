package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/redact"
)

func TestText(t *testing.T) {
	redact.Remember("Bearer shapeless-secret")
	for text, want := range map[string]string{
		"a shapeless-secret, twice shapeless-secret":                                 "a *, twice *",
		"key=ask_4f9a1c2b7d; anon_ask_EXAMPLE":                                       "key=*; *",
		"sk_live_abcdefghijklmnop":                                                   "*",
		"eyJhbGciOi.eyJzdWIiOi.c2ln":                                                 "*",
		"Authorization: Bearer abcdefghijklmnopqr":                                   "Authorization: Bearer *",
		"http://me:p@ss@proxy:3128/":                                                 "http://me:*@proxy:3128/",
		"task_20270102 ask_user risk_level_9000000":                                  "task_20270102 ask_user risk_level_9000000",
		"sk-proj-a1B2-c3D4e5F6g7H8i9J0k1L2m3":                                        "*",
		"-----BEGIN RSA PRIVATE KEY-----\nMIIE\nvQ==\n-----END RSA PRIVATE KEY-----": "-----BEGIN RSA PRIVATE KEY-----*-----END RSA PRIVATE KEY-----",
		"https://a.example/hook?id=123456&access_token=plain-words&b=2":              "https://a.example/hook?id=123456&access_token=*&b=2",
		"Server=db.example;Password=pa$$word;":                                       "Server=db.example;Password=*;",
		`input_value={'name': 'Rope', 'bot_token': 'two words'}`:                     `input_value={'name': 'Rope', 'bot_token': '*'}`,
		`const apiKey = "a\"b"; {"password":"cut o`:                                  `const apiKey = "*"; {"password":"*`,
		"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nMIIE":            "-----BEGIN RSA PRIVATE KEY-----*",
		"curl -H 'Authorization: Basic dXNlcjpwYXNz' -u me:plain":                    "curl -H 'Authorization: Basic *' -u me:*",
		"Basic dXNlcjpwYXNz, not the Basic subscription":                             "Basic *, not the Basic subscription",
		"X-API-Key: f00dfeed42 and DB_PASS=plain-words":                              "X-API-Key: * and DB_PASS=*",
		"db:\n  password: correcthorse\n  host: a":                                   "db:\n  password: *\n  host: a",
		"https://a.example:8443/@me":                                                 "https://a.example:8443/@me",
	} {
		if got := strings.ReplaceAll(redact.Text(text), redact.Mask, "*"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestTextThatOnlyMentionsASecretIsKept(t *testing.T) {
	for _, text := range []string{
		"Invalid token: expired. The password: 'is too short'",
		"npm_package_version_2 ASIA_PACIFIC_REGION_1 hf_model_for_2027-01-04 A3-landscape-poster-for-the-2027-summer-event v1.0-beta2 SG.marina_bay_sands",
		"ask_before_deleting_items sk-circle-fade-dot-of-the-spinner s.readEverythingFromTheFile s.player_level_2_reward_a1",
		"AGENTSTACK_SECRET_STORE=keyring max_tokens=1000000 token=null TOKEN=$FROM_THE_SHELL",
		`fetch("/a?token=" + token + "&b", {credentials: "include", "Authorization": "Bearer " + token})`,
		`token=readToken(); if (password==="") {} {"api_key": "{{secrets.key}}", "secret": ""}`,
	} {
		if got := redact.Text(text); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestNames(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "protected api_keys X-Auth-Key fb_page_token tokens secrets_by_token_type client_secret db.password api.key protected.a tokens.token_id db_pass smtpPass ADMIN_PW sentry_dsn env{DB_PASSWORD}.value",
		false: "key sort_key max_tokens llm.maxTokens tokenomics tokenomics.supply token_symbol next_page_token cookie_banner secretary battle_pass bypass compass",
	} {
		for name := range strings.FieldsSeq(names) {
			if redact.HidesAt(name, '"') != want {
				t.Errorf("%s is hidden: %t", name, !want)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	for value, want := range map[string]string{
		`{"protected": {"a": [1]}, "n": 1.10, "id": 9007199254740993}`:                                                               `{"protected": "*", "n": 1.10, "id": 9007199254740993}`,
		`[{"config":{"api_keys":[{"k":"v"}],"dbPassword":1234,"x":"\u00e9"}}]`:                                                       `[{"config":{"api_keys":"*","dbPassword":"*","x":"\u00e9"}}]`,
		`{"refresh_token":"r","max_tokens":100,"has_secret":true}`:                                                                   `{"refresh_token":"*","max_tokens":100,"has_secret":true}`,
		`{"pass\u0077ord":"p","note":"use \u0061sk_4f9a1c2b7d"}`:                                                                     `{"pass\u0077ord":"*","note":"use *"}`,
		`{"ask_4f9a1c2b7d":{"owner":1}}`:                                                                                             `{"*":{"owner":1}}`,
		`["password","kept",{"a":"password","b":"kept"}]`:                                                                            `["password","kept",{"a":"password","b":"kept"}]`,
		`[{"value":"ask_4f9a1c2b7d!","name":"DB_PASSWORD"},{"key":"api-key","value":[1]}]`:                                           `[{"value":"*","name":"DB_PASSWORD"},{"key":"api-key","value":"*"}]`,
		`[{"name":"Secret door","value":"north"},{"name":"max_tokens","value":5}]`:                                                   `[{"name":"Secret door","value":"north"},{"name":"max_tokens","value":5}]`,
		`{"secrets":{"password":"ask_4f9a1c2b7d","b":1},"c":2} `:                                                                     `{"secrets":"*","c":2} `,
		`[{"path":"db.password","value":"p"},{"path":"protected.n","value":5},{"path":"bag.tokens","value":5}]`:                      `[{"path":"db.password","value":"*"},{"path":"protected.n","value":"*"},{"path":"bag.tokens","value":5}]`,
		`{"payload":"{\"n\": 1.10, \"api_keys\": [\"k\"]}","plain":"[\u0031]"}`:                                                      `{"payload":"{\"n\": 1.10, \"api_keys\": \"*\"}","plain":"[\u0031]"}`,
		`[{"Key":"DB_PASS","Value":"p"},{"label":"API key","default":"p"},{"value":"p","secret":true}]`:                              `[{"Key":"DB_PASS","Value":"*"},{"label":"API key","default":"*"},{"value":"*","secret":true}]`,
		`[{"path":"db.password","old":"p","new":"q"},{"path":"env.db.value","new":"q"},{"env.db.value":{"new":"q"}}]`:                `[{"path":"db.password","old":"*","new":"*"},{"path":"env.db.value","new":"*"},{"env.db.value":"*"}]`,
		`{"maps_key":"9f8e7d6c5b4a39281706","door_key":"brass","idempotency_key":"9f8e7d6c5b4a39281706","explorer_pass":{"tier":1}}`: `{"maps_key":"*","door_key":"brass","idempotency_key":"9f8e7d6c5b4a39281706","explorer_pass":{"tier":1}}`,
		`{"password":"cut off`: `"*"`,
	} {
		if got := strings.ReplaceAll(string(redact.JSON(jsontext.Value(value))), redact.Mask, "*"); got != want {
			t.Errorf("%s gives %s, want %s", value, got, want)
		}
	}
}

func TestSecretsBesideTheirNames(t *testing.T) {
	// In each, exactly the value 4711, "4711" or "plain" is hidden.
	for _, value := range []string{
		`["DB_PASSWORD","plain"]`, `["ADMIN_PIN",4711]`, `["X-Api-Key","plain"]`, `["password","4711"]`, `["SECRET_KEY_BASE","plain"]`,
		`[["host","db"],["password","plain"]]`, `{"fields":[["API key","plain"]]}`, `["HOST","db","DB_PASS","plain","PORT","5432"]`,
		`["mysql","--password","plain","shop"]`, `["bot","--token","plain"]`, `{"env":"[[\"DB_PASSWORD\",\"4711\"]]"}`,
		`{"name":"DB_PASSWORD","content":"plain"}`, `{"data":"plain","key":"stripe.secret_key"}`, `{"secret":true,"text":"plain"}`,
		`{"admin_pin":"plain"}`, `{"adminPIN":4711}`, `{"pin":"4711"}`, `{"door_pin":4711}`, `{"pinCode":"4711"}`, `{"card_pin_number":"plain"}`,
		`{"name":"ADMIN_PIN","value":"4711"}`, `["ADMIN_PIN=4711"]`,
	} {
		got := strings.NewReplacer(`\"`, "", `"`, "", redact.Mask, "*").Replace(string(redact.JSON(jsontext.Value(value))))
		if want := strings.NewReplacer(`\"`, "", `"`, "", "4711", "*", "plain", "*").Replace(value); got != want {
			t.Errorf("%s gives %s", value, got)
		}
	}
}

func TestOrdinaryDataBesideASecretsWordIsKept(t *testing.T) {
	for _, value := range []string{
		`["password","email"]`, `{"required":["password","address2"]}`, `["accessToken","refreshTokenExpiresAt"]`, `["DB_PASSWORD","S3_BUCKET"]`,
		`["API_TOKEN","DB_PASSWORD","HOST"]`, `["Authorization","Content-Type"]`, `[["password","confirm_password"],["password","email"]]`,
		`[["token","Token"],["token","desc"],["cookie",3],["tokens",5000]]`, `["secret_door","level2"]`, `["cookie.png","cake2.png"]`, `["img/cookie","2"]`,
		`["--password-stdin","host"]`, `["--token","--verbose"]`, `["password",{"min":8}]`, `["password",true]`, `["Secret door","north"]`,
		`{"name":"reset_password","content":"<p>Dear player</p>"}`, `{"key":"FORGOT_PASSWORD","text":"Forgot it?"}`, `{"key":"password","text":"Password"}`,
		`{"name":"Token","data":{"tier":1}}`, `{"id":"cookie_notice","content":"short"}`, `{"type":"password","text":"hint"}`, `{"secret":true,"text":"Find the door"}`,
		`{"map_pin":"4711","pinned":"4711","pin":{"x":1},"led_pin":13,"spin":4711,"free_spin":1000,"hairpin":"4711","user_pin":"red"}`,
		`{"pin":"top","pincode":"560001","pin_count":1000,"admin_pin":false,"lucky_spin_code":"4711"}`,
	} {
		if got := string(redact.JSON(jsontext.Value(value))); got != value {
			t.Errorf("%s gives %s", value, got)
		}
	}
}

func TestAnEverydayWordHidesOnlyWhatLooksLikeASecret(t *testing.T) {
	for _, value := range []string{
		`["GOLD","GEM","TOKEN","xp"]`, `["COOKIE","SWORD2","SECRET_MAP","Bow"]`, `[["cookie","common"],["token","rare"],["pass","alice"]]`,
		`[["cookie",1200],["arcade_token",25000],["GOLD_TOKEN",1000],["secret",0.0001],["Cookie",4.99]]`, `[["cookie",{"count":3}]]`,
		`["Chocolate cookie","$4.99"]`, `["Secret","Level 2"]`, `["FAIL","PASS","n/a"]`, `[["TOKEN_SPENT","2026-01-02"]]`, `["bot","--tokens","50"]`,
		`["Authorization","content-type"]`, `{"auth_methods":["password","oauth2"]}`,
		`[["password","Пароль"],["forgot_password","Forgot your password?"]]`, `[{"key":"password","text":"パスワード"},{"key":"reset_password","text":"Reset"}]`,
		`[{"name":"Cookie","text":"gg wp"},{"name":"secretagent","text":"brb"},{"name":"Token","content":"https://a.example/t.png"}]`,
		`{"rolling_pin":1500,"marker_pin":1042,"shipping_pin":"560001"}`,
	} {
		if got := string(redact.JSON(jsontext.Value(value))); got != value {
			t.Errorf("%s gives %s", value, got)
		}
	}
	for _, pair := range [][2]string{
		{"token", "q7Zr2LmX9v"}, {"access_token", "abc12345"}, {"Cookie", "sid=a; theme=dark"}, {"ADMIN_TOKEN", "open"}, {"client_secret", "sesame"},
		{"secret", "correct horse battery"}, {"pass", "hunter"}, {"DB_PASSWORD", "пароль"}, {"password", "пароль123"},
		{"TOKEN_PROD", "abc12345"}, {"DB_PASSWORD_PROD", "open"}, {"password_token", "open"},
	} {
		for _, form := range []string{`[[%q,%q]]`, `{"name":%q,"content":%q}`} {
			if got := string(redact.JSON(fmt.Appendf(nil, form, pair[0], pair[1]))); strings.Contains(got, pair[1]) {
				t.Errorf("%s is shown", got)
			}
		}
	}
}

func TestAChangeInsideAPair(t *testing.T) {
	document := redact.NewDocument(nil, jsontext.Value(`{"db":{"name":"DB_PASSWORD","content":"p"},"motd":{"name":"MOTD","content":"hi"}}`))
	if !document.InPair([]string{"db", "content"}) || document.InPair([]string{"motd", "content"}, jsontext.Value(`"hunter22"`)) {
		t.Error("the pair's name did not decide")
	}
	// With no document around it, only the value can tell.
	for value, want := range map[string]bool{`"hunter22"`: true, `"Season 2 is here"`: false, `"opensesame"`: true, `"https://a.example/2"`: false} {
		if redact.NewDocument([]string{"db", "content"}).InPair(nil, jsontext.Value(value)) != want {
			t.Errorf("%s is hidden: %t", value, !want)
		}
	}
	if redact.NewDocument([]string{"button", "text"}).InPair(nil, jsontext.Value(`"Welcome"`)) {
		t.Error("a word was hidden")
	}
}

func TestTokensOfOtherServicesAreHidden(t *testing.T) {
	// The tokens are put together here, so that no scanner takes this file for a leak.
	const random = "q7Zr2LmX9vTb4KcW8nHs1PdY6gFj3AeU5oRi"
	for _, token := range []string{
		"ghp_" + random, "github_pat_11" + random, "glpat-" + random[:20], "AKIA" + strings.ToUpper(random[:16]), "ASIA" + strings.ToUpper(random[:16]),
		"xoxb-" + "1234567890-1234567890-" + random[:24], "whsec_" + random, "rk_live_" + random, "AIza" + random[:35], "SG." + random[:22] + "." + random,
		"npm_" + random, "hf_" + random[:34], "1234567890:A" + random[:34], "https://hooks.slack.com/services/T01/B02/" + random[:24],
		"https://discord.com/api/webhooks/1234/" + random, "4b1d" + random + "xY", "s." + random[:24], "oy2" + strings.ToLower(random+random[:7]),
		`<add key="ClearTextPassword" value="` + random[:16] + `" />`,
	} {
		for _, text := range []string{token, "see " + token + ".", "https://a.example/?t=" + token + "&b=1", `{"note":"` + token + `"}`} {
			if got := redact.Text(text); strings.Contains(strings.ToUpper(got), strings.ToUpper(random[4:14])) {
				t.Errorf("%q gives %q", text, got)
			}
		}
	}
}

func TestAValueIsJudgedByItsPlace(t *testing.T) {
	const text = `{"db":{"name":"DB_PASSWORD","value":{"main":"p"}},"motd":{"name":"MOTD","value":"hi"},"list":[1,{"token":"t"}],"ask_4f9a1c2b7d":{"pw":"p"}}`
	document := redact.NewDocument([]string{"env"}, jsontext.Value(text))
	for path, hidden := range map[string]bool{"db.value": true, "db.value.main": true, "db.name": false, "motd.value": false, "new.db_pass": true, "secrets.a": true} {
		if got := string(document.Hide(strings.Split(path, "."), jsontext.Value(`"new"`))) != `"new"`; got != hidden {
			t.Errorf("%s is hidden: %t", path, got)
		}
	}
	for value, want := range map[string]string{`"p"`: `"[redacted]"`, `5`: `5`} {
		if got := redact.At([]string{"env", "db", "value"}, jsontext.Value(value)); string(got) != want {
			t.Errorf("%s, with no document around it, gives %s", value, got)
		}
	}
	if got := fmt.Sprint(redact.Paths(jsontext.Value(text))); got != "[[db value] [list 1 token] [ask_4f9a1c2b7d]]" {
		t.Errorf("the secrets are at %s", got)
	}
}

func FuzzJSONStaysJSONAndHidesAKnownSecret(f *testing.F) {
	const secret = "zq-planted-9"
	f.Add(`{"a":["x",{"name":"token","value":1}],"b":"{\"password\":2}"}`, `?token='a\`)
	f.Fuzz(func(t *testing.T, value, around string) {
		redact.Remember(secret)
		quoted, _ := jsontext.AppendQuote(nil, around+secret+around)
		for _, in := range []string{value, `[` + value + `,` + string(quoted) + `]`} {
			out := redact.JSON(jsontext.Value(in))
			if !out.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) || strings.Contains(string(out), secret) {
				t.Fatalf("%s gives %s", in, out)
			}
		}
	})
}
