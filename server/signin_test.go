package server_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
	"agentstack-sidecar/server/explorer"
)

var rotatingTokens = emulator.Options{OAuth: emulator.OAuthOptions{AutoApprove: true, RefreshTokens: true, Rotate: true}}

func isPoll(r emulator.Request) bool { return r.Path == "/api/oauth2/token" }

func TestSignInShowsItsCodeUntilApproved(t *testing.T) {
	t.Parallel()
	for name, editor := range map[string]editortest.Option{"plugin": settings{}, "no dialogs": editortest.NoDialogs()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, service := signedOutMachine(t, "file", emulator.Options{})
			service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 503}, 1, isPoll)
			e := editortest.Start(t, m.daemon, editor)
			signIn := e.Begin("signIn", nil)
			wantState(t, e, "signingIn", "openLink")
			code := service.PendingCodes()[0]
			wantText(t, e.Status().Text, code, "/activate")
			e.Await("the code in a message and the page in a browser", func() bool {
				return strings.Contains(fmt.Sprint(e.Messages()), code) && (name != "plugin" || len(e.Shown()) == 1)
			})

			service.Approve(code)
			if _, err := signIn.Wait(); err != nil {
				t.Fatal(err)
			}
			wantAccess(t, e, emulator.Harbor)
			if expiry, err := time.Parse(time.RFC3339, e.Call(secretsStatus, nil).Get("expiresAt").Str); err != nil || time.Until(expiry) < time.Hour {
				t.Errorf("it expires at %v (%v)", expiry, err)
			}

			service.ExpireTokens()
			wantFailure(t, e.RunErr("listRules", args{"projectId": emulator.Harbor}), "unauthorized")
			wantState(t, e, "unauthorized", "signIn")
		})
	}
}

func TestSignInFromTheTreeFileShowsItsCode(t *testing.T) {
	t.Parallel()
	m, _ := signedOutMachine(t, "memory", rotatingTokens)
	path, err := explorer.Prepare(m.state(), nil)
	if err != nil {
		t.Fatal(err)
	}
	e := &plainEditor{Editor: editortest.Start(t, m.daemon, editortest.NoDialogs()), t: t, tree: editortest.FileURI(path)}
	e.OpenFile(e.tree)
	e.Click(e.rowAction("Sign in", "Sign in"))
	wantText(t, fmt.Sprint(e.Messages()), "Enter the code")
	e.see(e.tree, "Lantern")
}

func TestSignInCanBeEndedInEveryWay(t *testing.T) {
	m, service := signedOutMachine(t, "memory", emulator.Options{})
	e := editortest.Start(t, m.daemon)
	begin := func() *editortest.Pending {
		codes := len(service.PendingCodes())
		signIn := e.Begin("signIn", nil)
		e.Await("its code", func() bool {
			pending := service.PendingCodes()
			return len(pending) > codes && strings.Contains(e.Status().Text, pending[codes])
		})
		return signIn
	}
	wantBackedOut := func(signIn *editortest.Pending) {
		t.Helper()
		if result, err := signIn.Wait(); err != nil || result.Raw != "null" {
			t.Errorf("got %s, %v", result.Raw, err)
		}
	}

	signIn := begin()
	e.CancelProgress("Signing in")
	wantBackedOut(signIn)
	wantState(t, e, "signedOut", "signIn")

	first, second := begin(), begin()
	wantBackedOut(first)
	second.Cancel()
	wantState(t, e, "signedOut", "signIn")

	signIn = begin()
	other, otherURL := emulatortest.Start(t, emulator.Options{})
	e.Configure(settings{"baseUrl": otherURL})
	_, err := signIn.Wait()
	wantFailure(t, err, "conflict", "changed meanwhile")
	wantEqual(t, "requests to the new origin", other.RequestCount(), 0)

	e.Configure(settings{})
	begin()
	e.Quit()
}

// readTogether has every editor read from the service at the same moment.
func readTogether(t *testing.T, editors []*editortest.Editor) {
	var reads []*editortest.Pending
	for _, e := range editors {
		reads = append(reads, e.Send("agentstack/document/read", args{"uri": "agentstack:/project/4107/summary.json"}))
	}
	for i, read := range reads {
		if _, err := read.Wait(); err != nil {
			t.Errorf("daemon %d: %v", i, err)
		}
		wantState(t, editors[i], "ready", "")
	}
}

func TestDaemonsRenewARejectedTokenOnce(t *testing.T) {
	t.Parallel()
	m, service := signedOutMachine(t, "file", rotatingTokens)
	editortest.Start(t, m.daemon).Run("signIn", nil)
	var editors []*editortest.Editor
	for range 8 {
		editors = append(editors, editortest.Start(t, m.daemon))
	}
	for renewals := range 3 {
		readTogether(t, editors)
		wantEqual(t, "renewals", service.Refreshes(), renewals)
		for _, e := range editors {
			e.Await("its reads to end", func() bool { return !e.Status().Busy })
		}
		service.ExpireTokens()
	}

	// One that finds the sign-in gone does not bring it back.
	editors[0].Run("signOut", nil)
	wantFailure(t, editors[1].RunErr("listRules", args{"projectId": emulator.Harbor}), "unauthorized")
	wantState(t, editors[1], "signedOut", "signIn")
	wantEqual(t, "renewals", service.Refreshes(), 2)
}

