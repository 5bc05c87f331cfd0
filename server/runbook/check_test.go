package runbook

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/position"
)

const stats = `{"id": "stats", "action": "projects.get_stats"}`

func TestEachProblemIsMarkedAndFixed(t *testing.T) {
	const refused, runs = true, false
	for _, c := range []struct {
		text, marked, says, fixed string
		refused                   bool
	}{
		{steps(`{"action": "assets.lsit"}`), `"assets.lsit"`, "Did you mean assets.list?", `"assets.list"`, refused},
		{steps(`{"action": "assets.list "}`), `"assets.list "`, "not spelled like", `"assets.list"`, refused},
		{steps(`{"action": "rest.cart.get"}`), `"rest.cart.get"`, "cannot run as a step", "", refused},
		{steps(`{"action": "assets.get"}`), `"assets.get"`, `missing the required parameter "asset_id"`, `"assets.get", "params": {"asset_id": ""}}`, refused},
		{steps("{\"action\": \"crm.search\", \"params\": {\r\n\t\"deep\": true, // why\r\n}}"), `"crm.search"`, `"q"`, "true,\r\n\t\"q\": \"\", // why", refused},
		{steps(`{"action": "assets.get", "params": {"assetId": "a"}}`), `"assetId"`, "Did you mean asset_id?", `"asset_id": "a"`, runs},
		{steps(`{"action": "assets.get", "params": {"asset_id": 9007199254740993}}`), `9007199254740993`, "type string, not integer", `"9007199254740993"`, runs},
		{steps(`{"action": "assets.list", "params": {"limit": "20"}}`), `"20"`, "type integer, not string", `"limit": 20`, runs},
		{steps(`{"action": "assets.list", "params": {"limit": 1.5}}`), `1.5`, "not number", "", runs},
		{steps(`{"action": "crm.search", "params": {"q": "🚀", "order": "newst"}}`), `"newst"`, "one of: newest, oldest", `"newest"`, refused},
		{steps(stats, stats), `"stats"`, "Duplicate step id", `"stats_2"`, refused},
		{steps(stats, `{"action": "assets.list", "params": {"limit": {"from": "stat.result.users"}}}`), `"stat.result.users"`, `No earlier step has the id "stat"`, `"stats.result.users"`, refused},
		{steps(stats, `{"action": "assets.list", "params": {"limit": {"from": "stats.result"}, "type": {"from": "stats.result.type"}}, "if": {"equals": [{"from": "stats.users"}, 1]}}`), `"stats.users"`, "through the step's result", `"stats.result.users"`, runs},
		{steps(`{"action": "assets.list", "if": {"equals": [{"from": "stats.result"}, 1]}}`, stats), `"stats.result"`, "not an earlier step", "", refused},
		{steps(`{"action": "assets.list"}`, `{"action": "assets.list", "depends_on": ["#1"]}`), `"#1"`, "No earlier step", "", refused},
		{steps(slices.Repeat([]string{`{"action": "assets.list"}`}, 51)...), `"assets.list"`, "at most 50 steps", "", refused},
		{steps(`{"action": "assets.list", "params": {"project_id": 4108}}`), `4108`, "contradicts project 4107", `"project_id": 4107}}`, refused},
		{steps(`{"action": "logic.list", "params": {"_project\u005fid": "4108"}}`), `"4108"`, "contradicts", `: 4107}}`, refused},
		{steps(`{"action": "buffs.list_active_buffs", "params": {"entity_kind": "project", "entity_id": 1}}`), `1`, "contradicts", `: 4107}}`, refused},
		{steps(`{"action": "logic.list", "params": {"project_id": 4107.0}}`), `4107.0`, "whole number", "", refused},
		{steps(`{"action": "auth.use"}`), `"auth.use"`, "switch projects", "", refused},
		{steps(`{"action": "assets.list", "project_id": 4108}`), `"project_id"`, "does not belong here", "", refused},
		{steps(stats, `{"action": "wallets.deposit", "params": {"project_id": {"from": "stats.result.id"}}}`), `{"from": "stats.result.id"}`, "must be known", "", refused},
		{steps(stats, `{"action": "wallets.deposit", "params": {"from": "stats.result"}}`), `{"from": "stats.result"}`, "must be known", "", refused},
		{steps(`{"action": "crm.search", "params": {"q": "ask_0123456789abcdefXYZ"}}`), `ask_0123456789abcdefXYZ`, "looks like a key", `"q": ""`, runs},
		{steps(`{"action": "assets.list", "parms": {}}`), `"parms"`, "counts as a write", `"params": {}`, runs},
		{steps(`{"action": "assets.list", "params": []}`), `[]`, "type object", "", refused},
		{steps(`{"id": "a"}`), `{`, "names an action", "", refused},
		{steps(`{"action": "assets.list", "action": "wallets.deposit"}`), `"`, "not valid JSON", "", refused},
		{`{"context": {"project_id": 4108}, "steps": [` + stats + `]}`, `4108`, "not in the selected project", "", runs},
		{steps(`{"action": "shop.refund", "params": {"order_id": "o", "amont": 1}}`), `"amont"`, "Did you mean amount?", `"amount": 1`, refused},
		{steps(`{"action": "shop.refund", "params": {"order_id": "o", "note": 1}}`), `"note"`, "It takes project_id, order_id, amount", "", refused},
		{steps(`{"action": "shop.refund", "params": {"order_id": " "}}`), `" "`, "is empty", "", refused},
		{steps(`{"action": "shop.refund", "params": {"order_id": "o", "user_id": null}}`), `null`, "is empty", "", refused},
		{steps(`{"action": "shop.refund", "params": {"order_id": "o", "amount": "2.5"}}`), `"2.5"`, "type number, not string", `"amount": 2.5`, refused},
		{steps(`{"action": "shop.refund", "params": {"order_id": "$order_id"}}`), `"$order_id"`, "is sent as it is", "", runs},
		{steps(`{"action": "shop.refund", "params": {"order_id": "o", "user_id": "$user_id"}}`), `"$user_id"`, "context.user_id", "", runs},
		{steps(`{"action": "crm.search", "params": {"q": "", "limt": 1}}`), `"limt"`, "has no parameter", "", runs},
		{steps(`{"action": "wallets.deposit", "params": {"projectId": 4107}}`), `"projectId"`, "would ignore", `"project_id": 4107}}`, refused},
		{`{"context": {"Project-ID": 4107}, "steps": [` + stats + `]}`, `"Project-ID"`, "would ignore", `"project_id": 4107`, refused},
		{steps(`{"action": "projects.put_status"}`), `"projects.put_status"`, "Unknown action", "", runs},
		{steps(`{"action": "projects.create_project_anonymous", "params": {"name": "a"}}`), `"projects.create_project_anonymous"`, "Create Project and Get Key", "", refused},
		{steps(stats, `{"action": "assets.list", "if": {"from": "stats.result.n", "op": "equal", "value": 1}}`), `"equal"`, "must be one of", `"equals"`, refused},
		{steps(stats, `{"action": "assets.list", "if": {"from": "stats.result.n", "op": "gt"}}`), `"gt"`, "no value to compare", "", refused},
		{steps(stats, `{"action": "assets.list", "if": {"from": "stats.result.n", "op": "gt", "value": "1"}}`), `"1"`, "type number", `"value": 1`, runs},
		{steps(stats, `{"action": "assets.list", "if": {"from": "stats.result.n", "op": "in", "value": 1}}`), `1`, "type array", "", refused},
		{steps(stats, `{"action": "assets.list", "if": {"from": "stats.result.n", "value": 1}}`), `1`, "no op", "", runs},
		{steps(stats, `{"action": "assets.list", "if": {"from": "stats.n", "op": "exists"}}`), `"stats.n"`, "through the step's result", `"stats.result.n"`, runs},
		{`{"tool": "wallets.deposit", "steps": [{"action": "logic.list"}]}`, `"tool"`, "steps, context and options", "", refused},
		{steps(`{"action": "shop.refund", "params": {"order_id": "o", "amount": null}}`), `null`, "is empty", "", refused},
		{steps(`{"action": "shop.grant", "params": {"entity_id": 9013}}`), `9013`, `needs "entity_kind"`, "", refused},
		{steps(`{"action": "shop.grant", "params": {"entity_kind": "user"}}`), `"user"`, `needs "entity_id"`, "", refused},
		{steps(`{"action": "shop.grant", "params": {"entity_kind": null, "entity_id": 9013}}`), `null`, "is empty", "", refused},
		{steps(`{"action": "shop.grant", "params": {"entity_kind": "user", "entity_id": 0}}`), `0`, "is empty", "", refused},
		{steps(`{"action": "wallets.deposit", "params": {"note": {"from": "Rows.note"}}}`), `"Rows.note"`, "A cell is written", "", refused},
		{steps(`{"action": "wallets.deposit", "params": {"note": {"from": "row.note", "default": 1}}}`), `"row.note"`, "nothing beside it", "", refused},
		{steps(`{"action": "assets.list", "if": {"from": "row.vip", "op": "exists"}}`), `"row.vip"`, "A condition on a cell", "", refused},
		{`{"steps": []}`, `{`, "no steps", "", refused},
		{`[]`, `[`, "is an object", "", refused},
		{``, ``, "not valid JSON", "", refused},
	} {
		t.Run(c.says, func(t *testing.T) {
			env, f := testEnv(t), Parse(c.text)
			found := f.Diagnostics(env)
			if len(found) != 1 || textAt(f, found[0].Range) != c.marked || !strings.Contains(fmt.Sprint(found[0].Message), c.says) {
				t.Fatalf("got %v", found)
			}
			if _, err := f.Plan(env, ""); (err != nil) != c.refused || (found[0].Severity == protocol.DiagnosticSeverityError) != c.refused {
				t.Errorf("the severity is %v, and Plan gives %v", found[0].Severity, err)
			}
			fixes := f.QuickFixes(env, "file:///a", found[0].Range)
			if len(fixes) == 0 && c.fixed == "" {
				return
			}
			edit := fixes[0].Edit.Changes["file:///a"][0]
			fixed := position.Replace(c.text, edit.Range, edit.NewText)
			if left := Parse(fixed).Diagnostics(env); c.fixed == "" || !strings.Contains(fixed, c.fixed) || len(left) > 0 {
				t.Errorf("the fix gives %s, with %v", fixed, left)
			}
		})
	}
}

