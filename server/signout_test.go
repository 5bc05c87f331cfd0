package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/server/editortest"
)

func TestSignOutStopsAnotherWindow(t *testing.T) {
	for _, store := range []string{"file", "editor"} {
		m, service := signedOutMachine(t, store, emulator.Options{})
		storage := &editortest.SecretStorage{}
		for name, first := range map[string]func(*editortest.Editor){
			"a write": func(e *editortest.Editor) {
				wantFailure(t, e.RunErr("renameProject", args{"projectId": emulator.Harbor, "name": "Port"}), "unauthorized")
			},
			"a copy":   func(e *editortest.Editor) { wantFailure(t, e.RunErr("copyApiKey", nil), "unauthorized") },
			"the tree": func(e *editortest.Editor) { e.Children("project/4107/users") },
		} {
			here, there := editortest.Start(t, m.daemon, storage), editortest.Start(t, m.daemon, storage)
			here.Call(secretsSet, args{"value": emulator.Key})
			wantAccess(t, there, emulator.Harbor)
			here.Run("signOut", nil)
			service.ResetLog()
			first(there)
			wantState(t, there, "signedOut", "signIn")
			wantEqual(t, store+": requests after "+name, service.RequestCount(), 0)
			wantEqual(t, "the clipboard", there.Clipboard(), "")
		}
	}
}

func TestSignOutStopsACallBetweenItsTries(t *testing.T) {
	m, service := signedOutMachine(t, "file", emulator.Options{})
	here, there := editortest.Start(t, m.daemon), editortest.Start(t, m.daemon)
	here.Call(secretsSet, args{"value": emulator.Key})
	wantAccess(t, there, emulator.Harbor)
	service.ResetLog()
	arrived, release := make(chan struct{}, 9), make(chan struct{})
	service.SetFaults(func(emulator.Request) *emulator.Fault {
		arrived <- struct{}{}
		<-release
		return &emulator.Fault{Kind: emulator.FaultStatus, Status: 503}
	})
	read := there.Send("agentstack/document/read", args{"uri": "agentstack:/project/4107/summary.json"})
	<-arrived
	here.Run("signOut", nil)
	close(release)
	_, err := read.Wait()
	wantFailure(t, err, "unauthorized", "signed out")
	wantEqual(t, "later tries", len(arrived), 0)
}

func TestSignOutNamesWhatStaysOnDisk(t *testing.T) {
	m, _ := signedOutMachine(t, "file", emulator.Options{})
	e := editortest.Start(t, m.daemon)
	wantText(t, e.Run("signOut", nil).Message, "No credential")
	var folders []string
	for _, folder := range []string{"state/drafts", "state/explorer", "cache/drafts"} {
		folders = append(folders, filepath.Join(m["AGENTSTACK_SIDECAR_HOME"], folder))
		if err := os.CopyFS(filepath.Join(folders[len(folders)-1], "1"), os.DirFS("explorer/testdata/v1")); err != nil {
			t.Fatal(err)
		}
	}
	e.Call(secretsSet, args{"value": emulator.Key})
	wantText(t, e.Run("signOut", nil).Message, append(folders, "Signed out", "passwords")...)
}

func TestSignInMessagesNameTheRightRemedy(t *testing.T) {
	t.Parallel()
	m, service := signedOutMachine(t, "memory", emulator.Options{})
	e := editortest.Connect(t, m.daemon)
	e.Initialized = e.Call("initialize", args{"capabilities": args{}, "initializationOptions": args{"client": args{"prompts": true, "progressMessages": true}}})
	decide := func(decision func(string) bool) (string, *editortest.Error) {
		signIn := e.Begin("signIn", nil)
		wantState(t, e, "signingIn", "openLink")
		decision("")
		result, err := signIn.Wait()
		return result.Get("message").Str, err
	}
	_, denied := decide(service.Deny)
	wantEqual(t, "a denial", denied.Message, "The sign-in was denied in the browser. Sign in again for a new code.")
	message, _ := decide(service.Approve)
	wantText(t, message, "Signed in as demo@example.com")
	wantEqual(t, "messages that would stay", len(e.Messages()), 0)

	service.ExpireTokens()
	row := e.Children("projects").Find("error")
	wantText(t, row.Label+row.Open.Command, "sign-in has ended", "signIn")
	account := e.Children("").Find("account")
	wantText(t, account.Description+account.Open.Command, "sign-in has ended", "signIn")

	e.Run("startDemo", nil)
	wantFailure(t, e.RunErr("setApiKey", nil), "invalid", "The demo needs no")
	wantText(t, e.Run("showApiKeyAndProjectInfo", nil).Message, "for the demo")
}

func TestAnAnonymousProjectShowsItsPresentName(t *testing.T) {
	m, service := signedOutMachine(t, "file", emulator.Options{})
	e := editortest.Start(t, m.daemon)
	e.Run("createProjectAndGetKey", args{"name": "Pier"})
	e.Run("renameProject", args{"name": "Jetty"})
	wantEqual(t, "in the next window", editortest.Start(t, m.daemon).Children("projects").Labels(), []string{"Jetty"})

	var id int64
	_, _ = fmt.Sscan(e.Status().Project.ID, &id)
	service.SetProjectName(id, "Quay")
	later := editortest.Start(t, m.daemon)
	later.Await("the service's name", func() bool { return later.Status().Project.Name == "Quay" })
	later.Await("the name to be stored", func() bool { return len(m.filesHolding(t, "Quay")) == 2 })
}

func TestStatusAndTreeFollowAnOutage(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 500}, 1000, nil)
	wantFailure(t, e.RunErr("listRules", nil), "service")
	wantState(t, e, "offline", "refreshEcosystem")
	wantText(t, e.Status().Text, "service error")

	service.ClearFaults()
	service.QueueFault(emulator.Fault{Kind: emulator.FaultProxyPage, Status: 200}, 1000, nil)
	e.Run("refreshEcosystem", nil)
	e.Await("the row to show it", func() bool { return len(e.Children("projects").Find("error").Label) > 0 && !e.Status().Busy })
	service.ClearFaults()
	before := len(announced(e))
	wantAccess(t, e, emulator.Harbor)
	e.Await("the tree to be told", func() bool { return len(announced(e)) > before })
	wantEqual(t, "the first project", e.Children("projects")[0].Label, "Harbor")
}

func TestMisplacedAndMisspeltGuardsHold(t *testing.T) {
	create := args{"projectId": emulator.Harbor, "name": "a", "type": "item"}
	e, service := start(t, emulator.Options{}, settings{"read_only": true})
	wantFailure(t, e.RunErr("createAsset", create), "invalid", "read_only", "readOnly")
	wantAccess(t, e, emulator.Harbor)
	wantText(t, e.Status().Text, "writes stopped")
	wantEqual(t, "writes", service.WriteCount(), 0)

	misplaced := editortest.Connect(t, newMachine(t).daemon)
	misplaced.Initialized = misplaced.Call("initialize", args{"initializationOptions": args{"readOnly": true, "settings": args{"demo": true}}})
	wantEqual(t, "read-only", misplaced.Status().ReadOnly, true)
}
