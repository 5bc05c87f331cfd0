package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// memberChanges holds what has been done to members, by user id. All else about them is derived.
const memberChanges List = "member changes"

func memberActions() []*action {
	const role = "role:string=admin|member|viewer"
	return []*action{
		{id: "projects.get_users", summary: "List a project's users.",
			params: inProject + "role:string is_active:boolean" + paged, effect: effectRead, needs: Read, run: listUsers},
		{id: "projects.add_user", summary: "Make someone a member of a project.",
			params: inProject + "user_id:integer email:string " + role, effect: effectMutate, needs: Write, run: addUser},
		{id: "projects.update_user_role", summary: "Change a member's role.",
			params: inProject + "user_id:integer! " + role + "!", effect: effectMutate, needs: Write, run: updateUserRole},
		{id: "projects.remove_user", summary: "Take a member out of a project.",
			params: inProject + "user_id:integer!", effect: effectDestructive, needs: Write, run: removeUser},
		{id: "rbac.get_roles", summary: "List the roles that members can have.", params: inProject, effect: effectRead, needs: Read, run: listRoles},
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
	if len(p.lists[memberChanges]) > 0 {
		if i := p.rowIndex(memberChanges, strconv.FormatInt(m.id, 10)); i >= 0 {
			changed := p.lists[memberChanges][i]
			m.email, m.role, m.active, m.removed = changed.get("email").text(), changed.get("role").text(), changed.get("active").is('t'), changed.get("removed").is('t')
		}
	}
	return m
}

func (p *projectState) setMember(m member) {
	p.setRow(memberChanges, object("id", strconv.FormatInt(m.id, 10), "email", m.email, "role", m.role, "active", m.active, "removed", m.removed))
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
	for _, changed := range p.lists[memberChanges] {
		if changed.get("removed").is('t') {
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
	p.setMember(added)
	return object("success", true, "user", c.user(added)), nil
}

// changeableMember is the member that the call names, who cannot be the owner.
func (c *call) changeableMember() (member, *failure) {
	m, err := c.project.memberByID(c.params.get("user_id").integer())
	if err == nil && m.role == "owner" {
		err = fail(http.StatusForbidden, "forbidden", "The owner's membership cannot be changed.")
	}
	return m, err
}

func updateUserRole(c *call) (*node, *failure) {
	m, err := c.changeableMember()
	if err != nil {
		return nil, err
	}
	m.role = c.text("role")
	c.project.setMember(m)
	return object("success", true, "message", "The role was changed."), nil
}

func removeUser(c *call) (*node, *failure) {
	m, err := c.changeableMember()
	if err = cmp.Or(c.project.refuseMembersOnFreePlan(), err); err != nil {
		return nil, err
	}
	m.removed = true
	c.project.setMember(m)
	return object("success", true, "message", "The member was removed."), nil
}

func listRoles(*call) (*node, *failure) {
	var roles []*node
	for i, name := range []string{"owner", "admin", "member", "viewer"} {
		roles = append(roles, object("id", i+1, "name", name, "is_system", true))
	}
	return object("roles", roles), nil
}
