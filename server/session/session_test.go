package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/resource"
)

// A setup is what a session starts from. No test here has a keyring, or sends anything to an address in it.
type setup struct {
	file, home, workspace string
	env, editor, flags    Layer
}

func (u setup) start(t *testing.T) *Session {
	t.Helper()
	if u.home == "" {
		u.home = t.TempDir()
	}
	env := Layer{"AGENTSTACK_SIDECAR_HOME": u.home, "AGENTSTACK_SECRET_STORE": "memory"}
	maps.Copy(env, u.env)
	if u.file != "" {
		must(t, privatefile.Write(filepath.Join(u.home, "config", "settings.json"), []byte(u.file)))
	}
	s := New(Options{
		Flags: u.flags, Settings: u.editor, Workspace: u.workspace, Log: zap.NewNop(), Getenv: func(name string) string { return env[name] },
		Environ: func() (all []string) {
			for name, value := range env {
				all = append(all, name+"="+value)
			}
			return all
		},
	})
	t.Cleanup(s.Close)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheStrongestSourceWinsAndGuardsAddUp(t *testing.T) {
	u := setup{file: `{"projectId": 1, "readOnly": true, "protectedProjects": [1, "2"]}`}
	for want, strengthen := range []func(){
		func() {},
		func() {
			u.env = Layer{"AGENTSTACK_PROJECT_ID": "2", "AGENTSTACK_READ_ONLY": "0", "AGENTSTACK_PROTECTED_PROJECTS": "3"}
		},
		func() { u.editor = Layer{"projectId": "3", "readOnly": "false"} },
		func() { u.flags = Layer{"projectId": "4"} },
	} {
		strengthen()
		got := u.start(t).Current()
		if got.Problem != nil || int(got.Project) != want+1 || !got.ReadOnly || !slices.Equal(got.Protected, []mcpclient.ProjectID{1, 2, 3}[:min(want+2, 3)]) {
			t.Errorf("with %d stronger sources: %+v", want, got)
		}
	}
}

func TestSettingsFileAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"\uFEFF{\r\n\t\"readOnly\": true, // why\r\n}\r\n",
		"\xff\xfe" + strings.Join(strings.Split(`{"readOnly":true}`, ""), "\x00") + "\x00",
		`{"agentstack-mcp.readOnly": true}`,
		`{"agentstack-mcp": {"readOnly": "Yes"}, "fromANewerRelease": 1}`,
	} {
		if got := (setup{file: text}).start(t).Current(); !got.ReadOnly || got.Problem != nil || got.WriteProblem != nil {
			t.Errorf("%q: %+v", text, got)
		}
	}
	for _, text := range []string{"\n", "// nothing yet", `{"readOnly": null}`} {
		must(t, setup{file: text}.start(t).CheckWritable())
	}
}

func TestWhatCannotBeReadStopsWritesAndIsNamed(t *testing.T) {
	const stopsReads = true
	for _, c := range []struct {
		setup
		want       string
		stopsReads bool
	}{
		{setup{file: "{\n\"readOnly\": tru\n}"}, "settings.json, line 2", false},
		{setup{file: "{\"readOnly\": true,\n\n\"readOnly\": false}"}, "line 3", false},
		{setup{file: "\n[4107]"}, "line 2", false},
		{setup{file: "{\n\"baseUrl\": 'x'}"}, "line 2", stopsReads},
		{setup{file: "{\n\"baseUrl\": 'x'}", flags: Layer{"baseUrl": "http://127.0.0.1:1"}}, "line 2", false},
		{setup{file: "/* a\nb */ {\"demo\": false,\n\"protectedProjects\": [\"Harbor\"]}"}, "line 3", stopsReads},
		{setup{file: "{\"readOnly\": {\"on\": true}}"}, "line 1", stopsReads},
		{setup{file: "{\n\"base_url\": \"http://127.0.0.1:1\"}"}, `line 2: there is no setting "base_url". Did you mean baseUrl?`, stopsReads},
		{setup{file: "{\"settings\": {\n\"readOnly\": true}}"}, `line 2: there is no setting "settings.readOnly"`, false},
		{setup{file: strings.Repeat(" ", maxSettingsBytes+1)}, "1 MiB", stopsReads},
		{setup{editor: Layer{"readonly": "true"}}, "Did you mean readOnly?", false},
		{setup{editor: Layer{"raedOnly": "true"}}, "Did you mean readOnly?", false},
		{setup{editor: Layer{"protectedProject": "4107"}}, "Did you mean protectedProjects?", false},
		{setup{editor: Layer{"protected": "4107"}}, "Did you mean protectedProjects?", false},
		{setup{env: Layer{"AGENTSTACK_READONLY": "1"}}, "Did you mean AGENTSTACK_READ_ONLY?", false},
		{setup{flags: Layer{"profile": "../work"}}, "a profile's name", stopsReads},
	} {
		s := c.start(t)
		if err := s.CheckWritable(); !strings.Contains(fmt.Sprint(err), c.want) || (s.Current().Problem != nil) != c.stopsReads {
			t.Errorf("%.80q: writes get %v, and reads %v", fmt.Sprint(c.setup), err, s.Current().Problem)
		}
	}
	must(t, setup{editor: Layer{"programPath": "x", "width": "4"}, env: Layer{"AGENTSTACK_READONLY_KEY": "x", "AGENTSTACK_LOG_LEVEL": "info"}}.start(t).CheckWritable())
}

