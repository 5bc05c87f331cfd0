package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentstack-sidecar/mcpclient/emulator"
)

func printEndurance() {
	const requests, readings, idleFor = 50_000, 5, 35 * time.Second
	s := startService(emulator.Options{Projects: 50, CatalogActions: 950, LogLimit: -1})
	defer s.stop()
	p := s.daemon()
	defer p.close()
	p.openRunbook(50)

	printHeader("After", "Memory")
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
				text, version := p.read(settingsURI)
				p.write(settingsURI, strings.Replace(text, "theirs", fmt.Sprint(p.lastID), 1), version)
			}
		}
		printRow(humanize.Comma(int64(goal/1000*1000))+" mixed requests", mib(p.memory("VmRSS")))
	}

	time.Sleep(time.Second)
	cpu, sent := p.cpu(), s.RequestCount()
	time.Sleep(idleFor)
	printRow(fmt.Sprintf("%s idle: %s of CPU, %d requests", idleFor, p.cpu()-cpu, s.RequestCount()-sent), mib(p.memory("VmRSS")))
}
