package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/agent"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// initialize picks what it needs out of the params, so that a capability in a
// form that the types do not expect cannot fail the start. It loads nothing.
func (s *server) initialize(_ context.Context, raw jsontext.Value) (protocol.InitializeResult, error) {
	params := gjson.ParseBytes(raw)
	own := params.Get("initializationOptions")
	s.editor = &editor{conn: s.conn, log: s.options.Log, capabilities: params.Get("capabilities")}
	if client := own.Get("client"); client.IsObject() {
		if protocol.Unmarshal([]byte(client.Raw), &s.editor.features) != nil {
			return protocol.InitializeResult{}, jsonrpc2.NewError(jsonrpc2.InvalidParams, "Each flag of initializationOptions.client must be true or false.")
		}
	}

	options := s.options
	options.Settings = initialSettings(own)
	options.Workspace = workspace(params)
	if s.editor.features.SecretStorage {
		options.SecretStorage = editorSecrets{s.editor}
	}
	s.runner = commands.NewRunner(options)
	s.runner.Runbooks, s.runner.FolderUsed = &openRunbooks{server: s}, s.useProjectFolder
	s.session = s.runner.Session
	s.session.Listen(session.Listener{TreeChanged: s.treeChanged, StatusChanged: s.statusChanged})
	s.explorer = explorer.New(s.runner, s.editor)
	s.toolbox = sync.OnceValue(func() *agent.Toolbox { return agent.NewToolbox(s.runner, agent.Policy{}) })
	s.runner.Buffers.Serve(documents.Editor{Explicit: s.editor.features.Buffers, Changed: s.updateTab, Outdated: s.announceDocument, Edit: s.editTab})
	if pid := int(params.Get("processId").Int()); pid > 0 {
		s.watchEditor(pid)
	}

	return protocol.InitializeResult{
		Capabilities: capabilities(),
		ServerInfo:   protocol.ServerInfo{Name: "agentstack-sidecar", Version: protocol.NewOptional(s.options.Version)},
	}, nil
}

func capabilities() protocol.ServerCapabilities {
	var ids []string
	for _, command := range commands.All() {
		ids = append(ids, command.ID())
	}
	return protocol.ServerCapabilities{
		TextDocumentSync:           &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindIncremental)},
		CompletionProvider:         &protocol.CompletionOptions{TriggerCharacters: []string{`"`, "."}},
		HoverProvider:              protocol.Boolean(true),
		DefinitionProvider:         protocol.Boolean(true),
		DocumentSymbolProvider:     protocol.Boolean(true),
		CodeActionProvider:         protocol.Boolean(true),
		CodeLensProvider:           &protocol.CodeLensOptions{},
		FoldingRangeProvider:       protocol.Boolean(true),
		DocumentFormattingProvider: protocol.Boolean(true),
		ExecuteCommandProvider:     protocol.ExecuteCommandOptions{Commands: append(ids, explorer.CommandIDs()...)},
		Experimental:               fmt.Appendf(nil, `{"agentstack":{"protocolVersion":%d}}`, wire.ProtocolVersion),
	}
}

// initialSettings also takes those that stand beside the settings member, since a guard put there by mistake must hold.
func initialSettings(options gjson.Result) session.Layer {
	settings := session.ParseLayer(jsontext.Value(options.Raw))
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return strings.HasPrefix(name, "settings.") || strings.HasPrefix(name, "client.")
	})
	maps.Copy(settings, session.ParseLayer(jsontext.Value(options.Get("settings").Raw)))
	return settings
}

// workspace returns the folder as a path, so that an editor and a shell in it
// share one selection.
func workspace(params gjson.Result) string {
	folder := cmp.Or(params.Get("workspaceFolders.0.uri").Str, params.Get("rootUri").Str)
	if parsed, err := uri.Parse(folder); folder != "" && err == nil && parsed.IsFile() {
		return parsed.FsPath()
	}
	return cmp.Or(folder, params.Get("rootPath").Str)
}

func (s *server) initialized(none) {
	s.background.Go(func() { s.session.Wake(s.ctx) })
	s.background.Go(s.watchProjectFolders)
}

// shutdown tidies the explorer's folder before it answers, since Helix kills the server right after.
func (s *server) shutdown(context.Context, none) (any, error) {
	s.explorer.Close()
	return nil, nil
}

func (s *server) didChangeConfiguration(raw jsontext.Value) {
	// Lua writes an empty table as [].
	if settings := gjson.GetBytes(raw, "settings."+wire.SettingsSection); settings.IsObject() || settings.Raw == "[]" {
		s.session.Configure(session.ParseLayer(jsontext.Value(settings.Raw)))
	}
}

// watchEditor ends the server when the editor's process is gone, for the case
// that another process still holds the pipe. A process that cannot be seen at the
// start, as from inside a container, is not watched.
func (s *server) watchEditor(pid int) {
	process, err := os.FindProcess(pid)
	if err == nil && runtime.GOOS == "windows" {
		// Windows has no signal to probe with, but lets anyone wait for a process. That wait cannot be cancelled.
		go func() {
			if _, err := process.Wait(); err == nil {
				s.stop()
			}
		}()
		return
	}
	if err != nil || process.Signal(syscall.Signal(0)) != nil {
		return
	}
	s.background.Go(func() {
		for mcpclient.Sleep(s.ctx, 2*time.Second) {
			if process.Signal(syscall.Signal(0)) != nil {
				s.stop()
			}
		}
	})
}
