package projectfiles_test

import (
	"fmt"
	"testing"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

func TestAnApplyIntoASandboxStaysToBeApplied(t *testing.T) {
	w := newWorld(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}})
	w.pull()
	w.edit("settings.json", "theme", `"light"`)
	w.wantText(w.apply(options{}), "sandbox")
	w.wantPlan(options{}, counts{Change: 1}, "may land in a sandbox")

	// Neither an apply that finds the value in the sandbox nor one that fails halfway lets a pull discard it.
	w.wantText(w.apply(options{}), "Nothing was sent", "in a sandbox")
	w.wantPlan(options{}, counts{Change: 1})
	w.edit("settings.json", "banner", `"Mine"`)
	w.edit("assets/gold.json", "price_usdt", `"2"`)
	w.service.QueueFault(emulator.Fault{Kind: emulator.FaultStepError, Action: "assets.update", Code: "validation_error"}, 1, emulator.Calls("assets.update"))
	_, err := w.tryApply(options{})
	w.wantText(fmt.Sprint(err), "Saved: config.banner")
	w.wantPlan(options{}, counts{Change: 3})
}

func TestARecordInASandboxIsNotCreatedAgain(t *testing.T) {
	w := newWorld(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}})
	w.pull()
	w.project = empty
	clone := w.snapshot()
	w.apply(options{})
	creates := func() string {
		return fmt.Sprint(w.service.Writes()["logic.create"], w.service.Writes()["assets.create"])
	}
	w.wantText(creates(), "3 5")

	w.write("rules/later.json", `{"name": "Later"}`)
	w.wantText(w.plan(options{}).Text(false), `assets/gold.json (the sandbox "auto")`, "9 changes waiting for a sandbox")
	w.apply(options{})
	w.wantText(w.pull(), "Nothing to pull")
	w.apply(options{})
	// Another clone has no note of what was sent.
	own := w.snapshot()
	w.restore(clone)
	w.apply(options{})
	w.wantText(creates(), "4 5")

	w.restore(own)
	w.edit("rules/later.json", "priority", "3")
	w.promote()
	w.wantPlan(options{}, counts{Change: 1})
	w.wantJSON(w.field(emulator.Rules, "Welcome bonus", "space.0.grant"), w.field(emulator.Assets, "Gold", "id"))
}

func TestASandboxThatSaysNothingAndTakesOnlySomeKinds(t *testing.T) {
	w := newWorld(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}, SilentDiversion: true})
	w.pull()
	w.write("assets/new.json", `{"name": "New", "type": "item"}`)
	w.write("scheduler/new.json", `{"name": "New", "cron": "0 9 * * 1"}`)
	w.wantText(w.apply(options{}), "into a sandbox")
	w.wantPlan(options{}, counts{Waiting: 1})
}

func (w *world) promote() {
	r := w.request()
	sandboxes, err := r.Client.All(w.Context(), *resource.Sandboxes.List, w.project)
	w.must(err)
	ctx, err := r.Approve(w.Context(), session.Change{Project: w.project, Summary: "Promote"})
	w.must(err)
	_, err = r.Client.Call(ctx, w.project, resource.ActionPromoteSandbox, mcpclient.Params{"env_uuid": sandboxes[0].ID})
	w.must(err)
}

func TestASandboxThatCannotBeReadLetsNothingBeCreatedTwice(t *testing.T) {
	w := newWorld(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}})
	w.pull()
	w.write("rules/new.json", `{"name": "New"}`)
	w.apply(options{})
	w.service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 400}, 1, emulator.Calls("generation.diff_vs_prod"))
	w.wantRefusal(options{}, `Cannot tell whether the sandbox "auto" holds`)
	w.service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 403}, 10, emulator.Calls("generation.list"))
	w.wantPlan(options{}, counts{Waiting: 1}, "a sandbox that cannot be read")
}

func TestAJobSucceedsOnlyOnceProductionHasItsChanges(t *testing.T) {
	for _, isSilent := range []bool{false, true} {
		w := newWorld(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}, SilentDiversion: isSilent})
		w.pull()
		base, checkout := w.asBase(), w.read(".synced/4107.json")
		job := func() string {
			w.write(".synced/4107.json", checkout)
			_, err := w.tryApply(base)
			return fmt.Sprint(err)
		}
		w.edit("settings.json", "theme", `"light"`)
		w.wantText(job(), "Apply again once")
		w.wantText(job(), "Nothing was sent", "Apply again once")
		w.write("assets/new.json", `{"name": "New", "type": "item"}`)
		w.write("scheduler/new.json", `{"name": "New", "cron": "0 9 * * 1"}`)
		w.wantText(job(), "into a sandbox", "Apply again once")
		w.edit("assets/new.json", "price_usdt", `"3"`)
		w.wantText(job(), "1 change waiting for a sandbox", "Apply again once")
		w.promote()
		w.wantPlan(base, counts{Change: 1})
		w.wantText(job(), "Apply again once")
		w.promote()
		w.wantText(job(), "<nil>")
		w.wantJSON(w.field(emulator.Assets, "New", "price_usdt"), `"3"`)
	}
}

func TestAJobThatWouldCreateARecordAgainSucceeds(t *testing.T) {
	w := newWorld(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}})
	w.pull()
	base := w.asBase()
	w.write("rules/new.json", `{"name": "New"}`)
	w.service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 403}, 10, emulator.Calls("generation.list"))
	w.wantText(w.apply(base), "into a sandbox")
}

func TestARecordThatASandboxHasDeletedIsNotDeletedAgain(t *testing.T) {
	w := newWorld(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}})
	w.pull()
	w.remove("assets/gold.json")
	w.apply(options{Prune: true})
	w.remove("assets/pearl.json")
	w.wantText(w.apply(options{Prune: true}), "1 deleted", "1 change waiting for a sandbox")
	w.promote()
	w.wantPlan(options{Prune: true}, counts{})
}
