package commands

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/wire"
)

func ruleCommands() []Command {
	return []Command{
		{
			Name: "createRule", Title: "Create Rule", Writes: true, Icon: "add", Inline: true, On: on("rules"), run: with(createRule),
			Doc: "Creates a disabled rule from a template, and opens it for editing.",
		},
		{
			Name: "testRule", Title: "Test Rule", Icon: "beaker", Inline: true, On: on("rule"), run: with(testRule),
			Doc: "Shows what the saved rule would do with an event. It changes nothing.",
		},
		{
			Name: "toggleRule", Title: "Enable or Disable Rule", Writes: true, On: on("rule"), run: with(toggleRule),
			Doc: "Switches a rule on or off.",
		},
		{
			Name: "deleteRule", Title: "Delete Rule", Writes: true, On: on("rule"), run: with(deleteRule),
			Doc: "Asks, and deletes a rule. Undo brings it back with a new id.",
		},
	}
}

type newRuleArguments struct {
	Name string `json:"name" doc:"The rule's name."`
}

func createRule(ctx context.Context, c *Call, args newRuleArguments) (Result, error) {
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	name, err := c.text(ctx, "name", args.Name, wire.InputParams{Prompt: "Name of the rule"}, nil)
	if err != nil {
		return Result{}, err
	}
	change, result, err := c.createNamed(ctx, resource.Rules, project, resource.NewRule(name))
	if err == nil && result.Reveal == change.Ref.NodeID() {
		result.URI = change.Ref.URI()
		result.Message += " The new rule is disabled: edit and save it, test it, then enable it."
	}
	return result, err
}

type testRuleArguments struct {
	RuleID wire.ID  `json:"ruleId" doc:"The rule. The default is to offer the list."`
	Event  JSONText `json:"event" doc:"The event's data, as an object. Optional."`
}

func testRule(ctx context.Context, c *Call, args testRuleArguments) (Result, error) {
	project, rule, err := c.row(ctx, resource.Rules, "ruleId", args.RuleID)
	if err != nil {
		return Result{}, err
	}
	name := "the rule " + quote(c.rowName(resource.Rules.Row(project, rule.ID), rule))
	event := jsontext.Value("{}")
	_, err = c.optionalText(ctx, "event", string(args.Event), c.mayAskMore(), wire.InputParams{Prompt: "Event to test " + name + " with, as JSON", Value: "{}"},
		func(text string) (err error) {
			event, err = object("event", text)
			return err
		})
	if err != nil {
		return Result{}, err
	}
	payload, err := c.Client.Call(ctx, project, resource.ActionTestRule, mcpclient.Params{resource.Rules.IDParam: rule.ID, "event_data": event})
	if err != nil {
		return Result{}, err
	}
	var verdict string
	reply := mcpclient.Record{JSON: string(payload)}
	if actions := reply.Field("actions_executed"); reply.Text("condition_met") == "false" {
		verdict = "Its condition is not met."
	} else if actions.IsArray() {
		verdict = "It would run " + resource.Count(len(actions.Array()), "action") + "."
	}
	return Result{
		Message: sentences("Tested "+name+", as last saved,"+c.in(ctx, project), verdict, "Nothing was changed."),
		URI:     c.resultDocument(ctx, project, "Test of "+name, payload),
	}, nil
}

type toggleArguments struct {
	RuleID  wire.ID `json:"ruleId" doc:"The rule. The default is to offer the list."`
	Enabled *bool   `json:"enabled" doc:"The state to leave it in. The default is the other one."`
}

func toggleRule(ctx context.Context, c *Call, args toggleArguments) (Result, error) {
	at, rule, err := c.wholeRow(ctx, resource.Rules, "ruleId", args.RuleID)
	if err != nil {
		return Result{}, err
	}
	_, isOn := resource.Rules.SwitchOf(rule)
	if *cmp.Or(args.Enabled, new(!isOn)) {
		return c.switchRow(ctx, at, rule, true, changes.Options{Verb: "Enable"})
	}
	return c.switchRow(ctx, at, rule, false, changes.Options{Verb: "Disable"})
}

type ruleArguments struct {
	RuleID wire.ID `json:"ruleId" doc:"The rule. The default is to offer the list."`
}

func deleteRule(ctx context.Context, c *Call, args ruleArguments) (Result, error) {
	return c.deleteRow(ctx, resource.Rules, "ruleId", args.RuleID)
}
