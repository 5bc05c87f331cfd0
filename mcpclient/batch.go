package mcpclient

import (
	"context"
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
	done := func(error) {}
	if c.options.Observe != nil {
		done = c.options.Observe(b.Project)
	}
	send := c.readOrRenew
	if isWrite {
		send = c.write
	}
	results, err := send(ctx, b, credential)
	rewordForToken(err, credential)
	for _, result := range results {
		rewordForToken(result.Err, credential)
	}
	done(overallError(results, err))
	return results, err
}

// RunEach is [Client.Run] with the failure of the whole batch given to each step.
func (c *Client) RunEach(ctx context.Context, b Batch) []Result {
	results, err := c.Run(ctx, b)
	if err != nil {
		return allFailed(b, err)
	}
	return results
}

func allFailed(b Batch, err error) []Result { return slices.Repeat([]Result{{Err: err}}, len(b.Steps)) }

func (c *Client) beforeWrite(ctx context.Context, project ProjectID) error {
	if c.options.BeforeWrite == nil {
		return nil
	}
	return c.options.BeforeWrite(ctx, project)
}

// overallError is the error of a call in which no step succeeded, and otherwise nil.
func overallError(results []Result, err error) error {
	if err != nil || len(results) == 0 || slices.ContainsFunc(results, func(r Result) bool { return r.Err == nil }) {
		return err
	}
	return results[0].Err
}

// write sends b once, whatever happens.
func (c *Client) write(ctx context.Context, b Batch, credential string) ([]Result, error) {
	defer c.cache.invalidateAfter(b)
	results, err := c.send(ctx, b, credential, false)
	restateWrites(results, b.Steps)
	return results, writeError(err)
}

// restateWrites applies writeError to the result of each step that writes.
func restateWrites(results []Result, steps []Step) {
	for i, result := range results {
		if result.Err != nil && !IsKnownRead(steps[i].Action) {
			results[i].Err = writeError(result.Err)
		}
	}
}

// readOrRenew reads once more if the credential is rejected and can be renewed.
func (c *Client) readOrRenew(ctx context.Context, b Batch, credential string) ([]Result, error) {
	results, err := c.read(ctx, b, credential)
	if KindOf(overallError(results, err)) == Unauthorized && c.options.Renew != nil {
		if renewed := c.options.Renew(ctx, b.Project, credential); renewed != "" {
			return c.read(ctx, b, renewed)
		}
	}
	return results, err
}

// read sends b, and again while a passing fault may clear within the timeout.
func (c *Client) read(ctx context.Context, b Batch, credential string) (results []Result, err error) {
	independent := b.KeepGoing && b.Body == nil && len(b.Steps) > 1
	retry(ctx, func() error {
		if independent && results != nil {
			c.readAlone(ctx, b, credential, results, func(_ Step, e *Error) bool { return e.transient })
		} else if results, err = c.send(ctx, b, credential, true); err != nil {
			if !independent || !ErrorOf(err).mayBeOneStep() {
				return err
			}
			results, err = allFailed(b, notRun()), nil
		}
		if independent {
			c.readAlone(ctx, b, credential, results, func(s Step, e *Error) bool {
				// The account's reads only ride along, and must outlast a project that is closed or gone.
				return e.unanswered || (b.Project != 0 && IsAccountAction(s.Action) && e.isRefusal())
			})
		}
		for _, result := range results {
			if ErrorOf(result.Err).transient {
				return result.Err
			}
		}
		return nil
	})
	if ErrorOf(err).transient && ctx.Err() != nil {
		err = Interrupted(ctx)
	}
	return results, err
}

// mayBeOneStep reports whether a single step can have failed a whole batch in
// this way, by being refused, crashing the service or overfilling the reply.
func (e *Error) mayBeOneStep() bool {
	return !e.Unreachable() && (e.isRefusal() || (e.Kind == Service && !e.transient))
}

// readAlone replaces each result whose error is picked with that of its step sent by itself.
func (c *Client) readAlone(ctx context.Context, b Batch, credential string, results []Result, picked func(Step, *Error) bool) {
	var indexes []int
	for i, step := range b.Steps {
		if picked(step, ErrorOf(results[i].Err)) {
			indexes = append(indexes, i)
		}
	}
	inParallel(parallelRequests, indexes, func(_, i int) {
		step := b.Steps[i]
		single := Batch{Project: b.Project, Steps: []Step{{ID: "s1", Action: step.Action, Params: step.Params}}}
		if IsAccountAction(step.Action) {
			single.Project = 0
		}
		alone, err := c.send(ctx, single, credential, true)
		if results[i] = (Result{Err: err}); err == nil {
			results[i] = alone[0]
		}
	})
}

// inParallel calls work for each item, at most limit at a time, and waits for them all.
func inParallel[T any](limit int, items []T, work func(i int, item T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error { work(i, item); return nil })
	}
	_ = group.Wait() // work cannot fail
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
	retry(ctx, func() error {
		response, err = c.exchange(ctx, request{path: path, header: header, credential: credential})
		return err
	})
	rewordForToken(err, credential)
	return response, err
}
