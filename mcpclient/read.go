package mcpclient

import (
	"cmp"
	"context"
	"slices"
)

// Read answers queries afresh, in as few requests as it can: one batch for each
// project and each [MaxSteps] steps, sent side by side. Queries about the account
// ride along with a project's when both take the same credential.
func (c *Client) Read(ctx context.Context, queries ...Query) []Result {
	host := c.hostForAccountQueries(ctx, queries)
	byProject := map[ProjectID][]int{}
	for i, q := range queries {
		project := cmp.Or(q.Project, host)
		byProject[project] = append(byProject[project], i)
	}
	var batches [][]int
	for _, indexes := range byProject {
		batches = slices.AppendSeq(batches, slices.Chunk(indexes, MaxSteps))
	}

	results := make([]Result, len(queries))
	inParallel(parallelRequests, batches, func(_ int, indexes []int) {
		b := Batch{Project: cmp.Or(queries[indexes[0]].Project, host), KeepGoing: len(indexes) > 1}
		for _, i := range indexes {
			b.Steps = append(b.Steps, queries[i].step())
		}
		for n, result := range c.RunEach(ctx, b) {
			results[indexes[n]] = result
		}
	})
	return results
}

func (c *Client) hostForAccountQueries(ctx context.Context, queries []Query) ProjectID {
	at := slices.IndexFunc(queries, func(q Query) bool { return q.Project != 0 })
	if at < 0 || !slices.ContainsFunc(queries, func(q Query) bool { return q.Project == 0 }) {
		return 0
	}
	accounts, accountErr := c.credential(ctx, 0)
	projects, projectErr := c.credential(ctx, queries[at].Project)
	if accountErr != nil || projectErr != nil || accounts != projects {
		return 0
	}
	return queries[at].Project
}
