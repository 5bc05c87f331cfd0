package commands

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

func assetCommands() []Command {
	return []Command{
		{
			Name: "createAsset", Title: "Create Asset", Writes: true, Icon: "add", Inline: true, On: onBranch(resource.Assets), about: aProject, run: createAsset,
			Doc: "Creates an asset. A currency is an asset of type currency.",
			params: []param{
				{"name", "string", "The asset's name."},
				{"type", "string", "Its type, such as item or currency."},
				{"price", "id", "Its price in USDT, such as 4.50. Optional."},
			},
		},
		{
			Name: "deleteAsset", Title: "Delete Asset", Writes: true, about: aRecord(resource.Assets, "asset"), run: deleteRow,
			Doc: "Asks, and deletes an asset. Undo brings it back with a new id.",
		},
	}
}

func createAsset(ctx context.Context, c *Call) (Result, error) {
	name, err := c.text(ctx, "name", "Name of the asset")
	if err != nil {
		return Result{}, err
	}
	assetType, err := ask(ctx, c, question{name: "type", prompt: "Type of the asset, such as item or currency", fallback: "item"}, anyText)
	if err != nil {
		return Result{}, err
	}
	price, err := ask(ctx, c, question{name: "price", prompt: "Price in USDT", fallback: "0.00", optional: true, skip: c.arg("name") != ""},
		func(price string) (string, error) { return price, checkDecimal("price", price) })
	if err != nil {
		return Result{}, err
	}
	fields := mcpclient.Params{"name": name, "type": assetType}
	if price != "" {
		fields["price_usdt"] = price
	}
	return c.create(ctx, changes.Create(resource.Assets, c.project, jsontext.Value(mcpclient.NewRecord("", fields).JSON)))
}
