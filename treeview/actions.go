package treeview

import (
	"cmp"
	"slices"
	"strings"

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

func (r *renderer) actions() []Node {
	source := r.options.Catalog
	r.view.refresh = append(r.view.refresh, source.Load)
	known, err := source.Current(), error(nil)
	if r.mayWait {
		known, err = source.Available(r.ctx)
	}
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
		err = cmp.Or(err, NoSuchNode(r.id))
	}
	return r.finish(nodes, err, "No actions")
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
