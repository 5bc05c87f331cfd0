package changes

import (
	"context"
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// commitData sends the writes, each on the condition that its target is as it was checked.
func (a *applier) commitData(ctx context.Context, writes []*write) error {
	for len(writes) > 0 {
		// The reads that will be needed travel with the commits, to spare a round trip.
		var steps []mcpclient.Step
		var views []rawjson.Path
		for len(steps) < len(writes) && len(steps)+len(views)+2 <= mcpclient.MaxSteps {
			w := writes[len(steps)]
			w.patch.Expected = w.preview.Before
			steps = append(steps, w.patch.Step())
			if view := w.view(); a.mustReadBack(w) && !slices.ContainsFunc(views, func(other rawjson.Path) bool { return slices.Equal(view, other) }) {
				views = append(views, view)
			}
		}
		batch := writes[:len(steps)]
		writes = writes[len(steps):]
		for _, view := range views {
			steps = append(steps, mcpclient.DataStep(view, false))
		}
		results, err := a.send(ctx, steps)
		if err != nil {
			return err
		}
		known := answers{}
		for i, view := range views {
			if result := results[len(batch)+i]; result.Err == nil {
				known[view.String()] = answerOf(result)
			}
		}
		// A parent may have turned out too large to show its keys. Those are read all at once.
		var hidden []rawjson.Path
		for _, w := range batch {
			if known[w.view().String()].CutShort {
				hidden = append(hidden, w.target)
			}
		}
		_ = a.fetch(ctx, known, hidden...) // what is missing is read again by itself
		for i, w := range batch {
			if err = worse(err, a.settle(ctx, w, results[i], known)); mcpclient.KindOf(results[i].Err) == mcpclient.Conflict {
				a.refused = append(a.refused, w.target.String()+" "+w.preview.Before)
			}
		}
		// If the same digest is refused again and again, nobody is racing us, and retrying will not help.
		const maxRefusals = 3
		if a.report(); mcpclient.KindOf(err) == mcpclient.Conflict && len(matching(a.refused, func(r string) bool { return r == a.refused[len(a.refused)-1] })) < maxRefusals {
			return errStale
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) mustReadBack(w *write) bool {
	return !w.isProvedInFull() || !w.trustsPath() || a.divertsWrites
}

func (w *write) isProvedInFull() bool { return w.proved && !sharesDigest(w.patch.Value) }

// view is the path whose value shows whether the write went where it should.
func (w *write) view() rawjson.Path {
	if w.trustsPath() && (w.patch.Value != nil || w.patch.Ops != nil) { // a deleted key may read as null
		return w.target
	}
	return w.target[:len(w.target)-1]
}

// settle records the answer to a commit, and reads the values back unless the digests have proved them.
func (a *applier) settle(ctx context.Context, w *write, result mcpclient.Result, known answers) error {
	sent := inState(w.changes, Ready)
	if setState(sent, result.Err); result.Err != nil {
		return result.Err
	}
	answer := mcpclient.ParsePatched(result.Value)
	switch {
	case w.preview.Before != "":
	case w.seen.value != nil:
		a.note("The service gave no digest, so a change in the instant before the save would have gone unnoticed")
	case answer.Before != "":
		a.note("Someone else added " + pathList(sent) + " in the instant before the save, and their value was replaced")
	}
	if answer.Sandboxed {
		a.sandbox = inSandbox
		return nil
	}
	stored := w.isProvedInFull() && answer.After == w.preview.After && !answer.Withheld
	if stored && !a.mustReadBack(w) {
		return nil
	}

	sent = matching(sent, func(c *Change) bool { return !c.masked }) // a masked value reads the same whatever was stored
	seen, err := a.readBack(ctx, w, sent, known)
	if err != nil {
		if a.divertsWrites {
			a.sandbox = max(a.sandbox, perhapsInSandbox)
		}
		return nil // the commit was acknowledged, so a failed read does not fail the save
	}
	for i, c := range sent {
		c.verify(seen[i])
	}
	missed := inState(sent, Ignored, Altered)
	unchanged := len(inState(sent, Ignored)) > 0
	switch {
	case len(missed) == 0:
		if a.divertsWrites && w.readDiffered {
			a.sandbox = max(a.sandbox, perhapsInSandbox)
		}
		return nil
	case stored && !w.trustsPath() && unchanged && a.wentElsewhere(ctx, w, missed):
		for _, c := range missed {
			c.State, c.Stored = Altered, c.Mine // so that it is taken back by the same path
		}
		return mcpclient.Errorf(mcpclient.Invalid, "The service reads the path of %s in another way, and put the value somewhere else.", pathList(missed))
	case a.divertsWrites && !answer.Withheld && (unchanged || stored && w.readDiffered):
		a.sandbox = inSandbox
	case stored && unchanged:
		a.sandbox = max(a.sandbox, perhapsInSandbox)
	case !stored && (answer.Withheld || !a.changedSince(ctx, w, answer)):
		return errDidNotTake(missed)
	}
	// The write landed, in a sandbox or just before someone else's.
	for _, c := range missed {
		c.State, c.Stored = Saved, nil
	}
	return nil
}

// readBack returns what is at the paths of changes, as the write's view shows it.
func (a *applier) readBack(ctx context.Context, w *write, changes []*Change, known answers) ([]remoteValue, error) {
	view := w.view()
	if err := a.fetch(ctx, known, view); err != nil {
		return nil, err
	}
	switch read := known[view.String()]; {
	case read.err != nil:
	case !read.CutShort:
		return read.seen().within(pathsBelow(changes, len(view))), nil
	case len(view) < len(w.target) && len(read.Keys) > 0 && !read.MoreKeys && !slices.Contains(read.Keys, w.target[len(view)]):
		return make([]remoteValue, len(changes)), nil
	}
	return a.readPaths(ctx, pathsBelow(changes, 0), known)
}

// wentElsewhere reports whether the parent still lacks values that are stored: in no sandbox, or where their own path shows them.
func (a *applier) wentElsewhere(ctx context.Context, w *write, changes []*Change) bool {
	own, err := a.readPaths(ctx, pathsBelow(changes, 0), answers{})
	if err != nil || !own[0].shows(changes[0]) && !a.hasNoSandbox {
		return false
	}
	inParent, err := a.readBack(ctx, w, changes, answers{})
	return err == nil && !inParent[0].shows(changes[0])
}

// changedSince reports whether someone has written the target after the commit, which would explain what it reads.
func (a *applier) changedSince(ctx context.Context, w *write, committed mcpclient.Patched) bool {
	dryRun := w.patch
	dryRun.DryRun, dryRun.Expected = true, ""
	results, err := a.probe(ctx, []mcpclient.Step{dryRun.Step()})
	if err != nil {
		return false
	}
	now := mcpclient.ParsePatched(results[0].Value).Before
	return now != "" && committed.After != "" && now != committed.After && now != committed.Before
}

// verify compares an acknowledged change with what was read back.
func (c *Change) verify(now remoteValue) {
	switch {
	case now.cutShort, now.maybeMissing && c.Mine == nil, rawjson.StoredAs(c.Mine, now.value):
		c.State = Saved
	case now.value.Kind() == '"' && c.Mine != nil && LooksMasked(now.value): // it would read the same whatever was stored
		c.State = Saved
	case rawjson.Equal(now.value, c.Theirs):
		c.State = Ignored
	default:
		c.State, c.Stored = Altered, now.value.Clone()
	}
}

func errDidNotTake(missed []*Change) error {
	how := "it reads back differently"
	if len(withOp(missed, Delete)) == len(missed) {
		how = "what was deleted is still there"
	}
	return mcpclient.Errorf(mcpclient.Service, "The service accepted the save, but %s did not take: %s.", pathList(missed), how)
}
