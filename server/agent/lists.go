package agent

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

type listedProject struct {
	ID          jsontext.Value `json:"id"`
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Inactive    bool           `json:"inactive,omitzero"`
	Selected    bool           `json:"selected,omitzero"`
}

func (c *call) getProjects(ctx context.Context, _ paging) (string, error) {
	records, err := freshProjects(ctx, c.request)
	if err != nil {
		return "", err
	}
	selected := c.request.Session.Status().Project
	var projects []listedProject
	for _, record := range records {
		if id, err := mcpclient.ParseProjectID(record.ID); err == nil && c.policy.checkProject(id) == nil {
			projects = append(projects, listedProject{
				ID: jsontext.Value(id.String()), Name: mcpclient.Line(record.Name(), maxCellLength), Description: mcpclient.Line(record.Text("description"), maxCellLength),
				Inactive: resource.Projects.Describe(record).Off, Selected: selected != nil && selected.ID == id.String(),
			})
		}
	}
	text, err := json.Marshal(map[string]any{"projects": projects})
	if err != nil {
		return "", err
	}
	return c.part(longResult{text: string(text)})
}

type findArguments struct {
	Section string `json:"section" jsonschema:"The list to search, such as users."`
	Query   string `json:"query" jsonschema:"Words that must all occur in a row, in any case. An exact id or name wins."`
	Project int    `json:"project_id,omitempty" jsonschema:"The project. The default is the selected one."`
	paging
}

func (c *call) find(ctx context.Context, args findArguments) (string, error) {
	project := cmp.Or(mcpclient.ProjectID(args.Project), c.policy.Boundary)
	if err := c.policy.checkProject(project); err != nil {
		return "", err
	}
	if c.policy.Boundary != 0 && strings.EqualFold(strings.TrimSpace(args.Section), resource.Projects.Name) {
		return c.getProjects(ctx, args.paging)
	}
	rows, message, err := c.runner.Find(ctx, c.request, project, strings.TrimSpace(args.Section), args.Query)
	if err != nil {
		return "", err
	}
	return c.part(longResult{header: message + "\n\n", text: compact(rows), advice: "Add a word to find fewer."})
}
