package emulator_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

func noon() time.Time { return time.Date(2027, 1, 6, 12, 30, 0, 0, time.UTC) }

func TestDemoFiguresAgree(t *testing.T) {
	u := start(t, emulator.Options{Now: noon})
	u.call("auth.get_profile", `{}`).has("user_id", "9012")
	u.call("projects.get_projects", `{}`).has("projects.#.name", `["Harbor","Lantern","Quarry"]`, "projects.0.stats.users", "250")
	u.call("projects.get_stats", `{}`).has("users", "250", "active_buffs", "2")
	u.call("projects.get_users", `{"limit":1000}`).has("count", "250", "users.0.user_id", "9012", "users.249.user_id", "9261")
	u.call("projects.get_users", `{"role":"admin"}`).has("users.#.user_id", "[9013,9014]")
	u.call("buffs.list_active_buffs", `{"entity_kind":"project","entity_id":4107}`).has("active_buffs.#", "2")
	u.call("projects.get_project", `{}`).has("data.economy.ledger_id", "9007199254740993", "data.economy.tax_rate", "1.10", "config.theme", `"dark"`)
	u.call("scheduler.list_tasks", `{}`).has(
		"tasks.#.next_run", `["2027-01-07T00:00:00Z","2027-01-06T13:00:00Z","2027-01-11T09:00:00Z",null]`,
		"tasks.2.last_run", `"2027-01-04T09:00:00Z"`)

	paid := 0.0
	for _, amount := range u.call("payments.list_transactions", `{}`).Get(`transactions.#(status=="completed")#.amount`).Array() {
		paid += amount.Float()
	}
	equal(t, "the balance", u.call("payments.get_balance", `{}`).Get("balance").Float(), math.Round(paid*100)/100)

	quarry := u.in(emulator.Quarry)
	quarry.call("assets.list", `{}`).has("assets", "[]", "total", "0")
	quarry.call("projects.get_project", `{}`).has("scheduler_read", "false")
	equal(t, "writes", u.WriteCount(), 0)
}

func TestPermissions(t *testing.T) {
	u := start(t, emulator.Options{})
	u.as(emulator.NoSchedulerKey).step("scheduler.list_tasks", `{}`).failed("service_cap_denied")
	u.as(emulator.NoSchedulerKey).call("assets.list", `{}`)
	u.as(emulator.ReadOnlyKey).step("assets.delete", `{"asset_id":"asset_gold"}`).failed("service_cap_denied")
	u.in(emulator.Quarry).step("scheduler.list_tasks", `{}`).failed("permission_denied")
	u.as(emulator.ProjectKey).in(emulator.Lantern).step("assets.list", `{}`).failed("forbidden")
	u.as(emulator.ProjectKey).call("projects.get_projects", `{}`).has("projects.#.id", "[4107]")
	u.in(77).step("assets.list", `{}`).failed("not_found")
	u.step("scheduler.get_all_db_tasks", `{}`).failed("service_cap_denied")

	params := `{"task_id":"task_nightly_report","name":"n","cron":"* * * * *"}`
	for _, c := range []struct {
		action string
		needs  emulator.Permission
	}{
		{"scheduler.get_task", emulator.SchedulerRead}, {"scheduler.create_task", emulator.SchedulerWrite},
		{"scheduler.execute_task", emulator.SchedulerExecute}, {"scheduler.cancel_task", emulator.SchedulerDelete},
	} {
		u.SetPermissions(emulator.Harbor, emulator.AllPermissions&^c.needs)
		u.step(c.action, params).failed("permission_denied")
		u.SetPermissions(emulator.Harbor, c.needs)
		u.call(c.action, params)
	}

	u.RevokeKey(emulator.Key)
	u.post(u.batchOf("auth.get_profile", `{}`)).hasStatus(401)
	u.call("system.ping", `{}`)
	u.Configure(func(o *emulator.Options) { o.UnauthorizedInSteps = true })
	u.step("auth.get_profile", `{}`).failed("unauthorized")
}

