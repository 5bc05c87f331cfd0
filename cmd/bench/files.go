package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"agentstack-sidecar/mcpclient/emulator"
)

// fileTargets pull, plan and apply on the command line, each with a cold cache.
func fileTargets() []target {
	return []target{
		twoSizes("`pull` of %s records", 500, "50×", loopOverRecords(500, "get", ""), pullInShell),
		twoSizes("`plan` of %s records", 500, "50×", loopOverRecords(500, "get", ""), planInShell),
		twoSizes("`apply` to %s records", 200, "10×", loopOverRecords(200, "update", changedRecord), applyInShell),
	}
}

// twoSizes runs a measure at ten times its usual size too, where a loop would take many minutes.
func twoSizes(name string, usual int, goal string, loop measure, ours func(size int) measure) target {
	return target{name: name, loop: loop, print: func(name string, loop cost) {
		printCosts(sized(name, usual), loop, ours(usual).on(emulator.Options{}), goal)
		printCosts(sized(name, 10*usual), cost{}, ours(10*usual).on(emulator.Options{}), "linear")
	}}
}

const changedRecord = `,"description":"One of a few"`

func pullInShell(records int) measure {
	return func(s *service) cost {
		s.seedRecords(records)
		return s.shell(sized("%s files added", records+1), "pull", s.newFolder())
	}
}

func planInShell(records int) measure {
	return func(s *service) cost {
		return s.shell(fmt.Sprint(records, " to change"), "plan", s.editedFolder(records))
	}
}

func applyInShell(records int) measure {
	return func(s *service) cost {
		applied := s.shell(fmt.Sprint(records, " changed"), "apply", s.editedFolder(records), "--yes")
		expect(s.WriteCount() == records, "%d changes made %d writes", records, s.WriteCount())
		return applied
	}
}

// editedFolder pulls a project of that many records, and changes each of their files.
func (s *service) editedFolder(records int) string {
	s.seedRecords(records)
	folder := s.newFolder()
	s.prepare(func() { s.shell("files added", "pull", folder) })
	for i := range records {
		_, _, file := benchRecord(i)
		path := filepath.Join(folder, file)
		check(os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte("One of many"), []byte("One of a few"), 1), 0o600))
	}
	return folder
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

func loopOverRecords(count int, verb, moreParams string) measure {
	return timing(func(s *service) {
		s.seedRecords(count)
		for i := range count {
			domain, idParam, _ := benchRecord(i)
			s.oneStep(domain+"."+verb, fmt.Sprintf(`,%q:"record_%d"%s`, idParam, i, moreParams))
		}
	})
}
