package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t testing.TB, rows ...string) *Catalog {
	t.Helper()
	c, err := Parse(`{"actions":[` + strings.Join(rows, ",") + `]}`)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// calledRead returns a row that has every sign of a read that the service can give.
func calledRead(id string) string {
	return fmt.Sprintf(`{"action":%q,"required_cap":"mcp_read","effect":{"kind":"read","read_only_hint":true}}`, id)
}

func idsOf(actions []*Action) (list []string) {
	for _, action := range actions {
		list = append(list, action.ID)
	}
	return list
}

func TestTheServicesWordAloneMakesNoRead(t *testing.T) {
	for _, id := range strings.Fields(`
		finance.project.fund finance.project.contribute crm.merge_contacts buffs.extend_buff hosting.site.prune
		buffs.cancel_buff rbac.assign_role integrations.reveal_secrets integrations.delete_connection projects.leave
		checklist.clear checklist.set checklist.toggle_item agents.work_next agents.ensure_agent auth.switch_project
		social.chat.read_set generation.gates commerce.checkout.session operators.destructive_consent.begin
		shop.get_or_create_cart shop.list_and_clear shop.listen shop.getaway docs.search_replace shop.status_set
		shop.status.set shop.get.delete`) {
		if mustParse(t, calledRead(id)).IsRead(id) {
			t.Errorf("%s counts as a read", id)
		}
	}
}

func TestAReadNeedsBothTheNameAndTheServicesWord(t *testing.T) {
	for _, id := range strings.Fields("crm.list_contacts crm.search bots.orders.get hosting.git.status checklist.get") {
		if !mustParse(t, calledRead(id)).IsRead(id) {
			t.Errorf("%s counts as a write", id)
		}
	}
	for _, effect := range []string{
		`null`, `{}`, `"read"`, `{"kind":"mutate"}`, `{"kind":"evaluate","read_only_hint":true}`, `{"kind":"read","destructive":true}`,
		`{"kind":"read","external_side_effect":true}`, `{"kind":"read","read_only_hint":false}`,
	} {
		if mustParse(t, `{"action":"crm.search","effect":`+effect+`}`).IsRead("crm.search") {
			t.Errorf("the effect %s makes a read", effect)
		}
	}
	if Builtin().IsRead("crm.search") || !Builtin().IsRead("projects.get_stats") {
		t.Error("with no catalog, the reads must be our own and no others")
	}
}

func TestAnActionDescribedAsAReadIsOneUnlessTheServiceSaysOtherwise(t *testing.T) {
	for _, id := range strings.Fields("logic.dry_run wallets.balance assets.export generation.diff analytics.project_snapshot") {
		evaluates, mutates := `{"action":"`+id+`","effect":{"kind":"evaluate"}}`, `{"action":"`+id+`","effect":{"kind":"mutate"}}`
		if !Builtin().IsRead(id) || !mustParse(t, evaluates).IsRead(id) || mustParse(t, mutates).IsRead(id) && !mcpclient.IsKnownRead(id) {
			t.Errorf("%s is misjudged", id)
		}
	}
}

func TestTheBuiltInCatalogCoversWhatTheProgramSends(t *testing.T) {
	for _, action := range mcpclient.Declared() {
		if strings.HasPrefix(action.ID, "system.") || action.ID == "discovery.describe" {
			continue
		}
		if Builtin().Lookup(action.ID) == nil || Builtin().IsRead(action.ID) != (action.Effect == mcpclient.Reads) {
			t.Errorf("%s is missing, or has another effect", action.ID)
		}
	}
}

func TestAliasesAreResolvedBeforeJudging(t *testing.T) {
	c := mustParse(t,
		`{"action":"wallets.spend","aliases":["wallets.get_goods","crm.search","either.get"],"effect":{"kind":"read"}}`,
		`{"action":"crm.search","aliases":["crm.find","either.get"],"effect":{"kind":"read"}}`,
		`{"action":"crm.erase_contact","aliases":["projects.list"]}`)
	for name, want := range map[string]bool{
		"wallets.get_goods": false, "crm.find": true, "crm.search": true, "either.get": false, "projects.list": false,
		"logic.templates_catalog": false, "scheduler.run_now": false, "auth.me": true,
	} {
		if got := c.IsRead(name); got != want {
			t.Errorf("IsRead(%s) = %v", name, got)
		}
	}
}

func TestOnlyWhatATenantCanRunIsListed(t *testing.T) {
	c, err := Parse(`{"domains":{
		"commerce_rest":[{"action":"rest.commerce.cart.get","doc_audience":"tenant"}],
		"social":[{"action":"social.admin.ban"},{"action":"social.admin.mine","doc_audience":"tenant"},{"action":"social.chat.post","summary":null}],
		"odd":[7,{"action":5},{"action":"a b"},{"action":"../up"},{"action":"odd.one","aliases":"odd.two","effect":{"generation":true}},{"action":"odd.one"}],
		"ops":[{"action":"ops.a","category":"admin"},{"action":"ops.b","doc_audience":"internal"},{"action":"ops.c","summary":"Ops: restart"},
			{"action":"grants.list"},{"action":"scheduler.get_all_db_tasks","effect":{"kind":"read"}}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"odd.one", "social.admin.mine", "social.chat.post"}, idsOf(c.Actions())); diff != "" {
		t.Error(diff)
	}
	if domains := c.Domains(); len(domains) != 2 || domains[1].Name != "social" || len(domains[1].Actions) != 2 {
		t.Errorf("domains: %+v", domains)
	}
	if c.IsRead("scheduler.get_all_db_tasks") || c.Lookup("rest.commerce.cart.get").Unavailable == "" {
		t.Error("a hidden action must be a write, and say why it is hidden")
	}
}

func TestAReplyThatIsNoCatalogIsAnError(t *testing.T) {
	for _, body := range []string{"", "<html>", `{"detail":"Not Found"}`, `{"actions":[{"action":"a.b"}`} {
		if _, err := Parse(body); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}

func TestSchemas(t *testing.T) {
	c := mustParse(t, `{"action":"assets.get"}`, `{"action":"a.b","inputSchema":{"type":"object","additionalProperties":false,"required":["id","extra"],
		"properties":{"id":{"type":"integer","description":"Which."},"note":{"anyOf":[{"type":"string"},{"type":"null"}]},
		"mode":{"type":["string"],"enum":["on","off"]},"shape":{"anyOf":[{"$ref":"#/x"},{"type":"null"}]}}}}`)
	want := &Schema{Closed: true, Params: []Param{
		{Name: "id", Description: "Which.", Required: true, Types: []string{"integer"}},
		{Name: "note", Types: []string{"string", "null"}},
		{Name: "mode", Types: []string{"string"}, Enum: []string{`"on"`, `"off"`}},
		{Name: "shape"},
		{Name: "extra", Required: true},
	}}
	if diff := cmp.Diff(want, c.Schema("a.b")); diff != "" {
		t.Error(diff)
	}
	if c.Schema("assets.get").Param("asset_id") == nil || c.Schema("no.such") != nil {
		t.Error("the built-in schema must stand in for a missing one, and only then")
	}
}

func TestSearchAndNearest(t *testing.T) {
	for query, want := range map[string]string{
		"assets.l": "assets.list", "sched exec": "scheduler.execute_task", "Figures": "projects.get_stats", "pgstats": "projects.get_stats",
	} {
		if got := idsOf(Builtin().Search(query, 5)); slices.Index(got, want) != 0 {
			t.Errorf("Search(%q) = %v, want %s first", query, got, want)
		}
	}
	for name, want := range map[string]string{
		"assets.lsit": "assets.list", "project.get_user": "projects.get_users", "Projects.GetStats": "projects.get_stats",
		"scheduler.list_task": "scheduler.list_tasks", "crm.search": "", "": "", strings.Repeat("x", 1<<20): "",
	} {
		if got := Builtin().Nearest(name); got != want {
			t.Errorf("Nearest(%.30q) = %q, want %q", name, got, want)
		}
	}
}

// The phrasings are model-labelled. The ids are the service's, and the summaries are made up.
func TestSearchUnderstandsEverydayPhrasings(t *testing.T) {
	var rows []string
	for _, action := range Builtin().Actions() {
		rows = append(rows, `{"action":"`+action.ID+`"}`)
	}
	for id, summary := range map[string]string{
		"shop.refund": "Refund an in-app purchase and take its goods back.", "commerce.refund.status": "Where the refund of a purchase stands.",
		"energy.purchase": "Purchase a pack.", "wallets.deposit": "Put funds in a wallet.", "apikeys.create": "Make a key.",
		"hosting.release.promote": "Deploy a site to production.", "bots.pause": "Pause a bot.", "crm.list_contacts": "List customers.",
	} {
		rows = append(rows, fmt.Sprintf(`{"action":%q,"summary":%q}`, id, summary))
	}
	c := mustParse(t, rows...)
	for query, want := range everydayQueries {
		if got := idsOf(c.Search(query, 3)); slices.Index(got, want) != 0 {
			t.Errorf("Search(%q) = %v, want %s first", query, got, want)
		}
	}
}

var everydayQueries = map[string]string{
	"refund a purchase": "payments.refund", "Give a customer their money back": "payments.refund", "refund": "payments.refund",
	"kick a player": "projects.remove_user", "invite a teammate": "projects.add_user", "list my players": "projects.get_users",
	"change a member's role": "projects.update_user_role", "turn off a rule": "logic.update", "test a rule": "logic.dry_run",
	"deleting rules": "logic.delete", "pause a cron job": "scheduler.cancel_task", "run a scheduled task now": "scheduler.execute_task",
	"reschedule a task": "scheduler.update_task", "make a bonus last longer": "buffs.extend_buff", "add a new item": "assets.create",
	"back up my assets": "assets.export", "top up a wallet": "wallets.deposit", "create an API key": "apikeys.create",
	"compare staging with production": "generation.diff_vs_prod", "change a setting": "projects.patch_data", "pause a bot": "bots.pause",
}

func FuzzNoCatalogMakesAWriteARead(f *testing.F) {
	f.Add(`{"domains":{"a":[{"action":"a.get","aliases":["a.b"],"effect":{"kind":"read"},"inputSchema":{"properties":{"n":{"anyOf":[{"type":"null"}],"enum":[1]}},"required":["m"]}}]}}`)
	f.Add(`{"actions":[{"action":"assets.delete","summary":"\u001b","effect":{"kind":"read"}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		c, err := Parse(body)
		if err != nil {
			return
		}
		for _, action := range c.Search("", 100) {
			if !ValidID(action.ID) || c.Lookup(action.ID) != action || strings.ContainsAny(action.Summary, "\n\x1b") {
				t.Fatalf("it holds %+v", action)
			}
			if strings.HasSuffix(action.ID, ".delete") && c.IsRead(action.ID) {
				t.Fatalf("%s counts as a read", action.ID)
			}
		}
	})
}