func TestPagingAndRowForms(t *testing.T) {
	for name, c := range map[string]struct {
		options emulator.Options
		want    []string
	}{
		"plain":         {emulator.Options{}, []string{"users.#", "30", "count", "30", "users.0.user_id", "9212", "has_more", ""}},
		"total":         {emulator.Options{CountIsTotal: true}, []string{"users.#", "30", "count", "250"}},
		"cap":           {emulator.Options{PageCap: 25, HasMore: true}, []string{"users.#", "25", "has_more", "true"}},
		"last page":     {emulator.Options{Users: 230, HasMore: true}, []string{"users.#", "30", "has_more", "false"}},
		"past the end":  {emulator.Options{Users: 5}, []string{"users", "[]"}},
		"ignore limit":  {emulator.Options{IgnoreLimit: true}, []string{"users.#", "50"}},
		"ignore offset": {emulator.Options{IgnoreOffset: true}, []string{"users.#", "30", "users.0.user_id", "9012"}},
		"wrapped":       {emulator.Options{WrapInData: true}, []string{"data.users.#", "30"}},
		"rest":          {emulator.Options{RESTNames: true}, []string{"members.#", "30", "total", "250", "count", ""}},
		"pagination":    {emulator.Options{PaginationTotal: true}, []string{"pagination.total", "250", "count", ""}},
		"ids":           {emulator.Options{AlternateIDs: true}, []string{"users.0.id", "9212", "users.0.user_id", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			start(t, c.options).call("projects.get_users", `{"limit":30,"offset":200}`).has(c.want...)
		})
	}
}

func TestScale(t *testing.T) {
	u := start(t, emulator.Options{Projects: 500, Users: 100_000, DataMB: 1})
	u.call("projects.get_projects", `{"limit":1000}`).has("count", "500")
	u.call("projects.get_users", `{"offset":99999}`).has("users.#.user_id", "[109011]")
	u.call("projects.get_data", `{"path":"records.shard_2.item_2001.serial"}`).has("value", "9007199254742994")
	equal(t, "thousands of bytes", len(u.Data(emulator.Harbor, "records"))/1000, 1000)
	start(t, emulator.Options{Projects: 1}).call("projects.get_projects", `{}`).has("projects.#.id", "[4107]")
}

func TestAssetsAndRules(t *testing.T) {
	u := start(t, emulator.Options{})
	u.call("assets.list", `{"type":"currency"}`).has("assets.#.name", `["Gold","Pearl"]`, "assets.0.components", "")
	u.call("assets.list", `{"projection":"full"}`).has("assets.0.components.symbol", `"GLD"`)

	id := u.call("assets.create", `{"name":"Rope","type":"item","dry_run":true}`).Get("id").Raw
	u.call("assets.update", `{"asset_id":`+id+`,"type":"ignored","components":{"n":1.10}}`)
	u.call("assets.get", `{"asset_id":`+id+`}`).has("name", `"Rope"`, "type", `"item"`, "components", `{"n":1.10}`)
	u.call("assets.delete", `{"asset_id":`+id+`}`)
	u.step("assets.get", `{"asset_id":`+id+`}`).failed("not_found")
	u.step("assets.create", `{"name":"Rope"}`).failed("validation_error")
	u.step("assets.create", `{"name":"Rope","type":"item","price_usdt":1.5}`).failed("validation_error")
	equal(t, "writes", fmt.Sprint(u.Writes()), "map[assets.create:1 assets.delete:1 assets.update:1]")

	u.SetRow(emulator.Harbor, emulator.Rules, `{"id": "r", "name": "Mine", "enabled": true}`)
	u.call("logic.update", `{"logic_id":"r","enabled":false}`)
	equal(t, "the rule", u.Row(emulator.Harbor, emulator.Rules, "r"), `{"id":"r","name":"Mine","enabled":false}`)
	u.call("rules.list", `{"enabled":false}`).has("logic.#.name", `["Fraud hold","Mine"]`)
	u.call("logic.delete", `{"logic_id":"r"}`)
	equal(t, "rules", len(u.Rows(emulator.Harbor, emulator.Rules)), 3)

	u.Configure(func(o *emulator.Options) { o.TitledCards, o.RESTNames = true, true })
	u.call("assets.list", `{}`).has("items.0.uuid", `"asset_gold"`, "items.0.title", `"Gold"`)
	u.call("logic.get", `{"logic_id":"rule_restock"}`).has("logic.name", `"Restock"`)
}

