package commands

import (
	"context"
	"errors"
	"net/url"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

func helpCommands() []Command {
	return []Command{
		{
			Name: "openDocumentation", Title: "Open Documentation", Offline: true, On: on(treeview.KindDocs),
			Doc: "Opens the service's documentation in the browser.",
			run: plain(func(ctx context.Context, c *Call) (Result, error) {
				return openLink(ctx, c, linkArguments{treeview.DocumentationURL})
			}),
		},
		{
			Name: "openLink", Title: "Open Link", Offline: true, Hidden: true, Positional: []string{"url"}, run: with(openLink),
			Doc: "Opens an http or https address in the browser.",
		},
	}
}

type linkArguments struct {
	URL string `json:"url" doc:"An http or https address."`
}

func openLink(ctx context.Context, c *Call, args linkArguments) (Result, error) {
	address, err := c.text(ctx, "url", args.URL, wire.InputParams{Prompt: "Address to open"}, func(address string) error {
		if u, err := url.Parse(address); err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" {
			return mcpclient.Errorf(mcpclient.Invalid, "Only http and https links are opened, and %s is not one.", quote(address))
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	if err = c.UI.OpenLink(ctx, address); errors.Is(err, session.ErrCannotAsk) {
		return Result{Message: "Open " + mcpclient.Line(address, 2000)}, nil
	}
	return Result{}, err
}

func demoCommands() []Command {
	setDemo := func(on bool, message string) handler {
		return plain(func(_ context.Context, c *Call) (Result, error) {
			if c.IsCLI {
				return Result{}, mcpclient.Errorf(mcpclient.Invalid, "On the command line, give --demo to any command.")
			}
			c.Session.SetDemo(on)
			return Result{Message: message}, nil
		})
	}
	return []Command{
		{
			Name: "startDemo", Title: "Try the Demo", Offline: true, run: setDemo(true, "This is the demo. Nothing leaves this machine, and nothing is kept."),
			Doc: "Switches this editor to the built-in emulator.",
		},
		{
			Name: "stopDemo", Title: "Leave the Demo", Offline: true, run: setDemo(false, ""),
			Doc: "Switches back to the real service. Changes made in the demo are dropped.",
		},
	}
}
