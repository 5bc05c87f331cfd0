package main

import (
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
)

func (a *app) getCommand() *cobra.Command {
	var shape output
	command := &cobra.Command{
		Use: "get DOCUMENT", Short: "Print a document, or export a list", Long: "Print a document, or export a list.\n\n" + documentHelp,
		Example: "  agentstack-sidecar get --demo settings\n" +
			"  agentstack-sidecar get --demo users --format csv --fields user_id,email\n" +
			"  agentstack-sidecar get --demo transactions --jq 'map(.amount) | add'",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeDocument,
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if err := shape.prepare(a); err != nil {
				return err
			}
			printList := func(request *session.Request, list resource.Ref) error {
				rows, err := commands.ListRows(ctx, request, list.Kind, list.Project)
				if err != nil {
					return err
				}
				return shape.printRows(ctx, a, rows)
			}
			if args[0] == resource.Projects.Name {
				request, err := a.begin(ctx)
				if err != nil {
					return err
				}
				return printList(request, resource.Ref{Kind: resource.Projects})
			}
			request, uri, err := a.beginOn(ctx, args[0], session.Reading)
			if err != nil {
				return err
			}
			if at, err := resource.ParseURI(uri); err == nil && at.Kind.List != nil && at.ID == "" {
				return printList(request, at)
			}
			document, err := a.runner().Documents.Read(ctx, request, uri)
			switch {
			case err != nil:
				return err
			case document.Incomplete != "": // a script must not take a part for the whole, in a backup least of all
				return mcpclient.Errorf(mcpclient.Service, "%s", document.Incomplete)
			case shape.filter != nil || shape.wantsRows():
				return shape.print(ctx, a, document.Text)
			}
			return a.println(strings.TrimSuffix(document.Text, "\n"))
		},
	}
	shape.addFlags(command)
	return command
}
