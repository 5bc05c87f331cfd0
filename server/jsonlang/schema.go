package jsonlang

import (
	"cmp"
	"fmt"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
)

// TypeOf returns JSON Schema's name for the type of n, or "" while it is half typed.
func TypeOf(n *jsonc.Node) string {
	switch {
	case n == nil || !n.Closed:
		return ""
	case n.Kind == jsonc.KindWord:
		return catalog.TypeOf(n.Text)
	}
	return catalog.TypeOf(string(n.Kind)) // its first byte
}

// DescribeParam returns a line of plain text about a parameter.
func DescribeParam(param *catalog.Param) string {
	text := fmt.Sprintf("%s (%s) %s", show(param.Name), describeType(param), param.Description)
	if choices := param.Choices(); len(choices) > 0 {
		text += " One of: " + show(strings.Join(choices, ", ")) + "."
	}
	return strings.TrimSpace(text)
}

func describeType(param *catalog.Param) string {
	description := cmp.Or(strings.Join(param.Types, " or "), "any type")
	if param.Required {
		description += ", required"
	}
	return description
}

// Placeholder returns a value of the parameter's type, for the user to type over.
func Placeholder(param catalog.Param) string {
	if len(param.Enum) > 0 {
		return param.Enum[0]
	}
	switch cmp.Or(param.Types...) {
	case "integer", "number":
		return "0"
	case "boolean":
		return "false"
	case "object":
		return "{}"
	case "array":
		return "[]"
	}
	return `""`
}

// show returns text from a document or the service, fit to go in a message.
func show(text string) string { return mcpclient.Line(text, 80) }
