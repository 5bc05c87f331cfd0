package emulator

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// Mask is what each of [Options.MaskedPaths] reads as.
const Mask = "***"

func dataActions() []*action {
	const paging = " detail:string key_after:string key_limit:integer item_offset:integer item_limit:integer offset:integer max_chars:integer"
	return []*action{
		{id: "projects.get_data", summary: "Read project data at a dotted path. A large value comes as an outline or a page.",
			params: inProject + "path:string" + paging, effect: effectRead, recent: true, forked: true, run: getData},
		{id: "projects.patch_data", summary: "Replace, merge or delete project data at a dotted path, or edit it with up to 16 ops.",
			aliases: []string{"projects.update_settings", "dna.data.set"},
			params: inProject + "path:string! value:any write_mode:string=replace|write|set|put|merge|patch|delete|append|prepend " +
				"ops:array dry_run:boolean expected_sha256:string missing:string=error|skip allow_shrink:boolean",
			effect: effectMutate, recent: true, forked: true, run: patchData,
			unknown: func(o *Options) []string { return when(o.Ops != OpsApplied, "ops") }},
	}
}

// visibleData is the project's data after the field policy.
func (c *call) visibleData() *node {
	data := c.project.data
	for _, path := range c.options.MaskedPaths {
		data = conceal(data, splitPath(path), toNode(Mask))
	}
	for _, path := range c.options.HiddenPaths {
		data = conceal(data, splitPath(path), nil)
	}
	return data
}

// conceal replaces whatever the pattern matches, or drops it for a nil replacement.
func conceal(value *node, pattern []string, replacement *node) *node {
	if len(pattern) == 0 {
		return replacement
	}
	if len(value.entries()) == 0 {
		return value
	}
	children := slices.Clone(value.entries())
	for i, c := range children {
		if pattern[0] == "*" || value.is('{') && pattern[0] == c.name {
			children[i].value = conceal(c.value, pattern[1:], replacement)
		}
	}
	return container(value.kind, slices.DeleteFunc(children, func(c child) bool { return c.value == nil }))
}

func getData(c *call) (*node, *failure) {
	path := c.text("path")
	value := c.visibleData().lookUp(path)
	if value == nil && c.options.MissingIsError {
		return nil, missing("The data has no path %q.", path)
	}
	view, err := c.view(value)
	return object("project_id", c.project.id, "path", path).merge(view), err
}

func patchData(c *call) (*node, *failure) {
	path, data := c.text("path"), c.project.data
	if _, err := parsePath(path); err != nil {
		return nil, err
	}
	previous := data.lookUp(path)
	previousDigest := c.options.Digests.of(previous)
	expected := strings.ToLower(strings.TrimSpace(c.text("expected_sha256")))
	if expected == "from_batch_preview" && c.batch != nil {
		expected = cmp.Or(c.batch.previews[path], expected)
	}
	if expected != "" && expected != previousDigest {
		return nil, fail(http.StatusConflict, "text_revision_conflict", "The value at %q has changed since it was read.", path)
	}
	next, leaf, methods, err := c.patched(path, previous)
	if err != nil {
		return nil, err
	}

	dryRun, mode, applied := c.params.get("dry_run").is('t'), cmp.Or(c.text("write_mode"), "replace"), len(methods)
	if next == data {
		applied = 0
	}
	if c.unchanged = dryRun || next == data; !c.unchanged {
		c.project.data = next
	}
	if dryRun && c.batch != nil {
		c.batch.previews[path] = previousDigest
	}
	return object("success", true, "project_id", c.project.id, "path", path, "dry_run", dryRun, "preview_only", dryRun,
		"previous_sha256", previousDigest, "leaf_sha256", c.options.Digests.of(leaf),
		"write", object("mode", mode, "applied", applied, "skipped", len(methods)-applied, "methods", methods)), nil
}

// patched returns the data after the write, the value at the path in it, and the operations that were used.
func (c *call) patched(path string, previous *node) (data, leaf *node, methods []string, err *failure) {
	mode, value, ops := cmp.Or(c.text("write_mode"), "replace"), c.params.get("value"), c.params.get("ops")
	switch {
	case ops.given() && c.options.Ops == OpsRefused:
		err = invalid("projects.patch_data has no parameter ops.")
	case len(ops.entries()) > 0 && c.options.Ops == OpsApplied:
		for _, op := range ops.entries() {
			methods = append(methods, op.value.get("op").text())
		}
		if leaf, err = c.applyOps(previous, ops.entries()); err != nil {
			return nil, nil, nil, err
		}
		segments, _ := parsePath(path) // the caller has checked it
		return c.project.data.store(segments, leaf), leaf, methods, nil
	case mode == "delete" && previous == nil && c.text("missing") == "error":
		err = missing("The data has no path %q.", path)
	case mode != "delete" && value == nil && c.options.Ops != OpsIgnored:
		err = invalid("A %s needs a value.", mode)
	default:
		data, err = c.edit(c.project.data, mode, path, value)
	}
	return data, data.lookUp(path), []string{mode}, err
}
