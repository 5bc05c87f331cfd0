package projectfiles_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
)

var seeds = flag.Int("files-seeds", 3, "how many seeds the property test takes")

// A story makes random edits on both sides, and remembers what the service must hold after an apply.
type story struct {
	*world
	random *rand.Rand
	serial int
	// touched are the places that this round has edited, so that the two sides do not clash.
	touched map[string]bool
	checks  []func()
}

func pick[T any](s *story, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *story) fresh(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, s.serial)
}

func (s *story) anyValue(depth int) string {
	switch s.random.IntN(3 + min(depth, 2)) {
	case 3:
		return "[" + s.anyValue(depth-1) + "," + s.anyValue(depth-1) + "]"
	case 4:
		return fmt.Sprintf(`{%q:%s,%q:%s}`, s.fresh("k"), s.anyValue(depth-1), s.fresh(pick(s, "a b", "é", "x.y", "$")), s.anyValue(depth-1))
	}
	return pick(s, "null", "true", "0", "1.10", "-9007199254740993", `""`, `"São \"Tomé\"\n"`, `"// no comment"`, "{}", "[]", `"`+s.fresh("text")+`"`)
}

// anySecret is a value in which all that says canary must stay on the service.
func (s *story) anySecret() string {
	secret := s.fresh(canary + "-value-")
	return fmt.Sprintf(pick(s,
		`{"password":%q}`,
		`{"host":"mail","api_key":%q}`,
		`{"credentials":{"user":"u","pass":%q}}`,
		`{"url":"https://example.com/hook?token=%.0s`+secret+`"}`,
		`{"vars":[{"name":"MODE","value":"live"},{"name":"DB_PASSWORD","value":%q}]}`,
		`{"steps":[1,{"headers":{"Authorization":%q}}]}`,
	), secret)
}

// A subject is a file, and the object in it that the story edits.
type subject struct {
	file, name, prefix string
	list               emulator.List // "" for data
}

func (s *story) subjects() []subject {
	all := []subject{{file: "settings.json", name: "config"}, {file: "data/economy.json", name: "economy"}}
	for _, file := range slices.Sorted(maps.Keys(s.snapshot())) {
		for _, kind := range []subject{{"rules/", "", "editor_metadata.", emulator.Rules}, {"assets/", "", "components.", emulator.Assets}, {"scheduler/", "", "payload.", emulator.Tasks}} {
			if strings.HasPrefix(file, kind.file) {
				all = append(all, subject{file, gjson.Get(s.value(file), "name").Str, kind.prefix, kind.list})
			}
		}
	}
	return all
}

func (s *story) live(at subject, key string) string {
	if at.list == "" {
		return s.data(at.name + "." + key)
	}
	return s.field(at.list, at.name, at.prefix+key)
}

func (s *story) setLive(at subject, key, value string) {
	if at.list == "" {
		s.setData(at.name+"."+key, value)
	} else {
		s.setField(at.list, at.name, at.prefix+key, value)
	}
}

func (s *story) expect(at subject, key, value string) {
	s.checks = append(s.checks, func() { s.wantJSON(s.live(at, key), value) })
}

// step makes one edit, in the files or as a colleague.
func (s *story) step(subjects []subject) {
	at, key := pick(s, subjects...), pick(s, "one", "two", "three")
	if s.random.IntN(3) == 0 {
		at = subjects[0]
	}
	if s.touched[at.file+key] || s.touched[at.file] {
		return
	}
	action, isWhole := s.random.IntN(10), at.list != "" && !s.touched[at.file+"*"]
	s.touched[at.file+key], s.touched[at.file+"*"] = true, true
	value := pick(s, s.anyValue(2), s.anyValue(2), "")
	switch {
	case action < 3 && value != "" || action < 4 && gjson.Get(s.value(at.file), at.prefix+key).Exists():
		s.edit(at.file, at.prefix+key, value)
		s.expect(at, key, value)
	case action < 6:
		s.setLive(at, key, value)
		s.expect(at, key, value)
	case action == 6:
		key, value = s.fresh("vault"), s.anySecret()
		s.setLive(at, key, value)
		s.expect(at, key, value)
	case action == 7:
		s.create(pick(s, subjects[2:]...))
	case !isWhole || at.list == emulator.Tasks:
	case action == 8:
		s.touched[at.file] = true
		if s.random.IntN(2) == 0 {
			s.remove(at.file)
		} else {
			s.deleteRecord(at.list, at.name)
		}
		s.checks = append(s.checks, func() { s.wantJSON(s.named(at.list, at.name), "") })
	default:
		s.touched[at.file] = true
		id, name := s.field(at.list, at.name, "id"), at.name
		if s.random.IntN(2) == 0 {
			name = s.fresh("Renamed ")
			s.edit(at.file, "name", `"`+name+`"`)
		} else {
			s.write(s.fresh(string(at.list)+"/moved-")+".json", s.read(at.file))
			s.remove(at.file)
		}
		s.checks = append(s.checks, func() { s.wantJSON(s.field(at.list, name, "id"), id) })
	}
}

