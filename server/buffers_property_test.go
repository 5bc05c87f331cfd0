package server_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

var bufferSeeds = flag.Int("buffer-seeds", 8, "how many runs of TestNoChangeIsReversedUnasked")

// Every value that anyone types is new, so a value tells whose change it is.
var officePaths = []string{"theme", "banner", "extra", "limits.low", "limits.high", "queue"}

// An office is two people in editors and a colleague elsewhere, all at one document.
type office struct {
	*testing.T
	*rand.Rand
	service *emulator.Server
	url     string
	count   int
	author  map[string]string // of the present value at each path, and of each item of the queue
	deleted map[string]any    // the last value that was deleted at each path
	held    map[any]bool      // every value that the service has had
}

// A draft is one step of an editor's undo history.
type draft struct {
	text string
	// typedOver holds the values that were on show where the user has typed since the last reload.
	typedOver map[string][]any
}

type clerk struct {
	*editortest.Tab
	name    string
	history []draft
	at      int
	// agreed holds the values at each path that a question has named, unless the answer was to keep them.
	agreed     map[string][]any
	deleted    map[any]bool   // the values that this person has deleted
	wrote      map[string]any // last, at each path
	keptTheirs bool
}

func TestNoChangeIsReversedUnasked(t *testing.T) {
	for seed := range *bufferSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			o := &office{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 14)), author: map[string]string{}, deleted: map[string]any{}, held: map[any]bool{}}
			o.service, o.url = emulatortest.Start(t, emulator.Options{SilentFeed: seed%4 > 0})
			o.service.SetData(emulator.Harbor, "config", `{"theme":"t","banner":"b","limits":{"low":"l","high":"h"},"queue":[]}`)
			o.record("nobody", tree{})
			clerks := []*clerk{{name: "first"}, {name: "second"}}
			for _, c := range clerks {
				c.deleted, c.wrote = map[any]bool{}, map[string]any{}
				o.open(c)
			}
			for step := 0; step < 120 && !t.Failed(); step++ {
				o.step(clerks[o.IntN(2)])
			}
		})
	}
}

func (o *office) now() tree { return decodeTree(o.service.Data(emulator.Harbor, "config")) }

func leaf(value any, path string) any { return valueAt(value, strings.Split(path, ".")) }

func (o *office) record(author string, before tree) {
	now := o.now()
	for _, path := range officePaths {
		if value := leaf(now, path); !reflect.DeepEqual(value, leaf(before, path)) {
			o.author[path], o.held[fmt.Sprint(value)] = author, true
			if value == (absent{}) {
				o.deleted[path] = leaf(before, path)
			}
		}
	}
}

func (o *office) change(author string, value tree) (tree, string) {
	o.count++
	path, fresh := officePaths[o.IntN(len(officePaths))], any(fmt.Sprint(author, o.count))
	if queue, isQueue := leaf(value, path).([]any); isQueue {
		fresh = append(slices.Clone(queue), fresh)
	} else if o.IntN(5) == 0 {
		fresh = absent{}
	}
	return withValue(value, strings.Split(path, "."), fresh), path
}

func (o *office) window(c *clerk) *editortest.Editor {
	return editortest.Start(o.T, newMachine(o.T).daemon, signedIn(o.url), editortest.WithBuffers(),
		editortest.Handle("window/showMessageRequest", func(_ context.Context, question gjson.Result) (any, error) {
			buttons := question.Get("actions.#.title").Array()
			answer, now := buttons[o.IntN(len(buttons))].Str, o.now()
			o.Logf("%s is asked %q, and says %s", c.name, question.Get("message").Str, answer)
			c.keptTheirs = c.keptTheirs || answer == "Keep Theirs"
			for _, path := range officePaths {
				if named := regexp.MustCompile(`config\.` + path + `\b(?:: "(\w+)")?`).FindStringSubmatch(question.Get("message").Str); named != nil && answer != "Keep Theirs" {
					c.agreed[path] = append(c.agreed[path], leaf(now, path), named[1])
				}
			}
			return args{"title": answer}, nil
		}))
}

func (o *office) open(c *clerk) {
	c.Tab = o.window(c).OpenTab(harborURI("settings"))
	c.history, c.at, c.agreed = []draft{{text: c.Text()}}, 0, map[string][]any{}
}

// push makes the buffer's text a step of the history, if it is new.
func (c *clerk) push(typedOver map[string][]any) {
	if text := c.Text(); text != c.history[c.at].text {
		c.history, c.at = append(c.history[:c.at+1], draft{text, typedOver}), c.at+1
	}
}

