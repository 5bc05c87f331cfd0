package emulator

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxOps = 16
	// A text of shrinkFrom characters or more may not be cut below shrinkPercent of its length.
	shrinkFrom    = 400
	shrinkPercent = 35
)

func unsupported(format string, args ...any) *failure {
	return fail(http.StatusBadRequest, "write_mode_unsupported", format, args...)
}

// applyOps edits the value with each operation in turn. The first failure fails all.
func (c *call) applyOps(value *node, ops []child) (*node, *failure) {
	if len(ops) > maxOps {
		return nil, fail(http.StatusBadRequest, "too_many_paths", "A write takes at most %d operations.", maxOps)
	}
	for _, op := range ops {
		var err *failure
		mode, path := strings.ToLower(op.value.get("op").text()), strings.TrimSpace(op.value.get("path").text())
		if !value.is('{') && mode != "merge" && mode != "delete" {
			path = "" // only an object has parts: anything else is edited whole
		}
		if mode == "merge" && !value.lookUp(path).is('{') {
			return nil, unsupported("There is no object to merge into at %q.", path)
		}
		if value, err = c.edit(value, mode, path, op.value.get("value")); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// edit returns root after one write at a path inside it. The empty path is root itself.
func (c *call) edit(root *node, mode, path string, value *node) (*node, *failure) {
	if mode == "delete" {
		if !root.is('{') || path == "" {
			return nil, unsupported("Only a member of an object can be deleted.")
		}
		return root.remove(path), nil
	}
	if value == nil {
		value = toNode(nil)
	}
	next, err := c.combine(mode, root.lookUp(path), value)
	if err != nil || path == "" {
		return next, err
	}
	segments, err := parsePath(path)
	if err != nil {
		return nil, err
	}
	return root.store(segments, next), nil
}

func (c *call) combine(mode string, old, value *node) (*node, *failure) {
	switch mode {
	case "replace", "write", "set", "put":
		return value, c.guardShrink(old, value)
	case "merge", "patch":
		if !value.is('{') || old.given() && !old.is('{') {
			return nil, unsupported("Only an object can be merged, and only into an object.")
		}
		return c.mergeDeep(old, value)
	case "append", "prepend":
		switch {
		case old.is('[') && mode == "append":
			return container('[', slices.Concat(old.entries(), []child{{value: value}})), nil
		case old.is('['):
			return container('[', slices.Concat([]child{{value: value}}, old.entries())), nil
		case old.is('"') && mode == "append":
			return toNode(old.text() + value.text()), nil
		case old.is('"'):
			return toNode(value.text() + old.text()), nil
		}
		return nil, unsupported("Only an array or a text can be added to.")
	}
	return nil, fail(http.StatusBadRequest, "invalid_parameters", "The emulator has no operation %q.", mode)
}

// mergeDeep merges objects at every depth. Anything else replaces, null included.
func (c *call) mergeDeep(old, patch *node) (*node, *failure) {
	existing, members := old.byName(), slices.Clone(patch.members())
	for i, member := range members {
		var err *failure
		if was := existing[member.name]; was.is('{') && member.value.is('{') {
			members[i].value, err = c.mergeDeep(was, member.value)
		} else {
			err = c.guardShrink(was, member.value)
		}
		if err != nil {
			return nil, err
		}
	}
	return old.merge(container('{', members)), nil
}

// guardShrink refuses what looks like a partial read that is being written back.
func (c *call) guardShrink(old, value *node) *failure {
	blocked := isOutline(value) && old.given() && !isOutline(old)
	if old.is('"') && value.is('"') && !c.params.get("allow_shrink").is('t') {
		before, after := utf8.RuneCountInString(old.text()), utf8.RuneCountInString(value.text())
		blocked = before >= shrinkFrom && after*100 < before*shrinkPercent ||
			before > after && (after == jsonWindow || after == envelopeWindow)
	}
	if blocked {
		return fail(http.StatusConflict, "content_shrink_blocked", "The new value looks like a part of the old one. To shorten a text, send allow_shrink.")
	}
	return nil
}

func isOutline(value *node) bool {
	return value.get("keys").is('{') && len(value.pick("t", "keys", "more", "next_key").members()) == len(value.members()) &&
		slices.Contains([]string{"object", "array", "string", "number", "boolean", "null"}, value.get("t").text())
}
