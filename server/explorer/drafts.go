package explorer

import (
	"cmp"
	"strconv"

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
		return resource.Tasks.Create, mcpclient.Params{"name": given["name"], "cron": cmp.Or(given["cron"], "0 * * * *")}
	case "createAsset":
		return resource.Assets.Create, mcpclient.Params{"name": given["name"], "type": cmp.Or(given["type"], "item")}
	case "applyBuff":
		params = mcpclient.Params{"buff_id": "", "entity_kind": "project", "entity_id": at.Project}
		user := given["userId"]
		if at.Kind == resource.Users && at.ID != "" {
			user = at.ID
		}
		if id, err := strconv.ParseInt(user, 10, 64); err == nil {
			params["entity_kind"], params["entity_id"] = "user", id
		}
		return resource.ActionApplyBuff, params
	}
	return "", nil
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
