package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
)

// Redaction judges a value by what surrounds it. The checks here keep a model
// from reading or changing a value apart from its surroundings.

// leadsIntoSecret reports whether a path passes through a member whose name
// would have got it redacted. The value alone no longer carries that name.
func leadsIntoSecret(path string) bool { return redact.HidesAt(path, '"') }

func secretPathError(path string) error {
	return mcpclient.Errorf(mcpclient.Forbidden, "The path %s names a secret, which a model can neither read nor change. Its parent shows all that is not secret.", quote(path))
}

// checkPairs refuses a path into the value of a pair that names a secret, such as
// env.db.value in {"name": "DB_PASSWORD", "value": …}. For a write it also refuses
// the pair's name, since another name would reveal the value. read returns the
// object at a start of the path.
func checkPairs(path rawjson.Path, writes bool, read func(rawjson.Path) (string, error)) error {
	for n, key := range path {
		key, _, _ = strings.Cut(strings.ReplaceAll(key, "{", "["), "[")
		// The data as a whole is no pair, and too much to read for a key as common as content.
		isText := n > 0 && n == len(path)-1 && redact.IsPairText(key)
		if !isText && !redact.IsPairValue(key) && (!writes || !redact.IsPairName(key)) {
			continue
		}
		object, err := read(path[:n])
		if mcpclient.KindOf(err) == mcpclient.NotFound {
			return nil
		} else if err != nil {
			return err
		}
		if holdsSecretPair(gjson.Parse(object)) {
			return secretPathError(path.String())
		}
	}
	return nil
}

// checkItems refuses an index into an array in which one item may mark another as a secret, as in ["DB_PASSWORD", …].
func checkItems(path string, read func(rawjson.Path) (string, error)) error {
	isKey := func(key string) bool { return strings.Trim(key, "0123456789") != "" }
	for at, r := range path {
		if r != '[' {
			continue
		}
		array, err := read(strings.Split(path[:at], "."))
		if mcpclient.KindOf(err) == mcpclient.NotFound {
			return nil
		} else if err != nil {
			return err
		}
		for _, secret := range redact.Paths(jsontext.Value(array)) {
			if len(secret) > 0 && !slices.ContainsFunc(secret, isKey) {
				return secretPathError(path)
			}
		}
	}
	return nil
}

func isPairValue(name string) bool { return redact.IsPairValue(name) || redact.IsPairText(name) }

func holdsSecretPair(object gjson.Result) bool {
	for name, value := range object.ForEach {
		if isPairValue(name.Str) && redact.HidesMember(object, name.Str, value) {
			return true
		}
	}
	return false
}

func (c *call) checkDocumentPath(ctx context.Context, at resource.Ref, writes bool) error {
	keys := at.Root()
	if leadsIntoSecret(keys.String()) {
		return secretPathError(keys.String())
	}
	return checkPairs(keys, writes, func(keys rawjson.Path) (string, error) {
		parent := resource.Ref{Project: at.Project, Kind: resource.Data, Path: keys}
		document, err := c.runner.Documents.Read(ctx, c.request, parent.URI())
		if err == nil && document.Incomplete != "" {
			return "", errTooLargeToJudge(keys)
		}
		return document.Text, err
	})
}

func errTooLargeToJudge(keys rawjson.Path) error {
	return mcpclient.Errorf(mcpclient.Forbidden, "%s is too large to tell whether it names a secret.", quote(keys.String()))
}

// checkDataCall is checkDocumentPath for a raw action on the data of a project or of the caller.
func (c *call) checkDataCall(ctx context.Context, project mcpclient.ProjectID, action string, params gjson.Result, writes bool) error {
	if !strings.HasSuffix(action, "_data") {
		return nil
	}
	// These give a value without its neighbours, or a text without its start.
	for _, name := range []string{"paths", "exclude_paths", "min_depth", "offset", "max_chars"} {
		if params.Get(name).Type != gjson.Null && !writes {
			return refuse("A model cannot read with %s, which could part a secret from what marks it. agentstack_read_document reads data of any size.", name)
		}
	}
	start := params.Get("path").String()
	paths := []string{start}
	for _, op := range slices.Concat(params.Get("ops").Array(), params.Get("patches").Array()) {
		paths = append(paths, start+"."+op.Get("path").String())
	}
	if params.Get("key_after").Exists() || params.Get("key_limit").Exists() || writes && params.Get("write_mode").Str == "merge" {
		paths = append(paths, start+".value")
	}
	if params.Get("item_offset").Exists() {
		paths = append(paths, start+"[0]")
	}
	parent := func(keys rawjson.Path) (string, error) {
		read := mcpclient.Params{"path": keys.String()}
		if sandbox := params.Get("env_uuid"); sandbox.Exists() {
			read["env_uuid"] = jsontext.Value(sandbox.Raw)
		}
		step := mcpclient.Step{Action: strings.Replace(action, "patch_", "get_", 1), Params: read}
		if !c.request.Catalog.Current().IsRead(step.Action) {
			return "", nil
		}
		results, err := c.request.Client.Run(ctx, mcpclient.Batch{Project: project, Steps: []mcpclient.Step{step}, ReadOnly: true})
		if err != nil {
			return "", err
		} else if results[0].Err != nil {
			return "", results[0].Err
		}
		data, err := mcpclient.ParseData(results[0].Value)
		if data.CutShort && slices.ContainsFunc(data.Keys, isPairValue) && slices.ContainsFunc(data.Keys, redact.IsPairName) {
			return "", errTooLargeToJudge(keys)
		}
		return data.Value, err
	}
	for _, path := range paths {
		keys := strings.FieldsFunc(path, func(r rune) bool { return r == '.' })
		for i := range keys {
			keys[i] = strings.TrimSpace(keys[i])
		}
		if err := checkPairs(keys, writes, parent); err != nil {
			return err
		}
		if err := checkItems(strings.Join(keys, "."), parent); err != nil {
			return err
		}
	}
	return nil
}

// uncoveredSecret returns the path of a value that is hidden in before and would not be in after.
func uncoveredSecret(before, after jsontext.Value) (path string, found bool) {
	still := map[string]bool{}
	for _, keys := range redact.Paths(after) {
		still[strings.Join(keys, ".")] = true
	}
	for _, keys := range redact.Paths(before) {
		if path := strings.Join(keys, "."); !still[path] {
			return path, true
		}
	}
	return "", false
}

// compact redacts JSON and drops its white space. Numbers keep their digits.
func compact(value jsontext.Value) string { return string(rawjson.Compact(redact.JSON(value))) }

// hideAt redacts a document. Its path has passed checkDocumentPath, so only its last key can tell more.
func hideAt(at resource.Ref, value jsontext.Value) jsontext.Value {
	keys := at.Root()
	return redact.At(keys[max(len(keys)-1, 0):], value)
}