func TestSoundRunbooksHaveNoDiagnostics(t *testing.T) {
	env := testEnv(t)
	for _, text := range []string{
		steps(stats, `{"action": "assets.list", "dependsOn": ["stats"], "params": {"limit": {"from": "stats.result.users[0].n"}, "offset": null,},}`),
		steps(stats, `{"action": "assets.list", "params": {"project_id": {"from": "stats.result.id"}}}`),
		steps(`{"action": "wallets.deposit", "params": {"project_id": {"from": "context.project_id"}}}`),
		steps(`{"action": "crm.search", "params": {"q": "", "from": "2026-01-01", "range": {"from": "a.b", "to": "c"}}}`),
		`{"$schema": "x", "steps": [{"action": "rules.list"}], "options": {"stopOnError": false}}`,
		Template(env.Catalog, 4107, "buffs.list_active_buffs", []byte(`{"entity_id": 9012, "entity_kind": "user"}`)),
		`{"steps": [` + stats + `]}`,
		`{"context": {"user_id": 9012}, "steps": [` + stats + `, {"action": "shop.refund", "params": {"project_id": "$project_id", "user_id": "$user_id", "order_id": "$5"},
			"if": {"from": "stats.result.users", "op": "not_in", "value": [0]}}]}`,
		Template(env.Catalog, 4107, "crm.search", nil),
	} {
		if found := Parse(text).Diagnostics(env); len(found) > 0 {
			t.Errorf("%s\nhas %v", text, found)
		}
	}
}

