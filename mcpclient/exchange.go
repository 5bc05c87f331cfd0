package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
)

// A request is one HTTP request to the service.
type request struct {
	path       string // below the base URL
	body       []byte // nil for GET
	header     http.Header
	credential string
	action     string // the only action in it, for wording a refusal
}

// A Response is a successful answer to [Client.Get].
type Response struct {
	Status int // 2xx or 304
	Header http.Header
	Body   string
}

// exchange sends r once.
func (c *Client) exchange(ctx context.Context, r request) (*Response, error) {
	if ctx.Err() != nil {
		return nil, Interrupted(ctx)
	}
	outgoing, err := c.newRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	// A transport that reports no connections, such as an in-process one, counts
	// as having sent the request.
	var dialing, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialing.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	broken := func(err error) *Error {
		e := TransportError(c.base.Host, err)
		if ctx.Err() != nil {
			e = Interrupted(ctx)
		}
		e.ambiguous = connected.Load() || !dialing.Load()
		return e
	}

	defer func() {
		if c.closed.Load() {
			c.http.CloseIdleConnections() // this call outlived Close
		}
	}()
	response, err := c.http.Do(outgoing.WithContext(ctx))
	if err != nil {
		return nil, broken(err)
	}
	defer response.Body.Close()
	if r.path == "/" && response.Request != nil && response.Request.URL.Path == c.base.Path {
		c.noFinalSlash.Store(true) // spares every later call the redirect
	}

	var body strings.Builder
	if response.ContentLength <= MaxReplyBytes {
		body.Grow(int(max(response.ContentLength, 0)))
		if _, err := io.Copy(&body, io.LimitReader(response.Body, MaxReplyBytes+1)); err != nil {
			return nil, broken(err)
		}
	}
	if response.ContentLength > MaxReplyBytes || body.Len() > MaxReplyBytes {
		return nil, badReply("is over the limit of %d MiB", MaxReplyBytes>>20)
	}
	if status := response.StatusCode; status/100 == 2 || (status == http.StatusNotModified && r.body == nil) {
		return &Response{Status: status, Header: response.Header, Body: body.String()}, nil
	}
	return nil, ResponseError(response, body.String(), r.action)
}

// newRequest builds r, if [Options.BeforeSend] allows it.
func (c *Client) newRequest(ctx context.Context, r request) (*http.Request, error) {
	if c.options.BeforeSend != nil {
		if err := c.options.BeforeSend(ctx); err != nil {
			return nil, Errorf(cmp.Or(KindOf(err), Invalid), "%w", err)
		}
	}
	method, address := http.MethodGet, c.base.String()+r.path
	if r.body != nil {
		method = http.MethodPost
	}
	if r.path == "/" && c.noFinalSlash.Load() {
		address = c.base.String()
	}
	outgoing, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, Errorf(Invalid, "Cannot build the request: %w.", err)
	}
	maps.Copy(outgoing.Header, r.header)
	outgoing.Header.Set("Accept", "application/json")
	outgoing.Header.Set("User-Agent", cmp.Or(c.options.UserAgent, "agentstack-sidecar"))
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	switch {
	case !httpguts.ValidHeaderFieldValue(r.credential):
		return nil, Errorf(Unauthorized, "%s The key holds a line break or another control character.", MessageUnauthorized)
	case strings.HasPrefix(r.credential, "Bearer "):
		outgoing.Header.Set("Authorization", r.credential)
	case r.credential != "":
		outgoing.Header.Set("X-API-Key", r.credential)
	}
	return outgoing, nil
}

// Interrupted words the end of ctx. A cancellation still matches context.Canceled.
func Interrupted(ctx context.Context) *Error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Error{Kind: Timeout, Message: MessageTimeout, cause: ctx.Err()}
	}
	return &Error{Kind: Network, Message: "The request was cancelled.", cause: ctx.Err()}
}

// ResponseError words a response that is no success. action is the only one in the request, or "".
func ResponseError(response *http.Response, body, action string) *Error {
	status := response.StatusCode
	if status/100 == 3 {
		e := Errorf(Network, "The service redirects (%d) to %s. That is not followed, so that your key stays where it belongs. If the address is right, make it the base URL.",
			status, Line(response.Header.Get("Location"), maxReasonLength))
		e.Status, e.ambiguous = status, status == http.StatusSeeOther
		return e
	}
	// A body that is not JSON is some proxy's page, and says no more than the status.
	holder, _ := parseReply(body)
	r := readRefusal(holder)
	r.status = status
	r.retryAfter = cmp.Or(retryAfter(response.Header.Get("Retry-After")), r.retryAfter)
	e := r.asError(action)
	e.TraceID = traceID(response.Header, holder)
	if (status == http.StatusNotFound || status == http.StatusMethodNotAllowed) && !e.unknownAction {
		e.Kind, e.noRoute, e.Message = NotFound, true, Line(MessageEndpointNotFound+" "+r.reason, maxReasonLength)
	}
	return e
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

func traceID(header http.Header, root object) string {
	return Line(cmp.Or(header.Get("X-Trace-Id"), root["trace_id"].Str), 100)
}
