package projectfiles_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/projectfiles"
	"agentstack-sidecar/server/session"
)

type (
	options = projectfiles.Options
	counts  = projectfiles.Counts
)

// empty is a project with no data and no records.
const empty = emulator.Harbor + 3

// canary is in every secret of these tests.
const canary = "s3cr3t"

// A world is a service, and a user with one folder.
type world struct {
	*testing.T
	service *emulator.Server
	runner  *commands.Runner
	env     map[string]string
	folder  string
	project mcpclient.ProjectID
	// whileAsked happens while the next question is open.
	whileAsked func()
}

// quietUI shows no progress. It calls asked with each question, and says yes.
type quietUI struct {
	session.UI
	asked func(question string)
}

func (ui quietUI) Confirm(_ context.Context, question, _ string) error {
	ui.asked(question)
	return nil
}

func (ui quietUI) Progress(ctx context.Context, _ string) (context.Context, session.Progress) {
	return ctx, ui
}
func (quietUI) Report(string) {}
func (quietUI) End()          {}
func (quietUI) Tell(string)   {}

func newWorld(t *testing.T, form emulator.Options) *world {
	form.Projects = 4
	service, url := emulatortest.Start(t, form)
	w := &world{T: t, service: service, folder: filepath.Join(t.TempDir(), "files"), project: emulator.Harbor, env: map[string]string{
		"AGENTSTACK_SIDECAR_HOME": t.TempDir(), "AGENTSTACK_SECRET_STORE": "memory", "AGENTSTACK_BASE_URL": url, "AGENTSTACK_API_KEY": emulator.Key,
	}}
	w.runner = commands.NewRunner(session.Options{Version: "test", Getenv: func(name string) string { return w.env[name] }, Log: zap.NewNop()})
	t.Cleanup(w.runner.Session.Close)
	return w
}

func (w *world) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *world) request() *session.Request {
	caller := session.Caller{IsCLI: true, UI: quietUI{asked: func(question string) {
		w.wantNoSecret("the question", question)
		if meanwhile := w.whileAsked; meanwhile != nil {
			w.whileAsked = nil
			meanwhile()
		}
	}}}
	r, err := w.runner.Session.Begin(w.Context(), caller)
	w.must(err)
	return r
}

// compare fails the test if any form of the plan shows a secret.
func (w *world) compare(o options) (*projectfiles.Plan, error) {
	w.Helper()
	o.Folder, o.Project = w.folder, w.project
	plan, err := projectfiles.Compare(w.Context(), w.runner.Changes, w.request(), o)
	if err != nil {
		w.wantNoSecret("the error", err.Error())
		return nil, err
	}
	w.Cleanup(plan.Close)
	w.wantNoSecret("the plan", plan.Text(false)+plan.Markdown()+string(plan.JSON()))
	return plan, nil
}

func (w *world) wantNoSecret(where, text string) {
	if w.Helper(); strings.Contains(text, canary) {
		w.Fatalf("%s holds a secret:\n%s", where, text)
	}
}

func (w *world) plan(o options) *projectfiles.Plan {
	w.Helper()
	plan, err := w.compare(o)
	w.must(err)
	return plan
}

func (w *world) wantPlan(o options, want counts, parts ...string) {
	w.Helper()
	plan := w.plan(o)
	if plan.Counts() != want {
		w.Fatalf("got %+v, want %+v:\n%s", plan.Counts(), want, plan.Text(false))
	}
	w.wantText(plan.Text(false), parts...)
}

func (w *world) tryPull() (string, error) {
	w.Helper()
	plan, err := w.compare(options{Pulling: true})
	if err != nil {
		return "", err
	}
	pulled, err := plan.Pull()
	return pulled.String(), err
}

func (w *world) pull() string {
	w.Helper()
	message, err := w.tryPull()
	w.must(err)
	return message
}

func (w *world) tryApply(o options) (string, error) {
	w.Helper()
	plan, err := w.compare(o)
	if err != nil {
		return "", err
	}
	applied, err := plan.Apply(w.Context(), false)
	if w.wantNoSecret("the message", applied.Message); err != nil {
		w.wantNoSecret("the error", err.Error())
	}
	return applied.Message, err
}

func (w *world) apply(o options) string {
	w.Helper()
	message, err := w.tryApply(o)
	w.must(err)
	return message
}

