package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
	"go.uber.org/zap"

	"agentstack-sidecar/server/rpc"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const (
	// A short choice is the buttons of a message in an editor without prompts, and where the question has several lines.
	maxButtons = 8
	// How long an editor may take over a request that needs no person.
	editorTimeout = 10 * time.Second
)

// editor is the editor's way of asking and showing. Any request to it may fail.
// Standard requests are tried whatever it declares, since Helix and Eglot serve
// some that they do not declare.
type editor struct {
	conn         *rpc.Conn
	log          *zap.Logger
	features     wire.ClientFeatures
	capabilities gjson.Result
	// cancels holds the cancel function of each piece of work on show, by its token.
	cancels   sync.Map
	lastToken atomic.Int64
}

// can reports whether the editor declares the capability at a path.
func (e *editor) can(path string) bool { return e.capabilities.Get(path).Bool() }

// call turns the editor's failure into [session.ErrCannotAsk].
func (e *editor) call(ctx context.Context, method string, params, result any) error {
	err := e.conn.Call(ctx, method, params, result)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	// The editor's own words may repeat a secret that it was sent, so they stay out.
	e.log.Debug("the editor failed a request", zap.String("method", method))
	return session.ErrCannotAsk
}

// callBriefly is call for a request that needs no person.
func (e *editor) callBriefly(ctx context.Context, method string, params, result any) error {
	brief, cancel := context.WithTimeout(ctx, editorTimeout)
	defer cancel()
	err := e.call(brief, method, params, result)
	if err != nil && ctx.Err() == nil {
		return session.ErrCannotAsk
	}
	return err
}

// ask is call for a question, whose answer is null if the user backs out.
func ask[Answer any](ctx context.Context, e *editor, method string, question any) (zero Answer, _ error) {
	var answer *Answer
	if err := e.call(ctx, method, question, &answer); err != nil || answer == nil {
		return zero, cmp.Or(err, session.ErrBackedOut)
	}
	return *answer, nil
}

func (e *editor) Input(ctx context.Context, question wire.InputParams) (string, error) {
	if !e.features.Prompts || (question.Secret && !e.features.MaskedInput) {
		return "", session.ErrCannotAsk
	}
	// An answer with no value is a cancel that a plugin has wrapped. It must not take a default, as an empty one does.
	answer, err := ask[struct {
		Value *string `json:"value"`
	}](ctx, e, wire.MethodInput, question)
	if answer.Value == nil {
		return "", cmp.Or(err, session.ErrBackedOut)
	}
	return *answer.Value, nil
}

func (e *editor) Pick(ctx context.Context, question wire.PickParams) (string, error) {
	if !e.features.Prompts || strings.Contains(question.Title, "\n") && len(question.Items) <= maxButtons {
		return e.pickByButton(ctx, question)
	}
	answer, err := ask[wire.PickResult](ctx, e, wire.MethodPick, question)
	return string(answer.ID), err
}

func (e *editor) pickByButton(ctx context.Context, question wire.PickParams) (string, error) {
	if len(question.Items) > maxButtons {
		return "", session.ErrCannotAsk
	}
	ids := map[string]string{}
	var titles []string
	for _, item := range question.Items {
		title := item.Label
		if _, taken := ids[title]; taken {
			title = fmt.Sprintf("%s (%s)", title, item.ID)
		}
		ids[title], titles = item.ID, append(titles, title)
	}
	title, err := e.askWithButtons(ctx, protocol.MessageTypeInfo, question.Title, titles...)
	return ids[title], err
}

func (e *editor) Confirm(ctx context.Context, question, verb string) error {
	chosen, err := e.askWithButtons(ctx, protocol.MessageTypeWarning, question, verb, "Cancel")
	if err == nil && chosen != verb {
		return session.ErrBackedOut
	}
	return err
}

func (e *editor) askWithButtons(ctx context.Context, kind protocol.MessageType, question string, titles ...string) (string, error) {
	params := protocol.ShowMessageRequestParams{Type: kind, Message: asText(question)}
	for _, title := range titles {
		params.Actions = append(params.Actions, protocol.MessageActionItem{Title: title})
	}
	chosen, err := ask[protocol.MessageActionItem](ctx, e, protocol.MethodWindowShowMessageRequest, params)
	return chosen.Title, err
}

