package explorer

import (
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonlang"
	"agentstack-sidecar/server/position"
)

// A review is what pushing a text would do. It is made once for each text, since a large one takes a while.
type review struct {
	text string
	// isWork is set if the text holds something that removing it would lose.
	isWork bool
	count  int
	// problem says why the text cannot be pushed, unless that is its syntax.
	problem error

	marks    []protocol.Diagnostic
	isBehind bool
}

// reviewText takes no lock. buffer may be nil.
func reviewText(r record, buffer *documents.Buffer, text string) *review {
	found := &review{text: text, isWork: text != r.Base && !r.isOutdated(text)}
	var view documents.View
	if buffer != nil {
		view = buffer.Check()
		view.Env.Unsent = "Not pushed"
		if found.isBehind = view.Behind; r.ReadOnly || !found.isWork {
			view.File = nil
		}
		found.marks = view.Diagnostics()
	}
	if !found.isWork || r.Document == "" || r.ReadOnly {
		return found
	}
	if view.File == nil || view.File.Text != text || view.Env.Base == nil {
		view.File, view.Env.Base = jsonlang.Parse(text), jsonlang.Parse(r.Base).Value
	}
	if view.File.Syntax == nil && view.Env.Base != nil && documents.IsWritable(r.Document) {
		ref, _ := resource.ParseURI(r.Document) // it can be saved, so it has one
		if plan, err := changes.Diff(ref, view.Env.Base, view.File.Value); err != nil {
			found.problem = err
		} else {
			found.count = len(plan.Changes)
		}
		found.isWork = found.count > 0 || found.problem != nil
	}
	return found
}

// restOfLine returns the range from an offset to the end of its line, or to some way along a long one.
func restOfLine(text string, offset int) protocol.Range {
	const maxLength = 512
	text = text[:min(offset+maxLength, len(text))]
	return position.NewMapper(text).Range(offset, offset+strings.IndexAny(text[offset:]+"\n", "\r\n"))
}

// reviewOf reviews a text under the lock, unless that has been done.
func (f *file) reviewOf(text string) *review {
	if f.review != nil && f.review.text == text {
		return f.review
	}
	return reviewText(f.record, nil, text)
}

func (f *file) isWork(text string) bool { return f.reviewOf(text).isWork }

// reviewFiles reviews the texts that have changed, without the lock.
func (x *Explorer) reviewFiles() {
	x.reviewing.Lock()
	defer x.reviewing.Unlock()
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, f := range x.files() {
		if isStale := f.isStale.Swap(false); f.review != nil && !isStale {
			continue
		}
		r, buffer, text := f.record, f.buffer, f.text()
		x.mu.Unlock()
		found := reviewText(r, buffer, text)
		x.mu.Lock()
		if f.Version != r.Version || f.Base != r.Base || f.Outdated != r.Outdated || f.buffer != buffer || f.view != nil && f.view.Text != text {
			f.review = nil
			continue
		}
		f.review, f.listed = found, found.isWork
		if buffer != nil && !f.pushing && buffer.Revision() != f.revision {
			x.followBuffer(f)
		}
		if found.isBehind && !found.isWork {
			x.catchUp(f)
		}
	}
}

// followBuffer stores the state that a copy's buffer has moved on to, as by taking in someone else's changes.
func (x *Explorer) followBuffer(f *file) {
	f.revision = f.buffer.Revision()
	state := f.buffer.State()
	if f.Incoming = state.Incoming; state.Version != f.Version && state.Base != nil {
		if f.onDisk() == f.Base {
			f.Outdated = digest(f.Base) // or it would read as taking those changes back
		}
		f.Version, f.Base = state.Version, rawjson.Format(state.Base)
	}
	x.storeOrWarn(f)
}
