package explorer

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/runbook"
)

// StepFor returns the step that does the work of a command which needs typed input at a place, with
// what its arguments already say. The action is "" if that input has no place in a file, as a key has not.
func StepFor(command string, given map[string]string, at resource.Ref) (action string, params mcpclient.Params) {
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

// Draft writes a runbook for the user to fill in. Once edited, it is kept until it has run.
func (x *Explorer) Draft(project mcpclient.ProjectID, action, text string) (uri.URI, error) {
	title := "Runbook for " + action
	if project != 0 {
		title += separator + x.host.Project(project).String()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	home, err := x.home()
	if err != nil {
		return "", err
	}
	f, err := home.add(cmp.Or(safeStem(action), "draft"), runbook.Suffix, record{Title: title, Base: text}, text)
	if err != nil {
		return "", err
	}
	return f.uri(), nil
}

// Ran takes note that a runbook has run, so that a draft no longer counts as work.
func (x *Explorer) Ran(b Buffer) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if v := x.views[b.URI]; v != nil && v.file != nil && isRunbook(string(b.URI)) {
		x.rebase(v.file, "", b.Text, v.file.outdatedBy(b.Text))
		x.redraw()
	}
}
