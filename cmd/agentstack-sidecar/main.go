// Command agentstack-sidecar serves AgentStack to editors over LSP, to coding
// agents over MCP, and to people and scripts on the command line.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
)

// version is set by the linker in a release.
var version string

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		limitMemory()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(new(app).run(ctx))
}

// app holds the flags that every subcommand shares.
type app struct {
	demo, readOnly, yes, json           bool
	baseURL, project, profile, logLevel string

	log     *zap.Logger
	started *commands.Runner
}

func (a *app) run(ctx context.Context) int {
	err := a.rootCommand().ExecuteContext(ctx)
	if a.started != nil {
		// The client's message names an editor's command, so a user who is signed out is told what to type.
		if conn := a.started.Session.Connection(); mcpclient.KindOf(err) == mcpclient.Unauthorized && !conn.SignedIn() && !slices.Contains(os.Args[1:], "login") {
			err = fmt.Errorf("%w Run agentstack-sidecar login%s, or try --demo.", err, conn.ProfileFlag())
		}
		a.started.Session.Close()
	}
	if err == nil {
		return 0
	}
	if quiet, ok := errors.AsType[exitCode](err); ok {
		return int(quiet)
	}
	message := printable(redact.Text(err.Error()))
	// A bad flag can stop the parser before it gets to --json.
	if a.json || slices.Contains(os.Args[1:], "--json") {
		_ = printJSON(failureOf(message, err)) // the exit code still tells
	} else {
		fmt.Fprintln(os.Stderr, "agentstack-sidecar:", message)
	}
	return int(exitCodeOf(err))
}

type failure struct {
	Error string         `json:"error"`
	Kind  mcpclient.Kind `json:"kind,omitzero"`
	// Of a failed save: the paths in conflict, those that landed, and every change with its values.
	Paths   []string      `json:"paths,omitzero"`
	Applied []string      `json:"applied,omitzero"`
	Changes []changes.Row `json:"changes,omitzero"`
}

func failureOf(message string, err error) failure {
	f := failure{Error: message, Kind: mcpclient.KindOf(err)}
	if failed, ok := errors.AsType[*changes.Failure](err); ok {
		f.Paths, f.Applied, f.Changes = failed.Paths, failed.Applied, changes.Rows(failed.Plan.Changes)
	}
	return f
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "agentstack-sidecar",
		Short: "AgentStack for every editor, agent and shell",
		Long: "AgentStack for every editor, agent and shell.\n\n" +
			"With no subcommand it speaks LSP on standard input and output.\n" +
			"To look around with no account, run: agentstack-sidecar tree --demo",
		Version:           programVersion(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: a.prepare,
		RunE:              a.serve,
	}
	addServeFlags(root)

	flags := root.PersistentFlags()
	flags.BoolVar(&a.demo, "demo", false, "use the built-in emulator, and touch no real credential or state")
	flags.StringVar(&a.baseURL, "base-url", "", "the service's MCP endpoint (default "+mcpclient.DefaultBaseURL+")")
	flags.StringVar(&a.project, "project", "", "the id or name of the project to work in")
	flags.StringVar(&a.profile, "profile", "", "which of your accounts on the service to use")
	flags.BoolVar(&a.readOnly, "read-only", false, "refuse every write")
	flags.BoolVarP(&a.yes, "yes", "y", false, "answer confirmations with yes")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.StringVar(&a.logLevel, "log-level", "", "debug, info, warn or error (default warn, or AGENTSTACK_LOG_LEVEL)")

	root.AddCommand(
		a.serveCommand(), a.mcpCommand(), a.explorerCommand(), a.emulatorCommand(),
		a.loginCommand(), a.logoutCommand(), a.statusCommand(), a.doctorCommand(), a.versionCommand(),
		a.treeCommand(), a.getCommand(), a.editCommand(), a.putCommand(), a.setCommand(), a.historyCommand(), a.undoCommand(),
		a.pullCommand(), a.planCommand(), a.applyCommand(),
		a.doCommand(), a.callCommand(), a.runCommand(),
	)
	return root
}

