package main

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/agent"
	"agentstack-sidecar/server/commands"
	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

// declared is what the templates and the manifest are made from.
type declared struct {
	ProtocolVersion    int
	ToDaemon, ToEditor []wire.Method
	Interfaces         []*typeScriptInterface
	Commands           []commands.Command
	CommonParams       []wire.ParamInfo
	Settings           []session.Setting
	Sections           []*resource.Kind
	Kinds, Icons       []string
	Tools              []wire.ToolInfo

	// unions holds the values of the string types that have a closed set of them.
	unions map[reflect.Type][]string
}

func declarations() *declared {
	d := &declared{
		ProtocolVersion: wire.ProtocolVersion, ToDaemon: wire.ToDaemon(), ToEditor: wire.ToEditor(),
		Commands: commands.All(), CommonParams: commands.CommonParams(),
		Settings: session.SettingTable, Sections: resource.Kinds(), Tools: agent.Tools(),
		Kinds: constants(reflect.TypeFor[treeview.Kind]()), Icons: constants(reflect.TypeFor[treeview.Icon]()),
		unions: map[reflect.Type][]string{},
	}
	for _, kind := range append([]*resource.Kind{resource.Projects}, d.Sections...) {
		d.Icons = append(d.Icons, kind.Icon, cmp.Or(kind.RowIcon, kind.Icon))
		for _, part := range kind.Parts {
			d.Icons = append(d.Icons, part.Icon, part.RowIcon)
		}
	}
	d.Icons = slices.Compact(slices.Sorted(slices.Values(d.Icons)))
	// A node's kind and icon stay open, so that a new section needs no change in a plugin.
	for _, closed := range []any{treeview.Leaf, wire.Ready, wire.SubjectDocument, wire.ChoiceCancel, mcpclient.Conflict} {
		d.unions[reflect.TypeOf(closed)] = constants(reflect.TypeOf(closed))
	}
	d.Interfaces = d.interfaces()
	return d
}

// constants returns the values declared for a string type. Reflection cannot list
// them, so they are read from its package's source.
func constants(of reflect.Type) (values []string) {
	_, folder, _ := strings.Cut(of.PkgPath(), "/")
	for _, source := range must(filepath.Glob(filepath.Join(root, folder, "*.go"))) {
		file := must(parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution))
		for node := range ast.Preorder(file) {
			spec, isSpec := node.(*ast.ValueSpec)
			if !isSpec || len(spec.Values) != 1 {
				continue
			}
			name, isNamed := spec.Type.(*ast.Ident)
			if literal, isLiteral := spec.Values[0].(*ast.BasicLit); isNamed && isLiteral && name.Name == of.Name() {
				values = append(values, strings.Trim(literal.Value, `"`))
			}
		}
	}
	return values
}

func (d *declared) functions() template.FuncMap {
	return template.FuncMap{
		"quote":  strconv.Quote,
		"typeOf": d.typeOf,
		// cell makes prose fit a Markdown table.
		"cell": strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace,
		// typeCell shows a method's params or result in a Markdown table.
		"typeCell": func(value any) string { return "`" + strings.ReplaceAll(d.typeOf(value), " | ", "` or `") + "`" },
		// codes lists strings of any type as Markdown code.
		"codes": func(list any) string {
			var items []string
			for _, item := range reflect.ValueOf(list).Seq2() {
				items = append(items, "`"+item.String()+"`")
			}
			return strings.Join(items, ", ")
		},
	}
}
