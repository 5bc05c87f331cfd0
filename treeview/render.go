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
	account Account
	view    view

	mayWait    bool // false: use the cache alone
	incomplete bool // something needed was not in the cache
}

// reader returns a renderer that looks things up in the cache.
func (t *Tree) reader(ctx context.Context) *renderer {
	return &renderer{Tree: t, ctx: ctx, account: t.options.Account(), view: view{read: map[mcpclient.Query]stamp{}}}
}

func (t *Tree) render(ctx context.Context, id string, mayWait bool) (v *view, complete bool) {
	r := t.reader(ctx)
	r.id, r.mayWait = id, mayWait
	v = &view{nodes: r.children()}
	v.read, v.refresh, v.isLocal = r.view.read, r.view.refresh, r.view.isLocal
	if v.nodes == nil {
		v.nodes = []Node{}
	}
	for i := range v.nodes {
		v.nodes[i].Actions = t.options.Actions(v.nodes[i])
		v.nodes[i].Record = mcpclient.Record{}
	}
	return v, !r.incomplete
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
	case r.options.Client == nil:
		return r.failure(r.account.Problem)
	case r.id == resource.Projects.Name:
		return r.projects()
	case branch == ActionsID:
		return r.actions()
	case !inProject:
		return r.failure(mcpclient.Errorf(mcpclient.NotFound, "There is no node %q.", label(r.id)))
	case at.Kind == nil:
		return r.sections(at.Project)
	}
	if at.Project == r.account.Selected.ID {
		r.prefetch(at.Project)
	}
	switch section := at.Kind; {
	case section == resource.Data:
		return r.keys(at)
	case at.ID != "" && len(at.Path) == 0 && section.Parts != nil:
		return r.parts(at)
	case at.Part() != nil && len(at.Path) == 1:
		return r.partRows(at)
	case len(at.Keys()) > 0:
		return nil
	case section == resource.History:
		return r.history(at)
	case section.List != nil:
		return r.rows(section, at)
	case section.Get != "":
		return r.recordFailure(section, at.Project)
	}
	return nil
}

func (r *renderer) failure(err error) []Node { return []Node{errorNode(r.id, err)} }

// get returns an answer that the children cannot do without.
func (r *renderer) get(q mcpclient.Query) mcpclient.Answer {
	cache := r.options.Client.Cache()
	r.view.refresh = append(r.view.refresh, func() { cache.Load(q) })
	if r.mayWait {
		answer := cache.Get(r.ctx, q)
		r.view.read[q] = stampOf(answer)
		return answer
	}
	answer, known := r.peek(q)
	r.incomplete = r.incomplete || !known || answer.Outdated
	return answer
}

// peek returns an answer that can fill in later.
func (r *renderer) peek(q mcpclient.Query) (mcpclient.Answer, bool) {
	answer, known := r.options.Client.Cache().Peek(q)
	r.view.read[q] = stampOf(answer)
	return answer, known
}

// prefetch keeps the account and a project loaded, now and whenever the view is served.
func (r *renderer) prefetch(project mcpclient.ProjectID) {
	if !r.account.SignedIn {
		return
	}
	loader, account := &r.loader, r.account
	start := func() { loader.prefetch(account, project) }
	r.view.refresh = append(r.view.refresh, start)
	if r.mayWait {
		start()
	}
}

// shown is how many children the editor has asked for.
func (r *renderer) shown() int { return r.pagesOf(r.id) * rowsPerPage }

// page returns as many of n things as are shown.
func (r *renderer) page(n int, node func(i int) Node) []Node {
	nodes := make([]Node, min(n, r.shown()))
	for i := range nodes {
		nodes[i] = node(i)
	}
	return r.withMore(nodes, n)
}

// withMore adds a more node if nodes are not all of the total.
func (r *renderer) withMore(nodes []Node, total int) []Node {
	if len(nodes) < total {
		return append(nodes, moreNode(r.id, shownOf(len(nodes), total)))
	}
	return nodes
}
