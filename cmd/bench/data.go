package main

import (
	"fmt"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

// printData times the opening and saving of data that is large, much changed or deep.
func printData() {
	printHeader("Work", "Baseline", "agentstack-sidecar", "Ratio", "Target")
	for _, row := range []struct {
		name  string
		print func(name string)
	}{
		{"Open 5 MB through windows", printOpenThroughWindows},
		{"Save 100 paths under one key", func(name string) { printManyPaths(name, 200) }},
		{"Save 100 paths under one key of 2 MB", func(name string) { printManyPaths(name, 10_000) }},
		{"Add a key at each of %d levels, no latency", printLevels},
		{"Open 20 MB sent whole, no latency", func(name string) { printTwentyMB(name, 32<<20, "under 1 s and 200 MiB") }},
		{"Open 20 MB through windows, no latency", func(name string) { printTwentyMB(name, 0, "under 200 MiB") }},
	} {
		if strings.Contains(row.name, *scaleRows) {
			row.print(row.name)
		}
	}
}

// A cost is what some work took of the clock and of the service.
type cost struct {
	took            time.Duration
	requests, steps int
}

func (c cost) String() string {
	return fmt.Sprintf("%s, %d requests, %d steps", ms(c.took), c.requests, c.steps)
}

// costOf takes the median time, and the last run's counts. The work may reset the log after its own preparation.
func (s *service) costOf(runs int, work func() time.Duration) (c cost) {
	c.took = medianOf(runs, func() time.Duration { s.ResetLog(); return work() })
	for _, request := range s.Requests() {
		c.requests, c.steps = c.requests+1, c.steps+len(request.Steps)
	}
	return c
}

func (p *process) readEditable(uri string) (text, version string, took time.Duration) {
	reply, took := p.timedCall("agentstack/document/read", object{"uri": uri})
	document := reply.Get("result").Map()
	expect(!document["readOnly"].Bool(), "%s is read-only", document["title"].Str)
	return document["text"].Str, document["version"].Str, took
}

func printOpenThroughWindows(name string) {
	s := startSlowService(emulator.Options{DataMB: 5})
	defer s.stop()
	loop := s.costOf(1, func() time.Duration { return timed(func() { s.vendorPages("") }) })
	ours := s.costOf(3, func() time.Duration {
		p := s.daemon()
		defer p.close()
		text, _, took := p.readEditable(dataURI)
		expect(len(text) > 5e6, "the document is not whole")
		return took
	})
	printRow(name, loop.String(), ours.String(), ratio(loop.took, ours.took), "editable, under 1.5 s")
}

// printManyPaths changes one number in each of 100 records, spread over a key that holds that many.
func printManyPaths(name string, records int) {
	const paths = 100
	document := func(score int) string {
		members := make([]string, records)
		for i := range members {
			members[i] = fmt.Sprintf(`"p%d":{"score":%d,"note":%q}`, i, score*(1-min(i%(records/paths), 1)), strings.Repeat("word ", 34))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	s := startSlowService(emulator.Options{})
	defer s.stop()
	s.SetData(emulator.Harbor, "players", document(0))
	loop := s.costOf(1, func() time.Duration {
		return timed(func() {
			for i := range paths {
				s.oneStep("projects.patch_data", fmt.Sprintf(`,"path":"players.p%d.score","value":1`, i*records/paths))
			}
		})
	})
	ours := s.costOf(3, func() time.Duration {
		s.SetData(emulator.Harbor, "players", document(0))
		return s.save("players", document(1), nil)
	})
	printRow(name, loop.String(), ours.String(), ratio(loop.took, ours.took), "2 round trips, under 250 ms")
}

// save times a new daemon's save of one key, and logs only that. It shows the process to inspect, if that is set.
func (s *service) save(key, value string, inspect func(*process)) time.Duration {
	p := s.daemon()
	defer p.close()
	uri := "agentstack:/project/4107/data/" + key + ".json"
	_, version, _ := p.readEditable(uri)
	s.ResetLog()
	took := p.write(uri, value, version)
	expect(s.Data(emulator.Harbor, key) == value, "%s was not saved", key)
	if inspect != nil {
		inspect(p)
	}
	return took
}

func printLevels(name string) {
	s := startService(emulator.Options{})
	defer s.stop()
	for _, levels := range []int{125, 250, 500} {
		nested := func(member string) string {
			return strings.Repeat(`{"level":`, levels) + "1" + strings.Repeat(member+"}", levels)
		}
		edited := nested(`,"added":true`)
		whole := medianOf(repeats, func() time.Duration { return timed(func() { s.vendorSave(`{"deep":` + edited + `}`) }) })
		var peak float64
		took := medianOf(repeats, func() time.Duration {
			s.SetData(emulator.Harbor, "deep", nested(""))
			return s.save("deep", edited, func(p *process) { peak = p.memory("VmHWM") })
		})
		printRow(fmt.Sprintf(name, levels), ms(whole), ms(took)+", peak "+mib(peak), "", "linear")
	}
}

func printTwentyMB(name string, window int, target string) {
	s := startService(emulator.Options{DataMB: 20, FullDataBudget: window})
	defer s.stop()
	var opens, saves []time.Duration
	var openPeak, savePeak []float64
	for range 3 {
		p := s.daemon()
		text, version, took := p.readEditable(dataURI)
		opens, openPeak = append(opens, took), append(openPeak, p.memory("VmHWM"))
		expect(len(text) > 20e6, "the document is not whole")
		saves = append(saves, p.write(dataURI, withChanges(text, 1), version))
		savePeak = append(savePeak, p.memory("VmHWM"))
		p.close()
	}
	printRow(name, "", ms(median(opens))+", peak "+mib(median(openPeak)), "", target)
	printRow("Then diff and save it", "", ms(median(saves))+", peak "+mib(median(savePeak)), "", "under 1 s and 200 MiB")
}
