package emulator

import (
	"crypto/rand"
	"slices"
	"strings"
)

// ProtectedSecret is what [Options.LeakProtected] exposes.
const ProtectedSecret = "planted-protected-value-4be1f07a"

const firstAnonymousProject = 900000

func projectActions() []*action {
	return []*action{
		{id: "auth.get_profile", summary: "Show who the credential belongs to.", aliases: []string{"auth.me"},
			effect: effectRead, scope: scopeAccount, run: getProfile},
		{id: "projects.get_projects", summary: "List the projects that you can open.", aliases: []string{"projects.list"},
			params: "is_active:boolean search:string" + paged, effect: effectRead, scope: scopeAccount, run: listProjects},
		{id: "projects.get_project", summary: "Read a project's record, with its data.", aliases: []string{"projects.get"},
			params: inProject, effect: effectRead, run: getProject},
		{id: "projects.get_stats", summary: "Count a project's users, requests and active buffs.",
			params: inProject, effect: effectRead, run: getStats},
		{id: "projects.update_project", summary: "Change a project's name, description or settings.",
			params: inProject + "name:string description:string is_active:boolean config:object data:object",
			effect: effectMutate, run: updateProject},
		{id: "projects.create_project_anonymous", summary: "Create a project with no account. Its key is shown once.",
			params: "name:string! description:string", effect: effectMutate, scope: scopePublic, run: createAnonymousProject},
	}
}

func getProfile(c *call) (*node, *failure) {
	profile := object("user_id", UserID, "email", "demo@example.com", "username", "demo", "display_name", "Demo Account", "role", "owner")
	if c.grant.anonymous {
		profile = profile.with("email", nil, "username", "anonymous", "display_name", "Anonymous")
	}
	return c.dataWrapped(c.restWrapped("profile", profile)), nil
}

func listProjects(c *call) (*node, *failure) {
	projects := c.server.listed
	if own := c.server.projects[c.grant.project]; own != nil {
		projects = []*projectState{own}
	}
	projects = slices.DeleteFunc(slices.Clone(projects), func(p *projectState) bool { return !c.matches(p.record, "is_active") })
	return c.page("projects", defaultPageSize, len(projects), func(i int) *node {
		row := projects[i].record.with("stats", projects[i].stats())
		if c.options.AlternateIDs {
			return row.rename("id", "project_id")
		}
		return row
	}), nil
}

func getProject(c *call) (*node, *failure) {
	rights, data := c.grant.permissions&c.project.role, c.visibleData()
	record := c.project.record.with("data", data, "config", data.get("config"),
		"scheduler_read", rights.has(SchedulerRead), "scheduler_write", rights.has(SchedulerWrite))
	if c.options.LeakProtected {
		record = record.with("protected", object("signing", ProtectedSecret))
	}
	return record, nil
}

func (p *projectState) stats() *node {
	return object("users", p.memberCount(), "requests", p.requests, "active_buffs", len(p.activeBuffs(entity{"project", p.id})))
}

func getStats(c *call) (*node, *failure) {
	stats := c.project.stats()
	if c.options.RESTNames {
		stats = stats.rename("users", "total_users")
	}
	return c.dataWrapped(stats), nil
}

func updateProject(c *call) (*node, *failure) {
	if name := c.params.get("name"); name != nil && strings.TrimSpace(name.text()) == "" {
		return nil, invalid("A project's name cannot be empty.")
	}
	p := c.project
	p.record = p.record.merge(c.params.pick("name", "description", "is_active")).with("updated_at", c.now)
	if data := c.params.get("data"); data.given() && c.options.UpdateReplacesData {
		p.data = data
	} else if data.given() {
		p.data = p.data.merge(data)
	}
	if config := c.params.get("config"); config.given() {
		p.data = p.data.with("config", p.data.get("config").merge(config))
	}
	return getProject(c)
}

func createAnonymousProject(c *call) (*node, *failure) {
	if strings.TrimSpace(c.text("name")) == "" {
		return nil, invalid("A project's name cannot be empty.")
	}
	p := c.server.addProject(int64(firstAnonymousProject+c.server.nextSerial()), c.text("name"), c.text("description"), c.now)
	p.anonymous, p.users = true, 1
	key := "anon_ask_" + rand.Text()
	c.server.grants[key] = &grant{permissions: AllPermissions &^ Payments, project: p.id, anonymous: true}
	return object("project_id", p.id, "user_id", UserID, "user_api_key", key, "project_api_key", key,
		"session_token", rand.Text(), "project", p.record.pick("id", "name")), nil
}
