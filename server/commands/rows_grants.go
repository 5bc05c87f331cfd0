package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/tables"
)

// clockSlack is how far the service's clock may be behind ours before a new buff looks like an old one.
const clockSlack = 5 * time.Second

// A grant is a row whose only write gives somebody a buff. That leaves a trace,
// so the service can tell what became of a row that got no answer.
type grant struct {
	row    *row
	sent   time.Time
	params gjson.Result
}

func (run *rowRun) grantOf(r *row) (grant, bool) {
	action := run.first.Writes[0]
	for _, step := range run.steps(r).Array() {
		if params := step.Get("params"); run.env.Catalog.Resolve(step.Get("action").Str) == action && !step.Get("if").Exists() {
			isPlain := params.Get("name").Type == gjson.String && params.Get("entity_kind").Type == gjson.String && params.Get("entity_id").Int() > 0
			return grant{r, run.mark(r).At, params}, isPlain && r.isUnique
		}
	}
	return grant{}, false
}

func (g grant) query(project mcpclient.ProjectID) mcpclient.Query {
	params := fmt.Sprintf(`{"entity_kind":%s,"entity_id":%s}`, g.params.Get("entity_kind").Raw, g.params.Get("entity_id").Raw)
	return mcpclient.Query{Project: project, Action: resource.Buffs.List.Action, Params: params}
}

func (g grant) lasts() time.Duration {
	return time.Duration(g.params.Get("duration_days").Float() * float64(24*time.Hour))
}

// find looks among an entity's active buffs for one of the grant's name, and for one that began when it was sent.
func (g grant) find(result mcpclient.Result) (isKnown, hasName, isThere bool) {
	buffs := resource.Buffs.List.Pager(0)
	if result.Err != nil || buffs.Add(result.Value) != nil {
		return false, false, false
	}
	for _, buff := range buffs.Rows {
		if buff.Name() != g.params.Get("name").Str {
			continue
		}
		began, err := time.Parse(time.RFC3339, buff.Text("applied_at"))
		if ends, unreadable := time.Parse(time.RFC3339, buff.Text("expires_at")); err != nil && unreadable == nil && g.lasts() > 0 {
			began = ends.Add(-g.lasts())
		}
		hasName, isThere = true, isThere || began.After(g.sent.Add(-clockSlack))
	}
	return hasName || buffs.Done, hasName, isThere
}

// lookForGrants settles the rows of unknown outcome that the service can speak for.
// A buff that is there makes its row done. One that is not frees its row to be sent
// again, but only once the service cannot still be working on it, and only if the
// buff of a row that is known to be done does show.
func (run *rowRun) lookForGrants(ctx context.Context) error {
	if w := run.first.Writes; len(w) != 1 || (w[0] != "buffs.apply_temporary_effect" && w[0] != "buffs.apply_persistent_effect") {
		return nil
	}
	var grants []grant
	hasControl, holders := false, map[string]int{}
	for _, r := range slices.Backward(run.rows) {
		if state := run.mark(r).State; state == tables.Sent || (state == tables.Done && !hasControl) {
			if g, ok := run.grantOf(r); ok {
				grants, hasControl = append(grants, g), hasControl || state == tables.Done
			}
		}
	}
	isOpen := func(g grant) bool { return run.mark(g.row).State == tables.Sent }
	if !slices.ContainsFunc(grants, isOpen) {
		return nil
	}
	holder := func(g grant) string { return g.params.Get("[entity_kind,entity_id,name]").Raw }
	for _, r := range run.rows {
		g, _ := run.grantOf(r)
		holders[holder(g)]++
	}
	queries := make([]mcpclient.Query, len(grants))
	for i, g := range grants {
		queries[i] = g.query(run.project)
	}

	var found, absent []string
	showsBuffs := false
	for i, result := range run.request.Client.Read(ctx, queries...) {
		g := grants[i]
		isKnown, hasName, isThere := g.find(result)
		showsBuffs = showsBuffs || hasName
		switch settles := g.sent.Add(run.request.Client.LongestWork()); {
		case !isOpen(g):
		case isThere && holders[holder(g)] == 1:
			found = append(found, g.row.key)
		case !isKnown || hasName || time.Since(g.sent) > cmp.Or(g.lasts(), 24*time.Hour):
		case time.Now().Before(settles):
			g.row.Reason = "It got no clear answer. Its buff is not there, but may yet come. Run this again after " + settles.Add(time.Minute).Local().Format("15:04") + "."
		default:
			absent = append(absent, g.row.key)
		}
	}
	if !showsBuffs {
		absent = nil
	}
	return cmp.Or(run.progress.Note(tables.Done, found...), run.progress.Note(tables.Unsent, absent...))
}
