package tables

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

const (
	// An object with more keys than this, over all rows, is one column of JSON: its keys are data, not names.
	maxNestedColumns = 100
	maxColumns       = 2000
)

// A column is a place in the rows, and the places below it.
type column struct {
	number   int // among the columns that are written, from 1; 0 if it is not one
	keys     []string
	children map[string]*column
	hasValue bool // some row has something else than an object or null here
	isWide   bool
}

// A columnSet is the columns that are written.
type columnSet struct {
	root  column
	names []string
	// values are those of the latest row, kept to spare an allocation for each.
	values []gjson.Result
}

func (c *column) child(key string) *column {
	if c.children[key] == nil {
		if c.children == nil {
			c.children = map[string]*column{}
		}
		c.children[key], c.keys = &column{}, append(c.keys, key)
	}
	return c.children[key]
}

// survey notes the places that value has, up to limit keys in one object.
func (c *column) survey(value gjson.Result, limit int) {
	if !value.IsObject() {
		c.hasValue = c.hasValue || value.Type != gjson.Null
		return
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if !c.isWide {
			c.child(key.Str).survey(member, maxNestedColumns)
			c.isWide = len(c.keys) > limit
		}
		return !c.isWide
	})
}

// allColumns gives each value a column under its dotted name, in the order in which they first occur.
func allColumns(rows []string) (*columnSet, error) {
	set := &columnSet{}
	for _, row := range rows {
		set.root.survey(gjson.Parse(row), maxColumns)
	}
	var add func(c *column, name, prefix string)
	add = func(c *column, name, prefix string) {
		if c.isWide {
			c.keys, c.children = nil, nil
		}
		if c.hasValue || len(c.keys) == 0 {
			set.names = append(set.names, name)
			c.number = len(set.names)
		}
		for _, key := range c.keys {
			name := prefix + strings.ReplaceAll(strings.ReplaceAll(key, `\`, `\\`), ".", `\.`)
			add(c.children[key], name, name+".")
		}
	}
	if len(rows) > 0 {
		add(&set.root, "value", "")
	}
	if set.root.isWide || len(set.names) > maxColumns {
		return nil, invalid("The rows have over %d different fields. Choose some with --fields, or write JSON Lines.", maxColumns)
	}
	return set, nil
}

func namedColumns(rows, fields []string) (*columnSet, error) {
	set := &columnSet{}
	for _, field := range fields {
		field = strings.TrimSpace(field)
		c := &set.root
		for _, key := range splitName(field) {
			c = c.child(key)
		}
		if c.number != 0 {
			return nil, invalid("The field %q is named twice.", show(field))
		}
		set.names = append(set.names, field)
		c.number, c.isWide = len(set.names), true
	}
	absent := slices.Clone(set.names)
	for _, row := range rows {
		if len(absent) == 0 {
			break
		}
		values := set.read(row)
		absent = slices.DeleteFunc(absent, func(name string) bool { return values[slices.Index(set.names, name)].Exists() })
	}
	if len(absent) == 0 || len(rows) == 0 {
		return set, nil
	}
	known, err := allColumns(rows)
	if err != nil {
		return nil, invalid("No row has the field %q.", show(absent[0]))
	}
	return nil, invalid("No row has the field %q. There are: %s.", show(absent[0]), mcpclient.Line(strings.Join(known.names, ", "), 400))
}

// splitName parts a dotted name into keys. A backslash makes the next character a plain one.
func splitName(name string) (keys []string) {
	var key strings.Builder
	for i := 0; i < len(name); i++ {
		if name[i] == '.' {
			keys = append(keys, key.String())
			key.Reset()
			continue
		}
		if name[i] == '\\' && i+1 < len(name) {
			i++
		}
		key.WriteByte(name[i])
	}
	return append(keys, key.String())
}

// read returns what row has in each column. That holds until the next call.
func (s *columnSet) read(row string) []gjson.Result {
	s.values = append(s.values[:0], make([]gjson.Result, len(s.names))...)
	s.root.fill(s.values, gjson.Parse(row))
	return s.values
}

// pick returns row as an object of the columns that it has, or whole if there are no columns.
func (s *columnSet) pick(row string) string {
	if len(s.names) == 0 {
		return row
	}
	var members []string
	for i, value := range s.read(row) {
		if value.Exists() {
			members = append(members, string(rawjson.Quote(s.names[i]))+":"+value.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (c *column) fill(values []gjson.Result, value gjson.Result) {
	// An object is in the columns below, unless this one is meant to hold it whole.
	if c.number > 0 && (c.isWide || len(c.keys) == 0 || !value.IsObject()) {
		values[c.number-1] = value
	}
	if len(c.keys) == 0 || value.Type != gjson.JSON || (value.IsArray() && c.hasValue) {
		return
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if child := c.children[key.String()]; child != nil {
			child.fill(values, member)
		}
		return true
	})
}

// each gives write the header and then every row, with text's spelling of each cell.
func (s *columnSet) each(rows []string, text func(gjson.Result) string, write func(cells []string)) {
	cells := make([]string, len(s.names))
	for i, name := range s.names {
		cells[i] = text(gjson.Result{Type: gjson.String, Str: name})
	}
	write(cells)
	for _, row := range rows {
		for i, value := range s.read(row) {
			cells[i] = text(value)
		}
		write(cells)
	}
}
