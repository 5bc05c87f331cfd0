package rawjson

import (
	"fmt"
	"strings"
	"testing"
)

// shapes each wrap about size bytes of repeated text. A "first" key is left for an edit.
var shapes = []struct {
	name, open, close string
	item              func(i int) string
}{
	{"records", `"rows":{`, `}`, func(i int) string {
		return fmt.Sprintf(`"p%d":{"name":"Игрок %d","score":%d.50,"tags":["a","b"],"flags":{"new":true,"note":null}}`, i, i, i*7)
	}},
	{"wide", ``, ``, func(i int) string { return fmt.Sprintf(`"%x":%d`, uint32(i)*2654435761, i%1000) }},
	{"deep", strings.Repeat(`"d":{`, 500), strings.Repeat(`}`, 500), func(i int) string { return fmt.Sprintf(`"key%d":[%d]`, i, i) }},
	{"numbers", `"n":[`, `]`, func(i int) string { return fmt.Sprint(i % 1000) }},
}

func eachShape(b *testing.B, run func(b *testing.B, document []byte)) {
	for _, shape := range shapes {
		for _, megabytes := range []int{2, 20} {
			b.Run(fmt.Sprintf("%s/%dMB", shape.name, megabytes), func(b *testing.B) {
				document := []byte(`{"first":1,` + shape.open + shape.item(0))
				for i := 1; len(document) < megabytes*1e6; i++ {
					document = append(append(document, ','), shape.item(i)...)
				}
				document = append(document, shape.close+"}"...)
				b.SetBytes(int64(len(document)))
				b.ReportAllocs()
				run(b, document)
			})
		}
	}
}

// BenchmarkOpen is the work between a reply and a buffer.
func BenchmarkOpen(b *testing.B) {
	eachShape(b, func(b *testing.B, document []byte) {
		for b.Loop() {
			Format(document)
			Fingerprint(document)
		}
	})
}

// BenchmarkDiff is the work between a parsed buffer and its list of changes.
func BenchmarkDiff(b *testing.B) {
	eachShape(b, func(b *testing.B, document []byte) {
		text := strings.Replace(Format(document), `"first"`, `"renamed"`, 1)
		for b.Loop() {
			if len(Diff(document, Compact([]byte(text)), nil)) != 2 {
				b.Fatal("the edit was not found")
			}
		}
	})
}
