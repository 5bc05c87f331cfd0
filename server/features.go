package server

import (
	"cmp"
	"context"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/explorer"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/rpc"
)

// featureParams hold what the features need of any textDocument request.
type featureParams struct {
	TextDocument protocol.TextDocumentIdentifier `json:"textDocument"`
	Position     protocol.Position               `json:"position"`
	Range        protocol.Range                  `json:"range"`
	Options      protocol.FormattingOptions      `json:"options"`
}

// feature answers a request from the buffer as it was when the request arrived.
func feature[R any](s *server, answer func(context.Context, *buffer, featureParams) (R, error)) rpc.Route {
	return rpc.Ordered(func(params featureParams) func(context.Context) (R, error) {
		b := s.buffer(params.TextDocument.URI)
		return func(ctx context.Context) (result R, err error) {
			if b != nil {
				result, err = answer(ctx, b, params)
			}
			return result, wireError(err)
		}
	})
}

// readJSON parses a tab, a copy or a project file, and returns what it is read against. The file is nil if
// the buffer has moved on since the request, or cannot be saved.
func (s *server) readJSON(ctx context.Context, b *buffer, needsSchema bool) (*jsonlang.File, jsonlang.Env) {
	if b.kind == projectFile {
		env, _ := s.projectFileEnv(ctx, b)
		return jsonlang.Parse(b.Text), env
	}
	if document := cmp.Or(s.runner.Buffers.Of(string(b.URI)), s.explorer.BufferOf(b.URI)); document != nil {
		if needsSchema {
			s.awaitSchema(ctx, document.Ref)
		}
		if view := document.Check(); view.File != nil && view.File.Text == b.Text {
			return view.File, view.Env
		}
	}
	return nil, jsonlang.Env{}
}

// awaitSchema waits briefly for the service's description of a record's fields.
func (s *server) awaitSchema(ctx context.Context, ref resource.Ref) {
	if actions := documents.SchemaActions(ref); len(actions) > 0 && s.session.Connection().SignedIn() {
		s.withCatalog(ctx).Catalog.AwaitSchemas(ctx, schemaTimeout, actions...)
	}
}

func (s *server) hover(ctx context.Context, b *buffer, p featureParams) (*protocol.Hover, error) {
	if b.kind == runbookFile {
		return s.hoverRunbook(ctx, b, p.Position), nil
	}
	var text string
	if file, env := s.readJSON(ctx, b, true); file != nil {
		text = file.Hover(env, p.Position)
	}
	return s.plainHover(cmp.Or(text, s.explorer.Hover(b.Buffer, p.Position))), nil
}

// plainHover fences text where the editor reads Markdown, which Helix does whatever the kind.
func (s *server) plainHover(text string) *protocol.Hover {
	if text == "" {
		return nil
	}
	content := protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: text}
	if s.editor.capabilities.Get("textDocument.hover.contentFormat.0").Str == string(protocol.MarkupKindMarkdown) {
		fence := strings.Repeat("`", 3+strings.Count(text, "`"))
		content = protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: fence + "text\n" + text + "\n" + fence}
	}
	return &protocol.Hover{Contents: &content}
}

func (s *server) completion(ctx context.Context, b *buffer, p featureParams) (*protocol.CompletionList, error) {
	snippets := s.editor.can("textDocument.completion.completionItem.snippetSupport")
	if b.kind == runbookFile {
		return s.completeRunbook(ctx, b, p.Position, snippets), nil
	} else if file, env := s.readJSON(ctx, b, true); file != nil {
		return file.Complete(env, p.Position, snippets), nil
	}
	return nil, nil
}

func (s *server) definition(ctx context.Context, b *buffer, p featureParams) ([]protocol.Location, error) {
	if b.kind == runbookFile {
		if step, ok := b.runbook().Definition(p.Position); ok {
			return []protocol.Location{{URI: b.URI, Range: step}}, nil
		}
	}
	file, err := s.explorer.Definition(ctx, b.Buffer, p.Position)
	if err != nil && ctx.Err() == nil {
		s.editor.tell(protocol.MessageTypeError, redact.Text(err.Error())) // Helix would only log it
	}
	if file == "" || err != nil {
		return nil, err
	}
	return []protocol.Location{{URI: file}}, nil
}

