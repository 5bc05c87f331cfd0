package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
)

const noPathReads = "The service is classic, and has no projects.get_data."

func (p *probe) dataRead(ctx context.Context) Check {
	answer := p.read(ctx, mcpclient.DataQuery(p.project, nil))
	if mcpclient.IsUnknownAction(answer.Err) {
		return skipped(noPathReads)
	} else if answer.Err != nil {
		return unanswered(answer.Err)
	}
	data, err := mcpclient.ParseData(answer.Value)
	switch {
	case err != nil:
		return broken("projects.get_data gives neither a value nor a known mark of an outline. Its members are: %s.", memberNames(answer))
	case data.CutShort:
		return ok("projects.get_data marks a read that was cut short. Its members are: %s.", memberNames(answer))
	}
	return ok("projects.get_data gives a value. Its members are: %s.", memberNames(answer))
}

// memberNames lists the top level of an answer, if that is the service's envelope and not the user's data.
func memberNames(answer mcpclient.Result) string {
	payload := gjson.ParseBytes(answer.Value)
	if !payload.Get("path").Exists() && !payload.Get("value").Exists() {
		return "not shown"
	}
	var names []string
	for _, name := range payload.Get("@keys").Array() {
		names = append(names, name.Str)
	}
	return strings.Join(names, ", ")
}

func (p *probe) dataMissing(ctx context.Context) Check {
	answer := p.read(ctx, mcpclient.DataQuery(p.project, []string{absentName}))
	data, _ := mcpclient.ParseData(answer.Value) // judged below
	switch {
	case mcpclient.IsUnknownAction(answer.Err):
		return skipped(noPathReads)
	case mcpclient.KindOf(answer.Err) == mcpclient.NotFound:
		return ok("A missing path is an error (%s).", classify(answer.Err))
	case answer.Err != nil:
		return unanswered(answer.Err)
	case data.Value != "null":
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
	case mcpclient.IsUnknownAction(err):
		return skipped(noPathReads)
	case err != nil:
		return unanswered(err)
	case !first.CutShort, len(first.Keys) > 0 && !first.MoreKeys, mcpclient.ContextToken(first.NextKey) != "":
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
