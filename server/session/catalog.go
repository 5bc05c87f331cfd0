package session

import (
	"context"
	"path/filepath"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
)

func (c *Connection) newCatalog() *catalog.Source {
	options := catalog.SourceOptions{
		Client:  c.Client,
		Project: c.catalogProject,
		Identity: func(ctx context.Context, project mcpclient.ProjectID) (string, error) {
			if c.Problem != nil {
				return "", c.Problem
			}
			credential, err := c.Credentials.Require(ctx, project)
			return credential.Lineage(), err
		},
		Changed: func() { c.Tree.AnnounceActions() },
	}
	if c.Dirs.Cache != "" {
		options.Folder = filepath.Join(c.Dirs.Cache, "catalog")
	}
	return catalog.NewSource(options)
}

// catalogProject is the selected project or, with no account to ask as, any that has a key.
func (c *Connection) catalogProject() mcpclient.ProjectID {
	selected := c.selected().ID
	if record, _ := c.Credentials.Record(); c.Credentials.For(selected).Secret == "" && len(record.Projects) > 0 {
		return record.ProjectIDs()[0]
	}
	return selected
}
