package tables

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

func isJSON(text string) bool {
	rest, _ := strings.CutPrefix(trim(text), "[")
	return strings.HasPrefix(trim(rest), "{") || trim(rest) == "]"
}

// readJSON reads objects that follow one another, or an array of them.
func readJSON(text string, wanted []Want) (rows []Row, _ error) {
	seen := map[Want]bool{}
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	line, counted := 1, 0
	lineAt := func(offset int64) int {
		line, counted = line+strings.Count(text[counted:max(int(offset), counted)], "\n"), max(int(offset), counted)
		return line
	}
	for {
		var value jsontext.Value
		var err error
		if kind := decoder.PeekKind(); (kind == '[' && decoder.InputOffset() == 0) || kind == ']' {
			_, err = decoder.ReadToken()
		} else {
			value, err = decoder.ReadValue()
		}
		if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, invalid("Line %d is not valid JSON: %w.", lineAt(broken.ByteOffset), broken.Err)
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, invalid("It is not valid JSON: %w.", err)
		} else if value == nil {
			continue
		}
		row := Row{Line: lineAt(decoder.InputOffset() - int64(len(value)))}
		if value.Kind() != '{' {
			return nil, invalid("Line %d is not a JSON object.", row.Line)
		} else if len(rows) == MaxRows {
			return nil, errTooManyRows()
		}
		object := gjson.Parse(string(value))
		for _, want := range wanted {
			var cell Cell
			if found := findFields(object, Fold(want.Name)); len(found) > 1 {
				return nil, invalid("Line %d has the field %q twice.", row.Line, show(want.Name))
			} else if len(found) == 1 {
				cell, seen[want] = Cell{Text: cellText(found[0]), json: found[0].Raw}, true
			}
			row.Cells = append(row.Cells, cell)
		}
		rows = append(rows, row)
	}
	if names := lacking(wanted, func(want Want) bool { return seen[want] }); names != "" && len(rows) > 0 {
		return nil, invalid("No row has the field %s.", names)
	}
	return rows, nil
}

// findFields returns the values with a folded name, whether its dots are in a key or between keys.
func findFields(object gjson.Result, name string) (found []gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		if rest, fits := strings.CutPrefix(name, Fold(key.Str)); fits && rest == "" {
			found = append(found, value)
		} else if fits && rest[0] == '.' && value.IsObject() {
			found = append(found, findFields(value, rest[1:])...)
		}
		return true
	})
	return found
}

func jsonColumns(start string) []string {
	first, _ := jsontext.NewDecoder(strings.NewReader(start[max(strings.Index(start, "{"), 0):])).ReadValue()
	if set, err := allColumns([]string{string(first)}); err == nil && first != nil {
		return set.names
	}
	return nil
}
