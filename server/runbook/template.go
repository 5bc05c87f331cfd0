package runbook

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonlang"
)

// Template returns the text of a runbook whose one step runs action in project,
// which may be 0. Its params are those in given, a JSON object or nil, and then
// an empty value for each other that the action requires.
func Template(known *catalog.Catalog, project mcpclient.ProjectID, action string, given jsontext.Value) string {
	var text strings.Builder
	if found := known.Lookup(action); found != nil && found.Summary != "" {
		fmt.Fprintf(&text, "// %s\n", found.Summary)
	}
	text.WriteString("{\n")
	if project != 0 {
		fmt.Fprintf(&text, "  \"context\": {\"project_id\": %s},\n", project)
	}
	params := StarterParams(known, action, given)
	_ = params.Indent(jsontext.WithIndentPrefix("      "), jsontext.WithIndent("  ")) // it was built from valid parts
	fmt.Fprintf(&text, "  \"steps\": [\n    {\n      \"id\": %s,\n      \"action\": %s,\n      \"params\": %s\n    }\n  ]\n}\n",
		quote(action[strings.LastIndexByte(action, '.')+1:]), quote(action), params)
	return text.String()
}

// StarterParams returns the params of [Template] alone, on one line. They leave
// out the project, which is added when the action runs.
func StarterParams(known *catalog.Catalog, action string, given jsontext.Value) jsontext.Value {
	var members []string
	have := map[string]bool{}
	gjson.ParseBytes(given).ForEach(func(name, value gjson.Result) bool {
		have[name.Str] = true
		members = append(members, name.Raw+": "+value.Raw)
		return true
	})
	for _, param := range known.Schema(action).Required() {
		if !have[param.Name] {
			members = append(members, quote(param.Name)+": "+placeholder(param, 0))
		}
	}
	return jsontext.Value("{" + strings.Join(members, ", ") + "}")
}

// placeholder returns a value of the right type for a person to replace.
func placeholder(param catalog.Param, project mcpclient.ProjectID) string {
	switch {
	case param.Name == "project_id" && project != 0:
		return project.String()
	case param.Name == "project_id":
		return `{"from": "context.project_id"}`
	}
	return jsonlang.Placeholder(param)
}
