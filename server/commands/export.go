package commands

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/tables"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// A larger export would stall the editor, so it is only written.
const maxShownExport = 5 << 20

func exportCommands() []Command {
	return []Command{{
		Name: "exportList", Title: "Export…", On: append(listKinds(), treeview.KindProjects), run: with(exportList),
		Doc: "Writes every record of a list to a file, for a spreadsheet or a script.",
	}}
}

type exportArguments struct {
	Section string `json:"section" doc:"projects, or a list of the project such as users or transactions."`
	Format  string `json:"format" doc:"csv, excel (CSV with a byte order mark), tsv, jsonl or json. The default follows the file's name."`
	File    string `json:"file" doc:"Where to write, from the workspace folder. The default is a new file there, named after the list."`
}

// ListRows reads every record of a list whole, as JSON. A list that the service cuts short is a failure.
func ListRows(ctx context.Context, r *session.Request, kind *resource.Kind, project mcpclient.ProjectID) ([]string, error) {
	reading, progress := r.UI.Progress(ctx, "Reading "+strings.ToLower(kind.Label))
	defer progress.End()
	pager, err := r.Client.WalkRecords(reading, *kind.List, project, func(rows int) { progress.Report(resource.Count(rows, kind.Noun)) })
	if reading.Err() != nil && ctx.Err() == nil {
		return nil, session.ErrBackedOut
	} else if err != nil {
		return nil, err
	}
	rows := make([]string, len(pager.Rows))
	for i, row := range pager.Rows {
		rows[i] = row.JSON
	}
	return rows, pager.Err()
}

func exportList(ctx context.Context, c *Call, args exportArguments) (Result, error) {
	kind, err := c.chooseList(ctx, args.Section, "Export")
	if err != nil {
		return Result{}, err
	}
	name, project := kind.Name, mcpclient.ProjectID(0)
	if kind != resource.Projects {
		if project, err = c.project(ctx); err != nil {
			return Result{}, err
		}
		name += "-" + project.String()
	}
	format, path, err := c.exportTarget(ctx, args, name+"-"+time.Now().Format(time.DateOnly))
	if err != nil {
		return Result{}, err
	}
	rows, err := ListRows(ctx, c.Request, kind, project)
	if err != nil {
		return Result{}, err
	}
	var content bytes.Buffer
	if err := tables.Write(&content, rows, format, nil); err != nil {
		return Result{}, err
	}
	if err := privatefile.Write(path, content.Bytes()); err != nil {
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "Cannot write the export: %w.", err)
	}
	result := Result{Message: fmt.Sprintf("Exported %s to %s.", resource.Count(len(rows), kind.Noun), mcpclient.Line(path, 400))}
	if !c.IsCLI && content.Len() <= maxShownExport {
		result.URI = string(uri.File(path))
	}
	return result, nil
}

// exportTarget settles the format and the file. It asks only a caller who has named neither.
func (c *Call) exportTarget(ctx context.Context, args exportArguments, stem string) (format tables.Format, path string, err error) {
	isAsked := args.Format == "" && args.File == ""
	if isAsked {
		args.Format, err = c.Choose(ctx, "format", wire.PickParams{Title: "Export as", Items: []wire.PickItem{
			{ID: string(tables.CSV), Label: "CSV"},
			{ID: string(tables.Excel), Label: "CSV for Excel", Description: "with a byte order mark"},
			{ID: string(tables.TSV), Label: "TSV"},
			{ID: string(tables.JSONLines), Label: "JSON Lines", Description: "keeps every type"},
			{ID: string(tables.JSON), Label: "JSON"},
		}})
		if err != nil && !isMissing(err) {
			return "", "", err
		}
	}
	if format, err = tables.ParseFormat(cmp.Or(args.Format, strings.TrimPrefix(filepath.Ext(args.File), "."), string(tables.CSV))); err != nil {
		return "", "", err
	}
	if args.File == "" {
		extension := cmp.Or(map[tables.Format]string{tables.Excel: "csv", tables.Aligned: "txt"}[format], string(format))
		args.File = c.localPath(stem + "." + extension)
		for n := 2; fileExists(args.File); n++ {
			args.File = c.localPath(fmt.Sprintf("%s-%d.%s", stem, n, extension))
		}
	}
	if isAsked {
		typed, err := c.text(ctx, "file", "", wire.InputParams{Prompt: "File to write", Value: args.File}, nil)
		if args.File = cmp.Or(typed, args.File); err != nil && !isMissing(err) {
			return "", "", err
		}
	}
	if path = c.localPath(args.File); fileExists(path) {
		err = c.Confirm(ctx, "Replace "+mcpclient.Line(path, 400)+"?", "Replace")
	}
	return format, path, err
}

// isMissing reports whether err only says that an argument cannot be asked for here.
func isMissing(err error) bool {
	_, cannotAsk := errors.AsType[*session.MissingArgumentError](err)
	return cannotAsk
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// localPath reads a path or a file URI as a person gives it. A relative path starts
// at the workspace folder, or with none at the home folder.
func (c *Call) localPath(given string) string {
	given = strings.Trim(strings.TrimSpace(given), `"`) // as Windows copies a path
	if document, err := uri.Parse(given); err == nil && strings.HasPrefix(given, "file:") {
		return document.FsPath()
	}
	home, _ := os.UserHomeDir() // without one, the current folder stands in
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(given), "~/"); inHome {
		return filepath.Join(home, rest)
	} else if filepath.IsAbs(given) {
		return filepath.Clean(given)
	}
	return filepath.Join(cmp.Or(c.Session.Workspace, home), given)
}
