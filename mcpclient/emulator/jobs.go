package emulator

import "fmt"

// A job is a queued batch. Its steps run at once, and it shows them only from the
// second poll on, so that a client meets a job under way with no clock to wait for.
type job struct {
	steps  []*node
	failed bool
	polls  int
}

func (s *Server) queue(steps []*node, failed bool) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := fmt.Sprint("job_", len(s.jobs)+1)
	s.jobs[id] = &job{steps: steps, failed: failed}
	return ok(object("job_id", id, "status", "queued"))
}

func getJobStatus(c *call) (*node, *failure) {
	id := c.text("job_id")
	j := c.server.jobs[id]
	if j == nil {
		return nil, missing("There is no job %s.", id)
	}
	switch j.polls++; {
	case j.polls == 1:
		return object("job_id", id, "status", "working", "steps", j.steps[:len(j.steps)/2]), nil
	case j.failed:
		return object("job_id", id, "status", "failed", "steps", j.steps, "error", "A step failed."), nil
	}
	return object("job_id", id, "status", "completed", "steps", j.steps), nil
}