// prepare runs before every subcommand. After it, a.project is an id or "".
func (a *app) prepare(command *cobra.Command, _ []string) error {
	// An unset variable in a script must not mean the default project, account or server.
	for _, name := range []string{"project", "profile", "base-url"} {
		if flag := command.Root().PersistentFlags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty. Give it a value, or leave the flag out.", name)
		}
	}
	if err := a.startLog(); err != nil {
		return err
	}
	if _, err := strconv.ParseInt(strings.TrimSpace(a.project), 10, 64); err == nil || a.project == "" {
		return nil
	}
	return a.lookUpProject(command.Context())
}

// lookUpProject replaces the name in a.project with that project's id.
func (a *app) lookUpProject(ctx context.Context) error {
	options := a.options()
	delete(options.Flags, "projectId")
	s := session.New(options)
	defer s.Close()
	r, err := s.Begin(ctx, a.caller())
	if err != nil {
		return err
	}
	project, err := r.ProjectNamed(ctx, a.project)
	a.project = project.ID.String()
	return err
}

func (a *app) startLog() error {
	level, err := zapcore.ParseLevel(cmp.Or(a.logLevel, os.Getenv("AGENTSTACK_LOG_LEVEL"), "warn"))
	if err != nil {
		return err
	}
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	a.log = zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(redact.Writer(os.Stderr))), level))
	return nil
}

func (a *app) options() session.Options {
	flags := session.Layer{"baseUrl": a.baseURL, "projectId": a.project, "profile": a.profile}
	for name, set := range map[string]bool{"demo": a.demo, "readOnly": a.readOnly} {
		if set {
			flags[name] = "true"
		}
	}
	return session.Options{Version: programVersion(), Flags: flags, Getenv: os.Getenv, Environ: os.Environ, Log: a.log}
}

// runner returns the one runner of this process. Its workspace is the current folder.
func (a *app) runner() *commands.Runner {
	if a.started == nil {
		options := a.options()
		options.Workspace, _ = os.Getwd() // without one, the selection is shared
		a.started = commands.NewRunner(options)
	}
	return a.started
}

func (a *app) caller() session.Caller {
	return session.Caller{UI: terminal{}, Confirmed: a.yes, IsCLI: true}
}

// runFunc is the body of a subcommand.
type runFunc = func(command *cobra.Command, args []string) error

// connected makes the body of a subcommand that works on the service.
func (a *app) connected(run func(ctx context.Context, r *session.Request, args []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		r, err := a.runner().Session.Begin(command.Context(), a.caller())
		if err != nil {
			return err
		}
		return run(command.Context(), r, args)
	}
}

// An exitCode ends the program with nothing more to say. The codes follow the vendor's CLI.
type exitCode int

const (
	exitUsage exitCode = iota + 1
	exitCredential
	exitService
	exitPermission
	exitDifferent // plan --exit-code found changes or drift
)

func (c exitCode) Error() string { return "exit status " + strconv.Itoa(int(c)) }

// quietly ends the program as err would, where a report has already told of it.
func quietly(err error) error {
	if err == nil {
		return nil
	}
	return exitCodeOf(err)
}

func exitCodeOf(err error) exitCode {
	failed, ok := errors.AsType[*mcpclient.Error](err)
	if !ok {
		return exitUsage
	}
	switch failed.Kind {
	case mcpclient.Unauthorized, mcpclient.StoreUnavailable:
		return exitCredential
	case mcpclient.Forbidden, mcpclient.ReadOnly:
		return exitPermission
	case mcpclient.Invalid, mcpclient.ConfirmationRequired:
		if failed.Code == "" && failed.Status == 0 {
			return exitUsage // refused here, not by the service
		}
	default:
	}
	return exitService
}

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.print(map[string]string{"version": programVersion()}, "agentstack-sidecar "+programVersion())
		},
	}
}
