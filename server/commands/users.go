package commands

import (
	"cmp"
	"context"
	"net/mail"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const ownerRole = "owner"

func userCommands() []Command {
	notOwner := func(user mcpclient.Record) bool { return user.Text("role") != ownerRole }
	return []Command{
		{
			Name: "showUserInEditor", Title: "Show User", On: on("user"), run: with(showUser),
			Doc: "Opens a user's record. It is read-only, since the service cannot write another member's data.",
		},
		{Name: "copyUserId", Title: "Copy User ID", On: on("user"), run: with(copyUserID), Doc: "Copies a user's id."},
		{
			Name: "addUser", Title: "Add User", Writes: true, Icon: "add", Inline: true, On: on("users"), run: with(addUser),
			Doc: "Asks, and makes someone a member of the project.",
		},
		{
			Name: "setUserRole", Title: "Change Role", Writes: true, On: on("user"), When: notOwner, run: with(setUserRole),
			Doc: "Asks, and gives a member another of the project's roles.",
		},
		{
			Name: "removeUser", Title: "Remove User", Writes: true, On: on("user"), When: notOwner, run: with(removeUser),
			Doc: "Asks, and removes a member. Undo adds them again, but cannot bring their data back.",
		},
	}
}

// user returns the user that the command is about. One who was named by id has only that.
func (c *Call) user(ctx context.Context, name string, given wire.ID) (resource.Ref, mcpclient.Record, error) {
	var found mcpclient.Record
	if email := strings.TrimSpace(string(given)); strings.Contains(email, "@") {
		project, err := c.project(ctx)
		if err == nil {
			found, err = c.userByEmail(ctx, project, email)
		}
		if err != nil {
			return resource.Ref{}, found, err
		}
		given = wire.ID(found.ID)
	} else if given != "" && (!isDigits(email) || email[0] == '0') {
		return resource.Ref{}, found, mcpclient.Errorf(mcpclient.Invalid, "%s is neither an email nor a user id, which is a positive whole number.", quote(email))
	}
	project, user, err := c.row(ctx, resource.Users, name, given)
	return resource.Users.Row(project, user.ID), cmp.Or(found, user), err
}

// userByEmail reads the whole list, since only its end shows that no second user has the email.
func (c *Call) userByEmail(ctx context.Context, project mcpclient.ProjectID, email string) (mcpclient.Record, error) {
	pager, err := c.Client.Walk(ctx, *resource.Users.List, project, nil)
	if err != nil {
		return mcpclient.Record{}, err
	}
	var matches []mcpclient.Record
	for _, user := range pager.Rows {
		if user.ID != "" && strings.EqualFold(strings.TrimSpace(user.Text("email")), email) {
			matches = append(matches, user)
		}
	}
	switch {
	case len(matches) > 1:
		return mcpclient.Record{}, mcpclient.Errorf(mcpclient.Invalid, "Several users have the email %s, among them %s and %s. Give the id.", quote(email), quote(matches[0].ID), quote(matches[1].ID))
	case len(matches) == 1:
		c.Client.Bookmark(pager, matches)
		return matches[0], nil
	case pager.CutShort:
		return mcpclient.Record{}, mcpclient.Errorf(mcpclient.Service, "The email %s cannot be looked up. %s", quote(email), pager.Shortfall())
	}
	return mcpclient.Record{}, mcpclient.Errorf(mcpclient.NotFound, "No user of %s has the email %s.", c.Named(ctx, project), quote(email))
}

// userName names a user in a sentence: by email where that is at hand, and always by id.
func (c *Call) userName(at resource.Ref, user mcpclient.Record) string {
	id := "user " + mcpclient.Line(at.ID, 80)
	if name := c.rowName(at, user); name != at.ID {
		return mcpclient.Line(name, 80) + " (" + id + ")"
	}
	return id
}

// member is user, for a change of membership: with their record as it is now, and never the owner.
func (c *Call) member(ctx context.Context, given wire.ID) (resource.Ref, mcpclient.Record, error) {
	at, user, err := c.user(ctx, "user", given)
	if err == nil && user.JSON == "" {
		user, err = at.Read(ctx, c.Client)
	}
	if err == nil && !c.Command.appliesTo(user) {
		err = mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: %s owns the project, and the service cannot remove an owner or change their role.", c.userName(at, user))
	}
	return at, user, err
}

type userIDArguments struct {
	UserID wire.ID `json:"userId" doc:"The user's id or email. The default is to search for one."`
}

func showUser(ctx context.Context, c *Call, args userIDArguments) (Result, error) {
	at, _, err := c.user(ctx, "userId", args.UserID)
	if err != nil {
		return Result{}, err
	}
	return Result{URI: at.URI()}, nil
}

func copyUserID(ctx context.Context, c *Call, args userIDArguments) (Result, error) {
	at, _, err := c.user(ctx, "userId", args.UserID)
	if err != nil {
		return Result{}, err
	}
	return c.copy(ctx, "user id", at.ID)
}

// role returns one of the project's roles, spelled as the service has it. current is not offered.
func (c *Call) role(ctx context.Context, project mcpclient.ProjectID, given, title, current string) (string, error) {
	if given = strings.TrimSpace(given); strings.EqualFold(given, ownerRole) {
		return "", mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: the service cannot make someone the owner.")
	}
	var names []string
	roles, _ := c.Client.All(ctx, resource.Roles, project) // a key may manage members and not read roles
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
		return "", mcpclient.Errorf(mcpclient.Invalid, "There is no role %s. Choose from %s.", quote(given), mcpclient.Line(strings.Join(names, ", "), 300))
	}
	var items []wire.PickItem
	for _, name := range names {
		if name != current {
			items = append(items, wire.PickItem{ID: name, Label: mcpclient.Line(name, 80)})
		}
	}
	return c.Choose(ctx, "role", wire.PickParams{Title: title, Items: items})
}

