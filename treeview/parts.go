package treeview

import (
	"cmp"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// loadParts reads all the parts of a row in one batch, now and whenever the view is served.
func (r *renderer) loadParts(row resource.Ref) {
	var queries []mcpclient.Query
	for _, part := range row.Kind.Parts {
		queries = append(queries, part.Query(row))
	}
	cache := r.options.Client.Cache()
	r.view.refresh = append(r.view.refresh, func() { cache.Load(queries...) })
	if r.mayWait {
		cache.Load(queries...)
	}
}

func (r *renderer) readPart(part *resource.Part, row resource.Ref) ([]mcpclient.Record, error) {
	answer := r.get(part.Query(row))
	if answer.Value == nil {
		return nil, answer.Err
	}
	rows, err := part.Rows(answer.Value, row.ID)
	return rows, cmp.Or(answer.Err, err)
}

// parts are the children of a row that expands.
func (r *renderer) parts(row resource.Ref) []Node {
	r.loadParts(row)
	var nodes []Node
	for _, part := range row.Kind.Parts {
		rows, err := r.readPart(part, row)
		n := Node{
			ID: row.Child(part.Name).NodeID(), Kind: Kind(part.NodeKind), Label: part.Label, Icon: Icon(part.Icon),
			Description: resource.Number(len(rows)), State: Collapsed,
		}
		if err != nil {
			n.Description, n.Tooltip = trouble(err), err.Error()
		} else if part.ShowsAtFirst && len(rows) > 0 {
			n.State = Expanded
		}
		nodes = append(nodes, n)
	}
	if why := row.Kind.WhyReadOnly; why != "" {
		nodes = append(nodes, Node{
			ID: row.Child("data").NodeID(), Kind: KindRecord, Label: "Data", Description: "read-only", Tooltip: why,
			Icon: IconData, State: Leaf, Open: openDocument(row.URI()),
		})
	}
	return nodes
}

func (r *renderer) partRows(at resource.Ref) []Node {
	part, row := at.Part(), at.Kind.Row(at.Project, at.ID)
	r.loadParts(row)
	rows, err := r.readPart(part, row)
	nodes := r.page(len(rows), func(i int) Node {
		n := drawRow(part.Noun, part.RowIcon, part.Describe(rows[i]), rows[i])
		if n.ID, n.Tooltip = at.Child(rows[i].ID).NodeID(), tooltip(rows[i]); rows[i].ID == "" {
			n.ID = namelessRowID(r.id, i)
		}
		return n
	})
	if err != nil {
		return append(nodes, errorNode(r.id, err))
	} else if len(nodes) == 0 {
		return []Node{emptyNode(r.id, "No "+strings.ToLower(part.Label))}
	}
	return nodes
}
