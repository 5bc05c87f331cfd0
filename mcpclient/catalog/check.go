package catalog

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
)

// An Argument is a parameter as a caller gives it.
type Argument struct {
	Name string
	// Type is JSON Schema's name for the value's type, or "" if the value is not known yet.
	Type string
	// Text is the value, if it is a string or a number.
	Text string
}

// A Code is a kind of problem.
type Code string

// The kinds of problem.
const (
	UnknownParam Code = "unknown-param"
	MissingParam Code = "missing-param"
	WrongType    Code = "wrong-type"
	WrongValue   Code = "wrong-value"
	// WrongProject is another spelling of project_id. The service would ignore it and use the default project.
	WrongProject Code = "project"
)

// A Problem is something wrong with one parameter.
type Problem struct {
	Code  Code
	Param string
	// Stops is set if the call should not be sent. Otherwise the problem is a warning.
	Stops   bool
	Message string
	// Suggestion is the name or value that was probably meant, or "".
	Suggestion string
}

// Check compares the arguments of a call with the action's schema. The project
// may be left out, since it is added when the call is sent.
//
// The service ignores a parameter that it does not know, so a write with one
// would do something else than was meant, and is stopped. A built-in schema may
// be incomplete, so it stops only what is plainly a slip.
func (c *Catalog) Check(action string, given []Argument) (problems []Problem) {
	schema, writes := c.Schema(action), !c.IsRead(action)
	present := make(map[string]bool, len(given))
	for _, arg := range given {
		present[arg.Name] = true
	}
	for _, arg := range given {
		param := schema.Param(arg.Name)
		switch {
		case arg.Name == "project_id" || arg.Name == "_project_id":
		case param != nil && writes && isBlank(param, arg):
			problems = append(problems, Problem{Code: WrongValue, Param: arg.Name, Stops: true, Message: fmt.Sprintf("%q is empty.", show(arg.Name))})
		case param != nil:
			if p, found := param.Check(arg); found {
				p.Stops = !schema.Partial
				problems = append(problems, p)
			}
		case MisnamesProject(arg.Name) || arg.Name == "id" && schema != nil && strings.HasPrefix(c.Resolve(action), "projects."):
			problems = append(problems, Problem{
				Code: WrongProject, Param: arg.Name, Stops: true, Suggestion: "project_id",
				Message: fmt.Sprintf("The service would ignore %q and use another project than it names.", show(arg.Name)),
			})
		case schema != nil && (schema.Closed || len(schema.Params) > 0):
			p := Problem{Code: UnknownParam, Param: arg.Name, Message: fmt.Sprintf("%s has no parameter %q.", show(action), show(arg.Name))}
			if nearest := schema.Nearest(arg.Name); !present[nearest] && nearest != "" {
				p.Suggestion, present[nearest] = nearest, true // so that it is not also reported as missing
			} else if schema.Partial {
				p.Message = fmt.Sprintf("%s is not known to take %q.", show(action), show(arg.Name))
			}
			documented := Builtin().Schema(c.Resolve(action)).Param(arg.Name) != nil
			p.Stops = schema.Closed || writes && !documented && (!schema.Partial || p.Suggestion != "")
			if writes && p.Suggestion == "" {
				p.Message += " " + schema.listParams()
			}
			problems = append(problems, p)
		}
	}
	for _, param := range schema.Required() {
		if !present[param.Name] {
			problems = append(problems, Problem{
				Code: MissingParam, Param: param.Name, Stops: true,
				Message: fmt.Sprintf("%s is missing the required parameter %q.", show(action), show(param.Name)),
			})
		}
	}
	if writes && len(problems) == 0 && schema.Param("entity_kind") != nil && schema.Param("entity_id") != nil {
		problems = checkEntity(given, present)
	}
	return problems
}

// checkEntity wants entity_kind and entity_id together, since with one of them
// the service may give to the whole project what was meant for a user.
func checkEntity(given []Argument, present map[string]bool) []Problem {
	isUser := func(arg Argument) bool { return arg.Name == "entity_kind" && arg.Text != "project" }
	switch {
	case present["entity_id"] && !present["entity_kind"]:
		return []Problem{{Code: WrongValue, Param: "entity_id", Stops: true, Message: `"entity_id" needs "entity_kind" beside it: "user" or "project".`}}
	case !present["entity_id"] && slices.ContainsFunc(given, isUser):
		return []Problem{{Code: WrongValue, Param: "entity_kind", Stops: true, Message: `"entity_kind" needs "entity_id" beside it, to say who is meant.`}}
	}
	return nil
}

