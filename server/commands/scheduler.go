package commands

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const runsShown = 3

func schedulerCommands() []Command {
	return []Command{
		listCommand("listSchedulerTasks", "List Scheduler Tasks", resource.Tasks),
		{
			Name: "createSchedulerTask", Title: "Create Scheduler Task", Writes: true, Icon: "add", Inline: true, On: on("scheduler"), run: with(createTask),
			Doc: "Checks a cron expression, creates a task and shows its next three runs. It asks first if the task's action may write.",
		},
		{
			Name: "executeSchedulerTask", Title: "Run Task Now", Writes: true, Icon: "play", Inline: true, On: on("task"), run: with(executeTask),
			Doc: "Asks, runs a task, and reads it again.",
		},
		{
			Name: "cancelSchedulerTask", Title: "Cancel Task", Writes: true, On: on("task"), run: with(cancelTask),
			Doc: "Asks, and disables a task. Its row stays.",
		},
	}
}

type newTaskArguments struct {
	Name    string   `json:"name" doc:"The task's name."`
	Cron    string   `json:"cron" doc:"Five fields: minute, hour, day, month, weekday."`
	Action  string   `json:"action" doc:"The action that the task runs. Optional."`
	Payload JSONText `json:"payload" doc:"The action's parameters. Optional."`
}

func createTask(ctx context.Context, c *Call, args newTaskArguments) (Result, error) {
	var task struct {
		Name, Cron, Action string
		Payload            jsontext.Value
	}
	task.Action = strings.TrimSpace(args.Action)
	project, err := c.project(ctx)
	if err != nil {
		return Result{}, err
	}
	if strings.TrimSpace(string(args.Payload)) != "" {
		if task.Payload, err = args.Payload.Parse("payload"); err != nil {
			return Result{}, err
		}
	}
	if task.Name, err = c.text(ctx, "name", args.Name, wire.InputParams{Prompt: "Name of the task"}, nil); err != nil {
		return Result{}, err
	}
	var runs []time.Time
	expression, err := c.text(ctx, "cron", args.Cron, wire.InputParams{Prompt: "Cron schedule: minute, hour, day, month, weekday", Value: "0 * * * *"},
		func(expression string) (err error) {
			runs, err = nextRuns(expression, time.Now(), runsShown)
			return err
		})
	if err != nil {
		return Result{}, err
	}
	task.Cron = plainCron(expression)
	var moments []string
	for _, run := range runs {
		moments = append(moments, resource.FormatMoment(run))
	}
	next := "Next runs: " + strings.Join(moments, ", ") + "."

	change := session.Change{Project: project, Summary: "Create the task " + quote(task.Name), Detail: next, Verb: "Create"}
	if task.Action != "" && !mcpclient.IsKnownRead(task.Action) {
		// Scheduling an action must not be a way round the question that running it asks.
		change.Ask, change.Detail = true, "It will run "+quote(task.Action)+". "+next
	}
	if ctx, err = c.Approve(ctx, change); err != nil {
		return Result{}, err
	}
	params := mcpclient.Params{"name": task.Name, "task_type": "recurring", "cron": task.Cron}
	if task.Action != "" {
		task.Payload = rawjson.Apply(task.Payload, []rawjson.Change{{Path: rawjson.Path{"action"}, After: rawjson.Quote(task.Action)}})
	}
	if task.Payload != nil {
		params["payload"] = task.Payload
	}
	if _, err := c.Client.Call(ctx, project, resource.Tasks.Create, params); err != nil {
		return Result{}, err
	}
	return Result{Message: "Created the task " + quote(task.Name) + " in " + c.Named(ctx, project).String() + ". " + next}, nil
}

type taskArguments struct {
	TaskID wire.ID `json:"taskId" doc:"The task. The default is to offer the list."`
}

func executeTask(ctx context.Context, c *Call, args taskArguments) (Result, error) {
	return c.changeTask(ctx, args.TaskID, "Run", "Started", resource.ActionExecuteTask)
}

func cancelTask(ctx context.Context, c *Call, args taskArguments) (Result, error) {
	return c.changeTask(ctx, args.TaskID, "Disable", "Cancelled", resource.ActionPauseTask)
}

// changeTask asks, sends a change, and reports the task as it is afterwards.
func (c *Call) changeTask(ctx context.Context, id wire.ID, verb, done, action string) (Result, error) {
	project, task, err := c.row(ctx, resource.Tasks, "taskId", id)
	if err != nil {
		return Result{}, err
	}
	name := task.Name()
	if name == "" && !c.Confirmed {
		name = c.taskName(ctx, project, task.ID)
	}
	change := session.Change{Project: project, Summary: verb + " the task " + quote(cmp.Or(name, task.ID)), Verb: verb, Ask: true}
	if ctx, err = c.Approve(ctx, change); err != nil {
		return Result{}, err
	}
	if _, err := c.Client.Call(ctx, project, action, mcpclient.Params{"task_id": task.ID}); err != nil {
		return Result{}, err
	}
	state := ""
	// The change has landed, so a failure to read it back must not look like its own.
	if after, err := resource.Tasks.Row(project, task.ID).Read(ctx, c.Client); err == nil {
		name = cmp.Or(after.Name(), name)
		if description := resource.Tasks.Describe(after).Description; description != "" {
			state = " It is now: " + mcpclient.Line(description, 120) + "."
		}
	}
	return Result{Message: done + " the task " + quote(cmp.Or(name, task.ID)) + " in " + c.Named(ctx, project).String() + "." + state}, nil
}

// taskName is "" if the name cannot be read: a key may run tasks that it cannot list.
func (c *Call) taskName(ctx context.Context, project mcpclient.ProjectID, id string) string {
	if row, known := c.Tree.KnownRow(resource.Tasks, project, id); known {
		return row.Name()
	}
	task, _ := resource.Tasks.Row(project, id).Read(ctx, c.Client)
	return task.Name()
}