func (s *story) create(like subject) {
	like.name = s.fresh(pick(s, "New ", "Новый ", "con", "a/b "))
	record := map[emulator.List]string{
		emulator.Rules: `{"name":%q,"triggers":[],"editor_metadata":{"one":1}}`, emulator.Assets: `{"name":%q,"type":"item","components":{"one":1}}`,
		emulator.Tasks: `{"name":%q,"cron":"0 9 * * 1","payload":{"one":1}}`,
	}[like.list]
	if record = fmt.Sprintf(record, like.name); s.random.IntN(2) == 0 {
		s.write(s.fresh(strings.Split(like.file, "/")[0]+"/new-")+".json", record)
	} else {
		s.service.SetRow(int64(s.project), like.list, with(record, "id", `"`+s.fresh("theirs_")+`"`))
	}
	s.expect(like, "one", "1")
}

func (s *story) secretsOnService() (secrets []string) {
	for _, part := range strings.Split(s.data(""), canary)[1:] {
		secrets = append(secrets, part[:strings.IndexByte(part, '"')])
	}
	slices.Sort(secrets)
	return secrets
}

func TestFilesAndProjectConverge(t *testing.T) {
	onBothGenerations(t, func(t *testing.T, form emulator.Options) {
		for seed := range *seeds {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				s := &story{world: newWorld(t, form), random: rand.New(rand.NewPCG(uint64(seed), 17))}
				s.write("agentstack-project.json", `{"version":1,"manage":["settings","rules","assets","scheduler","data/economy"]}`)
				s.setData("config.rbac", `{"admins":["`+canary+`-role"]}`)
				s.setData("config.mail", s.anySecret())
				for _, name := range []string{"Welcome bonus", "Restock", "Fraud hold"} {
					s.setField(emulator.Rules, name, "editor_metadata.vault", s.anySecret())
				}
				s.pull()
				s.wantSettled()
				for range 4 {
					s.round()
				}
			})
		}
	})
}

func (s *story) round() {
	s.touched, s.checks = map[string]bool{}, nil
	subjects := s.subjects()
	for range 10 {
		s.step(subjects)
	}
	secrets := s.secretsOnService()
	pullsFirst := s.random.IntN(2) == 0
	if pullsFirst {
		s.pull() // which must keep every edit
	}
	before := s.plan(options{Prune: true}).Counts()
	s.apply(options{Prune: true})
	for _, check := range s.checks {
		check()
	}
	if !slices.Equal(secrets, s.secretsOnService()) {
		s.Fatalf("the secrets were %v, and are %v", secrets, s.secretsOnService())
	}
	s.wantPlan(options{Prune: true}, counts{Drift: before.Drift})
	if !pullsFirst {
		s.pull()
	}
	s.wantSettled()
}

// editEverything adds, changes and deletes in each part of a pulled folder.
func editEverything(w *world) (check func()) {
	w.edit("settings.json", "theme", `"light"`)
	w.edit("settings.json", "maintenance", "")
	w.edit("rules/restock.json", "description", `"Mine"`)
	w.remove("rules/fraud-hold.json")
	w.remove("scheduler/weekly-payout.json")
	w.write("rules/new.json", `{"name": "New rule", "triggers": []}`)
	w.write("assets/new.json", `{"name": "New asset", "type": "item"}`)
	w.write("scheduler/new.json", `{"name": "New task", "cron": "0 9 * * 1"}`)
	return func() {
		w.Helper()
		w.wantJSON(w.data("config.theme")+w.data("config.maintenance")+w.named(emulator.Rules, "Fraud hold"), `"light"`)
		w.wantJSON(w.field(emulator.Rules, "Restock", "description"), `"Mine"`)
		w.wantJSON(w.field(emulator.Tasks, "Weekly payout", "enabled"), "false")
		for list, name := range map[emulator.List]string{emulator.Rules: "New rule", emulator.Assets: "New asset", emulator.Tasks: "New task"} {
			w.wantText(w.named(list, name), name)
		}
	}
}

