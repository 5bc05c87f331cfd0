package mcpclient

import (
	"cmp"
	"context"
	"time"

	"github.com/tidwall/gjson"
)

// A Budget is how long the service lets a batch run, in milliseconds. Zero is not known.
type Budget struct {
	Batch int64 `json:"batch,omitzero"`
	// Heavy is for a batch that holds a step such as a call to a language model.
	Heavy int64 `json:"heavy,omitzero"`
}

// ParseBudget reads the execute_budget of the service's catalog.
func ParseBudget(value gjson.Result) Budget {
	o := members(value)
	return Budget{Batch: o.first("timeout_ms", "sync_lane_ms").Int(), Heavy: o["single_heavy_timeout_ms"].Int()}
}

// SetBudget makes calls wait as long as the service may work on them, unless [Options] has a Timeout.
func (c *Client) SetBudget(b Budget) { c.budget.Store(&b) }

// timeLimit outlasts the service's own limit, so that a slow write ends in the
// service's answer and not in an unknown outcome. A budget only ever raises it.
func (c *Client) timeLimit(mayBeHeavy bool) time.Duration {
	return cmp.Or(c.options.Timeout, c.serviceLimit(mayBeHeavy))
}

// LongestWork returns how long after it was sent a write may still take effect.
func (c *Client) LongestWork() time.Duration { return c.serviceLimit(true) }

func (c *Client) serviceLimit(mayBeHeavy bool) time.Duration {
	const ceiling = 3_600_000
	budget := cmp.Or(c.budget.Load(), &Budget{})
	limit := time.Duration(min(max(budget.Batch, 120_000), ceiling))*time.Millisecond + 10*time.Second
	if mayBeHeavy {
		limit = max(limit, time.Duration(min(max(budget.Heavy, 180_000), ceiling))*time.Millisecond+15*time.Second)
	}
	return limit
}

// The waits between the tries of a read. The vendor asks for the longer ones after a 429.
var (
	faultWaits     = [...]time.Duration{150 * time.Millisecond, 300 * time.Millisecond}
	rateLimitWaits = [...]time.Duration{time.Second, 2 * time.Second, 5 * time.Second}
)

// retry calls attempt until it gives no transient error, obeying Retry-After. It
// does not start a wait that would outlast ctx.
func retry(ctx context.Context, attempt func() error) {
	deadline, _ := ctx.Deadline()
	for try := 0; ; try++ {
		e := ErrorOf(attempt())
		waits := faultWaits[:]
		if e.Kind == RateLimited && e.retryAfter == 0 {
			waits = rateLimitWaits[:]
		}
		if !e.transient || try >= len(waits) {
			return
		}
		if wait := cmp.Or(e.retryAfter, waits[try]); wait > time.Until(deadline) || !Sleep(ctx, wait) {
			return
		}
	}
}

// Sleep waits, and returns false if ctx ends first.
func Sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
