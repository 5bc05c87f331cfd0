package catalog

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
)

// An Effect is what running an action does, in the service's words.
type Effect string

// The effects, from harmless to worst. The empty one is unknown.
const (
	Reads    Effect = "read"
	Writes   Effect = "write"
	Destroys Effect = "destructive"
)

// parseEffect believes the worst of the row's several claims.
func parseEffect(raw gjson.Result) Effect {
	kind, hint := raw.Get("kind").Str, raw.Get("read_only_hint")
	switch {
	case kind == "destructive" || raw.Get("destructive").Bool():
		return Destroys
	case raw.Get("external_side_effect").Bool() || hint.Type == gjson.False:
		return Writes
	case kind == "read" || kind == "" && hint.Type == gjson.True:
		return Reads
	case kind != "" && kind != "evaluate": // a dry run or a preview, which proves neither
		return Writes
	}
	return ""
}

// IsRead reports whether an action is safe to run without asking. The service
// marks some transfers of money and some deletions as reads, so its word counts
// only when the name or the action's description agrees. Everything else, known
// or not, is a write.
func (c *Catalog) IsRead(name string) bool {
	id := c.Resolve(name)
	if mcpclient.IsKnownRead(id) {
		return true
	}
	action := c.Lookup(id)
	if slices.Contains(describedAsReads, id) {
		return action == nil || action.Effect != Writes && action.Effect != Destroys
	}
	return action != nil && action.Effect == Reads && hasReadingVerb(id)
}

// describedAsReads are the actions whose names do not show that they only read,
// but whose descriptions in the vendor's capability matrix do. generation.gates
// is not one: it runs the gates, and a project may promote when they all pass.
var describedAsReads = []string{
	"analytics.archive.query", "analytics.project_snapshot",
	"assets.activity", "assets.export",
	"discovery.changelog", "discovery.domain", "discovery.recipes", "discovery.summary",
	"finance.activity", "finance.portfolio", "finance.project.analytics", "finance.project.portfolio",
	"games.leaderboards.top",
	"generation.diff", "generation.diff_vs_prod", "generation.env_snapshot", "generation.supply_status", "generation.timeline",
	"goals.progress",
	"hosting.bucket.grep", "hosting.quota.breakdown", "hosting.release.diff",
	"logic.diff_versions", "logic.dry_run", "logic.export_json", "logic.mcp_actions_catalog", "logic.signals_catalog",
	"notifications.inbox_list",
	"permissions.effective", "preflight.check", "preflight.simulate",
	"projects.deletion_status",
	"rag.collection_get", "rag.collection_list", "rag.document_list", "rag.ingest_job_status", "rag.memory_get", "rag.memory_search",
	"rbac.check_permission",
	"script.docs", "script.dry_run",
	"system.version",
	"wallets.balance",
}

func hasReadingVerb(id string) bool {
	words := strings.Split(id[strings.LastIndexByte(id, '.')+1:], "_")
	switch words[0] {
	case "get", "list":
		// get_or_create and list_and_clear do more than their first word says.
		return !slices.Contains(words, "or") && !slices.Contains(words, "and")
	case "search", "describe", "status":
		return len(words) == 1
	}
	return false
}

// Risk says in a word or two whether an action writes.
func (c *Catalog) Risk(name string) string {
	action := c.Lookup(name)
	switch {
	case c.IsRead(name):
		return "reads"
	case action == nil || action.Effect != Writes && action.Effect != Destroys:
		return "may write"
	case action.Effect == Destroys:
		return "deletes or destroys"
	}
	return "writes"
}

// NeedsProject reports whether an action works inside a project, as nearly all
// do, and not on the account or the service as a whole.
func (c *Catalog) NeedsProject(name string) bool {
	if param := c.Schema(name).Param("project_id"); param != nil && param.Required {
		return true
	}
	return !hasAnyPrefix(c.Resolve(name), "auth.", "discovery.", "system.", "user.", "projects.get_projects", "projects.create_project")
}
