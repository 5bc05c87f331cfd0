package server_test

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/editortest"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// words are a command's arguments as a shell has them.
type words map[string]string

const (
	ownersBuff = "6f1c2a9e-3b47-4d10-9a55-0c8e7d21b303"
	sandboxID  = "0b7d5c3e-91a4-4f62-8d0e-5a1c9e47f200" // in Lantern
)

// sampleWrite returns arguments with which a command writes. A new command that writes needs a case here.
func sampleWrite(t *testing.T, name string, r *rehearsal) words {
	t.Helper()
	given := map[string]words{
		"createProjectAndGetKey": {"name": "Dock"},
		"renameProject":          {"name": "Pier"},
		"createSchedulerTask":    {"name": "Digest", "cron": "0 9 * * 1-5", "action": "storage.cleanup_temp", "payload": "{}"},
		"executeSchedulerTask":   {"taskId": emulator.TaskID},
		"cancelSchedulerTask":    {"taskId": emulator.TaskID},
		"resumeSchedulerTask":    {"taskId": "task_season_reset"},
		"addUser":                {"email": "new@example.com", "role": "viewer"},
		"setUserRole":            {"user": "player9020@example.com", "role": "admin"},
		"removeUser":             {"user": "9020"},
		"grantBuff":              {"user": "9020", "name": "Sorry", "days": "3", "effects": `{"xp": 2}`},
		"extendBuff":             {"user": "9012", "buffId": ownersBuff, "days": "3"},
		"revertBuff":             {"user": "9012", "buffId": ownersBuff},
		"applyBuff":              {"userId": "9013", "buffId": emulator.PendingBuffID},
		"refundPayment":          {"paymentId": "pay_1002", "amount": "2.50"},
		"createRule":             {"name": "Streak"},
		"toggleRule":             {"ruleId": emulator.RuleID, "enabled": "false"},
		"deleteRule":             {"ruleId": emulator.RuleID},
		"createAsset":            {"name": "Rope", "type": "item", "price": "4.50"},
		"deleteAsset":            {"assetId": emulator.AssetID},
		"promoteSandbox":         {"sandboxId": sandboxID, "projectId": "4108"},
		"runAction":              {"action": "assets.delete", "params": `{"asset_id": "asset_pearl"}`},
	}[name]
	switch name {
	case "createProjectAndGetKey":
		return given
	case "saveProjectDataFromEditor", "saveProjectSettingsFromEditor":
		// A document names its own project.
		document := r.editor().ReadDocument(harborURI("settings"))
		return words{"uri": document.URI, "text": strings.Replace(document.Text, "dark", "light", 1), "version": document.Version, "base": document.Text}
	case "undoSave":
		r.editor().Run("toggleRule", args{"projectId": 4107, "ruleId": emulator.RuleID})
		given = words{"entryId": "1"}
	case "applyProject":
		given = words{"folder": t.TempDir()}
		r.editor().Run("pullProject", args{"projectId": 4107, "folder": given["folder"]})
		if err := os.WriteFile(filepath.Join(given["folder"], "assets", "rope.json"), []byte(`{"name": "Rope", "type": "item"}`), 0o600); err != nil {
			t.Fatal(err)
		}
	case "runRunbook":
		given = words{"uri": filepath.Join(t.TempDir(), "drop.agentstack.json")}
		if err := os.WriteFile(given["uri"], []byte(`{"steps": [{"id": "a", "action": "assets.delete", "params": {"asset_id": "asset_pearl"}}]}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if given == nil {
		t.Fatalf("%s writes, so sampleWrite needs arguments for it", name)
	}
	return merged(words{"projectId": "4107"}, given)
}

func merged(all ...words) words {
	result := words{}
	for _, some := range all {
		maps.Copy(result, some)
	}
	return result
}

// A rehearsal is a new service and machine, with no project selected.
type rehearsal struct {
	t       *testing.T
	service *emulator.Server
	machine machine
	given   words
}

func rehearse(t *testing.T, form emulator.Options, command string) *rehearsal {
	t.Helper()
	r := &rehearsal{t: t, machine: newMachine(t)}
	r.service, r.machine["AGENTSTACK_BASE_URL"] = emulatortest.Start(t, form)
	r.machine["AGENTSTACK_API_KEY"] = emulator.Key
	r.given = sampleWrite(t, command, r)
	r.service.ResetLog()
	return r
}

func (r *rehearsal) editor(options ...editortest.Option) *editortest.Editor {
	return editortest.Start(r.t, r.machine.daemon, options...)
}

// A face runs commands for a user who answers nothing. It returns the kind of failure, or "".
type face func(command string, given words) (failure string)

// faces are those that run commands. Agents have tools instead, which tools_test.go covers.
var faces = map[string]func(r *rehearsal, guards machine) face{
	"plugin": func(r *rehearsal, guards machine) face { return r.lspFace(guards) },
	"plain LSP": func(r *rehearsal, guards machine) face {
		return r.lspFace(guards, editortest.NoDialogs())
	},
	"shell": func(r *rehearsal, guards machine) face {
		m := machine(merged(words(r.machine), words(guards)))
		runner := commands.NewRunner(session.Options{Getenv: func(name string) string { return m[name] }, Log: zap.NewNop()})
		r.t.Cleanup(runner.Session.Close)
		return func(command string, given words) string {
			var typed []string
			for name, value := range given {
				typed = append(typed, name+"="+value)
			}
			arguments, err := commands.FromWords(typed)
			if err == nil {
				_, err = runner.Run(r.t.Context(), session.Caller{UI: noTerminal{}, IsCLI: true}, commands.Named(command), arguments)
			}
			if err != nil && mcpclient.KindOf(err) == "" {
				return err.Error()
			}
			return string(mcpclient.KindOf(err))
		}
	},
}

func (r *rehearsal) lspFace(guards machine, options ...editortest.Option) face {
	for method := range strings.FieldsSeq(editorRequests) {
		options = append(options, editortest.Handle(method, editortest.Fail))
	}
	e := editortest.Start(r.t, machine(merged(words(r.machine), words(guards))).daemon, options...)
	return func(command string, given words) string {
		arguments := args{}
		for name, value := range given {
			arguments[name] = value
		}
		if _, failure := e.Begin(command, arguments).Wait(); failure != nil {
			return failure.Data.Kind
		}
		return ""
	}
}

type noTerminal struct{ session.UI }

func (noTerminal) Input(context.Context, wire.InputParams) (string, error) {
	return "", session.ErrCannotAsk
}
func (noTerminal) Pick(context.Context, wire.PickParams) (string, error) {
	return "", session.ErrCannotAsk
}
func (noTerminal) Confirm(context.Context, string, string) error { return session.ErrCannotAsk }
func (noTerminal) Copy(context.Context, string) error            { return session.ErrCannotAsk }
func (noTerminal) Tell(string)                                   {}
func (noTerminal) Report(string)                                 {}
func (noTerminal) End()                                          {}
func (n noTerminal) Progress(ctx context.Context, _ string) (context.Context, session.Progress) {
	return ctx, n
}

func isWriteStep(step emulator.Step) bool {
	return !mcpclient.IsKnownRead(step.Action) && !gjson.Get(step.Params, "dry_run").Bool()
}

// targets lists whom and what the writes that were sent were aimed at.
func (r *rehearsal) targets() (targets []string) {
	for _, request := range r.service.Requests() {
		for _, step := range request.Steps {
			for name, value := range gjson.Parse(step.Params).ForEach {
				if isWriteStep(step) && (strings.HasSuffix(name.Str, "_id") || slices.Contains([]string{"entity_kind", "email", "env_uuid", "path"}, name.Str)) {
					targets = append(targets, name.Str+"="+value.String())
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(targets)))
}

func writingCommands() (writing []commands.Command) {
	return slices.DeleteFunc(slices.Clone(commands.All()), func(c commands.Command) bool { return !c.Writes })
}

var confirming = words{"confirm": "true"}

// slips returns the arguments with one mistake each, by what that is. None of them may write.
func slips(command commands.Command, given words) map[string]words {
	all := map[string]words{}
	for _, param := range slices.Concat(command.Info().Params, commands.CommonParams()) {
		name := param.Name
		misspelt := merged(given, words{name[:len(name)-1]: cmp.Or(given[name], "x")})
		delete(misspelt, name)
		all[name+" with its name misspelt"] = misspelt
		if slices.Contains([]string{"base", "version", "activeUri"}, name) {
			continue // an editor may have none of these to give
		}
		all[name+" empty"], all[name+" blank"] = merged(given, words{name: ""}), merged(given, words{name: " \t\u00a0\u200b"})
		if param.Type != "string" || name == "node" || name == "uri" || name == "role" {
			all[name+" with its value misspelt"] = merged(given, words{name: given[name] + "x"})
		}
	}
	return all
}

func without(given words, name string) words {
	given = maps.Clone(given)
	delete(given, name)
	return given
}

func TestGuardsHoldForEveryWrite(t *testing.T) {
	for _, command := range writingCommands() {
		for faceName, open := range faces {
			t.Run(command.Name+" from "+faceName, func(t *testing.T) {
				t.Parallel()
				r := rehearse(t, emulator.Options{}, command.Name)
				unguarded := open(r, nil)
				readOnly := open(r, machine{"AGENTSTACK_READ_ONLY": "true"})
				protected := open(r, machine{"AGENTSTACK_PROTECTED_PROJECTS": "4107,4108"})
				isInProject := command.Name != "createProjectAndGetKey"

				wantEqual(t, "read-only", readOnly(command.Name, merged(r.given, confirming)), "readOnly")
				if isInProject {
					wantEqual(t, "protected", protected(command.Name, r.given), "confirmationRequired")
				}
				for slip, given := range slips(command, merged(r.given, confirming)) {
					if unguarded(command.Name, given) == "" && r.service.WriteCount() == 0 && strings.HasSuffix(slip, "empty") {
						t.Errorf("%s is no error", slip)
					}
					readOnly(command.Name, given)
					if given["confirm"] == "true" && isInProject {
						protected(command.Name, without(given, "confirm"))
					}
					if r.service.WriteCount() > 0 {
						t.Fatalf("%s wrote %v to %q", slip, r.service.Writes(), r.targets())
					}
				}
				for name := range r.given {
					if readOnly(command.Name, merged(without(r.given, name), confirming)); isInProject {
						protected(command.Name, without(r.given, name))
					}
					wantEqual(t, "writes under a guard, without "+name, r.service.WriteCount(), 0)
				}

				r.service.ResetLog()
				wantEqual(t, "with every argument", unguarded(command.Name, merged(r.given, confirming)), "")
				if r.service.WriteCount() == 0 {
					t.Fatal("the sample writes nothing")
				}
				for name := range r.given {
					again, answer := rehearse(t, emulator.Options{}, command.Name), confirming
					if command.Name == "applyBuff" && name == "userId" {
						answer = nil // to confirm is to name the whole project
					}
					open(again, nil)(command.Name, merged(without(again.given, name), answer))
					if again.service.WriteCount() > 0 {
						wantEqual(t, "targets without "+name, again.targets(), r.targets())
					}
				}
			})
		}
	}
}

func TestNoWriteIsSentTwiceAndEachEntersHistory(t *testing.T) {
	for _, command := range writingCommands() {
		t.Run(command.Name, func(t *testing.T) {
			t.Parallel()
			r := rehearse(t, emulator.Options{}, command.Name)
			run := faces["plugin"](r, nil)
			wantEqual(t, "failure", run(command.Name, merged(r.given, confirming)), "")
			writes := r.service.Writes()
			if command.Name != "createProjectAndGetKey" {
				e, project := r.editor(), cmp.Or(r.given["projectId"], "4107")
				entry := e.Children("project/" + project + "/history")[0]
				if _, failure := e.Begin("undoSave", args{"node": entry.ID, "confirm": true}).Wait(); entry.Kind == "finalEntry" && failure != nil {
					wantText(t, failure.Message, "because")
				} else if entry.Kind != "entry" || failure != nil || maps.Equal(writes, r.service.Writes()) {
					t.Errorf("undoing %+v: %v", entry, failure)
				}
			}

			r = rehearse(t, emulator.Options{}, command.Name)
			r.service.QueueFault(emulator.Fault{Kind: emulator.FaultDrop, Applied: true}, 1, func(request emulator.Request) bool {
				return slices.ContainsFunc(request.Steps, func(step emulator.Step) bool { return isWriteStep(step) && writes[step.Action] > 0 })
			})
			if failure := faces["plugin"](r, nil)(command.Name, merged(r.given, confirming)); failure != "" && failure != "outcomeUnknown" {
				t.Errorf("a lost answer is reported as %s", failure)
			}
			for action, count := range r.service.Writes() {
				if count > writes[action] {
					t.Errorf("after a lost answer, %s was applied %d times", action, count)
				}
			}
		})
	}
}

func TestWritesInEveryFormOfTheService(t *testing.T) {
	for _, form := range emulatortest.Forms() {
		t.Run(form.Name, func(t *testing.T) {
			t.Parallel()
			r := rehearse(t, form.Options, "renameProject")
			run := faces["plugin"](r, nil)
			names := strings.Fields(`renameProject createSchedulerTask executeSchedulerTask cancelSchedulerTask resumeSchedulerTask addUser setUserRole
				grantBuff removeUser extendBuff revertBuff applyBuff refundPayment createRule toggleRule deleteRule createAsset deleteAsset`)
			for i, name := range names {
				wantEqual(t, name, run(name, merged(sampleWrite(t, name, r), confirming)), "")
				wantEqual(t, "writes after "+name, r.service.WriteCount(), i+1)
			}
			wantEqual(t, "name", r.service.ProjectName(emulator.Harbor), "Pier")
		})
	}
}
