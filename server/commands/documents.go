package commands

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/wire"
)

func documentCommands() []Command {
	uri := param{"uri", "string", "The document."}
	text := param{"text", "string", "The buffer's text."}
	version := param{"version", "string", "The version that was read or last saved."}
	base := param{"base", "string", "The text that version stands for, if an earlier daemon gave it."}
	undone := param{"undone", "boolean", "The editor's undo has gone back past the buffer's last reload."}
	saving := []param{uri, text, version, {"overwrite", "boolean", "Send the changed paths over a conflict."}, base, undone}
	return []Command{
		{
			Name: "openDocument", Title: "Open", Hidden: true, Positional: []string{"uri"}, params: []param{uri}, run: openDocument,
			Doc: "Opens a document by its URI.",
		},
		{
			Name: "showProjectDataInEditor", Title: "Show Project Data", about: aProject, run: openSection(resource.Data),
			Doc: "Opens the project's data.",
		},
		{
			Name: "editProjectDataInEditor", Title: "Edit Project Data", On: onBranch(resource.Data), Icon: "edit", Inline: true,
			Doc: "Opens the project's data, to be edited and saved like a file.", about: aProject, run: openSection(resource.Data),
		},
		{
			Name: "openProjectSettingsInEditor", Title: "Edit Project Settings", On: onBranch(resource.Settings), Icon: "edit", Inline: true,
			Doc: "Opens the project's settings, which are the config key of its data.", about: aProject, run: openSection(resource.Settings),
		},
		{
			Name: "saveProjectDataFromEditor", Title: "Save Project Data", Writes: true, Subject: wire.SubjectDocument, params: saving, run: saveDocument,
			Doc: "Saves what was changed in the buffer, to the project that it was read from.",
		},
		{
			Name: "saveProjectSettingsFromEditor", Title: "Save Project Settings", Writes: true, Subject: wire.SubjectDocument, params: saving, run: saveDocument,
			Doc: "Saves what was changed in the buffer, to the project that it was read from.",
		},
		{
			Name: "showChanges", Title: "Show Changes", Icon: "diff", Subject: wire.SubjectDocument, params: []param{uri, text, version, base, undone}, run: showChanges,
			Doc: "Lists each changed path with its base value, yours and the service's.",
		},
	}
}

func openDocument(_ context.Context, c *Call) (Result, error) {
	uri := c.arg("uri")
	if documents.IsResult(uri) {
		return Result{URI: uri}, nil
	}
	return Result{URI: uri}, c.checkDocument(uri)
}

func openSection(kind *resource.Kind) handler {
	return func(_ context.Context, c *Call) (Result, error) {
		at := kind.Of(c.project)
		if c.at.Kind == kind {
			at.Path = c.at.Path
		}
		return Result{URI: at.URI()}, nil
	}
}

// checkDocument refuses a URI that contradicts the project in the arguments. The
// selected project plays no part: a document belongs to the one that it names.
func (c *Call) checkDocument(uri string) error {
	if uri == "" {
		return invalid("%s needs an open AgentStack document: uri is missing.", c.Command.Title)
	}
	at, err := resource.ParseURI(uri)
	if err == nil && c.project != 0 && c.project != at.Project {
		return invalid("The document is in project %s, not in project %s.", at.Project, c.project)
	}
	return err
}

// buffer returns the buffer that the arguments describe, with its text untrimmed.
func (c *Call) buffer() wire.WriteParams {
	return wire.WriteParams{URI: c.arg("uri"), Text: c.args["text"], Version: c.arg("version"), Base: c.args["base"], Undone: c.flag("undone")}
}

func saveDocument(ctx context.Context, c *Call) (Result, error) {
	buffer := c.buffer()
	if err := c.checkDocument(buffer.URI); err != nil && !documents.IsResult(buffer.URI) {
		return Result{}, err
	}
	buffer.Overwrite = c.flag("overwrite")
	saved, err := c.Runner.Buffers.Save(ctx, c.Request, documents.BufferEdit(buffer))
	return Result{Message: saved.Message, Version: saved.Version, Reveal: saved.Reveal()}, err
}

func showChanges(ctx context.Context, c *Call) (result Result, err error) {
	buffer := c.buffer()
	if err := c.checkDocument(buffer.URI); err != nil {
		return Result{}, err
	}
	result.URI, result.Message, err = c.Runner.Documents.Compare(ctx, c.Request, c.Runner.Buffers.Of(buffer.URI).WithBase(documents.BufferEdit(buffer)))
	return result, err
}

// resultDocument keeps value as a read-only document and returns its URI.
func (c *Call) resultDocument(project mcpclient.ProjectID, title string, value jsontext.Value) string {
	if project != 0 {
		title += " · " + c.KnownProject(project).String()
	}
	return c.Runner.Documents.AddResult(title, value)
}
