package runbook

import (
	"slices"
	"strings"
	"testing"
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
	for _, offer := range Parse(text).Offers(testEnv(t)) {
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

func TestOneActionGoesThroughTheSameChecks(t *testing.T) {
	env := testEnv(t)
	env.Explicit = true
	for params, want := range map[string]string{
		`{"project_id": 4108}`:               "contradicts the project asked for",
		`{}}, {"action": "wallets.deposit"}`: "not valid JSON",
		`[1]`:                                "must be a JSON object",
	} {
		if _, err := PlanAction(env, "assets.list", params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", params, err)
		}
	}
	if plan, err := PlanAction(env, "assets.get", "\uFEFF{} // none"); err != nil || len(plan.warnings) != 1 {
		t.Errorf("got %+v, %v", plan, err)
	}
}
