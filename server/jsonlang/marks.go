package jsonlang

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
	"agentstack-sidecar/server/jsonc"
)

// maxMarks bounds the changes that are marked one by one, of mine and of theirs.
const maxMarks = 100

// A mark is a diagnostic, with the edit that would clear it.
type mark struct {
	jsonc.Span
	severity protocol.DiagnosticSeverity
	message  string
	fixTitle string
	fix      rawjson.Change
}

// Diagnostics returns the syntax error, or else a mark on each change, mine and theirs, and on each doubtful value.
func (f *File) Diagnostics(env Env) (diagnostics []protocol.Diagnostic) {
	for _, m := range f.marks(env) {
		diagnostics = append(diagnostics, Diagnostic(f.rangeOf(m.Span), m.severity, m.message))
	}
	return diagnostics
}

// Diagnostic returns one of this program's diagnostics, with no secret in its message.
func Diagnostic(at protocol.Range, severity protocol.DiagnosticSeverity, message string) protocol.Diagnostic {
	return protocol.Diagnostic{Range: at, Severity: severity, Source: protocol.NewOptional("agentstack"), Message: protocol.String(redact.Text(message))}
}

// A Fix is a code action that only edits the text.
type Fix struct {
	Title string
	Edits []protocol.TextEdit
}

// Fixes returns the ways to take back the changes on the lines of a range, or to take in theirs.
func (f *File) Fixes(env Env, within protocol.Range) (fixes []Fix) {
	for _, m := range f.marks(env) {
		lines := f.rangeOf(m.Span)
		if m.fixTitle == "" || lines.Start.Line > within.End.Line || lines.End.Line < within.Start.Line {
			continue
		}
		if edits := f.Edits([]rawjson.Change{m.fix}); len(edits) > 0 {
			fixes = append(fixes, Fix{redact.Text(m.fixTitle), edits})
		}
	}
	return fixes
}

func (f *File) marks(env Env) (marks []mark) {
	if f.Syntax != nil {
		_, width := utf8.DecodeRuneInString(f.Text[f.Syntax.Offset:])
		at := jsonc.Span{Start: f.Syntax.Offset, End: f.Syntax.Offset + width}
		return []mark{{Span: at, severity: protocol.DiagnosticSeverityError, message: "This is not valid JSON, and cannot be saved: " + f.Syntax.Reason + "."}}
	}
	// The gravest come last, since that is the one which Neovim shows on a line.
	marks = slices.Concat(f.theirMarks(env), f.fieldMarks(env), f.myMarks(env))
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(b.severity, a.severity) })
	return marks
}

func (f *File) myMarks(env Env) (marks []mark) {
	if env.Base == nil {
		return nil
	}
	changes, unsent := f.Changes(env.Base), cmp.Or(env.Unsent, "Not sent")
	for i, reach := range f.follow(changes) {
		c, name, at := changes[i], env.name(changes[i].Path), f.spanOf(reach)
		m := mark{at, protocol.DiagnosticSeverityInformation, "changed", "Revert this value: " + name, rawjson.Change{Path: c.Path, After: c.Before}}
		switch was, is := kindName(c.Before), kindName(c.After); {
		case c.Before == nil:
			m.message = "new"
		case c.After == nil:
			m.message, m.fixTitle = "removed", "Restore "+name
		case was != is && was != "null":
			marks = append(marks, mark{Span: at, severity: protocol.DiagnosticSeverityWarning, message: fmt.Sprintf("%s was %s, and is now %s.", name, was, is)})
		}
		m.message = fmt.Sprintf("%s: %s is %s.", unsent, name, m.message)
		marks = append(marks, m)
	}
	return f.andMore(marks, len(changes), unsent+": %d more changes than are marked.")
}

func (f *File) theirMarks(env Env) (marks []mark) {
	if len(env.Theirs) == 0 {
		return nil
	}
	secrets := redact.NewDocument(env.Root, env.Base)
	for i, reach := range f.follow(env.Theirs) {
		c, name := env.Theirs[i], env.name(env.Theirs[i].Path)
		m := mark{f.spanOf(reach), protocol.DiagnosticSeverityInformation, "", "Take their value: " + name, c}
		theirs := "deleted " + name
		if c.After != nil {
			theirs = "changed " + name + " to " + preview(secrets, c)
		}
		switch mine, reachable := reach.At(c.Path); {
		case reachable && rawjson.Equal(mine, c.After):
			continue
		case reachable && rawjson.Equal(mine, c.Before):
			m.message = "Someone else has " + theirs + ". Saving keeps that."
		default:
			m.severity, m.message = protocol.DiagnosticSeverityError, "Conflict: someone else has "+theirs+"."
		}
		marks = append(marks, m)
	}
	return f.andMore(marks, len(env.Theirs), "Someone else has made %d more changes than are marked.")
}

