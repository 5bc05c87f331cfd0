package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

func startEndurance() (print func()) {
	const requests, readings, idleFor = 50_000, 5, 35 * time.Second
	s := startService(emulator.Options{Projects: 50, CatalogActions: 950, LogLimit: -1})
	p := s.daemon()
	p.openRunbook(50)

	var rows [][]string
	report := func(after string) { rows = append(rows, []string{after, mib(p.memory("VmRSS"))}) }
	const settingsURI = "agentstack:/project/4107/settings.json"
	for p.lastID < requests {
		goal := p.lastID + requests/readings
		for p.lastID < goal {
			project := fmt.Sprint(emulator.Harbor + rand.IntN(50))
			switch n := rand.IntN(100); {
			case n < 60:
				p.children("project/" + project + "/" + tourSections[n%len(tourSections)].name)
			case n < 70:
				p.children("")
			case n < 80:
				p.call("agentstack/status", object{})
			case n < 88:
				p.complete()
			case n < 92:
				p.run("selectProject", object{"projectId": project})
			case n < 94:
				p.run("refreshEcosystem", object{"node": "project/" + project})
			case n < 97:
				p.read(p.run("runAction", object{"projectId": project, "action": "assets.list", "params": "{}"}).Get("uri").Str)
			case n < 99:
				p.call("agentstack/chat", object{"prompt": "list my projects"})
			default:
				s.SetData(emulator.Harbor, "config.banner", `"theirs"`)
				d := p.read(settingsURI)
				d.save(strings.Replace(d.text, "theirs", fmt.Sprint(p.lastID), 1))
			}
		}
		report(sized("%s mixed requests", goal/1000*1000))
	}

	waiting.Go(func() {
		defer s.stop()
		time.Sleep(time.Second)
		cpu, sent := p.cpu(), s.RequestCount()
		time.Sleep(idleFor)
		report(fmt.Sprintf("%s idle: %s of CPU, %d requests", idleFor, p.cpu()-cpu, s.RequestCount()-sent))
	})
	return func() {
		printHeader("After", "Memory")
		for _, row := range rows {
			printRow(row...)
		}
	}
}
