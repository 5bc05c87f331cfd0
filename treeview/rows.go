package treeview

import (
	"cmp"
	"context"
	"fmt"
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

func (r *renderer) list(section *resource.Kind, project mcpclient.ProjectID) listing {
	l := listing{pager: section.List.Pager(project)}
	shown, pages := 0, r.pagesOf(r.id)
	for page := 0; page < pages && (shown < len(l.pager.Rows) || !l.pager.Done); page++ {
		// A page can bring nothing new, and still lead on to one that does.
		for shown == len(l.pager.Rows) && !l.pager.Done {
			if pages > allPages && r.mayWait {
				r.loader.readAhead(l.pager)
			}
			answer := r.get(l.pager.Next())
			l.err = cmp.Or(l.err, answer.Err)
			if answer.Value == nil {
				l.rows = l.pager.Rows
				return l
			}
			if err := l.pager.Add(answer.Value); err != nil {
				l.rows, l.err = l.pager.Rows, err
				return l
			}
		}
		shown = min(shown+rowsPerPage, len(l.pager.Rows))
	}
	// The next page may show that the list has ended, and makes "more" instant.
	for shown == len(l.pager.Rows) && !l.pager.Done {
		next, loader := l.pager.Next(), &r.loader
		r.view.refresh = append(r.view.refresh, func() { loader.lookAhead(next) })
		if answer, _ := r.peek(next); answer.Value == nil || answer.Outdated || l.pager.Add(answer.Value) != nil {
			break
		}
	}
	l.rows, l.more = l.pager.Rows[:shown], shown < len(l.pager.Rows) || !l.pager.Done
	return l
}

// cachedPages reads as much of a list as is in the cache.
func (r *renderer) cachedPages(section *resource.Kind, project mcpclient.ProjectID) *mcpclient.Pager {
	pager := section.List.Pager(project)
	firstIsCurrent := false
	for page := 0; !pager.Done; page++ {
		answer, _ := r.peek(pager.Next())
		if page == 0 {
			firstIsCurrent = !answer.Outdated
		}
		// Pages from before and after a change do not add up to a list.
		if answer.Value == nil || (firstIsCurrent && answer.Outdated) || pager.Add(answer.Value) != nil {
			break
		}
	}
	return pager
}

func (r *renderer) rows(section *resource.Kind, at resource.Ref) []Node {
	l := r.list(section, at.Project)
	if l.more {
		l.rows = r.withPinned(at, l.rows)
	}
	return r.listNodes(section, l, func(row mcpclient.Record, n *Node) { placeRow(at, row, n) })
}

func placeRow(list resource.Ref, row mcpclient.Record, n *Node) {
	if row.ID == "" {
		return
	}
	place := list.Child(row.ID)
	n.ID = place.NodeID()
	if list.Kind.RowDocuments {
		n.Open = openDocument(place.URI())
	} else if list.Kind == resource.Sandboxes {
		n.Open = NewCommand("showSandboxChanges", "Show Changes", "node", n.ID)
	}
	if list.Kind.Parts != nil {
		n.State = Collapsed
	}
}

// rowNode draws what shows of a row.
func rowNode(section *resource.Kind, record mcpclient.Record) Node {
	return drawRow(section.Noun, section.RowIcon, section.Describe(record), record)
}

func drawRow(noun, icon string, row resource.Row, record mcpclient.Record) Node {
	n := Node{
		Kind: Kind(noun), Label: cmp.Or(label(row.Label), noun), Description: label(row.Description),
		Icon: Icon(icon), State: Leaf, Record: record,
	}
	if row.Off {
		n.Icon = IconOff
	}
	return n
}

// NoRowsNode is the only child of an empty list.
func NoRowsNode(list string, section *resource.Kind) Node {
	return emptyNode(list, "No "+section.Plural())
}

func namelessRowID(list string, i int) string { return list + "/~row" + strconv.Itoa(i) }

// RowNode draws the row at position i of a list, for a caller that has read the
// list itself and keeps no nodes. Tooltip and actions cost the most, and come only with details.
func (t *Tree) RowNode(list resource.Ref, i int, row mcpclient.Record, details bool) Node {
	n := rowNode(list.Kind, row)
	if placeRow(list, row, &n); n.ID == "" {
		n.ID = namelessRowID(list.NodeID(), i)
	}
	if details {
		n.Tooltip, n.Actions = tooltip(row), t.options.Actions(n)
	}
	return n
}

// listNodes draws a listing. finish gives each row's node its id and click.
func (r *renderer) listNodes(section *resource.Kind, l listing, finish func(mcpclient.Record, *Node)) []Node {
	nodes := make([]Node, len(l.rows), len(l.rows)+2)
	for i, record := range l.rows {
		nodes[i] = rowNode(section, record)
		nodes[i].Tooltip = tooltip(record)
		if finish(record, &nodes[i]); nodes[i].ID == "" {
			nodes[i].ID = namelessRowID(r.id, i)
		}
	}
	switch {
	case l.err != nil:
		nodes = append(nodes, errorNode(r.id, l.err))
	case l.pager.CutShort && !l.more:
		nodes = append(nodes, errorNode(r.id, mcpclient.Errorf(mcpclient.Service, "%s", l.pager.Shortfall())))
	case len(nodes) == 0:
		nodes = append(nodes, NoRowsNode(r.id, section))
	}
	if l.more {
		total := l.pager.Total
		if l.pager.Done {
			total = max(total, len(l.pager.Rows))
		}
		nodes = append(nodes, moreNode(r.id, shownOf(len(l.rows), total)))
	}
	return nodes
}

func shownOf(shown, total int) string {
	if total <= shown {
		return ""
	}
	return fmt.Sprintf("%s of %s", resource.Number(shown), resource.Number(total))
}

// KnownRow returns a row of a list, if it is in the cache.
func (t *Tree) KnownRow(section *resource.Kind, project mcpclient.ProjectID, id string) (mcpclient.Record, bool) {
	r := t.reader(context.Background())
	rows := r.withPinned(section.Of(project), r.cachedPages(section, project).Rows)
	if i := indexOf(rows, id); i >= 0 {
		return rows[i], true
	}
	return mcpclient.Record{}, false
}
