package treeview

import (
	"cmp"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

func (r *renderer) sections(project mcpclient.ProjectID) []Node {
	r.prefetch(project)
	var nodes []Node
	for _, kind := range resource.Branches() {
		if !kind.Optional || len(kind.CachedPages(project, r.peek).Rows) > 0 {
			nodes = append(nodes, r.sectionNode(kind.Of(project)))
		}
	}
	return nodes
}

func (r *renderer) sectionNode(at resource.Ref) Node {
	section := at.Kind
	n := Node{ID: at.NodeID(), Kind: Kind(section.Name), Label: section.Label, Icon: Icon(section.Icon), State: Leaf}
	if section.List != nil || section == resource.Data || section == resource.History {
		n.State = Collapsed
	}
	if section.List == nil && at.HasDocument() {
		n.Open = openDocument(at)
	}
	q := section.Query(at.Project)
	if q.Action == "" {
		return n
	}
	answer, _ := r.peek(q)
	err := answer.Err
	if answer.Value != nil && section.List != nil {
		n.Description = r.size(section, at.Project)
	} else if answer.Value != nil {
		record, unreadable := section.Shape.Parse(answer.Value)
		n.Description, n.Tooltip = label(section.Describe(record).Description), tooltip(record)
		err = cmp.Or(err, unreadable)
	}
	if err != nil {
		// Even a single record opens, to show its error as a child.
		n.State, n.Tooltip = Collapsed, err.Error()
		n.Description = resource.Join(n.Description, trouble(err))
	}
	return n
}

func trouble(err error) string {
	if kind := mcpclient.KindOf(err); kind == mcpclient.Forbidden || kind == mcpclient.Unauthorized {
		return "no access"
	}
	return "failed to load"
}

// size is the length of a list, as far as its pages so far and the project's figures tell.
func (r *renderer) size(kind *resource.Kind, project mcpclient.ProjectID) string {
	pager := kind.CachedPages(project, r.peek)
	seen := len(pager.Rows)
	switch {
	case pager.Total > seen:
		return resource.Number(pager.Total)
	case pager.Done && !pager.CutShort:
		return resource.Number(seen)
	case seen == 0:
		return ""
	}
	if answer, _ := r.peek(resource.Summary.Query(project)); !pager.CutShort {
		if summary, _ := resource.Summary.Shape.Parse(answer.Value); kind.Figure(summary) >= seen {
			return resource.Number(kind.Figure(summary))
		}
	}
	// Counting the pages read ahead would make the figure change by itself.
	return resource.Number(min(seen, pager.PageLength())) + "+"
}

// recordFailure is the children of a single record: its error, if it has one.
func (r *renderer) recordFailure(at resource.Ref) []Node {
	answer := r.get(at.Kind.Query(at.Project))
	if _, err := at.Kind.Shape.Of(answer.Value, answer.Err); err != nil {
		return r.failure(err)
	}
	return nil
}
