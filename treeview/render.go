package treeview

import (
	"context"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// A renderer makes one parent's children, and notes what it read on the way.
type renderer struct {
	*Tree
	ctx     context.Context
	id      string
	account resource.Account
	view    *view

	mayWait    bool // false: use the cache alone
	incomplete bool // something needed was not in the cache
}

// reader returns a renderer that looks things up in the cache.
func (t *Tree) reader(ctx context.Context) *renderer {
	return &renderer{Tree: t, ctx: ctx, account: t.options.Account(), view: &view{read: map[mcpclient.Query]stamp{}}}
}

func (t *Tree) render(ctx context.Context, id string, mayWait bool) (v *view, complete bool) {
	r := t.reader(ctx)
	r.id, r.mayWait = id, mayWait
	nodes := r.children()
	if nodes == nil {
		nodes = []Node{}
	}
	for i := range nodes {
		nodes[i].Actions, nodes[i].Record = t.options.Actions(nodes[i]), mcpclient.Record{}
	}
	r.view.nodes = nodes
	return r.view, !r.incomplete
}

func (r *renderer) children() []Node {
	branch, _, _ := strings.Cut(r.id, "/")
	at, inProject := ParseID(r.id)
	switch {
	case r.id == "":
		return r.root()
	case r.id == "docs":
		return docs()
	case r.id != Parent(r.id) || r.id == "account" || branch == "docs" || branch == "start" || (branch == "projects" && inProject):
		return nil
	case r.cache == nil:
		return r.failure(r.account.Problem)
	case r.id == resource.Projects.Name:
		return r.projects()
	case branch == ActionsID:
		return r.actions()
	case !inProject:
		return r.failure(NoSuchNode(r.id))
	case at.Kind == nil:
		return r.sections(at.Project)
	}
	if at.Project == r.account.Selected.ID {
		r.prefetch(at.Project)
	}
	switch section := at.Kind; {
	case section == resource.Data:
		return r.keys(at)
	case at.HasParts():
		return r.parts(at)
	case at.Part() != nil && len(at.Path) == 1:
		return r.partRows(at)
	case len(at.Keys()) > 0:
		return nil
	case section == resource.History:
		return r.history(at)
	case section.List != nil:
		return r.rows(at)
	case section.Get != "":
		return r.recordFailure(at)
	}
	return nil
}

func (r *renderer) failure(err error) []Node { return []Node{errorNode(r.id, err)} }

// keepFresh starts a background read, now and whenever the view is served.
// start must not hold on to the renderer, which has a request's context.
func (r *renderer) keepFresh(start func()) {
	r.view.refresh = append(r.view.refresh, start)
	if r.mayWait {
		start()
	}
}

// load keeps queries fresh, in one batch.
func (r *renderer) load(queries ...mcpclient.Query) {
	cache := r.cache
	r.keepFresh(func() { cache.Load(queries...) })
}

// prefetch keeps the account and a project loaded.
func (r *renderer) prefetch(project mcpclient.ProjectID) {
	if loader, account := r.loader, r.account; account.SignedIn {
		r.keepFresh(func() { loader.prefetch(account, project) })
	}
}

// get returns an answer that the children cannot do without.
func (r *renderer) get(q mcpclient.Query) mcpclient.Answer {
	r.load(q)
	if r.mayWait {
		answer := r.cache.Get(r.ctx, q)
		r.view.read[q] = stampOf(answer)
		return answer
	}
	answer, known := r.peek(q)
	r.incomplete = r.incomplete || !known || answer.Outdated
	return answer
}

// peek returns an answer that can fill in later.
func (r *renderer) peek(q mcpclient.Query) (mcpclient.Answer, bool) {
	answer, known := r.cache.Peek(q)
	r.view.read[q] = stampOf(answer)
	return answer, known
}

// shown is how many children the editor has asked for.
func (r *renderer) shown() int { return r.pagesOf(r.id) * rowsPerPage }

// page returns as many of n things as are shown.
func (r *renderer) page(n int, node func(i int) Node) []Node {
	nodes := make([]Node, min(n, r.shown()))
	for i := range nodes {
		nodes[i] = node(i)
	}
	if len(nodes) < n {
		return append(nodes, moreNode(r.id, len(nodes), n))
	}
	return nodes
}

// finish ends children with their failure, or says that there are none.
func (r *renderer) finish(nodes []Node, err error, none string) []Node {
	if err != nil {
		return append(nodes, errorNode(r.id, err))
	} else if len(nodes) == 0 {
		return []Node{emptyNode(r.id, none)}
	}
	return nodes
}
