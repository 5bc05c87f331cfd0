package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

func memberActions() []*action {
	const role = "role:string=admin|member|viewer"
	return []*action{
		{id: "projects.get_users", summary: "List a project's users.",
			params: inProject + "role:string is_active:boolean" + paged, effect: effectRead, run: listUsers},
		{id: "projects.add_user", summary: "Make someone a member of a project.",
			params: inProject + "user_id:integer email:string " + role, effect: effectMutate, run: addUser},
		{id: "projects.update_user_role", summary: "Change a member's role.",
			params: inProject + "user_id:integer! " + role + "!", effect: effectMutate, run: on(changeableMember, updateUserRole)},
		{id: "projects.remove_user", summary: "Take a member out of a project.",
			params: inProject + "user_id:integer!", effect: effectDestructive, run: removeUser},
		{id: "rbac.get_roles", summary: "List the roles that members can have.", params: inProject, effect: effectRead, run: listRoles},
	}
}

type member struct {
	id              int64
	email, role     string
	active, removed bool
}

// member derives the nth user, so that no user needs storing.
func (p *projectState) member(n int) member {
	m := member{id: int64(UserID + n), role: "member", active: n%17 != 0 || n < 3}
	if m.email = "player" + strconv.FormatInt(m.id, 10) + "@example.com"; n == 0 {
		m.email, m.role = "demo@example.com", "owner"
	} else if n < 3 {
		m.role = "admin"
	}
	return cmp.Or(p.members[m.id], m)
}

func (p *projectState) memberByID(id int64) (member, *failure) {
	if id >= UserID && id < UserID+int64(p.users) {
		if m := p.member(int(id - UserID)); !m.removed {
			return m, nil
		}
	}
	return member{}, missing("Project %d has no user %d.", p.id, id)
}

func (p *projectState) memberCount() int {
	count := p.users
	for _, m := range p.members {
		if m.removed {
			count--
		}
	}
	return count
}

func (c *call) user(m member) *node {
	idKey := "user_id"
	if c.options.AlternateIDs {
		idKey = "id"
	}
	return rawNode(fmt.Sprintf(`{%q:%d,"email":%s,"role":%q,"is_active":%t,"data":{"level":%d}}`,
		idKey, m.id, quote(m.email), m.role, m.active, 1+(m.id-UserID)*7%40))
}

func listUsers(c *call) (*node, *failure) {
	p := c.project
	total, user := p.users, func(n int) *node { return c.user(p.member(n)) }
	if role, active := c.text("role"), c.params.get("is_active"); role != "" || active.given() || p.memberCount() < total {
		var found []member
		for n := range total {
			if m := p.member(n); !m.removed && (role == "" || role == m.role) && (!active.given() || active.is('t') == m.active) {
				found = append(found, m)
			}
		}
		total, user = len(found), func(i int) *node { return c.user(found[i]) }
	}
	page := c.page("users", usersPageSize, total, user)
	if c.options.RESTNames {
		page = page.rename("users", "members").rename("count", "total").with("total", total)
	}
	return c.dataWrapped(page), nil
}

func (p *projectState) refuseMembersOnFreePlan() *failure {
	if p.anonymous {
		return fail(http.StatusForbidden, "forbidden", "Adding and removing members needs the Launch plan or above.")
	}
	return nil
}

func addUser(c *call) (*node, *failure) {
	p, email, id := c.project, strings.ToLower(c.text("email")), c.params.get("user_id").integer()
	if err := p.refuseMembersOnFreePlan(); err != nil {
		return nil, err
	}
	added := member{id: int64(UserID + p.users), email: email, active: true}
	for n := range p.users {
		if m := p.member(n); m.email == email || m.id == id {
			if added = m; !m.removed {
				return nil, fail(http.StatusConflict, "invalid_parameters", "%s is a member already.", m.email)
			}
		}
	}
	if !strings.Contains(added.email, "@") {
		return nil, missing("No account has that id or email.")
	}
	added.role, added.removed = cmp.Or(c.text("role"), "member"), false
	p.users = max(p.users, int(added.id-UserID)+1)
	p.members[added.id] = added
	return object("success", true, "user", c.user(added)), nil
}

// changeableMember is the member that the call names, who cannot be the owner.
func changeableMember(c *call) (member, *failure) {
	m, err := c.project.memberByID(c.params.get("user_id").integer())
	if err == nil && m.role == "owner" {
		err = fail(http.StatusForbidden, "forbidden", "The owner's membership cannot be changed.")
	}
	return m, err
}

func updateUserRole(c *call, m member) (*node, *failure) {
	m.role = c.text("role")
	c.project.members[m.id] = m
	return object("success", true, "message", "The role was changed."), nil
}

func removeUser(c *call) (*node, *failure) {
	m, err := changeableMember(c)
	if err = cmp.Or(c.project.refuseMembersOnFreePlan(), err); err != nil {
		return nil, err
	}
	m.removed = true
	c.project.members[m.id] = m
	return object("success", true, "message", "The member was removed."), nil
}

func listRoles(*call) (*node, *failure) {
	var roles []*node
	for i, name := range []string{"owner", "admin", "member", "viewer"} {
		roles = append(roles, object("id", i+1, "name", name, "is_system", true))
	}
	return object("roles", roles), nil
}
