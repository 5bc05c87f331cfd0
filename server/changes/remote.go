package changes

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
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
	// orphan is set if the path's parent is missing or no object.
	orphan bool
	// obstructed is set if the way to the path ends at a value that a write would destroy.
	obstructed bool
	// maybeMissing is set if value is null, and may be the service's word for none.
	maybeMissing bool
}

// Read returns the value of a document that can be saved, or nil if there is none.
// If the service would send only a part of it, incomplete says so and why.
func Read(ctx context.Context, client *mcpclient.Client, ref resource.Ref) (value jsontext.Value, incomplete string, err error) {
	seen, err := remote{client, ref.Project}.read(ctx, []*Change{{Ref: ref, Path: ref.Root()}})
	if err != nil {
		return nil, "", err
	}
	if seen[0].cutShort {
		incomplete = strings.TrimSpace(ErrCutShort().Error() + " " + seen[0].reason)
	}
	return seen[0].value, incomplete, nil
}

// Reach returns how many keys of a path of the data lead to objects, and whether the
// next holds some other value. It reads no large value whole.
func Reach(ctx context.Context, client *mcpclient.Client, ref resource.Ref) (depth int, obstructed bool, err error) {
	var probes []*Change
	for i := range ref.Root() {
		probes = append(probes, &Change{Ref: ref, Path: append(ref.Root()[:i+1:i+1], "absent_"+rand.Text())})
	}
	seen, err := remote{client, ref.Project}.read(ctx, probes)
	if depth = slices.IndexFunc(seen, func(v remoteValue) bool { return v.orphan }); depth >= 0 {
		return depth, seen[depth].obstructed, nil
	}
	return len(seen), false, err
}

// Compare reads what the service holds at each change's path, and finds the
// conflicts and what is there already. It only reads.
func (p *Plan) Compare(ctx context.Context, client *mcpclient.Client) error {
	seen, err := remote{client, p.Project}.read(ctx, p.Changes)
	for i := range seen {
		p.Changes[i].judge(seen[i].comparable(p.Changes[i]), false)
	}
	return err
}

// byPath reports whether c is read and written by its path. That turns false for
// data when a call shows the service to be classic.
func (r remote) byPath(c *Change) bool {
	return c.Ref.IsData() && r.client.APIVersion() != mcpclient.Classic
}

// read returns what is at the path of each change.
func (r remote) read(ctx context.Context, changes []*Change) ([]remoteValue, error) {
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
	seen := make([]remoteValue, len(changes))
	for i, c := range changes {
		seen[i] = found[c]
	}
	return seen, nil
}

// readPaths reads paths of the data whole. One that the service cannot address is read through its parent.
func (r remote) readPaths(ctx context.Context, paths []rawjson.Path, known answers) ([]remoteValue, error) {
	var targets []rawjson.Path
	below := map[string][]int{}
	for i, path := range paths {
		target := rawjson.Path(mcpclient.AddressablePrefix(path))
		if below[target.String()] == nil {
			targets = append(targets, target)
		}
		below[target.String()] = append(below[target.String()], i)
	}
	atTargets, err := r.resolve(ctx, targets, known)
	if err != nil {
		return nil, err
	}
	seen := make([]remoteValue, len(paths))
	for n, target := range targets {
		if atTargets[n].cutShort {
			if atTargets[n], err = r.complete(ctx, target, known); err != nil {
				return nil, err
			}
		}
		numbers := below[target.String()]
		rest := make([]rawjson.Path, len(numbers))
		for k, i := range numbers {
			rest[k] = paths[i][len(target):]
		}
		for k, value := range atTargets[n].within(rest) {
			seen[numbers[k]] = value
		}
	}
	return seen, nil
}

// complete reads the rest of a value whose first answer was cut short.
func (r remote) complete(ctx context.Context, path rawjson.Path, known answers) (remoteValue, error) {
	data, err := known.at(path)
	if err == nil {
		data, err = r.client.CompleteData(ctx, r.project, path, data)
	}
	return remoteValue{value: valueOf(data), cutShort: data.CutShort, reason: data.Reason}, err
}

