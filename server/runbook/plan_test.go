package runbook

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func mustPlan(t *testing.T, text, step string) *Plan {
	t.Helper()
	plan, err := Parse(text).Plan(testEnv(t), step)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestTheBatchIsTheTextPlusWhatTheServiceNeeds(t *testing.T) {
	batch := mustPlan(t, `{"steps": [
		{"action": "wallets.deposit", "params": {"z": 9007199254740993, /* why */ "a": [1.10, "\u00e9",],}},
		{"id": "step1", "action": "auth.get_profile", "if": {"equals": [1, 1]}},
	], "context": {"locale": "pt-BR"}}`, "").Batch(4107)
	want := `{"steps":[{"id":"step1_2","action":"wallets.deposit","params":{"project_id":4107,"z":9007199254740993,"a":[1.10,"\u00e9"]}},` +
		`{"params":{},"id":"step1","action":"auth.get_profile","if":{"equals":[1,1]}}],` +
		`"context":{"project_id":4107,"locale":"pt-BR"},"options":{"execution_intent":"direct"}}`
	if string(batch.Body) != want || batch.ReadOnly || batch.Steps[0].ID != "step1_2" {
		t.Errorf("got %s", batch.Body)
	}
}

func TestWhatIsNotUnderstoodIsAWrite(t *testing.T) {
	for extra, want := range map[string]string{
		`"options": {"stopOnError": false, "execution_intent": "direct"}`: "",
		`"options": {"recipe_id": "onboard"}`:                             `"recipe_id"`,
		`"options": {"execution_intent": "workflow"}`:                     `"execution_intent"`,
		`"context": {"act_as": 1}`:                                        `"act_as"`,
	} {
		plan := mustPlan(t, `{"steps": [`+stats+`], `+extra+`}`, "")
		if plan.writeList() != want || plan.Batch(4107).ReadOnly != (want == "") {
			t.Errorf("%s: the writes are %q", extra, plan.Writes)
		}
	}
}

func TestAStepRunsWithTheReadsItNeedsAndNeverRepeatsAWrite(t *testing.T) {
	text := `{"options": {"idempotency_key": "k"}, "steps": [` + stats + `,
		{"id": "pay", "action": "wallets.top_up"},
		{"id": "list", "action": "assets.list", "dependsOn": ["stats"]},
		{"id": "again", "action": "wallets.deposit", "params": {"n": {"from": "list.result.total"}}},
		{"action": "assets.list", "params": {"limit": {"from": "pay.result.n"}}}]}`
	batch := mustPlan(t, text, "again").Batch(4107)
	var ids []string
	for _, s := range batch.Steps {
		ids = append(ids, s.ID)
	}
	if body := string(batch.Body); !slices.Equal(ids, []string{"stats", "list", "again"}) || strings.Contains(body, "top_up") || strings.Contains(body, "idempotency_key") {
		t.Errorf("got %s", body)
	}
	if _, err := Parse(text).Plan(testEnv(t), "#5"); err == nil || !strings.Contains(err.Error(), "would run again") {
		t.Errorf("got %v", err)
	}
	var titles []string
	for _, offer := range Parse(text).RunOptions(testEnv(t)) {
		titles = append(titles, offer.Title)
	}
	if want := []string{
		"Run all in Harbor (4107), writing with wallets.deposit ×2",
		`Run step "stats" in Harbor (4107)`,
		`Run step "pay" in Harbor (4107), writing with wallets.deposit`,
		`Run step "list" and the 1 read it needs in Harbor (4107)`,
		`Run step "again" and the 2 reads it needs in Harbor (4107), writing with wallets.deposit`,
		`Run step "#5" (needs the steps before it)`,
	}; !slices.Equal(titles, want) {
		t.Errorf("got %q", titles)
	}
}

func planAction(env Env, action, params string) (*Plan, error) {
	f, err := ParseAction(action, params)
	if err != nil {
		return nil, err
	}
	return f.Plan(env, "")
}

func TestOneActionGoesThroughTheSameChecks(t *testing.T) {
	env := testEnv(t)
	env.Explicit = true
	for params, want := range map[string]string{
		`{"project_id": 4108}`:               "contradicts the project asked for",
		`{"projectId": 4108}`:                "Did you mean project_id?",
		`{}}, {"action": "wallets.deposit"}`: "not valid JSON",
		`[1]`:                                "must be a JSON object",
	} {
		if _, err := planAction(env, "assets.list", params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", params, err)
		}
	}
	plan, err := planAction(env, "assets.list", "\uFEFF"+`{"limt": 1, "project_id": "$project_id"} // none`)
	if err != nil || !strings.Contains(Summarize(plan.Warnings), "Did you mean limit?") {
		t.Fatalf("got %+v, %v", plan, err)
	}
	if got := fmt.Sprintf("%s", plan.Batch(4107).Steps[0].Params); got != `{"limt":1,"project_id":4107}` {
		t.Errorf("got %s", got)
	}
}

func TestOnlyWhatRestsOnTheCatalogCanBeOverruled(t *testing.T) {
	env := testEnv(t)
	env.Unchecked = true
	if plan, err := planAction(env, "shop.refund", `{"order_id": "o1", "note": "x"}`); err != nil || len(plan.Warnings) != 1 {
		t.Errorf("got %+v, %v", plan, err)
	}
	if _, err := planAction(env, "shop.refund", `{"order_id": "o1", "projectId": 1}`); err == nil {
		t.Error("a misnamed project was let through")
	}
}

func TestRowsAreFilledInAndJoined(t *testing.T) {
	env := testEnv(t)
	f := Parse(`{"options": {"idempotency_key": "k"}, "steps": [
		{"id": "find", "action": "crm.search", "params": {"q": {"from": "row.email"}}},
		{"action": "shop.refund", "dependsOn": ["find"], "params": {"order_id": {"from": "find.result.id"}, "amount": {"from": "row.sum due"}}}]}`)
	if _, err := f.Plan(env, ""); err == nil || !strings.Contains(err.Error(), "--each") {
		t.Errorf("with no rows: %v", err)
	}
	cells := f.Cells(env.Catalog)
	if len(cells) != 2 || cells[0].Column != "email" || cells[1].Column != "sum due" || !cells[1].Param.Allows("number") {
		t.Fatalf("the cells are %+v", cells)
	}
	withRow := func(email, sum string) (*File, error) {
		return f.WithRow(cells, []jsontext.Value{jsontext.Value(email), jsontext.Value(sum)})
	}
	var plans []*Plan
	for _, row := range [][2]string{{`"a@example.com"`, "1.10"}, {`"b@example.com"`, "2"}} {
		filled, err := withRow(row[0], row[1])
		if err != nil {
			t.Fatal(err)
		}
		plans = append(plans, mustPlan(t, filled.text, ""))
	}
	batch := Join(4107, plans...)
	want := `{"id":"r2_step2","action":"shop.refund","dependsOn":["r2_find"],"params":{"project_id":4107,"order_id":{"from":"r2_find.result.id"},"amount":2}}],` +
		`"context":{"project_id":4107},"options":{"execution_intent":"direct"}}`
	if !strings.HasSuffix(string(batch.Body), want) || len(batch.Steps) != 4 || batch.Steps[2].ID != "r2_find" || batch.ReadOnly {
		t.Errorf("got %s", batch.Body)
	}
	for _, cell := range []string{`"/p/$project_id"`, `[{"from": "find.result"}]`} {
		if _, err := withRow(cell, "1"); err == nil {
			t.Errorf("the cell %s was taken as data", cell)
		}
	}
}
