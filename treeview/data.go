package treeview

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
)

func projectQuery(project mcpclient.ProjectID) mcpclient.Query {
	return mcpclient.Query{Project: project, Action: mcpclient.ActionGetProject}
}

// keys lists the members of an object in the project's data.
func (r *renderer) keys(at resource.Ref) []Node {
	if slices.ContainsFunc(at.Path, redact.IsSecretName) {
		return nil
	}
	data, err := r.dataAt(at)
	switch {
	case data.IsObject():
		members, more, pageErr := r.members(at, data, func(members []mcpclient.DataMember) bool { return len(members) >= r.shown() })
		pair := pairNames(members)
		nodes := r.page(len(members), func(i int) Node { return keyNode(at, pair, members[i]) })
		if more { // how many there are is not known yet
			nodes = append(nodes[:min(len(members), r.shown())], moreNode(r.id, 0, 0))
		}
		return r.finish(nodes, cmp.Or(err, pageErr), "No keys")
	case data.CutShort:
		return r.finish([]Node{emptyNode(r.id, "Too large to show here. Open it to see it.")}, err, "")
	}
	return r.finish(nil, err, cmp.Or(label(preview(gjson.Result{}, at.Path.String(), gjson.Parse(data.Value))), "No data"))
}

// members returns those of the object at a place, of which first is the service's
// first answer. It reads a large one page by page, until it has enough.
func (r *renderer) members(at resource.Ref, first mcpclient.Data, enough func([]mcpclient.DataMember) bool) (all []mcpclient.DataMember, more bool, err error) {
	seen := map[string]bool{}
	for page, after := first, ""; ; after = page.NextKey {
		if first.CutShort {
			var pageErr error
			page, pageErr = r.readData(at, mcpclient.KeysQuery(at.Project, at.Path, after), after == "")
			if err = cmp.Or(err, pageErr); !page.IsObject() && after == "" {
				return first.Members, false, err
			}
		}
		if !page.CutShort && page.IsObject() {
			for name, value := range gjson.Parse(page.Value).ForEach {
				page.Members = append(page.Members, mcpclient.DataMember{Key: name.Str, Value: value.Raw})
			}
		}
		before := len(all)
		for _, member := range page.Members {
			if !seen[member.Key] {
				all, seen[member.Key] = append(all, member), true
			}
		}
		switch {
		case after != "" && len(all) == before:
			return all, false, cmp.Or(err, error(mcpclient.Errorf(mcpclient.Service, "There are more keys, but the service lists only %d.", len(all))))
		case !page.MoreKeys || enough(all):
			return all, page.MoreKeys, err
		}
	}
}

// pairNames returns, as an object, the members that could mark another as a secret.
func pairNames(members []mcpclient.DataMember) gjson.Result {
	var names []string
	for _, member := range members {
		if member.Value != "" && redact.IsPairName(member.Key) {
			names = append(names, strconv.Quote(member.Key)+":"+member.Value)
		}
	}
	return gjson.Parse("{" + strings.Join(names, ",") + "}")
}

func keyNode(parent resource.Ref, pair gjson.Result, member mcpclient.DataMember) Node {
	at, name, value := parent.Child(member.Key), member.Key, gjson.Parse(member.Value)
	n := Node{
		ID: at.NodeID(), Kind: KindKey, Label: cmp.Or(label(name), `""`), Description: label(preview(pair, name, value)),
		Icon: IconValue, State: Leaf, Open: openDocument(at),
	}
	switch isLeftOut := !value.Exists(); {
	case redact.HidesMember(pair, name, value) || (isLeftOut && redact.IsSecretName(name)):
		n.Icon, n.Description = IconKey, redact.Mask
	case value.IsObject() || member.Type == "object" || (isLeftOut && member.Type == ""):
		n.Icon, n.State = IconObject, Collapsed
	case value.IsArray() || member.Type == "array":
		n.Icon = IconArray
	}
	return n
}

// dataAt walks down from the root, asking the service only where a node was too
// large to come whole. After a failed refresh it returns the old data and the error.
func (r *renderer) dataAt(at resource.Ref) (mcpclient.Data, error) {
	data, err := r.dataRoot(at.Project)
	addressable := len(mcpclient.AddressablePrefix(at.Path))
	for depth, key := range at.Path {
		parent, child := at, at
		parent.Path, child.Path = at.Path[:depth], at.Path[:depth+1]
		switch {
		case !data.IsObject():
			return mcpclient.Data{}, err
		case !data.CutShort:
			object := gjson.Parse(data.Value)
			value := member(object, key)
			if data.Value = value.Raw; redact.HidesMember(object, key, value) {
				return mcpclient.Data{Value: `"` + redact.Mask + `"`}, err
			}
		case depth < addressable:
			data, err = r.readData(child, mcpclient.DataQuery(at.Project, child.Path), true)
		default:
			data, err = r.memberWithoutPath(parent, data, key)
		}
	}
	return data, err
}

// memberWithoutPath looks for a member in the pages of its parent.
func (r *renderer) memberWithoutPath(parent resource.Ref, first mcpclient.Data, key string) (mcpclient.Data, error) {
	isIt := func(member mcpclient.DataMember) bool { return member.Key == key }
	members, _, err := r.members(parent, first, func(members []mcpclient.DataMember) bool { return slices.ContainsFunc(members, isIt) })
	switch i := slices.IndexFunc(members, isIt); {
	case i < 0:
		return mcpclient.Data{}, err
	case members[i].Value == "":
		return mcpclient.Data{}, mcpclient.Errorf(mcpclient.Invalid, "The service has no path for the key %q, and does not send its value with the others.", label(key))
	default:
		return mcpclient.Data{Value: members[i].Value}, err
	}
}

func member(object gjson.Result, key string) gjson.Result {
	for name, value := range object.ForEach {
		if name.Str == key {
			return value
		}
	}
	return gjson.Result{}
}

func (r *renderer) dataRoot(project mcpclient.ProjectID) (mcpclient.Data, error) {
	if r.options.Client.APIVersion() != mcpclient.Classic {
		if data, err := r.readData(resource.Data.Of(project), mcpclient.DataQuery(project, nil), true); !mcpclient.IsUnknownAction(err) {
			return data, err
		}
	}
	if r.mayWait && !r.loader.isCached(projectQuery(project)) {
		r.Settle(r.ctx) // the record may be about to travel with the next pages
	}
	answer := r.get(projectQuery(project))
	record, err := mcpclient.ProjectShape.Parse(answer.Value)
	return mcpclient.Data{Value: record.Field("data").Raw}, cmp.Or(answer.Err, err)
}

// readData gets an answer about a place. Only the first can be a user's value that looks like an outline.
func (r *renderer) readData(at resource.Ref, q mcpclient.Query, isFirst bool) (mcpclient.Data, error) {
	answer := r.get(q)
	data, err := mcpclient.ParseData(answer.Value)
	if data.Doubtful && isFirst {
		doubt := r.get(mcpclient.DoubtQuery(at.Project, at.Path))
		if doubt.Value == nil && !mcpclient.IsMissing(doubt.Err) {
			return mcpclient.Data{}, doubt.Err
		}
		data = data.Settle(doubt.Value)
	}
	return data, cmp.Or(answer.Err, err)
}
