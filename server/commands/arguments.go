package commands

import (
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/wire"
)

// A param declares an argument. Its type is string, id, boolean or json.
type param struct{ Name, Type, Description string }

// commonParams are the arguments that every command takes.
var commonParams = []param{
	{"node", "string", "The id of a tree node. It gives the project, and the row where the command needs one."},
	{"activeUri", "string", "The document in the editor's active tab. A command may take its row from it."},
	{"projectId", "id", "The project. The default is the selected one."},
	{"confirm", "boolean", "Answers the command's confirmation beforehand."},
}

// CommonParams describes the arguments that every command takes.
func CommonParams() []wire.ParamInfo { return describe(commonParams) }

func describe(params []param) []wire.ParamInfo {
	described := make([]wire.ParamInfo, len(params))
	for i, p := range params {
		described[i] = wire.ParamInfo(p)
	}
	return described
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
		for _, param := range c.params {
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
			return nil, invalid("The argument %s is given twice.", mcpclient.Line(name, 60))
		}
		quoted, err := jsontext.AppendQuote(nil, value)
		if !ok || err != nil {
			// The word may be a key, so it is not repeated.
			return nil, invalid("Argument %d is not name=value in UTF-8.", i+1)
		}
		arguments[name] = quoted
	}
	return arguments, nil
}

// decode returns the text of each argument that the command takes, which is "" if it was left out.
// Any other name is refused, and so is an empty value: a mistyped projectId or an unset shell
// variable must not fall back to a default.
func (c *Command) decode(arguments Arguments) (map[string]string, error) {
	texts := map[string]string{}
	var known []string
	for _, param := range slices.Concat(c.params, commonParams) {
		raw := arguments[param.Name]
		text, fits := param.read(raw)
		if raw.Kind() == '"' && isBlank(text) && !c.mayBeEmpty(param.Name) {
			return nil, invalid("The argument %s of %s is empty. Give it a value, or leave it out.", param.Name, c.Name)
		} else if !fits {
			return nil, invalid("The argument %s of %s must be of type %s.", param.Name, c.Name, param.Type)
		}
		texts[param.Name], known = text, append(known, param.Name)
	}
	for name := range arguments {
		if !slices.Contains(known, name) {
			return nil, invalid("%s has no argument %q. It takes %s.", c.Name, mcpclient.Line(name, 60), strings.Join(known, ", "))
		}
	}
	return texts, nil
}

// read returns a string's content, or any other value as it is spelled. Each type may come
// as a string, since a shell has nothing else, and an editor would round the numbers in JSON.
func (p param) read(raw jsontext.Value) (text string, fits bool) {
	switch raw.Kind() {
	case 0, 'n':
		return "", true
	case '"':
		text, fits = gjson.ParseBytes(raw).Str, raw.IsValid()
	default:
		text, fits = string(raw), p.Type == "json" || p.Type == "boolean" || p.Type == "id" && raw.Kind() == '0'
	}
	return text, fits && (p.Type != "boolean" || text == "true" || text == "false")
}

// mayBeEmpty is true of what an editor says about a buffer, which names no target, and of the root's id.
func (c *Command) mayBeEmpty(argument string) bool {
	return slices.Contains([]string{"text", "base", "version", "activeUri"}, argument) || argument == "node" && !c.Writes
}

// isBlank also counts the invisible characters that come along from spreadsheets and web pages.
func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) })
}

// parseObject reads the argument name as a JSON object, as people type it.
func parseObject(name, text string) (jsontext.Value, error) {
	value, err := jsonc.Parse(text)
	if err != nil {
		return nil, invalid("%s is not valid JSON. %w", name, err)
	} else if value.Kind() != '{' {
		return nil, invalid("%s must be a JSON object, between { and }.", name)
	}
	return value, nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// checkDecimal refuses separators and exponents, which could be read in two ways.
func checkDecimal(name, text string) error {
	if whole, fraction, hasPoint := strings.Cut(text, "."); !isDigits(whole) || hasPoint && !isDigits(fraction) {
		return invalid("The %s %s is not a decimal with a point and no separators, such as 1200.50.", name, quote(text))
	}
	return nil
}
