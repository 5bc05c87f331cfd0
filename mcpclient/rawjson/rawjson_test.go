package rawjson

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
)

func noDots(_ int, key string) bool { return !strings.Contains(key, ".") }

func describe(changes []Change) string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%s:%s>%s", strings.Join(c.Path, "/"), []byte(c.Before), []byte(c.After)))
	}
	return strings.Join(lines, " ")
}

func TestDiff(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a":1,"b":{"c":[1,{"x":1,"y":2}]}}`, ` { "b" : {"c":[1, {"y":2,"x":1}]}, "\u0061":1 } `, ""},
		{`["é/😀\n"]`, `["\u00E9\/\ud83d\ude00\u000a"]`, ""},
		{`[1.10,1e3,0.0,-0,0.05]`, `[1.1,1000.0,0e9,0,5E-2]`, ""},
		{`{"n":9007199254740993}`, `{"n":9007199254740992}`, "n:9007199254740993>9007199254740992"},
		{`{"n":0.1}`, `{"n":0.10000000000000000001}`, "n:0.1>0.10000000000000000001"},
		{`{"n":1e400,"m":1}`, `{"n":2e400,"m":1.0}`, "n:1e400>2e400 m:1>1.0"},
		{`1e99999999999999999999`, `1e99999999999999999998`, ":1e99999999999999999999>1e99999999999999999998"},
		{`{"s":"\ud83d"}`, `{"s":"\ud83e"}`, `s:"\ud83d">"\ud83e"`},
		{`{"a":null,"b":1}`, `{"b":null,"c":null}`, "b:1>null c:>null a:null>"},
		{`{"a":{"b":{"c":1,"d":2}}}`, `{"a":{"b":{"c":1,"d":3}}}`, "a/b/d:2>3"},
		{`{"a":[1,2],"b":[]}`, `{"a":[1,2,3],"b":{}}`, "a:[1,2]>[1,2,3] b:[]>{}"},
		{`{"a":{"n":1,"x.y":{"z":1}}}`, `{"a":{"n":2,"x.y":{"z":2}}}`, `a:{"n":1,"x.y":{"z":1}}>{"n":2,"x.y":{"z":2}}`},
		{`{"a":{"n":1,"x.y":1}}`, `{"a":{"n":2,"x.y":1}}`, "a/n:1>2"},
	} {
		if got := describe(Diff([]byte(c.before), []byte(c.after), noDots)); got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestApplyLeavesTheRestAsItWas(t *testing.T) {
	got := Apply([]byte(`{"z":1.10,"\u0061":{"gone":1,"keep":[ 9007199254740993 ]},"s":"x","t":"y"}`), []Change{
		{Path: Path{"a", "gone"}},
		{Path: Path{"a", "ключ"}, After: []byte(`null`)},
		{Path: Path{"s", "in"}, After: []byte(`1`)},
		{Path: Path{"t", "absent"}},
		{Path: Path{"none", "absent"}},
		{Path: Path{"new", "deep"}, After: []byte(`2`)},
	})
	const want = `{"z":1.10,"\u0061":{"keep":[ 9007199254740993 ],"ключ":null},"s":{"in":1},"t":"y","new":{"deep":2}}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestStrings(t *testing.T) {
	var got []string
	for key, value := range Strings([]byte(`{"a" : "\u0078", "b":["y",{"c":"z:"},"w"],"d":1}`)) {
		got = append(got, string(key)+"="+string(value))
	}
	if diff := cmp.Diff([]string{"a=x", "=y", "c=z:", "=w"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFormatOfDeepDataStaysInProportion(t *testing.T) {
	value := []byte(strings.Repeat("[", 500) + strings.Repeat("1,", 100_000) + "1" + strings.Repeat("]", 500))
	if text := Format(value); len(text) > 3*len(value)+2<<20 || !Equal([]byte(text), value) {
		t.Errorf("%d bytes became %d", len(value), len(text))
	}
}

// Each row spells one value in several ways, and no two rows are the same value.
var (
	keys = [][]string{
		{`"a"`, `"\u0061"`}, {`"b"`}, {`"c"`}, {`"d"`}, {`"e"`}, {`"0"`}, {`""`}, {`"x.y"`}, {`"ключ"`}, {`"\uffff"`},
		{`"😀"`, `"\ud83d\ude00"`}, {`"\ud83d"`, `"\uD83D"`}, {`"\ud83e"`}, {`"\"}\\"`},
	}
	scalars = append([][]string{
		{`null`}, {`true`}, {`false`}, {`0`, `-0`}, {`1`}, {`1.0`, `1e0`, `0.10E+1`}, {`1.10`, `1.1`}, {`-0.0`}, {`1e400`},
		{`9007199254740992`}, {`9007199254740993`}, {`123456789012345678901234567890`}, {`"[,\u007f\t/"`, "\"[,\x7f\\u0009\\/\""},
	}, keys...)
)

// A model is a row of scalars (int), a []any, or a map from rows of keys.
func randomModel(r *rand.Rand, depth int) any {
	switch kind := r.IntN(5); {
	case depth == 0 || kind < 2:
		return r.IntN(len(scalars))
	case kind == 2:
		items := []any{}
		for range r.IntN(4) {
			items = append(items, randomModel(r, depth-1))
		}
		return items
	}
	object := map[int]any{}
	for range r.IntN(5 * depth) {
		object[r.IntN(len(keys))] = randomModel(r, depth-1)
	}
	return object
}

func mutate(r *rand.Rand, model any) any {
	object, ok := model.(map[int]any)
	if !ok {
		return randomModel(r, 2)
	}
	object = maps.Clone(object)
	for range r.IntN(4) {
		if key := r.IntN(len(keys)); r.IntN(4) == 0 {
			delete(object, key)
		} else {
			object[key] = mutate(r, object[key])
		}
	}
	return object
}

func spell(r *rand.Rand, model any) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	space := func() string { return pick("", "", " ", "\t") }
	var parts []string
	switch model := model.(type) {
	case []any:
		for _, item := range model {
			parts = append(parts, spell(r, item))
		}
		return "[" + strings.Join(parts, ",") + space() + "]"
	case map[int]any:
		for _, key := range slices.Sorted(maps.Keys(model)) {
			parts = append(parts, pick(keys[key]...)+space()+":"+spell(r, model[key]))
		}
		if r.IntN(2) == 0 {
			r.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		}
		return "{" + space() + strings.Join(parts, ",") + "}"
	}
	return space() + pick(scalars[model.(int)]...) + space()
}

func TestRandomEdits(t *testing.T) {
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 1))
		model := randomModel(r, 3)
		edited := mutate(r, model)
		before, after := jsontext.Value(spell(r, model)), jsontext.Value(spell(r, edited))
		if got, want := Equal(before, after), cmp.Equal(model, edited); got != want {
			t.Fatalf("seed %d: Equal(%s, %s) = %v", seed, before, after, got)
		}
		checkLaws(t, before, after)
	}
}

func FuzzDiff(f *testing.F) {
	f.Add(`{"a":{"b":1,"c.d":[2]}}`, `{"a":{"c.d":[2.0]},"e":null}`)
	f.Add(`["\ud83d\ude00",1e1]`, `["😀",10.0]`)
	f.Fuzz(func(t *testing.T, first, second string) {
		if before, after := jsontext.Value(first), jsontext.Value(second); before.IsValid() && after.IsValid() {
			checkLaws(t, before, after)
		}
	})
}

func checkLaws(t *testing.T, before, after jsontext.Value) {
	t.Helper()
	check := func(holds bool, law string) {
		t.Helper()
		if !holds {
			t.Fatalf("not so: %s\nbefore %s\nafter  %s", law, before, after)
		}
	}
	check(Equal(before, after) == (Fingerprint(before) == Fingerprint(after)), "fingerprints agree with Equal")
	for _, addressable := range []func(int, string) bool{nil, noDots} {
		changes := Diff(before, after, addressable)
		check(Equal(before, after) == (len(changes) == 0), "only equal values have no changes")
		var reversed []Change
		for _, c := range changes {
			check(!Equal(c.Before, c.After), "every change changes something")
			at := []Path{c.Path}
			check(bytes.Equal(GetAll(before, at)[0], c.Before) && bytes.Equal(GetAll(after, at)[0], c.After), "a change holds the values at its path")
			if addressable == nil {
				check(c.Before.Kind() != '{' || c.After.Kind() != '{', "changes are as small as can be")
			} else {
				check(!strings.Contains(strings.Join(c.Path, ""), "."), "paths can be addressed")
			}
			reversed = append(reversed, Change{Path: c.Path, After: c.Before})
		}
		applied := Apply(before, changes)
		check(applied.IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)), "the result is JSON")
		check(Equal(applied, after), "applying the changes gives after")
		check(Equal(Apply(applied, reversed), before), "reversing them gives before")
	}
	compact := jsontext.Value(bytes.Clone(before))
	check(compact.Compact() == nil && bytes.Equal(Compact(bytes.Clone(before)), compact), "Compact agrees with jsontext")
	indented := jsontext.Value(bytes.Clone(bytes.TrimSpace(before)))
	check(indented.Indent(jsontext.WithIndent("  ")) == nil && Format(before) == string(indented)+"\n", "Format agrees with jsontext")
}

func TestDigestAgreesWithPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
		t.Skip("python3 is not installed")
	}
	r := rand.New(rand.NewPCG(1, 2))
	values := []string{`[1e16,9999999999999998.0,0.0001,0.00001,5e-324,1e-400,-1e400,1E22,123456789.125e3]`}
	for range 300 {
		values = append(values, spell(r, randomModel(r, 3)), strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(50)-25), 'e', r.IntN(20), 64))
	}
	python := exec.Command("python3", "-c", `
import hashlib, json, sys
for line in sys.stdin.buffer:
    value = json.loads(line)
    likeliest = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    for text in (likeliest, json.dumps(value, sort_keys=True, separators=(",", ":"))):
        print(hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest())`)
	python.Stdin = strings.NewReader(strings.Join(values, "\n"))
	output, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	digests := strings.Fields(string(output))
	for i, value := range values {
		if Digest([]byte(value)) != digests[2*i] || !HasDigest([]byte(value), digests[2*i+1]) {
			t.Errorf("the digest of %s differs from Python's", value)
		}
		if HasDigest([]byte("["+value+"]"), digests[2*i]) {
			t.Errorf("the digest of %s fits another value", value)
		}
	}
}

func TestFollowSaysHowFarAPathLeads(t *testing.T) {
	const document = ` {"a":{"b":[1]}, "\u0063":null}`
	var got []string
	for _, r := range Follow([]byte(document), []Path{{"a", "b"}, {"a", "b", "0"}, {"a", "x", "y"}, {"c"}, {"x"}}) {
		got = append(got, fmt.Sprintf("%d %.5s at %d", r.Depth, []byte(r.Value), r.Offset))
	}
	if diff := cmp.Diff([]string{"2 [1] at 7", "2 [1] at 7", `1 {"b": at 2`, "1 null at 17", `0 {"a": at 0`}, got); diff != "" {
		t.Error(diff)
	}
}

func TestStoredAsAllowsOnlyTheRoundingOfFractions(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`{"a":[0.10000000000000000001]}`, `{"a":[0.1]}`}: true,
		{`0.1`, `0.10000000000000000001`}:                 false,
		{`9007199254740993`, `9007199254740992`}:          false,
		{`1.0`, `1`}:                                      false,
		{`-1e400`, `-2e400`}:                              false,
		{`null`, ``}:                                      false,
	} {
		if StoredAs([]byte(pair[0]), []byte(pair[1])) != want {
			t.Errorf("%s stored as %s: want %v", pair[0], pair[1], want)
		}
	}
}
