package documents

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// This file saves to the current service: a dry run and a read of each path,
// then a compare-and-swap of each.

// maxChecks bounds how often a path is checked while someone keeps changing it.
const maxChecks = 3

// A patch is a write with what projects.patch_data needs for it.
type patch struct {
	*write
	// target is the path that is sent. It is shorter than Path only for a
	// document that lies below a key with no path.
	target  rawjson.Path
	seen    sighting // at target
	preview mcpclient.Patched
	refusal error // of the dry run
	// whole is set once the digest has proved that the read hid nothing.
	whole bool
	// sendsMask is set if the value holds what reads show in place of the true one.
	sendsMask   bool
	allowShrink bool
}

// holding returns the target's value once the write's path holds value.
func (p *patch) holding(value jsontext.Value) jsontext.Value {
	if len(p.target) == len(p.Path) {
		return value
	}
	return rawjson.Apply(p.seen.value, []rawjson.Change{{Path: p.Path[len(p.target):], After: value}})
}

// errClassic ends a save by path, before any write, on a service that turns out not to have them.
var errClassic = errors.New("the service is classic")

func (s *save) patchData(ctx context.Context) error {
	patches := make([]*patch, len(s.writes))
	for i, w := range s.writes {
		patches[i] = &patch{write: w, target: addressablePart(w.Path)}
	}
	if err := s.checkPatches(ctx, patches); err != nil {
		if !s.byPath() {
			return errClassic
		}
		return err
	}
	if err := s.conflicts(); err != nil {
		return err
	}
	patches = slices.DeleteFunc(patches, func(p *patch) bool { return p.state == needless })
	if err := s.vetPatches(ctx, patches); err != nil || len(patches) == 0 || s.dryRun {
		return err
	}
	// Values go before deletions, so that a rename which stops halfway loses nothing.
	slices.SortStableFunc(patches, func(a, b *patch) int { return cmp.Compare(min(len(b.value), 1), min(len(a.value), 1)) })
	return s.commit(ctx, func(ctx context.Context) error { return s.commitPatches(ctx, patches) })
}

// checkPatches judges every patch. One round trip does it when each digest is
// that of the value read. Otherwise the read was masked, or the value changed
// in between, and it is checked again until its digest holds still.
func (s *save) checkPatches(ctx context.Context, patches []*patch) error {
	for round := range maxChecks {
		before := make([]string, len(patches))
		for i, p := range patches {
			before[i] = p.preview.Before
		}
		if err := s.inspect(ctx, patches); err != nil {
			return err
		}
		var moving []*patch
		for i, p := range patches {
			if p.whole || p.refusal != nil || round > 0 && before[i] == p.preview.Before {
				s.judgePatch(p)
			} else {
				moving = append(moving, p)
			}
		}
		if patches = moving; len(patches) == 0 {
			break
		}
	}
	for _, p := range patches {
		p.state = conflicted
	}
	return nil
}

// inspect dry-runs each patch and then reads its path.
func (s *save) inspect(ctx context.Context, patches []*patch) error {
	var steps []mcpclient.Step
	var targets []rawjson.Path
	parents := map[string]int{}
	for _, p := range patches {
		targets = append(targets, p.target)
		steps = append(steps, mcpclient.Patch{Path: p.target, Value: p.holding(p.After), DryRun: true}.Step(), mcpclient.DataStep(p.target, true))
	}
	for _, p := range patches {
		// Only the parent can tell null from absent, and shows that it is still there.
		if parent := p.target[:len(p.target)-1]; (p.Before == nil || p.Before.Kind() == 'n') && parents[parent.String()] == 0 {
			parents[parent.String()] = len(steps)
			steps = append(steps, mcpclient.DataStep(parent, false))
		}
	}
	steps = append(steps, mcpclient.SandboxStep())
	results, err := s.probe(ctx, steps)
	if err != nil {
		return err
	}
	s.sandboxed = s.sandboxed || mcpclient.Sandboxed(results[len(steps)-1].Value)

	known := answers{}
	for parent, step := range parents {
		known[parent] = results[step]
	}
	for i, p := range patches {
		p.preview, p.refusal = mcpclient.ParsePatched(results[2*i].Value), results[2*i].Err
		known[p.target.String()] = results[2*i+1]
	}
	seen, err := s.resolve(ctx, targets, known)
	if err != nil {
		return err
	}
	for i, p := range patches {
		p.seen = seen[i]
		if p.whole = s.explains(p.seen, p.preview.Before); !p.whole && p.preview.Before != "" && !s.askedForNothing {
			s.learnDigests(ctx)
			p.whole = s.explains(p.seen, p.preview.Before)
		}
	}
	return nil
}

