package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
)

const repeats = 5

// A target prints one or more rows. Its loop, if it has one, is a baseline too slow to repeat.
type target struct {
	name  string
	loop  func() cost
	print func(name string, loop cost)
}

func printTargets() {
	plain := func(name string, print func()) target {
		return target{name: name, print: func(string, cost) { print() }}
	}
	targets := slices.Concat([]target{
		plain("Root and sections", printTreeRows),
		plain("A cold list", printColdLists),
		plain("One user", printUserRow),
		plain("Bytes sent", printSaveRow),
		plain("Process start", printProcessRows),
		plain("A cached page", printLocalRows),
		plain("A keystroke", printKeystrokes),
		plain("An agent reads", printAgent),
	}, dataTargets(), fileTargets(), rowTargets())
	targets = slices.DeleteFunc(targets, func(t target) bool { return !strings.Contains(t.name, *wanted) })
	loops := sideBySide(len(targets), func(i int) (loop cost) {
		if targets[i].loop != nil {
			loop = targets[i].loop()
		}
		return loop
	})
	printHeader("Work", "Baseline", "agentstack-sidecar", "Ratio", "Target")
	for i, t := range targets {
		t.print(t.name, loops[i])
	}
}

// firstPaint returns when the project list and the stats are on screen.
func (p *process) firstPaint() {
	expect(p.children("projects").Get("0.kind").Str == "project", "no projects")
	for p.children("project/4107").Get(`#(kind=="summary").description`).Str == "" {
		p.await("agentstack/tree/didChange", func(gjson.Result) bool { return true })
	}
}

func (p *process) tour() {
	for _, section := range tourSections {
		nodes := p.children("project/4107/" + section.name)
		expect(!nodes.Get(`#(kind=="error")`).Exists(), "%s: %s", section.name, nodes.Raw)
	}
}

func printTreeRows() {
	s := startSlowService(emulator.Options{})
	defer s.stop()
	vendorPaint := medianOf(repeats, func() time.Duration { return timed(s.vendorFirstPaint) })
	s.ResetLog()
	vendorTour := medianOf(repeats, func() time.Duration { return timed(s.vendorTour) })
	vendorRequests := s.RequestCount() / repeats

	var structure, paint, tour, back []time.Duration
	var requests, backRequests int
	for range repeats {
		p := s.daemon()
		s.ResetLog()
		started := time.Now()
		p.children("")
		p.children("project/4107")
		structure = append(structure, time.Since(started))
		p.firstPaint()
		paint = append(paint, time.Since(started))
		p.tour()
		tour = append(tour, time.Since(started))
		time.Sleep(3 * requestLatency) // what is read ahead counts too
		requests = max(requests, s.RequestCount())

		p.run("selectProject", object{"projectId": "4108"})
		p.children("")
		time.Sleep(4 * requestLatency)
		s.ResetLog()
		back = append(back, timed(func() {
			p.run("selectProject", object{"projectId": "4107"})
			p.children("")
			p.firstPaint()
		}))
		backRequests = max(backRequests, s.RequestCount())
		p.close()
	}
	printRow("Root and sections", ms(vendorPaint), ms(median(structure)), ratio(vendorPaint, median(structure)), "no round trip")
	printRow("First paint, with projects and stats", ms(vendorPaint), ms(median(paint)), ratio(vendorPaint, median(paint)), "1 round trip")
	printRow("That, then seven sections", fmt.Sprintf("%s, %d requests", ms(vendorTour), vendorRequests),
		fmt.Sprintf("%s, %d requests", ms(median(tour)), requests), ratio(vendorTour, median(tour)), "5×, 3 requests")
	printRow("Back to a project", ms(vendorPaint), fmt.Sprintf("%s, %d requests", ms(median(back)), backRequests), ratio(vendorPaint, median(back)), "no round trip")
}

