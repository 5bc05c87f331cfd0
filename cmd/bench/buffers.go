package main

import (
	"fmt"

	"agentstack-sidecar/mcpclient/emulator"
)

// printKeystrokes times a keystroke until its diagnostics arrive.
func printKeystrokes() {
	printCosts("A keystroke's diagnostics in 100 KB", cost{}, timeKeystrokes(0), "under 5 ms")
	printCosts("That, with 50 changes by someone else", cost{}, timeKeystrokes(50), "under 5 ms")
}

func timeKeystrokes(theirs int) cost {
	data := func(changed int) string {
		return `{"count":1,"items":` + members(1050, func(i int) string {
			return fmt.Sprintf(`"item%d":{"name":"Item number %d","price":%d,"tradable":%v}`, i, i, i, i < changed)
		}) + `}`
	}
	s := startService(emulator.Options{SilentFeed: true})
	defer s.stop()
	s.SetData(emulator.Harbor, "", data(0))
	p := s.spawn(s.command()).initialize(object{"prompts": true, "documents": true, "buffers": true})
	d := p.read(dataURI)
	expect(len(d.text) >= 100_000, "the text has %d bytes", len(d.text))
	p.open(dataURI, d.text)
	p.notify("agentstack/document/didLoad", object{"uri": dataURI, "version": d.version, "isNew": true})
	s.SetData(emulator.Harbor, "", data(theirs))
	p.read(dataURI)

	return medianTime(101, func() {
		const column = len(`  "count": 1`)
		found := p.typeOver(dataURI, column, column, "0")
		expect(found == 1+theirs, "there are %d diagnostics", found)
	})
}
