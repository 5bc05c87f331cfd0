package mcpclient

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

const (
	// PageSize is how many rows are asked for at a time.
	PageSize = 100
	// MaxRows is the longest list that is read.
	MaxRows = 1_000_000

	// No service is known to cap its pages lower, so a shorter page is the last.
	smallestFullPage = 20
)

// A List is one of the service's paged lists.
type List struct {
	Action string
	Shape  Shape
	Rows   []string // names that the array of rows may have
	// Filter returns members to send besides limit and offset.
	Filter func(project ProjectID) string
	// An Unpaged list is not documented to take limit and offset, so it is sent them
	// only if its first answer looks like a page.
	Unpaged bool
}

// The lists that this package reads. Package resource has the others.
var (
	Projects = List{Action: ActionListProjects, Shape: ProjectShape, Rows: []string{"projects"}}
	Tasks    = List{
		Action: Declare("scheduler.list_tasks", Reads), Rows: []string{"tasks"}, Unpaged: true,
		Shape: Shape{Wrappers: []string{"task"}, IDs: []string{"task_id", "id", "uuid"}},
	}
)

// Tasks returns every scheduler task of a project.
func (c *Client) Tasks(ctx context.Context, project ProjectID) ([]Record, error) {
	return c.All(ctx, Tasks, project)
}

// A Pager walks a list page by page, whatever the service makes of limit, offset
// and count. Ask for [Pager.Next] and hand the payload to [Pager.Add].
type Pager struct {
	Rows []Record // each id once
	Done bool
	// Total is how many rows the service says there are, or 0 if it does not say.
	Total int
	// CutShort is set if the service has more rows than it would send.
	CutShort bool

	list          List
	project       ProjectID
	pages         []Query        // those taken in
	seen          map[string]int // the number of the page on which each row first came, from 1
	offset, limit int
	stride        int // the length of the longest page
}

// Pager returns a pager at the start of the list.
func (l List) Pager(project ProjectID) *Pager {
	return &Pager{list: l, project: project, seen: map[string]int{}, limit: PageSize}
}

// Next returns the query for the next page.
func (p *Pager) Next() Query { return p.at(p.offset) }

// PageLength returns the length of the longest page so far.
func (p *Pager) PageLength() int { return p.stride }

// Ahead returns the queries for the next page and as many after it as are worth
// asking for in the same round trip.
func (p *Pager) Ahead() []Query {
	const most = parallelRequests * MaxSteps
	var pages int
	switch {
	case p.offset == 0 || p.stride > p.limit:
		pages = 1
	case p.Total > p.offset:
		pages = (p.Total - p.offset + p.stride - 1) / p.stride
	case p.offset == p.stride && p.stride < p.limit:
		pages = 1 // a short first page is most likely the last
	default:
		// The length is unknown and every step costs time, so grow tenfold: 1, 9, 100.
		pages = 10 * max(p.offset/p.stride, 1)
		if p.offset == p.stride {
			pages--
		}
	}
	queries := make([]Query, min(pages, most))
	for i := range queries {
		queries[i] = p.at(p.offset + i*p.stride)
	}
	return queries
}

func (p *Pager) at(offset int) Query {
	var params []string
	if !p.list.Unpaged || offset > 0 || p.limit > PageSize {
		params = append(params, fmt.Sprintf(`"limit":%d,"offset":%d`, p.limit, offset))
	}
	if p.list.Filter != nil {
		params = append(params, p.list.Filter(p.project))
	}
	return Query{p.project, p.list.Action, "{" + strings.Join(params, ",") + "}"}
}

