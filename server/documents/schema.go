package documents

import (
	"slices"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/jsonlang"
)

// SchemaActions returns the actions whose parameters are the fields of the record at ref, if it is one that can be saved.
func SchemaActions(ref resource.Ref) []string {
	switch k := ref.Kind; {
	case ref.IsData() || !ref.Writable():
		return nil
	case k.UpdateCall != nil: // its update wraps the fields
		return []string{k.Create}
	}
	return []string{ref.Kind.Update, ref.Kind.Create}
}

// KindEnv returns what any text of the document at ref is read against, but for its base.
func KindEnv(ref resource.Ref, known *catalog.Catalog) jsonlang.Env {
	env := jsonlang.Env{Root: ref.Root()}
	for _, action := range SchemaActions(ref) {
		if env.Schema == nil {
			env.Schema, env.Fields = &catalog.Schema{}, ref.Kind.Fields
		}
		if schema := known.Schema(action); schema != nil {
			for _, param := range schema.Params {
				if env.Schema.Param(param.Name) == nil && !ref.Kind.IsServerField(param.Name) && !slices.Contains(changes.CallParameters, param.Name) {
					env.Schema.Params = append(env.Schema.Params, param)
				}
			}
		}
	}
	return env
}
