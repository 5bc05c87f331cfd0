// Package commands declares every command once. LSP, the command line, the tree's
// menus, the plugins' manifests and the reference all follow from that table.
// A command takes named arguments, and asks only for those that it lacks.
package commands

import (
	"context"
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

	// On lists the kinds of node that offer it. A command about a row is offered by that row.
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

	// about, if set, is found before run is called.
	about *target
	// params are its own arguments, besides the one that names its row.
	params []param
	run    handler
}

type handler = func(context.Context, *Call) (Result, error)

// All returns the table.
var All = sync.OnceValue(func() []Command {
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
		group("Help", helpCommands()),
	)
})

// group completes the declarations of the commands under one heading.
func group(name string, parts ...[]Command) []Command {
	commands := slices.Concat(parts...)
	for i := range commands {
		c := &commands[i]
		c.Group = name
		if c.about != nil && c.about.kind != nil {
			c.On, c.params = on(treeview.Kind(c.about.kind.Noun)), slices.Insert(c.params, 0, c.about.param)
		}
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
		ID: c.ID(), Title: c.Title, Description: c.Doc, Params: describe(c.params), Writes: c.Writes,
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

// lists are the sections that hold rows, and the account's projects.
func lists() []*resource.Kind { return append(resource.Lists(), resource.Projects) }

// onLists returns the kinds of the nodes of lists.
func onLists() (kinds []treeview.Kind) {
	for _, list := range lists() {
		kinds = append(kinds, treeview.Kind(list.Name))
	}
	return kinds
}

// onBranch returns the kind of the node of a branch.
func onBranch(kind *resource.Kind) []treeview.Kind { return on(treeview.Kind(kind.Name)) }

func on(kinds ...treeview.Kind) []treeview.Kind { return kinds }
