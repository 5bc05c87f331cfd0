package documents

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
)

// maxEarlier bounds the values that are remembered for one path. Undo passes through the latest on its way to the others.
const maxEarlier = 16

// An Incoming is a change that reached a buffer from the service. The editor's own undo can
// bring back the text from before it, and saving that would take the change back.
type Incoming struct {
	Path rawjson.Path `json:"path"`
	// Earlier holds the fingerprints of the values that the buffer had there before.
	Earlier []string `json:"earlier"`
	// Rewound is set once the text has gone back to one of those, until it has the base's value again.
	// Whatever is typed there meanwhile starts from the old value, and last is its fingerprint.
	Rewound bool `json:"rewound,omitzero"`
	last    *string
	// shown is the fingerprint of an edit that the user saw beside this change, and then reloaded over.
	shown string
}

func (in *Incoming) add(fingerprint string) {
	in.drop(fingerprint)
	in.Earlier = append(in.Earlier[max(0, len(in.Earlier)+1-maxEarlier):], fingerprint)
}

func (in *Incoming) drop(fingerprint string) {
	in.Earlier = slices.DeleteFunc(slices.Clone(in.Earlier), func(known string) bool { return known == fingerprint })
}

func fingerprint(value jsontext.Value) string {
	if value == nil {
		return ""
	}
	return rawjson.Fingerprint(value)
}

// remember notes changes that are about to enter the base.
func (b *Buffer) remember(changes []rawjson.Change) {
	if len(changes) == 0 {
		return
	}
	known := make(map[string]int, len(b.incoming))
	for i, in := range b.incoming {
		known[pathKey(in.Path)] = i
	}
	var unsaved []jsontext.Value
	if b.replaced != nil && b.replaced().Syntax == nil {
		unsaved = rawjson.GetAll(b.replaced().Value, rawjson.Paths(changes))
	}
	for i, c := range changes {
		at, isKnown := known[pathKey(c.Path)]
		if !isKnown {
			at, b.incoming = len(b.incoming), append(b.incoming, Incoming{Path: c.Path})
		}
		b.incoming[at].add(fingerprint(c.Before))
		b.incoming[at].shown = ""
		// An edit that the user has been shown beside the other value is no surprise, but a long array hides what it drops.
		isShown := func(shown clash) bool { return shown.is(c.Path, unsaved[i], c.After) }
		if unsaved != nil && (c.After.Kind() == '[' || !slices.ContainsFunc(b.shown, isShown)) {
			b.incoming[at].add(fingerprint(unsaved[i]))
		} else if unsaved != nil {
			b.incoming[at].shown = fingerprint(unsaved[i])
		}
	}
}

// rewind takes mine to have gone back past every incoming change. An editor joins quick edits,
// and sends none while the daemon is down, so only it can tell.
func (b *Buffer) rewind(mine jsontext.Value) {
	for i, value := range rawjson.GetAll(mine, b.incomingPaths()) {
		if in := &b.incoming[i]; in.shown == "" || in.shown != fingerprint(value) {
			in.Rewound = true
			b.revision++
		}
	}
}

// takenBack returns the paths at which saving mine would reverse an incoming change.
func (b *Buffer) takenBack(mine jsontext.Value) (paths []rawjson.Path) {
	base := b.base().value
	if len(b.incoming) == 0 || base == nil {
		return nil
	}
	b.forgetUndone(base)
	all := b.incomingPaths()
	saved := rawjson.GetAll(base, all)
	for i, value := range rawjson.GetAll(mine, all) {
		in, wasRewound := &b.incoming[i], b.incoming[i].Rewound
		if rawjson.Equal(value, saved[i]) {
			if in.last != nil { // undo can return to that too
				in.add(*in.last)
			}
			in.Rewound, in.last = false, nil
		} else if now := fingerprint(value); in.Rewound || slices.Contains(in.Earlier, now) {
			in.Rewound, in.last, paths = true, &now, append(paths, in.Path)
		}
		if in.Rewound != wasRewound {
			b.revision++
		}
	}
	return paths
}

// An undoneValue is one that the user's own undo has replaced, so typing it again takes nothing from anyone.
type undoneValue struct {
	undone, restored string // fingerprints
}

// noteUndo keeps what an undo has restored in the buffer. Any later write there outdates that.
func (b *Buffer) noteUndo(event changes.Event) {
	if !changes.Touches(event.Ref, nil, b.Ref) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.undone = map[string]undoneValue{}
	for _, c := range event.Restored {
		if root := b.Ref.Root(); len(c.Path) > len(root) && c.Path.HasPrefix(root) {
			b.undone[pathKey(c.Path[len(root):])] = undoneValue{fingerprint(c.Base), fingerprint(c.Mine)}
		}
	}
}

// forgetUndone stops guarding against each undone value, once the undo has reached the base.
// It does so only once, since a colleague may make the same change later.
func (b *Buffer) forgetUndone(base jsontext.Value) {
	if len(b.undone) == 0 {
		return
	}
	for i, value := range rawjson.GetAll(base, b.incomingPaths()) {
		in := &b.incoming[i]
		if u, ok := b.undone[pathKey(in.Path)]; ok && u.restored == fingerprint(value) {
			in.drop(u.undone)
			delete(b.undone, pathKey(in.Path))
			b.revision++
		}
	}
}

func pathKey(path rawjson.Path) string { return fmt.Sprintf("%q", []string(path)) }

func (b *Buffer) incomingPaths() []rawjson.Path {
	paths := make([]rawjson.Path, len(b.incoming))
	for i, in := range b.incoming {
		paths[i] = in.Path
	}
	return paths
}

// allow takes note that the user means mine to go over the incoming changes that touch a set of paths.
func (b *Buffer) allow(paths *rawjson.PathSet, mine jsontext.Value) {
	for i, value := range rawjson.GetAll(mine, b.incomingPaths()) {
		if in := &b.incoming[i]; paths.Touches(in.Path) {
			in.drop(fingerprint(value))
			in.Rewound, in.last = false, nil
			b.revision++
		}
	}
}
