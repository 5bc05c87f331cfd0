local H = require("harness")

H.test("the journey from a pasted key to a crash", function()
  local service = H.service()
  local editor = H.editor(service, { settings = vim.empty_dict() })

  editor:run("AgentStack")
  editor:on_row("Set API key", "<CR>")
  editor:await("getcmdtype() == '-'")
  editor:type(service.key .. "<CR>")
  editor:on_row("Harbor", "<CR>")

  editor:on_row("Scheduler", "<CR>")
  editor:on_row("Nightly report", "a")
  editor:answer("Run Task Now")
  editor:answer("Cancel")
  editor:on_row("Nightly report", "a")
  editor:answer("Run Task Now")
  assert(H.has(editor:answer("Run"), '"Nightly report" in Harbor (4107)'))
  editor:take_message("Started the task")
  H.equal(service:writes(), 1)

  editor:type("p")
  editor:answer("Quarry")
  editor:await("getline(2) =~ 'Quarry'")
  editor:on_row("Scheduler", "<CR>")
  editor:await_row("Insufficient permissions for scheduler in this project.")
  editor:run("AgentStack selectProject projectId=4107")
  editor:await("getline(2) =~ 'Harbor'")

  editor:on_row("Settings", "<CR>")
  editor:await_text('"theme": "dark"')
  assert(H.has(editor:api("nvim_eval_statusline", editor:eval("&winbar"), { use_winbar = true }).str, "Harbor (4107)"))
  editor:run("%s/dark/light/ | write")
  editor:take_message("Saved")
  H.equal({ service:get("config.theme"), editor:eval("&modified") }, { "light", 0 })

  -- Compare shows only the clash, and a third value saves.
  service:set("config.theme", "sepia")
  service:set("config.max_players", 99)
  editor:run("%s/light/cyan/ | write")
  assert(H.has(editor:answer("Compare"), "theme"))
  editor:await("&diff")
  assert(H.has(editor:eval("winbufnr(winnr('#'))->getbufline(1, '$')->join()"), "sepia"))
  H.equal({ service:get("config.theme"), editor:eval("&modified"), H.has(editor:text(), "99") }, { "sepia", 1, true })
  editor:run("%s/cyan/teal/ | write")
  editor:take_message("Saved")
  H.equal({ service:get("config.theme"), service:get("config.max_players") }, { "teal", 99 })
  H.equal(editor:eval("[winnr('$'), &diff]"), { 2, 0 })

  -- Undoing a reload takes nothing back unasked.
  editor:run("%s/teal/plum/")
  service:set("config.support_email", "help@example.com")
  service:set("config.theme", "sand")
  editor:run("write")
  editor:answer("Reload")
  editor:await_text("help@example.com")
  editor:type("u")
  editor:run("write")
  assert(H.has(editor:answer("Keep Theirs"), "config.support_email"))
  editor:take_message("Saved")
  H.equal({ service:get("config.theme"), service:get("config.support_email") }, { "plum", "help@example.com" })
  editor:await_text("help@example.com")

  -- A second editor's reads and saves leave this buffer's base alone.
  editor:run("%s/plum/rust/")
  service:set("config.max_players", 77)
  local second = H.editor(service, { home = editor.home })
  second:open("settings.json", "77")
  second:run("%s/Welcome aboard/Hello/ | write")
  second:take_message("Saved")
  editor:run("write")
  editor:await_text("Hello")
  H.equal({ service:get("config.theme"), service:get("config.max_players") }, { "rust", 77 })

  -- A clean buffer follows a raw action.
  editor:run(
    'AgentStack runAction action=projects.patch_data params={"path":"config.theme","value":"blue"} confirm=true'
  )
  editor:await_text("blue", "settings.json")
  editor:await("bufname() =~ 'result'")
  editor:run("buffer settings.json")
  editor:run("autocmd TextChanged * ++nested update | let g:autosaved = 1")
  editor:run("%s/blue/green/")
  editor:await("exists('g:autosaved') && &modified")
  H.equal(service:get("config.theme"), "blue")

  local daemon = editor:daemon()
  vim.uv.kill(daemon, "sigkill")
  H.await("a new daemon", function() return editor:daemon() ~= daemon end)
  service:set("config.banner", "Ahoy")
  editor:run("AgentStack showChanges")
  editor:take_message("1 change")
  editor:await_text('"base": "blue"')
  editor:run("buffer settings.json")
  editor:run("write")
  editor:take_message("Saved")
  H.equal({ service:get("config.theme"), service:get("config.banner") }, { "green", "Ahoy" })
  editor:on_row("Rules", "<CR>")
  editor:await_row("Welcome bonus")

  daemon = editor:daemon()
  editor:run("qall")
  editor:await_exit()
  H.await("the daemon to end", function() return not H.is_running(daemon) end)
end)

H.test("vim.lsp.start alone lists tasks, and shows a refusal as a node", function()
  local service = H.service()
  local function labels(key, section)
    return H.editor(service, { plugin = false }):call(function(program, settings, id)
      local client =
        vim.lsp.get_client_by_id(vim.lsp.start({ cmd = { program }, init_options = { settings = settings } }))
      assert(vim.wait(30000, function() return client.initialized end, 5))
      local nodes = client:request_sync("agentstack/tree/children", { id = id }, 30000).result.nodes
      return vim.tbl_map(function(node) return node.kind .. ": " .. node.label end, nodes)
    end, H.program, { baseUrl = service.url, apiKey = key }, "project/4107/" .. section)
  end
  H.equal(
    labels(service.key, "scheduler"),
    { "task: Nightly report", "task: Restock market", "task: Weekly payout", "task: Season reset" }
  )
  local refusal = labels(service.noSchedulerKey, "scheduler")[1]
  assert(vim.startswith(refusal, "error: Insufficient permissions for scheduler in this project."), refusal)
  H.equal(labels(service.noSchedulerKey, "rules")[1], "rule: Welcome bonus")
end)
