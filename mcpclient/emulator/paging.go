package emulator

import (
	"cmp"
	"slices"
)

const (
	defaultPageSize = 100
	usersPageSize   = 50
	maxPageSize     = 1000
)

// page returns {name: rows, count} for the call's limit and offset. It asks
// for only the rows on the page, so a long list costs nothing.
func (c *call) page(name string, defaultLimit, total int, row func(int) *node) *node {
	limit := min(c.count("limit", defaultLimit), cmp.Or(c.options.PageCap, maxPageSize))
	if c.options.IgnoreLimit {
		limit = cmp.Or(c.options.PageCap, total)
	}
	start := min(c.count("offset", 0), total)
	if c.options.IgnoreOffset {
		start = 0
	}
	var rows []*node
	for i := start; i < min(start+limit, total); i++ {
		rows = append(rows, row(i))
	}
	page := object(name, rows, "count", len(rows))
	if c.options.CountIsTotal {
		page = page.with("count", total)
	}
	if c.options.PaginationTotal {
		page = page.with("count", (*node)(nil), "pagination", object("page", 1+start/max(limit, 1), "limit", limit, "total", total))
	}
	if c.options.HasMore {
		page = page.with("has_more", start+len(rows) < total)
	}
	return page
}

// filter returns the rows that pass the call's filters.
func (c *call) filter(all []*node, fields ...string) []*node {
	return slices.DeleteFunc(slices.Clone(all), func(row *node) bool { return !c.matches(row, fields...) })
}

// cards pages rows as summaries with only those fields, unless the call asks for
// them whole. The classic service has no summaries.
func (c *call) cards(name string, rows []*node, fields ...string) *node {
	return c.page(name, defaultPageSize, len(rows), func(i int) *node {
		switch {
		case c.options.Classic || c.text("projection") == "full":
			return rows[i]
		case c.options.TitledCards:
			return rows[i].pick(fields...).rename("id", "uuid").rename("name", "title")
		}
		return rows[i].pick(fields...)
	})
}
