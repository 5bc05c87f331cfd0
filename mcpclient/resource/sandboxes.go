package resource

import (
	"cmp"
	"slices"

	"agentstack-sidecar/mcpclient"
)

// The actions on a sandbox.
var (
	ActionDiffSandbox = mcpclient.Declare("generation.diff_vs_prod", mcpclient.Reads, "env_uuid")
	// ActionRunGates counts as a write, since a project can be set to promote whatever passes.
	ActionRunGates       = mcpclient.Declare("generation.gates", mcpclient.WritesProject, "env_uuid")
	ActionPromoteSandbox = mcpclient.Declare("generation.promote", mcpclient.WritesProject, "env_uuid", "strategy", "require_gates_passed")
)

// Sandboxes are copies of a project that can be changed apart from production.
var Sandboxes = register(Kind{
	Name: "sandboxes", Label: "Sandboxes", Icon: "beaker", Order: 110, Noun: "sandbox", RowIcon: "beaker", Optional: true,
	ChangesCommand: "showSandboxChanges",
	List: &mcpclient.List{
		Action: mcpclient.Declare("generation.list", mcpclient.Reads), Unpaged: true,
		Shape: mcpclient.Shape{IDs: []string{"env_uuid", "anchor_uuid", "uuid", "id"}}, Rows: []string{"environments", "generations"},
	},
	Describe: func(r mcpclient.Record) Row {
		return Row{cmp.Or(r.Text("env_name"), r.Name(), "Sandbox "+r.ID), Join(r.Text("status"), moment(r, "created_at", ShortMoment)), !IsOpenSandbox(r)}
	},
})

// IsOpenSandbox reports whether a sandbox is yet to be promoted.
func IsOpenSandbox(r mcpclient.Record) bool {
	return r.Text("env_type") != "production" && !slices.Contains([]string{"live", "promoted", "rolling_out", "archived"}, r.Text("status"))
}
