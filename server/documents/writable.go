package documents

import (
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/jsonc"
)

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
	why := "Data, settings, and a single rule, asset or task can be saved."
	if ref, err := resource.ParseURI(uri); err == nil && ref.Kind.WhyReadOnly != "" {
		why = ref.Kind.WhyReadOnly
	}
	return mcpclient.Errorf(mcpclient.ReadOnly, "%s is read-only. %s", mcpclient.Line(uri, 200), why)
}

func parse(what, text string) (jsontext.Value, error) {
	value, err := jsonc.Parse(text)
	if err != nil {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s is not valid JSON: %w.", what, err)
	}
	return value, nil
}
