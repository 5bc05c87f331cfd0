package rpc

import (
	"bytes"
	"context"
	"errors"

	"agentstack-sidecar/mcpclient/rawjson"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
)

// A Route serves one method. Make one with [Request], [Ordered] or [Notification].
type Route struct {
	request      func(params jsontext.Value) (work, error)
	notification func(params jsontext.Value) error
}

// work is the part of a request that overlaps later messages.
type work func(context.Context) (any, error)

// Request serves a request, concurrently with later messages.
func Request[P, R any](handle func(context.Context, P) (R, error)) Route {
	return Ordered(func(params P) func(context.Context) (R, error) {
		return func(ctx context.Context) (R, error) { return handle(ctx, params) }
	})
}

// Ordered serves a request in two halves. The first runs in wire order, so it can take a snapshot
// of a document before the next edit arrives; it must not block. The second runs concurrently.
func Ordered[P, R any](begin func(P) func(context.Context) (R, error)) Route {
	return Route{request: func(raw jsontext.Value) (work, error) {
		params, err := decode[P](raw)
		if err != nil {
			return nil, err
		}
		finish := begin(params)
		return func(ctx context.Context) (any, error) { return finish(ctx) }, nil
	}}
}

// Notification serves a notification in wire order. No message is read until handle returns,
// so it must not block, nor use [Conn.Call].
func Notification[P any](handle func(P)) Route {
	return Route{notification: func(raw jsontext.Value) error {
		params, err := decode[P](raw)
		if err == nil {
			handle(params)
		}
		return err
	}}
}

// decode never repeats the decoder's message, which may quote a secret.
func decode[P any](raw jsontext.Value) (P, error) {
	var params P
	if isEmpty(raw) {
		return params, nil
	}
	err := protocol.Unmarshal(raw, &params)
	if err == nil {
		return params, nil
	}
	if !raw.IsValid(rawjson.Verbatim) {
		return params, errNotJSON
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer != "" {
		return params, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "The parameter %s has a value that this method does not take.", wrong.JSONPointer)
	}
	return params, jsonrpc2.NewError(jsonrpc2.InvalidParams, "The parameters do not have the shape that this method takes.")
}

// isEmpty accepts [] because that is how Lua encodes an empty table.
func isEmpty(raw jsontext.Value) bool {
	switch raw.Kind() {
	case '[':
		return string(bytes.TrimSpace(raw[1:])) == "]"
	case 'n':
		return true
	default:
		return len(raw) == 0
	}
}
