package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/rawjson"
)

const scoresURI = "agentstack:/project/4107/data/scores.json"

// scores is small enough for a model to save. That many of its values are 1, and the rest 0.
func scores(ones int) string {
	members := make([]string, 1000)
	for i := range members {
		value := 0
		if i < ones {
			value = 1
		}
		members[i] = fmt.Sprintf(`"p%d":%d`, i, value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func writingFeatures() []feature {
	patchScores := asLoop(func(s *service, n int) {
		s.SetData(emulator.Harbor, "scores", scores(0))
		for i := range n {
			s.oneStep("projects.patch_data", fmt.Sprintf(`,"path":"scores.p%d","value":1`, i))
		}
	})
	return []feature{{
		name: "Save one value of %s MB", usual: 1, options: withData,
		stdio: changingOne(overStdio(func(p *process, _ int) time.Duration {
			text, version := p.read(dataURI)
			return p.write(dataURI, withChanges(text, 1), version)
		})),
		shell: changingOne(func(s *service, _ int) time.Duration {
			var text string
			s.prepare(func() { text = string(must(s.command("get", "data").Output())) })
			return s.put("data", text, withChanges(text, 1))
		}),
		explorer: changingOne(inExplorer(func(e *explorer, _ int) time.Duration {
			return e.push("Data", func(text string) string { return withChanges(text, 1) })
		})),
	}, {
		name: "Save %s paths", usual: 30, loop: patchScores,
		stdio: savingScores(overStdio(func(p *process, n int) time.Duration {
			_, version := p.read(scoresURI)
			return p.write(scoresURI, scores(n), version)
		})),
		shell: savingScores(func(s *service, n int) time.Duration { return s.put("data/scores", scores(0), scores(n)) }),
		agent: savingScores(func(s *service, n int) time.Duration {
			p := s.agent("--allow", "agentstack_save_document")
			defer p.close()
			read := p.tool("agentstack_read_document", object{"uri": scoresURI})
			version := regexp.MustCompile(`(?i)version:? "?([\w-]+)`).FindStringSubmatch(read)
			expect(version != nil, "no version in %s", read)
			return timed(func() {
				p.tool("agentstack_save_document", object{"uri": scoresURI, "text": scores(n), "version": version[1]})
			})
		}),
	}, {
		name: "Undo %s paths", usual: 30, loop: patchScores,
		stdio: undoingScores(func(s *service, _ int) time.Duration {
			return s.timeCommand("Undid", "undoSave", object{"confirm": true})
		}),
		shell: undoingScores(inShell("Undid", "undo", "--yes")),
	}, {
		name: "History of %s entries", usual: 20,
		stdio: withHistory(overStdio(func(p *process, _ int) time.Duration {
			return timed(func() { holds(p.children("project/4107/history").Raw, "scores") })
		})),
		shell: withHistory(inShell("scores", "history")),
	}, {
		name: "Apply to %s records", usual: 40, shell: timeOf(applyInShell),
		loop: asLoop(func(s *service, n int) { s.seedRecords(n); s.loopOverRecords(n, "update", changedRecord) }),
		stdio: func(s *service, n int) time.Duration {
			return s.timeCommand(fmt.Sprint(n, " changed"), "applyProject", object{"folder": s.editedFolder(n), "confirm": true})
		},
	}, {
		name: "Run %s rows", usual: 40, options: func(n int) emulator.Options { return withUsers(n + 1) },
		loop: asLoop((*service).loopOverGifts), shell: timeOf(giftInShell),
		stdio: func(s *service, n int) time.Duration {
			runbook, rows := s.giftFiles(n)
			return s.timeCommand(fmt.Sprint(n, " done"), "runRunbook", object{"uri": runbook, "rows": rows, "confirm": true})
		},
	}}
}

func (s *service) put(document, base, edited string) time.Duration {
	return s.shell("Saved", "put", document, s.newFile("edited.json", edited), "--base", s.newFile("base.json", base)).took
}

// changingOne checks that a measure changes one value of the data.
func changingOne(m measure) measure {
	return func(s *service, size int) time.Duration {
		before := s.Data(emulator.Harbor, "")
		took := m(s, size)
		expect(len(rawjson.Diff([]byte(before), []byte(s.Data(emulator.Harbor, "")), nil)) == 1, "the save did not land")
		return took
	}
}

func savingScores(m measure) measure {
	return func(s *service, n int) time.Duration {
		s.SetData(emulator.Harbor, "scores", scores(0))
		took := m(s, n)
		expect(s.Data(emulator.Harbor, "scores") == scores(n), "the save did not land whole")
		return took
	}
}

func undoingScores(m measure) measure {
	return func(s *service, n int) time.Duration {
		s.home = s.newFolder()
		s.SetData(emulator.Harbor, "scores", scores(0))
		s.prepare(func() { s.put("data/scores", scores(0), scores(n)) })
		took := m(s, n)
		expect(s.Data(emulator.Harbor, "scores") == scores(0), "the undo did not land whole")
		return took
	}
}

func withHistory(m measure) measure {
	return func(s *service, entries int) time.Duration {
		s.home = s.newFolder()
		s.SetData(emulator.Harbor, "scores", "0")
		s.prepare(func() {
			p := s.daemon()
			defer p.close()
			for i := range entries {
				_, version := p.read(scoresURI)
				p.write(scoresURI, strconv.Itoa(i+1), version)
			}
		})
		return m(s, entries)
	}
}
