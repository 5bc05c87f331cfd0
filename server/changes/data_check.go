package changes

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

const (
	// maxRounds bounds the dry runs of one write: one for each form, and some for a value that keeps changing.
	maxRounds = 7
	// maxPagedReads bounds how often one plan reads a large value whole, which takes many steps of the quota.
	maxPagedReads = 3
)

// checkData judges changes to the data, and returns a write for each top-level key.
// One round trip does it when each digest is that of a known value, before and after.
func (a *applier) checkData(ctx context.Context, changes []*Change) ([]*write, error) {
	var writes []*write
	for _, group := range groupBy(changes, func(c *Change) string { return c.Path[0] }) {
		if err := refuseReferences(group, WithMine(nil, 0, group)); err != nil {
			return nil, err
		}
		// If others keep writing to the parent, the changes go by their own path, which the first dry runs have proved.
		writes = append(writes, newWrite(group, a.retries < 2))
	}
	var misread error
	for pending := a.prepare(writes); len(pending) > 0; {
		if err := a.inspect(ctx, pending); err != nil {
			return nil, err
		}
		var next []*write
		for _, w := range pending {
			again, err := a.review(ctx, w)
			switch {
			case err != nil:
				return nil, err
			case again && w.rounds >= maxRounds:
				return nil, errStale
			case again:
				next = append(next, w)
			case w.misread && w.parts != nil:
				misread = errMisread(w.changes) // its parts are still checked, since they may name the change at fault
			}
			next = append(next, a.prepare(w.parts)...)
		}
		pending = next
	}
	return writes, misread
}

// prepare builds each patch as if the base still held.
func (a *applier) prepare(writes []*write) []*write {
	root := a.plan.document.Root()
	inDocument := matching(writes, func(w *write) bool {
		return !w.isLeaf() && a.plan.document.IsData() && len(w.target) >= len(root)
	})
	if len(inDocument) > 0 {
		paths := make([]rawjson.Path, len(inDocument))
		for i, w := range inDocument {
			paths[i] = w.target[len(root):]
		}
		for i, base := range rawjson.GetAll(a.plan.base, paths) {
			inDocument[i].base = base
		}
	}
	for _, w := range writes {
		if a.service.lacksOps.Load() {
			w.form = asMerge
		}
		if w.base == nil {
			w.patch = w.build(jsontext.Value("{}"))
		} else {
			w.patch = w.build(w.base)
		}
	}
	return writes
}

// inspect dry-runs each write and then reads its target. In that order, a change
// that the read misses is one that fails the commit.
func (a *applier) inspect(ctx context.Context, writes []*write) error {
	var steps []mcpclient.Step
	var targets []rawjson.Path
	for _, w := range writes {
		dryRun := w.patch
		dryRun.DryRun = true
		steps, targets = append(steps, dryRun.Step(), mcpclient.DataStep(w.target, true)), append(targets, w.target)
	}
	parents := map[string]int{}
	for _, w := range writes {
		// Only the parent can tell null from absent, and shows that it is still there.
		if parent := w.target[:len(w.target)-1]; w.isLeaf() && isNothing(w.changes[0].Base) && parents[parent.String()] == 0 {
			parents[parent.String()] = len(steps)
			steps = append(steps, mcpclient.DataStep(parent, false))
		}
	}
	var hashing sync.WaitGroup
	hashing.Go(func() { a.foreseen = foresee(writes) })
	results, err := a.probe(ctx, append(steps, mcpclient.SandboxStep()))
	if hashing.Wait(); err != nil {
		return err
	}
	mode := results[len(steps)]
	a.divertsWrites = mcpclient.Sandboxed(mode.Value)
	a.hasNoSandbox = mode.Err == nil && !a.divertsWrites

	known := answers{}
	for parent, step := range parents {
		known[parent] = answerOf(results[step])
	}
	for i, w := range writes {
		preview := mcpclient.ParsePatched(results[2*i].Value)
		w.steady = w.rounds > 0 && w.refusal == nil && preview.Before == w.preview.Before
		w.preview, w.refusal, w.rounds = preview, results[2*i].Err, w.rounds+1
		known[w.target.String()] = answerOf(results[2*i+1])
	}
	seen, err := a.resolve(ctx, targets, known)
	for i := 0; i < len(writes) && err == nil; i++ {
		err = a.identify(ctx, writes[i], seen[i], known)
	}
	return err
}

