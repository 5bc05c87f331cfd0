package agent

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"agentstack-sidecar/mcpclient/rawjson"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	notAMessage = `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"This line is not a JSON-RPC message."}}` + "\n"

	// After the input has ended, as a script's does at once.
	finishGrace = 10 * time.Second // for calls to finish
	cancelGrace = time.Second      // for those cancelled to say how they ended
)

// lines stands between the client and the SDK, which would end the session at the
// first line that is no message, and drop the replies still owed when the input ends.
type lines struct {
	// out must keep concurrent writes apart, as a file does.
	out io.WriteCloser
	// owed counts the messages with an id that came in, less those that went out. So a
	// call that waits for the answer to a question is not waited for.
	owed    atomic.Int64
	written chan struct{}
	// takesBatches is set once the client has asked for a protocol that has them.
	takesBatches bool
}

// lineTransport calls giveUp when it will wait no longer for the calls under way.
func lineTransport(in io.Reader, out io.WriteCloser, giveUp func()) mcp.Transport {
	l := &lines{out: out, written: make(chan struct{}, 1)}
	messages, sink := io.Pipe()
	go func() {
		err := l.copy(sink, in)
		l.awaitReplies(finishGrace)
		giveUp()
		l.awaitReplies(cancelGrace)
		sink.CloseWithError(err)
	}()
	return &mcp.IOTransport{Reader: messages, Writer: l}
}

// copy passes on the lines that are messages, and answers the others.
func (l *lines) copy(messages io.Writer, in io.Reader) (err error) {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, mcp.DefaultMaxLineLength)
	for err == nil && scanner.Scan() {
		if line := bytes.TrimSpace(scanner.Bytes()); l.accepts(line) {
			l.owed.Add(countIDs(line))
			_, err = messages.Write(append(bytes.Clone(line), '\n'))
		} else if len(line) > 0 {
			_, err = io.WriteString(l.out, notAMessage)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return refuse("A message is over the limit of %d MiB.", mcp.DefaultMaxLineLength>>20)
	}
	return scanner.Err()
}

func (l *lines) Write(line []byte) (int, error) {
	n, err := l.out.Write(line)
	l.owed.Add(-countIDs(line))
	select {
	case l.written <- struct{}{}:
	default:
	}
	return n, err
}

func (l *lines) Close() error { return l.out.Close() }

func (l *lines) awaitReplies(grace time.Duration) {
	for late := time.After(grace); l.owed.Load() > 0; {
		select {
		case <-l.written:
		case <-late:
			return
		}
	}
}

// countIDs reads one message, or a batch of them.
func countIDs(line []byte) (count int64) {
	for _, message := range gjson.ParseBytes(line).Array() {
		if message.Get("id").Type != gjson.Null {
			count++
		}
	}
	return count
}

// accepts reports whether the SDK would go on after a line.
func (l *lines) accepts(line jsontext.Value) bool {
	if !line.IsValid(rawjson.Verbatim) || line.Kind() == '[' && !l.takesBatches {
		return false
	}
	messages, seen := gjson.ParseBytes(line).Array(), map[jsonrpc.ID]bool{}
	for _, message := range messages {
		decoded, err := jsonrpc.DecodeMessage([]byte(message.Raw))
		if err != nil {
			return false
		}
		if call, ok := decoded.(*jsonrpc.Request); ok && call.IsCall() {
			if seen[call.ID] {
				return false
			}
			seen[call.ID] = true
			if call.Method == "initialize" {
				l.takesBatches = slices.Contains([]string{"2024-11-05", "2025-03-26"}, message.Get("params.protocolVersion").Str)
			}
		}
	}
	return len(messages) > 0
}
