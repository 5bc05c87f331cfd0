package explorer

import (
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/redact"
)

// marks are the diagnostics of one text.
type marks struct {
	top protocol.Range // for what is about all of it
	all []protocol.Diagnostic
}

func (m *marks) add(at protocol.Range, severity protocol.DiagnosticSeverity, message string) {
	m.all = append(m.all, protocol.Diagnostic{
		Range: at, Severity: severity, Source: protocol.NewOptional("agentstack"), Message: protocol.String(redact.Text(message)),
	})
}

func (x *Explorer) publish(v *view, service string) {
	if isRunbook(string(v.URI)) || v.file != nil && v.file.review == nil {
		return // a runbook has diagnostics of its own, and a review is on its way
	}
	m := marks{top: restOfLine(v.Text, 0)}
	switch {
	case v.problem != nil:
		m.add(m.top, protocol.DiagnosticSeverityWarning, v.problem.Error())
	case v.file != nil:
		if x.question.isAt(string(v.URI)) {
			m.add(m.top, protocol.DiagnosticSeverityWarning, x.question.prompt())
		}
		v.file.mark(&m, service)
	default:
		offset := 0
		for _, r := range v.screen.shown {
			if x.question.isAt(r.id) {
				label := offset + len(r.text) - len(strings.TrimSpace(r.text))
				m.add(restOfLine(v.Text, label), protocol.DiagnosticSeverityWarning, x.question.prompt())
			}
			offset += len(r.text) + 1
		}
	}
	// Editors drop diagnostics that are for an older version, so the same ones are sent again for each.
	var published string
	if len(m.all) > 0 {
		published = fmt.Sprint(v.Version, m.all)
	}
	if published != v.published {
		v.published = published
		x.host.Publish(v.Buffer, m.all)
	}
}

func (f *file) mark(m *marks, service string) {
	found := f.review
	m.all = append(m.all, found.marks...)
	switch {
	case !found.isWork && f.failure != nil && f.failure.unsure:
		m.add(m.top, protocol.DiagnosticSeverityWarning, "The last push may have landed, though this text no longer has it. Reload to see what the service has.")
		return
	case !found.isWork:
		return
	case f.ReadOnly:
		m.add(m.top, protocol.DiagnosticSeverityWarning, f.Title+" is read-only, so these edits cannot be pushed.")
		return
	case f.Service != service:
		m.add(m.top, protocol.DiagnosticSeverityWarning, f.elsewhere().Error())
	}
	isMarked := slices.ContainsFunc(found.marks, func(d protocol.Diagnostic) bool { return d.Severity == protocol.DiagnosticSeverityError })
	if found.problem != nil {
		m.add(m.top, protocol.DiagnosticSeverityError, found.problem.Error())
	} else if f.failure.isAbout(found.text) && !isMarked {
		m.add(m.top, protocol.DiagnosticSeverityError, f.failure.message)
	}
}
