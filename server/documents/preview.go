package documents

import (
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/jsonc"
)

// An Unsaved is a change that is only in a text.
type Unsaved struct {
	Path           string
	Added, Removed bool
	// Offset is that of its key in the text, or if that is gone of its parent's.
	Offset int
}

// Preview counts the changes that saving an edit would make, and finds up to most in
// its text. It sends nothing. A syntax error wraps a *jsonc.Error.
func (st *Store) Preview(edit Edit, most int) (count int, first []Unsaved, err error) {
	ref, err := writableRef(edit.URI)
	base := st.bases.peek(edit.Version)
	if err == nil && base == nil {
		base, err = parse("The base", edit.Base)
	}
	if err != nil {
		return 0, nil, err
	}
	mine, err := parse("The text", edit.Text)
	if err != nil {
		return 0, nil, err
	}
	plan, err := changes.Diff(ref, base, mine)
	if err != nil {
		return 0, nil, err
	}
	paths := make([]rawjson.Path, min(len(plan.Changes), most))
	for i := range paths {
		paths[i] = plan.Changes[i].Path[len(ref.Root()):]
	}
	for i, reach := range rawjson.Follow(mine, paths) {
		c := plan.Changes[i]
		first = append(first, Unsaved{c.Path.String(), c.Op() == changes.Add, c.Op() == changes.Delete, reach.Offset})
	}
	return len(plan.Changes), first, nil
}

func writableRef(uri string) (resource.Ref, error) {
	ref, err := resource.ParseURI(uri)
	if IsResult(uri) || err == nil && !ref.Writable() {
		return resource.Ref{}, ReadOnlyError(uri)
	}
	return ref, err
}

// IsWritable reports whether uri names a kind of document that can be saved.
func IsWritable(uri string) bool {
	_, err := writableRef(uri)
	return err == nil
}

// ReadOnlyError is the refusal to save a document that is not [IsWritable].
func ReadOnlyError(uri string) error {
	return mcpclient.Errorf(mcpclient.ReadOnly, "%s is read-only. Data, settings, and a single rule, asset or task can be saved.", mcpclient.Line(uri, 200))
}

func parse(what, text string) (jsontext.Value, error) {
	value, err := jsonc.Parse(text)
	if err != nil {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s is not valid JSON: %w.", what, err)
	}
	return value, nil
}
