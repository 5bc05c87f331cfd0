package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxDataSteps bounds the reads of one value, which count against the plan's quota.
	maxDataSteps = 500
	// dataWindow is about how many characters the service sends in one answer.
	dataWindow    = 48_000
	maxDataPasses = 4
)

// An incomplete is a reason why a value cannot be put together.
type incomplete string

func (e incomplete) Error() string { return string(e) }

const (
	errTooLarge   incomplete = "The whole is too large to be read."
	errPageForm   incomplete = "Its pages come in a form that cannot be joined."
	errDataMoving incomplete = "The data kept changing while its pages were read."
)

// CompleteData reads the rest of the value at path, of which first is the
// service's first answer. If that cannot be done, it returns first with a Reason.
//
// Pages are read at different moments, so they might add up to a value that never
// existed. They are therefore read again, all at once, until they stay the same.
func (c *Client) CompleteData(ctx context.Context, project ProjectID, path []string, first Data) (Data, error) {
	if !first.CutShort {
		return first, nil
	}
	f := &dataFetcher{client: c, project: project, chains: !c.UsesToolsRoute()}
	before := &assembly{}
	var changedBefore []Query
	reason := errDataMoving
	for range maxDataPasses {
		if f.readAgain(ctx, before.used) {
			return before.join(first), nil
		}
		a := &assembly{project: project, fetcher: f, used: map[Query]dataAnswer{}}
		if err := a.run(ctx, path, first); err != nil {
			var isIncomplete bool
			if reason, isIncomplete = errors.AsType[incomplete](err); !isIncomplete {
				return Data{}, err
			}
			if reason == errDataMoving || (reason == errPageForm && f.stopChains()) {
				before, changedBefore = &assembly{}, nil
				continue
			}
			break
		}
		changed := slices.DeleteFunc(slices.Collect(maps.Keys(a.used)), func(q Query) bool {
			old, wasRead := before.used[q]
			return wasRead && old.value == a.used[q].value
		})
		// One page may change all the time, as a counter does, while the rest stand still.
		if len(a.used) == 1 || len(changed) == 0 || (len(changed) == 1 && slices.Equal(changed, changedBefore)) {
			return a.join(first), nil
		}
		before, changedBefore, reason = a, changed, errDataMoving
	}
	first.Reason = string(reason)
	return first, nil
}

// A dataAnswer is a payload that an assembly has used, and the value in it.
type dataAnswer struct{ payload, value string }

// A dataRead is a query that an assembly waits for.
type dataRead struct {
	query Query
	take  func(Result) error
	// For a page of keys: how many more are likely to follow, where an answer has
	// the key that leads on, and the query for the page after a key.
	ahead  int
	cursor string
	after  func(key any) Query
}

// A dataFetcher gets and holds the answers for one pass over a value.
type dataFetcher struct {
	client  *Client
	project ProjectID
	answers map[Query]Result
	// Each page of keys starts where the last one ended. With chains, a step
	// refers to the answer of the one before it, so that many share a request.
	chains, hasChained bool
}

func (f *dataFetcher) stopChains() (wereInUse bool) {
	wereInUse = f.chains && f.hasChained
	f.chains = false
	return wereInUse
}

// readAgain forgets every answer, and repeats the queries of an earlier pass. It reports
// whether every answer came again byte for byte, so that there is nothing to put together anew.
func (f *dataFetcher) readAgain(ctx context.Context, earlier map[Query]dataAnswer) (isSame bool) {
	f.answers = map[Query]Result{}
	var reads []dataRead
	for q := range earlier {
		reads = append(reads, dataRead{query: q})
	}
	f.fetch(ctx, reads)
	return len(reads) > 0 && !slices.ContainsFunc(reads, func(read dataRead) bool {
		again := f.answers[read.query]
		return again.Err != nil || string(again.Value) != earlier[read.query].payload
	})
}

