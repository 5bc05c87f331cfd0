package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	dataURI    = "agentstack:/project/4107/data.json"
	usersURI   = "agentstack:/project/4107/users.json"
	runbookURI = "file:///bench/steps.agentstack.json"
)

// withChanges gives n numbers, at random places in a document, new values.
func withChanges(text string, n int) string {
	number := regexp.MustCompile(`": (\d+),\n`)
	var changed strings.Builder
	copied := 0
	for i := range n {
		from := max(copied, i*len(text)/n+rand.IntN(len(text)/n/2))
		at := number.FindStringSubmatchIndex(text[from:])
		changed.WriteString(text[copied : from+at[3]])
		changed.WriteString("7")
		copied = from + at[3]
	}
	return changed.String() + text[copied:]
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

// typeAndDiagnose puts a letter into an action, and waits for the complaint.
func (p *process) typeAndDiagnose(version int) {
	at := object{"line": 1, "character": 24}
	end := object{"line": 1, "character": 25}
	p.notify("textDocument/didChange", object{
		"textDocument":   object{"uri": runbookURI, "version": version},
		"contentChanges": []object{{"range": object{"start": at, "end": end}, "text": string(rune('b' + version%20))}},
	})
	published := p.await("textDocument/publishDiagnostics", func(params gjson.Result) bool { return params.Get("version").Int() == int64(version) })
	expect(published.Get("diagnostics.#").Int() > 0, "no diagnostics: %s", published.Raw)
}
