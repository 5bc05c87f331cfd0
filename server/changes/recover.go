package changes

import (
	"context"
	"slices"
	"time"
)

// reconcileTimeout is how long a save whose answer was lost spends finding out what landed.
const reconcileTimeout = 5 * time.Second

// reconcile reads the paths whose answer was lost, and reports whether all are there.
// One that lacks its value stays unknown, since its write may still be on the way.
func (a *applier) reconcile(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	lost := a.plan.In(Unknown)
	seen, err := a.read(ctx, lost)
	if err != nil {
		return false
	}
	// A write lands whole or not at all. If only some of its values show, someone else has set those.
	incomplete := map[int]bool{}
	for _, c := range lost {
		incomplete[c.write] = incomplete[c.write] || c.readsDiffer || c.masked || !seen[c].shows(c)
	}
	setState(matching(lost, func(c *Change) bool { return !incomplete[c.write] }), nil)
	return len(a.plan.In(Unknown)) == 0
}

// takeBack reverses what a failed plan has saved, under the same conditions as any
// write. It does nothing while an outcome is unknown, since that write may still complete the plan.
func (a *applier) takeBack(ctx context.Context) {
	standing := a.plan.In(Saved, Altered)
	// A record that reads back differently is no reason to take the rest back: the service may normalize records.
	unfinished := len(a.plan.In(Ready, Conflict)) > 0 || slices.ContainsFunc(a.plan.In(Ignored, Altered), a.byPath)
	if len(standing) == 0 || !unfinished || len(a.plan.In(Unknown)) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	// Each write goes back by itself, so that one which cannot does not keep the others.
	for _, group := range slices.Backward(groupBy(standing, func(c *Change) int { return c.write })) {
		if slices.ContainsFunc(group, func(c *Change) bool { return c.masked || len(c.Path) == 0 }) {
			continue
		}
		inverse := &Plan{Project: a.project}
		for _, c := range group {
			inverse.Changes = append(inverse.Changes, c.inverse())
		}
		back := a.engine.newApplier(a.request, inverse, Options{})
		back.restores, back.takingBack = true, true
		_ = back.run(ctx) // what failed stays Saved, and is reported so
		for i, c := range inverse.Changes {
			switch c.State {
			case Saved, Unneeded:
				group[i].State = TakenBack
			case Unknown:
				setUnknown(group[i : i+1])
			}
		}
	}
}
