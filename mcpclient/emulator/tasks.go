package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	taskFields = "name:string description:string schedule:string execute_at:string payload:object enabled:boolean"
	// taskAliases are other names for schedule, schedule, execute_at and enabled.
	taskAliases = " cron:string cron_expression:string run_at:string is_active:boolean"
)

// registeredActions are all that a task can run. Any other name is stored, and does nothing.
// The service documents the first two. The others are those of the demo's tasks.
func registeredActions() []string {
	return []string{"payments.reconcile_pending", "storage.cleanup_temp", "analytics.report", "logic.execute", "payments.create", "projects.patch_data"}
}

func taskActions() []*action {
	const named = inProject + "task_id:string! "
	task := byID(Tasks, "task_id")
	return []*action{
		{id: "scheduler.list_tasks", summary: "List a project's scheduled tasks.", aliases: []string{"scheduler.list"},
			params: inProject + "name:string search:string", effect: effectRead, needs: SchedulerRead, run: listTasks},
		{id: "scheduler.get_task", summary: "Read one scheduled task.",
			params: named, effect: effectRead, needs: SchedulerRead, run: on(task, getTask)},
		{id: "scheduler.create_task", summary: "Schedule payload.action with a five-field cron expression, in UTC.",
			params: inProject + require(taskFields, "name") + taskAliases + " task_type:string=recurring|one_time|cron|once",
			effect: effectMutate, needs: SchedulerWrite, run: createTask},
		{id: "scheduler.update_task", summary: "Change the given fields of a scheduled task.",
			params: named + "task_data:object! " + taskFields + taskAliases, effect: effectMutate, needs: SchedulerWrite, run: on(task, updateTask),
			unknown: func(o *Options) []string {
				if o.FlatTaskUpdate {
					return []string{"task_data"}
				}
				return paramNames(taskFields + taskAliases)
			}},
		{id: "scheduler.execute_task", summary: "Run a scheduled task now.", aliases: []string{"scheduler.run_now"},
			params: named, effect: effectMutate, needs: SchedulerExecute, run: on(task, executeTask)},
		{id: "scheduler.cancel_task", summary: "Stop a task from running again. Its row stays.", aliases: []string{"scheduler.delete_task"},
			params: named, effect: effectDestructive, needs: SchedulerDelete, run: on(task, cancelTask)},
	}
}

func parseSchedule(expression string) (cron.Schedule, error) {
	fields := strings.Fields(expression)
	if len(fields) != 5 || strings.HasPrefix(fields[0], "@") {
		return nil, errors.New("it must have five fields")
	}
	// Cron has a second Sunday, 7, which the parser lacks.
	weekdays := strings.NewReplacer(",7,", ",0,", ",7-7,", ",0,", "-7,", "-6,0,").Replace("," + fields[4] + ",")
	fields[4] = strings.Trim(weekdays, ",")
	return cron.ParseStandard(strings.Join(fields, " "))
}

// task presents a stored task. Its next run follows the clock, though no task runs by itself.
func (c *call) task(row *node) *node {
	if row.get("enabled").is('t') {
		if schedule, err := parseSchedule(row.get("schedule").text()); err == nil {
			row = row.with("next_run", schedule.Next(c.now))
		} else if at := row.get("execute_at"); at.given() {
			row = row.with("next_run", at)
		}
	}
	if c.options.RESTNames {
		row = row.rename("enabled", "is_active")
	}
	if c.options.AlternateIDs {
		return row.rename("id", "task_id")
	}
	return row
}

func newTask(id, name, schedule, action string, payload *node) *node {
	return object("id", id, "name", name, "task_type", "recurring", "status", "active", "enabled", true, "schedule", schedule,
		"payload", object("action", action).merge(payload), "last_run", nil, "next_run", nil, "run_count", 0)
}

// taskChanges checks the fields that were sent, and gives them their stored names.
func (c *call) taskChanges(sent *node) (*node, *failure) {
	sent = sent.with("schedule", cmp.Or(sent.get("cron"), sent.get("cron_expression"), sent.get("schedule")),
		"execute_at", cmp.Or(sent.get("execute_at"), sent.get("run_at")), "enabled", cmp.Or(sent.get("enabled"), sent.get("is_active")))
	if schedule := sent.get("schedule"); schedule.given() {
		if _, err := parseSchedule(schedule.text()); err != nil {
			return nil, invalid("%s is not a cron expression: %v.", schedule, err)
		}
	}
	if at := sent.get("execute_at"); at.text() == "now" {
		sent = sent.with("execute_at", c.now)
	} else if _, err := time.Parse(time.RFC3339, at.text()); at.given() && err != nil {
		return nil, invalid("%s is not a time.", at)
	}
	return sent.pick(paramNames(taskFields)...), nil
}

// saveTask stores a task, and answers with whether it will do anything.
func (c *call) saveTask(row *node) *node {
	if row.get("enabled").is('t') {
		row = row.with("status", "active")
	} else if row.get("status").text() == "active" {
		row = row.with("status", "paused")
	}
	return c.task(c.project.setRow(Tasks, row)).with("task_id", row.get("id"),
		"action_registered", slices.Contains(registeredActions(), row.get("payload", "action").text()),
		"registered_scheduler_actions", registeredActions())
}

// listTasks takes no limit or offset.
func listTasks(c *call) (*node, *failure) {
	rows := c.filter(c.project.lists[Tasks], "name")
	for i, row := range rows {
		rows[i] = c.task(row)
	}
	return object("tasks", rows, "count", len(rows), "project_id", c.project.id), nil
}

func getTask(c *call, row *node) (*node, *failure) { return c.restWrapped("task", c.task(row)), nil }

func createTask(c *call) (*node, *failure) {
	changes, err := c.taskChanges(c.params)
	if err != nil {
		return nil, err
	}
	row := newTask(fmt.Sprintf("task_%04d", c.server.nextSerial()), "", "", "", nil).with("payload", object()).merge(changes)
	switch {
	case changes.get("schedule").given():
		return c.saveTask(row), nil
	case changes.get("execute_at").given():
		return c.saveTask(row.with("task_type", "one_time", "schedule", nil)), nil
	}
	return nil, invalid("A task needs cron or execute_at.")
}

func updateTask(c *call, row *node) (*node, *failure) {
	sent := c.params.get("task_data")
	if c.options.FlatTaskUpdate {
		sent = c.params
	}
	changes, err := c.taskChanges(sent)
	if err != nil {
		return nil, err
	}
	if c.options.ResumeIgnored && row.get("enabled").is('f') {
		changes = changes.with("enabled", false)
	}
	return c.saveTask(c.updated(row, changes, taskFields)), nil
}

func executeTask(c *call, row *node) (*node, *failure) {
	if row.get("status").text() == "cancelled" {
		return nil, fail(http.StatusConflict, "invalid_parameters", "The task is cancelled.")
	}
	runs := row.get("run_count").integer() + 1
	c.project.setRow(Tasks, row.with("last_run", c.now, "run_count", runs))
	return object("success", true, "task_id", c.text("task_id"), "execution_id", fmt.Sprint("run_", runs), "status", "completed"), nil
}

func cancelTask(c *call, row *node) (*node, *failure) {
	c.project.setRow(Tasks, row.with("status", "cancelled", "enabled", false, "next_run", nil))
	return object("success", true, "task_id", c.text("task_id"), "status", "cancelled"), nil
}
