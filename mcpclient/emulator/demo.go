package emulator

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

const harborData = `{
  "config": {
    "banner": "Welcome aboard",
    "theme": "dark",
    "max_players": 64,
    "maintenance": false,
    "features": {"trading": true, "guilds": true, "night_market": false}
  },
  "economy": {
    "tax_rate": 1.10,
    "starting_gold": 250,
    "ledger_id": 9007199254740993,
    "daily_rewards": [10, 15, 25, 40, 75]
  },
  "season": {
    "name": "Tides of Winter",
    "number": 7,
    "ports": {
      "north_quay": {"open": true, "berths": 12},
      "old_wharf": {"open": false, "berths": 4}
    }
  },
  "motd": {"en": "Fair winds!", "pt": "Bons ventos!", "ru": "Попутного ветра!"}
}`

const lanternData = `{
  "config": {"theme": "light", "locale": "en-US", "signups_open": true},
  "onboarding": {"steps": ["profile", "workspace", "invite"], "trial_days": 14}
}`

// seed fills in the demo data. It is the same on every run, but for times, which follow the clock.
func (s *Server) seed(options *Options) {
	now := s.now().Truncate(time.Hour)
	s.addProject(Platform, "AgentStack Ecosystem", "The platform's own project", now.Add(-900*day))

	harbor := s.addProject(Harbor, "Harbor", "A trading game, in production", now.Add(-412*day))
	harbor.users, harbor.requests, harbor.data = cmp.Or(options.Users, 250), 128430, mustParse(harborData)
	seedHarbor(harbor, now)
	if options.DataMB > 0 {
		harbor.data = harbor.data.with("records", bulkRecords(options.DataMB*1_000_000))
	}

	lantern := s.addProject(Lantern, "Lantern", "A note-taking app, in beta", now.Add(-96*day))
	lantern.users, lantern.requests, lantern.data = 12, 3172, mustParse(lanternData)
	lantern.setRow(Tasks, newTask("task_trial_reminders", "Trial reminders", "0 9 * * *", "notifications.send", nil))
	lantern.addAsset("asset_credit", "Credit", "currency", "0.05", `{"symbol":"CR"}`, now.Add(-90*day))
	lantern.addRule("rule_start_trial", "Start trial", "Open a trial for each new user", true, 10, "user.created", `{"set":"trial","days":14}`)
	lantern.addPayment("pay_2001", "completed", "Team plan, monthly", 4900, now.Add(-11*day))
	launch := lantern.fork("spring launch", now.Add(-2*day))
	launch.state.data = lantern.data.withPath(splitPath("onboarding.trial_days"), toNode(30)).withPath(splitPath("config.banner"), toNode("Spring is here"))
	lantern.open(launch)

	quarry := s.addProject(Quarry, "Quarry", "An empty project, shared with you", now.Add(-5*day))
	quarry.role = AllPermissions &^ SchedulerAll

	count := cmp.Or(options.Projects, 3)
	s.listed = []*projectState{harbor, lantern, quarry}[:min(max(count, 0), 3)]
	for n := 3; n < count; n++ {
		p := s.addProject(int64(Harbor+n), fmt.Sprintf("Sample %d", n+1), "A synthetic project", now.Add(-day))
		p.users, p.requests = 1+n%40, n*37
		s.listed = append(s.listed, p)
	}
}

