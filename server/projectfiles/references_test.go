package projectfiles_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/projectfiles"
)

func (w *world) id(list emulator.List, name string) string {
	return gjson.Get(w.named(list, name), "id").Str
}

// shipped returns a folder of Harbor's that has been applied to a second project.
func shipped(t *testing.T) *world {
	w := pulled(t)
	w.project = empty
	w.apply(options{})
	return w
}

func TestIdsInFilesBecomeThoseOfTheProject(t *testing.T) {
	onBothGenerations(t, func(t *testing.T, form emulator.Options) {
		const shop = `{"sells":["%[1]s"],"prices":{"%[1]s":5},"link":"/items/%[1]s?v=1","other":"asset_gold_2"}`
		w := newWorld(t, form)
		w.setData("config.shop", fmt.Sprintf(shop, "asset_gold"))
		w.setField(emulator.Assets, "Gold", "components.from", `"asset_pearl"`)
		w.pull()
		w.project = empty
		w.setData("config.shop", `{"prices":{}}`)
		w.wantText(w.plan(options{}).Text(false), `"grant":"(id of the new assets/gold)"`)
		w.apply(options{})
		gold := w.id(emulator.Assets, "Gold")
		w.wantJSON(w.data("config.shop"), fmt.Sprintf(shop, gold))
		w.wantJSON(w.field(emulator.Assets, "Gold", "components.from"), w.field(emulator.Assets, "Pearl", "id"))
		w.wantJSON(w.field(emulator.Rules, "Welcome bonus", "space.0.grant"), `"`+gold+`"`)
		w.wantJSON(w.field(emulator.Tasks, "Restock market", "payload.logic_id"), w.field(emulator.Rules, "Restock", "id"))
		w.wantSettled()

		// An editor marks no edit.
		at, _ := projectfiles.Locate(w.path("settings.json"))
		applied, _ := at.Inspect(w.read("settings.json"), w.request().Origin(), w.project)
		w.wantJSON(string(applied), w.value("settings.json"))

		// A pull keeps the file's ids, and one that it adds is translated on the way back.
		w.setData("config.shop.prices."+gold, "6")
		w.setData("config.shop.sells", fmt.Sprintf("[%q,%q]", gold, w.id(emulator.Assets, "Pearl")))
		w.pull()
		w.wantSettled()
		w.wantText(w.read("settings.json"), `"asset_gold": 6`)
		w.project = emulator.Harbor
		w.apply(options{})
		w.wantJSON(w.data("config.shop.prices"), `{"asset_gold":6}`)
		w.wantJSON(w.data("config.shop.sells"), `["asset_gold","asset_pearl"]`)
		w.wantSettled()
	})
}

func TestIdsAreTranslatedInAnEarlierRevision(t *testing.T) {
	w := shipped(t)
	w.remove(".synced/4110.json")
	base := w.asBase()
	w.wantPlan(base, counts{})

	// The next revision drops the asset, and names another in its place.
	w.project = emulator.Harbor
	w.setField(emulator.Rules, "Welcome bonus", "space", `[{"grant":"asset_pearl"}]`)
	w.deleteRecord(emulator.Assets, "Gold")
	w.pull()
	w.project = empty
	w.wantPlan(base, counts{Change: 1, Delete: 1})
	w.apply(base)
	w.wantJSON(w.field(emulator.Rules, "Welcome bonus", "space.0.grant"), w.field(emulator.Assets, "Pearl", "id"))
}

func TestAnIdThatWasCopiedAsItIsGetsMended(t *testing.T) {
	w := pulled(t)
	files := w.snapshot()
	w.remove(".synced")
	w.project = empty
	w.apply(options{})
	w.wantJSON(w.field(emulator.Rules, "Welcome bonus", "space.0.grant"), `"asset_gold"`)
	w.write(".synced/4107.json", files[".synced/4107.json"])
	w.apply(options{})
	w.wantJSON(w.field(emulator.Rules, "Welcome bonus", "space.0.grant"), w.field(emulator.Assets, "Gold", "id"))
}

func TestAnIdInAnOverrideIsTranslatedUnlessItIsInDoubt(t *testing.T) {
	w := pulled(t)
	w.project = empty
	w.service.SetRow(empty, emulator.Assets, `{"id":"asset_gold","name":"Storm Sail","type":"item"}`)
	w.write("overrides/4110.json", `{"rules/welcome-bonus": {"space": [{"grant": "asset_pearl", "also": "asset_gold"}]}}`)
	w.apply(options{})
	space := fmt.Sprintf(`[{"grant": %q, "also": "asset_gold"}]`, w.id(emulator.Assets, "Pearl"))
	w.wantJSON(w.field(emulator.Rules, "Welcome bonus", "space"), space)
	w.wantSettled()

	w.setField(emulator.Rules, "Welcome bonus", "space", strings.Replace(space, "also", "and", 1))
	w.pull()
	w.wantJSON(w.value("overrides/4110.json"), `{"rules/welcome-bonus": {"space": [{"grant": "asset_pearl", "and": "asset_gold"}]}}`)
	w.wantSettled()
}

func TestOverridesBreakACycleAndLeaveTheFilesIdsAlone(t *testing.T) {
	w := pulled(t)
	w.edit("assets/gold.json", "components.to", `"asset_pearl"`)
	w.edit("assets/pearl.json", "components.to", `"asset_gold"`)
	w.write("overrides/4110.json", `{"assets/gold": {"components.to": ""}}`)
	w.project = empty
	w.apply(options{})
	w.setField(emulator.Assets, "Gold", "price_usdt", `"3"`)
	w.pull()
	w.wantText(w.read("assets/gold.json"), `"3"`, "asset_pearl")
	w.remove("overrides")
	w.apply(options{})
	w.wantJSON(w.field(emulator.Assets, "Gold", "components.to"), w.field(emulator.Assets, "Pearl", "id"))
}

