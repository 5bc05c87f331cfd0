package explorer

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// Run runs a command for an editor that cannot ask for text, and perhaps for nothing at all.
func (x *Explorer) Run(ctx context.Context, command *commands.Command, raw []jsontext.Value) (wire.CommandResult, error) {
	arguments := command.FromLSP(raw)
	given := map[string]string{}
	for name, value := range arguments {
		given[name] = gjson.ParseBytes(value).String()
	}
	return x.runAt(ctx, argumentsIn(raw).Place, func(ctx context.Context, ui session.UI) (wire.CommandResult, error) {
		ran := x.draftRuns(uri.URI(given["uri"]))
		result, err := x.runner.Run(ctx, session.Caller{UI: ui}, command, arguments)
		if missing, ok := errors.AsType[*session.MissingArgumentError](err); ok && missing.Name != "projectId" {
			return x.draft(ctx, command.Name, given, missing)
		}
		if err == nil && command.Subject == wire.SubjectRunbook {
			ran()
		}
		return result, err
	})
}

// draft writes a runbook with the command's step filled in, or else points to the terminal.
// Once edited, a draft is kept until it has run.
func (x *Explorer) draft(ctx context.Context, command string, given map[string]string, missing error) (wire.CommandResult, error) {
	conn := x.session.Connect(ctx)
	at, _ := treeview.ParseID(given["node"])
	named, _ := mcpclient.ParseProjectID(given["projectId"])
	at.Project = cmp.Or(at.Project, named, conn.Selected().ID)

	action, params := stepFor(command, given, at)
	switch {
	case command == "runAction":
		_, onNode := treeview.ParseActionID(given["node"])
		action = cmp.Or(given["action"], onNode)
	case action == "":
		return wire.CommandResult{}, mcpclient.Errorf(mcpclient.Invalid, "%w In a terminal, run: agentstack-sidecar do %s", missing, command)
	}
	encoded, err := json.Marshal(params, json.Deterministic(true))
	if err != nil {
		return wire.CommandResult{}, err
	}
	draft := record{Title: "Runbook for " + action, Base: runbook.Template(conn.Catalog.Current(), at.Project, action, encoded)}
	if at.Project != 0 {
		draft.Title += separator + x.projectName(at.Project)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	file, err := x.add(cmp.Or(safeStem(action), "draft"), runbook.Suffix, draft)
	return wire.CommandResult{URI: string(file), Message: "Fill in the runbook, then run it with a code action."}, err
}

// stepFor returns the step that does the work of a command which needs typed input at a place, with
// what its arguments already say. The action is "" if that input has no place in a file, as a key has not.
func stepFor(command string, given map[string]string, at resource.Ref) (action string, params mcpclient.Params) {
	switch command {
	case "renameProject":
		return mcpclient.ActionUpdateProject, mcpclient.Params{"name": ""}
	case "createSchedulerTask":
		return resource.Tasks.Create, mcpclient.Params{
			"name": given["name"], "task_type": "recurring", "cron": cmp.Or(given["cron"], "0 * * * *"), "payload": mcpclient.Params{"action": given["action"]},
		}
	case "createAsset":
		return resource.Assets.Create, mcpclient.Params{"name": given["name"], "type": cmp.Or(given["type"], "item"), "price_usdt": cmp.Or(given["price"], "0.00")}
	case "createRule":
		return resource.Rules.Create, resource.Rules.CreateStep(jsontext.Value(resource.NewRule(given["name"]).JSON)).Params.(mcpclient.Params)
	case "addUser":
		return resource.ActionAddUser, mcpclient.Params{"email": given["email"], "role": cmp.Or(given["role"], "member")}
	case "grantBuff":
		return resource.ActionGrantBuff, withHolder(given, at, mcpclient.Params{"name": given["name"], "duration_days": 7, "effects": mcpclient.Params{}})
	case "applyBuff":
		return resource.ActionApplyBuff, withHolder(given, at, mcpclient.Params{"buff_id": given["buffId"]})
	case "extendBuff":
		return resource.ActionExtendBuff, withHolder(given, at, mcpclient.Params{"buff_id": cmp.Or(given["buffId"], at.BuffID()), "additional_days": 7})
	}
	return "", nil
}

// withHolder adds who has a buff. Where nothing says, the id is left to be filled in: it never falls back to the project.
func withHolder(given map[string]string, at resource.Ref, params mcpclient.Params) mcpclient.Params {
	user := cmp.Or(given["user"], given["userId"])
	if at.Kind == resource.Users {
		user = cmp.Or(at.ID, user)
	}
	if user == "project" || user == "" && at.Kind == resource.Buffs {
		return resource.HolderParams(at.Project, "", params)
	}
	params["entity_kind"], params["entity_id"] = "user", resource.IDValue(user)
	return params
}

// draftRuns returns the function to call once a document has run. If that is a draft, its present text is then no longer work.
func (x *Explorer) draftRuns(document uri.URI) (ran func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	v := x.views[document]
	if v == nil || v.file == nil || !isRunbook(string(document)) {
		return func() {}
	}
	f, text, outdated := v.file, v.Text, v.file.outdatedBy(v.Text)
	return func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.rebase(f, "", text, outdated)
		x.redraw()
	}
}
