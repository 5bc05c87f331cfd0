package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// maxRetries bounds how often a plan is checked again because someone else wrote beside its paths.
const maxRetries = 20

// errStale means that a check no longer holds, and is to be made again.
var errStale = errors.New("the check is out of date")

// Options say how a plan is applied.
type Options struct {
	// Verb is the answer that goes ahead. The default is Save.
	Verb string
	// Ask shows the plan and asks first. Deleting a record and a protected project always do.
	Ask bool
	// Detail is a sentence for that question.
	Detail string
	// Listing, if set, gives the lines that follow it, in place of the changes.
	Listing func() string
	// BeforeSend runs once every check has passed, under the lock if there is one. Its error stops the plan.
	BeforeSend func(context.Context) error
	// Overwrite sends the changes over a conflict.
	Overwrite bool
	// Conflicts, if set, are the only paths that Overwrite was agreed to for.
	Conflicts []string
	// SpareUnseen refuses a write that would replace what the service hides or masks, which is otherwise asked about.
	SpareUnseen bool
	// DryRun makes every check and writes nothing. In read-only mode it only compares.
	DryRun bool
	// KeepPartial is for long plans that are finished by applying them again. What has
	// landed stays if a later change fails, and cancelling waits for the batch under way.
	KeepPartial bool
	// Progress is told after each batch how many changes have been sent.
	Progress func(done, total int)
}

// An applier takes one plan to the service.
type applier struct {
	remote
	Options
	engine  *Engine
	service *serviceFacts
	request *session.Request
	plan    *Plan
	entry   *draft // nil keeps the plan out of the history

	// restores is set if the plan puts back values that were there before.
	restores bool
	// takingBack is set while a failed plan is cleaned up after, when nothing is asked.
	takingBack bool

	retries       int
	refused       []string // the target and digest of each commit that met a conflict
	accepted      []string // the risks that were asked about
	facts         *digestFacts
	foreseen      map[string]jsontext.Value // see [foresee]
	pagedReads    map[string]int            // how often each large target was read whole
	divertsWrites bool                      // the project's settings say that some writes go into a sandbox
	hasNoSandbox  bool                      // they say that none does
	sandbox       sandboxState
	notes         []string
}

type sandboxState int

const (
	inProduction sandboxState = iota
	perhapsInSandbox
	inSandbox
)

// Apply passes a plan through the guards, checks it, commits it and records it in the
// history. It leaves each change in the state that it came to. A failure after the guards is a [*Failure].
func (e *Engine) Apply(ctx context.Context, r *session.Request, plan *Plan, o Options) (Result, error) {
	return e.newApplier(r, plan, o).apply(ctx, Entry{})
}

func (e *Engine) newApplier(r *session.Request, plan *Plan, o Options) *applier {
	o.Verb = cmp.Or(o.Verb, "Save")
	return &applier{remote: remote{r.Client, plan.Project}, Options: o, engine: e, service: e.factsOf(r.Client), request: r, plan: plan, pagedReads: map[string]int{}}
}

// apply starts the history's entry from the one given.
func (a *applier) apply(ctx context.Context, entry Entry) (_ Result, err error) {
	if a.DryRun && a.request.Session.CheckWritable() != nil {
		if err := a.plan.Compare(ctx, a.client); err != nil {
			return Result{}, err
		}
		return a.outcome(a.conflicts())
	}
	if !a.DryRun {
		if ctx, err = a.approve(ctx); err != nil {
			return Result{}, err
		}
		entry.Title = cmp.Or(entry.Title, a.plan.Title)
		a.entry = a.engine.begin(a.request, a.project, entry)
	}
	if risk := a.plan.massDeletion(); risk != "" {
		err = a.confirm(ctx, risk)
	}
	if err == nil {
		err = a.run(ctx)
	}
	if err != nil && !a.KeepPartial {
		a.takeBack(ctx)
	}
	if !a.DryRun {
		a.noteNewIDs()
		a.note(a.entry.finish(a.plan, a.sandbox != inProduction))
		a.engine.noteSave(a.plan, a.entry.entry, a.request.Caller)
		a.engine.announce(a.request.Connection, a.plan, a.restores && !a.takingBack && !a.request.IsAgent)
	}
	return a.outcome(err)
}