func TestAnIdThatCannotBeTranslatedIsRefused(t *testing.T) {
	for want, prepare := range map[string]func(w *world){
		`: components.to holds "asset_gold", the id of assets/gold in project 4107. That record is new here`: func(w *world) {
			w.edit("assets/gold.json", "components.to", `"asset_pearl"`)
			w.edit("assets/pearl.json", "components.to", `"asset_gold"`)
		},
		`space holds "asset_gold", the id of assets/gold in project 4107. This project does not have`: func(w *world) { w.remove("assets/gold.json") },
		`"asset_gold", the id of assets/gold in project 4107. Another record has that id too`: func(w *world) {
			w.service.SetRow(empty, emulator.Assets, `{"id":"asset_gold","name":"Pearl","type":"item"}`)
		},
		`settings.json:11: shop.asset_id holds "7", the id of assets/plain in project 4107. It is too plain`: func(w *world) {
			w.service.SetRow(emulator.Harbor, emulator.Assets, `{"id":"7","name":"Plain","type":"item"}`)
			w.pull()
			w.write("settings.json", strings.Replace(w.read("settings.json"), "\n}", `,`+"\n"+`"days": "7", "shop": {"asset_id": "7"}}`, 1))
		},
		`asset_id holds "7", the id of assets/plain in project 4107. It is too plain`: func(w *world) {
			w.service.SetRow(emulator.Harbor, emulator.Assets, `{"id":"7","name":"Plain","type":"item"}`)
			w.pull()
			w.edit("settings.json", "asset_id", "7")
		},
	} {
		w := pulled(t)
		prepare(w)
		w.project = empty
		w.wantRefusal(options{}, want, "Give the value to send in overrides/4110.json.")
	}

	// A record that someone has deleted stops only a change that names it.
	w := shipped(t)
	w.deleteRecord(emulator.Assets, "Gold")
	w.wantPlan(options{}, counts{Drift: 1})
	w.edit("settings.json", "coin", `"asset_gold"`)
	w.wantRefusal(options{}, "settings.json:11: coin holds", "This project does not have")
}

func TestNoPlaceholderIsSentWhereverAnAnswerIsLost(t *testing.T) {
	for target, struck := int32(1), true; struck; target++ {
		w := pulled(t)
		w.project = empty
		plan := w.plan(options{})
		var seen atomic.Int32
		w.service.SetFaults(func(emulator.Request) *emulator.Fault {
			if seen.Add(1) != target {
				return nil
			}
			return &emulator.Fault{Kind: emulator.FaultWrongShape, Body: "{", Applied: true}
		})
		_, err := plan.Apply(t.Context(), false)
		w.service.ClearFaults()
		struck = seen.Load() >= target
		t.Logf("at request %d: %v", target, err)
		if stored := fmt.Sprint(w.service.Rows(empty, emulator.Rules), w.service.Rows(empty, emulator.Tasks)); strings.Contains(stored, "id of") {
			t.Fatalf("the service holds %s", stored)
		}
		w.apply(options{})
		w.wantJSON(w.field(emulator.Rules, "Welcome bonus", "space.0.grant"), w.field(emulator.Assets, "Gold", "id"))
		w.wantPlan(options{}, counts{})
	}
}

func TestTheIdOfADeletedRecordIsStillTranslated(t *testing.T) {
	w := shipped(t)
	gold := w.read("assets/gold.json")
	w.remove("assets/gold.json")
	w.project = emulator.Harbor
	w.apply(options{Prune: true})
	w.wantSettled()
	w.project = empty
	w.wantPlan(options{}, counts{Unpruned: 1})

	// It comes back with a new id, while the rule holds the old one.
	w.write("assets/gold.json", gold)
	w.project = emulator.Harbor
	w.apply(options{})
	w.project = empty
	w.wantSettled()

	// The id is forgotten once no file holds it.
	w.project = emulator.Harbor
	w.setField(emulator.Rules, "Welcome bonus", "space", fmt.Sprintf(`[{"grant":%q}]`, w.id(emulator.Assets, "Gold")))
	w.pull()
	w.wantSettled()
	if base := w.read(".synced/4107.json"); strings.Contains(base, "asset_gold") {
		t.Errorf("the id is kept:\n%s", base)
	}
}

func TestAPullTakesNoOtherValueForAnId(t *testing.T) {
	w := pulled(t)
	w.project = empty
	w.service.SetRow(empty, emulator.Assets, `{"id":"7","name":"Pearl","type":"currency"}`)
	w.edit("settings.json", "days", `"7"`)
	w.edit("settings.json", "coin", `"asset_pearl"`)
	w.wantRefusal(options{}, `coin holds "asset_pearl"`, "Its id in this project is too plain")
	w.write("overrides/4110.json", `{"settings": {"coin": "7"}}`)
	w.apply(options{})
	w.setData("config.theme", `"light"`)
	name := "Grant " + w.id(emulator.Assets, "Gold")
	w.setField(emulator.Rules, "Welcome bonus", "name", `"`+name+`"`)
	w.pull()
	w.wantText(w.read("settings.json"), `"days": "7"`, `"coin": "asset_pearl"`, "light")
	w.wantText(w.read("rules/welcome-bonus.json"), name, "asset_gold")
	w.wantSettled()
}
