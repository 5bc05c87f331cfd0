local H = require("harness")

local function editing_settings(settings)
  local service = H.service()
  local editor =
    H.editor(service, { settings = vim.tbl_extend("keep", settings or {}, { apiKey = service.key, projectId = 4107 }) })
  editor:open("settings.json", "dark")
  editor:run("%s/dark/light/")
  editor:await("&modified")
  return service, editor
end

-- Each saves, then sets g:done.
local automatic = {
  ["an autocommand"] = ":autocmd InsertLeave * ++once ++nested wall | let g:done = 1<CR>i<Esc>",
  ["a plain autocommand"] = ":autocmd InsertLeave * ++once silent! update | let g:done = 1<CR>i<Esc>",
  ["a Lua autocommand"] = ":lua on('InsertLeave', {once=true, nested=true, callback=save})<CR>i<Esc>",
  ["a Vimscript timer"] = ":call timer_start(0, {-> execute(['update', 'let g:done = 1'])})<CR>",
  ["vim.defer_fn"] = ":lua vim.defer_fn(save, 1)<CR>",
  ["vim.schedule"] = ":lua vim.schedule(save)<CR>",
  ["a timer in insert mode"] = ":lua vim.defer_fn(save, 1)<CR>i",
  ["a timer while an operator waits"] = ":lua vim.defer_fn(save, 1)<CR>d",
  ["a timer while a register waits"] = ':lua vim.defer_fn(save, 1)<CR>"a',
  ["a timer while a mapping waits for a key"] = "Q",
  ["a timer during :sleep"] = ":lua vim.defer_fn(save, 1)<CR>:while !exists('done') | sleep 5m | endwhile<CR>",
  ["a timer inside vim.wait"] = ":lua vim.schedule(save) vim.wait(30000, function() return vim.g.done end)<CR>",
  ["a timer that feeds keys"] = ":lua vim.schedule(function() vim.fn.feedkeys(':update | let g:done = 1\\r') end)<CR>",
  ["'autowrite'"] = ":set autowrite<CR>:silent !true<CR>:set noautowrite | let g:done = 1<CR>",
  ["'autowriteall'"] = ":set autowriteall<CR>:silent! qall<CR>:set noautowriteall | let g:done = 1<CR>",
}

H.test("no form of auto-save reaches the service", function()
  local service, editor = editing_settings()
  editor:call(function()
    _G.on = vim.api.nvim_create_autocmd
    vim.keymap.set("n", "Q", function()
      vim.schedule(_G.save)
      vim.fn.getchar()
    end)
    _G.save = function()
      vim.api.nvim_buf_call(0, function() vim.cmd("silent! update") end)
      vim.g.done = true
    end
  end)
  for name, keys in vim.spairs(automatic) do
    editor:type(keys)
    editor:await("exists('g:done')")
    editor:type("<Esc>:unlet g:done<CR>")
    editor:await("!exists('g:done')")
    H.equal({ name, service:writes(), editor:eval("&modified") }, { name, 0, 1 })
  end
end)

H.test("every way of asking for a save reaches the service", function()
  local service, editor = editing_settings()
  editor:call(function()
    vim.keymap.set({ "n", "i" }, "<F2>", "<Cmd>write<CR>")
    vim.keymap.set({ "n", "i" }, "<F3>", function()
      vim.wait(1) -- as a formatter does
      vim.cmd.update()
    end)
    vim.api.nvim_create_user_command("W", function() vim.cmd("write") end, {})
  end)
  for count, keys in ipairs({
    ":w<CR>",
    ":wall<CR>",
    ":W<CR>",
    "<F2>",
    "<F3>",
    "i<F3><Esc>",
    ":lua vim.cmd.write()<CR>",
    ":AgentStack saveProjectSettingsFromEditor<CR>",
    ":set autowrite<CR><F3>",
    "ZZ",
  }) do
    editor:type(([[:%%s/"max_players": \zs\d\+/%d/<CR>]]):format(count) .. keys)
    H.await(keys, function() return service:get("config.max_players") == count end)
    if keys ~= "ZZ" then editor:await("!&modified") end
  end
  editor:await_exit()
end)

