package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"agentstack-sidecar/server/explorer"
)

func (a *app) explorerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explorer",
		Short: "Print the path of the tree file, for editors with no plugin",
		Long: "Print the path of the tree file, for editors with no plugin.\n\n" +
			"The editor's own server takes the file over when it is opened, and applies\n" +
			"--demo, --base-url, --profile, --project and --read-only.",
		Example: `  hx "$(agentstack-sidecar explorer --demo)"`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			s := a.runner().Session
			if problem := s.Current().Problem; problem != nil {
				return problem
			}
			path, err := explorer.Prepare(s.Dirs().State, a.options().Flags)
			if err != nil {
				return fmt.Errorf("%w\nThe explorer needs a folder that you can write to. Name one in AGENTSTACK_SIDECAR_HOME.", err)
			}
			return a.print(map[string]string{"path": path}, path)
		},
	}
}
