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
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

func sandboxCommands() []Command {
	return []Command{
		{
			Name: "showSandboxChanges", Title: "Show Sandbox Changes", Icon: "diff", On: on("sandbox"), run: with(showSandboxChanges),
			Doc: "Opens what a sandbox adds to production, changes in it and removes from it.",
		},
		{
			Name: "promoteSandbox", Title: "Promote Sandbox", Writes: true, On: on("sandbox"), When: resource.IsOpenSandbox, run: with(promoteSandbox),
			Doc: "Shows a sandbox's changes, asks, runs its gates, and promotes it if they pass. It cannot be undone.",
		},
	}
}

type sandboxArguments struct {
	SandboxID wire.ID `json:"sandboxId" doc:"The sandbox. The default is to offer the list."`
}

// A sandboxDiff is how a sandbox differs from production.
type sandboxDiff struct {
	reply   jsontext.Value
	changes []*changes.Change
	// isRead is false for a reply of an unknown form, which must not pass for one with no changes.
	isRead bool
}

func (c *Call) diffSandbox(ctx context.Context, at resource.Ref) (sandboxDiff, error) {
	payload, err := c.Client.Call(ctx, at.Project, resource.ActionDiffSandbox, mcpclient.Params{"env_uuid": at.ID})
	if err != nil {
		return sandboxDiff{}, err
	}
	reply, diff := mcpclient.Record{JSON: string(payload)}, sandboxDiff{reply: payload}
	if other := cmp.Or(reply.Text("env_uuid"), at.ID); other != at.ID {
		return sandboxDiff{}, mcpclient.Errorf(mcpclient.Service, "The service compared the sandbox %s in place of %s.", quote(other), quote(at.ID))
	}
	raw := func(value gjson.Result) jsontext.Value { return jsontext.Value(cmp.Or(value.Raw, "null")) }
	for _, group := range []string{"modified", "added", "removed"} {
		byPath := reply.Field(group, "diff."+group)
		if !byPath.IsObject() {
			continue
		}
		diff.isRead = true
		for path, value := range byPath.ForEach {
			change := &changes.Change{Ref: resource.Data.Of(at.Project), Path: strings.Split(path.Str, ".")}
			switch group {
			case "added":
				change.Mine = raw(value)
			case "removed":
				change.Base = raw(value)
			default:
				change.Base, change.Mine = raw(value.Get("old")), raw(value.Get("new"))
			}
			// The name beside such a value is not in the reply, and may have marked it as a secret.
			change.Secret = slices.ContainsFunc(change.Path, redact.IsPairValue) && (change.Base.Kind() == '"' || change.Mine.Kind() == '"')
			diff.changes = append(diff.changes, change)
		}
	}
	return diff, nil
}

func (d sandboxDiff) text(limit int) string {
	if !d.isRead {
		return "Its changes came in a form that cannot be listed here. Show Sandbox Changes opens them."
	}
	return changes.Text(d.changes, limit)
}

func sandboxName(sandbox mcpclient.Record) string {
	return "the sandbox " + quote(resource.Sandboxes.Describe(sandbox).Label)
}

func showSandboxChanges(ctx context.Context, c *Call, args sandboxArguments) (Result, error) {
	at, sandbox, err := c.wholeRow(ctx, resource.Sandboxes, "sandboxId", args.SandboxID)
	if err != nil {
		return Result{}, err
	}
	diff, err := c.diffSandbox(ctx, at)
	if err != nil {
		return Result{}, err
	}
	name := sandboxName(sandbox)
	if !diff.isRead {
		return Result{URI: c.resultDocument(ctx, at.Project, "Changes in "+name, redact.JSON(diff.reply))}, nil
	}
	return Result{
		Message: "Promoting " + name + " would make " + resource.Count(len(diff.changes), "change") + c.in(ctx, at.Project),
		URI:     c.resultDocument(ctx, at.Project, "Changes in "+name, diff.document()),
	}, nil
}