func TestTheCatalogOutlivesARenewal(t *testing.T) {
	t.Parallel()
	m, service := signedOutMachine(t, "file", rotatingTokens)
	e := editortest.Start(t, m.daemon)
	e.Run("signIn", nil)
	e.Run("describeAction", args{"action": "assets.delete"})
	service.ExpireTokens()
	wantAccess(t, e, emulator.Harbor)
	editortest.Start(t, m.daemon).Run("describeAction", args{"action": "assets.delete"})
	wantEqual(t, "the second fetch only revalidates", gets(service, "/mcp/actions")[1].Header.Get("If-None-Match") != "", true)
}

func TestAnyFirstCallNoticesASignOutElsewhere(t *testing.T) {
	t.Parallel()
	shortLived := rotatingTokens
	shortLived.OAuth.TokenLifetime = time.Second
	m, _ := signedOutMachine(t, "file", shortLived)
	e := editortest.Start(t, m.daemon)
	e.Run("signIn", nil)
	editors := map[string]*editortest.Editor{}
	for _, node := range []string{"actions", "projects", "project/4107/users"} {
		editors[node] = editortest.Start(t, m.daemon)
		editors[node].Call(secretsStatus, nil) // reads the store, and nothing else
	}
	expiry, _ := time.Parse(time.RFC3339, e.Call(secretsStatus, nil).Get("expiresAt").Str)
	e.Run("signOut", nil)
	e.Await("the token to expire", func() bool { return time.Since(expiry) > time.Second })
	for node, other := range editors {
		other.Children(node)
		wantState(t, other, "signedOut", "signIn")
		other.Quit()
	}
}

func TestRejectedTokenIsRenewedForTheNextWriteButNotForEver(t *testing.T) {
	t.Parallel()
	m, service := signedOutMachine(t, "memory", rotatingTokens)
	e := editortest.Start(t, m.daemon)
	e.Run("signIn", nil)
	service.ExpireTokens()
	apply := args{"projectId": emulator.Harbor, "buffId": emulator.PendingBuffID, "userId": 9013} // it reads nothing first
	wantFailure(t, e.RunErr("applyBuff", apply), "unauthorized")
	e.Run("applyBuff", apply)
	wantEqual(t, "writes", service.WriteCount(), 1)

	service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 401}, 100, func(r emulator.Request) bool { return !isPoll(r) })
	for range 5 {
		wantFailure(t, e.RunErr("listRules", args{"projectId": emulator.Harbor}), "unauthorized")
	}
	wantEqual(t, "renewals", service.Refreshes(), 2)
}

func TestNoSecretFollowsARedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	m, service := signedOutMachine(t, "file", rotatingTokens)
	other, otherURL := emulatortest.Start(t, emulator.Options{})
	e := editortest.Start(t, m.daemon)
	e.Run("signIn", nil)
	service.ExpireTokens()
	redirect := func(r emulator.Request) *emulator.Fault {
		return &emulator.Fault{Kind: emulator.FaultRedirect, Location: strings.TrimSuffix(otherURL, "/mcp") + r.Path}
	}
	service.QueueFault(*redirect(emulator.Request{Path: "/api/oauth2/token"}), 1, isPoll) // its body holds the refresh token
	wantFailure(t, e.RunErr("listRules", args{"projectId": emulator.Harbor}), "unauthorized")

	service.SetFaults(redirect)
	wantFailure(t, e.RunErr("signIn", nil), "network", "redirects")
	wantFailure(t, e.RunErr("createProjectAndGetKey", args{"name": "Pier"}), "network", "redirects")
	wantText(t, e.Run("setApiKey", args{"value": emulator.Key}).Message, "redirects")
	wantText(t, e.Children("actions").Find("error").Label, "redirects")
	e.Run("copyDiagnosticsBundle", nil)
	wantEqual(t, "requests to the other origin", other.RequestCount(), 0)
}

