package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// send runs b once, on whichever route the service has.
func (c *Client) send(ctx context.Context, b Batch, credential string, isRead bool) (results []Result, failure *Error) {
	if c.toolsRoute.Load() {
		results, failure = c.sendTools(ctx, b, credential, isRead)
	} else if results, failure = c.sendSteps(ctx, b, credential); failure == nil {
		c.stepsRoute.Store(true)
	} else if failure.noRoute {
		if !c.stepsRoute.Load() {
			results, failure = c.sendTools(ctx, b, credential, isRead)
		}
		// A batch beside this one may have shown the route to work meanwhile.
		if failure != nil && c.stepsRoute.Load() {
			failure.noRoute = false
		}
	}
	if failure != nil {
		c.learnAPIVersion(soleAction(b.Steps), failure)
	}
	if len(results) == len(b.Steps) {
		for i, result := range results {
			c.learnAPIVersion(b.Steps[i].Action, result.Err)
		}
	}
	return results, failure
}

func (c *Client) sendSteps(ctx context.Context, b Batch, credential string) ([]Result, *Error) {
	body, failure := stepsBody(b)
	if failure != nil {
		return nil, failure
	}
	return c.post(ctx, request{path: "/", body: body, credential: credential, action: soleAction(b.Steps)},
		func(root object) ([]Result, *Error) {
			if b.Body != nil && (len(b.Steps) == 0 || jobID(root) != "") && !root.hasError() && !root.saysNo() {
				whole, failure := encode(root.raw())
				return []Result{{Value: whole, Job: jobID(root)}}, failure
			}
			return stepResults(root, b.Steps)
		})
}

// post sends r, reads the reply with read, and gives every failure its trace id.
func (c *Client) post(ctx context.Context, r request, read func(object) ([]Result, *Error)) ([]Result, *Error) {
	response, failure := c.exchange(ctx, r)
	if failure != nil {
		return nil, failure
	}
	var results []Result
	root, failure := parseReply(response.Body)
	if failure == nil {
		results, failure = read(root)
	}
	if failure != nil {
		failure.TraceID = traceID(response.Header, root)
	}
	for _, result := range results {
		if e, ok := errors.AsType[*Error](result.Err); ok {
			e.TraceID = traceID(response.Header, root)
		}
	}
	return results, failure
}

func stepsBody(b Batch) ([]byte, *Error) {
	if b.Body != nil {
		return b.Body, nil
	}
	type step struct {
		ID     string         `json:"id"`
		Action string         `json:"action"`
		Params jsontext.Value `json:"params"`
	}
	var body struct {
		Steps   []step `json:"steps"`
		Context struct {
			Project ProjectID `json:"project_id"`
		} `json:"context,omitzero"`
		Options struct {
			StopOnError bool   `json:"stopOnError"`
			Intent      string `json:"execution_intent,omitzero"`
		} `json:"options"`
	}
	size := 0
	for _, s := range b.Steps {
		params, failure := paramsWithProject(s, b.Project, "project_id")
		if failure != nil {
			return nil, failure
		}
		body.Steps = append(body.Steps, step{s.ID, s.Action, params})
		size += len(params)
	}
	body.Context.Project = b.Project
	body.Options.StopOnError = !b.KeepGoing
	if !b.onlyKnownReads() {
		body.Options.Intent = "direct"
	}
	return encodeSized(body, size)
}

// paramsWithProject encodes a step's parameters and gives the project under each of names.
func paramsWithProject(s Step, project ProjectID, names ...string) (jsontext.Value, *Error) {
	params, failure := encode(s.Params)
	switch {
	case failure != nil:
		return nil, failure
	case string(params) == "null":
		params = []byte("{}")
	case params[0] != '{':
		return nil, Errorf(Invalid, "The parameters of %s must be a JSON object.", s.Action)
	}
	if project == 0 || IsAccountAction(s.Action) {
		return params, nil
	}
	var given []string
	scanner := jsontext.NewDecoder(bytes.NewBuffer(params), verbatim) // it reads a Buffer in place
	for _, err := scanner.ReadToken(); err == nil && scanner.PeekKind() == '"'; {
		token, _ := scanner.ReadToken() // the text was valid when it was encoded
		name := token.String()
		var value jsontext.Value
		if value, err = scanner.ReadValue(); name == "project_id" || name == "_project_id" {
			if given = append(given, name); gjson.ParseBytes(value).String() != project.String() {
				return nil, Errorf(Invalid, "The parameters of %s name project %s, but the call is for project %s.", s.Action, Line(string(value), 60), project)
			}
		}
	}
	for _, name := range names {
		if !slices.Contains(given, name) {
			params = bytes.TrimSuffix(params, []byte("}"))
			if len(params) > 1 {
				params = append(params, ',')
			}
			params = fmt.Appendf(params, `"%s":%d}`, name, project)
		}
	}
	return params, nil
}

