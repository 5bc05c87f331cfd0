package mcpclient

import (
	"context"
	"slices"
)

const maxBookmarks = 512

type rowKey struct {
	project    ProjectID
	action, id string
}

// Bookmark notes the pages on which p met rows, so that [Client.Row] looks there first.
func (c *Client) Bookmark(p *Pager, rows []Record) {
	for _, row := range rows[:min(len(rows), maxBookmarks)] {
		if page := p.seen[row.ID]; page > 0 {
			c.bookmarks.Add(rowKey{p.project, p.list.Action, row.ID}, p.pages[page-1])
		}
	}
}

// BookmarkedPage returns the page on which a row was last met, if that was noted.
func (c *Client) BookmarkedPage(list List, project ProjectID, id string) (Query, bool) {
	return c.bookmarks.Get(rowKey{project, list.Action, id})
}

// Row reads one row of a list afresh by its id, and no more of the list than it must.
func (c *Client) Row(ctx context.Context, list List, project ProjectID, id string) (Record, error) {
	if page, isMarked := c.BookmarkedPage(list, project, id); isMarked {
		p := list.Pager(project)
		if result := c.Read(ctx, page)[0]; result.Err != nil {
			return Record{}, result.Err
		} else if p.Add(result.Value) == nil && p.seen[id] > 0 {
			return p.row(id)
		}
	}
	p, err := c.Walk(ctx, list, project, func(p *Pager) bool { return p.seen[id] == 0 })
	if err != nil {
		return Record{}, err
	}
	return p.row(id)
}

func (p *Pager) row(id string) (Record, error) {
	if i := slices.IndexFunc(p.Rows, func(row Record) bool { return row.ID == id }); i >= 0 {
		return p.Rows[i], nil
	}
	if p.CutShort {
		return Record{}, Errorf(NotFound, "No row has the id %q. %s", Line(id, 100), p.Shortfall())
	}
	return Record{}, Errorf(NotFound, "No row has the id %q in project %s.", Line(id, 100), p.project)
}
