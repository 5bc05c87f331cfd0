package commands

import (
	"context"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

func listCommands() []Command {
	currencies := listCommand("listCurrencies", "List Currencies", &treeview.Currencies)
	currencies.On = on("assets")
	return []Command{
		listCommand("listUsers", "List Users", treeview.SectionNamed("users")),
		listCommand("listAssets", "List Assets", treeview.SectionNamed("assets")),
		currencies,
		listCommand("listActiveBuffs", "List Active Buffs", treeview.SectionNamed("buffs")),
		listCommand("listRules", "List Rules", treeview.SectionNamed("rules")),
		listCommand("listTransactions", "List Transactions", treeview.SectionNamed("transactions")),
		{
			Name: "showWalletBalance", Title: "Show Wallet Balance", On: on("wallet"), run: plain(showWalletBalance),
			Doc: "Shows the project's balance, and opens its record.",
		},
	}
}

func listCommand(name, title string, section *treeview.Section) Command {
	return Command{
		Name: name, Title: title, On: on(treeview.Kind(section.Name)),
		Doc: "Opens every " + section.Noun + " as a read-only document.",
		run: plain(func(ctx context.Context, c *Call) (Result, error) {
			project, err := c.project(ctx)
			if err != nil {
				return Result{}, err
			}
			// Editors report a document that fails to open badly, so a refusal is
			// looked for here. A page that the tree holds settles that at no cost.
			first, _ := section.Query(project)
			if known, _ := c.Client.Cache().Peek(first); (known.Value == nil || known.Err != nil) && !c.IsCLI {
				if err := c.Client.Read(ctx, first)[0].Err; err != nil {
					return Result{}, err
				}
			}
			return Result{URI: treeview.Address{Project: project, Section: section.Name}.URI()}, nil
		}),
	}
}

func showWalletBalance(ctx context.Context, c *Call) (Result, error) {
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	wallet, err := c.Client.Balance(ctx, project)
	if err != nil {
		return Result{}, err
	}
	section := treeview.SectionNamed("wallet")
	return Result{
		Message: "The balance of " + c.Named(ctx, project).String() + " is " + mcpclient.Line(section.Summarize(wallet), 80) + ".",
		URI:     treeview.Address{Project: project, Section: section.Name}.URI(),
	}, nil
}

type userArguments struct {
	UserID wire.ID `json:"userId" doc:"The user. The default is to search for one."`
}

func userCommands() []Command {
	return []Command{
		{
			Name: "showUserInEditor", Title: "Show User", On: on("user"), Doc: "Opens a user's record as a read-only document.",
			run: with(func(ctx context.Context, c *Call, args userArguments) (Result, error) {
				project, user, err := c.row(ctx, "users", "userId", args.UserID)
				if err != nil {
					return Result{}, err
				}
				return Result{URI: treeview.Address{Project: project, Section: "users", Keys: []string{user.ID}}.URI()}, nil
			}),
		},
		{
			Name: "copyUserId", Title: "Copy User ID", On: on("user"), Doc: "Copies a user's id.",
			run: with(func(ctx context.Context, c *Call, args userArguments) (Result, error) {
				_, user, err := c.row(ctx, "users", "userId", args.UserID)
				if err != nil {
					return Result{}, err
				}
				return c.copy(ctx, "user id", user.ID)
			}),
		},
	}
}