// Add takes in the answer to [Pager.Next].
func (p *Pager) Add(payload jsontext.Value) error {
	page, rows := p.list.findRows(gjson.ParseBytes(payload))
	if !rows.IsArray() {
		return badReply("to %s holds no list", p.list.Action)
	}
	length, before := 0, len(p.Rows)
	p.pages = append(p.pages, p.Next())
	onPage := map[string]string{}
	rows.ForEach(func(_, row gjson.Result) bool {
		length++
		record := p.list.Shape.record(row.Raw)
		if first, taken := onPage[record.ID]; !taken {
			onPage[record.ID] = row.Raw
		} else if first != row.Raw {
			record.ID = "" // a payment and its refund, say: the id can name only one
		}
		identity := record.ID
		if identity == "" {
			// Equal rows without ids are distinct, unless a whole page comes again.
			identity = fmt.Sprint(length, row.Raw)
		}
		if p.seen[identity] == 0 {
			p.seen[identity] = len(p.pages)
			p.Rows = append(p.Rows, record)
		}
		return true
	})
	if len(p.Rows) > MaxRows {
		return tooManyRows()
	}
	p.offset += length
	p.stride = max(p.stride, length)

	hasMore, total := page.first("has_more"), page.first("total", "total_count")
	// count is the page's or the list's, so it tells something only when it is not the page's.
	if count := page["count"]; total.Int() == 0 && int(count.Int()) > length {
		total = count
	}
	p.Total = max(int(total.Int()), 0)
	claimsMore := hasMore.Bool() || p.Total > len(p.Rows)
	switch {
	case len(p.Rows) == before && length == p.limit && p.limit < MaxRows:
		// The offset is ignored and the limit is not, so only a larger limit leads on.
		p.offset, p.limit = 0, p.limit*10
	case len(p.Rows) == before:
		p.Done, p.CutShort = true, claimsMore
	case hasMore.Exists():
		p.Done = !hasMore.Bool()
	case p.Total >= length:
		p.Done = len(p.Rows) >= p.Total
	default:
		p.Done = length < smallestFullPage
	}
	return nil
}

func tooManyRows() *Error { return Errorf(Invalid, "The list is over the limit of %d rows.", MaxRows) }

// findRows returns the rows of a payload, and the members that describe the page.
func (l List) findRows(payload gjson.Result) (page object, rows gjson.Result) {
	if payload.IsArray() {
		return nil, payload
	}
	page = members(payload)
	rows = page.first(slices.Concat(l.Rows, []string{"items", "data"})...)
	if rows.IsObject() {
		return l.findRows(rows)
	}
	if !rows.Exists() && page.has(l.Rows...) {
		rows = gjson.Parse("[]") // null
	}
	for name, value := range members(page["list_meta"]) {
		if !page.has(name) {
			page[name] = value
		}
	}
	return page, rows
}

// Shortfall says, for a list that was cut short, what is missing.
func (p *Pager) Shortfall() string {
	if p.Total > len(p.Rows) {
		return fmt.Sprintf("The service reports %d rows but sends only %d.", p.Total, len(p.Rows))
	}
	return fmt.Sprintf("The service reports more rows but sends only %d.", len(p.Rows))
}

// Walk reads a list afresh, many pages to a request, and calls visit after each
// round trip until the list ends or visit returns false. A nil visit wants every row.
func (c *Client) Walk(ctx context.Context, list List, project ProjectID, visit func(*Pager) bool) (*Pager, error) {
	p := list.Pager(project)
	for !p.Done {
		queries := p.Ahead()
		if c.UsesToolsRoute() {
			queries = queries[:min(len(queries), parallelRequests)] // each page is a request there
		}
		for i, result := range c.Read(ctx, queries...) {
			if p.Done || queries[i] != p.Next() {
				break // a short page has moved the offsets of the rest
			}
			if result.Err != nil {
				return nil, result.Err
			}
			if err := p.Add(result.Value); err != nil {
				return nil, err
			}
		}
		if visit == nil && p.Total > MaxRows {
			return nil, tooManyRows()
		}
		if visit != nil && !visit(p) {
			break
		}
	}
	return p, nil
}

// All returns every row of a list. If the service holds some back, it returns
// those that came together with an error.
func (c *Client) All(ctx context.Context, list List, project ProjectID) ([]Record, error) {
	p, err := c.Walk(ctx, list, project, nil)
	if err != nil {
		return nil, err
	}
	if p.CutShort {
		return p.Rows, Errorf(Service, "%s", p.Shortfall())
	}
	return p.Rows, nil
}
