package changes

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

func TestAnArrayShowsOnlyTheItemsThatDiffer(t *testing.T) {
	for _, c := range [][3]string{
		{`[1,2,3,4]`, `[2,3,4,5]`, "- a[0]: 1\n+ a[3]: 5"},
		{`[1,2,3,4]`, `[0,1,2,4]`, "+ a[0]: 0\n- a[2]: 3"},
		{`[1,2,3]`, `[2,3,1]`, "- a[0]: 1\n+ a[2]: 1"},
		{`[0,0,0,0,0]`, `[1,0,0,0,1]`, "~ a[0]: 0 → 1\n~ a[4]: 0 → 1"},
		{`[{"n":1},7,{"n":2}]`, `[{"n":5},7,{"n":2},8]`, "~ a[0].n: 1 → 5\n+ a[3]: 8"},
		{`[]`, `[1]`, "+ a[0]: 1"},
	} {
		change := &Change{Ref: resource.Data.Of(1), Path: rawjson.Path{"a"}, Base: jsontext.Value(c[0]), Mine: jsontext.Value(c[1])}
		if got := Text([]*Change{change}, 0); got != c[2] {
			t.Errorf("%s to %s shows as\n%s", c[0], c[1], got)
		}
	}
}

func TestADeepChangeIsShownWithoutDescendingToIt(t *testing.T) {
	nested := func(leaf string) jsontext.Value {
		return jsontext.Value(strings.Repeat("[", 400) + leaf + strings.Repeat("]", 400))
	}
	lines := (&Change{Ref: resource.Data.Of(1), Path: rawjson.Path{"a"}, Base: nested("1"), Mine: nested("2")}).Lines()
	if len(lines) != 1 || strings.Count(lines[0].Path, "[") != maxNarrowing || !strings.Contains(lines[0].New, "[2]") {
		t.Errorf("got %v", lines)
	}
}
