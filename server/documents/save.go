package documents

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// Saved is the outcome of a save.
type Saved struct {
	Version string   `json:"version,omitzero"` // of the text that was sent
	Message string   `json:"message"`
	Paths   []string `json:"paths"` // that were written, or in a dry run would be
	// Plan has the changes, each in the state that it came to.
	Plan *changes.Plan `json:"-"`
	// Sandboxed is set if the service put them into a sandbox.
	Sandboxed bool `json:"sandboxed,omitzero"`
}

// Reveal returns the node that leads on from the save, or "".
func (s Saved) Reveal() string {
	if !s.Sandboxed {
		return ""
	}
	return resource.Sandboxes.Of(s.Plan.Project).NodeID()
}

// A SaveError is a save that met a conflict, or failed after its checks.
type SaveError struct {
	*changes.Failure
	// Base is the old base with what landed, and Version its version. They are set if anything may have landed.
	Base    jsontext.Value
	Version string
}

func (e *SaveError) Unwrap() error { return e.Failure }

// Detail implements [wire.DetailedError].
func (e *SaveError) Detail(data *wire.ErrorData) {
	e.Failure.Detail(data)
	data.Version = e.Version
}

// A doubt is a change whose answer was lost.
type doubt struct {
	change changes.Change
	sent   time.Time
}

// Save writes the difference between an edit and its base. If it fails with a
// *SaveError, that says which paths are in conflict and which landed.
func (st *Store) Save(ctx context.Context, r *session.Request, edit Edit) (Saved, error) {
	ref, mine, err := edit.parse(r)
	if err != nil {
		return Saved{}, err
	}
	return st.save(ctx, r, edit, ref, mine)
}

// parse returns the edit's document and new value, or says why it cannot be saved.
func (edit Edit) parse(r *session.Request) (ref resource.Ref, mine jsontext.Value, err error) {
	if ref, err = writableRef(edit.URI); err == nil && !edit.DryRun {
		err = r.Session.CheckWritable()
	}
	if err == nil {
		mine, err = parse("Nothing was saved, because the text", edit.Text)
	}
	// Without its layout the text is smaller to keep, and mostly the very bytes of its base.
	return ref, bytes.Clone(rawjson.Compact(mine)), err
}

func (st *Store) save(ctx context.Context, r *session.Request, edit Edit, ref resource.Ref, mine jsontext.Value) (Saved, error) {
	document := remote{ref, r.Client}
	version := make(chan string, 1)
	go func() { version <- versionOf(document.place(), mine) }()
	opened, doubts, err := st.baseOf(ctx, document, edit)
	if err != nil {
		return Saved{}, err
	}
	plan, err := changes.Diff(ref, opened, mine)
	if err != nil {
		return Saved{}, err
	}
	saved, err := st.apply(ctx, r, plan, changes.Options{Overwrite: edit.Overwrite, Conflicts: edit.Conflicts, DryRun: edit.DryRun})

	// A path that this save has settled is in doubt no longer.
	doubts = slices.DeleteFunc(doubts, func(d doubt) bool {
		return slices.ContainsFunc(plan.In(changes.Saved, changes.Unneeded, changes.Unknown), func(c *changes.Change) bool { return slices.Equal(c.Path, d.change.Path) })
	})
	if failed, ok := errors.AsType[*SaveError](err); ok && len(plan.In(changes.Saved, changes.Unknown)) > 0 {
		for _, c := range plan.In(changes.Unknown) {
			doubts = append(doubts, doubt{*c, time.Now()})
		}
		failed.Base = changes.WithMine(opened, len(ref.Root()), plan.In(changes.Saved, changes.Unneeded))
		failed.Version = st.bases.put(document.place(), failed.Base, edit.Version, doubts...)
	}
	switch {
	case err != nil:
		return Saved{}, err
	case edit.DryRun:
		saved.Version = edit.Version
	case len(doubts) > 0:
		saved.Version = st.bases.put(document.place(), mine, edit.Version, doubts...)
		if len(plan.Changes) == 0 {
			saved.Message = "Nothing was sent."
		}
		saved.Message += " An earlier save of " + mcpclient.Line(doubts[0].change.Path.String(), 120) +
			" has not landed, but may still be on its way. If it does, saving again puts this text back."
	default:
		saved.Version = st.bases.keep(&base{place: document.place(), version: <-version, value: mine}, edit.Version)
	}
	return saved, nil
}