// wantRefusal requires that an apply fails with these words, and changes neither side.
func (w *world) wantRefusal(o options, parts ...string) {
	w.Helper()
	files, writes := w.snapshot(), w.service.WriteCount()
	_, err := w.tryApply(o)
	if err == nil || w.service.WriteCount() != writes {
		w.Fatalf("got %v and the writes %v, want a refusal", err, w.service.Writes())
	}
	w.wantText(err.Error(), parts...)
	w.wantFiles(files)
}

func (w *world) undo() {
	w.Helper()
	r := w.request()
	entries, err := w.runner.Changes.History(r.Connection, w.project).Entries()
	w.must(err)
	message, err := w.runner.Changes.Undo(w.Context(), r, entries[0], changes.UndoOptions{})
	w.must(err)
	w.wantNoSecret("the message", message)
}

func (w *world) wantText(got string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			w.Fatalf("%q is not in:\n%s", part, got)
		}
	}
}

func (w *world) wantJSON(got, want string) {
	if w.Helper(); got != want && (got == "" || want == "" || !rawjson.Equal(jsontext.Value(got), jsontext.Value(want))) {
		w.Fatalf("got %s, want %s", got, want)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.folder, filepath.FromSlash(name)) }

func (w *world) read(name string) string {
	w.Helper()
	content, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(content)
}

func (w *world) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o600))
}

func (w *world) remove(name string) { w.must(os.RemoveAll(w.path(name))) }

func (w *world) value(name string) string {
	w.Helper()
	value, err := jsonc.Parse(w.read(name))
	w.must(err)
	return string(value)
}

// edit sets a dotted path of a file, or with "" removes it.
func (w *world) edit(name, path, value string) {
	w.Helper()
	w.write(name, rawjson.Format(jsontext.Value(with(w.value(name), path, value))))
}

func with(document, path, value string) string {
	change := rawjson.Change{Path: strings.Split(path, ".")}
	if value != "" {
		change.After = jsontext.Value(value)
	}
	return string(rawjson.Apply(jsontext.Value(document), []rawjson.Change{change}))
}

func (w *world) snapshot() map[string]string {
	files := map[string]string{}
	w.must(fs.WalkDir(os.DirFS(w.folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = w.read(name)
		}
		return err
	}))
	return files
}

func (w *world) restore(files map[string]string) {
	w.remove(".")
	for name, text := range files {
		w.write(name, text)
	}
}

func (w *world) wantFiles(want map[string]string) {
	w.Helper()
	if diff := cmp.Diff(want, w.snapshot()); diff != "" {
		w.Fatalf("the files have changed (-want +got):\n%s", diff)
	}
}

// wantSettled requires that the plan is empty, that a pull changes no byte, and that no file holds a secret.
func (w *world) wantSettled() {
	w.Helper()
	w.wantPlan(options{Prune: true}, counts{})
	files := w.snapshot()
	w.pull()
	w.wantFiles(files)
	for name, text := range files {
		w.wantNoSecret(name, text)
	}
}

func (w *world) data(path string) string { return w.service.Data(int64(w.project), path) }

func (w *world) setData(path, value string) { w.service.SetData(int64(w.project), path, value) }

// named returns the service's only record of a name, or "".
func (w *world) named(list emulator.List, name string) (found string) {
	w.Helper()
	for _, row := range w.service.Rows(int64(w.project), list) {
		if gjson.Get(row, "name").Str == name && found != "" {
			w.Fatalf("%q is there twice", name)
		} else if gjson.Get(row, "name").Str == name {
			found = row
		}
	}
	return found
}

func (w *world) field(list emulator.List, name, path string) string {
	return gjson.Get(w.named(list, name), path).Raw
}

// setField changes a record as a colleague would.
func (w *world) setField(list emulator.List, name, path, value string) {
	w.service.SetRow(int64(w.project), list, with(w.named(list, name), path, value))
}

func (w *world) deleteRecord(list emulator.List, name string) {
	var kept []string
	for _, row := range w.service.Rows(int64(w.project), list) {
		if gjson.Get(row, "name").Str != name {
			kept = append(kept, row)
		}
	}
	w.service.SetRows(int64(w.project), list, kept...)
}

func onBothGenerations(t *testing.T, test func(*testing.T, emulator.Options)) {
	t.Run("current", func(t *testing.T) { test(t, emulator.Options{}) })
	t.Run("classic", func(t *testing.T) { test(t, emulator.Options{Classic: true}) })
}
