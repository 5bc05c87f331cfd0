package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/runbook"
)

const actionsInAnswer = 30

type searchArguments struct {
	Query string `json:"query" jsonschema:"What you want to do, in a few words, such as: refund a purchase."`
}

func (c *call) searchActions(ctx context.Context, args searchArguments) (string, error) {
	known := commands.CatalogWithSchemas(ctx, c.request)
	found := slices.DeleteFunc(known.Search(args.Query, len(known.Actions())), func(action *catalog.Action) bool {
		return c.policy.checkAction(known, action.ID) != nil
	})
	var lines []string
	for _, action := range found[:min(len(found), actionsInAnswer)] {
		lines = append(lines, mcpclient.Line(fmt.Sprintf("%s (%s) %s", action.ID, known.Risk(action.ID), action.Summary), maxCellLength))
	}
	if len(found) == 0 {
		lines = append(lines, "No action matches. Try fewer or other words.")
	} else if len(found) > actionsInAnswer {
		lines = append(lines, fmt.Sprintf("[Cut: the best %d of %s. Add a word to see others.]", actionsInAnswer, resource.Count(len(found), "action")))
	}
	if !known.Complete() {
		lines = append(lines, "[The service gave no catalog, so only the built-in actions were searched.]")
	}
	return strings.Join(lines, "\n"), nil
}

type describeArguments struct {
	Action string `json:"action" jsonschema:"The action's id, such as projects.get_stats."`
}

func (c *call) describeAction(ctx context.Context, args describeArguments) (string, error) {
	action := strings.TrimSpace(args.Action)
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

type executeArguments struct {
	describeArguments
	Params string `json:"params,omitempty" jsonschema:"The action's parameters, as the text of a JSON object. Without project_id it runs in the selected project."`
	paging
}

func (c *call) execute(ctx context.Context, args executeArguments) (string, error) {
	name := strings.TrimSpace(args.Action)
	file, err := runbook.ParseAction(name, args.Params)
	if err != nil {
		return "", err
	}
	options := commands.RunOptions{Project: c.policy.Boundary}
	known := options.Env(ctx, c.request, file).Catalog
	action, params := known.Resolve(name), gjson.ParseBytes(file.ActionParams())
	found := inspect("", params)
	if id := params.Get("id"); id.Exists() && strings.HasPrefix(action, "projects.") {
		found.addProject(id)
	}
	if c.policy.Boundary != 0 && action == mcpclient.ActionListProjects {
		return c.getProjects(ctx, args.paging)
	}
	if err := cmp.Or(c.policy.checkAction(known, action), c.policy.checkFindings(known, found)); err != nil {
		return "", err
	}
	if err := c.checkCall(known, action, found); err != nil {
		return "", err
	}
	if action != name { // what is sent is what --allow was matched against
		file, _ = runbook.ParseAction(action, args.Params) // the params have been parsed once
	}
	run, err := c.runner.PlanRun(ctx, c.request, file, options)
	if err != nil {
		return "", err
	}
	if err := c.checkDataCall(ctx, run.Project, action, params, run.Writes()); err != nil {
		return "", err
	}
	run.Plan.PathChecked = true
	if run.Writes() {
		ctx, err = c.approve(ctx, run.Change(), action, c.mentionsProtected(found.projects))
	} else if isMail(action) {
		err = c.approveMail(ctx, action)
	}
	if err != nil {
		return "", err
	}
	outcome, err := run.Send(ctx)
	if err != nil {
		return "", err
	}
	var notes string
	if warnings := run.Plan.Warnings; len(warnings) > 0 {
		notes = "\n\n[" + runbook.Summarize(warnings) + "]"
	}
	result := outcome.JSON()
	switch err := outcome.Err(); {
	case err != nil:
		return "", fmt.Errorf("%w%s", err, notes)
	case run.Writes():
		return onlyStart(compact(result), "The write is done: do not repeat it. Use a read to see more.") + notes, nil
	}
	text, err := c.part(longResult{text: compact(result), advice: "To get less, give limit and offset in params, or read one path with agentstack_read_document."})
	return text + notes, err
}

// checkCall refuses what no approval could make right.
func (c *call) checkCall(known *catalog.Catalog, action string, found findings) error {
	for _, name := range c.ignored {
		if known.Schema(action).Param(name) != nil {
			return refuse("Nothing was sent: %s is a parameter of the action, and belongs in params.", quote(name))
		}
	}
	switch writes := !known.IsRead(action); {
	case found.secretPath != "" && (strings.HasSuffix(action, "_data") || !writes && !hasSuffix(found.secretPath, ".html", ".css", ".js")):
		// A write to such a path could move or match the secret, and so reveal it. A site's reset-password.html is no secret.
		return secretPathError(found.secretPath)
	case !writes:
		return nil
	case yieldsSecret(action):
		return refuse("Nothing was sent: %s answers with a secret, which you would not be shown and which could then be lost. The user can run it with AgentStack: Run Action.", quote(action))
	case found.holdsMask:
		return refuse("Nothing was sent: the params hold %s, which would be stored in place of a secret. Send only the values that you change.", redact.Mask)
	case c.offset != 0:
		return refuse("Nothing was sent: offset is for reads, and this call would write again.")
	}
	return c.request.Session.CheckWritable()
}

// yieldsSecret reports whether the point of an action is the key in its answer.
// The service shows most of those only once.
func yieldsSecret(action string) bool {
	return hasSuffix(catalog.Letters(action), "apikeyscreate", "apikeysrotate", "rotatesecret", "signingsecret", "revealsecrets", "anonymousprovision")
}
