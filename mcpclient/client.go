// Package mcpclient is a client for AgentStack's MCP endpoint.
//
// It speaks to both known generations of the service with no setting, keeps
// users' JSON raw, retries reads and never sends a write twice. Failures are
// [*Error] values with a [Kind] and a message for a person.
//
// Use the typed methods, such as [Client.Tasks], or [Client.Call] for any action
// and [Client.Run] for several in one request. They always ask the service;
// a [Cache] serves reads that may be a little old.
package mcpclient

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"agentstack-sidecar/mcpclient/redact"
)

// Defaults and limits.
const (
	DefaultOrigin  = "https://agentstack.tech"
	DefaultBaseURL = DefaultOrigin + "/mcp"

	MaxSteps      = 50
	MaxReplyBytes = 64 << 20
	MaxDepth      = 512

	parallelRequests = 4
)

// A ProjectID names a project. Zero is no project: the account itself.
type ProjectID int64

func (id ProjectID) String() string { return strconv.FormatInt(int64(id), 10) }

// ParseProjectID reads a project id as a person types it.
func ParseProjectID(text string) (ProjectID, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || id <= 0 {
		return 0, Errorf(Invalid, "%q is not a project id, which is a positive whole number.", Line(text, 60))
	}
	return ProjectID(id), nil
}

// A CredentialFunc returns the credential for calls about a project. One that
// starts with "Bearer " is sent as Authorization, any other as X-API-Key.
type CredentialFunc func(ctx context.Context, project ProjectID) (string, error)

// Key uses one key for every call.
func Key(key string) CredentialFunc {
	return func(context.Context, ProjectID) (string, error) { return key, nil }
}

// Options configure a [Client].
type Options struct {
	BaseURL    string         // default: DefaultBaseURL
	Credential CredentialFunc // default: none is sent
	Timeout    time.Duration  // for one call, retries included; default: as the [Budget] says
	UserAgent  string

	Proxy             string // default: HTTPS_PROXY or HTTP_PROXY
	CAFile            string // PEM certificates to trust besides the system's
	AllowInsecureHTTP bool   // allow http beyond loopback

	// Transport replaces the network, and with it Proxy and CAFile.
	Transport http.RoundTripper

	// Renew may return a credential to use in place of one that the service
	// rejected. A read is then sent once more; a write never is.
	Renew func(ctx context.Context, project ProjectID, rejected string) string
	// BeforeSend can refuse any request, a retry included.
	BeforeSend func(ctx context.Context) error
	// BeforeWrite can refuse a write before any of it is sent.
	BeforeWrite func(ctx context.Context, project ProjectID) error
	// Observe is told when a call starts, and its result when the call ends. The
	// error is nil if any step succeeded.
	Observe func(project ProjectID) (done func(error))
}

// A Client talks to one AgentStack service. It is safe for concurrent use.
type Client struct {
	options Options
	base    *url.URL
	http    *http.Client
	cache   *Cache
	closed  atomic.Bool
	// bookmarks are the pages on which rows were last found.
	bookmarks *lru.Cache[rowKey, Query]

	// What the service has shown about itself.
	apiVersion   atomic.Int32
	stepsRoute   atomic.Bool // it has answered there, so a 404 is about what was asked
	toolsRoute   atomic.Bool
	noFinalSlash atomic.Bool
	budget       atomic.Pointer[Budget]
}

// New returns a client. It sends nothing.
func New(o Options) (*Client, error) {
	base, err := ParseBaseURL(o.BaseURL, o.AllowInsecureHTTP)
	if err != nil {
		return nil, err
	}
	if o.Transport == nil {
		if o.Transport, err = newTransport(base, o); err != nil {
			return nil, err
		}
	}
	c := &Client{options: o, base: base, http: &http.Client{Transport: o.Transport, CheckRedirect: checkRedirect}}
	c.cache = newCache(c)
	c.bookmarks, _ = lru.New[rowKey, Query](maxBookmarks) // fails only for a size of 0
	return c, nil
}

// Close ends background reads and idle connections. Calls under way go on.
func (c *Client) Close() {
	c.cache.close()
	c.closed.Store(true)
	c.http.CloseIdleConnections()
}

// BaseURL returns the service's address as [ParseBaseURL] spells it.
func (c *Client) BaseURL() string { return c.base.String() }

// Origin returns the scheme, host and port of the service.
func (c *Client) Origin() string { return Origin(c.base) }

// HTTPClient returns an HTTP client with this client's proxy, CA, redirect rule
// and timeout. It adds no credential.
func (c *Client) HTTPClient() *http.Client {
	plain := *c.http
	plain.Timeout = c.timeLimit(false)
	return &plain
}

// Cache returns the client's read cache.
func (c *Client) Cache() *Cache { return c.cache }

// An APIVersion is a generation of the service, as far as a client must care.
type APIVersion int32

// The generations. A service is Classic only once it has said that it does not
// know projects.get_data: no other failure may lead to whole-document writes.
const (
	UnknownAPI APIVersion = iota
	Current
	Classic
)

func (g APIVersion) String() string { return [...]string{"unknown", "current", "classic"}[g] }

// APIVersion returns what the calls so far have shown.
func (c *Client) APIVersion() APIVersion { return APIVersion(c.apiVersion.Load()) }

// UsesToolsRoute reports whether the service has turned out to lack the steps route.
func (c *Client) UsesToolsRoute() bool { return c.toolsRoute.Load() }

func (c *Client) learnAPIVersion(action string, err error) {
	switch {
	case action != ActionGetData:
	case err == nil:
		c.apiVersion.Store(int32(Current))
	case IsUnknownAction(err):
		c.apiVersion.Store(int32(Classic))
	}
}

func (c *Client) credential(ctx context.Context, project ProjectID) (string, error) {
	if c.options.Credential == nil {
		return "", nil
	}
	credential, err := c.options.Credential(ctx, project)
	redact.Remember(credential)
	return strings.TrimSpace(credential), err
}
