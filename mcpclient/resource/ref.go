package resource

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// Scheme starts the URI of every document.
const Scheme = "agentstack:"

// A Ref is a place in a project. It is spelled in three ways:
//
//	node id  project/4107/data/economy/tax_rate
//	URI      agentstack:/project/4107/data/economy.tax_rate.json
//	name     data/economy.tax_rate
type Ref struct {
	Project mcpclient.ProjectID
	Kind    *Kind  // nil for the project itself
	ID      string // of a row
	// Path leads into the data from the kind's Root, or to a node below a row.
	Path rawjson.Path
}

// ParseNodeID reads the id of a node that belongs to a project: project/4107/… or projects/4107.
func ParseNodeID(id string) (Ref, bool) {
	if project, isListed := strings.CutPrefix(id, "projects/"); isListed && !strings.Contains(project, "/") {
		id = "project/" + project
	}
	if strings.Count(id, "/")+strings.Count(id, ".") > mcpclient.MaxDepth+3 {
		return Ref{}, false // no data is that deep
	}
	parts := strings.Split(id, "/")
	if len(parts) < 2 || parts[0] != "project" {
		return Ref{}, false
	}
	project, err := mcpclient.ParseProjectID(parts[1])
	ref := Ref{Project: project}
	if err != nil || len(parts) == 2 {
		return ref, err == nil
	}
	if ref.Kind = Named(parts[2]); ref.Kind == nil {
		return Ref{}, false
	}
	for _, part := range parts[3:] {
		for escaped := range strings.SplitSeq(part, ".") {
			key, ok := Unescape(escaped)
			if !ok || !ref.Kind.IsData && (key == "" || ref.Kind.Noun == "") { // a single record has no rows
				return Ref{}, false
			}
			ref = ref.Child(key)
		}
	}
	return ref, true
}

// ParseURI reads the URI of a project's document.
func ParseURI(uri string) (Ref, error) {
	id, isJSON := strings.CutSuffix(URIPath(uri), ".json")
	ref, ok := ParseNodeID(id)
	if !isJSON || !ok || strings.Count(id, "/") > 3 || !ref.HasDocument() || !utf8.ValidString(ref.ID+ref.Path.String()) {
		return Ref{}, mcpclient.Errorf(mcpclient.Invalid, "%q names no document. One looks like agentstack:/project/4107/data.json.", mcpclient.Line(uri, 200))
	}
	return ref, nil
}

// ParseName reads a document's name as a person types it, where only a dot, a
// slash or a tilde inside a key needs escaping. The project is left 0.
func ParseName(name string) (Ref, bool) {
	ref, err := ParseURI(Scheme + "/project/1/" + escapeExcept(strings.TrimSuffix(name, ".json"), "./~") + ".json")
	ref.Project = 0
	return ref, err == nil
}

// URIPath returns what follows the scheme, or "" for a URI that is not ours.
// Editors differ in how many slashes they put there, and some escape the tilde.
func URIPath(uri string) string {
	path, ok := strings.CutPrefix(uri, Scheme)
	if !ok {
		return ""
	}
	return strings.NewReplacer("%7E", "~", "%7e", "~").Replace(strings.TrimLeft(path, "/"))
}

// NodeID returns the id of the node at r.
func (r Ref) NodeID() string {
	switch r.Kind {
	case nil:
		return "project/" + r.Project.String()
	case Projects:
		return r.spell("/")
	}
	return "project/" + r.Project.String() + "/" + r.spell("/")
}

// Name returns the document's name within its project.
func (r Ref) Name() string { return r.spell(".") }

// URI returns the URI of the document at r.
func (r Ref) URI() string {
	return Scheme + "/project/" + r.Project.String() + "/" + r.Name() + ".json"
}

func (r Ref) spell(separator string) string {
	keys := r.Keys()
	if len(keys) == 0 {
		return r.Kind.Name
	}
	escaped := make([]string, len(keys))
	for i, key := range keys {
		escaped[i] = Escape(key)
	}
	return r.Kind.Name + "/" + strings.Join(escaped, separator)
}

// Keys returns what follows the kind: the row's id, if any, and the path.
func (r Ref) Keys() []string {
	if r.ID == "" {
		return r.Path
	}
	return append([]string{r.ID}, r.Path...)
}

// Child returns the row of a list with this id, or else the place one key further down.
func (r Ref) Child(key string) Ref {
	if r.Kind.IsData || r.ID != "" {
		r.Path = append(slices.Clip(r.Path), key)
	} else {
		r.ID = key
	}
	return r
}

// IsData reports whether r is a part of the project's data.
func (r Ref) IsData() bool { return r.Kind != nil && r.Kind.IsData }

// Root returns where the document starts: in the project's data, or in its record.
func (r Ref) Root() rawjson.Path {
	if !r.IsData() {
		return nil
	}
	return slices.Concat(r.Kind.Root, r.Path)
}

// HasDocument reports whether r opens as a document.
func (r Ref) HasDocument() bool {
	if r.Kind == nil || r.Kind.IsData {
		return r.IsData()
	}
	return len(r.Path) == 0 && (r.Kind.List != nil || r.Kind.Get != "") && (r.ID == "" || r.Kind.RowDocuments)
}

// IsList reports whether r is a whole list of records.
func (r Ref) IsList() bool { return r.Kind != nil && r.Kind.List != nil && r.ID == "" }

// HasParts reports whether r is a row that expands, as a user's does.
func (r Ref) HasParts() bool { return r.ID != "" && len(r.Path) == 0 && r.Kind.Parts != nil }

// Writable reports whether the document at r can be saved.
func (r Ref) Writable() bool {
	return r.IsData() || r.HasDocument() && r.ID != "" && r.Kind.Update != ""
}

// Title returns what a person calls r within its project, when its record is not at hand.
func (r Ref) Title() string {
	switch {
	case r.ID != "":
		return r.Kind.RowTitle() + " " + mcpclient.Line(r.ID, 120)
	case len(r.Path) > 0:
		return r.Kind.Label + " at " + mcpclient.Line(r.Path.String(), 120)
	}
	return r.Kind.Label
}

// Escape writes a key or row id for use in a node id or URI. A byte other than a
// letter, digit, - or _ becomes ~XX, which no editor's URI rewriting touches. The
// empty key is a lone ~.
func Escape(key string) string { return cmp.Or(escapeExcept(key, ""), "~") }

func escapeExcept(text, kept string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if isPlain(b) || strings.IndexByte(kept, b) >= 0 {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "~%02X", b)
		}
	}
	return escaped.String()
}

func isPlain(b byte) bool {
	return b == '-' || b == '_' || ('0' <= b && b <= '9') || ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z')
}

// Unescape undoes [Escape]. It reports false for what Escape cannot have written.
func Unescape(escaped string) (string, bool) {
	key, err := url.PathUnescape(strings.ReplaceAll(escaped, "~", "%"))
	if err != nil || key == "" || escapeExcept(escaped, "~") != escaped {
		return "", escaped == "~"
	}
	return key, true
}