func (f *File) andMore(marks []mark, total int, format string) []mark {
	if total <= maxMarks {
		return marks
	}
	return append(marks, mark{Span: f.spanOf(rawjson.Reach{}), severity: protocol.DiagnosticSeverityInformation, message: fmt.Sprintf(format, total-maxMarks)})
}

// fieldMarks passes over a field that still has its saved value, which the service has accepted.
func (f *File) fieldMarks(env Env) (marks []mark) {
	if env.Schema == nil && env.Fields == nil {
		return nil
	}
	fields := rawjson.Diff(jsontext.Value("{}"), f.Value, nil)
	fields = slices.DeleteFunc(fields, func(c rawjson.Change) bool { return len(c.Path) == 0 })
	saved := rawjson.GetAll(env.Base, rawjson.Paths(fields))
	for i, reach := range f.follow(fields) {
		name, value := fields[i].Path[0], fields[i].After
		if rawjson.Equal(saved[i], value) {
			continue
		}
		if check := env.Fields[name].Check; check != nil {
			if err := check(value); err != nil {
				marks = append(marks, mark{Span: f.spanOf(reach), severity: protocol.DiagnosticSeverityError, message: err.Error()})
				continue
			}
		}
		if problem := env.checkSchema(name, value, saved[i]); problem != "" {
			marks = append(marks, mark{Span: f.spanOf(reach), severity: protocol.DiagnosticSeverityWarning, message: problem})
		}
	}
	return marks
}

func (env Env) checkSchema(name string, value, saved jsontext.Value) string {
	param := env.Schema.Param(name)
	if param == nil || value.Kind() == 'n' {
		return ""
	}
	actual, text, choices := catalog.TypeOf(string(value)), gjson.ParseBytes(value).Str, param.Choices()
	switch {
	case !param.Allows(actual) && (saved == nil || saved.Kind() == 'n'): // otherwise the change of type has its own mark
		return fmt.Sprintf("%s must be of type %s, not %s.", show(name), strings.Join(param.Types, " or "), actual)
	case actual == "string" && len(choices) > 0 && !slices.Contains(choices, text):
		return fmt.Sprintf("%s must be one of: %s.", show(name), show(strings.Join(choices, ", ")))
	}
	return ""
}

// follow finds the first of the changes in the text.
func (f *File) follow(changes []rawjson.Change) []rawjson.Reach {
	if len(changes) == 0 {
		return nil
	}
	return rawjson.Follow(f.Value, rawjson.Paths(changes[:min(len(changes), maxMarks)]))
}

// spanOf returns the line of a member, from its key and without its comma or comment.
func (f *File) spanOf(reach rawjson.Reach) jsonc.Span {
	const maxLength = 512
	start := reach.Offset
	if reach.Depth == 0 {
		start = len(f.Value) - len(bytes.TrimLeft(f.Value, " \t\r\n"))
	}
	line := f.Value[start:min(start+maxLength, len(f.Value))]
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	return jsonc.Span{Start: start, End: start + len(bytes.TrimRight(line, " \t,"))}
}

func kindName(value jsontext.Value) string {
	return map[jsontext.Kind]string{'{': "an object", '[': "an array", '"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", 'n': "null"}[value.Kind()]
}

func (env Env) name(path rawjson.Path) string {
	return cmp.Or(mcpclient.Line(slices.Concat(env.Root, path).String(), 120), "the document")
}

// preview returns the value that a change sets in a few words, without its secrets.
func preview(secrets *redact.Document, c rawjson.Change) string {
	const maxBytes = 64 << 10
	if len(c.After) > maxBytes {
		return kindName(c.After)
	}
	return show(string(rawjson.Compact(bytes.Clone(secrets.Hide(c.Path, c.After)))))
}
