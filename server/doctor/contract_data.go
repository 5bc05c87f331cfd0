package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
)

func (p *probe) dataRead(ctx context.Context) Check {
	payload, err := p.read(ctx, mcpclient.DataQuery(p.project, nil))
	if mcpclient.IsUnknownAction(err) {
		p.lacks[pathReads] = "The service is classic, and has no projects.get_data."
		return skipped(p.lacks[pathReads])
	} else if err != nil {
		return unanswered(err)
	}
	data, err := mcpclient.ParseData(payload)
	switch {
	case err != nil:
		return broken("projects.get_data gives neither a value nor a known mark of an outline. Its members are: %s.", memberNames(payload))
	case data.CutShort:
		return ok("projects.get_data marks a read that was cut short. Its members are: %s.", memberNames(payload))
	}
	return ok("projects.get_data gives a value. Its members are: %s.", memberNames(payload))
}

// memberNames lists the top level of an answer, if that is the service's envelope and not the user's data.
func memberNames(answer jsontext.Value) string {
	payload := gjson.ParseBytes(answer)
	if !payload.Get("path").Exists() && !payload.Get("value").Exists() {
		return "not shown"
	}
	var names []string
	for _, name := range payload.Get("@keys").Array() {
		names = append(names, name.Str)
	}
	return strings.Join(names, ", ")
}

// readAbsent returns the value of a key that no project has, or "" if the answer cannot be read.
func (p *probe) readAbsent(ctx context.Context) (string, error) {
	payload, err := p.read(ctx, mcpclient.DataQuery(p.project, []string{absentName}))
	data, _ := mcpclient.ParseData(payload)
	return data.Value, err
}

func (p *probe) dataMissing(ctx context.Context) Check {
	switch value, err := p.readAbsent(ctx); {
	case mcpclient.KindOf(err) == mcpclient.NotFound:
		return ok("A missing path is an error (%s).", classify(err))
	case err != nil:
		return unanswered(err)
	case value != "null":
		return broken("A missing path reads as neither null nor an error.")
	}
	return ok("A missing path reads as null.")
}

func (p *probe) dataPages(ctx context.Context) Check {
	page := func(params mcpclient.Params) (mcpclient.Data, error) {
		payload, err := p.client.Call(ctx, p.project, mcpclient.ActionGetData, params)
		if err != nil {
			return mcpclient.Data{}, err
		}
		return mcpclient.ParseData(payload)
	}
	first, err := page(mcpclient.Params{"key_limit": 1})
	switch {
	case err != nil:
		return unanswered(err)
	case !first.CutShort, first.IsObject() && !first.MoreKeys, mcpclient.ContextToken(first.NextKey) != "":
		return skipped("The project's data does not show how pages follow each other.")
	case len(first.Keys) == 0:
		return broken("A page of keys has a form that is not known, so large data stays read-only.")
	}
	next, err := page(mcpclient.Params{"key_limit": mcpclient.PageSize, "key_after": first.NextKey})
	hasValue := func(member mcpclient.DataMember) bool { return member.Value != "" }
	switch {
	case err != nil:
		return unanswered(err)
	case slices.Contains(next.Keys, first.Keys[0]):
		return broken("key_after is ignored, so large data stays read-only.")
	case next.CutShort && !slices.ContainsFunc(slices.Concat(first.Members, next.Members), hasValue):
		return warning("The pages of keys came without values.", "A large object takes a read for each key, and past 500 reads it stays read-only.")
	}
	return ok("key_limit and key_after are obeyed, and pages hold values.")
}

func (p *probe) sandbox(ctx context.Context) Check {
	payload, err := p.client.Call(ctx, p.project, mcpclient.SandboxStep().Action, nil)
	settings := mcpclient.Record{JSON: string(payload)}
	switch roles := settings.Field("direct_prod_roles", "settings.direct_prod_roles"); {
	case mcpclient.IsUnknownAction(err):
		return skipped("The service has no sandboxes.")
	case err != nil:
		return unanswered(err)
	case !mcpclient.Sandboxed(payload) && !settings.Field("auto_generation_mode", "settings.auto_generation_mode").Exists():
		return warning("generation.settings.get does not give auto_generation_mode.", "A save may not notice that it went into a sandbox.")
	case !mcpclient.Sandboxed(payload):
		return ok("Writes go to production here.")
	case roles.IsArray() && len(roles.Array()) == 0:
		return ok("Writes go into a sandbox here, whatever the role.")
	}
	return ok("Writes go into a sandbox here, but some roles still write production.")
}
