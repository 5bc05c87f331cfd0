package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

func (s *server) listCommands(context.Context, none) (wire.CommandList, error) {
	return commands.List(), nil
}

type executeParams struct {
	Command   string           `json:"command"`
	Arguments []jsontext.Value `json:"arguments"`
}

func (s *server) executeCommand(ctx context.Context, params executeParams) (*wire.CommandResult, error) {
	result, err := s.run(ctx, params)
	if errors.Is(err, session.ErrBackedOut) {
		return nil, nil
	}
	// A runbook that failed still has the results of its other steps to show.
	if result.URI != "" {
		err = cmp.Or(err, s.show(ctx, &result))
	}
	if result.Reveal != "" {
		s.explorer.Reveal(result.Reveal)
	}
	if params.Command == treeview.CommandPrefix+"refreshEcosystem" {
		s.runner.Buffers.Refreshed()
	}
	// A plugin shows the outcome. Other editors would only log it.
	if !s.editor.features.Prompts && ctx.Err() == nil {
		if err != nil {
			s.editor.tell(protocol.MessageTypeError, redact.Text(err.Error()))
		} else if result.Message != "" {
			s.editor.tell(protocol.MessageTypeInfo, result.Message)
		}
	}
	return &result, wireError(err)
}

func (s *server) run(ctx context.Context, params executeParams) (wire.CommandResult, error) {
	for _, l := range s.languages {
		if run := l.commands[params.Command]; run != nil {
			return run(ctx, params.Arguments)
		}
	}
	command := commands.Named(params.Command)
	if command == nil {
		return wire.CommandResult{}, mcpclient.Errorf(mcpclient.Invalid, "There is no command %q.", mcpclient.Line(params.Command, 100))
	}
	if !s.editor.features.Prompts {
		return s.runWithoutPrompts(ctx, command, params.Arguments)
	}
	arguments := command.FromLSP(params.Arguments)
	if given := params.Arguments; len(given) == 2 && given[0].Kind() == '{' && given[1].Kind() == '"' {
		if err := arguments.AddTyped(gjson.ParseBytes(given[1]).Str); err != nil {
			return wire.CommandResult{}, err
		}
	}
	return s.runner.Run(ctx, s.caller(), command, arguments)
}

// wireError gives a failure the form that plugins rely on.
func wireError(err error) error {
	failure, isOurs := errors.AsType[*mcpclient.Error](err)
	if err == nil || (errors.Is(err, context.Canceled) && mcpclient.KindOf(err) != mcpclient.OutcomeUnknown && !isDetailed(err)) {
		return err
	}
	data := wire.ErrorData{Kind: mcpclient.Invalid}
	message := redact.Text(err.Error())
	if isOurs {
		data = wire.ErrorData{Kind: failure.Kind, TraceID: failure.TraceID, Command: remedy(failure)}
	} else if errors.Is(err, session.ErrBackedOut) {
		data.Kind, message = mcpclient.ConfirmationRequired, "Not confirmed, so nothing was sent."
	}
	if detailed, ok := errors.AsType[wire.DetailedError](err); ok {
		detailed.Detail(&data)
	}
	encoded, _ := protocol.Marshal(data) // without it the message still stands
	return &jsonrpc2.Error{Code: wire.CodeRequestFailed, Message: message, Data: jsonrpc2.RawMessage(encoded)}
}

// isDetailed reports whether err says more than that it was cancelled, such as
// which paths of a save had landed by then.
func isDetailed(err error) bool {
	_, ok := errors.AsType[wire.DetailedError](err)
	return ok
}

func remedy(failure *mcpclient.Error) *wire.Command {
	switch failure.Kind {
	case mcpclient.Unauthorized, mcpclient.StoreUnavailable:
		return treeview.CredentialRemedy(failure)
	case mcpclient.OutcomeUnknown:
		return treeview.NewCommand("refreshEcosystem", "Refresh")
	default:
		return nil
	}
}
