package server

import (
	"context"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// explorerHost is the server as the explorer needs it.
type explorerHost struct{ *server }

func (h explorerHost) Children(ctx context.Context, id string) []treeview.Node {
	return h.session.Connect(ctx).Tree.Children(ctx, id)
}

func (h explorerHost) Status() wire.Status { return h.session.Status() }

func (h explorerHost) Project(id mcpclient.ProjectID) treeview.Project {
	return h.session.Connection().Tree.KnownProject(id)
}

func (h explorerHost) Service() string { return h.session.Connection().Service() }

func (h explorerHost) UseFlags(flags session.Layer) { h.session.AddFlags(flags) }

func (h explorerHost) Palette() (palette []treeview.Command) {
	demo := "startDemo"
	if h.session.Current().Demo {
		demo = "stopDemo"
	}
	for _, name := range []string{"refreshEcosystem", demo, "copyDiagnosticsBundle"} {
		palette = append(palette, *treeview.NewCommand(name, commands.Named(name).Title))
	}
	return palette
}

func (h explorerHost) Open(document string, changed func(*documents.Buffer)) *documents.Buffer {
	return h.runner.Buffers.New(document, changed)
}

func (h explorerHost) Read(ctx context.Context, document string, into *documents.Buffer) (wire.Document, error) {
	read, err := h.read(ctx, document, into)
	// A copy can outlast read-only mode, so that is left for the push to enforce.
	read.ReadOnly = read.Incomplete != "" || !documents.IsWritable(document)
	return read.Document, err
}

func (h explorerHost) Save(ctx context.Context, ui session.UI, from *documents.Buffer, edit documents.Edit) (documents.Saved, error) {
	request, err := h.session.Begin(ctx, session.Caller{UI: ui})
	if err != nil {
		return documents.Saved{}, err
	}
	return from.Save(ctx, request, edit)
}

func (h explorerHost) Select(ctx context.Context, file uri.URI, at protocol.Position) {
	// Helix cannot, and the row is then only expanded into view.
	_ = h.editor.showDocument(ctx, protocol.ShowDocumentParams{URI: file, Selection: &protocol.Range{Start: at, End: at}})
}

func (h explorerHost) Publish(b explorer.Buffer, diagnostics []protocol.Diagnostic) {
	h.publishDiagnostics(buffer(b), diagnostics)
}

func (h explorerHost) Edit(ctx context.Context, b explorer.Buffer, edits []protocol.TextEdit) error {
	return h.editor.edit(ctx, buffer(b), edits)
}

// openFile shows a file that was just made. JetBrains looks only in its cache of the disk, and
// asking it to create the file is the one way to make it look again.
func (e *editor) openFile(ctx context.Context, file uri.URI) error {
	err := e.open(ctx, string(file))
	if err == nil || !e.capabilities.Get("window.showDocument.support").Bool() ||
		!e.capabilities.Get(`workspace.workspaceEdit.resourceOperations.#(=="create")`).Exists() {
		return err
	}
	create := object{"kind": "create", "uri": file, "options": object{"overwrite": false, "ignoreIfExists": true}}
	if err := e.applyEdit(ctx, object{"documentChanges": []object{create}}); err != nil {
		return err
	}
	return e.open(ctx, string(file))
}
