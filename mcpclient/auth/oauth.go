package auth

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
)

const (
	authorizePath = "/api/oauth2/device/authorize"
	tokenPath     = "/api/oauth2/token"
	maxReplyBytes = 1 << 20

	// Defaults of RFC 8628, and the service's usual life of a code.
	defaultPollInterval = 5 * time.Second
	slowDownStep        = 5 * time.Second
	defaultCodeLife     = 10 * time.Minute
	// The vendor's own host takes about five polls a minute, whatever interval it names.
	vendorPollInterval = 12 * time.Second

	renewMargin = 2 * time.Minute
)

var (
	// pluginScopes are those that the default client id is known to be granted.
	pluginScopes = []string{
		"mcp:execute", "projects:read", "projects:write", "8dna:read", "8dna:write", "logic:write", "logic:dry_run",
		"rag:read", "rag:write", "storage:read", "storage:write", "buffs:read", "apikeys:write",
	}
	// A service that refuses these is asked again without them, the newest first.
	newerScopes  = []string{"mcp:read", "projects:admin", "buffs:write"}
	newestScopes = []string{"agents:run", "agents:admin", "bots:run", "bots:admin", "support:read"}

	errRevoked = errors.New("the refresh token was revoked")
)

// OAuth signs in to one origin with the device flow of RFC 8628.
type OAuth struct {
	Origin   string
	ClientID string
	// HTTP must have a timeout, and must not follow redirects out of the origin.
	HTTP *http.Client
}

// A DeviceCode is a sign-in that waits for the user to approve it in a browser.
type DeviceCode struct {
	UserCode string
	URL      string // http or https

	secret   string
	interval time.Duration
	expiry   time.Time
}

// Begin starts a sign-in. Show the code and its URL, then call [OAuth.Await].
func (o OAuth) Begin(ctx context.Context) (DeviceCode, error) {
	answer, err := o.authorize(ctx, slices.Concat(pluginScopes, newerScopes, newestScopes))
	if oauthCode(err) == "invalid_scope" {
		answer, err = o.authorize(ctx, slices.Concat(pluginScopes, newerScopes))
	}
	if oauthCode(err) == "invalid_scope" {
		answer, err = o.authorize(ctx, pluginScopes)
	}
	if err != nil {
		return DeviceCode{}, cmp.Or[error](ctx.Err(), o.explain(err))
	}
	if answer.DeviceCode == "" || answer.UserCode == "" || answer.VerificationURI+answer.VerificationURIComplete == "" {
		return DeviceCode{}, mcpclient.Errorf(mcpclient.Service, "The service sent no sign-in code. Use an API key instead.")
	}
	redact.Remember(answer.DeviceCode)
	page, err := url.Parse(o.Origin)
	if err == nil {
		page, err = page.Parse(cmp.Or(answer.VerificationURIComplete, answer.VerificationURI))
	}
	if err != nil || page.Scheme != "https" && page.Scheme != "http" {
		return DeviceCode{}, mcpclient.Errorf(mcpclient.Service, "The service's sign-in page is not an http or https address.")
	}
	code := DeviceCode{
		UserCode: mcpclient.Line(answer.UserCode, 40),
		URL:      page.String(),
		secret:   answer.DeviceCode,
		interval: cmp.Or(time.Duration(max(answer.Interval, 0))*time.Second, defaultPollInterval),
		expiry:   time.Now().Add(cmp.Or(time.Duration(answer.ExpiresIn)*time.Second, defaultCodeLife)),
	}
	if o.Origin == mcpclient.DefaultOrigin {
		code.interval = max(code.interval, vendorPollInterval)
	}
	return code, nil
}

type authorization struct {
	DeviceCode              string `json:"device_code"`
	UserCode                string `json:"user_code"`
	VerificationURI         string `json:"verification_uri"`
	VerificationURIComplete string `json:"verification_uri_complete"`
	Interval                int32  `json:"interval"`
	ExpiresIn               int32  `json:"expires_in"`
}

// authorize stands in for oauth2.Config.DeviceAuth, which ignores its context and panics on a reply of null.
func (o OAuth) authorize(ctx context.Context, scopes []string) (answer authorization, err error) {
	form := url.Values{"client_id": {o.ClientID}, "scope": {strings.Join(scopes, " ")}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, o.Origin+authorizePath, strings.NewReader(form.Encode()))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	response, err := o.HTTP.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return answer, err
	}
	if response.StatusCode/100 != 2 {
		return answer, &oauth2.RetrieveError{Response: response, Body: body, ErrorCode: gjson.GetBytes(body, "error").Str}
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}

