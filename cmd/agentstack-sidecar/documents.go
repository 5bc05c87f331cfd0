package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/documents"
	"agentstack-sidecar/server/session"
)

const documentHelp = "DOCUMENT is data, settings, a name such as data/config.banner, rules/ID, assets/ID or users,\n" +
	"or a URI such as agentstack:/project/4107/data.json."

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
		RunE: a.connected(func(ctx context.Context, request *session.Request, args []string) (err error) {
			if edit.Text, err = readText(ctx, args[1]); err != nil {
				return err
			}
			if edit.Base, err = readText(ctx, baseFile); err != nil {
				return err
			} else if edit.Base == "" {
				return fmt.Errorf("the base %s is empty", baseFile)
			}
			at, err := a.document(ctx, request, args[0], session.Writing)
			if err != nil {
				return err
			}
			edit.URI = at.URI()
			err = a.save(ctx, request, edit)
			if failed, ok := errors.AsType[*changes.Failure](err); ok && len(failed.Plan.In(changes.Conflict)) > 0 && !edit.Overwrite {
				return fmt.Errorf("%w\nTo send your values over theirs, run the same command with --overwrite. To start from theirs, get %s again.", err, args[0])
			}
			return err
		}),
	}
	put.Flags().StringVar(&baseFile, "base", "", "the text that FILE is an edit of")
	put.Flags().BoolVar(&edit.DryRun, "dry-run", false, "make every check and write nothing")
	put.Flags().BoolVar(&edit.Overwrite, "overwrite", false, "send the changed paths over a conflict")
	_ = put.MarkFlagRequired("base") // it fails only for a flag that does not exist
	return put
}

func (a *app) save(ctx context.Context, request *session.Request, edit documents.Edit) error {
	saved, err := a.runner().Documents.Save(ctx, request, edit)
	if err != nil {
		return err
	}
	return a.printSaved(saved, edit.DryRun)
}

func (a *app) printSaved(saved documents.Saved, dryRun bool) error {
	switch {
	case a.json:
		return printJSON(struct {
			documents.Saved
			Changes []changes.Row `json:"changes"`
		}{saved, changes.Rows(saved.Plan.Changes)})
	case dryRun:
		return printText(saved.Message + "\n" + saved.Plan.Text(0))
	}
	return printText(saved.Message)
}

func (a *app) setCommand() *cobra.Command {
	var dryRun bool
	set := &cobra.Command{
		Use: "set PATH JSON", Short: "Save one value of the data",
		Long: "Save one value of the data, and make the objects on the way to it.\n\n" +
			"PATH is keys joined by dots, such as economy.tax_rate, or a name such as settings/banner.\n" +
			"JSON may be - for standard input. Text needs its quotes, and a negative number -- before it.",
		Example: "  agentstack-sidecar set --demo economy.tax_rate 1.25\n  agentstack-sidecar set --demo config.banner '\"Sale ends Friday\"'",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, request *session.Request, args []string) (err error) {
			name, text := args[0], args[1]
			if kind, _, _ := strings.Cut(name, "/"); kind == name || resource.Named(kind) == nil {
				// A key may be called json, which a document's name would drop.
				name = "data/" + strings.ReplaceAll(name, "/", resource.Escape("/")) + ".json"
			}
			if ref, ok := resource.ParseName(name); !ok || !ref.IsData() {
				return fmt.Errorf("%q is not a path of the data, such as economy.tax_rate", args[0])
			} else if strings.ContainsAny(args[0], "[]") {
				return fmt.Errorf("%q has a bracket. An array is set whole; in a key, write [ as ~5B and ] as ~5D", args[0])
			}
			if text == "-" {
				if text, err = readText(ctx, text); err != nil {
					return err
				}
			}
			at, err := a.document(ctx, request, name, session.Writing)
			if err != nil {
				return err
			}
			saved, err := a.runner().Documents.Set(ctx, request, at, text, dryRun)
			if err != nil {
				return err
			}
			return a.printSaved(saved, dryRun)
		}),
	}
	set.Flags().BoolVar(&dryRun, "dry-run", false, "make every check and write nothing")
	set.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w. Before a negative number, end the flags with --", err)
	})
	return set
}

// document returns the place of a document, as it is named on the command line.
func (a *app) document(ctx context.Context, request *session.Request, name string, access session.Access) (at resource.Ref, err error) {
	if strings.HasPrefix(name, resource.Scheme) {
		at, err = resource.ParseURI(name)
		if flag, _ := mcpclient.ParseProjectID(a.project); err == nil && a.project != "" && flag != at.Project {
			err = fmt.Errorf("the document is in project %s, but --project is %s", at.Project, a.project)
		}
		return at, err
	}
	at, ok := resource.ParseName(name)
	if !ok {
		return at, fmt.Errorf("there is no document %q. %s", name, strings.ReplaceAll(documentHelp, "\n", " "))
	}
	if request.Demo {
		access = session.Reading // its selection is no remembered one, and nothing there is real
	}
	at.Project, err = request.Project(ctx, 0, access)
	return at, err
}
