package emulator_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

func sha(text string) string { return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(text))) }

// Each right side is what Python's json.dumps(json.loads(left), sort_keys=True) returns.
func TestDigestsAreThoseOfPython(t *testing.T) {
	u := start(t, emulator.Options{})
	for _, c := range [][2]string{
		{`{"b":[1,{}],"a":null,"B":[],"":true}`, `{"": true, "B": [], "a": null, "b": [1, {}]}`},
		{`[1.10,1e2,-0,-0.0,9007199254740993,1e16,1e15,0.0001,0.00001,1e999]`, `[1.1, 100.0, 0, -0.0, 9007199254740993, 1e+16, 1000000000000000.0, 0.0001, 1e-05, Infinity]`},
		{`["é😀\/\u0041\n\u007f\u0001\"\\\uD800<"]`, `["\u00e9\ud83d\ude00/A\n\u007f\u0001\"\\\ud800<"]`},
		{`{"😀":1,"\uffff":2}`, `{"\uffff": 2, "\ud83d\ude00": 1}`},
	} {
		u.call("projects.patch_data", `{"path":"new","dry_run":true,"value":`+c[0]+`}`).has("leaf_sha256", sha(c[1]), "previous_sha256", sha("null"))
	}
	equal(t, "writes", u.WriteCount(), 0)
	equal(t, "the data", u.Data(emulator.Harbor, "new"), "")
}

func TestDigestForms(t *testing.T) {
	for form, want := range map[emulator.DigestForm][2]string{
		emulator.DigestBare:      {`é`, `["\u00e9"]`},
		emulator.DigestQuoted:    {`"\u00e9"`, `["\u00e9"]`},
		emulator.DigestUnescaped: {`é`, `["é"]`},
		emulator.DigestUnknown:   {`leaf:"\u00e9"`, `leaf:["\u00e9"]`},
	} {
		u := start(t, emulator.Options{Digests: form})
		u.SetData(emulator.Harbor, "v", `"é"`)
		u.call("projects.patch_data", `{"path":"v","dry_run":true,"value":["é"]}`).has("previous_sha256", sha(want[0]), "leaf_sha256", sha(want[1]))
	}
}

func TestPatchKeepsOrderAndNumbers(t *testing.T) {
	u := start(t, emulator.Options{})
	u.SetData(emulator.Harbor, "", `{"z": 1.10, "\u0061": {"y": 9007199254740993, "x": {"k": 1}}, "list": [1]}`)
	u.call("projects.patch_data", `{"path":"a","write_mode":"merge","value":{"x":{"j":null},"w":1e2}}`)
	u.call("projects.patch_data", `{"path":"n.m","value":null}`)
	u.call("projects.patch_data", `{"path":"gone.already","write_mode":"delete"}`).has("write.applied", "0", "write.skipped", "1")
	u.step("projects.patch_data", `{"path":"z"}`).failed("validation_error")
	u.step("projects.patch_data", `{"path":"z","write_mode":"other","value":1}`).failed("validation_error")
	u.step("projects.patch_data", `{"path":"z","write_mode":"merge","value":{}}`).failed("write_mode_unsupported")
	u.call("projects.patch_data", `{"path":"list","write_mode":"delete"}`)
	u.call("projects.get_data", `{}`).has("value", `{"z":1.10,"\u0061":{"y":9007199254740993,"x":{"k":1,"j":null},"w":1e2},"n":{"m":null}}`)
	equal(t, "writes", u.WriteCount(), 3)

	u.call("projects.get_data", `{"path":"list"}`).has("value", "null")
	u.Configure(func(o *emulator.Options) { o.MissingIsError = true })
	u.step("projects.get_data", `{"path":"list"}`).failed("not_found")
}

