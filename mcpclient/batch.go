package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
)

// A Step is one action with its parameters.
type Step struct {
	ID     string // default: s1, s2, …
	Action string
	// Params is anything that marshals to a JSON object, such as [Params] or a
	// jsontext.Value. The batch's project is added as project_id.
	Params any
}

// Params are an action's parameters. Give users' JSON as jsontext.Value.
type Params = map[string]any

// A Batch is up to [MaxSteps] steps in one project, run in order and not atomically.
type Batch struct {
	Project ProjectID
	Steps   []Step
	// KeepGoing runs the remaining steps after one has failed.
	KeepGoing bool
	// ReadOnly vouches that no step changes anything (a dry run, say), though
	// [IsKnownRead] does not know it. The batch is then treated as a read.
	ReadOnly bool
	// Body, if set, is sent as it is in place of a body built from the fields
	// above. Project and the ID and Action of Steps must describe it, and only
	// ReadOnly makes it a read. If it has no steps (a recipe) or is queued as a
	// job, the only result is the service's whole reply.
	Body jsontext.Value
}

func (b Batch) onlyKnownReads() bool {
	return !slices.ContainsFunc(b.Steps, func(s Step) bool { return !IsKnownRead(s.Action) })
}

// A Result is the outcome of one step.
type Result struct {
	Value jsontext.Value // the payload, out of any envelope
	Err   error
	// Job is set on the only result of a batch that the service queued. See [Client.Follow].
	Job string
}

// Call runs one action in a project, or with project 0 in none.
func (c *Client) Call(ctx context.Context, project ProjectID, action string, params any) (jsontext.Value, error) {
	results, err := c.Run(ctx, Batch{Project: project, Steps: []Step{{Action: action, Params: params}}})
	if err != nil {
		return nil, err
	}
	return results[0].Value, results[0].Err
}

// Run sends a batch. It returns one result for each step, or an error if the
// batch failed as a whole.
func (c *Client) Run(ctx context.Context, b Batch) ([]Result, error) {
	if len(b.Steps) > MaxSteps || (len(b.Steps) == 0 && b.Body == nil) {
		return nil, Errorf(Invalid, "A batch holds 1 to %d steps, and this one has %d.", MaxSteps, len(b.Steps))
	}
	b.Steps = slices.Clone(b.Steps)
	for i := range b.Steps {
		if b.Steps[i].ID == "" {
			b.Steps[i].ID = fmt.Sprintf("s%d", i+1)
		}
	}
	isWrite := !b.ReadOnly && (b.Body != nil || !b.onlyKnownReads())
	if isWrite {
		if err := c.beforeWrite(ctx, b.Project); err != nil {
			return nil, err
		}
	}
	credential, err := c.credential(ctx, b.Project)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeLimit(!b.onlyKnownReads() || b.Body != nil))
	defer cancel()
	return c.observe(ctx, b.Project, credential, func(ctx context.Context) ([]Result, *Error) {
		if isWrite {
			return c.write(ctx, b, credential)
		}
		results, failure := c.read(ctx, b, credential)
		if KindOf(verdict(results, failure)) == Unauthorized && c.options.Renew != nil {
			if renewed := c.options.Renew(ctx, b.Project, credential); renewed != "" {
				return c.read(ctx, b, renewed)
			}
		}
		return results, failure
	})
}

func (c *Client) beforeWrite(ctx context.Context, project ProjectID) error {
	if c.options.BeforeWrite == nil {
		return nil
	}
	return c.options.BeforeWrite(ctx, project)
}

// verdict is the error of a call in which no step succeeded.
func verdict(results []Result, failure *Error) error {
	if failure != nil {
		return failure
	}
	if slices.ContainsFunc(results, func(r Result) bool { return r.Err == nil }) || len(results) == 0 {
		return nil
	}
	return results[0].Err
}