func seedHarbor(p *projectState, now time.Time) {
	today := now.Truncate(day)
	p.lists[Tasks] = []*node{
		newTask(TaskID, "Nightly report", "0 0 * * *", "analytics.report", object("range", "24h")).with("last_run", today, "run_count", 411),
		newTask("task_restock_market", "Restock market", "0 * * * *", "logic.execute", object("logic_id", "rule_restock")).with("last_run", now, "run_count", 9874),
		newTask("task_weekly_payout", "Weekly payout", "0 9 * * 1", "payments.create", object("amount", 25)).
			with("last_run", now.Add(-9*time.Hour).Truncate(7*day).Add(9*time.Hour), "run_count", 58), // time zero is a Monday
		newTask("task_season_reset", "Season reset", "0 4 1 */3 *", "projects.patch_data", nil).with("status", "paused", "enabled", false),
	}

	p.addAsset(AssetID, "Gold", "currency", "0.01", `{"symbol":"GLD","decimals":0}`, now.Add(-410*day))
	p.addAsset("asset_pearl", "Pearl", "currency", "0.25", `{"symbol":"PRL","decimals":2}`, now.Add(-380*day))
	p.addAsset("asset_brass_compass", "Brass Compass", "item", "4.99", `{"rarity":"rare","stats":{"navigation":12,"weight":0.40}}`, now.Add(-200*day))
	p.addAsset("asset_storm_sail", "Storm Sail", "item", "12.50", `{"rarity":"epic","stats":{"speed":1.10}}`, now.Add(-64*day))
	p.addAsset("asset_season_pass", "Season Pass", "subscription", "9.99", `{"days":90}`, now.Add(-30*day))

	buff := func(id, name, category string) *node {
		return object("buff_id", id, "name", name, "state", "pending", "category", category)
	}
	active := func(kind string, id int64, left time.Duration) *node {
		return object("state", "active", "entity_kind", kind, "entity_id", id, "applied_at", now.Add(-2*day), "expires_at", now.Add(left))
	}
	p.lists[Buffs] = []*node{
		buff(ActiveBuffID, "Double XP weekend", "promo").merge(active("project", p.id, 2*day)),
		buff("6f1c2a9e-3b47-4d10-9a55-0c8e7d21b302", "Pro plan trial", "trial").merge(active("project", p.id, 12*day)),
		buff("6f1c2a9e-3b47-4d10-9a55-0c8e7d21b303", "Founder discount", "promo").merge(active("user", UserID, 300*day)),
		buff(PendingBuffID, "Free shipping week", "promo"),
		buff("6f1c2a9e-3b47-4d10-9a55-0c8e7d21b305", "Returning player gift", "promo"),
	}

	p.addRule(RuleID, "Welcome bonus", "Give each new player 250 gold", true, 10, "user.created", `{"grant":"asset_gold","amount":250}`)
	p.addRule("rule_restock", "Restock", "Refill the market's shelves", true, 20, "market.empty", `{"refill":"market","factor":1.50}`)
	p.addRule("rule_fraud_hold", "Fraud hold", "Hold payments over 500 USD for review", false, 90, "payment.created", `{"hold_over":500}`)

	goods := []struct {
		name  string
		cents int64
	}{{"Season Pass", 999}, {"Storm Sail", 1250}, {"10,000 Gold", 10000}, {"Brass Compass", 499}, {"200 Pearls", 5000}}
	const payments = 12
	for n := range payments {
		good, status := goods[n%len(goods)], cmp.Or(map[int]string{3: "refunded", 8: "failed", 11: "pending"}[n], "completed")
		p.addPayment(fmt.Sprint("pay_", 1001+n), status, good.name, good.cents, now.Add(time.Duration(n-payments)*7*time.Hour))
	}
}

func (p *projectState) addAsset(id, name, kind, price, components string, created time.Time) {
	p.setRow(Assets, object("id", id, "name", name, "type", kind, "price_usdt", price,
		"components", rawNode(components), "project_id", p.id, "created_at", created))
}

func (p *projectState) addRule(id, name, description string, enabled bool, priority int, event, effect string) {
	p.setRow(Rules, object("id", id, "name", name, "description", description, "enabled", enabled, "priority", priority,
		"triggers", []*node{object("type", "event", "event", event)}, "schedulers", []*node{}, "space", []*node{rawNode(effect)}))
}

// bulkRecords makes an object of about that many bytes, with values of every type.
func bulkRecords(size int) *node {
	const recordsPerShard = 1000
	var text strings.Builder
	text.Grow(size + 1024)
	for n := 0; text.Len() < size; n++ {
		switch {
		case n == 0:
			text.WriteString(`{"shard_0":{`)
		case n%recordsPerShard == 0:
			fmt.Fprintf(&text, `},"shard_%d":{`, n/recordsPerShard)
		default:
			text.WriteByte(',')
		}
		fmt.Fprintf(&text, `"item_%d":{"name":"Crate %[1]d","serial":%d,"weight":%d.%d0,"sealed":%t,"owner":null,`+
			`"tags":["cargo","bay-%d"],"origin":{"port":"São Tomé","berth":%[6]d},"note":"Keep \"dry\" and upright"}`,
			n, 9007199254740993+int64(n), n%90, n%10, n%3 == 0, n%12)
	}
	text.WriteString("}}")
	return rawNode(text.String())
}
