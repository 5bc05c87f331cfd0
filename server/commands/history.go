package commands

import (
	"context"
	"fmt"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

func historyCommands() []Command {
	entry := treeview.Kind(resource.History.Noun)
	undoable := on(entry)
	for _, kind := range resource.Kinds() {
		if kind.IsData {
			undoable = append(undoable, treeview.Kind(kind.Name))
		} else if kind.Update != "" {
			undoable = append(undoable, treeview.Kind(kind.Noun))
		}
	}
	return []Command{
		{
			Name: "undoSave", Title: "Undo Change", Writes: true, On: undoable, Icon: "discard", run: undo,
			Positional: []string{"projectId", "overwrite"},
			Doc:        "Shows what it would reverse, and asks. It means the History row or its tab, or the latest change to the row or document, or else the project's latest.",
			params: []param{
				{"entryId", "id", "The entry of History. Optional."},
				{"uri", "string", "Undo the latest change to this document. Optional."},
				{"overwrite", "boolean", "Restore the old values even where someone has changed them since."},
			},
		},
		{
			Name: "showHistoryEntry", Title: "Show Changes", Hidden: true, about: aProject, run: showHistoryEntry,
			Doc:    "Opens an entry of History, with its old and new values.",
			params: []param{{"entryId", "id", "The entry of History."}},
		},
	}
}

func showHistoryEntry(_ context.Context, c *Call) (Result, error) {
	id, err := c.namedRow(resource.History, "entryId")
	if err != nil {
		return Result{}, err
	}
	history := c.Runner.Changes.History(c.Connection, c.project)
	entry, err := history.Entry(id)
	if err != nil {
		return Result{}, err
	}
	report, err := history.Report(entry)
	if err != nil {
		return Result{}, err
	}
	title := fmt.Sprintf("Entry %s: %s · %s", entry.ID, entry.Title, c.KnownProject(c.project))
	return Result{URI: c.Runner.Documents.AddResultAbout(resource.History.Row(c.project, entry.ID), title, report)}, nil
}

func undo(ctx context.Context, c *Call) (Result, error) {
	scope, id, err := c.undoScope(ctx)
	if err != nil {
		return Result{}, err
	}
	history := c.Runner.Changes.History(c.Connection, scope.Project)
	var entry changes.Entry
	if id != "" {
		entry, err = history.Entry(id)
	} else {
		entry, err = history.Latest(scope, "")
	}
	options := changes.UndoOptions{Overwrite: c.flag("overwrite")}
	if scope.HasDocument() && c.node == "" {
		options.URI = scope.URI()
	}
	for err == nil {
		var message string
		if message, err = c.Runner.Changes.Undo(ctx, c.Request, entry, options); err == nil {
			return Result{Message: message}, nil
		}
		var earlier changes.Entry
		if id == "" {
			earlier, _ = history.Latest(scope, entry.ID)
		}
		var overwrite bool
		if overwrite, err = c.afterFailedUndo(ctx, err, entry, earlier, options.Overwrite); overwrite {
			options.Overwrite = true
		} else {
			entry, options.Overwrite = earlier, false
		}
	}
	return Result{}, err
}

// undoScope returns what the user has pointed at: a document, a row or else the project, and perhaps an entry.
func (c *Call) undoScope(ctx context.Context) (scope resource.Ref, entryID string, err error) {
	uri := c.arg("uri")
	if uri != "" {
		c.tab = resource.Ref{} // a document that is named beats the one on show
	}
	switch entryID, err = c.namedRow(resource.History, "entryId"); {
	case err != nil:
	case uri != "":
		scope, _ = resource.ParseURI(uri)
		err = c.checkDocument(uri)
	case c.tab.Kind != nil && entryID == "" && c.tab.Writable():
		scope = c.tab
	case c.tab.Kind != nil && entryID == "":
		scope.Project = c.tab.Project
	case c.at.Kind != nil && c.at.Kind != resource.History:
		scope = c.at
	default:
		err = c.findProject(ctx)
		scope.Project = c.project
	}
	return scope, entryID, err
}

// afterFailedUndo offers the ways on from an entry that cannot be undone as it stands. It
// returns no error if the user chose one: to overwrite, or to go on to the earlier entry.
func (c *Call) afterFailedUndo(ctx context.Context, failure error, entry, earlier changes.Entry, overwrote bool) (overwrite bool, _ error) {
	var items []wire.PickItem
	var advice []string
	kind := mcpclient.KindOf(failure)
	if kind == mcpclient.Conflict && !overwrote {
		items = append(items, wire.PickItem{ID: "overwrite", Label: "Overwrite", Description: "restore the old values over theirs"})
		advice = append(advice, fmt.Sprintf("To restore the old values over theirs: agentstack-sidecar undo %s --overwrite --project %s%s", entry.ID, entry.Project, c.ProfileFlag()))
	}
	if earlier.ID != "" && (kind == mcpclient.Conflict || kind == mcpclient.Invalid || kind == mcpclient.OutcomeUnknown) {
		items = append(items, wire.PickItem{ID: "skip", Label: "Skip", Description: "go on to " + earlier.String()})
		advice = append(advice, fmt.Sprintf("To skip it and undo %s: agentstack-sidecar undo %s --project %s%s", earlier, earlier.ID, entry.Project, c.ProfileFlag()))
	}
	if len(items) == 0 {
		return false, failure
	}
	if c.IsCLI {
		return false, fmt.Errorf("%w\n%s", failure, strings.Join(advice, "\n"))
	} else if c.Confirmed {
		return false, failure // an answer given beforehand is no choice between these
	}
	choice, err := c.Choose(ctx, "overwrite", mcpclient.Line(failure.Error(), 400), items)
	if isMissing(err) {
		return false, failure
	}
	return choice == "overwrite", err
}
