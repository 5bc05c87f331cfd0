package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
)

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "history [ID]", Short: "List the changes made from this machine, or show one",
		Long: "List the changes that were made to the project from this machine, newest first.\nWith an ID, show that entry's old and new values.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, request *session.Request, args []string) error {
			project, err := request.Project(ctx, 0, session.Reading)
			if err != nil {
				return err
			}
			history := a.runner().Changes.History(request.Connection, project)
			if len(args) == 1 {
				return a.printEntry(history, args[0])
			}
			entries, err := history.Entries()
			if err != nil {
				return err
			}
			if eviction := history.Eviction(); eviction != "" {
				defer remark(eviction + ".")
			}
			var lines []string
			for _, entry := range entries {
				lines = append(lines, entry.Line())
			}
			return a.print(entries, cmp.Or(strings.Join(lines, "\n"), "Nothing in project "+project.String()+" was changed from this machine."))
		}),
	}
}

func (a *app) printEntry(history changes.History, id string) error {
	entry, err := history.Entry(id)
	if err != nil {
		return err
	}
	if a.json {
		report, err := history.Report(entry)
		if err != nil {
			return err
		}
		return printJSON(report)
	}
	changed, err := history.Changes(entry)
	if err != nil {
		return err
	}
	return printText(entry.Line() + "\n" + changes.Text(changed, 0))
}

func (a *app) undoCommand() *cobra.Command {
	var overwrite bool
	undo := &cobra.Command{
		Use: "undo [ID]", Short: "Reverse an entry of the history",
		Long:    "Show what an entry of the history changed, ask, and reverse it. The default is the latest that still stands.",
		Example: "  agentstack-sidecar undo --project 4107\n  agentstack-sidecar undo 12 --project 4107 --yes",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			arguments := commands.Arguments{"overwrite": jsontext.Value(fmt.Sprint(overwrite))}
			if len(args) == 1 {
				if strings.TrimSpace(args[0]) == "" { // as from a script's unset variable
					return errors.New("the entry's ID is empty. To undo the latest, leave it out")
				}
				arguments["entryId"] = rawjson.Quote(args[0])
			}
			return a.do(command.Context(), "undoSave", arguments)
		},
	}
	undo.Flags().BoolVar(&overwrite, "overwrite", false, "restore the old values even where someone has changed them since")
	return undo
}
