package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
)

func (a *app) actionCommands() []*cobra.Command {
	return []*cobra.Command{a.callCommand(), a.runCommand()}
}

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
		RunE: func(command *cobra.Command, args []string) error {
			request, err := a.begin(command.Context())
			if err != nil {
				return err
			}
			params := append(args, "")[1]
			if err = shape.prepare(a); err == nil && params == "-" {
				params, err = a.readInput()
			}
			if err != nil {
				return err
			}
			file, err := runbook.ParseAction(args[0], params)
			if err != nil {
				return err
			}
			outcome, err := a.runner().Execute(command.Context(), request, file, options)
			if err != nil {
				return err
			}
			result := outcome.JSON()
			if err := outcome.Err(); err != nil {
				return err
			}
			if shape.filter == nil {
				return a.printJSON(result)
			}
			if err := shape.print(command.Context(), a, string(result)); err != nil {
				return fmt.Errorf("the action has run, but its result is not shown. %w", err)
			}
			return nil
		},
	}
	shape.addJQFlag(command)
	noCheckFlag(command, &options)
	return command
}

func noCheckFlag(command *cobra.Command, options *commands.RunOptions) {
	command.Flags().BoolVar(&options.Unchecked, "no-check", false, "send an action or parameters that the service's catalog contradicts")
}

func (a *app) runCommand() *cobra.Command {
	var check bool
	var options commands.RowOptions
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a runbook and print each step's result",
		Long:  "Run a runbook and print each step's result.\n\nA runbook that may write asks first, or needs --yes. FILE may be - for standard input.",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			file, err := a.readRunbook(args[0])
			if err != nil {
				return err
			}
			request, err := a.begin(command.Context())
			if err != nil {
				return err
			}
			options.Runbook, options.Name = args[0], filepath.Base(inputName(args[0]))
			switch {
			case command.Flags().Changed("each"):
				options.DryRun = options.DryRun || check
				return a.runRows(command.Context(), request, file, options)
			case check:
				return a.checkRunbook(command.Context(), request, args[0], file)
			case options.DryRun || options.Again:
				return errors.New("--dry-run and --again go with --each; to check a runbook, give --check")
			}
			return a.runRunbook(command.Context(), request, file, options.RunOptions)
		},
	}
	command.Flags().BoolVar(&check, "check", false, "only print the runbook's problems; fail if one is an error")
	command.Flags().StringVar(&options.Step, "step", "", "run only the step with this id, and the reads that it refers to")
	noCheckFlag(command, &options.RunOptions)
	addRowFlags(command, &options)
	command.MarkFlagsMutuallyExclusive("check", "step")
	command.MarkFlagsMutuallyExclusive("check", "no-check")
	return command
}

func (a *app) runRunbook(ctx context.Context, request *session.Request, file *runbook.File, options commands.RunOptions) error {
	outcome, err := a.runner().Execute(ctx, request, file, options)
	if err != nil {
		return err
	}
	if report := outcome.JSON(); report != nil {
		err = a.printJSON(report)
		// The report has the error in it, and --json prints one value.
		if err == nil && a.json && outcome.Err() != nil {
			return exitCodeOf(outcome.Err())
		}
	}
	return cmp.Or(err, outcome.Err())
}

type finding struct {
	Line     uint32 `json:"line"`
	Column   uint32 `json:"column"`
	Severity string `json:"severity"`
	Code     string `json:"code"`
	Message  string `json:"message"`
}

func (a *app) checkRunbook(ctx context.Context, request *session.Request, path string, file *runbook.File) error {
	diagnostics := file.Diagnostics(commands.RunOptions{}.Env(ctx, request, file))
	var report struct {
		Error       string    `json:"error,omitzero"`
		Diagnostics []finding `json:"diagnostics"`
	}
	var failed error
	if slices.ContainsFunc(diagnostics, func(d protocol.Diagnostic) bool { return d.Severity == protocol.DiagnosticSeverityError }) {
		report.Error, failed = "The runbook has errors.", exitUsage
	}
	for _, d := range diagnostics {
		severity := [...]string{"error", "warning", "note", "note"}[d.Severity-1]
		report.Diagnostics = append(report.Diagnostics, finding{d.Range.Start.Line + 1, d.Range.Start.Character + 1, severity, fmt.Sprint(d.Code), fmt.Sprint(d.Message)})
	}
	if a.json {
		return cmp.Or(a.printJSON(report), failed)
	}
	for _, f := range report.Diagnostics {
		if err := a.println(fmt.Sprintf("%s:%d:%d: %s: %s", path, f.Line, f.Column, f.Severity, f.Message)); err != nil {
			return err
		}
	}
	return failed
}
