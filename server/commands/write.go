package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
)

// A write is one action in the command's project that no plan can describe.
type write struct {
	// summary starts the question, and is the title in History. verb is the answer
	// that goes ahead, if that is not the summary's first word.
	summary, verb, detail string
	// ask is set if it asks in any project, and not only in a protected one.
	ask bool

	action string
	params mcpclient.Params
	// recheck, if set, runs once the question is answered, which may have taken long. Its error stops the write.
	recheck func(context.Context) error
	// send, if set, takes the place of calling the action.
	send func(context.Context) (reply mcpclient.Record, _ error)

	// note is shown beside the title in History.
	note string
	// undo returns the step that reverses it, if there is one. whyFinal says why there is none, to follow "because".
	undo     func(reply mcpclient.Record) []changes.InverseStep
	whyFinal string
}

// undoBy is the one step that reverses a write. replaces is what the write has left, if the step would overwrite it.
func undoBy(action string, params mcpclient.Params, replaces changes.Field) []changes.InverseStep {
	return []changes.InverseStep{{Action: action, Params: rawjson.Marshal(params), Replaces: replaces}}
}

// perform checks a write, has it approved, enters it in History and sends it once.
func (c *Call) perform(ctx context.Context, w write) (reply mcpclient.Record, err error) {
	if err := changes.CheckLiteral(rawjson.Marshal(w.params)); err != nil {
		return reply, err
	}
	if err := c.Catalog.CheckWrite(ctx, mcpclient.Step{Action: w.action, Params: w.params}); err != nil {
		return reply, err
	}
	firstWord, _, _ := strings.Cut(w.summary, " ")
	ctx, err = c.Approve(ctx, session.Change{Project: c.project, Summary: w.summary, Detail: w.detail, Verb: cmp.Or(w.verb, firstWord), Ask: w.ask})
	if err == nil && w.recheck != nil {
		err = w.recheck(ctx)
	}
	if err != nil {
		return reply, err
	}

	done := c.Runner.Changes.Record(c.Request, changes.Action{Project: c.project, Title: w.summary, Summary: w.note, NotReversible: w.whyFinal})
	if w.send != nil {
		reply, err = w.send(ctx)
	} else {
		reply, err = c.call(ctx, w.action, w.params)
	}
	var inverse []changes.InverseStep
	if err == nil && w.undo != nil {
		inverse = w.undo(reply)
	}
	done(err, inverse...)
	return reply, err
}

// apply makes one change to a record, and reports it as in `Deleted the rule "Restock" in Harbor (4107).`
func (c *Call) apply(ctx context.Context, change *changes.Change, o changes.Options) (Result, error) {
	what := " the " + change.Ref.Kind.Noun + " " + quote(cmp.Or(change.Name, change.Ref.ID))
	applied, err := c.Runner.Changes.Apply(ctx, c.Request, &changes.Plan{Project: c.project, Title: o.Verb + what, Changes: []*changes.Change{change}}, o)
	if err != nil {
		return Result{}, err
	}
	result := Result{Message: resource.Sentences(o.Verb+"d"+what+c.in(ctx), applied.Notes)}
	if applied.Sandboxed {
		result.Reveal = resource.Sandboxes.Of(c.project).NodeID()
	} else if change.Op() == changes.Add && change.Ref.ID != "" {
		result.Reveal, result.Message = change.Ref.NodeID(), resource.Sentences(result.Message, c.newID(change.Ref.ID))
	}
	return result, nil
}

// newID tells a shell the id of what was made. An editor shows its row.
func (c *Call) newID(id string) string {
	if c.IsCLI && id != "" {
		return "Its id is " + mcpclient.Line(id, 120) + "."
	}
	return ""
}

// create adds a record that the service lets share its name with another. Files go by that name.
func (c *Call) create(ctx context.Context, change *changes.Change) (Result, error) {
	kind := change.Ref.Kind
	others, _ := c.Client.All(ctx, *kind.List, c.project) // a key may create what it cannot list
	var twin string
	if slices.ContainsFunc(others, func(other mcpclient.Record) bool { return other.Name() == change.Name }) {
		twin = "Another " + kind.Noun + " is already called " + quote(change.Name) + ". Pull stops until one of them is renamed."
	}
	result, err := c.apply(ctx, change, changes.Options{Verb: "Create", Ask: twin != "" && !c.IsCLI, Detail: twin})
	if err == nil {
		result.Message = resource.Sentences(result.Message, twin)
	}
	return result, err
}

// deleteRow deletes a record, which Undo can bring back.
func deleteRow(ctx context.Context, c *Call) (Result, error) {
	return c.apply(ctx, changes.Remove(c.row, jsontext.Value(c.record.JSON)), changes.Options{Verb: "Delete"})
}

// switchRow turns a record on or off, and reads it back.
func (c *Call) switchRow(ctx context.Context, on bool, o changes.Options) (Result, error) {
	switch path, isOn := c.row.Kind.SwitchOf(c.record); {
	case path == nil:
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The service does not say whether %s is enabled, so nothing was sent.", c.theRow())
	case isOn == on:
		state := map[bool]string{true: "enabled", false: "disabled"}[on]
		return Result{Message: "Nothing was sent: " + c.theRow() + " is already " + state + c.in(ctx)}, nil
	}
	return c.apply(ctx, changes.Switch(c.row, jsontext.Value(c.record.JSON), on), o)
}
