package documents

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

const parallelBatches = 6

// remote is one document's place on the service.
type remote struct {
	address
	client *mcpclient.Client
}

func (r remote) place() place { return place{r.client.BaseURL(), r.URI()} }

// byPath reports whether the document is read and written path by path. It
// turns false when a call shows the service to be classic.
func (r remote) byPath() bool { return r.IsData() && r.client.APIVersion() != mcpclient.Classic }

// A sighting is what a read showed at one path.
type sighting struct {
	value jsontext.Value // nil if there is none
	// cutShort is set if value is only a part, or an outline.
	cutShort bool
	// orphan is set if the path's parent is missing or no object.
	orphan bool
	// obstructed is set if the way to the path ends at a value that a write would destroy.
	obstructed bool
	// maybeMissing is set if value is null, and may be the service's word for none.
	maybeMissing bool
}

// look reads paths afresh, by whichever means the service has.
func (r remote) look(ctx context.Context, paths ...rawjson.Path) ([]sighting, error) {
	if r.byPath() {
		if seen, err := r.lookByPath(ctx, paths); err == nil || r.byPath() {
			return seen, err
		}
	}
	results, err := r.probe(ctx, []mcpclient.Step{r.wholeStep()})
	if err != nil {
		return nil, err
	}
	whole, err := r.parseWhole(results[0])
	if err != nil {
		return nil, err
	}
	return whole.within(paths), nil
}

func (r remote) lookByPath(ctx context.Context, paths []rawjson.Path) ([]sighting, error) {
	targets := make([]rawjson.Path, len(paths))
	for i, path := range paths {
		targets[i] = addressablePart(path)
	}
	seen, err := r.resolve(ctx, targets, answers{})
	for i := range seen {
		if rest := paths[i][len(targets[i]):]; len(rest) > 0 {
			seen[i] = seen[i].within([]rawjson.Path{rest})[0]
		}
	}
	return seen, err
}

// within returns what s shows at paths below it.
func (s sighting) within(paths []rawjson.Path) []sighting {
	if len(paths) == 1 && len(paths[0]) == 0 {
		return []sighting{s}
	}
	seen := make([]sighting, len(paths))
	for i, reach := range rawjson.Follow(s.value, paths) {
		seen[i].cutShort = s.cutShort
		if missing, kind := len(paths[i])-reach.Depth, reach.Value.Kind(); missing == 0 {
			seen[i].value = reach.Value
		} else {
			seen[i].orphan = missing > 1 || kind != '{'
			seen[i].obstructed = reach.Value != nil && kind != '{' && kind != 'n'
		}
	}
	return seen
}

// wholeStep reads a rule, an asset, or the project whose data the classic service gives whole.
func (r remote) wholeStep() mcpclient.Step {
	if kind := r.record(); kind != nil {
		return mcpclient.Step{Action: kind.Get, Params: mcpclient.Params{kind.IDParam: r.ID}}
	}
	return mcpclient.Step{Action: mcpclient.ActionGetProject}
}

func (r remote) parseWhole(result mcpclient.Result) (sighting, error) {
	if result.Err != nil {
		return sighting{}, result.Err
	}
	shape := mcpclient.ProjectShape
	if kind := r.record(); kind != nil {
		shape = kind.Shape
	}
	record, err := shape.Parse(result.Value)
	if err != nil {
		return sighting{}, err
	}
	fields := gjson.Parse(record.JSON).Map()
	value := record.JSON
	switch data := fields["data"]; {
	case r.record() != nil:
	case data.Raw == "null":
		value = "{}"
	case data.IsObject():
		value = data.Raw
	default: // to take this for empty data could erase it at the next save
		return sighting{}, mcpclient.Errorf(mcpclient.Service, "The service sent project %s without its data.", r.Project)
	}
	cutShort := slices.ContainsFunc([]string{"truncated", "_truncated", "data_truncated"}, func(name string) bool { return fields[name].Type == gjson.True })
	return sighting{value: jsontext.Value(value), cutShort: cutShort}, nil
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
			some, err := r.client.Run(ctx, mcpclient.Batch{Project: r.Project, Steps: batch, KeepGoing: len(batch) > 1, ReadOnly: true})
			copy(results[start:], some)
			return err
		})
	}
	return results, group.Wait()
}

// answers are the results of projects.get_data, by dotted path.
type answers map[string]mcpclient.Result

