package explorer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"time"

	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/position"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

const maxStemLength = 80

var errStale = mcpclient.Errorf(mcpclient.Conflict, "The text has changed since this action was offered, so nothing was done. Choose the action again.")

// A failure is why a text could not be pushed.
type failure struct {
	id, message string
	// conflicts are the paths that someone else has changed.
	conflicts []string
	// text was pushed, and merged is that with their other changes.
	text, merged string
	// unsure is set if something may have landed that the base lacks.
	unsure bool
}

func (f *failure) isAbout(text string) bool {
	return f != nil && (text == f.text || text == f.merged && text != "")
}

// Copy returns the file that shows a document. It is read afresh, unless the file holds work.
func (x *Explorer) Copy(ctx context.Context, document string) (uri.URI, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	defer x.redraw()
	service := x.service()
	var open *documents.Buffer
	for _, f := range x.copiesOf(service, document) {
		if f.isWork(f.text()) {
			return f.uri(), nil
		}
		open = cmp.Or(open, f.buffer)
	}
	fresh, err := x.read(ctx, service, document, open)
	if err != nil {
		return "", err
	}
	for _, f := range x.copiesOf(service, document) {
		if !f.isWork(f.text()) && !f.isWork(f.onDisk()) {
			return f.uri(), x.refill(f, fresh)
		}
	}
	return x.addCopy(service, document, stemOf(document), fresh)
}

// catchUp brings an open copy with no edits up to date.
func (x *Explorer) catchUp(f *file) {
	if f.isCatchingUp || f.reloading != nil || f.view == nil || x.ctx.Err() != nil || f.isWork(f.onDisk()) {
		return
	}
	f.isCatchingUp = true
	stamp := f.stamp(f.text())
	x.tasks.Go(func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.offered(string(f.uri()), stamp) == f {
			_ = x.reload(x.ctx, f) // it stays behind if the user types meanwhile
		}
		f.isCatchingUp = false
		x.redraw()
	})
}

// read reads a document, for a buffer unless that is nil. It lets go of the lock meanwhile.
func (x *Explorer) read(ctx context.Context, service, document string, into *documents.Buffer) (wire.Document, error) {
	x.mu.Unlock()
	defer x.mu.Lock()
	var fresh documents.Document
	var err error
	if request := x.session.BeginOffline(ctx, session.Caller{UI: x.editor}); into != nil {
		fresh, err = into.Read(ctx, request)
	} else {
		fresh, err = x.runner.Documents.Read(ctx, request, document)
	}
	if err == nil && x.service() != service {
		err = mcpclient.Errorf(mcpclient.Conflict, "This belongs to %s, which is no longer the server in use.", service)
	}
	// A copy can outlast read-only mode, so that is left for the push to enforce.
	fresh.ReadOnly = fresh.Incomplete != "" || !documents.IsWritable(document)
	return fresh.Document, err
}

func (x *Explorer) copiesOf(service, document string) (found []*file) {
	for _, f := range x.files() {
		if f.Service == service && f.Document == document {
			found = append(found, f)
		}
	}
	return found
}

func (x *Explorer) addCopy(service, document, stem string, fresh wire.Document) (uri.URI, error) {
	suffix := copySuffix
	if strings.HasSuffix(document, documents.TextSuffix) {
		suffix = documents.TextSuffix
	}
	return x.add(stem, suffix, record{
		Title: fresh.Title, Document: document, Service: service, Version: fresh.Version, ReadOnly: fresh.ReadOnly, Base: fresh.Text,
	})
}

// stemOf names a file after its document, as in 4107-data-theme.
func stemOf(document string) string {
	at, err := resource.ParseURI(document)
	if err != nil {
		return "result"
	}
	return safeStem(strings.Join(append([]string{at.Project.String(), at.Kind.Name}, at.Keys()...), "-"))
}

