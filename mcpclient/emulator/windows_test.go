package emulator_test

import (
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

// narrow returns a read of a service whose window holds 40 characters.
func narrow(t *testing.T, options emulator.Options) func(params string) answer {
	options.DataBudget = 40
	u := start(t, options)
	u.SetData(emulator.Harbor, "v", `{"n":1,"text":"`+strings.Repeat("é", 50)+`","list":[1111111111,2222222222,3333333333,4444444444]}`)
	return func(params string) answer { t.Helper(); return u.call("projects.get_data", params) }
}

func TestDefaultWindow(t *testing.T) {
	u := start(t, emulator.Options{})
	for length, truncated := range map[int]string{48_000: "", 48_001: "true"} {
		u.SetData(emulator.Harbor, "v", `{"a":"`+strings.Repeat("é", length-len(`{"a":""}`))+`"}`)
		u.call("projects.get_data", `{"path":"v","detail":"full"}`).has("truncated", truncated)
	}
}

func TestPagesOfKeysItemsAndText(t *testing.T) {
	read := narrow(t, emulator.Options{})
	read(`{"path":"v","key_limit":9}`).has("value", `{"n":1,"text":{"t":"string","chars":52}}`, "truncated", "true",
		"shape", `{"mode":"keys","total":3,"more":true,"next_key":"text","omitted":["text"]}`)
	read(`{"path":"v","key_after":"text"}`).has("value.@keys", `["list"]`, "shape.more", "false", "shape.next_key", "null")
	read(`{"path":"v","key_limit":1}`).has("value", `{"n":1}`, "shape.next_key", `"n"`)
	read(`{"path":"v.list"}`).has("shape.mode", `"items"`, "value.#", "3", "shape.total", "4", "shape.next_offset", "3")
	read(`{"path":"v.list","item_offset":1,"item_limit":1}`).has("value", "[2222222222]", "shape.next_offset", "2")
	read(`{"path":"v.list","item_offset":3}`).has("value", "[4444444444]", "shape.more", "false")
	read(`{"path":"v.text"}`).has("shape.mode", `"text"`, "shape.total", "50", "shape.next_offset", "40")
	read(`{"path":"v.text","offset":47,"max_chars":2}`).has("value", `"éé"`, "shape.more", "true")
}

func TestOutlineSwitches(t *testing.T) {
	const outline = `{"t":"object","keys":{"n":{"t":"number","chars":1}},"more":true,"next_key":"n"}`
	const whole = `{"path":"v","detail":"full"}`
	narrow(t, emulator.Options{})(whole).has("value", outline, "truncated", "true")
	narrow(t, emulator.Options{Outline: emulator.OutlineBesideValue})(whole).has("outline", outline, "value", "")
	narrow(t, emulator.Options{Outline: emulator.OutlineUnmarked})(whole).has("value", outline, "truncated", "")
	narrow(t, emulator.Options{FullDataBudget: 200})(whole).has("value.list.#", "4", "truncated", "")

	read := narrow(t, emulator.Options{PagesWithoutValues: true})
	read(`{"path":"v","key_limit":1}`).has("value", outline)
	read(`{"path":"v.list","item_offset":3}`).has("value", `[{"t":"number","chars":10}]`, "shape.omitted", "[3]")
}
