package commands

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/wire"
)

// common holds the arguments that every command takes.
type common struct {
	Node      string  `json:"node" doc:"The id of a tree node. It gives the project, and the row where the command needs one."`
	ActiveURI string  `json:"activeUri" doc:"The document in the editor's active tab. A command may take its row from it."`
	ProjectID wire.ID `json:"projectId" doc:"The project. The default is the selected one."`
	Confirm   bool    `json:"confirm" doc:"Answers the command's confirmation beforehand."`
}

// CommonParams describes the arguments that every command takes.
func CommonParams() []wire.ParamInfo { return paramsOf(reflect.TypeFor[common]()) }

// JSONText is an argument that holds JSON. Editors send it as text, since they
// would round its numbers; an object is taken too.
type JSONText string

// UnmarshalJSON takes a string's content, or any other value as it is spelled.
func (t *JSONText) UnmarshalJSON(raw []byte) error {
	if jsontext.Value(raw).Kind() == '"' {
		return json.Unmarshal(raw, (*string)(t))
	}
	*t = JSONText(raw)
	return nil
}

// Parse reads the text as people type it. name is the argument's, for the error.
func (t JSONText) Parse(name string) (jsontext.Value, error) {
	value, err := jsonc.Parse(string(t))
	if err != nil {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s is not valid JSON. %w", name, err)
	}
	return value, nil
}

func paramsOf(arguments reflect.Type) []wire.ParamInfo {
	types := map[reflect.Type]string{
		reflect.TypeFor[string](): "string", reflect.TypeFor[bool](): "boolean", reflect.TypeFor[*bool](): "boolean",
		reflect.TypeFor[wire.ID](): "id", reflect.TypeFor[JSONText](): "json",
	}
	params := []wire.ParamInfo{}
	for field := range arguments.Fields() {
		params = append(params, wire.ParamInfo{Name: field.Tag.Get("json"), Type: types[field.Type], Description: field.Tag.Get("doc")})
	}
	return params
}

// Arguments are a command's arguments by name, each as JSON.
type Arguments map[string]jsontext.Value

// FromLSP reads the arguments of workspace/executeCommand: one object, or the
// positional form of the vendor's plugin, whose surplus is ignored.
func (c *Command) FromLSP(values []jsontext.Value) Arguments {
	arguments := Arguments{}
	if len(values) > 0 && (values[0].Kind() == '{' || values[0].Kind() == '[') {
		gjson.ParseBytes(values[0]).ForEach(func(name, value gjson.Result) bool {
			arguments[name.String()] = jsontext.Value(value.Raw)
			return true
		})
		return arguments
	}
	names := c.Positional
	if names == nil {
		names = []string{"projectId"}
		for _, param := range paramsOf(c.run.arguments) {
			names = append(names, param.Name)
		}
	}
	for i := range min(len(names), len(values)) {
		arguments[names[i]] = values[i]
	}
	return arguments
}

// FromWords reads arguments as they are typed in a shell: name=value.
func FromWords(words []string) (Arguments, error) {
	arguments := Arguments{}
	for i, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if _, repeated := arguments[name]; repeated {
			return nil, mcpclient.Errorf(mcpclient.Invalid, "The argument %s is given twice.", mcpclient.Line(name, 60))
		}
		quoted, err := jsontext.AppendQuote(nil, value)
		if !ok || err != nil {
			// The word may be a key, so it is not repeated.
			return nil, mcpclient.Errorf(mcpclient.Invalid, "Argument %d is not name=value in UTF-8.", i+1)
		}
		arguments[name] = quoted
	}
	return arguments, nil
}

// decode fills the common arguments and a new value of the command's own. A name
// that neither has is refused, and so is an empty value: a mistyped projectId or an
// unset shell variable must not fall back to a default.
func (c *Command) decode(arguments Arguments) (shared common, own any, err error) {
	own = reflect.New(c.run.arguments).Interface()
	var known []string
	for _, target := range []reflect.Value{reflect.ValueOf(own).Elem(), reflect.ValueOf(&shared).Elem()} {
		for i, param := range paramsOf(target.Type()) {
			known = append(known, param.Name)
			raw := arguments[param.Name]
			if len(raw) == 0 || raw.Kind() == 'n' {
				continue
			}
			if !c.mayBeEmpty(param.Name) && raw.Kind() == '"' {
				text := gjson.ParseBytes(raw).Str
				if isBlank(text) {
					return shared, nil, mcpclient.Errorf(mcpclient.Invalid, "The argument %s of %s is empty. Give it a value, or leave it out.", param.Name, c.Name)
				} else if param.Type == "boolean" && (text == "true" || text == "false") {
					raw = jsontext.Value(text)
				}
			}
			if json.Unmarshal(raw, target.Field(i).Addr().Interface()) != nil {
				return shared, nil, mcpclient.Errorf(mcpclient.Invalid, "The argument %s of %s must be of type %s.", param.Name, c.Name, param.Type)
			}
		}
	}
	for name := range arguments {
		if !slices.Contains(known, name) {
			return shared, nil, mcpclient.Errorf(mcpclient.Invalid, "%s has no argument %q. It takes %s.", c.Name, mcpclient.Line(name, 60), strings.Join(known, ", "))
		}
	}
	return shared, own, nil
}

// mayBeEmpty is true of what an editor says about a buffer, which names no target, and of the root's id.
func (c *Command) mayBeEmpty(argument string) bool {
	return slices.Contains([]string{"text", "base", "version", "activeUri"}, argument) || argument == "node" && !c.Writes
}

// isBlank also counts the invisible characters that come along from spreadsheets and web pages.
func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) })
}
