package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient"
)

type phase int

const (
	starting phase = iota
	serving
	shutDown
)

// turnKey holds, in a request's context, the func that gives up its place among the running.
type turnKey struct{}

var (
	errNotInitialized = jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "The first request must be initialize.")
	errInitialized    = jsonrpc2.NewError(jsonrpc2.InvalidRequest, "The server is already initialized.")
	errShutDown       = jsonrpc2.NewError(jsonrpc2.InvalidRequest, "The server has been shut down.")
	errRepeatedID     = jsonrpc2.NewError(jsonrpc2.InvalidRequest, "A request with this id is still running.")
	errPanicked       = jsonrpc2.NewError(jsonrpc2.InternalError, "Internal error. The server's log has the details.")
	errCancelled      = jsonrpc2.NewError(protocol.CodeRequestCancelled, "The request was cancelled.")
	errAbandoned      = jsonrpc2.NewError(protocol.CodeRequestCancelled, "The server stopped before the request finished.")
)

func (c *Conn) dispatch(ctx context.Context, message []byte) {
	if mcpclient.DeeperThan(message, mcpclient.MaxDepth) {
		c.refuse(message, errTooDeep)
		return
	}
	view, err := jsonrpc2.ScanMessageView(message)
	if err != nil {
		reason := errNotJSON
		if gjson.ValidBytes(message) {
			reason = errNotJSONRPC
		}
		c.refuse(message, reason)
		return
	}
	id, _ := view.ID.ID()
	method, _ := view.MethodString()
	switch view.Kind {
	case jsonrpc2.MessageViewCall:
		c.request(ctx, id, method, view.Params)
	case jsonrpc2.MessageViewNotification:
		if len(view.IDRaw) > 0 && c.routes[method].request != nil {
			c.refuse(nil, errNotJSONRPC) // "id": null
			return
		}
		c.notification(method, view.Params)
	case jsonrpc2.MessageViewResponseError:
		reason, _ := view.Error.MessageString()
		c.deliver(id, answer{err: fmt.Errorf("the editor answered: %s (%d)", reason, view.Error.Code)})
	default:
		c.deliver(id, answer{result: view.Result})
	}
}

// refuse answers a message that cannot be served, by its id if its start shows one, so that
// neither side waits for ever.
func (c *Conn) refuse(head []byte, reason *jsonrpc2.Error) {
	c.log.Warn("refused a message", zap.Error(reason))
	var id jsonrpc2.ID
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		id = idIn(head)
	}
	if !gjson.GetBytes(head, "method").Exists() {
		if c.deliver(id, answer{err: errors.New("the editor's answer was refused: " + reason.Message)}) {
			return
		}
		if gjson.GetBytes(head, "result").Exists() || gjson.GetBytes(head, "error").Exists() {
			id = jsonrpc2.ID{} // it is one of our ids, not one of the editor's
		}
	}
	c.send(jsonrpc2.AppendResponse(nil, id, nil, reason))
}

// idIn returns the id member of an object, which may be malformed or cut short.
func idIn(object []byte) jsonrpc2.ID {
	id := gjson.GetBytes(object, "id")
	if id.Type == gjson.String {
		return jsonrpc2.NewStringID(id.Str)
	}
	if number, err := strconv.ParseInt(id.Raw, 10, 64); err == nil {
		return jsonrpc2.NewNumberID(number)
	}
	return jsonrpc2.ID{}
}

func (c *Conn) notification(method string, params []byte) {
	handle := c.routes[method].notification
	switch {
	case method == protocol.MethodExit && c.phase == shutDown:
		c.stop(errEditorGone)
	case method == protocol.MethodExit:
		c.stop(ErrExitWithoutShutdown)
	case method == protocol.MethodCancelRequest:
		c.mu.Lock()
		defer c.mu.Unlock()
		if cancel := c.incoming[idIn(params)]; cancel != nil {
			cancel()
		}
	case handle != nil && c.phase == serving:
		if err := c.guard(method, func() error { return handle(params) }); err != nil {
			c.log.Warn("dropped a notification", zap.String("method", method), zap.Error(err))
		}
	}
}

