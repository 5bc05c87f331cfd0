package server

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/position"
	"agentstack-sidecar/server/projectfiles"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// openProjectFiles are the open files of projects' folders.
type openProjectFiles struct {
	mu   sync.Mutex
	open map[uri.URI]*projectFile
	// registered are the folders whose files the editor has been asked to send.
	registered map[string]bool
	lastStatus wire.Status
	exited     bool
	work       sync.WaitGroup
}

type projectFile struct {
	buffer
	// One goroutine checks while stale is set, so a burst of edits costs one check.
	stale, checking bool
}

func locateProjectFile(document uri.URI) (projectfiles.Location, bool) {
	if !document.IsFile() {
		return projectfiles.Location{}, false
	}
	return projectfiles.Locate(document.FsPath())
}

func (s *server) projectFileLanguage() language {
	o := &s.projectFiles
	o.open, o.registered = map[uri.URI]*projectFile{}, map[string]bool{}
	locked := func(use func()) {
		o.mu.Lock()
		defer o.mu.Unlock()
		use()
	}
	s.runner.FolderUsed = s.useProjectFolder
	s.session.Listen(session.Listener{StatusChanged: func(status wire.Status) {
		locked(func() {
			if status.State != o.lastStatus.State || status.Text != o.lastStatus.Text {
				s.recheckProjectFiles()
			}
			o.lastStatus = status
		})
	}})
	return language{
		claims: func(document uri.URI) (claimed bool) {
			if locked(func() { claimed = o.open[document] != nil }); !claimed {
				_, claimed = locateProjectFile(document)
			}
			return claimed
		},
		changed: func(b buffer) {
			locked(func() {
				if o.open[b.URI] == nil {
					o.open[b.URI] = &projectFile{}
				}
				o.open[b.URI].buffer = b
				s.recheckProjectFile(o.open[b.URI])
			})
		},
		closed: func(b buffer) { locked(func() { delete(o.open, b.URI) }) },
		exit: func() {
			locked(func() { o.exited = true })
			o.work.Wait()
		},

		hover: func(ctx context.Context, b buffer, at protocol.Position) *protocol.Hover {
			env, _ := s.projectFileEnv(ctx, b)
			return s.plainHover(jsonlang.Parse(b.Text).Hover(env, at))
		},
		completion: func(ctx context.Context, b buffer, at protocol.Position) *protocol.CompletionList {
			env, _ := s.projectFileEnv(ctx, b)
			return jsonlang.Parse(b.Text).Complete(env, at, s.editor.capabilities.Get("textDocument.completion.completionItem.snippetSupport").Bool())
		},
		codeActions: s.projectFileActions,
		codeLenses: func(_ context.Context, b buffer) (lenses []protocol.CodeLens) {
			if command, ok := s.planCommand(b); ok {
				lenses = append(lenses, protocol.CodeLens{Command: command})
			}
			return lenses
		},
	}
}

// projectFileEnv waits briefly for the service's description of a record's fields.
func (s *server) projectFileEnv(ctx context.Context, b buffer) (env jsonlang.Env, fault *projectfiles.Problem) {
	at, ok := locateProjectFile(b.URI)
	if !ok {
		return env, nil
	}
	conn := s.session.Connect(ctx)
	if at.Ref.Kind != nil && conn.Problem == nil {
		if actions := documents.SchemaActions(at.Ref); len(actions) > 0 && conn.SignedIn() {
			s.withCatalog(ctx).Catalog.AwaitSchemas(ctx, schemaTimeout, actions...)
		}
		env = documents.KindEnv(at.Ref, conn.Catalog.Current())
	}
	project := conn.Selected()
	env.Base, fault = at.Inspect(b.Text, conn.Origin(), project.ID)
	env.Unsent = "Not applied to " + project.String()
	return env, fault
}

// recheckProjectFiles follows a change in what the files are read against. The lock is held.
func (s *server) recheckProjectFiles() {
	o := &s.projectFiles
	for _, f := range o.open {
		s.recheckProjectFile(f)
	}
	if len(o.open) > 0 && !o.exited && s.editor.capabilities.Get("workspace.codeLens.refreshSupport").Bool() {
		o.work.Go(func() { _ = s.editor.callBriefly(s.ctx, protocol.MethodWorkspaceCodeLensRefresh, nil, nil) })
	}
}

// recheckProjectFile publishes a file's diagnostics soon. The lock is held.
func (s *server) recheckProjectFile(f *projectFile) {
	o := &s.projectFiles
	if f.stale = true; f.checking || o.exited {
		return
	}
	f.checking = true
	o.work.Go(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		for f.stale {
			b := f.buffer
			f.stale = false
			o.mu.Unlock()
			diagnostics := s.checkProjectFile(b)
			if o.mu.Lock(); o.open[b.URI] == f && f.buffer == b {
				s.publishDiagnostics(b, diagnostics)
			}
		}
		f.checking = false
	})
}

