package commands

import (
	"context"
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

func projectCommands() []Command {
	return []Command{
		{
			Name: "selectProject", Title: "Select Project", Hidden: true, On: on(treeview.KindProject), run: plain(selectProject),
			Doc: "Selects a project, and remembers it for this workspace, origin and profile.",
		},
		{
			Name: "switchProject", Title: "Switch Project", Icon: "arrow-swap", Inline: true, On: on(treeview.KindSelectedProject), run: plain(switchProject),
			Doc: "Offers every project, and selects the chosen one.",
		},
		{
			Name: "unselectProject", Title: "Unselect Project", Offline: true, On: on(treeview.KindSelectedProject), run: plain(unselectProject),
			Doc: "Leaves no project selected.",
		},
		{
			Name: "copyProjectId", Title: "Copy Project ID", On: on(treeview.KindSelectedProject, treeview.KindProject), run: plain(copyProjectID),
			Doc: "Copies the project's id.",
		},
		{
			Name: "renameProject", Title: "Rename Project", Writes: true, On: on(treeview.KindSelectedProject, treeview.KindProject), run: with(renameProject),
			Doc: "Renames the project.",
		},
		{
			Name: "refreshEcosystem", Title: "Refresh", Icon: "refresh", Offline: true, run: plain(refresh),
			On:  append(listKinds(), treeview.KindSelectedProject, treeview.KindProjects, "data"),
			Doc: "Reads the node again, or without one the whole tree.",
		},
		{
			Name: "loadMore", Title: "Load More", Hidden: true, run: plain(loadMore),
			Doc: "Adds the next page to the node's children.",
		},
	}
}

func selectProject(ctx context.Context, c *Call) (Result, error) {
	if c.Explicit == 0 {
		return switchProject(ctx, c)
	}
	project := c.Tree.KnownProject(c.Explicit)
	if project.Name == "" {
		projects, err := c.Tree.Projects(ctx)
		// A key may reach a project that it cannot list, so the project itself has the last word.
		if err == nil && !slices.ContainsFunc(projects, func(p mcpclient.Record) bool { return p.ID == c.Explicit.String() }) {
			if _, err := resource.Summary.Of(c.Explicit).Read(ctx, c.Client); err != nil {
				return Result{}, err
			}
		}
		project = c.Tree.KnownProject(c.Explicit)
	}
	return c.selectAndSay(project), nil
}

func switchProject(ctx context.Context, c *Call) (Result, error) {
	if c.Explicit != 0 && (c.Node == "" || c.Explicit != c.Selected().ID) {
		return selectProject(ctx, c)
	}
	projects, err := c.Tree.Projects(ctx)
	if err != nil && len(projects) == 0 {
		return Result{}, err
	}
	project, err := c.PickProject(ctx, projects)
	if err != nil {
		return Result{}, err
	}
	return c.selectAndSay(project), nil
}

// selectAndSay says nothing in an editor, where the tree and the status show it.
func (c *Call) selectAndSay(project treeview.Project) Result {
	c.Select(project)
	if c.IsCLI {
		return Result{Message: "Selected " + project.String() + "."}
	}
	return Result{}
}

func unselectProject(_ context.Context, c *Call) (Result, error) {
	c.Select(treeview.Project{})
	return Result{}, nil
}

func copyProjectID(ctx context.Context, c *Call) (Result, error) {
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	return c.copy(ctx, "project id", project.String())
}

func renameProject(ctx context.Context, c *Call, args struct {
	Name string `json:"name" doc:"The new name."`
},
) (Result, error) {
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	name, err := c.text(ctx, "name", args.Name, wire.InputParams{
		Prompt: "New name for " + c.Tree.KnownProject(project).String(), Value: mcpclient.Line(c.Tree.KnownProject(project).Name, 500),
	}, nil)
	if err != nil {
		return Result{}, err
	}
	rename := write{
		Change: session.Change{Project: project, Summary: "Change the name to " + quote(name), Verb: "Rename"},
		action: mcpclient.ActionUpdateProject, params: mcpclient.Params{"name": name}, whyFinal: "the old name is not known",
	}
	if ctx, err = c.approve(ctx, rename); err != nil {
		return Result{}, err
	}
	if before, err := c.Client.Project(ctx, project); err == nil && before.Text("name") != "" {
		rename.undo = func(mcpclient.Record) *mcpclient.Step {
			return &mcpclient.Step{Action: rename.action, Params: mcpclient.Params{"name": before.Text("name")}}
		}
	}
	if _, err := c.send(ctx, rename); err != nil {
		return Result{}, err
	}
	c.RememberName(ctx, treeview.Project{ID: project, Name: name})
	return Result{Message: "Project " + project.String() + " is now called " + quote(name) + "."}, nil
}

func refresh(_ context.Context, c *Call) (Result, error) {
	c.Tree.Refresh(c.Node)
	return Result{}, nil
}

func loadMore(ctx context.Context, c *Call) (Result, error) {
	if c.Node == "" {
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "loadMore needs the node whose list goes on.")
	}
	c.Tree.LoadMore(ctx, c.Node)
	return Result{}, nil
}
