package emulator

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

const badCredential = "The credential is missing, unknown or expired."

// Permission is a set of rights. A step needs its right on both the key and the
// account's role in the project.
type Permission uint

// The rights, and their common sets.
const (
	Read Permission = 1 << iota
	Write
	Payments
	SchedulerRead
	SchedulerWrite
	SchedulerExecute
	SchedulerDelete
	operate // for the platform's staff; no tenant has it

	SchedulerAll   = SchedulerRead | SchedulerWrite | SchedulerExecute | SchedulerDelete
	AllPermissions = Read | Write | Payments | SchedulerAll
)

func (p Permission) has(needed Permission) bool { return p&needed == needed }

// grant is what a key or an access token may do.
type grant struct {
	permissions Permission
	project     int64 // the only project, for a bound key
	anonymous   bool
	expires     time.Time
	signIn      *device // the sign-in that an access token came from
}

// AddKey makes the service accept a key, or changes what one may do. A project
// other than 0 binds the key to it.
func (s *Server) AddKey(key string, project int64, permissions Permission) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants[key] = &grant{permissions: permissions, project: project}
}

// RevokeKey makes the service reject a key, an access token or a refresh token.
func (s *Server) RevokeKey(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.grants, key)
	delete(s.refreshes, key)
}

// SetPermissions changes the account's role in a project, for every key.
func (s *Server) SetPermissions(project int64, permissions Permission) {
	s.withProject(project, func(p *projectState) { p.role = permissions })
}

// grantFor returns nil for a credential that is not good. The caller holds the lock.
func (s *Server) grantFor(key string) *grant {
	g := s.grants[key]
	if g == nil || !g.expires.IsZero() && !s.now().Before(g.expires) {
		return nil
	}
	return g
}

// rejectsCredential reports whether the whole request gets a 401. Public
// actions succeed even with a bad credential.
func (s *Server) rejectsCredential(x *exchange) bool {
	s.mu.Lock()
	good := s.grantFor(x.Key) != nil
	s.mu.Unlock()
	return !good && !x.options.UnauthorizedInSteps && slices.ContainsFunc(x.Steps, func(step Step) bool {
		a := s.findAction(step.Action, x.options)
		return a == nil || a.scope != scopePublic
	})
}

// projectID finds the project that a step works in.
func (c *call) projectID() (int64, *failure) {
	var inContext int64
	if c.batch != nil {
		inContext = c.batch.context.get("project_id").integer()
	}
	named := c.params.get("project_id").integer()
	if strings.HasPrefix(c.action.id, "logic.") {
		named = c.params.get("_project_id").integer()
	}
	readsParams := c.batch == nil || c.options.Classic || c.grant.project != 0 && inContext == 0
	switch {
	case readsParams && named != 0:
		return named, nil
	case inContext != 0 && named != 0 && named != inContext:
		return 0, fail(http.StatusBadRequest, "ambiguous_project_context",
			"The context names project %d, but the step names project %d.", inContext, named)
	case inContext != 0:
		return inContext, nil
	case c.grant.project != 0:
		return c.grant.project, nil
	}
	return Platform, nil
}

// authorize sets the call's project, if the credential may run the action there.
func (c *call) authorize() *failure {
	if c.action.scope == scopePublic {
		return nil
	}
	if c.grant == nil {
		return fail(http.StatusUnauthorized, "unauthorized", badCredential)
	}
	if c.action.scope == scopeAccount {
		return nil
	}
	id, err := c.projectID()
	if err != nil {
		return err
	}
	c.project = c.server.projects[id]
	switch {
	case c.grant.project != 0 && c.grant.project != id:
		return fail(http.StatusForbidden, "forbidden", "This key is bound to project %d.", c.grant.project)
	case c.project == nil:
		return missing("Project %d does not exist.", id)
	case c.project.anonymous && c.grant.project != id:
		return fail(http.StatusForbidden, "membership_required", "The account is not a member of project %d.", id)
	case !c.grant.permissions.has(c.action.permissions()):
		return fail(http.StatusForbidden, "service_cap_denied", "The key may not call %s.", c.action.id)
	case !c.project.role.has(c.action.permissions()):
		return fail(http.StatusForbidden, "permission_denied", "Your role in project %d may not call %s.", id, c.action.id)
	}
	return nil
}
