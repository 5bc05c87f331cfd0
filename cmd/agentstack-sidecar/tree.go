package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/treeview"
)

// A branch is a node with the children that are printed.
type branch struct {
	treeview.Node
	Children []branch `json:"children,omitzero"`
}

func (a *app) treeCommand() *cobra.Command {
	var depth int
	var showIDs bool
	command := &cobra.Command{
		Use:     "tree [NODE]",
		Short:   "Print the tree, or every child of a node",
		Example: "  agentstack-sidecar tree --demo\n  agentstack-sidecar tree --demo project/4107/scheduler",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			r, err := a.begin(ctx)
			if err != nil {
				return err
			}
			if depth < 0 {
				return errors.New("--depth must not be negative")
			}
			top := ""
			if len(args) == 1 {
				top = args[0]
				if at, _ := treeview.ParseID(top); at.Kind != nil && at.Kind.List != nil && at.ID == "" && depth < 2 {
					return a.printList(ctx, r, at, showIDs)
				}
				r.Tree.LoadAll(top)
			}
			ownRow := startRow(ctx, r, top)
			// The first walk starts the reads whose figures the second one prints.
			branches := grow(ctx, r.Tree, top, depth)
			at, _ := treeview.ParseID(top)
			if top == "" {
				at.Project = r.Selected().ID
			}
			if (top == "" || at.Project != 0) && at.Kind == nil {
				if r.Tree.Settle(ctx); ctx.Err() != nil {
					return mcpclient.Interrupted(ctx)
				}
				if err := totalFailure(r, at.Project); err != nil {
					return err
				}
				branches, err = grow(ctx, r.Tree, top, depth), r.Tree.Failure(at.Project)
			}
			if len(branches) == 0 {
				branches = leaf(ctx, r.Tree, top)
			}
			if ownRow != nil {
				row := <-ownRow
				row.Children = branches
				branches = []branch{row}
			}
			for _, b := range branches {
				err = cmp.Or(err, b.Err)
			}
			if a.json && err == nil {
				return a.printJSON(map[string]any{"nodes": branches})
			} else if a.json || (err != nil && len(branches) == 1) {
				return err
			}
			out := bufio.NewWriter(a.out)
			printBranches(out, branches, "", top == "", showIDs)
			if flushErr := out.Flush(); err == nil {
				return flushErr
			}
			return err
		},
	}
	command.Flags().IntVar(&depth, "depth", 0, "how many levels to print (default: those that an editor shows at first)")
	command.Flags().BoolVar(&showIDs, "ids", false, "print each node's id")
	return command
}

// printList prints every row of a list. It goes past the tree's cache, which is not made for a million rows.
func (a *app) printList(ctx context.Context, r *session.Request, list resource.Ref, showIDs bool) error {
	pager, err := r.Client.Walk(ctx, *list.Kind.List, list.Project, nil)
	if err != nil {
		return err
	} else if a.json && pager.CutShort {
		return pager.Err()
	}
	node := func(i int) treeview.Node { return treeview.RowNode(list, i, pager.Rows[i]) }
	if a.json {
		node = func(i int) treeview.Node { return r.Tree.WholeRowNode(list, i, pager.Rows[i]) }
	}
	length := len(pager.Rows)
	if length == 0 {
		length, node = 1, func(int) treeview.Node { return treeview.NoRowsNode(list) }
	}
	if a.json {
		return writeNodes(a.out, length, node)
	}
	lines := make([]treeLine, length)
	for i := range lines {
		lines[i] = lineOf(branch{Node: node(i)}, showIDs)
	}
	out := bufio.NewWriter(a.out)
	printLines(out, lines, "", false, func(int, string) {})
	return cmp.Or(out.Flush(), pager.Err())
}

// writeNodes writes the rows of a list as JSON, one to a line. Drawing a row costs
// several times as much as reading it, so every core takes a share.
func writeNodes(out io.Writer, length int, node func(i int) treeview.Node) error {
	const rowsPerChunk = 1000
	chunks := make(chan chan []byte, runtime.GOMAXPROCS(0))
	go func() {
		defer close(chunks)
		for start := 0; start < length; start += rowsPerChunk {
			chunk := make(chan []byte, 1)
			chunks <- chunk
			go func() { chunk <- encodeNodes(start, min(start+rowsPerChunk, length), node) }()
		}
	}()
	buffered := bufio.NewWriter(out) // it keeps the first error for Flush
	_, _ = buffered.WriteString(`{"nodes": [`)
	for chunk := range chunks {
		_, _ = buffered.Write(<-chunk)
	}
	_, _ = buffered.WriteString("\n]}\n")
	return buffered.Flush()
}

