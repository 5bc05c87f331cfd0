local H = require("harness")

local function browsing(options, settings)
  local service = H.service(options)
  local editor =
    H.editor(service, { settings = vim.tbl_extend("keep", settings or {}, { apiKey = service.key, projectId = 4107 }) })
  editor:run("AgentStack")
  editor:await_row("Harbor")
  return service, editor
end

H.test("the cursor keeps its node through a refresh, and every user can be reached", function()
  local service, editor = browsing()
  editor:on_row("Rules", "l")
  editor:await_row("Fraud hold")
  editor:on_row("Wallet", "")
  service:control("PUT", "rows/4107/rules", { id = "rule_new", name = "Newcomer", enabled = true })
  editor:type("R")
  editor:await_row("Newcomer")
  assert(H.has(editor:eval("getline('.')"), "Wallet"))
  editor:on_row("Fraud hold", "h")
  editor:await("getline('.') =~ '▸ Rules'")

  editor:on_row("Users", "<CR>")
  for _, users in ipairs({ 200, 250 }) do
    editor:on_row("Load more", "<CR>")
    H.await(users .. " users", function() return select(2, editor:text():gsub("@example.com", "")) == users + 1 end)
    assert(H.has(editor:eval("getline('.')"), "player"))
  end
end)

H.test("the tree toggles, explains itself, and never gives its window to a document", function()
  local service, editor = browsing()
  local shows_help = "winbufnr(winnr('$'))->getbufline(1, '$')->join() =~ 'Actions of this row'"
  editor:type("?")
  editor:await(shows_help)
  service:control("PUT", "rows/4107/rules", { id = "rule_new", name = "Newcomer", enabled = true })
  editor:run("AgentStack refreshEcosystem")
  editor:await_row("Rules  4")
  H.equal(editor:eval(shows_help), 1)
  editor:on_row("Scheduler", "l")
  editor:await("!(" .. shows_help .. ")")
  editor:on_row("Nightly report", "K")
  editor:await("winbufnr(winnr('$'))->getbufline(1, '$')->join() =~ 'task_nightly'")
  editor:type("q?")
  editor:await(shows_help)
  editor:type("q")
  editor:await("winnr('$') == 2 && bufwinid('agentstack://tree') != -1")
  editor:type("?<Cmd>call win_gotoid(b:lsp_floating_preview)<CR>")
  editor:await("win_gettype() == 'popup'")
  editor:type("q")
  editor:await("winnr('$') == 2 && bufname() == 'agentstack://tree'")
  editor:type("q")
  editor:await("bufwinid('agentstack://tree') == -1")
  editor:run("AgentStack")
  editor:run("tabnew | AgentStack")
  editor:await("tabpagenr() == 2 && &winbar != '' && &cursorline")
  editor:run("tabonly | only")
  editor:on_row("Data", "o")
  editor:await_text("Fair winds")
  H.equal(editor:eval("[winnr('$'), winwidth(1), &winfixwidth, &cursorline]"), { 2, 46, 0, 0 })
  editor:on_row("Data", ":edit notes.txt<CR>")
  editor:await("winnr() == 2 && bufname() == 'notes.txt' && bufwinnr('agentstack://tree') == 1")
  editor:on_row("Data", "<C-w>oq")
  editor:await("winnr('$') == 1 && bufname() == '' && !&winfixwidth && &winbar == ''")
end)

H.test("a session brings back the tree and its document", function()
  local service, editor = browsing()
  editor:on_row("Settings", "<CR>")
  editor:await_text("dark")
  editor:run("mksession | qall")
  editor:await_exit()
  editor = H.editor(service, { home = editor.home })
  editor:run("source Session.vim")
  editor:await_row("Scheduler")
  editor:await_text("dark")
  H.equal(
    editor:eval("[&buftype, swapname('%'), &winbar != '', getwinvar(1, '&winbar') != '']"),
    { "acwrite", "", 1, 1 }
  )
end)

H.test("a status with % in it stays text", function()
  local _, editor = browsing()
  local name = "100%{toupper('x')}%#a#"
  editor:run("AgentStack renameProject confirm=true name=" .. name)
  for _, format in ipairs({ editor:eval("&winbar"), "%{%v:lua.require'agentstack'.statusline()%}" }) do
    H.await(name, function() return H.has(editor:api("nvim_eval_statusline", format, { maxwidth = 99 }).str, name) end)
  end
end)

H.test("the Nerd Font has a glyph for every icon", function()
  local _, editor = browsing(nil, { icons = "nerd" })
  local missing = editor:call(function()
    return vim.tbl_filter(function(icon)
      local buf, node = vim.api.nvim_create_buf(false, true), { label = "", icon = icon, state = "leaf" }
      require("agentstack.draw").rows(buf, { { node = node, depth = 0 } }, 40)
      return vim.fn.char2nr(vim.trim(vim.fn.getbufoneline(buf, 1))) < 0xe000
    end, require("agentstack.generated").icons)
  end)
  H.equal(missing, {})
end)

H.test("a result's node is revealed", function()
  local editor = H.editor(H.service())
  editor:run("AgentStack find section=users query=player9250")
  editor:await("getbufline('agentstack://tree', line('.', bufwinid('agentstack://tree')))->join() =~ 'player9250'")
  editor:await_text('"user_id": 9250')
  editor:await("getwininfo(bufwinid('agentstack://tree'))[0].topline > 50")
end)
