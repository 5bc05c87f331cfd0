package auth

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient"
)

func TestBothStoresAreReadAndEachKeepsItsOwn(t *testing.T) {
	m := newMachine(t)
	update(t, m.vault(Auto), set(7, Credential{Secret: "only-way-in", Anonymous: true}))
	update(t, m.vault(Auto), set(8, Credential{Secret: "old-in-keyring"}))
	running := m.vault(Auto)
	load(t, running)
	m.keyring.fail(errLocked)
	must(t, running.AllowFallback(t.Context(), File))
	update(t, running, setAccount("in-the-file"))

	m.keyring.fail(nil)
	update(t, m.vault(Auto), set(8, Credential{Secret: "new-in-keyring"}))
	got := load(t, m.vault(Auto))
	if got.Account.Secret != "in-the-file" || got.Get(7).Secret != "only-way-in" || got.Get(8).Secret != "new-in-keyring" {
		t.Errorf("%+v", got.Record)
	}
	if got.StoreOf(got.Account) != File || got.StoreOf(got.Get(8)) != Keyring {
		t.Errorf("the stores are %s and %s", got.StoreOf(got.Account), got.StoreOf(got.Get(8)))
	}
	if file, _ := os.ReadFile(running.FilePath()); strings.Contains(string(file), "projects") {
		t.Errorf("the keyring's keys were copied to the file: %s", file)
	}
}

func TestSignOutNamesAStoreThatIsOutOfReach(t *testing.T) {
	for _, trouble := range []error{errAbsent, errLocked} {
		m := newMachine(t)
		update(t, m.vault(Auto), setAccount("in-the-keyring"))
		m.keyring.fail(trouble)
		must(t, m.vault(Auto).AllowFallback(t.Context(), File))
		update(t, m.vault(Auto), setAccount("in-the-file"))
		if err := m.vault(Auto).Remove(t.Context(), signOut, false); err == nil || !strings.Contains(err.Error(), "keyring") || m.hasPlainText() {
			t.Errorf("with a keyring where %v: %v", trouble, err)
		}
		m.keyring.fail(nil)
		must(t, m.vault(Auto).Remove(t.Context(), signOut, false))
		m.keyring.fail(errAbsent)
		must(t, m.vault(Auto).Remove(t.Context(), signOut, false))
	}
}

func TestAProviderAsksTheKeyringOnlyAfterAChange(t *testing.T) {
	m := newMachine(t)
	update(t, m.vault(Auto), setAccount("the-key"))
	p := NewProvider(ProviderOptions{Vault: m.vault(Auto), Reloaded: func() {}})
	must(t, p.Check(t.Context()))
	calls := m.keyring.callCount()
	if secret, err := p.Secret(t.Context(), 7); secret != "the-key" || m.keyring.callCount() != calls {
		t.Errorf("got %q, %v after %d more calls", secret, err, m.keyring.callCount()-calls)
	}
	update(t, m.vault(Auto), set(8, Credential{Secret: "another"}))
	must(t, p.Check(t.Context()))

	must(t, m.vault(Auto).Remove(t.Context(), signOut, false))
	m.keyring.fail(errLocked)
	if secret, err := p.Secret(t.Context(), 7); secret != "" || mcpclient.KindOf(err) != mcpclient.StoreUnavailable {
		t.Errorf("after a sign-out and a lock: %q, %v", secret, err)
	}
}

func TestBeginAsksForEveryScopeThatTheServiceKnows(t *testing.T) {
	var asked []string
	_, err := oauthWith(testOrigin, func(r *http.Request) reply {
		if asked = append(asked, r.FormValue("scope")); len(asked) == 1 {
			return reply{400, `{"error":"invalid_scope"}`, ""}
		}
		return codeGiven
	}).Begin(t.Context())
	must(t, err)
	if added, _ := strings.CutPrefix(asked[0], asked[1]); added != " agents:run agents:admin bots:run bots:admin support:read" || !strings.Contains(asked[1], "buffs:write") {
		t.Errorf("asked for %q", asked)
	}
}

func TestALockedKeychainIsCalledLocked(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	if err := keyringError(exec.Command("sh", "-c", "exit 36").Run()); !errors.Is(err, errLocked) {
		t.Errorf("got %v", err)
	}
}
