package projectfiles_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"agentstack-sidecar/mcpclient/emulator"
)

func TestFilesAsPeopleSaveThemAreNoChange(t *testing.T) {
	w := pulled(t)
	clean := w.snapshot()
	for name, save := range map[string]func(string) string{
		"bom":      func(text string) string { return "\uFEFF" + text },
		"crlf":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"comments": func(text string) string { return "// Mine.\n" + strings.Replace(text, "\n}", ", /* last */\n}", 1) },
		"one line": func(text string) string {
			return strings.NewReplacer("\n", "", "  ", "\t", "1.10", "1.1").Replace(text)
		},
		"order": func(text string) string {
			if lines := strings.Split(text, "\n"); strings.HasSuffix(lines[1], ",") && strings.HasSuffix(lines[2], ",") {
				return strings.Join(append([]string{lines[0], lines[2], lines[1]}, lines[3:]...), "\n")
			}
			return text
		},
		"utf-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
	} {
		t.Log(name)
		for file, text := range clean {
			w.write(file, save(text))
		}
		w.write("rules/README.md", "Not JSON.")
		w.write("rules/._restock.json", "\x00")
		w.wantSettled()
	}
}

func TestAPullKeepsCommentsAndLayout(t *testing.T) {
	w := pulled(t)
	text := strings.ReplaceAll(strings.Replace(w.read("settings.json"), `"dark",`, `"dark", // after a vote`, 1), "\n", "\r\n")
	w.write("settings.json", text)
	w.setData("config.theme", `"light"`)
	w.pull()
	if got, want := w.read("settings.json"), strings.Replace(text, "dark", "light", 1); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFaultyFileStopsEverything(t *testing.T) {
	w := pulled(t)
	editEverything(w)
	w.setData("config.banner", `"Theirs"`)
	clean := w.snapshot()
	for _, fault := range []struct{ name, text, want string }{
		{"rules/restock.json", "{\n  \"name\": \"Restock\"\n  \"a\": 1\n}", "rules/restock.json:3: It is not valid JSON"},
		{"rules/restock.json", "", "rules/restock.json:1: It is not valid JSON"},
		{"rules/restock.json", "{\"a\": 1,\n\"a\": 2}", "rules/restock.json:2: It is not valid JSON"},
		{"settings.json", "{\n<<<<<<< HEAD\n=======\n>>>>>>> main\n}", "settings.json:2: It holds a merge marker"},
		{".synced/4108.json", "{\r\n\r\n<<<<<<< HEAD", ".synced/4108.json:3: It holds a merge marker"},
		{"settings.json", "[]", "settings.json:1: It must hold a JSON object"},
		{"settings.json", "{\n\"rbac\": {}}", "settings.json:2: rbac is the platform's own state"},
		{"settings.json", `{"a": "[redacted]"}`, "looks like a mask"},
		{"settings.json", `{"a": {"$env": "AGENTSTACK_API_KEY"}}`, "may hold your credential"},
		{"settings.json", `{"a": {"$env": "A", "b": 1}}`, "with nothing else in the object"},
		{"rules/Restock.json", `{"name": "Other"}`, "rules/restock.json:1: Its name differs only in case"},
		{"rules/twin.json", "{\n\"name\": \"Restock\"}", `rules/twin.json:2: rules/restock.json has the name "Restock" too`},
		{"rules/old/a.json", "{}", "rules/old: Files cannot be kept in a folder here"},
		{"rules/a.JSON", "{}", "rules/a.JSON: Its name must end in .json"},
		{"rules/a.json", "{}", `rules/a.json:1: A new rule needs a "name"`},
		{"overrides/production.json", "{}", "must be named after a project's id"},
		{"overrides/4107.json", "{\n\"setings\": {}}", `overrides/4107.json:2: "setings" names no managed file`},
		{"overrides/4107.json", "{\"settings\": {\n\"rbac\": 1}}", "overrides/4107.json:2: rbac is the platform's"},
		{"agentstack-project.json", `{"version": 2}`, "It has version 2, and this release reads version 1"},
		{".synced/4107.json", `{"version": 2}`, "It has version 2"},
		{"agentstack-project.json", `{"version": 1, "manage": [], "baseUrl": "x"}`, `There is no setting "baseUrl"`},
		{"agentstack-project.json", `{"version": 1, "manage": ["users"]}`, `"users" cannot be managed: the choices are settings, rules`},
		{"agentstack-project.json", `{"version": 1, "manage": ["data/../../x"]}`, "cannot be managed"},
		{"agentstack-project.json", `{"version": 1, "manage": ["data/logic"]}`, "the platform keeps its own state there"},
		{"agentstack-project.json", `{"version": 1, "manage": ["settings", "data/config.features"]}`, "it overlaps settings"},
	} {
		if fault.name == "rules/Restock.json" && runtime.GOOS != "linux" {
			continue
		}
		w.write(fault.name, fault.text)
		files := w.snapshot()
		w.wantRefusal(options{Prune: true}, fault.want)
		if _, err := w.tryPull(); err == nil {
			t.Errorf("a pull went on past %s", fault.want)
		}
		w.wantFiles(files)
		w.restore(clean)
	}
	w.edit("scheduler/new.json", "cron", `"every day"`)
	w.wantRefusal(options{}, "scheduler/new.json:3:", "cron expression")
}

func TestTwoRecordsOfOneNameStopEverything(t *testing.T) {
	w := pulled(t)
	w.service.SetRow(emulator.Harbor, emulator.Rules, `{"id":"twin","name":"Restock","triggers":[]}`)
	w.wantRefusal(options{}, `rules/restock.json:2: In project 4107, more than one rule has the name "Restock" (rule_restock, twin)`)
	w.folder = t.TempDir()
	_, err := w.tryPull()
	w.wantText(fmt.Sprint(err), "more than one rule")
	w.wantFiles(map[string]string{})

	// Names that only give one file name get a file each.
	w.service.SetRow(emulator.Harbor, emulator.Rules, `{"id":"twin","name":"restock!","triggers":[]}`)
	w.pull()
	w.wantText(w.read("rules/restock-2.json"), "restock!")
	w.wantSettled()
}

func TestNoLinkLeadsOutOfTheFolder(t *testing.T) {
	w := pulled(t)
	outside := t.TempDir()
	w.must(os.WriteFile(filepath.Join(outside, "a.json"), []byte(`{"name":"`+canary+`"}`), 0o600))
	files := w.snapshot()
	for name, target := range map[string]string{"rules": outside, ".synced": outside, "settings.json": filepath.Join(outside, "a.json")} {
		w.restore(files)
		w.remove(name)
		if err := os.Symlink(target, w.path(name)); err != nil {
			t.Skip("links cannot be made here: ", err)
		}
		w.wantRefusal(options{Prune: true}, name, "escapes")
		_, err := w.tryPull()
		w.wantText(fmt.Sprint(err), "escapes")
	}
}

func TestTwoServicesKeepTheirBasesApart(t *testing.T) {
	w, other := pulled(t), newWorld(t, emulator.Options{})
	other.folder = w.folder
	other.setData("config.theme", `"other"`)
	other.wantPlan(options{}, counts{Change: 1})
	other.apply(options{})
	other.wantSettled()
	w.wantSettled()
}

func TestAFolderOfVersion1Opens(t *testing.T) {
	w := newWorld(t, emulator.Options{})
	w.must(os.CopyFS(w.folder, os.DirFS("testdata/version-1")))
	// The sample is of the default service, and the test's has another origin.
	tag := func(origin string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(origin))) }
	w.write(".synced/4107.json", strings.Replace(w.read(".synced/4107.json"), tag("https://agentstack.tech"), tag(w.request().Origin()), 1))
	w.env["MAIL_PASSWORD"] = canary
	w.wantPlan(options{}, counts{Add: 3, Change: 2, Drift: 3}, `~ banner: "Welcome aboard" → "Live"`, `~ name: "Restock" → "Refill"`, "~ starting_gold: 200 → 250", "rules/unanswered.json (new rule)")
}

func TestAFirstPullThatFailsLeavesNoFolder(t *testing.T) {
	w := newWorld(t, emulator.Options{})
	top := t.TempDir()
	w.folder, w.project = filepath.Join(top, "ops", "files"), 999
	if _, err := w.tryPull(); err == nil {
		t.Fatal("a project that does not exist was pulled")
	}
	if left, err := os.ReadDir(top); len(left) > 0 || err != nil {
		t.Errorf("it left %v, %v", left, err)
	}
}
