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
	base, whole, err := changes.Read(ctx, r.Client, ref)
	// The change is the first key that is missing.
	for err == nil && base == nil && len(ref.Path) > 1 {
		last := len(ref.Path) - 1
		parent := resource.Ref{Project: ref.Project, Kind: resource.Data, Path: ref.Path[:last]}
		var isObject, exists bool
		if exists, isObject, err = changes.Probe(ctx, r.Client, parent); exists && !isObject {
			return Saved{}, mcpclient.Errorf(mcpclient.Invalid, "Nothing was saved: %s is not an object, so it has no keys. An array is set whole.", mcpclient.Line(parent.Path.String(), 120))
		} else if exists {
			break
		}
		ref, mine = parent, rawjson.Object(rawjson.Member{Key: ref.Path[last], Value: mine})
		base, whole, err = changes.Read(ctx, r.Client, ref) // it may be null
	}
	if err != nil {
		return Saved{}, err
	} else if !whole {
		return Saved{}, changes.ErrCutShort()
	}
	plan, err := changes.Diff(ref, base, mine)
	if err != nil {
		return Saved{}, err
	}
	return st.apply(ctx, r, plan, changes.Options{DryRun: dryRun})
}
