package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
)

// printKeystrokes times a keystroke until its diagnostics arrive.
func printKeystrokes() {
	printRow("A keystroke's diagnostics in 100 KB", "", ms(timeKeystrokes(0)), "", "under 5 ms")
	printRow("That, with 50 changes by someone else", "", ms(timeKeystrokes(50)), "", "under 5 ms")
}

func timeKeystrokes(theirs int) time.Duration {
	data := func(changed int) string {
		var members []string
		for i := range 1050 {
			members = append(members, fmt.Sprintf(`"item%d":{"name":"Item number %d","price":%d,"tradable":%v}`, i, i, i, i < changed))
		}
		return `{"count":1,"items":{` + strings.Join(members, ",") + `}}`
	}
	s := startService(emulator.Options{SilentFeed: true})
	defer s.stop()
	s.SetData(emulator.Harbor, "", data(0))
	p := s.spawn().initialize(object{"prompts": true, "documents": true, "buffers": true})
	defer p.close()
	text, version := p.read(dataURI)
	expect(len(text) >= 100_000, "the text has %d bytes", len(text))
	p.open(dataURI, text)
	p.notify("agentstack/document/didLoad", object{"uri": dataURI, "version": version, "isNew": true})
	s.SetData(emulator.Harbor, "", data(theirs))
	p.read(dataURI)

	typed := 1
	return medianOf(101, func() time.Duration {
		typed++
		at := object{"line": 1, "character": len(`  "count": 1`)}
		return timed(func() {
			p.notify("textDocument/didChange", object{
				"textDocument":   object{"uri": dataURI, "version": typed},
				"contentChanges": []object{{"range": object{"start": at, "end": at}, "text": "0"}},
			})
			published := p.await("textDocument/publishDiagnostics", func(params gjson.Result) bool { return int(params.Get("version").Int()) == typed })
			expect(int(published.Get("diagnostics.#").Int()) == 1+theirs, "the diagnostics are %s", published.Raw)
		})
	})
}
