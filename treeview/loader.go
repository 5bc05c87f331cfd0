package treeview

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// A loader fills the cache in few requests: what shows at once in one batch, the
// first page of every section in a second beside it, and what those turn out to
// need in a third.
type loader struct {
	client *mcpclient.Client
	cache  *mcpclient.Cache

	mu       sync.Mutex
	running  int           // prefetches that have not landed
	landed   chan struct{} // closed when running drops to 0
	followUp []mcpclient.Query
}

func accountQueries(account resource.Account) []mcpclient.Query {
	if account.KeysOnly {
		return nil
	}
	return []mcpclient.Query{resource.ProfileQuery, resource.Projects.Query(0)}
}

func (l *loader) isCached(q mcpclient.Query) bool {
	_, known := l.cache.Peek(q)
	return known
}

// loadVisible starts the batch for the first paint.
func (l *loader) loadVisible(account resource.Account, project mcpclient.ProjectID) (wait func(context.Context)) {
	queries := accountQueries(account)
	if project != 0 && !l.isCached(resource.ProfileQuery) {
		queries = append(queries, resource.Summary.Query(project))
	}
	if slices.ContainsFunc(account.KeyedProjects, func(p resource.Project) bool { return p.ID == project }) {
		queries = append(queries, resource.Projects.Query(project)) // for its name, since no account may list it
	}
	return l.cache.Load(queries...)
}

func sectionQueries(project mcpclient.ProjectID) (queries []mcpclient.Query) {
	for _, kind := range resource.Branches() {
		if q := kind.Query(project); q.Action != "" {
			queries = append(queries, q)
		}
	}
	return queries
}

func (l *loader) prefetch(account resource.Account, project mcpclient.ProjectID) {
	var sections []mcpclient.Query
	if project != 0 {
		sections = sectionQueries(project)
		// The data can be large, so only the Data node keeps it fresh.
		if data := mcpclient.DataQuery(project, nil); !l.isCached(data) && l.client.APIVersion() != mcpclient.Classic {
			sections = append(sections, data)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	waits := []func(context.Context){l.loadVisible(account, project), l.cache.Load(sections...)}
	if waits = slices.DeleteFunc(waits, func(wait func(context.Context)) bool { return wait == nil }); len(waits) == 0 {
		return
	}
	if l.running++; l.running == 1 {
		l.landed = make(chan struct{})
	}
	go func() {
		for _, wait := range waits {
			wait(context.Background()) // closing the client lands every read
		}
		l.finish(project)
	}()
}

func (l *loader) finish(project mcpclient.ProjectID) {
	needed := l.secondPage(resource.Projects, 0)
	if project != 0 {
		for _, kind := range resource.Lists() {
			needed = append(needed, l.secondPage(kind, project)...)
		}
		if l.client.APIVersion() == mcpclient.Classic {
			needed = append(needed, projectQuery(project))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followUp = append(l.followUp, slices.DeleteFunc(needed, l.isCached)...)
	if l.running--; l.running == 0 {
		l.cache.Load(l.followUp...)
		l.followUp = nil
		close(l.landed)
	}
}

// secondPage returns the page after the cached first one, if only reading it can
// tell whether the list goes on.
func (l *loader) secondPage(section *resource.Kind, project mcpclient.ProjectID) []mcpclient.Query {
	pager := section.List.Pager(project)
	if first, _ := l.cache.Peek(pager.Next()); first.Value == nil || pager.Add(first.Value) != nil || pager.Done {
		return nil
	}
	return []mcpclient.Query{pager.Next()}
}

// lookAhead reads q in the background, in the third batch if one is coming.
func (l *loader) lookAhead(q mcpclient.Query) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running == 0 {
		l.cache.Load(q)
	} else if !slices.Contains(l.followUp, q) {
		l.followUp = append(l.followUp, q)
	}
}

// Settle waits for the reads that fill in figures, for a caller that draws only once.
func (t *Tree) Settle(ctx context.Context) {
	t.loader.mu.Lock()
	landed := t.loader.landed
	t.loader.mu.Unlock()
	if landed != nil {
		select {
		case <-landed:
		case <-ctx.Done():
		}
	}
}

// Failure returns why nothing could be read of a project, or with 0 of the
// account. It is nil if any of the reads has succeeded or is yet to end.
func (t *Tree) Failure(project mcpclient.ProjectID) (first error) {
	queries := sectionQueries(project)
	if project == 0 {
		queries = accountQueries(t.options.Account())
	}
	for _, q := range queries {
		answer, _ := t.cache.Peek(q)
		if answer.Err == nil {
			return nil
		}
		first = cmp.Or(first, answer.Err)
	}
	return first
}

// LoadAccount starts reading the names that a status line shows, and returns a
// function that waits for them.
func (t *Tree) LoadAccount() (wait func(context.Context)) {
	if account := t.options.Account(); account.SignedIn && t.cache != nil {
		wait = t.loader.loadVisible(account, account.Selected.ID)
	}
	if wait == nil {
		return func(context.Context) {}
	}
	return wait
}