func (e *editor) Tell(message string) { e.tell(protocol.MessageTypeInfo, message) }

func (e *editor) tell(kind protocol.MessageType, message string) {
	if !e.features.Prompts {
		message = strings.ReplaceAll(message, "\n", " \n") // Helix drops line breaks, which would run sentences together
	}
	e.conn.Notify(protocol.MethodWindowShowMessage, protocol.ShowMessageParams{Type: kind, Message: asText(message)})
}

// asText keeps a name such as [x](command:y) from becoming a link: VS Code and
// LSP4IJ read messages as Markdown, and LSP has no way to say that one is plain.
func asText(message string) string { return linkBreaker.Replace(message) }

var linkBreaker = strings.NewReplacer("](", "] (", "<", "‹")

func (e *editor) OpenLink(ctx context.Context, url string) error {
	return e.showDocument(ctx, protocol.ShowDocumentParams{URI: uri.URI(url), External: new(true)})
}

// open shows a document or a file. LSP4IJ never answers unless there is a selection.
func (e *editor) open(ctx context.Context, document uri.URI) error {
	return e.showDocument(ctx, protocol.ShowDocumentParams{URI: document, TakeFocus: new(true), Selection: &protocol.Range{}})
}

// openFile shows a file that was just made. JetBrains looks only in its cache of the disk, and
// asking it to create the file is the one way to make it look again.
func (e *editor) openFile(ctx context.Context, file uri.URI) error {
	err := e.open(ctx, file)
	if err == nil || !e.can("window.showDocument.support") ||
		!e.capabilities.Get(`workspace.workspaceEdit.resourceOperations.#(=="create")`).Exists() {
		return err
	}
	create := object{"kind": "create", "uri": file, "options": object{"overwrite": false, "ignoreIfExists": true}}
	if err := e.applyEdit(ctx, object{"documentChanges": []object{create}}); err != nil {
		return err
	}
	return e.open(ctx, file)
}

func (e *editor) Select(ctx context.Context, file uri.URI, at protocol.Position) {
	// Helix cannot, and the row is then only expanded into view.
	_ = e.showDocument(ctx, protocol.ShowDocumentParams{URI: file, Selection: &protocol.Range{Start: at, End: at}})
}

func (e *editor) showDocument(ctx context.Context, params protocol.ShowDocumentParams) error {
	var result protocol.ShowDocumentResult
	if err := e.callBriefly(ctx, protocol.MethodWindowShowDocument, params, &result); err != nil || result.Success {
		return err
	}
	return session.ErrCannotAsk
}

func (e *editor) Copy(ctx context.Context, text string) error {
	if !e.features.Clipboard {
		return session.ErrCannotAsk
	}
	return e.callBriefly(ctx, wire.MethodCopy, wire.ClipboardParams{Text: text}, nil)
}

type object = map[string]any

func (e *editor) Publish(b wire.Buffer, diagnostics []protocol.Diagnostic) {
	e.conn.Notify(protocol.MethodTextDocumentPublishDiagnostics, protocol.PublishDiagnosticsParams{
		URI: b.URI, Version: protocol.NewOptional(b.Version), Diagnostics: diagnostics,
	})
}

// Edit changes a buffer, if that is still at this version.
func (e *editor) Edit(ctx context.Context, b wire.Buffer, edits []protocol.TextEdit) error {
	if !e.can("workspace.workspaceEdit.documentChanges") {
		return e.applyEdit(ctx, object{"changes": object{string(b.URI): edits}})
	}
	return e.applyEdit(ctx, object{"documentChanges": []object{{"textDocument": object{"uri": b.URI, "version": b.Version}, "edits": edits}}})
}

func (e *editor) applyEdit(ctx context.Context, edit object) error {
	var result protocol.ApplyWorkspaceEditResult
	if err := e.callBriefly(ctx, protocol.MethodWorkspaceApplyEdit, object{"edit": edit}, &result); err != nil || result.Applied {
		return err
	}
	return session.ErrCannotAsk
}