func (a *applier) approve(ctx context.Context) (context.Context, error) {
	risks := a.plan.risks()
	change := session.Change{Project: a.project, Summary: a.plan.Title, Verb: a.Verb, Ask: a.Ask || len(risks) > 0}
	if change.Ask || a.request.Session.IsProtected(a.project) {
		if a.Listing == nil {
			a.Listing = func() string { return a.plan.Text(linesInMessage) }
		}
		change.Detail = strings.TrimSuffix(resource.Sentences(append(risks, a.Detail)...)+"\n"+a.Listing(), "\n")
	}
	return a.request.Approve(ctx, change)
}

// run checks and commits until every change is settled, or one fails.
func (a *applier) run(ctx context.Context) error {
	for {
		risk, err := a.attempt(ctx)
		if len(a.plan.In(Unknown)) > 0 && a.reconcile(ctx) {
			a.note("The answer was lost on the way, but the service shows the change")
			err = errStale // what was not sent yet can go on
		}
		switch {
		case risk != "":
			// The answer takes time, so the check is made again after it.
			if err := a.confirm(ctx, risk); err != nil {
				return err
			}
		case !errors.Is(err, errStale):
			return err
		case len(a.plan.In(Ignored, Altered)) > 0:
			return errDidNotTake(a.plan.In(Ignored, Altered))
		case len(a.plan.In(Ready)) == 0:
			return nil
		case a.retries == maxRetries:
			return errBusy(a.plan.In(Ready))
		default:
			// Writers that wait for different times stop colliding.
			mcpclient.Sleep(ctx, rand.N(time.Duration(a.retries*a.retries)*5*time.Millisecond+1))
			a.retries++
		}
	}
}

func errBusy(changes []*Change) error {
	advice := "Try again in a moment"
	if len(changes) > 1 {
		advice += ", or save one change at a time"
	}
	return mcpclient.Errorf(mcpclient.Service, "Others keep changing the values beside %s. %s.", pathList(changes), advice)
}

// attempt checks what is not settled yet and commits it, unless it returns a risk to ask about first.
func (a *applier) attempt(ctx context.Context) (risk string, err error) {
	ctx, waited := a.showWait(ctx)
	defer waited()
	pending := a.plan.In(Ready, Conflict, Unneeded)
	data, others := matching(pending, a.byPath), matching(pending, func(c *Change) bool { return !a.byPath(c) })
	if len(others) > 0 && !a.DryRun {
		unlock, err := a.engine.lock(ctx, a.request.Connection, a.lockScope(byRecord(others)))
		if err != nil {
			return "", err
		}
		defer unlock()
	}
	writes, err := a.checkData(ctx, data)
	if len(data) > 0 && !a.byPath(data[0]) {
		return "", errStale // the service has turned out to be classic
	} else if err != nil {
		return "", cmp.Or(a.conflicts(), err)
	}
	records, err := a.checkRecords(ctx, others)
	if a.facts != nil && a.facts.err != nil {
		return "", a.facts.err
	}
	if err = cmp.Or(a.conflicts(), err); err != nil {
		return "", err
	}

	if err := a.refuseUnseen(ctx, writes, records); err != nil {
		return "", err
	}
	risks, commits := a.dataRisks(writes), toCommit(writes)
	for i, w := range commits {
		if err := refuseReferences(w.changes, w.patch.Values()...); err != nil {
			return "", err
		}
		number(w.changes, a.retries<<20+i)
	}
	for i, rec := range records {
		risks = append(risks, rec.risk)
		number(rec.changes, a.retries<<20+len(commits)+i)
	}
	for _, risk := range risks {
		if risk != "" && !slices.Contains(a.accepted, risk) {
			return risk, nil
		}
	}
	if a.DryRun || len(commits)+len(records) == 0 {
		return "", nil
	}
	if a.BeforeSend != nil {
		if err := a.BeforeSend(ctx); err != nil {
			return "", err
		}
	}
	// The history comes first, so that a save which outlives this process can be undone.
	a.entry.sending(a.plan)
	if named := matching(records, func(rec *record) bool { return rec.changes[0].Placeholder != "" }); len(named) > 0 {
		return "", a.createNamed(ctx, named)
	}
	if err := a.commitData(ctx, commits); err != nil {
		return "", err
	}
	return "", a.commitRecords(ctx, records)
}

