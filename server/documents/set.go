package documents

import (
	"context"
	"fmt"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
)

// Set saves text as the value at a path of the data, as [changes.Set] plans it.
func (st *Store) Set(ctx context.Context, r *session.Request, ref resource.Ref, text string, dryRun bool) (Saved, error) {
	if err := r.Session.CheckWritable(); err != nil && !dryRun {
		return Saved{}, err
	}
	mine, err := parse("Nothing was saved, because the value", text)
	if err != nil {
		return Saved{}, fmt.Errorf("%w Text needs double quotes around it.", err)
	}
	plan, err := changes.Set(ctx, r.Client, ref, rawjson.Compact(mine))
	if err != nil {
		return Saved{}, err
	}
	return st.apply(ctx, r, plan, changes.Options{DryRun: dryRun})
}
