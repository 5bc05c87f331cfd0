package tables

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
)

func TestJSONInPartsIsLaidOutAsAWhole(t *testing.T) {
	for _, count := range []int{0, 1, 1000, 1001, 2500} {
		rows := slices.Repeat([]string{`{"id":1,"tags":["a",{}]}`}, count)
		var written strings.Builder
		if err := Write(&written, rows, JSON, nil); err != nil {
			t.Fatal(err)
		}
		if want := rawjson.Format(jsontext.Value("[" + strings.Join(rows, ",") + "]")); written.String() != want {
			t.Errorf("%d rows give %d bytes, want %d", count, written.Len(), len(want))
		}
	}
}
