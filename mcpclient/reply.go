package mcpclient

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Room for the batch, step and envelope around a value of the greatest depth.
const envelopeDepth = 8

// parseReply checks that a body is a JSON object within the limits.
func parseReply(body string) (object, error) {
	if DeeperThan(body, MaxDepth+envelopeDepth) {
		return nil, badReply("is nested more than %d deep", MaxDepth)
	}
	if !gjson.Valid(body) {
		e := badReply("is not JSON. A proxy or a sign-in page may be in the way, or the base URL may be wrong")
		e.notJSON = true
		return nil, e
	}
	root := members(gjson.Parse(body))
	if root == nil {
		return nil, badReply("is not a JSON object")
	}
	return root, nil
}

func badReply(format string, args ...any) *Error {
	e := Errorf(Service, "The service's reply "+format+".", args...)
	e.ambiguous = true
	return e
}

// stepResults reads the reply to a batch. It has one result for each step,
// unless the batch failed as a whole.
func stepResults(root object, steps []Step) ([]Result, error) {
	answers := stepAnswers(root)
	if len(answers) == 0 {
		if root.hasError() || root.saysNo() {
			return nil, readRefusal(root).asError(soleAction(steps))
		}
		if len(steps) == 1 && members(root["result"]).has("content") {
			return []Result{toolResult(root, steps[0].Action)}, nil
		}
		return nil, badReply("holds no step results")
	}

	results := make([]Result, len(steps))
	halted := false
	for i, answer := range matchAnswers(answers, steps) {
		switch step := steps[i]; {
		case answer["status"].Str == "skipped", answer == nil && halted:
			results[i].Err = notRun()
		case answer == nil:
			e := badReply("holds no result for %s", step.Action)
			e.unanswered, results[i].Err = true, e
		default:
			results[i] = stepResult(answer, step.Action)
			halted = halted || results[i].Err != nil
		}
	}
	return results, nil
}

func stepAnswers(root object) []gjson.Result {
	list := root.first("steps", "results")
	if !list.IsArray() {
		list = members(root["data"]).first("steps", "results")
	}
	if !list.IsArray() {
		return nil
	}
	return list.Array()
}

// recipeError words the failure of a batch whose steps the service chose. If it lists
// any, some may have taken effect, and nothing says which of them write.
func recipeError(root object) error {
	e, answers := readRefusal(root).asError(""), stepAnswers(root)
	for i, answer := range answers {
		if err := stepResult(members(answer), "").Err; err != nil {
			e = Errorf(KindOf(err), "The recipe failed at step %d of %d. %w", i+1, len(answers), err)
			break
		}
	}
	e.ambiguous = e.ambiguous || len(answers) > 0
	return e
}

// matchAnswers finds each step's answer by its id. A service that echoes none of
// the ids answers in the order of the steps.
func matchAnswers(answers []gjson.Result, steps []Step) []object {
	matched := make([]object, len(steps))
	echoes := false
	for _, answer := range answers {
		o := members(answer)
		if i := slices.IndexFunc(steps, func(s Step) bool { return s.ID == o["id"].String() }); i >= 0 && matched[i] == nil {
			matched[i], echoes = o, true
		}
	}
	if len(answers) <= len(steps) {
		for i, answer := range answers {
			if matched[i] == nil && (!echoes || answer.Get("id").String() == "") {
				matched[i] = members(answer)
			}
		}
	}
	return matched
}

func notRun() *Error {
	return &Error{Kind: Service, Code: CodeNotRun, Message: "The step was not run.", unanswered: true}
}

func soleAction(steps []Step) string {
	if len(steps) == 1 {
		return steps[0].Action
	}
	return ""
}

func stepResult(step object, action string) Result {
	capability := members(step["capability_result"])
	switch {
	case step.hasError():
		r := readRefusal(step)
		r.code = cmp.Or(r.code, readRefusal(capability).code)
		return Result{Err: r.asError(action)}
	case capability.saysNo() || capability.hasError():
		r := readRefusal(capability)
		r.code = cmp.Or(r.code, step["error_code"].Str)
		return Result{Err: r.asError(action)}
	}
	payload := step.first("result", "data")
	o := members(payload)
	if capability.has("data") && (!payload.Exists() || payload.IsObject() && len(o) == 0) {
		payload, o = capability["data"], members(capability["data"])
	}
	result := unwrapMembers(payload, o, action)
	if o.hasOnly(toolMembers) && (o["isError"].Bool() || gjson.Parse(o["content"].Get("0.text").Str).IsObject()) {
		result = toolContent(o, action)
	}
	status := step["status"].Str
	switch {
	case result.Err != nil:
		return result
	case step.saysNo() || status == "error" || status == "failed":
		return refused(step, action)
	case !payload.Exists() && status != "success" && status != "ok" && !step.has("result", "ok"):
		return Result{Err: badReply("gives no outcome for %s", action)}
	}
	return result
}

func refused(holder object, action string) Result {
	return Result{Err: readRefusal(holder).asError(action)}
}

// toolResult reads a JSON-RPC reply to tools/call, whose text is {data, error}.
func toolResult(root object, action string) Result {
	if root.hasError() {
		return refused(root, action)
	}
	return toolContent(members(root["result"]), action)
}

func toolContent(result object, action string) Result {
	text := result["content"].Get("0.text").Str
	inner, err := parseReply(text)
	switch {
	case err != nil && result["isError"].Bool():
		return refused(object{"error": {Type: gjson.String, Str: text}}, action)
	case err != nil:
		ErrorOf(err).notJSON = false // the reply around it was the service's
		return Result{Err: err}
	case result["isError"].Bool() || inner.saysNo() || (inner.hasError() && !isRecord(inner)):
		return refused(inner, action)
	case inner.has("data") && !isRecord(inner):
		return unwrap(inner["data"], action)
	}
	return Result{Value: jsontext.Value(text)}
}

var (
	envelopeMembers = []string{"success", "ok", "data", "error", "error_code", "code", "message", "trace_id"}
	toolMembers     = []string{"content", "isError", "structuredContent"}
)

// unwrap takes a payload out of its envelope, if it has one. A record's own
// data, success or error member is left alone.
func unwrap(payload gjson.Result, action string) Result {
	return unwrapMembers(payload, members(payload), action)
}

// unwrapMembers is unwrap for a caller that has the members, which take a pass over the payload to find.
func unwrapMembers(payload gjson.Result, o object, action string) Result {
	if !isRecord(o) && o.has("success", "ok", "error", "trace_id") {
		if o.saysNo() || (o.hasError() && o.hasOnly(envelopeMembers)) {
			return refused(o, action)
		}
		if data := o["data"]; data.Type != gjson.Null {
			payload = data
		}
	}
	return Result{Value: jsontext.Value(cmp.Or(payload.Raw, "null"))}
}

func isRecord(o object) bool { return o.has("id", "name") }
