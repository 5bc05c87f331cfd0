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
	name    string
	options emulator.Options // of the loop's service
	loop    measure
	print   func(name string, loop cost)
}

func plain(name string, print func()) target {
	return target{name: name, print: func(string, cost) { print() }}
}

func startTargets() (print func()) {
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
	loops := make([]cost, len(targets))
	for i, t := range targets {
		if t.loop != nil {
			waiting.Go(func() { loops[i] = t.loop.on(t.options) })
		}
	}
	return func() {
		printHeader("Work", "Baseline", "agentstack-sidecar", "Ratio", "Target")
		for i, t := range targets {
			t.print(t.name, loops[i])
		}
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
	vendorPaint, vendorTour := medianTime(repeats, s.vendorFirstPaint), s.costOf(repeats, timing((*service).vendorTour))

	var structure, paint, tour, back []cost
	var requests, backRequests int
	for range repeats {
		p := s.daemon()
		s.ResetLog()
		started := time.Now()
		p.children("")
		p.children("project/4107")
		structure = append(structure, since(started))
		p.firstPaint()
		paint = append(paint, since(started))
		p.tour()
		tour = append(tour, since(started))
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
		s.endProcesses()
	}
	printCosts("Root and sections", vendorPaint, medianCost(structure), "no round trip")
	printCosts("First paint, with projects and stats", vendorPaint, medianCost(paint), "1 round trip")
	printCosts("That, then seven sections", vendorTour, cost{took: medianCost(tour).took, requests: requests}, "5×, 3 requests")
	backTook := medianCost(back).took
	printRow("Back to a project", vendorPaint.String(), fmt.Sprintf("%s, %d requests", ms(backTook), backRequests), ratio(vendorPaint.took, backTook), "no round trip")
}

// printColdLists reads a list of which only the next page, or one that overlaps, can show the end.
func printColdLists() {
	const rows = 50
	s := startSlowService(emulator.Options{Projects: rows, Users: rows})
	defer s.stop()
	loop := s.costOf(3, timing(func(s *service) {
		s.oneStep("projects.get_projects", `,"limit":100`)
		s.oneStep("projects.get_projects", fmt.Sprintf(`,"limit":100,"offset":%d`, rows))
	}))
	users := s.costOf(3, overStdio(func(p *process) { expect(gjson.Get(p.read(usersURI).text, "#").Int() == rows, "users are missing") }))
	printCosts(sized("A cold list of %s users", rows), loop, cost{took: users.took}, "1 round trip")
	printCosts(sized("Switch Project among %s", rows), loop, cost{took: s.costOf(3, switchingAmong(rows)).took}, "1 round trip")
}

func switchingAmong(projects int) measure {
	return overStdio(func(p *process) {
		p.run("switchProject", object{})
		expect(p.heard["agentstack/prompt/pick"].Get("items.#").Int() == int64(projects), "projects are missing")
	})
}

func printSaveRow() {
	s := startSlowService(emulator.Options{DataMB: 5})
	defer s.stop()
	bytesSent := func(save func()) (total uint64) {
		s.ResetLog()
		save()
		expect(s.WriteCount() == 1, "the save made %d writes", s.WriteCount())
		for _, request := range s.Requests() {
			total += uint64(request.BodySize)
		}
		return total
	}
	whole := bytesSent(func() { s.vendorSave(s.Data(emulator.Harbor, "")) })
	d := s.daemon().read(dataURI)
	sent := bytesSent(func() { d.save(withOneChange(d.text)) })
	printRow("Bytes sent to save one value of 5 MB", humanize.Bytes(whole), humanize.Bytes(sent), ratio(whole, sent), "under 4 kB")
}

func printProcessRows() {
	s := startService(emulator.Options{})
	defer s.stop()
	var nodeStart, ourStart []cost
	var nodeMemory, ourMemory, nodePrivate, ourPrivate []float64
	for range 31 {
		var p *process
		nodeStart = append(nodeStart, timed(func() { p = s.spawnNode().initialize(nil) }))
		nodeMemory, nodePrivate = append(nodeMemory, p.memory("VmRSS")), append(nodePrivate, p.memory("RssAnon"))
		s.endProcesses()

		ourStart = append(ourStart, timed(func() { p = s.daemon() }))
		p.children("")
		p.firstPaint()
		p.tour()
		p.children("project/4107/data")
		ourMemory, ourPrivate = append(ourMemory, p.memory("VmRSS")), append(ourPrivate, p.memory("RssAnon"))
		s.endProcesses()
	}
	printCosts("Process start to `initialize` reply", medianCost(nodeStart), medianCost(ourStart), "5 ms")
	printSizes("Memory: baseline idle, ours with a project loaded", nodeMemory, ourMemory, "20 MiB")
	printSizes("Of that, not shared with other windows", nodePrivate, ourPrivate, "")
}

func printSizes(name string, baseline, ours []float64, goal string) {
	median := func(sizes []float64) float64 { return slices.Sorted(slices.Values(sizes))[len(sizes)/2] }
	printRow(name, mib(median(baseline)), mib(median(ours)), ratio(median(baseline), median(ours)), goal)
}

func printLocalRows() {
	s := startService(emulator.Options{CatalogActions: 950})
	defer s.stop()
	p := s.daemon()
	expect(p.children(usersNode).Get("#").Int() == 101, "no page of users")
	page := medianTime(1001, func() { p.call("agentstack/tree/children", object{"id": usersNode}) })
	printCosts("A cached page of 100 nodes", cost{}, page, "under 1 ms")

	p.openRunbook(50)
	printCosts("Completion, 950 actions, 50 steps", cost{}, medianTime(201, p.complete), "under 5 ms")
	misspell := func() { expect(p.typeOver(runbookURI, 24, 25, string(rune('b'+p.version%20))) > 0, "no diagnostics") }
	printCosts("Diagnostics, the same", cost{}, medianTime(201, misspell), "under 5 ms")
}
