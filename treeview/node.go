// Package treeview turns what the service knows into the nodes that every editor
// draws. Structure needs no network; figures and rows come from the client's
// cache, and a [Tree] announces the parents whose children have changed.
package treeview

import (
	"reflect"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

// A Node is one row of the tree.
type Node struct {
	ID          string    `json:"id" doc:"Unique and stable. Any id can be asked for without walking to it."`
	Kind        Kind      `json:"kind"`
	Label       string    `json:"label" doc:"One line of plain text."`
	Description string    `json:"description,omitzero" doc:"One line of plain text, shown dimmer beside the label."`
	Tooltip     string    `json:"tooltip,omitzero" doc:"Plain text, possibly several lines. Never Markdown."`
	Icon        Icon      `json:"icon" doc:"The id of a VS Code codicon."`
	State       State     `json:"state"`
	Open        *Command  `json:"open,omitzero" doc:"What a click does. It never writes to the service."`
	Actions     []Command `json:"actions,omitzero"`

	// Err is the failure that a node of kind error shows.
	Err error `json:"-"`
	// Record is a row's, for [Options.Actions]. It is gone once the node is served.
	Record mcpclient.Record `json:"-"`
}

// A Command is a call of workspace/executeCommand, as in LSP.
type Command struct {
	Command   string              `json:"command"`
	Title     string              `json:"title"`
	Arguments []map[string]string `json:"arguments,omitzero"`
}

// CommandPrefix starts the id of every command.
const CommandPrefix = "agentstack-mcp."

// NewCommand returns a call of the named command. Arguments are names and values in turn.
func NewCommand(name, title string, arguments ...string) *Command {
	c := &Command{Command: CommandPrefix + name, Title: title}
	if len(arguments) > 0 {
		named := map[string]string{}
		for i := 0; i+1 < len(arguments); i += 2 {
			named[arguments[i]] = arguments[i+1]
		}
		c.Arguments = []map[string]string{named}
	}
	return c
}

func openDocument(at resource.Ref) *Command {
	return NewCommand("openDocument", "Open", "uri", at.URI())
}

// State says whether a node has children, and whether they show at first.
type State string

// The states.
const (
	Leaf      State = "leaf"
	Collapsed State = "collapsed"
	Expanded  State = "expanded"
)

// Kind says what a node stands for. A section's kind is its name.
type Kind string

// The kinds, besides those of [resource.Branches], their rows and those rows' parts.
const (
	KindAccount         Kind = "account"
	KindSelectedProject Kind = "selectedProject"
	KindProjects        Kind = "projects"
	KindProject         Kind = "project"
	KindKey             Kind = "key"
	KindFinalEntry      Kind = "finalEntry" // of History, which cannot be undone
	KindRecord          Kind = "record"     // of a row that expands
	KindActions         Kind = "actions"
	KindDomain          Kind = "domain"
	KindAction          Kind = "action"
	KindDocs            Kind = "docs"
	KindLink            Kind = "link"
	KindCommand         Kind = "command"
	KindError           Kind = "error"
	KindEmpty           Kind = "empty"
	KindMore            Kind = "more"
)

// An Icon is the id of a VS Code codicon. Plugins that draw their own map the
// reference's list, so an icon is never renamed.
type Icon string

// The icons, besides those that package resource declares.
const (
	IconAccount Icon = "account"
	IconAction  Icon = "symbol-method"
	IconArray   Icon = "symbol-array"
	IconChecked Icon = "check"
	IconData    Icon = "database"
	IconDemo    Icon = "beaker"
	IconDocs    Icon = "book"
	IconEmpty   Icon = "info"
	IconError   Icon = "error"
	IconFolder  Icon = "folder"
	IconKey     Icon = "key"
	IconLink    Icon = "link-external"
	IconMore    Icon = "ellipsis"
	IconNew     Icon = "add"
	IconObject  Icon = "symbol-object"
	IconOff     Icon = "circle-slash"
	IconProject Icon = "project"
	IconSignIn  Icon = "sign-in"
	IconValue   Icon = "symbol-field"
)

const (
	maxLabelLength   = 120
	maxMessageLength = 500
	// rowsPerPage bounds the children of one answer: editors stall on thousands.
	rowsPerPage = mcpclient.PageSize
)

func label(text string) string { return mcpclient.Line(text, maxLabelLength) }

// placeholder is a child that stands for no resource. Its id ends in a segment that no escaped key or row id can be.
func placeholder(parent string, kind Kind, icon Icon, text string) Node {
	return Node{ID: parent + "/~" + string(kind), Kind: kind, Label: text, Icon: icon, State: Leaf}
}

// Parent returns the parent of an error, empty or more node, and any other id as it is.
func Parent(id string) string {
	for _, kind := range []Kind{KindError, KindEmpty, KindMore} {
		id = strings.TrimSuffix(id, "/~"+string(kind))
	}
	return id
}

// ParseID returns the place of a node that belongs to a project. A placeholder has its parent's.
func ParseID(id string) (resource.Ref, bool) { return resource.ParseNodeID(Parent(id)) }

func errorNode(parent string, err error) Node {
	n := placeholder(parent, KindError, IconError, mcpclient.Line(err.Error(), maxMessageLength))
	n.Err, n.Tooltip, n.Open = err, n.Label, NewCommand("refreshEcosystem", "Try Again", "node", parent)
	if mcpclient.KindOf(err) == mcpclient.Unauthorized {
		n.Open = CredentialRemedy(err)
	}
	return n
}

// NoSuchNode is the error for an id that names nothing.
func NoSuchNode(id string) error {
	return mcpclient.Errorf(mcpclient.NotFound, "There is no node %q.", label(id))
}

// CredentialRemedy returns the command that replaces a credential which is missing or was rejected.
func CredentialRemedy(err error) *Command {
	if mcpclient.ErrorOf(err).NeedsSignIn {
		return NewCommand("signIn", "Sign In")
	}
	return NewCommand("setApiKey", "Set API Key")
}

func emptyNode(parent, text string) Node { return placeholder(parent, KindEmpty, IconEmpty, text) }

// moreNode follows the children that are shown. The total is 0 if it is not known.
func moreNode(parent string, shown, total int) Node {
	n := placeholder(parent, KindMore, IconMore, "Load more…")
	n.Open = NewCommand("loadMore", "Load More", "node", parent)
	if total > shown {
		n.Description = resource.Number(shown) + " of " + resource.Number(total)
	}
	return n
}

func sameNodes(a, b []Node) bool {
	return slices.EqualFunc(a, b, func(x, y Node) bool {
		x.Err, y.Err = nil, nil // the label says all that an editor sees of it
		return reflect.DeepEqual(x, y)
	})
}
