package mcpclient

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const maxRedirects = 5

// ParseBaseURL checks a base URL and returns it in one spelling: no default port,
// no final slash, and /mcp where it has no path.
func ParseBaseURL(raw string, allowInsecureHTTP bool) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(cmp.Or(raw, DefaultBaseURL)))
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "" {
		return nil, Errorf(Invalid, "The base URL is not an http or https address, such as %s.", DefaultBaseURL) // raw may be a key in the wrong field
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, Errorf(Invalid, "The base URL must hold no user name, password, query or fragment.")
	}
	u.Host = canonicalHost(u)
	if u.Scheme == "http" && !allowInsecureHTTP && !isLoopback(u.Hostname()) {
		return nil, Errorf(Invalid, "Plain http would show your key to the network on its way to %s. Use https, or set allowInsecureHttp.", u.Host)
	}
	u.Path, u.RawPath = cmp.Or(strings.TrimRight(u.Path, "/"), "/mcp"), ""
	return u, nil
}

// Origin returns the scheme, host and port of u. A credential belongs to one origin.
func Origin(u *url.URL) string { return u.Scheme + "://" + canonicalHost(u) }

func canonicalHost(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}

// ProxyFor returns the proxy through which target is reached, or nil. setting
// beats HTTPS_PROXY and HTTP_PROXY; NO_PROXY always holds.
func ProxyFor(target *url.URL, setting string) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	address, source := setting, "The proxy setting"
	if setting == "" {
		address = map[string]string{"http": config.HTTPProxy, "https": config.HTTPSProxy}[target.Scheme]
		if source = strings.ToUpper(target.Scheme) + "_PROXY"; os.Getenv(source) != address {
			source = strings.ToLower(source)
		}
	}
	// httpproxy goes direct, or to a wrong host, if it cannot read an address. So it
	// is asked only whether target is exempt.
	config.HTTPProxy, config.HTTPSProxy = "proxy.invalid", "proxy.invalid"
	through, _ := config.ProxyFunc()(target) // a failure leaves nil, as for an exempt target
	proxy := parseProxy(address)
	switch {
	case proxy == nil && address != "" && (through != nil || setting != ""):
		return nil, Errorf(Invalid, "%s is not an address, such as http://proxy.example.com:3128. In a password, write %% as %%25, # as %%23, / as %%2F and ? as %%3F.", source)
	case through == nil:
		return nil, nil
	}
	return proxy, nil
}

// parseProxy returns nil for what is not the address of a proxy.
func parseProxy(address string) *url.URL {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	// An @ after the host shows that a character of the password has ended the address early.
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil
	}
	return u
}

func newTransport(base *url.URL, o Options) (*http.Transport, error) {
	proxy, err := ProxyFor(base, o.Proxy)
	if err != nil {
		return nil, err
	}
	// HTTP/1.1 only. Over HTTP/2 Go sends a write again when its stream is reset,
	// and keeps to a connection that has died in silence.
	transport := &http.Transport{
		Protocols:           new(http.Protocols),
		Proxy:               http.ProxyURL(proxy),
		DialContext:         (&net.Dialer{KeepAlive: -1}).DialContext, // an idle client sends nothing
		MaxIdleConnsPerHost: 2 * parallelRequests,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}
	transport.Protocols.SetHTTP1(true)
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, Errorf(Invalid, "Cannot read the caFile: %w.", err)
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, Errorf(Network, "Cannot read the system's certificates: %w.", err)
		}
		if !roots.AppendCertsFromPEM(pem) {
			return nil, Errorf(Invalid, "The caFile %s holds no PEM certificate.", o.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport, nil
}

// checkRedirect follows only what keeps the method and body, and only within the
// origin: Go would forward X-API-Key, and the body, to any host.
func checkRedirect(next *http.Request, via []*http.Request) error {
	status := next.Response.StatusCode
	keepsBody := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	if !keepsBody || Origin(next.URL) != Origin(via[0].URL) || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// TransportError words a failure to get an answer from host.
func TransportError(host string, err error) *Error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return Errorf(Network, "The certificate of %s is not trusted. If your network re-signs TLS, set caFile to its CA. (%w)", host, err)
	}
	e := Errorf(Network, "Cannot reach %s: %w.", host, err)
	e.Message = Line(e.Message, maxReasonLength)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	e.transient = !isLookup || !lookup.IsNotFound
	return e
}
