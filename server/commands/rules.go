package commands

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

func ruleCommands() []Command {
	return []Command{
		{
			Name: "createRule", Title: "Create Rule", Writes: true, Icon: "add", Inline: true, On: onBranch(resource.Rules), about: aProject, run: createRule,
			Doc:    "Creates a disabled rule from a template, and opens it for editing.",
			params: []param{{"name", "string", "The rule's name."}},
		},
		{
			Name: "testRule", Title: "Test Rule", Icon: "beaker", Inline: true, about: aRow(resource.Rules, "rule"), run: testRule,
			Doc:    "Shows what the saved rule would do with an event. It changes nothing.",
			params: []param{{"event", "json", "The event's data, as an object. Optional."}},
		},
		{
			Name: "toggleRule", Title: "Enable or Disable Rule", Writes: true, about: aRecord(resource.Rules, "rule"), run: toggleRule,
			Doc:    "Switches a rule on or off.",
			params: []param{{"enabled", "boolean", "The state to leave it in. The default is the other one."}},
		},
		{
			Name: "deleteRule", Title: "Delete Rule", Writes: true, about: aRecord(resource.Rules, "rule"), run: deleteRow,
			Doc: "Asks, and deletes a rule. Undo brings it back with a new id.",
		},
	}
}

func createRule(ctx context.Context, c *Call) (Result, error) {
	name, err := c.text(ctx, "name", "Name of the rule")
	if err != nil {
		return Result{}, err
	}
	change := changes.Create(resource.Rules, c.project, jsontext.Value(resource.NewRule(name).JSON))
	result, err := c.create(ctx, change)
	if err == nil && result.Reveal == change.Ref.NodeID() {
		result.URI = change.Ref.URI()
		result.Message += " The new rule is disabled: edit and save it, test it, then enable it."
	}
	return result, err
}

func testRule(ctx context.Context, c *Call) (Result, error) {
	name := c.theRow()
	event, err := ask(ctx, c, question{name: "event", prompt: "Event to test " + name + " with, as JSON", fallback: "{}", optional: true, skip: !c.mayAskMore()},
		func(text string) (jsontext.Value, error) { return parseObject("event", text) })
	if err != nil {
		return Result{}, err
	} else if event == nil {
		event = jsontext.Value("{}")
	}
	reply, err := c.call(ctx, resource.ActionTestRule, mcpclient.Params{resource.Rules.IDParam: c.row.ID, "event_data": event})
	if err != nil {
		return Result{}, err
	}
	var verdict string
	if actions := reply.Field("actions_executed"); reply.Text("condition_met") == "false" {
		verdict = "Its condition is not met."
	} else if actions.IsArray() {
		verdict = "It would run " + resource.Count(len(actions.Array()), "action") + "."
	}
	return Result{
		Message: resource.Sentences("Tested "+name+", as last saved,"+c.in(ctx), verdict, "Nothing was changed."),
		URI:     c.resultDocument(c.project, "Test of "+name, jsontext.Value(reply.JSON)),
	}, nil
}

func toggleRule(ctx context.Context, c *Call) (Result, error) {
	if _, isOn := resource.Rules.SwitchOf(c.record); c.flag("enabled") || c.arg("enabled") == "" && !isOn {
		return c.switchRow(ctx, true, changes.Options{Verb: "Enable"})
	}
	return c.switchRow(ctx, false, changes.Options{Verb: "Disable"})
}