// lockScope is the one record that a plan writes, or else its project.
func (a *applier) lockScope(records []*record) resource.Ref {
	if scope := records[0].ref; len(records) == 1 && !scope.IsData() {
		// A new record has no id to lock, and BeforeSend may be what keeps it from being made twice.
		if scope.ID = cmp.Or(scope.ID, records[0].changes[0].formerID); scope.ID != "" || a.BeforeSend == nil {
			return scope
		}
	}
	return resource.Ref{Project: a.project}
}

func number(changes []*Change, write int) {
	for _, c := range changes {
		c.write = write
	}
}

// send runs a batch of writes once, and returns a result for each step. It fails only if nothing was sent.
func (a *applier) send(ctx context.Context, steps []mcpclient.Step) ([]mcpclient.Result, error) {
	if ctx.Err() != nil {
		return nil, mcpclient.Interrupted(ctx)
	}
	if a.KeepPartial {
		ctx = context.WithoutCancel(ctx)
	}
	return a.client.RunEach(ctx, mcpclient.Batch{Project: a.project, Steps: steps}), nil
}

func (a *applier) report() {
	if a.Progress != nil {
		a.Progress(len(a.plan.Changes)-len(a.plan.In(Ready)), len(a.plan.Changes))
	}
}

// setState records the answer to the write that carried changes.
func setState(changes []*Change, err error) {
	if mcpclient.KindOf(err) == mcpclient.OutcomeUnknown {
		setUnknown(changes)
	} else if err == nil {
		for _, c := range changes {
			c.State = Saved
		}
	}
}

func setUnknown(changes []*Change) {
	for _, c := range changes {
		c.State, c.unsure = Unknown, true
	}
}

// worse picks the failure to report: an unknown outcome, or else the first.
func worse(first, second error) error {
	if mcpclient.KindOf(second) == mcpclient.OutcomeUnknown && mcpclient.KindOf(first) != mcpclient.OutcomeUnknown {
		return second
	}
	return cmp.Or(first, second)
}

// confirm asks before a risk. A dry run only mentions it.
func (a *applier) confirm(ctx context.Context, risk string) error {
	a.accepted = append(a.accepted, risk)
	switch {
	case a.DryRun:
		a.note("It would ask first. " + risk)
		return nil
	case a.takingBack:
		return mcpclient.Errorf(mcpclient.ConfirmationRequired, "%s", risk)
	}
	return a.request.Confirm(ctx, fmt.Sprintf("%s Save to %s anyway?", risk, a.request.Named(ctx, a.project)), "Save anyway")
}

func (a *applier) conflicts() error {
	overwriting := matching(a.plan.In(Ready), func(c *Change) bool { return c.overwrites })
	agreed := slices.Sorted(slices.Values(a.Conflicts))
	isNew := func(path string) bool { _, found := slices.BinarySearch(agreed, path); return !found }
	if len(agreed) > 0 && slices.ContainsFunc(Paths(overwriting), isNew) {
		for _, c := range overwriting {
			c.State = Conflict // all of them, so that the next Overwrite can name them all
		}
	}
	return a.plan.ConflictError()
}

// showWait shows progress if the service takes long, and lets the user cancel.
func (a *applier) showWait(ctx context.Context) (_ context.Context, done func()) {
	if a.Progress != nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	late := time.AfterFunc(2*time.Second, func() {
		defer close(ended)
		shown, progress := a.request.UI.Progress(ctx, "Waiting for the service")
		<-shown.Done()
		cancel()
		progress.End()
	})
	return ctx, func() {
		if cancel(); !late.Stop() {
			<-ended
		}
	}
}

func (a *applier) note(sentence string) {
	if sentence != "" && !slices.Contains(a.notes, sentence) {
		a.notes = append(a.notes, sentence)
	}
}