// printColdLists reads a list of which only the next page, or one that overlaps, can show the end.
func printColdLists() {
	const rows = 50
	s := startSlowService(emulator.Options{Projects: rows, Users: rows})
	defer s.stop()
	loop := s.costOf(3, func() cost {
		return cost{took: timed(func() {
			s.oneStep("projects.get_projects", `,"limit":100`)
			s.oneStep("projects.get_projects", fmt.Sprintf(`,"limit":100,"offset":%d`, rows))
		})}
	})
	for _, list := range []struct {
		name string
		read func(p *process) gjson.Result
	}{
		{"A cold list of %s users", func(p *process) gjson.Result { text, _ := p.read(usersURI); return gjson.Parse(text) }},
		{"Switch Project among %s", func(p *process) gjson.Result {
			p.run("switchProject", object{})
			return p.heard["agentstack/prompt/pick"].Get("items")
		}},
	} {
		took := medianOf(3, func() time.Duration {
			p := s.daemon()
			defer p.close()
			return timed(func() { expect(list.read(p).Get("#").Int() == rows, "rows are missing") })
		})
		printRow(sized(list.name, rows), loop.String(), ms(took), ratio(loop.took, took), "1 round trip")
	}
}

func printSaveRow() {
	s := startSlowService(emulator.Options{DataMB: 5})
	defer s.stop()
	s.vendorSave(s.Data(emulator.Harbor, ""))
	whole := s.bytesReceived()

	p := s.daemon()
	defer p.close()
	text, version := p.read(dataURI)
	s.ResetLog()
	p.write(dataURI, withChanges(text, 1), version)
	expect(s.WriteCount() == 1, "the save made %d writes", s.WriteCount())
	sent := s.bytesReceived()
	printRow("Bytes sent to save one value of 5 MB", humanize.Bytes(uint64(whole)), humanize.Bytes(uint64(sent)), ratio(whole, sent), "under 4 kB")
}

func printProcessRows() {
	s := startService(emulator.Options{})
	defer s.stop()
	var nodeStart, ourStart []time.Duration
	var nodeMemory, ourMemory, nodePrivate, ourPrivate []float64
	for range 31 {
		var p *process
		nodeStart = append(nodeStart, timed(func() { p = spawnNode().initialize(nil) }))
		nodeMemory, nodePrivate = append(nodeMemory, p.memory("VmRSS")), append(nodePrivate, p.memory("RssAnon"))
		p.close()

		ourStart = append(ourStart, timed(func() { p = s.daemon() }))
		p.children("")
		p.firstPaint()
		p.tour()
		p.children("project/4107/data")
		ourMemory, ourPrivate = append(ourMemory, p.memory("VmRSS")), append(ourPrivate, p.memory("RssAnon"))
		p.close()
	}
	printRow("Process start to `initialize` reply", ms(median(nodeStart)), ms(median(ourStart)), ratio(median(nodeStart), median(ourStart)), "5 ms")
	printRow("Memory: baseline idle, ours with a project loaded", mib(median(nodeMemory)), mib(median(ourMemory)), ratio(median(nodeMemory), median(ourMemory)), "20 MiB")
	printRow("Of that, not shared with other windows", mib(median(nodePrivate)), mib(median(ourPrivate)), ratio(median(nodePrivate), median(ourPrivate)), "")
}

func printLocalRows() {
	s := startService(emulator.Options{CatalogActions: 950})
	defer s.stop()
	p := s.daemon()
	expect(p.children("project/4107/users").Get("#").Int() == 101, "no page of users")
	page := medianOf(1001, func() time.Duration {
		return timed(func() { p.call("agentstack/tree/children", object{"id": "project/4107/users"}) })
	})
	printRow("A cached page of 100 nodes", "", ms(page), "", "under 1 ms")

	p.openRunbook(50)
	printRow("Completion, 950 actions, 50 steps", "", ms(medianOf(201, func() time.Duration { return timed(p.complete) })), "", "under 5 ms")
	version := 1
	diagnostics := medianOf(201, func() time.Duration { version++; return timed(func() { p.typeAndDiagnose(version) }) })
	printRow("Diagnostics, the same", "", ms(diagnostics), "", "under 5 ms")
	p.close()
}
