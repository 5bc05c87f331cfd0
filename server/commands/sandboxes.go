package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
)

func sandboxCommands() []Command {
	aSandbox := aRecord(resource.Sandboxes, "sandbox")
	return []Command{
		{
			Name: "showSandboxChanges", Title: "Show Sandbox Changes", Icon: "diff", about: aSandbox, run: showSandboxChanges,
			Doc: "Opens what a sandbox adds to production, changes in it and removes from it.",
		},
		{
			Name: "promoteSandbox", Title: "Promote Sandbox", Writes: true, about: aSandbox, When: resource.IsOpenSandbox, run: promoteSandbox,
			Doc: "Shows a sandbox's changes, asks, runs its gates, and promotes it if they pass. It cannot be undone.",
		},
	}
}

// A sandboxDiff is how a sandbox differs from production.
type sandboxDiff struct {
	reply   mcpclient.Record
	changes []*changes.Change
	// isRead is false for a reply of an unknown form, which must not pass for one with no changes.
	isRead bool
}

func (c *Call) diffSandbox(ctx context.Context) (diff sandboxDiff, err error) {
	if diff.reply, err = c.call(ctx, resource.ActionDiffSandbox, mcpclient.Params{"env_uuid": c.row.ID}); err != nil {
		return diff, err
	}
	if other := diff.reply.Text("env_uuid"); other != "" && other != c.row.ID {
		return diff, mcpclient.Errorf(mcpclient.Service, "The service compared the sandbox %s in place of %s.", quote(other), quote(c.row.ID))
	}
	raw := func(value gjson.Result) jsontext.Value { return jsontext.Value(cmp.Or(value.Raw, "null")) }
	for _, group := range []string{"modified", "added", "removed"} {
		byPath := diff.reply.Field(group, "diff."+group)
		if !byPath.IsObject() {
			continue
		}
		diff.isRead = true
		for path, value := range byPath.ForEach {
			change := &changes.Change{Ref: resource.Data.Of(c.project), Path: strings.Split(path.Str, ".")}
			switch group {
			case "added":
				change.Mine = raw(value)
			case "removed":
				change.Base = raw(value)
			default:
				change.Base, change.Mine = raw(value.Get("old")), raw(value.Get("new"))
			}
			// The name beside such a value is not in the reply, and may have marked it as a secret.
			change.Secret = slices.ContainsFunc(change.Path, redact.IsPairValue) && (change.Base.Kind() == '"' || change.Mine.Kind() == '"') ||
				redact.NewDocument(change.Path).InPair(nil, change.Base, change.Mine)
			diff.changes = append(diff.changes, change)
		}
	}
	return diff, nil
}

func sandboxName(sandbox mcpclient.Record) string {
	return "the sandbox " + quote(resource.Sandboxes.Describe(sandbox).Label)
}

func showSandboxChanges(ctx context.Context, c *Call) (Result, error) {
	diff, err := c.diffSandbox(ctx)
	if err != nil {
		return Result{}, err
	}
	name := sandboxName(c.record)
	if !diff.isRead {
		return Result{URI: c.resultDocument(c.project, "Changes in "+name, redact.JSON(jsontext.Value(diff.reply.JSON)))}, nil
	}
	type row struct {
		Path       string         `json:"path"`
		Op         changes.Op     `json:"op"`
		Production jsontext.Value `json:"production,omitzero"`
		Sandbox    jsontext.Value `json:"sandbox,omitzero"`
	}
	var rows []row
	for _, r := range changes.Rows(diff.changes) { // their secrets are hidden
		rows = append(rows, row{r.Path, r.Op, r.Base, r.Mine})
	}
	return Result{
		Message: "Promoting " + name + " would make " + resource.Count(len(diff.changes), "change") + c.in(ctx),
		URI:     c.resultDocument(c.project, "Changes in "+name, rawjson.Marshal(rows)),
	}, nil
}

