package emulator

import (
	"fmt"
	"slices"
)

// Assets have no dry run and no revision. An update replaces each field that it
// knows, keeps the others, and ignores the rest in silence.
const assetFields = "name:string description:string price_usdt:string components:object data:object"

func assetActions() []*action {
	return forked([]*action{
		{id: "assets.list", summary: "List assets as summary cards, or whole with projection \"full\".",
			params: inProject + "type:string search:string" + projected + paged, effect: effectRead, needs: Read, run: listAssets},
		{id: "assets.get", summary: "Read one asset.",
			params: inProject + "asset_id:string!", effect: effectRead, needs: Read, run: getAsset},
		{id: "assets.create", summary: "Add an item or a currency.",
			params: inProject + require(assetFields, "name") + " type:string!", effect: effectMutate, needs: Write, run: createAsset},
		{id: "assets.update", summary: "Change the given fields of an asset.",
			params: inProject + "asset_id:string! " + assetFields, effect: effectMutate, needs: Write, run: updateAsset},
		{id: "assets.delete", summary: "Delete an asset for good.",
			params: inProject + "asset_id:string!", effect: effectDestructive, needs: Write, run: deleteAsset},
		{id: "assets.export", summary: "Read assets whole: all, or those with the given ids.", recent: true,
			params: inProject + "asset_ids:array", effect: effectRead, needs: Read, run: exportAssets},
		{id: "assets.import", summary: "Add exported assets, with their ids.", recent: true,
			params: inProject + "assets:array! overwrite:boolean", effect: effectMutate, needs: Write, run: importAssets},
		{id: "assets.bulk_update", summary: "Change several assets in one write.", recent: true,
			params: inProject + "updates:array!", effect: effectMutate, needs: Write, run: bulkUpdateAssets},
		{id: "assets.bulk_delete", summary: "Delete several assets in one write.", recent: true,
			params: inProject + "asset_ids:array!", effect: effectDestructive, needs: Write, run: bulkDeleteAssets},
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

func getAsset(c *call) (*node, *failure) {
	asset, err := c.project.row(Assets, c.text("asset_id"))
	return c.restWrapped("asset", asset), err
}

func (c *call) newAsset(fields *node) *node {
	return object("id", fmt.Sprintf("asset_%04d", c.server.nextSerial()), "name", "", "type", "", "price_usdt", "0.00", "components", object()).
		merge(fields).with("project_id", c.project.id, "created_at", c.now)
}

func createAsset(c *call) (*node, *failure) {
	return c.restWrapped("asset", c.project.addRow(Assets, c.newAsset(c.fields(assetFields+" type")))), nil
}

func updateAsset(c *call) (*node, *failure) {
	asset, err := c.changeAsset(c.params)
	return c.restWrapped("asset", asset), err
}

func (c *call) changeAsset(update *node) (*node, *failure) {
	asset, err := c.project.row(Assets, update.get("asset_id").text())
	if err != nil {
		return nil, err
	}
	return c.project.setRow(Assets, c.updated(asset, update, assetFields)), nil
}

func deleteAsset(c *call) (*node, *failure) {
	return object("asset_id", c.text("asset_id"), "deleted", true), c.project.deleteRow(Assets, c.text("asset_id"))
}

func exportAssets(c *call) (*node, *failure) {
	ids := c.params.get("asset_ids")
	assets := slices.DeleteFunc(slices.Clone(c.project.lists[Assets]), func(asset *node) bool {
		return ids.given() && !ids.holds(asset.get("id"))
	})
	return object("assets", assets, "count", len(assets)), nil
}

func importAssets(c *call) (*node, *failure) {
	return c.inBulk("assets", "imported", func(asset *node) *failure {
		if c.project.rowIndex(Assets, asset.get("id").text()) >= 0 && !c.params.get("overwrite").is('t') {
			return invalid("The asset %s exists.", asset.get("id"))
		}
		c.project.setRow(Assets, c.newAsset(asset))
		return nil
	})
}

func bulkUpdateAssets(c *call) (*node, *failure) {
	return c.inBulk("updates", "updated", func(update *node) *failure {
		_, err := c.changeAsset(update)
		return err
	})
}

func bulkDeleteAssets(c *call) (*node, *failure) {
	return c.inBulk("asset_ids", "deleted", func(id *node) *failure { return c.project.deleteRow(Assets, id.text()) })
}

// inBulk does the same to each item of a parameter, and goes on past failures.
func (c *call) inBulk(param, counted string, do func(*node) *failure) (*node, *failure) {
	items := c.params.get(param).entries()
	var failed []*node
	for i, item := range items {
		if err := do(item.value); err != nil {
			failed = append(failed, object("index", i, "error", err.message))
		}
	}
	return object(counted, len(items)-len(failed), "failed", failed), nil
}
