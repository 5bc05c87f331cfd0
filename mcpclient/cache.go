package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	cacheEntries = 4096
	cacheBytes   = 32 << 20
	// Answers in use may take more. If they pushed each other out, the tree that
	// shows them would ask for them again without end.
	cacheBytesInUse = 4 * MaxReplyBytes

	// freshFor is how long an answer is served without asking again, and
	// faultFreshFor the same for a failure that may clear by itself.
	freshFor      = 30 * time.Second
	faultFreshFor = 2 * time.Second
	// sharedBatchTimeout is how long a read waits for a shared batch, which one slow
	// step can hold up, before it is also sent by itself.
	sharedBatchTimeout = time.Second
)

// A Query is a read that can be cached.
type Query struct {
	Project ProjectID
	Action  string
	Params  string // a JSON object, or ""
}

// NewQuery returns a query with parameters that are strings and numbers.
func NewQuery(project ProjectID, action string, params Params) Query {
	if len(params) == 0 {
		return Query{Project: project, Action: action}
	}
	encoded, _ := encode(params) // strings and numbers always encode
	return Query{project, action, string(encoded)}
}

func (q Query) step() Step {
	return Step{Action: q.Action, Params: jsontext.Value(cmp.Or(q.Params, "{}"))}
}

// An Answer is what is known about a query. After a failed refresh it has both
// the last good value and the error.
type Answer struct {
	Value jsontext.Value
	Err   error
	// Revision changes whenever Value or the kind of Err does.
	Revision uint64
	// Outdated is set once a write or [Cache.Invalidate] has made it doubtful.
	Outdated bool
}

type entry struct {
	Answer
	checked, used time.Time
}

// isFault reports whether the last read failed for a reason that may clear by itself.
func (e *entry) isFault() bool { return e.Err != nil && !ErrorOf(e.Err).isRefusal() }

func (e *entry) isFresh() bool {
	if e.isFault() {
		return !e.Outdated && time.Since(e.checked) < faultFreshFor
	}
	return !e.Outdated && time.Since(e.checked) < freshFor
}

// A flight is a query that is on its way.
type flight struct {
	query  Query
	landed chan struct{}
	shared bool // it travels with others
	answer *Answer
}

// A Cache serves reads from memory, merges identical ones, and checks old
// answers again in the background. Writes through its client invalidate it.
type Cache struct {
	client *Client
	ctx    context.Context
	cancel context.CancelFunc

	mu           sync.Mutex
	entries      *simplelru.LRU[Query, *entry]
	size         int
	flights      map[Query]*flight
	revision     uint64
	onChange     func([]Query)
	onInvalidate func(matches func(Query) bool)
}

