package projectfiles

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

const parallelReads = 8

// settlingPause is how long a create that was left unanswered gets to show up in its list.
var settlingPause = 500 * time.Millisecond

// A reading is what the service holds of one managed part, whole.
type reading struct {
	ref     resource.Ref
	value   jsontext.Value
	records []mcpclient.Record
	err     error
}

// readService reads the parts side by side.
func readService(ctx context.Context, client *mcpclient.Client, parts []resource.Ref) []*reading {
	readings := make([]*reading, len(parts))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, ref := range parts {
		readings[i] = &reading{ref: ref}
		group.Go(func() error {
			readings[i].read(ctx, client)
			return nil
		})
	}
	_ = group.Wait() // each reading has its own error
	return readings
}

func (r *reading) read(ctx context.Context, client *mcpclient.Client) {
	if !r.ref.IsData() {
		r.records, r.err = client.Records(ctx, *r.ref.Kind.List, r.ref.Project)
		if r.err == nil && slices.ContainsFunc(r.records, func(record mcpclient.Record) bool { return record.ID == "" }) {
			r.err = mcpclient.Errorf(mcpclient.Service, "The service lists one with no id.")
		}
		return
	}
	var incomplete string
	if r.value, incomplete, r.err = changes.Read(ctx, client, r.ref); incomplete != "" {
		r.err = mcpclient.Errorf(mcpclient.Service, "The service sends only a part of it. Manage smaller keys, such as data/KEY.INNER.")
	}
	if mustBeObject(r.ref) && (r.value == nil || r.value.Kind() == 'n') {
		r.value = emptyObject
	}
}

// awaitCreates reads a list until it has the names, or stops growing. The batch of a
// process that was killed may still be running, and reads of some kinds lag behind.
func (r *reading) awaitCreates(ctx context.Context, client *mcpclient.Client, names []string) {
	const maxRounds = 20
	for round, before := 0, -1; round < maxRounds && r.err == nil && len(r.records) != before; round++ {
		listed := r.byName()
		if !slices.ContainsFunc(names, func(name string) bool { return listed[name] == nil }) {
			return
		}
		before = len(r.records)
		mcpclient.Sleep(ctx, settlingPause)
		r.read(ctx, client)
	}
}

func (r *reading) byName() map[string][]mcpclient.Record {
	named := map[string][]mcpclient.Record{}
	for _, record := range r.records {
		if name := record.Name(); name != "" {
			named[name] = append(named[name], record)
		}
	}
	return named
}

func (r *reading) failure() error {
	if r.err == nil {
		return nil
	}
	hint := ""
	if mcpclient.KindOf(r.err) == mcpclient.Forbidden {
		hint = ` To go on without it, take it out of "manage" in ` + ManifestName + "."
	}
	return mcpclient.Errorf(mcpclient.KindOf(r.err), "Cannot read %s of project %s. %w%s", r.ref.Name(), r.ref.Project, r.err, hint)
}
