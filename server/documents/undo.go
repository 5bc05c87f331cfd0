package documents

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/session"
)

// The journal outlives the daemon and is shared, so a save older than this may
// not be the one that the user has in mind.
const freshInMind = 10 * time.Minute

// Undo reverses the last save in a project, through the same checks as a save,
// and says what it did. Each call goes one save further back.
func (st *Store) Undo(ctx context.Context, r *session.Request, project mcpclient.ProjectID, overwrite bool) (string, error) {
	j := st.journal(r.Connection)
	name, isLast, err := j.latest(r.Client.BaseURL(), project)
	if err != nil {
		return "", mcpclient.Errorf(mcpclient.Invalid, "The journal of saves cannot be read: %w.", err)
	} else if name == "" {
		return "", mcpclient.Errorf(mcpclient.NotFound, "There is no save to undo in %s.", r.Tree.KnownProject(project))
	}
	saved, err := j.get(name)
	if err != nil {
		return "", err
	}
	at, err := writableAddress(saved.URI)
	if err != nil {
		return "", err
	}

	s := &save{remote: remote{at, r.Client}, store: st, request: r, overwrite: overwrite, isUndo: true}
	var masked []*write
	for _, c := range saved.Changes {
		if w := (&write{Change: rawjson.Change{Path: c.Path, Before: c.After, After: c.Before}}); c.Masked {
			masked = append(masked, w)
		} else {
			s.writes = append(s.writes, w)
		}
	}
	lost := about(masked, "%s cannot be restored, because the service had masked the old value")
	if len(s.writes) == 0 {
		if err := j.remove(name); err != nil {
			return "", err
		}
		return "", mcpclient.Errorf(mcpclient.Invalid, "Nothing was undone: %s.", lost)
	}
	err = s.run(ctx, session.Change{
		Summary: fmt.Sprintf("Undo the save of %s from %s", at.Title(), humanize.Time(saved.Time)),
		Detail:  about(s.writes, "That restores %s."), Verb: "Undo",
		Ask: !isLast || time.Since(saved.Time) > freshInMind,
	})
	// Some services cannot delete a key, and a save that added one must not bar the way to earlier saves.
	kept := matching(inState(s.writes, ignored, altered), func(w *write) bool { return w.value == nil })
	if err != nil && (len(kept) == 0 || len(kept)+len(inState(s.writes, landed, needless)) < len(s.writes)) {
		return "", err
	}
	if err := j.remove(name); err != nil {
		s.note("Its record cannot be removed: " + mcpclient.Line(err.Error(), 200))
	}
	if failed, ok := errors.AsType[*SaveError](err); ok {
		failed.Err = restate(failed.Err, "The service keeps a key once it has been added, so the next undo goes on to the save before")
		return "", failed
	}
	done := fmt.Sprintf("Nothing to write: the last save in %s was undone already", s.project())
	if restored := inState(s.writes, landed); len(restored) > 0 {
		done = fmt.Sprintf("Undid %s in %s: %s", countOf(restored), s.project(), pathList(restored))
	}
	return sentences(append([]string{done, lost}, s.notes...)...), nil
}
