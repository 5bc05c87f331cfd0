package emulator

import "net/http"

// The /mcp/tools routes run one action, with no context and no options.

func toolCallStep(x *exchange) []*node {
	if x.body.get("method").text() != "tools/call" {
		return nil
	}
	return []*node{object("action", x.body.get("params", "name"), "params", x.body.get("params", "arguments"))}
}

func (s *Server) answerToolCall(x *exchange) reply {
	answer := object("jsonrpc", "2.0", "id", nil).merge(x.body.pick("id"))
	switch {
	case x.body == nil:
		return ok(answer.with("error", object("code", -32700, "message", "Parse error")))
	case len(x.steps) == 0:
		return ok(answer.with("error", object("code", -32601, "message", "Method not found")))
	case s.rejectsCredential(x):
		return unauthorized(x)
	}
	payload, err := s.runStep(x, nil, x.steps[0])
	text := x.envelope(payload, err).pick("data", "error", "error_code").String()
	return ok(answer.with("result", object("content", []*node{object("type", "text", "text", text)}, "isError", err != nil)))
}

func namedToolStep(x *exchange) []*node {
	return []*node{object("action", x.http.PathValue("action"), "params", x.body.get("params"))}
}

func (s *Server) answerNamedTool(x *exchange) reply {
	switch {
	case !x.body.is('{'):
		return problem(http.StatusUnprocessableEntity, "The body must be a JSON object.")
	case s.rejectsCredential(x):
		return unauthorized(x)
	}
	payload, err := s.runStep(x, nil, x.steps[0])
	if err != nil && err.code == codeUnknownAction {
		return problem(http.StatusNotFound, err.message)
	}
	return ok(x.envelope(payload, err))
}

func (s *Server) answerToolSchema(x *exchange) reply {
	a := s.findAction(x.http.PathValue("action"), x.options)
	if a == nil {
		return notFound()
	}
	return ok(object("name", a.id, "description", a.summary, "inputSchema", a.schema(x.options)))
}
