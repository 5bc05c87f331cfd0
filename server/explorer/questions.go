package explorer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// maxChoices is as many as a menu of code actions can hold.
const maxChoices = 16

// An Attempt runs a command once.
type Attempt func(context.Context, session.UI) (wire.CommandResult, error)

// A question is one that the editor had no dialog for. It shows as a diagnostic, and its answers as code actions.
// The command that asked has ended; an answer runs it again, and counts only if it then asks in the same words.
type question struct {
	id      string
	text    string
	choices []wire.PickItem
	asker   asker
}

// An asker is the UI of a command that was started from a row or a copy.
type asker struct {
	session.UI
	place   string // the id of the row, or the URI of the copy
	service string
	attempt Attempt
	answers map[string]string // by question
	asked   *question
}

func (q *question) isAt(place string) bool { return q != nil && q.asker.place == place }

// prompt keeps the instruction on the first line, which is all that some editors show at once.
func (q *question) prompt() string {
	headline, _, _ := strings.Cut(q.text, "\n")
	instruction := " Answer with a code action."
	if strings.TrimRight(headline, ".?:") == headline { // a title, such as "Export as"
		instruction = ": answer with a code action."
	}
	return headline + instruction + q.text[len(headline):]
}

func (q *question) actions() (actions []treeview.Command) {
	for _, choice := range q.choices {
		actions = append(actions, command("answer", choice.Label, "question", q.id, "choice", choice.ID))
	}
	return append(actions, command("answer", "Cancel", "question", q.id))
}

func (a *asker) Confirm(ctx context.Context, text, verb string) error {
	if a.answers[text] != "" {
		return nil
	}
	headline, _, _ := strings.Cut(text, "\n")
	return a.park(a.UI.Confirm(ctx, text, verb), text, wire.PickItem{ID: verb, Label: "Yes: " + headline})
}

func (a *asker) Pick(ctx context.Context, params wire.PickParams) (string, error) {
	if answer := a.answers[params.Title]; answer != "" {
		return answer, nil
	}
	id, err := a.UI.Pick(ctx, params)
	choices := slices.Clone(params.Items)
	for i, choice := range choices {
		if choice.Description != "" {
			choices[i].Label += separator + choice.Description
		}
	}
	return id, a.park(err, params.Title, choices...)
}

func (a *asker) park(err error, text string, choices ...wire.PickItem) error {
	if !errors.Is(err, session.ErrCannotAsk) || len(choices) > maxChoices {
		return err
	}
	a.asked = &question{id: uuid.NewString(), text: text, choices: choices, asker: *a}
	return session.ErrBackedOut
}

// Attend runs a command for an editor with no plugin. If one of the explorer's code actions
// started it, a question that the editor cannot ask is put where that action was offered.
func (x *Explorer) Attend(ctx context.Context, ui session.UI, raw []jsontext.Value, attempt Attempt) (wire.CommandResult, error) {
	place := argumentsIn(raw).Place
	if place == "" {
		return attempt(ctx, ui)
	}
	x.mu.Lock()
	x.question = nil // the user has moved on
	x.mu.Unlock()
	defer x.redraw()
	return x.ask(ctx, asker{UI: ui, place: place, service: x.host.Service(), attempt: attempt, answers: map[string]string{}})
}

func (x *Explorer) ask(ctx context.Context, a asker) (wire.CommandResult, error) {
	result, err := a.attempt(ctx, &a)
	if a.asked == nil || !errors.Is(err, session.ErrBackedOut) {
		return result, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.question = a.asked
	return wire.CommandResult{Message: a.asked.prompt()}, nil
}

func (x *Explorer) answer(ctx context.Context, _ session.UI, args arguments) (wire.CommandResult, error) {
	service := x.host.Service()
	defer x.redraw()
	x.mu.Lock()
	q := x.question
	x.question = nil
	x.mu.Unlock()
	if q == nil || q.id != args.Question || q.asker.service != service {
		return wire.CommandResult{}, mcpclient.Errorf(mcpclient.Conflict, "That question is no longer open, so nothing was done.")
	} else if args.Choice == "" {
		return wire.CommandResult{}, session.ErrBackedOut
	}
	again := q.asker
	again.answers = maps.Clone(again.answers)
	again.answers[q.text] = args.Choice
	return x.ask(ctx, again)
}
