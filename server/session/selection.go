package session

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/treeview"
)

type selection struct {
	treeview.Project
	// configured is set if a flag, a setting or the environment named it.
	configured bool
}

const selectionFormat = 1

// Each workspace and origin has a file of its own, so that daemons need no lock.
type selectionFile struct {
	Version   int                 `json:"version"`
	Origin    string              `json:"origin"`
	Workspace string              `json:"workspace"`
	Project   mcpclient.ProjectID `json:"projectId,string"`
	Name      string              `json:"name"`
}

// selectionPath returns "" if selections are not kept.
func (c *Connection) selectionPath() string {
	if c.Dirs.Config == "" || c.Client == nil {
		return ""
	}
	sum := sha256.Sum256([]byte(c.Origin() + "\n" + c.session.Workspace))
	return filepath.Join(c.Dirs.Config, "selections", fmt.Sprintf("%x.json", sum[:12]))
}

func (c *Connection) readSelection() (file selectionFile) {
	text, err := privatefile.Read(c.selectionPath())
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.session.Log.Warn("The remembered project cannot be read: " + err.Error())
		return selectionFile{Version: file.Version}
	}
	return file
}

func (c *Connection) firstSelection(previous *Connection) selection {
	if previous != nil && previous.Origin() == c.Origin() && previous.settings.Project == c.settings.Project {
		return previous.selected()
	}
	var remembered treeview.Project
	if file := c.readSelection(); file.Version == selectionFormat {
		remembered = treeview.Project{ID: file.Project, Name: file.Name}
	}
	// A project from the settings is the real service's, unless the demo was set up with it.
	configured := c.settings.Project
	if c.Demo && c.settings.Sources["projectId"] != c.settings.Sources["demo"] {
		configured = 0
	}
	switch {
	case configured != 0 && configured == remembered.ID:
		return selection{remembered, true}
	case configured != 0:
		return selection{treeview.Project{ID: configured}, true}
	case c.Demo:
		return selection{Project: treeview.Project{ID: emulator.Harbor}}
	}
	return selection{Project: remembered}
}

func (c *Connection) selected() selection {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.selection
}

// Selected returns the selected project. Its ID is 0 if there is none.
func (c *Connection) Selected() treeview.Project {
	if id := c.selected().ID; id != 0 {
		return c.Tree.KnownProject(id)
	}
	return treeview.Project{}
}

// Select selects a project, or with the zero Project none, and remembers that for
// this workspace and origin.
func (c *Connection) Select(project treeview.Project) {
	c.setSelection(selection{Project: project})
	if err := c.remember(project); err != nil {
		c.session.Log.Warn("The selected project cannot be remembered: " + err.Error())
	}
}

func (c *Connection) setSelection(chosen selection) {
	c.mu.Lock()
	c.selection = chosen
	c.mu.Unlock()
	c.Tree.Announce("", resource.Projects.Name)
}

func (c *Connection) remember(project treeview.Project) error {
	path := c.selectionPath()
	if path == "" {
		return nil
	}
	if c.readSelection().Version > selectionFormat {
		return fmt.Errorf("%s was written by a newer release", path)
	}
	text, err := json.Marshal(selectionFile{selectionFormat, c.Origin(), c.session.Workspace, project.ID, mcpclient.Line(project.Name, 200)})
	if err != nil {
		return err
	}
	return privatefile.Write(path, text)
}
