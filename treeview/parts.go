package treeview

import (
	"cmp"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// readPart returns the rows of one part. It reads all of that row's parts, in one batch.
func (r *renderer) readPart(row resource.Ref, part *resource.Part) ([]mcpclient.Record, error) {
	var queries []mcpclient.Query
	for _, sibling := range row.Kind.Parts {
		queries = append(queries, sibling.Query(row))
	}
	r.load(queries...)
	answer := r.get(part.Query(row))
	if answer.Value == nil {
		return nil, answer.Err
	}
	rows, err := part.Rows(answer.Value, row.ID)
	return rows, cmp.Or(answer.Err, err)
}

// parts are the children of a row that expands.
func (r *renderer) parts(row resource.Ref) []Node {
	var nodes []Node
	for _, part := range row.Kind.Parts {
		rows, err := r.readPart(row, part)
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
			Icon: IconData, State: Leaf, Open: openDocument(row),
		})
	}
	return nodes
}

func (r *renderer) partRows(at resource.Ref) []Node {
	rows, err := r.readPart(at, at.Part())
	nodes := r.page(len(rows), func(i int) Node { return detailedRowNode(at, i, rows[i]) })
	return r.finish(nodes, err, "No "+strings.ToLower(at.Part().Label))
}