// fetch answers reads in batches side by side.
func (f *dataFetcher) fetch(ctx context.Context, reads []dataRead) {
	steps := 0
	for i := range reads {
		if reads[i].ahead = min(reads[i].ahead, MaxSteps-1); !f.chains || reads[i].cursor == "" {
			reads[i].ahead = 0
		}
		steps += 1 + reads[i].ahead
		f.hasChained = f.hasChained || reads[i].ahead > 0
	}
	// A request costs as much time as some 16 steps.
	size := min(max((steps+parallelRequests-1)/parallelRequests, 16), MaxSteps)
	var batches [][]dataRead
	filled := size
	for _, read := range reads {
		if filled >= size || filled+1+read.ahead > MaxSteps {
			batches, filled = append(batches, nil), 0
		}
		batches[len(batches)-1], filled = append(batches[len(batches)-1], read), filled+1+read.ahead
	}

	results := make([][]Result, len(batches))
	inParallel(parallelRequests, batches, func(i int, batch []dataRead) { results[i] = f.send(ctx, batch) })
	for i, batch := range batches {
		rest := results[i]
		for _, read := range batch {
			f.keep(read, rest[:1+read.ahead])
			rest = rest[1+read.ahead:]
		}
	}
}

func (f *dataFetcher) send(ctx context.Context, reads []dataRead) []Result {
	b := Batch{Project: f.project, KeepGoing: true}
	for _, read := range reads {
		b.Steps = append(b.Steps, read.query.step())
		for range read.ahead {
			b.Steps = append(b.Steps, read.after(Params{"from": fmt.Sprintf("s%d.result.%s", len(b.Steps), read.cursor)}).step())
		}
	}
	return f.client.RunEach(ctx, b)
}

// keep files each answer of a chain under the query that its reference stood for.
func (f *dataFetcher) keep(read dataRead, chain []Result) {
	f.answers[read.query] = chain[0]
	for i, result := range chain[1:] {
		key := gjson.GetBytes(chain[i].Value, read.cursor).Str
		if !canFollow(key) {
			return
		}
		if result.Err != nil {
			f.chains = false
			return
		}
		f.answers[read.after(key)] = result
	}
}

// canFollow reports whether a key can be sent as key_after.
func canFollow(key string) bool { return key != "" && ContextToken(key) == "" }

// An assembly is one pass over a value.
type assembly struct {
	project ProjectID
	fetcher *dataFetcher
	waiting []dataRead
	used    map[Query]dataAnswer
	widest  int // the length of the longest value in them
	root    *dataPart
}

func (a *assembly) run(ctx context.Context, path []string, first Data) error {
	root := &dataPart{path: strings.Join(path, "."), keys: path}
	a.root = root
	switch {
	case first.MoreKeys && !first.Doubtful: // its keys alone overflow the window, so many pages follow
		a.readKeys(root, "", keysPerPage, dataRead{ahead: 9, cursor: "shape.next_key"})
	case first.IsObject():
		a.readKeys(root, "", keysPerPage, dataRead{})
	default:
		a.readPlain(root)
	}
	for len(a.waiting) > 0 {
		if len(a.used)+len(a.waiting) > maxDataSteps {
			return errTooLarge
		}
		var ready []dataRead
		ready, a.waiting = a.waiting, nil
		// Take the answers that chains have brought first, so that the reads they lead to share the next request.
		if slices.ContainsFunc(ready, a.isAnswered) {
			a.waiting = slices.DeleteFunc(slices.Clone(ready), a.isAnswered)
			ready = slices.DeleteFunc(ready, func(read dataRead) bool { return !a.isAnswered(read) })
		} else {
			a.fetcher.fetch(ctx, ready)
		}
		for _, read := range ready {
			if err := read.take(a.fetcher.answers[read.query]); err != nil {
				return err
			}
		}
	}
	// The service looks for a top-level key that is spelled as the whole path before it follows the path.
	for q := range a.used {
		if path := gjson.Get(q.Params, "path").Str; root.path == "" && root.seen[path] && !AddressableKey(path) {
			return errNoPath(path)
		}
	}
	return nil
}

// join returns the value that the pages add up to, or else first with the reason.
func (a *assembly) join(first Data) Data {
	size := 0
	for _, answer := range a.used {
		size += len(answer.value)
	}
	var text strings.Builder
	text.Grow(size)
	if a.root.write(&text); DeeperThan(text.String(), MaxDepth) || !gjson.Valid(text.String()) {
		first.Reason = string(errPageForm)
		return first
	}
	return Data{Value: text.String()}
}

func (a *assembly) isAnswered(read dataRead) bool {
	_, isAnswered := a.fetcher.answers[read.query]
	return isAnswered
}

func errNoPath(key string) incomplete {
	return incomplete(fmt.Sprintf("The service has no path for the value at %q, and does not send it with the others.", Line(key, 100)))
}
