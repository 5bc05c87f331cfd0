package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
)

func (a *app) runRows(ctx context.Context, request *session.Request, file *runbook.File, o commands.RowOptions) (err error) {
	switch {
	case o.Source == "":
		err = errors.New("--each is empty; give it a file of rows")
	case o.Source != "-":
		o.Content, err = commands.ReadRowsFile(o.Source)
	case o.Runbook == "-":
		err = errors.New("only one of the runbook and the rows can come from standard input")
	default:
		o.Content, err = interruptible(ctx, func() ([]byte, error) { return commands.ReadRows(os.Stdin) })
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
		return a.printReport(report, report.Err())
	}
	lines := report.Reasons()
	for _, row := range report.Rows {
		if row.Status == commands.RowPlanned {
			lines = append(lines, fmt.Sprintf("Line %d: %s", row.Line, runbook.Preview(row.Steps, 2000)))
		}
	}
	return cmp.Or(printText(strings.Join(append(lines, report.Message), "\n")), quietly(report.Err()))
}
