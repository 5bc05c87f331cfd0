package changes

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

const parallelBatches = 6

// remote reads one project afresh, by whichever means the service has.
type remote struct {
	client  *mcpclient.Client
	project mcpclient.ProjectID
}

// A remoteValue is what a read showed at one path.
type remoteValue struct {
	value jsontext.Value // nil if there is none
	// cutShort is set if value is only a part, or an outline.
	cutShort bool
	reason   string // why, if that is known
	// gap is how many of the keys before the path's last lead to no object.
	gap int
	// obstructed is set if the way to the path ends at a value that a write would destroy.
	obstructed bool
	// maybeMissing is set if value is null, and may be the service's word for none.
	maybeMissing bool
}

// Read returns the value of a document that can be saved, or nil if there is none.
// If the service would send only a part of it, incomplete says so and why.
func Read(ctx context.Context, client *mcpclient.Client, ref resource.Ref) (value jsontext.Value, incomplete string, err error) {
	seen, err := remote{client, ref.Project}.readDocument(ctx, ref)
	return seen.value, seen.whyIncomplete(), err
}

func (r remote) readDocument(ctx context.Context, ref resource.Ref) (remoteValue, error) {
	whole := &Change{Ref: ref, Path: ref.Root()}
	seen, err := r.read(ctx, []*Change{whole})
	return seen[whole], err
}

func (v remoteValue) whyIncomplete() string {
	if !v.cutShort {
		return ""
	}
	return strings.TrimSpace(ErrCutShort().Error() + " " + v.reason)
}

// Set plans putting mine at a path of the data, over whatever is there now.
// It makes the objects on the way, and destroys no other value to do so.
func Set(ctx context.Context, client *mcpclient.Client, ref resource.Ref, mine jsontext.Value) (*Plan, error) {
	r, path := remote{client, ref.Project}, ref.Root()
	ref = resource.Ref{Project: ref.Project, Kind: resource.Data, Path: path}
	seen, err := r.readDocument(ctx, ref)
	if err != nil {
		return nil, err
	} else if seen.cutShort {
		return nil, mcpclient.Errorf(mcpclient.ReadOnly, "%s", seen.whyIncomplete())
	} else if seen.gap == 0 || len(path) < 2 {
		return Diff(ref, seen.value, mine)
	}
	// The change is at the first key that is missing or null.
	if ref.Path = path[:max(len(path)-seen.gap, 1)]; seen.obstructed {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "Nothing was saved: %s is not an object, so it has no keys. An array is set whole.", mcpclient.Line(ref.Path.String(), 120))
	}
	if seen, err = r.readDocument(ctx, ref); err != nil {
		return nil, err
	} else if seen.value.Kind() != 'n' {
		seen.value = nil // anything else has come since, and is a conflict
	}
	return Diff(ref, seen.value, rawjson.Apply(nil, []rawjson.Change{{Path: path[len(ref.Path):], After: mine}}))
}

// Compare reads what the service holds at each change's path, and finds the
// conflicts and what is there already. It only reads.
func (p *Plan) Compare(ctx context.Context, client *mcpclient.Client) error {
	seen, err := remote{client, p.Project}.read(ctx, p.Changes)
	for c, value := range seen {
		c.judge(value.comparable(c), false)
	}
	return err
}

// byPath reports whether c is read and written by its path. That turns false for
// data when a call shows the service to be classic.
func (r remote) byPath(c *Change) bool {
	return c.Ref.IsData() && r.client.APIVersion() != mcpclient.Classic
}

// read returns what is at the path of each change.
func (r remote) read(ctx context.Context, changes []*Change) (map[*Change]remoteValue, error) {
	found := make(map[*Change]remoteValue, len(changes))
	if data := matching(changes, r.byPath); len(data) > 0 {
		seen, err := r.readPaths(ctx, pathsBelow(data, 0), answers{})
		if err != nil && r.byPath(data[0]) {
			return nil, err
		}
		for i := range seen {
			found[data[i]] = seen[i]
		}
	}
	records := byRecord(matching(changes, func(c *Change) bool { return !r.byPath(c) }))
	if _, err := r.readRecords(ctx, records); err != nil {
		return nil, err
	}
	for _, record := range records {
		for i, seen := range record.atChanges() {
			found[record.changes[i]] = seen
		}
	}
	return found, nil
}

// within returns what v shows at paths below it.
func (v remoteValue) within(paths []rawjson.Path) []remoteValue {
	if len(paths) == 1 && len(paths[0]) == 0 {
		return []remoteValue{v}
	}
	seen := make([]remoteValue, len(paths))
	for i, reach := range rawjson.Follow(v.value, paths) {
		seen[i].cutShort = v.cutShort
		switch missing := len(paths[i]) - reach.Depth; {
		case missing == 0:
			seen[i].value = reach.Value
		case reach.Value.Kind() == '{':
			seen[i].gap = missing - 1
		default:
			seen[i].gap, seen[i].obstructed = v.gap+missing, v.obstructed || !isNothing(reach.Value)
		}
	}
	return seen
}

// comparable drops the fields that the service sets from a whole record, so that they cause no conflict.
func (v remoteValue) comparable(c *Change) remoteValue {
	if len(c.Path) == 0 && v.value != nil && !c.Ref.IsData() {
		v.value = c.Ref.Kind.OwnFields(v.value)
	}
	return v
}

// shows reports whether a read proves that the change's value is there.
func (v remoteValue) shows(c *Change) bool {
	return !v.cutShort && !v.maybeMissing && rawjson.StoredAs(c.Mine, v.value)
}

// probe runs steps that change nothing, in batches side by side. Steps 2n and
// 2n+1 share a batch, and so run in order.
func (r remote) probe(ctx context.Context, steps []mcpclient.Step) ([]mcpclient.Result, error) {
	results := make([]mcpclient.Result, len(steps))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelBatches)
	for start := 0; start < len(steps); start += mcpclient.MaxSteps {
		batch := steps[start:min(start+mcpclient.MaxSteps, len(steps))]
		group.Go(func() error {
			some, err := r.client.Run(ctx, mcpclient.Batch{Project: r.project, Steps: batch, KeepGoing: len(batch) > 1, ReadOnly: true})
			copy(results[start:], some)
			return err
		})
	}
	return results, group.Wait()
}
