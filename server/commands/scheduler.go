package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/wire"
)

// taskActions holds the registered actions that each origin has last named.
var taskActions sync.Map

func schedulerCommands() []Command {
	isActive := func(task mcpclient.Record) bool { return !resource.IsPaused(task) }
	aTask := aRow(resource.Tasks, "task")
	return []Command{
		listCommand("listSchedulerTasks", "List Scheduler Tasks", resource.Tasks),
		{
			Name: "createSchedulerTask", Title: "Create Scheduler Task", Writes: true, Icon: "add", Inline: true, On: onBranch(resource.Tasks), about: aProject, run: createTask,
			Doc: "Creates a task, and shows its next three runs or says that it will do nothing. It asks first if the task's action may write.",
			params: []param{
				{"name", "string", "The task's name."},
				{"cron", "string", "Five fields, in UTC: minute, hour, day, month, weekday."},
				{"action", "string", "What it runs, which must be registered with the scheduler. A task without one does nothing."},
				{"payload", "json", "The action's parameters. Optional."},
			},
		},
		{
			Name: "executeSchedulerTask", Title: "Run Task Now", Writes: true, Icon: "play", Inline: true, about: aTask, When: isActive, run: executeTask,
			Doc: "Asks, runs a task, and reads it again.",
		},
		{
			Name: "cancelSchedulerTask", Title: "Pause Task", Writes: true, about: aTask, When: isActive, run: pauseTask,
			Doc: "Asks, takes a task out of the queue, and reads it back. Its row stays.",
		},
		{
			Name: "resumeSchedulerTask", Title: "Resume Task", Writes: true, about: aRecord(resource.Tasks, "task"), When: resource.IsPaused, run: resumeTask,
			Doc: "Puts a paused task back in the queue, and reads it back. It asks first if the task's action may write.",
		},
	}
}

func createTask(ctx context.Context, c *Call) (Result, error) {
	payload, err := parseObject("payload", cmp.Or(c.arg("payload"), "{}"))
	if err != nil {
		return Result{}, err
	}
	inPayload := mcpclient.Record{JSON: string(payload)}.Text("action")
	action := cmp.Or(c.arg("action"), inPayload)
	if inPayload != "" && inPayload != action {
		return Result{}, invalid("action is %s, but the payload's action is %s.", quote(action), quote(inPayload))
	}
	name, err := c.text(ctx, "name", "Name of the task")
	if err != nil {
		return Result{}, err
	}
	schedule, err := ask(ctx, c, question{name: "cron", prompt: "Cron schedule, in UTC: minute, hour, day, month, weekday", fallback: "0 * * * *"}, resource.ParseSchedule)
	if err != nil {
		return Result{}, err
	}
	tasks, _ := c.Client.All(ctx, *resource.Tasks.List, c.project) // a key may create tasks that it cannot list
	if action == "" && (!c.Confirmed || c.arg("name") == "" || c.arg("cron") == "") {
		if action, err = c.askTaskAction(ctx, tasks); err != nil && !isMissing(err) {
			return Result{}, err
		}
	}
	if action != "" {
		payload = rawjson.Apply(payload, []rawjson.Change{{Path: rawjson.Path{"action"}, After: rawjson.Quote(action)}})
	}

	var twin string
	if slices.ContainsFunc(tasks, func(task mcpclient.Record) bool { return strings.EqualFold(strings.TrimSpace(task.Name()), name) }) {
		twin = "Another task is already called " + quote(name) + ", and the service cannot delete either."
	}
	next := schedule.NextRuns(time.Now())
	task := mcpclient.NewRecord("", mcpclient.Params{"name": name, "task_type": "recurring", "cron": schedule.Cron, "payload": payload})
	change := changes.Create(resource.Tasks, c.project, jsontext.Value(task.JSON))
	result, err := c.apply(ctx, change, changes.Options{
		Verb: "Create", Ask: twin != "" && !c.IsCLI, Detail: resource.Sentences(twin, next),
		Listing: func() string {
			return changes.Text([]*changes.Change{{Ref: resource.Tasks.Of(c.project), Path: rawjson.Path{"payload"}, Mine: payload}}, 0)
		},
	})
	if err != nil {
		return Result{}, err
	}
	c.registeredActions(change.Reply)
	if action == "" && resource.Tasks.Caveat(nil, change.Reply) == "" {
		result.Message += " It will do nothing, since it has no payload.action."
	}
	result.Message = resource.Sentences(result.Message, next, twin)
	return result, nil
}

