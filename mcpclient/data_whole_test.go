package mcpclient_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
)

var pagingReadings = map[string]emulator.Options{
	"default":                 {},
	"outline beside value":    {Outline: emulator.OutlineBesideValue},
	"unmarked":                {Outline: emulator.OutlineUnmarked, MissingIsError: true},
	"without values":          {PagesWithoutValues: true},
	"unmarked without values": {Outline: emulator.OutlineUnmarked, PagesWithoutValues: true},
	"references fail":         {Payload: emulator.PayloadResultData},
	"tools route":             {ToolsOnly: true},
	"paths rewritten":         {Rewrite: emulator.Rewrite{From: "k1", To: "k2"}},
}

func readWhole(t *testing.T, client *mcpclient.Client, path ...string) mcpclient.Data {
	t.Helper()
	step := mcpclient.DataStep(path, true)
	payload, err := client.Call(t.Context(), harbor, step.Action, step.Params)
	var data mcpclient.Data
	if err == nil {
		data, err = mcpclient.ParseData(payload)
	}
	if err == nil {
		data, err = client.CompleteData(t.Context(), harbor, path, data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func joined(open, end string, n int, part func(i int) string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = part(i)
	}
	return open + strings.Join(parts, ",") + end
}

func randomValue(random *rand.Rand, depth int, keys []string) string {
	switch kind := random.IntN(8); {
	case depth > 0 && kind < 3:
		order := random.Perm(len(keys))
		return joined("{", "}", random.IntN(7), func(i int) string { return fmt.Sprintf("%q:%s", keys[order[i]], randomValue(random, depth-1, keys)) })
	case depth > 0 && kind == 3:
		return joined("[", "]", random.IntN(9), func(int) string { return `{"v":` + randomValue(random, depth-1, keys) + "}" })
	case kind == 4:
		return `"` + strings.Repeat(`é😀\"x`, random.IntN(150)) + `"`
	}
	leaves := []string{`1.10`, `9007199254740993`, `null`, `""`, `{"t":"object","keys":{}}`, `{"t":"object","keys":{"t":1},"more":true}`, `{"t":"array","chars":5}`}
	return leaves[random.IntN(len(leaves))]
}

func TestAValueIsReadExactlyOrStaysCutShort(t *testing.T) {
	plain := []string{"z", "k1", "k2", "t", "keys", "more", "_outline", "truncated", "shape", "é x"}
	odd := append([]string{"a.b", "", "x[0]", "hello{name}", "$project_id", "constructor"}, plain...)
	for name, options := range pagingReadings {
		options.DataBudget = 300
		client, service := inProcess(t, options)
		paged := 0
		for seed := range uint64(40) {
			keys := [][]string{plain, odd}[seed%2]
			random := rand.New(rand.NewPCG(seed, 0))
			want := joined("{", "}", 3, func(i int) string { return fmt.Sprintf(`"r%d":%s`, i, randomValue(random, 3, keys)) })
			service.SetData(harbor, "x", want)
			service.ResetLog()
			switch got := readWhole(t, client, "x"); {
			case !got.CutShort && got.Value != want:
				t.Fatalf("%s, seed %d: got\n%s\nwant\n%s", name, seed, got.Value, want)
			case got.CutShort && (got.Reason == "" || (seed%2 == 0 && options.Rewrite.From == "")):
				t.Fatalf("%s, seed %d: cut short: %s\n%s", name, seed, got.Reason, want)
			case !got.CutShort && service.RequestCount() > 2:
				paged++
			}
		}
		if paged < 5 {
			t.Errorf("%s: only %d values were joined from pages", name, paged)
		}
	}
}

func TestAUsersValueThatLooksLikeAnOutline(t *testing.T) {
	const want = `{"t":"object","keys":{"a":{"t":"number"}},"more":true,"next_key":"a"}`
	for name, options := range pagingReadings {
		client, service := inProcess(t, options)
		service.SetData(harbor, "x", want)
		if got := readWhole(t, client, "x"); got.CutShort || got.Value != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestLargeValuesTakeFewRequests(t *testing.T) {
	for name, want := range map[string]string{
		"keys":  joined("{", "}", 2000, func(i int) string { return fmt.Sprintf(`"k%d":%d`, i*7919%2000, i) }),
		"items": joined("[", "]", 5000, func(i int) string { return fmt.Sprint(i) }),
		"text":  joined(`"`, `"`, 5000, func(i int) string { return fmt.Sprint(i) }),
	} {
		client, service := inProcess(t, emulator.Options{DataBudget: 300})
		service.SetData(harbor, "x", want)
		if got := readWhole(t, client, "x"); got.Value != want || service.RequestCount() > 16 {
			t.Errorf("%s took %d requests: %s", name, service.RequestCount(), got.Reason)
		}
	}
}

func TestAValueOfTooManyStepsIsFoundOutQuickly(t *testing.T) {
	for name, options := range map[string]emulator.Options{"pages": {DataBudget: 100}, "no values": {PagesWithoutValues: true}} {
		for _, value := range []string{
			joined("{", "}", 30_000, func(i int) string { return fmt.Sprintf(`"k%d":1`, i) }),
			joined("[", "]", 30_000, func(int) string { return "123" }),
		} {
			client, service := inProcess(t, options)
			service.SetData(harbor, "x", value)
			if got := readWhole(t, client, "x"); !strings.Contains(got.Reason, "too large") || service.RequestCount() > 5 {
				t.Errorf("%s, %c: %q after %d requests", name, value[0], got.Reason, service.RequestCount())
			}
		}
	}
}

func TestPagesOfDifferentMomentsAreNotJoined(t *testing.T) {
	for name, version := range map[string]func(n int) string{
		"keys": func(n int) string {
			return joined("{", "}", 40, func(i int) string { return fmt.Sprintf(`"k%d":%d`, i, 100+n%900) })
		},
		"items": func(n int) string { return joined("[", "]", 90, func(i int) string { return fmt.Sprint(100 + n + i) }) },
		"text":  func(n int) string { return `"` + strings.Repeat(fmt.Sprint(100+n%900), 130) + `"` },
	} {
		client, service := inProcess(t, emulator.Options{DataBudget: 100})
		for changeAt := range int32(12) {
			var steps atomic.Int32
			service.SetData(harbor, "x", version(0))
			service.BeforeStep(func(emulator.Step) {
				if steps.Add(1) == changeAt+1 {
					service.SetData(harbor, "x", version(1))
				}
			})
			if got := readWhole(t, client, "x"); got.Value != version(0) && got.Value != version(1) {
				t.Errorf("%s, changed at step %d: got %s %s", name, changeAt, got.Value, got.Reason)
			}
		}
		var steps atomic.Int32
		service.BeforeStep(func(emulator.Step) { service.SetData(harbor, "x", version(int(steps.Add(1)))) })
		if got := readWhole(t, client, "x"); !got.CutShort || !strings.Contains(got.Reason, "kept changing") {
			t.Errorf("%s, changed at every step: got %s %s", name, got.Value, got.Reason)
		}
	}
}

func TestACounterDoesNotLockAValue(t *testing.T) {
	client, service := inProcess(t, emulator.Options{DataBudget: 100})
	service.SetData(harbor, "x", joined("{", "}", 40, func(i int) string { return fmt.Sprintf(`"k%d":100`, i) }))
	var steps atomic.Int32
	service.BeforeStep(func(emulator.Step) { service.SetData(harbor, "x.k20", fmt.Sprint(100+steps.Add(1))) })
	if got := readWhole(t, client, "x"); got.CutShort || len(gjson.Parse(got.Value).Map()) != 40 {
		t.Errorf("got %s %s", got.Value, got.Reason)
	}
}

func TestATopLevelKeyThatHidesAPathIsNotTakenForIt(t *testing.T) {
	client, service := inProcess(t, emulator.Options{DataBudget: 100})
	service.SetData(harbor, "", `{"a":{"b":"`+strings.Repeat("x", 300)+`"},"a.b":"other"}`)
	if got := readWhole(t, client); !strings.Contains(got.Reason, `"a.b"`) {
		t.Errorf("got %s %s", got.Value, got.Reason)
	}
}
