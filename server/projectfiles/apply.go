package projectfiles

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
)

const conflictAdvice = "To settle a conflict, give the file their value, or apply with --overwrite to send yours."

// Applied is an apply that went through.
type Applied struct {
	Message string `json:"message"`
	// EntryID is the entry in History, or "" if nothing was written.
	EntryID string `json:"entryId,omitzero"`
	// Sandboxed is set if the service put the changes into a sandbox.
	Sandboxed bool `json:"sandboxed,omitzero"`
}

// OverwriteConflicts makes yours of the conflicts, as [Options.Overwrite] would have.
func (p *Plan) OverwriteConflicts() error {
	p.Overwrite = true
	return p.relabel()
}

// PruneToo makes yours of the deletions, as [Options.Prune] would have.
func (p *Plan) PruneToo() error {
	p.Prune = true
	return p.relabel()
}

// Apply asks, sends yours as one entry of the history, and moves the bases on. Whatever
// stops it, applying again does the rest. With shown set, the user has the plan before them.
func (p *Plan) Apply(ctx context.Context, shown bool) (Applied, error) {
	applied, err := p.apply(ctx, shown)
	// On success a job takes this revision for its next base, and what production lacks would never be sent again.
	if err == nil && p.Base != "" && (p.Counts().Waiting > 0 || p.awaitsPromotion(ctx)) {
		return Applied{}, mcpclient.Errorf(mcpclient.Conflict, "%s\nApply again once the sandbox is promoted.", applied.Message)
	}
	return applied, err
}

