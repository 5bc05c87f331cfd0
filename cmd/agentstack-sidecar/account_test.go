package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

func TestARunningAgentFollowsTheSettingsFileAndASignOut(t *testing.T) {
	home := t.TempDir()
	a := connectAgent(t, agentSetup{
		flags: []string{"--allow", "assets.*"},
		env:   []string{"AGENTSTACK_API_KEY=", "AGENTSTACK_SECRET_STORE=file", "AGENTSTACK_SIDECAR_HOME=" + home},
	})
	shell := func(input string, arguments ...string) {
		command := exec.Command("agentstack-sidecar", arguments...)
		command.Env, command.Stdin = a.env, strings.NewReader(input)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	const create = `{"action":"assets.create","params":{"project_id":4107,"name":"Rope","type":"item"}}`
	// As PowerShell's > writes it.
	shell("\xff\xfe"+strings.Join(strings.Split(emulator.Key+"\r\n", ""), "\x00")+"\x00", "login", "--with-key")
	a.expect(false, "execute", create)

	for text, reason := range map[string]string{`{"readOnly": true}`: "Read-only", `{"protectedProjects": [4107]}`: "protected", "{\n,": "line 2", `{}`: ""} {
		if err := os.WriteFile(filepath.Join(home, "config", "settings.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		a.expect(reason != "", "execute", create, reason)
	}
	if err := os.Remove(filepath.Join(home, "config", "settings.json")); err != nil {
		t.Fatal(err)
	}

	shell("", "logout")
	a.service.ResetLog()
	a.expect(true, "execute", create, "not signed in")
	a.expect(true, "read_document", `{"uri":"agentstack:/project/4107/settings.json"}`, "not signed in")
	if sent := a.service.RequestCount(); sent != 0 {
		t.Errorf("%d requests after the sign-out", sent)
	}
}
