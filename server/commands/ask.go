package commands

import (
	"context"
	"errors"

	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// A question asks for the argument name, if that was not given.
type question struct {
	name, prompt string
	// fallback is taken on an empty answer. It stays out of the field, where Neovim
	// would add what is typed to it: 3 after a 7 must not make 73.
	fallback string
	// draft is put in the field. It is only for text that is there to be edited.
	draft  string
	secret bool
	// An optional argument is left at its zero value where it cannot be asked for, or if skip is set.
	optional, skip bool
}

// ask returns an argument as parse reads it. It asks again until parse takes the answer.
func ask[T any](ctx context.Context, c *Call, q question, parse func(string) (T, error)) (value T, err error) {
	if given := c.arg(q.name); given != "" {
		return parse(given)
	} else if q.skip {
		return value, nil
	}
	var parsed T
	input := wire.InputParams{Title: c.Command.Title, Prompt: q.prompt, Value: q.draft, Secret: q.secret}
	err = c.Ask(ctx, q.name, input, q.fallback, func(answer string) (err error) {
		parsed, err = parse(answer)
		return err
	})
	if q.optional && isMissing(err) {
		return value, nil
	}
	return parsed, err
}

func anyText(text string) (string, error) { return text, nil }

// text is ask for an argument that may be any text.
func (c *Call) text(ctx context.Context, name, prompt string) (string, error) {
	return ask(ctx, c, question{name: name, prompt: prompt}, anyText)
}

// mayAskMore reports whether a command may ask for what it could do without. A shell, or a caller that has answered beforehand, has said all.
func (c *Call) mayAskMore() bool { return !c.IsCLI && !c.Confirmed }

// isMissing reports whether err only says that an argument cannot be asked for here.
func isMissing(err error) bool {
	_, cannotAsk := errors.AsType[*session.MissingArgumentError](err)
	return cannotAsk
}