// registeredActions returns what the scheduler is known to run, and remembers what answers say of that.
func (c *Call) registeredActions(answers ...mcpclient.Record) []string {
	for _, answer := range answers {
		if actions := resource.RegisteredActions(answer); len(actions) > 0 {
			taskActions.Store(c.Origin(), actions)
		}
	}
	learned, _ := taskActions.Load(c.Origin())
	actions, _ := learned.([]string)
	return actions
}

func (c *Call) askTaskAction(ctx context.Context, tasks []mcpclient.Record) (string, error) {
	actions, source := c.registeredActions(tasks...), "registered with the scheduler"
	if len(actions) == 0 {
		actions, source = []string{"payments.reconcile_pending", "storage.cleanup_temp"}, "registered, by the service's documentation"
	}
	var items []wire.PickItem
	for _, action := range actions {
		items = append(items, wire.PickItem{ID: action, Label: mcpclient.Line(action, 120), Description: source})
	}
	return c.chooseAction(ctx, "What should the task run?", items, "does nothing unless it is registered", "Action that the task runs")
}

func executeTask(ctx context.Context, c *Call) (Result, error) {
	if c.rowName() == c.row.ID {
		_ = c.readRow(ctx) // a key may run tasks that it cannot read
	}
	return c.actOnTask(ctx, resource.ActionExecuteTask, "Run", "Started", "what a task did cannot be taken back")
}

func (c *Call) actOnTask(ctx context.Context, action, verb, done, whyFinal string) (Result, error) {
	what := " " + c.theRow()
	_, err := c.perform(ctx, write{summary: verb + what, ask: true, action: action, params: mcpclient.Params{resource.Tasks.IDParam: c.row.ID}, whyFinal: whyFinal})
	if err != nil {
		return Result{}, err
	}
	_ = c.readRow(ctx) // the change has landed, so a failure to read it back must not look like its own
	return Result{Message: resource.Sentences(done+what+c.in(ctx), taskState(c.record))}, nil
}

func taskState(task mcpclient.Record) string {
	if description := resource.Tasks.Describe(task).Description; description != "" {
		return "It is now: " + mcpclient.Line(description, 120) + "."
	}
	return ""
}

func pauseTask(ctx context.Context, c *Call) (Result, error) {
	if err := c.readRow(ctx); err != nil && mcpclient.KindOf(err) != mcpclient.Forbidden {
		return Result{}, err
	}
	// The service's own action needs neither a key that reads tasks, nor a record that says whether it is enabled.
	if path, _ := resource.Tasks.SwitchOf(c.record); path == nil {
		return c.actOnTask(ctx, resource.ActionPauseTask, "Pause", "Paused", "the service did not say whether the task was enabled")
	}
	return c.switchRow(ctx, false, changes.Options{Verb: "Pause", Ask: true})
}

func resumeTask(ctx context.Context, c *Call) (Result, error) {
	// Resuming starts what creating the task would, so it asks the same.
	risk := resource.Tasks.Risk(mcpclient.Record{}, c.record)
	result, err := c.switchRow(ctx, true, changes.Options{Verb: "Resume", Ask: risk != "", Detail: risk})
	if err != nil {
		return Result{}, err
	}
	if c.readRow(ctx) == nil && resource.IsPaused(c.record) {
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The task %s is enabled, but the service still reports it as %s, so it may not run.", quote(c.rowName()), quote(c.record.Text("status")))
	}
	result.Message = resource.Sentences(result.Message, taskState(c.record))
	return result, nil
}
