package documents

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

const settingsKey = "config"

// address is a place in a project that has a document.
type address struct{ resource.Ref }

func parseAddress(uri string) (address, error) {
	ref, err := resource.ParseURI(uri)
	return address{ref}, err
}

func (a address) isSettings() bool { return slices.Equal(a.Root(), resource.Settings.Root) }

// record returns nil unless the document is a record that can be saved.
func (a address) record() *resource.Kind {
	if a.IsData() || !a.Writable() {
		return nil
	}
	return a.Kind
}

// addressable reports whether a path may name key, at a depth from the root of
// the data. The service splits paths at dots and has no escape. What it makes of
// brackets and outer spaces is unknown, so they too go through a parent if they have one.
func addressable(depth int, key string) bool {
	if key == "" || strings.Contains(key, ".") || !utf8.ValidString(key) {
		return false
	}
	return depth == 0 || !strings.ContainsAny(key, "[]") && key == strings.TrimSpace(key)
}

// addressablePart returns the longest start of path that the service can be asked about.
func addressablePart(path rawjson.Path) rawjson.Path {
	for depth, key := range path {
		if !addressable(depth, key) {
			return path[:depth]
		}
	}
	return path
}

// overlap reports whether one of the paths lies on the way to the other.
func overlap(a, b rawjson.Path) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared])
}
