package mcpclient_test

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/resource"
)

func TestBaseURLs(t *testing.T) {
	for raw, want := range map[string]string{
		"":                            mcpclient.DefaultBaseURL,
		" https://A.example:443/ ":    "https://a.example/mcp",
		"https://a.example/api/mcp//": "https://a.example/api/mcp",
		"http://localhost:8000":       "http://localhost:8000/mcp",
		"http://[::1]:80/mcp":         "http://[::1]/mcp",
		"http://a.example":            "", "http://127.0.0.1.a.example": "", "a.example/mcp": "", "ftp://a.example": "",
		"https://user:pw@a.example": "", "https://a.example/mcp?key=1": "",
	} {
		got, err := mcpclient.ParseBaseURL(raw, false)
		if (err != nil) != (want == "") || (err == nil && got.String() != want) {
			t.Errorf("%q gives %v, %v", raw, got, err)
		}
	}
	if _, err := mcpclient.ParseBaseURL("http://a.example", true); err != nil {
		t.Error(err)
	}
	if _, err := mcpclient.ParseBaseURL("http://a.example", false); mcpclient.KindOf(err) != mcpclient.Invalid || !strings.Contains(err.Error(), "allowInsecureHttp") {
		t.Errorf("plain http gives %v", err)
	}
}

func TestRedirects(t *testing.T) {
	elsewhere, elsewhereURL := emulatortest.Start(t, emulator.Options{})
	for _, status := range []int{301, 302, 303, 307, 308} {
		for _, location := range []string{"/mcp", elsewhereURL} {
			service, url := emulatortest.Start(t, emulator.Options{})
			service.QueueFault(emulator.Fault{Kind: emulator.FaultRedirect, Status: status, Location: location}, 100, func(r emulator.Request) bool { return r.Path == "/mcp/" })
			client := newClient(t, mcpclient.Options{BaseURL: url})
			_, err := client.Profile(t.Context())
			if status >= 307 && location == "/mcp" {
				if _, again := client.Profile(t.Context()); err != nil || again != nil || service.RequestCount() != 3 {
					t.Errorf("%d within the origin: %v, %v after %d requests", status, err, again, service.RequestCount())
				}
			} else if err == nil || !strings.Contains(err.Error(), location) || service.RequestCount() != 1 {
				t.Errorf("%d to %s: %v after %d requests", status, location, err, service.RequestCount())
			}
		}
	}
	if elsewhere.RequestCount() != 0 {
		t.Error("a request left its origin")
	}
}