// codeActions gives only commands to an editor that takes no other form of action.
func (s *server) codeActions(ctx context.Context, b *buffer, p featureParams) (any, error) {
	var actions []protocol.CodeAction
	switch b.kind {
	case runbookFile:
		actions = append(s.runbookActions(ctx, b, p.Range), s.explorerActions(b, p.Range.Start)...)
	case explorerFile:
		actions = append(s.explorerActions(b, p.Range.Start), s.quickFixes(ctx, b, p.Range)...)
	case documentTab:
		actions = s.quickFixes(ctx, b, p.Range)
	case projectFile:
		actions = s.quickFixes(ctx, b, p.Range)
		if command, ok := s.planCommand(b); ok {
			actions = append(actions, protocol.CodeAction{Title: command.Title, Command: command})
		}
	}
	if s.editor.capabilities.Get("textDocument.codeAction.codeActionLiteralSupport").Exists() {
		return actions, nil
	}
	var commands []protocol.Command
	for _, action := range actions {
		if action.Command.Command != "" {
			commands = append(commands, action.Command)
		}
	}
	return commands, nil
}

func (s *server) explorerActions(b *buffer, at protocol.Position) (actions []protocol.CodeAction) {
	offered := s.explorer.Actions(b.Buffer, at)
	// A plugin has a tree of its own, and does not attach to the explorer's file.
	if b.kind == runbookFile && explorer.Claims(b.URI) && !s.editor.features.Documents && s.editor.can("window.showDocument.support") {
		offered = append(offered, explorer.OpenTree())
	}
	for _, c := range offered {
		actions = append(actions, protocol.CodeAction{Title: c.Title, Command: lspCommand(c.Command, c.Title, c.Arguments...)})
	}
	return actions
}

func (s *server) quickFixes(ctx context.Context, b *buffer, within protocol.Range) (actions []protocol.CodeAction) {
	if !hasJSONFeatures(b) {
		return nil
	}
	file, env := s.readJSON(ctx, b, false)
	if file == nil {
		return nil
	}
	for _, fix := range file.Fixes(env, within) {
		action := protocol.CodeAction{Title: fix.Title, Edit: &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{b.URI: fix.Edits}}}
		if b.kind != explorerFile { // Helix would list a quick fix before Push
			action.Kind = new(protocol.CodeActionKindQuickFix)
		}
		actions = append(actions, action)
	}
	return actions
}

func (s *server) codeLenses(ctx context.Context, b *buffer, _ featureParams) ([]protocol.CodeLens, error) {
	switch b.kind {
	case runbookFile:
		return s.runbookLenses(ctx, b), nil
	case projectFile:
		if command, ok := s.planCommand(b); ok {
			return []protocol.CodeLens{{Command: command}}, nil
		}
	}
	return nil, nil
}

func (s *server) symbols(_ context.Context, b *buffer, _ featureParams) (any, error) {
	var symbols []protocol.DocumentSymbol
	if b.kind == runbookFile {
		symbols = b.runbook().Symbols()
	} else if hasJSONFeatures(b) {
		symbols = jsonlang.Parse(b.Text).Symbols()
	}
	if s.editor.can("textDocument.documentSymbol.hierarchicalDocumentSymbolSupport") {
		return symbols, nil
	}
	return flatSymbols(nil, b, nil, symbols), nil
}

func flatSymbols(flat []protocol.SymbolInformation, b *buffer, container *string, symbols []protocol.DocumentSymbol) []protocol.SymbolInformation {
	for _, symbol := range symbols {
		flat = flatSymbols(append(flat, protocol.SymbolInformation{
			BaseSymbolInformation: protocol.BaseSymbolInformation{Name: symbol.Name, Kind: symbol.Kind, ContainerName: container},
			Location:              protocol.Location{URI: b.URI, Range: symbol.Range},
		}), b, &symbol.Name, symbol.Children)
	}
	return flat
}

func folds(_ context.Context, b *buffer, _ featureParams) ([]protocol.FoldingRange, error) {
	if !hasJSONFeatures(b) {
		return nil, nil
	}
	return jsonlang.Parse(b.Text).Folds(), nil
}

func format(_ context.Context, b *buffer, p featureParams) ([]protocol.TextEdit, error) {
	if !hasJSONFeatures(b) {
		return nil, nil
	}
	indent := "\t"
	if p.Options.InsertSpaces {
		indent = strings.Repeat(" ", int(min(p.Options.TabSize, 16)))
	}
	return jsonlang.Parse(b.Text).Format(indent), nil
}

func hasJSONFeatures(b *buffer) bool {
	return strings.HasSuffix(strings.ToLower(string(b.URI)), ".json") && len(b.Text) <= jsonlang.MaxTreeBytes
}
