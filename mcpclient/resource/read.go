package resource

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
)

// Query returns the read that fills a list's first page or a single record. Its
// Action is "" for a kind that has neither.
func (k *Kind) Query(project mcpclient.ProjectID) mcpclient.Query {
	if k.List != nil {
		return k.List.Pager(project).Next()
	}
	return mcpclient.Query{Project: project, Action: k.Get}
}

// IsReadBy reports whether q reads something of the kind.
func (k *Kind) IsReadBy(q mcpclient.Query) bool {
	if k.IsData {
		return q.Action == mcpclient.ActionGetData || q.Action == mcpclient.ActionGetProject
	}
	return q.Action == k.Get || k.List != nil && q.Action == k.List.Action ||
		slices.ContainsFunc(k.Parts, func(p *Part) bool { return q.Action == p.Action })
}

// Read returns the row or the single record at r, whole and afresh.
func (r Ref) Read(ctx context.Context, client *mcpclient.Client) (mcpclient.Record, error) {
	if k := r.Kind; k.Get != "" {
		record, err := k.Shape.Of(client.Call(ctx, r.Project, k.Get, k.GetStep(r.ID).Params))
		if k.List == nil || !mcpclient.IsUnknownAction(err) {
			return record, err
		}
	}
	return client.Row(ctx, *r.Kind.List, r.Project, r.ID)
}

// Document returns the document of a row or a single record.
func (r Ref) Document(ctx context.Context, client *mcpclient.Client) (jsontext.Value, error) {
	if r.Kind.ReadDocument != nil {
		return r.Kind.ReadDocument(ctx, client, r)
	}
	record, err := r.Read(ctx, client)
	return jsontext.Value(record.JSON), err
}
