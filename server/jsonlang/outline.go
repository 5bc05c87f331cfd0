package jsonlang

import (
	"cmp"
	"slices"
	"strconv"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/jsonc"
)

// maxOutline bounds the symbols and the folds. The outer levels come first.
const maxOutline = 5000

// children returns the values in a container with their keys, which are nil in an array.
func children(container *jsonc.Node) []jsonc.Member {
	all := slices.DeleteFunc(slices.Clone(container.Fields()), func(m jsonc.Member) bool { return m.Value == nil })
	for _, item := range container.Elements() {
		all = append(all, jsonc.Member{Value: item})
	}
	return all
}

// Symbols returns the outline.
func (f *File) Symbols() (top []protocol.DocumentSymbol) {
	type level struct {
		container *jsonc.Node
		symbols   *[]protocol.DocumentSymbol
	}
	root, _ := f.tree()
	room := maxOutline
	for queue := []level{{root, &top}}; len(queue) > 0 && room > 0; queue = queue[1:] {
		members, symbols := children(queue[0].container), queue[0].symbols
		members = members[:min(room, len(members))]
		for i, m := range members {
			*symbols = append(*symbols, f.symbol(i, m.Key, m.Value))
		}
		for i, m := range members { // once the slice has stopped growing
			queue = append(queue, level{m.Value, &(*symbols)[i].Children})
		}
		room -= len(members)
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
	kind := cmp.Or(map[string]protocol.SymbolKind{
		"object": protocol.SymbolKindObject, "array": protocol.SymbolKindArray, "string": protocol.SymbolKindString,
		"boolean": protocol.SymbolKindBoolean, "null": protocol.SymbolKindNull,
	}[TypeOf(value)], protocol.SymbolKindNumber)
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
		for _, m := range children(queue[0]) {
			queue = append(queue, m.Value)
		}
	}
	slices.SortStableFunc(folds, func(a, b protocol.FoldingRange) int { return cmp.Compare(a.StartLine, b.StartLine) })
	return folds
}
