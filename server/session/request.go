package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/wire"
)

// A Caller is whoever starts a request.
type Caller struct {
	UI UI
	// Confirmed answers confirmations beforehand. Only a person's editor or shell
	// may set it: never a model, a runbook or text from the service.
	Confirmed bool
	// IsCLI is set on the command line, where a write never takes its project
	// from a remembered selection.
	IsCLI bool
	// IsAgent is set where a language model makes the request.
	IsAgent bool
}

// A Request is one action of a user. It keeps the origin, credential and selected
// project that it started with, and stops if they change while it asks something.
// It is for one goroutine.
type Request struct {
	Caller
	*Connection
	Session *Session

	startedWith   selection
	usesSelection bool
}

// Begin starts a request. It fails if the settings allow no client.
func (s *Session) Begin(ctx context.Context, caller Caller) (*Request, error) {
	r := s.BeginOffline(ctx, caller)
	return r, r.Problem
}

// BeginOffline starts a request that can do without a client.
func (s *Session) BeginOffline(ctx context.Context, caller Caller) *Request {
	conn := s.Connect(ctx)
	return &Request{Caller: caller, Connection: conn, Session: s, startedWith: conn.selected()}
}

// checkUnchanged is called after each wait for the user.
func (r *Request) checkUnchanged() error {
	if !r.isCurrent() {
		return mcpclient.Errorf(mcpclient.Conflict, "Stopped, and nothing was sent: the server or the credential changed meanwhile.")
	}
	if r.usesSelection && r.selected().ID != r.startedWith.ID {
		return mcpclient.Errorf(mcpclient.Conflict, "Stopped, and nothing was sent: another project was selected meanwhile.")
	}
	return nil
}

// Ask gets the argument name by asking for text, again and again until accept takes
// the answer. An empty one stands for fallback, which the prompt names, and is refused if there is none.
func (r *Request) Ask(ctx context.Context, name string, question wire.InputParams, fallback string, accept func(string) error) error {
	// An editor that answers by itself must not keep the daemon asking for ever.
	const maxTries = 10
	cannotAsk := missing(name, question.Prompt)
	if fallback != "" {
		question.Prompt += " (leave empty for " + mcpclient.Line(fallback, 200) + ")"
	}
	var problem error
	for range maxTries {
		answer, err := r.UI.Input(ctx, question)
		if errors.Is(err, ErrCannotAsk) {
			return cannotAsk
		} else if err = cmp.Or(err, r.checkUnchanged()); err != nil {
			return err
		}
		if answer = cmp.Or(strings.TrimSpace(answer), fallback); answer == "" {
			problem = invalid("This cannot be empty.")
		} else if problem = accept(answer); problem == nil {
			return nil
		}
		if question.Problem = problem.Error(); !question.Secret {
			question.Value = answer
		}
	}
	return problem
}

// Choose gets the argument name by offering items, and returns the chosen one's id.
func (r *Request) Choose(ctx context.Context, name, title string, items []wire.PickItem) (string, error) {
	id, err := r.UI.Pick(ctx, wire.PickParams{Title: title, Items: items})
	switch {
	case errors.Is(err, ErrCannotAsk):
		return "", missing(name, title)
	case err != nil:
		return "", err
	case !slices.ContainsFunc(items, func(item wire.PickItem) bool { return item.ID == id }):
		return "", invalid("The editor chose %q, which was not on offer.", mcpclient.Line(id, 60))
	}
	return id, r.checkUnchanged()
}

// Confirm asks before something that cannot be taken back, unless the caller has
// answered beforehand. A question that cannot be shown means no.
func (r *Request) Confirm(ctx context.Context, question, verb string) error {
	if r.Confirmed {
		return nil
	}
	err := r.UI.Confirm(ctx, question, verb)
	if errors.Is(err, ErrCannotAsk) {
		how := "confirm: true"
		if r.IsCLI {
			how = "--yes"
		}
		gap := " "
		if strings.Contains(question, "\n") { // its last line is a value or a row, not a sentence
			gap = "\n"
		}
		return mcpclient.Errorf(mcpclient.ConfirmationRequired, "Nothing was sent, since this could not be asked: %s%sTo go ahead, give %s.", question, gap, how)
	} else if err != nil {
		return err
	}
	return r.checkUnchanged()
}

