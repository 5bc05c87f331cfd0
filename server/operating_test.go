package server_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
	"agentstack-sidecar/mcpclient/emulator/emulatortest"
	"agentstack-sidecar/server/editortest"
)

func menuOf(n editortest.Node) (titles []string) {
	for _, action := range n.Actions {
		titles = append(titles, action.Title)
	}
	return titles
}

// onDialog runs meanwhile while the next dialog is open, and then goes ahead.
func onDialog(e *editortest.Editor, meanwhile func()) {
	e.Handle("window/showMessageRequest", func(_ context.Context, question gjson.Result) (any, error) {
		e.Handle("window/showMessageRequest", nil)
		meanwhile()
		return args{"title": question.Get("actions.0.title").Str}, nil
	})
}

func TestEverythingAboutAUserTakesOneRequest(t *testing.T) {
	e, service := start(t, emulator.Options{}, settings{"projectId": ""})
	parts := e.Children("project/4107/users/9012")
	wantEqual(t, "parts", parts.Labels(), []string{"Buffs", "Wallets", "Limits", "Data"})
	wantEqual(t, "buffs", e.Children(parts[0].ID).Labels(), []string{"Founder discount"})
	wantEqual(t, "wallet", e.Children(parts[1].ID)[0].Description, "694 GLD")
	wantEqual(t, "limit", e.Children(parts[2].ID).Find("api_calls").Description, "50000")
	wantEqual(t, "requests", service.RequestCount(), 1)
	wantFailure(t, e.WriteDocumentErr(e.ReadDocument(e.Click(parts[3].Open).URI), "{}"), "readOnly", "another member's data")

	service.AddKey(emulator.Key, 0, emulator.Read)
	e.Run("refreshEcosystem", args{"node": "project/4107/users/9012"})
	parts = e.Children("project/4107/users/9012")
	wantEqual(t, "a closed part", parts[0].Description+", "+parts[1].Description, "1, no access")
	wantText(t, e.Children(parts[1].ID).Find("error").Label, "may not call wallets.list", "Set an API key")
}

func TestFindRevealsARowFarDown(t *testing.T) {
	e, _ := start(t, emulator.Options{Users: 8000})
	const node = "project/4107/users/16968"
	found := e.Call("workspace/executeCommand", args{"command": "agentstack-mcp.find", "arguments": []args{{"section": "users", "query": "inactive player1696"}}})
	wantEqual(t, "revealed", found.Get("reveal").Str, node)
	rows := e.Children("project/4107/users")
	wantEqual(t, "rows", len(rows), 102)
	wantText(t, rows.Find(node).Description, "member", "inactive")

	e.Run("setUserRole", args{"node": node, "role": "Viewer", "confirm": true})
	wantText(t, e.Children("project/4107/users").Find(node).Description, "viewer")
	e.Run("removeUser", args{"node": node, "confirm": true})
	wantEqual(t, "rows after the removal", len(e.Children("project/4107/users")), 101)
}

func TestARowOffersOnlyWhatApplies(t *testing.T) {
	e, _ := start(t, emulator.Options{})
	for node, want := range map[string]string{
		"users/9012":                    "Grant Buff, Show User, Copy User ID",
		"users/9013":                    "Grant Buff, Show User, Copy User ID, Change Role, Remove User",
		"scheduler/task_restock_market": "Undo Change, Run Task Now, Pause Task",
		"scheduler/task_season_reset":   "Undo Change, Resume Task",
		"transactions/pay_1002":         "Refund Payment",
		"transactions/pay_1004":         "",
	} {
		list, _, _ := strings.Cut(node, "/")
		wantEqual(t, node, strings.Join(menuOf(e.Children("project/4107/"+list).Find("project/4107/"+node)), ", "), want)
	}
}