func TestAKeyInTheFileGoesOnlyToItsOwnOriginAndProfile(t *testing.T) {
	const file = `{"baseUrl": "http://127.0.0.1:1", "apiKey": "key-from-the-file"}`
	for flags, want := range map[[2]string]bool{{}: true, {"baseUrl", "http://127.0.0.1:2"}: false, {"profile", "work"}: false} {
		if got := (setup{file: file, flags: Layer{flags[0]: flags[1]}}).start(t).Connect(t.Context()).SignedIn(); got != want {
			t.Errorf("with %v: signed in is %t", flags, got)
		}
	}
}

func TestOneFolderHasOneSelection(t *testing.T) {
	home, real, link := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(real, link))
	open := func(workspace string) *Connection {
		return setup{home: home, workspace: workspace, flags: Layer{"baseUrl": "http://127.0.0.1:1"}}.start(t).Connection()
	}
	// The first release kept one for each spelling.
	for age, workspace := range []string{link, real} {
		path := filepath.Join(home, "config", "selections", fmt.Sprint(age, ".json"))
		must(t, privatefile.Write(path, fmt.Appendf(nil, `{"version":1,"origin":"http://127.0.0.1:1","workspace":%q,"projectId":"%d","name":""}`, workspace, age+1)))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	selected := func() [3]mcpclient.ProjectID {
		return [3]mcpclient.ProjectID{open(real).Selected().ID, open(link).Selected().ID, open(home).Selected().ID}
	}
	if got := selected(); got != [3]mcpclient.ProjectID{1, 1, 0} {
		t.Errorf("at first: %v", got)
	}
	open(real).Select(resource.Project{ID: 7})
	if got := selected(); got != [3]mcpclient.ProjectID{7, 7, 0} {
		t.Errorf("after selecting: %v", got)
	}
}

func TestANewCredentialLeavesTheSelectionAlone(t *testing.T) {
	s := setup{flags: Layer{"baseUrl": "http://127.0.0.1:1"}}.start(t)
	s.Connection()
	s.Configure(Layer{"projectId": "1"})
	s.Connection().Select(resource.Project{ID: 2})
	s.Reconnect()
	if got := s.Connection().Selected().ID; got != 2 {
		t.Errorf("project %s is selected", got)
	}
}

// A user confirms with answer, and can do nothing else.
type user struct {
	UI
	answer func(question string) error
}

func (u user) Confirm(_ context.Context, question, _ string) error { return u.answer(question) }

func TestAWriteLeavesOnlyUnderItsOwnApproval(t *testing.T) {
	service, url := emulatortest.Start(t, emulator.Options{})
	s := setup{file: `{"protectedProjects": [4107]}`, editor: Layer{"baseUrl": url, "apiKey": emulator.Key}}.start(t)
	var asked []string
	var answer error
	r, err := s.Begin(t.Context(), Caller{UI: user{answer: func(question string) error { asked = append(asked, question); return answer }}})
	must(t, err)
	rename := func(ctx context.Context, project mcpclient.ProjectID) mcpclient.Kind {
		_, err := r.Client.Call(ctx, project, mcpclient.ActionUpdateProject, mcpclient.Params{"name": "Port"})
		return mcpclient.KindOf(err)
	}
	change := Change{Project: emulator.Harbor, Summary: "Rename"}

	answer = ErrBackedOut
	if _, err := r.Approve(t.Context(), change); !errors.Is(err, ErrBackedOut) {
		t.Errorf("a no gives %v", err)
	}
	answer = ErrCannotAsk
	if _, err := r.Approve(t.Context(), change); mcpclient.KindOf(err) != mcpclient.ConfirmationRequired {
		t.Errorf("no way to ask gives %v", err)
	}
	answer = nil
	approved, err := r.Approve(t.Context(), change)
	must(t, err)
	_, err = r.Approve(approved, change)
	if must(t, err); len(asked) != 3 || asked[2] != "Rename in Harbor (4107)? This project is protected." {
		t.Errorf("asked %q", asked)
	}

	got := []mcpclient.Kind{rename(t.Context(), emulator.Harbor), rename(approved, emulator.Lantern), rename(approved, emulator.Harbor)}
	must(t, privatefile.Write(s.SettingsPath(), []byte(`{"readOnly": true}`)))
	got = append(got, rename(approved, emulator.Harbor))
	if want := []mcpclient.Kind{mcpclient.ConfirmationRequired, mcpclient.ConfirmationRequired, "", mcpclient.ReadOnly}; !slices.Equal(got, want) || service.WriteCount() != 1 {
		t.Errorf("got %q and %d writes", got, service.WriteCount())
	}
}

// No text in the file crashes the program, and none that is JSON with readOnly set lets a write through.
func FuzzSettingsFile(f *testing.F) {
	for _, seed := range []string{`{"readOnly": true, /* why */ "protectedProjects": [1, "2"],}`, `{"agentstack-mcp": {"read_only": 1}}`, `{"requestTimeoutSeconds": "NaN"}`, "\xff\xfe{\x00", "\n[]"} {
		f.Add(seed)
	}
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		s := setup{file: text + "\n", home: home}.start(t)
		if guard := gjson.Get(text, "readOnly"); gjson.Valid(text) && guard.Type == gjson.True && s.CheckWritable() == nil {
			t.Errorf("%q allows writes", text)
		}
		if timeout := s.Current().Timeout; timeout != 0 && (timeout < time.Second || timeout > maxTimeoutSeconds*time.Second) {
			t.Errorf("%q gives a timeout of %v", text, timeout)
		}
	})
}
