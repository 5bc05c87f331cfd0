package resource

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// The actions on a task, besides those of every kind.
var (
	ActionExecuteTask = mcpclient.Declare("scheduler.execute_task", mcpclient.WritesProject, "task_id")
	ActionPauseTask   = mcpclient.Declare("scheduler.cancel_task", mcpclient.WritesDomain, "task_id")

	updateTask = mcpclient.Declare("scheduler.update_task", mcpclient.WritesDomain, "task_id", "task_data")
	taskSwitch = []string{"enabled", "is_active"}
)

// Tasks are a project's scheduled work. The service cannot delete one, only pause it.
var Tasks = register(Kind{
	Name: "scheduler", Label: "Scheduler", Icon: "calendar", Order: 50, Noun: "task", RowIcon: "watch", RowDocuments: true,
	List: &mcpclient.Tasks, Describe: describeTask,

	IDParam: "task_id",
	Get:     mcpclient.Declare("scheduler.get_task", mcpclient.Reads, "task_id"),
	Create:  mcpclient.Declare("scheduler.create_task", mcpclient.WritesDomain, "name", "task_type", "cron", "payload"),
	Update:  updateTask,

	ServerFields:  []string{"status", "next_run", "last_run", "last_status", "last_result", "last_error", "run_count", "action_registered", "registered_scheduler_actions"},
	Synonyms:      [][]string{{"cron", "schedule", "cron_expression"}, {"execute_at", "run_at"}},
	Switch:        taskSwitch,
	Fields:        map[string]Field{"schedule": scheduleField, "cron": scheduleField, "cron_expression": scheduleField},
	UpdateWrapper: "task_data",
	UpdateCall: func(fields mcpclient.Params) (string, mcpclient.Params) {
		// Only the pause action is documented to take a task out of the queue.
		for _, name := range taskSwitch {
			if value, _ := fields[name].(jsontext.Value); len(fields) == 1 && value.Kind() == 'f' {
				return ActionPauseTask, mcpclient.Params{}
			}
		}
		// The sources differ on where the fields go, so they go in both places.
		params := mcpclient.Params{"task_data": maps.Clone(fields)}
		maps.Copy(params, fields)
		return updateTask, params
	},
	Caveat: idleTask,
	// Scheduling an action must not be a way round the question that running it asks.
	Risk: func(before, after mcpclient.Record) string {
		switch action := TaskAction(after); {
		case mcpclient.IsKnownRead(action), action == TaskAction(before) && rawjson.Equal([]byte(before.Field("payload").Raw), []byte(after.Field("payload").Raw)):
			return ""
		case action != "":
			return `It will run "` + mcpclient.Line(action, 80) + `".`
		}
		return when(before.JSON != "", "It changes what the task runs.")
	},
})

// TaskAction returns the action that a task runs, or "".
func TaskAction(task mcpclient.Record) string {
	return task.Text("payload.action", "action", "command")
}

// RegisteredActions returns what the scheduler can run, if an answer about a task lists that.
func RegisteredActions(answer mcpclient.Record) (actions []string) {
	for _, action := range answer.Field("registered_scheduler_actions", "task.registered_scheduler_actions").Array() {
		actions = append(actions, action.String())
	}
	return actions
}

// idleTask warns of a task that the service has stored, and will never run anything for.
func idleTask(path rawjson.Path, reply mcpclient.Record) string {
	if len(path) > 0 && path[0] != "payload" || reply.Text("action_registered", "task.action_registered") != "false" {
		return ""
	}
	task := "The task"
	if name := reply.Name(); name != "" {
		task += ` "` + mcpclient.Line(name, 80) + `"`
	}
	choices := after(" Set it to one of:", mcpclient.Line(strings.Join(RegisteredActions(reply), ", "), 400))
	return task + " will do nothing, since its payload.action is not registered with the scheduler." + choices
}

// IsPaused reports whether a task is out of the queue. The service has several words for that.
func IsPaused(task mcpclient.Record) bool {
	return task.Text(taskSwitch...) == "false" || slices.Contains(pausedStates, task.Text("status"))
}

var pausedStates = []string{"cancelled", "disabled", "paused"}

// describeTask starts with the next run, which is what a narrow sidebar must still show.
func describeTask(r mcpclient.Record) Row {
	off, status := IsPaused(r), cmp.Or(r.Text("status"), when(r.Text(taskSwitch...) == "true", "active"))
	if off && (status == "" || status == "active" || slices.Contains(pausedStates, status)) {
		status = "paused"
	}
	runsNothing := r.Text("action_registered") == "false" || r.Field("payload").IsObject() && TaskAction(r) == ""
	lastRun := strings.TrimSpace(after("last", moment(r, "last_run", ShortMoment)) + " " + r.Text("last_status"))
	return Row{cmp.Or(r.Name(), "Task "+r.ID), Join(
		when(!off, moment(r, "next_run", ShortMoment)), status, when(runsNothing, "runs nothing"),
		r.Text("schedule", "cron", "cron_expression"), after("once at", moment(r, "execute_at", FormatMoment)), lastRun,
	), off}
}
