package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

const (
	dataURI    = "agentstack:/project/4107/data.json"
	usersURI   = "agentstack:/project/4107/users.json"
	usersNode  = "project/4107/users"
	runbookURI = "file:///bench/steps.agentstack.json"
)

// withOneChange gives a number, at a random place in a document's first half, a new value.
func withOneChange(text string) string {
	from := rand.IntN(len(text) / 2)
	end := from + regexp.MustCompile(`": (\d+),\n`).FindStringSubmatchIndex(text[from:])[3]
	return text[:end] + "7" + text[end:]
}

// members writes an object of that many members.
func members(count int, member func(i int) string) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = member(i)
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// runbook has one step on each line, from the second on. The first step's action is at column 24.
func runbook(steps int) string {
	actions := []string{"assets.list", "scheduler.list_tasks", "logic.list", "payments.list_transactions", "projects.get_users"}
	lines := make([]string, steps)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"id":"s%02d", "action": %q, "params": {"project_id": 4107}}`, i, actions[i%len(actions)])
	}
	return "{\"context\": {\"project_id\": 4107}, \"steps\": [\n" + strings.Join(lines, ",\n") + "\n]}\n"
}

// openRunbook opens a runbook, and waits for the catalog.
func (p *process) openRunbook(steps int) {
	p.children("actions")
	p.open(runbookURI, runbook(steps))
}

func (p *process) complete() {
	reply := p.call("textDocument/completion", object{"textDocument": object{"uri": runbookURI}, "position": object{"line": 1, "character": 24}})
	expect(strings.Contains(reply.Raw, `"label"`), "no completions: %s", reply.Raw)
}
