package catalog

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// CheckWrite returns the reason if the service's schema contradicts one of the
// steps that this program has built. A parameter that an open schema does not
// list is no contradiction, since some go under two names for two generations.
//
// It sends nothing if the schemas are in memory or on disk and agree. Where the
// service gives no schema, the steps pass.
func (s *Source) CheckWrite(ctx context.Context, steps ...mcpclient.Step) error {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.Action
	}
	if s.ForWrites(ctx, names...).contradiction(steps) == nil {
		return nil
	}
	s.Fresh(ctx) // the copy may be out of date
	return s.WithSchemas(ctx, names...).contradiction(steps)
}

// ForWrites returns the catalog with these actions' schemas, from memory or disk where it can.
func (s *Source) ForWrites(ctx context.Context, names ...string) *Catalog {
	if !s.loadCopy(ctx) {
		_, _ = s.Available(ctx) // without a catalog the service has the last word
	}
	return s.WithSchemas(ctx, names...)
}

// loadCopy takes up the copy on disk if no catalog is held, and reports whether one is.
func (s *Source) loadCopy(ctx context.Context) bool {
	project := s.options.Project()
	identity, err := s.options.Identity(ctx, project)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.held.catalog == nil && s.update == nil {
		s.held, s.project = readCopy(s.options.Folder, fileName(s.options.Client.BaseURL(), identity)), project
		if s.held.catalog != nil {
			s.options.Client.SetBudget(s.held.catalog.budget)
		}
	}
	return s.held.catalog != nil
}

func (c *Catalog) contradiction(steps []mcpclient.Step) error {
	for _, step := range steps {
		schema := c.Schema(step.Action)
		if schema == nil || schema.Partial {
			continue
		}
		params, err := json.Marshal(step.Params, rawjson.Verbatim)
		if err != nil {
			return mcpclient.Errorf(mcpclient.Invalid, "The parameters are not valid JSON: %w.", err)
		}
		var given []Argument
		for name, value := range gjson.ParseBytes(params).ForEach {
			if name.Type == gjson.String {
				given = append(given, Argument{name.Str, TypeOf(value.Raw), value.Str})
			}
		}
		for _, p := range c.Check(step.Action, given) {
			if p.Code != UnknownParam || schema.Closed {
				return mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: the service's schema of %s does not allow this write. %s", step.Action, p.Message)
			}
		}
	}
	return nil
}
