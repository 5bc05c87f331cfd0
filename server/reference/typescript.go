package main

import (
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/server/wire"
)

type typeScriptInterface struct {
	Name   string
	Fields []typeScriptField
}

type typeScriptField struct {
	Name, Type, Doc string
	Optional        bool
}

// interfaces describes every struct that the protocol carries, each before those it holds.
func (d *declared) interfaces() (found []*typeScriptInterface) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		switch {
		case t == nil || seen[t]:
		case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice:
			visit(t.Elem())
		case t.Kind() == reflect.Struct:
			described := &typeScriptInterface{Name: t.Name()}
			seen[t], found = true, append(found, described)
			for field := range t.Fields() {
				if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name != "-" {
					described.Fields = append(described.Fields, typeScriptField{
						Name: name, Type: d.typeScript(field.Type), Doc: field.Tag.Get("doc"), Optional: strings.Contains(options, "omit"),
					})
					visit(field.Type)
				}
			}
		}
	}
	visit(reflect.TypeFor[wire.InitializationOptions]())
	for _, method := range slices.Concat(d.ToDaemon, d.ToEditor) {
		visit(reflect.TypeOf(method.Params))
		visit(reflect.TypeOf(method.Result))
	}
	visit(reflect.TypeFor[wire.CommandResult]())
	visit(reflect.TypeFor[wire.ErrorData]())
	return found
}

// typeOf names the type of a method's params or result.
func (d *declared) typeOf(value any) string {
	t := reflect.TypeOf(value)
	switch {
	case t == nil:
		return "null"
	case t.Kind() == reflect.Pointer:
		return d.typeScript(t) + " | null"
	}
	return d.typeScript(t)
}

func (d *declared) typeScript(t reflect.Type) string {
	switch {
	case d.unions[t] != nil:
		return `"` + strings.Join(d.unions[t], `" | "`) + `"`
	case t == reflect.TypeFor[jsontext.Value]():
		return "Record<string, unknown>"
	case t.Kind() == reflect.Pointer:
		return d.typeScript(t.Elem())
	case t.Kind() == reflect.Slice:
		return d.typeScript(t.Elem()) + "[]"
	case t.Kind() == reflect.Map:
		return "Record<string, " + d.typeScript(t.Elem()) + ">"
	case t.Kind() == reflect.Struct:
		return t.Name()
	case t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	}
	return "number"
}
