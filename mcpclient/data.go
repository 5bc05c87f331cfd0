package mcpclient

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// DataQuery reads the part of a project's data at path, within the service's
// usual budget. All of path must be an [AddressablePrefix].
func DataQuery(project ProjectID, path []string) Query {
	return dataQuery(project, strings.Join(path, "."), Params{})
}

// KeysQuery reads a page of the members of a large object: the first, or the one after [Data.NextKey].
func KeysQuery(project ProjectID, path []string, after string) Query {
	return fullQuery(project, strings.Join(path, "."), keyPage(after, keysPerPage))
}

// keysPerPage is the largest limit that the service documents for anything. Its window may end a page sooner.
const keysPerPage = 1000

func keyPage(after string, limit int) Params {
	if after == "" {
		return Params{"key_limit": limit}
	}
	return Params{"key_limit": limit, "key_after": after}
}

func dataQuery(project ProjectID, path string, params Params) Query {
	if path != "" {
		params["path"] = path
	}
	return NewQuery(project, ActionGetData, params)
}

// fullQuery asks for the largest budget.
func fullQuery(project ProjectID, path string, params Params) Query {
	params["detail"] = "full"
	return dataQuery(project, path, params)
}

// DataStep is [DataQuery] as a step. With full, it asks for the largest budget.
func DataStep(path []string, full bool) Step {
	if full {
		return fullQuery(0, strings.Join(path, "."), Params{}).step()
	}
	return DataQuery(0, path).step()
}

// Data is an answer to projects.get_data.
type Data struct {
	// Value is JSON: only a part or an outline of the node if CutShort. A missing
	// node may be given as "", as null or as an error.
	Value string
	// CutShort is set if the node was too large to be sent whole, or if the answer is Doubtful.
	CutShort bool
	// Reason says why [Client.CompleteData] has left it CutShort.
	Reason string
	// Doubtful is set if Value has the form of an outline, and nothing else says
	// that it is one. [Data.Settle] tells it from a user's value of that form.
	Doubtful bool

	// Keys are the names that a read which was cut short shows the node to have, and Members what it shows of each.
	Keys    []string
	Members []DataMember
	// MoreKeys is set if the service says that Keys is only a page of them. NextKey leads to the next.
	MoreKeys bool
	NextKey  string

	page   dataPage
	answer object
}

// A DataMember is a member of an object, or an item of an array, in a page or an outline.
type DataMember struct {
	Key string
	// Value is JSON, or "" if the service has left it out.
	Value string
	// Type is what the service calls a value that it has left out, such as "object", if it says.
	Type string

	quotedKey string
	size      int  // of a value that was left out, or 0
	described bool // something stood in for it
}

// ParseData reads the payload of projects.get_data.
func ParseData(payload jsontext.Value) (Data, error) {
	return parseData(members(gjson.ParseBytes(payload)), true)
}

func parseData(o object, valueMayBeOutline bool) (Data, error) {
	value := o["value"]
	if !value.Exists() && o.has("path") {
		value = o["data"]
	}
	data := Data{Value: value.Raw, CutShort: o.cutShort() || (!value.Exists() && o.has("keys", "items", "text")), answer: o}
	shape := members(o["shape"])
	// An answer that says what it has left out, or that it is whole, holds the user's own members.
	isOutline := valueMayBeOutline && hasOutlineForm(value) && !shape.has("omitted") && (data.CutShort || o["truncated"].Type != gjson.False)
	data.Doubtful = isOutline && (!data.CutShort || shape["mode"].Str == "keys")
	switch data.CutShort = data.CutShort || isOutline; {
	case data.CutShort:
		data.readPage(value, isOutline)
	case !value.Exists() && !o.has("path", "exists", "found"):
		return Data{}, badReply("to %s holds no value", ActionGetData)
	case o["exists"].Type == gjson.False || o["found"].Type == gjson.False:
		data.Value = ""
	}
	return data, nil
}

// IsMissing reports whether err is one of the ways in which the service says that a path leads nowhere.
func IsMissing(err error) bool { return KindOf(err) == NotFound || KindOf(err) == Invalid }

// DoubtQuery reads what settles a Doubtful answer about path: the member "keys",
// which a user's value has and an outline only seems to have.
func DoubtQuery(project ProjectID, path []string) Query {
	return fullQuery(project, strings.Join(append(slices.Clip(path), "keys"), "."), Params{})
}

// Settle returns what a Doubtful answer is, given the payload of [DoubtQuery], or nil if that found nothing.
func (d Data) Settle(payload jsontext.Value) Data {
	if member, err := ParseData(payload); err == nil && member.Value == gjson.Get(d.Value, "keys").Raw {
		d, _ = parseData(d.answer, false) // it has a value
	}
	d.Doubtful = false
	return d
}

// IsObject reports whether the node is an object, whether or not it came whole.
func (d Data) IsObject() bool {
	return d.page.kind == '{' || (!d.CutShort && strings.HasPrefix(d.Value, "{"))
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
			slices.Contains([]string{"outline", "partial", "preview", "window", "omitted", "has_more", "more", "next_key", "next_offset", "next_cursor"}, name):
			if !slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, value.Raw) {
				return true
			}
		}
	}
	return false
}
