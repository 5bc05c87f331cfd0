package projectfiles_test

import (
	"os"
	"path/filepath"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

// asBase returns options that prune against a copy of the folder as it is now.
func (w *world) asBase() options {
	o := options{Base: filepath.Join(w.TempDir(), "base"), Prune: true}
	w.must(os.CopyFS(o.Base, os.DirFS(w.folder)))
	return o
}

func TestAnUndonePruneIsToBeAppliedAgain(t *testing.T) {
	for _, hasBase := range []bool{false, true} {
		w, o := pulled(t), options{Prune: true}
		if hasBase {
			o = w.asBase()
		}
		for _, name := range []string{"rules/restock.json", "assets/pearl.json", "assets/gold.json", "scheduler/nightly-report.json"} {
			w.remove(name)
		}
		w.apply(o)
		w.undo()
		w.setField(emulator.Assets, "Gold", "type", `"theirs"`)
		w.wantPlan(options{Prune: true}, counts{Delete: 2, Change: 1, Drift: 1})
		w.wantText(w.pull(), "1 file added")
		w.apply(options{Prune: true})
		w.wantJSON(w.field(emulator.Tasks, "Nightly report", "enabled")+w.named(emulator.Rules, "Restock"), "false")
		w.wantSettled()
	}
}

func TestATaskWhoseFileHasNoSwitchComesBack(t *testing.T) {
	const name, file = "scheduler/sweep.json", `{"name": "Sweep", "cron": "0 3 * * *", "payload": {"action": "storage.cleanup_temp", "to": {"$env": "TO"}}}`
	for way, pause := range map[string]func(*world) options{
		"undo": func(w *world) options {
			w.undo()
			return options{}
		},
		"prune": func(w *world) options {
			w.remove(name)
			w.apply(options{Prune: true})
			return options{}
		},
		"revert in CI": func(w *world) options {
			w.remove(name)
			w.apply(options{Prune: true})
			w.remove(".synced")
			return w.asBase()
		},
	} {
		t.Run(way, func(t *testing.T) {
			w := pulled(t)
			w.env["TO"] = canary
			w.write(name, file)
			w.apply(options{})
			o := pause(w)
			w.write(name, file)
			w.wantPlan(o, counts{Change: 1}, "enabled: false → true")
			w.apply(o)
			w.wantJSON(w.field(emulator.Tasks, "Sweep", "enabled"), "true")
			w.wantSettled()
		})
	}

	w := pulled(t)
	w.env["TO"] = canary
	w.write(name, file)
	w.apply(options{})
	base := w.asBase()
	w.setField(emulator.Tasks, "Sweep", "enabled", "false")
	w.wantPlan(options{}, counts{Drift: 1})
	w.remove(".synced")
	w.wantPlan(base, counts{Drift: 1})
}
