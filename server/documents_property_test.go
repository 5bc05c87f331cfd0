package server_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

var editingSeeds = flag.Int("editing-seeds", 18, "how many runs of TestTwoEditorsLoseNothing")

// The test keeps its own model of JSON, on encoding/json, and shares no logic with the product.
type (
	tree   = map[string]any
	absent struct{}
)

func decodeTree(text string) (value tree) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		panic(err)
	}
	return value
}

func encodeTree(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func valueAt(value any, path []string) any {
	for _, key := range path {
		object, _ := value.(tree)
		var found bool
		if value, found = object[key]; !found {
			return absent{}
		}
	}
	return value
}

func withValue(root tree, path []string, value any) tree {
	changed := tree{}
	maps.Copy(changed, root)
	if len(path) > 1 {
		child, _ := root[path[0]].(tree)
		value = withValue(child, path[1:], value)
	}
	if changed[path[0]] = value; value == (absent{}) {
		delete(changed, path[0])
	}
	return changed
}

func agreeAt(a, b any, path []string) bool {
	return reflect.DeepEqual(valueAt(a, path), valueAt(b, path))
}

func differingPaths(a, b any, path ...string) (paths [][]string) {
	first, isTree := valueAt(a, path).(tree)
	second, isTreeToo := valueAt(b, path).(tree)
	if !isTree || !isTreeToo {
		if agreeAt(a, b, path) {
			return nil
		}
		return [][]string{slices.Clone(path)}
	}
	both := maps.Clone(first)
	maps.Copy(both, second)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		paths = append(paths, differingPaths(a, b, append(path, key)...)...)
	}
	return paths
}

func touchesAny(paths [][]string, path []string) bool {
	return slices.ContainsFunc(paths, func(other []string) bool {
		shared := min(len(path), len(other))
		return slices.Equal(path[:shared], other[:shared])
	})
}

// agreeing answers every question with its first choice.
func agreeing(_ context.Context, params gjson.Result) (any, error) {
	if params.Get("actions.0.title").Str == "Keep Theirs" {
		return args{"title": "Take Them Back"}, nil
	}
	return args{"title": params.Get("actions.0.title").Str}, nil
}

// A workplace is one project with two people editing it.
type workplace struct {
	*testing.T
	*rand.Rand
	service *emulator.Server
	url     string
	form    emulator.Options
	serial  int
	seen    map[string]int
}

type writer struct {
	computer   machine
	editor     *editortest.Editor
	version    string
	base, text tree
	restarted  bool
}