// explains reports whether digest is that of what was seen. It cannot tell null from absent.
func (s *save) explains(seen sighting, digest string) bool {
	switch {
	case seen.cutShort:
		return false
	case seen.value != nil && seen.value.Kind() != 'n':
		return rawjson.HasDigest(seen.value, digest)
	}
	return digest == "" || digest == s.digestOfNothing || rawjson.HasDigest(jsontext.Value("null"), digest) || digest == fmt.Sprintf("%x", sha256.Sum256(nil))
}

// learnDigests previews a key that cannot exist. Digests are not documented, so a new key must be told
// from one that reads hide, and a digest that belies a read from one that is computed some other way.
func (s *save) learnDigests(ctx context.Context) {
	s.askedForNothing = true
	unused := mcpclient.Patch{Path: []string{"absent_" + rand.Text()}, DryRun: true, Value: jsontext.Value("null")}
	if results, err := s.probe(ctx, []mcpclient.Step{unused.Step()}); err == nil {
		preview := mcpclient.ParsePatched(results[0].Value)
		s.digestOfNothing = preview.Before
		s.digestsAreOurs = rawjson.HasDigest(unused.Value, preview.Before) || rawjson.HasDigest(unused.Value, preview.After)
	}
}

func (s *save) judgePatch(p *patch) {
	if rest := p.Path[len(p.target):]; len(rest) > 0 {
		p.judge(p.seen.within([]rawjson.Path{rest})[0], s.overwrite && !p.seen.cutShort)
		p.masked = !p.whole && looksMasked(p.theirs)
		return
	}
	p.sendsMask = !p.whole && looksMasked(p.After) && looksMasked(p.seen.value)
	// The digest sees through a mask, and into a sandbox that reads do not show.
	for _, candidate := range []jsontext.Value{p.Before, p.After} {
		if !p.whole && p.preview.Before != "" && s.explains(sighting{value: candidate}, p.preview.Before) {
			p.seen, p.whole = sighting{value: candidate}, true
		}
	}
	p.judge(s.allowingNewSettings(p.write, p.seen), s.overwrite)
	belied := !p.whole && p.preview.Before != "" && (s.digestsAreOurs || rawjson.HasDigest(p.After, p.preview.After))
	if belied && p.state == needless {
		p.clash(s.overwrite, true)
	}
	p.masked = belied || !p.whole && (p.seen.cutShort || p.theirs == nil || looksMasked(p.theirs))
}

// vetPatches finishes every check, and asks every question, before the first commit.
func (s *save) vetPatches(ctx context.Context, patches []*patch) error {
	var shrinking, blind []*write
	for _, p := range patches {
		if err := refuseReferences(p.holding(p.value)); err != nil {
			return err
		}
		if e, ok := errors.AsType[*mcpclient.Error](p.refusal); ok && e.Code == mcpclient.CodeShrinkBlocked {
			shrinking = append(shrinking, p.write)
			if err := s.previewShrinking(ctx, p); err != nil {
				return err
			}
		}
		if p.refusal != nil {
			return restate(p.refusal, "The dry run of "+pathName(p.Path)+" failed, so nothing was saved")
		}
		if p.sendsMask || !p.whole && p.mayDestroyUnseen() {
			blind = append(blind, p.write)
		}
	}
	if len(shrinking) > 0 {
		if err := s.confirm(ctx, about(shrinking, "The service holds back %s because the text gets much shorter.")); err != nil {
			return err
		}
	}
	if len(blind) > 0 {
		return s.confirm(ctx, about(blind, "The service may be hiding or masking values in %s. Saving replaces them with what you see, and that cannot be undone."))
	}
	return nil
}

