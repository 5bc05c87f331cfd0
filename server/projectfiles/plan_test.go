package projectfiles_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
)

func pulled(t *testing.T) *world {
	w := newWorld(t, emulator.Options{})
	w.pull()
	return w
}

func TestOneFolderFillsAnEmptyProjectAndIsUndone(t *testing.T) {
	onBothGenerations(t, func(t *testing.T, form emulator.Options) {
		form.UpdateReplacesData = true
		w := newWorld(t, form)
		w.pull()
		source := w.snapshot()
		w.write("overrides/4110.json", `{"settings": {"banner": "Live", "features.trading": false}, "rules/restock.json": {"priority": 5}}`)
		w.wantSettled()

		w.project = empty
		w.wantText(w.apply(options{}), "17 added", "undo entry 1")
		w.wantSettled()
		gold, restock := w.field(emulator.Assets, "Gold", "id"), w.field(emulator.Rules, "Restock", "id")

		// A folder that is pulled afresh from it differs only in the overrides and the ids.
		shared := w.folder
		w.folder = t.TempDir()
		w.pull()
		source["settings.json"] = with(with(source["settings.json"], "banner", `"Live"`), "features.trading", "false")
		source["rules/restock.json"] = with(source["rules/restock.json"], "priority", "5")
		delete(source, ".synced/4107.json")
		for name, text := range source {
			w.wantJSON(w.read(name), strings.NewReplacer(`"asset_gold"`, gold, `"rule_restock"`, restock).Replace(text))
		}

		w.folder = shared
		w.undo()
		w.wantJSON(w.data("config.banner")+strings.Join(w.service.Rows(empty, emulator.Rules), "")+strings.Join(w.service.Rows(empty, emulator.Assets), ""), "")
		w.wantJSON(w.field(emulator.Tasks, "Nightly report", "enabled"), "false")
		// What was undone is to be applied again, and a pull keeps it.
		w.wantText(w.pull(), "Nothing to pull")
		w.wantPlan(options{}, counts{Add: 13, Change: 4})
		w.apply(options{})
		w.wantSettled()

		w.project = emulator.Harbor
		w.wantSettled()
		w.wantJSON(w.data("config.banner"), `"Welcome aboard"`)
	})
}

func TestAPullKeepsEachProjectsOverridesApart(t *testing.T) {
	w := pulled(t)
	w.write("overrides/4107.json", "{\n  // Only here.\n  \"settings\": {\"banner\": \"Here\", \"theme\": \"blue\"},\n  \"assets/pearl\": {\"price_usdt\": \"9\"}\n}\n")
	w.apply(options{})
	w.setData("config.banner", `"Theirs"`)
	w.setData("config.theme", "")
	w.setData("config.max_players", "8")
	w.deleteRecord(emulator.Assets, "Pearl")
	w.wantText(w.pull(), "2 files changed, 1 file removed")
	w.wantText(w.read("settings.json"), `"Welcome aboard"`, `"dark"`, `"max_players": 8`)
	w.wantJSON(w.value("overrides/4107.json"), `{"settings": {"banner": "Theirs", "theme": {"$keep": true}}}`)
	w.wantText(w.read("overrides/4107.json"), "// Only here.")
	w.wantSettled()
}

