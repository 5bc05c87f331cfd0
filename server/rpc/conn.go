// Package rpc is the server's end of an LSP connection: framing, ordering, cancellation, panics
// and the lifecycle.
//
// Messages are scanned and built by go.lsp.dev/jsonrpc2, and payloads by go.lsp.dev/protocol.
// Dispatch is done here, because jsonrpc2's own connection ends at the first bad message and
// drops the replies that are still owed when its input ends.
package rpc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.uber.org/zap"
)

// When the input ends, each stage of the stop has this long.
const (
	finishGrace = 500 * time.Millisecond // for requests to finish
	cancelGrace = 250 * time.Millisecond // for those cancelled to say how they ended
	flushGrace  = 500 * time.Millisecond // for the editor to read the answers
)

// maxRunning bounds the requests that run at once; the others wait their turn.
const maxRunning = 256

// ErrExitWithoutShutdown is the end that LSP gives exit code 1.
var ErrExitWithoutShutdown = errors.New("the editor sent exit without shutdown")

var errEditorGone = errors.New("the editor has gone")

// A Conn is a connection to one editor. Its methods may be called concurrently.
type Conn struct {
	in     io.Reader
	writer frameWriter
	log    *zap.Logger

	routes map[string]Route
	phase  phase // belongs to the goroutine that reads

	turns    chan struct{}
	handlers sync.WaitGroup
	// open ends when no more input will be handled. Its cause is errEditorGone unless something went wrong.
	open context.Context
	end  context.CancelCauseFunc

	mu       sync.Mutex
	incoming map[jsonrpc2.ID]context.CancelFunc // requests not yet answered

	outgoing sync.Map // a chan answer for the id of each call that the editor has not yet answered
	lastID   atomic.Int64
}

type answer struct {
	result []byte
	err    error
}

// NewConn returns a connection that does nothing until [Conn.Serve].
func NewConn(in io.Reader, out io.Writer, log *zap.Logger) *Conn {
	c := &Conn{
		in:       in,
		writer:   frameWriter{out: out, wake: make(chan struct{}, 1)},
		log:      log,
		turns:    make(chan struct{}, maxRunning),
		incoming: map[jsonrpc2.ID]context.CancelFunc{},
	}
	c.open, c.end = context.WithCancelCause(context.Background())
	return c
}

// Serve handles messages until the editor exits, the input ends, the output breaks or ctx is done.
// It returns nil after shutdown and exit, and at the end of the input. It does not wait for a read
// or write that is blocked; closing the stream ends those.
//
// The initialize route finishes before the next message is read, so it must not use [Conn.Call].
// Exit has no route.
func (c *Conn) Serve(ctx context.Context, routes map[string]Route) error {
	c.routes = routes
	ctx, cancelRequests := context.WithCancel(ctx)
	defer cancelRequests()

	flushed := start(func() { c.stop(c.writer.run()) })
	go c.read(ctx)
	select {
	case <-c.open.Done():
	case <-ctx.Done():
		c.stop(ctx.Err())
	}

	idle, cause := start(c.handlers.Wait), context.Cause(c.open)
	if errors.Is(cause, errEditorGone) {
		cause = nil
		waitAtMost(idle, finishGrace)
	}
	cancelRequests()
	waitAtMost(idle, cancelGrace)
	c.abandonRequests()
	c.writer.close()
	waitAtMost(flushed, flushGrace)
	return cause
}

// start returns a channel that is closed once work has returned.
func start(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

func waitAtMost(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func (c *Conn) read(ctx context.Context) {
	frames := frameReader{in: bufio.NewReaderSize(c.in, bufferSize), refuse: c.refuse}
	for !c.isStopped() {
		message, err := frames.next()
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			c.stop(errEditorGone)
		case err != nil:
			c.stop(fmt.Errorf("reading from the editor: %w", err))
		case !c.isStopped():
			c.dispatch(ctx, message)
		}
	}
}

// stop holds the lock so that no request is admitted once Serve waits for the handlers.
func (c *Conn) stop(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(cause)
}

func (c *Conn) isStopped() bool { return c.open.Err() != nil }

func (c *Conn) send(message []byte) {
	if !c.writer.send(message) {
		go c.stop(errNotReading) // the caller may hold the lock
	}
}

// Notify sends a notification. It never blocks, and messages leave in the order of the calls.
func (c *Conn) Notify(method string, params any) {
	raw, err := encodeParams(params)
	if err != nil {
		c.log.Error("cannot encode a notification", zap.String("method", method), zap.Error(err))
		return
	}
	c.send(jsonrpc2.AppendNotification(nil, method, raw))
}

// Call asks the editor and decodes its answer into result, unless that is nil. If ctx ends first,
// the editor is told. The error is never a *jsonrpc2.Error, so a handler that returns it does not
// pass the editor's code off as its own.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	raw, err := c.call(ctx, method, params)
	if err == nil && result != nil && protocol.Unmarshal(raw, result) != nil {
		err = errors.New("the editor's answer has the wrong shape")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

func (c *Conn) call(ctx context.Context, method string, params any) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	raw, err := encodeParams(params)
	if err != nil {
		return nil, err
	}
	// The editor may need another request answered before it answers this call.
	if giveUpTurn, ok := ctx.Value(turnKey{}).(func()); ok {
		giveUpTurn()
	}

	answered, number := make(chan answer, 1), c.lastID.Add(1)
	id := jsonrpc2.NewNumberID(number)
	c.outgoing.Store(id, answered)
	c.send(jsonrpc2.AppendCall(nil, id, method, raw))

	select {
	case a := <-answered:
		return a.result, a.err
	case <-c.open.Done():
		c.deliver(id, answer{err: errEditorGone})
	case <-ctx.Done():
		if c.deliver(id, answer{err: ctx.Err()}) {
			c.Notify(protocol.MethodCancelRequest, map[string]int64{"id": number})
		}
	}
	a := <-answered
	return a.result, a.err
}

// deliver ends a call, and reports whether it was still waiting.
func (c *Conn) deliver(id jsonrpc2.ID, a answer) bool {
	answered, waiting := c.outgoing.LoadAndDelete(id)
	if waiting {
		answered.(chan answer) <- a
	}
	return waiting
}

func encodeParams(params any) ([]byte, error) {
	if params == nil {
		return nil, nil
	}
	return protocol.Marshal(params)
}
