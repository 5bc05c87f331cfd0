package emulator_test

import (
	"fmt"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

const patch = "projects.patch_data"

func TestPathGrammar(t *testing.T) {
	u := start(t, emulator.Options{})
	for _, c := range []struct{ before, path, after string }{
		{`{}`, " a..b ", `{"a":{"b":5}}`},
		{`{"a":[1]}`, "a.0", `{"a":{"0":5}}`},
		{`{"hello":"Hi"}`, "hello{name}", `{"hello":[5]}`},
		{`{"tier":"gold"}`, "tier[1]", `{"tier":[null,5]}`},
		{`{}`, "a[1].n", `{"a":[{},{"n":5}]}`},
		{`{"a":[{"id":7},{"key":"k"}]}`, "a{7}.n", `{"a":[{"id":7,"n":5},{"key":"k"}]}`},
		{`{"a":[]}`, "a[@uid=x.y].n", `{"a":[{"uid":"x.y","n":5}]}`},
		{`{"a":{"x":1}}`, "a{x}", `{"a":{"x":5}}`},
		{`{}`, "a{b.c", `{"a{b.c":5}`},
		{`{}`, "{a}.b[x]", `{"{a}":{"b[x]":5}}`},
	} {
		u.SetData(emulator.Harbor, "", c.before)
		u.call(patch, fmt.Sprintf(`{"path":%q,"value":5}`, c.path))
		equal(t, "the data after writing "+c.path, u.Data(emulator.Harbor, ""), c.after)
	}
	for path, code := range map[string]string{
		"": "invalid_path", strings.Repeat("a", 513): "invalid_path", strings.Repeat("a.", 65): "invalid_path",
		"a.constructor": "invalid_path_segment", "__proto__[0]": "invalid_path_segment", "prototype{x}": "invalid_path_segment",
	} {
		u.step(patch, fmt.Sprintf(`{"path":%q,"value":5}`, path)).failed(code)
	}

	u.SetData(emulator.Harbor, "", `{"a.b":1,"a":{"b":2,"list":[3,{"uid":"x"}]}}`)
	for path, value := range map[string]string{"a.b": "1", "a.list[0]": "3", "a.list{x}.uid": `"x"`, "a.list.0": "null"} {
		u.call("projects.get_data", fmt.Sprintf(`{"path":%q}`, path)).has("value", value)
	}
}

func TestOpsAreAllOrNothing(t *testing.T) {
	const before = `{"a":1,"b":{"c":2},"list":[1]}`
	const ops = `{"op":"set","path":"x.y","value":3},{"op":"delete","path":"a"},{"op":"merge","path":"b","value":{"d":4}},{"op":"prepend","path":"list","value":0}`
	u := start(t, emulator.Options{})
	u.SetData(emulator.Harbor, "v", before)
	u.step(patch, `{"path":"v","ops":[`+ops+`,{"op":"merge","path":"list","value":{}}]}`).failed("write_mode_unsupported")
	u.step(patch, `{"path":"v","ops":[`+ops+strings.Repeat(`,{"op":"delete","path":"a"}`, 13)+`]}`).failed("too_many_paths")
	u.step(patch, `{"path":"v","ops":[`+ops+`],"expected_sha256":`+sha("stale")+`}`).failed("text_revision_conflict")
	equal(t, "the data", u.Data(emulator.Harbor, "v"), before)
	u.call(patch, `{"path":"v","ops":[`+ops+`]}`).has("write.applied", "4", "leaf_sha256", sha(`{"b": {"c": 2, "d": 4}, "list": [0, 1], "x": {"y": 3}}`))
	// What is no object has no parts, and is set whole.
	u.call(patch, `{"path":"absent","ops":[{"op":"set","path":"a","value":1}]}`).has("leaf_sha256", sha("1"))

	for support, after := range map[emulator.OpsSupport]string{emulator.OpsRefused: before, emulator.OpsIgnored: "null"} {
		u = start(t, emulator.Options{Ops: support})
		u.SetData(emulator.Harbor, "v", before)
		u.step(patch, `{"path":"v","ops":[`+ops+`]}`)
		equal(t, "the data with ops "+string(support), u.Data(emulator.Harbor, "v"), after)
		u.call("discovery.describe", `{"action":"projects.patch_data"}`).has("inputSchema.properties.ops", "", "inputSchema.properties.path.type", `"string"`)
	}
}

func TestShrinkGuard(t *testing.T) {
	u := start(t, emulator.Options{})
	text := func(length int) string { return `"` + strings.Repeat("é", length) + `"` }
	const outline = `{"t":"object","keys":{},"more":false}`
	for _, c := range []struct {
		before, after     string
		blocked, liftable bool
	}{
		{text(399), text(0), false, true},
		{text(400), text(140), false, true},
		{text(400), text(139), true, true},
		{text(48_001), text(48_000), true, true},
		{text(64_001), text(64_000), true, true},
		{"null", outline, false, true},
		{"1", outline, true, false},
	} {
		u.SetData(emulator.Harbor, "v", `{"n":`+c.before+`}`)
		for _, write := range []string{
			`"path":"v.n","value":%s`, `"path":"v","write_mode":"merge","value":{"n":%s}`, `"path":"v","ops":[{"op":"set","path":"n","value":%s}]`,
		} {
			blocked := func(more string) bool {
				return u.step(patch, `{"dry_run":true,`+more+fmt.Sprintf(write, c.after)+`}`).Get("error_code").Str == "content_shrink_blocked"
			}
			what := fmt.Sprintf("the guard on %d bytes over %d, by %s,", len(c.after), len(c.before), write)
			equal(t, what, blocked(""), c.blocked)
			equal(t, what+" with allow_shrink,", blocked(`"allow_shrink":true,`), !c.liftable)
		}
	}
}

func TestParamsAreRewritten(t *testing.T) {
	u := start(t, emulator.Options{Rewrite: emulator.Rewrite{From: "~", To: "-"}})
	u.call(patch, `{"path":"a~b","value":{"$user_id~":["$project_id","/p/$project_id/\u0024user_id","$other~"]}}`)
	equal(t, "the data", u.Data(emulator.Harbor, "a-b"), `{"$user_id~":[4107,"/p/4107/9012","$other-"]}`)
}
