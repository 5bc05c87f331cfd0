package server

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/position"
	"agentstack-sidecar/server/projectfiles"
	"agentstack-sidecar/treeview"
)

func locateProjectFile(document uri.URI) (projectfiles.Location, bool) {
	if !document.IsFile() {
		return projectfiles.Location{}, false
	}
	return projectfiles.Locate(document.FsPath())
}

// projectFileEnv waits briefly for the service's description of a record's fields.
func (s *server) projectFileEnv(ctx context.Context, b *buffer) (env jsonlang.Env, fault *projectfiles.Problem) {
	at, ok := locateProjectFile(b.URI)
	if !ok {
		return env, nil
	}
	conn := s.session.Connect(ctx)
	if at.Ref.Kind != nil && conn.Problem == nil {
		s.awaitSchema(ctx, at.Ref)
		env = documents.KindEnv(at.Ref, conn.Catalog.Current())
	}
	project := conn.Selected()
	env.Base, fault = at.Inspect(b.Text, conn.Origin(), project.ID)
	env.Unsent = "Not applied to " + project.String()
	return env, fault
}

func (s *server) checkProjectFile(b *buffer) []protocol.Diagnostic {
	env, fault := s.projectFileEnv(s.ctx, b)
	if fault == nil {
		return jsonlang.Parse(b.Text).Diagnostics(env)
	}
	line, lines := uint32(max(fault.Line-1, 0)), position.NewMapper(b.Text)
	span := lines.Range(lines.Offset(protocol.Position{Line: line}), lines.Offset(protocol.Position{Line: line, Character: 1 << 30}))
	return []protocol.Diagnostic{jsonlang.Diagnostic(span, protocol.DiagnosticSeverityError, fault.Reason)}
}

// planCommand carries the project in its title, so that it plans there or not at all.
func (s *server) planCommand(b *buffer) (protocol.Command, bool) {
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
	return lspCommand(treeview.CommandPrefix+"planProject", title, arguments), ok
}

// An editor that can be asked for files is asked only for those of projects' folders. A
// selector in its plugin would have to take every JSON file, and offer a formatter for each.
func (s *server) registersFiles() bool {
	return s.editor.can("textDocument.synchronization.dynamicRegistration")
}

func (s *server) watchProjectFolders() {
	if !s.registersFiles() {
		return
	}
	if s.editor.can("workspace.didChangeWatchedFiles.dynamicRegistration") {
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
	s.mu.Lock()
	defer s.mu.Unlock()
	base := uri.File(folder)
	if s.recheckAll(projectFile); s.registered[base] || !s.registersFiles() {
		return
	}
	s.registered[base] = true
	pattern := object{"baseUri": base, "pattern": projectfiles.Glob()}
	options := object{"documentSelector": []object{{"scheme": "file", "pattern": pattern}}, "syncKind": protocol.TextDocumentSyncKindIncremental, "triggerCharacters": []string{`"`}}
	s.spawn(func() {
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
