package main

import (
	"context"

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
		PreRunE: func(*cobra.Command, []string) error { return shape.prepare(a.json) },
		RunE: a.connected(func(ctx context.Context, request *session.Request, args []string) (err error) {
			at := resource.Projects.Of(0)
			if args[0] != at.Name() {
				if at, err = a.document(ctx, request, args[0], session.Reading); err != nil {
					return err
				}
			}
			if at.IsList() {
				rows, err := commands.ListRows(ctx, request, at.Kind, at.Project)
				if err != nil {
					return err
				}
				return shape.printRows(ctx, rows)
			}
			document, err := a.runner().Documents.Read(ctx, request, at.URI())
			switch {
			case err != nil:
				return err
			case document.Incomplete != "": // a script must not take a part for the whole, in a backup least of all
				return mcpclient.Errorf(mcpclient.Service, "%s", document.Incomplete)
			case shape.filter != nil || shape.wantsRows():
				return shape.print(ctx, document.Text)
			}
			return printText(document.Text)
		}),
	}
	shape.addFlags(command)
	return command
}