H.test(":wq stays open after a failure, and quits after a slow save", function()
  local service, editor = editing_settings()
  editor:run("split")
  editor:run([[%s/"light"/light/ | wq]])
  editor:take_message("ine 3")
  editor:await("v:lua.vim.diagnostic.get(0)->len() == 1")
  service:control("POST", "faults", { kind = "status", status = 403, count = 99 })
  editor:run([[%s/light/"light"/ | wq]])
  editor:take_message("Forbidden")
  H.equal({ service:writes(), editor:eval("[&modified, winnr('$')]") }, { 0, { 1, 2 } })
  service:control("DELETE", "faults")
  service:control("POST", "latency", { requestMs = 100 })
  editor:run("only | wq")
  editor:await_exit()
  H.equal(service:get("config.theme"), "light")
end)

H.test("what is typed during a save is not marked saved", function()
  local service, editor = editing_settings({ protectedProjects = { 4107 } })
  editor:run("write")
  editor:await("luaeval('seen.question ~= nil')")
  editor:run("%s/Welcome aboard/Ahoy/")
  editor:await_text("Ahoy")
  editor:answer("Save")
  editor:take_message("Saved")
  H.equal(
    { service:get("config.theme"), service:get("config.banner"), editor:eval("&modified") },
    { "light", "Welcome aboard", 1 }
  )
  editor:run("write")
  editor:answer("Save")
  editor:await("!&modified")
  H.equal(service:get("config.banner"), "Ahoy")
  editor:run("undo 0")
  editor:await_text("dark")
  H.equal(editor:eval("&modified"), 1)
end)

H.test(":wq waits through a question in the built-in picker", function()
  local service, editor = editing_settings({ protectedProjects = { 4107 } })
  editor:run("lua vim.ui.select = seen.builtin_select")
  editor:run("wq")
  editor:await("getcmdtype() =~ '[-@]'")
  editor:type("1<CR>")
  editor:await_exit()
  H.equal(service:get("config.theme"), "light")
end)

H.test(":write! overwrites only a conflict that was shown, and Reload can be undone", function()
  local service, editor = editing_settings()
  service:set("config.theme", "sepia")
  editor:run("write!")
  editor:answer("Reload")
  editor:await_text("sepia")
  H.equal({ service:writes(), editor:eval("&modified") }, { 0, 0 })
  editor:type("u")
  editor:await_text("light")
  service:set("config.theme", "slate")
  editor:run("%s/64/32/ | write!")
  editor:answer(nil)
  editor:await_replies()
  service:set("config.max_players", 99)
  editor:run("write!")
  assert(H.has(editor:answer(nil), "max_players"))
  editor:await_replies()
  H.equal(service:writes(), 0)
  editor:run("write!")
  editor:take_message("Saved")
  H.equal({ service:get("config.theme"), service:get("config.max_players") }, { "light", 32 })
end)

H.test("an undone save reloads a clean buffer and spares one with edits", function()
  local service, editor = editing_settings()
  editor:run("write")
  editor:take_message("Saved")
  editor:run("split")
  editor:open("data/config.json", "light")
  editor:run("%s/64/65/")
  editor:run("AgentStack undoSave confirm=true")
  editor:await_text("dark", "settings.json")
  H.equal({ service:get("config.theme"), H.has(editor:text(), "65") }, { "dark", true })
end)

H.test("a document that is read-only, unread or another buffer's cannot be saved", function()
  local service = H.service()
  local editor = H.editor(service)
  editor:open("scheduler.json", "Nightly report")
  H.equal(editor:eval("[&modifiable, &readonly]"), { 0, 1 })
  service:control("POST", "faults", { kind = "status", status = 403, action = "projects.get_data" })
  editor:run("edit agentstack:/project/4107/data.json")
  editor:take_message("Forbidden")
  editor:run("write")
  editor:take_message("not loaded")
  editor:run("edit")
  editor:await_text("9007199254740993")
  editor:type("u")
  editor:run("%s/dark/light/ | write! agentstack:/project/4107/settings.json")
  editor:take_message("its own buffer")
  H.equal({ service:writes(), H.has(editor:text(), "1.10") }, { 0, true })
end)

H.test("a slow document fills in later, and :edit! keeps the cursor", function()
  local service = H.service()
  local editor = H.editor(service)
  service:control("POST", "faults", { kind = "stall", delayMs = 700, action = "projects.get_data" })
  editor:open("data.json", "Fair winds")
  editor:type("12Gx:edit! | let g:done = 1<CR>")
  editor:await("exists('g:done') && line('$') > 1")
  H.equal(editor:eval("[line('.'), &modified]"), { 12, 0 })
end)

