// Package jsonlang gives language features to a JSON text: outline, folding, formatting,
// completion from a schema, and marks on what differs from a base. It reads and sends nothing.
package jsonlang

import (
	"bytes"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/position"
)

// MaxTreeBytes bounds the texts that get a syntax tree, which takes ten times their size.
// A larger one has diagnostics and no other feature.
const MaxTreeBytes = 4 << 20

// A File is one text. It never changes, so it is safe to share.
type File struct {
	Text string
	// Either Value is the text as strict JSON, with the same offsets, or Syntax says why not.
	Value  jsontext.Value
	Syntax *jsonc.Error

	last   atomic.Pointer[comparison]
	mapper func() *position.Mapper
	tree   func() (root *jsonc.Node, comments []jsonc.Span)
}

type comparison struct {
	base    jsontext.Value
	changes []rawjson.Change
}

// An Env is what a text is read against. Every part of it is optional.
type Env struct {
	// Base is the saved value.
	Base jsontext.Value
	// Theirs is how the service's value now differs from Base.
	Theirs []rawjson.Change
	// Root goes before each path in a message.
	Root rawjson.Path
	// Unsent starts the mark on a change. The default is "Not sent".
	Unsent string
	// Schema describes the top-level fields.
	Schema *catalog.Schema
	// Fields adds to what Schema says, by name.
	Fields map[string]resource.Field
}

// Parse reads a text, whatever state it is in.
func Parse(text string) *File {
	value, err := jsonc.Parse(text)
	f := &File{Text: text, Value: value, mapper: sync.OnceValue(func() *position.Mapper { return position.NewMapper(text) })}
	f.Syntax, _ = errors.AsType[*jsonc.Error](err)
	f.tree = sync.OnceValues(func() (*jsonc.Node, []jsonc.Span) {
		if len(text) > MaxTreeBytes {
			return nil, nil
		}
		return jsonc.Scan(text)
	})
	return f
}

// Changes returns how a text with no syntax error differs from base.
func (f *File) Changes(base jsontext.Value) []rawjson.Change {
	last := f.last.Load()
	if last == nil || !bytes.Equal(last.base, base) {
		last = &comparison{base, rawjson.Diff(base, f.Value, nil)}
		f.last.Store(last)
	}
	return last.changes
}

func (f *File) rangeOf(span jsonc.Span) protocol.Range { return f.mapper().Range(span.Start, span.End) }

// Complete returns the fields, or the values of a field, that can be typed at a position.
// snippets says whether the editor takes them.
func (f *File) Complete(env Env, at protocol.Position, snippets bool) *protocol.CompletionList {
	if env.Schema == nil {
		return nil
	}
	root, comments := f.tree()
	c := NewCompleter(f.Text, root, comments, f.mapper(), at)
	switch c.Snippets = snippets; {
	case !root.Is(jsonc.KindObject) || c.Container != root || !c.CanType():
	case !c.InValue:
		c.AddKeys(env.Schema)
	case env.Schema.Param(c.Member.Key.Text) != nil:
		c.AddChoices(env.Schema.Param(c.Member.Key.Text))
	}
	return &c.List
}
