package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/google/shlex"
	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/session"
)

func (a *app) editCommand() *cobra.Command {
	return &cobra.Command{
		Use: "edit DOCUMENT", Short: "Open a document in your editor, and save what you change",
		Long: "Open a document in $VISUAL or else $EDITOR, and save what you change when the editor exits.\n" +
			"An editor with a window of its own must wait, as in VISUAL='code --wait'.\n" +
			"If the save fails, your text is kept and the message says where.\n\n" + documentHelp,
		Example: "  agentstack-sidecar edit --demo settings",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completeDocument,
		RunE: a.connected(a.edit),
	}
}

// hastyReturn is how soon an editor must return, with nothing changed, to be suspected of not having waited.
const hastyReturn = 5 * time.Second

func (a *app) edit(ctx context.Context, request *session.Request, args []string) error {
	if err := request.Session.CheckWritable(); err != nil {
		return err
	}
	at, err := a.document(ctx, request, args[0], session.Writing)
	if err != nil {
		return err
	}
	uri := at.URI()
	if !at.Writable() {
		return documents.ReadOnlyError(uri)
	}
	document, err := a.runner().Documents.Read(ctx, request, uri)
	if err != nil {
		return err
	} else if document.Incomplete != "" {
		return mcpclient.Errorf(mcpclient.ReadOnly, "%s", document.Incomplete)
	}
	d, err := newDraft(request.Dirs.State, at, document.Text)
	if err != nil {
		return err
	}

	started := time.Now()
	err = a.editAndSave(ctx, request, d, documents.Edit{URI: uri, Version: document.Version})
	left, _ := os.ReadFile(d.text)
	switch untouched := string(left) == document.Text; {
	case untouched && err == nil && time.Since(started) < hastyReturn:
		fmt.Fprintf(os.Stderr, "The editor returned at once. If its window is still open, make it wait next time, as in VISUAL='code --wait'.\n"+
			"The text stays in %s\nTo save what you change there:\n  %s\n", d.text, d.putCommand(request, uri))
		return nil
	case untouched || err == nil:
		return errors.Join(err, os.RemoveAll(d.folder))
	}
	if partial, ok := errors.AsType[*documents.SaveError](err); ok && partial.Base != nil {
		err = errors.Join(err, privatefile.Write(d.base, []byte(rawjson.Format(partial.Base))))
	}
	advice := ""
	if mcpclient.KindOf(err) == mcpclient.Conflict {
		advice = ", adding --overwrite to replace the other changes to those paths"
	}
	return fmt.Errorf("%w\nYour text is kept in %s\nTo try again%s:\n  %s", err, d.text, advice, d.putCommand(request, uri))
}

// editAndSave offers a person at a terminal another try at a text that was refused.
func (a *app) editAndSave(ctx context.Context, request *session.Request, d draft, edit documents.Edit) (err error) {
	for {
		if err := runEditor(d.text); err != nil {
			return fmt.Errorf("nothing was saved, because the editor failed: %w", err)
		}
		if edit.Text, err = readText(ctx, d.text); err != nil {
			return err
		}
		err = a.save(ctx, request, edit)
		_, afterChecks := errors.AsType[*documents.SaveError](err)
		if afterChecks || mcpclient.KindOf(err) != mcpclient.Invalid || a.yes || request.UI.Confirm(ctx, err.Error()+" Edit it again?", "Edit") != nil {
			return err
		}
	}
}

// runEditor takes $VISUAL or $EDITOR as git does: a command line, to which the file is added.
// No signal stops it from here, since it may hold text that is not yet written.
func runEditor(file string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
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
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}
