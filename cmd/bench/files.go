package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentstack-sidecar/mcpclient/emulator"
)

// printFiles times pull, plan and apply on the command line, each with a cold cache, beside loops of single calls.
func printFiles() {
	printHeader("Work", "Time", "Times a loop", "Peak memory", "Requests")
	var readLoop, writeLoop time.Duration
	for _, records := range []int{500, 5000} {
		s, folder := startSlowService(emulator.Options{LogLimit: -1}), must(os.MkdirTemp("", "agentstack-bench"))
		s.seedRecords(records)
		edits := records * 2 / 5
		row := func(name string, size int, loop time.Duration, work func() string) (took time.Duration) {
			var memory, ratio string
			s.ResetLog()
			if took = timed(func() { memory = work() }); loop > 0 && records == 500 {
				ratio = fmt.Sprintf("%.1f", loop.Seconds()/took.Seconds())
			}
			printRow(fmt.Sprintf(name, humanize.Comma(int64(size))), ms(took), ratio, memory, fmt.Sprint(s.RequestCount()))
			return took
		}
		if records == 500 && strings.Contains("A loop", *scaleRows) {
			readLoop = row("A loop that reads %s records", records, 0, func() string { return s.loopOverRecords(records, "get", "") })
			writeLoop = row("A loop that changes %s records", edits, 0, func() string { return s.loopOverRecords(edits, "update", `,"description":"One of many"`) })
		}
		row("`pull` of %s records", records, readLoop, func() string { return s.peakMemory(humanize.Comma(int64(records+1))+" files added", "pull", folder) })
		editRecords(folder, edits, `"level": 1`, `"level": 2`)
		row("`plan` of %s records", records, readLoop, func() string { return s.peakMemory(fmt.Sprint(edits, " to change"), "plan", folder) })
		row("`apply` of %s changes, each to another record", edits, writeLoop, func() string { return s.peakMemory(fmt.Sprint(edits, " changed"), "apply", folder, "--yes") })
		expect(s.WriteCount() == edits, "%d changes made %d writes", edits, s.WriteCount())

		// A release changes two fields in each of fewer records, and some settings.
		editRecords(folder, edits*2/5, `"level": 2`, `"level": 3`, "One of many", "One of a few")
		var flags []string
		for i := range edits / 5 {
			flags = append(flags, fmt.Sprintf(`"flag_%d": true,`, i))
		}
		editFile(filepath.Join(folder, "settings.json"), `"theme"`, strings.Join(flags, "")+`"theme"`)
		row("`apply` of %s changes, to records and settings", edits, writeLoop, func() string {
			return s.peakMemory(fmt.Sprintf("%d added, %d changed", edits/5, edits*4/5), "apply", folder, "--yes")
		})
		s.stop()
		check(os.RemoveAll(folder))
	}
}

func editRecords(folder string, count int, oldAndNew ...string) {
	for i := range count {
		_, _, file := benchRecord(i)
		editFile(filepath.Join(folder, file), oldAndNew...)
	}
}

func editFile(path string, oldAndNew ...string) {
	check(os.WriteFile(path, []byte(strings.NewReplacer(oldAndNew...).Replace(string(must(os.ReadFile(path))))), 0o600))
}

// benchRecord makes rules and assets take turns.
func benchRecord(i int) (domain, idParam, file string) {
	if i%2 == 0 {
		return "logic", "logic_id", fmt.Sprintf("rules/record-%d.json", i)
	}
	return "assets", "asset_id", fmt.Sprintf("assets/record-%d.json", i)
}

func (s *service) seedRecords(count int) {
	var rows [2][]string
	for i := range count {
		body := []string{
			`"enabled":true,"priority":10,"triggers":[{"type":"event","event":"user.created"}],"space":[{"grant":"gold","level":1}]`,
			`"type":"item","price_usdt":"4.99","components":{"rarity":"rare","stats":{"level":1,"weight":0.40}}`,
		}[i%2]
		rows[i%2] = append(rows[i%2], fmt.Sprintf(`{"id":"record_%d","name":"Record %[1]d","description":"One of many",%s}`, i, body))
	}
	s.SetRows(emulator.Harbor, emulator.Rules, rows[0]...)
	s.SetRows(emulator.Harbor, emulator.Assets, rows[1]...)
	s.SetRows(emulator.Harbor, emulator.Tasks)
}

func (s *service) loopOverRecords(count int, verb, moreParams string) (memory string) {
	for i := range count {
		domain, idParam, _ := benchRecord(i)
		s.oneStep(domain+"."+verb, fmt.Sprintf(`,%q:"record_%d"%s`, idParam, i, moreParams))
	}
	return ""
}
