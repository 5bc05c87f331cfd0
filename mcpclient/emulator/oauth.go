package emulator

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

type decision int

const (
	undecided decision = iota
	approved
	denied
	redeemed
)

// device is one sign-in by the device flow.
type device struct {
	code, userCode string
	client, scope  string
	decision       decision
	expires        time.Time
	polled         time.Time
}

type refreshToken struct {
	signIn *device
	used   bool
}

// PendingCodes lists the user codes that await a decision, oldest first.
func (s *Server) PendingCodes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var codes []string
	for _, d := range s.devices {
		if d.pending(s.now()) {
			codes = append(codes, d.userCode)
		}
	}
	return codes
}

// Approve approves a user code, as the user would at /activate, or every
// pending code if it is empty. It reports whether there was one.
func (s *Server) Approve(userCode string) bool { return s.decide(userCode, approved) }

// Deny is the opposite of [Server.Approve].
func (s *Server) Deny(userCode string) bool { return s.decide(userCode, denied) }

// ExpireTokens ends every access token now. Refresh tokens stay good.
func (s *Server) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.grants, func(_ string, g *grant) bool { return g.signIn != nil })
}

func (d *device) pending(now time.Time) bool { return d.decision == undecided && now.Before(d.expires) }

func (s *Server) decide(userCode string, outcome decision) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.devices {
		if d.pending(s.now()) && (userCode == "" || strings.EqualFold(userCode, d.userCode)) {
			d.decision, found = outcome, true
		}
	}
	return found
}

// form is empty unless the body is form-encoded, the only kind that these routes take.
func (x *exchange) form() url.Values {
	if !strings.HasPrefix(x.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		return nil
	}
	values, _ := url.ParseQuery(string(x.text)) // a broken pair is a missing one
	return values
}

func oauthError(code string) reply {
	return reply{status: http.StatusBadRequest, body: object("error", code)}
}

func seconds(duration time.Duration) int64 { return int64((duration + time.Second - 1) / time.Second) }

func (s *Server) answerAuthorize(x *exchange) reply {
	form := x.form()
	if form.Get("client_id") == "" {
		return problem(http.StatusUnprocessableEntity, "The form has no client_id.")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lifetime := cmp.Or(x.options.OAuth.CodeLifetime, 10*time.Minute)
	d := &device{
		code: rand.Text(), userCode: fmt.Sprintf("DEMO-%04d", s.nextSerial()),
		client: form.Get("client_id"), scope: form.Get("scope"), expires: s.now().Add(lifetime),
	}
	if x.options.OAuth.AutoApprove {
		d.decision = approved
	}
	s.devices = append(s.devices, d)
	page := x.origin() + "/activate"
	return ok(object("device_code", d.code, "user_code", d.userCode,
		"verification_uri", page, "verification_uri_complete", page+"?user_code="+d.userCode,
		"interval", seconds(cmp.Or(x.options.OAuth.Interval, time.Second)), "expires_in", seconds(lifetime)))
}

func (s *Server) answerToken(x *exchange) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch form := x.form(); {
	case form.Get("client_id") == "":
		return oauthError("invalid_client")
	case form.Get("grant_type") == "urn:ietf:params:oauth:grant-type:device_code":
		return s.redeem(form, x.options.OAuth)
	case form.Get("grant_type") == "refresh_token":
		return s.refresh(form, x.options.OAuth)
	}
	return oauthError("unsupported_grant_type")
}

func (s *Server) redeem(form url.Values, options OAuthOptions) reply {
	i := slices.IndexFunc(s.devices, func(d *device) bool {
		return d.code == form.Get("device_code") && d.client == form.Get("client_id") && d.decision != redeemed
	})
	if i < 0 {
		return oauthError("invalid_grant")
	}
	d, now := s.devices[i], s.now()
	if wait := d.polled.Add(options.MinPollGap).Sub(now); wait > 0 {
		answer := problem(http.StatusTooManyRequests, "Too many requests.")
		answer.header = http.Header{"Retry-After": {fmt.Sprint(seconds(wait))}}
		return answer
	}
	d.polled = now
	switch {
	case !now.Before(d.expires):
		return oauthError("expired_token")
	case d.decision == undecided:
		return oauthError("authorization_pending")
	case d.decision == denied:
		return oauthError("access_denied")
	}
	d.decision = redeemed
	return s.issueTokens(d, options, options.RefreshTokens)
}

func (s *Server) refresh(form url.Values, options OAuthOptions) reply {
	token := s.refreshes[form.Get("refresh_token")]
	if token == nil || token.signIn.client != form.Get("client_id") {
		return oauthError("invalid_grant")
	}
	if token.used {
		maps.DeleteFunc(s.grants, func(_ string, g *grant) bool { return g.signIn == token.signIn })
		maps.DeleteFunc(s.refreshes, func(_ string, other *refreshToken) bool { return other.signIn == token.signIn })
		return oauthError("invalid_grant")
	}
	token.used = options.Rotate
	s.refreshed++
	return s.issueTokens(token.signIn, options, options.Rotate)
}

func (s *Server) issueTokens(d *device, options OAuthOptions, withRefresh bool) reply {
	access, lifetime := "access_"+rand.Text(), cmp.Or(options.TokenLifetime, 90*day)
	s.grants[access] = &grant{permissions: AllPermissions, expires: s.now().Add(lifetime), signIn: d}
	body := object("access_token", access, "token_type", "Bearer", "expires_in", seconds(lifetime),
		"scope", d.scope, "user_id", UserID, "project_id", Platform)
	if withRefresh {
		token := "refresh_" + rand.Text()
		s.refreshes[token] = &refreshToken{signIn: d}
		body = body.with("refresh_token", token)
	}
	return ok(body)
}

func activationPage(status int, content string) reply {
	return reply{status: status, page: "<!doctype html><title>AgentStack emulator</title><h1>Sign in to the emulator</h1>" + content}
}

func activationForm(x *exchange) reply {
	return activationPage(http.StatusOK, `<form method="post" action="/activate"><label>Code <input name="user_code" value="`+
		html.EscapeString(x.http.URL.Query().Get("user_code"))+`"></label> <button name="decision" value="approve">Approve</button> `+
		`<button name="decision" value="deny">Deny</button></form>`)
}

func (s *Server) answerActivation(x *exchange) reply {
	form := x.form()
	outcome, message := approved, "<p>Approved. You can go back to your editor.</p>"
	if form.Get("decision") == "deny" {
		outcome, message = denied, "<p>Denied.</p>"
	}
	if code := strings.TrimSpace(form.Get("user_code")); code == "" || !s.decide(code, outcome) {
		return activationPage(http.StatusNotFound, "<p>That code is unknown, used or expired.</p>")
	}
	return activationPage(http.StatusOK, message)
}

// Refreshes counts the refresh tokens that were exchanged for an access token.
func (s *Server) Refreshes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refreshed
}
