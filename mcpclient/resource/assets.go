package resource

import (
	"cmp"

	"agentstack-sidecar/mcpclient"
)

var assetList = mcpclient.List{
	Action: mcpclient.Declare("assets.list", mcpclient.Reads, "limit", "offset", "type", "projection"), Rows: []string{"assets"},
	Body: []string{"components"}, Projected: true,
	Shape: mcpclient.Shape{Wrappers: []string{"asset"}, IDs: []string{"id", "asset_id", "uuid", "entity_id"}},
}

// Assets are a project's items and currencies.
var Assets = register(Kind{
	Name: "assets", Label: "Assets", Icon: "package", Order: 60, Noun: "asset", RowIcon: "package", RowDocuments: true,
	List: &assetList, Describe: describeAsset,

	IDParam: "asset_id",
	Get:     mcpclient.Declare("assets.get", mcpclient.Reads, "asset_id"),
	Create:  mcpclient.Declare("assets.create", mcpclient.WritesDomain, "name", "type", "price_usdt"),
	Update:  mcpclient.Declare("assets.update", mcpclient.WritesDomain, "asset_id", "name"),
	Delete:  mcpclient.Declare("assets.delete", mcpclient.WritesDomain, "asset_id"),
})

// Currencies are the assets of that type.
var Currencies = register(Kind{
	Name: "currencies", Label: "Currencies", Icon: "package", Noun: "currency", RowIcon: "package", Describe: describeAsset,
	List: &mcpclient.List{
		Action: assetList.Action, Shape: assetList.Shape, Rows: assetList.Rows, Projected: true,
		Filter: func(mcpclient.ProjectID) string { return `"type":"currency"` },
	},
})

func describeAsset(r mcpclient.Record) Row {
	price := r.Text("price_usdt")
	return Row{Label: cmp.Or(r.Name(), "Asset "+r.ID), Description: Join(r.Text("type"), when(price != "", price+" USDT"))}
}
