package commands

import (
	"context"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

func listCommands() []Command {
	currencies := listCommand("listCurrencies", "List Currencies", resource.Currencies)
	currencies.On = onBranch(resource.Assets)
	return []Command{
		listCommand("listUsers", "List Users", resource.Users),
		listCommand("listAssets", "List Assets", resource.Assets),
		currencies,
		listCommand("listActiveBuffs", "List Active Buffs", resource.Buffs),
		listCommand("listRules", "List Rules", resource.Rules),
		listCommand("listTransactions", "List Transactions", resource.Transactions),
		{
			Name: "showWalletBalance", Title: "Show Wallet Balance", On: onBranch(resource.Wallet), about: aProject, run: showWalletBalance,
			Doc: "Shows the project's balance, and opens its record.",
		},
	}
}

func listCommand(name, title string, section *resource.Kind) Command {
	return Command{
		Name: name, Title: title, On: onBranch(section), about: aProject,
		Doc: "Opens every " + section.Noun + " as a read-only document.",
		run: func(ctx context.Context, c *Call) (Result, error) {
			// Editors report a document that fails to open badly, so a refusal is
			// looked for here. A page that the tree holds settles that at no cost.
			first := section.Query(c.project)
			if known, _ := c.Client.Cache().Peek(first); (known.Value == nil || known.Err != nil) && !c.IsCLI {
				if err := c.Client.Read(ctx, first)[0].Err; err != nil {
					return Result{}, err
				}
			}
			return Result{URI: section.Of(c.project).URI()}, nil
		},
	}
}

func showWalletBalance(ctx context.Context, c *Call) (Result, error) {
	wallet, err := resource.Wallet.Of(c.project).Read(ctx, c.Client)
	if err != nil {
		return Result{}, err
	}
	return Result{
		Message: "The balance of " + c.projectName(ctx) + " is " + mcpclient.Line(resource.Wallet.Describe(wallet).Description, 80) + ".",
		URI:     resource.Wallet.Of(c.project).URI(),
	}, nil
}
