package emulator

import (
	"fmt"
	"slices"
)

// Assets have no dry run and no revision. An update replaces each field that it
// knows, keeps the others, and ignores the rest in silence.
const assetFields = "name:string description:string price_usdt:string components:object data:object"

func assetActions() []*action {
	asset := byID(Assets, "asset_id")
	return forked([]*action{
		{id: "assets.list", summary: "List assets as summary cards, or whole with projection \"full\".",
			params: inProject + "type:string search:string" + projected + paged, effect: effectRead, run: listAssets},
		{id: "assets.get", summary: "Read one asset.",
			params: inProject + "asset_id:string!", effect: effectRead, run: on(asset, getAsset)},
		{id: "assets.create", summary: "Add an item or a currency.",
			params: inProject + require(assetFields, "name") + " type:string!", effect: effectMutate, run: createAsset},
		{id: "assets.update", summary: "Change the given fields of an asset.",
			params: inProject + "asset_id:string! " + assetFields, effect: effectMutate, run: on(asset, updateAsset)},
		{id: "assets.delete", summary: "Delete an asset for good.",
			params: inProject + "asset_id:string!", effect: effectDestructive, run: on(asset, deleteAsset)},
		{id: "assets.export", summary: "Read assets whole: all, or those with the given ids.", recent: true,
			params: inProject + "asset_ids:array", effect: effectRead, run: exportAssets},
	})
}

func listAssets(c *call) (*node, *failure) {
	rows := c.filter(c.project.lists[Assets], "type")
	page := c.cards("assets", rows, "id", "name", "type", "price_usdt")
	if c.options.RESTNames {
		page = page.rename("assets", "items")
	}
	if c.options.PaginationTotal {
		return page, nil
	}
	return page.with("total", len(rows)), nil
}

func getAsset(c *call, asset *node) (*node, *failure) { return c.restWrapped("asset", asset), nil }

func createAsset(c *call) (*node, *failure) {
	asset := object("id", fmt.Sprintf("asset_%04d", c.server.nextSerial()), "name", "", "type", "", "price_usdt", "0.00", "components", object()).
		merge(c.fields(assetFields+" type")).with("project_id", c.project.id, "created_at", c.now)
	return getAsset(c, c.project.addRow(Assets, asset))
}

func updateAsset(c *call, asset *node) (*node, *failure) {
	return getAsset(c, c.project.setRow(Assets, c.updated(asset, c.params, assetFields)))
}

func deleteAsset(c *call, asset *node) (*node, *failure) {
	c.project.deleteRow(Assets, asset)
	return object("asset_id", c.text("asset_id"), "deleted", true), nil
}

func exportAssets(c *call) (*node, *failure) {
	ids := c.params.get("asset_ids")
	assets := slices.DeleteFunc(slices.Clone(c.project.lists[Assets]), func(asset *node) bool {
		return ids.given() && !ids.holds(asset.get("id"))
	})
	return object("assets", assets, "count", len(assets)), nil
}
