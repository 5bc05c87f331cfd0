package agent

import (
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
)

// accountWide are the starts of the actions that work on the account or across
// projects, whichever project the call is sent in. The catalog does not mark
// them, so this goes by their names.
var accountWide = []string{
	"apikeys.", "messaging.", "channels.", "notifications.", "web_push.",
	"auth.", "user.", "profile.", "social.", "operators.", "platform.", "business.", "dna.lineage.",
	"projects.get_projects", "projects.catalog_summaries", "projects.create_", "projects.join", "projects.import_", "projects.membership.",
	"finance.portfolio", "finance.activity", "finance.dashboard_bundle", "finance.pay.",
	"scheduler.get_all_db_tasks", "discovery.job_status",
	"commands.", "organelle.", // they run any other action
}

func isAccountWide(known *catalog.Catalog, action string) bool {
	id := loosely(known.Resolve(strings.ToLower(strings.TrimSpace(action))))
	return !strings.HasPrefix(id, "messaging_project_mailbox_") &&
		slices.ContainsFunc(accountWide, func(start string) bool { return strings.HasPrefix(id, loosely(start)) })
}

// loosely spells an action in one way, since the service may take another case, or underscores for dots.
func loosely(action string) string {
	return strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToLower(action))
}

// checkAction refuses an action that could work outside the boundary.
func (p Policy) checkAction(known *catalog.Catalog, action string) error {
	switch {
	case p.Boundary == 0:
	case isAccountWide(known, action):
		return p.outside("%s works on the account or across projects", quote(action))
	case known.Lookup(action) == nil && (known.Complete() || strings.HasPrefix(catalog.Letters(action), "project")):
		return p.outside("%s is not in the catalog, so its reach is unknown", quote(action))
	}
	return nil
}

// checkFindings refuses JSON that refers to anything outside the boundary.
func (p Policy) checkFindings(known *catalog.Catalog, found findings) error {
	for _, project := range found.projects {
		if err := p.checkProject(project); err != nil {
			return err
		}
	}
	for _, action := range found.actions {
		if p.Boundary != 0 && isAccountWide(known, action) {
			return p.checkAction(known, action)
		}
	}
	return nil
}

func (p Policy) checkProject(project mcpclient.ProjectID) error {
	switch {
	case p.Boundary == 0 || project == p.Boundary:
		return nil
	case project == unclearProject:
		return p.outside("this names a project by something other than that id")
	}
	return p.outside("this names project %s", project)
}

func (p Policy) outside(reason string, args ...any) error {
	return mcpclient.Errorf(mcpclient.Forbidden, "Nothing was sent: this server is confined to project "+p.Boundary.String()+", and "+reason+".", args...)
}
