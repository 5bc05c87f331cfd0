package resource_test

import (
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"

	"agentstack-sidecar/mcpclient/resource"
)

func same(a, b resource.Ref) bool {
	return a.Project == b.Project && a.Kind == b.Kind && a.ID == b.ID && slices.Equal(a.Path, b.Path)
}

func FuzzRef(f *testing.F) {
	for _, seed := range [][2]string{
		{"config", "a.b"}, {"", "~more"}, {"é/😀", "%2F?#"}, {"project/1/data/~4", "\xff"}, {"projects/4107", "~"},
		{"agentstack:/project/4107/data/a~2Ecom.~.json", "a.com"}, {"agentstack:///project/1/rules/%7E20.json", ""}, {"data/ключ.b c", "x"},
	} {
		f.Add(seed[0], seed[1])
	}
	plain := regexp.MustCompile(`^agentstack:/project/4107/data/[\w~-]+\.[\w~-]+\.json$`)
	f.Fuzz(func(t *testing.T, first, second string) {
		made := resource.Data.Of(4107).Child(first).Child(second)
		if !plain.MatchString(made.URI()) {
			t.Errorf("an editor could rewrite %s", made.URI())
		}
		refs := []resource.Ref{made}
		if parsed, ok := resource.ParseNodeID(first); ok {
			refs = append(refs, parsed)
		}
		if parsed, err := resource.ParseURI(first); err == nil {
			refs = append(refs, parsed)
		}
		if parsed, ok := resource.ParseName(first); ok {
			parsed.Project = 7
			refs = append(refs, parsed)
		}
		for _, ref := range refs {
			if again, ok := resource.ParseNodeID(ref.NodeID()); !ok || !same(again, ref) {
				t.Errorf("%s reads as %+v", ref.NodeID(), again)
			}
			if !ref.HasDocument() || !utf8.ValidString(ref.ID+ref.Path.String()) {
				continue
			}
			if again, err := resource.ParseURI(ref.URI()); err != nil || !same(again, ref) {
				t.Errorf("%s reads as %+v: %v", ref.URI(), again, err)
			}
		}
	})
}

func TestPlacesWithoutADocumentAreRefused(t *testing.T) {
	for _, name := range []string{"nothing", "wallet/x", "buffs/b1", "rules/a.b", "rules/a/b", "rules/~", "data/a/b", "data/", ""} {
		if ref, ok := resource.ParseName(name); ok {
			t.Errorf("%q is taken for %+v", name, ref)
		}
	}
}

func TestEveryPlaceThatParsesHasATitle(t *testing.T) {
	for _, kind := range resource.Kinds() {
		for _, below := range []string{"", "/x", "/x/y"} {
			if ref, ok := resource.ParseNodeID(kind.Of(1).NodeID() + below); ok && ref.Title() == "" {
				t.Errorf("%s has no title", ref.NodeID())
			}
		}
	}
}
