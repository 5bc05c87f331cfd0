package commands

import (
	"context"
	"path/filepath"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/projectfiles"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// suggestedFolder is offered for the first pull.
const suggestedFolder = "agentstack"

func fileCommands() []Command {
	projects := on(treeview.KindSelectedProject, treeview.KindProject)
	folder := param{"folder", "string", "The project's folder, from the workspace folder. The default is the only one there."}
	return []Command{
		{
			Name: "pullProject", Title: "Pull Project Files", On: projects, about: aProject, params: []param{folder}, run: pullProject,
			Doc: "Writes or updates the project's settings, rules, assets and tasks as files in a folder.",
		},
		{
			Name: "planProject", Title: "Plan Project Files", On: projects, about: aProject, run: planProject,
			Doc: "Shows what applying a folder's saved files would do, and what has changed on the service.",
			params: []param{
				folder,
				{"file", "string", "Shows only this file, such as rules/welcome-bonus.json."},
				{"prune", "boolean", "Plans to delete what was taken out of the files."},
			},
		},
		{
			Name: "applyProject", Title: "Apply Project Files", Writes: true, On: projects, about: aProject, run: applyProject,
			Doc: "Shows the plan of a folder's saved files, asks, and applies it as one entry of History.",
			params: []param{
				folder,
				{"prune", "boolean", "Deletes what was taken out of the files."},
				{"overwrite", "boolean", "Settles each conflict in favour of the files."},
			},
		},
	}
}

func pullProject(ctx context.Context, c *Call) (Result, error) {
	plan, err := c.compareFiles(ctx, projectfiles.Options{Pulling: true})
	if err != nil {
		return Result{}, err
	}
	defer c.closeFiles(plan)
	pulled, err := plan.Pull()
	return Result{Message: pulled.String()}, err
}

func planProject(ctx context.Context, c *Call) (Result, error) {
	plan, err := c.compareFiles(ctx, projectfiles.Options{Only: c.arg("file"), Prune: c.flag("prune")})
	if err != nil {
		return Result{}, err
	}
	defer c.closeFiles(plan)
	if plan.IsBlank() {
		return Result{Message: plan.Title() + ". " + plan.Counts().String()}, nil
	}
	return Result{URI: c.Runner.Documents.AddText(plan.Title(), plan.Text(false))}, nil
}

func applyProject(ctx context.Context, c *Call) (Result, error) {
	plan, err := c.compareFiles(ctx, projectfiles.Options{Prune: c.flag("prune"), Overwrite: c.flag("overwrite")})
	if err != nil {
		return Result{}, err
	}
	defer c.closeFiles(plan)
	// An editor has no flags, so it is asked. A confirmation given beforehand answers neither question.
	if conflicts := plan.ListConflicts(); conflicts != "" && !c.Confirmed {
		question := "Someone has changed the same values in " + c.projectName(ctx) + ".\n" + conflicts
		if err := c.offer(ctx, question, "Stop", "Overwrite Theirs", plan.OverwriteConflicts); err != nil {
			return Result{}, err
		}
	}
	if unpruned := plan.ListUnpruned(); unpruned != "" && !c.Confirmed && plan.Counts().Conflicts == 0 {
		question := "These are gone from the files. Delete them in " + c.projectName(ctx) + " too?\n" + unpruned
		if err := c.offer(ctx, question, "Keep Them", "Delete Them", plan.PruneToo); err != nil {
			return Result{}, err
		}
	}
	applied, err := plan.Apply(ctx, false)
	result := Result{Message: applied.Message}
	if applied.Sandboxed {
		result.Reveal = resource.Sandboxes.Of(plan.Project).NodeID()
	}
	return result, err
}

// offer calls accept if the user takes the second choice. A question that cannot be shown means the first.
func (c *Call) offer(ctx context.Context, question, safe, bold string, accept func() error) error {
	answer, err := c.Choose(ctx, "", question, []wire.PickItem{{ID: safe, Label: safe}, {ID: bold, Label: bold}})
	if isMissing(err) {
		return nil
	} else if err == nil && answer == bold {
		return accept()
	}
	return err
}

func (c *Call) compareFiles(ctx context.Context, o projectfiles.Options) (*projectfiles.Plan, error) {
	folder, err := c.chooseFolder(ctx)
	if err != nil {
		return nil, err
	}
	o.Project, o.Folder = c.project, c.localPath(folder)
	return projectfiles.Compare(ctx, c.Runner.Changes, c.Request, o)
}

func (c *Call) closeFiles(plan *projectfiles.Plan) {
	if plan.Close(); c.Runner.FolderUsed != nil {
		c.Runner.FolderUsed(plan.Folder)
	}
}

func (c *Call) chooseFolder(ctx context.Context) (string, error) {
	if given := c.arg("folder"); given != "" {
		return given, nil
	}
	switch found := projectfiles.Find(c.Session.Workspace); len(found) {
	case 0:
		return ask(ctx, c, question{name: "folder", prompt: "Folder of the project's files", fallback: suggestedFolder}, anyText)
	case 1:
		return found[0], nil
	default:
		var items []wire.PickItem
		for _, folder := range found {
			name, _ := filepath.Rel(c.Session.Workspace, folder) // it was found there
			items = append(items, wire.PickItem{ID: folder, Label: mcpclient.Line(name, 200)})
		}
		return c.Choose(ctx, "folder", "Folder of the project's files", items)
	}
}