// safeStem keeps only characters that need no escaping in any path, shell or URI.
func safeStem(stem string) string {
	words := strings.FieldsFunc(strings.ToLower(stem), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' })
	stem = strings.Join(words, "-")
	return stem[:min(len(stem), maxStemLength)]
}

// refill replaces a file's text with what the service has.
func (x *Explorer) refill(f *file, fresh wire.Document) error {
	f.Title, f.readAt = fresh.Title, time.Now()
	if f.view != nil && f.view.Text != fresh.Text {
		f.reloading = &pendingReload{fresh, f.view.Version}
		return nil
	}
	f.ReadOnly = fresh.ReadOnly
	x.rebase(f, fresh.Version, fresh.Text, f.outdatedBy(fresh.Text))
	if f.view != nil {
		return nil
	}
	return privatefile.Write(f.path(), []byte(fresh.Text))
}

// offered returns the file that an action was offered for, or nil if its text or its base has changed since.
func (x *Explorer) offered(document, stamp string) *file {
	for _, f := range x.files() {
		if string(f.uri()) == document && f.stamp(f.text()) == stamp && !f.pushing {
			return f
		}
	}
	return nil
}

var stampSeed = maphash.MakeSeed()

func (r record) stamp(text string) string {
	return fmt.Sprintf("%s/%x", r.Version, maphash.String(stampSeed, text))
}

// push saves a copy. overwrite is the id of the failure whose conflicts may be overwritten, or "". It lets go of the lock meanwhile.
func (x *Explorer) push(ctx context.Context, ui session.UI, f *file, overwrite string) (wire.CommandResult, error) {
	if f.Service != x.service() {
		return wire.CommandResult{}, f.elsewhere()
	} else if f.buffer == nil {
		return wire.CommandResult{}, errStale
	}
	buffer, edit := f.buffer, documents.Edit{URI: f.Document, Text: f.text()}
	if edit.Overwrite = overwrite != ""; edit.Overwrite {
		if f.failure == nil || f.failure.id != overwrite {
			return wire.CommandResult{}, errStale
		}
		edit.Conflicts = f.failure.conflicts
	}
	outdated := f.outdatedBy(edit.Text)

	f.pushing = true
	x.mu.Unlock()
	var saved documents.Saved
	request, err := x.session.Begin(ctx, session.Caller{UI: ui})
	if err == nil {
		saved, err = buffer.Save(ctx, request, edit)
	}
	x.mu.Lock()
	f.pushing = false

	if err == nil {
		x.rebase(f, saved.Version, edit.Text, outdated)
	} else if !errors.Is(err, session.ErrBackedOut) {
		x.pushFailed(f, edit.Text, err)
		x.merge(ctx, f)
	}
	return wire.CommandResult{Message: saved.Message}, err
}

// merge brings their other changes into a copy after a conflict. It lets go of the lock meanwhile.
func (x *Explorer) merge(ctx context.Context, f *file) {
	if f.buffer == nil || len(f.failure.conflicts) == 0 {
		return
	}
	buffer, shown, failed := f.buffer, f.view.Buffer, f.failure
	x.mu.Unlock()
	text, edits := buffer.Merge(ctx)
	applied := text == shown.Text && len(edits) > 0 && x.editor.Edit(ctx, shown, edits) == nil
	x.mu.Lock()
	if applied {
		failed.merged = position.ApplyEdits(text, edits)
	}
}

func (x *Explorer) pushFailed(f *file, text string, err error) {
	noted := &failure{id: rand.Text(), message: err.Error(), text: text}
	noted.unsure = mcpclient.KindOf(err) == mcpclient.OutcomeUnknown || f.failure != nil && f.failure.unsure
	if failed, ok := errors.AsType[*documents.SaveError](err); ok {
		if failed.Err.Kind == mcpclient.Conflict {
			noted.conflicts = failed.Paths
		}
		if failed.Version != "" {
			// If the disk holds the old base, that would now read as taking back what landed.
			base, outdated := rawjson.Format(failed.Base), f.Outdated
			if len(failed.Applied) > 0 && f.onDisk() == f.Base {
				outdated = digest(f.Base)
			}
			x.rebase(f, failed.Version, base, outdated)
		}
	}
	f.failure = noted
}

func (r record) elsewhere() error {
	return mcpclient.Errorf(mcpclient.Conflict, "This is a copy from %s. It can be pushed only while that server is in use.", r.Service)
}

// readAgain reads a copy's document, and fails if the user types meanwhile.
func (x *Explorer) readAgain(ctx context.Context, f *file) (wire.Document, error) {
	stamp := f.stamp(f.text())
	fresh, err := x.read(ctx, f.Service, f.Document, f.buffer)
	if err == nil && x.offered(string(f.uri()), stamp) != f {
		err = errStale
	}
	return fresh, err
}

func (x *Explorer) reload(ctx context.Context, f *file) error {
	fresh, err := x.readAgain(ctx, f)
	if err != nil {
		return err
	}
	return x.refill(f, fresh)
}

// copyTheirs returns a file with what the service has. With no document of its own, that is never taken for the copy to edit.
func (x *Explorer) copyTheirs(ctx context.Context, f *file) (uri.URI, error) {
	fresh, err := x.readAgain(ctx, f)
	if err != nil {
		return "", err
	}
	fresh.ReadOnly = true
	return x.addCopy(f.Service, "", stemOf(f.Document)+"-theirs", fresh)
}