// A kill leaves the folder as it was at that request, and sends no more.
func TestAnApplyThatIsStoppedAtAnyRequestConverges(t *testing.T) {
	onBothGenerations(t, func(t *testing.T, form emulator.Options) {
		w := newWorld(t, form)
		w.pull()
		pulled, data := w.snapshot(), w.data("")
		lists := map[emulator.List][]string{}
		for _, list := range []emulator.List{emulator.Rules, emulator.Assets, emulator.Tasks} {
			lists[list] = w.service.Rows(emulator.Harbor, list)
		}
		for _, mishap := range []string{"killed before", "killed after", "answer lost", "halted halfway"} {
			for target, struck := 0, true; struck; target++ {
				w.restore(pulled)
				w.setData("", data)
				for list, rows := range lists {
					w.service.SetRows(emulator.Harbor, list, rows...)
				}
				check := editEverything(w)
				plan := w.plan(options{Prune: true})

				var mu sync.Mutex
				var atKill map[string]string
				seen := 0
				refusal := &emulator.Fault{Kind: emulator.FaultStatus, Status: 400}
				w.service.SetFaults(func(emulator.Request) *emulator.Fault {
					mu.Lock()
					defer mu.Unlock()
					switch seen++; {
					case atKill != nil:
						return refusal
					case seen != target+1:
						return nil
					case mishap == "answer lost":
						return &emulator.Fault{Kind: emulator.FaultWrongShape, Body: "{", Applied: true}
					case mishap == "halted halfway":
						return &emulator.Fault{Kind: emulator.FaultStepError, Action: "assets.create", Code: "validation_error"}
					}
					atKill = w.snapshot()
					return &emulator.Fault{Kind: emulator.FaultStatus, Status: 400, Applied: mishap == "killed after"}
				})
				_, err := plan.Apply(t.Context(), false)
				w.service.ClearFaults()
				mu.Lock()
				if struck = seen > target; atKill != nil {
					w.restore(atKill)
				}
				mu.Unlock()
				t.Logf("%s at request %d: %v", mishap, target, err)

				w.setData("config.banner", `"A colleague's"`)
				w.apply(options{Prune: true})
				check()
				w.wantJSON(w.data("config.banner"), `"A colleague's"`)
				w.wantPlan(options{Prune: true}, counts{Drift: 1})
				if !struck && target < 4 {
					t.Fatalf("the apply made only %d requests", target)
				}
			}
		}
	})
}

func TestACreateWhoseAnswerWasLostIsFoundAgain(t *testing.T) {
	w := newWorld(t, emulator.Options{RuleLag: 2})
	w.pull()
	w.write("rules/new.json", `{"name": "First name", "triggers": []}`)
	w.service.QueueFault(emulator.Fault{Kind: emulator.FaultCut}, 1, emulator.Calls("logic.create"))
	_, err := w.tryApply(options{})
	w.wantText(fmt.Sprint(err), "Perhaps saved", "Applying again")

	// Reads lag behind, and the file has another name for it by now.
	w.edit("rules/new.json", "name", `"Second name"`)
	w.apply(options{})
	w.wantJSON(w.named(emulator.Rules, "First name"), "")
	w.wantJSON(fmt.Sprint(w.service.Writes()["logic.create"]), "1")
	w.wantSettled()
}

func TestOneFolderConvergesUnderEveryReading(t *testing.T) {
	for name, form := range map[string]emulator.Options{
		"rest names": {RESTNames: true, AlternateIDs: true, TitledCards: true}, "rest rules": {RESTRules: true, FlatTaskUpdate: true},
		"clears unsent": {UpdateClearsUnsent: true}, "lag": {RuleLag: 1}, "small pages": {PageCap: 2, DataBudget: 100, ToolsOnly: true},
		"no ops": {Ops: emulator.OpsRefused, Digests: emulator.DigestUnknown, MissingIsError: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, form)
			w.pull()
			w.wantSettled()
			check := editEverything(w)
			w.write("rules/by-hand.json", `{"name": "By hand", "enabled": false}`)
			w.apply(options{Prune: true})
			check()
			w.wantSettled()

			// Each of these reads back under another name, in one form or another.
			w.edit("scheduler/new.json", "cron", `"0 10 * * 1"`)
			w.edit("rules/by-hand.json", "enabled", "true")
			w.wantPlan(options{}, counts{Change: 2})
			w.apply(options{})
			w.wantJSON(w.field(emulator.Tasks, "New task", "schedule"), `"0 10 * * 1"`)
			w.wantJSON(w.field(emulator.Rules, "By hand", "enabled"), "true")
			w.wantSettled()

			w.project = empty
			w.apply(options{})
			w.wantSettled()
		})
	}
}
