package server

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

type explorerFeatures struct{ explorer *explorer.Explorer }

func (s *server) explorerLanguage() language {
	x := explorer.New(explorerHost{s}, s.session.Dirs(), s.options.Log)
	s.explorer = x
	s.session.Listen(session.Listener{TreeChanged: x.TreeChanged, StatusChanged: x.StatusChanged})
	return language{
		claims:  explorer.Claims,
		changed: func(b buffer) { x.Changed(explorer.Buffer(b)) },
		closed:  func(b buffer) { x.Closed(b.URI) },
		hover:   s.hoverExplorer,
		completion: func(ctx context.Context, b buffer, at protocol.Position) *protocol.CompletionList {
			return s.completeDocument(ctx, x.BufferOf(b.URI), b, at)
		},
		definition:  s.defineInExplorer,
		codeActions: s.explorerActions,
		commands:    x.Commands(s.editor),
		exit:        x.Close,
	}
}

// shutdown tidies the explorer's folder before it answers, since Helix kills the server right after.
func (s *server) shutdown(context.Context, none) (any, error) {
	s.explorer.Close()
	return nil, nil
}

func (s *server) hoverExplorer(ctx context.Context, b buffer, at protocol.Position) *protocol.Hover {
	return cmp.Or(s.hoverDocument(ctx, s.explorer.BufferOf(b.URI), b, at), s.plainHover(s.explorer.Hover(explorer.Buffer(b), at)))
}

func (s *server) defineInExplorer(ctx context.Context, b buffer, at protocol.Position) ([]protocol.Location, error) {
	file, err := s.explorer.Definition(ctx, explorer.Buffer(b), at)
	if err != nil && ctx.Err() == nil {
		s.editor.tell(protocol.MessageTypeError, redact.Text(err.Error())) // Helix would only log it
	}
	if file == "" || err != nil {
		return nil, err
	}
	return []protocol.Location{{URI: file}}, nil
}

func (s *server) explorerActions(_ context.Context, b buffer, within protocol.Range) (actions []protocol.CodeAction) {
	offered := s.explorer.Actions(explorer.Buffer(b), within.Start)
	// A plugin has a tree of its own, and does not attach to the explorer's file.
	if strings.HasSuffix(string(b.URI), runbook.Suffix) && !s.editor.features.Documents && s.editor.capabilities.Get("window.showDocument.support").Bool() {
		offered = append(offered, explorer.OpenTree())
	}
	for _, c := range offered {
		command := protocol.Command{Title: c.Title, Command: c.Command}
		for _, argument := range c.Arguments {
			encoded, _ := protocol.Marshal(argument) // strings cannot fail
			command.Arguments = append(command.Arguments, encoded)
		}
		actions = append(actions, protocol.CodeAction{Title: c.Title, Command: command})
	}
	for _, fix := range documentFixes(s.explorer.BufferOf(b.URI), b, within) {
		fix.Kind = nil // Helix would list a quick fix before Push
		actions = append(actions, fix)
	}
	return actions
}

// show opens a command's document: as it is for a plugin, and as a file for any other editor.
// A command with a message has done its work by now, so from here on it cannot fail.
func (s *server) show(ctx context.Context, result *wire.CommandResult) error {
	file := uri.URI(result.URI)
	if strings.HasPrefix(result.URI, resource.Scheme) {
		if s.editor.features.Documents {
			_ = s.editor.open(ctx, result.URI)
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

// runWithoutPrompts runs a command for an editor that cannot ask for text, and perhaps for nothing at all.
func (s *server) runWithoutPrompts(ctx context.Context, command *commands.Command, raw []jsontext.Value) (wire.CommandResult, error) {
	arguments := command.FromLSP(raw)
	given := map[string]string{}
	for name, value := range arguments {
		given[name] = gjson.ParseBytes(value).String()
	}
	return s.explorer.Attend(ctx, s.editor, raw, func(ctx context.Context, ui session.UI) (wire.CommandResult, error) {
		book, isOpen := s.buffers.get(uri.URI(given["uri"]))
		result, err := s.runner.Run(ctx, session.Caller{UI: ui}, command, arguments)
		if missing, ok := errors.AsType[*session.MissingArgumentError](err); ok && missing.Name != "projectId" {
			return s.insteadOfPrompt(ctx, command, given, missing)
		}
		if err == nil && isOpen && command.Subject == wire.SubjectRunbook {
			s.explorer.Ran(explorer.Buffer(book))
		}
		return result, err
	})
}

// insteadOfPrompt opens a runbook with the command's step filled in, or else points to the terminal.
func (s *server) insteadOfPrompt(ctx context.Context, command *commands.Command, given map[string]string, missing error) (wire.CommandResult, error) {
	r := s.session.BeginOffline(ctx, s.caller())
	at, _ := treeview.ParseID(given["node"])
	named, _ := mcpclient.ParseProjectID(given["projectId"])
	at.Project = cmp.Or(at.Project, named, r.Selected().ID)

	action, params := explorer.StepFor(command.Name, given, at)
	switch {
	case command.Name == "runAction":
		_, onNode := treeview.ParseActionID(given["node"])
		action = cmp.Or(given["action"], onNode)
	case action == "":
		return wire.CommandResult{}, mcpclient.Errorf(mcpclient.Invalid, "%w In a terminal, run: agentstack-sidecar do %s", missing, command.Name)
	}
	encoded, err := json.Marshal(params, json.Deterministic(true))
	if err != nil {
		return wire.CommandResult{}, err
	}
	draft, err := s.explorer.Draft(at.Project, action, runbook.Template(r.Catalog.Current(), at.Project, action, encoded))
	return wire.CommandResult{URI: string(draft), Message: "Fill in the runbook, then run it with a code action."}, err
}
