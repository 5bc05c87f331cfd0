package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/session"
)

const documentHelp = "DOCUMENT is data, settings, a name such as data/config.banner, rules/ID, assets/ID or users,\n" +
	"or a URI such as agentstack:/project/4107/data.json."

// The limit on a message from an editor holds for a file too.
const maxFileBytes = 128 << 20

func (a *app) documentCommands() []*cobra.Command {
	return []*cobra.Command{a.editCommand(), a.getCommand(), a.putCommand()}
}

func completeDocument(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return []string{"data", "settings"}, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) putCommand() *cobra.Command {
	var edit documents.Edit
	var baseFile string
	put := &cobra.Command{
		Use: "put DOCUMENT FILE --base FILE", Short: "Save the difference between two files",
		Long: "Save the difference between two files: the base, as get printed it, and your edited copy.\n" +
			"Other people's changes are kept. If one touches a path that you changed, nothing is written.\n\n" + documentHelp +
			"\nFILE may be - for standard input.",
		Example: "  agentstack-sidecar get --project 4107 settings > base.json\n" +
			"  sed 's/dark/light/' base.json | agentstack-sidecar put --project 4107 settings - --base base.json",
		Args: cobra.ExactArgs(2), ValidArgsFunction: completeDocument,
		RunE: func(command *cobra.Command, args []string) (err error) {
			if edit.Text, err = a.readDocumentFile(args[1]); err != nil {
				return err
			}
			if edit.Base, err = a.readDocumentFile(baseFile); err != nil {
				return err
			} else if edit.Base == "" {
				return fmt.Errorf("the base %s is empty", baseFile)
			}
			request, uri, err := a.beginOn(command.Context(), args[0], session.Writing)
			if err != nil {
				return err
			}
			edit.URI = uri
			return a.save(command.Context(), request, edit)
		},
	}
	put.Flags().StringVar(&baseFile, "base", "", "the text that FILE is an edit of")
	put.Flags().BoolVar(&edit.DryRun, "dry-run", false, "make every check and write nothing")
	put.Flags().BoolVar(&edit.Overwrite, "overwrite", false, "send the changed paths over a conflict")
	_ = put.MarkFlagRequired("base") // it fails only for a flag that does not exist
	return put
}

func (a *app) save(ctx context.Context, request *session.Request, edit documents.Edit) error {
	saved, err := a.runner().Documents.Save(ctx, request, edit)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(saved)
	}
	return a.println(saved.Message)
}

// beginOn starts a request about a document, as it is named on the command line.
func (a *app) beginOn(ctx context.Context, name string, access session.Access) (*session.Request, string, error) {
	request, err := a.begin(ctx)
	if err != nil {
		return nil, "", err
	}
	if strings.HasPrefix(name, resource.Scheme) {
		at, err := resource.ParseURI(name)
		if flag, _ := mcpclient.ParseProjectID(a.project); err == nil && a.project != "" && flag != at.Project {
			err = fmt.Errorf("the document is in project %s, but --project is %s", at.Project, a.project)
		}
		return request, name, err
	}
	at, ok := resource.ParseName(name)
	if !ok {
		return nil, "", fmt.Errorf("there is no document %q. %s", name, strings.ReplaceAll(documentHelp, "\n", " "))
	}
	if request.Demo {
		access = session.Reading // its selection is no remembered one, and nothing there is real
	}
	at.Project, err = request.Project(ctx, 0, access)
	return request, at.URI(), err
}

func (a *app) readDocumentFile(path string) (string, error) {
	file := a.in
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return "", err
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", err
	} else if len(content) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return jsonc.Decode(content)
}

// documentText reads the document that a command has opened.
func (a *app) documentText(ctx context.Context, uri string) (string, error) {
	document, err := a.runner().Documents.Read(ctx, a.runner().Session.BeginOffline(ctx, a.caller()), uri)
	if document.Incomplete != "" {
		fmt.Fprintln(a.errOut, document.Incomplete)
	}
	return document.Text, err
}
