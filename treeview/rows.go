package treeview

import (
	"cmp"
	"context"
	"strconv"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// A listing is the part of a list that the editor has asked for.
type listing struct {
	rows  []mcpclient.Record
	more  bool
	pager *mcpclient.Pager // may have read further than rows
	err   error
}

func (r *renderer) list(list resource.Ref) listing {
	pager := list.Kind.List.Pager(list.Project)
	var stale error // of a refresh that failed, and left the old page
	shown, pages := 0, r.pagesOf(r.id)
	for page := 0; page < pages && (shown < len(pager.Rows) || !pager.Done); page++ {
		// A page can bring nothing new, and still lead on to one that does.
		for shown == len(pager.Rows) && !pager.Done {
			if pages > allPages && r.mayWait {
				resource.ReadAhead(r.cache, pager)
			}
			answer := r.get(pager.Next())
			if stale = cmp.Or(stale, answer.Err); answer.Value == nil {
				return listing{pager.Rows, false, pager, stale}
			} else if err := pager.Add(answer.Value); err != nil {
				return listing{pager.Rows, false, pager, err}
			}
		}
		shown = min(shown+rowsPerPage, len(pager.Rows))
	}
	// The next page may show that the list has ended, and makes "more" instant.
	for shown == len(pager.Rows) && !pager.Done {
		next, loader := pager.Next(), r.loader
		r.view.refresh = append(r.view.refresh, func() { loader.lookAhead(next) })
		if answer, _ := r.peek(next); answer.Value == nil || answer.Outdated || pager.Add(answer.Value) != nil {
			break
		}
	}
	return listing{pager.Rows[:shown], shown < len(pager.Rows) || !pager.Done, pager, stale}
}

func (r *renderer) rows(list resource.Ref) []Node {
	l := r.list(list)
	if l.more {
		l.rows = r.withPinned(list, l.rows)
	}
	return r.listNodes(list, l)
}

// listNodes draws the rows of a listing, and then what ends it.
func (r *renderer) listNodes(list resource.Ref, l listing) []Node {
	nodes := make([]Node, len(l.rows), len(l.rows)+2)
	for i, record := range l.rows {
		nodes[i] = detailedRowNode(list, i, record)
	}
	none := "No " + list.Kind.Plural()
	if !l.more {
		return r.finish(nodes, cmp.Or(l.err, l.pager.Err()), none)
	}
	total := l.pager.Total
	if l.pager.Done {
		total = max(total, len(l.pager.Rows))
	}
	return append(r.finish(nodes, l.err, none), moreNode(r.id, len(l.rows), total))
}

// RowNode draws the row at position i of a list or of a part, without the tooltip and the actions, which cost the most.
func RowNode(list resource.Ref, i int, record mcpclient.Record) Node {
	kind, at := list.Kind, list.Child(record.ID)
	if part := list.Part(); part != nil {
		kind = &part.Kind
	}
	row := kind.Describe(record)
	n := Node{
		ID: at.NodeID(), Kind: Kind(kind.Noun), Label: cmp.Or(label(row.Label), kind.Noun), Description: label(row.Description),
		Icon: Icon(kind.RowIcon), State: Leaf, Record: record,
	}
	if row.Off {
		n.Icon = IconOff
	}
	if at.HasParts() {
		n.State = Collapsed
	}
	switch {
	case record.ID == "":
		n.ID = list.NodeID() + "/~row" + strconv.Itoa(i)
	case kind.RowDocuments:
		n.Open = openDocument(at)
	case kind.ChangesCommand != "":
		n.Open = showChanges(at)
	}
	return n
}

func showChanges(row resource.Ref) *Command {
	return NewCommand(row.Kind.ChangesCommand, "Show Changes", "node", row.NodeID())
}

func detailedRowNode(list resource.Ref, i int, record mcpclient.Record) Node {
	n := RowNode(list, i, record)
	n.Tooltip = tooltip(record)
	return n
}

// WholeRowNode is [RowNode] as an editor gets it, for a caller that has read the list itself.
func (t *Tree) WholeRowNode(list resource.Ref, i int, record mcpclient.Record) Node {
	n := detailedRowNode(list, i, record)
	n.Actions = t.options.Actions(n)
	return n
}

// NoRowsNode is the only child of an empty list.
func NoRowsNode(list resource.Ref) Node { return emptyNode(list.NodeID(), "No "+list.Kind.Plural()) }

// KnownRow returns a row of a list, if it is in the cache.
func (t *Tree) KnownRow(section *resource.Kind, project mcpclient.ProjectID, id string) (mcpclient.Record, bool) {
	r := t.reader(context.Background())
	return resource.RowWithID(r.withPinned(section.Of(project), section.CachedPages(project, r.peek).Rows), id)
}
