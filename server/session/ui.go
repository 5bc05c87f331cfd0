package session

import (
	"context"
	"errors"

	"agentstack-sidecar/server/wire"
)

// A UI is a face's way of asking and showing: an editor's, or a terminal's.
// A question fails with [ErrBackedOut] or [ErrCannotAsk].
type UI interface {
	Input(ctx context.Context, question wire.InputParams) (string, error)
	// Pick returns the id of the chosen item.
	Pick(ctx context.Context, question wire.PickParams) (string, error)
	// Confirm returns nil only if the user chose verb.
	Confirm(ctx context.Context, question, verb string) error
	// Tell shows a message while a command goes on.
	Tell(message string)
	// OpenLink opens an http or https address in the browser.
	OpenLink(ctx context.Context, url string) error
	Copy(ctx context.Context, text string) error
	// Progress shows long work. The user can cancel the context that it returns.
	Progress(ctx context.Context, title string) (context.Context, Progress)
}

// Progress is long work on show.
type Progress interface {
	Report(message string)
	End()
}

var (
	// ErrBackedOut means that the user dismissed a question or said no.
	ErrBackedOut = errors.New("cancelled")
	// ErrCannotAsk means that this face cannot do what was asked of it.
	ErrCannotAsk = errors.New("this editor or terminal cannot show that")
)

// A MissingArgumentError is an argument that was neither given nor could be asked for.
type MissingArgumentError struct {
	Name   string
	reason error
}

func (e *MissingArgumentError) Error() string { return e.reason.Error() }
func (e *MissingArgumentError) Unwrap() error { return e.reason }

func missing(name, question string) error {
	return &MissingArgumentError{name, invalid("%s is missing, and cannot be asked for here (%s).", name, question)}
}
