package main

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
)

const repeats = 7

func printTargets() {
	printHeader("Work", "Baseline", "agentstack-sidecar", "Ratio", "Target")
	printTreeRows()
	printUserRow()
	printSaveRow()
	printProcessRows()
	printLocalRows()
}

func ratio[T time.Duration | float64 | int](baseline, ours T) string {
	return fmt.Sprintf("%.1f×", float64(baseline)/float64(ours))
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
	var nodeMemory, ourMemory []float64
	for range 31 {
		var p *process
		nodeStart = append(nodeStart, timed(func() { p = spawnNode().initialize(nil) }))
		nodeMemory = append(nodeMemory, p.memory("VmRSS"))
		p.close()

		ourStart = append(ourStart, timed(func() { p = s.daemon() }))
		p.children("")
		p.firstPaint()
		p.tour()
		p.children("project/4107/data")
		ourMemory = append(ourMemory, p.memory("VmRSS"))
		p.close()
	}
	printRow("Process start to `initialize` reply", ms(median(nodeStart)), ms(median(ourStart)), ratio(median(nodeStart), median(ourStart)), "20×")
	printRow("Memory: baseline idle, ours with a project loaded", mib(median(nodeMemory)), mib(median(ourMemory)), ratio(median(nodeMemory), median(ourMemory)), "2×")
}

func mib(size float64) string { return fmt.Sprintf("%.1f MiB", size) }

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
