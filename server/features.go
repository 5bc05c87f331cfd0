package server

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/jsonlang"
)

// Several languages may claim one buffer. Each adds to a list; of single answers, the first stands.

func (s *server) hover(ctx context.Context, b buffer, p featureParams) (hover *protocol.Hover, _ error) {
	for _, l := range s.claimants(b.URI) {
		if l.hover != nil && hover == nil {
			hover = l.hover(ctx, b, p.Position)
		}
	}
	return hover, nil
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

func (s *server) completion(ctx context.Context, b buffer, p featureParams) (list *protocol.CompletionList, _ error) {
	for _, l := range s.claimants(b.URI) {
		if l.completion != nil && list == nil {
			list = l.completion(ctx, b, p.Position)
		}
	}
	return list, nil
}

func (s *server) definition(ctx context.Context, b buffer, p featureParams) (found []protocol.Location, err error) {
	for _, l := range s.claimants(b.URI) {
		if l.definition != nil && len(found) == 0 && err == nil {
			found, err = l.definition(ctx, b, p.Position)
		}
	}
	return found, err
}

// codeActions gives only commands to an editor that takes no other form of action.
func (s *server) codeActions(ctx context.Context, b buffer, p featureParams) (any, error) {
	var actions []protocol.CodeAction
	for _, l := range s.claimants(b.URI) {
		if l.codeActions != nil {
			actions = append(actions, l.codeActions(ctx, b, p.Range)...)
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

func (s *server) codeLenses(ctx context.Context, b buffer, _ featureParams) (lenses []protocol.CodeLens, _ error) {
	for _, l := range s.claimants(b.URI) {
		if l.codeLenses != nil {
			lenses = append(lenses, l.codeLenses(ctx, b)...)
		}
	}
	return lenses, nil
}

// symbols outlines a buffer as JSON, unless its language has an outline of its own.
func (s *server) symbols(ctx context.Context, b buffer, _ featureParams) (any, error) {
	var symbols []protocol.DocumentSymbol
	languages := s.claimants(b.URI)
	if own := slices.IndexFunc(languages, func(l language) bool { return l.symbols != nil }); own >= 0 {
		symbols = languages[own].symbols(ctx, b)
	} else if hasJSONFeatures(b) {
		symbols = jsonlang.Parse(b.Text).Symbols()
	}
	if s.editor.capabilities.Get("textDocument.documentSymbol.hierarchicalDocumentSymbolSupport").Bool() {
		return symbols, nil
	}
	return flatSymbols(nil, b, nil, symbols), nil
}

func flatSymbols(flat []protocol.SymbolInformation, b buffer, container *string, symbols []protocol.DocumentSymbol) []protocol.SymbolInformation {
	for _, symbol := range symbols {
		flat = flatSymbols(append(flat, protocol.SymbolInformation{
			BaseSymbolInformation: protocol.BaseSymbolInformation{Name: symbol.Name, Kind: symbol.Kind, ContainerName: container},
			Location:              protocol.Location{URI: b.URI, Range: symbol.Range},
		}), b, &symbol.Name, symbol.Children)
	}
	return flat
}

func (*server) folds(_ context.Context, b buffer, _ featureParams) ([]protocol.FoldingRange, error) {
	if !hasJSONFeatures(b) {
		return nil, nil
	}
	return jsonlang.Parse(b.Text).Folds(), nil
}

func (*server) format(_ context.Context, b buffer, p featureParams) ([]protocol.TextEdit, error) {
	if !hasJSONFeatures(b) {
		return nil, nil
	}
	indent := "\t"
	if p.Options.InsertSpaces {
		indent = strings.Repeat(" ", int(min(p.Options.TabSize, 16)))
	}
	return jsonlang.Parse(b.Text).Format(indent), nil
}

func hasJSONFeatures(b buffer) bool {
	return strings.HasSuffix(strings.ToLower(string(b.URI)), ".json") && len(b.Text) <= jsonlang.MaxTreeBytes
}