// resolve works out what is at each path, reading what known lacks. A missing
// node may be answered with null or with an error, so for those it asks the parent.
func (r remote) resolve(ctx context.Context, paths []rawjson.Path, known answers) ([]sighting, error) {
	seen := make([]sighting, len(paths))
	open := map[string]*question{}
	for i, path := range paths {
		ask(open, path, i)
	}
	for len(open) > 0 {
		if err := r.fetch(ctx, open, known); err != nil {
			return nil, err
		}
		next := map[string]*question{}
		for name, q := range open {
			data, err := parseAnswer(known[name])
			if err != nil && (len(q.path) == 0 || !mayMeanMissing(err)) {
				return nil, err
			}
			var below []int
			for _, i := range q.about {
				switch {
				case err != nil, len(q.path) > 0 && !data.CutShort && (data.Value == "" || data.Value == "null"):
					ask(next, q.path[:len(q.path)-1], i)
				case len(paths[i]) == len(q.path):
					seen[i] = sighting{value: valueOf(data), cutShort: data.CutShort}
				default:
					below = append(below, i)
				}
			}
			if err := deduce(seen, paths, below, len(q.path), data, known); err != nil {
				return nil, err
			}
		}
		open = next
	}
	return seen, nil
}

// A question is a path to read, and the numbers of the paths that wait for it.
type question struct {
	path  rawjson.Path
	about []int
}

func ask(open map[string]*question, path rawjson.Path, about int) {
	name := path.String()
	if open[name] == nil {
		open[name] = &question{path: path}
	}
	open[name].about = append(open[name].about, about)
}

func (r remote) fetch(ctx context.Context, open map[string]*question, known answers) error {
	var names []string
	var steps []mcpclient.Step
	for name, q := range open {
		if _, ok := known[name]; !ok {
			names, steps = append(names, name), append(steps, mcpclient.DataStep(q.path, true))
		}
	}
	results, err := r.probe(ctx, steps)
	for i, name := range names {
		known[name] = results[i]
	}
	return err
}

// deduce fills in the paths numbered below from their ancestor at depth.
func deduce(seen []sighting, paths []rawjson.Path, below []int, depth int, ancestor mcpclient.Data, known answers) error {
	if len(below) == 0 {
		return nil
	}
	if !ancestor.CutShort {
		var rest []rawjson.Path
		for _, i := range below {
			rest = append(rest, paths[i][depth:])
		}
		for n, s := range (sighting{value: valueOf(ancestor)}).within(rest) {
			seen[below[n]] = s
		}
		return nil
	}
	isObject := len(ancestor.Keys) > 0 || !strings.HasPrefix(ancestor.Value, "[") && !strings.HasPrefix(ancestor.Value, `"`)
	listed := setOf(ancestor.Keys)
	for _, i := range below {
		own, err := parseAnswer(known[paths[i].String()])
		if err != nil && !saysMissing(err) {
			return err
		}
		if !isObject || len(paths[i]) > depth+1 {
			seen[i] = sighting{orphan: true, obstructed: !isObject}
		} else {
			seen[i] = sighting{value: valueOf(own), maybeMissing: own.Value == "null" && !listed[paths[i][depth]]}
		}
	}
	return nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func parseAnswer(result mcpclient.Result) (mcpclient.Data, error) {
	if result.Err != nil {
		return mcpclient.Data{}, result.Err
	}
	return mcpclient.ParseData(result.Value)
}

func valueOf(data mcpclient.Data) jsontext.Value {
	if data.Value == "" {
		return nil
	}
	return jsontext.Value(data.Value)
}

// mayMeanMissing reports whether the parent's value could explain a failed read.
func mayMeanMissing(err error) bool {
	e, ok := errors.AsType[*mcpclient.Error](err)
	if !ok || mcpclient.IsUnknownAction(err) {
		return false
	}
	passing, _ := e.Retryable()
	return !passing && slices.Contains([]mcpclient.Kind{mcpclient.NotFound, mcpclient.Invalid, mcpclient.Service}, e.Kind)
}

func saysMissing(err error) bool {
	e, _ := errors.AsType[*mcpclient.Error](err)
	said := strings.ToLower(strings.ReplaceAll(e.Code, "_", " ") + " " + e.Message)
	return e.Kind == mcpclient.NotFound || slices.ContainsFunc([]string{"not found", "no such", "not exist", "missing"}, func(words string) bool {
		return strings.Contains(said, words)
	})
}
