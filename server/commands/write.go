package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// A write is one action that no plan can describe. Its Summary is also its title in History.
type write struct {
	session.Change
	action string
	params mcpclient.Params
	// note is shown beside the title in History.
	note string
	// undo returns the step that reverses it, or nil. whyFinal says why there is none, to follow "because".
	undo     func(reply mcpclient.Record) *mcpclient.Step
	whyFinal string
}

// perform checks a write, has it approved, and sends it once.
func (c *Call) perform(ctx context.Context, w write) (reply mcpclient.Record, err error) {
	if ctx, err = c.approve(ctx, w); err != nil {
		return mcpclient.Record{}, err
	}
	return c.send(ctx, w)
}

func (c *Call) approve(ctx context.Context, w write) (context.Context, error) {
	if token := mcpclient.ContextToken(mcpclient.NewRecord("", w.params).JSON); token != "" {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "Nothing was sent: the service would replace %s with an id, and has no way to escape it.", token)
	}
	if err := c.Catalog.CheckWrite(ctx, mcpclient.Step{Action: w.action, Params: w.params}); err != nil {
		return nil, err
	}
	return c.Approve(ctx, w.Change)
}

func (c *Call) record(w write) (done func(err error, inverse ...mcpclient.Step)) {
	return c.Runner.Changes.Record(c.Request, changes.Action{
		Project: w.Project, Title: w.Summary, Summary: w.note, NotReversible: cmp.Or(w.whyFinal, "the service did not say what it had done"),
	})
}

func (c *Call) send(ctx context.Context, w write) (mcpclient.Record, error) {
	done := c.record(w)
	payload, err := c.Client.Call(ctx, w.Project, w.action, w.params)
	reply := mcpclient.Record{JSON: string(payload)}
	var inverse []mcpclient.Step
	if err == nil && w.undo != nil {
		if step := w.undo(reply); step != nil {
			inverse = append(inverse, *step)
		}
	}
	done(err, inverse...)
	return reply, err
}

// apply makes one change to a record, and reports it as in `Deleted the rule "Restock" in Harbor (4107).`
func (c *Call) apply(ctx context.Context, change *changes.Change, o changes.Options) (Result, error) {
	project, what := change.Ref.Project, " the "+change.Ref.Kind.Noun+" "+quote(cmp.Or(change.Name, change.Ref.ID))
	applied, err := c.Runner.Changes.Apply(ctx, c.Request, &changes.Plan{Project: project, Title: o.Verb + what, Changes: []*changes.Change{change}}, o)
	if err != nil {
		return Result{}, err
	}
	result := Result{Message: sentences(o.Verb+"d"+what+c.in(ctx, project), applied.Notes)}
	if applied.Sandboxed {
		result.Reveal = resource.Sandboxes.Of(project).NodeID()
	} else if change.Op() == changes.Add && change.Ref.ID != "" {
		result.Reveal, result.Message = change.Ref.NodeID(), sentences(result.Message, c.newID(change.Ref.ID))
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

// create adds a record.
func (c *Call) create(ctx context.Context, kind *resource.Kind, project mcpclient.ProjectID, record mcpclient.Record, o changes.Options) (*changes.Change, Result, error) {
	change := changes.Create(kind, project, jsontext.Value(record.JSON))
	o.Verb = "Create"
	result, err := c.apply(ctx, change, o)
	return change, result, err
}

// createNamed is create for a record that the service lets share its name with another. Files go by that name.
func (c *Call) createNamed(ctx context.Context, kind *resource.Kind, project mcpclient.ProjectID, record mcpclient.Record) (*changes.Change, Result, error) {
	others, _ := c.Client.All(ctx, *kind.List, project) // a key may create what it cannot list
	var twin string
	if slices.ContainsFunc(others, func(other mcpclient.Record) bool { return other.Name() == record.Name() }) {
		twin = "Another " + kind.Noun + " is already called " + quote(record.Name()) + ". Pull stops until one of them is renamed."
	}
	change, result, err := c.create(ctx, kind, project, record, changes.Options{Ask: twin != "" && !c.IsCLI, Detail: twin})
	if err == nil {
		result.Message = sentences(result.Message, twin)
	}
	return change, result, err
}

// deleteRow deletes a record, which Undo can bring back.
func (c *Call) deleteRow(ctx context.Context, kind *resource.Kind, name string, given wire.ID) (Result, error) {
	at, record, err := c.wholeRow(ctx, kind, name, given)
	if err != nil {
		return Result{}, err
	}
	return c.apply(ctx, changes.Remove(at, jsontext.Value(record.JSON)), changes.Options{Verb: "Delete"})
}

// switchRow turns a record on or off, and reads it back.
func (c *Call) switchRow(ctx context.Context, at resource.Ref, record mcpclient.Record, on bool, o changes.Options) (Result, error) {
	name := "the " + at.Kind.Noun + " " + quote(c.rowName(at, record))
	switch path, isOn := at.Kind.SwitchOf(record); {
	case path == nil:
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The service does not say whether %s is enabled, so nothing was sent.", name)
	case isOn == on:
		state := map[bool]string{true: "enabled", false: "disabled"}[on]
		return Result{Message: "Nothing was sent: " + name + " is already " + state + c.in(ctx, at.Project)}, nil
	}
	return c.apply(ctx, changes.Switch(at, jsontext.Value(record.JSON), on), o)
}

// in ends a sentence with the project.
func (c *Call) in(ctx context.Context, project mcpclient.ProjectID) string {
	return " in " + c.Named(ctx, project).String() + "."
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(sentence string) bool { return sentence == "" }), " ")
}

// optionalText returns an argument that can be left out. If it was, and ask is set, the
// user is asked where that is possible. Otherwise it is "".
func (c *Call) optionalText(ctx context.Context, name, given string, ask bool, question wire.InputParams, check func(string) error) (string, error) {
	if given == "" && !ask {
		return "", nil
	}
	text, err := c.text(ctx, name, given, question, check)
	if isMissing(err) {
		return "", nil
	}
	return text, err
}

// mayAskMore reports whether a command may ask for what it could do without. A shell, or a caller that has answered beforehand, has said all.
func (c *Call) mayAskMore() bool { return !c.IsCLI && !c.Confirmed }

// object reads an argument that holds a JSON object.
func object(name, text string) (jsontext.Value, error) {
	value, err := JSONText(text).Parse(name)
	if err == nil && value.Kind() != '{' {
		return nil, mcpclient.Errorf(mcpclient.Invalid, "%s must be a JSON object, between { and }.", name)
	}
	return value, err
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// checkDecimal refuses separators and exponents, which could be read in two ways.
func checkDecimal(name, text string) error {
	if whole, fraction, hasPoint := strings.Cut(text, "."); !isDigits(whole) || hasPoint && !isDigits(fraction) {
		return mcpclient.Errorf(mcpclient.Invalid, "The %s %s is not a decimal with a point and no separators, such as 1200.50.", name, quote(text))
	}
	return nil
}
