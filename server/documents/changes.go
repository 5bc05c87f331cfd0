package documents

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
)

// Changes returns what saving text over base would write, or why it would be
// refused. It sends nothing. Paths start at the root of the project's data, or
// of the rule or asset.
func Changes(uri, base, text string) ([]rawjson.Change, error) {
	_, _, changes, err := changesOf(Edit{URI: uri, Base: base, Text: text}, nil)
	return changes, err
}

// An Unsaved is a change that is only in a text.
type Unsaved struct {
	Path           string
	Added, Removed bool
	// Offset is that of its key in the text, or if that is gone of its parent's.
	Offset int
}

// Preview is [Changes] for showing in a buffer: it counts them all, and finds up to most
// in the text. A syntax error wraps a *jsonc.Error.
func (st *Store) Preview(edit Edit, most int) (count int, first []Unsaved, err error) {
	at, mine, changes, err := changesOf(edit, st.bases.peek(edit.Version))
	if len(changes) == 0 {
		return 0, nil, err
	}
	paths := make([]rawjson.Path, min(len(changes), most))
	for i := range paths {
		paths[i] = changes[i].Path[len(at.Root()):]
	}
	for i, reach := range rawjson.Follow(mine, paths) {
		first = append(first, Unsaved{changes[i].Path.String(), changes[i].Before == nil, changes[i].After == nil, reach.Offset})
	}
	return len(changes), first, nil
}

// changesOf parses the edit's base only if base is nil.
func changesOf(edit Edit, base jsontext.Value) (at address, mine jsontext.Value, changes []rawjson.Change, err error) {
	if at, err = writableAddress(edit.URI); err == nil && base == nil {
		base, err = parse("The base", edit.Base)
	}
	if err == nil {
		mine, err = parse("The text", edit.Text)
	}
	if err == nil {
		changes, err = at.changes(base, mine)
	}
	return at, mine, changes, err
}

func writableAddress(uri string) (address, error) {
	at, err := parseAddress(uri)
	if IsResult(uri) || err == nil && !at.Writable() {
		return address{}, ReadOnlyError(uri)
	}
	return at, err
}

// IsWritable reports whether uri names a kind of document that can be saved.
func IsWritable(uri string) bool {
	_, err := writableAddress(uri)
	return err == nil
}

// ReadOnlyError is the refusal to save a document that is not [IsWritable].
func ReadOnlyError(uri string) error {
	return mcpclient.Errorf(mcpclient.ReadOnly, "%s is read-only. Data, settings, rules and assets can be saved.", mcpclient.Line(uri, 200))
}

func parse(what, text string) (jsontext.Value, error) {
	value, err := jsonc.Parse(text)
	if err != nil {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s is not valid JSON: %w.", what, err)
	}
	return value, nil
}

// changes compares mine with base, down to the smallest paths that the service can address.
func (a address) changes(base, mine jsontext.Value) ([]rawjson.Change, error) {
	root := a.Root()
	rootIsAddressable := len(addressablePart(root)) == len(root)
	var refusedKey *string
	changes := rawjson.Diff(base, mine, func(depth int, key string) bool {
		ok := rootIsAddressable && addressable(len(root)+depth, key)
		if !ok && depth == 0 {
			refusedKey = &key
		}
		return ok
	})
	for i := range changes {
		change := &changes[i]
		if len(root) > 0 {
			change.Path = slices.Concat(root, change.Path)
		}
		switch {
		case len(change.Path) == 0 && refusedKey == nil, a.isSettings() && len(change.Path) == 1 && mine.Kind() != '{':
			return nil, mcpclient.Errorf(mcpclient.Invalid, "This document must stay a JSON object, between { and }.")
		case len(change.Path) == 0:
			return nil, unaddressable(*refusedKey)
		case !addressable(0, change.Path[0]):
			return nil, unaddressable(change.Path[0])
		case mcpclient.DeeperThan(change.After, mcpclient.MaxDepth-len(change.Path)):
			return nil, mcpclient.Errorf(mcpclient.Invalid, "%s would be nested deeper than the limit of %d levels.", pathName(change.Path), mcpclient.MaxDepth)
		}
		if err := a.checkField(*change); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// startsSettings reports whether base may stand for settings that do not exist yet.
func (a address) startsSettings(base jsontext.Value) bool {
	return a.isSettings() && rawjson.Equal(base, jsontext.Value("{}"))
}

func unaddressable(key string) error {
	return mcpclient.Errorf(mcpclient.Invalid, "The top-level key %q cannot be saved: the service has no path to a key that is empty or holds a dot. Rename it, or put it inside another key.", mcpclient.Line(key, 120))
}

// A record's fields travel as the parameters of its update, where these would
// change the meaning of the call.
var reservedFields = []string{"id", "logic_id", "asset_id", "project_id", "_project_id", "dry_run", "env_uuid"}

func (a address) checkField(change rawjson.Change) error {
	switch field := change.Path[0]; {
	case a.record() == nil:
	case slices.Contains(reservedFields, field):
		return mcpclient.Errorf(mcpclient.Invalid, "The field %q cannot be changed.", field)
	case len(change.Path) == 1 && change.After == nil:
		return mcpclient.Errorf(mcpclient.Invalid, "The field %q cannot be removed, because the service keeps a field that is left out. Give it an empty value.", mcpclient.Line(field, 120))
	}
	return nil
}

// refuseReferences stops a value that the service would not store as it is: in
// any parameter, it replaces {"from": "s1.result.x"} with the thing named.
func refuseReferences(value jsontext.Value) error {
	for key, text := range rawjson.Strings(value) {
		if string(key) != "from" {
			continue
		}
		parts := strings.SplitN(strings.ReplaceAll(string(text), "[", "."), ".", 3)
		if len(parts) > 1 && (parts[0] == "context" || parts[1] == "result") {
			return mcpclient.Errorf(mcpclient.Invalid, `Nothing was saved: the service would take {"from": %q} for a reference to another step, and store something else.`, mcpclient.Line(string(text), 120))
		}
	}
	return nil
}

// looksMasked reports whether value holds a string that seems to stand in for
// another. The service's mask is not documented, so this only ever leads to a question.
func looksMasked(value jsontext.Value) bool {
	const maxMaskLength = 64
	for _, text := range rawjson.Strings(value) {
		if len(text) > maxMaskLength || bytes.ContainsRune(text, ' ') {
			continue
		}
		if bytes.Contains(text, []byte("***")) || bytes.Contains(text, []byte("•••")) {
			return true
		}
		if word := bytes.Trim(text, "[]<>"); len(word) < len(text) && slices.Contains([]string{"redacted", "hidden", "masked"}, strings.ToLower(string(word))) {
			return true
		}
	}
	return false
}
