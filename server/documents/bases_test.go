package documents

import (
	"fmt"
	"testing"

	"agentstack-sidecar/server/changes"
)

func TestBasesAreBoundedAndKeepThoseOfOpenBuffers(t *testing.T) {
	b, buffer := &NewStore(changes.NewEngine()).bases, &Buffer{}
	at := place{"http://service", "agentstack:/project/1/data.json"}
	opened := b.put(at, []byte(`"opened"`), "")
	for _, held := range [][]string{{opened}, nil} {
		b.hold(buffer, held...)
		for i := range 2 * maxBases {
			b.put(at, fmt.Append(nil, i), "")
		}
		if kept := b.lookup(opened).value != nil; kept != (held != nil) || len(b.entries) > maxBases {
			t.Errorf("with %v held, kept is %v, among %d bases", held, kept, len(b.entries))
		}
	}
}
