package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Ask the service who you are, and print the state", Args: cobra.NoArgs,
		RunE: a.connected(func(ctx context.Context, r *session.Request, _ []string) error {
			if r.Tree.LoadAccount()(ctx); ctx.Err() != nil {
				return mcpclient.Interrupted(ctx)
			}
			status, trouble := r.Session.Status(), cmp.Or(r.Trouble(), r.Tree.Failure(0))
			failure := quietly(trouble)
			if failure == nil && status.State != wire.Ready {
				failure = exitCredential
			}
			return cmp.Or(a.print(status, statusText(status, r, trouble)), failure)
		}),
	}
}

func statusText(status wire.Status, r *session.Request, trouble error) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name string, applies bool, value any) {
		if applies {
			fmt.Fprintf(table, "%s\t%v\n", name, value)
		}
	}
	row("State", true, status.State)
	row("Service", !status.Demo, r.Client.BaseURL())
	row("Service", status.Demo, "the built-in demo")
	row("Profile", r.Profile != "", r.Profile)
	row("Account", status.Account != "", status.Account)
	if project := status.Project; project != nil {
		row("Project", true, project.Name+" ("+project.ID+")")
	}
	row("Writes", status.ReadOnly, "refused (read-only)")
	stopped := r.Session.Current().WriteProblem
	row("Writes", stopped != nil, fmt.Sprint("stopped. ", stopped))
	row("Problem", trouble != nil, trouble)
	row("Next", status.State == wire.SignedOut || status.State == wire.Unauthorized, "agentstack-sidecar login"+r.ProfileFlag())
	row("Next", status.State == wire.Offline || status.State == wire.StoreUnavailable, "agentstack-sidecar doctor"+r.ProfileFlag())
	_ = table.Flush() // a builder takes everything
	return text.String()
}
