package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
)

func withData(mb int) emulator.Options { return emulator.Options{DataMB: mb} }

func readingFeatures() []feature {
	listUsers := asLoop(func(s *service, _ int) { s.vendorList("projects.get_users", "users") })
	lastUserNode := func(n int) string { return usersNode + "/" + strconv.Itoa(emulator.UserID+n-1) }
	readRecords := asLoop(func(s *service, n int) { s.seedRecords(n); s.loopOverRecords(n, "get", "") })
	return []feature{{
		name: "List %s projects", usual: 70, options: func(n int) emulator.Options { return emulator.Options{Projects: n} },
		loop: asLoop(func(s *service, _ int) { s.vendorList("projects.get_projects", "projects") }),
		stdio: overStdio(func(p *process, n int) time.Duration {
			return timed(func() {
				p.run("switchProject", object{})
				expect(p.heard["agentstack/prompt/pick"].Get("items.#").Int() == int64(n), "projects are missing")
			})
		}),
		shell: inShell("Harbor", "tree", "projects"),
		agent: asAgent("agentstack_get_projects", object{}, "Harbor"),
	}, {
		name: "Open %s users", usual: 4000, options: withUsers, loop: listUsers,
		stdio: overStdio(func(p *process, n int) time.Duration {
			return timed(func() { text, _ := p.read(usersURI); holds(text, lastUser(n)) })
		}),
		shell: func(s *service, n int) time.Duration { return s.shell(lastUser(n), "get", "users").took },
		explorer: inExplorer(func(e *explorer, n int) time.Duration {
			return timed(func() {
				e.act(e.tree, e.see("Users"), "List")
				holds(readFile(strings.Replace(e.tree, "explorer.agentstack.txt", "4107-users.agentstack-doc.json", 1)), lastUser(n))
			})
		}),
		agent: asAgent("agentstack_read_document", object{"uri": usersURI}, "player"),
	}, {
		name: "Export %s users", usual: 4000, options: withUsers, loop: listUsers,
		stdio: func(s *service, n int) time.Duration {
			return s.timeCommand(sized("Exported %s users", n), "exportList", object{"section": "users", "file": filepath.Join(s.newFolder(), "users.csv")})
		},
		shell: func(s *service, n int) time.Duration {
			return s.shell(lastUser(n), "get", "users", "--format", "csv").took
		},
	}, {
		name: "Find the last of %s users", usual: 4000, options: withUsers, loop: listUsers,
		stdio: func(s *service, n int) time.Duration {
			return s.timeCommand("Found", "find", object{"section": "users", "query": lastUser(n)})
		},
		shell: func(s *service, n int) time.Duration {
			return s.shell(lastUser(n), "do", "find", "section=users", "query="+lastUser(n)).took
		},
		agent: func(s *service, n int) time.Duration {
			return asAgent("agentstack_find", object{"section": "users", "query": lastUser(n)}, lastUser(n)+"example.com")(s, n)
		},
	}, {
		name: "One user of %s", usual: 4000, options: withUsers,
		loop:  asLoop(func(s *service, n int) { s.vendorUser(emulator.UserID + n - 1) }),
		stdio: overStdio(func(p *process, n int) time.Duration { return timed(func() { p.expandUser(lastUserNode(n)) }) }),
		shell: func(s *service, n int) time.Duration { return s.shell(lastUser(n), "tree", lastUserNode(n)).took },
	}, {
		name: "Open %s MB of data", usual: 1, options: withData,
		loop: asLoop(func(s *service, _ int) { s.vendorPages("") }),
		stdio: overStdio(func(p *process, _ int) time.Duration {
			return timed(func() { text, _ := p.read(dataURI); holds(text, "item_999") })
		}),
		shell: inShell("item_999", "get", "data"),
		explorer: inExplorer(func(e *explorer, _ int) time.Duration {
			return timed(func() { _, text := e.goTo("Data"); holds(text, "item_999") })
		}),
		agent: asAgent("agentstack_read_document", object{"uri": dataURI}, "with offset"),
	}, {
		name: "Browse %s actions", usual: 950, options: func(n int) emulator.Options { return emulator.Options{CatalogActions: n} },
		stdio: overStdio(func(p *process, _ int) time.Duration {
			return timed(func() { holds(p.children("actions").Raw, "assets") })
		}),
		shell: inShell("assets", "tree", "actions"),
		explorer: inExplorer(func(e *explorer, _ int) time.Duration {
			return timed(func() { e.act(e.tree, e.see("Actions"), "Expand"); e.see("assets") })
		}),
		agent: asAgent("agentstack_search_actions", object{"query": "refund"}, "payments.refund"),
	}, {
		name: "Run %s steps", usual: 5, options: func(int) emulator.Options { return emulator.Options{CatalogActions: 950} },
		loop: asLoop(func(s *service, n int) {
			for range n {
				s.oneStep("assets.list", "")
			}
		}),
		stdio: overStdio(func(p *process, n int) time.Duration {
			p.openRunbook(n)
			return timed(func() { holds(p.run("runRunbook", object{"uri": runbookURI}).Raw, "agentstack:/result/") })
		}),
		shell: func(s *service, n int) time.Duration {
			return s.shell("Nightly report", "run", s.newFile("steps.agentstack.json", runbook(n))).took
		},
	}, {
		name: "Pull %s records", usual: 40, loop: readRecords, shell: timeOf(pullInShell),
		stdio: func(s *service, n int) time.Duration {
			s.seedRecords(n)
			return s.timeCommand(fmt.Sprint(n+1, " files added"), "pullProject", object{"folder": s.newFolder()})
		},
	}, {
		name: "Plan %s records", usual: 40, loop: readRecords, shell: timeOf(planInShell),
		stdio: func(s *service, n int) time.Duration {
			return s.timeCommand("agentstack:/result/", "planProject", object{"folder": s.editedFolder(n)})
		},
	}}
}
