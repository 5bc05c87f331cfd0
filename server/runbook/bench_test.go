package runbook

import (
	"fmt"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient/catalog"
)

// largeCatalog returns a reply with rows of about 2 KB, as the service's are, and its ids.
func largeCatalog(size int) (reply string, ids []string) {
	domains := strings.Fields("agents analytics billing channels commerce contacts finance hosting integrations knowledge messaging social storage")
	nouns := strings.Fields("account archive binding campaign coupon delivery entry folder invoice journal member policy release report scenario template webhook")
	verbs := strings.Fields("get list create update delete export_all search")
	rows := make([]string, size)
	for i := range rows {
		id := fmt.Sprintf("%s%s.%s.%s", domains[i%13], strings.Repeat("_v", i/1547), nouns[i%17], verbs[i%7])
		ids = append(ids, id)
		rows[i] = fmt.Sprintf(`{"action":%q,"summary":"Does what its name says with one %s of the project, and reports back.","required_cap":"mcp_read",
			"effect":{"kind":"read"},"when_to_use":%q,"inputSchema":{"type":"object","required":["project_id","name"],"properties":{
			"project_id":{"type":"integer"},"name":{"type":"string","description":"The name."},"limit":{"type":"integer"},"after":{"type":"string"}}}}`,
			id, nouns[i%17], strings.Repeat("Advice for agents. ", 90))
	}
	return `{"actions":[` + strings.Join(rows, ",") + `]}`, ids
}

// Each round parses the text again, as a keystroke does, and encodes the answer.
func BenchmarkKeystroke(b *testing.B) {
	for _, size := range []int{950, 9500} {
		reply, ids := largeCatalog(size)
		env := testEnv(b)
		env.Catalog, _ = catalog.Parse(reply)
		// The last of 50 steps has this action.
		runbook := func(action string) string {
			list := make([]string, 50)
			for i := range list {
				list[i] = fmt.Sprintf(`{"id": "s%d", "action": %q, "params": {"name": {"from": "s%d.result.name"}, "limit": 20}}`, i, ids[i*19], max(i-1, 0))
			}
			list[49] = `{"action": "` + action + `"}`
			return steps(list...)
		}
		complete := func(f *File, at protocol.Position) any { return f.Complete(env, at, true) }
		for _, c := range []struct {
			name, action string
			answer       func(*File, protocol.Position) any
		}{
			{"complete-all", "|", complete},
			{"complete-letter", "c|", complete},
			{"complete-prefix", "hosting.rel|", complete},
			{"diagnostics", "hosting.relaese.list|", func(f *File, _ protocol.Position) any { return f.Diagnostics(env) }},
			{"lenses", "|", func(f *File, _ protocol.Position) any { return f.RunOptions(env) }},
		} {
			text := runbook(c.action)
			b.Run(fmt.Sprintf("%s/%d", c.name, size), func(b *testing.B) {
				for b.Loop() {
					if _, err := protocol.Marshal(c.answer(cursor(text))); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkParseCatalog(b *testing.B) {
	for _, size := range []int{950, 9500} {
		reply, _ := largeCatalog(size)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(len(reply)))
			b.ReportAllocs()
			for b.Loop() {
				if c, err := catalog.Parse(reply); err != nil || len(c.Actions()) != size {
					b.Fatal("the catalog lost rows", err)
				}
			}
		})
	}
}