H.test("the service's text and a typed key reach no file of Neovim's, and modelines do nothing", function()
  local service = H.service()
  service:set("config.aaa", "plantedtext")
  service:set("config.zzz", " vim: set tabstop=13 :")
  local editor = H.editor(service, { settings = { projectId = 4107 } })
  editor:run("set undofile backup backupdir=. modeline modelines=99 updatecount=1")
  editor:run("let @z = 'myownregister'")
  editor:run("AgentStack setApiKey")
  editor:await("getcmdtype() == '-'")
  editor:type(service.key .. "<CR>")
  editor:take_message("Signed in")
  editor:run("AgentStack setApiKey value=" .. service.key)
  editor:take_message("Signed in")
  editor:open("data/config.json", "plantedtext")
  editor:type([[<Cmd>call search('planted')<CR>"ayy"Ayiwyiw*ddu]])
  editor:run("keeppatterns %s/dark/light/ | write | doautocmd BufEnter")
  editor:take_message("Saved")
  H.equal(editor:eval("[&tabstop, swapname('%'), @0, @/]"), { 8, "", "plantedtext", [[\<plantedtext\>]] })
  editor:run("quit")
  editor:await_exit()
  local written = ""
  for name, kind in vim.fs.dir(editor.home, { depth = 9 }) do
    if kind == "file" and not vim.startswith(name, "sidecar/") then
      written = written .. name .. assert(io.open(editor.home .. "/" .. name)):read("*a")
    end
  end
  local found = vim.tbl_filter(
    function(text) return H.has(written, text) end,
    { "myownregister", "plantedtext", service.key }
  )
  H.equal(found, { "myownregister" })
end)

H.test("opening reads afresh, and from the server in use", function()
  local service, other = H.service(), H.service()
  other:set("config.theme", "elsewhere")
  local editor = H.editor(service)
  for _, theme in ipairs({ "first", "second" }) do
    service:set("config.theme", theme)
    editor:run("AgentStack openProjectSettingsInEditor")
    editor:await_text(theme)
  end
  editor:run(("let g:agentstack.baseUrl = '%s' | AgentStack openProjectSettingsInEditor"):format(other.url))
  editor:await_text("elsewhere")
  assert(H.has(editor:eval("b:agentstack_title"), other.url:match("//([^/]+)")))
end)

H.test("the feed reloads a clean buffer, and marks a colleague's change in an edited one", function()
  local service = H.service({ SilentFeed = false })
  local editor = H.editor(service)
  editor:open("settings.json", "dark")
  H.await("the feed", function()
    service:set("config.banner", "Ahoy")
    return H.has(editor:text(), "Ahoy")
  end)
  editor:run("%s/dark/light/")
  editor:await("&modified")
  service:set("config.max_players", 99)
  editor:await("v:lua.vim.diagnostic.get(0)->string() =~ 'changed config.max_players to 99'")
  editor:type("/light<CR>:lua vim.lsp.buf.code_action({ apply = true })<CR>")
  editor:await_text('"dark"')
end)

H.test("leaving the demo closes clean buffers, and asks about edited ones", function()
  local editor = H.editor(H.service())
  editor:run("AgentStack startDemo")
  editor:await("v:lua.require'agentstack'.statusline() =~ 'demo'")
  editor:open("settings.json", "dark")
  editor:run("%s/dark/light/")
  editor:open("wallet.json", "balance")
  editor:run("AgentStack stopDemo")
  assert(H.has(editor:answer("Keep"), "Settings"))
  H.equal(
    editor:eval("getbufinfo()->map('v:val.name')->filter('v:val =~ \"project\"')"),
    { "agentstack:/project/4107/settings.json" }
  )
end)

H.test("write hooks fire, and :saveas makes a plain file", function()
  local service, editor = editing_settings()
  editor:run("autocmd BufWritePre *.json ++once %s/light/formatted/")
  editor:run("autocmd BufWritePost *.json ++once let g:done = 1")
  editor:run("write")
  editor:await("exists('g:done')")
  H.equal({ service:get("config.theme"), editor:eval("&modified") }, { "formatted", 0 })
  editor:run("saveas copy.json | %s/formatted/local/ | write")
  editor:await("filereadable('copy.json') && readfile('copy.json')->join() =~ 'local'")
  H.equal({ service:writes(), editor:eval("[&buftype, &winbar]") }, { 1, { "", "" } })
end)