type newUserArguments struct {
	Email string `json:"email" doc:"The email of their account."`
	Role  string `json:"role" doc:"Their role. The default is member."`
}

func addUser(ctx context.Context, c *Call, args newUserArguments) (Result, error) {
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	email, err := c.text(ctx, "email", args.Email, wire.InputParams{Prompt: "Email of the new member"}, func(email string) error {
		if address, err := mail.ParseAddress(email); err != nil || address.Address != email {
			return mcpclient.Errorf(mcpclient.Invalid, "%s is not one email address.", quote(email))
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	// Adding a member again might change their role, and undoing that would remove them.
	known, lookup := c.userByEmail(ctx, project, email)
	if lookup == nil {
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: %s is a member already%s", c.userName(resource.Users.Row(project, known.ID), known), c.in(ctx, project))
	}
	role, shown := "member", mcpclient.Line(email, 80)
	if args.Role != "" || args.Email == "" {
		if role, err = c.role(ctx, project, args.Role, "Role of "+shown, ""); err != nil {
			return Result{}, err
		}
	}
	what := shown + " as " + quote(role)
	_, err = c.perform(ctx, write{
		Change: session.Change{Project: project, Summary: "Add " + what, Verb: "Add", Ask: true},
		action: resource.ActionAddUser, params: mcpclient.Params{"email": email, "role": role},
		whyFinal: "the service did not show that the user was new. Remove User removes them",
		undo: func(reply mcpclient.Record) *mcpclient.Step {
			if id := reply.Text("user.user_id", "user.id", "user_id"); id != "" && mcpclient.KindOf(lookup) == mcpclient.NotFound {
				return &mcpclient.Step{Action: resource.ActionRemoveUser, Params: mcpclient.Params{"user_id": resource.IDValue(id)}}
			}
			return nil
		},
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Message: "Added " + what + c.in(ctx, project)}
	if added, err := c.userByEmail(ctx, project, email); err == nil {
		at := resource.Users.Row(project, added.ID)
		c.Tree.Pin(at)
		result.Reveal = at.NodeID()
	}
	return result, nil
}

// membership returns the step that gives a user the role in their record, or nil if it has none.
func membership(action string, user mcpclient.Record) func(mcpclient.Record) *mcpclient.Step {
	return func(mcpclient.Record) *mcpclient.Step {
		if user.Text("role") == "" {
			return nil
		}
		return &mcpclient.Step{Action: action, Params: mcpclient.Params{"user_id": resource.IDValue(user.ID), "role": user.Text("role")}}
	}
}

const roleUnknown = "the role that they had is not known"

type roleArguments struct {
	User wire.ID `json:"user" doc:"The user's id or email. The default is to search for one."`
	Role string  `json:"role" doc:"The new role. The default is to offer the project's."`
}

func setUserRole(ctx context.Context, c *Call, args roleArguments) (Result, error) {
	at, user, err := c.member(ctx, args.User)
	if err != nil {
		return Result{}, err
	}
	name, before := c.userName(at, user), user.Text("role")
	role, err := c.role(ctx, at.Project, args.Role, "New role of "+name, before)
	if err != nil {
		return Result{}, err
	} else if role == before {
		return Result{Message: "Nothing was sent: " + name + " has the role " + quote(role) + " already" + c.in(ctx, at.Project)}, nil
	}
	what := "the role of " + name + " from " + quote(before) + " to " + quote(role)
	_, err = c.perform(ctx, write{
		Change: session.Change{Project: at.Project, Summary: "Change " + what, Verb: "Change Role", Ask: true},
		action: resource.ActionSetUserRole, params: mcpclient.Params{"user_id": resource.IDValue(at.ID), "role": role},
		undo: membership(resource.ActionSetUserRole, user), whyFinal: roleUnknown,
	})
	if err != nil {
		return Result{}, err
	}
	return Result{Message: "Changed " + what + c.in(ctx, at.Project)}, nil
}

type userArguments struct {
	User wire.ID `json:"user" doc:"The user's id or email. The default is to search for one."`
}

func removeUser(ctx context.Context, c *Call, args userArguments) (Result, error) {
	at, user, err := c.member(ctx, args.User)
	if err != nil {
		return Result{}, err
	}
	name := c.userName(at, user)
	_, err = c.perform(ctx, write{
		Change: session.Change{
			Project: at.Project, Summary: "Remove " + name, Verb: "Remove", Ask: true,
			Detail: "Undo can add them again, but cannot bring back their data.",
		},
		action: resource.ActionRemoveUser, params: mcpclient.Params{"user_id": resource.IDValue(at.ID)},
		undo: membership(resource.ActionAddUser, user), whyFinal: roleUnknown,
	})
	if err != nil {
		return Result{}, err
	}
	return Result{Message: "Removed " + name + " from " + c.Named(ctx, at.Project).String() + "."}, nil
}