func newCache(client *Client) *Cache {
	c := &Cache{client: client, flights: map[Query]*flight{}, onChange: func([]Query) {}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.entries, _ = simplelru.NewLRU(cacheEntries, func(_ Query, e *entry) { c.size -= len(e.Value) }) // fails only for a size of 0
	return c
}

func (c *Cache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel()
	c.entries.Purge()
}

// OnChange sets the function that is told which answers arrived, changed or
// became outdated. It may use the cache.
func (c *Cache) OnChange(notify func([]Query)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onChange = notify
}

// OnInvalidate sets the function that is told which reads have become outdated, whether or not they are cached.
func (c *Cache) OnInvalidate(notify func(matches func(Query) bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onInvalidate = notify
}

// Peek returns what is known about q, and sends nothing.
func (c *Cache) Peek(q Query) (Answer, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.use(q); ok {
		return e.Answer, true
	}
	return Answer{}, false
}

// use looks an answer up, and puts off its eviction. c.mu is held.
func (c *Cache) use(q Query) (*entry, bool) {
	e, ok := c.entries.Get(q)
	if ok {
		e.used = time.Now()
	}
	return e, ok
}

// Get returns the answer to q: at once if one is known and not outdated, and
// otherwise when it arrives.
func (c *Cache) Get(ctx context.Context, q Query) Answer {
	for {
		c.Load(q)
		c.mu.Lock()
		e, known := c.use(q)
		f := c.flights[q]
		if known && !e.Outdated && (f == nil || e.Value != nil) {
			defer c.mu.Unlock()
			return e.Answer
		}
		c.mu.Unlock()
		if ctx.Err() != nil {
			return Answer{Err: Interrupted(ctx)}
		}
		if c.ctx.Err() != nil {
			return Answer{Err: Interrupted(c.ctx)}
		}
		if f == nil {
			continue
		}
		if answer := c.await(ctx, f); answer != nil {
			return *answer
		}
	}
}

// await returns nil if the flight was dropped, or ctx ended.
func (c *Cache) await(ctx context.Context, f *flight) *Answer {
	overdue := time.NewTimer(sharedBatchTimeout)
	defer overdue.Stop()
	for {
		select {
		case <-f.landed:
			return f.answer
		case <-ctx.Done():
			return nil
		case <-overdue.C:
			c.mu.Lock()
			if f.shared && c.flights[f.query] == f {
				f.shared = false
				go c.read([]*flight{f})
			}
			c.mu.Unlock()
		}
	}
}

// Load starts one batch for those queries that are neither fresh nor on their
// way. They must be about one project, or the account. It returns at once, with
// a function that waits for the batch, or nil if none was needed.
func (c *Cache) Load(queries ...Query) (wait func(context.Context)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var flights []*flight
	for _, q := range queries {
		if e, ok := c.entries.Peek(q); (!ok || !e.isFresh()) && c.flights[q] == nil && c.ctx.Err() == nil {
			c.flights[q] = &flight{query: q, landed: make(chan struct{})}
			flights = append(flights, c.flights[q])
		}
	}
	if len(flights) == 0 {
		return nil
	}
	for _, f := range flights {
		f.shared = len(flights) > 1
	}
	go c.read(flights)
	return func(ctx context.Context) {
		for _, f := range flights {
			select {
			case <-f.landed:
			case <-ctx.Done():
			}
		}
	}
}

// read sends flights in one batch, and keeps their answers.
func (c *Cache) read(flights []*flight) {
	var queries, changed []Query
	for _, f := range flights {
		queries = append(queries, f.query)
	}
	results := c.client.Read(c.ctx, queries...)
	c.mu.Lock()
	for i, f := range flights {
		q := f.query
		if c.flights[q] != f {
			continue // dropped, or overtaken
		}
		delete(c.flights, q)
		if c.ctx.Err() == nil {
			answer, isNews := c.store(q, results[i])
			f.answer = &answer
			if isNews {
				changed = append(changed, q)
			}
		}
		close(f.landed)
	}
	c.mu.Unlock()
	c.notify(changed)
}

func (c *Cache) notify(changed []Query) {
	c.mu.Lock()
	onChange := c.onChange
	c.mu.Unlock()
	if len(changed) > 0 {
		onChange(changed)
	}
}

func (c *Cache) store(q Query, result Result) (answer Answer, isNews bool) {
	answer = Answer{Value: result.Value, Err: result.Err}
	old, known := c.entries.Peek(q)
	if known && result.Err != nil {
		answer.Value = old.Value
	}
	if known && KindOf(old.Err) == KindOf(answer.Err) && bytes.Equal(old.Value, answer.Value) {
		answer.Revision = old.Revision
	} else {
		c.revision++
		answer.Revision, isNews = c.revision, true
	}
	c.entries.Remove(q)
	c.entries.Add(q, &entry{Answer: answer, checked: time.Now(), used: time.Now()})
	c.size += len(answer.Value)
	for c.size > cacheBytes && c.entries.Len() > 1 {
		if _, oldest, _ := c.entries.GetOldest(); c.size <= cacheBytesInUse && time.Since(oldest.used) < freshFor {
			break
		}
		c.entries.RemoveOldest()
	}
	return answer, isNews
}

// Invalidate outdates the answers that match, and drops such reads in flight,
// which may have been answered before the change.
func (c *Cache) Invalidate(matches func(Query) bool) {
	c.mu.Lock()
	changed := c.outdate(func(q Query, _ *entry) bool { return matches(q) })
	for q, f := range c.flights {
		if matches(q) {
			delete(c.flights, q)
			close(f.landed)
			changed = append(changed, q)
		}
	}
	onInvalidate := c.onInvalidate
	c.mu.Unlock()
	if onInvalidate != nil {
		onInvalidate(matches)
	}
	c.notify(changed)
}

// RetryFaults outdates the answers that failed for a reason that may have cleared,
// so that whoever shows them reads them again.
func (c *Cache) RetryFaults() {
	c.mu.Lock()
	changed := c.outdate(func(_ Query, e *entry) bool { return e.isFault() && !e.Outdated })
	c.mu.Unlock()
	c.notify(changed)
}

// outdate marks the answers that match, and returns their queries. c.mu is held.
func (c *Cache) outdate(matches func(Query, *entry) bool) (changed []Query) {
	for _, q := range c.entries.Keys() {
		if e, _ := c.entries.Peek(q); matches(q, e) {
			e.Outdated, changed = true, append(changed, q)
		}
	}
	return changed
}

// invalidateAfter outdates what a write may have touched. An action that
// nobody has declared may also have changed the list of projects.
func (c *Cache) invalidateAfter(b Batch) {
	action := soleAction(b.Steps)
	domain, _, _ := strings.Cut(action, ".")
	c.Invalidate(func(q Query) bool {
		switch {
		case b.Project == 0:
			return true
		case declared[action].Effect == WritesDomain:
			return q.Project == b.Project && (strings.HasPrefix(q.Action, domain+".") ||
				slices.Contains([]string{ActionGetStats, ActionGetData, ActionGetProject}, q.Action))
		}
		return q.Project == b.Project || (q.Action == ActionListProjects && (action == ActionUpdateProject || declared[action].ID == ""))
	})
}
