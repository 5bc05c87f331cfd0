package server_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

var grammarSaves = flag.Int("grammar-saves", 12, "how many saves TestASaveStoresWhatWasTypedOrNothing makes under each reading")

// awkward are words to which the service's paths or parameters give a meaning, beside the plain ones that they would destroy.
var awkward = []string{
	"a", "b", "hello", "tier", "hello{name}", "tier[0]", "/users/{id}", "x[@uid=1]", "a.b", "", " a", "a ", "open{", "open[", "}", "constructor", "__proto__",
	"$project_id", "/p/$user_id/home", "$", "a~b", "a-b", "é😀", "_outline", "t", "keys", "truncated", "5", "null", "from",
}

type awkwardJSON struct{ *rand.Rand }

func (g awkwardJSON) word() string { return awkward[g.IntN(len(awkward))] }

func (g awkwardJSON) value(depth int) any {
	switch kind := g.IntN(10); {
	case kind == 0:
		return nil
	case kind == 1:
		return []any{g.word(), json.Number("1.5")}
	case kind < 4:
		return g.word()
	case kind < 8 && depth < 3:
		object := tree{}
		for range g.IntN(5) {
			object[g.word()] = g.value(depth + 1)
		}
		return object
	}
	return json.Number(fmt.Sprint(g.IntN(6)))
}

func (g awkwardJSON) edit(root tree) tree {
	for range 1 + g.IntN(3) {
		path := []string{[]string{"a", "b", "a", "b", "a~b", g.word()}[g.IntN(6)]}
		for _, isTree := valueAt(root, path).(tree); isTree && g.IntN(8) > 0; _, isTree = valueAt(root, path).(tree) {
			path = append(path, g.word())
		}
		if g.IntN(4) == 0 {
			root = withValue(root, path, absent{})
		} else {
			root = withValue(root, path, g.value(len(path)))
		}
	}
	return root
}

func TestASaveStoresWhatWasTypedOrNothing(t *testing.T) {
	readings := append(emulatortest.Readings(),
		emulatortest.Form{Name: "rewrites-plain-keys", Options: emulator.Options{Rewrite: emulator.Rewrite{From: "tier", To: "hello"}}},
		emulatortest.Form{Name: "rewrites-without-ops", Options: emulator.Options{Rewrite: emulator.Rewrite{From: "~", To: "-"}, Ops: emulator.OpsRefused}},
		emulatortest.Form{Name: "ops-ignored-unknown-digests", Options: emulator.Options{Ops: emulator.OpsIgnored, Digests: emulator.DigestUnknown}},
	)
	for seed, reading := range readings {
		// A classic service that merges cannot delete, and says so.
		if reading.Options.Classic && !reading.Options.UpdateReplacesData {
			continue
		}
		t.Run(reading.Name, func(t *testing.T) {
			g := awkwardJSON{rand.New(rand.NewPCG(uint64(seed), 12))}
			editor, service := start(t, reading.Options)
			editor.Handle("window/showMessageRequest", agreeing)
			saved := 0
			for range *grammarSaves {
				if reading.Options.DirectProdRoles != nil { // a sandbox would keep the last round's data
					editor, service = start(t, reading.Options)
					editor.Handle("window/showMessageRequest", agreeing)
				}
				before := tree{"a": tree{"hello": "Hi", "tier": json.Number("1"), "a-b": json.Number("2"), g.word(): g.value(2)}, "b": g.value(1), "a-b": json.Number("1")}
				service.SetData(emulator.Harbor, "", encodeTree(before))
				document, typed := editor.ReadDocument(harborURI("data")), g.edit(before)
				result, failure := editor.Send("agentstack/document/write", args{"uri": document.URI, "version": document.Version, "text": encodeTree(typed)}).Wait()
				stored, want := service.Data(emulator.Harbor, ""), before
				if strings.Contains(result.Get("message").Str, "sandbox") {
					stored = service.SandboxData(emulator.Harbor, "")
				}
				if failure == nil {
					want, saved = typed, saved+1
				}
				if !reflect.DeepEqual(decodeTree(stored), want) {
					t.Fatalf("before %s\ntyped  %s\nstored %s\n%s%v", encodeTree(before), encodeTree(typed), stored, result.Get("message").Str, failure)
				}
			}
			if saved < *grammarSaves/4 {
				t.Errorf("only %d saves went through", saved)
			}
		})
	}
}

