package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

const (
	// justNow is how long a window's own save is undone without a question.
	justNow = 10 * time.Minute
	// InFlight is how long a write whose answer was lost may still land.
	InFlight = 5 * time.Minute
)

// lastSave is the document that this window saved last, and the time of its entry. An id
// would not do: each service counts its own, and a save that could not be recorded has none.
type lastSave struct {
	uri  string
	time int64
}

func (e *Engine) noteSave(plan *Plan, entry Entry, by session.Caller) {
	if entry.Status != NotSent && plan.base != nil && !by.IsAgent && !by.IsCLI {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.lastSave = lastSave{plan.document.URI(), entry.Time.UnixNano()}
	}
}

// String names the entry in a sentence. Its time is absolute, since an answer holds only for a question that reads the same.
func (e Entry) String() string {
	if e.Time.IsZero() {
		return "entry " + e.ID
	}
	return fmt.Sprintf("entry %s (%s, %s, %s)", e.ID, mcpclient.Line(e.Title, 200), mcpclient.Line(e.By, 20), resource.ShortMoment(e.Time))
}

// Latest returns the entry that Undo means when it is not given one: the newest that
// stands and changed something at ref. A ref with no Kind is the whole project.
// With before set, it looks only at older entries, and passes over those that are not reversible.
func (h History) Latest(ref resource.Ref, before string) (Entry, error) {
	entries, err := h.Entries()
	if err != nil {
		return Entry{}, err
	}
	for _, entry := range entries[slices.IndexFunc(entries, func(e Entry) bool { return e.ID == before })+1:] {
		if entry.Undoes != "" || entry.Status == Undone || entry.Status == NotSent || before != "" && entry.NotReversible != "" {
			continue
		}
		if ref.Kind == nil {
			return entry, nil
		}
		changes, _ := h.Changes(entry) // one that cannot be read touches nothing that is known
		followNewIDs(entries, changes)
		if slices.ContainsFunc(changes, func(c *Change) bool { return Touches(c.Ref, c.Path, ref) }) {
			return entry, nil
		}
	}
	if ref.Kind == nil {
		return Entry{}, mcpclient.Errorf(mcpclient.NotFound, "There is no save to undo in project %s.", h.project)
	}
	return Entry{}, mcpclient.Errorf(mcpclient.NotFound, "There is no save to undo in %s of project %s. History lists the project's others.", ref.Title(), h.project)
}

// Touches reports whether a change at path in changed shows in the document at ref.
func Touches(changed resource.Ref, path rawjson.Path, ref resource.Ref) bool {
	if changed.Project != ref.Project || changed.Kind == nil {
		return changed.Project == ref.Project
	}
	if changed.IsData() && ref.IsData() {
		return path.Overlaps(ref.Root())
	}
	return changed.Kind == ref.Kind && (ref.ID == "" || ref.ID == changed.ID)
}

// followNewIDs points changes at the records that undos have since brought back.
func followNewIDs(newestFirst []Entry, changes []*Change) {
	for _, entry := range slices.Backward(newestFirst) {
		for i := 0; i < len(changes) && len(entry.NewIDs) > 0; i++ {
			if id := entry.NewIDs[changes[i].Ref.NodeID()]; id != "" {
				changes[i].Ref.ID = id
			}
		}
	}
}

func (a *applier) noteNewIDs() {
	<-a.entry.begun
	for _, c := range matching(a.plan.In(Saved), func(c *Change) bool { return c.formerID != "" }) {
		if a.entry.entry.NewIDs == nil {
			a.entry.entry.NewIDs = map[string]string{}
		}
		a.entry.entry.NewIDs[c.Ref.Kind.Row(a.project, c.formerID).NodeID()] = c.Ref.ID
		if len(a.entry.entry.NewIDs) <= pathsInSentence {
			a.note(fmt.Sprintf("It brought back %s with a new id, %s", c.label(), mcpclient.Line(c.Ref.ID, 80)))
		}
	}
}

// UndoOptions say how an entry is undone.
type UndoOptions struct {
	// Overwrite restores the old values even where someone has changed them since.
	Overwrite bool
	// URI is the document that the user is in. Its latest save by this window is undone without a question.
	URI string
}

