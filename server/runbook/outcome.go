package runbook

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
)

// An Outcome is what came of a plan.
type Outcome struct {
	Project mcpclient.ProjectID
	plan    *Plan
	results []mcpclient.Result
}

// Outcome pairs the plan with the results of its batch.
func (p *Plan) Outcome(project mcpclient.ProjectID, results []mcpclient.Result) *Outcome {
	return &Outcome{project, p, results}
}

// whole reports whether the service answered for the batch as a whole, as it
// does for one that it expands from a recipe.
func (o *Outcome) whole() bool { return len(o.results) != len(o.plan.steps) }

// The status of a step, in the service's words.
const (
	succeeded = "success"
	failed    = "error"
	skipped   = "skipped"
)

func statusOf(result mcpclient.Result) string {
	if mcpclient.ErrorOf(result.Err).Code == mcpclient.CodeNotRun {
		return skipped
	} else if result.Err != nil {
		return failed
	}
	return succeeded
}

// JSON returns the payload of a single action, or a report on each step of a
// runbook. Payloads are as the service wrote them.
func (o *Outcome) JSON() jsontext.Value {
	if o.plan.file.single || o.whole() {
		return o.results[0].Value
	}
	report := struct {
		Project mcpclient.ProjectID `json:"project_id,omitzero"`
		Error   string              `json:"error,omitzero"`
		Steps   []StepReport        `json:"steps"`
	}{Project: o.Project, Steps: o.Steps()}
	if err := o.Err(); err != nil {
		report.Error = err.Error()
	}
	return rawjson.Marshal(report)
}

// A StepReport is what came of one step.
type StepReport struct {
	ID     string         `json:"id"`
	Action string         `json:"action"`
	Status string         `json:"status"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  string         `json:"error,omitzero"`
}

// Steps reports on each step. The service must have answered for each.
func (o *Outcome) Steps() (reports []StepReport) {
	for i, s := range o.plan.steps {
		result := o.results[i]
		report := StepReport{ID: s.name(), Action: s.action.Text, Status: statusOf(result), Result: result.Value}
		if report.Status == failed {
			report.Error = result.Err.Error()
		}
		reports = append(reports, report)
	}
	return reports
}

// Err returns the first failure of a step, or before it one whose outcome is unknown, or nil.
func (o *Outcome) Err() error {
	if o.plan.file.single || o.whole() {
		return o.results[0].Err
	}
	worst := -1
	for i, result := range o.results {
		if statusOf(result) == failed && (worst < 0 || mcpclient.KindOf(result.Err) == mcpclient.OutcomeUnknown) {
			worst = i
		}
	}
	if worst < 0 {
		return nil
	}
	cause := o.results[worst].Err
	return mcpclient.Errorf(mcpclient.KindOf(cause), "%w (In step %q. %s.)", cause, show(o.plan.steps[worst].name()), o.Tally())
}

// Writes returns the results of the steps that may write.
func (o *Outcome) Writes() (results []mcpclient.Result) {
	if o.whole() {
		return o.results[:1]
	}
	for i, s := range o.plan.steps {
		if !o.plan.catalog.IsRead(s.action.Text) {
			results = append(results, o.results[i])
		}
	}
	return results
}

// WriteErr returns nil if a step that may write succeeded. Otherwise it returns why
// none did, which is an unknown outcome if one of them may have.
func (o *Outcome) WriteErr() (err error) {
	for _, result := range o.Writes() {
		if result.Err == nil {
			return nil
		} else if err == nil || mcpclient.KindOf(result.Err) == mcpclient.OutcomeUnknown {
			err = result.Err
		}
	}
	return err
}

// HasBegun reports whether the service has started any of the steps.
func (o *Outcome) HasBegun() bool {
	return slices.ContainsFunc(o.results, func(result mcpclient.Result) bool { return statusOf(result) != skipped })
}

// Tally says how the steps fared.
func (o *Outcome) Tally() string {
	if o.whole() {
		return "The service accepted the batch"
	}
	counts := map[string]int{}
	for _, result := range o.results {
		counts[statusOf(result)]++
	}
	tally := resource.Count(counts[succeeded], "step") + " succeeded"
	if counts[failed] > 0 {
		tally += fmt.Sprintf(", %d failed", counts[failed])
	}
	if counts[skipped] > 0 {
		tally += fmt.Sprintf(", %d did not run", counts[skipped])
	}
	return tally
}

// Failures are the messages of failed steps, by the step's own text: a mark
// follows its step through other edits, and goes when the step is changed.
type Failures map[string]string

// Failures returns the steps that failed.
func (o *Outcome) Failures() Failures {
	failures := Failures{}
	for i, result := range o.results {
		if !o.whole() && statusOf(result) == failed {
			s := o.plan.steps[i]
			failures[o.plan.file.text[s.Start:s.End]] = fmt.Sprintf("Step %q failed: %s", show(s.name()), result.Err)
		}
	}
	return failures
}

// Mark returns a diagnostic for each step of f that failed.
func (failures Failures) Mark(f *File) (diagnostics []protocol.Diagnostic) {
	for _, s := range f.checkedSteps() {
		if message, ok := failures[f.text[s.Start:s.End]]; ok {
			diagnostics = append(diagnostics, f.diagnostic(&problem{Span: s.anchor(), severity: protocol.DiagnosticSeverityError, code: "failed", message: message}))
		}
	}
	return diagnostics
}
