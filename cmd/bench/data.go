package main

import (
	"fmt"
	"strings"

	"agentstack-sidecar/mcpclient/emulator"
)

// dataTargets open and save data that is large, much changed or deep.
func dataTargets() []target {
	return []target{
		{"Open 5 MB through windows", emulator.Options{DataMB: 5}, timing(func(s *service) { s.vendorPages("") }), printFiveMB},
		manyPaths("Save 100 paths under one key", 200),
		manyPaths("Save 100 paths under one key of 2 MB", 10_000),
		{name: "Add a key at each of %s levels, no latency", print: printLevels},
		{name: "Open 20 MB through windows, no latency", print: printTwentyMB},
	}
}

// readWhole opens data that must be editable, and over some size.
func (p *process) readWhole(uri string, size int) document {
	d := p.read(uri)
	expect(!d.readOnly && len(d.text) > size, "%s is read-only or not whole", uri)
	return d
}

func printFiveMB(name string, loop cost) {
	s := startSlowService(emulator.Options{DataMB: 5})
	defer s.stop()
	printCosts(name, loop, s.costOf(3, func(s *service) cost { return s.daemon().readWhole(dataURI, 5e6).read }), "editable, under 1.5 s")
}

// manyPaths changes one number in each of 100 records, spread over a key that holds that many.
func manyPaths(name string, records int) target {
	const paths = 100
	players := func(score int) string {
		return members(records, func(i int) string {
			return fmt.Sprintf(`"p%d":{"score":%d,"note":%q}`, i, score*(1-min(i%(records/paths), 1)), strings.Repeat("word ", 34))
		})
	}
	loop := timing(func(s *service) {
		s.SetData(emulator.Harbor, "players", players(0))
		for i := range paths {
			s.oneStep("projects.patch_data", fmt.Sprintf(`,"path":"players.p%d.score","value":1`, i*records/paths))
		}
	})
	return target{name: name, loop: loop, print: func(name string, loop cost) {
		s := startSlowService(emulator.Options{})
		defer s.stop()
		printCosts(name, loop, s.costOf(3, savingKey("players", players(0), players(1))), "2 round trips, under 250 ms")
	}}
}

// savingKey times a new daemon's save of one key, and logs only that.
func savingKey(key, before, after string) measure {
	return func(s *service) cost {
		s.SetData(emulator.Harbor, key, before)
		d := s.daemon().readWhole("agentstack:/project/4107/data/"+key+".json", 0)
		s.ResetLog()
		took := d.save(after)
		expect(s.Data(emulator.Harbor, key) == after, "%s was not saved", key)
		return d.p.withPeak(took)
	}
}

func printLevels(name string, _ cost) {
	s := startService(emulator.Options{})
	defer s.stop()
	for _, levels := range []int{125, 500} {
		nested := func(member string) string {
			return strings.Repeat(`{"level":`, levels) + "1" + strings.Repeat(member+"}", levels)
		}
		edited := nested(`,"added":true`)
		whole := s.costOf(repeats, timing(func(s *service) { s.vendorSave(`{"deep":` + edited + `}`) }))
		ours := s.costOf(repeats, savingKey("deep", nested(""), edited))
		printRow(sized(name, levels), whole.String(), ours.String(), "", "linear")
	}
}

func printTwentyMB(name string, _ cost) {
	s := startService(emulator.Options{DataMB: 20})
	defer s.stop()
	var opens, saves []cost
	for range 3 {
		p := s.daemon()
		d := p.readWhole(dataURI, 20e6)
		opens = append(opens, p.withPeak(d.read))
		saves = append(saves, p.withPeak(d.save(withOneChange(d.text))))
		s.endProcesses()
	}
	printCosts(name, cost{}, medianCost(opens), "under 1 s and 200 MiB")
	printCosts("Then diff and save it", cost{}, medianCost(saves), "under 1 s and 200 MiB")

	e := s.explorer()
	printCosts("Push it from the explorer", cost{}, e.withPeak(e.pushOneChange()), "")
}
