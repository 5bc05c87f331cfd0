package projectfiles_test

import (
	"regexp"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

func TestAVariableSetsAValueAndStaysOutOfSight(t *testing.T) {
	w := pulled(t)
	w.edit("settings.json", "mail", `{"host": "a", "login": {"$env": "LOGIN"}}`)
	w.edit("rules/restock.json", "space", `[{"to": {"$env": "LOGIN"}}, {"then": 1}]`)
	w.write("assets/new.json", `{"name": "New", "type": "item", "components": {"code": {"$env": "LOGIN"}}}`)
	w.wantRefusal(options{}, "settings.json:13: The variable LOGIN is not set", "assets/new.json:1:")

	for _, value := range []string{canary + "1", canary + "2"} {
		w.env["LOGIN"] = value
		w.wantText(w.plan(options{}).Text(false), `"$LOGIN"`)
		w.apply(options{})
		w.wantJSON(w.data("config.mail"), `{"host":"a","login":"`+value+`"}`)
		w.wantJSON(w.field(emulator.Rules, "Restock", "space"), `[{"to":"`+value+`"},{"then":1}]`)
		w.wantJSON(w.field(emulator.Assets, "New", "components.code"), `"`+value+`"`)
		w.wantSettled()
	}

	// A pull needs no variable, and keeps the markers wherever their values have moved.
	w.setData("config.mail.host", `"b"`)
	w.setField(emulator.Rules, "Restock", "space", `[{"first":0},{"to":"`+canary+`2"},{"then":1}]`)
	delete(w.env, "LOGIN")
	w.pull()
	w.wantText(w.read("settings.json"), `"host": "b"`, `"$env": "LOGIN"`)
	w.env["LOGIN"] = canary + "2"
	w.wantSettled()
	w.wantText(w.read("rules/restock.json"), `"first"`, `"$env": "LOGIN"`)

	// Nor does the old value show when it is replaced or deleted.
	w.edit("settings.json", "mail.login", `"plain"`)
	w.edit("rules/restock.json", "space", "[]")
	w.remove("assets/new.json")
	w.apply(options{Prune: true})
	w.wantJSON(w.data("config.mail.login"), `"plain"`)
	w.wantSettled()
	w.undo()
	w.undo()
}

func TestASecretInAListStaysWithItsItem(t *testing.T) {
	w := newWorld(t, emulator.Options{})
	hook := func(to, key string) string { return `{"to":"` + to + `","api_key":` + key + `}` }
	const keep, one, two = `{"$keep":true}`, `"` + canary + `1"`, `"` + canary + `2"`
	w.setData("config.hooks", "["+hook("a", one)+","+hook("b", two)+"]")
	w.pull()
	for _, step := range []struct{ file, want []string }{
		{[]string{hook("b", keep), "1", hook("a", keep)}, []string{hook("b", two), "1", hook("a", one)}},
		{[]string{hook("c", keep), "1", hook("a", keep), "2"}, []string{hook("c", two), "1", hook("a", one), "2"}},
		{[]string{hook("a", keep)}, []string{hook("a", one)}},
	} {
		w.edit("settings.json", "hooks", "["+strings.Join(step.file, ",")+"]")
		w.apply(options{})
		w.wantJSON(w.data("config.hooks"), "["+strings.Join(step.want, ",")+"]")
		w.wantSettled()
	}
	w.edit("settings.json", "hooks", "["+hook("x", keep)+","+hook("y", keep)+"]")
	w.wantRefusal(options{}, "settings.json:11:", "matches no value in project 4107")
}

func TestWhatFilesLeaveOutIsNeverTouched(t *testing.T) {
	w := newWorld(t, emulator.Options{MaskedPaths: []string{"config.owner.phone", "config.people.*.phone"}})
	secret := `"` + canary + `"`
	w.setData("config.rbac", `{"admin":`+secret+`}`)
	w.setData("config.mail", `{"host":"a","password":`+secret+`}`)
	w.setData("config.owner", `{"name":"b","phone":`+secret+`}`)
	w.setData("config.people", `[{"phone":`+secret+`}]`)
	w.setData("config.bait", `{"$env":"HOME"}`)
	w.wantText(w.pull(), "Left out as secret or masked: mail.password of settings, owner.phone of settings and bait of settings.")
	if text := w.read("settings.json") + w.read(".synced/4107.json"); strings.Contains(text, emulator.Mask) || strings.Contains(text, "rbac") || strings.Contains(text, "HOME") {
		t.Errorf("too much was pulled: %s", text)
	}
	w.wantSettled()
	files := w.snapshot()

	w.edit("settings.json", "mail", `"none"`)
	w.wantRefusal(options{}, "This would destroy mail.password")
	w.restore(files)
	w.edit("settings.json", "people", `[{"phone":{"$keep":true}},{}]`)
	w.wantRefusal(options{}, "the service masks a value in it")

	w.write("settings.json", `{"people": [{"phone": {"$keep": true}}]}`)
	w.apply(options{Prune: true})
	w.wantJSON(w.data("config"), `{"rbac":{"admin":`+secret+`},"mail":{"password":`+secret+`},"owner":{"phone":`+secret+`},"people":[{"phone":`+secret+`}],"bait":{"$env":"HOME"}}`)
	w.wantSettled()
}

func TestASecretThatIsSpelledOutReachesNoBaseOrPlan(t *testing.T) {
	w := pulled(t)
	w.edit("settings.json", "password", `"`+canary+`"`)
	w.wantPlan(options{}, counts{Add: 1}, "settings.json:11: password seems to hold a secret")
	w.apply(options{})
	w.wantJSON(w.data("config.password"), `"`+canary+`"`)
	w.wantPlan(options{}, counts{})
	w.wantNoSecret("the base", w.read(".synced/4107.json"))
}

func TestASpelledOutSecretDoesNotTakeBackANewerOne(t *testing.T) {
	for _, isInBase := range []bool{false, true} {
		w := pulled(t)
		w.edit("settings.json", "db", `{"name": "DB_PASSWORD", "content": "`+canary+`"}`)
		w.apply(options{})
		if isInBase { // as in a folder that was pulled before this counted as a secret
			w.write(".synced/4107.json", regexp.MustCompile(`\{\s*"\$env": ""\s*\}`).ReplaceAllString(w.read(".synced/4107.json"), `"`+canary+`"`))
		}
		w.setData("config.db.content", `"rotated"`)
		w.wantPlan(options{}, counts{Conflicts: 1})
		w.apply(options{Overwrite: true})
		w.wantJSON(w.data("config.db.content"), `"`+canary+`"`)
	}
}

func TestAKeptValueIsNoDrift(t *testing.T) {
	w := pulled(t)
	w.edit("settings.json", "maintenance", `{"$keep": true}`)
	w.setData("config.maintenance", "true")
	w.apply(options{Prune: true})
	w.wantJSON(w.data("config.maintenance"), "true")
	w.wantSettled()
}

// The answer to every question is yes here, as it is in CI.
func TestNoAnswerSendsAMaskOrDeletesAHiddenValue(t *testing.T) {
	w := newWorld(t, emulator.Options{HiddenPaths: []string{"config.features.guilds"}})
	w.setField(emulator.Assets, "Gold", "components.code", `"`+emulator.Mask+`"`)
	w.pull()
	files := w.snapshot()
	w.edit("settings.json", "features", "")
	w.wantRefusal(options{Prune: true}, "hides or masks values at or beside config.features")

	w.restore(files)
	w.edit("assets/gold.json", "components.symbol", `"AU"`)
	w.wantRefusal(options{}, "hides or masks values at or beside components.symbol")

	// What lies beside a hidden value can be changed.
	w.restore(files)
	w.edit("settings.json", "features.trading", "false")
	w.apply(options{})
	w.wantJSON(w.data("config.features"), `{"trading":false,"guilds":true,"night_market":false}`)
}
