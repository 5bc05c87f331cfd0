package treeview

import (
	"cmp"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

func (r *renderer) root() []Node {
	documentation := Node{ID: "docs", Kind: KindDocs, Label: "Documentation", Icon: IconDocs, State: Collapsed}
	if !r.account.SignedIn || r.cache == nil {
		return append(r.waysIn(), documentation)
	}
	r.prefetch(r.account.Selected.ID)
	nodes := []Node{r.accountNode()}
	projects := Node{ID: resource.Projects.Name, Kind: KindProjects, Label: resource.Projects.Label, Icon: IconFolder, State: Expanded}
	if selected := r.account.KnownProject(r.account.Selected.ID, r.peek); selected.ID != 0 {
		nodes = append(nodes, Node{
			ID: resource.Ref{Project: selected.ID}.NodeID(), Kind: KindSelectedProject, Icon: IconProject, State: Expanded,
			Label: cmp.Or(label(selected.Name), "Project "+selected.ID.String()), Description: selected.ID.String(),
		})
		projects.State = Collapsed
	}
	actions := Node{ID: ActionsID, Kind: KindActions, Label: "Actions", Icon: IconAction, State: Collapsed}
	return append(nodes, projects, actions, documentation)
}

func (r *renderer) waysIn() []Node {
	way := func(command, text, description string, icon Icon) Node {
		return Node{
			ID: "start/" + command, Kind: KindCommand, Label: text, Description: description,
			Icon: icon, State: Leaf, Open: NewCommand(command, text),
		}
	}
	var nodes []Node
	if r.account.Problem != nil {
		nodes = r.failure(r.account.Problem)
	}
	return append(nodes,
		way("signIn", "Sign in", "in the browser", IconSignIn),
		way("setApiKey", "Set API key", "paste one that you have", IconKey),
		way("createProjectAndGetKey", "Create a project", "no account needed", IconNew),
		way("startDemo", "Try the demo", "runs on this machine", IconDemo),
	)
}

func (r *renderer) accountNode() Node {
	n := Node{ID: "account", Kind: KindAccount, Label: "Account", Icon: IconAccount, State: Leaf}
	if r.account.KeysOnly {
		n.Description = "project keys only"
		return n
	}
	answer, _ := r.peek(resource.ProfileQuery)
	if profile, err := mcpclient.ProfileShape.Parse(answer.Value); err == nil {
		n.Label, n.Description, n.Tooltip = cmp.Or(resource.ProfileName(profile), n.Label), label(profile.Text("role")), tooltip(profile)
	}
	switch mcpclient.KindOf(answer.Err) {
	case mcpclient.Unauthorized:
		n.Description, n.Icon, n.Open = "key not accepted", IconError, CredentialRemedy(answer.Err)
		if n.Tooltip = answer.Err.Error(); mcpclient.ErrorOf(answer.Err).NeedsSignIn {
			n.Description = "sign-in has ended"
		}
	case mcpclient.Network, mcpclient.Timeout:
		n.Description, n.Tooltip = "offline", answer.Err.Error()
	default:
	}
	if r.account.Demo {
		n.Description, n.Icon = "demo", IconDemo
	}
	return n
}

func (r *renderer) projects() []Node {
	r.prefetch(r.account.Selected.ID)
	list, l := resource.Projects.Of(0), listing{pager: &mcpclient.Pager{}}
	if !r.account.KeysOnly {
		l = r.list(list)
	}
	l.rows = r.account.WithKeyed(l.rows, r.peek)
	nodes := r.listNodes(list, l)
	for i, project := range l.rows {
		n := &nodes[i]
		n.Open = NewCommand("selectProject", "Select Project", "projectId", project.ID)
		if project.ID == r.account.Selected.ID.String() {
			n.Icon, n.Description = IconChecked, resource.Join(n.Description, "selected")
		}
	}
	return nodes
}

// DocumentationURL is where the service's documentation starts.
const DocumentationURL = vendorDocs + "plugins/README.md"

const vendorDocs = "https://github.com/agentstacktech/AgentStack/blob/master/docs/"

func docs() []Node {
	link := func(name, text, url string) Node {
		return Node{
			ID: "docs/" + name, Kind: KindLink, Label: text, Tooltip: url, Icon: IconLink, State: Leaf,
			Open: NewCommand("openLink", "Open in Browser", "url", url),
		}
	}
	return []Node{
		link("overview", "How the MCP endpoint works", vendorDocs+"MCP_OVERVIEW.md"),
		link("capabilities", "Every action and its capability", vendorDocs+"MCP_CAPABILITY_MATRIX.md"),
		link("data", "Project and user data (8DNA)", vendorDocs+"architecture/DNA_KEY_VALUE_API.md"),
		link("plugins", "The vendor's plugins", DocumentationURL),
	}
}

// IsOutsideProjects reports whether a node is the root, or in a branch that is about no one project.
func IsOutsideProjects(id string) bool {
	branch, _, _ := strings.Cut(id, "/")
	return slices.Contains([]string{"", resource.Projects.Name}, Parent(id)) ||
		slices.Contains([]string{"account", "start", ActionsID, "docs"}, branch)
}
