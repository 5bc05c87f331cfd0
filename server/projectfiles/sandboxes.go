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
	"agentstack-sidecar/server/changes"
)

// mayBeInSandbox picks the records that an apply could create or delete, which cannot be done twice.
func (d *document) mayBeInSandbox() bool {
	if d.source == nil {
		return d.entry != nil && d.record != nil && d.ref.Kind.Delete != ""
	}
	return d.record == nil && !d.ref.IsData()
}

// findInSandboxes notes the sandbox in which an earlier apply has created or deleted each record. Production
// does not show that, and that apply may have run in another clone, so the sandboxes themselves are asked.
func (p *Plan) findInSandboxes(ctx context.Context, documents []*document) error {
	if p.Pulling || len(documents) == 0 || !p.diverts && !slices.ContainsFunc(documents, (*document).wasSent) {
		return nil
	}
	sandboxes, err := p.request.Client.All(ctx, *resource.Sandboxes.List, p.Project)
	if err != nil {
		return p.doubtSandbox(documents, "a sandbox", err)
	}
	for _, sandbox := range sandboxes {
		if !resource.IsOpenSandbox(sandbox) && sandbox.Text("status") != "rolling_out" {
			continue
		}
		name := fmt.Sprintf("the sandbox %q", show(resource.Sandboxes.Describe(sandbox).Label))
		payload, err := p.request.Client.Call(ctx, p.Project, resource.ActionDiffSandbox, mcpclient.Params{"env_uuid": sandbox.ID})
		added, removed := pathsByName(payload, "added", "modified"), pathsByName(payload, "removed")
		if err != nil || added == nil {
			if err := p.doubtSandbox(documents, name, err); err != nil {
				return err
			}
		}
		for _, d := range documents {
			// The platform keeps each kind under the name of its actions' domain.
			domain, _, _ := strings.Cut(d.ref.Kind.Create, ".")
			var at []string
			switch record := (mcpclient.Record{JSON: string(d.record)}); {
			case d.source != nil && d.wasSent():
				at = slices.Concat(added[d.source.recordName()], added[nameOf(d.entry.Base)])
			case d.source != nil:
				at = added[d.source.recordName()]
			case record.Text("created_at") <= sandbox.Text("created_at"): // a sandbox lacks newer records anyway
				at = removed[record.Name()]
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
func (p *Plan) doubtSandbox(documents []*document, name string, err error) error {
	if !p.diverts {
		return nil
	} else if err != nil && mcpclient.KindOf(err) != mcpclient.Forbidden && !mcpclient.IsUnknownAction(err) {
		return mcpclient.Errorf(mcpclient.KindOf(err), "Cannot tell whether %s holds some of these changes already. %w", name, err)
	}
	for _, d := range documents {
		if d.wasSent() && d.record == nil {
			d.sandbox = name + " that cannot be read"
		}
	}
	return nil
}

// pathsByName returns the paths at which some groups of a sandbox's diff have each name, or nil for a reply of an unknown form.
func pathsByName(diff jsontext.Value, groups ...string) (paths map[string][]string) {
	for _, group := range groups {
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

// awaitsPromotion reports whether an apply has left changes in a sandbox, and can safely be run again until production has them.
func (p *Plan) awaitsPromotion(ctx context.Context) (awaits bool) {
	var created []*document
	for _, d := range p.unsettled {
		if d.creates() && d.sent[0].Stored == nil {
			created = append(created, d)
		}
		// Production may never show a secret, and a variable is sent again whatever the base says.
		awaits = awaits || slices.ContainsFunc(d.sent, func(c *changes.Change) bool { return !c.Secret || len(c.Path) == 0 })
	}
	// Each run would create again what no sandbox is seen to hold.
	isUnseen := func(d *document) bool { return d.sandbox == "" }
	return awaits && (p.findInSandboxes(ctx, created) != nil || !slices.ContainsFunc(created, isUnseen))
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
