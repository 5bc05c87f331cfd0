package commands

import (
	"context"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/tables"
	"agentstack-sidecar/server/wire"
)

// runForRows is runRunbook for a runbook that refers to rows.
func (c *Call) runForRows(ctx context.Context, path string, file *runbook.File, args runbookArguments) (Result, error) {
	source, err := c.rowsFile(ctx, path, args.Rows)
	if err != nil {
		return Result{}, err
	}
	o := RowOptions{
		RunOptions: RunOptions{Name: filepath.Base(path), Step: string(args.Step), Project: c.Explicit},
		Runbook:    path, Source: c.localPath(source), DryRun: args.DryRun, Again: args.Again,
	}
	if o.Content, err = ReadRowsFile(o.Source); err != nil {
		return Result{}, err
	}
	report, err := c.Runner.RunRows(ctx, c.Request, file, o)
	if err == nil && report.ranBefore && args.Rows == "" { // a code lens cannot give again: true
		if o.Again, err = c.wantsRowsAgain(ctx); o.Again {
			report, err = c.Runner.RunRows(ctx, c.Request, file, o)
		}
	}
	if err != nil {
		return Result{}, err
	}
	value, err := json.Marshal(report, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return Result{}, err
	}
	return Result{Message: report.Message, URI: c.resultDocument(ctx, report.Project, o.Name, value)}, report.Err()
}

// wantsRowsAgain is a choice and no confirmation, so that confirm: true cannot repeat a run.
func (c *Call) wantsRowsAgain(ctx context.Context) (bool, error) {
	choice, err := c.Choose(ctx, "again", wire.PickParams{Title: "Every row of this file has run before", Items: []wire.PickItem{
		{ID: "leave", Label: "Leave them"}, {ID: "again", Label: "Run them all again"},
	}})
	if isMissing(err) {
		return false, nil
	}
	return err == nil && choice == "again", err
}

// rowsFile returns the file that was given, or asks for it. An editor that cannot ask for text may still offer those nearby.
func (c *Call) rowsFile(ctx context.Context, runbook, given string) (string, error) {
	question, nearby := wire.InputParams{Prompt: "File of rows (CSV, TSV or JSON Lines)"}, tables.FilesNear(runbook)
	var items []wire.PickItem
	for _, path := range nearby {
		items, question.Value = append(items, wire.PickItem{ID: path, Label: mcpclient.Line(filepath.Base(path), 120)}), nearby[0]
	}
	path, err := c.text(ctx, "rows", given, question, func(path string) error {
		if !fileExists(c.localPath(path)) {
			return mcpclient.Errorf(mcpclient.Invalid, "There is no file %s.", mcpclient.Line(c.localPath(path), 400))
		}
		return nil
	})
	if isMissing(err) && len(items) > 0 {
		return c.Choose(ctx, "rows", wire.PickParams{Title: question.Prompt, Items: items})
	}
	return path, err
}