func TestKeysThatThePathGrammarWouldMisreadAreSavedThroughTheirParent(t *testing.T) {
	for _, key := range []string{"hello{name}", "/users/{id}", "hello[0]", "constructor", "a.b", " hello", strings.Repeat("k", 600)} {
		editor, service, document := openData(t, emulator.Options{}, `{"d":{"hello":"Hi"}}`)
		text := fmt.Sprintf(`{"d":{"hello":"Hi",%q:5}}`, key)
		document, _ = editor.WriteDocument(document, text)
		wantData(t, service, text)
		wantFailure(t, editor.WriteDocumentErr(document, fmt.Sprintf(`{%q:1,%s`, key, text[1:])), "invalid", "top-level key")
		editor.Run("undoSave", yes)
		wantData(t, service, `{"d":{"hello":"Hi"}}`)
	}
}

func TestContextTokensAreNeverFilledIn(t *testing.T) {
	for _, form := range []emulator.Options{{}, {Classic: true}, {Digests: emulator.DigestUnknown}} {
		const data = `{"home":"/","links":["/p/$project_id",1]}`
		editor, service, document := openData(t, form, data)
		editor.Handle("window/showMessageRequest", agreeing)
		wantFailure(t, editor.WriteDocumentErr(document, retyped(t, document.Text, `"/"`, `"/u/\u0024user_id"`)), "invalid", "$user_id", "home")
		wantFailure(t, editor.WriteDocumentErr(document, retyped(t, document.Text, "1", "2")), "invalid", "$project_id", "links")
		asset := editor.ReadDocument(harborURI("assets/asset_storm_sail"))
		wantFailure(t, editor.WriteDocumentErr(asset, retyped(t, asset.Text, "epic", "$project_id")), "invalid", "$project_id", "components.rarity")
		wantEqual(t, "writes", service.WriteCount(), 0)
	}
}

// Each writer moves one from a shared account to its own, so a half-done save changes the sum.
func TestEightWritersNeverLeaveATransferHalfDone(t *testing.T) {
	const writers, rounds = 8, 4
	for _, prefix := range []string{"bank.", ""} {
		service, url := emulatortest.Start(t, emulator.Options{})
		service.SetData(emulator.Harbor, "", "{}")
		for i := range writers {
			service.SetData(emulator.Harbor, fmt.Sprint(prefix, "from", i/2), "100")
			service.SetData(emulator.Harbor, fmt.Sprint(prefix, "to", i), "0")
		}
		choose := emulator.RandomFaults(7, 0.15, emulator.FaultProxyPage, emulator.FaultCut, emulator.FaultDrop, emulator.FaultStepError)
		service.SetFaults(func(r emulator.Request) *emulator.Fault {
			if !emulator.Calls("projects.patch_data")(r) {
				return nil
			}
			return choose(r)
		})
		var group sync.WaitGroup
		for i := range writers {
			editor := editortest.Start(t, newMachine(t).daemon, signedIn(url))
			group.Go(func() {
				from, to := fmt.Sprint(prefix, "from", i/2), fmt.Sprint(prefix, "to", i)
				for round := range rounds {
					document := editor.ReadDocument(harborURI("data"))
					// Every amount has its own bit, so no two transfers leave the same balance.
					amount, had := int64(1)<<(i*rounds+round), gjson.Get(document.Text, to).Int()
					text := withValue(decodeTree(document.Text), strings.Split(from, "."), gjson.Get(document.Text, from).Int()-amount)
					text = withValue(text, strings.Split(to, "."), had+amount)
					_, failure := editor.Send("agentstack/document/write", args{"uri": document.URI, "version": document.Version, "text": encodeTree(text)}).Wait()
					now := service.Data(emulator.Harbor, "")
					stands := map[string]bool{from: (100-gjson.Get(now, from).Int())&amount != 0, to: gjson.Get(now, to).Int()&amount != 0}
					if prefix != "" && stands[from] != stands[to] {
						t.Errorf("half done: %v after %v", stands, failure)
					}
					for path, isThere := range stands {
						if failure == nil && !isThere || failure != nil && failure.Data.Kind != "outcomeUnknown" && isThere != strings.Contains(fmt.Sprint(failure.Data.Applied), path) {
							t.Errorf("%s stands: %v, after %v", path, isThere, failure)
						}
					}
				}
			})
		}
		group.Wait()
		if len(service.Faults()) == 0 || service.WriteCount() < writers {
			t.Errorf("%d writes and the faults %v prove nothing", service.WriteCount(), service.Faults())
		}
	}
}