func (o *office) step(c *clerk) {
	switch choice := o.IntN(20); {
	case choice < 4:
		value, path := o.change(c.name, decodeTree(c.Text()))
		o.Logf("%s types %s", c.name, encodeTree(value))
		typedOver := map[string][]any{}
		maps.Copy(typedOver, c.history[c.at].typedOver)
		typedOver[path] = append(slices.Clone(typedOver[path]), leaf(decodeTree(c.Text()), path))
		c.ChangeBuffer(c.URI, encodeTree(value))
		c.push(typedOver)
	case choice < 8:
		o.save(c)
	case choice < 11:
		before := o.now()
		value, _ := o.change("colleague", before)
		o.Logf("the colleague makes it %s", encodeTree(value))
		o.service.SetData(emulator.Harbor, "config", encodeTree(value))
		o.record("colleague", before)
	case choice < 16:
		direction := map[bool]int{true: -1, false: 1}[choice < 15]
		for n := 1 + o.IntN(3); n > 0 && 0 <= c.at+direction && c.at+direction < len(c.history); n-- {
			c.at += direction
			o.Logf("%s steps by %d to %s", c.name, direction, encodeTree(decodeTree(c.history[c.at].text)))
			c.ChangeBuffer(c.URI, c.history[c.at].text)
		}
	case choice == 16:
		o.Logf("%s reloads", c.name)
		c.Reload()
		c.push(nil)
	case choice == 17:
		o.Logf("%s refreshes", c.name)
		c.Run("refreshEcosystem", nil)
		o.wantCurrent(c)
	case choice == 18:
		o.Logf("%s's daemon restarts", c.name)
		c.MoveTo(o.window(c), false)
	case c.IsEdited():
		isStateLost := o.IntN(4) == 0
		o.Logf("%s's window reloads; the state is lost: %v", c.name, isStateLost)
		c.MoveTo(o.window(c), isStateLost)
		c.history, c.at = c.history[c.at:c.at+1], 0
	default:
		c.Quit()
		o.open(c)
	}
}

func (o *office) wantCurrent(c *clerk) {
	if !c.IsEdited() {
		c.Follow("a clean buffer to equal the service", func() bool { return reflect.DeepEqual(decodeTree(c.Text()), o.now()) })
		c.push(nil)
	}
}

func (o *office) save(c *clerk) {
	before, sent := o.now(), c.history[c.at]
	c.keptTheirs = false
	err := c.Save()
	after := o.now()
	o.Logf("%s saves (%v), and the service has %s", c.name, err, encodeTree(after))
	for _, path := range officePaths {
		old, now, mine := leaf(before, path), leaf(after, path), leaf(decodeTree(sent.text), path)
		isOld := func(value any) bool { return reflect.DeepEqual(value, old) }
		// A value that was changed and changed back shows no change to anyone.
		reversed := o.author[path] != c.name && !strings.HasPrefix(fmt.Sprint(old), c.name) && !isOld(c.wrote[path]) && !slices.ContainsFunc(sent.typedOver[path], isOld)
		if old == (absent{}) {
			reversed = now == o.deleted[path] && !c.deleted[now]
		} else if queue, isQueue := old.([]any); isQueue {
			reversed = slices.ContainsFunc(queue, func(item any) bool {
				return !strings.HasPrefix(item.(string), c.name) && !slices.Contains(now.([]any), item)
			})
		}
		if err == nil && mine == (absent{}) {
			for _, gone := range append(sent.typedOver[path], old) {
				c.deleted[gone] = true
			}
		}
		switch {
		case isOld(now):
			if err == nil && !c.keptTheirs && mine != (absent{}) && !o.held[fmt.Sprint(mine)] {
				o.Errorf("%s's new value at %s was not saved", c.name, path)
			}
		case err != nil:
			o.Errorf("a save that failed changed %s", path)
		case reversed && !slices.ContainsFunc(c.agreed[path], isOld):
			o.Errorf("%s reversed %s's change of %s, with no question that named it", c.name, o.author[path], path)
		}
	}
	for _, path := range officePaths {
		if !reflect.DeepEqual(leaf(before, path), leaf(after, path)) {
			c.wrote[path] = leaf(after, path)
		}
	}
	o.record(c.name, before)
	c.push(sent.typedOver) // a merge
	if err == nil {
		o.wantCurrent(c)
	} else if err.Data.Choice == "reload" {
		c.Reload()
		c.push(nil)
	} else if err.Data.Choice == "" {
		o.Errorf("the save has no way on: %v", err)
	}
}
