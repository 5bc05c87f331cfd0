package jsonlang

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"go.lsp.dev/protocol"
	"pgregory.net/rapid"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/position"
)

func want[T any](t *testing.T, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Error(diff)
	}
}

func (f *File) at(part string) protocol.Position {
	return f.mapper().Position(strings.Index(f.Text, part) + 1)
}

func (f *File) messages(env Env) (all []string) {
	for _, d := range f.Diagnostics(env) {
		all = append(all, fmt.Sprintf("%d %s", d.Range.Start.Line, d.Message))
	}
	return all
}

func TestFormatKeepsNumbersAndComments(t *testing.T) {
	f := Parse("\uFEFF// top\r\n{\"a\":1.10, // why\r\n\r\n\"b\" : [ ],/* x */\"c\":[9007199254740993,1e3,],\r\n// last\r\n}")
	want(t, position.ApplyEdits(f.Text, f.Format("\t")), strings.ReplaceAll(
		"\uFEFF// top\n{\n\t\"a\": 1.10, // why\n\t\"b\": [], /* x */\n\t\"c\": [\n\t\t9007199254740993,\n\t\t1e3,\n\t],\n\t// last\n}\n", "\n", "\r\n"))
	want(t, len(Parse(`{"a": 1`).Format("  ")), 0)
}

// typed draws JSON with the layout and comments that people type.
func typed(t *rapid.T, depth int) string {
	gap := func() string {
		return rapid.SampledFrom([]string{"", "", " ", "\n", "\n  ", " \n\t", "\r\n", " // c \n", "/* , */"}).Draw(t, "gap")
	}
	if depth == 3 || depth > 0 && rapid.Bool().Draw(t, "scalar") {
		return rapid.SampledFrom([]string{"1.10", `"x,"`, "null", "[1,[]]", `"😀"`}).Draw(t, "value")
	}
	var members []string
	for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "é", ""}), rapid.ID).Draw(t, "keys") {
		members = append(members, gap()+`"`+key+`"`+gap()+":"+gap()+typed(t, depth+1)+gap())
	}
	if len(members) > 0 && rapid.Bool().Draw(t, "trailing comma") {
		members = append(members, "")
	}
	return "{" + strings.Join(members, ",") + gap() + "}"
}

func TestEditsAndFormattingGiveTheValueThatWasMeant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, target := Parse(typed(t, 0)), Parse(typed(t, 0))
		edited := Parse(position.ApplyEdits(f.Text, f.Edits(rawjson.Diff(f.Value, target.Value, nil))))
		if edited.Syntax != nil || !rawjson.Equal(edited.Value, target.Value) {
			t.Fatalf("edited to %q", edited.Text)
		}
		formatted := Parse(position.ApplyEdits(f.Text, f.Format("  ")))
		if formatted.Syntax != nil || !rawjson.Equal(formatted.Value, f.Value) || strings.Count(formatted.Text, "/") != strings.Count(f.Text, "/") || formatted.Format("  ") != nil {
			t.Fatalf("formatted to %q", formatted.Text)
		}
		if served := Parse(rawjson.Format(f.Value)); served.Format("  ") != nil {
			t.Fatalf("%q is not left alone", served.Text)
		}
	})
}

func TestMarksAndTheirFixes(t *testing.T) {
	base := jsontext.Value(`{"theme":"dark","max":64,"old":1.10,"motd":"a","password":"p"}`)
	theirs := jsontext.Value(`{"theme":"sepia","max":64,"old":1.10,"motd":"b","password":"hunter2"}`)
	env := Env{Base: base, Theirs: rawjson.Diff(base, theirs, nil), Root: rawjson.Path{"config"}}
	f := Parse("{\n  \"theme\": \"light\", // mine\n  \"max\": \"64\",\n  \"motd\": \"a\",\n  \"password\": \"p\",\n  \"new\": true\n}\n")
	want(t, f.messages(env), []string{
		`3 Someone else has changed config.motd to "b". Saving keeps that.`,
		`4 Someone else has changed config.password to "[redacted]". Saving keeps that.`,
		"1 Not sent: config.theme is changed.",
		"2 Not sent: config.max is changed.",
		"5 Not sent: config.new is new.",
		"0 Not sent: config.old is removed.",
		"2 config.max was a number, and is now a string.",
		`1 Conflict: someone else has changed config.theme to "sepia".`,
	})
	want(t, f.Hover(env, f.at("light")), "Saved value: \"dark\"\n\nOn the service now: \"sepia\"")
	want(t, f.Hover(Env{Base: base}, f.at("motd")), "")

	for title, result := range map[string]string{
		"Revert this value: config.theme": `"theme": "dark", // mine`,
		"Take their value: config.theme":  `"theme": "sepia", // mine`,
		"Revert this value: config.new":   "\"p\"\n}",
		"Restore config.old":              "true,\n  \"old\": 1.10\n}",
	} {
		fixes := f.Fixes(env, protocol.Range{End: protocol.Position{Line: 9}})
		if text := position.ApplyEdits(f.Text, fixes[slices.IndexFunc(fixes, func(fix Fix) bool { return fix.Title == title })].Edits); !strings.Contains(text, result) {
			t.Errorf("%s gives %s", title, text)
		}
	}
}

func TestFieldsWithoutABase(t *testing.T) {
	env := Env{
		Schema: &catalog.Schema{Params: []catalog.Param{
			{Name: "enabled", Types: []string{"boolean"}, Description: "Whether it runs."}, {Name: "type", Enum: []string{`"item"`}}, {Name: "name"},
		}},
		Fields: map[string]resource.Field{"cron": {
			Check: func(jsontext.Value) error { return errors.New("not a schedule") },
			Hover: func(value jsontext.Value) string { return "runs at " + string(value) },
		}},
	}
	f := Parse("{\"enabled\": \"yes\",\n\"type\": \"iten\",\n\"cron\": 5}")
	want(t, f.messages(env), []string{"0 enabled must be of type boolean, not string.", "1 type must be one of: item.", "2 not a schedule"})
	want(t, f.Hover(env, f.at("enabled")), "enabled (boolean) Whether it runs.")
	want(t, f.Hover(env, f.at("cron")), "runs at 5")

	labels := func(text, at string) (all []string) {
		f := Parse(text)
		for _, item := range f.Complete(env, f.at(at), true).Items {
			all = append(all, item.Label)
		}
		return all
	}
	want(t, labels(`{"name": "x", "e`, "\"e"), []string{"enabled", "type"})
	want(t, labels(`{"type": "i"}`, `"i`), []string{"item"})
	want(t, labels(`{"name": {"e"}}`, `"e`), nil)
}

func TestOutlineAndFolds(t *testing.T) {
	f := Parse(rawjson.Format(jsontext.Value(`{"":1,"rows":[{"name":"Gold"},2],"z":{}}`)))
	symbols := f.Symbols()
	want(t, []string{symbols[0].Name, symbols[1].Children[0].Name, symbols[1].Children[0].Children[0].Name, symbols[2].Name}, []string{`""`, "0 Gold", "name", "z"})
	want(t, f.Folds(), []protocol.FoldingRange{{StartLine: 0, EndLine: 8}, {StartLine: 2, EndLine: 6}, {StartLine: 3, EndLine: 4}})

	wide := Parse(`{"first":[` + strings.Repeat("1,", 2*maxOutline) + `1],"last":1}`).Symbols()
	want(t, []int{len(wide), len(wide[0].Children)}, []int{2, maxOutline - 2})
	want(t, len(Parse("").Symbols())+len(Parse("").Folds()), 0)
}
