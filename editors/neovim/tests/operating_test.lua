local H = require("harness")

-- Chooses from a row's menu, answers each question in turn, and waits for the outcome.
local function from_menu(editor, row, answers, message)
  editor:on_row(row, "a")
  for _, answer in ipairs(answers) do
    editor:answer(answer)
  end
  return editor:take_message(message)
end

H.test("one user is found far down, and helped", function()
  local editor = H.editor(H.service({ Users = 1000 }))
  editor:run("AgentStack")
  from_menu(editor, "Users", { "Find", "player9900" }, "Found")
  editor:await_text('"user_id": 9900')
  editor:await_row("player9900@example.com")

  editor:run('AgentStack grantBuff name=Sorry days=3 effects={"xp": 2}') -- for the user in this window
  editor:take_message("to player9900@example.com (user 9900) for 3 days")
  editor:await_row("GLD")
  from_menu(editor, "Sorry", { "Extend Buff", "4" }, "by 4 days")
  from_menu(editor, "Sorry", { "Revert Buff", "Revert" }, "Reverted")
  -- The question is shown as a message too, so the outcome is told from it by its first word.
  local changed = from_menu(editor, "player9900", { "Change Role", "admin", "Change Role" }, "Changed the role")
  assert(H.has(changed, 'to "admin"'), changed)
  from_menu(editor, "player9900", { "Remove User", "Remove" }, "Removed")
  from_menu(editor, "Users", { "Add User", "new@example.com", "viewer", "Add" }, "Added")
  editor:await_row("new@example.com")
end)

H.test("money, tasks, rules and assets are run from the tree", function()
  local service = H.service()
  local editor = H.editor(service)
  editor:run("AgentStack")
  editor:on_row("Transactions", "<CR>")
  from_menu(editor, "Season Pass", { "Refund Payment", "2.50", "Refund" }, "Refunded 2.50 USD")
  editor:on_row("Transactions", "<CR>")

  editor:on_row("Scheduler", "<CR>")
  from_menu(editor, "Nightly report", { "Pause Task", "Pause" }, "Paused")
  editor:await("getbufline('agentstack://tree', 1, '$')->match('Nightly report.*paused') >= 0")
  from_menu(editor, "Nightly report", { "Resume Task", "Resume" }, "Resumed")
  editor:on_row("Nightly report", "<CR>")
  editor:await_text('"schedule": "0 0 * * *"')
  editor:run([[%s/"0 0 /"61 0 /]])
  editor:await("luaeval('vim.inspect(vim.diagnostic.get(0))') =~ 'not a valid cron'")
  editor:run([[%s/"61 0 /"30 5 / | write]])
  editor:take_message("Saved")

  from_menu(editor, "Rules", { "Create Rule", "Streak" }, "Created the rule")
  editor:await_text("event.example")
  from_menu(editor, "Streak", { "Test Rule", "{}" }, "would run 1 action")
  from_menu(editor, "Streak", { "Delete Rule", "Delete" }, "Deleted")
  editor:run("AgentStack undoSave")
  editor:answer("Undo")
  editor:take_message("new id")

  from_menu(editor, "Assets", { "Create Asset", "Rope", "item", "4.50" }, "Created the asset")
  editor:await_row("4.50 USDT")
  from_menu(editor, "Rope", { "Delete Asset", "Delete" }, "Deleted")
  H.equal(service:writes(), 9)
end)

H.test("a diverted save is reviewed and promoted", function()
  local service = H.service({ AutoGeneration = true, DirectProdRoles = {} })
  local editor = H.editor(service)
  editor:run("AgentStack")
  editor:on_row("Settings", "<CR>")
  editor:await_text('"theme": "dark"')
  editor:run("%s/dark/light/ | write")
  editor:take_message("Sandboxes")
  editor:await_row("auto")
  editor:await_text("max_players") -- the focus has stayed
  editor:on_row("auto", "<CR>")
  editor:await_text('"sandbox": "light"')
  from_menu(editor, "auto", { "Promote Sandbox", "Promote" }, "Promoted")
  H.equal(service:get("config.theme"), "light")
end)
