package agent

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
)

const maxInputBytes = 1 << 20

// A handler runs a tool on its arguments, which are a struct of strings and integers.
// No argument is an object: Gemini refuses one with no properties, and OpenAI one
// that lists none, which is what an action's params would be.
type handler struct {
	schema func() *jsonschema.Schema
	run    func(*call, context.Context, jsontext.Value) (string, error)
}

func with[A any](run func(*call, context.Context, A) (string, error)) handler {
	return handler{
		schema: sync.OnceValue(func() *jsonschema.Schema {
			schema, _ := jsonschema.For[A](nil) // it fails only for types that JSON lacks
			schema.AdditionalProperties = nil   // clients add arguments of their own, and Gemini refuses the keyword
			return schema
		}),
		run: func(c *call, ctx context.Context, given jsontext.Value) (string, error) {
			var arguments A
			if err := json.Unmarshal(given, &arguments); err != nil {
				return "", refuse("The arguments cannot be read: %w.", err)
			}
			return run(c, ctx, arguments)
		},
	}
}

// arguments are those of one call, with the types that its schema gives them.
type arguments struct {
	known  map[string]any
	offset int
	// ignored names those that the tool does not take.
	ignored []string
}

func (h handler) parse(text string) (a arguments, _ error) {
	if len(text) > maxInputBytes {
		return a, refuse("The arguments are over the limit of %s.", humanize.IBytes(maxInputBytes))
	}
	if text = strings.TrimSpace(text); text == "" || text == "null" || text == "[]" {
		text = "{}"
	}
	strict, err := jsonc.Parse(text)
	if err != nil {
		return a, refuse("The arguments are not valid JSON: %w.", err)
	} else if strict.Kind() != '{' {
		return a, refuse("The arguments must be a JSON object.")
	}
	schema, given := h.schema(), gjson.ParseBytes(strict).Map()
	if asText := given["paramsText"]; asText.Str != "" && schema.Properties["params"] != nil {
		if len(given["params"].Map()) > 0 || given["params"].Str != "" {
			return a, refuse("Give params or paramsText, not both.")
		}
		given["params"] = asText
		delete(given, "paramsText")
	}
	a.known = map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch property := schema.Properties[name]; {
		case given[name].Type == gjson.Null:
		case property != nil:
			if a.known[name] = coerce(name, given[name], property.Type); a.known[name] == nil {
				return a, refuse("The argument %s must be of type %s.", name, property.Type)
			}
		case changesMeaning(name, schema):
			return a, refuse("This tool takes no argument %s. It takes: %s.", quote(name), strings.Join(schema.PropertyOrder, ", "))
		default:
			a.ignored = append(a.ignored, name)
		}
	}
	for _, name := range schema.Required {
		if a.known[name] == nil {
			return a, refuse("The argument %s is missing. %s", name, schema.Properties[name].Description)
		}
	}
	a.offset, _ = a.known["offset"].(int)
	delete(a.known, "offset")
	return a, nil
}

// coerce takes a number as text and text as a number, since clients mix them up. It returns nil for any other misfit.
func coerce(name string, value gjson.Result, jsonType string) any {
	switch {
	case jsonType == "integer" && value.Raw == `""`:
		return 0
	case jsonType == "integer":
		if n, err := strconv.Atoi(strings.TrimSuffix(strings.Trim(value.Raw, `" `), ".0")); err == nil {
			return n
		}
	case value.Type == gjson.String:
		return value.Str
	case value.Type == gjson.Number || name == "params" && value.IsObject():
		return value.Raw
	case name == "params" && value.Raw == "[]": // Lua's empty table
		return ""
	}
	return nil
}

// changesMeaning reports whether ignoring an unknown argument would make the call do what the model did not mean.
func changesMeaning(name string, schema *jsonschema.Schema) bool {
	letters := catalog.Letters(name)
	return letters == "projectid" || catalog.MisnamesProject(name) || letters == "dryrun" || letters == "envuuid" ||
		schema.Properties["params"] != nil && slices.Contains([]string{"parameters", "arguments", "args", "input"}, letters) ||
		catalog.Closest(name, slices.Values(schema.PropertyOrder)) != ""
}
