package resource

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// ActionTestRule shows what a rule would do, with no side effects.
var ActionTestRule = mcpclient.Declare("logic.dry_run", mcpclient.Reads, "logic_id", "event_data")

var updateRule = mcpclient.Declare("logic.update", mcpclient.WritesDomain, "logic_id", "name", "enabled", "priority")

// Rules are a project's logic.
var Rules = register(Kind{
	Name: "rules", Label: "Rules", Icon: "law", Order: 80, Noun: "rule", RowIcon: "law", RowDocuments: true,
	List: &mcpclient.List{
		Action: mcpclient.Declare("logic.list", mcpclient.Reads, "limit", "offset", "projection"), Rows: []string{"logic", "rules"},
		Body: []string{"triggers", "space"}, Projected: true,
		Shape: mcpclient.Shape{Wrappers: []string{"logic"}, IDs: []string{"id", "logic_id", "uuid", "entity_id"}},
	},
	Describe: func(r mcpclient.Record) Row {
		enabled := r.Text("enabled", "config.enabled")
		state := cmp.Or(when(enabled == "true", "enabled"), when(enabled == "false", "disabled"))
		return Row{cmp.Or(r.Name(), "Rule "+r.ID), Join(state, after("priority", r.Text("priority", "config.priority"))), enabled == "false"}
	},

	IDParam: "logic_id",
	Get:     mcpclient.Declare("logic.get", mcpclient.Reads, "logic_id"),
	Create:  mcpclient.Declare("logic.create", mcpclient.WritesDomain, "name", "description", "triggers", "space", "enabled"),
	Update:  updateRule,
	Delete:  mcpclient.Declare("logic.delete", mcpclient.WritesDomain, "logic_id"),

	Switch: []string{"enabled", "config.enabled"},
	Lags:   true,
	// A rule may be read with some fields under config, but writes take them all at the top.
	Params: func(fields mcpclient.Params) mcpclient.Params {
		if config, _ := fields["config"].(jsontext.Value); config.Kind() == '{' {
			delete(fields, "config")
			for name, value := range rawjson.Members(config) {
				if _, isSent := fields[name]; !isSent {
					fields[name] = value
				}
			}
		}
		return fields
	},
})

// NewRule returns a rule to start from. It is disabled, so that its example does nothing.
func NewRule(name string) mcpclient.Record {
	type object = mcpclient.Params
	return mcpclient.NewRecord("", object{
		"name": name, "description": "", "enabled": false,
		"triggers": []object{{"type": "command", "command": "event.example"}},
		"space": []object{{
			"processor": "field_operations_processor", "action": "set", "parameters": object{"field": "user.data.example", "value": true},
		}},
	})
}
