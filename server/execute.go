package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

func listCommands(context.Context, none) (wire.CommandList, error) {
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
	return &result, err
}

func (s *server) run(ctx context.Context, params executeParams) (wire.CommandResult, error) {
	if slices.Contains(explorer.CommandIDs(), params.Command) {
		return s.explorer.RunOwn(ctx, params.Command, params.Arguments)
	}
	command := commands.Named(params.Command)
	if command == nil {
		return wire.CommandResult{}, mcpclient.Errorf(mcpclient.Invalid, "There is no command %q.", mcpclient.Line(params.Command, 100))
	}
	if !s.editor.features.Prompts {
		return s.explorer.Run(ctx, command, params.Arguments)
	}
	arguments := command.FromLSP(params.Arguments)
	if given := params.Arguments; len(given) == 2 && given[0].Kind() == '{' && given[1].Kind() == '"' {
		if err := arguments.AddTyped(gjson.ParseBytes(given[1]).Str); err != nil {
			return wire.CommandResult{}, err
		}
	}
	return s.runner.Run(ctx, s.caller(), command, arguments)
}

// show opens a command's document: as it is for a plugin, and as a file for any other editor.
// A command with a message has done its work by now, so from here on it cannot fail.
func (s *server) show(ctx context.Context, result *wire.CommandResult) error {
	file := uri.URI(result.URI)
	if strings.HasPrefix(result.URI, resource.Scheme) {
		if s.editor.features.Documents {
			_ = s.editor.open(ctx, file)
			return nil
		}
		var err error
		if file, err = s.explorer.Copy(ctx, result.URI); err != nil && result.Message == "" {
			return err
		} else if err != nil {
			result.Message += " The result cannot be shown: " + redact.Text(err.Error())
			return nil
		}
	}
	if s.editor.openFile(ctx, file) != nil {
		result.Message = strings.TrimSpace(result.Message + " Open " + file.FsPath())
	}
	return nil
}

// lspCommand returns a call of a command for a code action or a lens.
func lspCommand[Argument any](id, title string, arguments ...Argument) protocol.Command {
	command := protocol.Command{Command: id, Title: title}
	for _, argument := range arguments {
		command.Arguments = append(command.Arguments, rawjson.Marshal(argument))
	}
	return command
}

// wireError gives a failure the form that plugins rely on.
func wireError(err error) error {
	// A cancelled write may have more to say, such as which paths of a save had landed by then.
	detailed, isDetailed := errors.AsType[wire.DetailedError](err)
	if err == nil || errors.Is(err, context.Canceled) && mcpclient.KindOf(err) != mcpclient.OutcomeUnknown && !isDetailed {
		return err
	}
	data := wire.ErrorData{Kind: mcpclient.Invalid}
	message := redact.Text(err.Error())
	if failure, isOurs := errors.AsType[*mcpclient.Error](err); isOurs {
		data = wire.ErrorData{Kind: failure.Kind, TraceID: failure.TraceID, Command: remedy(failure)}
	} else if errors.Is(err, session.ErrBackedOut) {
		data.Kind, message = mcpclient.ConfirmationRequired, "Not confirmed, so nothing was sent."
	}
	if isDetailed {
		detailed.Detail(&data)
	}
	encoded, _ := protocol.Marshal(data) // without it the message still stands
	return &jsonrpc2.Error{Code: wire.CodeRequestFailed, Message: message, Data: jsonrpc2.RawMessage(encoded)}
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