func TestABuffGoesToWhomItWasMeantFor(t *testing.T) {
	e, service := start(t, emulator.Options{})
	buffs := func(holder string) []string { return e.Children("project/" + holder + "/buffs").Labels() }

	// The active tab gives the user, and the project with them.
	e.Answer(editortest.Type("Sorry"), editortest.Type("0"), editortest.Type("3"), editortest.Type("{}"), editortest.Type(`{"xp": 2.50}`))
	wantText(t, e.Run("grantBuff", args{"activeUri": "agentstack:/project/4108/users/9015.json"}).Message, "user 9015", "3 days", "Lantern (4108)")
	wantEqual(t, "the user's", buffs("4108/users/9015"), []string{"Sorry"})
	buff := e.Children("project/4108/users/9015/buffs")[0]
	wantText(t, e.Run("extendBuff", args{"node": buff.ID, "days": 2}).Message, "by 2 days", "until")
	wantFailure(t, e.RunErr("revertBuff", args{"node": buff.ID, "user": 9016, "confirm": true}), "invalid", "9015", "9016")
	e.Answer(editortest.Confirm())
	e.Run("revertBuff", args{"node": buff.ID})
	wantEqual(t, "after reverting", buffs("4108/users/9015"), []string{"No buffs"})

	// With no user, an editor asks who, and the whole project needs a yes.
	service.ResetLog()
	e.Answer(editortest.Pick("whole project"), editortest.Dismiss())
	wantEqual(t, "backed out", e.Run("applyBuff", args{"buffId": emulator.PendingBuffID}).BackedOut, true)
	wantText(t, lastQuestion(e), "the whole project in Harbor (4107)")
	e.Answer(editortest.Dismiss())
	e.Run("grantBuff", args{"user": 9013, "name": "Founder", "effects": `{"a": 1}`})
	wantText(t, lastQuestion(e), "for good")
	wantFailure(t, e.RunErr("grantBuff", args{"user": "player901@example.com", "name": "a", "days": 1, "effects": `{"a": 1}`}), "notFound")
	wantFailure(t, e.RunErr("grantBuff", args{"user": 9013, "name": "a", "days": 1, "effects": `{"a": "$user_id"}`}), "invalid", "$user_id")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

// Neovim adds what is typed to what the field holds, so a default must not be in there.
func TestADefaultIsNamedAndTakenOnAnEmptyAnswer(t *testing.T) {
	for _, c := range []struct {
		command        string
		given          args
		typed          []string
		named, outcome string
	}{
		{"grantBuff", args{"user": 9013, "effects": `{"a": 1}`}, []string{"Sorry", "3"}, "7", "for 3 days"},
		{"grantBuff", args{"user": 9013, "effects": `{"a": 1}`}, []string{"Sorry", " "}, "7", "for 7 days"},
		{"refundPayment", args{"paymentId": "pay_1002"}, []string{"1"}, "12.50", "Refunded 1.00 "},
		{"refundPayment", args{"paymentId": "pay_1002"}, []string{""}, "12.50", "Refunded 12.50 "},
		{"createAsset", nil, []string{"Rope", "", "5"}, "0.00", "Created"},
		{"createSchedulerTask", args{"name": "Sweep", "action": "storage.cleanup_temp"}, []string{""}, "0 * * * *", ":00 UTC"},
		{"testRule", args{"ruleId": emulator.RuleID}, []string{""}, "{}", "Tested"},
	} {
		e, _ := start(t, emulator.Options{})
		onDialog(e, func() {})
		for _, text := range c.typed {
			e.Answer(editortest.Type(text))
		}
		wantText(t, e.Run(c.command, c.given).Message, c.outcome)
		prompts := e.Received("agentstack/prompt/input")
		wantText(t, prompts[len(prompts)-1].Get("prompt").Str, "(leave empty for "+c.named+")")
		for _, prompt := range prompts {
			wantEqual(t, "the field of "+prompt.Get("prompt").Str, prompt.Get("value").Str, "")
		}
	}
}

func TestAMissingAnswerWritesNothing(t *testing.T) {
	e, service := start(t, emulator.Options{})
	e.Answer(editortest.Type(""), editortest.Dismiss())
	e.Run("extendBuff", args{"user": 9012, "buffId": ownersBuff})
	wantText(t, e.Received("agentstack/prompt/input")[1].Get("problem").Str, "cannot be empty")

	for _, answer := range []args{{}, {"value": nil}} {
		e.Handle("agentstack/prompt/input", func(context.Context, gjson.Result) (any, error) { return answer, nil })
		e.Run("createAsset", args{"name": "Rope"})
	}
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestMembershipIsUndone(t *testing.T) {
	e, service := start(t, emulator.Options{}, settings{"projectId": 4108})
	user := func(email string) string { return e.Children("project/4108/users").Find(email).Description }
	for _, c := range []struct {
		command, email, after string
		given                 args
	}{
		{"addUser", "new@example.com", "member · 9024", args{"email": "new@example.com"}},
		{"setUserRole", "player9013@example.com", "viewer · 9013", args{"user": "Player9013@example.com", "role": "viewer"}},
		{"removeUser", "player9014@example.com", "", args{"user": 9014}},
	} {
		before := user(c.email)
		e.Answer(editortest.Confirm(), editortest.Confirm())
		e.Run(c.command, c.given)
		wantEqual(t, c.command, user(c.email), c.after)
		e.Run("undoSave", nil)
		wantEqual(t, c.command+" undone", user(c.email), before)
	}
	service.ResetLog()
	wantFailure(t, e.RunErr("addUser", args{"email": "player9013@example.com", "confirm": true}), "invalid", "member already")
	wantFailure(t, e.RunErr("addUser", args{"email": "a@example.com, b@example.com", "confirm": true}), "invalid", "one email")
	wantFailure(t, e.RunErr("removeUser", args{"user": 9012, "confirm": true}), "invalid", "owns")
	wantFailure(t, e.RunErr("setUserRole", args{"user": 9013, "role": "Owner", "confirm": true}), "invalid", "owner")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestAColleaguesChangeOfRoleIsNotOverwritten(t *testing.T) {
	for command, given := range map[string]args{"setUserRole": {"user": 9013, "role": "viewer"}, "removeUser": {"user": 9013}} {
		service, url := emulatortest.Start(t, emulator.Options{})
		e, colleague := editortest.Start(t, newMachine(t).daemon, signedIn(url)), editortest.Start(t, newMachine(t).daemon, signedIn(url))
		onDialog(e, func() {
			_, _ = colleague.Begin("setUserRole", args{"user": 9013, "role": "member", "confirm": true}).Wait()
		})
		wantFailure(t, e.RunErr(command, given), "conflict", `changed to "member" meanwhile`)
		wantEqual(t, "writes", service.WriteCount(), 1)
	}
}

func TestUndoOfAnActionKeepsAColleaguesLaterChange(t *testing.T) {
	type step struct {
		command string
		given   args
	}
	for _, c := range []struct {
		mine, theirs step
		said         string
	}{
		{step{"renameProject", args{"name": "Mine"}}, step{"renameProject", args{"name": "Theirs"}}, `set the name to "Theirs"`},
		{step{"setUserRole", args{"user": 9013, "role": "viewer"}}, step{"setUserRole", args{"user": 9013, "role": "member"}}, `set the role to "member"`},
		{step{"addUser", args{"email": "new@example.com"}}, step{"setUserRole", args{"user": "new@example.com", "role": "admin"}}, `set the role to "admin"`},
		{step{"removeUser", args{"user": 9013}}, step{"addUser", args{"email": "player9013@example.com", "role": "viewer"}}, `set the role to "viewer"`},
	} {
		for _, whileAsking := range []bool{false, true} {
			service, url := emulatortest.Start(t, emulator.Options{})
			e, colleague := editortest.Start(t, newMachine(t).daemon, signedIn(url)), editortest.Start(t, newMachine(t).daemon, signedIn(url))
			c.mine.given["confirm"], c.theirs.given["confirm"] = true, true
			e.Run(c.mine.command, c.mine.given)
			theirs := func() { _, _ = colleague.Begin(c.theirs.command, c.theirs.given).Wait() }
			if whileAsking {
				onDialog(e, theirs)
				e.Answer(editortest.Dismiss())
				e.Run("undoSave", nil)
				wantText(t, lastQuestion(e), c.said)
			} else {
				theirs()
				wantFailure(t, e.RunErr("undoSave", args{"confirm": true}), "conflict", c.said)
			}
			wantEqual(t, "writes", service.WriteCount(), 2)
			if c.mine.command != "removeUser" { // the service refuses to add a member again
				e.Run("undoSave", args{"confirm": true, "overwrite": true})
				wantEqual(t, "writes with overwrite", service.WriteCount(), 3)
			}
		}
	}
}

func TestEffectsThatTheServiceWouldRewriteAreRefused(t *testing.T) {
	e, service := start(t, emulator.Options{})
	for _, effects := range []string{`{"a": "$user_id"}`, `{"a": "\u0024user_id"}`, `{"a": {"from": "context.project_id"}}`} {
		wantFailure(t, e.RunErr("grantBuff", args{"user": 9013, "name": "Gift", "days": 1, "effects": effects}), "invalid", "Nothing was sent")
	}
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestNobodyIsAddedWhileTheMembersCannotBeRead(t *testing.T) {
	e, service := start(t, emulator.Options{})
	service.QueueFault(emulator.Fault{Kind: emulator.FaultStatus, Status: 500}, 100, emulator.Calls("projects.get_users"))
	wantFailure(t, e.RunErr("addUser", args{"email": "player9013@example.com", "confirm": true}), "service")
	wantEqual(t, "writes", service.WriteCount(), 0)
}

func TestARefundThatTheServiceReportsAsFailedIsAFailure(t *testing.T) {
	e, _, _ := openThrough(t, emulator.Options{}, "{}", unchanged, replacing(`"status":"refunded"`, `"status":"failed"`))
	wantFailure(t, e.RunErr("refundPayment", args{"paymentId": "pay_1002", "confirm": true}), "service", "12.50 USD", "has failed")
}

func TestARefundIsNeverSentTwice(t *testing.T) {
	e, service := start(t, emulator.Options{})
	for _, amount := range []string{"0", "12.51", "1.005", "1,50"} {
		wantFailure(t, e.RunErr("refundPayment", args{"paymentId": "pay_1002", "amount": amount, "confirm": true}), "invalid", "amount")
	}
	e.Answer(editortest.Type("2.50"), editortest.Confirm())
	e.Run("refundPayment", args{"node": "project/4107/transactions/pay_1002"})
	wantText(t, lastQuestion(e), "Refund 2.50 USD", "Harbor (4107)", "Storm Sail")

	// A second click, and a colleague's refund, while the question is open.
	part := args{"paymentId": "pay_1002", "amount": "1.00"}
	var second *editortest.Error
	onDialog(e, func() {
		_, second = e.Begin("refundPayment", args{"paymentId": "pay_1002", "confirm": true}).Wait()
		service.SetRow(emulator.Harbor, emulator.Transactions, strings.Replace(service.Row(emulator.Harbor, emulator.Transactions, "pay_1002"), `:2.50`, `:3.50`, 1))
	})
	wantFailure(t, e.RunErr("refundPayment", part), "conflict", "changed meanwhile")
	wantFailure(t, second, "conflict", "under way")

	service.QueueFault(emulator.Fault{Kind: emulator.FaultDrop, Applied: true}, 1, emulator.Calls("payments.refund"))
	part["confirm"] = true
	wantFailure(t, e.RunErr("refundPayment", part), "outcomeUnknown")
	wantFailure(t, e.RunErr("refundPayment", part), "conflict", "may have been refunded", "1.00 USD")
	wantEqual(t, "writes", service.Writes(), map[string]int{"payments.refund": 2})
}

func TestCreatingATaskAsksWhatItRuns(t *testing.T) {
	e, service := start(t, emulator.Options{})
	e.Answer(editortest.Type("New year"), editortest.Type("0 0 1"), editortest.Type(" 30  6 1 1 * "), editortest.Pick("storage.cleanup_temp"), editortest.Confirm())
	message := e.Run("createSchedulerTask", nil).Message
	wantEqual(t, "runs in "+message, len(regexp.MustCompile(`\d{4}-01-01 06:30 UTC`).FindAllString(message, -1)), 3)
	wantEqual(t, "said to do nothing", strings.Contains(message, "nothing"), false)
	wantText(t, e.Questions()[2], "UTC", "five fields")
	wantText(t, lastQuestion(e), `It will run "storage.cleanup_temp"`)

	e.Answer(editortest.Confirm())
	message = e.Run("createSchedulerTask", args{"name": "new year", "cron": "0 0 * * *", "action": "payments.refund", "payload": `{"id": 9007199254740993,}`}).Message
	wantText(t, lastQuestion(e), "payments.refund", "already called")
	wantText(t, message, "will do nothing", "payments.reconcile_pending")
	wantText(t, strings.Join(service.Rows(emulator.Harbor, emulator.Tasks), ""), "9007199254740993")
	wantFailure(t, e.RunErr("createSchedulerTask", args{"name": "x", "cron": "0 0 * * *", "action": "a.b", "payload": `{"action": "c.d"}`}), "invalid", "a.b", "c.d")
}

func TestASecondRecordOfOneNameAsks(t *testing.T) {
	e, _ := start(t, emulator.Options{})
	for command, arguments := range map[string]args{"createRule": {"name": "Restock"}, "createAsset": {"name": "Pearl", "type": "item"}} {
		e.Answer(editortest.Confirm())
		wantText(t, e.Run(command, arguments).Message, "already called")
		wantText(t, lastQuestion(e), "already called")
	}
}

func TestATaskIsEditedAsADocument(t *testing.T) {
	e, service := start(t, emulator.Options{})
	tab := e.OpenTab("agentstack:/" + taskNode + ".json")
	wantText(t, tab.Hover(tab.URI, "0 0 * * *"), "Next runs", "00:00 UTC")
	tab.Replace(tab.URI, "0 0 * * *", "61 0 * * *")
	tab.AwaitDiagnostic(tab.URI, "not a valid cron expression")

	task := e.ReadDocument(tab.URI)
	wantFailure(t, e.WriteDocumentErr(task, retyped(t, task.Text, "0 0 * * *", "61 0 * * *")), "invalid", "cron")
	task, _ = e.WriteDocument(task, retyped(t, task.Text, "0 0 * * *", "0 5 * * *"))
	e.Answer(editortest.Confirm())
	task, saved := e.WriteDocument(task, retyped(t, task.Text, "24h", "48h"))
	wantEqual(t, "a seeded task is said to do nothing", strings.Contains(saved.Message, "nothing"), false)
	e.Answer(editortest.Confirm())
	_, saved = e.WriteDocument(task, retyped(t, task.Text, "analytics.report", "payments.refund"))
	wantText(t, saved.Message, "will do nothing")
	wantText(t, lastQuestion(e), `It will run "payments.refund"`)
	wantText(t, service.Row(emulator.Harbor, emulator.Tasks, emulator.TaskID), "0 5 * * *", "payments.refund")
}

func TestResumedIsSaidOnlyOfATaskThatReadsBackSo(t *testing.T) {
	for _, form := range emulatortest.Readings() {
		if o := form.Options; o.ResumeIgnored || o.FlatTaskUpdate || o.UpdateClearsUnsent || o.RESTNames {
			e, service := start(t, form.Options)
			e.Run("cancelSchedulerTask", args{"taskId": emulator.TaskID, "confirm": true})
			_, failure := e.Begin("resumeSchedulerTask", args{"taskId": emulator.TaskID, "confirm": true}).Wait()
			task := service.Row(emulator.Harbor, emulator.Tasks, emulator.TaskID)
			wantEqual(t, form.Name+": enabled", gjson.Get(task, "enabled").Bool(), failure == nil)
			wantEqual(t, form.Name+": failed", failure != nil, o.ResumeIgnored)
			wantText(t, task, "analytics.report", "0 0 * * *")
		}
	}
}

func TestARuleFromTemplateToDeletion(t *testing.T) {
	e, service := start(t, emulator.Options{RuleLag: 1})
	rule := e.ReadDocument(e.Run("createRule", args{"name": "Streak"}).URI)
	wantText(t, rule.Text, `"enabled": false`, `"triggers"`)
	inTab := args{"activeUri": rule.URI, "enabled": true}
	wantText(t, e.Run("toggleRule", inTab).Message, `Enabled the rule "Streak"`)
	wantText(t, e.Run("toggleRule", inTab).Message, "already enabled")
	e.Answer(editortest.Confirm(), editortest.Confirm())
	e.Run("deleteRule", args{"activeUri": rule.URI})
	wantText(t, e.Run("undoSave", nil).Message, "new id")
	wantText(t, strings.Join(service.Rows(emulator.Harbor, emulator.Rules), ""), "Streak", "event.example")

	e, _ = start(t, emulator.Options{}, settings{"readOnly": true})
	tested := e.Run("testRule", args{"ruleId": emulator.RuleID, "event": `{"id": 9007199254740993}`})
	wantText(t, tested.Message+e.ReadDocument(tested.URI).Text, "would run 1 action", "9007199254740993")
}

func TestADivertedSaveLeadsToItsSandbox(t *testing.T) {
	e, service := start(t, emulator.Options{AutoGeneration: true, DirectProdRoles: []string{}})
	e.Children("project/4107/sandboxes")
	wantEqual(t, "a branch with no sandbox", e.Children("project/4107").Find("sandboxes").ID, "")
	document := e.ReadDocument(harborURI("settings"))
	_, saved := e.WriteDocument(document, retyped(t, document.Text, `"dark"`, `"light", "api_key": "planted-value"`))
	wantText(t, saved.Message, "under Sandboxes")
	wantEqual(t, "the row to show", saved.Reveal, "project/4107/sandboxes")
	e.Await("the branch", func() bool { return e.Children("project/4107").Find("sandboxes").ID != "" })
	sandbox := e.Children("project/4107/sandboxes")[0]
	shown := e.ReadDocument(e.Click(sandbox.Open).URI).Text
	wantText(t, shown, "config.theme", `"production": "dark"`, `"sandbox": "light"`)

	promote := args{"node": sandbox.ID}
	onDialog(e, func() { service.SetData(emulator.Harbor, "config.banner", `"Hi"`) })
	wantFailure(t, e.RunErr("promoteSandbox", promote), "conflict", "changed meanwhile")
	e.Answer(editortest.Confirm(), editortest.Confirm())
	wantFailure(t, e.RunErr("promoteSandbox", promote), "invalid", "production_unchanged")
	wantEqual(t, "production", service.Data(emulator.Harbor, "config.theme"), `"dark"`)

	service.SetData(emulator.Harbor, "config.banner", `"Welcome aboard"`)
	wantText(t, e.Run("promoteSandbox", promote).Message, "Promoted")
	wantText(t, lastQuestion(e), `config.theme: "dark" → "light"`)
	wantEqual(t, "a secret shows", strings.Contains(shown+lastQuestion(e), "planted-value"), false)
	wantEqual(t, "production", service.Data(emulator.Harbor, "config.theme"), `"light"`)
}

func TestNoMenuIsADeadEndWithoutPrompts(t *testing.T) {
	e, _ := start(t, emulator.Options{}, editortest.NoPlugin(), editortest.Handle("window/showMessageRequest", func(_ context.Context, question gjson.Result) (any, error) {
		if titles := question.Get("actions.#.title").Array(); titles[len(titles)-1].Str != "Cancel" || len(titles) > 2 {
			return args{"title": titles[0].Str}, nil // a choice, not a confirmation
		}
		return nil, nil
	}))
	var tried []string
	for _, parent := range strings.Fields("4107 4107/users 4107/users/9012 4107/users/9012/buffs 4107/scheduler 4107/assets 4107/buffs 4107/rules 4107/transactions 4108/sandboxes") {
		for _, node := range e.Children("project/" + parent) {
			for _, action := range node.Actions {
				if slices.Contains(tried, parent+action.Command) {
					continue
				}
				tried = append(tried, parent+action.Command)
				if _, failure := e.Begin(action.Command, args{"node": node.ID}).Wait(); failure != nil && strings.Contains(failure.Message, "cannot be asked for") {
					t.Errorf("%s on %s: %s", action.Title, node.ID, failure.Message)
				}
			}
		}
	}
	wantText(t, strings.Join(tried, " "), "grantBuff", "extendBuff", "setUserRole", "promoteSandbox")
}