func (p *Plan) apply(ctx context.Context, shown bool) (Applied, error) {
	if conflicts := p.ListConflicts(); conflicts != "" {
		lines := []string{"Nothing was applied, because of " + resource.Count(p.Counts().Conflicts, "conflict") + "."}
		if !shown {
			lines = append(lines, conflicts)
		}
		return Applied{}, mcpclient.Errorf(mcpclient.Conflict, "%s\n%s", strings.Join(lines, "\n"), conflictAdvice)
	}
	plan := &changes.Plan{Project: p.Project, Title: fmt.Sprintf("Apply the files of %q", show(filepath.Base(p.Folder)))}
	for _, d := range p.documents {
		plan.Changes = append(plan.Changes, d.sent...)
	}
	if len(plan.Changes) == 0 {
		return Applied{Message: "Nothing to apply to " + p.project.String() + "." + p.leftAlone()}, p.save((*document).currentEntry)
	}

	// Progress starts after the question, which it would otherwise cover.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var running context.Context
	var progress session.Progress
	var isNoted bool
	options := changes.Options{
		Verb: "Apply", Ask: true, Detail: p.Counts().String(), KeepPartial: true, SpareUnseen: true,
		Listing: func() string {
			if shown {
				return ""
			}
			return strings.Join(append([]string{p.list(yours)}, firstNotes(p.notes)...), "\n")
		},
		BeforeSend: func(ctx context.Context) error {
			if progress == nil {
				running, progress = p.request.UI.Progress(ctx, "Applying the files")
			}
			err := p.noteCreates(running)
			isNoted = isNoted || err == nil
			return err
		},
		Progress: func(done, total int) {
			if progress.Report(fmt.Sprintf("%d of %d changes", done, total)); running.Err() != nil {
				cancel()
			}
		},
	}
	result, err := p.engine.Apply(ctx, p.request, plan, options)
	if progress != nil {
		defer progress.End()
	}
	if err != nil && !isNoted {
		return Applied{}, err
	}
	if applied := p.synced.Applied; !result.EntryTime.IsZero() {
		p.synced.Applied = append(applied[max(len(applied)+1-maxApplied, 0):], result.EntryTime)
	}
	counts, notes := p.Counts(), p.settle(result, plan.NewIDs())
	saveErr := p.save((*document).appliedEntry)
	if failed, ok := errors.AsType[*changes.Failure](err); ok && len(plan.In(changes.Saved, changes.Unknown)) > 0 {
		failed.Err.Message += "\nApplying again does what is left, and creates nothing twice."
	}
	if err != nil {
		return Applied{}, err
	} else if saveErr != nil {
		return Applied{}, mcpclient.Errorf(mcpclient.Invalid, "The files were applied, but their bases were not saved. %w", saveErr)
	}
	message := fmt.Sprintf("Applied to %s: %d added, %d changed, %d deleted.", p.project, counts.Add, counts.Change, counts.Delete)
	if result.EntryID != "" {
		message += " To roll it back, undo entry " + result.EntryID + "."
	} else if p.diverts && len(plan.In(changes.Saved)) == 0 {
		message = "Nothing was sent to " + p.project.String() + ": the service has these changes already, most likely in a sandbox."
	}
	lines := slices.Concat([]string{message + p.leftAlone(), result.Notes}, firstNotes(notes))
	return Applied{strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"), result.EntryID, result.Sandboxed}, nil
}

// firstNotes keeps a message short.
func firstNotes(notes []string) []string {
	const few = 5
	if len(notes) <= few {
		return notes
	}
	return append(notes[:few:few], "… and "+resource.Count(len(notes)-few, "more note")+".")
}

func (p *Plan) leftAlone() string {
	if rest := p.Counts().rest(); rest != "" {
		return " Left alone: " + rest + "."
	}
	return ""
}

func (d *document) creates() bool {
	return len(d.sent) == 1 && len(d.sent[0].Path) == 0 && d.mine != nil
}

// noteCreates runs under the engine's lock. It makes sure that no twin has appeared
// while the question was open, and notes each create before it is sent.
func (p *Plan) noteCreates(ctx context.Context) error {
	if err := p.synced.file.checkUnchanged(p.folder.root); err != nil {
		return err
	}
	unsent := p.documentsThat(func(d *document) bool { return d.creates() && d.sent[0].State == changes.Ready })
	kinds := slices.DeleteFunc(slices.Clone(p.folder.managed), func(ref resource.Ref) bool {
		return !slices.ContainsFunc(unsent, func(d *document) bool { return d.ref.Kind == ref.Kind })
	})
	named := map[*resource.Kind]map[string][]mcpclient.Record{}
	for _, read := range readService(ctx, p.request.Client, kinds) {
		if err := read.failure(); err != nil {
			return err
		}
		named[read.ref.Kind] = read.byName()
	}
	if err := p.findInSandboxes(ctx, unsent); err != nil {
		return err
	}
	for _, d := range unsent {
		if name := d.sent[0].Name; named[d.ref.Kind][name] != nil || d.sandbox != "" {
			return mcpclient.Errorf(mcpclient.Conflict, "Someone has created the %s %q meanwhile. Plan again.", d.ref.Kind.Noun, show(name))
		}
	}
	return p.save(func(d *document) *entry {
		if d.creates() {
			return &entry{Creating: true, Base: d.mine}
		}
		return d.currentEntry()
	})
}

// settle moves on the base of each document whose changes are all there, and returns what the service did not keep.
func (p *Plan) settle(result changes.Result, newIDs *strings.Replacer) (notes []string) {
	for _, d := range p.documents {
		d.fillPlaceholders(newIDs)
		// What is in a sandbox is not applied until production shows it. That goes for a value that was there already too.
		isMissing := func(c *changes.Change) bool {
			return c.State != changes.Saved && (c.State != changes.Unneeded || p.diverts)
		}
		if len(d.sent) == 0 || slices.ContainsFunc(d.sent, isMissing) || result.MayBeSandboxed || d.creates() && d.sent[0].Stored == nil {
			p.unsettled = append(p.unsettled, d)
			continue
		}
		switch c := d.sent[0]; {
		case d.creates():
			notes = append(notes, d.settleCreate(c)...)
		case d.mine == nil && len(c.Path) > 0:
			// A paused task keeps its base, so that a pull does not bring its file back.
			paused := d.ownValue(changes.WithMine(d.record, 0, d.sent))
			onOff, _ := d.switchIn(paused)
			d.rebase(paused, []rawjson.Path{onOff})
		default:
			d.rebase(d.mine, d.paths[yours])
		}
	}
	return notes
}

// settleCreate takes what the service made of a new record for its way to spell it, and says where that differs.
func (d *document) settleCreate(c *changes.Change) (notes []string) {
	d.ref.ID, d.base = c.Ref.ID, d.mine
	d.stored = (&viewer{mine: d.source.mine, base: parseTemplate(d.mine)}).view(d.ownValue(c.Stored))
	onOff, _ := d.switchIn(d.mine)
	for _, made := range diff(d.mine, d.stored) {
		switch name := show(made.Path.String()); {
		case made.Before == nil || rawjson.StoredAs(made.Before, made.After):
		case made.After == nil:
			notes = append(notes, d.source.blame(made.Path, "The service did not keep %s.", name).Error())
		case slices.Equal(made.Path, onOff):
			d.base = copyAt(d.base, d.stored, []rawjson.Path{onOff})
			notes = append(notes, d.source.blame(onOff, "The service made the %s with %s set to %s. Apply again to change that.", d.ref.Kind.Noun, name, show(string(made.After))).Error())
		default:
			notes = append(notes, d.source.blame(made.Path, "The service stored %s in another form.", name).Error())
		}
	}
	return notes
}

// appliedEntry keeps the note of a create that was sent, or may have been, and has not been seen.
func (d *document) appliedEntry() *entry {
	if d.creates() && d.ref.ID == "" && d.sent[0].State != changes.Ready {
		return &entry{Creating: true, Base: d.mine}
	}
	return d.currentEntry()
}
