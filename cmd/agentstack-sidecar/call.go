package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
)

func (a *app) callCommand() *cobra.Command {
	var options commands.RunOptions
	var shape output
	command := &cobra.Command{
		Use:   "call ACTION [JSON]",
		Short: "Run one action and print its result",
		Long:  "Run one action and print its result.\n\nAn action that may write asks first, or needs --yes. JSON may be - for standard input.",
		Example: "  agentstack-sidecar call --demo projects.get_stats\n" +
			`  agentstack-sidecar call --demo projects.get_users '{"limit": 2}'`,
		Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
			for _, action := range catalog.Builtin().Actions() {
				if len(args) == 0 {
					choices = append(choices, cobra.CompletionWithDesc(action.ID, action.Summary))
				}
			}
			return choices, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: a.connected(func(ctx context.Context, request *session.Request, args []string) (err error) {
			params := append(args, "")[1]
			if err = shape.prepare(a.json); err == nil && params == "-" {
				params, err = readInput(ctx)
			}
			if err != nil {
				return err
			}
			file, err := runbook.ParseAction(args[0], params)
			if err != nil {
				return err
			}
			outcome, err := a.runner().Execute(ctx, request, file, options)
			if err != nil {
				return err
			}
			result := outcome.JSON()
			if err := outcome.Err(); err != nil {
				return err
			}
			if shape.filter == nil {
				return printJSON(result)
			}
			if err := shape.print(ctx, string(result)); err != nil {
				return fmt.Errorf("the action has run, but its result is not shown. %w", err)
			}
			return nil
		}),
	}
	shape.addJQFlag(command)
	noCheckFlag(command, &options)
	return command
}

func noCheckFlag(command *cobra.Command, options *commands.RunOptions) {
	command.Flags().BoolVar(&options.Unchecked, "no-check", false, "send an action or parameters that the service's catalog contradicts")
}
