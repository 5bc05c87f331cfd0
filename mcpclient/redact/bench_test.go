package redact_test

import (
	"testing"

	"agentstack-sidecar/mcpclient/redact"
)

// Every label of the tree passes through Text.
func BenchmarkLabel(b *testing.B) {
	for b.Loop() {
		redact.Text("player123456@example.com")
		redact.Text("member · inactive")
	}
}