// startTLS serves under a private CA, whose certificate also names example.com.
func startTLS(t *testing.T, handler http.Handler, configure ...func(*httptest.Server)) (server *httptest.Server, caFile string, connections *atomic.Int32) {
	server, connections = httptest.NewUnstartedServer(handler), &atomic.Int32{}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	for _, change := range configure {
		change(server)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return server, caFile, connections
}

func TestPrivateCA(t *testing.T) {
	server, caFile, connections := startTLS(t, emulator.New(emulator.Options{}))
	_, err := newClient(t, mcpclient.Options{BaseURL: server.URL}).Profile(t.Context())
	wantError(t, err, mcpclient.Network, "The certificate of "+server.Listener.Addr().String()+" is not trusted. If your network re-signs TLS, set caFile")

	connections.Store(0)
	client := newClient(t, mcpclient.Options{BaseURL: server.URL, CAFile: caFile})
	for range 5 {
		if _, err := client.Profile(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if connections.Load() != 1 {
		t.Errorf("five calls opened %d connections", connections.Load())
	}
}

// Go's HTTP/2 client takes a stream that is reset with PROTOCOL_ERROR for one that never ran.
func TestWriteIsNotSentAgainBelowTheClient(t *testing.T) {
	var arrived atomic.Int32
	resetStreams := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		frames := http2.NewFramer(conn, conn)
		for err := frames.WriteSettings(); err == nil; {
			var frame http2.Frame
			if frame, err = frames.ReadFrame(); err == nil && frame.Header().Type == http2.FrameData {
				arrived.Add(1)
				err = frames.WriteRSTStream(frame.Header().StreamID, http2.ErrCodeProtocol)
			}
		}
	}
	dropConnection := func(http.ResponseWriter, *http.Request) { arrived.Add(1); panic(http.ErrAbortHandler) }
	server, caFile, _ := startTLS(t, http.HandlerFunc(dropConnection), func(s *httptest.Server) {
		s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": resetStreams}
	})
	_, err := newClient(t, mcpclient.Options{BaseURL: server.URL, CAFile: caFile, Timeout: 5 * time.Second}).Call(t.Context(), harbor, resource.ActionExecuteTask, mcpclient.Params{"task_id": "t"})
	if mcpclient.KindOf(err) != mcpclient.OutcomeUnknown || arrived.Load() != 1 {
		t.Errorf("the write arrived %d times: %v", arrived.Load(), err)
	}
}

func TestHTTPSProxy(t *testing.T) {
	service, caFile, _ := startTLS(t, emulator.New(emulator.Options{}))
	var tunnels atomic.Int32
	// The proxy leads every tunnel to the emulator, so the host's name is never looked up.
	proxy, _, _ := startTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("X-API-Key") != "" || r.Header.Get("Proxy-Authorization") != "Basic bWU6cHJveHlwYXNz" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		upstream, err := net.Dial("tcp", service.Listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		defer upstream.Close()
		downstream, _, _ := http.NewResponseController(w).Hijack()
		defer downstream.Close()
		tunnels.Add(1)
		fmt.Fprint(downstream, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(downstream, upstream) }()
		_, _ = io.Copy(upstream, downstream)
	}))
	address := "https://me:proxypass@" + proxy.Listener.Addr().String()
	wrong := strings.Replace(address, "proxypass", "wrongpass", 1)
	t.Setenv("NO_PROXY", "direct.example.com")
	t.Setenv("no_proxy", "")

	for name, o := range map[string]struct{ setting, environment string }{"setting": {address, wrong}, "environment": {"", address}} {
		t.Setenv("HTTPS_PROXY", o.environment)
		tunnels.Store(0)
		_, err := newClient(t, mcpclient.Options{BaseURL: "https://example.com", CAFile: caFile, Proxy: o.setting}).Profile(t.Context())
		if err != nil || tunnels.Load() != 1 {
			t.Errorf("%s: %d tunnels, %v", name, tunnels.Load(), err)
		}
	}

	_, err := newClient(t, mcpclient.Options{BaseURL: "https://example.com", CAFile: caFile, Proxy: wrong}).Call(t.Context(), harbor, resource.ActionExecuteTask, mcpclient.Params{"task_id": "t"})
	if mcpclient.KindOf(err) != mcpclient.Network || !strings.Contains(err.Error(), "Proxy Authentication") || strings.Contains(err.Error(), "wrongpass") {
		t.Errorf("a wrong password gives %v", err)
	}

	direct, _ := mcpclient.ParseBaseURL("https://direct.example.com", false)
	if through, err := mcpclient.ProxyFor(direct, address); through != nil || err != nil {
		t.Errorf("NO_PROXY gives %v, %v", through, err)
	}
}

func TestProxyThatCannotBeReadIsRefusedByName(t *testing.T) {
	target, _ := mcpclient.ParseBaseURL("https://example.com", false)
	local, _ := mcpclient.ParseBaseURL("http://127.0.0.1:1", false)
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")
	t.Setenv("https_proxy", "")
	for password, isReadable := range map[string]bool{"sesa#me": false, "12#sesame": false, "sesa%me": false, "1/sesame": false, "?sesame": false, "sesa%23me": true} {
		address := "http://me:" + password + "@proxy.example.com:3128"
		t.Setenv("HTTPS_PROXY", address)
		t.Setenv("HTTP_PROXY", address)
		proxy, err := mcpclient.ProxyFor(target, "")
		if isReadable && (err != nil || proxy.Host != "proxy.example.com:3128") {
			t.Errorf("%s gives %v, %v", password, proxy, err)
		} else if !isReadable && (err == nil || !strings.Contains(strings.ToUpper(err.Error()), "HTTPS_PROXY") || strings.Contains(err.Error(), "sesa")) {
			t.Errorf("%s gives %v, %v", password, proxy, err)
		}
		if proxy, err := mcpclient.ProxyFor(local, ""); proxy != nil || err != nil {
			t.Errorf("%s gives %v, %v on loopback", password, proxy, err)
		}
	}
}
