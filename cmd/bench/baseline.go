package main

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
)

var tourSections = []struct{ name, action, params string }{
	{"users", "projects.get_users", ""},
	{"scheduler", "scheduler.list_tasks", ""},
	{"assets", "assets.list", ""},
	{"buffs", "buffs.list_active_buffs", `,"entity_kind":"project","entity_id":4107`},
	{"rules", "logic.list", ""},
	{"wallet", "payments.get_balance", ""},
	{"transactions", "payments.list_transactions", ""},
}

// oneStep replays the vendor plugin's pattern: one step a request, and no cache.
// It adds the context and anchor without which the current service would refuse it.
func (s *service) oneStep(action, moreParams string) gjson.Result {
	body := fmt.Sprintf(`{"steps":[{"id":"s1","action":%q,"params":{"project_id":4107%s}}],`+
		`"context":{"project_id":4107},"options":{"stopOnError":true,"execution_intent":"direct"}}`, action, moreParams)
	request := must(http.NewRequest(http.MethodPost, s.url+"/", strings.NewReader(body)))
	request.Header.Set("X-API-Key", emulator.Key)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	reply := string(must(io.ReadAll(response.Body)))
	result := gjson.Get(reply, "steps.0.result")
	expect(result.Exists(), "%s: %s", action, reply)
	return result
}

func (s *service) vendorFirstPaint() {
	var list sync.WaitGroup
	list.Go(func() { s.oneStep("projects.get_projects", "") })
	s.oneStep("projects.get_project", "")
	s.oneStep("projects.get_stats", "")
	list.Wait()
}

func (s *service) vendorTour() {
	s.vendorFirstPaint()
	for _, section := range tourSections {
		s.oneStep(section.action, section.params)
	}
}

// vendorList extends that pattern to every page. The plugin itself stops after one.
func (s *service) vendorList(action, rows string) {
	for offset, length := 0, 100; length == 100; offset += length {
		length = int(s.oneStep(action, fmt.Sprintf(`,"limit":100,"offset":%d`, offset)).Get(rows + ".#").Int())
	}
}

// vendorPages reads an object of the data in that pattern, page by page.
func (s *service) vendorPages(path string) {
	for after, more := "", true; more; {
		shape := s.oneStep("projects.get_data", fmt.Sprintf(`,"path":%q,"key_after":%q`, path, after)).Get("shape")
		for _, key := range shape.Get("omitted").Array() {
			s.vendorPages(strings.TrimPrefix(path+"."+key.Str, "."))
		}
		after, more = shape.Get("next_key").Str, shape.Get("more").Bool()
	}
}

func (s *service) vendorSave(document string) {
	s.oneStep("projects.update_project", `,"data":`+document)
}

const emptyNodeServer = `
const rpc = require("vscode-jsonrpc/node");
const connection = rpc.createMessageConnection(new rpc.StreamMessageReader(process.stdin), new rpc.StreamMessageWriter(process.stdout));
connection.onRequest("initialize", () => ({ capabilities: {} }));
connection.listen();
`

func (s *service) spawnNode() *process {
	command := exec.Command("node", "-e", emptyNodeServer)
	command.Dir = *nodeDir
	return s.spawn(command)
}
