package commands

import (
	"context"
	"net/url"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/doctor"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/treeview"
)

func helpCommands() []Command {
	return []Command{
		{
			Name: "openDocumentation", Title: "Open Documentation", Offline: true, On: on(treeview.KindDocs),
			Doc: "Opens the service's documentation in the browser.",
			run: func(ctx context.Context, c *Call) (Result, error) { return c.open(ctx, treeview.DocumentationURL) },
		},
		{
			Name: "openLink", Title: "Open Link", Offline: true, Hidden: true, Positional: []string{"url"}, run: openLink,
			Doc:    "Opens an http or https address in the browser.",
			params: []param{{"url", "string", "An http or https address."}},
		},
		{
			Name: "copyDiagnosticsBundle", Title: "Copy Diagnostics", Offline: true, run: copyDiagnostics,
			Doc: "Copies the report of doctor, which holds no secret.",
		},
	}
}

func openLink(ctx context.Context, c *Call) (Result, error) {
	address, err := ask(ctx, c, question{name: "url", prompt: "Address to open"}, func(address string) (string, error) {
		if u, err := url.Parse(address); err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" {
			return "", invalid("Only http and https links are opened, and %s is not one.", quote(address))
		}
		return address, nil
	})
	if err != nil {
		return Result{}, err
	}
	return c.open(ctx, address)
}

func (c *Call) open(ctx context.Context, address string) (Result, error) {
	return doneOrShown(c.UI.OpenLink(ctx, address), "", "Open "+mcpclient.Line(address, 2000))
}

func copyDiagnostics(ctx context.Context, c *Call) (Result, error) {
	checking, progress := c.UI.Progress(ctx, "Checking the setup")
	report := doctor.Examine(checking, c.Request).String()
	cancelled := checking.Err() != nil
	progress.End()
	if cancelled {
		return Result{}, session.ErrBackedOut
	}
	return doneOrShown(c.UI.Copy(ctx, report), "Copied the diagnostics, which hold no secret.", report)
}

func demoCommands() []Command {
	setDemo := func(on bool, message string) handler {
		return func(_ context.Context, c *Call) (Result, error) {
			if c.IsCLI {
				return Result{}, invalid("On the command line, give --demo to any command.")
			}
			c.Session.SetDemo(on)
			return Result{Message: message}, nil
		}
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
