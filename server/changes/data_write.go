package changes

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// A write is one conditional projects.patch_data: all the changes under its target, or none.
type write struct {
	changes []*Change
	target  rawjson.Path
	form    form
	// base is the target's value in the plan's base, if that is known.
	base jsontext.Value

	// From the last dry run, and the read after it.
	patch   mcpclient.Patch
	preview mcpclient.Patched
	refusal error
	seen    remoteValue
	// steady is set if the digest was the same in the round before.
	steady bool
	rounds int

	// whole is set once the digest has proved that seen hides nothing.
	whole bool
	// readDiffered is set if the digest was of another value than the read showed.
	readDiffered bool
	// proved is set once the dry run has shown that the patch stores exactly what is meant.
	proved bool
	// sendsMask is set if a new value holds what reads show in place of a true one.
	sendsMask   bool
	allowShrink bool
	failedOps   bool
	// misread is set if a form that carries only the changes would have stored something else.
	misread bool

	// parts check the changes in smaller groups, where the target cannot be checked as a whole.
	parts []*write
	// bundled is set if the parts are still committed as this one write.
	bundled bool
}

// A form is a way to spell a write. They are tried in this order.
type form int

const (
	asOps     form = iota // a set or a delete for each change
	asMerge               // an object that holds only the new values
	asReplace             // the target's new value, whole
)

// newWrite targets the changes' common ancestor. With viaParent it goes higher where only the
// parent's digest can prove the write: for a new or unusual key, and for a text that spells JSON.
func newWrite(changes []*Change, viaParent bool) *write {
	target := rawjson.Path(mcpclient.AddressablePrefix(changes[0].Path))
	for _, c := range changes[1:] {
		shared := 0
		for shared < min(len(target), len(c.Path)) && target[shared] == c.Path[shared] {
			shared++
		}
		target = target[:shared]
	}
	if viaParent {
		if c := changes[0]; len(c.Path) == len(target) && (c.Base == nil || sharesDigest(c.Mine)) {
			target = target[:max(len(target)-1, 1)]
		}
		if unusual := slices.IndexFunc(target, isUnusual); unusual >= 0 {
			target = target[:max(unusual, 1)]
		}
	}
	return &write{changes: changes, target: target}
}

// isUnusual reports whether a key has characters to which a path grammar could give a meaning.
func isUnusual(key string) bool {
	return strings.ContainsFunc(key, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// isLeaf reports whether the write's only change is at its very target.
func (w *write) isLeaf() bool { return len(w.changes[0].Path) == len(w.target) }

// trustsPath reports whether the check has shown that the service takes the target for the place that is meant.
func (w *write) trustsPath() bool {
	return w.seen.value != nil && !isUnusual(w.target[len(w.target)-1])
}

// split returns a write for each key below the target, or nil if no smaller write is possible.
func (w *write) split() (parts []*write) {
	depth := len(w.target)
	groups := groupBy(w.changes, func(c *Change) string {
		if path := mcpclient.AddressablePrefix(c.Path); len(path) > depth {
			return path[depth]
		}
		return ""
	})
	for _, group := range groups {
		parts = append(parts, newWrite(group, false))
	}
	if len(parts) == 1 && len(parts[0].target) == depth {
		return nil
	}
	return parts
}

// build spells the write in the first form, from w.form on, that fits the target's present value.
func (w *write) build(current jsontext.Value) mcpclient.Patch {
	patch := mcpclient.Patch{Path: w.target, AllowShrink: w.allowShrink}
	depth := len(w.target)
	if w.isLeaf() || current.Kind() != '{' {
		w.form = asReplace
	}
	if w.form == asOps && (len(w.changes) > mcpclient.MaxOps || slices.ContainsFunc(w.changes, hasNoPath)) {
		w.form = asMerge
	}
	if w.form == asMerge && slices.ContainsFunc(w.changes, resistsMerge) {
		w.form = asReplace
	}
	switch w.form {
	case asOps:
		for _, c := range w.changes {
			patch.Ops = append(patch.Ops, mcpclient.Op{Path: c.Path[depth:], Value: c.Mine})
		}
	case asMerge:
		patch.Value, patch.Merge = WithMine(jsontext.Value("{}"), depth, w.changes), true
	case asReplace:
		patch.Value = WithMine(current, depth, w.changes)
	}
	return patch
}

func hasNoPath(c *Change) bool { return len(mcpclient.AddressablePrefix(c.Path)) < len(c.Path) }

// resistsMerge reports whether a merge would keep something that the change drops.
func resistsMerge(c *Change) bool {
	return c.Mine == nil || c.Mine.Kind() == '{' && (c.Base.Kind() == '{' || c.Theirs.Kind() == '{')
}

// checked returns the writes whose checks judged the changes.
func checked(writes []*write) (leaves []*write) {
	for _, w := range writes {
		if w.parts == nil {
			leaves = append(leaves, w)
		}
		leaves = append(leaves, checked(w.parts)...)
	}
	return leaves
}

// toCommit returns the writes to send. Values go before deletions, so that a rename
// whose process is killed halfway loses nothing.
func toCommit(writes []*write) (commits []*write) {
	for _, w := range writes {
		if w.parts != nil && !w.bundled {
			commits = append(commits, toCommit(w.parts)...)
		} else if len(inState(w.changes, Ready)) > 0 {
			commits = append(commits, w)
		}
	}
	deletes := func(w *write) bool {
		return slices.ContainsFunc(w.changes, func(c *Change) bool { return c.Mine == nil })
	}
	return append(matching(commits, func(w *write) bool { return !deletes(w) }), matching(commits, deletes)...)
}
