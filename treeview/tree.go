package treeview

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/resource"
)

// The children of parents beyond this many are forgotten.
const maxViews = 512

// Options configure a [Tree].
type Options struct {
	// Client is nil if the settings allow none; Account then has a Problem.
	Client *mcpclient.Client
	// Account returns the present state at once. Call [Tree.Announce] when it changes.
	Account func() resource.Account
	// Actions returns the commands that belong on a node.
	Actions func(Node) []Command
	// Changed is told of parents whose children have changed; "" is the root.
	Changed func(ids []string)
	// AccountChanged is told when the name of the account or of a project may have changed.
	AccountChanged func()
	// History serves a project's history branch.
	History func(mcpclient.ProjectID) (History, error)
	// Catalog serves the actions branch.
	Catalog *catalog.Source
}

// A Tree serves the nodes of one client. It is safe for concurrent use.
type Tree struct {
	options Options
	cache   *mcpclient.Cache // nil if there is no client
	loader  *loader

	mu    sync.Mutex
	views *simplelru.LRU[string, *view] // the children last served, by parent
	// forgotten parents cannot be compared, so they are announced at the next change of anything.
	forgotten map[string]bool
	pages     map[string]int   // pages beyond the first that were asked for, by parent
	pinned    map[string][]pin // rows that were found beyond those pages, by parent
	epoch     int              // counts announcements from outside the cache
}

// A view is a parent's children, and what they were made from.
type view struct {
	nodes []Node
	read  map[mcpclient.Query]stamp
	// refresh starts the background reads that keep the view fresh.
	refresh []func()
	// isLocal is set if it is made from files, which other processes change unannounced.
	isLocal bool
}

// A stamp tells one state of a cached answer from another.
type stamp struct {
	revision uint64 // 0 if there was no answer
	outdated bool
}

func stampOf(a mcpclient.Answer) stamp { return stamp{a.Revision, a.Outdated} }

// New returns a tree. It reads nothing until it is asked for children.
func New(o Options) *Tree {
	t := &Tree{options: o, forgotten: map[string]bool{}, pages: map[string]int{}, pinned: map[string][]pin{}}
	t.views, _ = simplelru.NewLRU[string, *view](maxViews+1, nil) // fails only for a size of 0
	if o.Client != nil {
		t.cache = o.Client.Cache()
		t.loader = &loader{client: o.Client, cache: t.cache}
		t.cache.OnChange(t.recheck)
	}
	return t
}

// Children returns the children of a node; "" is the root. A failure is a child
// of kind error. The caller must not change the nodes.
func (t *Tree) Children(ctx context.Context, id string) []Node {
	t.mu.Lock()
	v, served := t.views.Get(id)
	epoch := t.epoch
	t.mu.Unlock()
	if !served || id == "" || v.isLocal || t.isBehind(v) || slices.ContainsFunc(v.nodes, isError) {
		v, _ = t.render(ctx, id, true)
		if ctx.Err() != nil {
			return v.nodes
		}
		t.keep(id, v, epoch)
	}
	for _, start := range v.refresh {
		start()
	}
	return v.nodes
}

func isError(n Node) bool { return n.Kind == KindError }

// keep remembers a view, and makes up for changes that came while it was made.
func (t *Tree) keep(id string, v *view, epoch int) {
	t.mu.Lock()
	t.views.Add(id, v)
	delete(t.forgotten, id)
	if t.views.Len() > maxViews {
		oldest, _, _ := t.views.RemoveOldest()
		t.forgotten[oldest] = true
	}
	missedAnnouncement := epoch != t.epoch
	t.mu.Unlock()
	if (missedAnnouncement || t.isBehind(v)) && t.hasChanged(id, v) {
		t.notify(id)
	}
}

// isBehind reports whether the cache has moved on since v was made.
func (t *Tree) isBehind(v *view) bool {
	for q, seen := range v.read {
		if answer, _ := t.cache.Peek(q); stampOf(answer) != seen {
			return true
		}
	}
	return false
}

func (v *view) readsAny(queries []mcpclient.Query) bool {
	return slices.ContainsFunc(queries, func(q mcpclient.Query) bool { _, wasRead := v.read[q]; return wasRead })
}

