package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient/auth"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/doctor"
	"agentstack-sidecar/server/jsonc"
)

// errLoginUsage stands in for cobra's own messages, which would repeat what may be a key.
var errLoginUsage = errors.New("login takes no key as an argument, which other users could see; --with-key reads it from standard input")

func (a *app) loginCommand() *cobra.Command {
	var withKey bool
	command := &cobra.Command{
		Use:   "login",
		Short: "Sign in, for every editor and agent on this machine",
		Long: "Sign in through the browser, or with a key, for every editor and agent on this machine.\n\n" +
			"With --with-key and --project, the key is that project's own.\n" +
			"With --profile, the sign-in is kept beside your others, and used whenever you give that name.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errLoginUsage
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if !withKey {
				return a.do(command.Context(), "signIn", commands.Arguments{})
			}
			arguments := a.projectArgument()
			if !isTerminal(os.Stdin) {
				key, err := readKey(command.Context())
				if err != nil {
					return err
				}
				arguments["value"] = rawjson.Quote(key.Secret)
			}
			return a.do(command.Context(), "setApiKey", arguments)
		},
	}
	command.Flags().BoolVar(&withKey, "with-key", false, "read an API key from standard input, or ask for it without echo")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.Contains(err.Error(), `"--with-key" flag`) {
			return errLoginUsage
		}
		return err
	})
	return command
}

func readKey(ctx context.Context) (auth.Credential, error) {
	content, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, 4*auth.MaxKeyBytes)) })
	text, undecodable := jsonc.Decode(content)
	if err = cmp.Or(err, undecodable); err != nil {
		return auth.Credential{}, fmt.Errorf("cannot read the key: %w", err)
	}
	return auth.ParseKey(text)
}

// projectArgument makes a command about the key of the project that --project names.
func (a *app) projectArgument() commands.Arguments {
	if a.project == "" {
		return commands.Arguments{}
	}
	return commands.Arguments{"projectId": rawjson.Quote(a.project)} // the command refuses what is no id
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "Forget the stored credentials, or with --project that project's key", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.do(command.Context(), "signOut", a.projectArgument())
		},
	}
}

func (a *app) doctorCommand() *cobra.Command {
	var contract bool
	command := &cobra.Command{
		Use: "doctor", Short: "Check the setup, and print a report that holds no secret", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			r := a.runner().Session.BeginOffline(ctx, a.caller())
			report := doctor.Examine(ctx, r)
			if contract {
				report.CheckAssumptions(ctx, r)
			}
			return cmp.Or(a.print(report, report.String()), quietly(report.Err()))
		},
	}
	command.Flags().BoolVar(&contract, "contract", false, "also check, by reads and dry runs, what this program assumes about the service")
	return command
}
