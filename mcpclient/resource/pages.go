package resource

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
)

// A Peek returns what is known about a query, as [mcpclient.Cache.Peek] does.
type Peek func(mcpclient.Query) (mcpclient.Answer, bool)

// CachedPages reads as much of a list as is in the cache.
func (k *Kind) CachedPages(project mcpclient.ProjectID, peek Peek) *mcpclient.Pager {
	pager := k.List.Pager(project)
	first, _ := peek(pager.Next())
	// Pages from before and after a change do not add up to a list.
	for page := first; page.Value != nil && (first.Outdated || !page.Outdated) && pager.Add(page.Value) == nil && !pager.Done; {
		page, _ = peek(pager.Next())
	}
	return pager
}

// ReadAhead starts many pages at once, for a caller that wants them all.
func ReadAhead(cache *mcpclient.Cache, pager *mcpclient.Pager) {
	if answer, known := cache.Peek(pager.Next()); !known || answer.Outdated {
		cache.Load(pager.Ahead()...)
	}
}

// PageRows returns the rows in one page of a list.
func PageRows(list mcpclient.List, payload jsontext.Value) ([]mcpclient.Record, error) {
	pager := list.Pager(0)
	err := pager.Add(payload)
	return pager.Rows, err
}

// RowWithID returns the row that has an id.
func RowWithID(rows []mcpclient.Record, id string) (mcpclient.Record, bool) {
	if i := slices.IndexFunc(rows, func(row mcpclient.Record) bool { return row.ID == id }); i >= 0 {
		return rows[i], true
	}
	return mcpclient.Record{}, false
}
