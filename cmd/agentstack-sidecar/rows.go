package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/tables"
)

func (a *app) runRows(ctx context.Context, request *session.Request, file *runbook.File, o commands.RowOptions) error {
	switch {
	case o.Source == "":
		return errors.New("--each is empty; give it a file of rows")
	case o.Source == "-" && o.Runbook == "-":
		return errors.New("only one of the runbook and the rows can come from standard input")
	case o.Source == "-":
		content, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, tables.MaxFileBytes+1)) })
		if err != nil {
			return err
		}
		o.Input = bytes.NewReader(content)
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
