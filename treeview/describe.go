package treeview

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
)

const linesInTooltip = 12

// tooltip lists a record's plain fields, one to a line.
func tooltip(r mcpclient.Record) string {
	var lines []string
	record := gjson.Parse(r.JSON)
	record.ForEach(func(name, value gjson.Result) bool {
		if value.Type != gjson.JSON && value.Type != gjson.Null && value.Raw != `""` {
			lines = append(lines, label(name.Str+": "+preview(record, name.Str, value)))
		}
		return len(lines) < linesInTooltip
	})
	return strings.Join(lines, "\n")
}

// preview writes the value of a member of object in a few words.
func preview(object gjson.Result, name string, value gjson.Result) string {
	switch {
	case redact.HidesMember(object, name, value):
		return redact.Mask
	case value.IsObject():
		return resource.Count(length(value), "key")
	case value.IsArray():
		return resource.Count(length(value), "item")
	case value.Type == gjson.String:
		return cmp.Or(value.Str, `""`)
	}
	return value.Raw
}

func length(container gjson.Result) (n int) {
	container.ForEach(func(_, _ gjson.Result) bool { n++; return true })
	return n
}