// within returns what v shows at paths below it.
func (v remoteValue) within(paths []rawjson.Path) []remoteValue {
	if len(paths) == 1 && len(paths[0]) == 0 {
		return []remoteValue{v}
	}
	seen := make([]remoteValue, len(paths))
	for i, reach := range rawjson.Follow(v.value, paths) {
		seen[i].cutShort = v.cutShort
		if missing, kind := len(paths[i])-reach.Depth, reach.Value.Kind(); missing == 0 {
			seen[i].value = reach.Value
		} else {
			seen[i].orphan = missing > 1 || kind != '{'
			seen[i].obstructed = v.obstructed || !isNothing(reach.Value) && kind != '{'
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

// answers are the results of projects.get_data, by dotted path.
type answers map[string]mcpclient.Result

func (known answers) at(path rawjson.Path) (mcpclient.Data, error) {
	result := known[path.String()]
	if result.Err != nil {
		return mcpclient.Data{}, result.Err
	}
	return mcpclient.ParseData(result.Value)
}

// resolve works out what is at each path, reading what known lacks. A missing
// value may be answered with null or with an error, so for those it asks the parent.
func (r remote) resolve(ctx context.Context, paths []rawjson.Path, known answers) ([]remoteValue, error) {
	seen := make([]remoteValue, len(paths))
	open := pendingReads{}
	for i, path := range paths {
		open.add(path, i)
	}
	for len(open) > 0 {
		if err := r.fetch(ctx, open, known); err != nil {
			return nil, err
		}
		next := pendingReads{}
		for _, read := range open {
			data, err := known.at(read.path)
			if err != nil && (len(read.path) == 0 || !mayMeanMissing(err)) {
				return nil, err
			}
			var below []int
			for _, i := range read.waiting {
				switch {
				case err != nil, len(read.path) > 0 && !data.CutShort && isNothing(valueOf(data)):
					next.add(read.path[:len(read.path)-1], i)
				case len(paths[i]) == len(read.path):
					seen[i] = remoteValue{value: valueOf(data), cutShort: data.CutShort}
				default:
					below = append(below, i)
				}
			}
			if err := deduce(seen, paths, below, len(read.path), data, known); err != nil {
				return nil, err
			}
		}
		open = next
	}
	return seen, nil
}

// pendingReads are paths to read, each with the numbers of the paths that wait for it.
type pendingReads map[string]*pendingRead

type pendingRead struct {
	path    rawjson.Path
	waiting []int
}

func (open pendingReads) add(path rawjson.Path, waiting int) {
	name := path.String()
	if open[name] == nil {
		open[name] = &pendingRead{path: path}
	}
	open[name].waiting = append(open[name].waiting, waiting)
}

func (r remote) fetch(ctx context.Context, open pendingReads, known answers) error {
	var names []string
	var steps []mcpclient.Step
	for name, read := range open {
		if _, ok := known[name]; !ok {
			names, steps = append(names, name), append(steps, mcpclient.DataStep(read.path, true))
		}
	}
	results, err := r.probe(ctx, steps)
	for i := 0; i < len(names) && err == nil; i++ {
		known[names[i]] = results[i]
	}
	return err
}

// deduce fills in the paths numbered below from their ancestor at depth.
func deduce(seen []remoteValue, paths []rawjson.Path, below []int, depth int, ancestor mcpclient.Data, known answers) error {
	if len(below) == 0 {
		return nil
	}
	if !ancestor.CutShort {
		var rest []rawjson.Path
		for _, i := range below {
			rest = append(rest, paths[i][depth:])
		}
		for n, value := range (remoteValue{value: valueOf(ancestor)}).within(rest) {
			seen[below[n]] = value
		}
		return nil
	}
	isObject := depth == 0 || len(ancestor.Keys) > 0
	for _, i := range below {
		own, err := known.at(paths[i])
		if err != nil && !saysMissing(err) {
			return err
		}
		if !isObject || len(paths[i]) > depth+1 {
			seen[i] = remoteValue{orphan: true, obstructed: !isObject}
		} else if listed := slices.Contains(ancestor.Keys, paths[i][depth]); listed || ancestor.MoreKeys || len(ancestor.Keys) == 0 {
			seen[i] = remoteValue{value: valueOf(own), maybeMissing: own.Value == "null" && !listed}
		}
	}
	return nil
}

func valueOf(data mcpclient.Data) jsontext.Value {
	if data.Value == "" {
		return nil
	}
	return jsontext.Value(data.Value)
}

// mayMeanMissing reports whether the parent's value could explain a failed read.
func mayMeanMissing(err error) bool {
	return !mcpclient.IsUnknownAction(err) && isRefusal(err, mcpclient.NotFound, mcpclient.Invalid, mcpclient.Service)
}

// isRefusal reports whether err is of one of the kinds, and will not clear by itself.
func isRefusal(err error, kinds ...mcpclient.Kind) bool {
	e, ok := errors.AsType[*mcpclient.Error](err)
	if !ok {
		return false
	}
	retryable, _ := e.Retryable()
	return !retryable && slices.Contains(kinds, e.Kind)
}

func saysMissing(err error) bool {
	e, _ := errors.AsType[*mcpclient.Error](err)
	said := strings.ToLower(strings.ReplaceAll(e.Code, "_", " ") + " " + e.Message)
	return e.Kind == mcpclient.NotFound || slices.ContainsFunc([]string{"not found", "no such", "not exist", "missing"}, func(words string) bool {
		return strings.Contains(said, words)
	})
}
