package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/account"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/treeview"
)

func accountCommands() []Command {
	onAccount := on(treeview.KindAccount)
	return []Command{
		{
			Name: "signIn", Title: "Sign In", On: onAccount, run: signIn,
			Doc: "Signs in through the browser, with a code that stays on show until it is approved.",
		},
		{
			Name: "setApiKey", Title: "Set API Key", On: onAccount, Positional: []string{"value", "projectId"}, run: setAPIKey,
			Doc:    "Checks a key and stores it. With projectId it is that project's own key.",
			params: []param{{"value", "string", "The key. In a shell, login --with-key keeps it out of the process list."}},
		},
		{
			Name: "createProjectAndGetKey", Title: "Create Project and Get Key", Writes: true, On: on(treeview.KindProjects),
			Positional: []string{"name"}, run: createProject,
			Doc:    "Creates a project that needs no account, stores its only key and selects it.",
			params: []param{{"name", "string", "The new project's name."}},
		},
		{
			Name: "showApiKeyAndProjectInfo", Title: "Show API Key and Project Info", On: onAccount, run: showKeyInfo,
			Doc: "Says which credential and project are in use, without showing the secret.",
		},
		{
			Name: "copyApiKey", Title: "Copy API Key", On: onAccount, run: copyAPIKey,
			Doc: "Copies the key that is sent for the project.",
		},
		{
			Name: "signOut", Title: "Sign Out", On: onAccount, run: signOut,
			Doc: "Forgets every credential for this service and profile, or with projectId that project's key. It asks before discarding an anonymous project's key.",
		},
	}
}

func signIn(ctx context.Context, c *Call) (Result, error) {
	message, err := account.SignIn(ctx, c.Request)
	return Result{Message: message}, err
}

func setAPIKey(ctx context.Context, c *Call) (Result, error) {
	if err := account.RefuseInDemo(c.Request); err != nil {
		return Result{}, err
	}
	var check account.KeyCheck
	prompt := "API key for " + c.Service()
	if c.project != 0 {
		prompt = "API key for " + c.KnownProject(c.project).String()
	}
	key, err := ask(ctx, c, question{name: "value", prompt: prompt, secret: true}, func(typed string) (auth.Credential, error) {
		key, err := auth.ParseKey(typed)
		if err != nil {
			return key, err
		}
		if check = account.CheckKey(ctx, c.Request, c.project, key); mcpclient.KindOf(check.Err) == mcpclient.Unauthorized {
			return key, check.Err
		}
		return key, ctx.Err()
	})
	if isMissing(err) {
		// Not passed on as a missing argument, which could lead to the key being typed into a file.
		return Result{}, invalid("A key cannot be typed here in secret. In a terminal, run: agentstack-sidecar login --with-key%s", c.ProfileFlag())
	} else if err != nil {
		return Result{}, err
	}

	listed := slices.IndexFunc(check.Projects, func(p resource.Project) bool { return p.ID == c.project })
	if listed >= 0 {
		key.ProjectName = mcpclient.Line(check.Projects[listed].Name, 200)
	} else if c.project != 0 && len(check.Projects) > 0 && account.IsForbidden(ctx, c.Request, c.project, key) {
		// Stored, it would be sent in place of a credential that works there.
		return Result{}, mcpclient.Errorf(mcpclient.Forbidden, "%s The key was not stored: it reaches %s, and not project %s.", mcpclient.MessageForbidden, check.Projects[0], c.project)
	}
	stored, err := account.StoreKey(ctx, c.Request, c.project, key)
	if err != nil {
		return Result{}, err
	}
	verdict := "The key works."
	switch {
	case check.Err != nil:
		return Result{Message: "The key is set. " + stored.String() + " It could not be checked: " + check.Err.Error()}, nil
	case c.project != 0:
		verdict = "The key is set for " + resource.Project{ID: c.project, Name: key.ProjectName}.String() + "."
	case check.Account != "":
		verdict = "Signed in as " + check.Account + ", with a key."
	}
	return Result{Message: verdict + " " + stored.String()}, nil
}

func createProject(ctx context.Context, c *Call) (Result, error) {
	name, err := c.text(ctx, "name", "Name of the new project")
	if err != nil {
		return Result{}, err
	}
	message, err := account.CreateAnonymousProject(ctx, c.Request, name)
	return Result{Message: message}, err
}

func showKeyInfo(ctx context.Context, c *Call) (Result, error) {
	project := cmp.Or(c.project, c.Selected().ID)
	info := c.Credentials.Describe(project)
	if !info.SignedIn {
		return Result{Message: "You are not signed in to " + c.Service() + "."}, info.StoreError
	}
	lines := []string{"No project is selected."}
	if project != 0 {
		lines[0] = "Project: " + c.Named(ctx, project).String() + "."
	}
	if name := c.AccountName(); name != "" {
		lines = append(lines, "Account: "+name+".")
	}
	if info.Preview != "" {
		lines = append(lines, "Credential: "+info.Noun()+" "+info.Preview+" for "+c.Service()+", from "+info.From()+".")
	}
	if !info.ExpiresAt.IsZero() && !info.Renews {
		lines = append(lines, "Expires: "+info.ExpiresAt.Local().Format(time.DateTime)+".")
	}
	return Result{Message: strings.Join(append(lines, "Copy API Key copies it."), " ")}, nil
}

func copyAPIKey(ctx context.Context, c *Call) (Result, error) {
	project := cmp.Or(c.project, c.Selected().ID)
	info := c.Credentials.Describe(project)
	secret, err := c.Credentials.Secret(ctx, project)
	if err == nil {
		err = c.UI.Copy(ctx, secret)
	}
	if errors.Is(err, session.ErrCannotAsk) {
		return Result{}, invalid("There is no clipboard here, and a key is never shown as text. It is in %s.", cmp.Or(info.Path, info.From()))
	} else if err != nil {
		return Result{}, err
	}
	return Result{Message: "Copied " + info.Noun() + "."}, nil
}

func signOut(ctx context.Context, c *Call) (Result, error) {
	if c.project != 0 {
		project := c.KnownProject(c.project)
		return Result{Message: "No key of its own is stored for " + project.String() + " now."}, account.DeleteKey(ctx, c.Request, c.project)
	}
	if c.Demo && !c.IsCLI {
		c.Session.SetDemo(false)
		return Result{Message: "Left the demo."}, nil
	}
	message, err := account.SignOut(ctx, c.Request)
	return Result{Message: message}, err
}
