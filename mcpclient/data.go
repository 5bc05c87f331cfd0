package mcpclient

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// DataQuery reads the part of a project's data at path, within the service's
// usual budget. No key in path may be empty or hold a dot.
func DataQuery(project ProjectID, path []string) Query {
	if len(path) == 0 {
		return Query{Project: project, Action: ActionGetData}
	}
	quoted, _ := jsontext.AppendQuote(nil, strings.Join(path, ".")) // invalid UTF-8 matches no key either way
	return Query{Project: project, Action: ActionGetData, Params: `{"path":` + string(quoted) + `}`}
}

// FullDataQuery is [DataQuery] with the largest budget.
func FullDataQuery(project ProjectID, path []string) Query {
	params, _ := encode(DataStep(path, true).Params) // strings always encode
	return Query{Project: project, Action: ActionGetData, Params: string(params)}
}

// DataStep is [DataQuery] as a step. With full, it asks for the largest budget.
func DataStep(path []string, full bool) Step {
	params := Params{}
	if len(path) > 0 {
		params["path"] = strings.Join(path, ".")
	}
	if full {
		params["detail"] = "full"
	}
	return Step{Action: ActionGetData, Params: params}
}

// Data is an answer to projects.get_data.
type Data struct {
	// Value is JSON: only a part or an outline of the node if CutShort. A missing
	// node may be given as "", as null or as an error.
	Value string
	// CutShort is set if the node was too large to be sent whole.
	CutShort bool
	// Keys are the names that a read which was cut short shows the node to have.
	Keys []string
	// MoreKeys is set if the service says that Keys is only a page of them.
	MoreKeys bool
}

// ParseData reads the payload of projects.get_data.
func ParseData(payload jsontext.Value) (Data, error) {
	o := members(gjson.ParseBytes(payload))
	value := o["value"]
	if !value.Exists() && o.has("path") {
		value = o["data"]
	}
	data := Data{Value: value.Raw, CutShort: o.cutShort() || (!value.Exists() && o.has("keys", "items", "text"))}
	// Inside the value only an unmistakable marker counts, since the rest is the user's.
	const maxOutlineBytes = 1 << 20
	if !data.CutShort && len(value.Raw) < maxOutlineBytes {
		inner := members(value)
		data.CutShort = inner["_truncated"].Type == gjson.True || inner.has("_outline", "$outline", "__outline__") ||
			members(inner["shape"])["mode"].Str == "outline" && inner.has("keys", "truncated")
	}
	switch {
	case data.CutShort:
		data.Keys = outlineKeys(o, value)
		for _, page := range []object{o, members(o["shape"])} {
			data.MoreKeys = data.MoreKeys || len(data.Keys) > 0 && (page["has_more"].Bool() ||
				page.first("next_offset", "next_cursor").Exists() || int(page.first("total", "total_keys", "key_count").Int()) > len(data.Keys))
		}
	case !value.Exists() && !o.has("path", "exists", "found"):
		return Data{}, badReply("to %s holds no value", ActionGetData)
	case o["exists"].Type == gjson.False || o["found"].Type == gjson.False:
		data.Value = ""
	}
	return data, nil
}

// cutShort looks for any sign that a result holds less than was asked for. The
// service does not document its markers; these are the ones its other actions use.
func (o object) cutShort() bool {
	for name, value := range o {
		switch name = strings.TrimLeft(name, "_"); {
		case name == "shape" && value.IsObject(), name == "meta", name == "read_meta":
			if members(value).cutShort() {
				return true
			}
		case name == "shape", name == "mode":
			if value.Str != "" && !slices.Contains([]string{"full", "whole", "complete", "value", "inline", "leaf", "scalar", "raw", "object", "array", "string"}, value.Str) {
				return true
			}
		case name == "complete":
			if value.Type == gjson.False {
				return true
			}
		case strings.Contains(name, "truncated"),
			slices.Contains([]string{"outline", "partial", "preview", "window", "omitted", "has_more", "next_offset", "next_cursor"}, name):
			if !slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, value.Raw) {
				return true
			}
		}
	}
	return false
}

// outlineKeys finds the names in an outline: a list of names or of cards that
// have one, or else an object with those names.
func outlineKeys(o object, value gjson.Result) (keys []string) {
	shape, inner := members(o["shape"]), members(value)
	listed := value
	for _, holder := range []object{o, shape, members(o["outline"]), members(inner["shape"]), members(inner["_outline"])} {
		if found := holder.first("keys", "children", "entries"); found.Type == gjson.JSON {
			listed = found
			break
		}
	}
	switch {
	case listed.Raw != value.Raw:
	case inner["keys"].IsArray():
		listed = inner["keys"]
	case !value.IsObject() && o["outline"].Type == gjson.JSON:
		listed = o["outline"]
	case !value.IsObject() && shape["mode"].Str != "outline" && shape["mode"].Str != "keys":
		return nil // a page of items, or a window on a text
	}
	named := listed.IsObject()
	listed.ForEach(func(key, entry gjson.Result) bool {
		if !named {
			if key = entry; entry.IsObject() {
				key = members(entry).first("key", "name")
			}
		}
		if key.Type == gjson.String && listed.Type == gjson.JSON {
			keys = append(keys, key.Str)
		}
		return true
	})
	return keys
}
