package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/server/projectfiles"
	"agentstack-sidecar/server/session"
)

func (a *app) fileCommands() []*cobra.Command {
	return []*cobra.Command{a.pullCommand(), a.planCommand(), a.applyCommand()}
}

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func (a *app) pullCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pull DIR", Short: "Write or update the project's files in a folder", Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		Long:    "Write or update the project's settings, rules, assets and tasks as files in a folder.\nEdits that have not been applied are kept.",
		Example: "  agentstack-sidecar pull --demo --project 4107 agentstack",
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := a.compare(command, projectfiles.Options{Folder: args[0], Pulling: true})
			if err != nil {
				return err
			}
			defer plan.Close()
			pulled, err := plan.Pull()
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(pulled)
			}
			return a.println(pulled.String())
		},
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
		RunE: func(command *cobra.Command, args []string) error {
			if !slices.Contains(formats, format) {
				return errors.New("--format must be text, markdown or json")
			} else if a.json && format != "json" && command.Flags().Changed("format") {
				return errors.New("--json and --format disagree")
			}
			o.Folder = args[0]
			plan, err := a.compare(command, o)
			if err != nil {
				return err
			}
			defer plan.Close()
			switch {
			case a.json || format == "json":
				err = a.printJSON(plan.JSON())
			case format == "markdown":
				_, err = io.WriteString(a.out, plan.Markdown())
			default:
				_, err = io.WriteString(a.out, plan.Text(isTerminal(a.out)))
			}
			if err == nil && failIfDifferent && plan.Counts() != (projectfiles.Counts{}) {
				return exitDifferent
			}
			return err
		},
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
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.runner().Session.CheckWritable(); err != nil {
				return err
			}
			o.Folder, o.Applying = args[0], true
			plan, err := a.compare(command, o)
			if err != nil {
				return err
			}
			defer plan.Close()
			return a.applyPlan(command.Context(), plan)
		},
	}
	addPlanFlags(command, &o)
	return command
}

// applyPlan shows the plan beside the question, even if standard output goes to a file.
func (a *app) applyPlan(ctx context.Context, plan *projectfiles.Plan) error {
	out := a.out
	if a.json || !a.yes && !isTerminal(a.out) {
		out = a.errOut
	}
	if plan.Counts() != (projectfiles.Counts{}) {
		if _, err := fmt.Fprintln(out, plan.Text(isTerminal(out))); err != nil {
			return err
		}
	}
	applied, err := plan.Apply(ctx, true)
	if err != nil {
		return err
	} else if a.json {
		return a.printJSON(applied)
	}
	return a.println(applied.Message)
}

func (a *app) compare(command *cobra.Command, o projectfiles.Options) (*projectfiles.Plan, error) {
	// An unset variable in a script must not mean the current folder, or no base.
	if strings.TrimSpace(o.Folder) == "" || command.Flags().Changed("base") && strings.TrimSpace(o.Base) == "" {
		return nil, errors.New("the name of a folder is empty")
	}
	o.Folder = filepath.Clean(o.Folder)
	ctx := command.Context()
	request, err := a.begin(ctx)
	if err != nil {
		return nil, err
	}
	if o.Project, err = request.Project(ctx, 0, session.Access(o.Applying)); err != nil {
		return nil, err
	}
	return projectfiles.Compare(ctx, a.runner().Changes, request, o)
}
