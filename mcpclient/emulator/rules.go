package emulator

import (
	"cmp"
	"fmt"
	"slices"
)

// Rules are updated as assets are: see assetFields.
const ruleFields = "name:string description:string enabled:boolean priority:integer triggers:array schedulers:array space:array editor_metadata:object"

func ruleActions() []*action {
	rule := byID(Rules, "logic_id")
	return forked([]*action{
		{id: "logic.list", summary: "List rules as summary cards, or whole with projection \"full\".", aliases: []string{"rules.list"},
			params: "enabled:boolean name:string search:string" + projected + paged, effect: effectRead, run: listRules},
		{id: "logic.get", summary: "Read one rule.",
			params: "logic_id:string!", effect: effectRead, run: getRule},
		{id: "logic.create", summary: "Add a rule, with its triggers and the blocks that they run.",
			params: require(ruleFields, "name"), effect: effectMutate, run: lagged(createRule)},
		{id: "logic.update", summary: "Change the given fields of a rule.",
			params: "logic_id:string! " + ruleFields, effect: effectMutate, run: lagged(on(rule, updateRule))},
		{id: "logic.delete", summary: "Delete a rule for good.", aliases: []string{"rules.delete_rules"},
			params: "logic_id:string!", effect: effectDestructive, run: lagged(on(rule, deleteRule))},
		{id: "logic.dry_run", summary: "Show what a rule would do, with no side effects.", recent: true,
			params: "logic_id:string event_data:object seed:object " + ruleFields, effect: effectRead, needs: Write, run: dryRunRule},
	})
}

// lagged makes the next [Options.RuleLag] reads miss a write.
func lagged(write handler) handler {
	return func(c *call) (*node, *failure) {
		if lag := &c.project.lagging; c.options.RuleLag > 0 {
			lag.rules, lag.reads = slices.Clone(c.project.lists[Rules]), c.options.RuleLag
		}
		return write(c)
	}
}

func (c *call) readRules() []*node {
	if lag := &c.project.lagging; lag.reads > 0 {
		lag.reads--
		return lag.rules
	}
	return c.project.lists[Rules]
}

// rule presents a stored rule.
func (c *call) rule(row *node) *node {
	if !c.options.RESTRules {
		return row
	}
	return row.with("enabled", (*node)(nil), "priority", (*node)(nil), "config", row.pick("enabled", "priority"))
}

func listRules(c *call) (*node, *failure) {
	rows := c.filter(c.readRules(), "enabled", "name")
	for i, row := range rows {
		rows[i] = c.rule(row)
	}
	return c.cards("logic", rows, "id", "name", "description", "enabled", "priority", "config"), nil
}

func getRule(c *call) (*node, *failure) {
	row, err := c.project.rowAmong(c.readRules(), Rules, c.text("logic_id"))
	return c.restWrapped("logic", c.rule(row)), err
}

func createRule(c *call) (*node, *failure) {
	id, none := fmt.Sprintf("rule_%04d", c.server.nextSerial()), []*node{}
	c.project.addRow(Rules, object("id", id, "name", "", "description", "", "enabled", true, "priority", 0,
		"triggers", none, "schedulers", none, "space", none).merge(c.fields(ruleFields)))
	return object("success", true, "logic_id", id, "name", c.text("name")), nil
}

func updateRule(c *call, row *node) (*node, *failure) {
	return c.restWrapped("logic", c.rule(c.project.setRow(Rules, c.updated(row, c.params, ruleFields)))), nil
}

func deleteRule(c *call, row *node) (*node, *failure) {
	c.project.deleteRow(Rules, row)
	return object("logic_id", c.text("logic_id"), "deleted", true), nil
}

// dryRunRule takes a saved rule or the fields of an unsaved one. The emulator
// has no rule engine, so it reports each block as one that would run.
func dryRunRule(c *call) (*node, *failure) {
	rule := c.fields(ruleFields)
	if id := c.text("logic_id"); id != "" {
		saved, err := c.project.row(Rules, id)
		if err != nil {
			return nil, err
		}
		rule = saved.merge(rule)
	}
	if rule.get("space") == nil {
		return nil, invalid("logic.dry_run needs logic_id, or a rule's space.")
	}
	return object("dry_run", true, "logic_id", rule.get("id"), "condition_met", len(rule.get("triggers").entries()) > 0,
		"event_data", cmp.Or(c.params.get("event_data"), c.params.get("seed"), object()), "actions_executed", rule.get("space")), nil
}
