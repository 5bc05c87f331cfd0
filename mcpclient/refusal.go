package mcpclient

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/redact"
)

const maxReasonLength = 400

// A refusal is what the service said about a failure, in any of its forms.
type refusal struct {
	status     int
	code       string
	reason     string
	retryAfter time.Duration
	quotaSpent bool
}

var (
	// The classic service reports a failed inner call as "HTTP 403: …", and its framework as "403: …".
	innerStatus = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(HTTP )?([45]\d\d)\b(:?) *`) })
	// Narrow on purpose: a match for projects.get_data switches to whole-document writes.
	noSuchAction = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(unknown|unsupported|no such)[ _](action|tool)\b|\b(action|tool):? (\W?\w+\.[\w.]+\W? )?(is |was )?(not found|unknown|not registered|not implemented|does not exist)`)
	})
)

var kindOfCode = map[string]Kind{
	"auth_required": Unauthorized, "unauthorized": Unauthorized, "not_authenticated": Unauthorized,
	"service_caps_required_in_prod": Unauthorized, "relogin_required": Unauthorized,
	"session_not_found": Unauthorized, "session_expired": Unauthorized,

	"service_cap_denied": Forbidden, "permission_denied": Forbidden, "forbidden": Forbidden,
	"rbac_blocked": Forbidden, "not_a_member": Forbidden, "confirmation_required": Forbidden,
	"membership_required": Forbidden, "sandbox_not_available": Forbidden, "sandbox_limit_exceeded": Forbidden,

	"action_not_found": NotFound, "not_found": NotFound,

	"validation_error": Invalid, "invalid_parameters": Invalid, "ambiguous_project_context": Invalid,
	"batch_semantic_anchor_required": Invalid, "batch_semantic_anchor_conflict": Invalid,
	"mcp_sync_heavy_limit": Invalid, "content_shrink_blocked": Invalid,

	"text_revision_conflict": Conflict, "revision_conflict": Conflict,

	"rate_limited": RateLimited,

	"timeout": Timeout, "dna_timeout": Timeout, "batch_sub_timeout": Timeout,
}

// busyCodes say that the service shed the work before it began.
var busyCodes = []string{
	"server_busy", "db_unavailable", "not_ready", "dna_overloaded", "admission_shed", "session_resolve_busy",
}

var kindOfStatus = map[int]Kind{
	http.StatusBadRequest:            Invalid,
	http.StatusUnauthorized:          Unauthorized,
	http.StatusPaymentRequired:       Forbidden,
	http.StatusForbidden:             Forbidden,
	http.StatusNotFound:              NotFound,
	http.StatusMethodNotAllowed:      NotFound,
	http.StatusProxyAuthRequired:     Network,
	http.StatusRequestTimeout:        Timeout,
	http.StatusConflict:              Conflict,
	http.StatusRequestEntityTooLarge: Invalid,
	http.StatusUnprocessableEntity:   Invalid,
	http.StatusTooManyRequests:       RateLimited,
}

// readRefusal reads the object that holds an error: a step, an envelope or an
// HTTP error body.
func readRefusal(holder object) refusal {
	r := refusal{code: holder.first("error_code", "code").Str}
	said := holder.first("error", "detail", "message")
	if said.IsObject() {
		r = readRefusal(members(said))
		r.code = cmp.Or(r.code, holder["error_code"].Str)
	} else if said.IsArray() {
		var messages []string
		for _, message := range said.Get("#.msg").ForEach {
			messages = append(messages, message.String())
		}
		r.reason = strings.Join(messages, "; ")
	} else {
		r.reason = said.Str
	}
	if more := holder.first("reason", "error_description", "message").Str; more != "" && more != r.reason {
		r.code = cmp.Or(r.code, knownCode(r.reason))
		r.reason = strings.TrimPrefix(r.reason+": "+more, ": ")
	}
	for _, name := range []string{"status_code", "status", "code"} {
		if status := int(holder[name].Int()); status >= 400 && status < 600 {
			r.status = cmp.Or(r.status, status)
		}
	}
	if match := innerStatus().FindStringSubmatch(r.reason); match != nil {
		status, _ := strconv.Atoi(match[2])
		// "500 rows are too many" names no status.
		if rest := r.reason[len(match[0]):]; match[1]+match[3] != "" || strings.HasPrefix(rest, cmp.Or(http.StatusText(status), ":")) {
			r.status, r.reason = status, rest
		}
	}
	if strings.HasPrefix(r.reason, "{") && jsontext.Value(r.reason).IsValid() {
		r.reason = string(redact.JSON(jsontext.Value(r.reason)))
	}
	r.code = cmp.Or(r.code, knownCode(r.reason))
	r.retryAfter = cmp.Or(r.retryAfter, time.Duration(holder["retry_after_ms"].Int())*time.Millisecond)
	r.quotaSpent = r.quotaSpent || holder.has("requires_conversion", "conversion_url") ||
		(holder.has("limit") && holder.has("current"))
	return r
}