// sendTools runs b on the older route, which takes one action a request and has
// no context.
func (c *Client) sendTools(ctx context.Context, b Batch, credential string, isRead bool) ([]Result, *Error) {
	bodies, failure := toolBodies(b, isRead)
	if failure != nil {
		return nil, failure
	}
	results := slices.Repeat([]Result{{Err: notRun()}}, len(b.Steps))
	call := func(i int) *Error {
		action := b.Steps[i].Action
		one, failure := c.post(ctx, request{path: "/tools", body: bodies[i], credential: credential, action: action},
			func(root object) ([]Result, *Error) { return []Result{toolResult(root, action)}, nil })
		if failure != nil {
			results[i].Err = failure
			return failure
		}
		c.toolsRoute.Store(true)
		results[i] = one[0]
		return nil
	}
	if isRead && b.KeepGoing && b.onlyKnownReads() {
		var group errgroup.Group
		group.SetLimit(2 * parallelRequests)
		for i := range b.Steps {
			group.Go(func() error { _ = call(i); return nil }) // failures are in results
		}
		_ = group.Wait()
		if e, ok := errors.AsType[*Error](results[0].Err); ok && e.noRoute && !c.toolsRoute.Load() {
			return nil, e
		}
		return results, nil
	}
	for i := range b.Steps {
		if failure := call(i); failure != nil && i == 0 {
			return nil, failure
		}
		if results[i].Err != nil && !b.KeepGoing {
			break
		}
	}
	return results, nil
}

// toolBodies builds every request first, so that a refusal comes before any is sent.
func toolBodies(b Batch, isRead bool) ([][]byte, *Error) {
	if b.Body != nil {
		return nil, Errorf(NotFound, "%s The older /tools route cannot run a batch.", MessageEndpointNotFound)
	}
	bodies := make([][]byte, len(b.Steps))
	for i, s := range b.Steps {
		names := []string{"project_id"}
		if strings.HasPrefix(s.Action, "logic.") {
			names = append(names, "_project_id")
		} else if !isRead && b.Project != 0 && declared[s.Action].ID == "" {
			if own, _ := encode(s.Params); !gjson.GetBytes(own, "project_id").Exists() {
				return nil, Errorf(Invalid, "%s was not sent: this service has only the older /tools route, where the action cannot be tied to project %s. If it takes project_id, give that among its parameters.", s.Action, b.Project)
			}
		}
		arguments, failure := paramsWithProject(s, b.Project, names...)
		if failure != nil {
			return nil, failure
		}
		call := Params{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": Params{"name": s.Action, "arguments": arguments}}
		if bodies[i], failure = encode(call); failure != nil {
			return nil, failure
		}
	}
	return bodies, nil
}

// CallTool runs one action through POST /tools/{action} with no credential. That
// is how an anonymous project is made. The call is treated as a write.
func (c *Client) CallTool(ctx context.Context, action string, params any) (jsontext.Value, error) {
	if err := c.beforeWrite(ctx, 0); err != nil {
		return nil, err
	}
	body, failure := encode(Params{"params": params})
	if failure != nil {
		return nil, failure
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeLimit(false))
	defer cancel()
	response, failure := c.exchange(ctx, request{path: "/tools/" + action, body: body, action: action})
	if failure == nil {
		_, failure = parseReply(response.Body)
	}
	if failure == nil {
		result := unwrap(gjson.Parse(response.Body), action)
		if failure, _ = errors.AsType[*Error](result.Err); failure == nil {
			return result.Value, nil
		}
	}
	if failure.ambiguous {
		return nil, asOutcomeUnknown(failure)
	}
	return nil, failure
}
