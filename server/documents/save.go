package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/session"
)

// How long a save whose answer was lost spends finding out what landed.
const reconcileTimeout = 5 * time.Second

// save takes a set of writes to the service. A save and an undo are both one.
type save struct {
	remote
	store   *Store
	request *session.Request
	writes  []*write

	overwrite, dryRun, fromBuffer bool
	// agreed is [Edit.Conflicts].
	agreed map[string]bool
	// newSettings is set if the base is the empty settings of a project that may have no config yet.
	newSettings bool
	// isUndo keeps the save out of the journal.
	isUndo bool

	sandboxed       bool
	digestOfNothing string
	digestsAreOurs  bool // the service hashes as rawjson.Digest does
	askedForNothing bool
	notes           []string
}

// run passes the writes through the guards as change, and saves them.
func (s *save) run(ctx context.Context, change session.Change) (err error) {
	if !s.dryRun {
		change.Project = s.Project
		if ctx, err = s.request.Approve(ctx, change); err != nil {
			return err
		}
	}
	if s.byPath() {
		if err = s.patchData(ctx); !errors.Is(err, errClassic) {
			return err
		}
	}
	return s.rewrite(ctx)
}

// project names the project without asking the service.
func (s *save) project() string { return s.request.Tree.KnownProject(s.Project).String() }

func (s *save) note(sentence string) {
	if !slices.Contains(s.notes, sentence) {
		s.notes = append(s.notes, sentence)
	}
}

// confirm asks before a risk. A dry run only mentions it.
func (s *save) confirm(ctx context.Context, risk string) error {
	if s.dryRun {
		s.note("It would ask first. " + risk)
		return nil
	}
	return s.request.Confirm(ctx, fmt.Sprintf("%s Save to %s anyway?", risk, s.request.Named(ctx, s.Project)), "Save anyway")
}

func (s *save) allowingNewSettings(w *write, seen sighting) sighting {
	seen.orphan = seen.orphan && (!s.newSettings || len(w.Path) != 2)
	return seen
}

func (s *save) conflicts() error {
	overwriting := matching(s.writes, func(w *write) bool { return w.overwrites })
	if len(s.agreed) > 0 && slices.ContainsFunc(dottedPaths(overwriting), func(path string) bool { return !s.agreed[path] }) {
		for _, w := range overwriting {
			w.state = conflicted // all of them, so that the next Overwrite can name them all
		}
	}
	clashing := inState(s.writes, conflicted)
	if len(clashing) == 0 {
		return nil
	}
	return &SaveError{
		Err: mcpclient.Errorf(mcpclient.Conflict, "%s", sentences(
			about(clashing, "Someone else has changed %s since this text was read"), "Nothing was saved",
			about(matching(clashing, func(w *write) bool { return w.obstructed }), "The object that held %s is now another kind of value, which Overwrite leaves alone: reload the document"),
		)),
		Paths: dottedPaths(clashing),
	}
}

// commit runs send, which must set the state of each write that it sends. The
// journal is written first, so that a save which outlives this process can be undone.
func (s *save) commit(ctx context.Context, send func(context.Context) error) error {
	amend := func() {}
	if !s.isUndo {
		amend = s.enterInJournal()
	}
	err := send(ctx)
	s.reconcile(ctx)
	amend()
	sent := inState(s.writes, landed, unknown, ignored, altered)
	s.store.announce(s.address, pathsOf(sent), s.fromBuffer)
	if s.sandboxed {
		s.note("This project diverts writes into a sandbox: production, and what reads show, stay as they are until generation.promote.")
	}
	if err == nil {
		return nil
	}
	applied := inState(s.writes, landed)
	outcome := []string{"Nothing was saved"}
	if len(sent) > 0 {
		outcome = append([]string{
			about(applied, "Saved: %s"),
			about(inState(s.writes, unknown), "Perhaps saved: %s"),
			about(inState(s.writes, altered), "Saved as something else, which a reload shows: %s"),
			about(inState(s.writes, unsent, conflicted, ignored), "Not saved: %s"),
		}, s.notes...)
	}
	return &SaveError{Err: restate(err, outcome...), Paths: dottedPaths(inState(s.writes, conflicted, ignored, altered)), Applied: dottedPaths(applied)}
}

// reconcile reads the paths whose answer was lost. One that lacks the value
// stays unknown, since its write may still be on the way.
func (s *save) reconcile(ctx context.Context) {
	lost := inState(s.writes, unknown)
	if len(lost) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	seen, _ := s.look(ctx, pathsOf(lost)...) // a failure leaves them unknown
	for i := range seen {
		if seen[i].shows(lost[i]) {
			lost[i].state = landed
		}
	}
}

// verify compares acknowledged writes with what was read back.
func (s *save) verify(writes []*write, seen []sighting) error {
	for i, w := range writes {
		switch now := seen[i]; {
		case now.cutShort, now.maybeMissing && w.value == nil, rawjson.StoredAs(w.value, now.value):
			w.state = landed
		case now.value.Kind() == '"' && w.value != nil && looksMasked(now.value): // it would read the same whatever was stored
			w.state = landed
		case rawjson.Equal(now.value, w.theirs):
			w.state = ignored
		default:
			w.state, w.stored = altered, now.value
		}
	}
	if missed := inState(writes, ignored, altered); len(missed) > 0 {
		return mcpclient.Errorf(mcpclient.Service, "The service accepted the save, but %s did not take: it reads back differently.", pathList(missed))
	}
	return nil
}

func stateAfter(err error) state {
	switch {
	case err == nil:
		return landed
	case mcpclient.KindOf(err) == mcpclient.OutcomeUnknown:
		return unknown
	case mcpclient.KindOf(err) == mcpclient.Conflict:
		return conflicted
	}
	return unsent
}

// worse picks the failure to report: an unknown outcome, or else the first.
func worse(first, second error) error {
	if mcpclient.KindOf(second) == mcpclient.OutcomeUnknown && mcpclient.KindOf(first) != mcpclient.OutcomeUnknown {
		return second
	}
	return cmp.Or(first, second)
}

// restate adds sentences to the message of a service error, and keeps its kind and trace id.
func restate(err error, more ...string) *mcpclient.Error {
	cause, ok := errors.AsType[*mcpclient.Error](err)
	if !ok {
		cause = mcpclient.Errorf(mcpclient.Network, "The save was interrupted: %w", err)
	}
	restated := *cause
	restated.Message = sentences(append([]string{cause.Message}, more...)...)
	return &restated
}
