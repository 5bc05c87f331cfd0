package catalog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"agentstack-sidecar/mcpclient"
)

const parallelSchemas = 6

// AwaitSchemas is [Source.WithSchemas], but waits only until timeout after the start of the fetch.
func (s *Source) AwaitSchemas(ctx context.Context, timeout time.Duration, names ...string) {
	for _, u := range s.startSchemas(names) {
		u.awaitBriefly(ctx, timeout)
	}
}

// WithSchemas fetches the schemas that the catalog lacks for these actions, and
// returns it once they have come or ctx has ended. Unknown names are passed over.
func (s *Source) WithSchemas(ctx context.Context, names ...string) *Catalog {
	for _, u := range s.startSchemas(names) {
		await(ctx, u.done)
	}
	return s.Current()
}

// Prefetch is [Source.ForWrites] in one round trip. With no catalog at hand, it asks for the schemas beside it.
func (s *Source) Prefetch(ctx context.Context, ids ...string) {
	if !s.loadCopy(ctx) && !s.start(retryAfter).finished() {
		project, found := s.options.Project(), make([]*Schema, len(ids))
		var group sync.WaitGroup
		for i, id := range ids {
			group.Go(func() {
				if response, err := s.options.Client.Get(ctx, project, "/tools/"+id, nil); err == nil { // the rest is asked for below
					found[i] = findSchema(response.Body)
				}
			})
		}
		group.Wait()
		_, _ = s.Available(ctx) // without a catalog the service has the last word
		s.addSchemas(s.have(), ids, found)
	}
	s.WithSchemas(ctx, ids...)
}

func (s *Source) startSchemas(names []string) (awaited []*update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	have, project := s.held, s.project
	if have.catalog == nil || s.ctx.Err() != nil {
		return nil
	}
	u := newUpdate()
	var missing []string
	for _, name := range names {
		action := have.catalog.Lookup(name)
		if action == nil || action.Schema != nil || action.Unavailable != "" {
			continue
		}
		if s.schemas[action.ID].due(retryAfter) {
			s.schemas[action.ID], missing = u, append(missing, action.ID)
		}
		if !slices.Contains(awaited, s.schemas[action.ID]) {
			awaited = append(awaited, s.schemas[action.ID])
		}
	}
	if len(missing) > 0 {
		s.fetches.Go(func() { u.end(s.fetchSchemas(have, project, missing)) })
	}
	return awaited
}

func (s *Source) fetchSchemas(have held, project mcpclient.ProjectID, ids []string) error {
	var group errgroup.Group
	group.SetLimit(parallelSchemas)
	found := make([]*Schema, len(ids))
	for i, id := range ids {
		group.Go(func() (err error) {
			found[i], err = s.fetchSchema(project, id)
			return err
		})
	}
	err := group.Wait()
	s.addSchemas(have, ids, found)
	return err
}

// addSchemas keeps those that were found, unless another catalog has arrived meanwhile.
func (s *Source) addSchemas(have held, ids []string, found []*Schema) {
	s.mu.Lock()
	wanted := s.held.file == have.file && s.held.etag == have.etag && s.held.catalog != nil && cmp.Or(found...) != nil
	if wanted {
		s.held.catalog = s.held.catalog.withSchemas(ids, found)
	}
	s.mu.Unlock()
	if wanted {
		s.save()
	}
}

// fetchSchema returns nil and no error if the service has no schema for the action.
func (s *Source) fetchSchema(project mcpclient.ProjectID, id string) (*Schema, error) {
	var body string
	response, err := s.options.Client.Get(s.ctx, project, "/tools/"+id, nil)
	if err == nil {
		body = response.Body
	} else if mcpclient.KindOf(err) == mcpclient.NotFound {
		var described []byte
		described, err = s.options.Client.Call(s.ctx, project, "discovery.describe", mcpclient.Params{"action": id})
		body = string(described)
	}
	if err != nil && mcpclient.KindOf(err) != mcpclient.NotFound {
		return nil, err
	}
	return findSchema(body), nil
}

func findSchema(body string) *Schema {
	if isJSON(body) {
		for _, path := range []string{"inputSchema", "input_schema", "*.inputSchema"} {
			if schema := parseSchema(gjson.Get(body, path)); schema != nil {
				return schema
			}
		}
	}
	return nil
}
