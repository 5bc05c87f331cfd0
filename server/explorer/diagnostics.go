package explorer

import (
	"fmt"
	"slices"
	"strings"

	"agentstack-sidecar/server/jsonlang"

	"go.lsp.dev/protocol"
)

func (x *Explorer) publish(v *view) {
	if isRunbook(string(v.URI)) || v.file != nil && v.file.review == nil {
		return // a runbook has diagnostics of its own, and a review is on its way
	}
	diagnostics := x.diagnose(v)
	// Editors drop diagnostics that are for an older version, so the same ones are sent again for each.
	var published string
	if len(diagnostics) > 0 {
		published = fmt.Sprint(v.Version, diagnostics)
	}
	if published != v.published {
		v.published = published
		x.editor.Publish(v.Buffer, diagnostics)
	}
}

func (x *Explorer) diagnose(v *view) (all []protocol.Diagnostic) {
	warn := func(offset int, message string) {
		all = append(all, jsonlang.Diagnostic(restOfLine(v.Text, offset), protocol.DiagnosticSeverityWarning, message))
	}
	switch {
	case v.problem != nil:
		warn(0, v.problem.Error())
	case v.file != nil:
		if x.asker.isAt(string(v.URI)) {
			warn(0, x.asker.prompt())
		}
		all = append(all, v.file.review.marks...)
		if warning := v.file.warning(x.service()); warning != "" {
			warn(0, warning)
		}
		if refusal := v.file.refusal(); refusal != "" {
			all = append(all, jsonlang.Diagnostic(restOfLine(v.Text, 0), protocol.DiagnosticSeverityError, refusal))
		}
	default:
		offset := 0
		for _, r := range v.screen.shown {
			if x.asker.isAt(r.id) {
				warn(offset+len(r.text)-len(strings.TrimSpace(r.text)), x.asker.prompt())
			}
			offset += len(r.text) + 1
		}
	}
	return all
}

// warning returns what the user should know about a whole copy, or "".
func (f *file) warning(service string) string {
	switch isWork := f.review.isWork; {
	case !isWork && f.failure != nil && f.failure.unsure:
		return "The last push may have landed, though this text no longer has it. Reload to see what the service has."
	case isWork && f.ReadOnly:
		return f.Title + " is read-only, so these edits cannot be pushed."
	case isWork && f.Service != service:
		return f.elsewhere().Error()
	}
	return ""
}

// refusal returns why a copy's edits cannot be pushed, or were not. It is "" if an error in the text says so.
func (f *file) refusal() string {
	isError := func(d protocol.Diagnostic) bool { return d.Severity == protocol.DiagnosticSeverityError }
	switch found := f.review; {
	case found.problem != nil:
		return found.problem.Error()
	case found.isWork && !f.ReadOnly && f.failure.isAbout(found.text) && !slices.ContainsFunc(found.marks, isError):
		return f.failure.message
	}
	return ""
}
