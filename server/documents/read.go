package documents

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// A Document is the text at a URI.
type Document struct {
	wire.Document
	// Incomplete says why the text is only a part of what is there. Otherwise it is "".
	Incomplete string
}

// remote is one document's place on the service.
type remote struct {
	resource.Ref
	client *mcpclient.Client
}

func (r remote) place() place { return place{r.client.BaseURL(), r.URI()} }

// Read returns a document, always afresh. A result document needs no client.
func (st *Store) Read(ctx context.Context, r *session.Request, uri string) (Document, error) {
	return st.read(ctx, r, uri, rawjson.Format)
}

// read is Read with a choice of layout, since that is much of the cost of a large document.
func (st *Store) read(ctx context.Context, r *session.Request, uri string, format func(jsontext.Value) string) (Document, error) {
	if IsResult(uri) {
		return st.results.read(uri)
	}
	at, err := resource.ParseURI(uri)
	if err != nil {
		return Document{}, err
	}
	if r.Problem != nil {
		return Document{}, r.Problem
	}
	// The title may need the list of projects, which must not cost a round trip of its own.
	named, connection := make(chan resource.Project, 1), r.Connection
	go func() { named <- connection.Named(ctx, at.Project) }()

	source := remote{at, r.Client}
	value, incomplete, err := source.content(ctx)
	if err != nil {
		return Document{}, err
	}
	document := Document{Incomplete: incomplete}
	text := make(chan string, 1)
	go func() { text <- format(value) }()
	if at.Writable() && incomplete == "" {
		document.Version, document.ReadOnly = st.bases.put(source.place(), value, ""), r.Session.CheckWritable() != nil
	} else {
		// Another place, so that a part can never pass for the base of the whole.
		document.Version, document.ReadOnly = versionOf(place{uri: uri}, value), true
	}
	document.Text, document.Title = <-text, title(connection, at, value, <-named)
	if incomplete != "" {
		document.Title += " · incomplete"
	}
	return document, nil
}

// title names a document as the tree does, and says where it is unless that is the usual service.
func title(conn *session.Connection, ref resource.Ref, value jsontext.Value, project resource.Project) string {
	name := ref.Title()
	if ref.ID != "" && ref.Kind.Describe != nil {
		name = cmp.Or(mcpclient.Line(redact.Text(ref.Kind.Describe(mcpclient.Record{ID: ref.ID, JSON: string(value)}).Label), 120), name)
	}
	parts := []string{name, project.String()}
	if _, host, _ := strings.Cut(conn.Origin(), "://"); conn.Demo {
		parts = append(parts, "demo")
	} else if conn.Origin() != mcpclient.DefaultOrigin {
		parts = append(parts, host)
	}
	return strings.Join(parts, " · ")
}

func (r remote) content(ctx context.Context) (value jsontext.Value, incomplete string, err error) {
	switch {
	case r.Writable():
		return r.editable(ctx)
	case r.IsList():
		return r.list(ctx)
	}
	value, err = r.Document(ctx, r.client)
	return value, "", err
}

func (r remote) editable(ctx context.Context) (value jsontext.Value, incomplete string, err error) {
	value, incomplete, err = r.read(ctx)
	switch {
	case err != nil:
		return nil, "", err
	case incomplete != "":
		if value == nil || value.Kind() == 'n' {
			value = jsontext.Value("{}")
		}
		return value, incomplete, nil
	case value == nil && r.IsData():
		return nil, "", mcpclient.Errorf(mcpclient.NotFound, "The data of project %s has nothing at %s.", r.Project, mcpclient.Line(r.Root().String(), 120))
	case value == nil:
		return nil, "", mcpclient.Errorf(mcpclient.NotFound, "%s was not found in project %s.", r.Title(), r.Project)
	}
	return value, "", nil
}

// read returns the value of a document that can be saved, or nil if there is none.
func (r remote) read(ctx context.Context) (value jsontext.Value, incomplete string, err error) {
	value, incomplete, err = changes.Read(ctx, r.client, r.Ref)
	// A new project has no data and no settings yet, and either can be started.
	if root := r.Root(); r.IsData() && (len(root) == 0 || slices.Equal(root, resource.Settings.Root)) && err == nil && incomplete == "" && (value == nil || value.Kind() == 'n') {
		return jsontext.Value("{}"), "", nil
	}
	// An editor would replace bytes that are not UTF-8, and that must not count as an edit.
	if !utf8.Valid(value) {
		value = bytes.ToValidUTF8(value, []byte("\uFFFD"))
	}
	return value, incomplete, err
}

// list returns every page as one array. If the service holds rows back, it
// wraps them in an object that says so, where it cannot be overlooked.
func (r remote) list(ctx context.Context) (value jsontext.Value, incomplete string, err error) {
	pager, err := r.client.WalkRecords(ctx, *r.Kind.List, r.Project, nil)
	if err != nil {
		return nil, "", err
	}
	items := make([]string, len(pager.Rows))
	for i, row := range pager.Rows {
		items[i] = row.JSON
	}
	rows := rawjson.Array(items)
	if !pager.CutShort {
		return rows, "", nil
	}
	return rawjson.Object(rawjson.Member{Key: "incomplete", Value: rawjson.Quote(pager.Shortfall())}, rawjson.Member{Key: "rows", Value: rows}), pager.Shortfall(), nil
}