func TestBuffsAndPayments(t *testing.T) {
	u := start(t, emulator.Options{Now: noon})
	buff := `{"buff_id":"` + emulator.PendingBuffID + `"}`
	u.call("buffs.apply_buff", buff).has("state", `"active"`, "expires_at", `"2027-01-13T12:30:00Z"`)
	u.step("buffs.apply_buff", buff).failed("invalid_parameters")
	u.call("buffs.extend_buff", buff).has("expires_at", `"2027-01-14T12:30:00Z"`)
	u.call("projects.get_stats", `{}`).has("active_buffs", "3")
	u.call("buffs.revoke", buff)
	u.call("buffs.list_active_buffs", `{}`).has("active_buffs.#", "2")

	u = u.in(emulator.Lantern)
	payment := `{"payment_id":` + u.call("payments.create", `{"amount":1.1}`).Get("payment_id").Raw + `}`
	u.call("payments.get_balance", `{}`).has("balance", "50.10")
	u.call("payments.refund", payment)
	u.step("payments.refund", payment).failed("invalid_parameters")
	u.step("payments.create", `{"amount":-1}`).failed("validation_error")
	u.call("payments.get_balance", `{}`).has("balance", "49.00")
}

func TestScheduler(t *testing.T) {
	u := start(t, emulator.Options{Now: noon})
	for _, cron := range []string{"", "@hourly", "61 * * * *", "* * * * 8", "* * * * 17", "TZ=UTC * * * *"} {
		u.step("scheduler.create_task", `{"name":"n","cron":"`+cron+`"}`).failed("validation_error")
	}
	for _, weekday := range []string{"7", "2,7", "6-7"} {
		u.call("scheduler.create_task", `{"name":"n","cron":"0 0 * * `+weekday+`"}`).has("status", `"active"`)
	}
	u.call("scheduler.create_task", `{"name":"n","cron":"0 0 * * 7"}`).has("next_run", `"2027-01-10T00:00:00Z"`)
	task := `{"task_id":` + u.call("scheduler.create_task", `{"name":"n","cron":"*/20 * * * *"}`).Get("id").Raw + `}`
	u.call("scheduler.execute_task", task)
	u.call("scheduler.get_task", task).has("run_count", "1", "last_run", `"2027-01-06T12:30:00Z"`, "next_run", `"2027-01-06T12:40:00Z"`)
	u.call("scheduler.cancel_task", task)
	u.call("scheduler.get_task", task).has("status", `"cancelled"`, "next_run", "null")
	u.step("scheduler.execute_task", task).failed("invalid_parameters")
}

func TestAnonymousProject(t *testing.T) {
	u := start(t, emulator.Options{})
	created := u.as("").send("POST", "/mcp/tools/projects.create_project_anonymous", `{"params":{"name":"Mine"}}`).has("success", "true")
	u = u.in(created.Get("data.project_id").Int())
	owner := u.as(created.Get("data.user_api_key").Str)
	owner.call("projects.get_projects", `{}`).has("projects.#.name", `["Mine"]`)
	owner.call("projects.patch_data", `{"path":"a","value":1}`)
	owner.step("payments.get_balance", `{}`).failed("service_cap_denied")
	u.step("projects.get_project", `{}`).failed("membership_required")
	u.call("projects.get_projects", `{}`).has("count", "3")
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		emulator.New(emulator.Options{})
	}
}