// observe runs a call and tells the observer how it went.
func (c *Client) observe(ctx context.Context, project ProjectID, credential string, call func(context.Context) ([]Result, *Error)) ([]Result, error) {
	done := func(error) {}
	if c.options.Observe != nil {
		done = c.options.Observe(project)
	}
	results, failure := call(ctx)
	failure.blameToken(credential)
	for _, result := range results {
		e, _ := errors.AsType[*Error](result.Err)
		e.blameToken(credential)
	}
	done(verdict(results, failure))
	if failure != nil {
		return nil, failure
	}
	return results, nil
}

// write sends b once, whatever happens.
func (c *Client) write(ctx context.Context, b Batch, credential string) ([]Result, *Error) {
	defer c.cache.invalidateAfter(b)
	results, failure := c.send(ctx, b, credential, false)
	if failure != nil && failure.ambiguous {
		return nil, asOutcomeUnknown(failure)
	}
	for i, result := range results {
		if e, ok := errors.AsType[*Error](result.Err); ok && e.ambiguous && !IsKnownRead(b.Steps[i].Action) {
			results[i].Err = asOutcomeUnknown(e)
		}
	}
	return results, failure
}

// read sends b, and again while a passing fault may clear within the timeout.
func (c *Client) read(ctx context.Context, b Batch, credential string) (results []Result, failure *Error) {
	independent := b.KeepGoing && b.Body == nil && len(b.Steps) > 1
	retry(ctx, func() *Error {
		if independent && results != nil {
			c.readAlone(ctx, b, credential, results, func(_ Step, e *Error) bool { return e.transient })
		} else if results, failure = c.send(ctx, b, credential, true); failure != nil {
			if !independent || !failure.mayBeOneStep() {
				return failure
			}
			results, failure = slices.Repeat([]Result{{Err: notRun()}}, len(b.Steps)), nil
		}
		if independent {
			c.readAlone(ctx, b, credential, results, func(s Step, e *Error) bool {
				// The account's reads only ride along, and must outlast a project that is closed or gone.
				return e.unanswered || (b.Project != 0 && IsAccountAction(s.Action) && e.isVerdict())
			})
		}
		for _, result := range results {
			if e, ok := errors.AsType[*Error](result.Err); ok && e.transient {
				return e
			}
		}
		return nil
	})
	if failure != nil && failure.transient && ctx.Err() != nil {
		failure = Interrupted(ctx)
	}
	return results, failure
}

// mayBeOneStep reports whether a single step can have failed a whole batch in
// this way, by being refused, crashing the service or overfilling the reply.
func (e *Error) mayBeOneStep() bool {
	return !e.Unreachable() && (e.isVerdict() || (e.Kind == Service && !e.transient))
}

// readAlone replaces each result whose error is picked with that of its step sent by itself.
func (c *Client) readAlone(ctx context.Context, b Batch, credential string, results []Result, picked func(Step, *Error) bool) {
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, step := range b.Steps {
		if e, ok := errors.AsType[*Error](results[i].Err); !ok || !picked(step, e) {
			continue
		}
		group.Go(func() error {
			single := Batch{Project: b.Project, Steps: []Step{{ID: "s1", Action: step.Action, Params: step.Params}}}
			if IsAccountAction(step.Action) {
				single.Project = 0
			}
			if alone, failure := c.send(ctx, single, credential, true); failure != nil {
				results[i] = Result{Err: failure}
			} else {
				results[i] = alone[0]
			}
			return nil
		})
	}
	_ = group.Wait() // failures are in results
}

// Get reads a path below the base URL, such as "/actions", with the credential
// for project and the retries of any read.
func (c *Client) Get(ctx context.Context, project ProjectID, path string, header http.Header) (*Response, error) {
	credential, err := c.credential(ctx, project)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeLimit(false))
	defer cancel()
	var response *Response
	var failure *Error
	retry(ctx, func() *Error {
		response, failure = c.exchange(ctx, request{path: path, header: header, credential: credential})
		failure.blameToken(credential)
		return failure
	})
	if failure != nil {
		return nil, failure
	}
	return response, nil
}
