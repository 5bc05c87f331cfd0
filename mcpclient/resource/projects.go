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

// A Project is a project's id and, if known, its name.
type Project struct {
	ID   mcpclient.ProjectID
	Name string
}

// ProjectOf reads a row of [Projects]. Its ID is 0 if the row has no valid one.
func ProjectOf(row mcpclient.Record) Project {
	id, _ := mcpclient.ParseProjectID(row.ID)
	return Project{id, row.Name()}
}

// String names the project as every question and title does: "Harbor (4107)".
func (p Project) String() string {
	if p.Name == "" {
		return "project " + p.ID.String()
	}
	return mcpclient.Line(p.Name, 120) + " (" + p.ID.String() + ")"
}
