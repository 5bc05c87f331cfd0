package explorer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// rowAt returns the zero row unless the buffer is a tree, and is still the one that the request was about.
func (x *Explorer) rowAt(b wire.Buffer, at protocol.Position) row {
	v := x.views[b.URI]
	if v == nil || v.screen == nil || int(at.Line) >= len(v.screen.shown) {
		return row{}
	}
	found := v.screen.shown[at.Line]
	if lines := strings.SplitN(b.Text, "\n", int(at.Line)+2); b.Version != v.Version && (len(lines) <= int(at.Line) || lines[at.Line] != found.text) {
		return row{}
	}
	return found
}

// Hover returns plain text about a row or, on its first line, a copy, or "".
func (x *Explorer) Hover(b wire.Buffer, at protocol.Position) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch r, v := x.rowAt(b, at), x.views[b.URI]; {
	case r.node != nil:
		return cmp.Or(r.node.Tooltip, strings.TrimSpace(r.node.Label+"\n"+r.node.Description))
	case r.file != nil:
		return r.file.path()
	case v == nil || v.file == nil || at.Line > 0:
		return "" // in Emacs, a hover on every line would hide the diagnostics
	case v.file.ReadOnly:
		return v.file.Title + "\nA read-only copy."
	default:
		return v.file.Title + "\nA private copy. Saving it sends nothing; the Push code action does."
	}
}

// Definition returns the file that a row opens, or "". It does nothing else, since editors also ask on a mere hover.
func (x *Explorer) Definition(ctx context.Context, b wire.Buffer, at protocol.Position) (uri.URI, error) {
	x.mu.Lock()
	r := x.rowAt(b, at)
	if r.file != nil {
		defer x.mu.Unlock()
		return r.file.uri(), nil
	}
	x.mu.Unlock()
	if r.node == nil || r.node.Open == nil || len(r.node.Open.Arguments) == 0 || !strings.HasPrefix(r.node.Open.Arguments[0]["uri"], resource.Scheme) {
		return "", nil
	}
	return x.Copy(ctx, r.node.Open.Arguments[0]["uri"])
}

// Actions returns what can be done at a position, the likeliest first.
func (x *Explorer) Actions(b wire.Buffer, at protocol.Position) []treeview.Command {
	if strings.HasSuffix(string(b.URI), copySuffix) {
		x.reviewFiles()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	switch r, v := x.rowAt(b, at), x.views[b.URI]; {
	case x.asker.isAt(r.id) || x.asker.isAt(string(b.URI)):
		return x.asker.actions()
	case v == nil || v.problem != nil || isRunbook(string(b.URI)):
		return nil
	case v.file != nil:
		return offerAt(string(b.URI), x.copyActions(v.file, b.Text))
	case r.node != nil:
		return offerAt(r.id, x.tree.actions(*r.node))
	case r.file != nil:
		return r.file.rowActions()
	case r.id == headingRow || r.id == helpRow || r.id == gapRow:
		return offerAt(r.id, x.palette())
	}
	return nil
}

// palette returns the commands that belong on no row.
func (x *Explorer) palette() (palette []treeview.Command) {
	demo := "startDemo"
	if x.session.Current().Demo {
		demo = "stopDemo"
	}
	for _, name := range []string{"refreshEcosystem", demo, "copyDiagnosticsBundle"} {
		palette = append(palette, *treeview.NewCommand(name, commands.Named(name).Title))
	}
	return palette
}

func (t *tree) actions(n treeview.Node) (actions []treeview.Command) {
	if t.isExpanded(n) {
		actions = append(actions, command("collapse", "Collapse", "node", n.ID))
	} else if n.State != treeview.Leaf {
		actions = append(actions, command("expand", "Expand", "node", n.ID))
	}
	if n.Open != nil {
		actions = append(actions, *n.Open)
	}
	if len(actions) == 0 {
		// The first action is the one that a reflex chooses, so it must not be a write.
		actions = append(actions, *treeview.NewCommand("refreshEcosystem", "Refresh", "node", n.ID))
	}
	for _, action := range n.Actions {
		// Find needs typed words, and the editor can search an open list by itself.
		if action.Command != treeview.CommandPrefix+"find" && !slices.ContainsFunc(actions, func(c treeview.Command) bool { return c.Title == action.Title }) {
			actions = append(actions, action)
		}
	}
	return actions
}

// offerAt gives each command a second argument, which says where to put a question that it asks.
func offerAt(place string, actions []treeview.Command) []treeview.Command {
	for i, c := range actions {
		own := map[string]string{}
		if len(c.Arguments) > 0 {
			own = c.Arguments[0]
		}
		actions[i].Arguments = []map[string]string{own, {"place": place}}
	}
	return actions
}

func (f *file) rowActions() []treeview.Command {
	actions := []treeview.Command{command("open", "Open", "uri", string(f.uri()))}
	if f.view == nil {
		actions = append(actions, command("discard", "Discard these changes for good", "uri", string(f.uri()), "stamp", f.stamp(f.onDisk())))
	}
	return actions
}

// copyActions returns what can be done with a copy that holds text. Each title says all that its action does.
func (x *Explorer) copyActions(f *file, text string) (actions []treeview.Command) {
	at, err := resource.ParseURI(f.Document)
	if err != nil || f.Service != x.service() || f.pushing || text != f.text() {
		return nil
	}
	found := f.reviewOf(text)
	offered := []string{"uri", string(f.uri()), "stamp", f.stamp(text)}
	count := resource.Count(found.count, "change")
	what := count + " to " + x.projectName(at.Project)

	if found.count > 0 {
		actions = append(actions, command("push", "Push "+what, offered...))
	}
	if f.failure != nil && len(f.failure.conflicts) > 0 && found.isWork {
		actions = append(actions, command("showTheirs", "Show their text", offered...))
		if f.failure.isAbout(text) {
			theirs := mcpclient.Line(english.WordSeries(f.failure.conflicts, "and"), 120)
			actions = append(actions, command("push", "Overwrite their "+theirs+", and push "+what, append(offered, "overwrite", f.failure.id)...))
		}
	}
	switch {
	case found.count > 0:
		return append(actions, command("reload", "Discard "+count+" and reload", offered...))
	case found.isWork:
		return append(actions, command("reload", "Discard all edits and reload", offered...))
	}
	return append(actions, command("reload", "Reload", offered...))
}
