package documents

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/treeview"
)

// Scheme starts the URI of every document.
const Scheme = "agentstack:"

const settingsKey = "config"

// A record is a kind of row that can be edited, a whole field at a time.
type record struct {
	get, update string
	idParam     string
	shape       mcpclient.Shape
}

var records = map[string]*record{
	"rules":  {mcpclient.ActionGetRule, mcpclient.ActionUpdateRule, "logic_id", mcpclient.RuleShape},
	"assets": {mcpclient.ActionGetAsset, mcpclient.ActionUpdateAsset, "asset_id", mcpclient.AssetShape},
}

// address is a place in a project that has a document.
type address struct {
	treeview.Address
	section *treeview.Section
}

// ParseURI returns the place that a project's document shows.
func ParseURI(uri string) (treeview.Address, error) {
	at, err := parseAddress(uri)
	return at.Address, err
}

func parseAddress(uri string) (address, error) {
	unknown := mcpclient.Errorf(mcpclient.Invalid, "%q names no document. One looks like agentstack:/project/4107/data.json.", mcpclient.Line(uri, 200))
	rest, isOurs := strings.CutPrefix(pathOf(uri), "project/")
	rest, isJSON := strings.CutSuffix(rest, ".json")
	parts := strings.Split(rest, "/")
	if !isOurs || !isJSON || len(parts) < 2 || len(parts) > 3 {
		return address{}, unknown
	}
	project, err := mcpclient.ParseProjectID(parts[0])
	at := address{treeview.Address{Project: project, Section: parts[1]}, treeview.SectionNamed(parts[1])}
	if at.Section == treeview.Currencies.Name {
		at.section = &treeview.Currencies
	}
	if err != nil || at.section == nil {
		return address{}, unknown
	}
	if len(parts) == 2 {
		return at, nil
	}
	for escaped := range strings.SplitSeq(parts[2], ".") {
		key, ok := treeview.Unescape(escaped)
		if !ok || !utf8.ValidString(key) {
			return address{}, unknown
		}
		at.Keys = append(at.Keys, key)
	}
	if !at.isData() && (!at.section.RowDocuments || len(at.Keys) > 1) {
		return address{}, unknown
	}
	return at, nil
}

// pathOf returns what follows the scheme, or "" for a URI that is not ours.
// Editors differ in how many slashes they put there, and some escape the tilde.
func pathOf(uri string) string {
	path, ok := strings.CutPrefix(uri, Scheme)
	if !ok {
		return ""
	}
	return strings.NewReplacer("%7E", "~", "%7e", "~").Replace(strings.TrimLeft(path, "/"))
}

// isData reports whether the document is a part of the project's data.
func (a address) isData() bool {
	return a.Section == treeview.SectionData || a.Section == treeview.SectionSettings
}

func (a address) isSettings() bool {
	return a.isData() && slices.Equal(a.root(), rawjson.Path{settingsKey})
}

// record returns nil unless the document is a rule or an asset.
func (a address) record() *record {
	if len(a.Keys) == 0 {
		return nil
	}
	return records[a.Section]
}

func (a address) writable() bool { return a.isData() || a.record() != nil }

// root is where the document's paths start: in the project's data, or in its record.
func (a address) root() rawjson.Path {
	switch a.Section {
	case treeview.SectionSettings:
		return slices.Concat([]string{settingsKey}, a.Keys)
	case treeview.SectionData:
		return a.Keys
	}
	return nil
}

// name is what a person calls the document within its project.
func (a address) name() string {
	switch {
	case len(a.Keys) == 0:
		return a.section.Label
	case a.isData():
		return a.section.Label + " at " + pathName(a.Keys)
	}
	return strings.ToUpper(a.section.Noun[:1]) + a.section.Noun[1:] + " " + pathName(a.Keys)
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