func TestSilentKeyringIsItsOwnStateAndHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	needLinux(t)
	bus, err := net.Listen("unix", filepath.Join(t.TempDir(), "bus")) // connects, and never answers
	if err != nil {
		t.Fatal(err)
	}
	defer bus.Close()
	m, _ := signedOutMachine(t, "auto", emulator.Options{})
	m["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=" + bus.Addr().String()
	e := editortest.Start(t, m.program(t, t.Output()))

	e.Call("agentstack/commands/list", nil)
	wantState(t, e, "storeUnavailable", "signIn")
	root := e.Children("")
	wantText(t, root.Find("error").Label, "keyring", "did not answer")
	wantText(t, fmt.Sprint(root.Labels()), "Try the demo")
	for _, announced := range e.Received("agentstack/didChangeStatus") {
		wantEqual(t, "an announced state", announced.Get("state").Str, "storeUnavailable")
	}
	wantEqual(t, "plain text", m.filesHolding(t, emulator.Key), nil)

	e.Answer(editortest.Pick("Try again"), editortest.Pick("file"))
	wantText(t, e.Run("setApiKey", args{"value": emulator.Key}).Message, "a file that only you can read")
	wantAccess(t, e, emulator.Harbor)
	e.Quit()
}

// A secretWatch stands before the emulator, and notes each secret that it hands out.
type secretWatch struct {
	service *emulator.Server
	mu      sync.Mutex
	seen    []string
}

func (w *secretWatch) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	reply := httptest.NewRecorder()
	w.service.ServeHTTP(reply, r)
	w.mu.Lock()
	for _, path := range []string{"device_code", "access_token", "refresh_token", "data.user_api_key", "data.session_token"} {
		if secret := gjson.Get(reply.Body.String(), path).Str; secret != "" {
			w.seen = append(w.seen, secret)
		}
	}
	w.mu.Unlock()
	out.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	out.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(out)
}

func TestNoSecretLeavesTheStore(t *testing.T) {
	t.Parallel()
	// None looks like a key, so only knowing them can hide them.
	const planted, refused, fromSetting = "plantedPlainWords0001", "refusedPlainWords0002", "settingPlainWords0003"
	watch := &secretWatch{service: emulator.New(rotatingTokens), seen: []string{planted, refused, fromSetting, "proxyPassword"}}
	service := watch.service
	service.AddKey(planted, 0, emulator.AllPermissions)
	front := httptest.NewServer(watch)
	defer front.Close()
	m := newMachine(t)
	m["AGENTSTACK_BASE_URL"], m["AGENTSTACK_SECRET_STORE"], m["AGENTSTACK_LOG_LEVEL"] = front.URL, "file", "debug"
	var log, answers bytes.Buffer
	e := editortest.Start(t, m.program(t, &log))
	try := func(pending *editortest.Pending) {
		result, err := pending.Wait()
		fmt.Fprintln(&answers, result.Raw, err)
	}
	echo := func(secret string, status int) {
		service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: status, Message: "bad credential " + secret}, 1, nil)
	}
	lookAround := func() {
		for _, id := range []string{"", "projects", "project/4107/users"} {
			try(e.Send("agentstack/tree/children", args{"id": id}))
		}
		for _, name := range []string{"listRules", "showApiKeyAndProjectInfo", "copyDiagnosticsBundle"} {
			try(e.Begin(name, args{"projectId": emulator.Harbor}))
		}
		try(e.Send("agentstack/chat", args{"prompt": "who am I?"}))
		try(e.Send("agentstack/tools/call", args{"name": "agentstack_execute", "input": `{"action":"projects.get_project","params":{"project_id":4107}}`}))
		try(e.Begin("describeAction", args{"action": "assets.delete"}))
		try(e.Send(secretsStatus, nil))
		try(e.Send("agentstack/status", nil))
	}

	echo(refused, 401)
	e.Answer(editortest.Type(refused), editortest.Type(planted))
	try(e.Begin("setApiKey", nil))
	try(e.Send(secretsSet, args{"value": planted, "projectId": emulator.Lantern}))
	try(e.Send(secretsSet, args{"value": []string{refused}}))
	try(e.Send(secretsSet, args{"value": refused + " " + refused}))
	echo(planted, 403)
	lookAround()
	try(e.Begin("createProjectAndGetKey", args{"name": "Pier"}))
	try(e.Begin("signIn", nil))
	service.ExpireTokens()
	lookAround()
	e.Configure(settings{"apiKey": fromSetting, "proxy": strings.Replace(m["AGENTSTACK_BASE_URL"], "//", "//user:proxyPassword@", 1)}) // loopback is never proxied
	echo(fromSetting, 500)
	lookAround()
	e.Quit()

	wantText(t, log.String(), "DEBUG")
	wantText(t, answers.String(), "Signed in", "Created Pier", "Copied the diagnostics")
	wantEqual(t, "renewals", service.Refreshes(), 1)
	wantEqual(t, "secrets to look for", len(watch.seen), 11)
	for _, secret := range watch.seen {
		for place, text := range map[string]string{"the log": log.String(), "an answer": answers.String(), "a message": fmt.Sprint(e.Transcript())} {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("%s holds a secret: %s", place, text[max(0, at-200):at+len(secret)])
			}
		}
		for _, name := range m.filesHolding(t, secret) {
			wantEqual(t, "the folder of a file with a secret", filepath.Dir(name), filepath.Join("config", "credentials"))
		}
	}
}
