package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/server/projectfiles"
	"agentstack-sidecar/server/session"
)

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func (a *app) pullCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pull DIR", Short: "Write or update the project's files in a folder", Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		Long:    "Write or update the project's settings, rules, assets and tasks as files in a folder.\nEdits that have not been applied are kept.",
		Example: "  agentstack-sidecar pull --demo --project 4107 agentstack",
		RunE: a.onFolder(&projectfiles.Options{Pulling: true}, session.Reading, func(_ context.Context, plan *projectfiles.Plan) error {
			pulled, err := plan.Pull()
			if err != nil {
				return err
			}
			return a.print(pulled, pulled.String())
		}),
	}
}

func addPlanFlags(command *cobra.Command, o *projectfiles.Options) {
	command.Flags().StringVar(&o.Base, "base", "", "compare with this earlier revision of the folder, in place of the last pull or apply")
	command.Flags().BoolVar(&o.Prune, "prune", false, "delete the records and values that were taken out of the files")
	command.Flags().BoolVar(&o.Overwrite, "overwrite", false, "settle each conflict in favour of the files")
	_ = command.MarkFlagDirname("base") // the flag exists
}

func (a *app) planCommand() *cobra.Command {
	var o projectfiles.Options
	var format string
	var failIfDifferent bool
	formats := []string{"text", "markdown", "json"}
	command := &cobra.Command{
		Use: "plan DIR", Short: "Show what apply would do, and what has changed on the service", Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		Example: "  agentstack-sidecar plan --project Harbor agentstack\n  agentstack-sidecar plan --project 4107 --format markdown agentstack",
		PreRunE: func(command *cobra.Command, _ []string) error {
			if !slices.Contains(formats, format) {
				return errors.New("--format must be text, markdown or json")
			} else if a.json && format != "json" && command.Flags().Changed("format") {
				return errTwoFormats
			}
			return nil
		},
		RunE: a.onFolder(&o, session.Reading, func(_ context.Context, plan *projectfiles.Plan) (err error) {
			switch {
			case a.json || format == "json":
				err = printJSON(plan.JSON())
			case format == "markdown":
				_, err = fmt.Print(plan.Markdown())
			default:
				_, err = fmt.Print(plan.Text(isTerminal(os.Stdout)))
			}
			if err == nil && failIfDifferent && plan.Counts() != (projectfiles.Counts{}) {
				return exitDifferent
			}
			return err
		}),
	}
	addPlanFlags(command, &o)
	command.Flags().BoolVar(&failIfDifferent, "exit-code", false, "exit with 5 if there are changes or drift")
	command.Flags().StringVar(&format, "format", formats[0], strings.Join(formats, ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return command
}

func (a *app) applyCommand() *cobra.Command {
	var o projectfiles.Options
	command := &cobra.Command{
		Use: "apply DIR", Short: "Show the plan, ask, and make the project as its files say", Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		Example: "  agentstack-sidecar apply --project Harbor agentstack",
		PreRunE: func(*cobra.Command, []string) error { return a.runner().Session.CheckWritable() },
		RunE:    a.onFolder(&o, session.Writing, a.applyPlan),
	}
	addPlanFlags(command, &o)
	return command
}

// applyPlan shows the plan beside the question, even if standard output goes to a file.
func (a *app) applyPlan(ctx context.Context, plan *projectfiles.Plan) error {
	out := os.Stdout
	if a.json || !a.yes && !isTerminal(os.Stdout) {
		out = os.Stderr
	}
	if plan.Counts() != (projectfiles.Counts{}) {
		if _, err := fmt.Fprintln(out, plan.Text(isTerminal(out))); err != nil {
			return err
		}
	}
	applied, err := plan.Apply(ctx, true)
	if err != nil {
		return err
	}
	return a.print(applied, applied.Message)
}

// onFolder makes the body of a subcommand that starts by comparing a folder with the project.
func (a *app) onFolder(o *projectfiles.Options, access session.Access, run func(context.Context, *projectfiles.Plan) error) runFunc {
	compare := a.connected(func(ctx context.Context, request *session.Request, _ []string) (err error) {
		if o.Project, err = request.Project(ctx, 0, access); err != nil {
			return err
		}
		plan, err := projectfiles.Compare(ctx, a.runner().Changes, request, *o)
		if err != nil {
			return err
		}
		defer plan.Close()
		return run(ctx, plan)
	})
	return func(command *cobra.Command, args []string) error {
		// An unset variable in a script must not mean the current folder, or no base.
		if strings.TrimSpace(args[0]) == "" || command.Flags().Changed("base") && strings.TrimSpace(o.Base) == "" {
			return errors.New("the name of a folder is empty")
		}
		o.Folder = filepath.Clean(args[0])
		return compare(command, args)
	}
}