// Undo reverses an entry through the same checks as a save, and says what it did.
func (e *Engine) Undo(ctx context.Context, r *session.Request, entry Entry, o UndoOptions) (string, error) {
	h := e.History(r.Connection, entry.Project)
	defer r.Tree.AnnounceHistory(entry.Project)
	go r.Named(ctx, entry.Project) // the question and the message name it, which must not cost a round trip
	switch err := h.checkStands(entry); {
	case err != nil:
		return "", err
	case entry.NotReversible != "":
		return "", mcpclient.Errorf(mcpclient.Invalid, "Nothing was undone: %s is not reversible, because %s.", entry, mcpclient.Line(entry.NotReversible, 200))
	case len(entry.Inverse) > 0:
		return e.undoAction(ctx, r, h, entry, o.Overwrite)
	}
	done, err := h.Changes(entry)
	if err != nil {
		return "", err
	}
	if len(done) == 0 {
		return "Nothing to undo: " + entry.String() + " had sent nothing.", h.setStatus(entry, NotSent)
	}
	entries, _ := h.Entries() // the entry itself has been read
	followNewIDs(entries, done)
	plan, u := &Plan{Project: entry.Project, Title: "Undo " + entry.String()}, undoing{entry: entry}
	u.wasTried = slices.ContainsFunc(entries, func(other Entry) bool { return other.Undoes == entry.ID && other.Status == Unsure })
	if err := u.plan(ctx, e.newApplier(r, plan, Options{DryRun: true, Overwrite: o.Overwrite}), done); err != nil {
		return "", err
	}
	if len(plan.In(Ready, Conflict)) == 0 {
		return u.nothingToWrite(h)
	}

	e.mu.Lock()
	isOwn := e.lastSave == lastSave{o.URI, entry.Time.UnixNano()} && entry.Status == Landed && time.Since(entry.Time) < justNow
	e.mu.Unlock()
	// Only the values that the question shows may be overwritten.
	shown := Paths(matching(plan.Changes, func(c *Change) bool { return c.overwrites }))
	a := e.newApplier(r, plan, Options{
		Verb: "Undo", Ask: !isOwn, Overwrite: len(shown) > 0, Conflicts: shown, Detail: u.caveats(plan),
		BeforeSend: func(context.Context) error { return h.checkStands(entry) },
	})
	a.restores = true
	if len(plan.In(Conflict)) > 0 {
		return "", a.undoFailure(plan.ConflictError())
	}
	if r.Confirmed && r.IsCLI {
		r.UI.Tell(plan.Title + ":\n" + plan.Text(linesInMessage))
	}
	result, err := a.apply(ctx, entry.undoEntry())
	// Some services cannot delete a key, and a save that added one must not stay in the way.
	kept := matching(plan.In(Ignored, Altered), func(c *Change) bool { return c.Mine == nil })
	if err != nil && (len(kept) == 0 || len(kept)+len(plan.In(Saved, Unneeded)) < len(plan.Changes)) {
		return "", a.undoFailure(err)
	}
	var warning string
	if !u.mayYetLand() {
		if err := h.setStatus(entry, Undone); err != nil {
			warning = err.Error()
		}
	}
	if err != nil {
		return "", restate(err, "The service keeps what has been added, so this entry counts as undone", warning)
	}
	restored := plan.In(Saved)
	return resource.Sentences(
		fmt.Sprintf("Undid %s in %s: %s", entry, r.Named(ctx, entry.Project), Summary(restored)),
		u.lost(), about(u.missing, "Its change to %s had not landed"), result.Notes, warning,
	), nil
}

// undoEntry starts the entry of e's undoing.
func (e Entry) undoEntry() Entry {
	return Entry{Title: fmt.Sprintf("Undo entry %s (%s)", e.ID, e.Title), Undoes: e.ID}
}

// checkStands reads the entry again, since another window may have undone it while a question was open.
func (h History) checkStands(entry Entry) error {
	if now, _ := h.Entry(entry.ID); now.Status == Undone || now.Status == NotSent {
		return mcpclient.Errorf(mcpclient.NotFound, "Nothing of %s is left to undo.", entry)
	}
	return nil
}

// undoFailure names the entry, since the user may have meant another.
func (a *applier) undoFailure(err error) error {
	if _, isExplained := errors.AsType[*Failure](err); !isExplained {
		err = a.failure(err)
	}
	if failed, ok := errors.AsType[*Failure](err); ok {
		failed.Err.Message = a.plan.Title + " failed. " + failed.Err.Message
	}
	return err
}

