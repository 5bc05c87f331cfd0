package explorer

import (
	"errors"
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/position"
)

// maxMarks bounds the changes that are marked one by one.
const maxMarks = 100

// A review is what pushing a text would do. It is made once for each text, since a large one takes a while.
type review struct {
	text string
	// isWork is set if the text holds something that removing it would lose.
	isWork bool
	count  int
	first  []change // up to maxMarks

	problem   error
	problemAt protocol.Range
}

type change struct {
	documents.Unsaved
	at protocol.Range
}

func (r record) edit(text string) documents.Edit {
	return documents.Edit{URI: r.Document, Text: text, Version: r.Version, Base: r.Base, FromBuffer: true}
}

func (x *Explorer) review(r record, text string) *review {
	found := &review{text: text, isWork: text != r.Base && !r.isOutdated(text)}
	if !found.isWork || r.Document == "" || r.ReadOnly {
		return found
	}
	var first []documents.Unsaved
	found.count, first, found.problem = x.host.Preview(r.edit(text), maxMarks)
	found.isWork = found.count > 0 || found.problem != nil

	offsets := make([]int, len(first))
	for i, unsaved := range first {
		offsets[i] = unsaved.Offset
	}
	if syntax, ok := errors.AsType[*jsonc.Error](found.problem); ok {
		found.problemAt = restOfLines(text, min(syntax.Offset, len(text)))[0]
	} else if found.problem != nil {
		found.problemAt = restOfLines(text, 0)[0]
	}
	for i, at := range restOfLines(text, offsets...) {
		found.first = append(found.first, change{first[i], at})
	}
	return found
}

// restOfLines returns the range from each offset to the end of its line, or to some way along a long one.
func restOfLines(text string, offsets ...int) (ranges []protocol.Range) {
	const longest = 512
	end := 0
	for _, offset := range offsets {
		end = min(max(end, offset+longest), len(text))
	}
	mapper := position.NewMapper(text[:end])
	for _, offset := range offsets {
		rest := text[offset:min(offset+longest, end)]
		ranges = append(ranges, mapper.Range(offset, offset+strings.IndexAny(rest+"\n", "\r\n")))
	}
	return ranges
}

// reviewOf reviews a text under the lock, unless that has been done.
func (x *Explorer) reviewOf(f *file, text string) *review {
	if f.review != nil && f.review.text == text {
		return f.review
	}
	return x.review(f.record, text)
}

func (x *Explorer) isWork(f *file, text string) bool { return x.reviewOf(f, text).isWork }

// reviewFiles reviews the texts that have changed, without the lock.
func (x *Explorer) reviewFiles() {
	x.reviewing.Lock()
	defer x.reviewing.Unlock()
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, f := range x.files() {
		if f.review != nil {
			continue
		}
		r, text := f.record, f.text()
		x.mu.Unlock()
		found := x.review(r, text)
		x.mu.Lock()
		if f.record == r && (f.view == nil || f.view.Text == text) {
			f.review, f.listed = found, found.isWork
		}
	}
}

func (c change) String() string {
	verb := "changed"
	if c.Added {
		verb = "new"
	} else if c.Removed {
		verb = "removed"
	}
	return fmt.Sprintf("%s is %s.", c.name(), verb)
}

func (c change) name() string { return mcpclient.Line(c.Path, 120) }
