package emulator

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const projectResource = "agentstack://projects/"

// A feed is one open stream of server-sent events. The server's lock guards its projects.
type feed struct {
	projects map[int64]bool
	updated  chan int64
}

// serveFeed is logged and faulted as any request is, and then stays open.
func (s *Server) serveFeed(w http.ResponseWriter, r *http.Request) {
	var id string
	f := &feed{projects: map[int64]bool{}, updated: make(chan int64, 64)}
	s.serve(w, r, nil, func(x *exchange) reply {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case x.options.Classic || x.options.ToolsOnly:
			return notFound()
		case s.grantFor(x.Key) == nil:
			return problem(http.StatusUnauthorized, badCredential)
		case x.fault != nil:
			return reply{status: http.StatusOK}
		}
		id = "conn-" + x.traceID
		s.feeds[id] = f
		return reply{status: http.StatusOK, header: http.Header{"Content-Type": {"text/event-stream"}}}
	})
	if id == "" {
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.feeds, id)
	}()
	for event, data := "connected", object("connection_id", id); ; {
		_, _ = io.WriteString(w, "event: "+event+"\ndata: "+data.String()+"\n\n")
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case project := <-f.updated:
			event, data = "notification", object("jsonrpc", "2.0", "method", "notifications/resources/updated", "params", object("uri", fmt.Sprint(projectResource, project)))
		}
	}
}

// answerPost serves the route that takes both batches and JSON-RPC.
func (s *Server) answerPost(x *exchange) reply {
	if x.body.get("method").text() != "resources/subscribe" {
		return s.answerBatch(x)
	}
	params, answer := x.body.get("params"), object("jsonrpc", "2.0", "id", nil).merge(x.body.pick("id"))
	project, _ := strconv.ParseInt(strings.TrimPrefix(params.get("uri").text(), projectResource), 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	f, grant := s.feeds[params.get("connection_id").text()], s.grantFor(x.Key)
	switch {
	case grant == nil:
		return problem(http.StatusUnauthorized, badCredential)
	case f == nil || s.projects[project] == nil || grant.project != 0 && grant.project != project:
		return ok(answer.with("error", object("code", -32602, "message", "There is no such resource or connection.")))
	}
	f.projects[project] = true
	return ok(answer.with("result", params.pick("uri", "connection_id").with("subscribed", true)))
}

// Subscribers counts the open feeds that have subscribed to a project.
func (s *Server) Subscribers(project int64) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.feeds {
		if f.projects[project] {
			count++
		}
	}
	return count
}

// notify tells the subscribers of a change, unless one has fallen far behind. The caller holds the lock.
func (s *Server) notify(project int64) {
	for _, f := range s.feeds {
		if f.projects[project] && !s.options.Load().SilentFeed {
			select {
			case f.updated <- project:
			default:
			}
		}
	}
}
