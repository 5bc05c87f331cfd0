package commands

import (
	"context"
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/treeview"
)

func projectCommands() []Command {
	return []Command{
		{
			Name: "selectProject", Title: "Select Project", Hidden: true, On: on(treeview.KindProject), run: selectProject,
			Doc: "Selects a project, and remembers it for this workspace, origin and profile.",
		},
		{
			Name: "switchProject", Title: "Switch Project", Icon: "arrow-swap", Inline: true, On: on(treeview.KindSelectedProject), run: switchProject,
			Doc: "Offers every project, and selects the chosen one.",
		},
		{
			Name: "unselectProject", Title: "Unselect Project", Offline: true, On: on(treeview.KindSelectedProject), run: unselectProject,
			Doc: "Leaves no project selected.",
		},
		{
			Name: "copyProjectId", Title: "Copy Project ID", On: on(treeview.KindSelectedProject, treeview.KindProject), about: aProject, run: copyProjectID,
			Doc: "Copies the project's id.",
		},
		{
			Name: "renameProject", Title: "Rename Project", Writes: true, On: on(treeview.KindSelectedProject, treeview.KindProject), about: aProject, run: renameProject,
			Doc:    "Renames the project.",
			params: []param{{"name", "string", "The new name."}},
		},
		{
			Name: "refreshEcosystem", Title: "Refresh", Icon: "refresh", Offline: true, run: refresh,
			On:  append(onLists(), treeview.KindSelectedProject, "data"),
			Doc: "Reads the node again, or without one the whole tree.",
		},
		{
			Name: "loadMore", Title: "Load More", Hidden: true, run: loadMore,
			Doc: "Adds the next page to the node's children.",
		},
	}
}

func selectProject(ctx context.Context, c *Call) (Result, error) {
	if c.project == 0 {
		return switchProject(ctx, c)
	}
	project := c.KnownProject(c.project)
	if project.Name == "" {
		projects, err := c.Projects(ctx)
		// A key may reach a project that it cannot list, so the project itself has the last word.
		if err == nil && !slices.ContainsFunc(projects, func(p mcpclient.Record) bool { return p.ID == c.project.String() }) {
			if _, err := resource.Summary.Of(c.project).Read(ctx, c.Client); err != nil {
				return Result{}, err
			}
		}
		project = c.KnownProject(c.project)
	}
	return c.selectAndSay(project), nil
}

func switchProject(ctx context.Context, c *Call) (Result, error) {
	if c.project != 0 && (c.node == "" || c.project != c.Selected().ID) {
		return selectProject(ctx, c)
	}
	projects, err := c.Projects(ctx)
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
func (c *Call) selectAndSay(project resource.Project) Result {
	c.Select(project)
	if c.IsCLI {
		return Result{Message: "Selected " + project.String() + "."}
	}
	return Result{}
}

func unselectProject(_ context.Context, c *Call) (Result, error) {
	c.Select(resource.Project{})
	return Result{}, nil
}

func copyProjectID(ctx context.Context, c *Call) (Result, error) {
	return c.copy(ctx, "project id", c.project.String())
}

func renameProject(ctx context.Context, c *Call) (Result, error) {
	known := c.KnownProject(c.project)
	name, err := ask(ctx, c, question{name: "name", prompt: "New name for " + known.String(), draft: mcpclient.Line(known.Name, 500)}, anyText)
	if err != nil {
		return Result{}, err
	}
	var before mcpclient.Record
	_, err = c.perform(ctx, write{
		summary: "Change the name to " + quote(name), verb: "Rename",
		action: mcpclient.ActionUpdateProject, params: mcpclient.Params{"name": name}, whyFinal: "the old name is not known",
		recheck: func(ctx context.Context) error {
			before, _ = c.Client.Project(ctx, c.project) // only Undo needs it
			return nil
		},
		undo: func(mcpclient.Record) []changes.InverseStep {
			if before.Text("name") == "" {
				return nil
			}
			return undoBy(mcpclient.ActionUpdateProject, mcpclient.Params{"name": before.Text("name")}, changes.Field{Name: "name", Value: name})
		},
	})
	if err != nil {
		return Result{}, err
	}
	c.RememberName(ctx, resource.Project{ID: c.project, Name: name})
	return Result{Message: "Project " + c.project.String() + " is now called " + quote(name) + "."}, nil
}

func refresh(_ context.Context, c *Call) (Result, error) {
	c.Tree.Refresh(c.node)
	return Result{}, nil
}

func loadMore(ctx context.Context, c *Call) (Result, error) {
	if c.node == "" {
		return Result{}, invalid("loadMore needs the node whose list goes on.")
	}
	c.Tree.LoadMore(ctx, c.node)
	return Result{}, nil
}
