package resource

import (
	"cmp"

	"agentstack-sidecar/mcpclient"
)

// Projects are the account's, and so not among the [Kinds] of a project.
var Projects = &Kind{
	Name: "projects", Label: "Projects", Icon: "folder", Noun: "project", RowIcon: "project", List: &mcpclient.Projects,
	Describe: func(r mcpclient.Record) Row {
		off := r.Text("is_active") == "false"
		return Row{cmp.Or(r.Name(), "Project "+r.ID), Join(r.ID, when(off, "inactive")), off}
	},
}
