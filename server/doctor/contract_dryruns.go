package doctor

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

const (
	withoutOps = "Several changes are saved as a merge, or through their parent."
	beforeOps  = `{"a":1,"b":{"c":2}}`
	// punctuation is all of it that is thought to mean nothing to the service, in a key or in a text.
	punctuation = ` !"#$%&'()*+,-/:;<=>?@\^_|~é` + "`"
)

// preview dry-runs patches at a key that no project has, so that a service
// which commits them after all harms none of the user's data.
func (p *probe) preview(ctx context.Context, patches ...mcpclient.Patch) (previews []mcpclient.Patched, err error) {
	batch := mcpclient.Batch{Project: p.project, KeepGoing: true, ReadOnly: true}
	for _, patch := range patches {
		patch.Path, patch.DryRun = []string{absentName}, true
		batch.Steps = append(batch.Steps, patch.Step())
	}
	results, err := p.client.Run(ctx, batch)
	for _, result := range results {
		if result.Err != nil {
			return nil, result.Err
		}
		previews = append(previews, mcpclient.ParsePatched(result.Value))
	}
	return previews, err
}

func storing(value string) mcpclient.Patch { return mcpclient.Patch{Value: jsontext.Value(value)} }

func (p *probe) dryRunWritesNothing(ctx context.Context) Check {
	p.lacks[dryRuns] = "Dry runs are not known to be safe."
	if schema := publishedSchema(p.actions, mcpclient.ActionPatchData); schema != nil && len(schema.Params) > 0 && schema.Param("dry_run") == nil {
		return failed(mcpclient.Errorf(mcpclient.Service, "The schema of projects.patch_data has no dry_run, so none was sent."), "Turn on readOnly, and attach this report to a bug.")
	}
	// A read misses a write that went into a sandbox or is hidden. The digest of a second dry run does not.
	var again mcpclient.Patched
	for range 2 {
		previews, err := p.preview(ctx, storing("1"))
		if err != nil {
			return unanswered(err)
		}
		again = previews[0]
	}
	if value, err := p.readAbsent(ctx); err != nil && mcpclient.KindOf(err) != mcpclient.NotFound {
		return unanswered(err)
	} else if value == "1" || rawjson.HasDigest(jsontext.Value("1"), again.Before) {
		return failed(mcpclient.Errorf(mcpclient.Service, "A dry run was stored, so a save would write before it has checked."),
			"Delete the key "+absentName+" from the project's data, turn on readOnly, and attach this report to a bug.")
	}
	delete(p.lacks, dryRuns)
	return ok("A dry run stores nothing.")
}

func (p *probe) digests(ctx context.Context) Check {
	text, object := storing(`"café"`), storing(`{"b":[1,1.5,"é",null],"a":true}`)
	previews, err := p.preview(ctx, text, object)
	switch {
	case err != nil:
		return unanswered(err)
	case previews[0].After == "":
		return warning("A dry run gives no digest.", "A save is checked only by reading it back.")
	case !rawjson.HasDigest(text.Value, previews[0].After) || !rawjson.HasDigest(object.Value, previews[1].After):
		return warning("Digests have a form that is not known.", "A save is checked by reading it back, and asks before it replaces an object or an array.")
	case previews[0].After != rawjson.Digest(text.Value) || previews[1].After != rawjson.Digest(object.Value):
		return ok("Digests have one of the other known forms.")
	}
	return ok("A digest is of a string's own bytes, or of JSON with sorted keys.")
}

func (p *probe) staleDigest(ctx context.Context) Check {
	patch := storing("1")
	patch.Expected = strings.Repeat("0", 64)
	switch _, err := p.preview(ctx, patch); {
	case err == nil:
		return warning("A dry run with a wrong expected_sha256 is accepted.", "If a commit is too, a change made in the instant before a save can be lost.")
	case mcpclient.KindOf(err) == mcpclient.Conflict:
		return ok("A wrong expected_sha256 is refused (%s).", classify(err))
	case isRejection(err):
		return warning("A wrong expected_sha256 is refused, but not as a conflict ("+classify(err)+").", "A save that meets another fails, and is not checked again.")
	default:
		return unanswered(err)
	}
}

func (p *probe) values(ctx context.Context) Check {
	plain, marks, token := storing(`["a"]`), storing("["+string(rawjson.Quote(punctuation+".[]{}\n"))+"]"), storing(`["$project_id"]`)
	previews, err := p.preview(ctx, plain, marks, token)
	switch {
	case err != nil:
		return unanswered(err)
	case !rawjson.HasDigest(plain.Value, previews[0].After):
		return skipped("Only a digest of a known form shows what would be stored.")
	case !rawjson.HasDigest(marks.Value, previews[1].After):
		return warning("The service rewrites some text.", "A save of such text is refused, and changes nothing.")
	case !rawjson.HasDigest(token.Value, previews[2].After):
		return ok("Text would be stored as it is sent, except that $project_id is filled in.")
	}
	return ok("Text would be stored as it is sent.")
}

// opsGive reports whether ops turn beforeOps into wanted. It compares
// with a dry run of that, so the form of digests does not matter.
func (p *probe) opsGive(ctx context.Context, wanted jsontext.Value, ops ...mcpclient.Op) (bool, error) {
	start := mcpclient.Op{Value: jsontext.Value(beforeOps)}
	previews, err := p.preview(ctx, mcpclient.Patch{Value: wanted}, mcpclient.Patch{Ops: append([]mcpclient.Op{start}, ops...)})
	return err == nil && previews[0].After != "" && previews[0].After == previews[1].After, err
}

func (p *probe) ops(ctx context.Context) Check {
	works, err := p.opsGive(ctx, jsontext.Value(`{"b":{"c":2},"d":3}`), mcpclient.Op{Path: []string{"a"}}, mcpclient.Op{Path: []string{"d"}, Value: jsontext.Value("3")})
	switch {
	case isRejection(err):
		return warning("ops is refused ("+classify(err)+").", withoutOps)
	case err != nil:
		return unanswered(err)
	case !works:
		return warning("ops is accepted, but is not seen to be applied.", withoutOps)
	}
	delete(p.lacks, workingOps)
	return ok("ops sets and deletes several paths in one write.")
}

func (p *probe) paths(ctx context.Context) Check {
	leadsTo := func(keys ...string) (bool, error) {
		op := mcpclient.Op{Path: keys, Value: jsontext.Value("3")}
		return p.opsGive(ctx, rawjson.Apply(jsontext.Value(beforeOps), []rawjson.Change{{Path: keys, After: op.Value}}), op)
	}
	if nests, err := leadsTo("b", "d"); err != nil {
		return unanswered(err)
	} else if !nests {
		return warning("Dots in the path of an operation do not lead into objects.", withoutOps)
	}
	switch literal, err := leadsTo("b", "0", "x"+punctuation); {
	case err != nil && mcpclient.KindOf(err) != mcpclient.Invalid:
		return unanswered(err)
	case !literal:
		return warning("A path gives a meaning to more than dots, brackets and braces.", "A key with such characters is saved through its parent, or refused.")
	}
	return ok("Dots lead into objects, and other punctuation in a key means nothing.")
}
