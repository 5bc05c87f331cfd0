package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/runbook"
	"agentstack-sidecar/treeview"
)

const actionsInAnswer = 30

func (c *call) searchActions(ctx context.Context) (string, error) {
	known := commands.CatalogWithSchemas(ctx, c.request)
	found := slices.DeleteFunc(known.Search(c.arguments["query"].Str, len(known.Actions())), func(action *catalog.Action) bool {
		return c.policy.checkAction(known, action.ID) != nil
	})
	var lines []string
	for _, action := range found[:min(len(found), actionsInAnswer)] {
		lines = append(lines, mcpclient.Line(fmt.Sprintf("%s (%s) %s", action.ID, known.Risk(action.ID), action.Summary), maxCellLength))
	}
	if len(found) == 0 {
		lines = append(lines, "No action matches. Try fewer or other words.")
	} else if len(found) > actionsInAnswer {
		lines = append(lines, fmt.Sprintf("[Cut: the best %d of %s. Add a word to see others.]", actionsInAnswer, treeview.Count(len(found), "action")))
	}
	if !known.Complete() {
		lines = append(lines, "[The service gave no catalog, so only the built-in actions were searched.]")
	}
	return strings.Join(lines, "\n"), nil
}

func (c *call) describeAction(ctx context.Context) (string, error) {
	action := strings.TrimSpace(c.arguments["action"].Str)
	known := commands.CatalogWithSchemas(ctx, c.request, action)
	if known.Lookup(action) == nil {
		advice := "Look for it with agentstack_search_actions."
		if nearest := known.Nearest(action); nearest != "" {
			advice = "Did you mean " + nearest + "?"
		}
		return "", refuse("No action %s is known. %s", quote(action), advice)
	}
	return onlyStart(redact.Text(runbook.Describe(known, action)), "The rest cannot be shown."), nil
}

type listedProject struct {
	ID          jsontext.Value `json:"id"`
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Inactive    bool           `json:"inactive,omitzero"`
	Selected    bool           `json:"selected,omitzero"`
}

func (c *call) getProjects(ctx context.Context) (string, error) {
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
	return c.window(string(text), "The list is read anew each time.")
}

func (c *call) execute(ctx context.Context) (string, error) {
	params, err := c.params()
	if err != nil {
		return "", err
	}
	name := strings.TrimSpace(c.arguments["action"].Str)
	file, err := runbook.ParseAction(name, string(params))
	if err != nil {
		return "", err
	}
	options := commands.RunOptions{Project: c.policy.Boundary}
	known := options.Env(ctx, c.request, file).Catalog
	action, found := known.Resolve(name), inspect("", gjson.ParseBytes(params))
	if id := gjson.GetBytes(params, "id"); id.Exists() && strings.HasPrefix(action, "projects.") {
		found.addProject(id)
	}
	if c.policy.Boundary != 0 && action == mcpclient.ActionListProjects {
		return c.getProjects(ctx)
	}
	if err := cmp.Or(c.policy.checkAction(known, action), c.policy.checkFindings(known, found)); err != nil {
		return "", err
	}
	if err := c.checkCall(action, !known.IsRead(action), found); err != nil {
		return "", err
	}
	if action != name { // what is sent is what --allow was matched against
		file, _ = runbook.ParseAction(action, string(params)) // the params have been parsed once
	}
	run, err := c.runner.PlanRun(ctx, c.request, file, options)
	if err != nil {
		return "", err
	}
	if run.Writes() {
		if ctx, err = c.approve(ctx, run.Change(), action, found.projects); err != nil {
			return "", err
		}
	}
	outcome, err := run.Send(ctx)
	if err != nil {
		return "", err
	}
	var notes string
	if warnings := run.Plan.Warnings; len(warnings) > 0 {
		notes = "\n\n[" + runbook.Summarize(warnings) + "]"
	}
	result, err := outcome.JSON()
	switch err := cmp.Or(outcome.Err(), err); {
	case err != nil:
		return "", fmt.Errorf("%w%s", err, notes)
	case run.Writes():
		return onlyStart(compact(result), "The write is done: do not repeat it. Use a read to see more.") + notes, nil
	}
	text, err := c.window(compact(result), "To get less, give limit and offset in params, or read one path with agentstack_read_document.")
	return text + notes, err
}

// params returns the call's params as strict JSON, with numbers as they were written.
func (c *call) params() (jsontext.Value, error) {
	given, asText := c.arguments["params"], c.arguments["paramsText"]
	if asText.Str != "" {
		if len(given.Map()) > 0 || given.Str != "" {
			return nil, refuse("Give params or paramsText, not both.")
		}
		given = asText
	}
	switch {
	case given.IsObject():
		return jsontext.Value(given.Raw), nil
	case strings.TrimSpace(given.Str) == "":
		return jsontext.Value("{}"), nil
	}
	params, err := jsonc.Parse(given.Str)
	if err != nil {
		return nil, refuse("The params are not valid JSON: %w.", err)
	}
	return params, nil
}

// checkCall refuses what no approval could make right.
func (c *call) checkCall(action string, writes bool, found findings) error {
	switch {
	case found.secretPath != "" && (strings.HasSuffix(action, "_data") || !writes && !hasSuffix(found.secretPath, ".html", ".css", ".js")):
		// A write to such a path could move or match the secret, and so reveal it. A site's reset-password.html is no secret.
		return secretPathError(found.secretPath)
	case !writes:
		return nil
	case yieldsSecret(action):
		return refuse("Nothing was sent: %s answers with a secret, which you would not be shown and which could then be lost. The user can run it with AgentStack: Run Action.", quote(action))
	case found.holdsMask:
		return refuse("Nothing was sent: the params hold %s, which would be stored in place of a secret. Send only the values that you change.", redact.Mask)
	case c.arguments["offset"].Int() != 0:
		return refuse("Nothing was sent: offset is for reads, and this call would write again.")
	}
	return c.request.Session.CheckWritable()
}

// yieldsSecret reports whether the point of an action is the key in its answer.
// The service shows most of those only once.
func yieldsSecret(action string) bool {
	return hasSuffix(lettersOf(action), "apikeyscreate", "apikeysrotate", "rotatesecret", "signingsecret", "revealsecrets", "anonymousprovision")
}

func secretPathError(path string) error {
	return mcpclient.Errorf(mcpclient.Forbidden, "The path %s names a secret, which a model can neither read nor change. Its parent shows all that is not secret.", quote(path))
}
