package rpc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxBacklog bounds the memory that an editor which has stopped reading can hold.
const maxBacklog = 2 * maxMessage

var errNotReading = errors.New("the editor has stopped reading")

// A frameWriter queues messages, so that no sender waits for the editor to read.
type frameWriter struct {
	out  io.Writer
	wake chan struct{}

	mu      sync.Mutex
	queue   [][]byte
	backlog int
	closed  bool
}

// send reports false if the message was dropped because too much is waiting.
func (w *frameWriter) send(message []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.backlog > maxBacklog {
		return false
	}
	if !w.closed {
		w.queue = append(w.queue, message)
		w.backlog += len(message)
		w.signal()
	}
	return true
}

// close makes run return once the queue is written.
func (w *frameWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.signal()
}

func (w *frameWriter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *frameWriter) run() error {
	out := bufio.NewWriterSize(w.out, bufferSize)
	for closed := false; !closed; {
		<-w.wake
		w.mu.Lock()
		messages := w.queue
		w.queue, w.backlog, closed = nil, 0, w.closed
		w.mu.Unlock()

		// A bufio.Writer keeps its first error for Flush.
		for _, message := range messages {
			_, _ = fmt.Fprintf(out, "Content-Length: %d\r\n\r\n", len(message))
			_, _ = out.Write(message)
		}
		if err := out.Flush(); err != nil {
			return fmt.Errorf("writing to the editor: %w", err)
		}
	}
	return nil
}
