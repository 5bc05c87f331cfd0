package catalog

import (
	"slices"
	"strings"
	"sync"
)

// Builtin returns the actions that this program uses, with the parameters that the
// vendor documents. They stand in until the service's catalog arrives, and for
// good where the service has none. A parameter is required only where all of the
// vendor's sources agree that it is.
func Builtin() *Catalog { return builtin() }

var builtin = sync.OnceValue(func() *Catalog {
	var (
		project     = required("project_id", "integer", "The project.")
		limit       = optional("limit", "integer", "The most rows to return.")
		offset      = optional("offset", "integer", "How many rows to skip.")
		search      = optional("search", "string", "Only rows that hold this text.")
		projection  = optional("projection", "string", "summary or full.")
		name        = required("name", "string", "Its name.")
		newName     = optional("name", "string", "The new name.")
		description = optional("description", "string", "What it is for.")
		data        = optional("data", "object", "Data of your own.")
		sandbox     = optional("env_uuid", "string", "The sandbox to work in.")
		path        = optional("path", "string", "Keys joined by dots. The settings are at config.")
		user        = required("user_id", "integer", "The user.")
		anyUser     = optional("user_id", "integer", "The user.")
		role        = optional("role", "string", "A role, such as member or admin.")

		asset = required("asset_id", "string", "The asset.")
		price = optional("price_usdt", "string", "The price in USDT, as a decimal in a string.")
		parts = optional("components", "object", "The asset's components.")

		buff        = required("buff_id", "string", "The buff.")
		entity      = optional("entity_id", "integer", "The id of the user or project that holds the buff.")
		kind        = oneOf(optional("entity_kind", "string", "What entity_id names."), "project", "user")
		category    = optional("category", "string", "The buff's category.")
		effects     = optional("effects", "object", "Values by data path. data. is put before a path that lacks it.")
		days        = optional("duration_days", "integer", "How long it lasts.")
		application = optional("application_id", "string", "One application of a buff, in place of buff_id.")

		payment  = required("payment_id", "string", "The payment.")
		amount   = required("amount", "number", "In major units, such as 4.99.")
		currency = optional("currency", "string", "Such as USD.")

		rule     = required("logic_id", "string", "The rule.")
		enabled  = optional("enabled", "boolean", "Whether it runs.")
		priority = optional("priority", "integer", "Its priority.")
		triggers = optional("triggers", "array", `What starts the rule: [{"type": "command", "command": NAME}].`)
		space    = optional("space", "array", "What it does: blocks of processor, action and parameters.")

		task = required("task_id", "string", "The task.")
		env  = required("env_uuid", "string", "The sandbox.")
	)
	return newCatalog([]*Action{
		entry("auth.get_profile", "", "Shows who is signed in."),
		entry("discovery.job_status", "", "Shows how far a queued batch has come.", required("job_id", "string", "The job.")),

		entry("projects.get_projects", "mcp_read", "Lists the projects that you can reach.", limit, offset),
		entry("projects.get_project", "mcp_read", "Shows a project's record.", project),
		entry("projects.get_stats", "mcp_read", "Shows a project's usage figures.", project),
		entry("projects.update_project", "project_admin", "Changes a project's name or description.", project, newName, description),
		entry("projects.create_project_anonymous", "", "Creates a project without an account. Its key is shown only once.", name, data),
		entry("projects.get_data", "mcp_read", "Reads a project's data, or one path in it.", project, path, sandbox,
			optional("detail", "string", `"full" asks for more of a large value.`),
			optional("key_after", "string", "Only the keys after this one."), optional("key_limit", "integer", "The most keys to return."),
			optional("item_offset", "integer", "How many items of an array to skip."), optional("item_limit", "integer", "The most items to return."),
			optional("offset", "integer", "How many characters of a text to skip."), optional("max_chars", "integer", "The most characters to return.")),
		entry("projects.patch_data", "project_admin", "Changes one path in a project's data.", project, path, sandbox,
			Param{Name: "value", Description: "The new value."},
			optional("write_mode", "string", "replace, merge or delete."),
			optional("ops", "array", "Up to 16 of {op, path, value} below path, in place of value."),
			optional("dry_run", "boolean", "Only report the value's digest and what would change."),
			optional("expected_sha256", "string", "Write only if the value still has this digest."),
			optional("allow_shrink", "boolean", "Allow a text to become much shorter.")),

		entry("projects.get_users", "mcp_read", "Lists a project's users.", project, limit, offset, role,
			optional("is_active", "boolean", "Only active, or only inactive, users.")),
		entry("projects.add_user", "project_admin", "Adds a member, by id or email.", project, anyUser, optional("email", "string", "The user's email."), role),
		entry("projects.update_user_role", "project_admin", "Changes a member's role.", project, user, must(role)),
		entry("projects.remove_user", "project_admin", "Removes a member from a project.", project, user),
		entry("rbac.get_roles", "mcp_read", "Lists a project's roles.", project),

		entry("assets.list", "mcp_read", "Lists a project's assets.", project, limit, offset, projection,
			optional("type", "string", "Only assets of this type, such as currency.")),
		entry("assets.get", "mcp_read", "Shows one asset.", project, asset),
		entry("assets.export", "mcp_read", "Gives assets whole, for a backup.", project, optional("asset_ids", "array", "Only these assets.")),
		entry("assets.create", "assets_write", "Creates an asset.", project, name, required("type", "string", "Its type, such as currency."), price, parts, data),
		entry("assets.update", "assets_write", "Changes an asset.", project, asset, newName, price, parts, data),
		entry("assets.delete", "assets_write", "Deletes an asset.", project, asset),

		entry("buffs.list_active_buffs", "mcp_read", "Lists the buffs in effect on a user or project.", project, entity, kind, category),
		entry("buffs.get_buff", "mcp_read", "Shows one buff.", project, buff, entity, kind),
		entry("buffs.get_effective_limits", "mcp_read", "Shows the limits of a user or project, with its buffs counted.", project, entity, kind),
		entry("buffs.create_buff", "project_admin", "Creates a pending buff.", project, name, entity, kind, description, category, days, priority, effects,
			optional("type", "string", "The buff's type."), optional("config", "object", "Its settings."),
			optional("revert_on_expire", "boolean", "Take the effects back when it ends."), optional("on_expire", "array", "Commands to send when it ends.")),
		entry("buffs.apply_buff", "project_admin", "Puts a pending buff into effect.", project, buff, must(entity), must(kind)),
		entry("buffs.apply_temporary_effect", "project_admin", "Grants a buff for some days.", project, name, must(entity), must(kind), days, effects),
		entry("buffs.apply_persistent_effect", "project_admin", "Grants a buff for good.", project, name, must(entity), must(kind), effects),
		entry("buffs.extend_buff", "mcp_read", "Makes a buff last longer.", project, buff, entity, kind, optional("additional_days", "integer", "By how many days.")),
		entry("buffs.revert_buff", "mcp_read", "Takes a buff's effects back.", project, may(buff), application, entity, kind),
		entry("buffs.cancel_buff", "mcp_read", "Reverts a buff and deletes it.", project, may(buff), application, entity, kind),

		entry("payments.get_balance", "payments", "Shows the balance of a project's wallet.", project, optional("wallet_id", "string", "Another wallet.")),
		entry("payments.list_transactions", "payments", "Lists a project's payments.", project, limit, offset, search),
		entry("payments.get", "payments", "Shows one payment.", project, payment),
		entry("payments.create", "payments", "Charges the signed-in user.", project, amount, currency, description,
			optional("payment_method", "string", "Such as card."), optional("metadata", "object", "Data of your own.")),
		entry("payments.refund", "payments", "Gives a payment back, whole or in part.", project, payment, may(amount), optional("reason", "string", "Why.")),
		entry("wallets.list", "payments", "Lists the wallets of a project or a user.", project, anyUser),
		entry("wallets.balance", "mcp_read", "Shows the signed-in player's soft currency.", project),
		entry("wallets.ledger.list", "mcp_read", "Lists the signed-in player's soft currency movements.", project, limit),

		entry("logic.list", "mcp_read", "Lists a project's rules.", limit, offset, search, projection,
			optional("enabled", "boolean", "Only enabled, or only disabled, rules.")),
		entry("logic.get", "mcp_read", "Shows one rule.", rule),
		entry("logic.create", "logic_write", "Creates a rule.", name, description, triggers, space, enabled, priority,
			optional("conditions", "array", "Stored, but never evaluated.")),
		entry("logic.update", "logic_write", "Changes a rule.", rule, newName, description, triggers, space, enabled, priority),
		entry("logic.delete", "logic_write", "Deletes a rule.", rule),
		entry("logic.dry_run", "logic_write", "Tests a rule, with no side effects.", may(rule), optional("event_data", "object", "The event to test it with.")),

		entry("scheduler.list_tasks", "scheduler", "Lists a project's scheduled tasks.", project, search),
		entry("scheduler.get_task", "scheduler", "Shows one scheduled task.", project, task),
		entry("scheduler.create_task", "scheduler", "Schedules a task.", project, name,
			optional("task_type", "string", "recurring or one_time."),
			optional("cron", "string", "When a recurring task runs, in cron's five fields and UTC."),
			optional("execute_at", "string", `When a one-time task runs, or "now".`),
			optional("payload", "object", `What it runs: {"action": NAME}. A name that the scheduler has not registered does nothing.`),
			optional("cron_expression", "string", "Another name for cron."), optional("run_at", "string", "Another name for execute_at.")),
		entry("scheduler.update_task", "scheduler", "Changes or resumes a scheduled task.", project, task, optional("task_data", "object", "The fields to change.")),
		entry("scheduler.execute_task", "scheduler", "Runs a scheduled task now.", project, task),
		entry("scheduler.cancel_task", "scheduler", "Pauses a scheduled task.", project, task),

		entry("generation.list", "mcp_read", "Lists a project's sandboxes.", project),
		entry("generation.settings.get", "mcp_read", "Shows whether writes are diverted into a sandbox.", project),
		entry("generation.status", "mcp_read", "Shows the active sandbox and any rollout.", project),
		entry("generation.diff_vs_prod", "mcp_read", "Compares a sandbox with production.", project, sandbox),
		entry("generation.diff", "mcp_read", "Compares two sandboxes.", project,
			optional("env_uuid_a", "string", "One sandbox."), optional("env_uuid_b", "string", "The other.")),
		entry("generation.gates", "mcp_read", "Runs the checks that a sandbox must pass to be promoted.", project, env),
		entry("generation.promote", "project_admin", "Promotes a sandbox to production.", project, env,
			optional("strategy", "string", "immediate, canary or blue_green."), optional("require_gates_passed", "boolean", "Refuse unless the gates pass.")),
	})
})

