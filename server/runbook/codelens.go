package runbook

import (
	"fmt"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/jsonc"
)

// A RunOption is a way to run the runbook, for a code lens or a code action.
type RunOption struct {
	Range protocol.Range
	// Title names the project and every write.
	Title string
	// Step is "" for all of them.
	Step string
	// Project is the one that the title names, or 0.
	Project mcpclient.ProjectID
	// Confirms is set if there are writes and the title says all that a question would.
	Confirms bool
}

// RunOptions returns "Run all", and "Run step" for every step.
func (f *File) RunOptions(env Env) []RunOption { return f.runOptions(env, f.checkedSteps()...) }

// RunOptionsAt returns "Run all", and "Run step" for the step on the line of a position.
func (f *File) RunOptionsAt(env Env, at protocol.Position) []RunOption {
	s := f.stepAt(f.mapper.Offset(at))
	for _, candidate := range f.checkedSteps() {
		if lines := f.mapper.Range(candidate.Start, candidate.End); s == nil && lines.Start.Line <= at.Line && at.Line <= lines.End.Line {
			s = candidate
		}
	}
	return f.runOptions(env, s)
}

func (f *File) runOptions(env Env, steps ...*step) (options []RunOption) {
	if f.root.Is(jsonc.KindObject) {
		options = append(options, f.runOption(env, f.root.Span, ""))
	}
	for _, s := range steps {
		if s != nil && !f.UsesRows() {
			options = append(options, f.runOption(env, s.Span, s.name()))
		}
	}
	return options
}

func (f *File) runOption(env Env, at jsonc.Span, step string) RunOption {
	option := RunOption{Range: f.mapper.Range(at.Start, at.Start+1), Step: step}
	plan, err := f.choose(env, step)
	if err != nil {
		// Running it explains why it cannot be run.
		option.Title = fmt.Sprintf("Run step %q (needs the steps before it)", show(step))
		return option
	}
	option.Title, option.Project = "Run "+plan.Summary(), f.Target(env)
	if f.UsesRows() {
		option.Title = "Run for each row of a file"
	}
	if option.Project != 0 {
		option.Title += " in " + env.Label(option.Project)
	}
	if len(plan.Writes) > 0 {
		option.Title += ", writing with " + plan.writeList()
		option.Confirms = !f.UsesRows() && (option.Project != 0 || !plan.NeedsProject())
	}
	return option
}

// QuickFixes returns the fixes for the problems on the lines of a range.
func (f *File) QuickFixes(env Env, document uri.URI, within protocol.Range) []protocol.CodeAction {
	var actions []protocol.CodeAction
	for _, p := range f.check(env) {
		if p.fixTitle == "" || len(actions) == maxDiagnostics {
			continue
		}
		diagnostic := f.diagnostic(p)
		if diagnostic.Range.End.Line < within.Start.Line || diagnostic.Range.Start.Line > within.End.Line {
			continue
		}
		edit := protocol.TextEdit{Range: f.mapper.Range(p.fix.Start, p.fix.End), NewText: p.fix.Text}
		actions = append(actions, protocol.CodeAction{
			Title: p.fixTitle, Kind: new(protocol.CodeActionKindQuickFix), IsPreferred: new(true),
			Diagnostics: []protocol.Diagnostic{diagnostic},
			Edit:        &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{document: {edit}}},
		})
	}
	return actions
}
