package doctor

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/resource"
)

func (p *probe) catalog(ctx context.Context) Check {
	response, err := p.client.Get(ctx, p.project, "/actions", nil)
	if mcpclient.KindOf(err) == mcpclient.NotFound {
		return skipped("The service has no catalog, so completion knows only the built-in actions.")
	} else if err != nil {
		return unanswered(err)
	}
	actions, err := catalog.Parse(response.Body)
	if err != nil {
		return broken("GET /actions is not a catalog that can be read.")
	}
	tag := response.Header.Get("ETag")
	if again, err := p.client.Get(ctx, p.project, "/actions", http.Header{"If-None-Match": {tag}}); isOutage(err) {
		return unanswered(err)
	} else if tag == "" || err != nil || again.Status != http.StatusNotModified {
		return warning("The catalog is not revalidated by its ETag.", "It is downloaded whole each time that it is checked.")
	}
	return ok("The catalog lists %d actions, and is revalidated by its ETag.", len(actions.Actions()))
}

// fetchSchemas returns the service's catalog, with the schemas of the actions that the program sends.
func fetchSchemas(ctx context.Context, source *catalog.Source) *catalog.Catalog {
	source.Fresh(ctx)
	var ids []string
	for _, action := range mcpclient.Declared() {
		ids = append(ids, action.ID)
	}
	return source.WithSchemas(ctx, ids...)
}

// publishedSchema returns nil where only the built-in schema is known.
func publishedSchema(actions *catalog.Catalog, id string) *catalog.Schema {
	if schema := actions.Schema(id); schema != nil && !schema.Partial {
		return schema
	}
	return nil
}

// compareSchemas returns a check for the actions that agree, and one for each that does not.
func compareSchemas(actions *catalog.Catalog, sent []mcpclient.Action) []Check {
	if !actions.Complete() {
		return []Check{skipped("There is no catalog to compare with.").named("schemas")}
	}
	var others []Check
	for _, action := range sent {
		if check := compareSchema(actions, action); check.Verdict != OK {
			others = append(others, check.named("schemas/"+action.ID))
		}
	}
	summary := ok("%d of the %d actions that this program sends agree with the service's schemas.", len(sent)-len(others), len(sent))
	if len(others) == len(sent) {
		summary = skipped("No action could be shown to agree with its schema.")
	}
	return append([]Check{summary.named("schemas")}, others...)
}

func compareSchema(actions *catalog.Catalog, action mcpclient.Action) Check {
	id, schema := actions.Resolve(action.ID), publishedSchema(actions, action.ID)
	if !slices.ContainsFunc(actions.Actions(), func(listed *catalog.Action) bool { return listed.ID == id }) {
		return warning("The catalog does not offer it.", "The service lacks it, or this credential may not use it. What needs it will fail.")
	} else if schema == nil || len(schema.Params) == 0 && !schema.Closed && len(action.Params) > 0 {
		return skipped("The service does not say what it takes.")
	}

	var missing, unlisted []string
	for _, param := range schema.Required() {
		if !slices.Contains(action.Params, param.Name) {
			missing = append(missing, param.Name)
		}
	}
	var carries, loses bool // anything but an id
	for _, name := range action.Params {
		isContent := !strings.HasSuffix(name, "_id")
		if schema.Param(name) != nil {
			carries = carries || isContent
		} else if !isSentOnSuspicion(action.ID, name) {
			unlisted, loses = append(unlisted, name), loses || isContent
		}
	}
	names := strings.Join(unlisted, ", ")
	switch {
	case len(missing) > 0:
		return broken("It requires %s, which this program does not send.", strings.Join(missing, ", "))
	case len(unlisted) == 0:
		return ok("")
	case action.ID == mcpclient.ActionPatchData && names == "ops":
		return warning("Its schema lacks ops.", withoutOps)
	case schema.Closed:
		return broken("Its schema forbids %s, which this program sends.", names)
	case action.Effect != mcpclient.Reads && loses && !carries:
		return broken("Its schema lacks %s, so the write would carry nothing.", names)
	}
	return warning("Its schema lacks "+names+", which this program sends.", "The service probably ignores that.")
}

// isSentOnSuspicion reports whether a parameter only asks whether a list that should come whole did. A refusal answers that too.
func isSentOnSuspicion(action, param string) bool {
	return (param == "limit" || param == "offset") &&
		slices.ContainsFunc(resource.Kinds(), func(k *resource.Kind) bool { return k.List != nil && k.List.Action == action && k.List.Unpaged })
}
