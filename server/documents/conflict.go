package documents

import (
	"context"
	"errors"
	"slices"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const keepMine wire.Choice = "keepMine"

// A choiceError is a save that the user ended with a choice, which the editor is to carry out.
type choiceError struct {
	error
	choice wire.Choice
}

func (e choiceError) Unwrap() error { return e.error }

// Detail implements [wire.DetailedError].
func (e choiceError) Detail(data *wire.ErrorData) {
	if inner, ok := errors.AsType[wire.DetailedError](e.error); ok {
		inner.Detail(data)
	}
	data.Choice = e.choice
}

// Save saves the editor's buffer of a document. If the editor leaves that to the daemon, it asks what to do at a
// conflict, and merges the other changes into a buffer that stays unsaved.
func (s *Buffers) Save(ctx context.Context, r *session.Request, edit Edit) (Saved, error) {
	b := s.Of(edit.URI)
	if b == nil {
		return s.store.Save(ctx, r, edit)
	} else if !b.explicit {
		return b.Save(ctx, r, edit)
	}
	for agreed := []clash(nil); ; {
		saved, err := b.Save(ctx, r, edit)
		edit.Undone = false // the buffer has taken note, and the user may have answered
		failed, hasPaths := errors.AsType[*SaveError](err)
		hasPaths = hasPaths && mcpclient.KindOf(err) == mcpclient.Conflict && len(failed.Plan.In(changes.Conflict)) > 0
		var choice wire.Choice
		switch {
		case hasPaths && !edit.Overwrite && slices.EqualFunc(b.clashes(failed), agreed, func(a, b clash) bool { return a.is(b.path, b.mine, b.theirs) }):
			// Keep Mine takes their values into the base, so that a newer one asks again. A masked value needs more.
			edit.Overwrite, edit.Conflicts = true, failed.Paths
			continue
		case hasPaths:
			agreed = b.clashes(failed)
			choice = askAtConflict(ctx, r, err.Error())
		case errors.Is(err, errLostBase):
			if choice, err = b.askWithoutBase(ctx, r, edit.Text); choice == "" {
				return Saved{}, err
			}
		case errors.Is(err, session.ErrBackedOut):
			return Saved{}, choiceError{err, wire.ChoiceCancel}
		default:
			return saved, err
		}
		if choice == keepMine {
			edit.Version, edit.Overwrite, edit.Conflicts, edit.KeepMine = "", false, nil, true
			continue
		}
		if choice != wire.ChoiceReload {
			if text, edits := b.Merge(ctx); len(edits) > 0 {
				s.editor.Edit(ctx, b, text, edits)
			}
		}
		return Saved{}, choiceError{err, choice}
	}
}

// askAtConflict returns "" if the question cannot be shown, and the editor then shows the error.
func askAtConflict(ctx context.Context, r *session.Request, question string) wire.Choice {
	answer, err := r.Choose(ctx, "answer", question, []wire.PickItem{
		{ID: string(wire.ChoiceCompare), Label: "Compare"}, {ID: string(wire.ChoiceReload), Label: "Reload"}, {ID: string(keepMine), Label: "Keep Mine"},
	})
	if errors.Is(err, session.ErrBackedOut) {
		return wire.ChoiceCancel
	} else if err != nil {
		return ""
	}
	return wire.Choice(answer)
}

// askWithoutBase names every difference from the service. Keep Mine makes what the service holds the base.
func (b *Buffer) askWithoutBase(ctx context.Context, r *session.Request, text string) (wire.Choice, error) {
	bases := &b.set.store.bases
	b.mu.Lock()
	isFromElsewhere := b.base().value != nil
	b.mu.Unlock()
	fresh, err := b.read(ctx, r, noText)
	theirs := bases.lookup(fresh.Version).value
	if err != nil || theirs == nil || isFromElsewhere {
		return "", lostBase()
	}
	mine, _ := jsonc.Parse(text) // the save has parsed it
	choice := keepMine
	if differences := rawjson.Diff(theirs, mine, nil); len(differences) > 0 {
		choice = askAtConflict(ctx, r, "The version that you opened is lost, so your changes cannot be told from other people's.\nKeep Mine writes all of these:\n"+b.list(differences, theirs, mine))
	}
	if choice == keepMine {
		b.Loaded(fresh.Version, true)
	}
	return choice, lostBase()
}
