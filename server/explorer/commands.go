package explorer

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/uri"

	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// arguments are those of all the explorer's own commands. Like a node's, each is a string.
type arguments struct {
	Node string `json:"node"`
	URI  string `json:"uri"`
	// Stamp stands for the text and the base that the action was offered for.
	Stamp string `json:"stamp"`
	// Overwrite is the id of the failure whose conflicts the action names.
	Overwrite string `json:"overwrite"`
	Question  string `json:"question"`
	Choice    string `json:"choice"`
	Place     string `json:"place"`
}

// argumentsIn leaves empty what it cannot read, which no command acts on.
func argumentsIn(raw []jsontext.Value) (args arguments) {
	for _, object := range raw {
		_ = json.Unmarshal(object, &args)
	}
	return args
}

const commandPrefix = "explorer."

// CommandIDs lists the commands behind the explorer's own code actions.
func CommandIDs() (ids []string) {
	for _, name := range []string{"open", "expand", "collapse", "answer", "push", "reload", "showTheirs", "discard"} {
		ids = append(ids, command(name, "").Command)
	}
	return ids
}

func command(name, title string, arguments ...string) treeview.Command {
	return *treeview.NewCommand(commandPrefix+name, title, arguments...)
}

// OpenTree is the command that shows the explorer.
func OpenTree() treeview.Command { return command("open", "Open AgentStack explorer") }

// RunOwn runs one of [CommandIDs].
func (x *Explorer) RunOwn(ctx context.Context, id string, raw []jsontext.Value) (wire.CommandResult, error) {
	name, args := strings.TrimPrefix(id, treeview.CommandPrefix+commandPrefix), argumentsIn(raw)
	if name == "answer" {
		return x.answer(ctx, args)
	}
	return x.runAt(ctx, args.Place, func(ctx context.Context, ui session.UI) (wire.CommandResult, error) {
		x.mu.Lock()
		defer x.mu.Unlock()
		defer x.redraw()
		return x.runLocked(ctx, ui, name, args)
	})
}

func (x *Explorer) runLocked(ctx context.Context, ui session.UI, name string, args arguments) (none wire.CommandResult, _ error) {
	switch {
	case name == "expand" || name == "collapse":
		x.tree.expanded[args.Node] = name == "expand"
		return none, nil
	case name == "open" && Claims(uri.URI(args.URI)):
		return wire.CommandResult{URI: args.URI}, nil
	case name == "open":
		tree, err := x.treeFile()
		return wire.CommandResult{URI: string(tree)}, err
	}
	switch f := x.offered(args.URI, args.Stamp); {
	case f == nil:
	case name == "push":
		return x.push(ctx, ui, f, args.Overwrite)
	case name == "reload":
		err := x.reload(ctx, f)
		return wire.CommandResult{Message: "Reloaded " + f.Title + "."}, err
	case name == "showTheirs":
		theirs, err := x.copyTheirs(ctx, f)
		return wire.CommandResult{URI: string(theirs)}, err
	case name == "discard" && f.view == nil:
		return none, f.folder.remove(f.name)
	}
	return none, errStale
}
