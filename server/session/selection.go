package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/resource"
)

type selection struct {
	resource.Project
	// configured is set if a flag, a setting or the environment named it.
	configured bool
}

func (c *Connection) firstSelection(previous *Connection) selection {
	if previous != nil && previous.Service() == c.Service() && previous.settings.Project == c.settings.Project {
		return previous.selected()
	}
	remembered := c.recall()
	// A project from the settings is the real service's, unless the demo was set up with it.
	configured := c.settings.Project
	if c.Demo && c.settings.Sources["projectId"] != c.settings.Sources["demo"] {
		configured = 0
	}
	switch {
	case configured != 0 && configured != remembered.ID:
		return selection{resource.Project{ID: configured}, true}
	case configured == 0 && c.Demo:
		return selection{Project: resource.Project{ID: emulator.Harbor}}
	}
	return selection{remembered, configured != 0}
}

func (c *Connection) selected() selection {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.selection
}

// Selected returns the selected project. Its ID is 0 if there is none.
func (c *Connection) Selected() resource.Project {
	if id := c.selected().ID; id != 0 {
		return c.KnownProject(id)
	}
	return resource.Project{}
}

// Select selects a project, or with the zero Project none, and remembers that for
// this workspace, origin and profile.
func (c *Connection) Select(project resource.Project) {
	c.setSelection(selection{Project: project})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remember(project)
}

func (c *Connection) setSelection(chosen selection) {
	c.mu.Lock()
	c.selection = chosen
	c.mu.Unlock()
	c.Tree.Announce("", resource.Projects.Name)
}

// accountChanged is called when the names of the account or its projects may have been read.
func (c *Connection) accountChanged() {
	c.session.publishStatus()
	c.session.inBackground(func() { c.RememberName(c.session.ctx, c.Selected()) })
}

// RememberName corrects the name that is stored with a project's key or with the selection.
func (c *Connection) RememberName(ctx context.Context, project resource.Project) {
	name := mcpclient.Line(project.Name, maxNameLength)
	if name == "" || !c.isCurrent() {
		return
	}
	if key := c.Credentials.Stored().Get(project.ID); key.Secret != "" && key.ProjectName != name {
		_, _ = c.Credentials.Vault.Update(ctx, func(record auth.Record) auth.Record { // it is tried again when the name is next read
			key := record.Get(project.ID)
			key.ProjectName = name
			return record.With(project.ID, key)
		}, false)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.selection.ID == project.ID && c.selection.Name != project.Name {
		c.selection.Name = project.Name
		if stored := c.recall(); stored.ID == project.ID && stored.Name != name {
			c.remember(project)
		}
	}
}

// ProjectNamed returns the one project that has a name, in any letter case.
func (c *Connection) ProjectNamed(ctx context.Context, name string) (resource.Project, error) {
	projects, err := c.Projects(ctx)
	if err != nil {
		return resource.Project{}, mcpclient.Errorf(mcpclient.KindOf(err), "The project %q cannot be looked up, so give its id. %w", mcpclient.Line(name, 60), err)
	}
	matches := slices.DeleteFunc(slices.Clone(projects), func(p mcpclient.Record) bool {
		return !strings.EqualFold(strings.TrimSpace(p.Name()), strings.TrimSpace(name))
	})
	switch len(matches) {
	case 0:
		return resource.Project{}, invalid("No project is named %q. Yours are: %s.", mcpclient.Line(name, 60), cmp.Or(listProjects(projects), "none"))
	case 1:
		return resource.ProjectOf(matches[0]), nil
	}
	return resource.Project{}, invalid("Several projects are named %q, so give the id: %s.", mcpclient.Line(name, 60), listProjects(matches))
}

func listProjects(projects []mcpclient.Record) string {
	var names []string
	for _, project := range projects {
		names = append(names, resource.ProjectOf(project).String())
	}
	return mcpclient.Line(strings.Join(names, ", "), 300)
}
