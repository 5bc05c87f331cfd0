package emulator

import (
	"cmp"
	"slices"
	"strconv"
)

// holds evaluates a step's "if": {"from", "op", "value"}, or {"equals": [A, B]}.
func (b *batch) holds(condition *node) (bool, *failure) {
	reference := condition.get("from").text()
	if reference == "" {
		resolved, err := b.resolve(condition.get("equals"))
		if operands := resolved.entries(); len(operands) == 2 {
			return same(operands[0].value, operands[1].value), nil
		}
		return false, cmp.Or(err, invalid(`A condition has the form {"from": A, "op": "equals", "value": B}.`))
	}
	left, _ := b.follow(reference)
	right, err := b.resolve(condition.get("value"))
	if err != nil {
		return false, err
	}
	switch op := cmp.Or(condition.get("op").text(), "equals"); op {
	case "exists":
		return left.given() != right.is('f'), nil
	case "equals", "not_equals":
		return same(left, right) == (op == "equals"), nil
	case "in", "not_in":
		return slices.ContainsFunc(right.entries(), func(c child) bool { return same(left, c.value) }) == (op == "in"), nil
	case "gt", "gte", "lt", "lte":
		order, ordered := compare(left, right)
		return ordered && (order > 0 && op[0] == 'g' || order < 0 && op[0] == 'l' || order == 0 && op[len(op)-1] == 'e'), nil
	default:
		return false, invalid("A condition has no operator %q.", op)
	}
}

// same holds for 1 and 1.0 too, as in Python.
func same(a, b *node) bool {
	if a.typeName() != b.typeName() {
		order, ordered := compare(a, b)
		return ordered && order == 0
	}
	return DigestQuoted.of(a) == DigestQuoted.of(b)
}

// compare orders two numbers or two strings.
func compare(a, b *node) (order int, ordered bool) {
	if a.is('"') && b.is('"') {
		return cmp.Compare(a.text(), b.text()), true
	}
	x, errX := strconv.ParseFloat(a.String(), 64)
	y, errY := strconv.ParseFloat(b.String(), 64)
	return cmp.Compare(x, y), errX == nil && errY == nil
}
