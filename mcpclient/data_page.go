package mcpclient

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A dataPage is what an answer that was cut short says about its place in the
// whole. The service names the kinds of page, but not their members.
type dataPage struct {
	kind      byte // '{', '[' or '"'; 0 if the form is unknown
	isOutline bool
	length    int // in members, items or characters
	// offset and total are -1 where the service gives none.
	offset, total int
	// more and last are both unset where it does not say.
	more, last bool
	cursor     string // where in the answer the next key is, or ""
}

func isTypeName(name string) bool {
	return slices.Contains([]string{"object", "array", "string", "number", "boolean", "null"}, name)
}

// hasOutlineForm reports whether value is {t, keys, more?, next_key?}.
func hasOutlineForm(value gjson.Result) bool {
	for name := range value.ForEach {
		if !slices.Contains([]string{"t", "keys", "more", "next_key"}, name.Str) {
			return false
		}
	}
	return isTypeName(value.Get("t").Str) && value.Get("keys").IsObject()
}

// readPage fills in an answer that was cut short.
func (d *Data) readPage(value gjson.Result, valueIsOutline bool) {
	o, shape := d.answer, members(d.answer["shape"])
	holders := []string{"outline", "shape", "window", ""}
	if valueIsOutline {
		holders = append([]string{"value"}, holders...)
	}
	// find returns the first of the named members that describe the page, and where it is.
	find := func(names ...string) (found gjson.Result, place string) {
		for _, holder := range holders {
			in, prefix := o, ""
			if holder != "" {
				in, prefix = members(o[holder]), holder+"."
			}
			if i := slices.IndexFunc(names, func(name string) bool { return in.has(name) }); i >= 0 {
				return in[names[i]], prefix + names[i]
			}
		}
		return gjson.Result{}, ""
	}
	number := func(names ...string) int {
		if found, _ := find(names...); found.Type == gjson.Number {
			return int(found.Int())
		}
		return -1
	}
	page := dataPage{offset: number("item_offset", "offset"), total: number("total", "total_keys", "total_items", "total_chars", "key_count")}
	next, cursor := find("next_key", "next_item_offset", "next_offset", "next_cursor")
	if more, _ := find("more", "has_more"); more.IsBool() {
		page.more, page.last = more.Bool(), !more.Bool()
	} else if next.Exists() {
		page.more, page.last = next.Type != gjson.Null, next.Type == gjson.Null
	}

	names, _ := find("keys", "children", "entries")
	if valueIsOutline {
		names = value.Get("keys")
	}
	if value.Type == gjson.Null {
		value = o.first("items", "text", "outline")
		d.Value = value.Raw
		page.isOutline = !o.has("items", "text")
	}
	mode := shape["mode"].Str
	page.isOutline = page.isOutline || names.Type == gjson.JSON || mode == "outline" || (mode == "keys" && value.IsArray())
	switch {
	case page.isOutline:
		if names.Type != gjson.JSON {
			names = value
		}
		if page.kind, d.Members = '{', outlineMembers(names); names.Type != gjson.JSON || (valueIsOutline && value.Get("t").Str != "object") {
			page.kind = 0
		}
	case value.Type == gjson.String:
		page.kind, page.length = '"', utf8.RuneCountInString(value.Str)
	case value.Type == gjson.JSON:
		omitted, _ := find("omitted", "truncated_paths")
		page.kind, d.Members = value.Raw[0], pageMembers(value, omitted, max(page.offset, 0))
	}
	page.length += len(d.Members)
	if page.kind == '"' && next.Type == gjson.Number && page.offset >= 0 {
		page.length = int(next.Int()) - page.offset // the service may count characters in another way
	}
	if page.kind == '{' && page.length > 0 {
		for _, member := range d.Members {
			d.Keys = append(d.Keys, member.Key)
		}
		d.MoreKeys = page.more || (!page.last && page.total > page.length)
		if d.NextKey = d.Keys[page.length-1]; next.Type == gjson.String {
			d.NextKey, page.cursor = next.Str, cursor
		}
	}
	d.page = page
}

// outlineMembers reads an object with the names, or a list of names or of cards that have one.
func outlineMembers(listed gjson.Result) (all []DataMember) {
	if listed.Type != gjson.JSON {
		return nil
	}
	for key, entry := range listed.ForEach {
		if listed.IsArray() {
			if key = entry; entry.IsObject() {
				key = members(entry).first("key", "name")
			} else {
				entry = gjson.Result{}
			}
		}
		if key.Type == gjson.String {
			all = append(all, leftOut(key, entry))
		}
	}
	return all
}

// pageMembers reads a page of members or items. Where the service does not say which
// values it has left out, any that looks like the description of one is taken to be.
func pageMembers(page, omitted gjson.Result, offset int) (all []DataMember) {
	isOmitted := map[string]bool{}
	for _, name := range omitted.Array() {
		isOmitted[name.String()] = true
	}
	isArray := page.IsArray()
	for key, value := range page.ForEach {
		name := key.Str
		if isArray && len(isOmitted) > 0 {
			name = strconv.Itoa(offset + len(all))
		}
		if isOmitted[name] || (!omitted.Exists() && isDescription(members(value))) {
			all = append(all, leftOut(key, value))
		} else {
			all = append(all, DataMember{Key: key.Str, quotedKey: key.Raw, Value: value.Raw})
		}
	}
	return all
}

// isDescription wants a size too, since a value such as a JSON schema also names a type.
func isDescription(o object) bool {
	return isTypeName(o.first("t", "type").Str) && o.has("t", "chars", "bytes", "size")
}

func leftOut(key, description gjson.Result) DataMember {
	o := members(description)
	member := DataMember{Key: key.Str, quotedKey: key.Raw, size: int(o.first("chars", "bytes").Int()), described: description.Type != gjson.Null}
	if name := cmp.Or(o.first("t", "type").Str, description.Str); isTypeName(name) {
		member.Type = name
	}
	return member
}
