package treeview

import (
	"cmp"
	"context"
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

func (r *renderer) projects() []Node {
	r.prefetch(r.account.Selected.ID)
	list, l := resource.Projects.Of(0), listing{pager: &mcpclient.Pager{}}
	if !r.account.KeysOnly {
		l = r.list(list)
	}
	l.rows = r.withKeyed(l.rows)
	nodes := r.listNodes(list, l)
	for i, project := range l.rows {
		n := &nodes[i]
		n.Open = NewCommand("selectProject", "Select Project", "projectId", project.ID)
		if project.ID == r.account.Selected.ID.String() {
			n.Icon, n.Description = IconChecked, resource.Join(n.Description, "selected")
		}
	}
	return nodes
}

// withKeyed adds the projects that have keys of their own to the account's, and
// drops rows such as "proj_1", which the service sends as placeholders.
func (r *renderer) withKeyed(listed []mcpclient.Record) []mcpclient.Record {
	rows := slices.DeleteFunc(slices.Clone(listed), func(row mcpclient.Record) bool {
		_, err := mcpclient.ParseProjectID(row.ID)
		return err != nil
	})
	for _, keyed := range r.account.KeyedProjects {
		if indexOf(rows, keyed.ID.String()) < 0 {
			if answer, _ := r.peek(ownNameQuery(keyed.ID)); !answer.Outdated {
				own, _ := resource.PageRows(mcpclient.Projects, answer.Value) // none until it has been read
				keyed.Name = cmp.Or(nameAmong(own, keyed.ID), keyed.Name)
			}
			rows = append(rows, mcpclient.NewRecord(keyed.ID.String(), mcpclient.Params{"id": keyed.ID, "name": keyed.Name}))
		}
	}
	return rows
}

// ownNameQuery lists projects with a project's own key, since no account may list that project.
func ownNameQuery(project mcpclient.ProjectID) mcpclient.Query {
	return resource.Projects.Query(project)
}

func nameAmong(projects []mcpclient.Record, id mcpclient.ProjectID) string {
	if i := indexOf(projects, id.String()); i >= 0 {
		return projects[i].Name()
	}
	return ""
}

// KnownProject returns a project with its name, if that has been read.
func (t *Tree) KnownProject(id mcpclient.ProjectID) Project {
	if t.cache == nil {
		return Project{ID: id}
	}
	return t.reader(context.Background()).knownProject(id)
}

func (r *renderer) knownProject(id mcpclient.ProjectID) Project {
	name := nameAmong(r.withKeyed(r.cachedPages(resource.Projects, 0).Rows), id)
	if id == r.account.Selected.ID {
		name = cmp.Or(name, r.account.Selected.Name)
	}
	return Project{ID: id, Name: name}
}

// Projects returns every project that can be reached, from the cache where it can.
// After a failure it returns those that it has, and the error.
func (t *Tree) Projects(ctx context.Context) (_ []mcpclient.Record, err error) {
	r, pager := t.reader(ctx), mcpclient.Projects.Pager(0)
	// With nothing cached, the overlap can show the list's end in the same round trip.
	for overlaps := !t.loader.isCached(pager.Next()); !pager.Done && !r.account.KeysOnly && err == nil; overlaps = false {
		if overlaps {
			t.cache.Load(pager.Next(), pager.Overlap())
		}
		t.loader.readAhead(pager)
		answer := t.cache.Get(ctx, pager.Next())
		if err = answer.Err; answer.Value != nil {
			err = cmp.Or(pager.Add(answer.Value), err)
		}
		if overlaps && err == nil {
			pager.AddOverlap(t.cache.Get(ctx, pager.Overlap()).Value)
		}
	}
	return r.withKeyed(pager.Rows), err
}
