package treeview

import (
	"cmp"
	"slices"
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
	if data.MoreKeys {
		data, err = r.fullData(at, len(at.Path), data)
	}
	var nodes []Node
	switch value := gjson.Parse(data.Value); {
	case data.CutShort:
		nodes = r.page(len(data.Keys), func(i int) Node { return keyNode(at.Child(data.Keys[i]), gjson.Result{}) })
		if len(nodes) == 0 {
			nodes = append(nodes, emptyNode(r.id, "Too large to list. Open it to see a part."))
		} else if data.MoreKeys && err == nil {
			err = mcpclient.Errorf(mcpclient.Service, "There are more keys, but the service lists only %d.", len(data.Keys))
		}
	case value.IsObject():
		members, shown := 0, r.shown()
		value.ForEach(func(name, member gjson.Result) bool {
			if members++; members <= shown {
				nodes = append(nodes, keyNode(at.Child(name.Str), member))
			}
			return true
		})
		nodes = r.withMore(nodes, members)
		if len(nodes) == 0 && err == nil {
			nodes = append(nodes, emptyNode(r.id, "No keys"))
		}
	case err == nil:
		nodes = append(nodes, emptyNode(r.id, cmp.Or(label(preview("", value)), "No data")))
	}
	if err != nil {
		nodes = append(nodes, errorNode(r.id, err))
	}
	return nodes
}

// keyNode draws a member. value does not exist if only an outline was read.
func keyNode(at resource.Ref, value gjson.Result) Node {
	name := at.Path[len(at.Path)-1]
	n := Node{
		ID: at.NodeID(), Kind: KindKey, Label: cmp.Or(label(name), `""`), Description: label(preview(name, value)),
		Icon: IconValue, State: Leaf, Open: openDocument(at.URI()),
	}
	switch {
	case isSecret(name, value) || (!value.Exists() && redact.IsSecretName(name)):
		n.Icon, n.Description = IconKey, redact.Mask
	case !value.Exists() || value.IsObject():
		n.Icon, n.State = IconObject, Collapsed
	case value.IsArray():
		n.Icon = IconArray
	}
	return n
}

// dataAt walks down from the root, asking the service only where a node was too
// large to come whole. After a failed refresh it returns the old data and the error.
func (r *renderer) dataAt(at resource.Ref) (mcpclient.Data, error) {
	data, err := r.dataRoot(at.Project)
	for depth, key := range at.Path {
		hasPath := key != "" && !strings.Contains(key, ".")
		if data.CutShort && !hasPath {
			data, err = r.fullData(at, depth, data)
		}
		switch {
		case !data.CutShort && data.Value == "":
			return data, err
		case !data.CutShort:
			data.Value = member(data.Value, key)
		case !hasPath:
			return mcpclient.Data{}, mcpclient.Errorf(mcpclient.Invalid, "The service cannot address the key %q, and its parent is too large to be read whole.", label(key))
		default:
			data, err = readData(r.get(mcpclient.DataQuery(at.Project, at.Path[:depth+1])))
		}
	}
	return data, err
}

// fullData asks for all of the node at a depth, where its outline does not lead on.
func (r *renderer) fullData(at resource.Ref, depth int, outline mcpclient.Data) (mcpclient.Data, error) {
	data, err := readData(r.get(mcpclient.FullDataQuery(at.Project, at.Path[:depth])))
	if data.Value == "" && !data.CutShort {
		return outline, err
	}
	return data, err
}

func member(object, key string) (raw string) {
	if parsed := gjson.Parse(object); parsed.IsObject() {
		parsed.ForEach(func(name, value gjson.Result) bool {
			if name.Str == key {
				raw = value.Raw
			}
			return raw == ""
		})
	}
	return raw
}

func (r *renderer) dataRoot(project mcpclient.ProjectID) (mcpclient.Data, error) {
	if r.options.Client.APIVersion() != mcpclient.Classic {
		if answer := r.get(mcpclient.DataQuery(project, nil)); !mcpclient.IsUnknownAction(answer.Err) {
			return readData(answer)
		}
	}
	if r.mayWait && !r.loader.isCached(projectQuery(project)) {
		r.loader.wait(r.ctx) // the record may be about to travel with the next pages
	}
	answer := r.get(projectQuery(project))
	record, err := mcpclient.ProjectShape.Parse(answer.Value)
	return mcpclient.Data{Value: record.Field("data").Raw}, cmp.Or(answer.Err, err)
}

func readData(answer mcpclient.Answer) (mcpclient.Data, error) {
	data, err := mcpclient.ParseData(answer.Value)
	return data, cmp.Or(answer.Err, err)
}
