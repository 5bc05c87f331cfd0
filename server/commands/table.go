// Package commands declares every command once. LSP, the command line, the tree's
// menus, the plugins' manifests and the reference all follow from that table.
// A command takes named arguments, and asks only for those that it lacks.
package commands

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// Result is what a command has to show.
type Result = wire.CommandResult

// A Command is one row of the table.
type Command struct {
	Name   string
	Title  string
	Doc    string
	Group  string
	Writes bool // it may change something on the service
	// MayOnlyRead commands meet the read-only guard only once they know that they write.
	MayOnlyRead bool
	// Offline commands run even when the settings allow no client.
	Offline bool

	// On lists the kinds of node that offer it.
	On []treeview.Kind
	// When, if set, says which rows it applies to. Only those offer it, and only those are offered to it.
	When func(row mcpclient.Record) bool

	Icon    string
	Hidden  bool
	Inline  bool
	Subject wire.Subject
	// Positional names the arguments of the vendor's form, [4107, "task-1"].
	// The default is projectId, then the command's own.
	Positional []string

	run handler
}

// A handler runs a command on its own arguments, which are a struct.
type handler struct {
	arguments reflect.Type
	call      func(ctx context.Context, c *Call, arguments any) (Result, error)
}

// with makes a handler. Each field of A is an argument: a string, a bool or a pointer to one, a
// [wire.ID] or a [JSONText], with a json tag for its name and a doc tag.
func with[A any](run func(context.Context, *Call, A) (Result, error)) handler {
	return handler{reflect.TypeFor[A](), func(ctx context.Context, c *Call, arguments any) (Result, error) {
		return run(ctx, c, *arguments.(*A))
	}}
}

// plain makes a handler for a command with no arguments of its own.
func plain(run func(context.Context, *Call) (Result, error)) handler {
	return with(func(ctx context.Context, c *Call, _ struct{}) (Result, error) { return run(ctx, c) })
}

// All returns the table.
var All func() []Command

// The table is set here because its commands lead back to it, through the tree's menus.
func init() {
	All = sync.OnceValue(func() []Command {
		return slices.Concat(
			group("Account", accountCommands(), demoCommands()),
			group("Project", projectCommands(), findCommands()),
			group("Documents", documentCommands()),
			group("History", historyCommands()),
			group("Lists", listCommands(), exportCommands()),
			group("Scheduler", schedulerCommands()),
			group("Users", buffCommands(), userCommands()),
			group("Money", paymentCommands()),
			group("Rules and assets", ruleCommands(), assetCommands()),
			group("Sandboxes", sandboxCommands()),
			group("Files", fileCommands()),
			group("Any action", actionCommands()),
			group("Help", helpCommands(), diagnosticsCommands()),
		)
	})
}

func group(name string, parts ...[]Command) []Command {
	commands := slices.Concat(parts...)
	for i := range commands {
		commands[i].Group = name
	}
	return commands
}

// Named returns the command with this id or bare name, or nil.
func Named(id string) *Command {
	all := All()
	if at := slices.IndexFunc(all, func(c Command) bool { return c.Name == strings.TrimPrefix(id, treeview.CommandPrefix) }); at >= 0 {
		return &all[at]
	}
	return nil
}

// ID returns the command's id in LSP.
func (c *Command) ID() string { return treeview.CommandPrefix + c.Name }

// Info describes the command for plugins.
func (c *Command) Info() wire.CommandInfo {
	return wire.CommandInfo{
		ID: c.ID(), Title: c.Title, Description: c.Doc, Params: paramsOf(c.run.arguments), Writes: c.Writes,
		Icon: c.Icon, Hidden: c.Hidden, Inline: c.Inline, Subject: c.Subject,
	}
}

// List describes every command.
func List() (list wire.CommandList) {
	for _, command := range All() {
		list.Commands = append(list.Commands, command.Info())
	}
	return list
}

func (c *Command) appliesTo(row mcpclient.Record) bool { return c.When == nil || c.When(row) }

// nodeActions returns the menu of a node.
func nodeActions(n treeview.Node) []treeview.Command {
	var actions []treeview.Command
	var arguments []map[string]string
	for i, all := 0, All(); i < len(all); i++ {
		if slices.Contains(all[i].On, n.Kind) && all[i].appliesTo(n.Record) {
			if arguments == nil {
				arguments = []map[string]string{{"node": n.ID}}
			}
			actions = append(actions, treeview.Command{Command: all[i].ID(), Title: all[i].Title, Arguments: arguments})
		}
	}
	return actions
}

// listKinds are the kinds of the sections that hold rows.
func listKinds() (kinds []treeview.Kind) {
	for _, section := range resource.Branches() {
		if section.List != nil {
			kinds = append(kinds, treeview.Kind(section.Name))
		}
	}
	return kinds
}

func on(kinds ...treeview.Kind) []treeview.Kind { return kinds }
