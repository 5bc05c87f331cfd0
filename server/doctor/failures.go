package doctor

import (
	"fmt"
	"slices"

	"agentstack-sidecar/mcpclient"
)

const tryLater = "Try again later. If it lasts, check the network, the proxy and the service's status."

// isOutage reports whether a call failed in a way that says nothing about what it asked.
func isOutage(err error) bool {
	passing, _ := mcpclient.ErrorOf(err).Retryable()
	return passing || isKind(err, mcpclient.Network, mcpclient.Timeout, mcpclient.RateLimited)
}

func isKind(err error, kinds ...mcpclient.Kind) bool {
	return slices.Contains(kinds, mcpclient.KindOf(err))
}

// isRejection reports whether the service took a call in, and could not do it.
func isRejection(err error) bool {
	return !isOutage(err) && isKind(err, mcpclient.Service, mcpclient.Invalid, mcpclient.NotFound)
}

func broken(format string, args ...any) Check {
	return failed(mcpclient.Errorf(mcpclient.Service, format, args...), "Attach this report to a bug.")
}

// unanswered blames a failed call on an outage, on the assumption that it tested, or on nobody.
func unanswered(err error) Check {
	switch {
	case isOutage(err):
		return failed(mcpclient.Errorf(mcpclient.Service, "This could not be tried, since the service gave no answer (%s).", classify(err)), tryLater)
	case isRejection(err):
		return broken("The call failed (%s).", classify(err))
	}
	return skipped("The call was refused (" + classify(err) + ").")
}

// classify describes a failure without the service's words, which may quote data.
func classify(err error) string {
	failure := mcpclient.ErrorOf(err)
	if failure.Kind == "" {
		return "interrupted"
	}
	text := string(failure.Kind)
	if failure.Status != 0 {
		text += fmt.Sprint(", status ", failure.Status)
	}
	if failure.Code != "" {
		text += ", code " + mcpclient.Line(failure.Code, 60)
	}
	return text
}
