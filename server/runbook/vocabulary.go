package runbook

import (
	"sync"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/jsonc"
)

// The members of a runbook's own objects, described as an action's parameters
// are, so that completion, hover and checks treat them alike.
type vocabulary struct{ root, step, context, options, condition, reference *catalog.Schema }

var words = sync.OnceValue(func() vocabulary {
	schema := func(params ...catalog.Param) *catalog.Schema { return &catalog.Schema{Params: params} }
	field := func(name, jsonType, description string, enum ...string) catalog.Param {
		return catalog.Param{Name: name, Types: []string{jsonType}, Description: description, Enum: enum}
	}
	return vocabulary{
		root: schema(
			field("steps", "array", "Up to 50 steps. They run in order, and a failure undoes nothing."),
			field("context", "object", "What holds for every step, above all the project."),
			field("options", "object", "How the service runs the batch."),
		),
		step: schema(
			field("id", "string", "The name by which later steps refer to this one."),
			field("action", "string", "What to run."),
			field("params", "object", "The action's parameters."),
			field("if", "object", `Run the step only if this holds: {"from": "ID.result.PATH", "op": "equals", "value": …}.`),
			field("dependsOn", "array", "The ids of earlier steps that must have succeeded."),
			field("depends_on", "array", "Another spelling of dependsOn."),
		),
		context: schema(
			field("project_id", "integer", "The project in which every step runs."),
			field("user_id", "integer", "The user on whose behalf the steps run, and whom $user_id stands for."),
			field("locale", "string", "The language of the service's messages, such as en-US."),
			field("flow_id", "string", "A name that ties several batches together."),
			field("generation_env_uuid", "string", "The sandbox in which the steps run."),
		),
		options: schema(
			field("stopOnError", "boolean", "Stop at the first step that fails. True unless set."),
			field("continueOnError", "boolean", "The opposite of stopOnError."),
			field("execution_intent", "string", "direct unless set. workflow hands the batch to the service's agents.", `"direct"`, `"validate"`, `"workflow"`),
			field("async", "boolean", "Queue the batch, for work that takes over a minute. The run waits for its end."),
			field("idempotency_key", "string", "A key by which the service may recognise a repeated batch."),
			field("envelope", "string", "How much wrapping the reply has."),
		),
		condition: schema(
			field("from", "string", "The value to test: ID.result.PATH."),
			field("op", "string", "How to test it.", `"equals"`, `"not_equals"`, `"in"`, `"not_in"`, `"gt"`, `"gte"`, `"lt"`, `"lte"`, `"exists"`),
			catalog.Param{Name: "value", Description: "What to compare it with. in and not_in take a list, and exists takes none."},
			field("equals", "array", "Two values that must be equal, in place of from, op and value."),
		),
		reference: schema(
			field("from", "string", "Take the value from an earlier step (ID.result.PATH) or from the context."),
		),
	}
})

// schemaOf returns what object may hold, or nil if that is not known.
func (f *File) schemaOf(env Env, object *jsonc.Node) *catalog.Schema {
	if !object.Is(jsonc.KindObject) {
		return nil
	}
	switch s := f.stepAt(object.Start); {
	case object == f.root:
		return words().root
	case object == f.root.Get("context"):
		return words().context
	case object == f.root.Get("options"):
		return words().options
	case s == nil:
		return nil
	case object == s.Node:
		return words().step
	case object == s.Get("if"):
		return words().condition
	case object == s.params:
		return env.Catalog.Schema(s.action.Str())
	}
	return words().reference
}
