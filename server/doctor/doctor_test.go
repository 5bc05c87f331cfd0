package doctor

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/account"
	"agentstack-sidecar/server/session"
)

func begin(t *testing.T, settings session.Layer) *session.Request {
	env := map[string]string{"AGENTSTACK_SIDECAR_HOME": t.TempDir(), "AGENTSTACK_SECRET_STORE": "memory", "AGENTSTACK_API_KEY": emulator.Key}
	s := session.New(session.Options{Settings: settings, Getenv: func(name string) string { return env[name] }, Log: zap.NewNop()})
	t.Cleanup(s.Close)
	return s.BeginOffline(t.Context(), session.Caller{})
}

func examineAll(t *testing.T, settings session.Layer) *Report {
	r := begin(t, settings)
	report := Examine(t.Context(), r)
	report.CheckAssumptions(t.Context(), r)
	return report
}

func wantCheck(t *testing.T, report *Report, name string, verdict Verdict, text string) {
	t.Helper()
	if !slices.ContainsFunc(slices.Concat(report.Checks, report.Assumptions), func(c Check) bool {
		return c.Name == name && c.Verdict == verdict && strings.Contains(c.Detail+c.Remedy, text)
	}) {
		t.Errorf("no %s %s with %q in\n%s", verdict, name, text, report)
	}
}

func TestPrivateCAAndOutageAreToldApart(t *testing.T) {
	front := httptest.NewUnstartedServer(emulator.New(emulator.Options{}))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	wantCheck(t, Examine(t.Context(), begin(t, session.Layer{"baseUrl": front.URL})), "TLS", Failed, "caFile")
	if _, err := account.SignIn(t.Context(), begin(t, session.Layer{"baseUrl": front.URL})); err == nil || !strings.Contains(err.Error(), "caFile") {
		t.Errorf("signing in: %v", err)
	}

	trusting := session.Layer{"baseUrl": front.URL, "caFile": filepath.Join(t.TempDir(), "ca.pem")}
	if err := os.WriteFile(trusting["caFile"], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	report := Examine(t.Context(), begin(t, trusting))
	wantCheck(t, report, "TLS", OK, "TLS 1.3")
	wantCheck(t, report, "access", OK, "")

	front.Close()
	report = Examine(t.Context(), begin(t, trusting))
	wantCheck(t, report, "TLS", Skipped, "")
	wantCheck(t, report, "reachability", Failed, "Cannot reach")
}

func TestProxyRouteHidesItsPassword(t *testing.T) {
	t.Setenv("NO_PROXY", "other.invalid")
	const proxy = "user:pass-word@127.0.0.1:3128"
	r := begin(t, session.Layer{"baseUrl": "https://service.invalid", "proxy": proxy})
	report := &Report{Settings: listSettings(r.Session.Current()), Checks: []Check{checkProxy(r, proxy).named("proxy")}} // sends nothing
	wantCheck(t, report, "proxy", OK, "Through http://127.0.0.1:3128, from the proxy setting")
	if strings.Contains(report.String(), "pass-word") {
		t.Error(report)
	}
}
