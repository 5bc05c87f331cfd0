package treeview

import (
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

const maxPins = 10 // in one list

// A pin keeps a row in its list without the pages before it, which an editor could not hold.
type pin struct {
	id   string
	page mcpclient.Query
}

// Pin makes a row show in its list, however far down it is. The client must have bookmarked it.
func (t *Tree) Pin(row resource.Ref) {
	page, isMarked := t.options.Client.BookmarkedPage(*row.Kind.List, row.Project, row.ID)
	if !isMarked {
		return
	}
	list := row.Kind.Of(row.Project).NodeID()
	t.mu.Lock()
	pins := slices.DeleteFunc(slices.Clone(t.pinned[list]), func(p pin) bool { return p.id == row.ID })
	t.pinned[list] = append(pins[max(len(pins)+1-maxPins, 0):], pin{row.ID, page})
	t.mu.Unlock()
	t.Announce(list)
}

// withPinned adds a list's pinned rows. They are read from their pages, so that they stay as fresh as any other.
func (r *renderer) withPinned(list resource.Ref, shown []mcpclient.Record) []mcpclient.Record {
	r.mu.Lock()
	pins := r.pinned[list.NodeID()]
	r.mu.Unlock()
	var pages []mcpclient.Query
	for _, p := range pins {
		pages = append(pages, p.page)
	}
	r.load(pages...)
	for _, p := range pins {
		rows, _ := resource.PageRows(*list.Kind.List, r.get(p.page).Value)
		row, found := resource.RowWithID(rows, p.id)
		if _, isShown := resource.RowWithID(shown, p.id); found && !isShown {
			shown = append(slices.Clip(shown), row)
		}
	}
	return shown
}
