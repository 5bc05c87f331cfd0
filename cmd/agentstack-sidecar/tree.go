package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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
		RunE: a.connected(func(ctx context.Context, r *session.Request, args []string) error {
			if depth < 0 {
				return errors.New("--depth must not be negative")
			}
			top := cmp.Or(args...)
			if at, _ := treeview.ParseID(top); at.IsList() && depth < 2 {
				return a.printList(ctx, r, at, showIDs)
			}
			branches, err := readTree(ctx, r, top, depth)
			if a.json && err == nil {
				return printJSON(map[string]any{"nodes": branches})
			} else if a.json || (err != nil && len(branches) <= 1) {
				return err
			}
			return cmp.Or(err, printLines(linesOf(branches, showIDs), top == ""))
		}),
	}
	command.Flags().IntVar(&depth, "depth", 0, "how many levels to print (default: those that an editor shows at first)")
	command.Flags().BoolVar(&showIDs, "ids", false, "print each node's id")
	return command
}

// readTree returns what is printed for a node, and the first failure among that.
func readTree(ctx context.Context, r *session.Request, top string, depth int) (branches []branch, err error) {
	at, _ := treeview.ParseID(top)
	switch {
	case at.HasParts():
		row, err := readRow(ctx, r, at, depth)
		return []branch{row}, err
	case top == "":
		at.Project = r.Selected().ID
	default:
		r.Tree.LoadAll(top)
	}
	// The first walk starts the reads whose figures the second one prints.
	branches = grow(ctx, r.Tree, top, depth)
	if (top == "" || at.Project != 0) && at.Kind == nil {
		if r.Tree.Settle(ctx); ctx.Err() != nil {
			return nil, mcpclient.Interrupted(ctx)
		}
		if err := totalFailure(r, at.Project); err != nil {
			return nil, err
		}
		branches, err = grow(ctx, r.Tree, top, depth), r.Tree.Failure(at.Project)
	}
	if len(branches) == 0 {
		branches = []branch{{Node: leaf(ctx, r.Tree, top)}}
	}
	for _, b := range branches {
		err = cmp.Or(err, b.Err)
	}
	return branches, err
}

// printList prints every row of a list. It goes past the tree's cache, which is not made for a million rows.
func (a *app) printList(ctx context.Context, r *session.Request, list resource.Ref, showIDs bool) error {
	pager, err := r.Client.Walk(ctx, *list.Kind.List, list.Project, nil)
	if err != nil {
		return err
	} else if a.json && pager.CutShort {
		return pager.Err()
	}
	draw := treeview.RowNode
	if a.json {
		draw = r.Tree.WholeRowNode
	}
	length, node := len(pager.Rows), func(i int) treeview.Node { return draw(list, i, pager.Rows[i]) }
	if length == 0 {
		length, node = 1, func(int) treeview.Node { return treeview.NoRowsNode(list) }
	}
	if a.json {
		return writeNodes(length, node)
	}
	lines := make([]treeLine, length)
	for i := range lines {
		lines[i] = lineOf(branch{Node: node(i)}, showIDs)
	}
	return cmp.Or(printLines(lines, false), pager.Err())
}

// writeNodes writes the rows of a list as JSON, one to a line. Drawing a row costs
// several times as much as reading it, so every core takes a share.
func writeNodes(length int, node func(i int) treeview.Node) error {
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
	buffered := bufio.NewWriter(os.Stdout) // it keeps the first error for Flush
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
		if at, _ := treeview.ParseID(node.ID); node.State != treeview.Leaf && !at.HasParts() && (depth > 1 || (depth == 0 && showsAtFirst)) {
			branches[i].Children = grow(ctx, tree, node.ID, max(depth-1, 0))
		}
	}
	return branches
}

// readRow returns a row that expands, with its parts. Only its list can show that it exists, and name it.
func readRow(ctx context.Context, r *session.Request, at resource.Ref, depth int) (branch, error) {
	parts := make(chan []branch, 1)
	go func() { parts <- grow(ctx, r.Tree, at.NodeID(), depth) }()
	record, err := at.Read(ctx, r.Client)
	return branch{r.Tree.WholeRowNode(at.Kind.Of(at.Project), 0, record), <-parts}, err
}

// leaf finds a node that has no children among its siblings, so that its own row can be printed.
func leaf(ctx context.Context, tree *treeview.Tree, id string) treeview.Node {
	parent := id[:max(strings.LastIndex(id, "/"), 0)]
	tree.LoadAll(parent)
	for _, node := range tree.Children(ctx, parent) {
		if node.ID == id || node.Kind == treeview.KindError {
			return node
		}
	}
	return treeview.Node{Err: treeview.NoSuchNode(id)}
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
	children               []treeLine
}

func linesOf(branches []branch, showIDs bool) (lines []treeLine) {
	for _, b := range branches {
		lines = append(lines, lineOf(b, showIDs))
	}
	return lines
}

func lineOf(b branch, showID bool) treeLine {
	line := treeLine{label: b.Label, description: b.Description, isError: b.Err != nil, children: linesOf(b.Children, showID)}
	if showID {
		line.id = b.ID
	}
	return line
}

func printLines(lines []treeLine, isRoot bool) error {
	out := bufio.NewWriter(os.Stdout)
	writeSiblings(out, lines, "", isRoot)
	return out.Flush()
}

func writeSiblings(out *bufio.Writer, lines []treeLine, indent string, isRoot bool) {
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
		if line.children != nil {
			writeSiblings(out, line.children, indent+below, false)
		}
	}
}