func (c *Conn) request(ctx context.Context, id jsonrpc2.ID, method string, params []byte) {
	run, err := c.begin(method, params)
	if err == nil {
		ctx, err = c.admit(ctx, id)
	}
	switch {
	case err != nil:
		c.send(jsonrpc2.AppendResponse(nil, id, nil, err))
	case method == protocol.MethodInitialize:
		if c.finish(ctx, id, method, run) == nil {
			c.phase = serving
		}
	default:
		go c.finish(ctx, id, method, c.inTurn(run)) //nolint:errcheck // the editor is sent the error
	}
}

// begin is the part of a request that runs in wire order.
func (c *Conn) begin(method string, params []byte) (run work, err error) {
	route := c.routes[method].request
	switch {
	case c.phase == shutDown:
		return nil, errShutDown
	case c.phase == starting && method != protocol.MethodInitialize:
		return nil, errNotInitialized
	case c.phase == serving && method == protocol.MethodInitialize:
		return nil, errInitialized
	case route == nil:
		return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "There is no request %.100q.", method)
	case method == protocol.MethodShutdown:
		c.phase = shutDown
	}
	err = c.guard(method, func() error {
		run, err = route(params)
		return err
	})
	return run, err
}

// admit records that a request is owed an answer, which finish then gives.
func (c *Conn) admit(ctx context.Context, id jsonrpc2.ID) (context.Context, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isStopped() {
		return nil, errAbandoned
	}
	if c.incoming[id] != nil {
		return nil, errRepeatedID
	}
	ctx, c.incoming[id] = context.WithCancel(ctx)
	c.handlers.Add(1)
	return ctx, nil
}

func (c *Conn) inTurn(run work) work {
	return func(ctx context.Context) (any, error) {
		select {
		case c.turns <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		giveUpTurn := sync.OnceFunc(func() { <-c.turns })
		defer giveUpTurn()
		return run(context.WithValue(ctx, turnKey{}, giveUpTurn))
	}
}

func (c *Conn) finish(ctx context.Context, id jsonrpc2.ID, method string, run work) error {
	defer c.handlers.Done()
	var response []byte
	err := c.guard(method, func() error {
		result, err := run(ctx)
		if err == nil {
			response, err = encodeResponse(id, result)
		}
		return err
	})
	if err != nil {
		response = jsonrpc2.AppendResponse(nil, id, nil, withCode(ctx, err))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.incoming[id]; cancel != nil {
		cancel()
		delete(c.incoming, id)
		c.send(response)
	}
	return err
}

// An Appender is a result that writes its own JSON straight into the response.
// Marshalling makes five copies, which matters for a document of megabytes.
type Appender interface {
	AppendJSON(response []byte) []byte
}

func encodeResponse(id jsonrpc2.ID, result any) ([]byte, error) {
	if own, ok := result.(Appender); ok {
		opening := bytes.TrimSuffix(jsonrpc2.AppendResponse(nil, id, []byte("0"), nil), []byte("0}"))
		return append(own.AppendJSON(opening), '}'), nil
	}
	encoded, err := protocol.Marshal(result)
	return jsonrpc2.AppendResponse(nil, id, encoded, nil), err
}

// abandonRequests answers for the handlers that have outlasted their cancellation.
func (c *Conn) abandonRequests() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.incoming {
		c.send(jsonrpc2.AppendResponse(nil, id, nil, errAbandoned))
	}
	clear(c.incoming)
}

// withCode lets a handler's own error outrank a cancellation: a write that may have landed must say so.
func withCode(ctx context.Context, err error) error {
	if own, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return own
	}
	if ctx.Err() != nil || errors.Is(err, context.Canceled) {
		return errCancelled
	}
	return jsonrpc2.NewError(jsonrpc2.InternalError, err.Error())
}

// guard turns a panic into an error. Only the runtime's own values are logged: others may hold a secret.
func (c *Conn) guard(method string, handle func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			fault, _ := value.(runtime.Error)
			c.log.Error("a handler panicked", zap.String("method", method), zap.Error(fault), zap.Stack("stack"))
			err = errPanicked
		}
	}()
	return handle()
}
