package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/rawjson"
)

// A feature is timed at a usual size and at ten times that, through each
// interface that has it. Every timing starts from a new process with a cold cache.
type feature struct {
	name    string // %s stands for the size
	usual   int
	options func(size int) emulator.Options

	baseline, stdio, shell, explorer, agent measure
}

type measure func(s *service, size int) time.Duration

func printScale() {
	printHeader("Work", "One step a request", "stdio", "Command line", "Explorer file", "MCP bridge")
	for _, f := range features() {
		for _, size := range []int{f.usual, 10 * f.usual} {
			cells := []string{fmt.Sprintf(f.name, humanize.Comma(int64(size)))}
			if !strings.Contains(cells[0], *scaleRows) {
				continue
			}
			for i, m := range []measure{f.baseline, f.stdio, f.shell, f.explorer, f.agent} {
				cells = append(cells, m.run(f.options(size), size, i == 0))
			}
			printRow(cells...)
		}
	}
}

// run takes the median of three. A baseline only waits, so once is enough.
func (m measure) run(options emulator.Options, size int, once bool) string {
	if m == nil {
		return ""
	}
	runs := 3
	if once {
		runs = 1
	}
	return ms(medianOf(runs, func() time.Duration {
		s := startSlowService(options)
		defer s.stop()
		return m(s, size)
	}))
}

func overStdio(work func(p *process, size int) time.Duration) measure {
	return func(s *service, size int) time.Duration {
		p := s.daemon()
		defer p.close()
		return work(p, size)
	}
}

func inExplorer(work func(e *explorer, size int) time.Duration) measure {
	return func(s *service, size int) time.Duration {
		e := s.explorer()
		defer e.close()
		e.see("354.97")
		return work(e, size)
	}
}

func asAgent(tool string, input object, want string) measure {
	return func(s *service, _ int) time.Duration {
		p := s.agent()
		defer p.close()
		return timed(func() { holds(p.tool(tool, input), want) })
	}
}

func inShell(want string, args ...string) measure {
	return func(s *service, _ int) time.Duration {
		took, output := s.shell(args...)
		holds(output, want)
		return took
	}
}

func holds(text, want string) { expect(strings.Contains(text, want), "no %q in %s", want, text) }