func TestColleagueCausesAConflict(t *testing.T) {
	u := start(t, emulator.Options{})
	const body = `{"context":{"project_id":4107},"options":{"execution_intent":"direct"},"steps":[
		{"id":"try","action":"projects.patch_data","params":{"path":"config.theme","value":"mine","dry_run":true}},
		{"id":"do","action":"projects.patch_data","params":{"path":"config.theme","value":"mine","expected_sha256":"from_batch_preview"}}]}`
	u.BeforeStep(func(step emulator.Step) {
		if step.ID == "do" {
			u.SetData(emulator.Harbor, "config.theme", `"theirs"`)
		}
	})
	u.post(body).at("steps.1").failed("text_revision_conflict")
	equal(t, "the theme", u.Data(emulator.Harbor, "config.theme"), `"theirs"`)
	u.BeforeStep(nil)
	u.post(body).has("ok", "true")
	u.call("projects.patch_data", `{"path":"config.theme","value":"again","expected_sha256":`+sha("mine")+`}`)
}

func TestFieldPolicy(t *testing.T) {
	u := start(t, emulator.Options{HiddenPaths: []string{"secret"}, MaskedPaths: []string{"staff.*.pin"}})
	u.SetData(emulator.Harbor, "", `{"secret":1,"staff":[{"pin":7},{}]}`)
	u.call("projects.get_project", `{}`).has("data", `{"staff":[{"pin":"***"},{}]}`)
	u.call("projects.get_data", `{"path":"secret"}`).has("value", "null")
	u.call("projects.patch_data", `{"path":"staff","value":[],"dry_run":true}`).has("previous_sha256", sha(`[{"pin": 7}, {}]`))
}

func TestUpdateProject(t *testing.T) {
	for replaces, want := range map[bool]string{false: `{"a":{"y":2},"b":1,"config":{"c":3}}`, true: `{"a":{"y":2},"config":{"c":3}}`} {
		u := start(t, emulator.Options{Classic: true, UpdateReplacesData: replaces})
		u.SetData(emulator.Harbor, "", `{"a":{"x":1},"b":1}`)
		u.call("projects.update_project", `{"name":"Port","data":{"a":{"y":2}},"config":{"c":3},"dry_run":true}`).has("data", want)
		equal(t, "the name", u.ProjectName(emulator.Harbor), "Port")
	}
}

func BenchmarkLargeDocument(b *testing.B) {
	u := user{Server: emulator.New(emulator.Options{DataMB: 20, FullDataBudget: 32 << 20}), t: b, key: emulator.Key, project: emulator.Harbor}.inProcess()
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			reply, err := u.try(u.request("POST", "/mcp", u.batchOf("projects.get_data", `{"detail":"full"}`)))
			if err != nil || len(reply.text) < 20_000_000 {
				b.Fatalf("read %d bytes: %v", len(reply.text), err)
			}
		}
	})
	b.Run("patch", func(b *testing.B) {
		for b.Loop() {
			u.call("projects.patch_data", `{"path":"records.shard_50.item_50001.name","value":"x"}`)
		}
	})
}

// BenchmarkSaveUnderLargeKey is the service's share of a save of 100 paths under a key of 2 MB.
func BenchmarkSaveUnderLargeKey(b *testing.B) {
	u := user{Server: emulator.New(emulator.Options{}), t: b, key: emulator.Key, project: emulator.Harbor}.inProcess()
	var players, scores []string
	for i := range 10_000 {
		players = append(players, fmt.Sprintf(`"p%d":{"score":0,"note":%q}`, i, strings.Repeat("word ", 34)))
		if i%100 == 0 {
			scores = append(scores, fmt.Sprintf(`"p%d":{"score":1}`, i))
		}
	}
	for b.Loop() {
		b.StopTimer()
		u.SetData(emulator.Harbor, "players", "{"+strings.Join(players, ",")+"}")
		u.call("projects.get_data", `{"path":"players"}`)
		b.StartTimer()
		for _, dryRun := range []bool{true, false} {
			u.call(patch, fmt.Sprintf(`{"path":"players","write_mode":"merge","dry_run":%t,"value":{%s}}`, dryRun, strings.Join(scores, ",")))
		}
	}
}
