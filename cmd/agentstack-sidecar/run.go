package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
)

func (a *app) runCommand() *cobra.Command {
	var check bool
	var options commands.RowOptions
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a runbook and print each step's result",
		Long:  "Run a runbook and print each step's result.\n\nA runbook that may write asks first, or needs --yes. FILE may be - for standard input.",
		Args:  cobra.ExactArgs(1),
	}
	command.RunE = a.connected(func(ctx context.Context, request *session.Request, args []string) error {
		file, err := readRunbook(ctx, args[0])
		if err != nil {
			return err
		}
		options.Runbook, options.Name = args[0], filepath.Base(inputName(args[0]))
		switch {
		case command.Flags().Changed("each"):
			options.DryRun = options.DryRun || check
			return a.runRows(ctx, request, file, options)
		case check:
			return a.checkRunbook(args[0], file.Diagnostics(commands.RunOptions{}.Env(ctx, request, file)))
		case options.DryRun || options.Again:
			return errors.New("--dry-run and --again go with --each; to check a runbook, give --check")
		}
		outcome, err := a.runner().Execute(ctx, request, file, options.RunOptions)
		if err != nil {
			return err
		}
		if report := outcome.JSON(); report != nil {
			return a.printReport(report, outcome.Err())
		}
		return outcome.Err()
	})
	command.Flags().BoolVar(&check, "check", false, "only print the runbook's problems; fail if one is an error")
	command.Flags().StringVar(&options.Step, "step", "", "run only the step with this id, and the reads that it refers to")
	noCheckFlag(command, &options.RunOptions)
	command.Flags().StringVar(&options.Source, "each", "", "run once for each row of this CSV, TSV or JSON Lines file, or of standard input with -")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "with --each: check every row, show the first ones filled in, and send nothing")
	command.Flags().BoolVar(&options.Again, "again", false, "with --each: forget that these rows have run before")
	command.MarkFlagsMutuallyExclusive("each", "step")
	command.MarkFlagsMutuallyExclusive("check", "step")
	command.MarkFlagsMutuallyExclusive("check", "no-check")
	return command
}

func readRunbook(ctx context.Context, path string) (*runbook.File, error) {
	if path != "-" {
		return commands.ReadRunbook(path)
	}
	text, err := readInput(ctx)
	return runbook.Parse(text), err
}

// printReport prints the JSON of a run. That has the failure in it, and --json prints only one value.
func (a *app) printReport(report any, failure error) error {
	if a.json {
		failure = quietly(failure)
	}
	return cmp.Or(printJSON(report), failure)
}

type finding struct {
	Line     uint32 `json:"line"`
	Column   uint32 `json:"column"`
	Severity string `json:"severity"`
	Code     string `json:"code"`
	Message  string `json:"message"`
}

func (a *app) checkRunbook(path string, diagnostics []protocol.Diagnostic) error {
	var report struct {
		Error       string    `json:"error,omitzero"`
		Diagnostics []finding `json:"diagnostics"`
	}
	var failed error
	var text strings.Builder
	for _, d := range diagnostics {
		severity := [...]string{"error", "warning", "note", "note"}[d.Severity-1]
		f := finding{d.Range.Start.Line + 1, d.Range.Start.Character + 1, severity, fmt.Sprint(d.Code), fmt.Sprint(d.Message)}
		report.Diagnostics = append(report.Diagnostics, f)
		fmt.Fprintf(&text, "%s:%d:%d: %s: %s\n", path, f.Line, f.Column, f.Severity, f.Message)
		if d.Severity == protocol.DiagnosticSeverityError {
			report.Error, failed = "The runbook has errors.", exitUsage
		}
	}
	return cmp.Or(a.print(report, text.String()), failed)
}