// Access says what a request is going to do in a project.
type Access bool

// The kinds of access.
const (
	Reading Access = false
	Writing Access = true
)

// Project returns the project to work in: explicit if that is set, or else the
// selected one, the only one, or the one that the user picks. It never guesses.
func (r *Request) Project(ctx context.Context, explicit mcpclient.ProjectID, access Access) (mcpclient.ProjectID, error) {
	if explicit != 0 {
		return explicit, nil
	}
	r.usesSelection = true
	if selected := r.startedWith; selected.ID != 0 && (selected.configured || !r.IsCLI || access == Reading) {
		return selected.ID, nil
	}
	projects, err := r.Projects(ctx)
	if err != nil {
		return 0, err
	}
	var project resource.Project
	if len(projects) == 1 {
		project = resource.ProjectOf(projects[0])
	} else if project, err = r.PickProject(ctx, projects); err != nil {
		return 0, err
	}
	if !r.IsCLI {
		r.Select(project)
		r.startedWith = r.selected()
	}
	return project.ID, nil
}

// ConfiguredProject returns the project that a flag, a setting or the environment
// names, or 0 if the selection is only a remembered or a picked one.
func (r *Request) ConfiguredProject() mcpclient.ProjectID {
	if !r.startedWith.configured {
		return 0
	}
	return r.startedWith.ID
}

// PickProject asks which of projects is meant.
func (r *Request) PickProject(ctx context.Context, projects []mcpclient.Record) (resource.Project, error) {
	if len(projects) == 0 {
		return resource.Project{}, mcpclient.Errorf(mcpclient.NotFound, "This credential reaches no project.")
	}
	chosen, err := r.ChooseRow(ctx, "projectId", "Select a project", resource.Projects, projects)
	if absent, ok := errors.AsType[*MissingArgumentError](err); ok {
		how := "Select one, or give projectId"
		if r.IsCLI {
			how = "Give --project"
		}
		absent.reason = invalid("No project was named. %s: %s.", how, listProjects(projects))
	}
	return resource.ProjectOf(chosen), err
}

// ChooseRow is [Request.Choose] among rows of a kind.
func (r *Request) ChooseRow(ctx context.Context, name, title string, kind *resource.Kind, rows []mcpclient.Record) (mcpclient.Record, error) {
	id, err := r.Choose(ctx, name, title, PickItems(kind, rows))
	if err != nil {
		return mcpclient.Record{}, err
	}
	return rows[slices.IndexFunc(rows, func(row mcpclient.Record) bool { return row.ID == id })], nil
}

// PickItems describes rows as the tree does. Rows without an id are left out.
func PickItems(section *resource.Kind, rows []mcpclient.Record) []wire.PickItem {
	items := []wire.PickItem{}
	for _, record := range rows {
		if row := section.Describe(record); record.ID != "" {
			items = append(items, wire.PickItem{ID: record.ID, Label: mcpclient.Line(row.Label, 120), Description: mcpclient.Line(row.Description, 120)})
		}
	}
	return items
}

// Projects returns every project that can be reached. After a failure it returns those that it has, and the error.
func (c *Connection) Projects(ctx context.Context) ([]mcpclient.Record, error) {
	return c.account().Projects(ctx, c.Client.Cache())
}

// KnownProject returns a project with its name, if that has been read.
func (c *Connection) KnownProject(id mcpclient.ProjectID) resource.Project {
	if c.Client == nil {
		return resource.Project{ID: id}
	}
	return c.account().KnownProject(id, c.Client.Cache().Peek)
}

// AccountName returns the signed-in account's name, if it has been read.
func (c *Connection) AccountName() string {
	if c.Client == nil {
		return ""
	}
	answer, _ := c.Client.Cache().Peek(resource.ProfileQuery)
	profile, _ := mcpclient.ProfileShape.Parse(answer.Value)
	return resource.ProfileName(profile)
}

// Named returns a project with its name, reading the list of projects if the name
// is not known yet. If that fails the project has its id alone.
func (c *Connection) Named(ctx context.Context, id mcpclient.ProjectID) resource.Project {
	if project := c.KnownProject(id); project.Name != "" || c.Client == nil {
		return project
	}
	_, _ = c.Projects(ctx)
	return c.KnownProject(id)
}
