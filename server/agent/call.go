package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const (
	maxInputBytes = 1 << 20
	maxVersions   = 256
)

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
}

// NewToolbox returns the tools of a runner.
func NewToolbox(runner *commands.Runner, policy Policy) *Toolbox {
	versions, _ := lru.New[string, documentVersion](maxVersions) // the size is positive
	return &Toolbox{runner, policy, versions}
}

// A Confirm puts a question to the person, as [session.UI] does.
type Confirm func(ctx context.Context, question, verb string) error

// A call is one use of a tool.
type call struct {
	*Toolbox
	tool      string
	request   *session.Request
	arguments map[string]gjson.Result
}

// Call runs a tool. input is a JSON object from a model, and so confirms nothing.
// A failure is a result too, since the model is the one who must read it.
func (b *Toolbox) Call(ctx context.Context, confirm Confirm, name, input string) wire.ToolResult {
	text, err := b.call(ctx, confirm, name, input)
	if mcpclient.KindOf(err) == mcpclient.Unauthorized && b.policy.Standalone {
		err = fmt.Errorf("%w The user can sign in by running agentstack-sidecar login; never ask them for a key.", err)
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

func (b *Toolbox) call(ctx context.Context, confirm Confirm, name, input string) (string, error) {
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
	return t.run(&call{b, name, request, arguments}, ctx)
}

// parse checks a call's arguments. One that is not known is refused: ignoring
// a misplaced project_id would run the action in another project.
func (t tool) parse(text string) (map[string]gjson.Result, error) {
	if len(text) > maxInputBytes {
		return nil, refuse("The arguments are over the limit of %s.", humanize.IBytes(maxInputBytes))
	}
	if text = strings.TrimSpace(text); text == "" || text == "null" || text == "[]" {
		text = "{}"
	}
	strict, err := jsonc.Parse(text)
	if err != nil {
		return nil, refuse("The arguments are not valid JSON: %w.", err)
	} else if strict.Kind() != '{' {
		return nil, refuse("The arguments must be a JSON object.")
	}
	given, known := gjson.ParseBytes(strict).Map(), map[string]gjson.Result{}
	var names []string
	for _, in := range t.inputs {
		switch value := given[in.name]; {
		case value.Type == gjson.Null && in.required:
			return nil, refuse("The argument %s is missing. %s", in.name, in.description)
		case value.Type == gjson.Null:
		case !in.accepts(value):
			return nil, refuse("The argument %s must be of type %s.", in.name, in.kind)
		default:
			known[in.name] = value
		}
		delete(given, in.name)
		names = append(names, in.name)
	}
	for name := range given {
		return nil, refuse("%s takes no argument %s. It takes: %s.", t.name, quote(name), strings.Join(names, ", "))
	}
	return known, nil
}

func (in input) accepts(value gjson.Result) bool {
	switch in.kind {
	case "integer":
		return value.Type == gjson.Number
	case "object":
		// Models often send an object as text, and Lua sends an empty one as [].
		return value.IsObject() || value.Type == gjson.String || value.Raw == "[]"
	}
	return value.Type == gjson.String
}

// approve asks the person about a write, unless the policy allows its action.
// also are the other projects that it mentions.
func (c *call) approve(ctx context.Context, change session.Change, action string, also []mcpclient.ProjectID) (context.Context, error) {
	s := c.request.Session
	mayTouchProtected := s.IsProtected(change.Project) || slices.ContainsFunc(also, func(id mcpclient.ProjectID) bool {
		return s.IsProtected(id) || (id == unclearProject && len(s.Current().Protected) > 0)
	})
	change.Summary = "Let the assistant " + strings.ToLower(change.Summary[:1]) + change.Summary[1:]
	change.Ask = mayTouchProtected || !c.allows(action)
	ctx, err := c.request.Approve(ctx, change)
	if errors.Is(err, errCannotAsk) && c.policy.Standalone && !mayTouchProtected {
		if c.tool == saveTool {
			action = saveTool // the narrower of the two
		}
		err = fmt.Errorf("%w The user can allow it beforehand by starting this server with --allow %s.", err, action)
	}
	return ctx, err
}

func (c *call) allows(action string) bool {
	return slices.ContainsFunc(c.policy.Allow, func(pattern string) bool {
		matched, _ := path.Match(c.request.Catalog.Current().Resolve(pattern), action) // a bad pattern allows nothing
		// The tool counts only when spelled out, or agents* would match it.
		return matched || (pattern == saveTool && c.tool == saveTool)
	})
}

// modelUI lets a model's call ask the person for approval, and for nothing else.
type modelUI struct{ confirm Confirm }

var errCannotAsk = errors.New("Nothing was sent: this needs the user's approval, and this client cannot ask for it.")

func (ui modelUI) Confirm(ctx context.Context, question, verb string) error {
	err := ui.confirm(ctx, question, verb)
	if errors.Is(err, session.ErrCannotAsk) {
		return fmt.Errorf("%w The question was: %s", errCannotAsk, question)
	}
	return err
}

// Pick leaves the choice of a project to the model, which can ask in its own words.
func (modelUI) Pick(_ context.Context, question wire.PickParams) (string, error) {
	choices := make([]string, len(question.Items))
	for i, item := range question.Items {
		choices[i] = fmt.Sprintf("%s (%s)", item.Label, item.ID)
	}
	return "", refuse("No project is selected, and none is guessed. Put project_id in params, one of: %s.", mcpclient.Line(strings.Join(choices, ", "), maxFailureLength))
}

func (modelUI) Input(context.Context, wire.InputParams) (string, error) {
	return "", session.ErrCannotAsk
}
func (modelUI) OpenLink(context.Context, string) error { return session.ErrCannotAsk }
func (modelUI) Copy(context.Context, string) error     { return session.ErrCannotAsk }
func (modelUI) Tell(string)                            {}
func (modelUI) Report(string)                          {}
func (modelUI) End()                                   {}

func (ui modelUI) Progress(ctx context.Context, _ string) (context.Context, session.Progress) {
	return ctx, ui
}

func refuse(format string, args ...any) error {
	return mcpclient.Errorf(mcpclient.Invalid, format, args...)
}

func quote(text string) string { return `"` + mcpclient.Line(text, 100) + `"` }

// compact redacts JSON and drops its white space. Numbers keep their digits.
func compact(value jsontext.Value) string {
	shown := redact.JSON(value)
	_ = shown.Compact() // what redact.JSON returns is valid
	return string(shown)
}
