package commands

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

func changeCommands() []Command {
	return []Command{
		{
			Name: "createAsset", Title: "Create Asset", Writes: true, Icon: "add", Inline: true, On: on("assets"), run: with(createAsset),
			Doc: "Creates an asset. A currency is an asset of type currency.",
		},
		{
			Name: "applyBuff", Title: "Apply Buff", Writes: true, On: on("buffs", "user"), run: with(applyBuff),
			Doc: "Activates a pending buff on a user, or on the project.",
		},
		{
			Name: "toggleRule", Title: "Enable or Disable Rule", Writes: true, On: on("rule"), run: with(toggleRule),
			Doc: "Reads a rule, and switches it on if it is off and off if it is on.",
		},
	}
}

type assetArguments struct {
	Name  string  `json:"name" doc:"The asset's name."`
	Type  string  `json:"type" doc:"Its type, such as item or currency."`
	Price wire.ID `json:"price" doc:"Its price in USDT, such as 4.50. Optional."`
}

func createAsset(ctx context.Context, c *Call, args assetArguments) (Result, error) {
	var asset struct {
		Name  string `json:"name"`
		Type  string `json:"type"`
		Price string `json:"price_usdt,omitzero"`
	}
	asset.Price = strings.TrimSpace(string(args.Price))
	if whole, fraction, hasPoint := strings.Cut(asset.Price, "."); asset.Price != "" && (!isDigits(whole) || (hasPoint && !isDigits(fraction))) {
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "The price %s is not a decimal with a point and no separators, such as 1200.50.", quote(asset.Price))
	}
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	if asset.Name, err = c.text(ctx, "name", args.Name, wire.InputParams{Prompt: "Name of the asset"}, nil); err != nil {
		return Result{}, err
	}
	if asset.Type, err = c.text(ctx, "type", args.Type, wire.InputParams{Prompt: "Type of the asset, such as item or currency", Value: "item"}, nil); err != nil {
		return Result{}, err
	}
	if ctx, err = c.Approve(ctx, session.Change{Project: project, Summary: "Create the asset " + quote(asset.Name), Verb: "Create"}); err != nil {
		return Result{}, err
	}
	if _, err := c.Client.Call(ctx, project, resource.Assets.Create, asset); err != nil {
		return Result{}, err
	}
	return Result{Message: "Created the asset " + quote(asset.Name) + " in " + c.Named(ctx, project).String() + "."}, nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

type buffArguments struct {
	BuffID wire.ID `json:"buffId" doc:"The id of a pending buff."`
	UserID wire.ID `json:"userId" doc:"The user who gets it. The default is the project itself."`
}

func applyBuff(ctx context.Context, c *Call, args buffArguments) (Result, error) {
	userID, err := c.givenRow(resource.Users, "userId", args.UserID)
	if err != nil {
		return Result{}, err
	}
	var user int64
	target := "the project"
	if userID != "" {
		if user, err = strconv.ParseInt(userID, 10, 64); err != nil || user <= 0 {
			return Result{}, mcpclient.Errorf(mcpclient.Invalid, "%s is not a user id, which is a positive whole number.", quote(userID))
		}
		target = "user " + userID
	}
	buff, err := c.givenRow(resource.Buffs, "buffId", args.BuffID)
	if err != nil {
		return Result{}, err
	}
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	// The service lists only active buffs, so a pending one cannot be offered.
	if buff, err = c.text(ctx, "buffId", buff, wire.InputParams{Prompt: "Id of the pending buff to apply to " + target}, nil); err != nil {
		return Result{}, err
	}
	what := "the buff " + quote(buff) + " to " + target
	if ctx, err = c.Approve(ctx, session.Change{Project: project, Summary: "Apply " + what, Verb: "Apply"}); err != nil {
		return Result{}, err
	}
	params := mcpclient.Params{"buff_id": buff, "entity_kind": "project", "entity_id": project}
	if user != 0 {
		params["entity_kind"], params["entity_id"] = "user", user
	}
	if _, err := c.Client.Call(ctx, project, resource.ActionApplyBuff, params); err != nil {
		return Result{}, err
	}
	return Result{Message: "Applied " + what + " in " + c.Named(ctx, project).String() + "."}, nil
}

type ruleArguments struct {
	RuleID wire.ID `json:"ruleId" doc:"The rule. The default is to offer the list."`
}

func toggleRule(ctx context.Context, c *Call, args ruleArguments) (Result, error) {
	project, listed, err := c.row(ctx, resource.Rules, "ruleId", args.RuleID)
	if err != nil {
		return Result{}, err
	}
	rule, err := resource.Rules.Row(project, listed.ID).Read(ctx, c.Client)
	if err != nil {
		return Result{}, err
	}
	_, isOn := resource.Rules.SwitchOf(rule)
	change := changes.Switch(resource.Rules.Row(project, listed.ID), jsontext.Value(rule.JSON), !isOn)
	name := "the rule " + quote(cmp.Or(rule.Name(), listed.ID))
	if change == nil {
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The service does not say whether %s is enabled, so nothing was sent.", name)
	}
	verb := "Enable"
	if isOn {
		verb = "Disable"
	}
	result, err := c.Runner.Changes.Apply(ctx, c.Request, &changes.Plan{Project: project, Title: verb + " " + name, Changes: []*changes.Change{change}}, changes.Options{Verb: verb})
	if err != nil {
		return Result{}, err
	}
	return Result{Message: strings.TrimSpace(verb + "d " + name + " in " + c.Named(ctx, project).String() + ". " + result.Notes)}, nil
}
