package agent

import (
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/wire"
)

const saveTool = "agentstack_save_document"

// A tool is something that a model can call.
type tool struct {
	name, title, description string
	readOnly                 bool
	// readsStore takes up keys that were stored since the start, as an agent has no Refresh.
	readsStore bool
	handler
}

var tools = sync.OnceValue(func() []tool {
	writable, readOnly, lists := documentNames()
	return []tool{{
		name: "agentstack_search_actions", title: "Search AgentStack Actions", readOnly: true, handler: with((*call).searchActions),
		description: "Finds actions of the AgentStack backend by what they do, and says of each whether it reads or writes. " +
			"There are about 900, so search before you call agentstack_execute.",
	}, {
		name: "agentstack_describe_action", title: "Describe an AgentStack Action", readOnly: true, handler: with((*call).describeAction),
		description: "Says what an AgentStack action does, which parameters it takes and whether it writes.",
	}, {
		name: "agentstack_get_projects", title: "List AgentStack Projects", readOnly: true, readsStore: true, handler: with((*call).getProjects),
		description: "Lists the AgentStack projects that you can work in, with their ids, and marks the selected one.",
	}, {
		name: "agentstack_find", title: "Find in an AgentStack List", readOnly: true, handler: with((*call).find),
		description: "Searches every page of a list, such as the users for an email, and returns the matching rows as JSON. " +
			"The lists are projects, " + lists + ".",
	}, {
		name: "agentstack_execute", title: "Run an AgentStack Action", handler: with((*call).execute),
		description: "Runs one AgentStack action and returns its result as JSON. A read runs at once. " +
			"Any other action needs the user's approval, which this tool asks for by itself and which no argument can give. " +
			"To change a document that agentstack_read_document can read, prefer " + saveTool + ".",
	}, {
		name: "agentstack_read_document", title: "Read an AgentStack Document", readOnly: true, handler: with((*call).readDocument),
		description: "Reads live project data as JSON, with the version that " + saveTool + " needs. " +
			"A URI is agentstack:/project/<id>/ followed by one of: " + writable + ". These can only be read: " + readOnly + ".",
	}, {
		name: saveTool, title: "Save an AgentStack Document", handler: with((*call).saveDocument),
		description: "Saves a document that agentstack_read_document returned, once the user approves. " +
			"Only the values that you changed are written, and none if someone else has changed one of them since. " +
			`A key that you leave out is deleted. Leave each "[redacted]" as it is, and the secret behind it stays.`,
	}}
})

func documentNames() (writable, readOnly, lists string) {
	names := map[bool][]string{true: {"data/<dotted.path>.json"}}
	for _, kind := range resource.Kinds() {
		if whole := kind.Of(0); whole.HasDocument() {
			names[whole.Writable()] = append(names[whole.Writable()], kind.Name+".json")
		}
		if row := kind.Row(0, "id"); !kind.IsData && row.HasDocument() {
			names[row.Writable()] = append(names[row.Writable()], kind.Name+"/<id>.json")
		}
	}
	var listNames []string
	for _, kind := range resource.Lists() {
		listNames = append(listNames, kind.Name)
	}
	return strings.Join(names[true], ", "), strings.Join(names[false], ", "), strings.Join(listNames, ", ")
}

func toolNamed(name string) *tool {
	for _, t := range tools() {
		if t.name == name {
			return &t
		}
	}
	return nil
}

// Tools describes the tools, for editors, MCP clients and generated manifests.
func Tools() (infos []wire.ToolInfo) {
	for _, t := range tools() {
		schema, _ := json.Marshal(t.schema()) // it holds only strings
		infos = append(infos, wire.ToolInfo{Name: t.name, Title: t.title, Description: t.description, InputSchema: schema, ReadOnly: t.readOnly})
	}
	return infos
}