func TestAPlanTellsYoursFromDriftAndConflicts(t *testing.T) {
	w := pulled(t)
	w.edit("settings.json", "theme", `"light"`)
	w.edit("settings.json", "max_players", "100")
	w.edit("settings.json", "limits", `{"mine": 1}`)
	w.edit("settings.json", "maintenance", "")
	w.setData("config.max_players", "32")
	w.setData("config.limits", `{"theirs": 2}`)
	w.setField(emulator.Rules, "Restock", "priority", "7")
	want := `Plan for Harbor (4107)

Conflicts: changed both in the files and on the service
  settings.json
    ! max_players: base 64, mine 100, theirs 32

Your changes
  settings.json
    ~ theme: "dark" → "light"
    + limits.mine: 1

Gone from the files, and deleted only with --prune
  settings.json
    - maintenance: false

Drift: changed on the service, and left alone
  settings.json
    + limits.theirs: 2
  rules/restock.json
    ~ priority: 20 → 7

1 to add, 1 to change, 0 to delete; 1 conflict, 1 deletion waiting for --prune, 2 changes on the service.
`
	if got := w.plan(options{}).Text(false); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	w.wantJSON(gjson.GetBytes(w.plan(options{}).JSON(), "drift.1").Raw,
		`{"file":"rules/restock.json","resource":"rules/rule_restock","name":"Restock","path":"priority","op":"change","base":20,"theirs":7}`)
	w.wantRefusal(options{}, "1 conflict", "base 64, mine 100, theirs 32")

	_, err := w.tryPull()
	w.wantText(err.Error(), "2 files changed", "! max_players")
	w.wantPlan(options{}, counts{Add: 1, Change: 1, Conflicts: 1, Unpruned: 1})
	w.apply(options{Overwrite: true})
	w.wantJSON(gjson.Get(w.data("config"), "[max_players,maintenance,limits]").Raw, `[100,false,{"mine":1,"theirs":2}]`)
	w.wantPlan(options{}, counts{Unpruned: 1})
}

func TestOnlyWhatTheBaseHadIsDeleted(t *testing.T) {
	w := pulled(t)
	w.remove("rules")
	w.remove("scheduler/nightly-report.json")
	w.remove("settings.json")
	w.service.SetRow(emulator.Harbor, emulator.Rules, `{"id":"theirs","name":"Theirs","triggers":[]}`)
	w.setField(emulator.Rules, "Restock", "priority", "7")
	w.wantPlan(options{}, counts{Conflicts: 1, Unpruned: 3, Drift: 2}, "rules/theirs.json (only on the service)", "(a task can only be paused)")

	// With no base there is nothing to delete.
	files := w.snapshot()
	w.remove(".synced")
	w.wantPlan(options{Prune: true}, counts{Drift: 6})

	w.restore(files)
	w.apply(options{Prune: true, Overwrite: true})
	w.wantJSON(strings.Join(w.service.Rows(emulator.Harbor, emulator.Rules), ""), w.named(emulator.Rules, "Theirs"))
	w.wantText(w.pull(), "2 files added")
	w.wantSettled()

	// The paused task comes back with its file.
	w.write("scheduler/nightly-report.json", `{"name": "Nightly report", "enabled": true}`)
	w.wantPlan(options{}, counts{Change: 1}, `no longer has "task_type", "schedule" and "payload"`)
	w.apply(options{})
	w.wantJSON(w.field(emulator.Tasks, "Nightly report", "[enabled,schedule]"), `[true,"0 0 * * *"]`)
	w.wantSettled()
}

func TestAnEarlierRevisionServesAsTheBase(t *testing.T) {
	w := pulled(t)
	w.remove(".synced")
	w.write("assets/plain.json", `{"name": "Plain", "type": "item"}`)
	w.apply(options{})
	w.remove(".synced")
	base := options{Base: filepath.Join(t.TempDir(), "base"), Prune: true}
	w.must(os.CopyFS(base.Base, os.DirFS(w.folder)))

	w.edit("rules/restock.json", "name", `"Refill"`)
	w.remove("assets/pearl.json")
	w.setData("config.theme", `"theirs"`)
	for range 2 { // as CI runs it again
		w.apply(base)
		w.remove(".synced")
		w.wantPlan(base, counts{Drift: 1})
	}
	w.wantJSON(w.field(emulator.Rules, "Refill", "id")+w.named(emulator.Assets, "Pearl"), `"rule_restock"`)

	// The task that one revision has paused is no drift for the next.
	w.remove("scheduler/nightly-report.json")
	w.apply(base)
	w.remove(".synced")
	base.Base = w.folder
	w.wantPlan(base, counts{Drift: 1})
	w.wantJSON(w.field(emulator.Tasks, "Nightly report", "enabled"), "false")
	w.wantRefusal(options{Base: t.TempDir()}, "The base", "has no agentstack-project.json")
}

