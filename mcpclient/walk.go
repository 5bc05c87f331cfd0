package mcpclient

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"
)

// Walk reads a list afresh, many pages to a request, and calls visit after each
// round trip until the list ends or visit returns false. A nil visit wants every row.
// The list ends on a total, a marker or a page that shows its end, or else is CutShort.
func (c *Client) Walk(ctx context.Context, list List, project ProjectID, visit func(*Pager) bool) (*Pager, error) {
	return c.walk(ctx, list.Pager(project), visit == nil, visit)
}

func (c *Client) walk(ctx context.Context, p *Pager, wantsAll bool, visit func(*Pager) bool) (*Pager, error) {
	p.strict = true
	for trip := 1; !p.Done; trip++ {
		pages := p.Ahead()
		if c.UsesToolsRoute() {
			pages = pages[:min(len(pages), parallelRequests)] // each page is a request there
		}
		var probes []Query
		if trip == 1 {
			probes = []Query{p.Overlap()}
		} else if trip == 2 && wantsAll && p.Total == 0 && len(pages) > 1 {
			probes = []Query{p.at(MaxRows-1, 1), p.at(MaxRows, 1)}
		}
		results := c.Read(ctx, slices.Concat(pages, probes)...)
		if err := p.addPages(pages, results); err != nil {
			return nil, err
		}
		switch probed := results[len(pages):]; {
		case trip == 1 && p.list.Unpaged && KindOf(probed[0].Err) == Invalid && !p.hasMore && p.Total == 0:
			p.Done = true // the action takes no offset, so it has sent all
		case trip == 1:
			p.AddOverlap(probed[0].Value)
		case len(probed) > 0 && p.list.haveDifferentRows(probed[0], probed[1]):
			return nil, tooManyRows()
		}
		if p.ignoresOffset {
			c.checkRepeatedPage(ctx, p)
		}
		if wantsAll && p.Total > MaxRows {
			return nil, tooManyRows()
		}
		if visit != nil && !visit(p) {
			break
		}
	}
	return p, nil
}

func (p *Pager) addPages(pages []Query, results []Result) error {
	for i, page := range pages {
		if p.Done || page != p.Next() {
			break // a short page has moved the offsets of the rest
		}
		if results[i].Err != nil {
			return results[i].Err
		}
		if err := p.Add(results[i].Value); err != nil {
			return err
		}
	}
	return nil
}

// haveDifferentRows reports whether both pages have rows, and not the same: their offsets exist, and were obeyed.
func (l List) haveDifferentRows(a, b Result) bool {
	first, second := l.rowsIn(a.Value), l.rowsIn(b.Value)
	return len(first) > 0 && len(second) > 0 && first[0].ID != "" && second[0].ID != "" && first[0].ID != second[0].ID
}

// checkRepeatedPage decides whether a list that ignores offset has sent all its rows. The project's figures may say.
// Otherwise no reply can tell a short list from a low cap, so only an action that ignores limit too, and so has no pages, is believed.
func (c *Client) checkRepeatedPage(ctx context.Context, p *Pager) {
	if p.list.Counted != nil {
		payload, _ := c.Call(ctx, p.project, ActionGetStats, nil) // a failure gives no figure
		stats, _ := Shape{Wrappers: []string{"stats"}}.Parse(payload)
		if total := int(stats.Field(p.list.Counted...).Int()); total >= len(p.Rows) {
			p.Total, p.CutShort = total, total > len(p.Rows)
			return
		}
	}
	if !p.CutShort && len(p.Rows) > 1 {
		p.CutShort = len(p.list.rowsIn(c.Read(ctx, p.at(0, 1))[0].Value)) < len(p.Rows)
	}
}

// Err returns an error if the list was cut short.
func (p *Pager) Err() error {
	if p.CutShort {
		return Errorf(Service, "%s", p.Shortfall())
	}
	return nil
}

// All returns every row of a list, which may be summaries. If the service holds
// some back, it returns those that came together with an error.
func (c *Client) All(ctx context.Context, list List, project ProjectID) ([]Record, error) {
	return allRows(c.Walk(ctx, list, project, nil))
}

// Records is [Client.All] for whole records.
func (c *Client) Records(ctx context.Context, list List, project ProjectID) ([]Record, error) {
	return allRows(c.WalkRecords(ctx, list, project, nil))
}

func allRows(p *Pager, err error) ([]Record, error) {
	if err != nil {
		return nil, err
	}
	return p.Rows, p.Err()
}

// WalkRecords reads every record of a list whole, and tells progress, which may be
// nil, how many have come. The caller must look at [Pager.CutShort].
func (c *Client) WalkRecords(ctx context.Context, list List, project ProjectID, progress func(rows int)) (*Pager, error) {
	p := list.Pager(project)
	if p.fullRows = list.Projected; p.fullRows {
		p.limit = maxProjectedPage
	}
	_, err := c.walk(ctx, p, true, func(p *Pager) bool {
		if progress != nil {
			progress(len(p.Rows))
		}
		return true
	})
	if err == nil && list.Body != nil && list.Get != "" {
		err = c.replaceSummaries(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// maxProjectedPage is the documented limit of the lists that take a projection.
const maxProjectedPage = 1000

// replaceSummaries reads one by one the records that the list did not give whole.
func (c *Client) replaceSummaries(ctx context.Context, p *Pager) error {
	// A list gives all its rows in one form, and a whole record may have no body.
	if slices.ContainsFunc(p.Rows, func(row Record) bool { return members(gjson.Parse(row.JSON)).has(p.list.Body...) }) {
		return nil
	}
	var queries []Query
	for _, row := range p.Rows {
		if row.ID == "" {
			return badReply("to %s holds a summary with no id", p.list.Action)
		}
		queries = append(queries, NewQuery(p.project, p.list.Get, Params{p.list.IDParam: row.ID}))
	}
	for i, result := range c.Read(ctx, queries...) {
		if IsUnknownAction(result.Err) {
			return nil // the list's rows are all that there is
		}
		if result.Err != nil {
			return Errorf(KindOf(result.Err), "Cannot read the record %q: %w", Line(p.Rows[i].ID, 100), result.Err)
		}
		record, err := p.list.Shape.Parse(result.Value)
		if err != nil {
			return err
		}
		p.Rows[i].JSON = record.JSON
	}
	return nil
}
