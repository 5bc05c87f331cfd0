package runbook

import (
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/position"
)

func TestCompletion(t *testing.T) {
	for _, c := range []struct{ marked, label, want string }{
		{steps(`{"action": "assets.g|"}`), "assets.get", `{"action": "assets.get", "params": {"asset_id": "$1"}}`},
		{steps(`{"action": "as|sets.x", "params": {}}`), "assets.get", `{"action": "assets.get", "params": {}}`},
		{steps(`{"action": |}`), "wallets.deposit", `{"action": "wallets.deposit"}`},
		{steps(`{"action": wal|}`), "wallets.deposit", `{"action": "wallets.deposit"}`},
		{steps(`{"action": "wal|, "params": {}}`), "wallets.deposit", `{"action": "wallets.deposit", "params": {}}`},
		{steps(`{"action": "wal|}`, stats), "wallets.deposit", `{"action": "wallets.deposit"},`},
		{steps("{\"action\": |\r\n\"params\": {}}"), "assets.get", "{\"action\": \"assets.get\"\r\n"},
		{steps(`{"action": "odd|"}`), "odd.names", `"params": {"\${1\}\\"": $1}}`},
		{`{"steps": [{"action": "|`, "crm.search", `"crm.search", "params": {"q": "$1"}`},
		{steps(`{"params": {"|"}, "action": "crm.search"}`), "order", `{"order": ${1:"newest"}}`},
		{steps(`{"action": "crm.search", "params": {"q": "🚀", |}}`), "deep", `"🚀", "deep": ${1:false}}`},
		{steps(`{"action": "crm.search", "params": {"d|": true}}`), "deep", `{"deep": true}`},
		{steps(`{"action": "crm.search", "params": {"order": "|"}}`), "oldest", `{"order": "oldest"}`},
		{steps(`{"action": "crm.search", "params": {"deep": |}}`), "true", `{"deep": true}`},
		{steps(stats, `{"action": "crm.search", "params": {"q": |}}`), "from", `{"q": {"from": "$1"}}`},
		{steps(stats, `{"action": "crm.search", "params": {"q": {"from": "s|"}}}`), "stats.result", `{"from": "stats.result"}`},
		{steps(stats, `{"action": "crm.search", "params": {"q": "|"}}`), "from", `{"q": {"from": "$1"}}`},
		{steps(stats, `{"action": "projects.patch_data", "params": {"val|"}}`), "value", `{"value": $1}`},
		{steps(stats, `{"if": {"from": "stats.result", "op": "|"}}`), "not_in", `"op": "not_in"}`},
		{steps(stats, `{"if": {|}}`), "op", `{"op": ${1:"equals"}}`},
		{steps(stats, `{"dependsOn": [|]}`), "stats", `["stats"]`},
		{steps(`{"id": "a", |}`), "action", `"a", "action": "$1"}`},
		{steps(stats, `|`), "step", `{"id": "${1:step2}", "action": "$2"}]`},
		{`{"options": {"stop|`, "stopOnError", `"stopOnError": ${1:false}`},
		{`{"context": {"project_id": |}}`, "4107", `{"project_id": 4107}`},
		{`{|}`, "steps", `{"steps": [$1]}`},
		{`|`, "runbook", `"steps": [`},
	} {
		f, at := cursor(c.marked)
		items := f.Complete(testEnv(t), at, true).Items
		i := slices.IndexFunc(items, func(item protocol.CompletionItem) bool { return item.Label == c.label })
		if i < 0 {
			t.Errorf("%q does not offer %s", c.marked, c.label)
			continue
		}
		edit := items[i].TextEdit.(*protocol.TextEdit)
		if got := position.Replace(f.text, edit.Range, edit.NewText); !strings.Contains(got, c.want) {
			t.Errorf("%q gives %q, want %q in it", c.marked, got, c.want)
		}
	}
}

func TestCompletionOffersOnlyWhatFits(t *testing.T) {
	for marked, want := range map[string]string{
		steps(`{"action": "assets.get", "params": {"project_id": 1, |}}`):          "asset_id",
		steps(stats, `{"id": "b", "params": {"x": {"from": "|"}}}`, `{"id": "c"}`): "stats.result context.project_id",
		steps(`{"action": "scheduler.create_task", "params": {"action": "a|"}}`):   "",
		steps(`{"action": "assets.get"|}`):                                         "",
		steps(`{/* | */}`):                                                         "",
		steps(stats) + "|":                                                         "",
	} {
		f, at := cursor(marked)
		var labels []string
		for _, item := range f.Complete(testEnv(t), at, true).Items {
			labels = append(labels, item.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("%q offers %q, want %q", marked, got, want)
		}
	}
}

func TestAnEditorWithoutSnippetsGetsPlainText(t *testing.T) {
	for marked, want := range map[string]string{
		steps(`{"action": "assets.get|"}`): `assets.get", "params": {"asset_id": ""}`,
		steps(`|`):                         `{"id": "step1", "action": ""}`,
	} {
		f, at := cursor(marked)
		item := f.Complete(testEnv(t), at, false).Items[0]
		if got := item.TextEdit.(*protocol.TextEdit).NewText; got != want || item.InsertTextFormat != 0 {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHover(t *testing.T) {
	for marked, want := range map[string]string{
		steps(`{"action": "crm.|search"`):                          "crm.search (reads)\n\nFinds *contacts*. Fast.\n\nNeeds the capability crm or admin.\n\n- q (string, required) What to find.",
		steps(`{"action": "wallets.|top_up"}`):                     "wallets.deposit (may write)",
		steps(`{"action": |"assets.create"}`):                      "assets.create (may write)",
		steps(`{"action": "no.|such"}`):                            "no.such is not a known action",
		steps(`{"action": "crm.search", "params": {"or|der": 1}}`): "order (string)",
		steps(stats, `{"dependsOn": [|"stats"]}`):                  "Step 1, stats, runs projects.get_stats.",
		`{"options": {"stop|OnError": true}}`:                      "stopOnError (boolean) Stop at",
	} {
		f, at := cursor(marked)
		if hover := f.Hover(testEnv(t), at); hover == nil || !strings.HasPrefix(hover.Contents.(*protocol.MarkupContent).Value, want) {
			t.Errorf("%q: got %v, want %q", marked, hover, want)
		}
	}
}

func TestDefinitionAndSymbols(t *testing.T) {
	f, at := cursor(steps(stats, `{"params": {"a": [{"from": "stats.res|ult.users"}]}, "action": "assets.list"}`))
	if target, ok := f.Definition(at); !ok || textAt(f, target) != `"stats"` || target.Start.Line != 1 {
		t.Errorf("the definition is %v", target)
	}
	symbols := f.Symbols()
	if len(symbols) != 2 || symbols[0].Name != "stats" || textAt(f, symbols[0].Range) != stats || symbols[1].Name != "#2" || *symbols[1].Detail != "assets.list" {
		t.Errorf("the symbols are %+v", symbols)
	}
}
