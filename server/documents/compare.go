package documents

import (
	"context"
	"fmt"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
)

// Compare makes a result document with the base, the user's value and the
// service's for each path that an edit changes. It only reads.
func (st *Store) Compare(ctx context.Context, r *session.Request, edit Edit) (uri, message string, err error) {
	ref, err := writableRef(edit.URI)
	if err != nil {
		return "", "", err
	}
	mine, err := parse("The text", edit.Text)
	if err != nil {
		return "", "", err
	}
	document := remote{ref, r.Client}
	base, _, err := st.baseOf(ctx, document, edit)
	baseIsLost := mcpclient.KindOf(err) == mcpclient.Conflict
	if baseIsLost {
		base, _, err = document.read(ctx)
	}
	if err != nil {
		return "", "", err
	}
	plan, err := changes.Diff(ref, base, mine)
	if err == nil {
		err = plan.Compare(ctx, r.Client)
	}
	if err != nil {
		return "", "", err
	}
	switch clashing := changes.Paths(plan.In(changes.Conflict)); {
	case baseIsLost:
		message = "The version that you opened is lost, so this lists every difference from the service, yours and other people's."
	case len(plan.Changes) == 0:
		message = "No changes."
	case len(clashing) > 0:
		message = "You " + changes.Summary(plan.Changes) + ". Someone else has also changed " + mcpclient.Line(strings.Join(clashing, ", "), 300) + "."
	default:
		message = "You " + changes.Summary(plan.Changes) + "."
	}
	report := rawjson.Marshal(struct {
		Document string        `json:"document"`
		Summary  string        `json:"summary"`
		Changes  []changes.Row `json:"changes"`
	}{ref.URI(), message, changes.Rows(plan.Changes)})
	return st.AddResult(fmt.Sprintf("Changes to %s · %s", ref.Title(), r.Named(ctx, ref.Project)), report), message, nil
}
