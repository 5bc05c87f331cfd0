package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/server/commands"
)

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	// Git may check text out with CRLF.
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for name, want := range generate() {
		if diff := cmp.Diff(read(t, name), strings.ReplaceAll(string(want), "\r\n", "\n")); diff != "" {
			t.Errorf("%s is stale; run go generate ./server/reference (-have +want):\n%s", name, diff)
		}
	}
}

// The welcome view, the title bar and the key binding are written by hand.
func TestManifestNamesOnlyCommandsThatExist(t *testing.T) {
	for _, match := range regexp.MustCompile(`command(?:": "|:)(agentstack-mcp\.\w+)`).FindAllStringSubmatch(read(t, manifestPath), -1) {
		if commands.Named(match[1]) == nil {
			t.Errorf("package.json names %s, which is no command", match[1])
		}
	}
}

func TestWorkspaceChoosesOnlyTheProject(t *testing.T) {
	var open []string
	for _, category := range gjson.Get(read(t, manifestPath), "contributes.configuration").Array() {
		for name, schema := range category.Get("properties").Map() {
			if scope := schema.Get("scope").Str; scope != "machine" && scope != "application" {
				open = append(open, name)
			}
		}
	}
	if !slices.Equal(open, []string{"agentstack-mcp.projectId"}) {
		t.Errorf("a workspace can set %v", open)
	}
}
