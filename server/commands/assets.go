package commands

import (
	"context"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/wire"
)

func assetCommands() []Command {
	return []Command{
		{
			Name: "createAsset", Title: "Create Asset", Writes: true, Icon: "add", Inline: true, On: on("assets"), run: with(createAsset),
			Doc: "Creates an asset. A currency is an asset of type currency.",
		},
		{
			Name: "deleteAsset", Title: "Delete Asset", Writes: true, On: on("asset"), run: with(deleteAsset),
			Doc: "Asks, and deletes an asset. Undo brings it back with a new id.",
		},
	}
}

type newAssetArguments struct {
	Name  string  `json:"name" doc:"The asset's name."`
	Type  string  `json:"type" doc:"Its type, such as item or currency."`
	Price wire.ID `json:"price" doc:"Its price in USDT, such as 4.50. Optional."`
}

func createAsset(ctx context.Context, c *Call, args newAssetArguments) (Result, error) {
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	name, err := c.text(ctx, "name", args.Name, wire.InputParams{Prompt: "Name of the asset"}, nil)
	if err != nil {
		return Result{}, err
	}
	assetType, err := c.text(ctx, "type", args.Type, wire.InputParams{Prompt: "Type of the asset, such as item or currency", Value: "item"}, nil)
	if err != nil {
		return Result{}, err
	}
	price, err := c.optionalText(ctx, "price", string(args.Price), args.Name == "", wire.InputParams{Prompt: "Price in USDT", Value: "0.00"},
		func(price string) error { return checkDecimal("price", price) })
	if err != nil {
		return Result{}, err
	}
	fields := mcpclient.Params{"name": name, "type": assetType}
	if price != "" {
		fields["price_usdt"] = price
	}
	_, result, err := c.createNamed(ctx, resource.Assets, project, mcpclient.NewRecord("", fields))
	return result, err
}

type assetArguments struct {
	AssetID wire.ID `json:"assetId" doc:"The asset. The default is to offer the list."`
}

func deleteAsset(ctx context.Context, c *Call, args assetArguments) (Result, error) {
	return c.deleteRow(ctx, resource.Assets, "assetId", args.AssetID)
}
