package treeview

import (
	"cmp"
	"slices"
	"strings"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/resource"
)

// ActionsID is the id of the catalog's branch. Below it are actions/DOMAIN and
// actions/DOMAIN/ACTION.
const ActionsID = "actions"

// ParseActionID returns the domain and the action that a node's id names, each "" if it names none.
func ParseActionID(id string) (domain, action string) {
	if rest, ok := strings.CutPrefix(Parent(id), ActionsID+"/"); ok {
		domain, action, _ = strings.Cut(rest, "/")
		domain, _ = resource.Unescape(domain)
		action, _ = resource.Unescape(action)
	}
	return domain, action
}

// AnnounceActions tells the editor that another catalog has arrived.
func (t *Tree) AnnounceActions() { t.Announce(t.servedUnder(ActionsID)...) }

func (t *Tree) refreshCatalog(id string) {
	if id == "" || strings.HasPrefix(id, ActionsID) {
		t.options.Catalog.Outdate()
	}
}

func (r *renderer) catalog() (*catalog.Catalog, error) {
	source := r.options.Catalog
	r.view.refresh = append(r.view.refresh, source.Load)
	if r.mayWait {
		return source.Available(r.ctx)
	}
	return source.Current(), nil
}

func (r *renderer) actions() []Node {
	known, err := r.catalog()
	domains := known.Domains()
	name, action := ParseActionID(r.id)
	var nodes []Node
	switch i := slices.IndexFunc(domains, func(d catalog.Domain) bool { return d.Name == name }); {
	case r.id == ActionsID:
		nodes = r.page(len(domains), func(i int) Node { return domainNode(domains[i]) })
	case action != "":
		return nil
	case i >= 0:
		nodes = r.page(len(domains[i].Actions), func(n int) Node { return actionNode(r.id, known, domains[i].Actions[n]) })
	default:
		err = cmp.Or(err, error(mcpclient.Errorf(mcpclient.NotFound, "There is no node %q.", label(r.id))))
	}
	if err != nil {
		return append(nodes, errorNode(r.id, err))
	}
	if len(nodes) == 0 {
		return []Node{emptyNode(r.id, "No actions")}
	}
	return nodes
}

func domainNode(domain catalog.Domain) Node {
	return Node{
		ID: ActionsID + "/" + resource.Escape(domain.Name), Kind: KindDomain, Label: domain.Name,
		Description: resource.Count(len(domain.Actions), "action"), Icon: IconFolder, State: Collapsed,
	}
}

func actionNode(parent string, known *catalog.Catalog, action *catalog.Action) Node {
	return Node{
		ID: parent + "/" + resource.Escape(action.ID), Kind: KindAction, Label: action.ID, Icon: IconAction, State: Leaf,
		Description: label(resource.Join(known.Risk(action.ID), action.Summary)), Tooltip: action.Summary,
		Open: NewCommand("describeAction", "Describe Action", "action", action.ID),
	}
}
