package main

import (
	"fmt"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

// dataTargets open and save data that is large, much changed or deep.
func dataTargets() []target {
	fiveMB := emulator.Options{DataMB: 5}
	return []target{
		{"Open 5 MB through windows", loopOn(fiveMB, func(s *service) { s.vendorPages("") }), func(name string, loop cost) {
			printOpen(name, loop, fiveMB)
		}},
		manyPaths("Save 100 paths under one key", 200),
		manyPaths("Save 100 paths under one key of 2 MB", 10_000),
		{name: "Add a key at each of %s levels, no latency", print: printLevels},
		{name: "Open 20 MB through windows, no latency", print: printTwentyMB},
	}
}

func (p *process) readEditable(uri string) (text, version string, took time.Duration) {
	reply, took := p.timedCall("agentstack/document/read", object{"uri": uri})
	document := reply.Get("result").Map()
	expect(!document["readOnly"].Bool(), "%s is read-only", document["title"].Str)
	return document["text"].Str, document["version"].Str, took
}

func printOpen(name string, loop cost, options emulator.Options) {
	s := startSlowService(options)
	defer s.stop()
	ours := s.costOf(3, func() cost {
		p := s.daemon()
		defer p.close()
		text, _, took := p.readEditable(dataURI)
		expect(len(text) > options.DataMB*1e6, "the document is not whole")
		return cost{took: took}
	})
	printCosts(name, loop, ours, "editable, under 1.5 s")
}

// manyPaths changes one number in each of 100 records, spread over a key that holds that many.
func manyPaths(name string, records int) target {
	const paths = 100
	document := func(score int) string {
		members := make([]string, records)
		for i := range members {
			members[i] = fmt.Sprintf(`"p%d":{"score":%d,"note":%q}`, i, score*(1-min(i%(records/paths), 1)), strings.Repeat("word ", 34))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	loop := loopOn(emulator.Options{}, func(s *service) {
		s.SetData(emulator.Harbor, "players", document(0))
		for i := range paths {
			s.oneStep("projects.patch_data", fmt.Sprintf(`,"path":"players.p%d.score","value":1`, i*records/paths))
		}
	})
	return target{name, loop, func(name string, loop cost) {
		s := startSlowService(emulator.Options{})
		defer s.stop()
		printCosts(name, loop, s.costOf(3, func() cost {
			s.SetData(emulator.Harbor, "players", document(0))
			return s.save("players", document(1))
		}), "2 round trips, under 250 ms")
	}}
}

// save times a new daemon's save of one key, and logs only that.
func (s *service) save(key, value string) cost {
	p := s.daemon()
	defer p.close()
	uri := "agentstack:/project/4107/data/" + key + ".json"
	_, version, _ := p.readEditable(uri)
	s.ResetLog()
	took := p.write(uri, value, version)
	expect(s.Data(emulator.Harbor, key) == value, "%s was not saved", key)
	return cost{took: took, peak: p.memory("VmHWM")}
}

func printLevels(name string, _ cost) {
	s := startService(emulator.Options{})
	defer s.stop()
	for _, levels := range []int{125, 500} {
		nested := func(member string) string {
			return strings.Repeat(`{"level":`, levels) + "1" + strings.Repeat(member+"}", levels)
		}
		edited := nested(`,"added":true`)
		whole := s.costOf(repeats, func() cost { return cost{took: timed(func() { s.vendorSave(`{"deep":` + edited + `}`) })} })
		ours := s.costOf(repeats, func() cost {
			s.SetData(emulator.Harbor, "deep", nested(""))
			return s.save("deep", edited)
		})
		printRow(sized(name, levels), whole.String(), ours.String(), "", "linear")
	}
}

func printTwentyMB(name string, _ cost) {
	s := startService(emulator.Options{DataMB: 20})
	defer s.stop()
	var opens, saves []cost
	for range 3 {
		p := s.daemon()
		text, version, took := p.readEditable(dataURI)
		opens = append(opens, cost{took: took, peak: p.memory("VmHWM")})
		expect(len(text) > 20e6, "the document is not whole")
		took = p.write(dataURI, withChanges(text, 1), version)
		saves = append(saves, cost{took: took, peak: p.memory("VmHWM")})
		p.close()
	}
	printCosts(name, cost{}, medianCost(opens), "under 1 s and 200 MiB")
	printCosts("Then diff and save it", cost{}, medianCost(saves), "under 1 s and 200 MiB")

	e := s.explorer()
	defer e.close()
	took := e.push("Data", func(text string) string { return withChanges(text, 1) })
	printCosts("Push it from the explorer", cost{}, cost{took: took, peak: e.memory("VmHWM")}, "")
}
