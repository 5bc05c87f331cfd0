package projectfiles

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

// findInSandboxes notes the sandbox of each new record that an earlier apply has created in one. Production
// does not list those, and that apply may have run in another clone, so the sandboxes themselves are asked.
func (p *Plan) findInSandboxes(ctx context.Context, missing []*document) error {
	if len(missing) == 0 || !p.diverts && !slices.ContainsFunc(missing, (*document).wasSent) {
		return nil
	}
	sandboxes, err := p.request.Client.All(ctx, *resource.Sandboxes.List, p.Project)
	if err != nil {
		return p.doubtSandbox(missing, "a sandbox", err)
	}
	for _, sandbox := range sandboxes {
		if !resource.IsOpenSandbox(sandbox) && sandbox.Text("status") != "rolling_out" {
			continue
		}
		name := fmt.Sprintf("the sandbox %q", show(resource.Sandboxes.Describe(sandbox).Label))
		payload, err := p.request.Client.Call(ctx, p.Project, resource.ActionDiffSandbox, mcpclient.Params{"env_uuid": sandbox.ID})
		paths := pathsByName(payload)
		if err != nil || paths == nil {
			if err := p.doubtSandbox(missing, name, err); err != nil {
				return err
			}
		}
		for _, d := range missing {
			// The platform keeps each kind under the name of its actions' domain.
			domain, _, _ := strings.Cut(d.ref.Kind.Create, ".")
			at := paths[d.source.recordName()]
			if d.wasSent() {
				at = append(at, paths[nameOf(d.entry.Base)]...)
			}
			if slices.ContainsFunc(at, func(path string) bool { return d.wasSent() || strings.Contains(path, domain) }) {
				d.sandbox = name
			}
		}
	}
	return nil
}

// wasSent reports whether an apply of this folder has sent the create, or may have.
func (d *document) wasSent() bool { return d.entry != nil && d.entry.Creating }

// doubtSandbox deals with one that cannot be read. A passing failure stops the plan. Otherwise what was sent is taken to be in it.
func (p *Plan) doubtSandbox(missing []*document, name string, err error) error {
	if !p.diverts {
		return nil
	} else if err != nil && mcpclient.KindOf(err) != mcpclient.Forbidden && !mcpclient.IsUnknownAction(err) {
		return mcpclient.Errorf(mcpclient.KindOf(err), "Cannot tell whether %s holds the new records already. %w", name, err)
	}
	for _, d := range missing {
		if d.wasSent() {
			d.sandbox = name + " that cannot be read"
		}
	}
	return nil
}

// pathsByName returns the paths at which a sandbox's diff adds or changes each name, or nil for a reply of an unknown form.
func pathsByName(diff jsontext.Value) (paths map[string][]string) {
	for _, group := range []string{"added", "modified"} {
		byPath := mcpclient.Record{JSON: string(diff)}.Field(group, "diff."+group)
		if paths == nil && byPath.IsObject() {
			paths = map[string][]string{}
		}
		for path, value := range rawjson.Members(jsontext.Value(byPath.Raw)) {
			for key, text := range rawjson.Strings(value) {
				if string(key) == "name" || strings.HasSuffix(path, ".name") {
					paths[string(text)] = append(paths[string(text)], path)
				}
			}
		}
	}
	return paths
}

// holdBack makes the files that name a record in a sandbox wait with it, since its id is not known.
func (p *Plan) holdBack() {
	for found := true; found; {
		found = false
		for _, d := range p.documents {
			if d.source == nil || d.sandbox != "" {
				continue
			}
			for _, r := range d.source.references {
				if !r.isWaived && r.target != nil && r.target.record == nil && r.target.sandbox != "" {
					d.sandbox, found = r.target.sandbox, true
				}
			}
		}
	}
}
