package explorer

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// maxChoices is as many as a menu of code actions can hold.
const maxChoices = 16

// An attempt runs a command once.
type attempt func(context.Context, session.UI) (wire.CommandResult, error)

// An asker is the UI of a command that was started from a row or a copy. A question that the editor has no dialog for
// ends the command, and shows as a diagnostic whose answers are code actions. An answer runs the command again,
// and counts only if it then asks in the same words.
type asker struct {
	session.UI
	place   string // the id of the row, or the URI of the copy
	service string
	attempt attempt
	answers map[string]string // by question

	// id is "" unless a question is open.
	id, question string
	choices      []wire.PickItem
}

func (a *asker) isAt(place string) bool { return a != nil && a.place == place }

// prompt keeps the instruction on the first line, which is all that some editors show at once.
func (a *asker) prompt() string {
	headline, _, _ := strings.Cut(a.question, "\n")
	instruction := " Answer with a code action."
	if strings.TrimRight(headline, ".?:") == headline { // a title, such as "Export as"
		instruction = ": answer with a code action."
	}
	return headline + instruction + a.question[len(headline):]
}

func (a *asker) actions() (actions []treeview.Command) {
	for _, choice := range a.choices {
		actions = append(actions, command("answer", choice.Label, "question", a.id, "choice", choice.ID))
	}
	return append(actions, command("answer", "Cancel", "question", a.id))
}

func (a *asker) Confirm(ctx context.Context, text, verb string) error {
	if a.answers[text] != "" {
		return nil
	}
	headline, _, _ := strings.Cut(text, "\n")
	return a.leaveOpen(a.UI.Confirm(ctx, text, verb), text, wire.PickItem{ID: verb, Label: "Yes: " + headline})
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
	return id, a.leaveOpen(err, params.Title, choices...)
}

// leaveOpen keeps a question that the editor could not ask, if its answers fit in a menu.
func (a *asker) leaveOpen(err error, question string, choices ...wire.PickItem) error {
	if !errors.Is(err, session.ErrCannotAsk) || len(choices) > maxChoices {
		return err
	}
	a.id, a.question, a.choices = rand.Text(), question, choices
	return session.ErrBackedOut
}

// runAt runs a command, and puts a question that the editor cannot ask at the place where
// its code action was offered. The place is "" if it was not one of the explorer's.
func (x *Explorer) runAt(ctx context.Context, place string, run attempt) (wire.CommandResult, error) {
	if place == "" {
		return run(ctx, x.editor)
	}
	x.swapAsker(nil) // the user has moved on
	return x.try(ctx, &asker{UI: x.editor, place: place, service: x.service(), attempt: run, answers: map[string]string{}})
}

func (x *Explorer) try(ctx context.Context, a *asker) (wire.CommandResult, error) {
	result, err := a.attempt(ctx, a)
	if a.id == "" || !errors.Is(err, session.ErrBackedOut) {
		return result, err
	}
	defer x.swapAsker(a)
	return wire.CommandResult{Message: a.prompt()}, nil
}

// swapAsker replaces the one whose question is on show.
func (x *Explorer) swapAsker(a *asker) (old *asker) {
	x.mu.Lock()
	defer x.mu.Unlock()
	old, x.asker = x.asker, a
	x.redraw()
	return old
}

func (x *Explorer) answer(ctx context.Context, args arguments) (wire.CommandResult, error) {
	a := x.swapAsker(nil)
	if a == nil || a.id != args.Question || a.service != x.service() {
		return wire.CommandResult{}, mcpclient.Errorf(mcpclient.Conflict, "That question is no longer open, so nothing was done.")
	} else if args.Choice == "" {
		return wire.CommandResult{}, session.ErrBackedOut
	}
	a.id, a.answers[a.question] = "", args.Choice
	return x.try(ctx, a)
}
