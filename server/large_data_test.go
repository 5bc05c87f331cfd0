package server_test

import (
	"fmt"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

func TestTheTreeLeadsThroughLargeData(t *testing.T) {
	const data = "project/4107/data"
	var members []string
	for i := range 130 {
		members = append(members, fmt.Sprintf(`"k%d":{"n":%d}`, i, i))
	}
	for name, options := range map[string]emulator.Options{
		"default": {}, "beside": {Outline: emulator.OutlineBesideValue}, "unmarked": {Outline: emulator.OutlineUnmarked},
		"unmarked, without values": {Outline: emulator.OutlineUnmarked, PagesWithoutValues: true},
	} {
		t.Run(name, func(t *testing.T) {
			options.DataBudget = 1000
			e, service := start(t, options)
			service.SetData(emulator.Harbor, "", `{"wide":{`+strings.Join(members, ",")+`,"a.b":{"deep":1}},"own":{"t":"object","keys":{"x":{}}},"_outline":true}`)
			e.Run("refreshEcosystem", nil)
			wantEqual(t, "the root", e.Children(data).Labels(), []string{"wide", "own", "_outline"})
			wantEqual(t, "the user's own", e.Children(data+"/own").Labels(), []string{"t", "keys"})

			first := e.Children(data + "/wide")
			wantEqual(t, "the first page", first.Labels()[99:], []string{"k99", "Load more…"})
			e.Click(first[100].Open)
			all := e.Children(data + "/wide")
			wantEqual(t, "the end", all.Labels()[129:], []string{"k129", "a.b"})
			wantEqual(t, "a part", e.Children(all[129].ID).Labels(), []string{"n"})

			withoutPath := e.Children(all[130].ID)
			if options.PagesWithoutValues {
				wantText(t, withoutPath[0].Label, `no path for the key "a.b"`)
			} else {
				wantEqual(t, "a key with no path", withoutPath.Labels(), []string{"deep"})
			}
			wantEqual(t, "read-only", e.ReadDocument(harborURI("data")).ReadOnly, options.PagesWithoutValues)
			wantEqual(t, "read-only", e.ReadDocument(harborURI("data/own")).ReadOnly, false)
		})
	}
}