// previewShrinking gets the digest that a blocked dry run withheld. Since it
// comes after the read, it counts only if it is that of the value read.
func (s *save) previewShrinking(ctx context.Context, p *patch) error {
	results, err := s.probe(ctx, []mcpclient.Step{mcpclient.Patch{Path: p.target, Value: p.holding(p.value), DryRun: true, AllowShrink: true}.Step()})
	if err != nil {
		return err
	}
	if preview := mcpclient.ParsePatched(results[0].Value); rawjson.HasDigest(p.seen.value, preview.Before) {
		p.preview, p.refusal, p.whole, p.masked, p.allowShrink = preview, nil, true, false, true
	}
	return nil
}

// mayDestroyUnseen reports whether the patch does more than put a value of the
// user's own in the place of one that they saw.
func (p *patch) mayDestroyUnseen() bool {
	switch kind := p.seen.value.Kind(); {
	case p.seen.value == nil, p.seen.cutShort, kind == '{', kind == '[':
		return true
	case p.masked && !looksMasked(p.seen.value):
		return true // the read may lag behind someone's write, or the sandbox hold one
	case p.value == nil:
		return p.masked
	}
	// An edit inside a long text may be an edit of its preview.
	const kept = 64
	old := p.seen.value
	return looksMasked(p.value) || len(old) > kept && (bytes.Contains(p.value, old[1:kept]) || bytes.Contains(p.value, old[len(old)-kept:len(old)-1]))
}

func (s *save) commitPatches(ctx context.Context, patches []*patch) error {
	for batch := range slices.Chunk(patches, mcpclient.MaxSteps) {
		var doubtful []*write
		steps := make([]mcpclient.Step, len(batch))
		for i, p := range batch {
			steps[i] = mcpclient.Patch{Path: p.target, Value: p.holding(p.value), Expected: p.preview.Before, AllowShrink: p.allowShrink}.Step()
		}
		results, failure := s.client.Run(ctx, mcpclient.Batch{Project: s.Project, Steps: steps})
		if failure != nil {
			results = slices.Repeat([]mcpclient.Result{{Err: failure}}, len(batch))
		}
		for i, p := range batch {
			if s.settlePatch(p, results[i]) && !p.masked {
				doubtful = append(doubtful, p.write)
			}
			failure = worse(failure, results[i].Err)
		}
		if failure = cmp.Or(failure, s.readBack(ctx, doubtful)); failure != nil {
			return failure
		}
	}
	return nil
}

// settlePatch records the answer to a commit, and reports whether it leaves
// doubt that the path now holds the value.
func (s *save) settlePatch(p *patch, result mcpclient.Result) (doubtful bool) {
	if result.Err != nil {
		p.state = stateAfter(result.Err)
		return false
	}
	answer := mcpclient.ParsePatched(result.Value)
	p.state, s.sandboxed = landed, s.sandboxed || answer.Sandboxed
	switch {
	case p.preview.Before != "":
	case p.theirs != nil:
		s.note("The service gave no digest, so a change in the instant before the save would have gone unnoticed.")
	case answer.Before != "":
		s.note("Someone else added " + pathName(p.Path) + " in the instant before the save, and their value was replaced.")
	}
	sent := p.holding(p.value)
	if s.sandboxed || rawjson.HasDigest(sent, answer.After) && !answer.Withheld {
		return false
	}
	return answer.Withheld || sent.Kind() == '{' || sent.Kind() == '['
}

// readBack finds the writes that the service accepted without storing them as sent.
func (s *save) readBack(ctx context.Context, writes []*write) error {
	if len(writes) == 0 {
		return nil
	}
	seen, err := s.look(ctx, pathsOf(writes)...)
	if err != nil {
		return nil // the commit was acknowledged, and nothing speaks against it
	}
	return s.verify(writes, seen)
}
