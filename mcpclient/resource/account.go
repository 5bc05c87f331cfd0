package resource

import (
	"cmp"
	"context"
	"slices"

	"agentstack-sidecar/mcpclient"
)

// An Account is what is known of the user without asking the service.
type Account struct {
	SignedIn bool
	// Problem is why nothing can be read, if there is a reason besides being signed out.
	Problem  error
	Demo     bool
	Selected Project
	// KeyedProjects are reached through keys of their own.
	KeyedProjects []Project
	// KeysOnly is set if there are such keys and no credential for the account.
	KeysOnly bool
}

// ProfileQuery reads the account's profile.
var ProfileQuery = mcpclient.Query{Action: mcpclient.ActionGetProfile}

// ProfileName returns what to call an account, or "".
func ProfileName(profile mcpclient.Record) string {
	name := cmp.Or(profile.Text("email"), profile.Name())
	if name == "" && profile.ID != "" {
		name = "User " + profile.ID // the service may give nothing but the id
	}
	return mcpclient.Line(name, 120)
}

// Projects returns every project that can be reached, from the cache where it can.
// After a failure it returns those that it has, and the error.
func (a Account) Projects(ctx context.Context, cache *mcpclient.Cache) (_ []mcpclient.Record, err error) {
	pager := Projects.List.Pager(0)
	_, isCached := cache.Peek(pager.Next())
	// With nothing cached, the overlap can show the list's end in the same round trip.
	for overlaps := !isCached; !pager.Done && !a.KeysOnly && err == nil; overlaps = false {
		if overlaps {
			cache.Load(pager.Next(), pager.Overlap())
		}
		ReadAhead(cache, pager)
		answer := cache.Get(ctx, pager.Next())
		if err = answer.Err; answer.Value != nil {
			err = cmp.Or(pager.Add(answer.Value), err)
		}
		if overlaps && err == nil {
			pager.AddOverlap(cache.Get(ctx, pager.Overlap()).Value)
		}
	}
	return a.WithKeyed(pager.Rows, cache.Peek), err
}

// KnownProject returns a project with its name, if that has been read.
func (a Account) KnownProject(id mcpclient.ProjectID, peek Peek) Project {
	name := nameAmong(a.WithKeyed(Projects.CachedPages(0, peek).Rows, peek), id)
	if id == a.Selected.ID {
		name = cmp.Or(name, a.Selected.Name)
	}
	return Project{id, name}
}

// WithKeyed adds the projects that have keys of their own to the account's, and
// drops rows such as "proj_1", which the service sends as placeholders.
func (a Account) WithKeyed(listed []mcpclient.Record, peek Peek) []mcpclient.Record {
	rows := slices.DeleteFunc(slices.Clone(listed), func(row mcpclient.Record) bool { return ProjectOf(row).ID == 0 })
	for _, keyed := range a.KeyedProjects {
		if _, isListed := RowWithID(rows, keyed.ID.String()); isListed {
			continue
		}
		// Its name is in the list that its own key gives.
		if answer, _ := peek(Projects.Query(keyed.ID)); !answer.Outdated {
			own, _ := PageRows(*Projects.List, answer.Value) // none until it has been read
			keyed.Name = cmp.Or(nameAmong(own, keyed.ID), keyed.Name)
		}
		rows = append(rows, mcpclient.NewRecord(keyed.ID.String(), mcpclient.Params{"id": keyed.ID, "name": keyed.Name}))
	}
	return rows
}

func nameAmong(projects []mcpclient.Record, id mcpclient.ProjectID) string {
	row, _ := RowWithID(projects, id.String())
	return row.Name()
}
