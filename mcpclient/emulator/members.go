package emulator

import "fmt"

func memberActions() []*action {
	return []*action{
		{id: "projects.get_users", summary: "List a project's users.",
			params: inProject + "role:string is_active:boolean" + paged, effect: effectRead, needs: Read, run: listUsers},
	}
}

// userTraits derives the nth user, so that no user needs storing.
func userTraits(n int) (role string, active bool) {
	switch {
	case n == 0:
		return "owner", true
	case n < 3:
		return "admin", true
	}
	return "member", n%17 != 0
}

func (c *call) user(n int) *node {
	idKey, email := "user_id", fmt.Sprintf("player%d@example.com", UserID+n)
	if c.options.AlternateIDs {
		idKey = "id"
	}
	if n == 0 {
		email = "demo@example.com"
	}
	role, active := userTraits(n)
	return rawNode(fmt.Sprintf(`{%q:%d,"email":%q,"role":%q,"is_active":%t,"data":{"level":%d}}`,
		idKey, UserID+n, email, role, active, 1+n*7%40))
}

func listUsers(c *call) (*node, *failure) {
	total, user := c.project.users, c.user
	if wantedRole, wantedActive := c.text("role"), c.params.get("is_active"); wantedRole != "" || wantedActive.given() {
		var found []int
		for n := range total {
			role, active := userTraits(n)
			if (wantedRole == "" || wantedRole == role) && (!wantedActive.given() || wantedActive.is('t') == active) {
				found = append(found, n)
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
