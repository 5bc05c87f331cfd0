local H = require("harness")

H.test("completion needs no daemon", function()
  local editor = H.editor(H.service())
  local function complete(line) return editor:api("nvim_call_function", "getcompletion", { line, "cmdline" }) end
  H.equal(complete("AgentStack sign"), { "signIn", "signOut" })
  H.equal(complete("AgentStack dem"), { "demo" })
  H.equal(complete("AgentStack undo"), { "undoSave" })
  H.equal(complete("AgentStack createAsset name=Gold "), { "type=", "price=", "projectId=", "confirm=" })
  assert(vim.list_contains(complete("AgentStack task"), "executeSchedulerTask"))
  assert(not vim.list_contains(complete("AgentStack "), "openDocument"))
  H.equal(editor:eval("[v:lua.require'agentstack'.statusline(), nvim_get_proc_children(getpid())]"), { "", {} })
end)

H.test("arguments may hold spaces and JSON, and what is missing is asked for", function()
  local service = H.service()
  local editor = H.editor(service)
  editor:run([[AgentStack createSchedulerTask name="a b=c" cron=0 3 * * * payload={"x": "| y=\" z=1"}]])
  editor:answer("storage.cleanup_temp")
  editor:answer("Create")
  editor:take_message("Created")
  local task = table.remove(service:control("GET", "rows/4107/tasks"))
  H.equal(task.name, "a b=c")
  assert(H.has(vim.inspect(task), "0 3 * * *") and H.has(vim.inspect(task), '| y=" z=1'), vim.inspect(task))

  editor:run("AgentStack commands")
  editor:answer("Create Scheduler Task")
  editor:answer("Второй")
  editor:answer("not cron")
  editor:answer(nil)
  for line, problem in pairs({
    ["name=a name=b"] = "once",
    ["stray"] = "name=value",
    ["name=a projectid=1"] = "projectid",
  }) do
    editor:run("AgentStack createSchedulerTask " .. line)
    editor:take_message(problem)
  end
  H.equal(service:writes(), 1)
end)

H.test("settings apply without a restart, and an error offers its remedy", function()
  local service = H.service()
  local editor = H.editor(service)
  editor:run("AgentStack copyProjectId")
  editor:await("@\" == '4107'")
  editor:run("lua require('agentstack').setup({ readOnly = true })")
  editor:run("AgentStack renameProject name=x")
  editor:take_message("Read-only")
  editor:run("let g:agentstack = #{apiKey: 'ask_not_a_key', projectId: 4107}")
  editor:run("AgentStack showWalletBalance")
  assert(H.has(editor:answer("Set API Key"), "Unauthorized"))
  editor:await("getcmdtype() == '-'")
end)

H.test("a runbook gets diagnostics, and runs from the command line and from a lens", function()
  local editor = H.editor(H.service())
  vim.fn.writefile(
    { "// a comment", '{"steps": [{"id": "a", "action": "projects.get_statz"}]}' },
    editor.home .. "/a.agentstack.json"
  )
  editor:run("edit a.agentstack.json")
  editor:await("v:lua.vim.diagnostic.get(0)->string() =~ 'get_stats'")
  editor:run("%s/statz/stats/ | AgentStack runRunbook")
  editor:await("bufname() =~ '^agentstack:/result/' && line('$') > 1")
  editor:run("buffer a.agentstack.json | lua seen.messages = {}")
  local line = H.await("a lens", function()
    return editor:call(function()
      local found = vim.lsp.codelens.get(vim.lsp.codelens.enable and { bufnr = 0 } or 0)[1]
      return found and (found.lens or found).range.start.line + 1
    end)
  end)
  editor:type(line .. "G:lua vim.lsp.codelens.run()<CR>")
  editor:answer("")
  editor:take_message("Harbor")
end)

H.test("an action that is completed between quotes leaves valid JSON", function()
  for _, enabled in ipairs({ true, false }) do
    local editor = H.editor(H.service())
    vim.fn.writefile(
      { '{"steps": [{"id": "a", "action": "scheduler.execute_t"}]}' },
      editor.home .. "/a.agentstack.json"
    )
    editor:run("set completeopt=menuone,noinsert | edit a.agentstack.json")
    editor:await("v:lua.vim.diagnostic.get(0)->len() > 0")
    if enabled then editor:run("lua vim.lsp.completion.enable(true, vim.lsp.get_clients()[1].id, 0)") end
    editor:type('$F"i<C-x><C-o>')
    editor:await("pumvisible()")
    editor:type("<C-y>")
    editor:await("!pumvisible()")
    local ok, runbook = pcall(vim.json.decode, editor:text())
    assert(ok, editor:text())
    H.equal(runbook.steps[1].action, "scheduler.execute_task")
  end
end)

H.test("values are completed, and a picker is told what it lists", function()
  local editor = H.editor(H.service())
  local function complete(line) return editor:api("nvim_call_function", "getcompletion", { line, "cmdline" }) end
  H.equal(complete("AgentStack toggleRule ruleId=welc"), { "ruleId=rule_welcome_bonus" })
  H.equal(complete("AgentStack runAction action=projects.get_sta")[1], "action=projects.get_stats")
  editor:run("AgentStack switchProject")
  editor:await("luaeval('seen.question and seen.question.kind') is 'agentstack.item'")
end)
