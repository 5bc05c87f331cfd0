package changes

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
)

// An InverseStep is an action that reverses another.
type InverseStep struct {
	Action string         `json:"action"`
	Params jsontext.Value `json:"params"`
	// Replaces is what the other action left, if this one would overwrite someone's later change of it.
	Replaces Field `json:"replaces,omitzero"`
}

// A Field is one text of a record, or with no Kind of the project. Its Value is "" where the record is gone.
type Field struct {
	Kind  string `json:"kind,omitzero"`
	ID    string `json:"id,omitzero"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// now returns the value that the service has.
func (f Field) now(ctx context.Context, client *mcpclient.Client, project mcpclient.ProjectID) (_ string, err error) {
	var record mcpclient.Record
	if kind := resource.Named(f.Kind); kind != nil && kind.List != nil {
		record, err = kind.Row(project, f.ID).Read(ctx, client)
	} else if f.Name != "" {
		record, err = client.Project(ctx, project)
	}
	if f.Kind != "" && mcpclient.KindOf(err) == mcpclient.NotFound {
		return "", nil
	}
	return record.Text(f.Name), err
}

// laterChanges says what someone has changed since the entry, where its steps would overwrite that.
func laterChanges(ctx context.Context, client *mcpclient.Client, entry Entry) (string, error) {
	var changed []string
	for _, step := range entry.Inverse {
		field := step.Replaces
		switch now, err := field.now(ctx, client, entry.Project); {
		case err != nil:
			return "", restate(err, "Nothing was undone")
		case now == field.Value:
		case now == "":
			changed = append(changed, "Someone has removed it since")
		default:
			changed = append(changed, fmt.Sprintf("Someone has set the %s to %q since", mcpclient.Line(field.Name, 40), mcpclient.Line(now, 120)))
		}
	}
	return resource.Sentences(changed...), nil
}

// undoAction runs the steps that were recorded as reversing an action.
func (e *Engine) undoAction(ctx context.Context, r *session.Request, h History, entry Entry, overwrite bool) (string, error) {
	conflict := func(later string) error {
		return mcpclient.Errorf(mcpclient.Conflict, "Nothing of %s was undone. %s", entry, later)
	}
	shown, err := laterChanges(ctx, r.Client, entry)
	if err != nil {
		return "", err
	} else if shown != "" && !overwrite {
		return "", conflict(shown)
	}
	batch, detail := mcpclient.Batch{Project: entry.Project}, strings.TrimSpace(shown+" It runs:")
	for _, step := range entry.Inverse {
		batch.Steps = append(batch.Steps, mcpclient.Step{Action: step.Action, Params: step.Params})
		detail += "\n" + mcpclient.Line(step.Action+" "+string(step.Params), 200)
	}
	ctx, err = r.Approve(ctx, session.Change{Project: entry.Project, Summary: "Undo " + entry.String(), Detail: detail, Verb: "Undo", Ask: true})
	if err = cmp.Or(err, h.checkStands(entry)); err != nil {
		return "", err
	}
	if !r.Confirmed { // the answer may have taken long
		if later, err := laterChanges(ctx, r.Client, entry); err != nil {
			return "", err
		} else if later != shown && later != "" {
			return "", conflict(later)
		}
	}
	undo := entry.undoEntry()
	undo.NotReversible = "it undid an action: run that again instead"
	done := e.record(r, entry.Project, undo)
	results, err := r.Client.Run(ctx, batch)
	for _, result := range results {
		err = worse(err, result.Err)
	}
	if done(err); err != nil {
		return "", err
	}
	return fmt.Sprintf("Undid %s in %s.", entry, r.Named(ctx, entry.Project)), h.setStatus(entry, Undone)
}