// identify finds the value that the dry run's digest is of.
func (a *applier) identify(ctx context.Context, w *write, read remoteValue, known answers) (err error) {
	w.seen, w.whole, w.sendsMask, w.readDiffered = read, false, false, false
	if w.refusal != nil && !read.cutShort {
		return nil
	}
	if w.whole = w.refusal == nil && !read.cutShort && a.explains(ctx, read.value, w.preview.Before); w.whole {
		return nil
	}
	w.sendsMask = LooksMasked(read.value) && slices.ContainsFunc(w.changes, func(c *Change) bool { return LooksMasked(c.Mine) })
	// The digest is of the true value, even where reads show a mask, an outline or production in place of a sandbox.
	candidates := []jsontext.Value{w.base}
	if w.isLeaf() {
		candidates = []jsontext.Value{w.changes[0].Base, w.changes[0].Mine}
	}
	for _, candidate := range candidates {
		if (candidate != nil || w.isLeaf()) && w.preview.Before != "" && a.explains(ctx, candidate, w.preview.Before) {
			w.seen, w.whole, w.readDiffered = remoteValue{value: candidate}, true, !read.cutShort
			return nil
		}
	}
	if !read.cutShort || w.refusal != nil {
		return nil
	}
	// A large target that can be split is checked by its parts instead. One change needs no more, and ops stay atomic that way.
	reads, canSplit := a.pagedReads[w.target.String()], w.split() != nil
	switch {
	case canSplit && (len(w.changes) == 1 || w.form == asOps && reads > 0 || reads == maxPagedReads):
		return nil
	case reads == maxPagedReads:
		return errBusy(w.changes)
	}
	a.pagedReads[w.target.String()]++
	w.seen, err = a.complete(ctx, w.target, known)
	if w.whole = err == nil && !w.seen.cutShort && a.explains(ctx, w.seen.value, w.preview.Before); w.whole {
		w.base = w.seen.value // so that the next round need not read it again
	}
	return err
}

// review acts on a dry run. It settles the write's changes, gives it parts, or asks for another dry run.
func (a *applier) review(ctx context.Context, w *write) (again bool, err error) {
	if w.refusal != nil {
		return a.reviewRefusal(w)
	}
	if echoed := w.preview.Path; echoed != "" && !strings.HasSuffix(echoed, w.target.String()) {
		return false, errMisread(w.changes)
	}
	if !w.whole {
		// Either the read was masked or the value changed in between. If a second dry run gives the same digest, it was masked.
		if !w.steady && !w.seen.cutShort {
			return true, nil
		}
		if w.parts = w.split(); w.parts != nil {
			w.bundled = w.form == asOps && len(w.changes) > 1 && w.preview.After != w.preview.Before && !a.explains(ctx, nil, w.preview.After)
			return false, nil
		}
		w.form = asReplace
	}
	a.judgeWrite(ctx, w)
	if len(inState(w.changes, Conflict)) > 0 || len(inState(w.changes, Ready)) == 0 {
		return false, nil
	}
	// The dry run found nothing where the read found a value, so the two mean different places.
	if old := w.seen.value; !w.whole && !isNothing(old) && !a.divertsWrites && w.preview.Before != "" && a.explains(ctx, nil, w.preview.Before) && !LooksMasked(old) {
		return false, errMisread(w.changes)
	}
	if patch := w.build(w.seen.value); !patch.Equal(w.patch) {
		w.patch = patch
		return true, nil
	}

	meant := WithMine(w.seen.value, len(w.target), w.changes)
	w.proved = w.preview.After != "" && a.explains(ctx, meant, w.preview.After)
	switch {
	case w.proved:
		if w.failedOps {
			a.service.lacksOps.Store(true)
		}
		return false, nil
	case w.preview.After == "" || meant == nil || !a.digests(ctx).areKnown:
		return false, refuseTokens(w.changes, w.patch.Values()...) // it cannot be predicted, and will be read back
	}
	if err := refuseTokens(w.changes); err != nil {
		return false, err
	}
	opsIgnored := w.form == asOps && (w.preview.After == w.preview.Before || a.explains(ctx, nil, w.preview.After))
	w.misread = w.misread || w.form != asReplace && !opsIgnored
	w.failedOps = w.failedOps || opsIgnored
	return w.tryAnotherWay(cmp.Or(refuseTokens(w.changes, w.patch.Values()...), errMisread(w.changes)))
}

