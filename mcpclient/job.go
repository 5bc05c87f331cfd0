package mcpclient

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"agentstack-sidecar/mcpclient/rawjson"

	"github.com/tidwall/gjson"
)

// Each poll counts against the plan's calls, so the waits grow quickly.
const (
	firstJobWait = 250 * time.Millisecond
	maxJobWait   = 10 * time.Second
	maxJobTime   = time.Hour
)

var actionJobStatus = Declare("discovery.job_status", Reads, "job_id")

// jobID returns the id in the reply to a queued batch, or "". The places are those that the vendor's SDK reads.
func jobID(root object) string {
	for _, o := range []object{members(root["data"]), root, members(root["result"])} {
		for _, id := range []gjson.Result{o["job_id"], o["task"].Get("taskId"), o["poll"].Get("params.job_id")} {
			if id := strings.TrimSpace(id.Str); id != "" {
				return id
			}
		}
	}
	return ""
}

// Follow waits for the job of a queued batch, and returns what [Client.Run] would
// have without the queue. report is given the job's status after each poll.
// The service cannot cancel a job, so an early end leaves the outcome unknown.
func (c *Client) Follow(ctx context.Context, b Batch, job string, report func(status string, stepsDone int)) ([]Result, error) {
	if !b.ReadOnly {
		defer c.cache.invalidateAfter(b)
	}
	record, err := c.awaitJob(ctx, b.Project, job, report)
	if err != nil && ctx.Err() != nil {
		err = errors.New("The wait was cancelled, and the job goes on.")
	}
	if err != nil {
		return nil, Errorf(OutcomeUnknown, "The outcome is unknown: the service queued the batch as the job %q. %w Check with %s before you run it again.", Line(job, 100), err, actionJobStatus)
	}
	return jobResults(record, b.Steps)
}

func (c *Client) awaitJob(ctx context.Context, project ProjectID, job string, report func(string, int)) (gjson.Result, error) {
	for start, wait := time.Now(), firstJobWait; time.Since(start) < maxJobTime; wait = min(2*wait, maxJobWait) {
		if !Sleep(ctx, wait) {
			return gjson.Result{}, ctx.Err()
		}
		payload, err := c.Call(ctx, project, actionJobStatus, Params{"job_id": job})
		if e := ErrorOf(err); e.transient || e.Unreachable() {
			report("the service cannot be reached", 0)
			continue
		} else if err != nil {
			return gjson.Result{}, err
		}
		record := gjson.ParseBytes(payload)
		if record.Get("data.job_id").Exists() || !record.Get("status").Exists() { // an envelope may have a status of its own
			record = record.Get("data")
		}
		switch status := strings.ToLower(record.Get("status").Str); status {
		case "completed", "failed", "cancelled":
			return record, nil
		case "":
			return gjson.Result{}, badReply("does not say how the job stands")
		default:
			report(Line(status, 40), len(members(record).first("steps", "results").Array()))
		}
	}
	return gjson.Result{}, errors.New("It has not ended within an hour.")
}

func jobResults(job gjson.Result, steps []Step) ([]Result, error) {
	record := members(job)
	completed := strings.EqualFold(record["status"].Str, "completed")
	if len(steps) == 0 && completed {
		return []Result{{Value: rawjson.Compact([]byte(job.Raw))}}, nil
	}
	if !record.has("steps", "results") && members(record["result"]).has("steps", "results") {
		record = members(record["result"])
	}
	results, err := stepResults(record, steps)
	if err != nil || !completed && !slices.ContainsFunc(results, func(r Result) bool { return r.Err != nil }) {
		reason := Line(record.first("error", "message").String(), 300)
		return nil, Errorf(OutcomeUnknown, "The job ended as %s, and the service does not say how each step fared. Check before you run it again. %s", Line(record["status"].Str, 40), reason)
	}
	restateWrites(results, steps)
	return results, nil
}
