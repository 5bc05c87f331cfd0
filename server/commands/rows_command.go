package commands

import (
	"context"
	"path/filepath"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/server/tables"
	"agentstack-sidecar/server/wire"
)

// runForRows is runRunbook for a runbook that refers to rows.
func (c *Call) runForRows(ctx context.Context, path string, file *runbook.File) (Result, error) {
	source, err := c.rowsFile(ctx, path)
	if err != nil {
		return Result{}, err
	}
	o := RowOptions{
		RunOptions: RunOptions{Name: filepath.Base(path), Step: c.args["step"], Project: c.project},
		Runbook:    path, Source: c.localPath(source), DryRun: c.flag("dryRun"), Again: c.flag("again"),
	}
	report, err := c.Runner.RunRows(ctx, c.Request, file, o)
	// A code lens cannot give again: true. This is a choice and no confirmation, so that confirm: true cannot repeat a run.
	if err == nil && report.ranBefore && c.arg("rows") == "" {
		err = c.offer(ctx, "Every row of this file has run before", "Leave them", "Run them all again", func() (err error) {
			o.Again = true
			report, err = c.Runner.RunRows(ctx, c.Request, file, o)
			return err
		})
	}
	if err != nil {
		return Result{}, err
	}
	return Result{Message: report.Message, URI: c.resultDocument(report.Project, o.Name, rawjson.Marshal(report))}, report.Err()
}

// rowsFile returns the file that was given, or asks for it. An editor that cannot ask for text may still offer those nearby.
func (c *Call) rowsFile(ctx context.Context, runbook string) (string, error) {
	q, nearby := question{name: "rows", prompt: "File of rows (CSV, TSV or JSON Lines)"}, tables.FilesNear(runbook)
	var items []wire.PickItem
	for _, path := range nearby {
		items, q.draft = append(items, wire.PickItem{ID: path, Label: mcpclient.Line(filepath.Base(path), 120)}), nearby[0]
	}
	path, err := ask(ctx, c, q, func(path string) (string, error) {
		if !fileExists(c.localPath(path)) {
			return "", invalid("There is no file %s.", mcpclient.Line(c.localPath(path), 400))
		}
		return path, nil
	})
	if isMissing(err) && len(items) > 0 {
		return c.Choose(ctx, "rows", q.prompt, items)
	}
	return path, err
}
