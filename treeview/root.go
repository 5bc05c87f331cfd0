package treeview

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

func (r *renderer) root() []Node {
	documentation := Node{ID: "docs", Kind: KindDocs, Label: "Documentation", Icon: IconDocs, State: Collapsed}
	if !r.account.SignedIn || r.options.Client == nil {
		return append(r.waysIn(), documentation)
	}
	r.prefetch(r.account.Selected.ID)
	nodes := []Node{r.accountNode()}
	projects := Node{ID: resource.Projects.Name, Kind: KindProjects, Label: resource.Projects.Label, Icon: IconFolder, State: Expanded}
	listed := r.cachedPages(resource.Projects, 0)
	if selected := r.account.Selected; selected.ID != 0 {
		selected.Name = cmp.Or(nameAmong(r.withKeyed(listed.Rows), selected.ID), selected.Name)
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
	answer, _ := r.peek(profileQuery)
	if profile, err := mcpclient.ProfileShape.Parse(answer.Value); err == nil {
		n.Label, n.Description, n.Tooltip = cmp.Or(ProfileName(profile), n.Label), label(profile.Text("role")), tooltip(profile)
	}
	switch mcpclient.KindOf(answer.Err) {
	case mcpclient.Unauthorized:
		n.Description, n.Icon, n.Open = "key not accepted", IconError, CredentialRemedy(answer.Err)
		if n.Tooltip = answer.Err.Error(); needsSignIn(answer.Err) {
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

// ProfileName returns what to call an account, or "".
func ProfileName(profile mcpclient.Record) string {
	name := cmp.Or(profile.Text("email"), profile.Name())
	if name == "" && profile.ID != "" {
		name = "User " + profile.ID // the service may give nothing but the id
	}
	return label(name)
}

// AccountName returns the signed-in account's name if it has been read.
func (t *Tree) AccountName() string {
	if t.options.Client == nil {
		return ""
	}
	answer, _ := t.options.Client.Cache().Peek(profileQuery)
	profile, _ := mcpclient.ProfileShape.Parse(answer.Value)
	return ProfileName(profile)
}

func (r *renderer) projects() []Node {
	r.prefetch(r.account.Selected.ID)
	list := listing{pager: mcpclient.Projects.Pager(0)}
	if r.account.KeysOnly {
		list.pager.Done = true
	} else {
		list = r.list(resource.Projects, 0)
	}
	list.rows = r.withKeyed(list.rows)
	return r.listNodes(resource.Projects, list, func(project mcpclient.Record, n *Node) {
		n.ID = resource.Projects.Name + "/" + resource.Escape(project.ID)
		n.Open = NewCommand("selectProject", "Select Project", "projectId", project.ID)
		if project.ID == r.account.Selected.ID.String() {
			n.Icon, n.Description = IconChecked, resource.Join(n.Description, "selected")
		}
	})
}

// withKeyed adds the projects that have keys of their own to the account's, and
// drops rows such as "proj_1", which the service sends as placeholders.
func (r *renderer) withKeyed(listed []mcpclient.Record) []mcpclient.Record {
	rows := slices.DeleteFunc(slices.Clone(listed), func(row mcpclient.Record) bool {
		_, err := mcpclient.ParseProjectID(row.ID)
		return err != nil
	})
	for _, keyed := range r.account.KeyedProjects {
		if !slices.ContainsFunc(rows, func(row mcpclient.Record) bool { return row.ID == keyed.ID.String() }) {
			pager := mcpclient.Projects.Pager(0)
			if answer, _ := r.peek(ownNameQuery(keyed.ID)); answer.Value != nil && !answer.Outdated && pager.Add(answer.Value) == nil {
				keyed.Name = cmp.Or(nameAmong(pager.Rows, keyed.ID), keyed.Name)
			}
			rows = append(rows, mcpclient.NewRecord(keyed.ID.String(), mcpclient.Params{"id": keyed.ID, "name": keyed.Name}))
		}
	}
	return rows
}

// ownNameQuery lists projects with a project's own key, since no account may list that project.
func ownNameQuery(project mcpclient.ProjectID) mcpclient.Query {
	q := mcpclient.Projects.Pager(0).Next()
	q.Project = project
	return q
}

func nameAmong(projects []mcpclient.Record, id mcpclient.ProjectID) string {
	if at := slices.IndexFunc(projects, func(p mcpclient.Record) bool { return p.ID == id.String() }); at >= 0 {
		return projects[at].Name()
	}
	return ""
}

// KnownProject returns a project with its name, if that has been read.
func (t *Tree) KnownProject(id mcpclient.ProjectID) Project {
	if t.options.Client == nil {
		return Project{ID: id}
	}
	r := t.reader(context.Background())
	name := nameAmong(r.withKeyed(r.cachedPages(resource.Projects, 0).Rows), id)
	if id == r.account.Selected.ID {
		name = cmp.Or(name, r.account.Selected.Name)
	}
	return Project{id, name}
}

// Projects returns every project that can be reached, from the cache where it can.
// After a failure it returns those that it has, and the error.
func (t *Tree) Projects(ctx context.Context) ([]mcpclient.Record, error) {
	r := t.reader(ctx)
	pager := mcpclient.Projects.Pager(0)
	var err error
	for cache, isFirst := t.options.Client.Cache(), true; !pager.Done && !r.account.KeysOnly && err == nil; isFirst = false {
		// With nothing cached, the overlap can show the list's end in the same round trip.
		overlaps := isFirst && !t.loader.isCached(pager.Next())
		if overlaps {
			cache.Load(pager.Next(), pager.Overlap())
		}
		t.loader.readAhead(pager)
		answer := cache.Get(ctx, pager.Next())
		if err = answer.Err; answer.Value != nil {
			err = cmp.Or(pager.Add(answer.Value), err)
		}
		if overlaps && err == nil {
			pager.AddOverlap(cache.Get(ctx, pager.Overlap()).Value)
		}
	}
	return r.withKeyed(pager.Rows), err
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
