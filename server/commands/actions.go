package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

const (
	// An editor's own fuzzy filter copes with this many items.
	maxPickedActions = 2000
	maxFoundActions  = 40
)

func actionCommands() []Command {
	action := param{"action", "string", "The action's id or alias. The default is to offer the catalog."}
	return []Command{
		{
			Name: "runAction", Title: "Run Action", Writes: true, MayOnlyRead: true, Icon: "play", Inline: true, run: runAction,
			On:     on(treeview.KindActions, treeview.KindDomain, treeview.KindAction),
			Doc:    "Runs any of the service's actions and opens its result. It asks first unless the action is known to only read.",
			params: []param{action, {"params", "json", "The action's parameters, without the project."}},
		},
		{
			Name: "runRunbook", Title: "Run Runbook", Writes: true, MayOnlyRead: true, Icon: "run-all", run: runRunbook,
			Subject: wire.SubjectRunbook, Positional: []string{"uri", "step"},
			Doc: "Checks a runbook, asks if it may write, runs it and opens its result.",
			params: []param{
				{"uri", "string", "The runbook's URI or path. If it is open, what its buffer holds is run."},
				{"step", "id", "The id of the only step to run, or #3 for the third if it has none. Earlier reads that it refers to run too."},
				{"digest", "string", "Set by a code action: run only if the text is still the one that it was offered for."},
				{"rows", "string", "A CSV, TSV or JSON Lines file, from the workspace folder. The runbook runs once for each row."},
				{"dryRun", "boolean", "With rows: check them all, show the first ones filled in, and send nothing."},
				{"again", "boolean", "With rows: forget that they have run before."},
			},
		},
		{
			Name: "describeAction", Title: "Describe Action", Hidden: true, Positional: []string{"action"}, params: []param{action}, run: describeAction,
			Doc: "Opens an action's summary and parameters. It does not run the action.",
		},
	}
}

func runAction(ctx context.Context, c *Call) (Result, error) {
	action, err := c.action(ctx)
	if err != nil {
		return Result{}, err
	}
	params := c.arg("params")
	if params == "" {
		if params, err = c.askParams(ctx, action, c.arg("action") == ""); err != nil {
			return Result{}, err
		}
	}
	file, err := runbook.ParseAction(action, params)
	if err != nil {
		return Result{}, err
	}
	outcome, err := c.Runner.Execute(ctx, c.Request, file, RunOptions{Project: c.project})
	if err != nil {
		return Result{}, err
	} else if err := outcome.Err(); err != nil {
		return Result{}, err
	}
	return c.showOutcome(outcome, action, ""), nil
}

// showOutcome opens the result of running what. more follows the message's first sentence.
func (c *Call) showOutcome(outcome *runbook.Outcome, what, more string) Result {
	what = mcpclient.Line(what, 80)
	message := "Ran " + what
	if outcome.Project != 0 {
		message += " in " + c.KnownProject(outcome.Project).String()
	}
	return Result{Message: resource.Sentences(message+".", more), URI: c.resultDocument(outcome.Project, what, outcome.JSON())}
}

// action returns the action that was given, that the node stands for, or that the user picks.
func (c *Call) action(ctx context.Context) (string, error) {
	domain, onNode := treeview.ParseActionID(c.node)
	if given := c.arg("action"); given != "" && onNode != "" && given != onNode {
		return "", invalid("The node is the action %s, but action is %s.", quote(onNode), quote(given))
	} else if action := cmp.Or(given, onNode); action != "" {
		return action, nil
	}
	known, _ := c.Catalog.Available(ctx) // failing that, the built-in actions are offered
	actions := known.Actions()
	if domain != "" {
		actions = slices.DeleteFunc(slices.Clone(actions), func(a *catalog.Action) bool { return a.Domain != domain })
	}
	if len(actions) > maxPickedActions || c.IsCLI && len(actions) > maxFoundActions {
		query, err := c.text(ctx, "action", "Find an action by its id, or by what it does")
		if err != nil {
			return "", err
		}
		actions = known.Search(query, maxFoundActions)
	}
	var items []wire.PickItem
	for _, action := range actions {
		description := resource.Join(known.Risk(action.ID), action.Summary)
		items = append(items, wire.PickItem{ID: action.ID, Label: action.ID, Description: mcpclient.Line(description, 120)})
	}
	return c.chooseAction(ctx, c.Command.Title, items, "type its id", "The action's id, such as crm.list_contacts")
}

// chooseAction offers items and a last one, described by hint, that asks for any other action with prompt.
func (c *Call) chooseAction(ctx context.Context, title string, items []wire.PickItem, hint, prompt string) (string, error) {
	const another = "another action" // no action's id has a space in it
	items = append(items, wire.PickItem{ID: another, Label: "Another action…", Description: hint})
	if picked, err := c.Choose(ctx, "action", title, items); err != nil || picked != another {
		return picked, err
	}
	return c.text(ctx, "action", prompt)
}

// askParams asks if the action requires parameters, or with offer if it may take any.
func (c *Call) askParams(ctx context.Context, action string, offer bool) (string, error) {
	known := c.Catalog.Current()
	if offer || catalog.Builtin().Lookup(action) == nil {
		known = CatalogWithSchemas(ctx, c.Request, action)
	}
	schema := known.Schema(action)
	var optional []string
	if schema != nil {
		for _, param := range schema.Params {
			if !param.Required && param.Name != "project_id" {
				optional = append(optional, param.Name)
			}
		}
	}
	starter := string(runbook.StarterParams(known, action, nil))
	if starter == "{}" && (!offer || schema != nil && len(optional) == 0) {
		return "", nil
	}
	if !known.IsRead(action) {
		if err := c.Session.CheckWritable(); err != nil {
			return "", err
		}
	}
	prompt := "Params of " + mcpclient.Line(action, 80) + ", as JSON"
	if len(optional) > 0 {
		prompt += " (optional: " + mcpclient.Line(strings.Join(optional, ", "), 120) + ")"
	}
	return ask(ctx, c, question{name: "params", prompt: prompt, draft: starter}, func(params string) (string, error) {
		file, err := runbook.ParseAction(action, params)
		if err == nil {
			_, err = file.Plan(RunOptions{Project: c.project}.Env(ctx, c.Request, file), "")
		}
		return params, err
	})
}

func describeAction(ctx context.Context, c *Call) (Result, error) {
	name, err := c.action(ctx)
	if err != nil {
		return Result{}, err
	}
	known := CatalogWithSchemas(ctx, c.Request, name)
	action := known.Lookup(name)
	if action == nil {
		return Result{}, mcpclient.Errorf(mcpclient.NotFound, "There is no action %s.", quote(name))
	}
	value := rawjson.Marshal(struct {
		Action      string   `json:"action"`
		Summary     string   `json:"summary,omitzero"`
		Risk        string   `json:"risk"`
		Capability  string   `json:"capability,omitzero"`
		Aliases     []string `json:"aliases,omitzero"`
		Unavailable string   `json:"unavailable,omitzero"`
		Params      []string `json:"params,omitzero"`
	}{action.ID, action.Summary, known.Risk(name), action.Capability, action.Aliases, action.Unavailable, runbook.DescribeParams(known.Schema(name))})
	return Result{URI: c.resultDocument(0, action.ID, value)}, nil
}
