package resource

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
)

// The actions on a project's membership.
var (
	ActionAddUser     = mcpclient.Declare("projects.add_user", mcpclient.WritesProject, "email", "user_id", "role")
	ActionSetUserRole = mcpclient.Declare("projects.update_user_role", mcpclient.WritesDomain, "user_id", "role")
	ActionRemoveUser  = mcpclient.Declare("projects.remove_user", mcpclient.WritesProject, "user_id")
)

// Roles are those that a project's members can have.
var Roles = mcpclient.List{
	Action: mcpclient.Declare("rbac.get_roles", mcpclient.Reads), Rows: []string{"roles"}, Unpaged: true,
	Shape: mcpclient.Shape{IDs: []string{"id", "name"}},
}

// Users are a project's members.
var Users = register(Kind{
	Name: "users", Label: "Users", Icon: "organization", Order: 40, Noun: "user", RowIcon: "person", RowDocuments: true,
	List: &mcpclient.List{
		Action: mcpclient.Declare("projects.get_users", mcpclient.Reads, "limit", "offset"),
		Shape:  mcpclient.Shape{Wrappers: []string{"user"}, IDs: []string{"user_id", "id"}}, Rows: []string{"users", "members"},
		Counted: []string{"users", "total_users"},
	},
	Describe: func(r mcpclient.Record) Row {
		off := r.Text("is_active") == "false"
		return Row{cmp.Or(r.Text("email"), r.Name(), "User "+r.ID), Join(r.Text("role"), r.ID, when(off, "inactive")), off}
	},
	Parts:       []*Part{UserBuffs, userWallets, userLimits},
	WhyReadOnly: "The service has no way to write another member's data. Grant Buff and Change Role can change what a member has.",
})

var userWallets = &Part{
	Kind:     Kind{Name: "wallets", Label: "Wallets", Icon: "credit-card", Noun: "balance", RowIcon: "credit-card", Describe: describeUserWallet},
	NodeKind: "userWallets", ShowsAtFirst: true, Action: mcpclient.Declare("wallets.list", mcpclient.Reads, "user_id"),
	Params: func(user string) string { return `"user_id":` + user },
	Rows:   walletRows,
}

func describeUserWallet(r mcpclient.Record) Row {
	return Row{Label: cmp.Or(r.Name(), r.Text("currency"), "Wallet "+r.ID), Description: Money(r, "balance")}
}

// walletRows takes a list, or an object by id as the REST route has it.
func walletRows(payload jsontext.Value, user string) (rows []mcpclient.Record, err error) {
	if byID := (mcpclient.Record{JSON: string(payload)}).Field("wallets", "data.wallets"); byID.IsObject() {
		for id, wallet := range byID.ForEach {
			rows = append(rows, mcpclient.Record{ID: id.Str, JSON: wallet.Raw})
		}
	} else {
		list := mcpclient.List{Action: "wallets.list", Rows: []string{"wallets"}, Shape: mcpclient.Shape{IDs: []string{"wallet_id", "id"}}}
		rows, err = PageRows(list, payload)
	}
	// A service that ignores user_id sends the caller's own.
	return slices.DeleteFunc(rows, func(wallet mcpclient.Record) bool { return cmp.Or(wallet.Text("user_id"), user) != user }), err
}

var userLimits = &Part{
	Kind:     Kind{Name: "limits", Label: "Limits", Icon: "graph", Noun: "limit", RowIcon: "symbol-field", Describe: describeLimit},
	NodeKind: "userLimits", Action: mcpclient.Declare("buffs.get_effective_limits", mcpclient.Reads, "entity_kind", "entity_id"),
	Params: userEntity,
	Rows: func(payload jsontext.Value, _ string) ([]mcpclient.Record, error) {
		reply := mcpclient.Record{JSON: string(redact.JSON(payload))}
		limits := reply.Field("effective_limits", "data.effective_limits", "{limits,features}")
		return appendLimits(nil, "", limits), nil
	},
}

func describeLimit(r mcpclient.Record) Row {
	return Row{Label: r.ID, Description: cmp.Or(r.Text("value"), r.Field("value").Raw)}
}

// appendLimits gives each value a row, named by its dotted path.
func appendLimits(rows []mcpclient.Record, prefix string, limits gjson.Result) []mcpclient.Record {
	for name, value := range limits.ForEach {
		if value.IsObject() {
			rows = appendLimits(rows, prefix+name.Str+".", value)
		} else {
			rows = append(rows, mcpclient.Record{ID: prefix + name.Str, JSON: `{"value":` + value.Raw + "}"})
		}
	}
	return rows
}