// knownCode recognises an error that is no more than a code or its usual words.
func knownCode(reason string) string {
	reason = strings.ToLower(reason)
	if strings.HasPrefix(reason, "insufficient permission") {
		return "permission_denied"
	}
	head, _, _ := strings.Cut(reason, ":")
	if code := strings.ReplaceAll(strings.TrimSuffix(head, "."), " ", "_"); kindOfCode[code] != "" || slices.Contains(busyCodes, code) {
		return code
	}
	return ""
}

// asError words the refusal. action is "" if it is not about a single action.
func (r refusal) asError(action string) *Error {
	kind := cmp.Or(kindOfCode[strings.ToLower(r.code)], kindOfStatus[r.status], Service)
	if r.status >= http.StatusInternalServerError {
		kind = Service // whatever the body says, it is no verdict on the request
	}
	e := &Error{Kind: kind, Code: Line(r.code, maxReasonLength), Status: r.status, retryAfter: r.retryAfter}
	if slices.Contains([]Kind{NotFound, Invalid, Service}, kind) && r.status < http.StatusInternalServerError &&
		(noSuchAction().MatchString(strings.ReplaceAll(r.code, "_", " ")) || noSuchAction().MatchString(r.reason)) {
		e.Kind, e.unknownAction = NotFound, true
	}
	busy := slices.Contains(busyCodes, strings.ToLower(r.code)) ||
		slices.Contains([]int{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, r.status)
	e.transient = busy || (kind == RateLimited && !r.quotaSpent)
	e.ambiguous = kind == Timeout || r.status >= http.StatusInternalServerError || r.code == "internal_error"
	e.Message = Line(r.opening(e.Kind, action)+" "+r.reason, maxReasonLength)
	if e.Message == "" {
		e.Message = fmt.Sprintf("The service refused the request (%s).", cmp.Or(e.Code, "no reason given"))
	}
	if remedy := r.remedy(); remedy != "" && kind == Forbidden {
		e.Message = strings.TrimSuffix(e.Message, ".") + ". " + remedy
	}
	return e
}

// remedy says what lifts a refusal, where its code or its words tell a key from a role or a plan.
func (r refusal) remedy() string {
	words := strings.FieldsFunc(strings.ToLower(r.reason), func(r rune) bool { return r < 'a' || r > 'z' })
	switch code := strings.ToLower(r.code); {
	case code == "service_cap_denied":
		return "Set an API key that has this capability."
	case strings.HasPrefix(code, "sandbox_"), r.status == http.StatusPaymentRequired, slices.Contains(words, "plan"), slices.Contains(words, "subscription"):
		return "The project's owner can move it to a larger plan."
	case code == "permission_denied", code == "rbac_blocked":
		return "The project's owner can give you a role that allows it."
	}
	return ""
}

func (r refusal) opening(kind Kind, action string) string {
	switch {
	case kind == Unauthorized:
		return MessageUnauthorized
	case kind == Forbidden && strings.HasPrefix(action, "scheduler."):
		return MessageSchedulerForbidden
	case kind == Forbidden:
		return MessageForbidden
	case kind == Timeout:
		return MessageTimeout
	case kind == RateLimited && r.quotaSpent:
		return "The plan's quota is spent, and waiting will not help."
	case kind == RateLimited && r.retryAfter > 0:
		return fmt.Sprintf("Rate limited by the service. Try again in %s.", r.retryAfter.Round(time.Second))
	case kind == RateLimited:
		return "Rate limited by the service. Try again shortly."
	case r.status != 0 && (kind == Service || kind == Network || r.reason == ""):
		return fmt.Sprintf("The service answered %d %s.", r.status, http.StatusText(r.status))
	}
	return ""
}