// document lists each path with both of its values, their secrets hidden.
func (d sandboxDiff) document() jsontext.Value {
	var rows []string
	for _, row := range gjson.ParseBytes(changes.JSON(d.changes)).Array() {
		rows = append(rows, row.Get(`{path,op,"production":base,"sandbox":mine}`).Raw)
	}
	return rawjson.Array(rows)
}

func promoteSandbox(ctx context.Context, c *Call, args sandboxArguments) (Result, error) {
	const linesInQuestion = 15
	at, sandbox, err := c.wholeRow(ctx, resource.Sandboxes, "sandboxId", args.SandboxID)
	if err != nil {
		return Result{}, err
	}
	name := sandboxName(sandbox)
	if !resource.IsOpenSandbox(sandbox) {
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: %s is %s.", name, mcpclient.Line(sandbox.Text("status", "env_type"), 40))
	}
	shown, err := c.diffSandbox(ctx, at)
	if err != nil {
		return Result{}, err
	}
	w := write{
		Change: session.Change{
			Project: at.Project, Summary: "Promote " + name + " to production", Verb: "Promote", Ask: true,
			Detail: "Its gates must pass first. This cannot be undone from here.\n" + cmp.Or(shown.text(linesInQuestion), "It has no changes.") + "\n",
		},
		action: resource.ActionPromoteSandbox, params: mcpclient.Params{"env_uuid": at.ID, "strategy": "immediate", "require_gates_passed": true},
		note: changes.Summary(shown.changes), whyFinal: "only a checkpoint on the service can restore production (generation.rollback)",
	}
	if ctx, err = c.approve(ctx, w); err != nil {
		return Result{}, err
	}
	if now, err := c.diffSandbox(ctx, at); err != nil {
		return Result{}, err
	} else if !slices.EqualFunc(now.changes, shown.changes, sameChange) {
		return Result{}, mcpclient.Errorf(mcpclient.Conflict, "Nothing was sent: %s or production has changed meanwhile. Promote it again to see how.", name)
	}

	done := c.record(w)
	status, err := c.passGatesAndPromote(ctx, at, w, name)
	if done(err); err != nil {
		return Result{}, err
	}
	if status != "live" && status != "promoted" {
		return Result{Message: "The gates passed, and the service has taken the request to promote " + name + c.in(ctx, at.Project) +
			" Its status is " + quote(cmp.Or(status, "unknown")) + ", so production may not have it yet."}, nil
	}
	return Result{Message: "The gates passed. Promoted " + name + " to production" + c.in(ctx, at.Project)}, nil
}

func sameChange(a, b *changes.Change) bool {
	return slices.Equal(a.Path, b.Path) && slices.Equal(a.Base, b.Base) && slices.Equal(a.Mine, b.Mine)
}

func (c *Call) passGatesAndPromote(ctx context.Context, at resource.Ref, w write, name string) (status string, _ error) {
	payload, err := c.Client.Call(ctx, at.Project, resource.ActionRunGates, mcpclient.Params{"env_uuid": at.ID})
	if err != nil {
		return "", err
	}
	if gates := (mcpclient.Record{JSON: string(payload)}); gates.Text("all_passed") != "true" {
		return "", mcpclient.Errorf(mcpclient.Invalid, "Nothing was promoted: %s has not passed its gates. %s", name, failedGates(gates))
	}
	// A project can be set to promote whatever passes, and must not be asked twice.
	if sandbox, err := at.Read(ctx, c.Client); mcpclient.KindOf(err) == mcpclient.NotFound {
		return "no longer listed", nil
	} else if err == nil && !resource.IsOpenSandbox(sandbox) {
		return sandbox.Text("status"), nil
	}
	payload, err = c.Client.Call(ctx, at.Project, w.action, w.params)
	return mcpclient.Record{JSON: string(payload)}.Text("status"), err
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
