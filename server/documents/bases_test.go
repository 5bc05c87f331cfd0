package documents

import (
	"fmt"
	"testing"

	"agentstack-sidecar/server/changes"
)

func TestBasesAreBoundedAndSpareAnOpenBuffer(t *testing.T) {
	b := &NewStore(changes.NewEngine()).bases
	at := place{"http://service", "agentstack:/project/1/data.json"}
	read := func(text string) string {
		version := b.put(at, []byte(text), "")
		b.served(at, version, text)
		return version
	}
	othersRead := func() {
		for i := range 2 * maxBases {
			read(fmt.Sprint(i))
		}
	}
	want := func(version string, kept bool, when string) {
		t.Helper()
		if got := b.find(at, version) >= 0; got != kept || len(b.entries) > maxBases {
			t.Errorf("%s: kept is %v, among %d bases", when, got, len(b.entries))
		}
	}

	opened := read(`"opened"`)
	b.showing(at.uri, `"opened"`)
	b.showing(at.uri, `"edited"`)
	othersRead()
	want(opened, true, "while it is edited")

	saved := b.put(at, []byte(`"edited"`), opened)
	othersRead()
	want(opened, false, "after a save")
	want(saved, true, "after a save")

	reloaded := read(`"reloaded"`)
	b.showing(at.uri, `"reloaded"`)
	othersRead()
	want(reloaded, true, "after a reload")

	b.closed(at.uri)
	othersRead()
	want(reloaded, false, "once closed")
}