// undoing is what of an entry can be reversed.
type undoing struct {
	entry Entry
	// masked changes replaced a value that was never seen. Missing ones are not known to have landed, and do not show.
	masked, missing []*Change
	// unnamed are new records whose ids never arrived.
	unnamed []*Change
	// wasTried is set if an earlier undo of the entry has an unknown outcome.
	wasTried bool
}

// plan fills in the changes that reverse done, and checks them by a dry run.
func (u *undoing) plan(ctx context.Context, check *applier, done []*Change) error {
	plan, of := check.plan, map[*Change]*Change{}
	for _, c := range slices.Backward(done) {
		if c.masked {
			u.masked = append(u.masked, c)
		} else if !c.Ref.IsData() && c.Ref.ID == "" {
			u.unnamed = append(u.unnamed, c)
		} else if back := c.inverse(); back != nil {
			of[back], plan.Changes = c, append(plan.Changes, back)
		}
	}
	slices.Reverse(plan.Changes)
	if err := check.run(ctx); err != nil && len(plan.In(Conflict)) == 0 {
		return check.undoFailure(err)
	}
	// A deleted record must not be created twice. Its deletion may not have landed, or an undo that failed later brought it back.
	var deleted []*Change
	for _, back := range matching(plan.Changes, func(c *Change) bool { return c.formerID != "" }) {
		deleted = append(deleted, of[back])
	}
	seen, err := check.read(ctx, deleted)
	// A write lands whole or not at all, so one value that is as before shows that it has not landed.
	notLanded := map[int]bool{}
	for back, c := range of {
		notLanded[c.write] = notLanded[c.write] || c.unsure && (back.State == Unneeded || seen[c].value != nil)
	}
	plan.Changes = slices.DeleteFunc(plan.Changes, func(back *Change) bool {
		c := of[back]
		if c.unsure && notLanded[c.write] {
			u.missing = append(u.missing, c)
			return true
		}
		return seen[c].value != nil
	})
	return err
}

func (u *undoing) mayYetLand() bool { return len(u.missing) > 0 && time.Since(u.entry.Time) < InFlight }

func (u *undoing) lost() string {
	return resource.Sentences(about(u.masked, "%s cannot be restored, because the service had masked the old value"),
		about(u.unnamed, "If %s was created, remove it yourself: its id never arrived"))
}

func (u *undoing) caveats(plan *Plan) string {
	var unconfirmed, twice string
	if u.entry.Status == Unsure {
		unconfirmed = "That save was never confirmed, so someone else may have set these values"
	}
	if u.wasTried {
		twice = about(matching(plan.Changes, func(c *Change) bool { return c.formerID != "" }), "An earlier undo may have brought back %s already, and this would make a second copy")
	}
	return resource.Sentences(unconfirmed, twice, u.lost())
}

func (u *undoing) nothingToWrite(h History) (string, error) {
	switch {
	case u.entry.Sandboxed:
		return "", mcpclient.Errorf(mcpclient.Invalid, "Nothing was undone: production does not show %s, which may still be in a sandbox. Discard that sandbox, or undo once it is promoted.", u.entry)
	case u.mayYetLand():
		return "", mcpclient.Errorf(mcpclient.OutcomeUnknown, "Nothing was undone: %s has not landed, but it may still be on its way. Try again in a few minutes.", u.entry)
	case len(u.missing) > 0:
		return "Nothing to undo: " + u.entry.String() + " never landed.", h.setStatus(u.entry, NotSent)
	case u.lost() != "":
		u.entry.NotReversible = "what it replaced is not known"
		_ = h.put(u.entry) // or this is found out again
		return "", mcpclient.Errorf(mcpclient.Invalid, "Nothing of %s was undone: %s", u.entry, u.lost())
	}
	return "Nothing to write: " + u.entry.String() + " was undone already.", h.setStatus(u.entry, Undone)
}

// setStatus also updates what the entry undid: undoing an undo makes that entry stand again, and so on down the chain.
func (h History) setStatus(entry Entry, status Status) error {
	entry.Status = status
	err := h.put(entry)
	for left := MaxEntries; err == nil && status != NotSent && left > 0; left-- {
		earlier, missing := h.Entry(entry.Undoes)
		if missing != nil || earlier.Version != historyFormat {
			break
		}
		if earlier.Status = Undone; entry.Status == Undone {
			earlier.Status = Landed
		}
		entry, err = earlier, h.put(earlier)
	}
	if err != nil {
		return mcpclient.Errorf(mcpclient.Invalid, "The history cannot be written, so it does not show that: %w.", err)
	}
	return nil
}
