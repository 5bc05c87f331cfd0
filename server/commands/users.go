package commands

import (
	"context"
	"net/mail"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/wire"
)

const ownerRole = "owner"

func userCommands() []Command {
	notOwner := func(user mcpclient.Record) bool { return user.Text("role") != ownerRole }
	aUser := func(name string) *target {
		return &target{kind: resource.Users, param: param{name, "id", "The user's id or email. The default is to search for one."}}
	}
	return []Command{
		{
			Name: "showUserInEditor", Title: "Show User", about: aUser("userId"), run: showUser,
			Doc: "Opens a user's record. It is read-only, since the service cannot write another member's data.",
		},
		{Name: "copyUserId", Title: "Copy User ID", about: aUser("userId"), run: copyUserID, Doc: "Copies a user's id."},
		{
			Name: "addUser", Title: "Add User", Writes: true, Icon: "add", Inline: true, On: onBranch(resource.Users), about: aProject, run: addUser,
			Doc:    "Asks, and makes someone a member of the project.",
			params: []param{{"email", "string", "The email of their account."}, {"role", "string", "Their role. The default is member."}},
		},
		{
			Name: "setUserRole", Title: "Change Role", Writes: true, about: aUser("user"), When: notOwner, run: setUserRole,
			Doc:    "Asks, and gives a member another of the project's roles.",
			params: []param{{"role", "string", "The new role. The default is to offer the project's."}},
		},
		{
			Name: "removeUser", Title: "Remove User", Writes: true, about: aUser("user"), When: notOwner, run: removeUser,
			Doc: "Asks, and removes a member. Undo adds them again, but cannot bring their data back.",
		},
	}
}

// findUser is findRow for a user, whom an email may name too.
func (c *Call) findUser(ctx context.Context, name string) error {
	if given := c.arg(name); strings.Contains(given, "@") {
		if err := c.findProject(ctx); err != nil {
			return err
		}
		switch users, list, err := c.usersWithEmail(ctx, given); {
		case err != nil:
			return err
		case len(users) > 1:
			return invalid("Several users have the email %s, among them %s and %s. Give the id.", quote(given), quote(users[0].ID), quote(users[1].ID))
		case len(users) == 1:
			c.args[name], c.record = users[0].ID, users[0] // from here on the id names them
		case list.CutShort:
			return mcpclient.Errorf(mcpclient.Service, "The email %s cannot be looked up. %s", quote(given), list.Shortfall())
		default:
			return mcpclient.Errorf(mcpclient.NotFound, "No user of %s has the email %s.", c.projectName(ctx), quote(given))
		}
	} else if given != "" && (!isDigits(given) || given[0] == '0') {
		return invalid("%s is neither an email nor a user id, which is a positive whole number.", quote(given))
	}
	return c.findRow(ctx, resource.Users, name)
}

// usersWithEmail reads the whole list, since only its end shows that no second user has the email.
func (c *Call) usersWithEmail(ctx context.Context, email string) (users []mcpclient.Record, list *mcpclient.Pager, err error) {
	if list, err = c.Client.Walk(ctx, *resource.Users.List, c.project, nil); err != nil {
		return nil, nil, err
	}
	for _, user := range list.Rows {
		if user.ID != "" && strings.EqualFold(strings.TrimSpace(user.Text("email")), email) {
			users = append(users, user)
		}
	}
	c.Client.Bookmark(list, users)
	return users, list, nil
}

// userName names the user in a sentence: by email where that is at hand, and always by id.
func (c *Call) userName() string {
	id := "user " + mcpclient.Line(c.row.ID, 80)
	if name := c.rowName(); name != c.row.ID {
		return mcpclient.Line(name, 80) + " (" + id + ")"
	}
	return id
}

// readMember gets the record of a user whose membership is to change, and refuses the owner.
func (c *Call) readMember(ctx context.Context) (err error) {
	if c.record.JSON == "" {
		err = c.readRow(ctx)
	}
	if err == nil && !c.Command.appliesTo(c.record) {
		err = invalid("Nothing was sent: %s owns the project, and the service cannot remove an owner or change their role.", c.userName())
	}
	return err
}

func showUser(_ context.Context, c *Call) (Result, error) { return Result{URI: c.row.URI()}, nil }

func copyUserID(ctx context.Context, c *Call) (Result, error) {
	return c.copy(ctx, "user id", c.row.ID)
}

// role returns one of the project's roles, spelled as the service has it. current is not offered.
func (c *Call) role(ctx context.Context, title, current string) (string, error) {
	given := c.arg("role")
	if strings.EqualFold(given, ownerRole) {
		return "", invalid("Nothing was sent: the service cannot make someone the owner.")
	}
	var names []string
	roles, _ := c.Client.All(ctx, resource.Roles, c.project) // a key may manage members and not read roles
	for _, role := range roles {
		if name := role.Text("name", "id"); name != "" && name != ownerRole {
			names = append(names, name)
		}
	}
	if len(names) == 0 && given != "" {
		return given, nil
	} else if len(names) == 0 {
		names = []string{"member", "viewer", "admin"}
	}
	if given != "" {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, given) }); i >= 0 {
			return names[i], nil
		}
		return "", invalid("There is no role %s. Choose from %s.", quote(given), mcpclient.Line(strings.Join(names, ", "), 300))
	}
	var items []wire.PickItem
	for _, name := range names {
		if name != current {
			items = append(items, wire.PickItem{ID: name, Label: mcpclient.Line(name, 80)})
		}
	}
	return c.Choose(ctx, "role", title, items)
}

