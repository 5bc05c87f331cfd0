package editortest

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/tidwall/gjson"
)

// An Option shapes the editor before it starts.
type Option interface{ apply(*setup) }

type optionFunc func(*setup)

func (f optionFunc) apply(s *setup) { f(s) }

type setup struct {
	settings     Settings
	features     map[string]bool
	capabilities string
	workspace    string
	secrets      *SecretStorage
	handlers     map[string]Handler
}

const fullCapabilities = `{
	"window": {"workDoneProgress": true, "showDocument": {"support": true}, "showMessage": {"messageActionItem": {}}},
	"workspace": {"applyEdit": true, "workspaceEdit": {"documentChanges": true}},
	"textDocument": {
		"publishDiagnostics": {"versionSupport": true},
		"hover": {"contentFormat": ["markdown", "plaintext"]},
		"completion": {"completionItem": {"snippetSupport": true, "documentationFormat": ["markdown", "plaintext"]}},
		"documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
		"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["", "quickfix", "source"]}}},
		"codeLens": {}
	}
}`

func newSetup(options []Option) setup {
	s := setup{
		settings:     Settings{},
		features:     map[string]bool{"prompts": true, "maskedInput": true, "documents": true, "clipboard": true, "secretStorage": true},
		capabilities: fullCapabilities,
		secrets:      &SecretStorage{},
		handlers:     map[string]Handler{},
	}
	for _, option := range options {
		option.apply(&s)
	}
	return s
}

// Settings are the user's settings, by name. As an [Option], they add to earlier ones.
type Settings map[string]any

func (s Settings) apply(to *setup) { maps.Copy(to.settings, s) }

// Without turns off some of a plugin's features: prompts, maskedInput, documents, clipboard, secretStorage.
func Without(features ...string) Option {
	return optionFunc(func(s *setup) {
		for _, feature := range features {
			delete(s.features, feature)
		}
	})
}

// NoPlugin leaves only standard LSP.
func NoPlugin() Option { return optionFunc(func(s *setup) { clear(s.features) }) }

// NoDialogs is an editor like Helix: no plugin, no questions, and no way to be shown a document.
func NoDialogs() Option {
	return optionFunc(func(s *setup) {
		clear(s.features)
		s.capabilities = `{"window": {"workDoneProgress": true}, "workspace": ` + gjson.Get(fullCapabilities, "workspace").Raw +
			`, "textDocument": ` + gjson.Get(fullCapabilities, "textDocument").Raw + `}`
		s.handlers[methodConfirm], s.handlers[methodShowDocument] = Fail, Fail
	})
}

// Capabilities replaces the editor's LSP capabilities, as JSON.
func Capabilities(declared string) Option {
	return optionFunc(func(s *setup) { s.capabilities = declared })
}

// Workspace opens the editor in a folder.
func Workspace(dir string) Option { return optionFunc(func(s *setup) { s.workspace = dir }) }

// A Handler answers a request from the server. Its context ends when the server cancels or ends.
type Handler func(ctx context.Context, params gjson.Result) (any, error)

// Handle answers a method with handler from the start. See also [Editor.Handle].
func Handle(method string, handler Handler) Option {
	return optionFunc(func(s *setup) { s.handlers[method] = handler })
}

// Fail is the [Handler] of an editor that lacks the method.
func Fail(context.Context, gjson.Result) (any, error) { return nil, errors.New("method not found") }

// Hang is the [Handler] of an editor that never answers.
func Hang(ctx context.Context, _ gjson.Result) (any, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// SecretStorage is an editor's own store of secrets. Pass one as an [Option] to fill it beforehand,
// to look into it, or to share it between editors.
type SecretStorage struct{ values sync.Map }

func (s *SecretStorage) apply(to *setup) { to.secrets = s }

// Set stores a secret.
func (s *SecretStorage) Set(key, value string) { s.values.Store(key, value) }

// All returns a copy of what is stored.
func (s *SecretStorage) All() map[string]string {
	all := map[string]string{}
	for key, value := range s.values.Range {
		all[key.(string)] = value.(string)
	}
	return all
}
