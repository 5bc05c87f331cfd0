package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

const (
	// An editor's own fuzzy filter copes with this many items.
	maxPickedActions = 2000
	maxFoundActions  = 40
	// No action's id has a space in it.
	anotherAction = "another action"
)

func actionCommands() []Command {
	return []Command{
		{
			Name: "runAction", Title: "Run Action", Writes: true, MayOnlyRead: true, Icon: "play", Inline: true, run: with(runAction),
			On:  on(treeview.KindActions, treeview.KindDomain, treeview.KindAction),
			Doc: "Runs any of the service's actions and opens its result. It asks first unless the action is known to only read.",
		},
		{
			Name: "runRunbook", Title: "Run Runbook", Writes: true, MayOnlyRead: true, Icon: "run-all", run: with(runRunbook),
			Subject: wire.SubjectRunbook, Positional: []string{"uri", "step"},
			Doc: "Checks a runbook, asks if it may write, runs it and opens its result.",
		},
		{
			Name: "describeAction", Title: "Describe Action", Hidden: true, Positional: []string{"action"}, run: with(describeAction),
			Doc: "Opens an action's summary and parameters. It does not run the action.",
		},
	}
}

type actionArguments struct {
	Action string   `json:"action" doc:"The action's id or alias. The default is to offer the catalog."`
	Params JSONText `json:"params" doc:"The action's parameters, without the project."`
}

func runAction(ctx context.Context, c *Call, args actionArguments) (Result, error) {
	action, err := c.action(ctx, args.Action)
	if err != nil {
		return Result{}, err
	}
	params := string(args.Params)
	if strings.TrimSpace(params) == "" {
		if params, err = c.askParams(ctx, action, args.Action == ""); err != nil {
			return Result{}, err
		}
	}
	file, err := runbook.ParseAction(action, params)
	if err != nil {
		return Result{}, err
	}
	outcome, err := c.Runner.Execute(ctx, c.Request, file, RunOptions{Project: c.Explicit})
	if err != nil {
		return Result{}, err
	} else if err := outcome.Err(); err != nil {
		return Result{}, err
	}
	return c.showOutcome(ctx, outcome, action, "")
}

// showOutcome opens the result of running what. more follows the message's first sentence.
func (c *Call) showOutcome(ctx context.Context, outcome *runbook.Outcome, what, more string) (Result, error) {
	what = mcpclient.Line(what, 80)
	message := "Ran " + what
	if outcome.Project != 0 {
		message += " in " + c.Tree.KnownProject(outcome.Project).String()
	}
	return Result{Message: strings.TrimSpace(message + ". " + more), URI: c.resultDocument(ctx, outcome.Project, what, outcome.JSON())}, nil
}

// action returns the action that was given, that the node stands for, or that the user picks.
func (c *Call) action(ctx context.Context, given string) (string, error) {
	domain, onNode := treeview.ParseActionID(c.Node)
	if given = strings.TrimSpace(given); given != "" && onNode != "" && given != onNode {
		return "", mcpclient.Errorf(mcpclient.Invalid, "The node is the action %s, but action is %s.", quote(onNode), quote(given))
	} else if action := cmp.Or(given, onNode); action != "" {
		return action, nil
	}
	known, _ := c.Catalog.Available(ctx) // failing that, the built-in actions are offered
	actions := known.Actions()
	if domain != "" {
		actions = slices.DeleteFunc(slices.Clone(actions), func(a *catalog.Action) bool { return a.Domain != domain })
	}
	if len(actions) > maxPickedActions || c.IsCLI && len(actions) > maxFoundActions {
		query, err := c.text(ctx, "action", "", wire.InputParams{Prompt: "Find an action by its id, or by what it does"}, nil)
		if err != nil {
			return "", err
		}
		actions = known.Search(query, maxFoundActions)
	}
	items := make([]wire.PickItem, 0, len(actions)+1)
	for _, action := range actions {
		description := strings.TrimSuffix(known.Risk(action.ID)+" · "+action.Summary, " · ")
		items = append(items, wire.PickItem{ID: action.ID, Label: action.ID, Description: mcpclient.Line(description, 120)})
	}
	items = append(items, wire.PickItem{ID: anotherAction, Label: "Another action…", Description: "type its id"})
	picked, err := c.Choose(ctx, "action", wire.PickParams{Title: c.Command.Title, Items: items})
	if picked != anotherAction {
		return picked, err
	}
	return c.text(ctx, "action", "", wire.InputParams{Prompt: "The action's id, such as crm.list_contacts"}, nil)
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
	return c.text(ctx, "params", "", wire.InputParams{Prompt: prompt, Value: starter}, func(params string) error {
		file, err := runbook.ParseAction(action, params)
		if err == nil {
			_, err = file.Plan(RunOptions{Project: c.Explicit}.Env(ctx, c.Request, file), "")
		}
		return err
	})
}

type describeArguments struct {
	Action string `json:"action" doc:"The action's id or alias. The default is to offer the catalog."`
}

func describeAction(ctx context.Context, c *Call, args describeArguments) (Result, error) {
	name, err := c.action(ctx, args.Action)
	if err != nil {
		return Result{}, err
	}
	known := CatalogWithSchemas(ctx, c.Request, name)
	action := known.Lookup(name)
	if action == nil {
		return Result{}, mcpclient.Errorf(mcpclient.NotFound, "There is no action %s.", quote(name))
	}
	value, err := json.Marshal(struct {
		Action      string   `json:"action"`
		Summary     string   `json:"summary,omitzero"`
		Risk        string   `json:"risk"`
		Capability  string   `json:"capability,omitzero"`
		Aliases     []string `json:"aliases,omitzero"`
		Unavailable string   `json:"unavailable,omitzero"`
		Params      []string `json:"params,omitzero"`
	}{action.ID, action.Summary, known.Risk(name), action.Capability, action.Aliases, action.Unavailable, runbook.DescribeParams(known.Schema(name))})
	if err != nil {
		return Result{}, err
	}
	return Result{URI: c.resultDocument(ctx, 0, action.ID, value)}, nil
}
