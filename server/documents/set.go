package documents

import (
	"context"
	"fmt"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/session"
)

// Set saves text as the value at a path of the data, over whatever is there now.
// It makes the objects on the way, and destroys no other value to do so.
func (st *Store) Set(ctx context.Context, r *session.Request, ref resource.Ref, text string, dryRun bool) (Saved, error) {
	if err := r.Session.CheckWritable(); err != nil && !dryRun {
		return Saved{}, err
	}
	mine, err := parse("Nothing was saved, because the value", text)
	if err != nil {
		return Saved{}, fmt.Errorf("%w Text needs double quotes around it.", err)
	}
	mine, ref = rawjson.Compact(mine), resource.Ref{Project: ref.Project, Kind: resource.Data, Path: ref.Root()}
	base, incomplete, err := changes.Read(ctx, r.Client, ref)
	if path := ref.Path; err == nil && base == nil && len(path) > 1 {
		depth, obstructed, failure := changes.Reach(ctx, r.Client, resource.Ref{Project: ref.Project, Kind: resource.Data, Path: path[:len(path)-1]})
		if failure != nil {
			return Saved{}, failure
		}
		// The change is the first key that is missing or null.
		if ref.Path = path[:depth+1]; obstructed {
			return Saved{}, mcpclient.Errorf(mcpclient.Invalid, "Nothing was saved: %s is not an object, so it has no keys. An array is set whole.", mcpclient.Line(ref.Path.String(), 120))
		} else if len(ref.Path) < len(path) {
			mine = rawjson.Apply(nil, []rawjson.Change{{Path: path[depth+1:], After: mine}})
			// Only null is replaced. Anything else has come since, and is a conflict.
			if base, _, err = changes.Read(ctx, r.Client, ref); base.Kind() != 'n' {
				base = nil
			}
		}
	}
	if err != nil {
		return Saved{}, err
	} else if incomplete != "" {
		return Saved{}, mcpclient.Errorf(mcpclient.ReadOnly, "%s", incomplete)
	}
	plan, err := changes.Diff(ref, base, mine)
	if err != nil {
		return Saved{}, err
	}
	return st.apply(ctx, r, plan, changes.Options{DryRun: dryRun})
}
