package resource

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
)

// The actions on the buffs of a user or a project. Each takes [HolderParams].
var (
	// ActionApplyBuff activates a pending buff.
	ActionApplyBuff          = declareBuffWrite("buffs.apply_buff", "buff_id")
	ActionGrantBuff          = declareBuffWrite("buffs.apply_temporary_effect", "name", "duration_days", "effects")
	ActionGrantPermanentBuff = declareBuffWrite("buffs.apply_persistent_effect", "name", "effects")
	ActionExtendBuff         = declareBuffWrite("buffs.extend_buff", "buff_id", "additional_days")
	ActionRevertBuff         = declareBuffWrite("buffs.revert_buff", "buff_id")
)

// A buff's effects land in its holder's data and balances, so it may change anything.
func declareBuffWrite(id string, params ...string) string {
	return mcpclient.Declare(id, mcpclient.WritesProject, append(params, "entity_kind", "entity_id")...)
}

// HolderParams adds to params who holds a buff: the user with that id, or with "" the project.
func HolderParams(project mcpclient.ProjectID, user string, params mcpclient.Params) mcpclient.Params {
	if params["entity_kind"], params["entity_id"] = "project", project; user != "" {
		params["entity_kind"], params["entity_id"] = "user", IDValue(user)
	}
	return params
}

func userEntity(id string) string { return `"entity_kind":"user","entity_id":` + id }

var buffList = mcpclient.List{
	Action: mcpclient.Declare("buffs.list_active_buffs", mcpclient.Reads, "entity_kind", "entity_id"),
	Shape:  mcpclient.Shape{Wrappers: []string{"buff"}, IDs: []string{"buff_id", "id", "uuid"}},
	Rows:   []string{"active_buffs", "buffs"}, Unpaged: true,
	Filter: func(project mcpclient.ProjectID) string {
		return `"entity_kind":"project","entity_id":` + project.String()
	},
}

// Buffs are those that are active on the project itself.
var Buffs = register(Kind{
	Name: "buffs", Label: "Buffs", Icon: "zap", Order: 70, Noun: "buff", RowIcon: "zap", List: &buffList, Describe: describeBuff,
})

// UserBuffs are those that are active on one user.
var UserBuffs = &Part{
	Kind:     Kind{Name: "buffs", Label: "Buffs", Icon: "zap", Noun: "buff", RowIcon: "zap", Describe: describeBuff},
	NodeKind: "userBuffs", ShowsAtFirst: true, Action: buffList.Action, Params: userEntity,
	Rows: func(payload jsontext.Value, _ string) ([]mcpclient.Record, error) { return PageRows(buffList, payload) },
}

// BuffID returns the id of the buff at r, a project's or a user's, or "".
func (r Ref) BuffID() string {
	if r.Kind == Buffs {
		return r.ID
	} else if r.Part() == UserBuffs && len(r.Path) == 2 {
		return r.Path[1]
	}
	return ""
}

// BuffExpiry returns when a buff ends, or "".
func BuffExpiry(buff mcpclient.Record) string { return moment(buff, "expires_at", FormatMoment) }

func describeBuff(r mcpclient.Record) Row {
	return Row{Label: cmp.Or(r.Name(), "Buff "+r.ID), Description: Join(r.Text("state"), r.Text("category"), after("until", BuffExpiry(r)))}
}
