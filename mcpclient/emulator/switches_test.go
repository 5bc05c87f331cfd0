package emulator_test

import (
	"fmt"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

func TestWhoWritesProduction(t *testing.T) {
	for name, c := range map[string]struct {
		options             emulator.Options
		production, sandbox string
		named               bool
	}{
		"the owner": {emulator.Options{}, `"new"`, "", false},
		"nobody":    {emulator.Options{DirectProdRoles: []string{}}, `"dark"`, `"new"`, true},
		"unsaid":    {emulator.Options{DirectProdRoles: []string{"admin"}, SilentDiversion: true}, `"dark"`, `"new"`, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.AutoGeneration = true
			u := start(t, c.options)
			u.call("generation.settings.get", `{}`).has("settings.auto_generation_mode", "true")
			u.call(patch, `{"path":"config.theme","value":"new","dry_run":true}`)
			u.call("generation.list", `{}`).has("count", "0")
			equal(t, "whether the reply names a sandbox", u.call(patch, `{"path":"config.theme","value":"new"}`).Get("env_uuid").Exists(), c.named)
			u.call("projects.get_data", `{"path":"config.theme"}`).has("value", c.production)
			equal(t, "the sandbox", u.SandboxData(emulator.Harbor, "config.theme"), c.sandbox)
		})
	}
}

func TestSandboxIsComparedCheckedAndPromoted(t *testing.T) {
	u := start(t, emulator.Options{})
	env := `{"env_uuid":` + u.call("generation.fork", `{}`).Get("env_uuid").Raw
	u.call(patch, env+`,"path":"config.theme","value":"new"}`)
	u.call("logic.delete", env+`,"logic_id":"rule_restock"}`)
	u.call("logic.get", `{"logic_id":"rule_restock"}`)
	u.call("generation.diff_vs_prod", env+`}`).has("modified", `{"config.theme":{"old":"dark","new":"new"}}`, "removed.@keys", `["logic.rule_restock"]`)
	u.call("generation.gates", env+`}`).has("all_passed", "true")

	u.SetData(emulator.Harbor, "later", "1")
	u.step("generation.promote", env+`,"require_gates_passed":true}`).failed("gates_not_passed")
	u.call("generation.promote", env+`}`)
	equal(t, "the theme", u.Data(emulator.Harbor, "config.theme"), `"new"`)
	u.step("logic.get", `{"logic_id":"rule_restock"}`).failed("not_found")
	u.step("generation.gates", env+`}`).failed("generation_preferred_env_blocked")
}

func TestRuleSwitches(t *testing.T) {
	const rule = `{"logic_id":"rule_restock"`
	after := func(options emulator.Options) user {
		u := start(t, options)
		u.call("logic.update", rule+`,"priority":77}`)
		return u
	}
	u := after(emulator.Options{})
	u.call("logic.list", `{"name":"Restock"}`).has("logic.0.priority", "77", "logic.0.enabled", "true", "logic.0.space", "")
	equal(t, "whether a full row has blocks", u.call("logic.list", `{"projection":"full"}`).Get("logic.0.space").IsArray(), true)

	after(emulator.Options{UpdateClearsUnsent: true}).call("logic.get", rule+`}`).has("name", `"Restock"`, "priority", "77", "space", "null")
	after(emulator.Options{RESTRules: true}).call("logic.get", rule+`}`).has("config.priority", "77", "priority", "")
	u = after(emulator.Options{RuleLag: 1})
	for read, current := range []bool{false, true} {
		equal(t, fmt.Sprint("whether read ", read, " shows the write"), u.call("logic.get", rule+`}`).Get("priority").Int() == 77, current)
	}
}

func TestTasksRunOnlyRegisteredActions(t *testing.T) {
	u := start(t, emulator.Options{Now: noon})
	for params, registered := range map[string]string{
		`"payload":{"action":"storage.cleanup_temp"}`: "true", `"payload":{"action":"assets.list"}`: "false", `"action":"storage.cleanup_temp"`: "false",
	} {
		u.call("scheduler.create_task", `{"name":"n","run_at":"now",`+params+`}`).
			has("action_registered", registered, "registered_scheduler_actions.#", "6", "task_type", `"one_time"`, "next_run", `"2027-01-06T12:30:00Z"`)
	}
}

func TestResumingATask(t *testing.T) {
	const task, nested, flat = `{"task_id":"task_nightly_report"`, `,"task_data":{"enabled":true}}`, `,"is_active":true}`
	for _, c := range []struct {
		options         emulator.Options
		update, enabled string
	}{
		{emulator.Options{}, nested, "true"},
		{emulator.Options{}, flat, "false"},
		{emulator.Options{FlatTaskUpdate: true}, nested, "false"},
		{emulator.Options{FlatTaskUpdate: true}, flat, "true"},
		{emulator.Options{ResumeIgnored: true}, nested, "false"},
	} {
		u := start(t, c.options)
		u.call("scheduler.cancel_task", task+`}`)
		u.step("scheduler.update_task", task+c.update)
		u.call("scheduler.get_task", task+`}`).has("enabled", c.enabled)
		schema := u.call("discovery.describe", `{"action":"scheduler.update_task"}`).Get("inputSchema.properties")
		equal(t, "whether the schema is flat", schema.Get("is_active").Exists() && !schema.Get("task_data").Exists(), c.options.FlatTaskUpdate)
	}
}

func TestConditionOperators(t *testing.T) {
	u := start(t, emulator.Options{})
	for _, c := range []struct{ op, holds, fails string }{
		{"equals", "250", `"250"`}, {"not_equals", "1", "250"}, {"in", "[1,250]", "[1]"}, {"not_in", "[1]", "[250]"}, {"exists", "true", "false"},
		{"gt", "249.5", "250"}, {"gte", "250", "251"}, {"lt", "251", "250"}, {"lte", "250", `"x"`}, {"equals", "250.0", "250.5"},
	} {
		step := func(value string) string {
			return fmt.Sprintf(`{"action":"system.ping","if":{"from":"a.result.users","op":%q,"value":%s}}`, c.op, value)
		}
		reply := u.post(`{"context":{"project_id":4107},"steps":[{"id":"a","action":"projects.get_stats"},` + step(c.holds) + "," + step(c.fails) + `]}`)
		equal(t, fmt.Sprint(c), reply.Get("steps.#.status").Raw, `["success","success","skipped"]`)
	}
}

func TestStepErrorsHaveTheirCodesStatus(t *testing.T) {
	u := start(t, emulator.Options{Errors: emulator.ErrorHTTPString})
	for code, status := range map[string]int{"relogin_required": 401, "membership_required": 403, "dna_timeout": 504, "dna_overloaded": 503} {
		u.QueueFault(emulator.Fault{Kind: emulator.FaultStepError, Code: code, Message: "No."}, 1, nil)
		u.step("system.ping", `{}`).has("error", fmt.Sprintf(`"HTTP %d: No."`, status))
	}
}

func TestAssetsAreExportedByID(t *testing.T) {
	start(t, emulator.Options{}).call("assets.export", `{"asset_ids":["asset_gold"]}`).has("count", "1", "assets.0.components.symbol", `"GLD"`)
}
