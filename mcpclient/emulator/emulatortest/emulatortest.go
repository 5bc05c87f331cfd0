// Package emulatortest starts emulators for tests.
package emulatortest

import (
	"testing"

	"agentstack-sidecar/mcpclient/emulator"
)

// Start serves a new emulator on loopback until the test ends, and returns it
// with its base URL.
func Start(t testing.TB, options emulator.Options) (*emulator.Server, string) {
	t.Helper()
	server := emulator.New(options)
	url, stop, err := server.Listen("")
	if err != nil {
		t.Fatalf("starting the emulator: %v", err)
	}
	t.Cleanup(stop)
	return server, url
}

// Form is one way in which the service may behave.
type Form struct {
	Name    string
	Options emulator.Options
}

// Forms lists the behaviours that a client must handle with no setting. All
// hold the same demo data, and in each one every row can be reached. That rules
// out IgnoreOffset alone, which hides whatever follows the first page.
func Forms() []Form {
	type options = emulator.Options
	return []Form{
		{"current", options{}},
		{"classic", options{Classic: true}},
		{"classic-replacing-data", options{Classic: true, UpdateReplacesData: true}},
		{"tools-only", options{ToolsOnly: true}},
		{"classic-tools-only", options{Classic: true, ToolsOnly: true}},

		{"payload-in-result-data", options{Payload: emulator.PayloadResultData}},
		{"payload-in-data", options{Payload: emulator.PayloadData}},
		{"payload-in-capability-result", options{Payload: emulator.PayloadCapability}},

		{"error-objects", options{Errors: emulator.ErrorObject}},
		{"error-http-strings", options{Errors: emulator.ErrorHTTPString}},
		{"error-in-payload", options{Errors: emulator.ErrorInPayload, Payload: emulator.PayloadResultData}},
		{"error-objects-in-capability-result", options{Errors: emulator.ErrorObject, Payload: emulator.PayloadCapability}},
		{"halted-steps-omitted", options{OmitHalted: true}},
		{"refusals-with-200", options{RefuseWithOK: true, UnauthorizedInSteps: true}},
		{"missing-path-is-error", options{MissingIsError: true}},

		{"count-is-total", options{CountIsTotal: true}},
		{"has-more", options{HasMore: true, PageCap: 10}},
		{"page-cap", options{PageCap: 25}},
		{"ignores-limit", options{IgnoreLimit: true}},
		{"ignores-limit-and-offset", options{IgnoreLimit: true, IgnoreOffset: true}},

		{"rows-under-data", options{WrapInData: true}},
		{"rest-names", options{RESTNames: true}},
		{"alternate-ids", options{AlternateIDs: true}},
		{"titled-cards", options{TitledCards: true}},
	}
}

// Readings lists every plausible reading of the vendor's sources: [Forms], and
// those under which some work may be impossible. Under each, a client must do
// what was asked, or change nothing and say why.
func Readings() []Form {
	type options = emulator.Options
	return append(Forms(), []Form{
		{"outline-beside-value", options{Outline: emulator.OutlineBesideValue}},
		{"outline-unmarked", options{Outline: emulator.OutlineUnmarked}},
		{"pages-without-values", options{PagesWithoutValues: true}},
		{"full-detail-widens", options{FullDataBudget: 32 << 20}},

		{"ops-refused", options{Ops: emulator.OpsRefused}},
		{"ops-ignored", options{Ops: emulator.OpsIgnored}},
		{"digests-quoted", options{Digests: emulator.DigestQuoted}},
		{"digests-unescaped", options{Digests: emulator.DigestUnescaped}},
		{"digests-unknown", options{Digests: emulator.DigestUnknown}},
		{"rewrites-text", options{Rewrite: emulator.Rewrite{From: "~", To: "-"}}},

		{"update-clears-unsent", options{UpdateClearsUnsent: true}},
		{"rule-writes-lag", options{RuleLag: 1}},
		{"rest-rules", options{RESTRules: true}},
		{"flat-task-update", options{FlatTaskUpdate: true}},
		{"resume-ignored", options{ResumeIgnored: true}},

		{"silent-feed", options{SilentFeed: true}},

		{"page-cap-10", options{PageCap: 10}},
		{"ignores-offset", options{IgnoreOffset: true}},
		{"pagination-total", options{PaginationTotal: true}},

		{"owner-writes-production", options{AutoGeneration: true}},
		{"writes-diverted", options{AutoGeneration: true, DirectProdRoles: []string{}}},
		{"writes-diverted-silently", options{AutoGeneration: true, DirectProdRoles: []string{}, SilentDiversion: true}},
	}...)
}
