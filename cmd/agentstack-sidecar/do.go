package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/wire"
)

func (a *app) doCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "do COMMAND [name=value…]",
		Short: "Run any of the editors' commands; with none, list them",
		Example: "  agentstack-sidecar do --demo find section=users query=9100\n" +
			"  agentstack-sidecar do --demo --project 4107 createSchedulerTask name=Digest cron='0 9 * * 1-5'",
		ValidArgsFunction: completeDo,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listCommands()
			}
			arguments, err := commands.FromWords(args[1:])
			if err != nil {
				return err
			}
			return a.do(command.Context(), args[0], arguments)
		},
	}
}

// do runs a command, and prints its message and its document.
func (a *app) do(ctx context.Context, name string, arguments commands.Arguments) error {
	command := commands.Named(name)
	if command == nil {
		return fmt.Errorf("there is no command %q; agentstack-sidecar do lists them", name)
	}
	if a.project != "" {
		flag := rawjson.Quote(a.project) // what is no id is refused below
		if given, both := arguments["projectId"]; both && string(given) != string(flag) {
			return errors.New("--project and projectId disagree")
		}
		// Only there does projectId mean something else: that a key is that project's own.
		if command.Group != "Account" {
			arguments["projectId"] = flag
		}
	}
	result, err := a.runner().Run(ctx, a.caller(), command, arguments)
	if err != nil {
		return err
	}
	var document documents.Document
	if result.URI != "" {
		if document, err = a.runner().Documents.Read(ctx, a.runner().Session.BeginOffline(ctx, a.caller()), result.URI); err != nil {
			return err
		}
		remark(document.Incomplete)
	}
	switch {
	case a.json:
		return printJSON(struct {
			wire.CommandResult
			Document jsontext.Value `json:"document,omitempty"`
		}{result, asJSON(document.Text)})
	case document.Text == "":
		return printText(result.Message)
	}
	remark(result.Message)
	return printText(document.Text)
}

// asJSON is text itself if that is JSON, and otherwise a JSON string.
func asJSON(text string) jsontext.Value {
	if value := jsontext.Value(text); value.IsValid(rawjson.Verbatim) {
		return value
	}
	return rawjson.Quote(text)
}

func (a *app) listCommands() error {
	if a.json {
		return printJSON(commands.List())
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, command := range commands.All() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", command.Name, strings.Join(argumentStarts(command.Info().Params), " "), mcpclient.Line(command.Title, 60))
	}
	return table.Flush()
}

func argumentStarts(params []wire.ParamInfo) (starts []string) {
	for _, param := range params {
		starts = append(starts, param.Name+"=")
	}
	return starts
}

func completeDo(_ *cobra.Command, args []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, command := range commands.All() {
			choices = append(choices, cobra.CompletionWithDesc(command.Name, command.Title))
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
	if command := commands.Named(args[0]); command != nil {
		choices = argumentStarts(slices.Concat(command.Info().Params, commands.CommonParams()))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
