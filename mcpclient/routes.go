package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient/rawjson"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// send runs b once, on whichever route the service has.
func (c *Client) send(ctx context.Context, b Batch, credential string, isRead bool) (results []Result, err error) {
	if c.toolsRoute.Load() {
		results, err = c.sendTools(ctx, b, credential, isRead)
	} else if results, err = c.sendSteps(ctx, b, credential); err == nil {
		c.stepsRoute.Store(true)
	} else if ErrorOf(err).noRoute {
		if !c.stepsRoute.Load() {
			results, err = c.sendTools(ctx, b, credential, isRead)
		}
		// A batch beside this one may have shown the route to work meanwhile.
		if c.stepsRoute.Load() {
			ErrorOf(err).noRoute = false
		}
	}
	if err != nil {
		c.learnAPIVersion(soleAction(b.Steps), err)
	} else if len(results) == len(b.Steps) {
		for i, result := range results {
			c.learnAPIVersion(b.Steps[i].Action, result.Err)
		}
	}
	return results, err
}

func (c *Client) sendSteps(ctx context.Context, b Batch, credential string) ([]Result, error) {
	body, err := stepsBody(b)
	if err != nil {
		return nil, err
	}
	return c.post(ctx, request{path: "/", body: body, credential: credential, action: soleAction(b.Steps)},
		func(reply string, root object) ([]Result, error) {
			if b.Body != nil && (len(b.Steps) == 0 || jobID(root) != "") && !root.hasError() && !root.saysNo() {
				return []Result{{Value: rawjson.Compact([]byte(reply)), Job: jobID(root)}}, nil
			}
			if len(b.Steps) == 0 {
				return nil, recipeError(root)
			}
			return stepResults(root, b.Steps)
		})
}

// post sends r, reads the reply and its members with read, and gives every failure its trace id.
func (c *Client) post(ctx context.Context, r request, read func(reply string, root object) ([]Result, error)) ([]Result, error) {
	response, err := c.exchange(ctx, r)
	if err != nil {
		return nil, err
	}
	var results []Result
	root, err := parseReply(response.Body)
	if err == nil {
		results, err = read(response.Body, root)
	}
	trace := traceID(response.Header, root)
	ErrorOf(err).TraceID = trace
	for _, result := range results {
		ErrorOf(result.Err).TraceID = trace
	}
	return results, err
}

func stepsBody(b Batch) ([]byte, error) {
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
		params, err := paramsWithProject(s, b.Project, "project_id")
		if err != nil {
			return nil, err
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
func paramsWithProject(s Step, project ProjectID, names ...string) (jsontext.Value, error) {
	params, err := encode(s.Params)
	switch {
	case err != nil:
		return nil, err
	case string(params) == "null":
		params = []byte("{}")
	case params[0] != '{':
		return nil, Errorf(Invalid, "The parameters of %s must be a JSON object.", s.Action)
	}
	if project == 0 || IsAccountAction(s.Action) {
		return params, nil
	}
	var given []string
	scanner := jsontext.NewDecoder(bytes.NewBuffer(params), rawjson.Verbatim) // it reads a Buffer in place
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
func (c *Client) sendTools(ctx context.Context, b Batch, credential string, isRead bool) ([]Result, error) {
	bodies, err := toolBodies(b, isRead)
	if err != nil {
		return nil, err
	}
	results := allFailed(b, notRun())
	call := func(i int) error {
		action := b.Steps[i].Action
		one, err := c.post(ctx, request{path: "/tools", body: bodies[i], credential: credential, action: action},
			func(_ string, root object) ([]Result, error) { return []Result{toolResult(root, action)}, nil })
		if results[i].Err = err; err == nil {
			c.toolsRoute.Store(true)
			results[i] = one[0]
		}
		return err
	}
	if isRead && b.KeepGoing && b.onlyKnownReads() {
		inParallel(2*parallelRequests, b.Steps, func(i int, _ Step) { _ = call(i) }) // failures are in results
		if ErrorOf(results[0].Err).noRoute && !c.toolsRoute.Load() {
			return nil, results[0].Err
		}
		return results, nil
	}
	for i := range b.Steps {
		if err := call(i); err != nil && i == 0 {
			return nil, err
		}
		if results[i].Err != nil && !b.KeepGoing {
			break
		}
	}
	return results, nil
}

// toolBodies builds every request first, so that a refusal comes before any is sent.
func toolBodies(b Batch, isRead bool) ([][]byte, error) {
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
		arguments, err := paramsWithProject(s, b.Project, names...)
		if err != nil {
			return nil, err
		}
		call := Params{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": Params{"name": s.Action, "arguments": arguments}}
		if bodies[i], err = encode(call); err != nil {
			return nil, err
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
	body, err := encode(Params{"params": params})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeLimit(false))
	defer cancel()
	results, err := c.post(ctx, request{path: "/tools/" + action, body: body, action: action},
		func(reply string, _ object) ([]Result, error) {
			return []Result{unwrap(gjson.Parse(reply), action)}, nil
		})
	if err != nil {
		return nil, writeError(err)
	}
	return results[0].Value, writeError(results[0].Err)
}
