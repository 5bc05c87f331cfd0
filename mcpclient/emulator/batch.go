package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const maxSteps = 50

func batchSteps(x *exchange) []*node {
	var steps []*node
	if list := x.body.get("steps"); list.is('[') {
		for _, item := range list.entries() {
			steps = append(steps, item.value)
		}
	}
	return steps
}

// batch is the progress of one POST /mcp.
type batch struct {
	context  *node
	results  map[string]*node  // of the steps that succeeded
	previews map[string]string // the digest from each dry run, by path
}

func (s *Server) answerBatch(x *exchange) reply {
	if x.options.ToolsOnly {
		return notFound()
	}
	if !x.body.get("steps").is('[') {
		return problem(http.StatusUnprocessableEntity, []*node{
			object("loc", []string{"body", "steps"}, "msg", "The body must be a JSON object with a list of steps.", "type", "missing"),
		})
	}
	if s.rejectsCredential(x) {
		return unauthorized(x)
	}
	if refusal := s.checkBatch(x); refusal != nil {
		return x.refuse(refusal)
	}

	b := &batch{context: x.body.get("context"), results: map[string]*node{}, previews: map[string]string{}}
	if id, err := strconv.ParseInt(x.Header.Get("X-Project-ID"), 10, 64); err == nil && !b.context.get("project_id").given() {
		b.context = b.context.with("project_id", id)
	}
	options := x.body.get("options")
	stopOnError := !options.get("stopOnError").is('f') && !options.get("continueOnError").is('t')

	var outcomes []*node
	var failed []string
	for i, step := range x.steps {
		id := cmp.Or(step.get("id").text(), fmt.Sprint("step_", i+1))
		if stopOnError && len(failed) > 0 {
			if !x.options.OmitHalted {
				outcomes = append(outcomes, skippedStep(id))
			}
			continue
		}
		switch payload, err := s.runBatchStep(x, b, step); {
		case err != nil:
			failed = append(failed, id)
			outcomes = append(outcomes, x.failedStep(id, err))
		case payload == nil:
			outcomes = append(outcomes, skippedStep(id))
		default:
			b.results[id] = payload
			outcomes = append(outcomes, x.succeededStep(id, payload))
		}
	}
	if options.get("async").is('t') && !x.options.Classic {
		return s.queue(outcomes, len(failed) > 0)
	}
	return ok(x.batchBody(outcomes, len(b.results), failed))
}

// checkBatch finds what makes the service refuse a batch before any step runs.
func (s *Server) checkBatch(x *exchange) *failure {
	if len(x.steps) == 0 || len(x.steps) > maxSteps {
		return invalid("A batch takes 1 to %d steps, and this one has %d.", maxSteps, len(x.steps))
	}
	if id := x.body.get("context", "project_id"); id.given() && id.typeName() != "integer" {
		return invalid("context.project_id must be an integer.")
	}
	anchored := len(x.body.get("options").pick("execution_intent", "goal", "focus_node_id", "plan_execute_mode", "routed_goal").members()) > 0
	seen := map[string]bool{}
	for i, step := range x.Steps {
		if step.Action == "" {
			return invalid("Step %d names no action.", i+1)
		}
		if step.ID != "" && seen[step.ID] {
			return invalid("The step id %q is used twice.", step.ID)
		}
		seen[step.ID] = true
		if a := s.findAction(step.Action, x.options); a != nil && a.advertisedEffect() != effectRead && !anchored && !x.options.Classic {
			return fail(http.StatusBadRequest, "batch_semantic_anchor_required",
				"%s is not a plain read, so the batch needs options.execution_intent.", step.Action)
		}
	}
	return nil
}

// runBatchStep returns neither a payload nor a failure for a step whose condition is false.
func (s *Server) runBatchStep(x *exchange, b *batch, step *node) (*node, *failure) {
	for _, dependency := range cmp.Or(step.get("dependsOn"), step.get("depends_on")).entries() {
		if id := dependency.value.text(); b.results[id] == nil {
			return nil, fail(http.StatusFailedDependency, "dependency_failed", "The step %q has not succeeded.", id)
		}
	}
	if condition := step.get("if"); condition.given() {
		if holds, err := b.holds(condition); !holds {
			return nil, err
		}
	}
	params, err := b.resolve(step.get("params"))
	if err != nil {
		return nil, err
	}
	return s.runStep(x, b, step.with("params", b.fillTokens(params)))
}

// fillTokens puts the context's values in place of $project_id and $user_id. A
// string that is only a token becomes a number. There is no escape.
func (b *batch) fillTokens(params *node) *node {
	context := object("user_id", UserID).merge(b.context).pick("project_id", "user_id")
	for _, member := range context.members() {
		token := "$" + member.name
		params = params.mapStrings(token, func(text *node) *node {
			if text.text() == token {
				return member.value
			}
			return toNode(strings.ReplaceAll(text.text(), token, member.value.String()))
		})
	}
	return params
}

// resolve replaces each reference, at any depth. An object that only looks like
// one, such as {"from": "Monday"}, is the user's data and stays.
func (b *batch) resolve(value *node) (*node, *failure) {
	if !value.is('{') && !value.is('[') || !strings.Contains(value.String(), `"from"`) {
		return value, nil
	}
	if reference := value.get("from").text(); len(value.entries()) == 1 {
		if found, isReference := b.follow(reference); found != nil {
			return found, nil
		} else if isReference {
			return nil, leadsNowhere(reference)
		}
	}
	children := slices.Clone(value.entries())
	for i := range children {
		var err *failure
		if children[i].value, err = b.resolve(children[i].value); err != nil {
			return nil, err
		}
	}
	return container(value.kind, children), nil
}

// follow returns nil for a reference that leads nowhere.
func (b *batch) follow(reference string) (value *node, isReference bool) {
	path := strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(reference), ".")
	switch {
	case len(path) > 1 && path[1] == "result":
		value, path = b.results[path[0]], path[2:]
	case len(path) > 1 && path[0] == "context":
		value, path = b.context, path[1:]
	default:
		return nil, false
	}
	for _, name := range path {
		if i, err := strconv.Atoi(name); err == nil && value.is('[') && i >= 0 && i < len(value.entries()) {
			value = value.entries()[i].value
		} else {
			value = value.get(name)
		}
	}
	return value, true
}

func leadsNowhere(reference string) *failure {
	return fail(http.StatusFailedDependency, "dependency_error", "The reference %q leads nowhere.", reference)
}
