package commands

import (
	"bytes"
	"cmp"
	"context"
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
)

// A larger export would stall the editor, so it is only written.
const maxShownExport = 5 << 20

func exportCommands() []Command {
	return []Command{{
		Name: "exportList", Title: "Export…", On: onLists(), run: exportList,
		Doc: "Writes every record of a list to a file, for a spreadsheet or a script.",
		params: []param{
			{"section", "string", "projects, or a list of the project such as users or transactions."},
			{"format", "string", "csv, excel (CSV with a byte order mark), tsv, jsonl or json. The default follows the file's name."},
			{"file", "string", "Where to write, from the workspace folder. The default is a new file there, named after the list."},
		},
	}}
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

func exportList(ctx context.Context, c *Call) (Result, error) {
	kind, err := c.findList(ctx, "Export")
	if err != nil {
		return Result{}, err
	}
	name := kind.Name
	if c.project != 0 {
		name += "-" + c.project.String()
	}
	format, path, err := c.exportTarget(ctx, name+"-"+time.Now().Format(time.DateOnly))
	if err != nil {
		return Result{}, err
	}
	rows, err := ListRows(ctx, c.Request, kind, c.project)
	if err != nil {
		return Result{}, err
	}
	var content bytes.Buffer
	if err := tables.Write(&content, rows, format, nil); err != nil {
		return Result{}, err
	}
	if err := privatefile.Write(path, content.Bytes()); err != nil {
		return Result{}, invalid("Cannot write the export: %w.", err)
	}
	result := Result{Message: fmt.Sprintf("Exported %s to %s.", resource.Count(len(rows), kind.Noun), mcpclient.Line(path, 400))}
	if !c.IsCLI && content.Len() <= maxShownExport {
		result.URI = string(uri.File(path))
	}
	return result, nil
}

// exportTarget settles the format and the file. It asks only a caller who has named neither.
func (c *Call) exportTarget(ctx context.Context, stem string) (format tables.Format, path string, err error) {
	formatName, file := c.arg("format"), c.arg("file")
	isAsked := formatName == "" && file == ""
	if isAsked {
		formatName, err = c.Choose(ctx, "format", "Export as", []wire.PickItem{
			{ID: string(tables.CSV), Label: "CSV"},
			{ID: string(tables.Excel), Label: "CSV for Excel", Description: "with a byte order mark"},
			{ID: string(tables.TSV), Label: "TSV"},
			{ID: string(tables.JSONLines), Label: "JSON Lines", Description: "keeps every type"},
			{ID: string(tables.JSON), Label: "JSON"},
		})
		if err != nil && !isMissing(err) {
			return "", "", err
		}
	}
	if format, err = tables.ParseFormat(cmp.Or(formatName, strings.TrimPrefix(filepath.Ext(file), "."), string(tables.CSV))); err != nil {
		return "", "", err
	}
	if file == "" {
		extension := cmp.Or(map[tables.Format]string{tables.Excel: "csv", tables.Aligned: "txt"}[format], string(format))
		file = c.localPath(stem + "." + extension)
		for n := 2; fileExists(file); n++ {
			file = c.localPath(fmt.Sprintf("%s-%d.%s", stem, n, extension))
		}
	}
	if isAsked {
		typed, err := ask(ctx, c, question{name: "file", prompt: "File to write", fallback: filepath.Base(file), optional: true}, anyText)
		if file = cmp.Or(typed, file); err != nil {
			return "", "", err
		}
	}
	if path = c.localPath(file); fileExists(path) {
		err = c.Confirm(ctx, "Replace "+mcpclient.Line(path, 400)+"?", "Replace")
	}
	return format, path, err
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
