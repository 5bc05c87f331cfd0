package treeview

import (
	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// A History is the changes that were made to a project from this machine, newest first.
type History struct {
	Entries []HistoryEntry
	// Eviction says how many older entries are gone, or is "".
	Eviction string
}

// A HistoryEntry is one row of a [History].
type HistoryEntry struct {
	ID, Title, Description string
	CanBeUndone            bool
}

// AnnounceHistory tells an editor that shows a project's history that it has changed.
func (t *Tree) AnnounceHistory(project mcpclient.ProjectID) {
	id := resource.History.Of(project).NodeID()
	t.mu.Lock()
	isShown := t.views.Contains(id) || t.forgotten[id]
	t.mu.Unlock()
	if isShown {
		t.Announce(id)
	}
}

func (r *renderer) history(at resource.Ref) []Node {
	r.view.isLocal = true
	history, err := r.options.History(at.Project)
	if err != nil {
		return r.failure(err)
	}
	nodes := r.page(len(history.Entries), func(i int) Node {
		entry := history.Entries[i]
		row := at.Child(entry.ID)
		n := Node{
			ID: row.NodeID(), Kind: Kind(at.Kind.Noun), Label: label(entry.Title), Description: label(entry.Description),
			Icon: Icon(at.Kind.RowIcon), State: Leaf, Open: showChanges(row),
			Tooltip: "Entry " + entry.ID + "\n" + mcpclient.Line(entry.Description, maxMessageLength),
		}
		if !entry.CanBeUndone {
			n.Kind, n.Icon = KindFinalEntry, IconOff
		}
		return n
	})
	if history.Eviction != "" && len(nodes) > 0 && len(history.Entries) <= r.shown() {
		return append(nodes, emptyNode(r.id, history.Eviction))
	}
	return r.finish(nodes, nil, "Nothing was changed from this machine")
}
