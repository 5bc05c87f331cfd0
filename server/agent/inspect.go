package agent

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/redact"
)

// unclearProject stands for a value that names a project by something other than its id.
const unclearProject mcpclient.ProjectID = -1

// findings are what a model's JSON refers to, at any depth.
type findings struct {
	projects   []mcpclient.ProjectID
	actions    []string // that it would have the service run, as a task's payload does
	secretPath string   // a path that leads into a secret
	holdsMask  bool
}

// inspect reads value, which is that of the member name.
func inspect(name string, value gjson.Result) (f findings) {
	f.add(catalog.Letters(name), value, 0)
	return f
}

var projectInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\bprojects?/(\d+)|project_?id=(\d+)`)
})

func (f *findings) add(name string, value gjson.Result, depth int) {
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			f.add(name, item, depth+1)
		}
	case value.IsObject():
		f.addMembers(name, value, depth)
	case namesProject(name) && (value.Type == gjson.Number || value.Type == gjson.String):
		f.addProject(value)
		fallthrough
	case value.Type == gjson.String:
		f.addText(name, value.Str, depth)
	}
}

func (f *findings) addMembers(name string, object gjson.Result, depth int) {
	// In {entity_kind: "project", entity_id: 7}, the kind says what the id is of.
	projectIDs := map[string]bool{"id": namesProject(name), "from": namesProject(name)}
	for key, value := range object.ForEach {
		for _, suffix := range []string{"kind", "type", "scope"} {
			if prefix, ok := strings.CutSuffix(catalog.Letters(key.Str), suffix); ok && catalog.Letters(value.Str) == "project" {
				projectIDs[prefix+"id"], projectIDs[prefix+suffix+"id"] = true, true
			}
		}
	}
	for key, value := range object.ForEach {
		f.holdsMask = f.holdsMask || strings.Contains(key.Str, redact.Mask)
		member := catalog.Letters(key.Str)
		if projectIDs[member] {
			member = "projectid"
		}
		f.add(member, value, depth+1)
	}
}

func (f *findings) addText(name, text string, depth int) {
	f.holdsMask = f.holdsMask || strings.Contains(text, redact.Mask)
	if hasSuffix(name, "action", "actions", "command", "tool") {
		f.actions = append(f.actions, text)
	}
	if hasSuffix(strings.TrimSuffix(name, "s"), "path", "key", "field", "pointer") && leadsIntoSecret(text) {
		f.secretPath = text
	}
	for _, match := range projectInText().FindAllStringSubmatch(text, -1) {
		f.addProject(gjson.Parse(match[1] + match[2]))
	}
	// A payload is often JSON inside a string.
	if inner := gjson.Parse(text); inner.Type == gjson.JSON && !mcpclient.DeeperThan(text, mcpclient.MaxDepth-depth) && gjson.Valid(text) {
		f.add(name, inner, depth+1)
	}
}

func (f *findings) addProject(value gjson.Result) {
	if value.Str == "$project_id" || value.Str == "context.project_id" {
		return // the project of the call itself
	}
	id, err := mcpclient.ParseProjectID(strings.Trim(value.Raw, `"`))
	if err != nil {
		id = unclearProject
	}
	f.projects = append(f.projects, id)
}

func namesProject(name string) bool {
	name = strings.TrimSuffix(name, "s")
	return name == "pid" || hasSuffix(name, "project", "tenantid") || (strings.Contains(name, "project") && hasSuffix(name, "id", "slug"))
}

func hasSuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
