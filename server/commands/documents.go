package commands

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/wire"
)

type openArguments struct {
	URI string `json:"uri" doc:"The document."`
}

type bufferArguments struct {
	URI     string `json:"uri" doc:"The document."`
	Text    string `json:"text" doc:"The buffer's text."`
	Version string `json:"version" doc:"The version that was read or last saved."`
	Base    string `json:"base" doc:"The text that version stands for, if an earlier daemon gave it."`
}

type saveArguments struct {
	URI       string `json:"uri" doc:"The document."`
	Text      string `json:"text" doc:"The buffer's text."`
	Version   string `json:"version" doc:"The version that was read or last saved."`
	Overwrite bool   `json:"overwrite" doc:"Send the changed paths over a conflict."`
	Base      string `json:"base" doc:"The text that version stands for, if an earlier daemon gave it."`
}

func documentCommands() []Command {
	return []Command{
		{
			Name: "openDocument", Title: "Open", Hidden: true, Positional: []string{"uri"}, run: with(openDocument),
			Doc: "Opens a document by its URI.",
		},
		{
			Name: "showProjectDataInEditor", Title: "Show Project Data", run: openSection(resource.Data),
			Doc: "Opens the project's data.",
		},
		{
			Name: "editProjectDataInEditor", Title: "Edit Project Data", On: on("data"), Icon: "edit", Inline: true,
			Doc: "Opens the project's data, to be edited and saved like a file.", run: openSection(resource.Data),
		},
		{
			Name: "openProjectSettingsInEditor", Title: "Edit Project Settings", On: on("settings"), Icon: "edit", Inline: true,
			Doc: "Opens the project's settings, which are the config key of its data.", run: openSection(resource.Settings),
		},
		{
			Name: "saveProjectDataFromEditor", Title: "Save Project Data", Writes: true, Subject: wire.SubjectDocument, run: with(saveDocument),
			Doc: "Saves what was changed in the buffer, to the project that it was read from.",
		},
		{
			Name: "saveProjectSettingsFromEditor", Title: "Save Project Settings", Writes: true, Subject: wire.SubjectDocument, run: with(saveDocument),
			Doc: "Saves what was changed in the buffer, to the project that it was read from.",
		},
		{
			Name: "showChanges", Title: "Show Changes", Icon: "diff", Subject: wire.SubjectDocument, run: with(showChanges),
			Doc: "Lists each changed path with its base value, yours and the service's.",
		},
	}
}

func openDocument(_ context.Context, c *Call, args openArguments) (Result, error) {
	if documents.IsResult(args.URI) {
		return Result{URI: args.URI}, nil
	}
	return Result{URI: args.URI}, c.checkDocument(args.URI)
}

func openSection(kind *resource.Kind) handler {
	return plain(func(ctx context.Context, c *Call) (Result, error) {
		project, err := c.project(ctx)
		if err != nil {
			return Result{}, err
		}
		at := kind.Of(project)
		if c.At.Kind == kind {
			at.Path = c.At.Path
		}
		return Result{URI: at.URI()}, nil
	})
}

// checkDocument refuses a URI that contradicts the project in the arguments. The
// selected project plays no part: a document belongs to the one that it names.
func (c *Call) checkDocument(uri string) error {
	if uri == "" {
		return mcpclient.Errorf(mcpclient.Invalid, "%s needs an open AgentStack document: uri is missing.", c.Command.Title)
	}
	at, err := resource.ParseURI(uri)
	if err == nil && c.Explicit != 0 && c.Explicit != at.Project {
		return mcpclient.Errorf(mcpclient.Invalid, "The document is in project %s, not in project %s.", at.Project, c.Explicit)
	}
	return err
}

func saveDocument(ctx context.Context, c *Call, args saveArguments) (Result, error) {
	if err := c.checkDocument(args.URI); err != nil && !documents.IsResult(args.URI) {
		return Result{}, err
	}
	edit := documents.BufferEdit(wire.WriteParams{URI: args.URI, Text: args.Text, Version: args.Version, Base: args.Base, Overwrite: args.Overwrite})
	saved, err := c.Runner.Buffers.Save(ctx, c.Request, edit)
	return Result{Message: saved.Message, Version: saved.Version, Reveal: saved.Reveal()}, err
}

func showChanges(ctx context.Context, c *Call, args bufferArguments) (result Result, err error) {
	if err := c.checkDocument(args.URI); err != nil {
		return Result{}, err
	}
	edit := documents.BufferEdit(wire.WriteParams{URI: args.URI, Text: args.Text, Version: args.Version, Base: args.Base})
	result.URI, result.Message, err = c.Runner.Documents.Compare(ctx, c.Request, c.Runner.Buffers.Of(args.URI).WithBase(edit))
	return result, err
}

// resultDocument keeps value as a read-only document and returns its URI.
func (c *Call) resultDocument(_ context.Context, project mcpclient.ProjectID, title string, value jsontext.Value) string {
	if project != 0 {
		title += " · " + c.Tree.KnownProject(project).String()
	}
	return c.Runner.Documents.AddResult(title, value)
}
