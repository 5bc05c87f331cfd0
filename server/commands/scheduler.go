package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// taskActions holds the registered actions that each origin has last named.
var taskActions sync.Map

func schedulerCommands() []Command {
	isActive := func(task mcpclient.Record) bool { return !resource.IsPaused(task) }
	return []Command{
		listCommand("listSchedulerTasks", "List Scheduler Tasks", resource.Tasks),
		{
			Name: "createSchedulerTask", Title: "Create Scheduler Task", Writes: true, Icon: "add", Inline: true, On: on("scheduler"), run: with(createTask),
			Doc: "Creates a task, and shows its next three runs or says that it will do nothing. It asks first if the task's action may write.",
		},
		{
			Name: "executeSchedulerTask", Title: "Run Task Now", Writes: true, Icon: "play", Inline: true, On: on("task"), When: isActive, run: with(executeTask),
			Doc: "Asks, runs a task, and reads it again.",
		},
		{
			Name: "cancelSchedulerTask", Title: "Pause Task", Writes: true, On: on("task"), When: isActive, run: with(pauseTask),
			Doc: "Asks, takes a task out of the queue, and reads it back. Its row stays.",
		},
		{
			Name: "resumeSchedulerTask", Title: "Resume Task", Writes: true, On: on("task"), When: resource.IsPaused, run: with(resumeTask),
			Doc: "Puts a paused task back in the queue, and reads it back. It asks first if the task's action may write.",
		},
	}
}

type newTaskArguments struct {
	Name    string   `json:"name" doc:"The task's name."`
	Cron    string   `json:"cron" doc:"Five fields, in UTC: minute, hour, day, month, weekday."`
	Action  string   `json:"action" doc:"What it runs, which must be registered with the scheduler. A task without one does nothing."`
	Payload JSONText `json:"payload" doc:"The action's parameters. Optional."`
}

func createTask(ctx context.Context, c *Call, args newTaskArguments) (Result, error) {
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	payload, err := object("payload", cmp.Or(string(args.Payload), "{}"))
	if err != nil {
		return Result{}, err
	}
	inPayload := mcpclient.Record{JSON: string(payload)}.Text("action")
	action := cmp.Or(strings.TrimSpace(args.Action), inPayload)
	if inPayload != "" && inPayload != action {
		return Result{}, mcpclient.Errorf(mcpclient.Invalid, "action is %s, but the payload's action is %s.", quote(action), quote(inPayload))
	}
	name, err := c.text(ctx, "name", args.Name, wire.InputParams{Prompt: "Name of the task"}, nil)
	if err != nil {
		return Result{}, err
	}
	var schedule resource.Schedule
	_, err = c.text(ctx, "cron", args.Cron, wire.InputParams{Prompt: "Cron schedule, in UTC: minute, hour, day, month, weekday", Value: "0 * * * *"},
		func(expression string) (err error) {
			schedule, err = resource.ParseSchedule(expression)
			return err
		})
	if err != nil {
		return Result{}, err
	}
	tasks, _ := c.Client.All(ctx, *resource.Tasks.List, project) // a key may create tasks that it cannot list
	if action == "" && (!c.Confirmed || args.Name == "" || args.Cron == "") {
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
	change, result, err := c.create(ctx, resource.Tasks, project, task, changes.Options{
		Ask: twin != "" && !c.IsCLI, Detail: sentences(twin, next),
		Listing: func() string {
			return changes.Text([]*changes.Change{{Ref: resource.Tasks.Of(project), Path: rawjson.Path{"payload"}, Mine: payload}}, 0)
		},
	})
	if err != nil {
		return Result{}, err
	}
	c.registeredActions(change.Reply)
	if action == "" && resource.Tasks.Caveat(nil, change.Reply) == "" {
		result.Message += " It will do nothing, since it has no payload.action."
	}
	result.Message = sentences(result.Message, next, twin)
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
	items = append(items, wire.PickItem{ID: anotherAction, Label: "Another action…", Description: "does nothing unless it is registered"})
	action, err := c.Choose(ctx, "action", wire.PickParams{Title: "What should the task run?", Items: items})
	if err != nil || action != anotherAction {
		return action, err
	}
	return c.text(ctx, "action", "", wire.InputParams{Prompt: "Action that the task runs"}, nil)
}

type taskArguments struct {
	TaskID wire.ID `json:"taskId" doc:"The task. The default is to offer the list."`
}

func executeTask(ctx context.Context, c *Call, args taskArguments) (Result, error) {
	project, task, err := c.row(ctx, resource.Tasks, "taskId", args.TaskID)
	if err != nil {
		return Result{}, err
	}
	at := resource.Tasks.Row(project, task.ID)
	if c.rowName(at, task) == at.ID {
		task, _ = at.Read(ctx, c.Client) // a key may run tasks that it cannot read
	}
	return c.actOnTask(ctx, at, task, resource.ActionExecuteTask, "Run", "Started", "what a task did cannot be taken back")
}

func (c *Call) actOnTask(ctx context.Context, at resource.Ref, task mcpclient.Record, action, verb, done, whyFinal string) (Result, error) {
	what := " the task " + quote(c.rowName(at, task))
	_, err := c.perform(ctx, write{
		Change: session.Change{Project: at.Project, Summary: verb + what, Verb: verb, Ask: true},
		action: action, params: mcpclient.Params{resource.Tasks.IDParam: at.ID}, whyFinal: whyFinal,
	})
	if err != nil {
		return Result{}, err
	}
	// The change has landed, so a failure to read it back must not look like its own.
	after, _ := at.Read(ctx, c.Client)
	return Result{Message: sentences(done+what+c.in(ctx, at.Project), taskState(after))}, nil
}

func taskState(task mcpclient.Record) string {
	if description := resource.Tasks.Describe(task).Description; description != "" {
		return "It is now: " + mcpclient.Line(description, 120) + "."
	}
	return ""
}

func pauseTask(ctx context.Context, c *Call, args taskArguments) (Result, error) {
	at, task, err := c.wholeRow(ctx, resource.Tasks, "taskId", args.TaskID)
	// The service's own action needs neither a key that reads tasks, nor a record that says whether it is enabled.
	if path, _ := resource.Tasks.SwitchOf(task); path == nil && (err == nil || at.ID != "" && mcpclient.KindOf(err) == mcpclient.Forbidden) {
		return c.actOnTask(ctx, at, task, resource.ActionPauseTask, "Pause", "Paused", "the service did not say whether the task was enabled")
	} else if err != nil {
		return Result{}, err
	}
	return c.switchRow(ctx, at, task, false, changes.Options{Verb: "Pause", Ask: true})
}

func resumeTask(ctx context.Context, c *Call, args taskArguments) (Result, error) {
	at, task, err := c.wholeRow(ctx, resource.Tasks, "taskId", args.TaskID)
	if err != nil {
		return Result{}, err
	}
	// Resuming starts what creating the task would, so it asks the same.
	risk := resource.Tasks.Risk(mcpclient.Record{}, task)
	result, err := c.switchRow(ctx, at, task, true, changes.Options{Verb: "Resume", Ask: risk != "", Detail: risk})
	if err != nil {
		return Result{}, err
	}
	after, err := at.Read(ctx, c.Client)
	if err == nil && resource.IsPaused(after) {
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The task %s is enabled, but the service still reports it as %s, so it may not run.", quote(c.rowName(at, after)), quote(after.Text("status")))
	}
	result.Message = sentences(result.Message, taskState(after))
	return result, nil
}
