package main

import (
	"bytes"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

const (
	manifestPath = "editors/vscode/package.json"

	inTree     = "view == agentstack-sidecar.tree"
	inDocument = "resourceScheme == agentstack && !activeEditorIsReadonly"
	inRunbook  = `resourceFilename =~ /\.agentstack\.json$/`
)

// A menuItem is an entry of contributes.commands or of a menu.
type menuItem struct {
	Command  string `json:"command"`
	Title    string `json:"title,omitzero"`
	Category string `json:"category,omitzero"`
	Icon     string `json:"icon,omitzero"`
	When     string `json:"when,omitzero"`
	Group    string `json:"group,omitzero"`
}

// updateManifest replaces the parts of the extension's package.json that describe
// the daemon. The extension's own commands, views and settings stay as written.
func (d *declared) updateManifest(manifest []byte) []byte {
	replace := func(path string, value any) {
		old := gjson.GetBytes(manifest, "contributes."+path)
		if !old.Exists() {
			log.Panicf("%s has no contributes.%s", manifestPath, path)
		}
		manifest = slices.Concat(manifest[:old.Index], must(json.Marshal(value, json.Deterministic(true))), manifest[old.Index+len(old.Raw):])
	}
	lists := commandLists(d.Commands)
	for _, path := range []string{"commands", "menus.commandPalette", "menus.view/item/context", "menus.editor/title"} {
		var items []any
		for _, item := range gjson.GetBytes(manifest, "contributes."+path).Array() {
			if !strings.HasPrefix(item.Get("command").Str, treeview.CommandPrefix) {
				items = append(items, jsontext.Value(item.Raw))
			}
		}
		replace(path, append(items, lists[path]...))
	}
	replace("configuration.0.properties", settingSchemas(d.Settings))
	replace("languageModelTools", toolEntries(d.Tools))
	replace(`configurationDefaults.files\.associations`, associations())

	updated := jsontext.Value(bytes.TrimSpace(manifest))
	check(updated.Indent(jsontext.WithIndent("  ")))
	return append(updated, '\n')
}

func commandLists(all []commands.Command) map[string][]any {
	lists := map[string][]any{}
	add := func(path string, item menuItem) { lists[path] = append(lists[path], item) }
	for i, command := range all {
		id := command.ID()
		declaration := menuItem{Command: id, Title: command.Title, Category: "AgentStack"}
		if command.Icon != "" {
			declaration.Icon = "$(" + command.Icon + ")"
		}
		add("commands", declaration)

		subject := map[wire.Subject]string{wire.SubjectDocument: inDocument, wire.SubjectRunbook: inRunbook}[command.Subject]
		if command.Hidden {
			add("menus.commandPalette", menuItem{Command: id, When: "false"})
		} else if subject != "" {
			add("menus.commandPalette", menuItem{Command: id, When: subject})
		}
		if subject != "" && command.Icon != "" {
			add("menus.editor/title", menuItem{Command: id, When: subject, Group: "navigation"})
		}

		if len(command.On) == 0 {
			continue
		}
		// A row's contextValue lists the ids of its actions, so the daemon decides what each row offers.
		onRow := inTree + ` && viewItem =~ /\b` + regexp.QuoteMeta(id) + `\b/`
		group := map[bool]string{false: "1_reads", true: "2_writes"}[command.Writes]
		add("menus.view/item/context", menuItem{Command: id, When: onRow, Group: fmt.Sprintf("%s@%d", group, i)})
		if command.Inline {
			add("menus.view/item/context", menuItem{Command: id, When: onRow, Group: "inline"})
		}
	}
	return lists
}

// associations give every document the extension's language. VS Code matches paths and not
// schemes, so the patterns are as narrow as they can be.
func associations() map[string]string {
	var names []string
	for _, kind := range resource.Kinds() {
		names = append(names, kind.Name)
	}
	const language = "agentstack-data"
	kinds := "/project/[0-9]*/{" + strings.Join(names, ",") + "}"
	return map[string]string{kinds + ".json": language, kinds + "/*.json": language, "/result/????????????.json": language}
}

// scope keeps a setting out of a workspace's files unless they may choose it. A guard
// is the application's, since a machine setting would not follow the user to a remote host.
func scope(setting session.Setting) string {
	switch {
	case setting.Workspace:
		return "window"
	case setting.Guard:
		return "application"
	}
	return "machine"
}

func settingSchemas(settings []session.Setting) map[string]any {
	schemas := map[string]any{}
	for i, setting := range settings {
		schema := map[string]any{"type": setting.Type, "description": setting.Doc, "scope": scope(setting), "order": i}
		switch setting.Type {
		case "string":
			schema["default"] = setting.Default
		case "id":
			schema["type"], schema["default"] = []string{"integer", "null"}, nil
		case "ids":
			schema["type"], schema["default"] = "array", []string{}
			schema["items"] = map[string]any{"type": []string{"integer", "string"}}
		default:
			schema["default"] = jsontext.Value(setting.Default)
		}
		if setting.Choices != nil {
			schema["enum"] = setting.Choices
		}
		schemas[wire.SettingsSection+"."+setting.Name] = schema
	}
	return schemas
}

func toolEntries(tools []wire.ToolInfo) []map[string]any {
	entries := []map[string]any{}
	for _, tool := range tools {
		entries = append(entries, map[string]any{
			"name": tool.Name, "toolReferenceName": tool.Name, "canBeReferencedInPrompt": true,
			"displayName": tool.Title, "modelDescription": tool.Description, "inputSchema": tool.InputSchema,
		})
	}
	return entries
}