// recheck announces the parents whose children look different after queries changed.
func (t *Tree) recheck(queries []mcpclient.Query) {
	// What a write has outdated or dropped is read again only when the editor asks for a parent that needs it.
	unanswered := slices.DeleteFunc(slices.Clone(queries), func(q mcpclient.Query) bool {
		answer, known := t.cache.Peek(q)
		return known && !answer.Outdated
	})
	affected := map[string]*view{}
	t.mu.Lock()
	changed := slices.Collect(maps.Keys(t.forgotten))
	clear(t.forgotten)
	for _, id := range t.views.Keys() {
		if v, _ := t.views.Peek(id); v.readsAny(unanswered) {
			t.views.Remove(id)
			changed = append(changed, id)
		} else if v.readsAny(queries) {
			affected[id] = v
		}
	}
	t.mu.Unlock()
	for id, v := range affected {
		if t.hasChanged(id, v) {
			changed = append(changed, id)
		}
	}
	slices.Sort(changed)
	t.notify(changed...)
	if slices.ContainsFunc(queries, func(q mcpclient.Query) bool { return q.Project == 0 || q == resource.Projects.Query(q.Project) }) {
		t.options.AccountChanged()
	}
}

// hasChanged makes a view again from the cache alone. If that fails or gives other
// nodes, the view is forgotten until the editor asks again.
func (t *Tree) hasChanged(id string, old *view) bool {
	fresh, complete := t.render(context.Background(), id, false)
	same := complete && sameNodes(old.nodes, fresh.nodes)
	for q, seen := range fresh.read {
		// An outdated figure is read again when the editor asks for its parent.
		same = same && (!seen.outdated || old.read[q].outdated)
	}
	t.mu.Lock()
	current, served := t.views.Peek(id)
	switch {
	case !served:
		t.mu.Unlock()
		return false // announced already
	case current != old:
		t.mu.Unlock()
		return t.isBehind(current) && t.hasChanged(id, current)
	case same:
		t.views.Add(id, fresh)
		t.mu.Unlock()
		return t.isBehind(fresh) && t.hasChanged(id, fresh)
	}
	t.views.Remove(id)
	t.mu.Unlock()
	return true
}

func (t *Tree) notify(ids ...string) {
	if len(ids) > 0 {
		t.options.Changed(ids)
	}
}

// Announce tells the editor that these parents have changed for a reason that
// the cache cannot see.
func (t *Tree) Announce(ids ...string) {
	t.mu.Lock()
	t.epoch++
	for _, id := range ids {
		t.views.Remove(id)
	}
	t.mu.Unlock()
	t.notify(ids...)
}

// Served returns the root and every parent whose children the editor may hold.
func (t *Tree) Served() []string { return t.servedUnder("") }

func (t *Tree) servedUnder(top string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]string{top}, slices.DeleteFunc(slices.AppendSeq(t.views.Keys(), maps.Keys(t.forgotten)), func(id string) bool {
		return id == top || (top != "" && !strings.HasPrefix(id, top+"/"))
	})...)
}

// Refresh outdates what is shown at and below a node, or with "" everything.
func (t *Tree) Refresh(id string) {
	id = Parent(id)
	if id == "" || strings.HasPrefix(id, ActionsID) {
		t.options.Catalog.Outdate()
	}
	at, inProject := ParseID(id)
	if inProject {
		at.ID, at.Path = "", nil
		id = at.NodeID()
	}
	ids := t.servedUnder(id)
	if t.cache != nil {
		t.cache.Invalidate(func(q mcpclient.Query) bool {
			if !inProject {
				return id == "" || q.Project == 0
			}
			return q.Project == at.Project && (at.Kind == nil || at.Kind.IsReadBy(q))
		})
	}
	t.Announce(ids...)
}

// LoadMore adds a page to a parent's children, and waits for it.
func (t *Tree) LoadMore(ctx context.Context, id string) {
	id = Parent(id)
	if !slices.ContainsFunc(t.Children(ctx, id), func(n Node) bool { return n.Kind == KindMore }) {
		return
	}
	t.mu.Lock()
	t.pages[id]++
	t.mu.Unlock()
	t.render(ctx, id, true)
	t.Announce(id)
}

// LoadAll makes a parent's children include every page.
func (t *Tree) LoadAll(id string) {
	t.mu.Lock()
	t.pages[id] = allPages
	t.mu.Unlock()
	t.Announce(id)
}

const allPages = mcpclient.MaxRows

func (t *Tree) pagesOf(id string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return 1 + t.pages[id]
}
