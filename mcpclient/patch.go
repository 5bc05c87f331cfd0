package mcpclient

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// CodeShrinkBlocked is the [Error.Code] of a write that the service holds back
// because it makes a text much shorter. [Patch.AllowShrink] lets it through.
const CodeShrinkBlocked = "content_shrink_blocked"

// A Patch replaces or deletes one node of a project's data.
type Patch struct {
	Path  []string       // no key may be empty or hold a dot
	Value jsontext.Value // nil deletes the node
	// DryRun changes nothing, and answers with the node's digest.
	DryRun bool
	// Expected is the digest that the node must still have, if not empty.
	Expected    string
	AllowShrink bool
}

// Step returns the patch as a step.
func (p Patch) Step() Step {
	params := Params{"path": strings.Join(p.Path, "."), "write_mode": "delete"}
	if p.Value != nil {
		params["write_mode"], params["value"] = "replace", p.Value
	}
	if p.DryRun {
		params["dry_run"] = true
	}
	if p.Expected != "" {
		params["expected_sha256"] = p.Expected
	}
	if p.AllowShrink {
		params["allow_shrink"] = true
	}
	return Step{Action: ActionPatchData, Params: params}
}

// Patched is an answer to projects.patch_data.
type Patched struct {
	// Before and After are the node's digests, or "" where the service gives none.
	Before, After string
	// Withheld is set if the service says that it wrote nothing.
	Withheld bool
	// Sandboxed is set if the answer names a sandbox that took the write.
	Sandboxed bool
}

// ParsePatched reads the payload of projects.patch_data.
func ParsePatched(payload jsontext.Value) Patched {
	o := members(gjson.ParseBytes(payload))
	applied := members(o["write"])["applied"].Raw
	return Patched{
		Before:    o["previous_sha256"].Str,
		After:     o["leaf_sha256"].Str,
		Withheld:  o["dry_run"].Bool() || o["preview_only"].Bool() || applied == "false" || applied == "0",
		Sandboxed: o.namesSandbox() || members(o["generation"]).namesSandbox(),
	}
}

func (o object) namesSandbox() bool {
	said := o.first("env_uuid", "generation_env_uuid", "sandbox", "sandboxed", "forked")
	return said.Exists() && said.Type != gjson.False
}

// SandboxStep asks whether a project diverts writes into a sandbox. [Sandboxed] reads the answer.
func SandboxStep() Step { return Step{Action: actionSandboxMode} }

// Sandboxed reads the payload of [SandboxStep].
func Sandboxed(payload jsontext.Value) bool {
	mode := Record{JSON: string(payload)}.Text("auto_generation_mode", "settings.auto_generation_mode", "data.auto_generation_mode")
	return !slices.Contains([]string{"", "false", "0", "off", "none", "disabled", "manual"}, strings.ToLower(mode))
}
