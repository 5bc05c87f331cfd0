package catalog

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Schema is the part of an action's JSON Schema that an editor can act on:
// its parameters, one level deep.
type Schema struct {
	Params []Param `json:"params,omitzero"`
	// Closed means that the service refuses other parameters.
	Closed bool `json:"closed,omitzero"`
	// Partial marks a built-in schema, which may lack parameters that the service takes.
	Partial bool `json:"-"`
}

// A Param is one member of a step's params.
type Param struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	Required    bool   `json:"required,omitzero"`
	// Types holds JSON Schema's names of the types allowed. None means any.
	Types []string `json:"types,omitzero"`
	// Enum holds the values allowed, as JSON text. None means any.
	Enum []string `json:"enum,omitzero"`
}

// Param returns the parameter of this name, or nil. The schema may be nil.
func (s *Schema) Param(name string) *Param {
	if s == nil {
		return nil
	}
	if i := slices.IndexFunc(s.Params, func(p Param) bool { return p.Name == name }); i >= 0 {
		return &s.Params[i]
	}
	return nil
}

// Required returns the parameters that a caller must give. The project is not
// among them, since it is added when a step is sent. The schema may be nil.
func (s *Schema) Required() []Param {
	if s == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Params), func(p Param) bool { return !p.Required || p.Name == "project_id" })
}

func parseSchema(raw gjson.Result) *Schema {
	if !raw.Get("properties").IsObject() && raw.Get("type").Str != "object" {
		return nil
	}
	schema := &Schema{Closed: raw.Get("additionalProperties").Raw == "false"}
	for name, property := range raw.Get("properties").ForEach {
		param := Param{Name: own(name), Description: prose(property.Get("description")), Types: parseTypes(property)}
		for _, value := range property.Get("enum").Array() {
			param.Enum = append(param.Enum, strings.Clone(value.Raw))
		}
		schema.Params = append(schema.Params, param)
	}
	for _, name := range raw.Get("required").Array() {
		if param := schema.Param(name.Str); param != nil {
			param.Required = true
		} else if name.Str != "" {
			schema.Params = append(schema.Params, Param{Name: own(name), Required: true})
		}
	}
	return schema
}

// parseTypes also reads anyOf and oneOf, which is how Python writes an optional value.
func parseTypes(property gjson.Result) []string {
	choices := append(property.Get("anyOf").Array(), property.Get("oneOf").Array()...)
	if len(choices) == 0 {
		choices = []gjson.Result{property}
	}
	known := []string{"string", "integer", "number", "boolean", "object", "array", "null"}
	var types []string
	for _, choice := range choices {
		names := choice.Get("type").Array()
		if len(names) == 0 {
			return nil
		}
		for _, name := range names {
			i := slices.Index(known, name.Str)
			if i < 0 {
				return nil
			}
			if !slices.Contains(types, known[i]) {
				types = append(types, known[i])
			}
		}
	}
	return types
}