// wellKnownAliases are accepted by the service even when its catalog does not say so. Several hide a write.
var wellKnownAliases = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"auth.me":                  "auth.get_profile",
		"buffs.revoke":             "buffs.cancel_buff",
		"dna.data.set":             "projects.patch_data",
		"projects.update_settings": "projects.patch_data",
		"hosting.release.prune":    "hosting.release.delete",
		"logic.templates_catalog":  "logic.attach_template",
		"projects.get":             "projects.get_project",
		"projects.get_activity":    "projects.get_stats",
		"projects.get_settings":    "projects.get_data",
		"projects.list":            "projects.get_projects",
		"rules.delete_rules":       "logic.delete",
		"rules.list":               "logic.list",
		"scheduler.list":           "scheduler.list_tasks",
		"scheduler.run_now":        "scheduler.execute_task",
		"wallets.top_up":           "wallets.deposit",
	}
})

func entry(id, capability, summary string, params ...Param) *Action {
	domain, _, _ := strings.Cut(id, ".")
	effect := Writes
	if hasReadingVerb(id) || slices.Contains(describedAsReads, id) {
		effect = Reads
	}
	return &Action{ID: id, Domain: domain, Summary: summary, Capability: capability, Effect: effect, Schema: &Schema{Params: params, Partial: true}}
}

func optional(name, jsonType, description string) Param {
	return Param{Name: name, Types: []string{jsonType}, Description: description}
}

func required(name, jsonType, description string) Param {
	return must(optional(name, jsonType, description))
}

func must(param Param) Param {
	param.Required = true
	return param
}

func may(param Param) Param {
	param.Required = false
	return param
}

func oneOf(param Param, values ...string) Param {
	for _, value := range values {
		param.Enum = append(param.Enum, `"`+value+`"`)
	}
	return param
}