func TestWithoutACatalogAnUnknownActionIsOnlyAWarning(t *testing.T) {
	env := testEnv(t)
	env.Catalog = catalog.Builtin()
	if found := Parse(steps(`{"action": "crm.search"}`)).Diagnostics(env); len(found) != 1 || found[0].Severity != protocol.DiagnosticSeverityWarning {
		t.Errorf("got %v", found)
	}
}

func TestAHalfTypedStepHidesNoProblemInTheNext(t *testing.T) {
	f := Parse("{\"steps\": [\n{\"id\": \"a\", \"action\": \"proj},\n{\"action\": \"assets.lsit\"}\n]}")
	if found := f.Diagnostics(testEnv(t)); len(found) != 2 || textAt(f, found[1].Range) != `"assets.lsit"` {
		t.Errorf("got %v", found)
	}
}

func TestAPastedKeyIsNeverRepeated(t *testing.T) {
	const key = "ask_0123456789abcdefXYZ"
	env := testEnv(t)
	f := Parse(strings.ReplaceAll(steps(`{"id": "K", "action": "K", "K": 1}`, `{"id": "K", "dependsOn": ["K2"], "action": "crm.search", "params": {"K": 1}}`), "K", key))
	said := fmt.Sprint(f.Diagnostics(env))
	for _, offer := range f.RunOptions(env) {
		said += offer.Title
	}
	for _, symbol := range f.Symbols() {
		said += symbol.Name + *symbol.Detail
	}
	if strings.Contains(said, key) {
		t.Error(said)
	}
}