func (a *applier) reviewRefusal(w *write) (again bool, err error) {
	if mcpclient.ErrorOf(w.refusal).Code == mcpclient.CodeShrinkBlocked && !w.allowShrink {
		w.allowShrink, w.patch.AllowShrink = true, true
		return true, nil
	}
	failure := restate(w.refusal, "The dry run of "+pathList(w.changes)+" failed")
	// Another form of the write cannot help against an outage or a missing permission.
	if !isRefusal(w.refusal, mcpclient.Invalid, mcpclient.Service, mcpclient.NotFound) || mcpclient.IsUnknownAction(w.refusal) {
		return false, failure
	}
	// A read can explain a refusal, but not a fault of the service, and it does not show a sandbox.
	if !w.seen.cutShort && !a.divertsWrites && mcpclient.KindOf(w.refusal) != mcpclient.Service {
		for i, seen := range w.seen.within(pathsBelow(w.changes, len(w.target))) {
			w.changes[i].judge(seen, a.Overwrite)
		}
		if len(inState(w.changes, Conflict)) > 0 || len(inState(w.changes, Ready)) == 0 {
			return false, nil // which explains the refusal, as when a key to delete is gone
		}
	}
	w.failedOps = w.failedOps || w.form == asOps && w.seen.value.Kind() == '{' && mcpclient.KindOf(w.refusal) == mcpclient.Invalid
	return w.tryAnotherWay(failure)
}

// tryAnotherWay moves on to the next form, and after the last to smaller writes. With none left it fails.
func (w *write) tryAnotherWay(failure error) (again bool, err error) {
	if w.form != asReplace {
		w.form++
		w.patch = w.build(w.seen.value)
		return true, nil
	}
	if w.parts = w.split(); w.parts == nil {
		return false, failure
	}
	return false, nil
}

func (a *applier) judgeWrite(ctx context.Context, w *write) {
	// A digest that contradicts the read means that the read was masked, or lags behind someone's write.
	belied := !w.whole && w.preview.Before != "" && a.digests(ctx).areKnown
	for i, seen := range w.seen.within(pathsBelow(w.changes, len(w.target))) {
		c := w.changes[i]
		c.judge(seen, a.Overwrite && (w.isLeaf() || !seen.cutShort))
		if belied && w.isLeaf() && c.State == Unneeded {
			c.clash(a.Overwrite)
		}
		c.readsDiffer = w.readDiffered
		c.masked = !w.whole && (LooksMasked(c.Theirs) || w.isLeaf() && (belied || seen.cutShort || c.Theirs == nil))
	}
}

// dataRisks returns what must be asked before the writes are committed.
func (a *applier) dataRisks(writes []*write) (risks []string) {
	var shrinking, blind []*Change
	for _, w := range checked(writes) {
		ready := inState(w.changes, Ready)
		if shorter := matching(ready, func(c *Change) bool { return c.Mine.Kind() == '"' && len(c.Mine) < len(c.Theirs) }); w.allowShrink && len(shorter) > 0 {
			shrinking = append(shrinking, shorter...)
		} else if w.allowShrink {
			shrinking = append(shrinking, ready...)
		}
		if w.sendsMask || !w.whole && w.mayDestroyUnseen() {
			blind = append(blind, ready...)
		}
	}
	if len(shrinking) > 0 && !a.restores {
		risks = append(risks, about(shrinking, "The service holds back %s because the text gets much shorter."))
	}
	if len(blind) > 0 {
		risks = append(risks, about(blind, "The service may be hiding or masking values at or beside %s. Saving replaces them with what you see, and that cannot be undone."))
	}
	return risks
}

// refuseUnseen carries out [Options.SpareUnseen]. Only a digest of a known form proves that something is hidden.
func (a *applier) refuseUnseen(ctx context.Context, writes []*write, records []*record) error {
	if !a.SpareUnseen {
		return nil
	}
	var blind []*Change
	for _, w := range checked(writes) {
		if w.sendsMask || !w.whole && w.mayDestroyUnseen() && w.preview.Before != "" && a.digests(ctx).areKnown {
			blind = append(blind, inState(w.changes, Ready)...)
		}
	}
	for _, rec := range matching(records, func(rec *record) bool { return rec.risk != "" }) {
		blind = append(blind, rec.changes...)
	}
	if len(blind) == 0 {
		return nil
	}
	return mcpclient.Errorf(mcpclient.Invalid, "The service hides or masks values at or beside %s, and this would replace them. Use a credential that may read them.", pathList(blind))
}

// mayDestroyUnseen reports whether the write could destroy something that reads did not show.
// Typing a new value over a plain mask does not: the user knows what they replace.
func (w *write) mayDestroyUnseen() bool {
	c, old := w.changes[0], w.seen.value
	switch {
	case old == nil, w.seen.cutShort, old.Kind() == '{', old.Kind() == '[':
		return true
	case c.masked && !LooksMasked(old):
		return true // the read may lag behind someone's write, or the sandbox hold one
	case c.Mine == nil:
		return c.masked
	}
	// An edit inside a long text may be an edit of its preview.
	const kept = 64
	return LooksMasked(c.Mine) || len(old) > kept && (bytes.Contains(c.Mine, old[1:kept]) || bytes.Contains(c.Mine, old[len(old)-kept:len(old)-1]))
}