func features() []feature {
	withUsers := func(n int) emulator.Options { return emulator.Options{Users: n, PageCap: 100} }
	withData := func(mb int) emulator.Options { return emulator.Options{DataMB: mb} }
	lastUser := func(n int) string { return fmt.Sprintf("player%d@", emulator.UserID+n-1) }
	const usersURI = "agentstack:/project/4107/users.json"
	return []feature{{
		name: "List %s projects", usual: 50, options: func(n int) emulator.Options { return emulator.Options{Projects: n} },
		baseline: func(s *service, _ int) time.Duration {
			return timed(func() { s.vendorList("projects.get_projects", "projects") })
		},
		stdio: overStdio(func(p *process, n int) time.Duration {
			return timed(func() {
				p.run("switchProject", object{})
				expect(p.heard["agentstack/prompt/pick"].Get("items.#").Int() == int64(n), "projects are missing")
			})
		}),
		shell: inShell("Harbor", "tree", "projects"),
		agent: asAgent("agentstack_get_projects", object{}, "Harbor"),
	}, {
		name: "Open all %s users", usual: 10_000, options: withUsers,
		baseline: func(s *service, _ int) time.Duration {
			return timed(func() { s.vendorList("projects.get_users", "users") })
		},
		stdio: overStdio(func(p *process, n int) time.Duration {
			return timed(func() { text, _ := p.read(usersURI); holds(text, lastUser(n)) })
		}),
		shell: func(s *service, n int) time.Duration { return inShell(lastUser(n), "get", "users")(s, n) },
		explorer: inExplorer(func(e *explorer, n int) time.Duration {
			return timed(func() {
				e.act(e.tree, e.see("Users"), "List")
				holds(readFile(strings.Replace(e.tree, "explorer.agentstack.txt", "4107-users.agentstack-doc.json", 1)), lastUser(n))
			})
		}),
		agent: asAgent("agentstack_read_document", object{"uri": usersURI}, "player"),
	}, {
		name: "Find the last of %s users", usual: 10_000, options: withUsers,
		stdio: overStdio(func(p *process, n int) time.Duration {
			return timed(func() { holds(p.run("find", object{"section": "users", "query": lastUser(n)}).Raw, "Found") })
		}),
		shell: func(s *service, n int) time.Duration {
			return inShell(lastUser(n), "do", "find", "section=users", "query="+lastUser(n))(s, n)
		},
	}, {
		name: "Open %s MB of data", usual: 2, options: withData,
		baseline: func(s *service, _ int) time.Duration {
			return timed(func() { s.oneStep("projects.get_project", "") })
		},
		stdio: overStdio(func(p *process, _ int) time.Duration {
			return timed(func() { text, _ := p.read(dataURI); holds(text, "item_999") })
		}),
		shell: inShell("item_999", "get", "data"),
		explorer: inExplorer(func(e *explorer, _ int) time.Duration {
			return timed(func() { _, text := e.goTo("Data"); holds(text, "item_999") })
		}),
		agent: asAgent("agentstack_read_document", object{"uri": dataURI}, "banner"),
	},
		saving("Save one value of %s MB", 2, withData, func(int) int { return 1 }),
		saving("Save %s paths of 2 MB", 10, func(int) emulator.Options { return withData(2) }, func(n int) int { return n }),
		{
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
			baseline: func(s *service, n int) time.Duration {
				return timed(func() {
					for range n {
						s.oneStep("assets.list", "")
					}
				})
			},
			stdio: overStdio(func(p *process, n int) time.Duration {
				p.openRunbook(n)
				return timed(func() { holds(p.run("runRunbook", object{"uri": runbookURI}).Raw, "agentstack:/result/") })
			}),
			shell: func(s *service, n int) time.Duration {
				file, remove := temporaryFile("steps.agentstack.json", runbook(n))
				defer remove()
				return inShell("Nightly report", "run", file)(s, n)
			},
		},
	}
}

func saving(name string, usual int, options func(int) emulator.Options, paths func(size int) int) feature {
	// landed checks the save that a measure made.
	landed := func(m measure) measure {
		return func(s *service, size int) time.Duration {
			before := s.Data(emulator.Harbor, "")
			took := m(s, size)
			expect(len(rawjson.Diff([]byte(before), []byte(s.Data(emulator.Harbor, "")), nil)) == paths(size), "%s did not land whole", name)
			return took
		}
	}
	return feature{
		name: name, usual: usual, options: options,
		baseline: func(s *service, _ int) time.Duration {
			whole := s.Data(emulator.Harbor, "")
			return timed(func() { s.vendorSave(whole) })
		},
		stdio: landed(overStdio(func(p *process, size int) time.Duration {
			text, version := p.read(dataURI)
			return p.write(dataURI, withChanges(text, paths(size)), version)
		})),
		shell: landed(func(s *service, size int) time.Duration {
			_, text := s.shell("get", "data")
			base, removeBase := temporaryFile("base.json", text)
			defer removeBase()
			edited, removeEdited := temporaryFile("edited.json", withChanges(text, paths(size)))
			defer removeEdited()
			return inShell("Saved", "put", "data", edited, "--base", base)(s, size)
		}),
		explorer: landed(inExplorer(func(e *explorer, size int) time.Duration {
			file, text := e.goTo("Data")
			e.open(file, text)
			e.replaceText(file, withChanges(text, paths(size)), 2)
			return timed(func() { e.act(file, object{"line": 0, "character": 0}, "Push") })
		})),
	}
}

func temporaryFile(name, text string) (path string, remove func()) {
	dir := must(os.MkdirTemp("", "agentstack-bench"))
	path = filepath.Join(dir, name)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path, func() { _ = os.RemoveAll(dir) }
}
