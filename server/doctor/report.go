// Package doctor examines a setup and the service behind it. It changes nothing, and
// its report is fit to attach to a bug: it holds no secret, no name of an account
// or project, and none of a project's data.
package doctor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/session"
)

// A Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "FAILED"
	Skipped Verdict = "skipped"
)

// A Check is one line of a report.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Remedy  string  `json:"remedy,omitzero"`

	err error // set if it failed
}

// A Setting is a value in force, and where it came from.
type Setting struct {
	Name   string         `json:"name"`
	Value  string         `json:"value"`
	Source session.Source `json:"source"`
}

// A Report is what was found.
type Report struct {
	Program     string    `json:"program"`
	Settings    []Setting `json:"settings"`
	Checks      []Check   `json:"checks"`
	Assumptions []Check   `json:"assumptions,omitempty"`
}

// Err returns the first failure, or nil.
func (r *Report) Err() (err error) {
	for _, check := range slices.Concat(r.Checks, r.Assumptions) {
		err = cmp.Or(err, check.err)
	}
	return err
}

func (r *Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\n\nSettings\n", r.Program)
	for _, setting := range r.Settings {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", setting.Name, setting.Source, setting.Value)
	}
	section := func(title string, checks []Check) {
		fmt.Fprintf(table, "\n%s\n", title)
		for _, check := range checks {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", check.Verdict, check.Name, check.Detail)
			if check.Remedy != "" {
				fmt.Fprintf(table, "  \t\t→ %s\n", check.Remedy)
			}
		}
	}
	section("Checks", r.Checks)
	if len(r.Assumptions) > 0 {
		section("Assumptions about the service", r.Assumptions)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

func ok(format string, args ...any) Check {
	return Check{Verdict: OK, Detail: fmt.Sprintf(format, args...)}
}

func skipped(reason string) Check { return Check{Verdict: Skipped, Detail: reason} }

func warning(detail, remedy string) Check {
	return Check{Verdict: Warning, Detail: detail, Remedy: remedy}
}

func failed(err error, remedy string) Check {
	return Check{Verdict: Failed, Detail: err.Error(), Remedy: remedy, err: err}
}

func (c Check) named(name string) Check {
	c.Name, c.Detail, c.Remedy = name, scrub(c.Detail), scrub(c.Remedy)
	return c
}

// scrub takes out secrets, control characters and the user's name in paths.
func scrub(text string) string {
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		text = strings.ReplaceAll(text, home+string(os.PathSeparator), "~"+string(os.PathSeparator))
	}
	return mcpclient.Line(text, 500)
}