func promoteSandbox(ctx context.Context, c *Call) (Result, error) {
	const linesInQuestion = 15
	name := sandboxName(c.record)
	if !resource.IsOpenSandbox(c.record) {
		return Result{}, invalid("Nothing was sent: %s is %s.", name, mcpclient.Line(c.record.Text("status", "env_type"), 40))
	}
	shown, err := c.diffSandbox(ctx)
	if err != nil {
		return Result{}, err
	}
	listing := "Its changes came in a form that cannot be listed here. Show Sandbox Changes opens them."
	if shown.isRead {
		listing = cmp.Or(changes.Text(shown.changes, linesInQuestion), "It has no changes.")
	}
	w := write{
		summary: "Promote " + name + " to production", ask: true,
		detail: "Its gates must pass first. This cannot be undone from here.\n" + listing + "\n",
		action: resource.ActionPromoteSandbox, params: mcpclient.Params{"env_uuid": c.row.ID, "strategy": "immediate", "require_gates_passed": true},
		note: changes.Summary(shown.changes), whyFinal: "only a checkpoint on the service can restore production (generation.rollback)",
		recheck: func(ctx context.Context) error {
			now, err := c.diffSandbox(ctx)
			if err == nil && !slices.EqualFunc(now.changes, shown.changes, sameChange) {
				err = mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: %s or production has changed meanwhile. Promote it again to see how.", name)
			}
			return err
		},
	}
	w.send = func(ctx context.Context) (mcpclient.Record, error) { return c.passGatesAndPromote(ctx, w, name) }
	reply, err := c.perform(ctx, w)
	if err != nil {
		return Result{}, err
	}
	if status := reply.Text("status"); status != "live" && status != "promoted" {
		return Result{Message: "The gates passed, and the service has taken the request to promote " + name + c.in(ctx) +
			" Its status is " + quote(cmp.Or(status, "unknown")) + ", so production may not have it yet."}, nil
	}
	return Result{Message: "The gates passed. Promoted " + name + " to production" + c.in(ctx)}, nil
}

func sameChange(a, b *changes.Change) bool {
	return slices.Equal(a.Path, b.Path) && slices.Equal(a.Base, b.Base) && slices.Equal(a.Mine, b.Mine)
}

// passGatesAndPromote returns a record with the sandbox's status.
func (c *Call) passGatesAndPromote(ctx context.Context, w write, name string) (mcpclient.Record, error) {
	if gates, err := c.call(ctx, resource.ActionRunGates, mcpclient.Params{"env_uuid": c.row.ID}); err != nil {
		return gates, err
	} else if gates.Text("all_passed") != "true" {
		return gates, invalid("Nothing was promoted: %s has not passed its gates. %s", name, failedGates(gates))
	}
	// A project can be set to promote whatever passes, and must not be asked twice.
	if err := c.readRow(ctx); mcpclient.KindOf(err) == mcpclient.NotFound {
		return mcpclient.Record{JSON: `{"status": "no longer listed"}`}, nil
	} else if err == nil && !resource.IsOpenSandbox(c.record) {
		return c.record, nil
	}
	return c.call(ctx, w.action, w.params)
}

// failedGates takes gates as a list or by name, each a flag or a record.
func failedGates(reply mcpclient.Record) string {
	var failed []string
	for key, value := range reply.Field("gates", "checks", "results").ForEach {
		if gate := (mcpclient.Record{JSON: value.Raw}); value.Type == gjson.False || gate.Text("passed", "ok") == "false" {
			failed = append(failed, strings.TrimSuffix(cmp.Or(gate.Text("name", "gate"), key.String())+": "+gate.Text("message", "reason"), ": "))
		}
	}
	if len(failed) == 0 {
		return "The service answered " + mcpclient.Line(string(redact.JSON(jsontext.Value(reply.JSON))), 300)
	}
	return "Failed: " + mcpclient.Line(strings.Join(failed, "; "), 400)
}
