package main

import (
	"fmt"
	"strings"

	"agentstack-sidecar/mcpclient/emulator"
)

// rowTargets take rows in and out on the command line.
func rowTargets() []target {
	return []target{
		twoSizes("`run --each` of %s rows", 500, "10×", loopOverGifts(500), giftInShell),
		plain("Export and `tree` of users", printLongLists),
		{name: "`tree` of a list over the limit", print: func(name string, _ cost) {
			s := startSlowService(emulator.Options{Users: 1_000_001, LogLimit: -1})
			defer s.stop()
			printCosts(name, cost{}, s.costOf(1, timing(func(s *service) {
				output, _ := s.command("tree", usersNode).CombinedOutput() // it must fail
				holds(string(output), "over the limit")
			})), "refused at once")
		}},
	}
}

func lastUser(count int) string { return fmt.Sprintf("player%d@", emulator.UserID+count-1) }

// printLongLists has `get users`, which prints JSON, as its baseline.
func printLongLists() {
	for _, users := range []int{100_000, 1_000_000} {
		s := startSlowService(emulator.Options{Users: users, LogLimit: -1})
		asJSON := s.shell(lastUser(users), "get", "users")
		printCosts(sized("%s users as CSV", users), asJSON, s.shell(lastUser(users), "get", "users", "--format", "csv"), "no more than JSON, linear")
		if users == 1_000_000 {
			printCosts(sized("`tree` of %s users", users), asJSON, s.shell(lastUser(users), "tree", usersNode), "within twice `get`")
			printCosts("That with `--json`", asJSON, s.shell(lastUser(users), "tree", usersNode, "--json"), "within twice `get`")
		}
		s.stop()
	}
}

const giftParams = `"entity_kind":"user","name":"Gift","duration_days":7,"effects":{"gems":5}`

func loopOverGifts(users int) measure {
	return timing(func(s *service) {
		s.SetUsers(emulator.Harbor, users)
		for i := range users {
			s.oneStep("buffs.apply_temporary_effect", fmt.Sprintf(`,%s,"entity_id":%d`, giftParams, emulator.UserID+i))
		}
	})
}

// giftFiles name the users by email, so a run must also look them up.
func (s *service) giftFiles(users int) (runbook, rows string) {
	s.SetUsers(emulator.Harbor, users+1)
	var emails strings.Builder
	for i := range users {
		fmt.Fprintf(&emails, "player%d@example.com;\n", emulator.UserID+1+i)
	}
	steps := `{"steps":[{"action":"buffs.apply_temporary_effect","params":{` + giftParams + `,"entity_id":{"from":"row.user_id"}}}]}`
	return s.newFile("gift.agentstack.json", steps), s.newFile("gift.csv", "email;note\n"+emails.String())
}

func giftInShell(users int) measure {
	return func(s *service) cost {
		runbook, rows := s.giftFiles(users)
		run := s.shell(fmt.Sprint(users, " done"), "run", runbook, "--each", rows, "--yes")
		expect(s.WriteCount() == users, "%d rows made %d writes", users, s.WriteCount())
		return run
	}
}
