package mcpclient

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A Pager walks a list page by page, whatever the service makes of limit, offset
// and count. Ask for [Pager.Next] and hand the payload to [Pager.Add].
type Pager struct {
	Rows []Record // each id once
	Done bool
	// Total is how many rows the service says there are, or 0 if it does not say.
	Total int
	// CutShort is set if the service has, or may have, more rows than it would send.
	CutShort bool

	list          List
	project       ProjectID
	pages         []Query        // those taken in
	seen          map[string]int // the number of the page on which each row first came, from 1
	offset, limit int
	stride        int // the length of the longest page
	deleted       int // by how much the total has fallen since the first page
	reached       int // the offset from which that made it go back, so that rows before it may come again

	strict      bool // a short page is not taken for the last
	fullRows    bool // ask for records, not summaries
	hasMore     bool // the last page said so
	totalIsPage bool // what the service calls a total has turned out to count the page
	// ignoresOffset is set if the service sends the same rows at every offset, and neither a total nor a marker.
	ignoresOffset bool
}

// Pager returns a pager for browsing, which takes a very short page for the last.
// To be sure of every row, use [Client.Walk].
func (l List) Pager(project ProjectID) *Pager {
	return &Pager{list: l, project: project, seen: map[string]int{}, limit: PageSize}
}

// Next returns the query for the next page.
func (p *Pager) Next() Query { return p.at(p.offset, p.limit) }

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
	case p.offset%p.stride != 0, p.offset == p.stride && p.stride < p.limit && !isRound(p.stride):
		pages = 1 // a short page is most likely the last
	default:
		// The length is unknown and every step costs time, so grow tenfold: 1, 9, 100.
		pages = 10 * max(p.offset/p.stride, 1)
		if p.offset == p.stride {
			pages--
		}
	}
	queries := make([]Query, min(pages, most))
	for i := range queries {
		queries[i] = p.at(p.offset+i*p.stride, p.limit)
	}
	return queries
}

func (p *Pager) at(offset, limit int) Query {
	var params []string
	if !p.list.Unpaged || offset > 0 || limit > PageSize {
		params = append(params, fmt.Sprintf(`"limit":%d,"offset":%d`, limit, offset))
	}
	if p.fullRows {
		params = append(params, `"projection":"full"`)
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
	length, total := int(rows.Get("#").Int()), int(page.first("total", "total_count", "total_members", "total_projects").Int())
	// count is the page's or the list's, so it tells something only when it is not the page's.
	if count := int(page["count"].Int()); total == 0 && count > length {
		total = count
	}
	if fall := p.Total - total; p.strict && p.offset > 0 && fall > 0 && total > length {
		// Rows that were deleted may have moved others back to a page that has been read.
		p.reached = max(p.reached, p.offset)
		p.offset, p.Total, p.deleted = max(p.offset-fall, 0), total, p.deleted+fall
		return nil
	}
	before := len(p.Rows)
	if p.take(rows); len(p.Rows) > MaxRows {
		return tooManyRows()
	}
	p.offset += length
	p.stride = max(p.stride, length)
	if p.Total = max(total, 0); p.totalIsPage {
		p.Total = 0
	}
	hasMore := page.first("has_more")
	switch p.hasMore = hasMore.Bool(); {
	case len(p.Rows) == before && (length == 0 || p.offset > p.reached):
		p.repeated(length)
	case hasMore.Exists():
		p.Done = !p.hasMore
	case p.Total >= length:
		p.Done = len(p.Rows) >= p.Total+p.deleted
	default:
		p.Done = !p.strict && length < 20 && !isRound(length)
	}
	return nil
}

// take adds the rows that are new.
func (p *Pager) take(rows gjson.Result) {
	p.pages = append(p.pages, p.Next())
	onPage := map[string]string{}
	for index, row := range rows.ForEach {
		record := p.list.Shape.record(row.Raw)
		if first, taken := onPage[record.ID]; !taken {
			onPage[record.ID] = row.Raw
		} else if first != row.Raw {
			record.ID = "" // a payment and its refund, say: the id can name only one
		}
		identity := record.ID
		if identity == "" {
			// Equal rows without ids are distinct, unless a whole page comes again.
			identity = fmt.Sprint(index.Int(), row.Raw)
		}
		if p.seen[identity] == 0 {
			p.seen[identity] = len(p.pages)
			p.Rows = append(p.Rows, record)
		}
	}
}

// repeated decides how to go on after a page that brought nothing new.
func (p *Pager) repeated(length int) {
	if length == p.limit && p.limit < MaxRows {
		// The offset is ignored and the limit is not, so only a larger limit leads on.
		p.offset, p.limit = 0, p.limit*10
		return
	}
	claimsMore := p.hasMore || p.Total > len(p.Rows)
	p.ignoresOffset = length > 0 && p.Total == 0 && !p.hasMore && !p.list.Unpaged
	p.Done, p.CutShort = true, claimsMore || (p.ignoresOffset && isRound(length) && (p.strict || length <= PageSize))
}

// isRound reports whether n is a length at which a service may cap its pages.
func isRound(n int) bool {
	return n >= 10 && slices.Contains([]string{"1", "2", "25", "5"}, strings.TrimRight(strconv.Itoa(n), "0"))
}

// Overlap returns the query for the page at offset 1, to be read together with the first.
func (p *Pager) Overlap() Query { return p.at(1, p.limit) }

// AddOverlap takes in the answer to [Pager.Overlap], after the first page. If it is
// that page less one row, then no cap held a row back, and the list has ended.
func (p *Pager) AddOverlap(payload jsontext.Value) {
	rows := p.list.rowsIn(payload)
	if rows == nil || len(p.Rows) == 0 {
		return
	}
	are := func(others []Record) bool {
		return slices.EqualFunc(rows, others, func(a, b Record) bool { return a.JSON == b.JSON })
	}
	switch {
	case p.Done:
		if last := len(rows) - 1; p.Total > 0 && last >= 0 {
			id := rows[last].ID
			if p.totalIsPage = id != "" && p.seen[id] == 0; p.totalIsPage {
				p.Done, p.Total = false, 0
			}
		}
	case p.Total > len(p.Rows) || p.hasMore:
	case are(p.Rows[1:]) && len(rows) != p.limit:
		p.Done = true
	case are(p.Rows) && p.Rows[0].ID != "":
		p.repeated(len(rows))
	}
}

// rowsIn returns the rows of a page, or nil if payload is none.
func (l List) rowsIn(payload jsontext.Value) []Record {
	_, list := l.findRows(gjson.ParseBytes(payload))
	if !list.IsArray() {
		return nil
	}
	rows := []Record{}
	for _, row := range list.ForEach {
		rows = append(rows, l.Shape.record(row.Raw))
	}
	return rows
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
	for _, holder := range []string{"list_meta", "pagination"} {
		for name, value := range members(page[holder]) {
			if !page.has(name) {
				page[name] = value
			}
		}
	}
	return page, rows
}

// Shortfall says, for a list that was cut short, what is missing.
func (p *Pager) Shortfall() string {
	switch {
	case p.Total > len(p.Rows):
		return fmt.Sprintf("The service reports %d rows but sends only %d.", p.Total, len(p.Rows))
	case p.ignoresOffset:
		return fmt.Sprintf("The service sends the same %d rows for every page, and there may be more.", len(p.Rows))
	}
	return fmt.Sprintf("The service reports more rows but sends only %d.", len(p.Rows))
}
