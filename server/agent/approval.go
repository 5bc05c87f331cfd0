package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// approveMail asks before mail is read, since it may hold codes that sign its owner in.
func (c *call) approveMail(ctx context.Context, action string) error {
	if c.allows(action) {
		return nil
	}
	err := c.request.Confirm(ctx, "Let the assistant read your mail, with "+mcpclient.Line(action, 100)+"? Mail may hold sign-in codes.", "Read")
	return c.suggestAllow(err, action)
}

func isMail(action string) bool {
	id := loosely(action)
	return strings.HasPrefix(id, "messaging_") || strings.HasPrefix(id, "notifications_inbox") || strings.Contains(id, "mailbox")
}

// approve asks the person about a write, unless the policy allows its action.
// In a protected project, or with mustAsk, no policy does.
func (c *call) approve(ctx context.Context, change session.Change, action string, mustAsk bool) (context.Context, error) {
	mustAsk = mustAsk || c.request.Session.IsProtected(change.Project)
	change.Summary = "Let the assistant " + strings.ToLower(change.Summary[:1]) + change.Summary[1:]
	change.Ask = mustAsk || !c.allows(action)
	ctx, err := c.request.Approve(ctx, change)
	if !mustAsk {
		err = c.suggestAllow(err, action)
	}
	return ctx, err
}

func (c *call) mentionsProtected(projects []mcpclient.ProjectID) bool {
	s := c.request.Session
	return slices.ContainsFunc(projects, func(id mcpclient.ProjectID) bool {
		return s.IsProtected(id) || id == unclearProject && len(s.Current().Protected) > 0
	})
}

func (c *call) suggestAllow(err error, action string) error {
	if !errors.Is(err, errCannotAsk) || !c.policy.Standalone {
		return err
	}
	if c.tool == saveTool {
		action = saveTool // the narrower of the two
	}
	return fmt.Errorf("%w The user can allow it beforehand by starting this server with --allow %s.", err, action)
}

func (c *call) allows(action string) bool {
	domain, _, _ := strings.Cut(action, ".")
	return slices.ContainsFunc(c.policy.Allow, func(pattern string) bool {
		matched, _ := path.Match(c.request.Catalog.Current().Resolve(pattern), action) // a bad pattern allows nothing
		// Mail and the tool count only when spelled out: * is not meant for the one, nor agents* for the other.
		return matched && (!isMail(action) || strings.HasPrefix(pattern, domain+".")) || pattern == saveTool && c.tool == saveTool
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
	return "", refuse("No project is selected, and none is guessed. Give project_id (for an action, in params), one of: %s.", mcpclient.Line(strings.Join(choices, ", "), maxFailureLength))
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
