package runbook

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/server/jsonc"
)

func FuzzEveryFeatureCopes(f *testing.F) {
	f.Add(steps(stats, `{"id": "b", "action": "crm.search", "dependsOn": ["stats"], "params": {"q": {"from": "stats.result"}, "\u0064eep": 1e3,}}`), 90)
	f.Add(`{"options": {"recipe_id": 1}, "steps": [{"action": "wal`+"\r"+`{"params": {"a": [}, /*`, 50)
	f.Add(strings.Repeat(`[{"a":`, 300), 7)
	env := testEnv(f)
	f.Fuzz(func(t *testing.T, text string, offset int) {
		file := Parse(text)
		at := file.mapper.Position(offset)
		file.Complete(env, at, true)
		file.Hover(env, at)
		file.Definition(at)
		file.Symbols()
		file.RunOptionsAt(env, at)
		for _, found := range file.Diagnostics(env) {
			file.QuickFixes(env, "file:///a", found.Range)
		}
		if file.syntax == nil {
			assertSameValue(t, file.root, gjson.ParseBytes(file.strict))
		}
		for _, offer := range file.RunOptions(env) {
			plan, err := file.Plan(env, offer.Step)
			if err != nil {
				continue
			}
			batch := plan.Batch(4107)
			sent := gjson.GetBytes(batch.Body, "steps.#.action").Array()
			if !batch.Body.IsValid(jsontext.AllowInvalidUTF8(true)) || len(sent) != len(batch.Steps) {
				t.Fatalf("the batch is %s", batch.Body)
			}
			for _, action := range sent {
				if batch.ReadOnly && !env.Catalog.IsRead(action.Str) {
					t.Fatalf("%s passes for a read", batch.Body)
				}
			}
		}
	})
}

// The guards read the tolerant tree, so it must be what the service will read.
func assertSameValue(t *testing.T, n *jsonc.Node, want gjson.Result) {
	count := 0
	switch {
	case want.IsObject():
		want.ForEach(func(key, value gjson.Result) bool {
			assertSameValue(t, n.Members[count].Key, key)
			assertSameValue(t, n.Members[count].Value, value)
			count++
			return true
		})
	case want.IsArray():
		for _, item := range want.Array() {
			assertSameValue(t, n.Items[count], item)
			count++
		}
	case want.Type == gjson.String && n.Str() != want.Str, want.Type != gjson.String && n.Text != want.Raw:
		t.Fatalf("read %q for %s", n.Text, want.Raw)
	}
	if count != len(n.Members)+len(n.Items) {
		t.Fatalf("read too much for %s", want.Raw)
	}
}