func (w *workplace) key(depth int) string {
	keys := []string{"a", "b", "ключ 1", "0", `"/\`, "x.y", ""}
	if depth == 0 {
		keys = keys[:5]
	}
	return keys[w.IntN(len(keys))]
}

// unique differs from every other value, and from the last one only beyond what a float64 holds.
func (w *workplace) unique() any {
	w.serial++
	return json.Number(fmt.Sprintf("900719925474099300%04d", w.serial))
}

func (w *workplace) value(depth int) any {
	switch kind := w.IntN(8); {
	case kind == 0:
		return nil
	case kind == 1:
		return []any{w.unique(), nil, tree{"k": json.Number("1.10")}}
	case kind == 2:
		return fmt.Sprint("<é😀>", w.unique())
	case kind < 7 && depth < 3:
		object := tree{}
		for range w.IntN(4) {
			object[w.key(depth)] = w.value(depth + 1)
		}
		return object
	}
	return w.unique()
}

func (w *workplace) path(in tree) (path []string) {
	for {
		path = append(path, w.key(len(path)))
		if _, isTree := valueAt(in, path).(tree); !isTree || w.IntN(5) == 0 {
			return path
		}
	}
}

func (w *workplace) truth() tree { return decodeTree(w.service.Data(emulator.Harbor, "")) }

func (w *workplace) reload(who *writer) {
	document := who.editor.ReadDocument(harborURI("data"))
	who.version, who.base, who.text, who.restarted = document.Version, decodeTree(document.Text), decodeTree(document.Text), false
}

func (w *workplace) turn(who *writer) {
	switch w.IntN(12) {
	case 0, 1, 2:
		w.reload(who)
	case 3:
		who.editor.Quit()
		who.editor, who.restarted = editortest.Start(w.T, who.computer.daemon, signedIn(w.url)), true
	}
	for range 1 + w.IntN(3) {
		if path := w.path(who.text); w.IntN(4) == 0 {
			who.text = withValue(who.text, path, absent{})
		} else {
			who.text = withValue(who.text, path, w.value(len(path)))
		}
	}
	if w.save(who, false) == "conflict" && (w.IntN(2) == 0 || w.save(who, true) != "") {
		w.reload(who)
	}
}

// An ordeal is what befalls one save: faults, and a third party's write between two of its steps.
type ordeal struct {
	mu       sync.Mutex
	expected tree       // the data, had the save not happened
	intruded [][]string // the path that the third party wrote
	commits  map[string]int
	faulty   bool
}

func (w *workplace) beginOrdeal() *ordeal {
	o := &ordeal{expected: w.truth(), commits: map[string]int{}, faulty: w.IntN(3) == 0}
	if o.faulty {
		choose := emulator.RandomFaults(w.Uint64(), 0.5, emulator.FaultStatus, emulator.FaultQuota, emulator.FaultProxyPage,
			emulator.FaultCut, emulator.FaultDrop, emulator.FaultWrongShape, emulator.FaultStepError, emulator.FaultRedirect)
		w.service.SetFaults(func(r emulator.Request) *emulator.Fault {
			if !commitRequest(r) && !slices.ContainsFunc([]string{"projects.get_data", "projects.patch_data", "projects.get_project"}, func(a string) bool { return emulator.Calls(a)(r) }) {
				return nil
			}
			return choose(r)
		})
	}
	// The classic service's race is documented, so nobody intrudes there.
	stepsLeft, path, value := w.IntN(20), w.path(o.expected), w.unique()
	w.service.BeforeStep(func(step emulator.Step) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if isCommit(step) {
			o.commits[step.Params]++
		}
		if stepsLeft--; stepsLeft == 0 && !w.form.Classic {
			if now := w.truth(); len(path) == 1 || reflect.TypeOf(valueAt(now, path[:len(path)-1])) == reflect.TypeFor[tree]() {
				w.service.SetData(emulator.Harbor, "", encodeTree(withValue(now, path, value)))
				o.expected, o.intruded = withValue(o.expected, path, value), [][]string{path}
			}
		}
	})
	return o
}

// save saves a writer's text, checks what became of the data, and returns the kind of failure.
func (w *workplace) save(who *writer, overwrite bool) (kind string) {
	before, mine := w.truth(), differingPaths(who.base, who.text)
	o := w.beginOrdeal()
	who.editor.Handle("window/showMessageRequest", agreeing)
	result, failure := who.editor.Send("agentstack/document/write", args{"uri": harborURI("data"), "version": who.version, "text": encodeTree(who.text), "overwrite": overwrite}).Wait()
	w.service.ClearFaults()
	w.service.BeforeStep(nil)
	o.mu.Lock()
	defer o.mu.Unlock()
	after := w.truth()
	check := func(holds bool, law string, path any) {
		if !holds {
			w.Fatalf("not so at %q: %s\nbase   %s\nmine   %s\ntheirs %s\nafter  %s\noverwrite %v, intruded %q, failure %v",
				path, law, encodeTree(who.base), encodeTree(who.text), encodeTree(o.expected), encodeTree(after), overwrite, o.intruded, failure)
		}
	}
	var applied [][]string
	if failure != nil {
		kind = failure.Data.Kind
		applied = slices.DeleteFunc(slices.Clone(mine), func(path []string) bool { return !slices.Contains(failure.Data.Applied, strings.Join(path, ".")) })
	}
	w.seen[kind]++

	for path, count := range o.commits {
		check(count == 1, "no write is doubled", path)
	}
	for _, path := range differingPaths(o.expected, after) {
		check(touchesAny(mine, path), "no untouched value changes", path)
		check(overwrite || agreeAt(o.expected, who.base, path), "only a value that the user saw is replaced", path)
		check(failure == nil || kind == "outcomeUnknown" || touchesAny(applied, path), "a failure names what landed", path)
	}
	clashes := false
	for _, path := range mine {
		check(failure != nil && !touchesAny(applied, path) || touchesAny(o.intruded, path) || agreeAt(after, who.text, path), "what is reported saved is saved", path)
		_, hasParent := valueAt(before, path[:len(path)-1]).(tree)
		clashes = clashes || !hasParent || !agreeAt(before, who.base, path)
	}
	calm := !o.faulty && o.intruded == nil && !who.restarted
	check(!calm || clashes || failure == nil, "a save that nothing hinders succeeds", mine)

	switch {
	case failure == nil:
		if calm && !overwrite && len(o.commits) > 0 && w.IntN(4) == 0 {
			who.editor.Run("undoSave", yes)
			after = w.truth()
			check(reflect.DeepEqual(after, before), "undo restores the data", mine)
			w.seen["undo"]++
			w.reload(who)
		} else {
			who.version, who.base = result.Get("version").Str, who.text
		}
	case len(applied) > 0:
		w.seen["partial"]++
		base := who.base
		for _, path := range mine {
			if touchesAny(applied, path) || agreeAt(before, who.text, path) {
				base = withValue(base, path, valueAt(who.text, path))
			}
		}
		who.version, who.base = failure.Data.Version, base
	}
	return kind
}

func TestTwoEditorsLoseNothing(t *testing.T) {
	forms := []emulator.Options{{}, {MissingIsError: true, OmitHalted: true, Errors: emulator.ErrorObject}, {Classic: true, UpdateReplacesData: true}}
	var runs sync.WaitGroup
	var mu sync.Mutex
	seen := map[string]int{}
	slots := make(chan struct{}, 18) // side by side, since most of a run is the wait before a retry
	for seed := range *editingSeeds {
		runs.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				w := &workplace{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 4)), form: forms[seed%len(forms)], seen: map[string]int{}}
				w.service, w.url = emulatortest.Start(t, w.form)
				w.service.SetData(emulator.Harbor, "", encodeTree(tree{"a": w.value(1), "b": w.value(1), "root.key": w.unique()}))
				writers := []*writer{{computer: newMachine(t)}, {computer: newMachine(t)}}
				for _, who := range writers {
					who.editor = editortest.Start(t, who.computer.daemon, signedIn(w.url))
					w.reload(who)
				}
				for range 20 {
					w.turn(writers[w.IntN(2)])
				}
				mu.Lock()
				defer mu.Unlock()
				for outcome, count := range w.seen {
					seen[outcome] += count
				}
			})
		})
	}
	runs.Wait()
	t.Log(seen)
	for _, outcome := range []string{"", "conflict", "outcomeUnknown", "undo"} {
		if seen[outcome] == 0 {
			t.Errorf("no save ended in %q", outcome)
		}
	}
}
