---Asks and shows things for the daemon.
local M = { open_questions = 0 }

---@param message string
---@param level? integer
function M.notify(message, level) vim.notify(message, level or vim.log.levels.INFO, { title = "AgentStack" }) end

---@param item { title?: string, label?: string, description?: string }
local function format_item(item) return table.concat({ item.title or item.label, item.description }, "  ") end

---@param question string
---@param items table[]
---@param on_choice fun(item: any): any
---@param kind? "action"|"command"|"item" The default is "question".
function M.select(question, items, on_choice, kind)
  -- The built-in picker shows a question whole. One in a window takes a line, and cuts that short.
  local is_cut = not debug.getinfo(vim.ui.select, "S").source:find("vim/ui")
  local prompt = is_cut and question:gsub("%s+", " ") or question
  local options = { prompt = prompt, format_item = format_item, kind = "agentstack." .. (kind or "question") }
  vim.ui.select(items, options, function(item) on_choice(item) end)
  if is_cut and #question > 50 then M.notify(question, vim.log.levels.WARN) end
end

---Makes a handler that holds the daemon's request until `ask` has answered it.
---@param ask fun(params: table, answer: fun(result: table?))
---@return lsp.Handler
local function question(ask)
  return function(_, params)
    local request = coroutine.running()
    vim.schedule(function()
      M.open_questions = M.open_questions + 1
      local answered = false
      local function answer(result)
        if not answered then
          answered, M.open_questions = true, M.open_questions - 1
          coroutine.resume(request, result or vim.NIL)
        end
      end
      -- The built-in prompts raise an error on CTRL-C.
      if not pcall(ask, params, answer) then answer() end
    end)
    return coroutine.yield()
  end
end

---Shows a buffer in a window that is meant for editing.
---@param buf integer
function M.show(buf)
  local windows = { vim.fn.bufwinid(buf), vim.fn.win_getid(), vim.fn.win_getid(vim.fn.winnr("#")) }
  local target = vim.iter(vim.list_extend(windows, vim.api.nvim_tabpage_list_wins(0))):find(
    function(win)
      return win > 0 and vim.fn.win_gettype(win) == "" and not vim.wo[win].winfixbuf and not vim.wo[win].winfixwidth
    end
  )
  vim.bo[buf].buflisted = true
  if target then
    vim.api.nvim_set_current_win(target)
  else
    vim.cmd(("botright %dvsplit"):format(math.max(20, vim.o.columns - require("agentstack.config").get().width - 1)))
  end
  vim.cmd("hide buffer " .. buf)
end

---@type table<string, lsp.Handler>
M.handlers = {
  ["agentstack/prompt/input"] = question(function(params, answer)
    local prompt = (params.problem and params.problem .. " " or "") .. params.prompt:gsub("%.$", "") .. ": "
    local function reply(value) answer(value and { value = value }) end
    if not params.secret then return vim.ui.input({ prompt = prompt, default = params.value }, reply) end
    -- vim.ui.input cannot mask, and would keep the answer in its history.
    local value = vim.fn.inputsecret(prompt)
    reply(value ~= "" and value or nil)
  end),
  ["agentstack/prompt/pick"] = question(function(params, answer)
    M.select(params.title, params.items, function(item) answer(item and { id = item.id }) end, "item")
  end),
  ["window/showMessageRequest"] = question(function(ask, answer) M.select(ask.message, ask.actions, answer) end),
  ["window/showMessage"] = function(_, params) M.notify(params.message) end,
  ["agentstack/clipboard/write"] = function(_, params)
    vim.fn.setreg(vim.fn.has("clipboard") == 1 and "+" or '"', params.text)
    require("agentstack.private").forget(params.text)
    return vim.NIL
  end,
  ["window/showDocument"] = function(_, params)
    if params.external then return { success = vim.ui.open(params.uri) ~= nil } end
    require("agentstack.document").receive("didChange", params) -- opening reads afresh
    M.show(vim.uri_to_bufnr(params.uri))
    return { success = true }
  end,
}

return M
