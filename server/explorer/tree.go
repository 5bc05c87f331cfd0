package explorer

import (
	"maps"
	"strings"
	"sync"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// Ids of the rows that are not nodes. No node's id starts with a space.
const (
	headingRow = " heading"
	helpRow    = " help"
	gapRow     = " gap"
	workRow    = " work"
)

const (
	help      = "# Code actions expand a row and run its commands. Go to definition opens it."
	separator = " · "
)

// A tree is what has been read of the nodes on show.
type tree struct {
	branches map[string]*branch
	// expanded holds the user's choices, which outrank a node's own state.
	expanded map[string]bool
	// wanted is the id of a node to put the cursor on once it is drawn.
	wanted string
	// stale has a lock of its own, as the session announces changes from any goroutine.
	stale sync.Map
}

type branch struct {
	nodes           []treeview.Node
	loaded, loading bool
}

// treeChanged takes note of parents whose children have changed.
func (x *Explorer) treeChanged(ids []string) {
	for _, id := range ids {
		x.tree.stale.Store(id, true)
	}
	x.redraw()
}

// Reveal expands a node and its ancestors, and selects it.
func (x *Explorer) Reveal(id string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for at := id; at != ""; at = at[:max(0, strings.LastIndexByte(at, '/'))] {
		x.tree.expanded[at] = true
	}
	x.tree.wanted = id
	x.redraw()
}

func (t *tree) isExpanded(n treeview.Node) bool {
	if chosen, ok := t.expanded[n.ID]; ok {
		return chosen && n.State != treeview.Leaf
	}
	return n.State == treeview.Expanded
}

// load starts reading the branches on show that are new or stale, and reports whether there were any.
func (x *Explorer) load() (started bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	shown := map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		shown[id] = true
		b := x.tree.branches[id]
		if b == nil {
			b = &branch{}
			x.tree.branches[id] = b
		}
		if !b.loading {
			if _, stale := x.tree.stale.LoadAndDelete(id); stale || !b.loaded {
				b.loading, started = true, true
				x.tasks.Go(func() { x.fill(id, b) })
			}
		}
		for _, n := range b.nodes {
			if x.tree.isExpanded(n) {
				visit(n.ID)
			}
		}
	}
	for _, v := range x.views {
		if v.screen != nil {
			visit("")
			break
		}
	}
	maps.DeleteFunc(x.tree.branches, func(id string, _ *branch) bool { return !shown[id] })
	return started
}

func (x *Explorer) fill(id string, b *branch) {
	nodes := x.session.Connect(x.ctx).Tree.Children(x.ctx, id)
	x.mu.Lock()
	*b = branch{nodes: nodes, loaded: true}
	x.mu.Unlock()
	x.load() // what is expanded from the start belongs in the same draw
	x.redraw()
}

// page lays the tree out as it should look now.
func (x *Explorer) page(status wire.Status) page {
	p := page{{id: headingRow, text: "# AgentStack" + separator + mcpclient.Line(status.Text, 200)}, {id: helpRow, text: help}, {id: gapRow}}

	var work page
	for _, f := range x.files() {
		if f.listed {
			work = append(work, row{id: " " + f.path(), text: "    " + mcpclient.Line(f.Title, 200), file: f})
		}
	}
	if len(work) > 0 {
		p = append(append(p, row{id: workRow, text: "! Changes not pushed"}), work...)
	}
	return x.tree.appendRows(p, "", 0)
}

func (t *tree) appendRows(p page, parent string, depth int) page {
	indent := strings.Repeat("  ", depth)
	b := t.branches[parent]
	if b == nil || !b.loaded {
		return append(p, row{id: " loading " + parent, text: indent + "  Loading…"})
	}
	for i := range b.nodes {
		n := &b.nodes[i]
		marker := "  "
		switch {
		case t.isExpanded(*n):
			marker = "▾ "
		case n.State != treeview.Leaf:
			marker = "▸ "
		case n.Kind == treeview.KindError:
			marker = "! "
		}
		text := indent + marker + n.Label
		if n.Description != "" {
			text += separator + n.Description
		}
		// Some editors trim lines as they save, and the buffer would no longer be the page.
		if p = append(p, row{id: n.ID, text: strings.TrimRight(text, " "), node: n}); t.isExpanded(*n) {
			p = t.appendRows(p, n.ID, depth+1)
		}
	}
	return p
}
