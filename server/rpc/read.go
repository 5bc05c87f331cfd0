package rpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
)

const (
	maxMessage = 128 << 20

	bufferSize = 64 << 10 // also the longest header line
	lengthName = "content-length:"
	// headWait is how long the refusal of a long message waits for its first bytes, which hold its id.
	headWait = 100 * time.Millisecond
)

var (
	errNotJSON    = jsonrpc2.NewError(jsonrpc2.ParseError, "The message is not valid JSON.")
	errBadHeader  = jsonrpc2.NewError(jsonrpc2.ParseError, "The message has no valid Content-Length header.")
	errNotJSONRPC = jsonrpc2.NewError(jsonrpc2.InvalidRequest, `The message is not one JSON-RPC object with "jsonrpc": "2.0", a method, and a string or integer as its id.`)
	errTooLong    = jsonrpc2.NewError(jsonrpc2.InvalidRequest, "The message is over the limit of 128 MiB.")
	errTooDeep    = jsonrpc2.NewError(jsonrpc2.InvalidRequest, "The message is nested deeper than the limit of 512 levels.")
)

// A frameReader splits a stream into messages, and finds its place again after a bad one.
type frameReader struct {
	in *bufio.Reader
	// refuse is told of each frame that is skipped, with as much of its start as is known.
	refuse func(head []byte, reason *jsonrpc2.Error)
	// lost is set while skipping to the next Content-Length.
	lost bool
}

// next returns a message that the caller owns. It fails only when the stream does.
func (r *frameReader) next() ([]byte, error) {
	for {
		length, err := r.header()
		if err != nil {
			return nil, err
		}
		if length <= maxMessage {
			return r.body(int(length))
		}
		late := time.AfterFunc(headWait, func() { r.refuse(nil, errTooLong) })
		_, _ = r.in.Peek(1)
		head, _ := r.in.Peek(r.in.Buffered())
		if inTime := late.Stop(); inTime || bytes.HasPrefix(head, []byte("{")) {
			r.refuse(head, errTooLong)
		}
		// A length like this may be a mistake, so look for the next header rather than count.
		r.lost = true
	}
}

func (r *frameReader) header() (uint64, error) {
	var length uint64
	var started, known bool
	for {
		line, err := r.line()
		if err != nil {
			return 0, err
		}
		if line == "" && known {
			return length, nil
		}
		if line == "" && started || line != "" && !isHeader(line) {
			r.lose()
		}
		at := strings.LastIndex(line, lengthName)
		if at == 0 || at > 0 && r.lost {
			length, err = strconv.ParseUint(strings.TrimSpace(line[at+len(lengthName):]), 10, 64)
			if known = err == nil || errors.Is(err, strconv.ErrRange); known {
				r.lost = false
			} else {
				r.lose()
			}
		}
		started, known = line != "", known && !r.lost
	}
}

func (r *frameReader) lose() {
	if !r.lost {
		r.lost = true
		r.refuse(nil, errBadHeader)
	}
}

// line returns the next line in lower case. Of one that overflows the buffer it keeps the end,
// where a header may follow a skipped body.
func (r *frameReader) line() (string, error) {
	var carried string
	for {
		chunk, err := r.in.ReadSlice('\n')
		if !errors.Is(err, bufio.ErrBufferFull) {
			return strings.ToLower(strings.TrimSpace(carried + string(chunk))), err
		}
		r.lose()
		carried = string(chunk[len(chunk)-64:])
	}
}

func isHeader(line string) bool {
	return strings.HasPrefix(strings.TrimLeft(line, "abcdefghijklmnopqrstuvwxyz0123456789-"), ":")
}

// body takes memory as bytes arrive, in steps so large that little is copied.
func (r *frameReader) body(length int) ([]byte, error) {
	var body []byte
	for size := bufferSize; len(body) < length; size *= 16 {
		grown := make([]byte, min(size, length))
		if _, err := io.ReadFull(r.in, grown[copy(grown, body):]); err != nil {
			return nil, err
		}
		body = grown
	}
	return body, nil
}