func parseEmail(email string) (string, error) {
	if address, err := mail.ParseAddress(email); err != nil || address.Address != email {
		return "", invalid("%s is not one email address.", quote(email))
	}
	return email, nil
}

func addUser(ctx context.Context, c *Call) (Result, error) {
	email, err := ask(ctx, c, question{name: "email", prompt: "Email of the new member"}, parseEmail)
	if err != nil {
		return Result{}, err
	}
	// Adding a member again might change their role, and undoing that would remove them.
	members, list, err := c.usersWithEmail(ctx, email)
	if len(members) > 0 {
		c.row, c.record = resource.Users.Row(c.project, members[0].ID), members[0]
		return Result{}, invalid("Nothing was sent: %s is a member already%s", c.userName(), c.in(ctx))
	} else if err != nil && mcpclient.KindOf(err) != mcpclient.Forbidden { // a key may add members that it cannot list
		return Result{}, err
	}
	isNew := err == nil && !list.CutShort
	role, shown := "member", mcpclient.Line(email, 80)
	if c.arg("role") != "" || c.arg("email") == "" {
		if role, err = c.role(ctx, "Role of "+shown, ""); err != nil {
			return Result{}, err
		}
	}
	what := shown + " as " + quote(role)
	_, err = c.perform(ctx, write{
		summary: "Add " + what, ask: true, action: resource.ActionAddUser, params: mcpclient.Params{"email": email, "role": role},
		whyFinal: "the service did not show that the user was new. Remove User removes them",
		undo: func(reply mcpclient.Record) []changes.InverseStep {
			if id := reply.Text("user.user_id", "user.id", "user_id"); id != "" && isNew {
				return undoBy(resource.ActionRemoveUser, mcpclient.Params{"user_id": resource.IDValue(id)}, roleOf(id, role))
			}
			return nil
		},
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Message: "Added " + what + c.in(ctx)}
	if added, _, _ := c.usersWithEmail(ctx, email); len(added) == 1 {
		at := resource.Users.Row(c.project, added[0].ID)
		c.Tree.Pin(at)
		result.Reveal = at.NodeID()
	}
	return result, nil
}

func roleOf(user, role string) changes.Field {
	return changes.Field{Kind: resource.Users.Name, ID: user, Name: "role", Value: role}
}

// changeMember asks, and sends a write about the user. undoAction gives them back the role in their record.
func (c *Call) changeMember(ctx context.Context, w write, undoAction string) error {
	id, role := resource.IDValue(c.row.ID), c.record.Text("role")
	w.ask, w.params["user_id"], w.whyFinal = true, id, "the role that they had is not known"
	if role != "" {
		w.undo = func(mcpclient.Record) []changes.InverseStep {
			newRole, _ := w.params["role"].(string)
			return undoBy(undoAction, mcpclient.Params{"user_id": id, "role": role}, roleOf(c.row.ID, newRole))
		}
	}
	w.recheck = func(ctx context.Context) (err error) {
		if !c.Confirmed { // a colleague may have changed the role while the question was open
			err = c.readRow(ctx)
		}
		if now := c.record.Text("role"); err == nil && now != role {
			err = mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: the role of %s has changed to %s meanwhile.", c.userName(), quote(now))
		}
		return err
	}
	_, err := c.perform(ctx, w)
	return err
}

func setUserRole(ctx context.Context, c *Call) (Result, error) {
	if err := c.readMember(ctx); err != nil {
		return Result{}, err
	}
	name, before := c.userName(), c.record.Text("role")
	role, err := c.role(ctx, "New role of "+name, before)
	if err != nil {
		return Result{}, err
	} else if role == before {
		return Result{Message: "Nothing was sent: " + name + " has the role " + quote(role) + " already" + c.in(ctx)}, nil
	}
	what := "the role of " + name + " from " + quote(before) + " to " + quote(role)
	w := write{summary: "Change " + what, verb: "Change Role", action: resource.ActionSetUserRole, params: mcpclient.Params{"role": role}}
	if err := c.changeMember(ctx, w, resource.ActionSetUserRole); err != nil {
		return Result{}, err
	}
	return Result{Message: "Changed " + what + c.in(ctx)}, nil
}

func removeUser(ctx context.Context, c *Call) (Result, error) {
	if err := c.readMember(ctx); err != nil {
		return Result{}, err
	}
	name := c.userName()
	w := write{
		summary: "Remove " + name, detail: "Undo can add them again, but cannot bring back their data.",
		action: resource.ActionRemoveUser, params: mcpclient.Params{},
	}
	if err := c.changeMember(ctx, w, resource.ActionAddUser); err != nil {
		return Result{}, err
	}
	return Result{Message: "Removed " + name + " from " + c.projectName(ctx) + "."}, nil
}
