// Reference writes every file that follows from the Go declarations: the protocol,
// command and settings references, and the generated parts of the plugins. Run it
// with go generate ./server/reference.
package main

//go:generate go run .

import (
	"bytes"
	"embed"
	"log"
	"os"
	"path/filepath"
	"text/template"
)

// root is the repository, as seen from where go generate and go test run.
const root = "../.."

//go:embed templates
var templates embed.FS

// templated lists the files that are written whole. Each has a template of its name.
var templated = []string{
	"docs/commands.md",
	"docs/protocol.md",
	"docs/settings.md",
	"editors/neovim/lua/agentstack/generated.lua",
	"editors/vscode/src/generated.ts",
}

func main() {
	for name, content := range generate() {
		check(os.WriteFile(filepath.Join(root, name), content, 0o644)) //nolint:gosec // source files are public
	}
}

// generate returns the content of each file, by its path in the repository.
func generate() map[string][]byte {
	declared := declarations()
	parsed := must(template.New("").Funcs(declared.functions()).ParseFS(templates, "templates/*"))
	files := map[string][]byte{manifestPath: declared.updateManifest(must(os.ReadFile(filepath.Join(root, manifestPath))))}
	for _, name := range templated {
		var content bytes.Buffer
		check(parsed.ExecuteTemplate(&content, filepath.Base(name)+".tmpl", declared))
		files[name] = content.Bytes()
	}
	return files
}

// check stops at an error, which can only be a mistake in the repository.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