func (s *server) checkProjectFile(b buffer) []protocol.Diagnostic {
	env, fault := s.projectFileEnv(s.ctx, b)
	if fault == nil {
		return jsonlang.Parse(b.Text).Diagnostics(env)
	}
	line, lines := uint32(max(fault.Line-1, 0)), position.NewMapper(b.Text)
	return []protocol.Diagnostic{{
		Range:    lines.Range(lines.Offset(protocol.Position{Line: line}), lines.Offset(protocol.Position{Line: line, Character: 1 << 30})),
		Severity: protocol.DiagnosticSeverityError, Source: protocol.NewOptional("agentstack"), Message: protocol.String(redact.Text(fault.Reason)),
	}}
}

func (s *server) projectFileActions(ctx context.Context, b buffer, within protocol.Range) (actions []protocol.CodeAction) {
	if env, _ := s.projectFileEnv(ctx, b); hasJSONFeatures(b) {
		actions = quickFixes(b, jsonlang.Parse(b.Text).Fixes(env, within))
	}
	if command, ok := s.planCommand(b); ok {
		actions = append(actions, protocol.CodeAction{Title: command.Title, Command: command})
	}
	return actions
}

// planCommand carries the project in its title, so that it plans there or not at all.
func (s *server) planCommand(b buffer) (protocol.Command, bool) {
	at, ok := locateProjectFile(b.URI)
	arguments := struct {
		Folder  string              `json:"folder"`
		File    string              `json:"file,omitzero"`
		Project mcpclient.ProjectID `json:"projectId,omitzero,string"`
	}{Folder: at.Folder}
	title := "Plan this folder"
	if at.Ref.Kind != nil {
		title, arguments.File = "Plan this file", at.Key
	}
	saved, _ := os.ReadFile(b.URI.FsPath()) // a file that is missing is not saved either
	if text, _ := jsonc.Decode(saved); text != b.Text {
		title += ", as last saved,"
	}
	if project := s.session.Connection().Selected(); project.ID == 0 {
		title += " for a project…"
	} else {
		title, arguments.Project = title+" for "+project.String(), project.ID
	}
	encoded, _ := protocol.Marshal(arguments) // strings cannot fail
	return protocol.Command{Title: title, Command: treeview.CommandPrefix + "planProject", Arguments: []protocol.LSPAny{encoded}}, ok
}

// An editor that can be asked for files is asked only for those of projects' folders. A
// selector in its plugin would have to take every JSON file, and offer a formatter for each.
func (s *server) registersFiles() bool {
	return s.editor.capabilities.Get("textDocument.synchronization.dynamicRegistration").Bool()
}

func (s *server) watchProjectFolders() {
	if !s.registersFiles() {
		return
	}
	if s.editor.capabilities.Get("workspace.didChangeWatchedFiles.dynamicRegistration").Bool() {
		watchers := []object{{"globPattern": "**/" + projectfiles.ManifestName}, {"globPattern": "**/.synced/*.json"}}
		s.register(object{"watchers": watchers}, protocol.MethodWorkspaceDidChangeWatchedFiles)
	}
	for _, folder := range projectfiles.Find(s.session.Workspace) {
		s.useProjectFolder(folder)
	}
}

// didChangeWatchedFiles follows a pull or an apply in a shell, and a checkout.
func (s *server) didChangeWatchedFiles(params jsontext.Value) {
	for _, changed := range gjson.GetBytes(params, "changes.#.uri").Array() {
		if document, err := uri.Parse(changed.Str); err == nil && document.IsFile() {
			folder := filepath.Dir(document.FsPath())
			if filepath.Base(folder) == ".synced" {
				folder = filepath.Dir(folder)
			}
			s.useProjectFolder(folder)
		}
	}
}

// useProjectFolder checks the open files again, and asks the editor for the folder's if it has not yet.
func (s *server) useProjectFolder(folder string) {
	o := &s.projectFiles
	o.mu.Lock()
	defer o.mu.Unlock()
	if s.recheckProjectFiles(); o.registered[string(uri.File(folder))] || o.exited || !s.registersFiles() {
		return
	}
	o.registered[string(uri.File(folder))] = true
	pattern := object{"baseUri": uri.File(folder), "pattern": projectfiles.Glob()}
	options := object{"documentSelector": []object{{"scheme": "file", "pattern": pattern}}, "syncKind": protocol.TextDocumentSyncKindIncremental, "triggerCharacters": []string{`"`}}
	o.work.Go(func() {
		s.register(options,
			protocol.MethodTextDocumentDidOpen, protocol.MethodTextDocumentDidChange, protocol.MethodTextDocumentDidClose,
			protocol.MethodTextDocumentCompletion, protocol.MethodTextDocumentHover, protocol.MethodTextDocumentCodeAction, protocol.MethodTextDocumentCodeLens)
	})
}

func (s *server) register(options object, methods ...string) {
	var registrations []object
	for _, method := range methods {
		registrations = append(registrations, object{"id": rand.Text(), "method": method, "registerOptions": options})
	}
	_ = s.editor.callBriefly(s.ctx, protocol.MethodClientRegisterCapability, object{"registrations": registrations}, nil) // the files then stay plain JSON
}