// NamesTarget reports whether the parameter says who or how much. Without it the
// service may take the caller, the whole project or the whole of a payment.
func (p *Param) NamesTarget() bool {
	return strings.HasSuffix(p.Name, "_id") || p.Name == "entity_kind" || strings.HasPrefix(p.Name, "amount")
}

// isBlank finds a target that was left empty.
func isBlank(param *Param, arg Argument) bool {
	isEmpty := arg.Type == "string" && strings.TrimSpace(arg.Text) == "" || arg.Type == "null" && !slices.Contains(param.Types, "null")
	return param.NamesTarget() && isEmpty || param.Name == "entity_id" && (arg.Text == "0" || arg.Type == "null")
}

// Letters keeps only the letters of a name, in lower case, so that project_id, projectId and X-Project-ID end alike.
func Letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// MisnamesProject reports whether name is a slip for project_id, such as projectId.
func MisnamesProject(name string) bool {
	letters := Letters(name)
	if name == "project_id" || name == "_project_id" || letters == "projectids" {
		return false
	}
	return letters == "project" || letters == "pid" ||
		strings.HasPrefix(letters, "p") && strings.Contains(letters, "j") && Closest(letters, slices.Values([]string{"projectid"})) != ""
}

// Check compares a value with the parameter's types and choices.
func (p *Param) Check(arg Argument) (problem Problem, found bool) {
	if arg.Type == "" || arg.Type == "null" && !p.Required {
		return Problem{}, false
	}
	if !p.Allows(arg.Type) {
		message := fmt.Sprintf("%q must be of type %s, not %s.", show(p.Name), strings.Join(p.Types, " or "), arg.Type)
		return Problem{Code: WrongType, Param: p.Name, Message: message}, true
	}
	if choices := p.Choices(); arg.Type == "string" && len(choices) > 0 && !slices.Contains(choices, arg.Text) {
		message := fmt.Sprintf("%q must be one of: %s.", show(p.Name), show(strings.Join(choices, ", ")))
		return Problem{Code: WrongValue, Param: p.Name, Message: message, Suggestion: Closest(arg.Text, slices.Values(choices))}, true
	}
	return Problem{}, false
}

// Allows reports whether the parameter takes a value of this type.
func (p *Param) Allows(jsonType string) bool {
	return len(p.Types) == 0 || slices.Contains(p.Types, jsonType) || jsonType == "integer" && slices.Contains(p.Types, "number")
}

// Choices returns the strings to which the parameter is limited, if it is.
func (p *Param) Choices() (choices []string) {
	for _, raw := range p.Enum {
		if value := gjson.Parse(raw); value.Type == gjson.String {
			choices = append(choices, value.Str)
		}
	}
	return choices
}

// Nearest returns the parameter that name is most likely a slip for, or "".
func (s *Schema) Nearest(name string) string {
	return Closest(name, slices.Values(s.names()))
}

func (s *Schema) names() []string {
	names := make([]string, len(s.Params))
	for i, param := range s.Params {
		names[i] = param.Name
	}
	return names
}

func (s *Schema) listParams() string {
	return "It takes " + mcpclient.Line(strings.Join(s.names(), ", "), 200) + "."
}

// TypeOf returns JSON Schema's name for the type of a JSON value, or "" if raw is none.
// Of a string, an object or an array it reads only the first byte.
func TypeOf(raw string) string {
	switch {
	case raw == "":
		return ""
	case raw[0] == '{':
		return "object"
	case raw[0] == '[':
		return "array"
	case raw[0] == '"':
		return "string"
	case raw == "true" || raw == "false":
		return "boolean"
	case raw == "null":
		return "null"
	}
	number, err := strconv.ParseFloat(raw, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax) || !gjson.Valid(raw):
		return ""
	case number == math.Trunc(number):
		return "integer"
	}
	return "number"
}

func show(text string) string { return mcpclient.Line(text, 80) }
