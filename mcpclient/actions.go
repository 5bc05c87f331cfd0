package mcpclient

import (
	"maps"
	"slices"
	"strings"
)

// An Action is one that this program sends of its own accord.
type Action struct {
	ID     string
	Effect Effect
	// Params are those that the program may send, besides project_id.
	Params []string
}

// An Effect is what an action may change.
type Effect int

// The effects. An action that nobody has declared has the first.
const (
	// WritesProject may change anything in its project.
	WritesProject Effect = iota
	// WritesDomain changes records of its own domain, and with them the project's figures and data.
	WritesDomain
	Reads
)

var declared = map[string]Action{}

// Declare tells every client what an action does, and returns its id. Reads are
// retried and pass no guard, and a write outdates only what it may have changed.
// It is for package-level declarations, and not safe for concurrent use.
func Declare(id string, effect Effect, params ...string) string {
	params = slices.Concat(declared[id].Params, params)
	slices.Sort(params)
	declared[id] = Action{id, effect, slices.Compact(params)}
	return id
}

// Declared returns the declared actions, by id.
func Declared() []Action {
	return slices.SortedFunc(maps.Values(declared), func(a, b Action) int { return strings.Compare(a.ID, b.ID) })
}

// The actions about the account, a project and its data. Package resource declares the rest.
var (
	ActionGetProfile    = Declare("auth.get_profile", Reads)
	ActionListProjects  = Declare("projects.get_projects", Reads, "limit", "offset")
	ActionGetProject    = Declare("projects.get_project", Reads)
	ActionGetStats      = Declare("projects.get_stats", Reads)
	ActionUpdateProject = Declare("projects.update_project", WritesProject, "name", "data")
	ActionGetData       = Declare("projects.get_data", Reads, "path", "detail", "key_after", "key_limit", "item_offset", "item_limit", "offset", "max_chars")
	ActionPatchData     = Declare("projects.patch_data", WritesProject, "path", "value", "write_mode", "ops", "dry_run", "expected_sha256", "allow_shrink")

	actionPing        = Declare("system.ping", Reads)
	actionDescribe    = Declare("discovery.describe", Reads, "action")
	actionSandboxMode = Declare("generation.settings.get", Reads)
)

// IsKnownRead reports whether action is declared to change nothing.
func IsKnownRead(action string) bool { return declared[action].Effect == Reads }

// IsAccountAction reports whether action is known to be about no project.
func IsAccountAction(action string) bool {
	return action == ActionGetProfile || action == ActionListProjects || action == actionPing || action == actionDescribe
}
