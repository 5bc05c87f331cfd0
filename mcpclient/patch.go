package mcpclient

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// CodeShrinkBlocked is the [Error.Code] of a write that the service holds back
// because it makes a text much shorter. [Patch.AllowShrink] lets it through.
const CodeShrinkBlocked = "content_shrink_blocked"

// MaxOps is how many operations one patch may hold.
const MaxOps = 16

// A Patch is one write of a node of a project's data. Its paths must be their own [AddressablePrefix].
type Patch struct {
	Path []string
	// Value replaces the node, or with Merge is merged into it. With no Value and no Ops the node is deleted.
	Value jsontext.Value
	Merge bool
	Ops   []Op
	// DryRun changes nothing, and answers with the node's digests.
	DryRun bool
	// Expected is the digest that the node must still have, if not empty.
	Expected    string
	AllowShrink bool
}

// An Op sets a path below a patch's node, or with a nil Value deletes it.
type Op struct {
	Path  []string
	Value jsontext.Value
}

// Values returns the users' JSON that the patch carries.
func (p Patch) Values() []jsontext.Value {
	values := []jsontext.Value{p.Value}
	for _, op := range p.Ops {
		values = append(values, op.Value)
	}
	return values
}

// Equal reports whether two patches of one node store the same in the same way.
func (p Patch) Equal(other Patch) bool {
	return p.Merge == other.Merge && bytes.Equal(p.Value, other.Value) &&
		slices.EqualFunc(p.Ops, other.Ops, func(a, b Op) bool { return slices.Equal(a.Path, b.Path) && bytes.Equal(a.Value, b.Value) })
}

// Step returns the patch as a step.
func (p Patch) Step() Step {
	params := Params{"path": strings.Join(p.Path, ".")}
	switch {
	case p.Ops != nil:
		ops := make([]Params, len(p.Ops))
		for i, op := range p.Ops {
			if ops[i] = (Params{"op": "delete", "path": strings.Join(op.Path, ".")}); op.Value != nil {
				ops[i]["op"], ops[i]["value"] = "set", op.Value
			}
		}
		params["ops"] = ops
	case p.Value == nil:
		params["write_mode"] = "delete"
	case p.Merge:
		params["write_mode"], params["value"] = "merge", p.Value
	default:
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
	// Path is the one that the service says it wrote, or "".
	Path string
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
		Path:      o["path"].Str,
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
