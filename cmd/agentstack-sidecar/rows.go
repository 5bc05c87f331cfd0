package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
)

func addRowFlags(command *cobra.Command, o *commands.RowOptions) {
	command.Flags().StringVar(&o.Source, "each", "", "run once for each row of this CSV, TSV or JSON Lines file, or of standard input with -")
	command.Flags().BoolVar(&o.DryRun, "dry-run", false, "with --each: check every row, show the first ones filled in, and send nothing")
	command.Flags().BoolVar(&o.Again, "again", false, "with --each: forget that these rows have run before")
	command.MarkFlagsMutuallyExclusive("each", "step")
}

// readInput reads standard input for a runbook or parameters. A pipe whose start has failed gives nothing.
func (a *app) readInput() (string, error) {
	text, err := a.readDocumentFile("-")
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("standard input is empty")
	}
	return text, err
}

func (a *app) readRunbook(path string) (*runbook.File, error) {
	if path != "-" {
		return commands.ReadRunbook(path)
	}
	text, err := a.readInput()
	return runbook.Parse(text), err
}

func (a *app) runRows(ctx context.Context, request *session.Request, file *runbook.File, o commands.RowOptions) (err error) {
	switch {
	case o.Source == "":
		err = errors.New("--each is empty; give it a file of rows")
	case o.Source != "-":
		o.Content, err = commands.ReadRowsFile(o.Source)
	case o.Runbook == "-":
		err = errors.New("only one of the runbook and the rows can come from standard input")
	default:
		o.Content, err = commands.ReadRows(a.in)
	}
	if err != nil {
		return err
	}
	o.Runbook, o.Source = inputName(o.Runbook), inputName(o.Source)
	report, err := a.runner().RunRows(ctx, request, file, o)
	if err != nil {
		return err
	}
	if a.json || (!report.Writes && !report.DryRun) {
		if err = a.printJSON(report); err == nil && a.json && report.Err() != nil {
			return exitCodeOf(report.Err()) // the report has the error in it
		}
		return cmp.Or(err, report.Err())
	}
	lines := report.Reasons()
	for _, row := range report.Rows {
		if row.Status == commands.RowPlanned {
			lines = append(lines, fmt.Sprintf("Line %d: %s", row.Line, runbook.Preview(row.Steps, 2000)))
		}
	}
	if err = a.println(strings.Join(append(lines, report.Message), "\n")); err == nil && report.Err() != nil {
		return exitCodeOf(report.Err())
	}
	return err
}

// inputName names a file in the same way from any folder.
func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	absolute, _ := filepath.Abs(path) // it fails only with no current folder
	return cmp.Or(absolute, path)
}
