package documents

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// lostVersion stands for the base of a buffer whose editor has none to give.
const lostVersion = "lost"

// A clash is a path that both the user and someone else have changed.
type clash struct {
	path         rawjson.Path
	mine, theirs jsontext.Value
}

func (c clash) is(path rawjson.Path, mine, theirs jsontext.Value) bool {
	return slices.Equal(c.path, path) && rawjson.Equal(c.mine, mine) && rawjson.Equal(c.theirs, theirs)
}

// WithBase fills in the base of an edit that names none. b may be nil.
func (b *Buffer) WithBase(edit Edit) Edit {
	if b == nil {
		return edit
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if edit.Version == "" && b.explicit {
		edit.Version = cmp.Or(b.version, lostVersion)
	}
	return edit
}

// Save is [Store.Save], but it never takes back an incoming change without asking, and it
// lets a value through that the user has typed since being shown a conflict there.
func (b *Buffer) Save(ctx context.Context, r *session.Request, edit Edit) (Saved, error) {
	edit = b.WithBase(edit)
	_, mine, err := edit.parse(r)
	if err != nil {
		return Saved{}, err
	}
	b.mu.Lock()
	started := b.tick()
	b.saves++
	b.mu.Unlock()
	defer b.saveEnded()

	var kept []rawjson.Change
	if edit.Version, kept, err = b.prepare(ctx, r, edit, mine); err != nil {
		return Saved{}, err
	}
	edit.Base = ""
	saved, err := b.set.store.save(ctx, r, edit, b.Ref, mine)
	failed, _ := errors.AsType[*SaveError](err)
	if err == nil {
		b.saved(started, saved.Version)
		if len(kept) > 0 {
			saved.Message += " Kept " + resource.Count(len(kept), "change") + " made elsewhere, which your text did not have."
		}
	} else if failed != nil && failed.Version != "" {
		b.saved(started, failed.Version)
	}
	if failed != nil && len(failed.Plan.In(changes.Conflict)) > 0 {
		b.mu.Lock()
		b.shown, b.outdated = b.clashes(failed), true
		b.mu.Unlock()
	}
	return saved, err
}

// prepare returns the version of the base that mine is to be compared with, and the reversals that the user has dropped.
func (b *Buffer) prepare(ctx context.Context, r *session.Request, edit Edit, mine jsontext.Value) (_ string, kept []rawjson.Change, _ error) {
	store, document := b.set.store, remote{b.Ref, r.Client}
	if store.bases.bind(edit.Version, document.place()).place != document.place() {
		found, _, err := store.baseOf(ctx, document, edit)
		if err != nil {
			return "", nil, err
		}
		edit.Version = store.bases.put(document.place(), found, "")
	}

	b.mu.Lock()
	if edit.Version == b.latest && edit.Version != b.version {
		b.load(edit.Version)
	} else if edit.Version != b.version {
		b.move(edit.Version, b.latest)
	}
	if edit.Undone {
		b.rewind(mine)
	}
	b.converge(b.theirChanges(), mine)
	b.settle(mine, edit.KeepMine)
	var reversals []rawjson.Change
	if paths := b.takenBack(mine); len(paths) > 0 {
		reversals, _ = rawjson.NewPathSet(paths).Split(rawjson.Diff(b.base().value, mine, nil))
	}
	base := b.base()
	b.mu.Unlock()

	// Nobody means to set a field such as updated_at back, so that needs no question.
	asked := slices.DeleteFunc(slices.Clone(reversals), func(c rawjson.Change) bool { return b.isServerField(c.Path) })
	if len(asked) > 0 {
		takeBack, err := b.askToTakeBack(ctx, r, b.list(asked, base.value, mine))
		if err != nil {
			return "", nil, err
		} else if !takeBack {
			kept = asked
		} else {
			reversals = slices.DeleteFunc(reversals, func(c rawjson.Change) bool { return !b.isServerField(c.Path) })
			b.mu.Lock()
			b.allow(rawjson.NewPathSet(rawjson.Paths(asked)), mine)
			b.mu.Unlock()
		}
	}
	if len(reversals) == 0 {
		return base.version, nil, nil
	}
	// With the old values in the base, they are no change.
	version := store.bases.derive(base, rawjson.Apply(base.value, reversals))
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.version == base.version {
		b.move(version, b.latest)
	}
	return version, kept, nil
}

// settle takes their value into the base at each clash that the user has decided, by typing another value or with Keep Mine.
func (b *Buffer) settle(mine jsontext.Value, keepMine bool) {
	if len(b.shown) == 0 {
		return
	}
	paths := make([]rawjson.Path, len(b.shown))
	for i, c := range b.shown {
		paths[i] = c.path
	}
	var decided []rawjson.Change
	var open []clash
	saved := rawjson.GetAll(b.base().value, paths)
	for i, value := range rawjson.GetAll(mine, paths) {
		// To go back to the saved value is to give way.
		if c := b.shown[i]; !rawjson.Equal(value, saved[i]) && (keepMine || !rawjson.Equal(value, c.mine)) {
			decided = append(decided, rawjson.Change{Path: c.path, After: c.theirs})
		} else {
			open = append(open, c)
		}
	}
	if b.explicit {
		b.shown = open // any other editor may send the old version again
	}
	b.allow(rawjson.NewPathSet(rawjson.Paths(decided)), mine)
	b.rebase(decided)
}

func (b *Buffer) askToTakeBack(ctx context.Context, r *session.Request, reversals string) (bool, error) {
	question := fmt.Sprintf("This save would take back changes that were made elsewhere.\nIt would do this in %s:\n%s",
		r.Named(ctx, b.Ref.Project), reversals)
	answer, err := r.Choose(ctx, "answer", question, []wire.PickItem{
		{ID: "keep", Label: "Keep Theirs"}, {ID: "reverse", Label: "Take Them Back"},
	})
	if _, cannotAsk := errors.AsType[*session.MissingArgumentError](err); cannotAsk {
		err = mcpclient.Errorf(mcpclient.ConfirmationRequired, "Nothing was saved, since this could not be asked: %s", question)
	}
	return answer == "reverse", err
}

// list shows changes between versions of the document as a plan does.
func (b *Buffer) list(all []rawjson.Change, versions ...jsontext.Value) string {
	const maxLines = 25
	return changes.Text(changes.Describe(b.Ref, all, versions...), maxLines)
}

// saved moves the base on after something was written, unless the editor has loaded another text meanwhile.
func (b *Buffer) saved(started int, version string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.latestAt, b.outdated = b.tick(), true
	if b.loadedAt > started && b.explicit {
		version = b.version
	} else {
		b.shown, b.replaced = nil, nil
	}
	b.move(version, "")
}

func (b *Buffer) saveEnded() {
	b.mu.Lock()
	b.saves--
	b.follow()
	b.mu.Unlock()
	b.changed(b)
}

func (b *Buffer) clashes(failed *SaveError) (clashes []clash) {
	for _, c := range failed.Plan.In(changes.Conflict) {
		// The plan's values point into whole documents.
		clashes = append(clashes, clash{c.Path[len(b.Ref.Root()):], bytes.Clone(c.Mine), bytes.Clone(c.Theirs)})
	}
	return clashes
}

// Merge reads the document, and returns the edits that bring their changes into the text, where the user has made none.
// It also returns the text that they are for.
func (b *Buffer) Merge(ctx context.Context) (text string, edits []protocol.TextEdit) {
	if _, err := b.read(ctx, b.set.session.BeginOffline(ctx, session.Caller{}), noText); err != nil {
		return "", nil
	}
	b.changed(b)
	view := b.Check()
	if view.File == nil || view.File.Syntax != nil || view.Env.Base == nil {
		return "", nil
	}
	_, theirs := rawjson.NewPathSet(rawjson.Paths(view.File.Changes(view.Env.Base))).Split(view.Env.Theirs)
	return view.File.Text, view.File.Edits(theirs)
}
