package resource

import (
	"cmp"

	"agentstack-sidecar/mcpclient"
)

// Users are a project's members.
var Users = register(Kind{
	Name: "users", Label: "Users", Icon: "organization", Order: 40, Noun: "user", RowIcon: "person", RowDocuments: true,
	List: &mcpclient.List{
		Action: mcpclient.Declare("projects.get_users", mcpclient.Reads, "limit", "offset"),
		Shape:  mcpclient.Shape{IDs: []string{"user_id", "id"}}, Rows: []string{"users", "members"},
		Counted: []string{"users", "total_users"},
	},
	Describe: func(r mcpclient.Record) Row {
		off := r.Text("is_active") == "false"
		return Row{cmp.Or(r.Text("email"), r.Name(), "User "+r.ID), Join(r.Text("role"), r.ID, when(off, "inactive")), off}
	},
})
