package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"agentstack-sidecar/mcpclient/emulator"
)

func readingFeatures(scale int) []feature {
	projects, users, megabytes, actions, steps, records := 70*scale, 4000*scale, scale, 950*scale, 5*scale, 40*scale
	withUsers, listUsers := emulator.Options{Users: users}, timing(func(s *service) { s.vendorList("projects.get_users", "users") })
	last, lastID := lastUser(users), emulator.UserID+users-1
	return []feature{{
		name: sized("List %s projects", projects), options: emulator.Options{Projects: projects},
		loop:  timing(func(s *service) { s.vendorList("projects.get_projects", "projects") }),
		stdio: switchingAmong(projects),
		shell: inShell("Harbor", "tree", "projects"),
		agent: asAgent("Harbor", "agentstack_get_projects", object{}),
	}, {
		name: sized("Open %s users", users), options: withUsers, loop: listUsers,
		stdio: overStdio(func(p *process) { holds(p.read(usersURI).text, last) }),
		shell: inShell(last, "get", "users"),
		explorer: inExplorer(func(e *explorer) {
			e.act(e.tree, e.see("Users"), "List")
			holds(readFile(strings.Replace(e.tree, "explorer.agentstack.txt", "4107-users.agentstack-doc.json", 1)), last)
		}),
		agent: asAgent("player", "agentstack_read_document", object{"uri": usersURI}),
	}, {
		name: sized("Export %s users", users), options: withUsers, loop: listUsers,
		stdio: func(s *service) cost {
			return asCommand(sized("Exported %s users", users), "exportList", object{"section": "users", "file": filepath.Join(s.newFolder(), "users.csv")})(s)
		},
		shell: inShell(last, "get", "users", "--format", "csv"),
	}, {
		name: sized("Find the last of %s users", users), options: withUsers, loop: listUsers,
		stdio: asCommand("Found", "find", object{"section": "users", "query": last}),
		shell: inShell(last, "do", "find", "section=users", "query="+last),
		agent: asAgent(last+"example.com", "agentstack_find", object{"section": "users", "query": last}),
	}, {
		name: sized("One user of %s", users), options: withUsers,
		loop:  timing(func(s *service) { s.vendorUser(lastID) }),
		stdio: overStdio(func(p *process) { p.expandUser(lastID) }),
		shell: inShell(last, "tree", userNode(lastID)),
	}, {
		name: sized("Open %s MB of data", megabytes), options: emulator.Options{DataMB: megabytes},
		loop:     timing(func(s *service) { s.vendorPages("") }),
		stdio:    overStdio(func(p *process) { holds(p.read(dataURI).text, "item_999") }),
		shell:    inShell("item_999", "get", "data"),
		explorer: inExplorer(func(e *explorer) { _, text := e.goTo("Data"); holds(text, "item_999") }),
		agent:    asAgent("with offset", "agentstack_read_document", object{"uri": dataURI}),
	}, {
		name: sized("Browse %s actions", actions), options: emulator.Options{CatalogActions: actions},
		stdio:    overStdio(func(p *process) { holds(p.children("actions").Raw, "assets") }),
		shell:    inShell("assets", "tree", "actions"),
		explorer: inExplorer(func(e *explorer) { e.act(e.tree, e.see("Actions"), "Expand"); e.see("assets") }),
		agent:    asAgent("payments.refund", "agentstack_search_actions", object{"query": "refund"}),
	}, {
		name: sized("Run %s steps", steps), options: emulator.Options{CatalogActions: 950},
		loop: timing(func(s *service) {
			for range steps {
				s.oneStep("assets.list", "")
			}
		}),
		stdio: func(s *service) cost {
			p := s.daemon()
			p.openRunbook(steps)
			return timed(func() { holds(p.run("runRunbook", object{"uri": runbookURI}).Raw, "agentstack:/result/") })
		},
		shell: func(s *service) cost {
			return s.shell("Nightly report", "run", s.newFile("steps.agentstack.json", runbook(steps)))
		},
	}, {
		name: sized("Pull %s records", records), loop: loopOverRecords(records, "get", ""), shell: pullInShell(records),
		stdio: func(s *service) cost {
			s.seedRecords(records)
			return asCommand(fmt.Sprint(records+1, " files added"), "pullProject", object{"folder": s.newFolder()})(s)
		},
	}, {
		name: sized("Plan %s records", records), loop: loopOverRecords(records, "get", ""), shell: planInShell(records),
		stdio: func(s *service) cost {
			return asCommand("agentstack:/result/", "planProject", object{"folder": s.editedFolder(records)})(s)
		},
	}}
}
