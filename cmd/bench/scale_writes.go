package main

import (
	"fmt"
	"regexp"
	"strconv"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/rawjson"
)

const scoresURI = "agentstack:/project/4107/data/scores.json"

// scores is small enough for a model to save. That many of its values are 1, and the rest 0.
func scores(ones int) string {
	return members(1000, func(i int) string {
		if i < ones {
			return fmt.Sprintf(`"p%d":1`, i)
		}
		return fmt.Sprintf(`"p%d":0`, i)
	})
}

func writingFeatures(scale int) []feature {
	megabytes, paths, entries, records, users := scale, 30*scale, 20*scale, 40*scale, 40*scale
	before, after := scores(0), scores(paths)
	patchScores := timing(func(s *service) {
		s.SetData(emulator.Harbor, "scores", before)
		for i := range paths {
			s.oneStep("projects.patch_data", fmt.Sprintf(`,"path":"scores.p%d","value":1`, i))
		}
	})
	return []feature{{
		name: sized("Save one value of %s MB", megabytes), options: emulator.Options{DataMB: megabytes},
		around: func(s *service, m measure) cost {
			data := s.Data(emulator.Harbor, "")
			took := m(s)
			expect(len(rawjson.Diff([]byte(data), []byte(s.Data(emulator.Harbor, "")), nil)) == 1, "the save did not land")
			return took
		},
		stdio: func(s *service) cost {
			d := s.daemon().read(dataURI)
			return d.save(withOneChange(d.text))
		},
		shell: func(s *service) cost {
			var text string
			s.prepare(func() { text = string(must(s.command("get", "data").Output())) })
			return s.put("data", text, withOneChange(text))
		},
		explorer: func(s *service) cost { return s.loadedExplorer().pushOneChange() },
	}, {
		name: sized("Save %s paths", paths), loop: patchScores,
		around: func(s *service, m measure) cost {
			s.SetData(emulator.Harbor, "scores", before)
			took := m(s)
			expect(s.Data(emulator.Harbor, "scores") == after, "the save did not land whole")
			return took
		},
		stdio: func(s *service) cost { return s.daemon().read(scoresURI).save(after) },
		shell: func(s *service) cost { return s.put("data/scores", before, after) },
		agent: func(s *service) cost {
			p := s.agent("--allow", "agentstack_save_document")
			read := p.tool("agentstack_read_document", object{"uri": scoresURI})
			version := regexp.MustCompile(`(?i)version:? "?([\w-]+)`).FindStringSubmatch(read)
			expect(version != nil, "no version in %s", read)
			return timed(func() {
				p.tool("agentstack_save_document", object{"uri": scoresURI, "text": after, "version": version[1]})
			})
		},
	}, {
		name: sized("Undo %s paths", paths), loop: patchScores,
		around: func(s *service, m measure) cost {
			s.home = s.newFolder()
			s.SetData(emulator.Harbor, "scores", before)
			s.prepare(func() { s.put("data/scores", before, after) })
			took := m(s)
			expect(s.Data(emulator.Harbor, "scores") == before, "the undo did not land whole")
			return took
		},
		stdio: asCommand("Undid", "undoSave", object{"confirm": true}),
		shell: inShell("Undid", "undo", "--yes"),
	}, {
		name: sized("History of %s entries", entries),
		around: func(s *service, m measure) cost {
			s.home = s.newFolder()
			s.SetData(emulator.Harbor, "scores", "0")
			s.prepare(func() {
				p := s.daemon()
				for i := range entries {
					p.read(scoresURI).save(strconv.Itoa(i + 1))
				}
				s.endProcesses()
			})
			return m(s)
		},
		stdio: overStdio(func(p *process) { holds(p.children("project/4107/history").Raw, "scores") }),
		shell: inShell("scores", "history"),
	}, {
		name: sized("Apply to %s records", records), loop: loopOverRecords(records, "update", changedRecord), shell: applyInShell(records),
		stdio: func(s *service) cost {
			return asCommand(fmt.Sprint(records, " changed"), "applyProject", object{"folder": s.editedFolder(records), "confirm": true})(s)
		},
	}, {
		name: sized("Run %s rows", users), loop: loopOverGifts(users), shell: giftInShell(users),
		stdio: func(s *service) cost {
			runbook, rows := s.giftFiles(users)
			return asCommand(fmt.Sprint(users, " done"), "runRunbook", object{"uri": runbook, "rows": rows, "confirm": true})(s)
		},
	}}
}

func (s *service) put(document, base, edited string) cost {
	return s.shell("Saved", "put", document, s.newFile("edited.json", edited), "--base", s.newFile("base.json", base))
}
