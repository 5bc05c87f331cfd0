package rawjson

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const indent = "  "

// Format lays value out for a buffer: a line for each member and item, and a
// final newline. Keys, strings and numbers keep their order and text.
//
// Indenting costs lines times depth, which could turn megabytes into gigabytes.
// So the levels that would more than triple a large value are left on one line.
func Format(value jsontext.Value) string {
	var bytesAtLevel []int // that line breaks add to the containers of each level
	size := len("\n")
	layOut(value, math.MaxInt, func(text []byte) { size += len(text) }, func(level, indents int) {
		for len(bytesAtLevel) <= level {
			bytesAtLevel = append(bytesAtLevel, 0)
		}
		bytesAtLevel[level] += len("\n") + indents*len(indent)
	})
	levels, limit := 0, size+min(2*size+1<<20, 40<<20)
	for ; levels < len(bytesAtLevel) && size+bytesAtLevel[levels] <= limit; levels++ {
		size += bytesAtLevel[levels]
	}

	var out strings.Builder
	out.Grow(size)
	lineStart := "\n" + strings.Repeat(indent, levels)
	layOut(value, levels, func(text []byte) { out.Write(text) }, func(_, indents int) {
		out.WriteString(lineStart[:len("\n")+indents*len(indent)])
	})
	out.WriteByte('\n')
	return out.String()
}

// layOut emits value without its whitespace, and breaks the lines of the
// containers in the outermost levels. The root is level 0.
func layOut(value []byte, levels int, emit func([]byte), breakLine func(level, indents int)) {
	space := []byte(" ")
	level, start := -1, 0
	var previous byte
	for i := 0; i < len(value); i++ {
		c := value[i]
		if isSpace(c) {
			if start < i {
				emit(value[start:i])
			}
			start = i + 1
			continue
		}
		opened, closes := previous == '{' || previous == '[', c == '}' || c == ']'
		switch {
		case previous == ':':
			emit(value[start:i])
			emit(space)
			start = i
		case level < levels && (previous == ',' || opened != closes):
			emit(value[start:i])
			start = i
			if closes {
				breakLine(level, level)
			} else {
				breakLine(level, level+1)
			}
		}
		switch {
		case c == '"':
			i = stringEnd(value, i) - 1
		case c == '{' || c == '[':
			level++
		case closes:
			level--
		}
		previous = c
	}
	emit(value[start:])
}

// Compact removes the whitespace from value, in place. jsontext's own makes another copy on the way.
func Compact(value jsontext.Value) jsontext.Value {
	out := value[:0]
	for i := 0; i < len(value); i++ {
		if c := value[i]; c == '"' {
			end := stringEnd(value, i)
			out, i = append(out, value[i:end]...), end-1
		} else if !isSpace(c) {
			out = append(out, c)
		}
	}
	return out
}
