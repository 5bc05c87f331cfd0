package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/session"
)

func (a *app) editCommand() *cobra.Command {
	return &cobra.Command{
		Use: "edit DOCUMENT", Short: "Open a document in $EDITOR, and save what you change",
		Long: "Open a document in $EDITOR, and save what you change when the editor exits.\n" +
			"An editor with a window of its own must wait, as in EDITOR='code --wait'.\n" +
			"If the save fails, your text is kept and the message says where.\n\n" + documentHelp,
		Example: "  agentstack-sidecar edit --demo settings",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completeDocument,
		RunE: func(command *cobra.Command, args []string) error { return a.edit(command.Context(), args[0]) },
	}
}

// A draft is a private folder with the text being edited and its base.
type draft struct{ folder, text, base string }

func (a *app) edit(ctx context.Context, name string) error {
	if err := a.runner().Session.CheckWritable(); err != nil {
		return err
	}
	request, uri, err := a.beginOn(ctx, name, session.Writing)
	if err != nil {
		return err
	}
	if !documents.IsWritable(uri) {
		return documents.ReadOnlyError(uri)
	}
	document, err := a.runner().Documents.Read(ctx, request, uri)
	if err != nil {
		return err
	} else if document.Incomplete != "" {
		return mcpclient.Errorf(mcpclient.ReadOnly, "%s", document.Incomplete)
	}
	d, err := newDraft(request.Dirs.Cache, uri, document.Text)
	if err != nil {
		return err
	}

	err = a.editAndSave(ctx, request, d, documents.Edit{URI: uri, Version: document.Version})
	if left, _ := os.ReadFile(d.text); err == nil || string(left) == document.Text {
		return errors.Join(err, os.RemoveAll(d.folder))
	}
	if partial, ok := errors.AsType[*documents.SaveError](err); ok && partial.Base != nil {
		err = errors.Join(err, os.WriteFile(d.base, []byte(rawjson.Format(partial.Base)), 0o600))
	}
	service, advice := "--base-url "+request.Client.BaseURL(), ""
	if request.Demo {
		service = "--demo"
	}
	if mcpclient.KindOf(err) == mcpclient.Conflict {
		advice = ", adding --overwrite to replace the other changes to those paths"
	}
	return fmt.Errorf("%w\nYour text is kept in %s\nTo try again%s:\n  agentstack-sidecar put %s %s \"%s\" --base \"%s\"", err, d.text, advice, service, uri, d.text, d.base)
}

// newDraft avoids the system's temporary folder where it can, since a restart empties that.
func newDraft(cache, uri, text string) (draft, error) {
	if cache != "" {
		cache = filepath.Join(cache, "drafts")
		if err := os.MkdirAll(cache, 0o700); err != nil {
			return draft{}, err
		}
	}
	at, _ := resource.ParseURI(uri)
	folder, err := os.MkdirTemp(cache, "agentstack-"+at.Project.String()+"-")
	if err != nil {
		return draft{}, err
	}
	d := draft{folder, filepath.Join(folder, at.Kind.Name+".json"), filepath.Join(folder, "base.json")}
	return d, errors.Join(os.WriteFile(d.text, []byte(text), 0o600), os.WriteFile(d.base, []byte(text), 0o600))
}

// editAndSave offers a person at a terminal another try at a text that was refused.
func (a *app) editAndSave(ctx context.Context, request *session.Request, d draft, edit documents.Edit) (err error) {
	for {
		if err := a.runEditor(d.text); err != nil {
			return fmt.Errorf("nothing was saved, because the editor failed: %w", err)
		}
		if edit.Text, err = a.readDocumentFile(d.text); err != nil {
			return err
		}
		err = a.save(ctx, request, edit)
		_, afterChecks := errors.AsType[*documents.SaveError](err)
		if afterChecks || mcpclient.KindOf(err) != mcpclient.Invalid || a.yes || request.UI.Confirm(ctx, err.Error()+" Edit it again?", "Edit") != nil {
			return err
		}
	}
}

// runEditor takes $EDITOR as git does: a command line, to which the file is added.
// No signal stops it from here, since it may hold text that is not yet written.
func (a *app) runEditor(file string) error {
	editor := cmp.Or(os.Getenv("EDITOR"), os.Getenv("VISUAL"))
	words := []string{"sh", "-c", cmp.Or(editor, "vi") + ` "$@"`, "sh"}
	if _, err := exec.LookPath(editor); err == nil {
		words = []string{editor}
	} else if runtime.GOOS == "windows" {
		if words, err = shlex.Split(strings.ReplaceAll(editor, `\`, `\\`)); err != nil {
			return err
		} else if len(words) == 0 {
			words = []string{"notepad"}
		}
	}
	command := exec.Command(words[0], append(words[1:], file)...)
	command.Stdin, command.Stdout, command.Stderr = a.in, a.out, a.errOut
	return command.Run()
}
