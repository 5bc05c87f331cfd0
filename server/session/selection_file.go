package session

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/resource"
)

const (
	selectionFormat = 1
	maxNameLength   = 200
)

// Each workspace, origin and profile has a file of its own, so that daemons need no lock.
type selectionFile struct {
	Version   int                 `json:"version"`
	Origin    string              `json:"origin"`
	Profile   string              `json:"profile,omitzero"`
	Workspace string              `json:"workspace"`
	Project   mcpclient.ProjectID `json:"projectId,string"`
	Name      string              `json:"name"`

	path    string
	written time.Time
}

// selectionDir returns "" if selections are not kept.
func (c *Connection) selectionDir() string {
	if c.Dirs.Config == "" || c.Client == nil {
		return ""
	}
	return filepath.Join(c.Dirs.Config, "selections")
}

// selectionFiles returns the workspace's files. It has several if it was opened under several
// spellings: through a link, or in another letter case. Only the file system knows which are one folder.
func (c *Connection) selectionFiles() (files []selectionFile) {
	entries, _ := os.ReadDir(c.selectionDir())
	here, _ := os.Stat(c.session.Workspace)
	for _, entry := range entries {
		file := selectionFile{path: filepath.Join(c.selectionDir(), entry.Name())}
		text, _ := privatefile.Read(file.path)
		info, err := entry.Info()
		if err != nil || filepath.Ext(file.path) != ".json" || json.Unmarshal(text, &file) != nil ||
			file.Version != selectionFormat || file.Origin != c.Origin() || file.Profile != c.Profile {
			continue
		}
		if there, _ := os.Stat(file.Workspace); file.Workspace == c.session.Workspace || os.SameFile(here, there) {
			file.written = info.ModTime()
			files = append(files, file)
		}
	}
	return files
}

// recall returns the project that was last selected here, or the zero Project.
func (c *Connection) recall() resource.Project {
	files := c.selectionFiles()
	if len(files) == 0 {
		return resource.Project{}
	}
	last := slices.MaxFunc(files, func(a, b selectionFile) int { return a.written.Compare(b.written) })
	return resource.Project{ID: last.Project, Name: last.Name}
}

func (c *Connection) remember(project resource.Project) {
	if c.selectionDir() == "" {
		return
	}
	if err := c.writeSelection(project); err != nil {
		c.session.Log.Warn("The selected project cannot be remembered: " + err.Error())
	}
}

func (c *Connection) writeSelection(project resource.Project) error {
	sum := sha256.Sum256([]byte(c.Service() + "\n" + c.session.Workspace))
	path := filepath.Join(c.selectionDir(), fmt.Sprintf("%x.json", sum[:12]))
	if old, _ := privatefile.Read(path); gjson.GetBytes(old, "version").Int() > selectionFormat {
		return fmt.Errorf("%s was written by a newer release", path)
	}
	text, err := json.Marshal(selectionFile{
		Version: selectionFormat, Origin: c.Origin(), Profile: c.Profile, Workspace: c.session.Workspace,
		Project: project.ID, Name: mcpclient.Line(project.Name, maxNameLength),
	})
	if err == nil {
		err = privatefile.Write(path, text)
	}
	for _, other := range c.selectionFiles() {
		if err == nil && other.path != path {
			err = privatefile.Remove(other.path)
		}
	}
	return err
}
