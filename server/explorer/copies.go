package explorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"time"

	"github.com/google/uuid"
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
	service := x.host.Service()
	kept, open := x.workOn(service, document)
	if kept != "" {
		return kept, nil
	}
	fresh, err := x.read(ctx, service, document, open)
	if err != nil {
		return "", err
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	defer x.redraw()
	for _, f := range x.copiesOf(service, document) {
		if !x.isWork(f, f.text()) && !x.isWork(f, f.onDisk()) {
			return f.uri(), x.refill(f, fresh)
		}
	}
	return x.addCopy(service, document, stemOf(document), fresh)
}

// catchUp brings an open copy with no edits up to date.
func (x *Explorer) catchUp(f *file) {
	if f.isCatchingUp || f.incoming != nil || f.view == nil || x.ctx.Err() != nil || x.isWork(f, f.onDisk()) {
		return
	}
	f.isCatchingUp = true
	offered := arguments{URI: string(f.uri()), Stamp: f.stamp(f.text())}
	x.tasks.Go(func() {
		_, _ = x.reload(x.ctx, nil, offered) // it stays behind if the user types meanwhile
		x.mu.Lock()
		defer x.mu.Unlock()
		f.isCatchingUp = false
	})
}

func (x *Explorer) read(ctx context.Context, service, document string, into *documents.Buffer) (wire.Document, error) {
	fresh, err := x.host.Read(ctx, document, into)
	if err == nil && x.host.Service() != service {
		err = mcpclient.Errorf(mcpclient.Conflict, "This belongs to %s, which is no longer the server in use.", service)
	}
	return fresh, err
}

// workOn returns the copy of a document that holds work, or else the buffer of one that is open.
func (x *Explorer) workOn(service, document string) (kept uri.URI, open *documents.Buffer) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, f := range x.copiesOf(service, document) {
		if x.isWork(f, f.text()) {
			return f.uri(), nil
		}
		open = cmp.Or(open, f.buffer)
	}
	return "", open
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
	home, err := x.home()
	if err != nil {
		return "", err
	}
	f, err := home.add(stem, copySuffix, record{
		Title: fresh.Title, Document: document, Service: service, Version: fresh.Version, ReadOnly: fresh.ReadOnly, Base: fresh.Text,
	}, fresh.Text)
	if err != nil {
		return "", err
	}
	f.readAt = time.Now()
	return f.uri(), nil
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
		f.incoming = &incoming{fresh, f.view.Version}
		return nil
	}
	f.ReadOnly = fresh.ReadOnly
	x.rebase(f, fresh.Version, fresh.Text, f.outdatedBy(fresh.Text))
	if f.view != nil {
		return nil
	}
	return privatefile.Write(f.path(), []byte(fresh.Text))
}

// offered returns the file that an action was offered for, if its text and base are still the same.
func (x *Explorer) offered(args arguments) (*file, error) {
	for _, f := range x.files() {
		if string(f.uri()) == args.URI && f.stamp(f.text()) == args.Stamp && !f.pushing {
			return f, nil
		}
	}
	return nil, errStale
}

var stampSeed = maphash.MakeSeed()

func (r record) stamp(text string) string {
	return fmt.Sprintf("%s/%x", r.Version, maphash.String(stampSeed, text))
}

func (x *Explorer) push(ctx context.Context, ui session.UI, args arguments) (wire.CommandResult, error) {
	service := x.host.Service()
	x.mu.Lock()
	defer x.mu.Unlock()
	defer x.redraw()
	f, err := x.offered(args)
	if err != nil {
		return wire.CommandResult{}, err
	} else if f.Service != service {
		return wire.CommandResult{}, f.elsewhere()
	} else if f.buffer == nil {
		return wire.CommandResult{}, errStale
	}
	buffer, edit := f.buffer, documents.Edit{URI: f.Document, Text: f.text()}
	if edit.Overwrite = args.Overwrite != ""; edit.Overwrite {
		if f.failure == nil || f.failure.id != args.Overwrite {
			return wire.CommandResult{}, errStale
		}
		edit.Conflicts = f.failure.conflicts
	}
	outdated := f.outdatedBy(edit.Text)

	f.pushing = true
	x.mu.Unlock()
	saved, err := x.host.Save(ctx, ui, buffer, edit)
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
	applied := text == shown.Text && len(edits) > 0 && x.host.Edit(ctx, shown, edits) == nil
	x.mu.Lock()
	if applied {
		failed.merged = position.ApplyEdits(text, edits)
	}
}

func (x *Explorer) pushFailed(f *file, text string, err error) {
	noted := &failure{id: uuid.NewString(), message: err.Error(), text: text}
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

// latest reads what the service has for an offered file, and passes both on under the lock.
func (x *Explorer) latest(ctx context.Context, args arguments, use func(*file, wire.Document) (wire.CommandResult, error)) (wire.CommandResult, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	defer x.redraw()
	f, err := x.offered(args)
	if err != nil {
		return wire.CommandResult{}, err
	}
	service, document, buffer := f.Service, f.Document, f.buffer
	x.mu.Unlock()
	fresh, err := x.read(ctx, service, document, buffer)
	x.mu.Lock()
	if err == nil {
		f, err = x.offered(args) // the user may have typed meanwhile
	}
	if err != nil {
		return wire.CommandResult{}, err
	}
	return use(f, fresh)
}

func (x *Explorer) reload(ctx context.Context, _ session.UI, args arguments) (wire.CommandResult, error) {
	return x.latest(ctx, args, func(f *file, fresh wire.Document) (wire.CommandResult, error) {
		return wire.CommandResult{Message: "Reloaded " + fresh.Title + "."}, x.refill(f, fresh)
	})
}

func (x *Explorer) showTheirs(ctx context.Context, _ session.UI, args arguments) (wire.CommandResult, error) {
	return x.latest(ctx, args, func(f *file, fresh wire.Document) (wire.CommandResult, error) {
		// With no document of its own, this copy is never taken for the one to edit.
		fresh.ReadOnly = true
		theirs, err := x.addCopy(f.Service, "", stemOf(f.Document)+"-theirs", fresh)
		return wire.CommandResult{URI: string(theirs)}, err
	})
}

func (x *Explorer) discard(_ context.Context, _ session.UI, args arguments) (wire.CommandResult, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	defer x.redraw()
	f, err := x.offered(args)
	if err != nil {
		return wire.CommandResult{}, err
	} else if f.view != nil {
		return wire.CommandResult{}, errStale
	}
	return wire.CommandResult{}, f.folder.remove(f.name)
}
