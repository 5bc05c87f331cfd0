package changes

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// An answer is one result of projects.get_data.
type answer struct {
	mcpclient.Data
	err error
}

// answers are kept by dotted path.
type answers map[string]answer

func answerOf(result mcpclient.Result) (a answer) {
	if a.err = result.Err; a.err == nil {
		a.Data, a.err = mcpclient.ParseData(result.Value)
	}
	return a
}

func (a answer) seen() remoteValue {
	v := remoteValue{cutShort: a.CutShort, reason: a.Reason}
	if a.Value != "" {
		v.value = jsontext.Value(a.Value)
	}
	return v
}

// fetch reads the paths that known lacks.
func (r remote) fetch(ctx context.Context, known answers, paths ...rawjson.Path) error {
	var names []string
	var steps []mcpclient.Step
	for _, same := range groupBy(paths, rawjson.Path.String) {
		if _, isKnown := known[same[0].String()]; !isKnown {
			names, steps = append(names, same[0].String()), append(steps, mcpclient.DataStep(same[0], true))
		}
	}
	results, err := r.probe(ctx, steps)
	for i := 0; i < len(names) && err == nil; i++ {
		known[names[i]] = answerOf(results[i])
	}
	return err
}

// readPaths reads paths of the data whole. One that the service cannot address is read through its parent.
func (r remote) readPaths(ctx context.Context, paths []rawjson.Path, known answers) ([]remoteValue, error) {
	targets := make([]rawjson.Path, len(paths))
	for i, path := range paths {
		targets[i] = mcpclient.AddressablePrefix(path)
	}
	atTargets, err := r.resolve(ctx, targets, known)
	if err != nil {
		return nil, err
	}
	return viaAncestors(paths, targets, func(i int, below []rawjson.Path) (_ []remoteValue, err error) {
		if atTargets[i].cutShort {
			atTargets[i], err = r.complete(ctx, targets[i], known)
		}
		return atTargets[i].within(below), err
	})
}

// complete reads the rest of a value whose first answer was cut short.
func (r remote) complete(ctx context.Context, path rawjson.Path, known answers) (remoteValue, error) {
	a := known[path.String()]
	if a.err == nil {
		a.Data, a.err = r.client.CompleteData(ctx, r.project, path, a.Data)
	}
	return a.seen(), a.err
}

// resolve works out what is at each path, reading what known lacks. A missing
// value may be answered with null or with an error, so for those it asks the parent.
func (r remote) resolve(ctx context.Context, paths []rawjson.Path, known answers) ([]remoteValue, error) {
	asked := slices.Clone(paths)
	for climbed := true; climbed; {
		if err := r.fetch(ctx, known, asked...); err != nil {
			return nil, err
		}
		climbed = false
		for i, path := range asked {
			switch a := known[path.String()]; {
			case a.err != nil && (len(path) == 0 || !mayMeanMissing(a.err)):
				return nil, a.err
			case a.err != nil, len(path) > 0 && !a.CutShort && (a.Value == "" || a.Value == "null"):
				asked[i], climbed = path[:len(path)-1], true
			}
		}
	}
	return viaAncestors(paths, asked, func(i int, below []rawjson.Path) ([]remoteValue, error) { return known.deduce(asked[i], below) })
}

// viaAncestors returns what is at each path, given an ancestor of each. So that an ancestor is read only once,
// look gets the number of its first path, and the way from it to every path that shares it.
func viaAncestors(paths, ancestors []rawjson.Path, look func(first int, below []rawjson.Path) ([]remoteValue, error)) ([]remoteValue, error) {
	seen, numbers := make([]remoteValue, len(paths)), make([]int, len(paths))
	for i := range numbers {
		numbers[i] = i
	}
	for _, group := range groupBy(numbers, func(i int) string { return ancestors[i].String() }) {
		below := make([]rawjson.Path, len(group))
		for k, i := range group {
			below[k] = paths[i][len(ancestors[i]):]
		}
		values, err := look(group[0], below)
		if err != nil {
			return nil, err
		}
		for k, i := range group {
			seen[i] = values[k]
		}
	}
	return seen, nil
}

// deduce returns what the answers show at paths below an ancestor. If that was cut short, only its keys tell.
func (known answers) deduce(path rawjson.Path, below []rawjson.Path) ([]remoteValue, error) {
	ancestor := known[path.String()]
	if !ancestor.CutShort {
		return ancestor.seen().within(below), nil
	}
	seen, isObject := make([]remoteValue, len(below)), len(path) == 0 || len(ancestor.Keys) > 0
	for i, rest := range below {
		switch own := known[slices.Concat(path, rest).String()]; {
		case len(rest) == 0:
			seen[i] = own.seen()
		case own.err != nil && !saysMissing(own.err):
			return nil, own.err
		case !isObject:
			seen[i] = remoteValue{gap: len(rest), obstructed: true}
		case len(rest) > 1:
			seen[i].gap = len(rest) - 1
		case slices.Contains(ancestor.Keys, rest[0]):
			seen[i] = own.seen()
		case ancestor.MoreKeys || len(ancestor.Keys) == 0:
			seen[i] = remoteValue{value: own.seen().value, maybeMissing: own.Value == "null"}
		}
	}
	return seen, nil
}

// mayMeanMissing reports whether the parent's value could explain a failed read.
func mayMeanMissing(err error) bool {
	return !mcpclient.IsUnknownAction(err) && isRefusal(err, mcpclient.NotFound, mcpclient.Invalid, mcpclient.Service)
}

// isRefusal reports whether err is of one of the kinds, and will not clear by itself.
func isRefusal(err error, kinds ...mcpclient.Kind) bool {
	e := mcpclient.ErrorOf(err)
	retryable, _ := e.Retryable()
	return !retryable && slices.Contains(kinds, e.Kind)
}

func saysMissing(err error) bool {
	e := mcpclient.ErrorOf(err)
	said := strings.ToLower(strings.ReplaceAll(e.Code, "_", " ") + " " + e.Message)
	return e.Kind == mcpclient.NotFound || slices.ContainsFunc([]string{"not found", "no such", "not exist", "missing"}, func(words string) bool {
		return strings.Contains(said, words)
	})
}