func TestWhatChangesWhileTheQuestionIsOpenStopsTheApply(t *testing.T) {
	for want, meanwhile := range map[string]func(*world){
		"Someone else has changed": func(w *world) { w.setData("config.theme", `"theirs"`) },
		`created the rule "New rule" meanwhile`: func(w *world) {
			w.service.SetRow(emulator.Harbor, emulator.Rules, `{"id":"theirs","name":"New rule","triggers":[]}`)
		},
	} {
		w := pulled(t)
		editEverything(w)
		w.whileAsked = func() { meanwhile(w) }
		w.wantRefusal(options{}, want)
	}
}

func TestTheServicesTextStaysText(t *testing.T) {
	w := newWorld(t, emulator.Options{})
	w.service.SetProjectName(emulator.Harbor, "```\n# [x](https://example.com)")
	w.pull()
	w.service.SetRow(emulator.Harbor, emulator.Rules, `{"id":"x","name":"../../\u001b[2J`+"````"+`\n<img>","triggers":[]}`)
	w.setData("config", with(w.data("config"), "\n```\n@all\u001b[2J", "\"```\""))
	plan := w.plan(options{})
	if text := plan.Text(false); strings.Contains(text, "\x1b") {
		t.Errorf("a terminal would obey %q", text)
	}
	fence := ""
	for line := range strings.Lines(plan.Markdown()) {
		switch marks := line[:len(line)-len(strings.TrimLeft(line, "`"))]; {
		case fence == "" && marks != "":
			fence = marks
		case fence != "" && len(marks) >= len(fence):
			fence = ""
		case fence == "" && strings.ContainsAny(line, "<[@`"):
			t.Errorf("outside a fence: %q", line)
		}
	}
	w.pull()
	w.wantText(w.read("rules/2j-img.json"), "../../")
}

func TestANewRecordThatTheServiceChangesIsReported(t *testing.T) {
	w := pulled(t)
	w.write("scheduler/new.json", `{"name": "New", "schedule": "0 9 * * 1", "enabled": false, "colour": "red"}`)
	w.service.BeforeStep(func(step emulator.Step) {
		if step.Action == "scheduler.create_task" && !gjson.Get(step.Params, "cron").Exists() {
			t.Errorf("a create is documented to take cron: %s", step.Params)
		} else if step.Action == "scheduler.get_task" {
			w.setField(emulator.Tasks, "New", "enabled", "true") // as if the create had ignored it
		}
	})
	w.wantText(w.apply(options{}), "did not keep colour", "made the task with enabled set to true")
	w.service.BeforeStep(nil)
	w.wantPlan(options{}, counts{Change: 1}, "~ enabled: true → false")
	w.apply(options{})
	w.wantSettled()
}

func TestAnApplyThatFailedHalfwayIsUndoneAndKeptInTheFiles(t *testing.T) {
	w := pulled(t)
	editEverything(w)
	w.service.QueueFault(emulator.Fault{Kind: emulator.FaultStepError, Action: "assets.create", Code: "validation_error"}, 1, emulator.Calls("assets.create"))
	want := w.plan(options{}).Counts()
	_, err := w.tryApply(options{})
	w.wantText(fmt.Sprint(err), "Saved: config.theme", "Not saved:")
	w.undo()
	w.pull()
	w.wantPlan(options{}, want)
}

func TestAnApplyWithNothingToSendKeepsAnotherWindowsBases(t *testing.T) {
	w := pulled(t)
	w.edit("settings.json", "theme", `"light"`)
	w.setData("config.theme", `"light"`)
	slow := w.plan(options{})
	w.edit("settings.json", "theme", `"blue"`)
	w.apply(options{Overwrite: true})
	files := w.snapshot()
	_, err := slow.Apply(t.Context(), false)
	w.wantText(fmt.Sprint(err), "changed meanwhile")
	w.wantFiles(files)
}
