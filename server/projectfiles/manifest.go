package projectfiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/mcpclient/resource"
)

const (
	// ManifestName is the file that makes a folder a project's.
	ManifestName = "agentstack-project.json"
	// formatVersion is that of the manifest, which covers the files beside it, and of each file in .synced.
	formatVersion = 1
)

// platformPaths are where the platform keeps its own state in a project's data.
var platformPaths = []rawjson.Path{{"config", "rbac"}, {"config", "field_access_policy"}, {"logic"}, {"assets", "items"}, {"ecosystem"}}

// recordKinds are those whose records can be files.
func recordKinds() []*resource.Kind {
	return slices.DeleteFunc(slices.Clone(resource.Branches()), func(k *resource.Kind) bool { return k.Create == "" || k.Update == "" })
}

// defaultManaged is what a new folder manages.
func defaultManaged() []resource.Ref {
	managed := []resource.Ref{{Kind: resource.Settings}}
	for _, kind := range slices.Backward(recordKinds()) {
		managed = append(managed, resource.Ref{Kind: kind})
	}
	return managed
}

func namesOf(refs []resource.Ref) (names []string) {
	for _, ref := range refs {
		names = append(names, ref.Name())
	}
	return names
}

func newManifest(managed []resource.Ref) string {
	return fmt.Sprintf("{\n  \"version\": %d,\n  \"manage\": [\"%s\"]\n}\n", formatVersion, strings.Join(namesOf(managed), `", "`))
}

func checkVersion(f *file) error {
	if err := f.needObject(); err != nil {
		return err
	}
	at := rawjson.Path{"version"}
	switch version := gjson.ParseBytes(rawjson.Get(f.value, at)); {
	case version.Type == gjson.Number && version.Num > formatVersion:
		return f.problem(at, "It has version %s, and this release reads version %d. Upgrade agentstack-sidecar.", show(version.Raw), formatVersion)
	case version.Num != formatVersion:
		return f.problem(at, `It needs "version": %d.`, formatVersion)
	}
	return nil
}

// parseManifest returns what is managed: parts of the data, and whole kinds of record.
func parseManifest(f *file) (managed []resource.Ref, _ error) {
	if err := checkVersion(f); err != nil {
		return nil, err
	}
	for key := range rawjson.Members(f.value) {
		if key != "version" && key != "manage" {
			return nil, f.problem(rawjson.Path{key}, `There is no setting %q. It takes "version" and "manage".`, show(key))
		}
	}
	at := rawjson.Path{"manage"}
	list := gjson.ParseBytes(rawjson.Get(f.value, at))
	if !list.IsArray() {
		return nil, f.problem(at, `It needs "manage", a list such as ["settings", "rules", "data/economy"].`)
	}
	for _, item := range list.Array() {
		ref, _ := resource.ParseName(item.Str)
		if reason := whyUnmanageable(ref, managed); reason != "" {
			return nil, f.problem(at, "%s cannot be managed: %s.", show(item.Raw), reason)
		}
		managed = append(managed, ref)
	}
	return managed, nil
}

func whyUnmanageable(ref resource.Ref, others []resource.Ref) string {
	root := ref.Root()
	switch {
	case len(root) == 0 && (ref.ID != "" || !slices.Contains(recordKinds(), ref.Kind)):
		return "the choices are " + strings.Join(namesOf(defaultManaged()), ", ") + " and data/KEY"
	case slices.ContainsFunc(platformPaths, root.HasPrefix):
		return "the platform keeps its own state there"
	case slices.ContainsFunc(root, redact.IsSecretName):
		return "its name says that it is a secret"
	case len(mcpclient.AddressablePrefix(root)) < len(root):
		return "the service has no path to it"
	}
	for _, other := range others {
		if strings.EqualFold(other.Name(), ref.Name()) || ref.IsData() && other.IsData() && root.Overlaps(other.Root()) {
			return "it overlaps " + other.Name()
		}
	}
	return ""
}

// platformPathsIn returns where the document at ref would show the platform's state.
func platformPathsIn(ref resource.Ref) (paths []rawjson.Path) {
	for _, path := range platformPaths {
		if ref.IsData() && path.HasPrefix(ref.Root()) {
			paths = append(paths, path[len(ref.Root()):])
		}
	}
	return paths
}

// mustBeObject reports whether the document at ref can hold nothing else.
func mustBeObject(ref resource.Ref) bool {
	return !ref.IsData() || slices.Equal(ref.Root(), resource.Settings.Root)
}

var emptyObject = jsontext.Value("{}")
