package projectfiles

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
)

// diff compares two views, in which a marker is one value.
func diff(before, after jsontext.Value) []rawjson.Change {
	return rawjson.Diff(before, after, func(_ int, key string) bool { return key != envKey && key != keepKey })
}

// copyAt returns document with the values that source has, or lacks, at paths.
func copyAt(document, source jsontext.Value, paths []rawjson.Path) jsontext.Value {
	if len(paths) == 0 {
		return document
	}
	edits := make([]rawjson.Change, len(paths))
	for i, value := range rawjson.GetAll(source, paths) {
		edits[i] = rawjson.Change{Path: paths[i], After: value}
	}
	return rawjson.Apply(document, edits)
}

func without(document jsontext.Value, paths []rawjson.Path) jsontext.Value {
	return copyAt(document, nil, paths)
}

// overlay returns under with the values of over, object by object.
func overlay(under, over jsontext.Value) jsontext.Value {
	if over == nil {
		return under
	}
	return rawjson.Apply(under, slices.DeleteFunc(diff(under, over), func(c rawjson.Change) bool { return c.After == nil }))
}