// encodeNodes encodes a menu only when it changes: menus are most of the text,
// and one row's usually differs from the next one's only in the node's id.
func encodeNodes(start, end int, node func(i int) treeview.Node) (text []byte) {
	options := json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.SpaceAfterColon(true))
	var menu []treeview.Command
	var menuParts [][]byte // split at the id
	for i := start; i < end; i++ {
		n := node(i)
		id := rawjson.Quote(n.ID)
		if i == start || !slices.EqualFunc(menu, n.Actions, func(a, b treeview.Command) bool { return a.Command == b.Command }) {
			encoded, _ := json.Marshal(n.Actions, options) // strings cannot fail
			menu, menuParts = n.Actions, bytes.Split(encoded, id)
		}
		n.Actions = nil
		encoded, _ := json.Marshal(&n, options)
		if i == start {
			text = make([]byte, 0, (end-start)*4*len(encoded))
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "\n%s,\"actions\": %s}", encoded[:len(encoded)-1], bytes.Join(menuParts, id))
	}
	return text
}

func grow(ctx context.Context, tree *treeview.Tree, id string, depth int) []branch {
	nodes := tree.Children(ctx, id)
	branches := make([]branch, len(nodes))
	for i, node := range nodes {
		branches[i].Node = node
		showsAtFirst := node.State == treeview.Expanded || node.Kind == treeview.KindProjects
		// A row's parts cost several reads, so they are printed only when that row is asked for.
		if node.State != treeview.Leaf && !hasParts(node.ID) && (depth > 1 || (depth == 0 && showsAtFirst)) {
			branches[i].Children = grow(ctx, tree, node.ID, max(depth-1, 0))
		}
	}
	return branches
}

// hasParts reports whether a node is a row that expands, as a user's does.
func hasParts(id string) bool {
	at, _ := treeview.ParseID(id)
	return at.ID != "" && len(at.Path) == 0 && at.Kind.Parts != nil
}

// startRow starts reading a row that expands, beside its children. It returns nil for any other node.
func startRow(ctx context.Context, r *session.Request, id string) <-chan branch {
	if !hasParts(id) {
		return nil
	}
	at, _ := treeview.ParseID(id)
	row := make(chan branch, 1)
	go func() {
		record, err := at.Read(ctx, r.Client)
		node := r.Tree.WholeRowNode(at.Kind.Of(at.Project), 0, record)
		node.Err = err
		row <- branch{Node: node}
	}()
	return row
}

// leaf finds a node that has no children among its siblings, so that its own row can be printed.
func leaf(ctx context.Context, tree *treeview.Tree, id string) []branch {
	parent := id[:max(strings.LastIndex(id, "/"), 0)]
	tree.LoadAll(parent)
	for _, node := range tree.Children(ctx, parent) {
		if node.ID == id || node.Kind == treeview.KindError {
			return []branch{{Node: node}}
		}
	}
	return []branch{{Node: treeview.Node{Err: mcpclient.Errorf(mcpclient.NotFound, "There is no node %q.", mcpclient.Line(id, 200))}}}
}

// totalFailure is one that leaves no tree worth printing.
func totalFailure(r *session.Request, project mcpclient.ProjectID) error {
	switch {
	case !r.SignedIn():
		return cmp.Or(r.Trouble(), error(mcpclient.Errorf(mcpclient.Unauthorized, "%s You are signed out.", mcpclient.MessageUnauthorized)))
	case r.Tree.Failure(project) != nil:
		return r.Tree.Failure(0)
	}
	return nil
}

// A treeLine is what is printed of a node.
type treeLine struct {
	label, description, id string
	isError                bool
}

func lineOf(b branch, showID bool) treeLine {
	line := treeLine{label: b.Label, description: b.Description, isError: b.Err != nil}
	if showID {
		line.id = b.ID
	}
	return line
}

func printBranches(out *bufio.Writer, branches []branch, indent string, isRoot, showIDs bool) {
	lines := make([]treeLine, len(branches))
	for i, b := range branches {
		lines[i] = lineOf(b, showIDs)
	}
	printLines(out, lines, indent, isRoot, func(i int, indent string) { printBranches(out, branches[i].Children, indent, false, showIDs) })
}

// printLines prints siblings, and after each calls children with their indent.
func printLines(out *bufio.Writer, lines []treeLine, indent string, isRoot bool, children func(i int, indent string)) {
	faint, bold, red := color.New(color.Faint), color.New(color.Bold), color.New(color.FgRed)
	width := 0
	for _, line := range lines {
		if line.description != "" && !isRoot {
			width = min(max(width, utf8.RuneCountInString(line.label)), 48)
		}
	}
	for i, line := range lines {
		limb, below := "├── ", "│   "
		if isRoot {
			limb, below = "", ""
		} else if i == len(lines)-1 {
			limb, below = "└── ", "    "
		}
		text := line.label
		if line.description != "" {
			text += strings.Repeat(" ", max(width-utf8.RuneCountInString(text), 0))
		}
		if line.isError {
			text = red.Sprint(text)
		} else if isRoot {
			text = bold.Sprint(text)
		}
		if line.description != "" {
			text += "  " + faint.Sprint(line.description)
		}
		if line.id != "" {
			text += "  " + faint.Sprint("["+line.id+"]")
		}
		_, _ = out.WriteString(faint.Sprint(indent+limb) + text + "\n") // Flush has the error
		children(i, indent+below)
	}
}
