// Package rawjson formats, compares, changes and hashes JSON without decoding
// it, so that key order and the text of numbers survive.
//
// Every input must be valid JSON, as a service reply or jsonc.Parse gives it. A
// nil value stands for one that is absent. Time and memory are linear in the
// input, whatever its shape.
package rawjson

import (
	"bytes"
	"iter"
)

const whitespace = " \t\r\n"

// index lets a walk step over a container without reading it again, which
// would make deep nesting quadratic. A tree of nodes would do that too, but at
// some hundred bytes a value.
type index struct {
	text       []byte
	containers []container // in the order that they open
}

type container struct {
	end    uint32 // offset after the closing bracket
	next   uint32 // the first container that opens after end
	commas uint32
}

// node is one value. For an object or array, container is its place in the index.
type node struct{ start, end, container uint32 }

type member struct {
	keyStart, keyEnd uint32 // with the quotes
	value            node
}

func newIndex(text []byte) (*index, node) {
	text = bytes.TrimRight(text, whitespace)
	most := bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("["))
	containers := make([]container, 0, most)
	var open []int
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i) - 1
		case ',':
			containers[open[len(open)-1]].commas++
		case '{', '[':
			open = append(open, len(containers))
			containers = append(containers, container{})
		case '}', ']':
			closed := &containers[open[len(open)-1]]
			closed.end, closed.next = uint32(i+1), uint32(len(containers))
			open = open[:len(open)-1]
		}
	}
	return &index{text, containers}, node{start: uint32(len(text) - len(bytes.TrimLeft(text, whitespace))), end: uint32(len(text))}
}

// stringEnd returns the offset after the string that opens at start.
func stringEnd(text []byte, start int) int {
	i := start + 1
	for text[i] != '"' {
		if text[i] == '\\' {
			i++
		}
		i++
	}
	return i + 1
}

func isSpace(c byte) bool { return c <= ' ' }

// raw returns the text of n, or nil for the zero node.
func (x *index) raw(n node) []byte {
	if n.end == 0 {
		return nil
	}
	return x.text[n.start:n.end:n.end]
}

// first returns the byte that n starts with, or 0 for the zero node.
func (x *index) first(n node) byte {
	if n.end == 0 {
		return 0
	}
	return x.text[n.start]
}

func (x *index) quotedKey(m member) []byte { return x.text[m.keyStart:m.keyEnd] }
func (x *index) key(m member) []byte       { return unquote(x.quotedKey(m)) }

// cursor yields the children of a container in order; an object's keys are children too.
type cursor struct {
	*index
	offset, container uint32
}

func (x *index) enter(n node) cursor { return cursor{x, n.start + 1, n.container + 1} }

func (c *cursor) next() (node, bool) {
	text, i := c.text, c.offset
	for isSpace(text[i]) || text[i] == ',' || text[i] == ':' {
		i++
	}
	n := node{start: i}
	switch text[i] {
	case '}', ']':
		return node{}, false
	case '{', '[':
		n.container = c.container
		i, c.container = c.containers[n.container].end, c.containers[n.container].next
	case '"':
		i = uint32(stringEnd(text, int(i)))
	default:
		for !isSpace(text[i]) && text[i] != ',' && text[i] != '}' && text[i] != ']' {
			i++
		}
	}
	n.end, c.offset = i, i
	return n, true
}

func (c *cursor) nextMember() (member, bool) {
	key, ok := c.next()
	if !ok {
		return member{}, false
	}
	value, _ := c.next()
	return member{keyStart: key.start, keyEnd: key.end, value: value}, true
}

// members yields nothing unless n is an object.
func (x *index) members(n node) iter.Seq[member] {
	return func(yield func(member) bool) {
		if x.first(n) != '{' {
			return
		}
		for c := x.enter(n); ; {
			if m, ok := c.nextMember(); !ok || !yield(m) {
				return
			}
		}
	}
}

// size is an upper bound on the number of values in the container n.
func (x *index) size(n node) int { return int(x.containers[n.container].commas) + 1 }