func (st *Store) apply(ctx context.Context, r *session.Request, plan *changes.Plan, options changes.Options) (Saved, error) {
	if len(plan.Changes) == 0 {
		return Saved{Message: "No changes to save.", Plan: plan}, nil
	}
	result, err := st.engine.Apply(ctx, r, plan, options)
	if failed, ok := errors.AsType[*changes.Failure](err); ok {
		err = &SaveError{Failure: failed}
	}
	return Saved{Message: result.Message, Paths: changes.Paths(plan.In(changes.Saved, changes.Ready)), Plan: plan, Sandboxed: result.Sandboxed}, err
}

// Base returns the value that a version of a document stands for. It fails with
// a conflict if that is lost.
func (st *Store) Base(ctx context.Context, r *session.Request, uri, version string) (jsontext.Value, error) {
	ref, err := writableRef(uri)
	if err != nil {
		return nil, err
	}
	value, _, err := st.baseOf(ctx, remote{ref, r.Client}, Edit{Version: version})
	return value, err
}

var errLostBase = errors.New("your changes can no longer be told from anyone else's")

func lostBase() error {
	return mcpclient.Errorf(mcpclient.Conflict, "Nothing was saved, because %w: "+
		"the text was read from another server, or the document has changed and the daemon has lost the version that you opened. "+
		"Copy your text, reload the document and make the changes again.", errLostBase)
}

// baseOf returns the base of an edit, and the earlier changes to it whose outcome is still unknown.
func (st *Store) baseOf(ctx context.Context, document remote, edit Edit) (jsontext.Value, []doubt, error) {
	if found := st.bases.lookup(edit.Version); found.place == document.place() {
		return document.resolveDoubts(ctx, found.value, found.doubts)
	}
	hash, _, _ := strings.Cut(edit.Version, doubtMark)
	if edit.Base != "" {
		base, err := parse("Nothing was saved, because the base", edit.Base)
		if err != nil || edit.Version == "" || st.bases.put(document.place(), base, "") == hash {
			return base, nil, err
		}
	}
	if edit.Version == "" {
		return nil, nil, mcpclient.Errorf(mcpclient.Invalid, "Nothing was saved: the version that came with the text is missing.")
	}
	value, incomplete, err := document.read(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case incomplete != "":
		return nil, nil, changes.ErrCutShort()
	case value == nil || st.bases.put(document.place(), value, "") != hash:
		return nil, nil, lostBase()
	}
	return value, nil, nil
}

// resolveDoubts adds to a base the changes in doubt that have landed, and returns those that still may.
// Otherwise a user who took such a change back would be told that there is nothing to save.
func (r remote) resolveDoubts(ctx context.Context, base jsontext.Value, doubts []doubt) (_ jsontext.Value, open []doubt, _ error) {
	if len(doubts) == 0 {
		return base, nil, nil
	}
	plan := &changes.Plan{Project: r.Project}
	for _, d := range doubts {
		plan.Changes = append(plan.Changes, &d.change)
	}
	if err := plan.Compare(ctx, r.client); err != nil {
		return nil, nil, err
	}
	for i, c := range plan.Changes {
		if c.State != changes.Unneeded && rawjson.Equal(c.Theirs, doubts[i].change.Theirs) && time.Since(doubts[i].sent) < changes.InFlight {
			open = append(open, doubts[i])
		}
	}
	return changes.WithMine(base, len(r.Root()), plan.In(changes.Unneeded)), open, nil
}
