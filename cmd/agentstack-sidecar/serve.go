package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"agentstack-sidecar/server"
	"agentstack-sidecar/server/rpc"
)

func (a *app) serveCommand() *cobra.Command {
	serve := &cobra.Command{Use: "serve", Short: "Speak LSP on standard input and output (the default)", Args: cobra.NoArgs, RunE: a.serve}
	addServeFlags(serve)
	return serve
}

// addServeFlags accepts what LSP clients add to a server's command line.
func addServeFlags(command *cobra.Command) {
	command.Flags().Bool("stdio", false, "accepted for LSP clients; there is no other transport")
	command.Flags().Int("clientProcessId", 0, "")
	command.Flags().Lookup("clientProcessId").Hidden = true
}

func (a *app) serve(command *cobra.Command, _ []string) error {
	out := reserveStdout("Waiting for an editor to speak LSP here. For the command line, run: agentstack-sidecar --help")
	return a.logged(server.Serve(command.Context(), os.Stdin, out, a.options()))
}

// reserveStdout returns standard output for a protocol alone: whatever a library or a child process
// prints goes to standard error, and a closed pipe is an error that allows clean-up.
// A person who has started the server by hand gets the hint.
func reserveStdout(hint string) *os.File {
	if isTerminal(os.Stdin) {
		remark(hint)
	}
	out := os.Stdout
	os.Stdout = os.Stderr
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return out
}

// logged ends a server, whose failure goes to the log.
func (a *app) logged(err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, rpc.ErrExitWithoutShutdown) {
		a.log.Error(err.Error())
	}
	return exitUsage
}
