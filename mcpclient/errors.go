package mcpclient

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"agentstack-sidecar/mcpclient/redact"
)

// Kind says what sort of failure an [Error] is, and so what mends it.
type Kind string

// The kinds of failure.
const (
	Unauthorized Kind = "unauthorized"
	Forbidden    Kind = "forbidden"
	NotFound     Kind = "notFound"
	Timeout      Kind = "timeout"
	Network      Kind = "network"
	RateLimited  Kind = "rateLimited"
	Service      Kind = "service"
	Invalid      Kind = "invalid"
	Conflict     Kind = "conflict"
	// OutcomeUnknown is a write that left and got no clear answer.
	OutcomeUnknown       Kind = "outcomeUnknown"
	ReadOnly             Kind = "readOnly"
	ConfirmationRequired Kind = "confirmationRequired"
	StoreUnavailable     Kind = "storeUnavailable"
)

// The sentences with which messages of these kinds begin.
const (
	MessageUnauthorized       = "Unauthorized. Set or check your API key (AgentStack: Set API Key)."
	MessageSignInEnded        = "Unauthorized. Your sign-in has ended (AgentStack: Sign In)."
	MessageForbidden          = "Forbidden. Check project access or subscription."
	MessageSchedulerForbidden = "Insufficient permissions for scheduler in this project."
	MessageEndpointNotFound   = "Not found (404). If using MCP v2, ensure the backend is updated."
	MessageTimeout            = "Request timed out."
)

// CodeNotRun is the [Error.Code] of a step that the service did not start.
const CodeNotRun = "not_run"

// Error is a failure with a message for a person. The message holds no secret.
type Error struct {
	Kind    Kind
	Message string
	Code    string // the service's own code, if it gave one
	Status  int    // the HTTP status, if one is known
	TraceID string
	// NeedsSignIn is set if the remedy is to sign in again, not to check a key.
	NeedsSignIn bool

	cause         error
	unknownAction bool // the service said that it has no such action
	noRoute       bool // the URL itself was not found
	notJSON       bool // something else than the service answered
	unanswered    bool // the reply to a batch says nothing of this step
	transient     bool // a read may try again
	retryAfter    time.Duration
	ambiguous     bool // a write may have been applied all the same
}

// Errorf returns an [Error] whose message is formatted as by [fmt.Errorf]. If it
// wraps another, it keeps that one's code, status and trace id.
func Errorf(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	e := &Error{Kind: kind, Message: redact.Text(err.Error()), cause: errors.Unwrap(err)}
	wrapped := ErrorOf(err)
	e.Code, e.Status, e.TraceID, e.NeedsSignIn = wrapped.Code, wrapped.Status, wrapped.TraceID, wrapped.NeedsSignIn
	return e
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// Retryable reports whether the fault may clear by itself, and how long the service asked to be left alone.
func (e *Error) Retryable() (passing bool, wait time.Duration) { return e.transient, e.retryAfter }

// Unreachable reports whether no working service was found at the base URL.
func (e *Error) Unreachable() bool {
	return e.Kind == Network || e.Kind == Timeout || e.Status >= http.StatusBadGateway || e.noRoute || e.notJSON
}

// isRefusal reports whether the service turned down what was asked, so that asking again is of no use.
func (e *Error) isRefusal() bool {
	return e.Kind == Forbidden || e.Kind == NotFound || e.Kind == Invalid
}

// ErrorOf returns the [Error] in err's chain. If there is none, or err is nil, it returns an empty one.
func ErrorOf(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{}
}

// KindOf returns the kind of the [Error] in err's chain, or "" if there is none.
func KindOf(err error) Kind { return ErrorOf(err).Kind }

// IsUnknownAction reports whether the service said that it has no such action.
func IsUnknownAction(err error) bool { return ErrorOf(err).unknownAction }

// rewordForToken rewords the rejection of a credential that is a sign-in's token.
func rewordForToken(err error, credential string) {
	if e := ErrorOf(err); e.Kind == Unauthorized && strings.HasPrefix(credential, "Bearer ") {
		e.Message, e.NeedsSignIn = strings.Replace(e.Message, MessageUnauthorized, MessageSignInEnded, 1), true
	}
}

// writeError restates the failure of a write, if it leaves open whether the write was applied.
func writeError(err error) error {
	e := *ErrorOf(err)
	if !e.ambiguous {
		return err
	}
	e.Kind = OutcomeUnknown
	e.Message = "The outcome is unknown: the change was sent and may have been applied. Check before you try again. " + e.Message
	return &e
}

// Line makes text from users or the service safe to show as one line: secrets
// are masked, control characters and line breaks become single spaces, and what
// is over limit characters gives way to an ellipsis.
func Line(text string, limit int) string {
	var line strings.Builder
	line.Grow(min(len(text), limit))
	length, gap := 0, false
	for _, r := range redact.Text(text) {
		if unicode.IsSpace(r) || unicode.IsControl(r) || (r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)) {
			gap = length > 0
			continue
		}
		if length >= limit {
			line.WriteRune('…')
			break
		}
		if gap {
			line.WriteByte(' ')
			length++
		}
		line.WriteRune(r)
		length, gap = length+1, false
	}
	return line.String()
}
