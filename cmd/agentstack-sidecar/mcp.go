package main

import (
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/server/agent"
)

func (a *app) mcpCommand() *cobra.Command {
	var allow []string
	command := &cobra.Command{
		Use:   "mcp [--allow ACTION-GLOB...]",
		Short: "Serve tools to a coding agent, as an MCP server on standard input and output",
		Long: "Serve tools to a coding agent, as an MCP server on standard input and output.\n\n" +
			"Reads run. A write runs if --allow names it, or if you approve it when the agent's client asks.\n" +
			"Here --project is a hard boundary, and --yes has no effect.",
		Example: "  agentstack-sidecar mcp --project 4107 --allow 'assets.*' scheduler.create_task",
		RunE: func(command *cobra.Command, more []string) error {
			if len(more) > 0 && len(allow) == 0 {
				return fmt.Errorf("%q is not a flag. To allow that write, give --allow before it.", more[0])
			}
			policy, err := a.policy(append(allow, more...))
			if err != nil {
				return err
			}
			if a.yes {
				a.log.Warn("--yes approves none of a model's writes. Name those that may run with --allow.")
			}
			out := reserveStdout("Waiting for an agent to speak MCP here. To connect one, see: agentstack-sidecar mcp --help")
			return a.logged(agent.NewToolbox(a.runner(), policy).ServeMCP(command.Context(), os.Stdin, out))
		},
	}
	command.Flags().StringSliceVar(&allow, "allow", nil, "writes that need no approval, such as assets.create or 'crm.*'")
	return command
}

func (a *app) policy(allow []string) (agent.Policy, error) {
	policy := agent.Policy{Standalone: true}
	for _, pattern := range allow {
		if _, err := path.Match(pattern, ""); err != nil {
			return policy, fmt.Errorf("--allow %q is not a valid pattern.", pattern)
		}
		policy.Allow = append(policy.Allow, strings.TrimSpace(pattern))
	}
	settings := a.runner().Session.Current()
	if a.project != "" {
		policy.Boundary = settings.Project
	}
	return policy, settings.Problem
}