// Await polls until the user approves or refuses, the code expires or ctx ends. Rate limits, outages and broken
// connections only slow it down.
func (o OAuth) Await(ctx context.Context, code DeviceCode) (Credential, error) {
	expired := notApproved("The sign-in code expired before it was approved.")
	ctx, cancel := context.WithDeadlineCause(ctx, code.expiry, expired)
	defer cancel()
	// oauth2.Config's own polling gives up at the first 429 or 503.
	for askedWait := time.Duration(0); mcpclient.Sleep(ctx, max(code.interval, askedWait)); {
		credential, err := o.token(ctx, o.ClientID, url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:device_code"}, "device_code": {code.secret}})
		if err == nil {
			return credential, nil
		}
		failure := o.explain(err)
		var passing bool
		passing, askedWait = failure.Retryable()
		switch answer := oauthCode(err); {
		case answer == "slow_down", failure.Status == http.StatusTooManyRequests && passing && askedWait == 0:
			code.interval += slowDownStep
		case answer == "authorization_pending", passing, failure.Status >= http.StatusInternalServerError:
		case answer == "expired_token":
			return Credential{}, expired
		case answer == "access_denied":
			return Credential{}, notApproved("The sign-in was denied in the browser.")
		default:
			return Credential{}, failure
		}
	}
	return Credential{}, context.Cause(ctx)
}

func notApproved(reason string) error {
	return &mcpclient.Error{Kind: mcpclient.Unauthorized, Message: reason + " Sign in again for a new code.", NeedsSignIn: true}
}

func (o OAuth) refresh(ctx context.Context, old Credential) (Credential, error) {
	credential, err := o.token(ctx, cmp.Or(old.ClientID, o.ClientID), url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.RefreshToken}})
	switch {
	case err == nil:
		return credential, nil
	case oauthCode(err) == "invalid_grant":
		return Credential{}, errRevoked
	}
	return Credential{}, o.explain(err)
}

// token asks for a token once. Package clientcredentials is x/oauth2's way to do so with any grant.
func (o OAuth) token(ctx context.Context, clientID string, grant url.Values) (Credential, error) {
	// Left to guess the style, x/oauth2 sends every failed request twice.
	config := clientcredentials.Config{ClientID: clientID, TokenURL: o.Origin + tokenPath, AuthStyle: oauth2.AuthStyleInParams, EndpointParams: grant}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, o.HTTP))
	if err != nil {
		return Credential{}, err
	}
	credential := Credential{
		Secret:    bearerPrefix + token.AccessToken,
		ExpiresAt: cmp.Or(token.Expiry.UTC(), expiryClaim(token.AccessToken)),
	}
	if token.RefreshToken != "" {
		credential.RefreshToken, credential.ClientID = token.RefreshToken, clientID
		if !credential.ExpiresAt.IsZero() {
			// With a fixed margin, a short-lived token would be due as soon as it was issued.
			credential.RenewAt = credential.ExpiresAt.Add(-min(renewMargin, time.Until(credential.ExpiresAt)/4))
		}
	}
	credential.remember()
	return credential, nil
}

func oauthCode(err error) string {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return refused.ErrorCode
	}
	return ""
}

// explain never passes on x/oauth2's own text, which may quote a whole reply.
func (o OAuth) explain(err error) *mcpclient.Error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return mcpclient.TransportError(o.Origin, err)
	}
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return mcpclient.Errorf(mcpclient.Service, "The reply to the sign-in request is not what OAuth prescribes. A proxy may be in the way.")
	}
	failure := mcpclient.ResponseError(refused.Response, string(refused.Body), "")
	if failure.Kind == mcpclient.Unauthorized { // no key was sent, so none is to blame
		failure.Message, failure.NeedsSignIn = strings.Replace(failure.Message, mcpclient.MessageUnauthorized, "The service refused the sign-in.", 1), true
	}
	switch {
	case failure.Kind == mcpclient.NotFound:
		failure.Message = "This service has no browser sign-in (404). Use an API key instead."
	case refused.ErrorCode == "invalid_client", refused.ErrorCode == "unauthorized_client":
		failure.Message = "The service does not accept this OAuth client id. Check the oauthClientId setting, or use an API key."
	case failure.Kind == mcpclient.Invalid:
		failure.Message = "The service refused the sign-in: " + failure.Message
	}
	return failure
}
