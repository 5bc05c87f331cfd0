package projectfiles

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

// A renaming is a field that the service reads back under another name than a file gives it.
type renaming struct{ from, to rawjson.Path }

// renamings finds the fields of record that like spells in another way.
func renamings(kind *resource.Kind, record, like jsontext.Value) (found []renaming) {
	spellingIn := func(value jsontext.Value, names []string) rawjson.Path {
		for _, name := range names {
			if path := strings.Split(name, "."); rawjson.Get(value, path) != nil {
				return path
			}
		}
		return nil
	}
	for _, names := range append([][]string{kind.Switch}, kind.Synonyms...) {
		if from, to := spellingIn(record, names), spellingIn(like, names); from != nil && to != nil && rawjson.Get(record, to) == nil {
			found = append(found, renaming{from, to})
		}
	}
	return found
}

func rename(record jsontext.Value, all []renaming) jsontext.Value {
	for _, r := range all {
		if value := rawjson.Get(record, r.from); value != nil {
			record = rawjson.Apply(record, []rawjson.Change{{Path: r.from}, {Path: r.to, After: value}})
		}
	}
	return record
}

// respell gives the fields of record the names that like has for them.
func respell(kind *resource.Kind, record, like jsontext.Value) jsontext.Value {
	return rename(record, renamings(kind, record, like))
}
