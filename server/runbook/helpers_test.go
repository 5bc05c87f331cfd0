package runbook

import (
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/position"
)

func testEnv(t testing.TB) Env {
	t.Helper()
	known, err := catalog.Parse(`{"actions":[
		{"action":"assets.get"}, {"action":"assets.list"}, {"action":"assets.create"}, {"action":"projects.get_stats"},
		{"action":"auth.switch_project","aliases":["auth.use"]}, {"action":"rest.cart.get"},
		{"action":"crm.search","summary":"Finds *contacts*.\nFast.","required_cap":"crm|admin","effect":{"kind":"read"},
			"inputSchema":{"type":"object","required":["q"],"properties":{"q":{"type":"string","description":"What to find."},
				"order":{"type":"string","enum":["newest","oldest"]},"deep":{"type":"boolean"},"from":{"type":"string"},"range":{}}}},
		{"action":"shop.refund","inputSchema":{"type":"object","required":["project_id","order_id"],
			"properties":{"project_id":{"type":"integer"},"order_id":{"type":"string"},"amount":{"type":"number"},"user_id":{"type":"integer"}}}},
		{"action":"shop.grant","inputSchema":{"type":"object","properties":{"entity_kind":{"type":"string"},"entity_id":{"type":"integer"}}}},
		{"action":"odd.names","inputSchema":{"type":"object","required":["${1}\""]}},
		{"action":"wallets.deposit","effect":{"kind":"read"}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	return Env{Catalog: known, Project: 4107, Label: func(id mcpclient.ProjectID) string { return "Harbor (" + id.String() + ")" }}
}

// steps returns a runbook in project 4107, behind text that upsets naive sums of columns.
func steps(list ...string) string {
	return "\uFEFF// é\r\n{\"context\": {\"project_id\": 4107}, /* 🚀 */ \"steps\": [" + strings.Join(list, ",\r\n") + "]}"
}

// cursor parses a text in which | marks the cursor.
func cursor(marked string) (*File, protocol.Position) {
	f := Parse(strings.Replace(marked, "|", "", 1))
	return f, f.mapper.Position(strings.Index(marked, "|"))
}

func textAt(f *File, at protocol.Range) string {
	m := position.NewMapper(f.text)
	return f.text[m.Offset(at.Start):m.Offset(at.End)]
}
