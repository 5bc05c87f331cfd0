// Package agent serves assistants: it answers plain requests with no model, and
// gives models tools that cannot write unasked or read a secret.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

const (
	rowsInAnswer = 25
	// A list whose length the service does not tell is counted this far.
	maxRowsCounted   = 1000
	maxFailureLength = 600
)

// The slash commands are named as in the vendor's plugin. These read a topic.
var slashTopics = map[string]string{"listProjects": resource.Projects.Name, "getStats": resource.Summary.Name, "listUsers": resource.Users.Name}

// slashAdvice answers the slash commands that stand for a change.
func slashAdvice(name string) (wire.ChatResult, bool) {
	var reason, shell string
	switch name {
	case "createProject":
		name, reason, shell = "createProjectAndGetKey", "Chat changes nothing.", "do createProjectAndGetKey"
	case "setApiKey":
		reason, shell = "Chat takes no keys, since a model may read what is typed here.", "login --with-key"
	default:
		return wire.ChatResult{}, false
	}
	title := commands.Named(name).Title
	advice := fmt.Sprintf("%s Run the command **AgentStack: %s**, or `agentstack-sidecar %s` in a shell.\n", reason, title, shell)
	return wire.ChatResult{Handled: true, Markdown: advice, Command: treeview.NewCommand(name, title)}, true
}

// errNotUnderstood is a request whose last words turn out to name no project.
var errNotUnderstood = errors.New("not a plain request")

// Chat answers a plain request in Markdown, straight from the service. It never
// writes. A failure of the service is an answer too.
func Chat(ctx context.Context, s *session.Session, caller session.Caller, params wire.ChatParams) (wire.ChatResult, error) {
	if advice, ok := slashAdvice(params.Command); ok {
		return advice, nil
	}
	asked := understand(params.Prompt)
	if params.Command != "" {
		asked = slashIntent(slashTopics[params.Command], params.Prompt)
	}
	if asked.topic == "" {
		return wire.ChatResult{}, nil
	}
	found, err := answer(ctx, s.BeginOffline(ctx, caller), asked)
	switch {
	case ctx.Err() != nil:
		return wire.ChatResult{}, ctx.Err()
	case errors.Is(err, errNotUnderstood):
		return wire.ChatResult{}, nil
	case errors.Is(err, session.ErrBackedOut):
		return wire.ChatResult{Handled: true, Markdown: "No project was chosen. Select one, or name it: *list users in project 4107*.\n"}, nil
	case err != nil:
		return wire.ChatResult{Handled: true, Markdown: "**No answer.** " + asText(err.Error(), maxFailureLength) + "\n"}, nil
	}
	return wire.ChatResult{Handled: true, Markdown: found.markdown()}, nil
}

// slashIntent takes the words after a slash command for the name of a project,
// unless they repeat the command.
func slashIntent(topic, prompt string) intent {
	asked := understand(prompt)
	if asked.topic == "" && len(prompt) <= maxRequestLength {
		asked.where = normalize(prompt)
	}
	if isAboutAccount(topic) {
		asked.where = ""
	}
	return intent{topic: topic, where: asked.where, bySlash: true}
}

func answer(ctx context.Context, r *session.Request, asked intent) (table, error) {
	named, err := findProject(ctx, r, asked)
	if err = cmp.Or(err, r.Problem); err != nil {
		return table{}, err
	}
	switch asked.topic {
	case resource.Projects.Name:
		projects, err := freshProjects(ctx, r)
		return listTable(resource.Projects, &mcpclient.Pager{Rows: projects, Done: true}), err
	case topicProfile:
		profile, err := r.Client.Profile(ctx)
		return recordTable("Your profile", profile), err
	}
	id, err := r.Project(ctx, named, session.Reading)
	if err != nil {
		return table{}, err
	}
	// The name is read beside the answer, so that it costs no round trip.
	naming := make(chan resource.Project, 1)
	go func() { naming <- r.Named(ctx, id) }()
	t, err := projectTable(ctx, r.Client, id, asked.topic)
	project := <-naming
	if err != nil {
		return table{}, fmt.Errorf("In %s: %w", project, err)
	}
	t.heading += " of " + project.String()
	return t, nil
}

