package jsonlang

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/jsonc"
)

// maxOutline bounds the symbols and the folds. The outer levels come first.
const maxOutline = 5000

// children yields each value in a container with its key, which is nil in an array.
func children(container *jsonc.Node) iter.Seq2[*jsonc.Node, *jsonc.Node] {
	return func(yield func(key, value *jsonc.Node) bool) {
		for _, m := range container.Fields() {
			if m.Value != nil && !yield(m.Key, m.Value) {
				return
			}
		}
		for _, item := range container.Elements() {
			if !yield(nil, item) {
				return
			}
		}
	}
}

// Symbols returns the outline.
func (f *File) Symbols() (top []protocol.DocumentSymbol) {
	type level struct {
		container *jsonc.Node
		symbols   *[]protocol.DocumentSymbol
	}
	root, _ := f.tree()
	room := maxOutline
	for queue := []level{{root, &top}}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		// Its full size from the start, since the queue points into it.
		symbols := make([]protocol.DocumentSymbol, 0, min(room, len(parent.container.Fields())+len(parent.container.Elements())))
		for key, value := range children(parent.container) {
			if len(symbols) == cap(symbols) {
				break
			}
			symbols = append(symbols, f.symbol(len(symbols), key, value))
			queue = append(queue, level{value, &symbols[len(symbols)-1].Children})
		}
		if room -= len(symbols); len(symbols) > 0 {
			*parent.symbols = symbols
		}
	}
	return top
}

func (f *File) symbol(index int, key, value *jsonc.Node) protocol.DocumentSymbol {
	name, selection := strconv.Itoa(index), jsonc.Span{Start: value.Start, End: value.Start + 1}
	if key != nil {
		name, selection = cmp.Or(show(key.Text), `""`), key.Span // editors refuse a blank name
	} else if title := show(value.Get("name").Str()); title != "" {
		name += " " + title
	}
	kind := protocol.SymbolKindNumber
	switch TypeOf(value) {
	case "object":
		kind = protocol.SymbolKindObject
	case "array":
		kind = protocol.SymbolKindArray
	case "string":
		kind = protocol.SymbolKindString
	case "boolean":
		kind = protocol.SymbolKindBoolean
	case "null":
		kind = protocol.SymbolKindNull
	}
	return protocol.DocumentSymbol{
		Name: name, Kind: kind, Range: f.rangeOf(jsonc.Span{Start: selection.Start, End: value.End}), SelectionRange: f.rangeOf(selection),
	}
}

// Folds returns a fold for each object and array that has lines of its own. Its last line stays in view.
func (f *File) Folds() (folds []protocol.FoldingRange) {
	root, _ := f.tree()
	for queue := []*jsonc.Node{root}; root != nil && len(queue) > 0 && len(folds) < maxOutline; queue = queue[1:] {
		lines := f.rangeOf(queue[0].Span)
		if lines.End.Line <= lines.Start.Line+1 {
			continue
		}
		folds = append(folds, protocol.FoldingRange{StartLine: lines.Start.Line, EndLine: lines.End.Line - 1})
		for _, value := range children(queue[0]) {
			if value.Is(jsonc.KindObject) || value.Is(jsonc.KindArray) {
				queue = append(queue, value)
			}
		}
	}
	slices.SortStableFunc(folds, func(a, b protocol.FoldingRange) int { return cmp.Compare(a.StartLine, b.StartLine) })
	return folds
}
