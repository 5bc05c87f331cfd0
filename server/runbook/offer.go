package runbook

import (
	"fmt"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/jsonc"
)

// An Offer is a way to run the runbook, for a code lens or a code action.
type Offer struct {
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

// Offers returns "Run all", and "Run step" for every step.
func (f *File) Offers(env Env) []Offer {
	offers := f.offerAll(env)
	for _, s := range f.checkedSteps() {
		offers = append(offers, f.offer(env, s.Span, s.name()))
	}
	return offers
}

// OffersAt returns "Run all", and "Run step" for the step on the line of a position.
func (f *File) OffersAt(env Env, at protocol.Position) []Offer {
	offers := f.offerAll(env)
	s := f.stepAt(f.mapper.Offset(at))
	for _, candidate := range f.checkedSteps() {
		if lines := f.mapper.Range(candidate.Start, candidate.End); s == nil && lines.Start.Line <= at.Line && at.Line <= lines.End.Line {
			s = candidate
		}
	}
	if s != nil {
		offers = append(offers, f.offer(env, s.Span, s.name()))
	}
	return offers
}

func (f *File) offerAll(env Env) []Offer {
	if !f.root.Is(jsonc.KindObject) {
		return nil
	}
	return []Offer{f.offer(env, f.root.Span, "")}
}

func (f *File) offer(env Env, at jsonc.Span, step string) Offer {
	offer := Offer{Range: f.mapper.Range(at.Start, at.Start+1), Step: step}
	plan, err := f.choose(env, step)
	if err != nil {
		// Running it explains why it cannot be run.
		offer.Title = fmt.Sprintf("Run step %q (needs the steps before it)", show(step))
		return offer
	}
	offer.Title, offer.Project = "Run "+plan.Summary(), f.Target(env)
	if offer.Project != 0 {
		offer.Title += " in " + env.Label(offer.Project)
	}
	if len(plan.Writes) > 0 {
		offer.Title += ", writing with " + plan.writeList()
		offer.Confirms = offer.Project != 0 || !plan.NeedsProject()
	}
	return offer
}

// QuickFixes returns the fixes for the problems on the lines of a range.
func (f *File) QuickFixes(env Env, document uri.URI, within protocol.Range) []protocol.CodeAction {
	var actions []protocol.CodeAction
	for _, p := range f.check(env) {
		if p.fix == nil || len(actions) == maxDiagnostics {
			continue
		}
		diagnostic := f.diagnostic(p)
		if diagnostic.Range.End.Line < within.Start.Line || diagnostic.Range.Start.Line > within.End.Line {
			continue
		}
		edit := protocol.TextEdit{Range: f.mapper.Range(p.fix.Start, p.fix.End), NewText: p.fix.text}
		actions = append(actions, protocol.CodeAction{
			Title: p.fix.title, Kind: new(protocol.CodeActionKindQuickFix), IsPreferred: new(true),
			Diagnostics: []protocol.Diagnostic{diagnostic},
			Edit:        &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{document: {edit}}},
		})
	}
	return actions
}
