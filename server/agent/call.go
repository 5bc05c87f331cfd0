package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const maxVersions = 256

// A Policy is what the person who connected a model has settled beforehand.
type Policy struct {
	// Allow holds patterns, as for [path.Match], of the writes that need no question.
	Allow []string
	// Boundary, if set, is the only project within reach.
	Boundary mcpclient.ProjectID
	// Standalone is set outside an editor, where nobody sees which project is selected.
	Standalone bool
}

// A Toolbox runs a model's calls. It is safe for concurrent use.
type Toolbox struct {
	runner *commands.Runner
	policy Policy
	// A document's true version is a hash of its secrets too, so a model gets a random one in its place.
	versions *lru.Cache[string, documentVersion]
	// longResults are those that a model is reading in parts.
	longResults *lru.Cache[callKey, longResult]
}

// NewToolbox returns the tools of a runner.
func NewToolbox(runner *commands.Runner, policy Policy) *Toolbox {
	versions, _ := lru.New[string, documentVersion](maxVersions) // the size is positive
	longResults, _ := lru.New[callKey, longResult](maxLongResults)
	return &Toolbox{runner, policy, versions, longResults}
}

// A Confirm puts a question to the person, as [session.UI] does.
type Confirm func(ctx context.Context, question, verb string) error

// A call is one use of a tool.
type call struct {
	*Toolbox
	tool    string
	request *session.Request
	arguments
	key callKey
}

// Call runs a tool. input is a JSON object from a model, and so confirms nothing.
// A failure is a result too, since the model is the one who must read it.
func (b *Toolbox) Call(ctx context.Context, confirm Confirm, name, input string) wire.ToolResult {
	text, err := b.call(ctx, confirm, name, input)
	if mcpclient.KindOf(err) == mcpclient.Unauthorized && b.policy.Standalone {
		err = fmt.Errorf("%w The user can sign in by running agentstack-sidecar login%s; never ask them for a key.", err, b.runner.Session.Connection().ProfileFlag())
	}
	if err != nil {
		return failure(err)
	}
	return wire.ToolResult{Text: text}
}

func failure(err error) wire.ToolResult {
	if errors.Is(err, session.ErrBackedOut) {
		err = refuse("The user did not approve this, so nothing was sent. Do not try again unless they ask you to.")
	}
	return wire.ToolResult{Text: mcpclient.Line(err.Error(), maxResultLength), IsError: true}
}

func (b *Toolbox) call(ctx context.Context, confirm Confirm, name, input string) (text string, _ error) {
	t := toolNamed(name)
	if t == nil {
		return "", refuse("There is no tool %s.", quote(name))
	}
	arguments, err := t.parse(input)
	if err != nil {
		return "", err
	}
	if t.readsStore {
		b.runner.Session.Connection().ReadStore(ctx)
	}
	request, err := b.runner.Session.Begin(ctx, session.Caller{UI: modelUI{confirm}, IsCLI: b.policy.Standalone, IsAgent: true})
	if err != nil {
		return "", err
	}
	known, _ := json.Marshal(arguments.known, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // strings and integers always encode
	c := &call{b, name, request, arguments, callKey{request.Connection, request.Selected().ID, name, string(known)}}
	if kept, ok := b.longResults.Get(c.key); ok && c.offset != 0 && time.Since(kept.read) <= keepLongResult {
		text, err = c.part(kept)
	} else {
		text, err = t.run(c, ctx, known)
	}
	if len(c.ignored) > 0 && err == nil {
		text += "\n\n[Ignored, since this tool does not take it: " + mcpclient.Line(strings.Join(c.ignored, ", "), maxCellLength) + ".]"
	}
	return text, err
}

func refuse(format string, args ...any) error {
	return mcpclient.Errorf(mcpclient.Invalid, format, args...)
}

func quote(text string) string { return `"` + mcpclient.Line(text, 100) + `"` }