// findProject returns the project that a request names, or 0 if it names none.
func findProject(ctx context.Context, r *session.Request, asked intent) (mcpclient.ProjectID, error) {
	if asked.where == "" {
		return 0, nil
	}
	name, certain := projectNamed(asked.where)
	if id, err := mcpclient.ParseProjectID(name); err == nil && certain {
		return id, nil
	}
	var projects []mcpclient.Record
	err := r.Problem
	if err == nil {
		projects, err = r.Projects(ctx)
	}
	projects = slices.DeleteFunc(projects, func(p mcpclient.Record) bool {
		return p.ID != name && !slices.Contains([]string{asked.where, name}, normalize(p.Name()))
	})
	switch {
	case len(projects) == 1:
		return mcpclient.ParseProjectID(projects[0].ID)
	case len(projects) > 1:
		project, err := r.PickProject(ctx, projects)
		return project.ID, err
	case !asked.bySlash:
		return 0, errNotUnderstood // even if the list failed, since the words may be anything
	case err == nil && certain:
		return 0, mcpclient.Errorf(mcpclient.NotFound, "No project is called %s.", quote(name))
	}
	return 0, err // the heading will say which project was used
}

// freshProjects includes the projects that have a key of their own.
func freshProjects(ctx context.Context, r *session.Request) ([]mcpclient.Record, error) {
	r.Client.Cache().Invalidate(func(q mcpclient.Query) bool { return q.Action == mcpclient.ActionListProjects })
	return r.Projects(ctx)
}

// projectTable reads one topic of a project.
func projectTable(ctx context.Context, client *mcpclient.Client, project mcpclient.ProjectID, topic string) (table, error) {
	if topic == topicProject {
		record, err := client.Project(ctx, project)
		return recordTable("Details", record), err
	}
	section := resource.Named(topic)
	if section.List == nil {
		record, err := section.Of(project).Read(ctx, client)
		return recordTable(section.Label, record), err
	}
	pager, err := client.Walk(ctx, *section.List, project, func(p *mcpclient.Pager) bool {
		return len(p.Rows) < rowsInAnswer || (p.Total <= len(p.Rows) && len(p.Rows) < maxRowsCounted)
	})
	if err != nil {
		return table{}, err
	}
	return listTable(section, pager), nil
}

func listTable(section *resource.Kind, pager *mcpclient.Pager) table {
	t := table{heading: section.Label, columns: [2]string{section.RowTitle(), "Details"}}
	for _, record := range pager.Rows[:min(len(pager.Rows), rowsInAnswer)] {
		row := section.Describe(record)
		t.rows = append(t.rows, [2]string{row.Label, row.Description})
	}
	total := max(pager.Total, len(pager.Rows))
	count, leftOut := resource.Count(total, section.Noun), resource.Number(total-len(t.rows))
	if mayBeLonger := (!pager.Done || pager.CutShort) && pager.Total <= len(pager.Rows); mayBeLonger {
		count, leftOut = "at least "+count, "at least "+leftOut
	}
	t.footer = "In all: " + count + "."
	if total > len(t.rows) {
		t.footer = fmt.Sprintf("Showing %d of %s; %s left out.", len(t.rows), count, leftOut)
	}
	return t
}

// recordTable lists a record's plain fields.
func recordTable(heading string, record mcpclient.Record) table {
	t := table{heading: heading, columns: [2]string{"Field", "Value"}}
	object, leftOut := gjson.Parse(record.JSON), 0
	for name, value := range object.ForEach {
		switch {
		case value.Type == gjson.Null || value.Raw == `""`:
		case value.Type == gjson.JSON || len(t.rows) == rowsInAnswer:
			leftOut++
		case redact.HidesMember(object, name.Str, value):
			t.rows = append(t.rows, [2]string{name.Str, redact.Mask})
		default:
			t.rows = append(t.rows, [2]string{name.Str, cmp.Or(value.Str, value.Raw)})
		}
	}
	if leftOut > 0 {
		t.footer = "Left out: " + resource.Count(leftOut, "field") + "."
	}
	return t
}
