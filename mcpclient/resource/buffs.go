package resource

import (
	"cmp"

	"agentstack-sidecar/mcpclient"
)

// ActionApplyBuff activates a pending buff.
var ActionApplyBuff = mcpclient.Declare("buffs.apply_buff", mcpclient.WritesDomain, "buff_id", "entity_kind", "entity_id")

// Buffs are those that are active on the project itself.
var Buffs = register(Kind{
	Name: "buffs", Label: "Buffs", Icon: "zap", Order: 70, Noun: "buff", RowIcon: "zap",
	List: &mcpclient.List{
		Action: mcpclient.Declare("buffs.list_active_buffs", mcpclient.Reads, "entity_kind", "entity_id"),
		Shape:  mcpclient.Shape{Wrappers: []string{"buff"}, IDs: []string{"buff_id", "id", "uuid"}},
		Rows:   []string{"active_buffs", "buffs"}, Unpaged: true,
		Filter: func(project mcpclient.ProjectID) string {
			return `"entity_kind":"project","entity_id":` + project.String()
		},
	},
	Describe: func(r mcpclient.Record) Row {
		return Row{Label: cmp.Or(r.Name(), "Buff "+r.ID), Description: Join(r.Text("state"), r.Text("category"), after("until", moment(r.Text("expires_at"))))}
	},
})
